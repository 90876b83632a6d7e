/* A work-item is a vector of one lane. */
#define LANE(vector, lane) (vector)
#define EACH_LANE(type, formula) return formula

typedef double real;
typedef i64 integer;
typedef word natural;
typedef bool truth;

FUNCTION real load(GLOBAL const double *from) { return *from; }
FUNCTION void store(GLOBAL double *to, real a) { *to = a; }
FUNCTION real splat(double a) { return a; }
FUNCTION integer splat_i(i64 a) { return a; }
FUNCTION truth splat_b(int a) { return a != 0; }
FUNCTION integer lanes_from(i64 x) { return x; }
FUNCTION truth any_lane(truth a) { return a; }
FUNCTION integer bits_as_i(real a) { return word_of(a); }
FUNCTION real bits_of_i(integer a) { return double_of(a); }

FUNCTION truth not_b(truth a) { return !a; }
FUNCTION truth lt_r(real a, real b) { return a < b; }
FUNCTION truth le_r(real a, real b) { return a <= b; }
FUNCTION truth eq_r(real a, real b) { return a == b; }
FUNCTION truth lt_i(integer a, integer b) { return a < b; }
FUNCTION truth eq_i(integer a, integer b) { return a == b; }
FUNCTION real select_r(truth when, real a, real b) { return when ? a : b; }
FUNCTION real min_r(real a, real b) { return b < a ? b : a; }
FUNCTION real max_r(real a, real b) { return b > a ? b : a; }
FUNCTION real abs_r(real a) { return fabs(a); }
FUNCTION real sqrt_r(real a) { return sqrt(a); }
FUNCTION real floor_r(real a) { return floor(a); }
FUNCTION real fma_r(real a, real b, real c) { return fma(a, b, c); }
FUNCTION real to_real_i(integer a) { return (real)a; }
FUNCTION integer truncated(real a) { return (integer)a; }
FUNCTION integer max_unsigned(integer a, integer b) { return (word)a < (word)b ? b : a; }
