/* Reductions whose result does not depend on the order of their terms.
 *
 * A term becomes a key, for which zero bits mean "no term". A worker folds keys into its `partial`, and then deposits
 * that in the shared accumulator. Keys combine as the `greatest` unsigned word, as `either` truth, as a wrapping
 * `total`, as an `exact` sum, or as a sum whose error is `bounded`. The planner's README says why sums keep their
 * bits. */
typedef struct { vf64 high, low, lost; } partial;

FUNCTION partial partial_of(vf64 high, vf64 low, vf64 lost) {
    partial whole;
    whole.high = high, whole.low = low, whole.lost = lost;
    return whole;
}
FUNCTION vf64 part_of(partial whole, idx part) { return part == 0 ? whole.high : part == 1 ? whole.low : whole.lost; }
FUNCTION partial no_terms(void) { return partial_of(splat_f64(0.0), splat_f64(0.0), splat_f64(0.0)); }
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
#if LANES == 1
FUNCTION vf64 key_max_mask(mask a) { return as_f64(a); }
#else
FUNCTION vf64 key_max_mask(mask a) { return as_f64(select_i64(a, splat_i64(1), splat_i64(0))); }
#endif
FUNCTION vf64 key_min_mask(mask a) { return key_max_mask(not_mask(a)); }

FUNCTION word take_word(GLOBAL volatile word *from) { const word taken = *from; *from = 0; return taken; }
FUNCTION word result_max_f64(word key) { return key >> 63 ? key ^ SIGN_BIT : ~key; }
FUNCTION word result_min_f64(word key) { return result_max_f64(key) ^ SIGN_BIT; }
FUNCTION word result_max_i64(word key) { return key ^ SIGN_BIT; }
FUNCTION word result_min_i64(word key) { return ~result_max_i64(key); }
FUNCTION word result_sum_i64(word key) { return key; }
FUNCTION word result_max_mask(word key) { return key; }
FUNCTION word result_min_mask(word key) { return key ^ 1; }

/* Each lane gets the value of the one whose number differs by `bit`. CUDA's lanes are a whole warp's work-items. */
#if defined(__CUDA_ARCH__)
FUNCTION vf64 exchange_lanes(vf64 a, idx bit) { return __shfl_xor_sync(~0u, a, bit); }
#elif defined(IS_KNOWN_GCC)
FUNCTION vf64 exchange_lanes(vf64 a, idx bit) { return __builtin_shuffle(a, lanes_from(0) ^ bit); }
#elif LANES > 1
FUNCTION vf64 exchange_lanes(vf64 a, idx bit) { EACH_LANE(vf64, LANE(a, k ^ bit)); }
#endif

/* The plain read races with other deposits, but the word only rises, so a stale value costs just a needless atomic. */
FUNCTION void deposit_greatest(GLOBAL word *to, word key) {
    if (key != 0 && key > *(GLOBAL volatile word *)to) raise_atomically(to, key);
}
FUNCTION void fold_greatest(partial *own, vf64 key, GLOBAL word *to) {
    own->high = as_f64(max_unsigned(as_i64(own->high), as_i64(key)));
}

