/* Datatype constructors. All except subarrays and distributed arrays are described as a list of blocks. */
#include "shim.h"

static int64_t block_length(const struct blocks *blocks, int64_t i)
{
	return blocks->lengths.name ? number(blocks->lengths, i) : blocks->length;
}

static struct type *block_type(struct call *c, const struct blocks *blocks, int64_t i)
{
	if (blocks->has_types)
		return check_type(c, "types", abi_load(KIND_TYPE, blocks->types, i));
	return check_type(c, "oldtype", blocks->type);
}

void blocks_check(struct call *c, const struct blocks *blocks)
{
	struct numbers lengths = blocks->lengths, displacements = blocks->displacements;
	if (!check_size(c, "count", blocks->count) || !check_size(c, "blocklength", blocks->length) ||
	    (lengths.name && !check_counts(c, lengths, blocks->count)) ||
	    (displacements.name && !check_array(c, displacements.name, displacements.at, blocks->count)) ||
	    (blocks->has_types && !check_array(c, "types", blocks->types, blocks->count)))
		return;
	if (blocks->count == 0)
		REMARK(c, NOTE, "zero_count", "count", "count is 0, so the datatype is empty");
	else if (!lengths.name && blocks->length == 0)
		REMARK(c, NOTE, "zero_count", "blocklength", "blocklength is 0, so the datatype is empty");
	for (int64_t i = 0; lengths.name && i < blocks->count; i++) {
		if (number(lengths, i) == 0)
			REMARK(c, NOTE, "zero_count", lengths.name, "%s[%" PRId64 "] is 0, so that block is empty", lengths.name, i);
		if (blocks->has_types)
			block_type(c, blocks, i);
	}
}

/* NULL if MPI answered with a predefined type, as it may for an empty one. */
static struct type *new_type(struct call *c, const void *result)
{
	handle value = abi_load(KIND_TYPE, result, 0);
	const struct object *known = object_find(KIND_TYPE, value);
	if (value == abi.null[KIND_TYPE] || (known && known->predefined))
		return NULL;
	return object_add(KIND_TYPE, value, sizeof(struct type), c->site);
}

static void append_regular(struct type *type, const struct type *part, const struct blocks *blocks)
{
	int64_t stride = blocks->stride * (blocks->in_bytes ? 1 : part->extent);
	signature_append(&type->signature, &part->signature, blocks->count * blocks->length);
	if (stride == blocks->length * part->extent)
		layout_append(&type->layout, part, 0, blocks->count * blocks->length);
	else
		for (int64_t i = 0; i < blocks->count && !type->layout.unknown; i++)
			layout_append(&type->layout, part, i * stride, blocks->length);
}

void blocks_made(struct call *c, const void *result, const struct blocks *blocks)
{
	struct type *part = blocks->has_types ? NULL : block_type(c, blocks, 0);
	struct type *type = new_type(c, result);
	if (!type)
		return;
	if (part && !blocks->displacements.name)
		append_regular(type, part, blocks);
	for (int64_t i = 0; blocks->displacements.name && i < blocks->count; i++) {
		if (blocks->has_types)
			part = block_type(c, blocks, i);
		if (!part)
			break;
		int64_t offset = number(blocks->displacements, i) * (blocks->in_bytes ? 1 : part->extent);
		signature_append(&type->signature, &part->signature, block_length(blocks, i));
		layout_append(&type->layout, part, offset, block_length(blocks, i));
	}
	type_measure(type);
}

static bool check_order(struct call *c, int order)
{
	if (order != abi.order_c && order != abi.order_fortran)
		FAULT(c, "invalid_argument", "order", "order is %d, neither MPI_ORDER_C nor MPI_ORDER_FORTRAN", order);
	return !c->faulty;
}

void subarray_check(struct call *c, const struct subarray *array)
{
	if (!check_order(c, array->order) || !check_counts(c, array->sizes, array->ndims) ||
	    !check_counts(c, array->subsizes, array->ndims) || !check_counts(c, array->starts, array->ndims))
		return;
	for (int i = 0; i < array->ndims; i++) {
		int64_t size = number(array->sizes, i), subsize = number(array->subsizes, i), start = number(array->starts, i);
		if (start + subsize > size)
			FAULT(c, "invalid_argument", "subsizes", "in dimension %d the subarray starts at %" PRId64 " and has %" PRId64
			      " elements, but the array has %" PRId64, i, start, subsize, size);
		else if (subsize == 0)
			REMARK(c, NOTE, "zero_count", "subsizes", "subsizes[%d] is 0, which not every MPI accepts", i);
	}
}

/* Depth 0 is the dimension that varies slowest; span is the size in bytes of what is left. */
static void append_rows(struct layout *layout, const struct type *part, const struct subarray *array, int depth, int64_t offset, int64_t span)
{
	int i = array->order == abi.order_c ? depth : array->ndims - 1 - depth;
	int64_t stride = span / number(array->sizes, i), rows = number(array->subsizes, i);
	offset += number(array->starts, i) * stride;
	if (depth == array->ndims - 1)
		layout_append(layout, part, offset, rows);
	else
		for (int64_t row = 0; row < rows && !layout->unknown; row++)
			append_rows(layout, part, array, depth + 1, offset + row * stride, stride);
}

void subarray_made(struct call *c, const void *result, const struct subarray *array)
{
	const struct type *part = check_type(c, "oldtype", array->type);
	struct type *type = part ? new_type(c, result) : NULL;
	if (!type)
		return;
	int64_t elements = array->ndims > 0, span = part->extent;
	for (int i = 0; i < array->ndims; i++) {
		elements *= number(array->subsizes, i);
		span *= number(array->sizes, i);
	}
	signature_append(&type->signature, &part->signature, elements);
	if (elements > 0)
		append_rows(&type->layout, part, array, 0, 0, span);
	type_measure(type);
}

void darray_check(struct call *c, int size, int rank, int ndims, struct numbers gsizes, const int *psizes, int order)
{
	if (!check_order(c, order) || !check_rank(c, "rank", rank, size, 0) || !check_counts(c, gsizes, ndims) ||
	    !check_counts(c, NUMBERS(psizes), ndims))
		return;
	double cells = 1;
	for (int i = 0; i < ndims; i++)
		cells *= psizes[i];
	if (cells != size)
		FAULT(c, "invalid_argument", "psizes", "the grid of processes has %.0f cells, but size is %d", cells, size);
}

void darray_made(struct call *c, const void *result, handle old)
{
	const struct type *part = check_type(c, "oldtype", old);
	struct type *type = part ? new_type(c, result) : NULL;
	if (!type)
		return;
	int64_t size = 0;
	PMPI(Type_size_x)(type->object.value, &size);
	signature_append(&type->signature, &part->signature, part->size ? size / part->size : 0);
	type->layout.unknown = true;
	type_measure(type);
}
