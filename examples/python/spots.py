"""Grow spots by reaction and diffusion. This is `examples/spots.rs` in Python, and each resumes the other's checkpoints."""

import argparse

import gridlark as gl


def laplacian(a: gl.Value) -> gl.Value:
    return a.at(x=1) + a.at(x=-1) + a.at(y=1) + a.at(y=-1) - 4 * a


def spots(cells: int, feed_rate: float) -> gl.Model:
    """Food is supplied everywhere, and a catalyst turns it into more of itself."""
    model = gl.Model(gl.Grid(x=cells, y=cells, periodic=True), "spots")
    seeds = model.random(0) < 0.01
    food = model.state("food", gl.where(seeds, 0.5, 1.0))
    catalyst = model.state("catalyst", gl.where(seeds, 1.0, 0.0))
    feed, kill = model.parameter("feed", feed_rate), model.parameter("kill", 0.062)

    reaction = food * catalyst * catalyst
    model.update(food, food + 0.16 * laplacian(food) - reaction + feed * (1 - food))
    model.update(catalyst, catalyst + 0.08 * laplacian(catalyst) + reaction - (feed + kill) * catalyst)
    model.output("total", catalyst.sum())
    return model


if __name__ == "__main__":
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--cells", type=int, default=256)
    parser.add_argument("--feed", type=float, default=0.03)
    own, others = parser.parse_known_args()
    gl.main(spots(own.cells, own.feed), steps=10_000, show=["catalyst", "total"], args=others)
