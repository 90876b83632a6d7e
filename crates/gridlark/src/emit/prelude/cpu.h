/* Every operation of the graph, on vectors of LANES doubles. */
#if LANES > 2
#include <immintrin.h>
#endif

#define FUNCTION static inline __attribute__((always_inline))
#define RARE static __attribute__((noinline, unused))
#define ROW static __attribute__((noinline))
#define GLOBAL
#define LANE(vector, lane) (vector)[lane]
#define EACH_LANE(type, formula) type each; for (int k = 0; k < LANES; k++) each[k] = formula; return each

typedef unsigned long long word;
typedef long long i64;
typedef double real __attribute__((vector_size(8 * LANES)));
typedef double unaligned __attribute__((vector_size(8 * LANES), aligned(8)));
typedef i64 integer __attribute__((vector_size(8 * LANES)));
typedef word natural __attribute__((vector_size(8 * LANES)));

FUNCTION word word_of(double a) { word bits; __builtin_memcpy(&bits, &a, 8); return bits; }
FUNCTION double double_of(word bits) { double a; __builtin_memcpy(&a, &bits, 8); return a; }
FUNCTION real load(const double *from) { return *(const unaligned *)from; }
FUNCTION void store(double *to, real a) { *(unaligned *)to = a; }
FUNCTION integer splat_i(i64 a) { return (integer){0} + a; }
FUNCTION integer bits_as_i(real a) { return (integer)a; }
FUNCTION real bits_of_i(integer a) { return (real)a; }
FUNCTION real splat(double a) { return (real)splat_i(word_of(a)); }

#if LANES == 8
#define LANE_NUMBERS (integer){0, 1, 2, 3, 4, 5, 6, 7}
#define X86(name) _mm512_##name##_pd
typedef __mmask8 truth;
FUNCTION truth splat_b(int a) { return -a; }
FUNCTION int any_lane(truth a) { return a != 0; }
FUNCTION truth lt_r(real a, real b) { return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ); }
FUNCTION truth le_r(real a, real b) { return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ); }
FUNCTION truth eq_r(real a, real b) { return _mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ); }
FUNCTION truth lt_i(integer a, integer b) { return _mm512_cmplt_epi64_mask(a, b); }
FUNCTION truth eq_i(integer a, integer b) { return _mm512_cmpeq_epi64_mask(a, b); }
FUNCTION real select_r(truth when, real a, real b) { return _mm512_mask_blend_pd(when, b, a); }
FUNCTION real floor_r(real a) { return _mm512_roundscale_pd(a, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC); }
FUNCTION integer max_unsigned(integer a, integer b) { return _mm512_max_epu64(a, b); }
#else
typedef integer truth;
FUNCTION truth splat_b(int a) { return splat_i(-a); }
FUNCTION truth lt_r(real a, real b) { return (truth)(a < b); }
FUNCTION truth le_r(real a, real b) { return (truth)(a <= b); }
FUNCTION truth eq_r(real a, real b) { return (truth)(a == b); }
FUNCTION truth lt_i(integer a, integer b) { return (truth)(a < b); }
FUNCTION truth eq_i(integer a, integer b) { return (truth)(a == b); }
#if LANES == 4
#define LANE_NUMBERS (integer){0, 1, 2, 3}
#define X86(name) _mm256_##name##_pd
FUNCTION int any_lane(truth a) { return _mm256_movemask_pd((real)a); }
FUNCTION real select_r(truth when, real a, real b) { return _mm256_blendv_pd(b, a, (real)when); }
FUNCTION real floor_r(real a) { return _mm256_floor_pd(a); }
#else
#define LANE_NUMBERS (integer){0, 1}
FUNCTION int any_lane(truth a) { return (a[0] | a[1]) != 0; }
FUNCTION real select_r(truth when, real a, real b) { return (real)((when & (integer)a) | (~when & (integer)b)); }
FUNCTION real floor_r(real a) { EACH_LANE(real, __builtin_floor(a[k])); }
#endif
FUNCTION integer max_unsigned(integer a, integer b) {
    return (integer)select_r((truth)((natural)a < (natural)b), (real)b, (real)a);
}
#endif

#ifdef X86
/* These instructions return their second operand unless the first wins outright. */
FUNCTION real min_r(real a, real b) { return X86(min)(b, a); }
FUNCTION real max_r(real a, real b) { return X86(max)(b, a); }
FUNCTION real sqrt_r(real a) { return X86(sqrt)(a); }
FUNCTION real fma_r(real a, real b, real c) { return X86(fmadd)(a, b, c); }
#else
FUNCTION real min_r(real a, real b) { return select_r(lt_r(b, a), b, a); }
FUNCTION real max_r(real a, real b) { return select_r(lt_r(a, b), b, a); }
FUNCTION real sqrt_r(real a) { EACH_LANE(real, __builtin_sqrt(a[k])); }
FUNCTION real fma_r(real a, real b, real c) { EACH_LANE(real, __builtin_fma(a[k], b[k], c[k])); }
#endif

FUNCTION truth not_b(truth a) { return ~a; }
FUNCTION real abs_r(real a) { return (real)((integer)a & 0x7fffffffffffffffLL); }
FUNCTION real to_real_i(integer a) { return __builtin_convertvector(a, real); }
FUNCTION integer truncated(real a) { return __builtin_convertvector(a, integer); }
FUNCTION integer lanes_from(i64 x) { return LANE_NUMBERS + x; }

FUNCTION void add_atomically(word *to, word a) { __atomic_fetch_add(to, a, __ATOMIC_RELAXED); }
FUNCTION void raise_atomically(word *to, word a) {
    word old = __atomic_load_n(to, __ATOMIC_RELAXED);
    while (old < a && !__atomic_compare_exchange_n(to, &old, a, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}
}

FUNCTION void copy_row(double *restrict to, const double *restrict from, i64 n) {
    if (n < LANES) {
        for (i64 i = 0; i < n; i++) to[i] = from[i];
        return;
    }
    for (i64 i = 0; i < n - LANES; i += LANES) store(to + i, load(from + i));
    store(to + n - LANES, load(from + n - LANES));
}
