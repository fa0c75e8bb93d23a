// Names that only demangling makes readable.
#include <cstdio>
#include <unistd.h>

static volatile int after;

namespace mesh {
template <typename T> struct Solver {
	__attribute__((always_inline)) void wait()
	{
		while (!after)
			pause(); // at: wait
	}

	__attribute__((noinline)) void relax(const T &weight)
	{
		std::puts("ready");
		std::fflush(stdout);
		wait(); // at: relax
		after = int(weight);
	}
};
} // namespace mesh

int main(int argc, char **)
{
	mesh::Solver<double>().relax(argc / 2.0); // at: main
	return after;
}
