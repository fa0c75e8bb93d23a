/* Memory that goes away while MPI still has it: freed, or left behind on the stack. */
#include "shim.h"

#include <dlfcn.h>
#include <link.h>
#include <ucontext.h>

/* The version of free that programs are linked to. */
#ifdef __x86_64__
#define FIRST_GLIBC "GLIBC_2.2.5"
#else
#define FIRST_GLIBC "GLIBC_2.17"
#endif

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

_Atomic bool stacks_switched;

/* A coroutine's stack may be an array on its thread's, above variables that are still in use. */
__attribute__((visibility("default"))) int swapcontext(ucontext_t *restrict from, const ucontext_t *restrict to)
{
	static int (*_Atomic next)(ucontext_t *, const ucontext_t *);
	if (!next) {
		stacks_switched = true;
		next = (int (*)(ucontext_t *, const ucontext_t *))dlsym(RTLD_NEXT, "swapcontext");
	}
	return next(from, to);
}

/* The allocator's function that the program would get without this library. dlsym alone passes over
 * glibc's libc_malloc_debug.so, which has only versioned symbols, and dlvsym over allocators that have none. */
static void *allocator_function(const char *name)
{
	void *plain = dlsym(RTLD_NEXT, name), *versioned = dlvsym(RTLD_NEXT, name, FIRST_GLIBC);
	if (!versioned || versioned == plain)
		return plain;
	const struct link_map *plain_module = link_map_of((uintptr_t)plain);
	for (const struct link_map *module = link_map_of((uintptr_t)versioned); module; module = module->l_next)
		if (module == plain_module)
			return versioned;
	return plain;
}

void memory_start(void)
{
	Dl_info freeing, measuring;
	void *measure = allocator_function("malloc_usable_size");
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
	next_free = (void (*)(void *))allocator_function("free");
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
