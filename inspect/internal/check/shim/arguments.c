/* Checks of arguments that many calls share. */
#include "shim.h"

bool check_pointer(struct call *c, const char *name, const void *pointer)
{
	if (!pointer)
		FAULT(c, "null_pointer", name, "%s is a null pointer", name);
	return pointer;
}

bool check_array(struct call *c, const char *name, const void *array, int64_t length)
{
	return length <= 0 || check_pointer(c, name, array);
}

bool check_size(struct call *c, const char *name, int64_t value)
{
	if (value < 0)
		FAULT(c, "negative_count", name, "%s is negative: %" PRId64, name, value);
	return value >= 0;
}

bool check_counts(struct call *c, struct numbers counts, int64_t length)
{
	if (!check_array(c, counts.name, counts.at, length))
		return false;
	for (int64_t i = 0; i < length; i++)
		if (number(counts, i) < 0) {
			FAULT(c, "negative_count", counts.name, "%s[%" PRId64 "] is negative: %" PRId64, counts.name, i, number(counts, i));
			return false;
		}
	return true;
}

bool check_rank(struct call *c, const char *name, int rank, int size, unsigned allow)
{
	if ((rank >= 0 && rank < size) || (allow & ALLOW_PROC_NULL && rank == abi.proc_null) ||
	    (allow & ALLOW_ANY && rank == abi.any_source))
		return true;
	FAULT(c, "invalid_rank", name, "%s is %d, but the ranks are 0 to %d", name, rank, size - 1);
	return false;
}

bool check_tag(struct call *c, const char *name, int tag, unsigned allow)
{
	if (allow & ALLOW_ANY && tag == MPI_ANY_TAG)
		return true;
	if (tag < 0 || tag > process.tag_limit) {
		FAULT(c, "invalid_tag", name, "%s is %d, but tags are 0 to %d (MPI_TAG_UB)", name, tag, process.tag_limit);
		return false;
	}
	if (tag > PORTABLE_TAG_LIMIT)
		REMARK(c, NOTE, "large_tag", name, "%s is %d; only tags up to %d work under every MPI", name, tag, PORTABLE_TAG_LIMIT);
	return true;
}

void check_status(struct call *c, const char *name, const void *status)
{
	if (!status && abi.status_ignore)
		FAULT(c, "null_pointer", name, "%s is a null pointer; to ignore it, pass MPI_STATUS_IGNORE", name);
}

void check_filled_status(struct call *c, const void *status)
{
	if (!status || status == abi.status_ignore)
		FAULT(c, "null_pointer", "status", "status is null or MPI_STATUS_IGNORE; pass the one that the receive or wait filled in");
}

/* Checks the count and the datatype. Returns NULL after a fault. */
struct type *check_elements(struct call *c, const struct data *data, enum use use)
{
	const char *name = data->type_name;
	/* With nothing to transfer, libraries differ on whether they look at the datatype. */
	if (data->count == 0 && abi_handle(KIND_TYPE, data->type) == abi.null[KIND_TYPE]) {
		REMARK(c, WARNING, "null_handle", name, "%s is MPI_DATATYPE_NULL, which is not allowed even with a count of 0", name);
		return basic_named("MPI_BYTE");
	}
	struct type *type = check_type(c, name, data->type);
	if (!check_size(c, data->count_name, data->count) || !type)
		return NULL;
	if (!type->committed) {
		c->faulty = true;
		report((struct finding){ERROR, "uncommitted_datatype", name, c->site, type->object.made_at, "made"},
		       "%s was not committed with MPI_Type_commit", name);
		return NULL;
	}
	if (data->count == 0)
		REMARK(c, NOTE, "zero_count", data->count_name, "%s is 0, so no data is transferred", data->count_name);
	if (type->basic && type->basic->class == CLASS_PAIR && (use == USE_SEND || use == USE_RECEIVE))
		REMARK(c, NOTE, "reduction_datatype", name, "%s is %s, which is meant for MPI_MINLOC and MPI_MAXLOC", name, type->basic->name);
	return type;
}

/* A null buffer is MPI_BOTTOM, which is right if the datatype holds addresses. */
bool check_region(struct call *c, const struct region *region, enum use use)
{
	if (region->count == 0 || region->type->size == 0)
		return true;
	const char *name = region->name;
	if (region->base == (uintptr_t)abi.in_place) {
		FAULT(c, "invalid_buffer", name, "%s is MPI_IN_PLACE, which is not allowed here", name);
		return false;
	}
	if (region->base + region->type->true_lb < FIRST_PAGE) {
		FAULT(c, "null_buffer", name, "%s is a null pointer, but the count is %" PRId64, name, region->count);
		return false;
	}
	if ((use == USE_RECEIVE || use == USE_REDUCE_INTO) && !region->type->dense && region_overlaps_itself(region))
		/* A shorter message may stop before the overlap, but the standard forbids the receive all the same. */
		REMARK(c, ERROR, "overlapping_datatype", name, "the datatype has entries that overlap, so it cannot be received into %s", name);
	return true;
}

struct region check_data(struct call *c, const struct data *data, enum use use)
{
	struct region region = {(uintptr_t)data->buffer, data->count, check_elements(c, data, use), data->buffer_name};
	if (region.type && !check_region(c, &region, use))
		region.type = NULL;
	return region;
}

struct amount amount_of(const struct type *type, int64_t count)
{
	return type ? (struct amount){type->signature.id, count * type->signature.repeats} : (struct amount){0};
}

void check_handle(struct call *c, const char *name, enum kind kind, handle value)
{
	struct object *object;
	object_argument(c, name, kind, abi_handle(kind, value), &object);
}

/* Since MPI 4.1 a program may ask for the name of a null handle. */
void check_named(struct call *c, const char *name, enum kind kind, handle value)
{
	if (abi_handle(kind, value) != abi.null[kind])
		check_handle(c, name, kind, value);
}

/* The object stays valid during the call, because delete callbacks may use it. */
void handle_releasing(struct call *c, const char *name, enum kind kind, const void *pointer)
{
	struct object *object;
	if (!check_pointer(c, name, pointer) || !object_argument(c, name, kind, abi_load(kind, pointer, 0), &object) || !object)
		return;
	if (object->predefined) {
		/* Calls may return MPI_GROUP_EMPTY, so freeing it is tolerated. */
		if (kind != KIND_GROUP)
			FAULT(c, "predefined_handle", name, "%s is a predefined %s, which cannot be freed", name, kind_names[kind]);
		return;
	}
	object_hold(object);
	object->being_freed = object->references == 1;
	c->released = object;
	if (kind == KIND_COMM || kind == KIND_WIN || kind == KIND_FILE)
		c->comm = (struct comm *)object;
	if (kind == KIND_WIN)
		c->window = (struct window *)object;
}

void handle_released(struct call *c)
{
	struct object *object = c->released;
	object->being_freed = false;
	if (c->result == MPI_SUCCESS && --object->references == 0) {
		if (c->comm)
			comm_record_free(c->comm);
		object_retire(object, c->site);
	}
	object_drop(object);
}
