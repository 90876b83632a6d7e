//! The amounts of the gases that absorb, in each layer and along the path to each level.

use gridlark::prelude::*;

use super::sky::Sky;
use crate::solar::variables::Variable;

pub struct Absorbers {
    /// For each layer: its thickness in hPa, the scaled water vapour in g/cm², and the ozone in cm-atm.
    pub amounts: LocalArray<[Real; 3]>,
    /// The same for the air above the first level.
    pub above: [Real; 3],
    /// For each level: the scaled thickness of the air above it, and the scaled water vapour in that.
    pub paths: LocalArray<[Real; 2]>,
}

impl Absorbers {
    pub fn new(sky: Sky) -> Self {
        let (column, zero) = (sky.column, sky.constant(0.0));
        let (amounts, paths) =
            (column.unset_array([sky.layers], [zero; 3]), column.unset_array([sky.layers + 1], [zero; 2]));
        let top = sky.at(Variable::Pressure, 0).max(0.001);
        let (above, scaled) = amounts_in(sky, sky.model.constant(0), [zero, top]);
        paths.set(0, [scaled, above[1]]);
        column.for_each(0..sky.layers, |k| {
            let (own, scaled) = amounts_in(sky, k, [k, k + 1].map(|level| sky.at(Variable::Pressure, level)));
            let [air, water] = paths.get(k);
            amounts.set(k, own);
            paths.set(k + 1, [air + scaled, water + own[1]]);
        });
        Self { amounts, above, paths }
    }
}

/// Between two pressures, in air like that of layer `k`. Also the thickness, scaled for the broadening of lines.
fn amounts_in(sky: Sky, k: Int, [top, bottom]: [Real; 2]) -> ([Real; 3], Real) {
    // Two pressures may round to the same in single precision.
    let thickness = (bottom - top).max(1e-20);
    let scaled = thickness * ((top + bottom) / 600.0).powf(0.8);
    let warmth = 1.0 + 0.00135 * (sky.at(Variable::Temperature, k) - 240.0);
    let water = 1.02 * sky.at(Variable::Humidity, k) * scaled * warmth + 1e-9;
    ([thickness, water, 1.02 * 466.7 * sky.at(Variable::Ozone, k) * thickness + 1e-8], scaled)
}
