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
#if WIDTH == 8 || SINGLES
#include <avx2intrin.h>
#endif
#if WIDTH == 8
#include <avx512fintrin.h>
#include <avx512dqintrin.h>
#endif
#elif WIDTH > 2
#include <immintrin.h>
#endif

#define FUNCTION static inline __attribute__((always_inline))
#define RARE static __attribute__((noinline, unused))
#define ROW static __attribute__((noinline))
#define GLOBAL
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

typedef unsigned long long word;
typedef long long i64;
typedef struct progress { void (*run)(const struct progress *); } progress;
typedef double real __attribute__((vector_size(8 * LANES), aligned(8 * WIDTH)));
typedef i64 integer __attribute__((vector_size(8 * LANES), aligned(8 * WIDTH)));
typedef word natural __attribute__((vector_size(8 * LANES), aligned(8 * WIDTH)));
typedef double reals __attribute__((vector_size(8 * WIDTH)));
typedef double unaligned_reals __attribute__((vector_size(8 * WIDTH), aligned(8)));
typedef i64 integers __attribute__((vector_size(8 * WIDTH)));
typedef word naturals __attribute__((vector_size(8 * WIDTH)));

FUNCTION word word_of(double a) { word bits; __builtin_memcpy(&bits, &a, 8); return bits; }
FUNCTION double double_of(word bits) { double a; __builtin_memcpy(&a, &bits, 8); return a; }
FUNCTION reals NATIVE(load)(const double *from) { return *(const unaligned_reals *)from; }
FUNCTION void NATIVE(store)(double *to, reals a) { *(unaligned_reals *)to = a; }
FUNCTION integers NATIVE(splat_i)(i64 a) { return (integers){0} + a; }
FUNCTION reals NATIVE(to_real_i)(integers a) { return CONVERTED(reals, a); }
FUNCTION integers NATIVE(truncated)(reals a) { return CONVERTED(integers, a); }

#if WIDTH == 8
#define LANE_NUMBERS (integers){0, 1, 2, 3, 4, 5, 6, 7}
#define X86(name) _mm512_##name
#define MASK_IS_BITS
typedef __mmask8 truths;
FUNCTION truths NATIVE(splat_b)(int a) { return -a; }
FUNCTION int NATIVE(any_lane)(truths a) { return a != 0; }
FUNCTION truths NATIVE(lt_r)(reals a, reals b) { return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ); }
FUNCTION truths NATIVE(le_r)(reals a, reals b) { return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ); }
FUNCTION truths NATIVE(eq_r)(reals a, reals b) { return _mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ); }
FUNCTION truths NATIVE(lt_i)(integers a, integers b) { return _mm512_cmplt_epi64_mask(a, b); }
FUNCTION truths NATIVE(eq_i)(integers a, integers b) { return _mm512_cmpeq_epi64_mask(a, b); }
FUNCTION reals NATIVE(select_r)(truths when, reals a, reals b) { return _mm512_mask_blend_pd(when, b, a); }
FUNCTION reals NATIVE(floor_r)(reals a) { return _mm512_roundscale_pd(a, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC); }
FUNCTION integers NATIVE(max_unsigned)(integers a, integers b) { return _mm512_max_epu64(a, b); }
#define HAS_SCALE
FUNCTION reals NATIVE(scale_r)(reals a, reals k) { return _mm512_scalef_pd(a, k); }
#else
typedef integers truths;
FUNCTION truths NATIVE(splat_b)(int a) { return NATIVE(splat_i)(-a); }
FUNCTION truths NATIVE(lt_r)(reals a, reals b) { return (truths)(a < b); }
FUNCTION truths NATIVE(le_r)(reals a, reals b) { return (truths)(a <= b); }
FUNCTION truths NATIVE(eq_r)(reals a, reals b) { return (truths)(a == b); }
FUNCTION truths NATIVE(lt_i)(integers a, integers b) { return (truths)(a < b); }
FUNCTION truths NATIVE(eq_i)(integers a, integers b) { return (truths)(a == b); }
#if WIDTH == 4
#define LANE_NUMBERS (integers){0, 1, 2, 3}
#define X86(name) _mm256_##name
FUNCTION int NATIVE(any_lane)(truths a) { return _mm256_movemask_pd((reals)a); }
FUNCTION reals NATIVE(select_r)(truths when, reals a, reals b) { return _mm256_blendv_pd(b, a, (reals)when); }
FUNCTION reals NATIVE(floor_r)(reals a) { return _mm256_floor_pd(a); }
#else
#define LANE_NUMBERS (integers){0, 1}
FUNCTION int NATIVE(any_lane)(truths a) { return (a[0] | a[1]) != 0; }
FUNCTION reals NATIVE(select_r)(truths when, reals a, reals b) {
    return (reals)((when & (integers)a) | (~when & (integers)b));
}
FUNCTION reals NATIVE(floor_r)(reals a) { EACH_LANE(reals, __builtin_floor(a[k])); }
#endif
FUNCTION integers NATIVE(max_unsigned)(integers a, integers b) {
    return (integers)NATIVE(select_r)((truths)((naturals)a < (naturals)b), (reals)b, (reals)a);
}
#endif

#ifdef X86
/* These instructions return their second operand unless the first wins outright. */
FUNCTION reals NATIVE(min_r)(reals a, reals b) { return X86(min_pd)(b, a); }
FUNCTION reals NATIVE(max_r)(reals a, reals b) { return X86(max_pd)(b, a); }
FUNCTION reals NATIVE(sqrt_r)(reals a) { return X86(sqrt_pd)(a); }
FUNCTION reals NATIVE(fma_r)(reals a, reals b, reals c) { return X86(fmadd_pd)(a, b, c); }
FUNCTION void NATIVE(stream)(double *to, reals a) { X86(stream_pd)(to, a); }
FUNCTION void finish_streaming(void) { _mm_sfence(); }
#else
FUNCTION reals NATIVE(min_r)(reals a, reals b) { return NATIVE(select_r)(NATIVE(lt_r)(b, a), b, a); }
FUNCTION reals NATIVE(max_r)(reals a, reals b) { return NATIVE(select_r)(NATIVE(lt_r)(a, b), b, a); }
FUNCTION reals NATIVE(sqrt_r)(reals a) { EACH_LANE(reals, __builtin_sqrt(a[k])); }
FUNCTION reals NATIVE(fma_r)(reals a, reals b, reals c) { EACH_LANE(reals, __builtin_fma(a[k], b[k], c[k])); }
FUNCTION void NATIVE(stream)(double *to, reals a) { NATIVE(store)(to, a); }
FUNCTION void finish_streaming(void) {}
#endif

#if !SINGLES
typedef truths truth;
FUNCTION integer lanes_from(i64 x) { return LANE_NUMBERS + x; }
#endif

FUNCTION word add_atomically(word *to, word a) { return __atomic_fetch_add(to, a, __ATOMIC_RELAXED); }
FUNCTION void raise_atomically(word *to, word a) {
    word old = __atomic_load_n(to, __ATOMIC_RELAXED);
    while (old < a && !__atomic_compare_exchange_n(to, &old, a, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}
}
