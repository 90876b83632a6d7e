/* A register of LANES singles. Truths have their width, and the wider types work half by half. */
typedef float single __attribute__((vector_size(4 * LANES)));
typedef float unaligned_single __attribute__((vector_size(4 * LANES), aligned(4)));
typedef unsigned single_bits __attribute__((vector_size(4 * LANES)));
typedef float half_single __attribute__((vector_size(4 * WIDTH)));
typedef union { real whole; reals half[2]; } real_halves;
typedef union { single whole; half_single half[2]; } single_halves;

FUNCTION reals half(real a, int k) { return ((real_halves){.whole = a}).half[k]; }
FUNCTION integers half_i(integer a, int k) { return (integers)half((real)a, k); }
FUNCTION real joined(reals low, reals high) { return ((real_halves){.half = {low, high}}).whole; }
FUNCTION integer joined_i(integers low, integers high) { return (integer)joined((reals)low, (reals)high); }
#define BY_HALVES(join, formula) \
    ({ enum { k = 0 }; const __auto_type low = formula; ({ enum { k = 1 }; join(low, formula); }); })

FUNCTION float float_of(unsigned bits) { float a; __builtin_memcpy(&a, &bits, 4); return a; }
FUNCTION single load_f(const float *from) { return *(const unaligned_single *)from; }
FUNCTION void store_f(float *to, single a) { *(unaligned_single *)to = a; }
FUNCTION single splat_f(float a) { return a - (single){0}; }

#if WIDTH == 8
typedef __mmask16 truth;
FUNCTION truths half_b(truth a, int k) { return a >> 8 * k; }
FUNCTION truth joined_b(truths low, truths high) { return _mm512_kunpackb(high, low); }
FUNCTION truth splat_b(int a) { return -a; }
FUNCTION int any_lane(truth a) { return a != 0; }
FUNCTION truth lt_f(single a, single b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
FUNCTION truth le_f(single a, single b) { return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ); }
FUNCTION truth eq_f(single a, single b) { return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ); }
FUNCTION single select_f(truth when, single a, single b) { return _mm512_mask_blend_ps(when, b, a); }
FUNCTION single floor_f(single a) { return _mm512_roundscale_ps(a, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC); }
FUNCTION single scale_f(single a, single k) { return _mm512_scalef_ps(a, k); }
FUNCTION real scale_r(real a, real b) { return BY_HALVES(joined, half_scale_r(half(a, k), half(b, k))); }
FUNCTION reals half_to_real(single a, int k) {
    return _mm512_cvtps_pd(k ? _mm512_extractf32x8_ps(a, 1) : _mm512_castps512_ps256(a));
}
FUNCTION single joined_f(reals low, reals high) {
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(low)), _mm512_cvtpd_ps(high), 1);
}
#else
typedef int truth __attribute__((vector_size(4 * LANES)));
typedef int half_truth __attribute__((vector_size(4 * WIDTH)));
typedef union { truth whole; half_truth half[2]; } truth_halves;
FUNCTION truths half_b(truth a, int k) { return CONVERTED(truths, ((truth_halves){.whole = a}).half[k]); }
FUNCTION truth joined_b(truths low, truths high) {
    const truth_halves both = {.half = {CONVERTED(half_truth, low), CONVERTED(half_truth, high)}};
    return both.whole;
}
FUNCTION truth splat_b(int a) { return (truth){0} - a; }
FUNCTION int any_lane(truth a) { return half_any_lane(half_b(a, 0) | half_b(a, 1)); }
FUNCTION truth lt_f(single a, single b) { return a < b; }
FUNCTION truth le_f(single a, single b) { return a <= b; }
FUNCTION truth eq_f(single a, single b) { return a == b; }
FUNCTION reals half_to_real(single a, int k) { return CONVERTED(reals, ((single_halves){.whole = a}).half[k]); }
FUNCTION single joined_f(reals low, reals high) {
    const single_halves both = {.half = {CONVERTED(half_single, low), CONVERTED(half_single, high)}};
    return both.whole;
}
#if WIDTH == 4
FUNCTION single select_f(truth when, single a, single b) { return _mm256_blendv_ps(b, a, (single)when); }
FUNCTION single floor_f(single a) { return _mm256_floor_ps(a); }
#else
FUNCTION single select_f(truth when, single a, single b) { return (single)((when & (truth)a) | (~when & (truth)b)); }
FUNCTION single floor_f(single a) { EACH_LANE(single, __builtin_floorf(a[k])); }
#endif
#endif

