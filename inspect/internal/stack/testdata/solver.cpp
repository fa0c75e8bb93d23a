// Names that only demangling makes readable.
#include <cstdio>
#include <unistd.h>

static volatile int after;

namespace mesh {
namespace {
struct Gate {
	__attribute__((always_inline)) void wait()
	{
		while (!after)
			pause(); // at: wait
	}
};
} // namespace

template <typename T> struct Solver {
	__attribute__((noinline)) void relax(const T &weight)
	{
		std::puts("ready");
		std::fflush(stdout);
		Gate().wait(); // at: relax
		after = int(weight);
	}
};
} // namespace mesh

int main(int argc, char **)
{
	mesh::Solver<double>().relax(argc / 2.0); // at: main
	return after;
}
