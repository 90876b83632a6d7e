"""NumPy's ufuncs, in terms of the builder's operators. Python's operators are these too."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ._trace import BOOL, INT, REAL, literal, trace_of, width_of
from ._value import UFUNCS, Operand, Value, apply, truth, where
from .errors import ModelError

Function = TypeVar("Function", bound=Callable[..., Any])

# A whole power up to this one is a product. That takes a tenth of the time of `pow`, and is within 4 units in the last
# place.
MAX_MULTIPLIED_POWER = 8


def implements(*ufuncs: np.ufunc) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        UFUNCS.update(dict.fromkeys(ufuncs, function))
        return function

    return register


def formula(*ufuncs: np.ufunc, least: int = REAL) -> Callable[[Function], Function]:
    """For a function that needs all its operands as values of one type."""

    def register(function: Function) -> Function:
        implements(*ufuncs)(lambda *operands: function(*values(*operands, least=least)))
        return function

    return register


def values(*operands: Operand, least: int) -> list[Value]:
    trace = trace_of(operands)
    return [Value(trace, node) for node in trace.common(operands, least)]


def known(operand: Operand) -> float | None:
    """The number, if it is one."""
    return None if isinstance(operand, Value) else literal(operand)


def widest(*operands: Operand) -> int:
    return max(map(width_of, operands))


def primitive(operator: str, least: int, for_bools: str | None = None) -> Callable[..., Value]:
    def function(*operands: Operand) -> Value:
        if for_bools and widest(*operands) == BOOL:
            return apply(for_bools, *operands)
        return apply(operator, *operands, least=least)

    return function


UFUNCS.update(
    {
        np.divide: primitive("Divide", REAL),
        np.sqrt: primitive("Sqrt", REAL),
        np.fabs: primitive("Abs", REAL),
        np.exp: primitive("Exp", REAL),
        np.expm1: primitive("ExpM1", REAL),
        np.log: primitive("Ln", REAL),
        np.log10: primitive("Log10", REAL),
        np.sin: primitive("Sin", REAL),
        np.cos: primitive("Cos", REAL),
        np.tanh: primitive("Tanh", REAL),
        np.arctan2: primitive("Atan2", REAL),
        np.float_power: lambda *operands: apply("Pow", *(it.astype(float) for it in values(*operands, least=REAL))),
        np.isfinite: primitive("IsFinite", REAL),
        np.less: primitive("Less", INT),
        np.less_equal: primitive("LessOrEqual", INT),
        np.greater: primitive("Greater", INT),
        np.greater_equal: primitive("GreaterOrEqual", INT),
        np.equal: primitive("Equal", INT),
        np.not_equal: primitive("NotEqual", INT),
        np.positive: lambda x: x,
        np.conjugate: lambda x: x,
        np.square: lambda x: x._widened(INT) * x,
        np.deg2rad: lambda x: x * (math.pi / 180),
        np.radians: lambda x: x * (math.pi / 180),
        np.rad2deg: lambda x: x * (180 / math.pi),
        np.degrees: lambda x: x * (180 / math.pi),
        np.isinf: lambda x: abs(x) == math.inf,
        np.logical_not: lambda x: ~x.astype(bool),
        np.logical_and: lambda a, b: apply("And", truth(a), truth(b)),
        np.logical_or: lambda a, b: apply("Or", truth(a), truth(b)),
        np.logical_xor: lambda a, b: apply("Xor", truth(a), truth(b)),
        np.divmod: lambda a, b: (a // b, a % b),
    }
)
_add, _multiply = primitive("Add", INT, for_bools="Or"), primitive("Multiply", INT, for_bools="And")


@implements(np.add)
def add(a: Operand, b: Operand) -> Value:
    # Python's `sum` starts from this zero, which would cost an addition at every point.
    return b._widened(INT) if type(a) is int and a == 0 and isinstance(b, Value) else _add(a, b)


@implements(np.multiply)
def multiply(a: Operand, b: Operand) -> Value:
    return b._widened(INT) if type(a) is int and a == 1 and isinstance(b, Value) else _multiply(a, b)


@implements(np.subtract)
def subtract(a: Operand, b: Operand) -> Value:
    if widest(a, b) == BOOL:
        raise ModelError("bools cannot be subtracted; write `a & ~b` or `a ^ b`, or convert one with `.astype(int)`")
    return apply("Subtract", a, b)


@implements(np.negative)
def negative(x: Value) -> Value:
    if widest(x) == BOOL:
        raise ModelError("a bool has no sign; write `~a`, or convert it with `.astype(int)`")
    return apply("Negate", x)


@implements(np.absolute)
def absolute(x: Value) -> Value:
    return x if widest(x) == BOOL else apply("Abs", x)


def bitwise(operator: str, sign: str) -> Callable[..., Value]:
    def function(*operands: Operand) -> Value:
        if widest(*operands) >= REAL:
            raise ModelError(f"`{sign}` takes no floats; put each comparison in brackets, as in `(a > 0) & (b > 0)`")
        return apply(operator, *operands)

    return function


UFUNCS.update({np.bitwise_and: bitwise("And", "&"), np.bitwise_or: bitwise("Or", "|")})
UFUNCS.update({np.bitwise_xor: bitwise("Xor", "^"), np.invert: bitwise("Not", "~")})


def extreme(operator: str, for_bools: str, keeps_nan: bool) -> Callable[[Operand, Operand], Value]:
    """The builder's operators keep a NaN in the first operand, and drop one in the second."""

    def function(a: Operand, b: Operand) -> Value:
        a, b = (a, b) if isinstance(a, Value) else (b, a)
        number = known(b)
        if widest(a, b) < REAL:
            return apply(for_bools if widest(a, b) == BOOL else operator, a, b)
        if number is not None and not math.isnan(number):
            return apply(operator, a, b) if keeps_nan else apply(operator, b, a)
        first, second = values(a, b, least=REAL)
        return where(is_nan(second if keeps_nan else first), second, apply(operator, first, second))

    return function


