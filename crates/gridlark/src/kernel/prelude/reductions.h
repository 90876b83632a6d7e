/* Reductions whose result does not depend on the order of their terms.
 *
 * A term becomes a key, for which zero bits mean "no term". A worker folds keys into its `partial`, and then deposits
 * that in the shared accumulator. A `take_` function reads the result and leaves the accumulator zero again. Keys
 * combine in one of three ways: `greatest` (as unsigned words), `total` (wrapping) and `exact`. */
typedef struct { vf64 high, low; } partial;

FUNCTION partial no_terms(void) { partial none; none.high = none.low = splat_f64(0.0); return none; }
FUNCTION int has_terms(partial own) {
    return any_lane(not_mask(eq_i64(as_i64(own.high) | as_i64(own.low), splat_i64(0))));
}

/* Keys rise with their values, and NaN tops them all. */
FUNCTION vf64 key_max_f64(vf64 a) {
    const vi64 bits = as_i64(a);
    return as_f64(select_i64(eq_f64(a, a), bits ^ ((bits >> 63) | SIGN_BIT), splat_i64(-1)));
}
FUNCTION vf64 key_min_f64(vf64 a) { return key_max_f64(-a); }
FUNCTION vf64 key_sum_f64(vf64 a) { return a; }
FUNCTION vf64 key_max_i64(vi64 a) { return as_f64(a ^ SIGN_BIT); }
FUNCTION vf64 key_min_i64(vi64 a) { return key_max_i64(~a); }
FUNCTION vf64 key_sum_i64(vi64 a) { return as_f64(a); }
FUNCTION vf64 key_max_mask(mask a) { return as_f64(select_i64(a, splat_i64(1), splat_i64(0))); }
FUNCTION vf64 key_min_mask(mask a) { return key_max_mask(not_mask(a)); }

FUNCTION word take_word(GLOBAL volatile word *from) { const word taken = *from; *from = 0; return taken; }
FUNCTION word take_max_f64(GLOBAL word *from) {
    const i64 key = take_word(from);
    return key < 0 ? key ^ SIGN_BIT : ~key;
}
FUNCTION word take_min_f64(GLOBAL word *from) { return take_max_f64(from) ^ SIGN_BIT; }
FUNCTION word take_max_i64(GLOBAL word *from) { return take_word(from) ^ SIGN_BIT; }
FUNCTION word take_min_i64(GLOBAL word *from) { return ~take_max_i64(from); }
FUNCTION word take_sum_i64(GLOBAL word *from) { return take_word(from); }
FUNCTION word take_max_mask(GLOBAL word *from) { return take_word(from); }
FUNCTION word take_min_mask(GLOBAL word *from) { return take_word(from) ^ 1; }

/* The plain read races with other deposits, but the word only rises, so a stale value costs just a needless atomic. */
FUNCTION void deposit_greatest(GLOBAL word *to, word key) {
    if (key != 0 && key > *(GLOBAL volatile word *)to) raise_atomically(to, key);
}
FUNCTION void fold_greatest(partial *own, vf64 key, GLOBAL word *to) {
    own->high = as_f64(max_unsigned(as_i64(own->high), as_i64(key)));
}

FUNCTION void deposit_total(GLOBAL word *to, word key) { if (key != 0) add_atomically(to, key); }
FUNCTION void fold_total(partial *own, vf64 key, GLOBAL word *to) {
    own->high = as_f64(add_i64(as_i64(own->high), as_i64(key)));
}

/* An exact accumulator is a fixed-point number in units of the smallest subnormal. Each word holds a 28-bit digit, and
 * has room for the carries of 2^35 deposits. Three more words count +inf, -inf and NaN. */
#define DIGITS 78
#define DIGIT_BITS 28
#define DIGIT_MASK (((word)1 << DIGIT_BITS) - 1)
#define INFINITE_BITS ((word)0x7ff << 52)

/* Each CPU worker has an accumulator of its own, which it merges at the end. A GPU's work-items share one. */
FUNCTION void add_digit(GLOBAL word *to, word digit) { if (LANES > 1) *to += digit; else deposit_total(to, digit); }

NO_INLINE void deposit_exact(GLOBAL word *to, word bits) {
    const word negative = bits >> 63, size = bits << 1 >> 1, exponent = size >> 52;
    if (size == 0) return;
    if (size >= INFINITE_BITS) {
        add_digit(to + DIGITS + (size > INFINITE_BITS ? 2 : negative), 1);
        return;
    }
    const word shift = exponent - (exponent > 0), significand = size - (shift << 52);
    const word upper = significand >> (DIGIT_BITS - shift % DIGIT_BITS), sign = 1 - 2 * negative;
    to += shift / DIGIT_BITS;
    add_digit(to, sign * (significand << shift % DIGIT_BITS & DIGIT_MASK));
    add_digit(to + 1, sign * (upper & DIGIT_MASK));
    add_digit(to + 2, sign * (upper >> DIGIT_BITS));
}

