/* OpenCL on a CPU: a group is one work-item, which runs the CPU's loops on OpenCL's own vectors. */
#define PASTE(name, lanes) name##lanes
#define WITH_LANES(name, lanes) PASTE(name, lanes)
#define VECTOR(name) WITH_LANES(name, LANES)
#define ROW static __attribute__((noinline))
#define LANE(vector, lane) (vector)[lane]
#define EACH_LANE(type, formula) type each; for (int k = 0; k < LANES; k++) each[k] = formula; return each
#define AS(type, vector) as_##type(vector)
#define as_real VECTOR(as_double)
#define as_integer VECTOR(as_long)
#define as_natural VECTOR(as_ulong)
#define as_single VECTOR(as_float)
#define as_single_bits VECTOR(as_uint)
#ifdef __clang__
#define PREFETCH(address) __builtin_prefetch((const void *)(ulong)(address))
#else
#define PREFETCH(address) prefetch(address, 1)
#endif
#define PREFETCH_FAR PREFETCH

typedef VECTOR(double) real;
typedef VECTOR(long) integer;
typedef VECTOR(ulong) natural;
typedef VECTOR(float) single;
typedef VECTOR(uint) single_bits;
typedef real __attribute__((aligned(8))) unaligned_real;
typedef single __attribute__((aligned(4))) unaligned_single;
#if SINGLES
typedef VECTOR(int) truth;
#else
typedef integer truth;
#endif
#define CONVERTED(type, vector) __builtin_convertvector(vector, type)

FUNCTION real load(global const double *from) { return *(global const unaligned_real *)from; }
FUNCTION void store(global double *to, real a) { *(global unaligned_real *)to = a; }
FUNCTION integer splat_i(i64 a) { return (integer)a; }
FUNCTION truth splat_b(int a) { return (truth)-a; }
FUNCTION integer lanes_from(i64 x) { EACH_LANE(integer, x + k); }
FUNCTION int any_lane(truth a) { return any(a); }
FUNCTION real to_real_i(integer a) { return CONVERTED(real, a); }
FUNCTION integer truncated(real a) { return CONVERTED(integer, a); }
FUNCTION truth lt_r(real a, real b) { return CONVERTED(truth, a < b); }
FUNCTION truth le_r(real a, real b) { return CONVERTED(truth, a <= b); }
FUNCTION truth eq_r(real a, real b) { return CONVERTED(truth, a == b); }
FUNCTION truth lt_i(integer a, integer b) { return CONVERTED(truth, a < b); }
FUNCTION truth eq_i(integer a, integer b) { return CONVERTED(truth, a == b); }
FUNCTION real select_r(truth when, real a, real b) { return CONVERTED(integer, when) ? a : b; }
FUNCTION integer max_unsigned(integer a, integer b) { return as_natural(a) < as_natural(b) ? b : a; }

#if SINGLES
FUNCTION single load_f(global const float *from) { return *(global const unaligned_single *)from; }
FUNCTION void store_f(global float *to, single a) { *(global unaligned_single *)to = a; }
FUNCTION single splat_f(float a) { return (single)a; }
FUNCTION real to_real_f(single a) { return CONVERTED(real, a); }
FUNCTION single to_single_r(real a) { return CONVERTED(single, a); }
#endif
