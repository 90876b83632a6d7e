/* A register of LANES singles. Masks have their width, and the wider types work half by half. */
typedef float vf32 __attribute__((vector_size(4 * LANES)));
typedef float unaligned_f32 __attribute__((vector_size(4 * LANES), aligned(4)));
typedef unsigned vf32_bits __attribute__((vector_size(4 * LANES)));
typedef float half_vf32 __attribute__((vector_size(4 * WIDTH)));
typedef union { vf64 whole; native_f64 half[2]; } f64_halves;
typedef union { vf32 whole; half_vf32 half[2]; } f32_halves;

FUNCTION native_f64 half_f64(vf64 a, int k) { return ((f64_halves){.whole = a}).half[k]; }
FUNCTION native_i64 half_i64(vi64 a, int k) { return (native_i64)half_f64((vf64)a, k); }
FUNCTION vf64 joined_f64(native_f64 low, native_f64 high) { return ((f64_halves){.half = {low, high}}).whole; }
FUNCTION vi64 joined_i64(native_i64 low, native_i64 high) {
    return (vi64)joined_f64((native_f64)low, (native_f64)high);
}
#define BY_HALVES(join, formula) \
    ({ enum { k = 0 }; const __auto_type low = formula; ({ enum { k = 1 }; join(low, formula); }); })

FUNCTION unsigned bits_of_float(float a) { unsigned bits; __builtin_memcpy(&bits, &a, 4); return bits; }
FUNCTION float float_of(unsigned bits) { float a; __builtin_memcpy(&a, &bits, 4); return a; }
FUNCTION vf32 load_f32(const float *from) { return *(const unaligned_f32 *)from; }
FUNCTION void store_f32(float *to, vf32 a) { *(unaligned_f32 *)to = a; }
FUNCTION vf32 splat_f32(float a) { return a - (vf32){0}; }

#if WIDTH == 8
typedef __mmask16 mask;
FUNCTION native_mask half_mask(mask a, int k) { return a >> 8 * k; }
FUNCTION mask joined_mask(native_mask low, native_mask high) { return _mm512_kunpackb(high, low); }
FUNCTION mask splat_mask(int a) { return -a; }
FUNCTION int any_lane(mask a) { return a != 0; }
FUNCTION mask lt_f32(vf32 a, vf32 b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
FUNCTION mask le_f32(vf32 a, vf32 b) { return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ); }
FUNCTION mask eq_f32(vf32 a, vf32 b) { return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ); }
FUNCTION vf32 select_f32(mask when, vf32 a, vf32 b) { return _mm512_mask_blend_ps(when, b, a); }
FUNCTION vf32 floor_f32(vf32 a) { return _mm512_roundscale_ps(a, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC); }
FUNCTION vf32 scale_f32(vf32 a, vf32 k) { return _mm512_scalef_ps(a, k); }
FUNCTION vf64 scale_f64(vf64 a, vf64 b) {
    return BY_HALVES(joined_f64, half_scale_f64(half_f64(a, k), half_f64(b, k)));
}
FUNCTION native_f64 half_to_f64(vf32 a, int k) {
    return _mm512_cvtps_pd(k ? _mm512_extractf32x8_ps(a, 1) : _mm512_castps512_ps256(a));
}
FUNCTION vf32 joined_f32(native_f64 low, native_f64 high) {
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(low)), _mm512_cvtpd_ps(high), 1);
}
#else
typedef int mask __attribute__((vector_size(4 * LANES)));
FUNCTION mask splat_mask(int a) { return (mask){0} - a; }
FUNCTION mask lt_f32(vf32 a, vf32 b) { return a < b; }
FUNCTION mask le_f32(vf32 a, vf32 b) { return a <= b; }
FUNCTION mask eq_f32(vf32 a, vf32 b) { return a == b; }
#if WIDTH == 4
FUNCTION __m128i half_register(__m256i a, int k) { return k ? _mm256_extracti128_si256(a, 1) : _mm256_castsi256_si128(a); }
FUNCTION __m256i joined_register(__m128i low, __m128i high) {
    return _mm256_inserti128_si256(_mm256_castsi128_si256(low), high, 1);
}
FUNCTION native_mask half_mask(mask a, int k) { return _mm256_cvtepi32_epi64(half_register((__m256i)a, k)); }
FUNCTION mask joined_mask(native_mask low, native_mask high) {
    return (mask)_mm256_permute4x64_epi64((__m256i)_mm256_shuffle_ps((vf32)low, (vf32)high, 0x88), 0xd8);
}
FUNCTION int any_lane(mask a) { return _mm256_movemask_ps((vf32)a); }
FUNCTION native_f64 half_to_f64(vf32 a, int k) { return _mm256_cvtps_pd((__m128)half_register((__m256i)a, k)); }
FUNCTION vf32 joined_f32(native_f64 low, native_f64 high) {
    return (vf32)joined_register((__m128i)_mm256_cvtpd_ps(low), (__m128i)_mm256_cvtpd_ps(high));
}
FUNCTION vf32 select_f32(mask when, vf32 a, vf32 b) { return _mm256_blendv_ps(b, a, (vf32)when); }
FUNCTION vf32 floor_f32(vf32 a) { return _mm256_floor_ps(a); }
#else
typedef int half_vmask __attribute__((vector_size(4 * WIDTH)));
typedef union { mask whole; half_vmask half[2]; } mask_halves;
FUNCTION native_mask half_mask(mask a, int k) { return CONVERTED(native_mask, ((mask_halves){.whole = a}).half[k]); }
FUNCTION mask joined_mask(native_mask low, native_mask high) {
    const mask_halves both = {.half = {CONVERTED(half_vmask, low), CONVERTED(half_vmask, high)}};
    return both.whole;
}
FUNCTION int any_lane(mask a) { return half_any_lane(half_mask(a, 0) | half_mask(a, 1)); }
FUNCTION native_f64 half_to_f64(vf32 a, int k) { return CONVERTED(native_f64, ((f32_halves){.whole = a}).half[k]); }
FUNCTION vf32 joined_f32(native_f64 low, native_f64 high) {
    const f32_halves both = {.half = {CONVERTED(half_vf32, low), CONVERTED(half_vf32, high)}};
    return both.whole;
}
FUNCTION vf32 select_f32(mask when, vf32 a, vf32 b) { return (vf32)((when & (mask)a) | (~when & (mask)b)); }
FUNCTION vf32 floor_f32(vf32 a) { EACH_LANE(vf32, __builtin_floorf(a[k])); }
#endif
#endif

