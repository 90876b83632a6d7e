/* OpenCL on a CPU: a group is one work-item, which runs the CPU's loops on OpenCL's own vectors. */
#define PASTE(name, lanes) name##lanes
#define WITH_LANES(name, lanes) PASTE(name, lanes)
#define VECTOR(name) WITH_LANES(name, LANES)
#define LANES_OF(element) __attribute__((ext_vector_type(LANES)))
#define LANE(vector, lane) (vector)[lane]
#define EACH_LANE(type, formula) type each; for (int k = 0; k < LANES; k++) each[k] = formula; return each
#define AS(type, vector) as_##type(vector)
#define as_vf64 VECTOR(as_double)
#define as_vi64 VECTOR(as_long)
#define as_vu64 VECTOR(as_ulong)
#define as_vf32 VECTOR(as_float)
#define as_vf32_bits VECTOR(as_uint)
#ifdef __clang__
#define PREFETCH(address) __builtin_prefetch((const void *)(ulong)(address))
#else
#define PREFETCH(address) prefetch(address, 1)
#endif
#define PREFETCH_FAR PREFETCH

typedef i64 idx;
typedef word uidx;
typedef VECTOR(double) vf64;
typedef VECTOR(long) vi64;
typedef VECTOR(ulong) vu64;
typedef VECTOR(float) vf32;
typedef VECTOR(uint) vf32_bits;
typedef vf64 __attribute__((aligned(8))) unaligned_f64;
typedef vf32 __attribute__((aligned(4))) unaligned_f32;
#if SINGLES
typedef VECTOR(int) mask;
#else
typedef vi64 mask;
#endif
#define CONVERTED(type, vector) __builtin_convertvector(vector, type)

FUNCTION vf64 load_f64(global const double *from) { return *(global const unaligned_f64 *)from; }
FUNCTION void store_f64(global double *to, vf64 a) { *(global unaligned_f64 *)to = a; }
FUNCTION vi64 splat_i64(i64 a) { return (vi64)a; }
FUNCTION mask splat_mask(int a) { return (mask)-a; }
FUNCTION vi64 lanes_from(i64 x) { EACH_LANE(vi64, x + k); }
FUNCTION int any_lane(mask a) { return any(a); }
FUNCTION vf64 to_f64_i64(vi64 a) { return CONVERTED(vf64, a); }
FUNCTION vi64 truncated(vf64 a) { return CONVERTED(vi64, a); }
FUNCTION mask lt_f64(vf64 a, vf64 b) { return CONVERTED(mask, a < b); }
FUNCTION mask le_f64(vf64 a, vf64 b) { return CONVERTED(mask, a <= b); }
FUNCTION mask eq_f64(vf64 a, vf64 b) { return CONVERTED(mask, a == b); }
FUNCTION mask lt_i64(vi64 a, vi64 b) { return CONVERTED(mask, a < b); }
FUNCTION mask eq_i64(vi64 a, vi64 b) { return CONVERTED(mask, a == b); }
FUNCTION vf64 select_f64(mask when, vf64 a, vf64 b) { return CONVERTED(vi64, when) ? a : b; }
FUNCTION vi64 max_unsigned(vi64 a, vi64 b) { return as_vu64(a) < as_vu64(b) ? b : a; }

#if SINGLES
FUNCTION vf32 load_f32(global const float *from) { return *(global const unaligned_f32 *)from; }
FUNCTION void store_f32(global float *to, vf32 a) { *(global unaligned_f32 *)to = a; }
FUNCTION vf32 splat_f32(float a) { return (vf32)a; }
FUNCTION vf64 to_f64_f32(vf32 a) { return CONVERTED(vf64, a); }
FUNCTION vf32 to_f32_f64(vf64 a) { return CONVERTED(vf32, a); }
#endif
