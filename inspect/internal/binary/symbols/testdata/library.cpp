// A little of everything that debug information describes.
#include <unistd.h>

int shared_counter;

namespace mesh {
enum class Side : char { North, South };

template <typename T> static inline T clamp(T value, const T &limit)
{
	if (value > limit)
		sleep(unsigned(value));
	return value > limit ? limit : value;
}

__attribute__((noinline)) long smooth(const char *name, long *cells, int count, Side side)
{
	long sum = 0;
	for (int i = 0; i < count; i++) {
		long cell = clamp<long>(cells[i], count);
		if (__builtin_expect(cell < 0, 0))
			throw side;
		sum += cell + access(name, int(side));
	}
	return sum;
}
} // namespace mesh

extern "C" double relax(long *cells, float weight)
{
	static bool started;
	started = !started;
	return mesh::smooth("north", cells, shared_counter, mesh::Side(started)) * mesh::clamp(weight, 2.0f);
}
