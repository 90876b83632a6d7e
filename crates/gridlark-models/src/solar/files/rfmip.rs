//! A NetCDF file in the layout of the Radiative Forcing Model Intercomparison Project, whose skies are clear.

use std::ops::Range;
use std::path::Path;

use gridlark_io::{NetCdfReader, ReadError};

use super::{Profile, Profiles};
use crate::solar::variables::{MAX_LAYERS, Variable};
use crate::solar::{Atmosphere, BadValue};

const ZENITH: &str = "solar_zenith_angle";
const IRRADIANCE: &str = "total_solar_irradiance";
const ALBEDO: &str = "surface_albedo";
const CO2: &str = "carbon_dioxide_GM";
const PRESSURE: &str = "pres_level";
const TEMPERATURE: &str = "temp_layer";
const WATER: &str = "water_vapor";
const OZONE: &str = "ozone";
const EXPERIMENTS: &str = "expt";

/// In g/mol: dry air, water and ozone.
const MOLAR_MASSES: [f64; 3] = [28.9644, 18.01528, 47.9982];
/// About so many values of a variable are read at a time.
const CHUNK_VALUES: usize = 1 << 17;

struct Rfmip {
    file: NetCdfReader,
    /// The name of the dimension that counts them.
    sites: String,
    layers: usize,
    /// Counted from 1.
    experiment: usize,
}

pub fn open(path: &Path, experiment: usize) -> Result<Profiles, ReadError> {
    let file = NetCdfReader::open(path)?;
    let [(sites, count)] = &file.dimensions(ZENITH)?[..] else {
        return Err(file.fault(format!("`{ZENITH}` should have one dimension, which counts the sites")));
    };
    let vertical = file.dimensions(TEMPERATURE)?.into_iter().filter(|(name, _)| name != sites && name != EXPERIMENTS);
    // The others, such as a time, must have length 1.
    let vertical = vertical.max_by_key(|&(_, length)| length);
    let Some((_, layers @ 1..=MAX_LAYERS)) = vertical else {
        return Err(file.fault(format!("`{TEMPERATURE}` should have a dimension of 1 to {MAX_LAYERS} layers")));
    };
    let held = [CO2, TEMPERATURE, WATER, OZONE].map(|it| file.dimensions(it).unwrap_or_default()).concat();
    let held = held.into_iter().find(|(name, _)| name == EXPERIMENTS).map_or(1, |(_, length)| length);
    if experiment > held {
        return Err(file.fault(format!("it has no experiment {experiment}, only {held}")));
    }
    let (count, step, rfmip) =
        (*count, CHUNK_VALUES / layers, Rfmip { file, sites: sites.clone(), layers, experiment });
    let chunk = move |first: usize| match rfmip.read(first..count.min(first + step)) {
        Ok(profiles) => profiles.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    };
    Ok(Box::new((0..count).step_by(step).flat_map(chunk)))
}

impl Rfmip {
    fn read(&self, sites: Range<usize>) -> Result<Vec<Profile>, ReadError> {
        let read = |variable: &str, length: usize| self.variable(variable, &sites, length);
        let [zenith, irradiance, albedo, co2] = [ZENITH, IRRADIANCE, ALBEDO, CO2].map(|variable| read(variable, 1));
        let [temperature, water, ozone] = [TEMPERATURE, WATER, OZONE].map(|variable| read(variable, self.layers));
        let by_site = [zenith?, irradiance?, albedo?, co2?];
        let vertical = [read(PRESSURE, self.layers + 1)?, temperature?, water?, ozone?];
        let profile = |(at, site): (usize, usize)| {
            self.profile(site, by_site.each_ref().map(|all| all[at][0]), vertical.each_ref().map(|all| all[at].clone()))
        };
        sites.clone().enumerate().map(profile).collect()
    }

