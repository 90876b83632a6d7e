"""Heat spreads from a hot disc through a plate with insulated edges."""

import gridlark as gl

model = gl.Model(gl.Grid(x=1024, y=1024, spanning={"x": (-1, 1), "y": (-1, 1)}))
x, y = model.position()
temperature = model.state("temperature", gl.where(x * x + y * y < 0.01, 100.0, 0.0))

t = temperature.edges(gl.Edge.mirror())
laplacian = t.at(x=1) + t.at(x=-1) + t.at(y=1) + t.at(y=-1) - 4 * t
model.update(temperature, t + 0.2 * laplacian)

simulation = model.compile().start()
simulation.run(5000)
print(f"the peak has cooled to {simulation['temperature'].max():.3f}")
