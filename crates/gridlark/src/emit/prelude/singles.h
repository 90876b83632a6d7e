/* The operations on singles that every dialect spells alike. They are reduced as the doubles that equal them. */
FUNCTION integer to_int_f(single a) { return to_int_r(to_real_f(a)); }
FUNCTION truth identical_f(single a, single b) { return identical_r(to_real_f(a), to_real_f(b)); }
FUNCTION single power_of_two_f(single k) { return AS(single, AS(single_bits, k + 8388735.0f) << 23); }
FUNCTION single significand_f(single a) { return AS(single, AS(single_bits, a) << 9 >> 9 | 0x3f800000U); }
FUNCTION single exponent_f(single a) { return AS(single, AS(single_bits, a) << 1 >> 24 | 0x4b000000U) - 8388735.0f; }
#ifndef DIVIDES_IN_DOUBLES
#define divide_f(a, b) ((a) / (b))
#endif
#ifndef HAS_SCALE
FUNCTION single scale_f(single a, single k) {
    const single biased = k + 8388862.0f;
    return a * AS(single, AS(single_bits, biased) >> 1 << 23)
        * AS(single, (AS(single_bits, biased) - (AS(single_bits, biased) >> 1)) << 23);
}
#endif
#if LANES > 1
FUNCTION single abs_f(single a) { return AS(single, AS(single_bits, a) & 0x7fffffffU); }
#endif

FUNCTION real key_max_f(single a) { return key_max_r(to_real_f(a)); }
FUNCTION real key_min_f(single a) { return key_min_r(to_real_f(a)); }
FUNCTION real key_sum_f(single a) { return to_real_f(a); }
#define take_max_f take_max_r
#define take_min_f take_min_r
#define take_sum_f take_sum_r
