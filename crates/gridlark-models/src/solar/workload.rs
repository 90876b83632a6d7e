//! The columns of the benchmark: three climates, with scrambled suns, surfaces, aerosols and decks of cloud.

use std::array::from_fn;
use std::env;
use std::path::Path;

use gridlark::prelude::*;
use gridlark_io::{ReadError, SheetReader};

use super::physics::model_from;
use super::standard::{self, Air, LAYERS};
use super::variables::{BANDS, Variable};
use super::{Atmosphere, Tables};
use crate::reference_data::DATA_VARIABLE;

/// The columns repeat after so many.
pub const PERIOD: usize = 1 << 16;
/// The first 32 bits of the fractions of the square roots of the primes.
const SCRAMBLERS: [i64; 16] = [
    1779033703, 3144134277, 1013904242, 2773480762, 1359893119, 2600822924, 528734635, 1541459225, 3418070365,
    1654270250, 2438529370, 355462360, 1731405415, 2394180231, 3675008525, 1203062813,
];
/// In each band: the extinction relative to that of PAR, the albedo of single scattering, and the asymmetry factor.
const AEROSOL: [[f64; BANDS]; 3] = [
    [2.2, 1.9, 1.8, 1.5, 1.0, 0.6, 0.3, 0.2],
    [0.88, 0.89, 0.9, 0.92, 0.94, 0.93, 0.9, 0.8],
    [0.72, 0.71, 0.71, 0.7, 0.68, 0.64, 0.6, 0.56],
];
/// For the high, the middle and the low deck: how often it is there, its highest top, how far that varies, and its shape.
const DECKS: [(f64, i64, f64, &[f64]); 3] = [
    (0.4, 39, 4.0, &[0.31, 0.72, 1.0, 0.83, 0.42]),
    (0.3, 48, 5.0, &[0.58, 1.0, 0.47]),
    (0.5, 60, 8.0, &[0.39, 1.0, 0.78, 0.22]),
];

/// The columns that `gridlark bench solar` runs.
#[derive(Clone, Debug)]
pub struct Workload {
    climates: [Air; 3],
    tables: Tables,
    is_built_in: bool,
}

impl Workload {
    /// With NASA's tables and the AFGL atmospheres, if `GRIDLARK_REFERENCE_DATA` says where those are.
    pub fn find() -> Result<Self, ReadError> {
        let Some(folder) = env::var_os(DATA_VARIABLE).filter(|folder| !folder.is_empty()) else {
            return Ok(Self::built_in());
        };
        let folder = Path::new(&folder).join("solar");
        let [tropical, summer, winter] = ["tropical", "midlatitude_summer", "subarctic_winter"]
            .map(|name| read_air(&folder.join(format!("profiles/l72_{name}.csv"))));
        let tables = Tables::read(folder.join("coefficients"))?;
        Ok(Self { climates: [tropical?, summer?, winter?], tables, is_built_in: false })
    }

    /// With the fitted tables, and standard atmospheres.
    pub fn built_in() -> Self {
        Self { climates: [300.0, 294.0, 257.0].map(standard::air), tables: Tables::fitted(), is_built_in: true }
    }

    pub(super) fn is_built_in(&self) -> bool {
        self.is_built_in
    }

    /// Those that it is run with.
    pub fn tables(&self) -> &Tables {
        &self.tables
    }

    /// The [model](super::model), with the first `columns` as its initial state.
    pub fn model(&self, columns: usize) -> Model {
        model_from(columns, LAYERS, &self.tables, |model| self.variables(model))
    }

