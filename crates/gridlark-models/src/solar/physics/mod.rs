//! The solar radiation scheme of Chou and Suarez, in the 8-band form of NASA's GEOS model.
//!
//! The grid has the columns along x, the layers along y from the top down, and the bands along z. Layer `k` lies between
//! the levels `k` and `k + 1`. All fluxes are fractions of that which enters at the top.

mod absorbers;
mod adding;
mod clouds;
mod coefficients;
mod eddington;
mod gases;
mod sky;
mod spectrum;

use gridlark::prelude::*;

use self::absorbers::Absorbers;
use self::clouds::Clouds;
pub(super) use self::clouds::LEAST_COVER;
use self::gases::Gases;
use self::sky::Sky;
use self::spectrum::Spectrum;
use super::variables::{BANDS, Extent, Flux, Variable};
use super::{Tables, tables::Lookup};

/// A model whose step finds the [`Flux`]es from the [`Variable`]s. All are states of those names. It starts with
/// dry, sunlit columns, so that tuning has work to time.
pub fn model(columns: usize, layers: usize, tables: &Tables) -> Model {
    model_from(columns, layers, tables, |model| {
        Variable::ALL.map(|variable| match variable {
            Variable::Pressure => {
                filled(model, Extent::Level, 1000.0 / layers as f64)
                    * model.index(Axis::Y).to_real().on(Place::nodes_along(Axis::Y))
            }
            Variable::Layers | Variable::FirstMiddleLayer | Variable::FirstLowLayer => {
                filled(model, Extent::Column, layers as f64)
            }
            Variable::Mu0 => filled(model, Extent::Column, 0.5),
            _ => filled(model, variable.extent(), variable.default().unwrap_or(0.0)),
        })
    })
}

/// Like [`model`], with other initial values.
pub(super) fn model_from(
    columns: usize,
    layers: usize,
    tables: &Tables,
    initial: impl FnOnce(&Model) -> [Real; Variable::COUNT],
) -> Model {
    let model = Model::new(Grid::new([columns, layers, BANDS]));
    let initial = initial(&model);
    let fields = Variable::ALL.map(|variable| model.state(variable.name(), initial[variable as usize]));
    let [direct, diffuse, weak, strong] =
        Lookup::ALL.map(|lookup| model.table(lookup.name(), lookup.shape(), tables.entries()[lookup as usize]));
    let (spectrum, particles) = (coefficients::spectral_points(&model), coefficients::cloud_optics(&model));

    model.contract_multiply_add(true);
    let is_sunlit = fields[Variable::Mu0 as usize].gt(0.0);
    let fluxes = model.columns_where(is_sunlit, [Axis::Y, Axis::Z], |column| {
        let sky = Sky { model: &model, column, fields: &fields, layers };
        let absorbers = Absorbers::new(sky);
        let clouds = Clouds::new(sky, &absorbers, particles, [direct, diffuse]);
        let sums = Spectrum { sky, absorbers: &absorbers, clouds: &clouds, points: spectrum }.sum_fluxes();
        Gases { sky, absorbers: &absorbers, weak, strong }.reduce(&sums, clouds.highest)
    });
    for (flux, value) in Flux::ALL.into_iter().zip(fluxes) {
        model.update(model.state(flux.name(), filled(&model, flux.extent(), 0.0)), value);
    }
    model
}

fn filled(model: &Model, extent: Extent, value: f64) -> Real {
    let columns = model.constant(value).on(Place::cells_along(Axis::X));
    match extent {
        Extent::Column => columns,
        Extent::Level => columns.on(Place::nodes_along(Axis::Y)),
        Extent::Layer => columns.on(Place::cells_along(Axis::Y)),
        Extent::Band => columns.on(Place::cells_along(Axis::Z)),
        Extent::LayerAndBand => columns.on(Place::CELLS),
    }
}
