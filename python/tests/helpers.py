import numpy as np

import gridlark as gl


def start(model, device="reference", **placement):
    return model.compile(device, **placement).start()


def computed(model, value, device="reference"):
    model.output("computed", value)
    return start(model, device)["computed"]


def model_of(array, **grid):
    """A model on the grid of `array`, and a state `u` that holds it."""
    model = gl.Model(gl.Grid(**dict(zip("xyz", np.shape(array)[::-1], strict=False)), **grid))
    return model, model.state("u", array)


def diffusion(side=48):
    """All the tests that use it share its kernels."""
    model, u = model_of(np.random.default_rng(0).random((side - 8, side)), periodic=True)
    laplacian = u.at(x=1) + u.at(x=-1) + u.at(y=1) + u.at(y=-1) - 4 * u
    model.update(u, u + model.parameter("rate", 0.2) * laplacian)
    model.output("total", u.sum())
    return model


def diffused(u, steps=1, rate=0.2):
    for _ in range(steps):
        u = u + rate * (np.roll(u, -1, 1) + np.roll(u, 1, 1) + np.roll(u, -1, 0) + np.roll(u, 1, 0) - 4 * u)
    return u


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)
