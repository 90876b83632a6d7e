"""Branches, loops and sweeps. Each function of the user's runs once, between the calls that begin and end its body.

A body takes a *bundle*: a value or a number, or a tuple, list or dict of bundles.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias

from _gridlark import core

from ._grid import axis_numbers
from ._trace import INT, REAL, Trace, trace_of, width_of
from ._value import Operand, Value, truth
from .errors import ModelError

Bundle: TypeAlias = Any
Body: TypeAlias = Callable[..., Bundle]


def leaves(bundle: Bundle, form: Bundle) -> list[Operand]:
    """Its values, in the order of `form`, whose nesting it must have."""
    if not isinstance(form, tuple | list | Mapping):
        if bundle is not None and not isinstance(bundle, tuple | list | Mapping):
            return [bundle]
    elif isinstance(form, Mapping):
        if isinstance(bundle, Mapping) and bundle.keys() == form.keys():
            return [leaf for key in form for leaf in leaves(bundle[key], form[key])]
    elif isinstance(bundle, tuple | list) and len(bundle) == len(form):
        return [leaf for part, like in zip(bundle, form, strict=True) for leaf in leaves(part, like)]
    raise ModelError(f"{_outline(bundle)} is given in place of {_outline(form)}")


def _outline(bundle: Bundle) -> str:
    if isinstance(bundle, Mapping):
        return f"a dict of {list(bundle)}"
    if isinstance(bundle, tuple | list):
        return f"a {type(bundle).__name__} of {len(bundle)}"
    return "`None`, as from a function with no `return`," if bundle is None else "a value"


def nodes_of(trace: Trace, bundle: Bundle) -> list[core.Node]:
    return [trace.node(leaf) for leaf in leaves(bundle, bundle)]


def nodes_like(trace: Trace, bundle: Bundle, form: Bundle, like: list[core.Node]) -> list[core.Node]:
    """Those of a bundle that takes the place of `form`, whose nodes are `like` these."""
    pairs = list(zip(leaves(bundle, form), like, strict=True))
    if any(old.width < REAL <= width_of(leaf) for leaf, old in pairs):
        raise ModelError("this gives floats in place of integers; write the other value as a float too, as in `0.0`")
    return [trace.node(leaf, old.width) for leaf, old in pairs]


def rebuilt(trace: Trace, form: Bundle, nodes: Iterable[core.Node]) -> Bundle:
    """A bundle with the nesting of `form`."""
    remaining = iter(nodes)
    if isinstance(form, Mapping):
        return {key: rebuilt(trace, part, remaining) for key, part in form.items()}
    if isinstance(form, tuple | list):
        parts = [rebuilt(trace, part, remaining) for part in form]
        return getattr(type(form), "_make", type(form))(parts)
    return Value(trace, next(remaining))


def call(function: Body, bundle: Bundle, *first: Value) -> Bundle:
    """A function that cannot take a tuple or a list whole is given its parts."""
    if not callable(function):
        raise ModelError(f"a body must be a function, such as a `lambda`, not {function!r}")
    if isinstance(bundle, tuple | list):
        try:
            inspect.signature(function).bind(*first, bundle)
        except TypeError:
            first, bundle = (*first, *bundle), None
    return function(*first) if bundle is None else function(*first, bundle)


@contextmanager
def tracing_body(trace: Trace) -> Iterator[None]:
    """Leaves the model fit for use after an exception, as in a notebook."""
    try:
        yield
    except BaseException:
        trace.builder.abandon_bodies()
        raise


def branch(condition: Value, taken: Callable[[], Bundle], otherwise: Bundle) -> Bundle:
    """What `where` gives, for several values at once. They have the types of `otherwise`.

    The arithmetic that is written inside `taken` is skipped wherever a whole vector of points does not need it. Its
    reads must exist everywhere.
    """
    trace = trace_of([condition, *leaves(otherwise, otherwise)])
    others = nodes_of(trace, otherwise)
    with tracing_body(trace):
        trace.builder.begin_branch(trace.node(truth(condition)), others)
        return rebuilt(trace, otherwise, trace.builder.end(nodes_like(trace, call(taken, None), otherwise, others)))


def loop(
    trace: Trace,
    begin: Callable[[core.Node, bool, list[core.Node]], list[core.Node]],
    limit: Operand,
    must_converge: bool,
    initial: Bundle,
    condition: Body,
    next: Body,
) -> Bundle:
    with tracing_body(trace):
        carried = begin(trace.node(limit, INT), must_converge, nodes_of(trace, initial))
        trace.builder.test(trace.node(truth(call(condition, rebuilt(trace, initial, carried)))))
        return end(trace, initial, carried, next)


def sweep(trace: Trace, outside: Bundle, next: Body, forwards: Iterable[str], backwards: Iterable[str]) -> Bundle:
    with tracing_body(trace):
        earlier = trace.builder.begin_sweep(axis_numbers(forwards), axis_numbers(backwards), nodes_of(trace, outside))
        return end(trace, outside, earlier, next)


def end(trace: Trace, form: Bundle, carried: list[core.Node], next: Body, *first: Value) -> Bundle:
    """Ends the innermost body with `next` of the values that it carries."""
    later = call(next, rebuilt(trace, form, carried), *first)
    return rebuilt(trace, form, trace.builder.end(nodes_like(trace, later, form, carried)))
