/* The operations that every dialect spells alike. Memory holds the bits of an integer or a truth as a `real`. */
#define SIGN_BIT ((i64)((word)1 << 63))

FUNCTION idx least(idx a, idx b) { return b < a ? b : a; }
FUNCTION idx most(idx a, idx b) { return b > a ? b : a; }

#if LANES > 1
FUNCTION integer bits_as_i(real a) { return AS(integer, a); }
FUNCTION real bits_of_i(integer a) { return AS(real, a); }
FUNCTION real splat(double a) { return bits_of_i(splat_i(word_of(a))); }
FUNCTION real abs_r(real a) { return bits_of_i(bits_as_i(a) & ~SIGN_BIT); }
FUNCTION truth not_b(truth a) { return ~a; }
#endif

FUNCTION integer select_i(truth when, integer a, integer b) {
    return bits_as_i(select_r(when, bits_of_i(a), bits_of_i(b)));
}
FUNCTION truth select_b(truth when, truth a, truth b) { return (when & a) | (not_b(when) & b); }
FUNCTION truth bits_as_b(real a) { return not_b(eq_i(bits_as_i(a), splat_i(0))); }
FUNCTION real bits_of_b(truth a) { return bits_of_i(select_i(a, splat_i(1), splat_i(0))); }

/* Some lane must be true. */
#ifdef MASK_IS_BITS
FUNCTION int first_lane(truth a) { return __builtin_ctz(a); }
FUNCTION int last_lane(truth a) { return 31 - __builtin_clz(a); }
#else
FUNCTION int first_lane(truth a) { int k = 0; while (k < LANES - 1 && !LANE(a, k)) k++; return k; }
FUNCTION int last_lane(truth a) { int k = LANES - 1; while (k > 0 && !LANE(a, k)) k--; return k; }
#endif

/* Unsigned arithmetic wraps; signed overflow would be undefined. */
FUNCTION integer add_i(integer a, integer b) { return AS(integer, AS(natural, a) + AS(natural, b)); }
FUNCTION integer subtract_i(integer a, integer b) { return AS(integer, AS(natural, a) - AS(natural, b)); }
FUNCTION integer multiply_i(integer a, integer b) { return AS(integer, AS(natural, a) * AS(natural, b)); }
FUNCTION integer negate_i(integer a) { return subtract_i(splat_i(0), a); }
FUNCTION integer abs_i(integer a) { return select_i(lt_i(a, splat_i(0)), negate_i(a), a); }
FUNCTION integer not_i(integer a) { return ~a; }
FUNCTION integer min_i(integer a, integer b) { return select_i(lt_i(b, a), b, a); }
FUNCTION integer max_i(integer a, integer b) { return select_i(lt_i(a, b), b, a); }
FUNCTION truth identical_r(real a, real b) { return eq_i(bits_as_i(a), bits_as_i(b)); }
FUNCTION truth le_i(integer a, integer b) { return not_b(lt_i(b, a)); }
FUNCTION integer shift_left_i(integer a, integer b) { return AS(integer, AS(natural, a) << AS(natural, b & 63)); }
FUNCTION integer shift_right_i(integer a, integer b) { return a >> (b & 63); }
FUNCTION i64 quotient(i64 a, i64 b) { return b == 0 ? 0 : b == -1 ? (i64)(0 - (word)a) : a / b; }
FUNCTION integer divide_i(integer a, integer b) { EACH_LANE(integer, quotient(LANE(a, k), LANE(b, k))); }
FUNCTION integer remainder_i(integer a, integer b) { return subtract_i(a, multiply_i(divide_i(a, b), b)); }

FUNCTION integer to_int_r(real a) {
    const real limit = splat(9223372036854775808.0);
    const integer inside = truncated(select_r(lt_r(abs_r(a), limit), a, splat(0.0)));
    return select_i(le_r(limit, a), splat_i(~SIGN_BIT), select_i(le_r(a, -limit), splat_i(SIGN_BIT), inside));
}

/* A whole number that is added to 2^52 lands in the low bits. */
FUNCTION natural word_bits(real a) { return AS(natural, bits_as_i(a)); }
FUNCTION real with_bits(natural a) { return bits_of_i(AS(integer, a)); }
FUNCTION real power_of_two_r(real k) { return with_bits(word_bits(k + 4503599627371519.0) << 52); }
FUNCTION real significand_r(real a) { return with_bits(word_bits(a) << 12 >> 12 | (word)0x3ff << 52); }
FUNCTION real exponent_r(real a) { return with_bits(word_bits(a) << 1 >> 53 | (word)0x433 << 52) - 4503599627371519.0; }

#ifndef HAS_SCALE
FUNCTION real scale_r(real a, real k) {
    const natural twice_biased = word_bits(k + 4503599627372542.0), low = twice_biased >> 1;
    return a * with_bits(low << 52) * with_bits((twice_biased - low) << 52);
}
#endif

/* The lanes of the vector at `x` that lie in `low..high`. */
FUNCTION truth lanes_within(idx x, idx low, idx high) {
    return le_i(splat_i(low), lanes_from(x)) & lt_i(lanes_from(x), splat_i(high));
}

/* Zeros the others. */
FUNCTION real within(idx x, idx low, idx high, real a) {
    if (x >= low && x + LANES <= high) return a;
    return select_r(lanes_within(x, low, high), a, splat(0.0));
}

/* The task at `place` in a list of boxes. A box has its count, its first task, two of its sides, and two of the whole's. */
FUNCTION idx listed(GLOBAL const i64 *box, idx place) {
    for (; place >= box[0]; box += 6) place -= box[0];
    const idx width = box[2], height = box[3], line = place / width;
    return box[1] + place - line * width + (line % height + line / height * box[5]) * box[4];
}
