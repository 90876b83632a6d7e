//! The fluxes and the heating of each column, as three tables or one NetCDF file.

use std::path::Path;

use gridlark_io::{NetCdfWriter, RecordLayout, SheetWriter, WriteError};

use super::profile::Profile;
use crate::solar::Fluxes;
use crate::solar::variables::{BANDS, Flux, Variable, heating_rate};

const BY_LEVEL: [(Flux, &str); 4] = [
    (Flux::NetAll, "net downward flux"),
    (Flux::NetClear, "net downward flux without clouds"),
    (Flux::UpAll, "upward flux"),
    (Flux::UpClear, "upward flux without clouds"),
];
const BY_BAND: [(Flux, &str); 3] = [
    (Flux::NetBand, "net flux at the surface"),
    (Flux::DirectBand, "direct flux at the surface"),
    (Flux::DiffuseBand, "diffuse flux at the surface"),
];
const BY_REGION: [&str; 6] = ["uv_direct", "uv_diffuse", "par_direct", "par_diffuse", "nir_direct", "nir_diffuse"];
const HEATING: [(&str, &str); 2] = [("heating_all", "heating rate"), ("heating_clear", "heating rate without clouds")];

/// The results of one column. Fluxes are fractions of that which enters.
pub struct Outcome<'a> {
    pub profile: &'a Profile,
    pub pressures: &'a [f64],
    /// As in [`BY_LEVEL`].
    pub levels: [Vec<f64>; 4],
    /// As in [`BY_REGION`], and then [`BY_BAND`].
    pub surface: Vec<f64>,
    /// In K/day, as in [`HEATING`].
    pub heating: [Vec<f64>; 2],
}

pub enum Results {
    Sheets(Box<[SheetWriter; 3]>),
    /// With the most layers of any column.
    NetCdf(NetCdfWriter, usize),
}

impl<'a> Outcome<'a> {
    pub fn new(profile: &'a Profile, fluxes: &Fluxes, column: usize) -> Self {
        let pressures = profile.air.get(Variable::Pressure).expect("it is required");
        let levels = BY_LEVEL.map(|(flux, _)| fluxes.of_column(flux, column)[..pressures.len()].to_vec());
        let bands = BY_BAND.map(|(flux, _)| fluxes.of_column(flux, column));
        let regions =
            [0..4, 4..5, 5..BANDS].map(|region| [1, 2].map(|it| bands[it][region.clone()].iter().sum::<f64>()));
        let heating = [0, 1].map(|sky| {
            let of =
                |(net, ends): (&[f64], &[f64])| heating_rate(profile.incoming() * (net[0] - net[1]), ends[1] - ends[0]);
            levels[sky].windows(2).zip(pressures.windows(2)).map(of).collect()
        });
        Self { profile, pressures, surface: [regions.as_flattened(), &bands.concat()].concat(), levels, heating }
    }
}

impl Results {
    pub const SHEETS: [&str; 3] = ["levels.csv", "surface.csv", "heating.csv"];
    pub const NETCDF: &str = "solar.nc";

    pub fn sheets(folder: &Path) -> Result<Self, WriteError> {
        let of_bands = BY_BAND.iter().flat_map(|(flux, _)| (1..=BANDS).map(|band| format!("{}_{band}", flux.name())));
        let headings: [Vec<String>; 3] = [
            ["level", "pressure"].into_iter().chain(BY_LEVEL.map(|(flux, _)| flux.name())).map(str::to_owned).collect(),
            BY_REGION.map(str::to_owned).into_iter().chain(of_bands).collect(),
            ["layer", HEATING[0].0, HEATING[1].0].map(str::to_owned).into(),
        ];
        let [levels, surface, heating] = [0, 1, 2].map(|it| {
            SheetWriter::create(folder.join(Self::SHEETS[it]), &[&["name".to_owned()], &headings[it][..]].concat())
        });
        Ok(Self::Sheets(Box::new([levels?, surface?, heating?])))
    }

    pub fn netcdf(
        folder: &Path,
        layers: usize,
        name_bytes: usize,
        attributes: &[(&'static str, String)],
    ) -> Result<Self, WriteError> {
        let (level, layer, band) = ([("level", layers + 1)], [("layer", layers)], [("band", BANDS)]);
        let mut layout = RecordLayout::new("column", name_bytes)
            .variable("incoming", "W m-2", "downward flux at the top of the atmosphere", &[])
            .variable("pressure", "hPa", "pressure, from the top down", &level);
        layout = BY_LEVEL.iter().fold(layout, |it, (flux, about)| it.variable(flux.name(), "W m-2", about, &level));
        layout =
            BY_REGION.iter().fold(layout, |it, name| it.variable(name, "W m-2", "downward flux at the surface", &[]));
        layout = BY_BAND.iter().fold(layout, |it, (flux, about)| it.variable(flux.name(), "W m-2", about, &band));
        layout = HEATING.iter().fold(layout, |it, (name, about)| it.variable(name, "K day-1", about, &layer));
        layout = attributes.iter().fold(layout, |it, (name, text)| it.attribute(name, text));
        Ok(Self::NetCdf(NetCdfWriter::create(folder.join(Self::NETCDF), &layout)?, layers))
    }

    pub fn add(
        &mut self,
        Outcome { profile, pressures, levels, surface, heating }: &Outcome,
    ) -> Result<(), WriteError> {
        match self {
            Self::Sheets(sheets) => {
                for (level, &pressure) in pressures.iter().enumerate() {
                    let [net, net_clear, up, up_clear] = levels.each_ref().map(|fluxes| fluxes[level]);
                    sheets[0].add_row(&profile.name, &[level + 1], &[pressure, net, net_clear, up, up_clear])?;
                }
                sheets[1].add_row(&profile.name, &[], surface)?;
                let row = |layer: usize| heating.each_ref().map(|rates| rates[layer]);
                (0..profile.layers()).try_for_each(|it| sheets[2].add_row(&profile.name, &[it + 1], &row(it)))
            }
            Self::NetCdf(file, layers) => {
                let (incoming, padding) = (profile.incoming(), vec![f64::NAN; *layers - profile.layers()]);
                let mut values = [&[incoming], *pressures, &padding].concat();
                levels
                    .iter()
                    .for_each(|fluxes| values.extend(fluxes.iter().chain(&padding).map(|flux| incoming * flux)));
                values.extend(surface.iter().map(|flux| incoming * flux));
                heating.iter().for_each(|rates| values.extend(rates.iter().chain(&padding)));
                file.add(&profile.name, &values)
            }
        }
    }

    pub fn finish(self) -> Result<(), WriteError> {
        match self {
            Self::Sheets(sheets) => sheets.into_iter().try_for_each(SheetWriter::finish),
            Self::NetCdf(file, _) => file.finish(),
        }
    }
}
