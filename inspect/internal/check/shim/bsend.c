/* The buffer that the program attaches for MPI_Bsend. */
#include "shim.h"

/* Less than any library's MPI_BSEND_OVERHEAD. */
enum { LEAST_OVERHEAD = 32 };

uintptr_t bsend_buffer;
static int64_t attached = -1; /* the buffer's size */
static uint32_t attached_at, freed_at;
static bool attached_elsewhere;

void bsend_attach(struct call *c, const void *buffer, int64_t size)
{
	if (attached >= 0)
		FAULT(c, "bsend_buffer", "buffer", "a buffer is attached already; detach it first");
	else if (check_size(c, "size", size))
		check_array(c, "buffer", buffer, size);
}

/* A size of 0 may stand for MPI_BUFFER_AUTOMATIC; -1 means detached. */
void bsend_attached(struct call *c, const void *buffer, int64_t size)
{
	bsend_buffer = size > 0 ? (uintptr_t)buffer : 0;
	attached = size;
	attached_at = c->site;
	freed_at = 0;
	attached_elsewhere |= size == 0;
}

void bsend_elsewhere(void) { attached_elsewhere = true; }

void bsend_check(struct call *c, const struct region *message)
{
	int64_t bytes = message->type ? message->count * message->type->size : 0;
	if (attached_elsewhere || c->function->form == FORM_PERSISTENT || bytes == 0)
		return;
	if (attached < 0)
		REMARK(c, ERROR, "bsend_buffer", "", "a buffered send needs a buffer, but none was attached with MPI_Buffer_attach");
	else if (bytes > attached)
		REMARK(c, ERROR, "bsend_buffer", "", "the message has %" PRId64 " bytes, but the attached buffer has %" PRId64, bytes, attached);
	else if (freed_at)
		report((struct finding){ERROR, "bsend_buffer", "", c->site, freed_at, "freed"}, "the attached buffer was freed");
	else if (memory_out_of_scope(c, bsend_buffer))
		report((struct finding){ERROR, "bsend_buffer", "", c->site, attached_at, "attached"},
		       "the attached buffer is a local variable of a function that has returned");
	else if (bytes + LEAST_OVERHEAD > attached)
		report((struct finding){WARNING, "bsend_buffer", "", c->site, attached_at, "attached"},
		       "the attached buffer has room for the message's %" PRId64 " bytes, but not for MPI_BSEND_OVERHEAD", bytes);
}

bool bsend_starts_in(uintptr_t low, uintptr_t high) { return bsend_buffer && low <= bsend_buffer && bsend_buffer < high; }

/* This is only a warning, because all buffered messages may have been sent already. */
void bsend_freed(uintptr_t low, uintptr_t high, uint32_t site)
{
	if (!bsend_starts_in(low, high))
		return;
	report((struct finding){WARNING, "bsend_buffer", "", site, attached_at, "attached"}, "the attached buffer is freed before MPI_Buffer_detach");
	bsend_buffer = 0;
	freed_at = site;
}
