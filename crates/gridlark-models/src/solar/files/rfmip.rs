//! A NetCDF file in the layout of the Radiative Forcing Model Intercomparison Project, whose skies are clear.
//!
//! It may be classic or NetCDF-4, and its levels may run either way. Values are unpacked by `scale_factor` and `add_offset`.
//! A gas is by mass if its unit says so, or if its `standard_name` is `specific_humidity`, `humidity_mixing_ratio` or a mass
//! fraction. Water vapour by mass is a specific humidity, unless it has the second of those names.

use std::ops::Range;
use std::path::Path;

use gridlark_io::{NetCdfReader, ReadError, map_in_order};

use super::profile::{Profile, Profiles, admit_value, quoted};
use super::units::{Measure, Unit, gases_by_mass};
use crate::solar::limits::{self, Limits};
use crate::solar::variables::{MAX_LAYERS, Variable};
use crate::solar::{Atmosphere, BadValue, Concern};

const ZENITH: &str = "solar_zenith_angle";
const IRRADIANCE: &str = "total_solar_irradiance";
const ALBEDO: &str = "surface_albedo";
const CO2: &str = "carbon_dioxide_GM";
const PRESSURE: &str = "pres_level";
const TEMPERATURE: &str = "temp_layer";
const WATER: &str = "water_vapor";
const OZONE: &str = "ozone";
const EXPERIMENTS: &str = "expt";

/// The file's names for the scheme's variables.
const NAMES: [(Variable, &str); 5] = [
    (Variable::Co2, CO2),
    (Variable::Pressure, PRESSURE),
    (Variable::Temperature, TEMPERATURE),
    (Variable::Humidity, WATER),
    (Variable::Ozone, OZONE),
];
/// About so many values of a variable are read at a time.
const CHUNK_VALUES: usize = 1 << 17;
/// A thread checks about so many layers at a time.
const JOB_LAYERS: usize = 1 << 14;

struct Rfmip {
    file: NetCdfReader,
    /// The name of the dimension that counts them.
    sites: String,
    layers: usize,
    /// Counted from 1.
    experiment: usize,
}

/// What has been read of a variable.
struct BySite {
    values: Vec<f64>,
    unit: Unit,
    /// From one site to the next, and from one of a site's values to the next.
    strides: [usize; 2],
    /// The values for each site.
    length: usize,
}

impl BySite {
    /// In the scheme's units.
    fn value(&self, site: usize, index: usize) -> f64 {
        self.unit.convert(self.values[site * self.strides[0] + index * self.strides[1]])
    }

