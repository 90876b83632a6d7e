"""What a model or a simulation holds, described."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Dimension:
    """One index of a value. Its `axis` is `None` if it counts a set of points, or the entries of a table."""

    axis: str | None
    length: int
    is_on_nodes: bool
    is_periodic: bool
    origin: float
    spacing: float
    unit: str | None

    @property
    def name(self) -> str:
        """As NetCDF files have it: `x` on cells, `x_node` on nodes, and `point_7` for seven points."""
        if self.axis is None:
            return f"point_{self.length}"
        return f"{self.axis}_node" if self.is_on_nodes else self.axis

    @property
    def coordinates(self) -> NDArray[np.float64]:
        """Where its values lie, as the model computes it."""
        to_centre = 0.0 if self.axis is None or self.is_on_nodes else 0.5
        return (np.arange(self.length) + to_centre) * self.spacing + self.origin


@dataclass(frozen=True)
class Quantity:
    """A state, an output, a parameter or a record, as its `role` says. The `dimensions` begin with the slowest."""

    name: str
    role: str
    dtype: np.dtype[Any]
    dimensions: tuple[Dimension, ...]
    unit: str | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """That of its arrays."""
        return tuple(dimension.length for dimension in self.dimensions)
