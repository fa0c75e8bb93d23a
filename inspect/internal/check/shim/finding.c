#include "shim.h"

#include <stdarg.h>

/* Past this many different findings in one rank, only errors are still reported. */
enum { REMEMBERED = 1 << 14, MAX_REMARKS = REMEMBERED / 4, MAX_FINDINGS = REMEMBERED / 2 };

static uint64_t reported[REMEMBERED];
static int reported_count;

static bool first_time(const struct finding *finding)
{
	uint64_t key = hash_mix(hash_mix(0, finding->site), finding->severity);
	key = hash_mix(hash_mix(key, (uintptr_t)finding->code), (uintptr_t)finding->argument) | 1;
	size_t i = (key >> 1) % REMEMBERED;
	for (; reported[i]; i = (i + 1) % REMEMBERED)
		if (reported[i] == key)
			return false;
	if (reported_count >= (finding->severity == ERROR ? MAX_FINDINGS : MAX_REMARKS))
		return false;
	reported[i] = key;
	reported_count++;
	return true;
}

/* The finding is written to the run's folder before this returns, so it is kept even if MPI then aborts. */
void report(struct finding finding, const char *format, ...)
{
	static const char *const severities[] = {"note", "warning", "error"};
	if (!first_time(&finding))
		return;
	char message[1024];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(message, sizeof message, format, arguments);
	va_end(arguments);
	journal_text(RECORD_FINDING, "%s\t%s\t%u\t%s\t%u\t%s\t%s", severities[finding.severity], finding.code, finding.site,
		     finding.argument ? finding.argument : "", finding.other_site,
		     finding.other_role ? finding.other_role : "", message);
	journal_flush();
}
