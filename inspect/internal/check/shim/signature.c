/* Type signatures: the basic types that a datatype transfers, in order. */
#include "shim.h"

static bool same_runs(const struct signature *a, const struct signature *b)
{
	return a->length == b->length && memcmp(a->runs, b->runs, a->length * sizeof *a->runs) == 0;
}

static void add_run(struct signature *signature, struct run run)
{
	struct run *last = signature->length ? &signature->runs[signature->length - 1] : NULL;
	if (last && last->basic == run.basic)
		last->count += run.count;
	else if (signature->length < MAX_RUNS)
		signature->runs[signature->length++] = run;
	else
		signature->opaque = true;
}

static void spell_out(struct signature *signature, const struct run *runs, int length, int64_t times)
{
	if (length == 1) {
		add_run(signature, (struct run){runs->basic, runs->size, runs->count * times});
		return;
	}
	for (; times > 0 && !signature->opaque; times--)
		for (int i = 0; i < length; i++)
			add_run(signature, runs[i]);
}

/* Appends count elements of a part. If the part equals the signature so far, only repeats grows. */
void signature_append(struct signature *signature, const struct signature *part, int64_t count)
{
	int64_t times = count * part->repeats;
	if (times == 0 || signature->opaque)
		return;
	if (part->opaque) {
		signature->opaque = true;
	} else if (signature->repeats == 0) {
		signature->runs = allocate(MAX_RUNS, sizeof *signature->runs);
		memcpy(signature->runs, part->runs, part->length * sizeof *part->runs);
		signature->length = part->length;
		signature->repeats = times;
	} else if (same_runs(signature, part)) {
		signature->repeats += times;
	} else {
		struct run unit[MAX_RUNS];
		int length = signature->length;
		memcpy(unit, signature->runs, length * sizeof *unit);
		signature->length = 0;
		spell_out(signature, unit, length, signature->repeats);
		spell_out(signature, part->runs, part->length, times);
		signature->repeats = 1;
	}
}

/* The monitor compares how types are represented, and not how reductions treat them. */
static char representation(enum type_class class)
{
	static const char letters[] = {
		[CLASS_OTHER] = '?', [CLASS_SIGNED] = 'i', [CLASS_UNSIGNED] = 'u', [CLASS_FORTRAN_INTEGER] = 'i',
		[CLASS_ADDRESS] = 'i', [CLASS_REAL] = 'r', [CLASS_COMPLEX] = 'z', [CLASS_LOGICAL] = 'l',
		[CLASS_CHARACTER] = 'c', [CLASS_BYTE] = 'b', [CLASS_PACKED] = '?', [CLASS_PAIR] = '?',
	};
	return letters[class];
}

static void announce(struct signature *signature)
{
	static uint64_t announced[1024];
	char text[MAX_RUNS * 64] = "\tbytes:?:1:1";
	for (int i = 0, at = 0; i < signature->length && !signature->opaque; i++) {
		const struct run *run = &signature->runs[i];
		at += sprintf(text + at, "\t%s:%c:%" PRId64 ":%" PRId64, run->basic->name, representation(run->basic->class), run->size, run->count);
	}
	signature->id = hash_bytes(0, text, strlen(text)) | 1;
	uint64_t *last = &announced[(signature->id >> 1) % LENGTH(announced)];
	if (*last != signature->id)
		journal_text(RECORD_SIGNATURE, "%" PRIu64 "%s", signature->id, text);
	*last = signature->id;
}

void signature_finish(struct signature *signature, int64_t size)
{
	if (signature->opaque) {
		signature->length = 0;
		signature->repeats = size;
	}
	if (signature->length)
		signature->runs = realloc(signature->runs, signature->length * sizeof *signature->runs);
	announce(signature);
}

/* The one basic type that a signature consists of, or NULL. */
const struct basic *signature_element(const struct signature *signature)
{
	return signature->length == 1 ? signature->runs->basic : NULL;
}
