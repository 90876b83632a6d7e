"""Replays the random models of `crates/gridlark/tests/library/random_models` through the public API.

The Rust test gives this script each model as a list of calls, with what its own interpreter has seen.
"""

import json
import math
import operator
import re
import sys
from types import SimpleNamespace

import numpy as np

import gridlark as gl


def reversed_indices(indices):
    return indices[::-1] if isinstance(indices, tuple) else indices


def is_integer(*operands):
    return all(isinstance(it, int) or getattr(it, "dtype", float) == np.int64 for it in operands)


def as_value(left, right):
    return left if isinstance(left, gl.Value) else np.full_like(right, left)


def with_side(edges, axis, end, rule):
    ends = list(edges.get(axis, (None, None)))
    ends[end] = rule
    return edges | {axis: tuple(ends)}


def reduction(method):
    """Python wants the axes of some values named."""

    def reduce(value, axis=None):
        axes = [dimension.axis for dimension in value.dimensions if dimension.axis]
        return getattr(value, method)(axis or axes or None)

    return reduce


def sweep(model, ways, outside, body):
    axes = {way: [axis for own, axis in ways if own == way] for way in ("forwards", "backwards")}
    return model.sweep(outside, body, **axes)


# Whatever is not here has the same name and arguments in both languages.
CALLS = {
    "left+right": operator.add,
    "left-right": operator.sub,
    "left*right": operator.mul,
    "left/right": lambda a, b: as_value(a, b).truncated_divmod(b)[0] if is_integer(a, b) else a / b,
    "left%right": lambda a, b: as_value(a, b).truncated_divmod(b)[1],
    "left<<right": lambda a, b: a << (b & 63),
    "left>>right": lambda a, b: a >> (b & 63),
    "left&right": operator.and_,
    "left|right": operator.or_,
    "left^right": operator.xor,
    "-value": operator.neg,
    "!value": operator.invert,
    "Grid::new": lambda cells: dict(zip("xyz", cells, strict=False)) | {"periodic": ""},
    "periodic_along": lambda grid, axis: grid | {"periodic": grid["periodic"] + axis},
    "Model::new": lambda grid: gl.Model(gl.Grid(**grid)),
    "Edges::new": dict,
    "low": lambda edges, axis, rule: with_side(edges, axis, 0, rule),
    "high": lambda edges, axis, rule: with_side(edges, axis, 1, rule),
    "edges": lambda value, rules: value.edges(**rules) if isinstance(rules, dict) else value.edges(rules),
    "at": lambda it, where: (
        it[reversed_indices(where)] if isinstance(it, gl.Table) else it.at(**dict(zip("xyz", where, strict=False)))
    ),
    "slice": lambda value, axis, index: value.slice(**{axis: index}),
    "abs": abs,
    "min": gl.Value.at_most,
    "max": gl.Value.at_least,
    **{name: getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")},
    **{name: getattr(np, name) for name in ("sqrt", "floor", "tanh")},
    "atan2": np.arctan2,
    "to_int": lambda value: value.astype(int),
    "to_real": lambda value: value / 1,
    **{name: reduction(name) for name in ("sum", "parity", "bitwise_xor")},
    "count": reduction("sum"),
    "product": reduction("prod"),
    "minimum": gl.Value.min,
    "maximum": gl.Value.max,
    "select": gl.where,
    "branch": gl.branch,
    "state_as::<u8>": lambda model, name, initial: model.state(name, initial, dtype=np.uint8),
    "state_as::<u16>": lambda model, name, initial: model.state(name, initial, dtype=np.uint16),
    "state_as::<i32>": lambda model, name, initial: model.state(name, initial, dtype=np.int32),
    "table": lambda model, name, shape, values: model.table(name, np.reshape(values, shape[::-1])),
    "sweep": sweep,
    "columns_where": lambda model, mask, local, work: model.columns(local, work, where=mask),
    "read": lambda column, field, indices: column.read(field, reversed_indices(indices)),
    "look_up": lambda column, table, indices: column.look_up(table, reversed_indices(indices)),
    "profile": lambda column, place, body: column.profile(place, lambda index: body([index])),
    "get": operator.getitem,
    "set": operator.setitem,
}


def call(template, *arguments):
    """`template` is the call in Rust, such as `receiver.sum_along(axis)`."""
    name = re.sub(r"^\w+\.|\(.*|(?<!periodic)(?<!cells)(?<!nodes)_along", "", template)
    if name in CALLS:
        return CALLS[name](*arguments)
    if "::" in name:
        return operator.attrgetter(name.replace("::", "."))(gl)(*arguments)
    return getattr(arguments[0], name)(*arguments[1:])


NAMES = {
    "call": call,
    "Axis": SimpleNamespace(X="x", Y="y", Z="z"),
    "Precision": SimpleNamespace(F32="f32", F64="f64"),
    "Forwards": lambda axis: ("forwards", axis),
    "Backwards": lambda axis: ("backwards", axis),
    "inf": math.inf,
    "nan": math.nan,
}


def checksum(values):
    array = np.ravel(values)
    bits = array.astype(float if array.dtype.kind == "f" else np.int64).view(np.uint64)
    return int(((bits ^ bits >> np.uint64(32)) * np.arange(1, 2 * bits.size, 2, np.uint64)).sum())


def or_step(see):
    try:
        return see()
    except gl.RequirementError as error:
        return f"fails in step {error.step}"


def observe(simulation, records):
    seen = [or_step(lambda: simulation.run(5) and simulation.step)]
    seen += [or_step(lambda name=name: checksum(simulation[name])) for name in simulation]
    return [*seen, *(checksum(simulation.take_record(name)) for name in records), simulation.digest()]


def main():
    for case in json.load(sys.stdin):
        names = dict(NAMES)
        try:
            exec(case["source"], names)  # noqa: S102 (the test has written it)
            assert observe(names["model"].compile(case["device"]).start(), case["records"]) == case["expected"]
        except Exception:
            print(f"seed {case['seed']}:\n{case['source']}", file=sys.stderr)
            raise


if __name__ == "__main__":
    main()