    fn of_site(&self, site: usize) -> Vec<f64> {
        (0..self.length).map(|index| self.value(site, index)).collect()
    }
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
        let gas_units = [self.unit(WATER)?, self.unit(OZONE)?];
        let profile = |site: usize| {
            let at = site - sites.start;
            let [pressure, temperature, mut water, mut ozone] = vertical.each_ref().map(|all| all.of_site(at));
            gases_by_mass([&mut water, &mut ozone], gas_units);
            self.profile(site, by_site.each_ref().map(|all| all.value(at, 0)), [pressure, temperature, water, ozone])
        };
        let (step, mut profiles) = (JOB_LAYERS.div_ceil(self.layers), Vec::new());
        let job = |first: usize| (first..sites.end.min(first + step)).map(profile).collect::<Result<Vec<_>, _>>();
        map_in_order(sites.clone().step_by(step), job, |made| made.map(|made| profiles.extend(made)))?;
        Ok(profiles)
    }

    fn profile(&self, site: usize, own: [f64; 4], mut vertical: [Vec<f64>; 4]) -> Result<Profile, ReadError> {
        use Variable::*;
        let is_upside_down = vertical[0][0] > vertical[0][self.layers];
        vertical.iter_mut().filter(|_| is_upside_down).for_each(|values| values.reverse());
        let ([zenith, irradiance, albedo, co2], [pressure, temperature, water, ozone]) = (own, vertical);
        let complaint = |variable: &str, place: &str, what: &str| {
            let unit = match self.file.unit(variable) {
                Some(unit) => format!("its `units` are {}", quoted(&unit)),
                None => "it has no `units`".to_owned(),
            };
            self.file.fault(format!("`{variable}` at site {}{place}: {what} ({unit})", site + 1))
        };
        let mut warnings = Vec::new();
        let zenith = admit_value(ZENITH, zenith, limits::ZENITH_ANGLE, &mut warnings)
            .map_err(|what| complaint(ZENITH, "", &what))?;
        let mu0 = libm::cos(zenith.to_radians()).min(if zenith < 90.0 { 1.0 } else { 0.0 });
        let albedo =
            admit_value(ALBEDO, if mu0 > 0.0 { albedo } else { 0.0 }, Limits::of(AlbedoUvDirect), &mut warnings)
                .map_err(|what| complaint(ALBEDO, "", &what))?;

        let albedos = [AlbedoUvDirect, AlbedoUvDiffuse, AlbedoNirDirect, AlbedoNirDiffuse].map(|it| (it, vec![albedo]));
        let arrays = [(Mu0, vec![mu0]), (Co2, vec![co2]), (Pressure, pressure), (Temperature, temperature)];
        let arrays = arrays.into_iter().chain([(Humidity, water), (Ozone, ozone)]);
        let air = arrays.chain(albedos).fold(Atmosphere::new(1, self.layers), |air, (it, values)| air.with(it, values));

        let mut profile = Profile { name: format!("site_{:03}", site + 1), irradiance, air, warnings };
        profile.admit_irradiance(IRRADIANCE).map_err(|what| complaint(IRRADIANCE, "", &what))?;
        profile.admit_air().map_err(|BadValue { variable, layer, reason, .. }| {
            let count = variable.extent().count(self.layers);
            let place =
                layer.map(|it| format!(", index {} of {count}", if is_upside_down { count - it } else { it + 1 }));
            let what = format!("as `{}`, {reason}", variable.name());
            complaint(name_in_file(variable.name()), &place.unwrap_or_default(), &what)
        })?;
        for warning in &mut profile.warnings {
            if let Concern::RoundOff(name) = &mut warning.concern {
                *name = name_in_file(name);
            }
        }
        Ok(profile)
    }

    /// So many values for each site. It need not vary with the site or the experiment.
    fn variable(&self, variable: &str, sites: &Range<usize>, length: usize) -> Result<BySite, ReadError> {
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
        Ok(BySite { values: self.file.read(variable, &ranges)?, unit: self.unit(variable)?, strides, length })
    }

    fn unit(&self, variable: &str) -> Result<Unit, ReadError> {
        let text = self.file.unit(variable).unwrap_or_default();
        // The CF conventions give every gas the unit `1`, and say by its standard name what that is a ratio of.
        let meaning = self.file.attribute(variable, "standard_name").unwrap_or_default();
        let is_mixing_ratio = meaning == "humidity_mixing_ratio";
        let is_by_mass = is_mixing_ratio || meaning == "specific_humidity" || meaning.starts_with("mass_");
        let gas = |gas: Variable| Unit::of(gas, &text, Some(if is_by_mass { Measure::Mass } else { Measure::Moles }));
        let unit = match variable {
            ZENITH => Unit::parse(&text, &[Measure::Angle]),
            IRRADIANCE => Unit::parse(&text, &[Measure::Irradiance]),
            ALBEDO => Unit::of(Variable::AlbedoUvDirect, &text, None),
            PRESSURE => Unit::of(Variable::Pressure, if text.trim().is_empty() { "Pa" } else { &text }, None),
            TEMPERATURE => Unit::of(Variable::Temperature, &text, None),
            WATER if meaning == "relative_humidity" => Err("it is a relative humidity; convert it to kg/kg".to_owned()),
            WATER if is_mixing_ratio => gas(Variable::Humidity).map(Unit::of_mixing_ratio),
            WATER => gas(Variable::Humidity),
            OZONE => gas(Variable::Ozone),
            _ => gas(Variable::Co2),
        };
        unit.map_err(|what| self.file.fault(format!("`{variable}`: {what}")))
    }
}

fn name_in_file(name: &'static str) -> &'static str {
    NAMES.into_iter().find(|(variable, _)| variable.name() == name).map_or(name, |(_, in_file)| in_file)
}
