/* The operations that every dialect spells alike. */
#define SIGN_BIT ((i64)((word)1 << 63))

#ifndef UNFUSED
#define UNFUSED(integer) (integer)
#endif

typedef unsigned char u8;
typedef unsigned short u16;

FUNCTION idx min_idx(idx a, idx b) { return b < a ? b : a; }
FUNCTION idx max_idx(idx a, idx b) { a = UNFUSED(a); return b > a ? b : a; }
FUNCTION idx min_unsigned(uidx a, uidx b) { return b < a ? b : a; }
FUNCTION idx divide_unsigned(uidx a, uidx b) { return a / b; }
FUNCTION idx remainder_unsigned(uidx a, uidx b) { return a % b; }
FUNCTION int lt_unsigned(uidx a, uidx b) { return a < b; }

#if LANES > 1
FUNCTION vi64 as_i64(vf64 a) { return AS(vi64, a); }
FUNCTION vf64 as_f64(vi64 a) { return AS(vf64, a); }
FUNCTION vf64 splat_f64(double a) { return as_f64(splat_i64(word_of(a))); }
FUNCTION vf64 abs_f64(vf64 a) { return as_f64(as_i64(a) & ~SIGN_BIT); }
FUNCTION mask not_mask(mask a) { return ~a; }
#endif

/* A power of two has an exact reciprocal, if both are normal. Testing here lets all divisors share one text. */
FUNCTION vf64 divide_by_f64(vf64 a, double b) {
    const word bits = word_of(b);
    if (bits << 12 == 0 && (bits << 1 >> 53) - 1 < 2045) return a * splat_f64(double_of(((word)2046 << 52) - bits));
    return a / splat_f64(b);
}

FUNCTION vi64 select_i64(mask when, vi64 a, vi64 b) {
    return UNFUSED(as_i64(select_f64(when, as_f64(a), as_f64(b))));
}
FUNCTION mask select_mask(mask when, mask a, mask b) { return (when & a) | (not_mask(when) & b); }

#if LANES > 1
FUNCTION vi64 load_i64(GLOBAL const i64 *from) { return as_i64(load_f64((GLOBAL const double *)from)); }
FUNCTION void store_i64(GLOBAL i64 *to, vi64 a) { store_f64((GLOBAL double *)to, as_f64(a)); }
#define stream_i64(to, a) stream_f64((double *)(to), as_f64(a))

/* Memory has a byte for each lane of a mask. */
typedef u8 vu8 LANES_OF(u8);
typedef vu8 __attribute__((aligned(1))) unaligned_mask;
#ifdef MASK_IS_BITS
FUNCTION mask load_mask(const u8 *from) {
    const __m128i bytes = LANES == 16 ? _mm_loadu_si128((const void *)from) : _mm_loadl_epi64((const void *)from);
    return _mm_movemask_epi8(_mm_slli_epi64(bytes, 7));
}
FUNCTION void store_mask(u8 *to, mask a) {
    const __m128i bytes = _mm512_cvtepi32_epi8(_mm512_maskz_set1_epi32(a, 1));
    if (LANES == 16) _mm_storeu_si128((void *)to, bytes); else _mm_storel_epi64((void *)to, bytes);
}
#elif defined(HAS_NARROW_MOVES)
FUNCTION mask load_mask(const u8 *from) { return (mask)((mask)widened_u8(from) > 0); }
FUNCTION void store_mask(u8 *to, mask a) { put_u8(to, (__m256i)(a & 1)); }
#else
FUNCTION mask load_mask(GLOBAL const u8 *from) { return CONVERTED(mask, *(GLOBAL const unaligned_mask *)from) != 0; }
FUNCTION void store_mask(GLOBAL u8 *to, mask a) { *(GLOBAL unaligned_mask *)to = CONVERTED(vu8, a & 1); }
#endif
#define stream_mask store_mask
#endif

FUNCTION word load_volatile(GLOBAL const volatile word *from) { return *from; }
FUNCTION void store_volatile(GLOBAL volatile word *to, word a) { *to = a; }

/* Some lane must be true. */
#ifdef MASK_IS_BITS
FUNCTION int first_lane(mask a) { return __builtin_ctz(a); }
FUNCTION int last_lane(mask a) { return 31 - __builtin_clz(a); }
#else
FUNCTION int first_lane(mask a) { int k = 0; while (k < LANES - 1 && !LANE(a, k)) k++; return k; }
FUNCTION int last_lane(mask a) { int k = LANES - 1; while (k > 0 && !LANE(a, k)) k--; return k; }
#endif

