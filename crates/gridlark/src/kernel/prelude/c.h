/* Every operation of the graph, on a register of WIDTH doubles. With singles, a vector of doubles is two of those. */
#if SINGLES
#define WIDTH (LANES / 2)
#define NATIVE(name) half_##name
#else
#define WIDTH LANES
#define NATIVE(name) name
#endif

/* Reading all of <immintrin.h> takes gcc longer than most kernels do. Its parts are not public, so they are named only
 * for the releases that are known to have them. */
#if __GNUC__ >= 9 && __GNUC__ <= 16 && !defined(__clang__) && !defined(__INTEL_COMPILER) && !defined(__NVCOMPILER)
#define IS_KNOWN_GCC
#endif
#if WIDTH > 2 && defined(IS_KNOWN_GCC)
#define _IMMINTRIN_H_INCLUDED
#include <smmintrin.h>
#include <avxintrin.h>
#include <fmaintrin.h>
#include <avx2intrin.h>
#if WIDTH == 8
#include <avx512fintrin.h>
#include <avx512dqintrin.h>
#endif
#elif WIDTH > 2
#include <immintrin.h>
#endif

#define LANE(vector, lane) (vector)[lane]
#define EACH_LANE(type, formula) \
    type each; \
    for (int k = 0; k < (int)(sizeof each / sizeof each[0]); k++) each[k] = formula; \
    return each
#define AS(type, vector) ((type)(vector))
#if __GNUC__ >= 9 || defined(__clang__)
#define CONVERTED(type, vector) __builtin_convertvector(vector, type)
#else
#define CONVERTED(type, vector) ({ \
    const __auto_type given = (vector); \
    type converted = {0}; \
    _Pragma("GCC unroll 16") for (int k = 0; k < (int)(sizeof given / sizeof given[0]); k++) converted[k] = given[k]; \
    converted; \
})
#endif
#define PREFETCH __builtin_prefetch
#define PREFETCH_FAR(address) __builtin_prefetch(address, 0, 2)
#define CALL_BACK() if (callback) callback->run(callback)
#define LANES_OF(element) __attribute__((vector_size(sizeof(element) * LANES)))

typedef unsigned long long word;
typedef long long i64;
typedef i64 idx;
typedef word uidx;
typedef struct progress { void (*run)(const struct progress *); } progress;
typedef double vf64 __attribute__((vector_size(8 * LANES), aligned(8 * WIDTH)));
typedef i64 vi64 __attribute__((vector_size(8 * LANES), aligned(8 * WIDTH)));
typedef word vu64 __attribute__((vector_size(8 * LANES), aligned(8 * WIDTH)));
typedef double native_f64 __attribute__((vector_size(8 * WIDTH)));
typedef double unaligned_f64 __attribute__((vector_size(8 * WIDTH), aligned(8)));
typedef i64 native_i64 __attribute__((vector_size(8 * WIDTH)));
typedef word native_u64 __attribute__((vector_size(8 * WIDTH)));

FUNCTION word word_of(double a) { word bits; __builtin_memcpy(&bits, &a, 8); return bits; }
FUNCTION double double_of(word bits) { double a; __builtin_memcpy(&a, &bits, 8); return a; }
FUNCTION native_f64 NATIVE(load_f64)(const double *from) { return *(const unaligned_f64 *)from; }
FUNCTION void NATIVE(store_f64)(double *to, native_f64 a) { *(unaligned_f64 *)to = a; }
FUNCTION native_i64 NATIVE(splat_i64)(i64 a) { return (native_i64){0} + a; }
#if WIDTH == 4
/* AVX2 cannot convert words. Each half fits the significand of a double, so only their sum is rounded. */
FUNCTION native_f64 NATIVE(to_f64_i64)(native_i64 a) {
    const native_u64 high = (native_u64)a >> 32 ^ 0x4530000080000000, low = ((native_u64)a & 0xffffffff) | 0x433ULL << 52;
    return ((native_f64)high - (0x1p84 + 0x1p63 + 0x1p52)) + (native_f64)low;
}
FUNCTION __m128i low_halves(__m256i a) {
    return _mm256_castsi256_si128(_mm256_permutevar8x32_epi32(a, _mm256_setr_epi32(0, 2, 4, 6, 0, 2, 4, 6)));
}
#else
FUNCTION native_f64 NATIVE(to_f64_i64)(native_i64 a) { return CONVERTED(native_f64, a); }
#endif
FUNCTION native_i64 NATIVE(truncated)(native_f64 a) { return CONVERTED(native_i64, a); }

