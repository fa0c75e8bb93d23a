/* Memory that goes away while MPI still has it: freed, or left behind on the stack. */
#include "shim.h"

#include <dlfcn.h>

/* A stack without a limit seems to reach down to the next mapping. */
enum { MAX_STACK_BYTES = 64 << 20 };

static void (*_Atomic next_free)(void *);
/* NULL unless it belongs to the same allocator as next_free. */
static size_t (*usable_size)(void *);

void memory_find_stack(struct thread *thread)
{
	pthread_attr_t attributes;
	void *bottom = NULL;
	size_t size = 0;
	if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
		pthread_attr_getstack(&attributes, &bottom, &size);
		pthread_attr_destroy(&attributes);
	}
	thread->stack_high = (uintptr_t)bottom + size;
	thread->stack_low = thread->stack_high - (size < MAX_STACK_BYTES ? size : MAX_STACK_BYTES);
}

void memory_start(void)
{
	Dl_info freeing, measuring;
	void *measure = dlsym(RTLD_NEXT, "malloc_usable_size");
	if (dladdr(next_free, &freeing) && dladdr(measure, &measuring) && freeing.dli_fbase == measuring.dli_fbase)
		usable_size = measure;
}

static void released(uintptr_t low, uintptr_t high, uint32_t site)
{
	pending_freed(low, high, site);
	exposure_freed(low, high, site);
}

void memory_free_mem(struct call *c, const void *base) { released((uintptr_t)base, (uintptr_t)base + 1, c->site); }

/* It never waits for the lock: the caller may hold one that a check needs, such as the loader's. */
static __attribute__((noinline)) void check_free(struct thread *thread, void *block, const void *return_address, const void *frame)
{
	bool threaded = process.threaded;
	if (thread->locked || process.passive || process.phase != PHASE_RUNNING || (threaded && pthread_mutex_trylock(&call_mutex) != 0))
		return;
	thread->locked = true; /* a report frees memory too */
	uintptr_t low = (uintptr_t)block, high = low + (usable_size ? usable_size(block) : 1);
	if (pending_starts_in(low, high) || exposure_starts_in(low, high)) {
		struct site *site = site_of(CALL_free, return_address);
		released(low, high, site->number ? site->number : site_in_program(site, frame));
	}
	thread->locked = false;
	if (threaded)
		pthread_mutex_unlock(&call_mutex);
}

/* dlsym may free memory itself, which then stays allocated. */
static __attribute__((constructor, noinline)) void find_free(void)
{
	static __thread volatile bool searching __attribute__((tls_model("initial-exec")));
	if (searching)
		return;
	searching = true;
	next_free = (void (*)(void *))dlsym(RTLD_NEXT, "free");
	searching = false;
}

/* C++'s delete and Fortran's deallocate come here too. */
__attribute__((visibility("default"))) void free(void *block)
{
	struct thread *thread = this_thread;
	if (thread && !thread->depth && (pending_count || exposed_count) && block)
		check_free(thread, block, __builtin_return_address(0), __builtin_frame_address(0));
	if (!next_free)
		find_free();
	if (next_free)
		next_free(block);
}