UFUNCS.update({np.maximum: extreme("Max", "Or", True), np.minimum: extreme("Min", "And", True)})
UFUNCS.update({np.fmax: extreme("Max", "Or", False), np.fmin: extreme("Min", "And", False)})


@implements(np.isnan)
def is_nan(x: Value) -> Value:
    return apply("NotEqual", x, x, least=INT)


def shift(operator: str, beyond: Callable[[Value], Operand]) -> Callable[[Operand, Operand], Value]:
    """The builder's shifts take the low six bits of their count. NumPy's give what is `beyond` all the bits."""

    def function(bits: Operand, count: Operand) -> Value:
        shifted, number = apply(operator, bits, count, least=INT), known(count)
        if number is not None and 0 <= number < 64:
            return shifted
        whole, places = values(bits, count, least=INT)
        return where((places & ~63) == 0, shifted, beyond(whole))

    return function


UFUNCS[np.left_shift] = shift("ShiftLeft", lambda bits: 0)
UFUNCS[np.right_shift] = shift("ShiftRight", lambda bits: bits >> 63)


def floored_divmod(dividend: Operand, divisor: Operand) -> tuple[Value, Value]:
    """The remainder has the sign of the divisor."""
    a, b = values(dividend, divisor, least=INT)
    if widest(a) >= REAL:
        return real_divmod(a, b)
    number = known(divisor)
    if isinstance(number, int) and number > 0 and number.bit_count() == 1:
        return a >> (number.bit_length() - 1), a & (number - 1)
    quotient, rest = a.truncated_divmod(b)
    if number is not None and number > 0:
        is_over = rest < 0
    else:
        rest = where(b == 0, 0, rest)
        is_over = (rest != 0) & ((rest ^ b) < 0)
    return where(is_over, quotient - 1, quotient), where(is_over, rest + b, rest)


def real_divmod(a: Value, b: Value) -> tuple[Value, Value]:
    """The remainder is NaN if the quotient is too large for its last digit to be known."""

    def left_by(quotient: Value) -> Value:
        return where(quotient == 0, a, (-quotient).mul_add(b, a))

    # The division may have rounded up to a whole number.
    guess = floor(a / b)
    first = left_by(guess)
    is_over = where(b < 0, first > 0, first < 0) & UFUNCS[np.isfinite](guess)
    quotient = where(is_over, guess - 1, guess)
    rest = where((abs(guess) + 1 == abs(guess)), math.nan, left_by(quotient))
    return where((abs(a) == math.inf) & (b != 0), math.nan, quotient), where(rest == 0, where(b < 0, -0.0, 0.0), rest)


UFUNCS[np.floor_divide] = lambda a, b: floored_divmod(a, b)[0]
UFUNCS[np.remainder] = lambda a, b: floored_divmod(a, b)[1]


@formula(np.fmod, least=INT)
def fmod(a: Value, b: Value) -> Value:
    if widest(a) == INT:
        return where(b == 0, 0, a.truncated_divmod(b)[1])
    return copysign(real_divmod(abs(a), abs(b))[1], a)


@implements(np.reciprocal)
def reciprocal(x: Value) -> Value:
    if widest(x) < REAL:
        raise ModelError("the reciprocal of an integer is an integer in NumPy; write `1 / n`")
    return 1 / x


@implements(np.power)
def power(base: Operand, exponent: Operand) -> Value:
    (x, y), number = values(base, exponent, least=INT), known(exponent)
    if widest(x) == INT:
        if known(base) == -1:
            return 1 - 2 * (y & 1)
        if number is None or number < 0:
            raise ModelError(
                "the power of an integer needs a fixed exponent of 0 or more; write `2.0 ** n` for a float"
            )
        return multiplied(x, int(number)) if number else (x & 0) + 1
    if number == 0.5:
        return apply("Sqrt", x)
    if number and abs(number) <= MAX_MULTIPLIED_POWER and number == int(number):
        return multiplied(x, int(number)) if number > 0 else multiplied(1 / x, int(-number))
    return apply("Pow", x, y)