    fn profile(&self, site: usize, own: [f64; 4], mut vertical: [Vec<f64>; 4]) -> Result<Profile, ReadError> {
        use Variable::*;
        let is_upside_down = vertical[0][0] > vertical[0][self.layers];
        vertical.iter_mut().filter(|_| is_upside_down).for_each(|values| values.reverse());
        let ([zenith, irradiance, albedo, co2], [pressure, temperature, water, ozone]) = (own, vertical);
        let complaint = |variable: &str, place: &str, what: &str| {
            self.file.fault(format!("`{variable}` at site {}{place}: {what}", site + 1))
        };
        for (variable, value, most, unit) in [(ZENITH, zenith, 180.0, "degrees"), (IRRADIANCE, irradiance, 1e9, "W/m²")]
        {
            if !(0.0..=most).contains(&value) {
                return Err(complaint(variable, "", &format!("{value:?} should be from 0 to {most} {unit}")));
            }
        }

        // The file has moles for each mole of dry air.
        let [dry, of_water, of_ozone] = MOLAR_MASSES;
        let share = |gas: &[f64], molar_mass: f64| -> Vec<f64> {
            gas.iter().zip(&water).map(|(gas, water)| gas * molar_mass / (dry + water * of_water)).collect()
        };
        let mu0 = libm::cos(zenith.to_radians()).min(if zenith < 90.0 { 1.0 } else { 0.0 });
        let albedos = [AlbedoUvDirect, AlbedoUvDiffuse, AlbedoNirDirect, AlbedoNirDiffuse].map(|it| (it, vec![albedo]));
        let arrays = [(Mu0, vec![mu0]), (Co2, vec![co2]), (Pressure, pressure), (Temperature, temperature)];
        let arrays = arrays.into_iter().chain([(Humidity, share(&water, of_water)), (Ozone, share(&ozone, of_ozone))]);
        let air = arrays.chain(albedos).fold(Atmosphere::new(1, self.layers), |air, (it, values)| air.with(it, values));

        let profile = Profile { name: format!("site_{:03}", site + 1), irradiance, air };
        profile.check().map_err(|BadValue { variable, layer, reason, .. }| {
            let names =
                [(Co2, CO2), (Pressure, PRESSURE), (Temperature, TEMPERATURE), (Humidity, WATER), (Ozone, OZONE)];
            let name = names.into_iter().find(|&(it, _)| it == variable).map_or(ALBEDO, |(_, name)| name);
            let count = variable.extent().count(self.layers);
            let place =
                layer.map(|it| format!(", index {} of {count}", if is_upside_down { count - it } else { it + 1 }));
            complaint(name, &place.unwrap_or_default(), &format!("as `{}`, {reason}", variable.name()))
        })?;
        Ok(profile)
    }

    /// So many values for each site, in the scheme's units. It need not vary with the site or the experiment.
    fn variable(&self, variable: &str, sites: &Range<usize>, length: usize) -> Result<Vec<Vec<f64>>, ReadError> {
        let (mut ranges, mut strides, mut found, mut stride) = (Vec::new(), [None; 2], 1, 1);
        for (dimension, size) in self.file.dimensions(variable)?.into_iter().rev() {
            let (range, own_stride) = match dimension.as_str() {
                EXPERIMENTS => (self.experiment - 1..self.experiment, None),
                name if name == self.sites => (sites.clone(), Some(&mut strides[0])),
                _ => {
                    found = size.saturating_mul(found);
                    (0..size, Some(&mut strides[1]).filter(|_| size > 1))
                }
            };
            if own_stride.is_some_and(|own| own.replace(stride).is_some()) {
                return Err(self.file.fault(format!("`{variable}` has two dimensions of sites, or two of layers")));
            }
            stride = range.len().saturating_mul(stride);
            ranges.insert(0, range);
        }
        let strides = strides.map(Option::unwrap_or_default);
        if found != length {
            return Err(self
                .file
                .fault(format!("`{variable}` has {found} values for each site, but should have {length}")));
        }
        let (values, factor) = (self.file.read(variable, &ranges)?, self.factor(variable)?);
        let of_site =
            |site: usize| (0..length).map(|it| factor * values[site * strides[0] + it * strides[1]]).collect();
        Ok((0..sites.len()).map(of_site).collect())
    }

    /// What takes a variable to the scheme's unit. RFMIP gives that of a gas as a number, such as `1.e-6`.
    fn factor(&self, variable: &str) -> Result<f64, ReadError> {
        let unit = self.file.unit(variable).unwrap_or_default();
        let factor = match (variable, unit.trim().to_lowercase().as_str()) {
            (PRESSURE, "pa" | "") => Some(0.01),
            (PRESSURE, "hpa" | "mb" | "mbar") | (TEMPERATURE, "k" | "kelvin" | "") => Some(1.0),
            (ZENITH, "degree" | "degrees" | "deg" | "") | (IRRADIANCE, _) | (ALBEDO, _) => Some(1.0),
            (CO2 | WATER | OZONE, "mol/mol" | "mol mol-1" | "") => Some(1.0),
            (CO2 | WATER | OZONE, "ppm" | "ppmv") => Some(1e-6),
            (CO2 | WATER | OZONE, number) => number.parse().ok(),
            _ => None,
        };
        factor
            .ok_or_else(|| self.file.fault(format!("`{variable}` is in `{unit:.40}`, which is not its unit in RFMIP")))
    }
}
