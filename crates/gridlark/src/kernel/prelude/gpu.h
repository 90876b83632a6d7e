/* A work-item is a vector of one lane. */
#define LANE(vector, lane) (vector)
#define EACH_LANE(type, formula) return formula
#define AS(type, value) bits_as_##type(value)

#if defined(__CUDA_ARCH__) || defined(__NV_CL_C_VERSION) || defined(cl_nv_pragma_unroll)
#define PREFETCH_FAR(address) asm volatile("prefetch.global.L2 [%0];" ::"l"(address))
#else
#define PREFETCH_FAR(address)
#endif

/* For sm_90, NVIDIA's assembler (13.0) fuses two minima or maxima of integers into one instruction, and may add a
 * comparison to that. It gets some of those wrong. Any select of a model's may become a minimum, so all pass through this.
 * That would slow the arithmetic of indices, where it only keeps a maximum from taking in what comes before. */
#define UNFUSED(integer) ((integer) ^ (unsigned)unknown_zero())

#if SHORT_INDICES
typedef int idx;
typedef unsigned uidx;
#else
typedef i64 idx;
typedef word uidx;
#endif
typedef double vf64;
typedef i64 vi64;
typedef word vu64;
typedef bool mask;

FUNCTION vi64 splat_i64(i64 a) { return a; }
FUNCTION mask splat_mask(int a) { return a != 0; }
FUNCTION vi64 lanes_from(i64 x) { return x; }
FUNCTION mask any_lane(mask a) { return a; }
FUNCTION vi64 as_i64(vf64 a) { return word_of(a); }
FUNCTION vf64 as_f64(vi64 a) { return double_of(a); }
FUNCTION vf64 splat_f64(double a) { return a; }
#define bits_as_vi64 (vi64)
#define bits_as_vu64 (vu64)

FUNCTION mask not_mask(mask a) { return !a; }
FUNCTION mask lt_f64(vf64 a, vf64 b) { return a < b; }
FUNCTION mask le_f64(vf64 a, vf64 b) { return a <= b; }
FUNCTION mask eq_f64(vf64 a, vf64 b) { return a == b; }
FUNCTION mask lt_i64(vi64 a, vi64 b) { return a < b; }
FUNCTION mask eq_i64(vi64 a, vi64 b) { return a == b; }
FUNCTION vf64 select_f64(mask when, vf64 a, vf64 b) { return when ? a : b; }
FUNCTION vf64 abs_f64(vf64 a) { return fabs(a); }
FUNCTION vf64 to_f64_i64(vi64 a) { return (vf64)a; }
FUNCTION vi64 truncated(vf64 a) { return (vi64)a; }
FUNCTION vi64 max_unsigned(vi64 a, vi64 b) { return (word)a < (word)b ? b : a; }

#if SINGLES
typedef float vf32;
#define bits_as_vf32 float_of
#define bits_as_vf32_bits bits_of_float

FUNCTION vf32 splat_f32(float a) { return a; }
FUNCTION vf64 to_f64_f32(vf32 a) { return a; }
FUNCTION vf32 to_f32_f64(vf64 a) { return (vf32)a; }
FUNCTION vf32 abs_f32(vf32 a) { return fabs(a); }
#endif
