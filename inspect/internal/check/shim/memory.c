/* Detects memory that is freed, moved or out of scope while MPI still uses it.
 *
 * munmap must not be wrapped. UCX patches the first one that it finds, and would no longer learn
 * when libc unmaps memory that the network card has pinned. */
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
static void *(*_Atomic next_realloc)(void *, size_t);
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

/* A coroutine's stack may be an array on its thread's stack, above variables that are still in
 * use. */
__attribute__((visibility("default"))) int swapcontext(ucontext_t *restrict from, const ucontext_t *restrict to)
{
	static int (*_Atomic next)(ucontext_t *, const ucontext_t *);
	if (!next) {
		stacks_switched = true;
		next = (int (*)(ucontext_t *, const ucontext_t *))dlsym(RTLD_NEXT, "swapcontext");
	}
	return next(from, to);
}

__attribute__((visibility("default"))) int setcontext(const ucontext_t *to)
{
	static int (*_Atomic next)(const ucontext_t *);
	if (!next) {
		stacks_switched = true;
		next = (int (*)(const ucontext_t *))dlsym(RTLD_NEXT, "setcontext");
	}
	return next(to);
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
	persistent_freed(low, high, site);
	exposure_freed(low, high, site);
	bsend_freed(low, high, site);
}

/* Only the block's first byte is known here. If MPI passes the block to free, all of it is checked there. */
void memory_free_mem(struct call *c, const void *base) { released((uintptr_t)base, (uintptr_t)base + 1, c->site); }

static inline bool watching(const struct thread *thread)
{
	return thread && (!thread->depth || thread->calls[0].function == &functions[CALL_Free_mem]) && (pending_count || persistent_count || exposed_count || bsend_buffer);
}

/* A call that releases memory. */
struct release {
	enum call_id id;
	const void *return_address, *frame;
	bool threaded;
};

#define RELEASE(name) {CALL_##name, __builtin_return_address(0), FRAME, process.threaded}

/* Never waits for the lock: the caller may hold one that a check needs, such as the loader's. */
static bool begin_release(const struct release *release)
{
	if (this_thread->locked || process.passive || process.phase != PHASE_RUNNING || (release->threaded && pthread_mutex_trylock(&call_mutex) != 0))
		return false;
	return this_thread->locked = true; /* a report frees memory too */
}

static __attribute__((noinline)) void end_release(const struct release *release, uintptr_t low, uintptr_t high)
{
	struct thread *thread = this_thread;
	if (low < high && (pending_starts_in(low, high) || persistent_starts_in(low, high) || exposure_starts_in(low, high) || bsend_starts_in(low, high))) {
		struct site *site = thread->depth ? NULL : site_of(release->id, release->return_address);
		released(low, high, !site ? thread->calls[0].site : site->number ? site->number : site_in_program(site, release->frame));
	}
	thread->locked = false;
	if (release->threaded)
		pthread_mutex_unlock(&call_mutex);
}

static uintptr_t end_of(void *block) { return (uintptr_t)block + (usable_size ? usable_size(block) : 1); }

/* dlsym may free memory itself, which then stays allocated. */
static __attribute__((constructor, noinline)) void find_allocator(void)
{
	static __thread volatile bool searching __attribute__((tls_model("initial-exec")));
	if (searching)
		return;
	searching = true;
	next_realloc = (void *(*)(void *, size_t))allocator_function("realloc");
	next_free = (void (*)(void *))allocator_function("free");
	searching = false;
}

/* C++'s delete and Fortran's deallocate come here too. */
__attribute__((visibility("default"))) void free(void *block)
{
	if (watching(this_thread) && block) {
		struct release release = RELEASE(free);
		if (begin_release(&release))
			end_release(&release, (uintptr_t)block, end_of(block));
	}
	if (!next_free)
		find_allocator();
	if (next_free)
		next_free(block);
}

/* The lock is held throughout, so that no other thread reads the old block or starts an operation on it. */
__attribute__((visibility("default"))) void *realloc(void *block, size_t size)
{
	if (!next_realloc)
		find_allocator();
	struct release release = RELEASE(realloc);
	if (!watching(this_thread) || !block || !begin_release(&release))
		return next_realloc ? next_realloc(block, size) : NULL;
	uintptr_t low = (uintptr_t)block, high = end_of(block);
	void *moved = next_realloc(block, size);
	bool failed = !moved && size > 0;
	end_release(&release, failed ? high : (uintptr_t)moved == low ? low + size : low, high);
	return moved;
}