    /// The first `columns`, as a host model would have them.
    pub fn atmosphere(&self, columns: usize) -> gridlark::Result<Atmosphere<'static>> {
        let mut simulation = Program::compile(&self.model(columns), Device::reference())?.start()?;
        let add = |all: Atmosphere<'static>, it: Variable| Ok(all.with(it, simulation.read::<f64>(it.name())?));
        Variable::ALL.into_iter().try_fold(Atmosphere::new(columns, LAYERS), add)
    }

    fn variables(&self, model: &Model) -> [Real; Variable::COUNT] {
        let air: [Table; 4] = from_fn(|it| {
            let values: Vec<f64> = self.climates.iter().flat_map(|air| air[it].clone()).collect();
            model.table(&format!("climates_{it}"), [values.len() / 3, 3], &values)
        });
        let aerosol = model.table("aerosol", [BANDS, 3], AEROSOL.as_flattened());
        let number = (model.index(Axis::X) & (PERIOD as i64 - 1)) + 1;

        let (by_column, pressure, by_layer, by_band) = model.columns([Axis::Y, Axis::Z], |column| {
            let draws = SCRAMBLERS.map(|factor| (((number * factor) & 0xffff_ffff).to_real() + 0.5) / 2_f64.powi(32));
            let u = |j: usize| draws[j - 1];
            let air = |which: usize, k: Int| column.look_up(air[which], (k, (3.0 * u(1)).to_int())).to_f64();
            let [co2, layers, middle, low] = [400e-6, LAYERS as f64, 48.0, 56.0].map(|it| model.constant(it));
            let albedos =
                [(0.04, 0.3), (0.06, 0.3), (0.03, 0.45), (0.06, 0.45)].map(|(least, more)| least + more * u(4));
            let by_column = (0.05 + 0.95 * u(2), co2, albedos, [layers, middle, low]);

            let pressure = column.profile(Place::nodes_along(Axis::Y), |[k]| air(0, k).to_default_precision());
            let by_layer = column.profile(Place::cells_along(Axis::Y), |[k]| {
                let gases = [air(1, k), air(2, k) * (0.5 + 0.7 * u(3)), air(3, k)];
                (gases.map(Real::to_default_precision), clouds(k, &u))
            });
            let by_band = column.profile(Place::CELLS, |[k, band]| {
                let [above, below] = [k, k + 1].map(|level| air(0, level) / air(0, model.constant(LAYERS as i64)));
                let [above, below] = [above, below].map(|share| (share * share) * (share * share));
                let [extinction, albedo, asymmetry] = [0, 1, 2].map(|which| column.look_up(aerosol, (band, which)));
                let thickness = (0.02 + 0.38 * u(5)) * extinction.to_f64() * (below - above);
                [thickness.to_default_precision(), albedo, asymmetry]
            });
            (by_column, pressure, by_layer, by_band)
        });
        let ((mu0, co2, albedos, layers), (gases, clouds)) = (by_column, by_layer);
        let all = [&[mu0, co2][..], &albedos, &layers, &[pressure], &gases, &clouds, &by_band].concat();
        from_fn(|variable| all[variable])
    }
}

/// The cover in a layer, its four condensates, and their three radii. `u` gives the column's draws, counted from 1.
fn clouds(k: Int, u: &dyn Fn(usize) -> Real) -> [Real; 8] {
    let [high, middle, low] = from_fn(|deck| {
        let (chance, top, spread, shape) = DECKS[deck];
        let depth = k - top - (spread * u(15)).to_int();
        let peak = u(6 + deck).lt(chance).select((0.1 + 1.1 * u(9 + deck)).min(1.0), 0.0);
        (0..).zip(shape).fold(0.0 * peak, |cover, (layer, &share)| depth.eq(layer).select(share * peak, cover))
    });
    let within = |deck: Real, value: Real| deck.gt(0.0).select(value, 0.0);
    [
        high + middle + low,
        within(high, 2e-6 + 6e-5 * (u(12) * u(12))) + within(middle, 5e-6 + 3e-5 * u(13)),
        within(middle, 1e-5 + 1e-4 * (u(13) * u(13))) + within(low, 3e-5 + 4e-4 * (u(14) * u(14))),
        within(low, 1e-4 * u(14)),
        within(middle, 4e-5 * u(13)),
        within(high, 25.0 + 50.0 * u(16)) + within(middle, 50.0 + 40.0 * u(16)),
        within(middle, 8.0 + 6.0 * u(16)) + within(low, 6.0 + 10.0 * u(16)),
        middle.gt(0.0).select(100.0, 0.0),
    ]
}

fn read_air(path: &Path) -> Result<Air, ReadError> {
    const HEADINGS: [&str; 5] = ["p_bottom", "temperature", "humidity", "ozone", "p_top"];
    let (mut sheet, mut air) = (SheetReader::open(path, &HEADINGS)?, Air::default());
    let columns = HEADINGS.map(|heading| sheet.column(heading).expect("it is required"));
    while sheet.advance()? {
        if air[0].is_empty() {
            air[0].extend(sheet.number(columns[4])?);
        }
        air.iter_mut().zip(columns).try_for_each(|(values, it)| sheet.number(it).map(|value| values.extend(value)))?;
    }
    let is_whole = air.each_ref().map(Vec::len) == [LAYERS + 1, LAYERS, LAYERS, LAYERS];
    if is_whole {
        Ok(air)
    } else {
        Err(sheet.fault(sheet.row(), columns[0], format!("there should be {LAYERS} layers")))
    }
}