/* Unsigned arithmetic wraps; signed overflow would be undefined. */
FUNCTION vi64 add_i64(vi64 a, vi64 b) { return AS(vi64, AS(vu64, a) + AS(vu64, b)); }
FUNCTION vi64 subtract_i64(vi64 a, vi64 b) { return AS(vi64, AS(vu64, a) - AS(vu64, b)); }
FUNCTION vi64 multiply_i64(vi64 a, vi64 b) { return AS(vi64, AS(vu64, a) * AS(vu64, b)); }
FUNCTION vi64 negate_i64(vi64 a) { return subtract_i64(splat_i64(0), a); }
FUNCTION vi64 abs_i64(vi64 a) { return select_i64(lt_i64(a, splat_i64(0)), negate_i64(a), a); }
FUNCTION vi64 not_i64(vi64 a) { return ~a; }
FUNCTION vi64 min_i64(vi64 a, vi64 b) { return select_i64(lt_i64(b, a), b, a); }
FUNCTION vi64 max_i64(vi64 a, vi64 b) { return select_i64(lt_i64(a, b), b, a); }
FUNCTION mask identical_f64(vf64 a, vf64 b) { return eq_i64(as_i64(a), as_i64(b)); }
FUNCTION mask le_i64(vi64 a, vi64 b) { return not_mask(lt_i64(b, a)); }
FUNCTION vi64 shift_left_i64(vi64 a, vi64 b) { return AS(vi64, AS(vu64, a) << AS(vu64, b & 63)); }
FUNCTION vi64 shift_right_i64(vi64 a, vi64 b) { return a >> (b & 63); }
FUNCTION vi64 shift_in_zeros(vi64 a, idx bits) { return AS(vi64, AS(vu64, a) >> (word)bits); }
FUNCTION i64 quotient(i64 a, i64 b) { return b == 0 ? 0 : b == -1 ? (i64)(0 - (word)a) : a / b; }
FUNCTION vi64 divide_i64(vi64 a, vi64 b) {
#ifdef X86
    /* No vector unit divides integers. Below 2^52, rounding a quotient of doubles never reaches the next whole number. */
    const vi64 zero = splat_i64(0), top = abs_i64(a), bottom = abs_i64(b);
    if (!any_lane(lt_i64(zero, shift_in_zeros(top | bottom, 52)) | eq_i64(b, zero))) {
        const i64 shifter = word_of(0x1p52);
        const vf64 whole = floor_f64((as_f64(top | shifter) - 0x1p52) / (as_f64(bottom | shifter) - 0x1p52));
        const vi64 size = as_i64(whole + 0x1p52) ^ shifter;
        return select_i64(lt_i64(a ^ b, zero), negate_i64(size), size);
    }
#endif
    EACH_LANE(vi64, quotient(LANE(a, k), LANE(b, k)));
}
FUNCTION vi64 remainder_i64(vi64 a, vi64 b) { return subtract_i64(a, multiply_i64(divide_i64(a, b), b)); }

/* These divide by 2 to the power of `bits`, which lies in 1..63. Division rounds towards zero, and a shift down. */
FUNCTION vi64 carry_to_zero(vi64 a, idx bits) { return shift_in_zeros(negate_i64(shift_in_zeros(a, 63)), 64 - bits); }
FUNCTION vi64 divide_by_power(vi64 a, idx bits) { return add_i64(a, carry_to_zero(a, bits)) >> (i64)bits; }
FUNCTION vi64 remainder_by_power(vi64 a, idx bits) {
    const vi64 carry = carry_to_zero(a, bits);
    return subtract_i64(add_i64(a, carry) & (((i64)1 << bits) - 1), carry);
}

FUNCTION vi64 to_i64_f64(vf64 a) {
    const vf64 limit = splat_f64(9223372036854775808.0);
    const vi64 inside = truncated(select_f64(lt_f64(abs_f64(a), limit), a, splat_f64(0.0)));
    const vi64 below_limit = select_i64(le_f64(a, -limit), splat_i64(SIGN_BIT), inside);
    return select_i64(le_f64(limit, a), splat_i64(~SIGN_BIT), below_limit);
}

/* A whole number that is added to 2^52 lands in the low bits. */
FUNCTION vu64 word_bits(vf64 a) { return AS(vu64, as_i64(a)); }
FUNCTION vf64 with_bits(vu64 a) { return as_f64(AS(vi64, a)); }
FUNCTION vf64 power_of_two_f64(vf64 k) { return with_bits(word_bits(k + 4503599627371519.0) << 52); }
FUNCTION vf64 significand_f64(vf64 a) { return with_bits(word_bits(a) << 12 >> 12 | (word)0x3ff << 52); }
FUNCTION vf64 exponent_f64(vf64 a) {
    return with_bits(word_bits(a) << 1 >> 53 | (word)0x433 << 52) - 4503599627371519.0;
}

#ifndef HAS_SCALE
FUNCTION vf64 scale_f64(vf64 a, vf64 k) {
    const vu64 twice_biased = word_bits(k + 4503599627372542.0), low = twice_biased >> 1;
    return a * with_bits(low << 52) * with_bits((twice_biased - low) << 52);
}
#endif

/* The lanes of the vector at `x` that lie in `low..high`. */
FUNCTION mask lanes_within(idx x, idx low, idx high) {
    return le_i64(splat_i64(low), lanes_from(x)) & lt_i64(lanes_from(x), splat_i64(high));
}

/* Zeros the others. */
FUNCTION vf64 zero_outside(idx x, idx low, idx high, vf64 a) {
    if (x >= low && x + LANES <= high) return a;
    return select_f64(lanes_within(x, low, high), a, splat_f64(0.0));
}
