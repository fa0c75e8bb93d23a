/* About 1 MB of debug information, linked many times over. Each copy adds a
 * link to a chain of calls, so that one stack passes through them all. */
#define JOIN(a, b) a##b
#define NAME(a, b) JOIN(a, b)
#define FILLER(n) \
	static __attribute__((used)) long NAME(filler, n)(long row, long column, double weight) \
	{ \
		struct { long a, b, c, d, e, f, g, h, i, j, k, l, m, o, p, q; } cell = {.a = row, .q = column}; \
		return cell.a * cell.q * weight; \
	}
#define ONE FILLER(__COUNTER__)
#define X10 ONE ONE ONE ONE ONE ONE ONE ONE ONE ONE
#define X100 X10 X10 X10 X10 X10 X10 X10 X10 X10 X10
#define X1000 X100 X100 X100 X100 X100 X100 X100 X100 X100 X100
X1000 X1000 X1000

extern int (*chain)(int);
static int (*next)(int);

static int pass_on(int depth) { return next(depth + 1) + 1; }

__attribute__((constructor)) static void join(void)
{
	next = chain;
	chain = pass_on;
}
