/* A work-item is a vector of one lane. */
#define LANE(vector, lane) (vector)
#define EACH_LANE(type, formula) return formula
#define AS(type, value) bits_as_##type(value)

typedef double real;
typedef i64 integer;
typedef word natural;
typedef bool truth;

FUNCTION real load(GLOBAL const double *from) { return *from; }
FUNCTION void store(GLOBAL double *to, real a) { *to = a; }
FUNCTION integer splat_i(i64 a) { return a; }
FUNCTION truth splat_b(int a) { return a != 0; }
FUNCTION integer lanes_from(i64 x) { return x; }
FUNCTION truth any_lane(truth a) { return a; }
FUNCTION integer bits_as_i(real a) { return word_of(a); }
FUNCTION real bits_of_i(integer a) { return double_of(a); }
FUNCTION real splat(double a) { return a; }
#define bits_as_integer (integer)
#define bits_as_natural (natural)

FUNCTION truth not_b(truth a) { return !a; }
FUNCTION truth lt_r(real a, real b) { return a < b; }
FUNCTION truth le_r(real a, real b) { return a <= b; }
FUNCTION truth eq_r(real a, real b) { return a == b; }
FUNCTION truth lt_i(integer a, integer b) { return a < b; }
FUNCTION truth eq_i(integer a, integer b) { return a == b; }
FUNCTION real select_r(truth when, real a, real b) { return when ? a : b; }
FUNCTION real abs_r(real a) { return fabs(a); }
FUNCTION real to_real_i(integer a) { return (real)a; }
FUNCTION integer truncated(real a) { return (integer)a; }
FUNCTION integer max_unsigned(integer a, integer b) { return (word)a < (word)b ? b : a; }

#if SINGLES
typedef float single;
#define bits_as_single float_of
#define bits_as_single_bits bits_of_float

FUNCTION single load_f(GLOBAL const float *from) { return *from; }
FUNCTION void store_f(GLOBAL float *to, single a) { *to = a; }
FUNCTION single splat_f(float a) { return a; }
FUNCTION real to_real_f(single a) { return a; }
FUNCTION single to_single_r(real a) { return (single)a; }
FUNCTION single abs_f(single a) { return fabs(a); }
#endif