#ifdef X86
FUNCTION single min_f(single a, single b) { return X86(min_ps)(b, a); }
FUNCTION single max_f(single a, single b) { return X86(max_ps)(b, a); }
FUNCTION single sqrt_f(single a) { return X86(sqrt_ps)(a); }
FUNCTION single fma_f(single a, single b, single c) { return X86(fmadd_ps)(a, b, c); }
FUNCTION void stream_f(float *to, single a) { X86(stream_ps)(to, a); }
#else
FUNCTION single min_f(single a, single b) { return select_f(lt_f(b, a), b, a); }
FUNCTION single max_f(single a, single b) { return select_f(lt_f(a, b), b, a); }
FUNCTION single sqrt_f(single a) { EACH_LANE(single, __builtin_sqrtf(a[k])); }
FUNCTION single fma_f(single a, single b, single c) { EACH_LANE(single, __builtin_fmaf(a[k], b[k], c[k])); }
FUNCTION void stream_f(float *to, single a) { store_f(to, a); }
#endif

FUNCTION real to_real_f(single a) { return BY_HALVES(joined, half_to_real(a, k)); }
FUNCTION single to_single_r(real a) { return BY_HALVES(joined_f, half(a, k)); }
FUNCTION real load(const double *from) { return BY_HALVES(joined, half_load(from + k * WIDTH)); }
FUNCTION void store(double *to, real a) { half_store(to, half(a, 0)); half_store(to + WIDTH, half(a, 1)); }
FUNCTION void stream(double *to, real a) { half_stream(to, half(a, 0)); half_stream(to + WIDTH, half(a, 1)); }
FUNCTION integer splat_i(i64 a) { return BY_HALVES(joined_i, half_splat_i(a)); }
FUNCTION integer lanes_from(i64 x) { return BY_HALVES(joined_i, LANE_NUMBERS + (x + k * WIDTH)); }
FUNCTION real to_real_i(integer a) { return BY_HALVES(joined, half_to_real_i(half_i(a, k))); }
FUNCTION integer truncated(real a) { return BY_HALVES(joined_i, half_truncated(half(a, k))); }
FUNCTION truth lt_r(real a, real b) { return BY_HALVES(joined_b, half_lt_r(half(a, k), half(b, k))); }
FUNCTION truth le_r(real a, real b) { return BY_HALVES(joined_b, half_le_r(half(a, k), half(b, k))); }
FUNCTION truth eq_r(real a, real b) { return BY_HALVES(joined_b, half_eq_r(half(a, k), half(b, k))); }
FUNCTION truth lt_i(integer a, integer b) { return BY_HALVES(joined_b, half_lt_i(half_i(a, k), half_i(b, k))); }
FUNCTION truth eq_i(integer a, integer b) { return BY_HALVES(joined_b, half_eq_i(half_i(a, k), half_i(b, k))); }
FUNCTION real floor_r(real a) { return BY_HALVES(joined, half_floor_r(half(a, k))); }
FUNCTION real sqrt_r(real a) { return BY_HALVES(joined, half_sqrt_r(half(a, k))); }
FUNCTION real min_r(real a, real b) { return BY_HALVES(joined, half_min_r(half(a, k), half(b, k))); }
FUNCTION real max_r(real a, real b) { return BY_HALVES(joined, half_max_r(half(a, k), half(b, k))); }
FUNCTION real fma_r(real a, real b, real c) { return BY_HALVES(joined, half_fma_r(half(a, k), half(b, k), half(c, k))); }
FUNCTION real select_r(truth when, real a, real b) {
    return BY_HALVES(joined, half_select_r(half_b(when, k), half(a, k), half(b, k)));
}
FUNCTION integer max_unsigned(integer a, integer b) {
    return BY_HALVES(joined_i, half_max_unsigned(half_i(a, k), half_i(b, k)));
}
