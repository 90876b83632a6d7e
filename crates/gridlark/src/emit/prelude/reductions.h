/* Reductions whose result does not depend on the order of their terms.
 *
 * A term becomes a key, for which zero bits mean "no term". A worker folds keys into its `partial`, and then deposits
 * that in the shared accumulator. `take` reads the result and leaves the accumulator zero again. Keys combine in one
 * of three ways: `greatest` (as unsigned words), `total` (wrapping) and `exact`. */
typedef struct { real high, low; } partial;

FUNCTION partial no_terms(void) { partial none; none.high = none.low = splat(0.0); return none; }

/* Keys rise with their values, and NaN tops them all. */
FUNCTION real key_max_r(real a) {
    const integer bits = bits_as_i(a);
    return bits_of_i(select_i(eq_r(a, a), bits ^ ((bits >> 63) | SIGN_BIT), splat_i(-1)));
}
FUNCTION real key_min_r(real a) { return key_max_r(-a); }
FUNCTION real key_sum_r(real a) { return a; }
FUNCTION real key_max_i(integer a) { return bits_of_i(a ^ SIGN_BIT); }
FUNCTION real key_min_i(integer a) { return key_max_i(~a); }
FUNCTION real key_sum_i(integer a) { return bits_of_i(a); }
FUNCTION real key_max_b(truth a) { return bits_of_b(a); }
FUNCTION real key_min_b(truth a) { return bits_of_b(not_b(a)); }

FUNCTION word take(GLOBAL volatile word *from) { const word taken = *from; *from = 0; return taken; }
FUNCTION word take_max_r(GLOBAL word *from) { const i64 key = take(from); return key < 0 ? key ^ SIGN_BIT : ~key; }
FUNCTION word take_min_r(GLOBAL word *from) { return take_max_r(from) ^ SIGN_BIT; }
FUNCTION word take_max_i(GLOBAL word *from) { return take(from) ^ SIGN_BIT; }
FUNCTION word take_min_i(GLOBAL word *from) { return ~take_max_i(from); }
FUNCTION word take_sum_i(GLOBAL word *from) { return take(from); }
FUNCTION word take_max_b(GLOBAL word *from) { return take(from); }
FUNCTION word take_min_b(GLOBAL word *from) { return take(from) ^ 1; }

/* The plain read races with other deposits, but the word only rises, so a stale value costs just a needless atomic. */
FUNCTION void deposit_greatest(GLOBAL word *to, word key) {
    if (key != 0 && key > *(GLOBAL volatile word *)to) raise_atomically(to, key);
}
FUNCTION void fold_greatest(partial *own, real key, GLOBAL word *to) {
    own->high = bits_of_i(max_unsigned(bits_as_i(own->high), bits_as_i(key)));
}

FUNCTION void deposit_total(GLOBAL word *to, word key) { if (key != 0) add_atomically(to, key); }
FUNCTION void fold_total(partial *own, real key, GLOBAL word *to) {
    own->high = bits_of_i(add_i(bits_as_i(own->high), bits_as_i(key)));
}

/* An exact accumulator is a fixed-point number in units of the smallest subnormal. Each word holds a 28-bit digit, and
 * has room for the carries of 2^35 deposits. Three more words count +inf, -inf and NaN. */
#define DIGITS 78
#define DIGIT_BITS 28
#define DIGIT_MASK (((word)1 << DIGIT_BITS) - 1)
#define INFINITE_BITS ((word)0x7ff << 52)

/* Each CPU worker has an accumulator of its own, which it merges at the end. A GPU's work-items share one. */
FUNCTION void add_digit(GLOBAL word *to, word digit) { if (LANES > 1) *to += digit; else deposit_total(to, digit); }

RARE void deposit_exact(GLOBAL word *to, word bits) {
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
FUNCTION real add_with_error(real *sum, real term) {
    const real old = *sum, rounded = old + term, taken = rounded - old;
    *sum = rounded;
    return (old - (rounded - taken)) + (term - taken);
}

/* Two doubles hold most sums exactly. What they cannot hold is deposited, and so is a term that overflows them. */
FUNCTION void fold_exact(partial *own, real term, GLOBAL word *to) {
    const partial old = *own;
    const real error = add_with_error(&own->high, term);
    own->low += error;
    /* Taking the larger part from a sum is exact, so this finds any rounding, for less than it costs to measure it. */
    if (any_lane(not_b(eq_r(own->low - error, old.low) & eq_r(own->low - old.low, error)))) {
        real low = old.low;
        const real lost = add_with_error(&low, error);
        const truth fits = eq_r(lost - lost, splat(0.0));
        own->high = select_r(fits, own->high, old.high);
        own->low = select_r(fits, low, old.low);
        const real rest = select_r(fits, lost, term);
        for (int k = 0; k < LANES; k++) deposit_exact(to, word_of(LANE(rest, k)));
    }
}

FUNCTION int bit_length(unsigned nonzero) { return (word_of((double)nonzero) >> 52) - 1022; }

/* One thread takes a sum while all others wait. A GPU's lone thread is slow, so the code is kept short. */
#define EACH_DIGIT(end) _Pragma("unroll 1") for (int k = first; k < (end); k++)

/* Rounds to nearest, ties to even. */
RARE word take_sum_r(GLOBAL word *from) {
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

#define FLUSH(kind, own, to) \
    for (int k = 0; k < LANES; k++) { \
        deposit_##kind(to, word_of(LANE(own.high, k))); \
        deposit_##kind(to, word_of(LANE(own.low, k))); \
    }
