// For kernels that check themselves: each returns the line of its first failed check, else PASSED.
#pragma version(1)
#pragma rs java_package_name(test)

#define PASSED (-1)
#define EXPECT(...) do { if (!(__VA_ARGS__)) return __LINE__; } while (0)
#define SAME4(v, a, b, c, d) ((v).x == (a) && (v).y == (b) && (v).z == (c) && (v).w == (d))

// The host could change it, so what depends on it is computed at run time.
int one = 1;
