#define INNER(x) (x + missing)
#define OUTER(x) INNER(x)
int broken = OUTER(1);