/* Adds `term` to `*sum`, and returns exactly what rounding lost. */
FUNCTION vf64 add_with_error(vf64 *sum, vf64 term) {
    const vf64 old = *sum, rounded = old + term, taken = rounded - old;
    *sum = rounded;
    return (old - (rounded - taken)) + (term - taken);
}

/* Two doubles hold most sums exactly. What they cannot hold is deposited, and so is a term that overflows them. */
FUNCTION void fold_exact(partial *own, vf64 term, GLOBAL word *to) {
    const partial old = *own;
    const vf64 error = add_with_error(&own->high, term);
    own->low += error;
    /* Taking the larger part from a sum is exact, so this finds any rounding, for less than it costs to measure it. */
    if (any_lane(not_mask(eq_f64(own->low - error, old.low) & eq_f64(own->low - old.low, error)))) {
        vf64 low = old.low;
        const vf64 lost = add_with_error(&low, error);
        const mask fits = eq_f64(lost - lost, splat_f64(0.0));
        own->high = select_f64(fits, own->high, old.high);
        own->low = select_f64(fits, low, old.low);
        const vf64 rest = select_f64(fits, lost, term);
        for (int k = 0; k < LANES; k++) deposit_exact(to, word_of(LANE(rest, k)));
    }
}

FUNCTION int bit_length(unsigned nonzero) { return (word_of((double)nonzero) >> 52) - 1022; }

/* One thread takes a sum while all others wait. A GPU's lone thread is slow, so the code is kept short. */
#define EACH_DIGIT(end) _Pragma("unroll 1") for (int k = first; k < (end); k++)

/* Rounds to nearest, ties to even. */
NO_INLINE word take_sum_f64(GLOBAL word *from) {
    const word above = from[DIGITS], below = from[DIGITS + 1], nan = from[DIGITS + 2];
    /* It visits only the threes of digits that are in use, and their carries. */
    unsigned used = 0;
    _Pragma("unroll") for (int k = 0; k < DIGITS; k += 3) if (from[k] | from[k + 1] | from[k + 2]) used |= 1u << k / 3;
    const int first = used ? 3 * bit_length(used & -used) - 3 : 0, last = used ? 3 * bit_length(used) + 1 : -1;
    const int end = last < DIGITS ? last + 1 : DIGITS;
    i64 digits[DIGITS], carry = 0;
    EACH_DIGIT(end) digits[k] = from[k], carry = (carry + digits[k]) >> DIGIT_BITS;
    EACH_DIGIT(end) from[k] = 0;
    from[DIGITS] = from[DIGITS + 1] = from[DIGITS + 2] = 0;
    if (nan || (above && below)) return INFINITE_BITS | (word)1 << 51;
    if (above | below) return INFINITE_BITS | (word)(below != 0) << 63;

    const word negative = carry < 0;
    int top = -1;
    carry = 0;
    EACH_DIGIT(end) {
        carry += negative ? -digits[k] : digits[k];
        digits[k] = carry & DIGIT_MASK;
        carry >>= DIGIT_BITS;
        if (digits[k] != 0) top = k;
    }
    if (top < 0) return 0;

    const int length = top * DIGIT_BITS + bit_length(digits[top]), shift = length > 53 ? length - 53 : 0;
    word significand = 0, halfway = 0, sticky = 0;
    EACH_DIGIT(top + 1) {
        const int dropped = shift - k * DIGIT_BITS;
        const word digit = digits[k];
        if (dropped <= 0) {
            significand |= digit << -dropped;
        } else if (dropped <= DIGIT_BITS) {
            significand |= digit >> dropped;
            halfway = digit >> (dropped - 1) & 1;
            sticky |= digit & (((word)1 << (dropped - 1)) - 1);
        } else {
            sticky |= digit;
        }
    }
    /* The leading bit of the significand, and any carry out of it, add to the exponent. */
    const word bits = ((word)shift << 52) + significand + (halfway & (significand | (sticky != 0)));
    return (bits < INFINITE_BITS ? bits : INFINITE_BITS) | negative << 63;
}

#define PARTIAL_RESULTS(kind) \
    FUNCTION void merge_##kind(partial *own, partial other, GLOBAL word *to) { \
        fold_##kind(own, other.high, to); \
        fold_##kind(own, other.low, to); \
    } \
    FUNCTION void flush_##kind(partial own, GLOBAL word *to) { \
        for (int k = 0; k < LANES; k++) { \
            deposit_##kind(to, word_of(LANE(own.high, k))); \
            deposit_##kind(to, word_of(LANE(own.low, k))); \
        } \
    }
PARTIAL_RESULTS(greatest)
PARTIAL_RESULTS(total)
PARTIAL_RESULTS(exact)

#if SINGLES
/* Singles are reduced as the doubles that equal them. */
FUNCTION vf64 key_max_f32(vf32 a) { return key_max_f64(to_f64_f32(a)); }
FUNCTION vf64 key_min_f32(vf32 a) { return key_min_f64(to_f64_f32(a)); }
FUNCTION vf64 key_sum_f32(vf32 a) { return to_f64_f32(a); }
#define take_max_f32 take_max_f64
#define take_min_f32 take_min_f64
#define take_sum_f32 take_sum_f64
#endif
