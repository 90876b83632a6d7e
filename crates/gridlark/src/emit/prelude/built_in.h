/* What CUDA and OpenCL have built in, for one lane or for several. */
FUNCTION real min_r(real a, real b) { return b < a ? b : a; }
FUNCTION real max_r(real a, real b) { return b > a ? b : a; }
FUNCTION real sqrt_r(real a) { return sqrt(a); }
FUNCTION real floor_r(real a) { return floor(a); }
FUNCTION real fma_r(real a, real b, real c) { return fma(a, b, c); }

#if SINGLES
FUNCTION truth lt_f(single a, single b) { return a < b; }
FUNCTION truth le_f(single a, single b) { return a <= b; }
FUNCTION truth eq_f(single a, single b) { return a == b; }
FUNCTION single select_f(truth when, single a, single b) { return when ? a : b; }
FUNCTION single min_f(single a, single b) { return b < a ? b : a; }
FUNCTION single max_f(single a, single b) { return b > a ? b : a; }
FUNCTION single floor_f(single a) { return floor(a); }
FUNCTION single fma_f(single a, single b, single c) { return fma(a, b, c); }
#ifdef DIVIDES_IN_DOUBLES
/* A double has more than twice the digits of a single, so rounding these results twice is the same as rounding them once.
 * Compilers know that too. The exact scaling keeps them from going back to the device's inexact instructions. */
FUNCTION single divide_f(single a, single b) { return to_single_r(2.0 * (0.5 * to_real_f(a) / to_real_f(b))); }
FUNCTION single sqrt_f(single a) { return to_single_r(2.0 * sqrt(0.25 * to_real_f(a))); }
#else
FUNCTION single sqrt_f(single a) { return sqrt(a); }
#endif
#endif
