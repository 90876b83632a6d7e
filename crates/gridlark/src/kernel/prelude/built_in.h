/* What CUDA and OpenCL have built in, for one lane or for several. */
FUNCTION vf64 min_f64(vf64 a, vf64 b) { return b < a ? b : a; }
FUNCTION vf64 max_f64(vf64 a, vf64 b) { return b > a ? b : a; }
FUNCTION vf64 sqrt_f64(vf64 a) { return sqrt(a); }
FUNCTION vf64 floor_f64(vf64 a) { return floor(a); }
FUNCTION vf64 fma_f64(vf64 a, vf64 b, vf64 c) { return fma(a, b, c); }

#if SINGLES
FUNCTION mask lt_f32(vf32 a, vf32 b) { return a < b; }
FUNCTION mask le_f32(vf32 a, vf32 b) { return a <= b; }
FUNCTION mask eq_f32(vf32 a, vf32 b) { return a == b; }
FUNCTION vf32 select_f32(mask when, vf32 a, vf32 b) { return when ? a : b; }
FUNCTION vf32 min_f32(vf32 a, vf32 b) { return b < a ? b : a; }
FUNCTION vf32 max_f32(vf32 a, vf32 b) { return b > a ? b : a; }
FUNCTION vf32 floor_f32(vf32 a) { return floor(a); }
FUNCTION vf32 fma_f32(vf32 a, vf32 b, vf32 c) { return fma(a, b, c); }
#if DIVIDES_IN_DOUBLES
/* A double has more than twice the digits of a single, so rounding these results twice is the same as rounding them
 * once. Compilers know that too. The exact scaling keeps them from going back to the device's inexact instructions. */
FUNCTION vf32 divide_f32(vf32 a, vf32 b) { return to_f32_f64(2.0 * (0.5 * to_f64_f32(a) / to_f64_f32(b))); }
FUNCTION vf32 sqrt_f32(vf32 a) { return to_f32_f64(2.0 * sqrt(0.25 * to_f64_f32(a))); }
#else
FUNCTION vf32 sqrt_f32(vf32 a) { return sqrt(a); }
#endif
#endif