#define deposit_either deposit_greatest
FUNCTION void fold_either(partial *own, vf64 key, GLOBAL word *to) {
    own->high = as_f64(as_i64(own->high) | as_i64(key));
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
#define EPSILON 2.220446049250313e-16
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

/* Many x86 cores have adders beside their multipliers. Some additions are written as products, to keep both busy. */
#ifdef X86
#define MINUS(a, b) fma_f64(b, splat_f64(-1.0), a)
#else
#define MINUS(a, b) ((a) - (b))
#endif

/* Adds `term` to `*sum`, and returns exactly what rounding lost. After an overflow that is not finite. */
FUNCTION vf64 add_with_error(vf64 *sum, vf64 term) {
    const vf64 old = *sum, rounded = old + term, taken = rounded - old;
    *sum = rounded;
    return MINUS(old, MINUS(rounded, taken)) + MINUS(term, taken);
}

/* The sum of the terms differs from `high + low` by about `lost` at most, and not at all if that is zero. */
FUNCTION void fold_bounded(partial *own, vf64 term, GLOBAL word *to) {
    own->lost += abs_f64(add_with_error(&own->low, add_with_error(&own->high, term)));
}
FUNCTION void merge_bounded(partial *own, partial other, GLOBAL word *to) {
    fold_bounded(own, other.high, to);
    own->lost += other.lost + abs_f64(add_with_error(&own->low, other.low));
}

/* A rough sum only bounds what `low` loses: at most half of its last place in each addition. */
FUNCTION void fold_rough(partial *own, vf64 term, GLOBAL word *to) {
    own->low += add_with_error(&own->high, term);
    own->lost += abs_f64(own->low);
}
FUNCTION void end_rough(partial *own) { own->lost *= EPSILON; }

FUNCTION vf64 or_nan(mask is_proven, vf64 a) {
    return select_f64(is_proven, a, as_f64(splat_i64(INFINITE_BITS | (word)1 << 51)));
}
FUNCTION vf64 proven_high(partial own) { return or_nan(eq_f64(own.lost, splat_f64(0.0)), own.high); }

/* The rounded sum, if all that it may be rounds alike. The margin also covers the rounding of `lost` and of itself. */
FUNCTION vf64 proven_sum(partial own) {
    const vf64 zero = splat_f64(0.0), low = add_with_error(&own.high, own.low);
    const vf64 margin = select_f64(eq_f64(own.lost, zero), zero, 4.0 * (own.lost + abs_f64(low) * EPSILON));
    const vf64 most = own.high + (low + margin);
    return or_nan(eq_f64(most, own.high + (low - margin)), most);
}

#if LANES > 1
/* A CPU puts the terms of an exact sum by, and adds a batch of them at a time. */
#define UNROLL _Pragma("GCC unroll 48")
#define BATCH_VECTORS (96 / LANES)
typedef struct { vf64 terms[BATCH_VECTORS]; idx count; } batch;

FUNCTION void clear_batch(batch *own) { own->count = 0; }

/* Adds the lanes of `units`, each of which counts 2^shift of the smallest subnormal. */
FUNCTION void deposit_units(GLOBAL word *to, vi64 units, unsigned shift) {
    UNROLL for (int bit = LANES / 2; bit > 0; bit /= 2) units += as_i64(exchange_lanes(as_f64(units), bit));
    const i64 upper = LANE(units, 0) >> (DIGIT_BITS - shift % DIGIT_BITS);
    to += shift / DIGIT_BITS;
    to[0] += (word)LANE(units, 0) << shift % DIGIT_BITS & DIGIT_MASK;
    to[1] += upper & DIGIT_MASK;
    to[2] += upper >> DIGIT_BITS;
}

/* A sum that starts at 1.5 times a power of two, and keeps its exponent, takes a whole number of its last places from
 * each term, and leaves an exact remainder. What 24 terms leave cannot change an exponent that is this much lower. */
#define LEVEL_BITS 47

/* Takes two levels from the terms, of which the first has this biased exponent. Returns whether anything is left. */
FUNCTION int extract_levels(vf64 *terms, idx first, GLOBAL word *to) {
    const idx exponents[2] = {max_idx(first, 1), max_idx(first - LEVEL_BITS, 1)};
    vi64 starts[2], left = splat_i64(0);
    vf64 sums[2][2];
    UNROLL for (int level = 0; level < 2; level++) {
        starts[level] = splat_i64(exponents[level] << 52 | (i64)1 << 51);
        sums[level][0] = sums[level][1] = as_f64(starts[level]);
    }
    UNROLL for (int k = 0; k < BATCH_VECTORS; k++) {
        vf64 term = terms[k];
        UNROLL for (int level = 0; level < 2; level++) {
            const vf64 old = sums[level][k % 2];
            sums[level][k % 2] = old + term;
            term = MINUS(term, sums[level][k % 2] - old);
        }
        terms[k] = term;
        left |= as_i64(term);
    }
    UNROLL for (int level = 0; level < 2; level++) {
        const vi64 units = (as_i64(sums[level][0]) - starts[level]) + (as_i64(sums[level][1]) - starts[level]);
        deposit_units(to, units, exponents[level] - 1);
    }
    return any_lane(not_mask(eq_i64(left & ~SIGN_BIT, splat_i64(0))));
}

/* The levels start above the sum of the terms' sizes. Neighbours are alike, and so need only a few. */
NO_INLINE void add_batch(batch *own, GLOBAL word *to) {
    vf64 *terms = own->terms, sizes[4];
    own->count = 0;
    UNROLL for (int k = 0; k < BATCH_VECTORS; k++) {
        sizes[k % 4] = k < 4 ? abs_f64(terms[k]) : sizes[k % 4] + abs_f64(terms[k]);
    }
    vf64 size = (sizes[0] + sizes[1]) + (sizes[2] + sizes[3]);
    UNROLL for (int bit = LANES / 2; bit > 0; bit /= 2) size += exchange_lanes(size, bit);
    const word top = word_of(LANE(size, 0));
    if ((top >> 52) + 3 > 2046) {
        for (int k = 0; k < BATCH_VECTORS * LANES; k++) deposit_exact(to, word_of(LANE(terms[k / LANES], k % LANES)));
    } else if (top != 0) {
        for (idx exponent = (top >> 52) + 3; extract_levels(terms, exponent, to); exponent -= 2 * LEVEL_BITS) {}
    }
}

FUNCTION void fold_batch(batch *own, vf64 term, GLOBAL word *to) {
    own->terms[own->count] = term;
    if (++own->count == BATCH_VECTORS) add_batch(own, to);
}
FUNCTION void flush_batch(batch *own, GLOBAL word *to) {
    while (own->count != 0) fold_batch(own, splat_f64(0.0), to);
}
#else
/* On a GPU the three parts of a partial result add up to its terms exactly. It is full once it needs the third, or is
 * so large that another term could overflow. So `high` is finite unless the last term was not, which settles
 * the sum. */
FUNCTION void hold_exact(partial *own, vf64 term) {
    own->lost = add_with_error(&own->low, add_with_error(&own->high, term));
}
FUNCTION int is_full(partial own) {
    const unsigned top = word_of(own.high) >> 32;
    return (word_of(own.lost) != 0) | (top << 1 >= 0x7b000000u << 1);
}
NO_INLINE void deposit_parts(GLOBAL word *to, vf64 high, vf64 low, vf64 lost) {
    deposit_exact(to, word_of(high));
    if (word_of(high) << 1 >= INFINITE_BITS << 1) return;
    deposit_exact(to, word_of(low));
    deposit_exact(to, word_of(lost));
}
FUNCTION void flush_exact(partial own, GLOBAL word *to) { deposit_parts(to, own.high, own.low, own.lost); }
FUNCTION void spill_exact(partial *own, GLOBAL word *to) { flush_exact(*own, to); *own = no_terms(); }
FUNCTION void fold_exact(partial *own, vf64 term, GLOBAL word *to) {
    hold_exact(own, term);
    if (is_full(*own)) spill_exact(own, to);
}
FUNCTION void merge_exact(partial *own, partial other, GLOBAL word *to) {
    fold_exact(own, other.high, to);
    fold_exact(own, other.low, to);
}

#ifdef __CUDA_ARCH__
FUNCTION int any_in_warp(int condition) { return __any_sync(__activemask(), condition); }
#else
FUNCTION int any_in_warp(int condition) { return condition; }
#endif
#endif

FUNCTION int bit_length(unsigned nonzero) { return (word_of((double)nonzero) >> 52) - 1022; }

/* One thread takes a sum while all others wait. A GPU's lone thread is slow, so the code is kept short. */
#define EACH_DIGIT(end) _Pragma("unroll 1") for (int k = first; k < (end); k++)

/* Rounds to nearest, ties to even, and leaves the accumulator zero. */
NO_INLINE word take_sum(GLOBAL word *from) {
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
    FUNCTION void merge_##kind(partial *own, partial other, GLOBAL word *to) { fold_##kind(own, other.high, to); } \
    FUNCTION void flush_##kind(partial own, GLOBAL word *to) { \
        for (int k = 0; k < LANES; k++) deposit_##kind(to, word_of(LANE(own.high, k))); \
    }
PARTIAL_RESULTS(greatest)
PARTIAL_RESULTS(either)
PARTIAL_RESULTS(total)

#if SINGLES
/* Singles are reduced as the doubles that equal them. */
FUNCTION vf64 key_max_f32(vf32 a) { return key_max_f64(to_f64_f32(a)); }
FUNCTION vf64 key_min_f32(vf32 a) { return key_min_f64(to_f64_f32(a)); }
FUNCTION vf64 key_sum_f32(vf32 a) { return to_f64_f32(a); }
#define result_max_f32 result_max_f64
#define result_min_f32 result_min_f64
#endif