#ifdef X86
FUNCTION vf32 min_f32(vf32 a, vf32 b) { return X86(min_ps)(b, a); }
FUNCTION vf32 max_f32(vf32 a, vf32 b) { return X86(max_ps)(b, a); }
FUNCTION vf32 sqrt_f32(vf32 a) { return X86(sqrt_ps)(a); }
FUNCTION vf32 fma_f32(vf32 a, vf32 b, vf32 c) { return X86(fmadd_ps)(a, b, c); }
FUNCTION void stream_f32(float *to, vf32 a) { X86(stream_ps)(to, a); }
#else
FUNCTION vf32 min_f32(vf32 a, vf32 b) { return select_f32(lt_f32(b, a), b, a); }
FUNCTION vf32 max_f32(vf32 a, vf32 b) { return select_f32(lt_f32(a, b), b, a); }
FUNCTION vf32 sqrt_f32(vf32 a) { EACH_LANE(vf32, __builtin_sqrtf(a[k])); }
FUNCTION vf32 fma_f32(vf32 a, vf32 b, vf32 c) { EACH_LANE(vf32, __builtin_fmaf(a[k], b[k], c[k])); }
FUNCTION void stream_f32(float *to, vf32 a) { store_f32(to, a); }
#endif

FUNCTION vf64 to_f64_f32(vf32 a) { return BY_HALVES(joined_f64, half_to_f64(a, k)); }
FUNCTION vf32 to_f32_f64(vf64 a) { return BY_HALVES(joined_f32, half_f64(a, k)); }
FUNCTION vf64 load_f64(const double *from) { return BY_HALVES(joined_f64, half_load_f64(from + k * WIDTH)); }
FUNCTION void store_f64(double *to, vf64 a) {
    half_store_f64(to, half_f64(a, 0));
    half_store_f64(to + WIDTH, half_f64(a, 1));
}
FUNCTION void stream_f64(double *to, vf64 a) {
    half_stream_f64(to, half_f64(a, 0));
    half_stream_f64(to + WIDTH, half_f64(a, 1));
}
FUNCTION vi64 splat_i64(i64 a) { return BY_HALVES(joined_i64, half_splat_i64(a)); }
FUNCTION vi64 lanes_from(i64 x) { return BY_HALVES(joined_i64, LANE_NUMBERS + (x + k * WIDTH)); }
FUNCTION vf64 to_f64_i64(vi64 a) { return BY_HALVES(joined_f64, half_to_f64_i64(half_i64(a, k))); }
FUNCTION vi64 truncated(vf64 a) { return BY_HALVES(joined_i64, half_truncated(half_f64(a, k))); }
FUNCTION mask lt_f64(vf64 a, vf64 b) { return BY_HALVES(joined_mask, half_lt_f64(half_f64(a, k), half_f64(b, k))); }
FUNCTION mask le_f64(vf64 a, vf64 b) { return BY_HALVES(joined_mask, half_le_f64(half_f64(a, k), half_f64(b, k))); }
FUNCTION mask eq_f64(vf64 a, vf64 b) { return BY_HALVES(joined_mask, half_eq_f64(half_f64(a, k), half_f64(b, k))); }
FUNCTION mask lt_i64(vi64 a, vi64 b) { return BY_HALVES(joined_mask, half_lt_i64(half_i64(a, k), half_i64(b, k))); }
FUNCTION mask eq_i64(vi64 a, vi64 b) { return BY_HALVES(joined_mask, half_eq_i64(half_i64(a, k), half_i64(b, k))); }
FUNCTION vf64 floor_f64(vf64 a) { return BY_HALVES(joined_f64, half_floor_f64(half_f64(a, k))); }
FUNCTION vf64 sqrt_f64(vf64 a) { return BY_HALVES(joined_f64, half_sqrt_f64(half_f64(a, k))); }
FUNCTION vf64 min_f64(vf64 a, vf64 b) { return BY_HALVES(joined_f64, half_min_f64(half_f64(a, k), half_f64(b, k))); }
FUNCTION vf64 max_f64(vf64 a, vf64 b) { return BY_HALVES(joined_f64, half_max_f64(half_f64(a, k), half_f64(b, k))); }
FUNCTION vf64 fma_f64(vf64 a, vf64 b, vf64 c) {
    return BY_HALVES(joined_f64, half_fma_f64(half_f64(a, k), half_f64(b, k), half_f64(c, k)));
}
FUNCTION vf64 select_f64(mask when, vf64 a, vf64 b) {
    return BY_HALVES(joined_f64, half_select_f64(half_mask(when, k), half_f64(a, k), half_f64(b, k)));
}
FUNCTION vi64 max_unsigned(vi64 a, vi64 b) {
    return BY_HALVES(joined_i64, half_max_unsigned(half_i64(a, k), half_i64(b, k)));
}