def multiplied(x: Value, count: int) -> Value:
    result = x
    for bit in f"{count:b}"[1:]:
        result = result * result * x if bit == "1" else result * result
    return result


@implements(np.floor)
def floor(x: Value) -> Value:
    return apply("Floor", x) if widest(x) >= REAL else x


@implements(np.ceil)
def ceil(x: Value) -> Value:
    return -floor(-x) if widest(x) >= REAL else x


@implements(np.trunc)
def trunc(x: Value) -> Value:
    return where(x < 0, ceil(x), floor(x))


@formula(np.rint)
def rint(x: Value) -> Value:
    below = floor(abs(x))
    fraction, is_odd = abs(x) - below, floor(0.5 * below) < 0.5 * below
    return odd(x, where((fraction > 0.5) | (fraction == 0.5) & is_odd, below + 1, below))


def odd(x: Value, of_magnitude: Value) -> Value:
    """An odd function of `x`, from its value at `|x|`."""
    return where(x > 0, of_magnitude, where(x < 0, -of_magnitude, x))


@formula(np.signbit)
def signbit(x: Value) -> Value:
    # Only a reciprocal shows the sign of a zero.
    return x.unfused() + 1 / x < 0


@formula(np.copysign)
def copysign(x: Value, sign: Value) -> Value:
    return where(signbit(sign), -abs(x), abs(x))


@formula(np.sign, least=INT)
def sign(x: Value) -> Value:
    return where(x > 0, 1, where(x < 0, -1, abs(x)))


@formula(np.heaviside)
def heaviside(x: Value, at_zero: Value) -> Value:
    return where(x == 0, at_zero, where(x > 0, 1, where(x < 0, 0, x)))


@formula(np.hypot)
def hypot(a: Value, b: Value) -> Value:
    is_steep = abs(a) < abs(b)
    short, long = where(is_steep, abs(a), abs(b)), where(is_steep, abs(b), abs(a))
    slope = where(short == 0, 0, short / long)
    length = long * apply("Sqrt", slope.mul_add(slope, 1))
    return where((abs(a) == math.inf) | (abs(b) == math.inf), math.inf, length)


@formula(np.cbrt)
def cbrt(x: Value) -> Value:
    # A third is not exact, and one step of Newton's method makes up for that.
    root = apply("Pow", abs(x), 1 / 3)
    return odd(x, where(root == math.inf, root, root - (root - abs(x) / (root * root)) / 3))


@formula(np.exp2)
def exp2(x: Value) -> Value:
    return apply("Pow", 2.0, x)


@formula(np.log2)
def log2(x: Value) -> Value:
    estimate = apply("Ln", x) / math.log(2)
    whole = floor(estimate + 0.5)
    return where(exp2(whole) == x, whole, estimate)


@formula(np.log1p)
def log1p(x: Value) -> Value:
    # The last factor undoes the rounding of the sum.
    rounded = 1 + x.unfused()
    return where((rounded == 1) | (x == math.inf), x, apply("Ln", rounded) * (x / (rounded - 1)))


@formula(np.logaddexp)
def logaddexp(a: Value, b: Value) -> Value:
    return a.at_least(b) + log1p(apply("Exp", where(a == b, 0, -abs(a - b))))


@formula(np.tan)
def tan(x: Value) -> Value:
    return apply("Sin", x) / apply("Cos", x)


@formula(np.arctan)
def arctan(x: Value) -> Value:
    return apply("Atan2", x, 1)


@formula(np.arcsin)
def arcsin(x: Value) -> Value:
    return apply("Atan2", x, apply("Sqrt", (1 - x) * (1 + x)))


@formula(np.arccos)
def arccos(x: Value) -> Value:
    return apply("Atan2", apply("Sqrt", (1 - x) * (1 + x)), x)


@formula(np.sinh)
def sinh(x: Value) -> Value:
    # In halves, since `exp` overflows before `sinh` does.
    grown = apply("ExpM1", 0.5 * abs(x))
    half = 0.5 * (grown + where(grown < math.inf, grown / (grown + 1), 1))
    return odd(x, half * (grown + 1 + 1 / (grown + 1)))


@formula(np.cosh)
def cosh(x: Value) -> Value:
    grown = apply("Exp", 0.5 * abs(x))
    return 0.5 * grown * grown + 0.5 / grown / grown


@formula(np.arcsinh)
def arcsinh(x: Value) -> Value:
    size = abs(x)
    return odd(
        x,
        where(
            size > 1e9,
            apply("Ln", size) + math.log(2),
            log1p(size + size * size / (1 + apply("Sqrt", 1 + size * size))),
        ),
    )


@formula(np.arccosh)
def arccosh(x: Value) -> Value:
    above = x - 1
    return where(x > 1e9, apply("Ln", x) + math.log(2), log1p(above + apply("Sqrt", above) * apply("Sqrt", x + 1)))


@formula(np.arctanh)
def arctanh(x: Value) -> Value:
    return odd(x, 0.5 * log1p(2 * abs(x) / (1 - abs(x))))
