/* The operations on singles that every dialect spells alike. */
FUNCTION vi64 to_i64_f32(vf32 a) { return to_i64_f64(to_f64_f32(a)); }
FUNCTION mask identical_f32(vf32 a, vf32 b) { return identical_f64(to_f64_f32(a), to_f64_f32(b)); }
FUNCTION vf32 power_of_two_f32(vf32 k) { return AS(vf32, AS(vf32_bits, k + 8388735.0f) << 23); }
FUNCTION vf32 significand_f32(vf32 a) { return AS(vf32, AS(vf32_bits, a) << 9 >> 9 | 0x3f800000U); }
FUNCTION vf32 exponent_f32(vf32 a) { return AS(vf32, AS(vf32_bits, a) << 1 >> 24 | 0x4b000000U) - 8388735.0f; }
#if !DIVIDES_IN_DOUBLES
#define divide_f32(a, b) ((a) / (b))
#endif
FUNCTION vf32 divide_by_f32(vf32 a, float b) {
    const unsigned bits = bits_of_float(b);
    if (bits << 9 == 0 && (bits << 1 >> 24) - 1 < 253) return a * splat_f32(float_of((254U << 23) - bits));
    return divide_f32(a, splat_f32(b));
}
#ifndef HAS_SCALE
FUNCTION vf32 scale_f32(vf32 a, vf32 k) {
    const vf32 biased = k + 8388862.0f;
    return a * AS(vf32, AS(vf32_bits, biased) >> 1 << 23)
        * AS(vf32, (AS(vf32_bits, biased) - (AS(vf32_bits, biased) >> 1)) << 23);
}
#endif
#if LANES > 1
FUNCTION vf32 abs_f32(vf32 a) { return AS(vf32, AS(vf32_bits, a) & 0x7fffffffU); }
#endif
