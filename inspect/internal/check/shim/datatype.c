/* Datatype handles. constructor.c builds the derived ones. */
#include "shim.h"

static void describe_basic(struct type *type)
{
	const struct basic *basic = type->basic;
	if (basic->first) {
		signature_append(&type->signature, &basic_named(basic->first)->signature, 1);
		signature_append(&type->signature, &basic_named(basic->second)->signature, 1);
	} else if (type->size > 0) {
		struct run run = {basic, type->size, 1};
		signature_append(&type->signature, &(struct signature){.runs = &run, .length = 1, .repeats = 1}, 1);
	}
	type->layout.unknown = type->size != type->true_extent;
	if (type->size > 0 && !type->layout.unknown) {
		type->layout.blocks = allocate(1, sizeof(struct block));
		type->layout.blocks[type->layout.length++] = (struct block){0, type->size};
	}
}

/* Completes a type whose signature and layout have been appended. */
void type_measure(struct type *type)
{
	if (type->measured)
		return;
	type->measured = true;
	int64_t lb;
	PMPI(Type_size_x)(type->object.value, &type->size);
	PMPI(Type_get_extent_x)(type->object.value, &lb, &type->extent);
	PMPI(Type_get_true_extent_x)(type->object.value, &type->true_lb, &type->true_extent);
	if (type->object.predefined)
		describe_basic(type);
	signature_finish(&type->signature, type->size);
	layout_finish(&type->layout);
	const struct block *block = type->layout.length == 1 ? type->layout.blocks : NULL;
	type->dense = block && block->offset == type->true_lb && block->bytes == type->extent && type->size == type->extent;
}

void type_destroy(struct type *type)
{
	free(type->signature.runs);
	free(type->layout.blocks);
}

/* Only the size is known of a type that an unwrapped function created. It is assumed to be committed. */
static struct type *add_unknown_type(struct call *c, handle value)
{
	struct type *type = object_add(KIND_TYPE, value, sizeof *type, c->site);
	type->object.borrowed = type->committed = type->signature.opaque = type->layout.unknown = true;
	return type;
}

static void note_unportable_basic(struct call *c, const char *name, const struct basic *basic)
{
	if (basic->traits & BASIC_MARKER)
		REMARK(c, NOTE, "removed", name, "%s was removed in MPI 3.0; use MPI_Type_create_resized", basic->name);
	if (c->fortran)
		return;
	if (basic->traits & BASIC_OPTIONAL)
		REMARK(c, NOTE, "optional_datatype", name, "%s is %s, an optional Fortran datatype that another MPI may lack", name, basic->name);
	else if (basic->traits & BASIC_FORTRAN)
		REMARK(c, NOTE, "fortran_datatype", name, "%s is %s, a Fortran datatype, but the caller is C or C++", name, basic->name);
}

struct type *check_type(struct call *c, const char *name, handle value)
{
	struct object *object;
	value = abi_handle(KIND_TYPE, value);
	if (!object_argument(c, name, KIND_TYPE, value, &object))
		return NULL;
	struct type *type = object ? (struct type *)object : add_unknown_type(c, value);
	if (!type->measured)
		type_measure(type);
	if (type->object.predefined && type->basic->traits & (BASIC_FORTRAN | BASIC_MARKER))
		note_unportable_basic(c, name, type->basic);
	return type;
}

void type_commit(struct call *c, const void *pointer)
{
	struct type *type = check_type(c, "datatype", abi_load(KIND_TYPE, pointer, 0));
	if (!type)
		return;
	if (type->object.predefined)
		REMARK(c, NOTE, "committed_twice", "datatype", "datatype is %s, which is predefined and needs no commit", type->basic->name);
	else if (type->committed_here)
		REMARK(c, NOTE, "committed_twice", "datatype", "datatype is already committed");
	type->committed = type->committed_here = true;
}

/* MPI may return a handle that the program already has, with one more reference. */
void type_returned(struct call *c, handle value, bool borrowed)
{
	struct object *known = object_find(KIND_TYPE, value);
	if (!known || !known->references || known->being_freed)
		add_unknown_type(c, value);
	else if (!known->predefined && !borrowed)
		known->references++;
}

void check_derived(struct call *c, handle value)
{
	const struct type *type = check_type(c, "datatype", value);
	if (type && type->object.predefined)
		FAULT(c, "predefined_handle", "datatype", "datatype is %s, which is predefined and has no contents", type->basic->name);
}

void type_contents(struct call *c, handle type, const void *types)
{
	int64_t integers, addresses, counts, large_count = 0;
	int narrow[3] = {0}, combiner;
	if (c->function == &functions[CALL_Type_get_contents_c])
		PMPI(Type_get_envelope_c)(type, &integers, &addresses, &counts, &large_count, &combiner);
	else
		PMPI(Type_get_envelope)(type, &narrow[0], &narrow[1], &narrow[2], &combiner);
	for (int64_t i = 0; i < large_count + narrow[2]; i++)
		type_returned(c, abi_load(KIND_TYPE, types, i), false);
}

void type_duplicated(struct call *c, const void *result, handle old)
{
	const struct type *original = check_type(c, "oldtype", old);
	blocks_made(c, result, BLOCKS(.count = 1, .length = 1, .type = old));
	struct type *copy = (struct type *)object_find(KIND_TYPE, abi_load(KIND_TYPE, result, 0));
	if (!original || !copy || copy->object.predefined)
		return;
	copy->basic = original->basic;
	copy->committed = original->committed;
}
