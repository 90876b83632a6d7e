/* The operations that every dialect spells alike. Memory holds each type's bits as a `real`. */
#define SIGN_BIT ((i64)((word)1 << 63))

FUNCTION idx least(idx a, idx b) { return b < a ? b : a; }
FUNCTION idx most(idx a, idx b) { return b > a ? b : a; }

FUNCTION integer select_i(truth when, integer a, integer b) {
    return bits_as_i(select_r(when, bits_of_i(a), bits_of_i(b)));
}
FUNCTION truth select_b(truth when, truth a, truth b) { return (when & a) | (not_b(when) & b); }
FUNCTION truth bits_as_b(real a) { return not_b(eq_i(bits_as_i(a), splat_i(0))); }
FUNCTION real bits_of_b(truth a) { return bits_of_i(select_i(a, splat_i(1), splat_i(0))); }

/* Unsigned arithmetic wraps; signed overflow would be undefined. */
FUNCTION integer add_i(integer a, integer b) { return (integer)((natural)a + (natural)b); }
FUNCTION integer subtract_i(integer a, integer b) { return (integer)((natural)a - (natural)b); }
FUNCTION integer multiply_i(integer a, integer b) { return (integer)((natural)a * (natural)b); }
FUNCTION integer negate_i(integer a) { return subtract_i(splat_i(0), a); }
FUNCTION integer abs_i(integer a) { return select_i(lt_i(a, splat_i(0)), negate_i(a), a); }
FUNCTION integer not_i(integer a) { return ~a; }
FUNCTION integer min_i(integer a, integer b) { return select_i(lt_i(b, a), b, a); }
FUNCTION integer max_i(integer a, integer b) { return select_i(lt_i(a, b), b, a); }
FUNCTION truth le_i(integer a, integer b) { return not_b(lt_i(b, a)); }
FUNCTION integer shift_left_i(integer a, integer b) { return (integer)((natural)a << (natural)(b & 63)); }
FUNCTION integer shift_right_i(integer a, integer b) { return a >> (b & 63); }
FUNCTION i64 quotient(i64 a, i64 b) { return b == 0 ? 0 : b == -1 ? (i64)(0 - (word)a) : a / b; }
FUNCTION integer divide_i(integer a, integer b) { EACH_LANE(integer, quotient(LANE(a, k), LANE(b, k))); }
FUNCTION integer remainder_i(integer a, integer b) { return subtract_i(a, multiply_i(divide_i(a, b), b)); }

FUNCTION integer to_int_r(real a) {
    const real limit = splat(9223372036854775808.0);
    const integer inside = truncated(select_r(lt_r(abs_r(a), limit), a, splat(0.0)));
    return select_i(le_r(limit, a), splat_i(~SIGN_BIT), select_i(le_r(a, -limit), splat_i(SIGN_BIT), inside));
}

/* Zeros the lanes from the `n`th on. */
FUNCTION real first_lanes(idx n, real a) { return select_r(lt_i(lanes_from(0), splat_i(n)), a, splat(0.0)); }