#if WIDTH == 8
#define LANE_NUMBERS (native_i64){0, 1, 2, 3, 4, 5, 6, 7}
#define X86(name) _mm512_##name
#define MASK_IS_BITS
typedef __mmask8 native_mask;
FUNCTION native_mask NATIVE(splat_mask)(int a) { return -a; }
FUNCTION int NATIVE(any_lane)(native_mask a) { return a != 0; }
FUNCTION native_mask NATIVE(lt_f64)(native_f64 a, native_f64 b) { return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ); }
FUNCTION native_mask NATIVE(le_f64)(native_f64 a, native_f64 b) { return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ); }
FUNCTION native_mask NATIVE(eq_f64)(native_f64 a, native_f64 b) { return _mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ); }
FUNCTION native_mask NATIVE(lt_i64)(native_i64 a, native_i64 b) { return _mm512_cmplt_epi64_mask(a, b); }
FUNCTION native_mask NATIVE(eq_i64)(native_i64 a, native_i64 b) { return _mm512_cmpeq_epi64_mask(a, b); }
FUNCTION native_f64 NATIVE(select_f64)(native_mask when, native_f64 a, native_f64 b) {
    return _mm512_mask_blend_pd(when, b, a);
}
FUNCTION native_f64 NATIVE(floor_f64)(native_f64 a) {
    return _mm512_roundscale_pd(a, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
}
FUNCTION native_i64 NATIVE(max_unsigned)(native_i64 a, native_i64 b) { return _mm512_max_epu64(a, b); }
#define HAS_SCALE
FUNCTION native_f64 NATIVE(scale_f64)(native_f64 a, native_f64 k) { return _mm512_scalef_pd(a, k); }
#else
typedef native_i64 native_mask;
FUNCTION native_mask NATIVE(splat_mask)(int a) { return NATIVE(splat_i64)(-a); }
FUNCTION native_mask NATIVE(lt_f64)(native_f64 a, native_f64 b) { return (native_mask)(a < b); }
FUNCTION native_mask NATIVE(le_f64)(native_f64 a, native_f64 b) { return (native_mask)(a <= b); }
FUNCTION native_mask NATIVE(eq_f64)(native_f64 a, native_f64 b) { return (native_mask)(a == b); }
FUNCTION native_mask NATIVE(lt_i64)(native_i64 a, native_i64 b) { return (native_mask)(a < b); }
FUNCTION native_mask NATIVE(eq_i64)(native_i64 a, native_i64 b) { return (native_mask)(a == b); }
#if WIDTH == 4
#define LANE_NUMBERS (native_i64){0, 1, 2, 3}
#define X86(name) _mm256_##name
FUNCTION int NATIVE(any_lane)(native_mask a) { return _mm256_movemask_pd((native_f64)a); }
FUNCTION native_f64 NATIVE(select_f64)(native_mask when, native_f64 a, native_f64 b) {
    return _mm256_blendv_pd(b, a, (native_f64)when);
}
FUNCTION native_f64 NATIVE(floor_f64)(native_f64 a) { return _mm256_floor_pd(a); }
#else
#define LANE_NUMBERS (native_i64){0, 1}
FUNCTION int NATIVE(any_lane)(native_mask a) { return (a[0] | a[1]) != 0; }
FUNCTION native_f64 NATIVE(select_f64)(native_mask when, native_f64 a, native_f64 b) {
    return (native_f64)((when & (native_i64)a) | (~when & (native_i64)b));
}
FUNCTION native_f64 NATIVE(floor_f64)(native_f64 a) { EACH_LANE(native_f64, __builtin_floor(a[k])); }
#endif
FUNCTION native_i64 NATIVE(max_unsigned)(native_i64 a, native_i64 b) {
    return (native_i64)NATIVE(select_f64)((native_mask)((native_u64)a < (native_u64)b), (native_f64)b, (native_f64)a);
}
#endif

#ifdef X86
/* These instructions return their second operand unless the first wins outright. */
FUNCTION native_f64 NATIVE(min_f64)(native_f64 a, native_f64 b) { return X86(min_pd)(b, a); }
FUNCTION native_f64 NATIVE(max_f64)(native_f64 a, native_f64 b) { return X86(max_pd)(b, a); }
FUNCTION native_f64 NATIVE(sqrt_f64)(native_f64 a) { return X86(sqrt_pd)(a); }
FUNCTION native_f64 NATIVE(fma_f64)(native_f64 a, native_f64 b, native_f64 c) { return X86(fmadd_pd)(a, b, c); }
FUNCTION void NATIVE(stream_f64)(double *to, native_f64 a) { X86(stream_pd)(to, a); }
FUNCTION void finish_streaming(void) { _mm_sfence(); }
#else
FUNCTION native_f64 NATIVE(min_f64)(native_f64 a, native_f64 b) {
    return NATIVE(select_f64)(NATIVE(lt_f64)(b, a), b, a);
}
FUNCTION native_f64 NATIVE(max_f64)(native_f64 a, native_f64 b) {
    return NATIVE(select_f64)(NATIVE(lt_f64)(a, b), b, a);
}
FUNCTION native_f64 NATIVE(sqrt_f64)(native_f64 a) { EACH_LANE(native_f64, __builtin_sqrt(a[k])); }
FUNCTION native_f64 NATIVE(fma_f64)(native_f64 a, native_f64 b, native_f64 c) {
    EACH_LANE(native_f64, __builtin_fma(a[k], b[k], c[k]));
}
FUNCTION void NATIVE(stream_f64)(double *to, native_f64 a) { NATIVE(store_f64)(to, a); }
FUNCTION void finish_streaming(void) {}
#endif

#if !SINGLES
typedef native_mask mask;
FUNCTION vi64 lanes_from(i64 x) { return LANE_NUMBERS + x; }
#endif

FUNCTION word add_atomically(word *to, word a) { return __atomic_fetch_add(to, a, __ATOMIC_RELAXED); }
FUNCTION void raise_atomically(word *to, word a) {
    word old = __atomic_load_n(to, __ATOMIC_RELAXED);
    while (old < a && !__atomic_compare_exchange_n(to, &old, a, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}
}
