//! The units that a file may give its variables in, and what takes each to the scheme's own.

use crate::solar::Variable;

/// In g/mol.
const DRY_AIR: f64 = 28.9644;
const WATER: f64 = 18.01528;
const OZONE: f64 = 47.9982;
const CO2: f64 = 44.0095;

/// What a unit measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Number,
    Percent,
    Angle,
    Irradiance,
    Pressure,
    Temperature,
    Length,
    /// Moles for each mole of dry air.
    Moles,
    /// A share of the moist air's mass.
    Mass,
}

/// Each unit, with the factor and the offset that take it to the first of its measure. Spellings that
/// [`normal_form`] makes alike are listed once.
const UNITS: [(Measure, f64, f64, &[&str]); 31] = {
    use Measure::*;
    [
        (Number, 1.0, 0.0, &["", "-", "~", "0-1", "fraction", "none", "dimensionless", "unitless"]),
        (Percent, 0.01, 0.0, &["%", "percent"]),
        (Angle, 1.0, 0.0, &["degrees", "arc degree", "angular degree"]),
        (Angle, 180.0 / std::f64::consts::PI, 0.0, &["rad", "radian", "radians"]),
        (Irradiance, 1.0, 0.0, &["W m-2", "J m-2 s-1", "J s-1 m-2"]),
        (Irradiance, 1e3, 0.0, &["kW m-2"]),
        (Irradiance, 1e-3, 0.0, &["mW m-2", "erg cm-2 s-1", "erg s-1 cm-2"]),
        (Irradiance, 10.0, 0.0, &["mW cm-2"]),
        (Pressure, 1.0, 0.0, &["hPa", "mb", "mbar"]),
        (Pressure, 0.01, 0.0, &["Pa", "N m-2"]),
        (Pressure, 10.0, 0.0, &["kPa"]),
        (Pressure, 1e3, 0.0, &["bar"]),
        (Pressure, 1013.25, 0.0, &["atm"]),
        (Temperature, 1.0, 0.0, &["K", "degK"]),
        (Temperature, 1.0, 273.15, &["degC", "C"]),
        (Temperature, 5.0 / 9.0, 459.67 * 5.0 / 9.0, &["degF", "F"]),
        (Length, 1.0, 0.0, &["um", "micron", "microns"]),
        (Length, 1e-3, 0.0, &["nm"]),
        (Length, 1e3, 0.0, &["mm"]),
        (Length, 1e4, 0.0, &["cm"]),
        (Length, 1e6, 0.0, &["m"]),
        (Moles, 1.0, 0.0, &["mol/mol", "m3/m3", "v/v", "vmr", "ppv", "mole fraction"]),
        (Moles, 1e-3, 0.0, &["mmol/mol"]),
        (Moles, 1e-6, 0.0, &["ppmv", "ppm", "umol/mol"]),
        (Moles, 1e-9, 0.0, &["ppbv", "ppb", "nmol/mol"]),
        (Moles, 1e-12, 0.0, &["pptv", "pmol/mol"]),
        (Mass, 1.0, 0.0, &["kg/kg", "g/g", "mmr"]),
        (Mass, 1e-3, 0.0, &["g/kg"]),
        (Mass, 1e-6, 0.0, &["mg/kg", "ug/g", "ppmm", "ppmw"]),
        (Mass, 1e-9, 0.0, &["ug/kg", "ng/g", "ppbm", "ppbw"]),
        (Mass, 1e-12, 0.0, &["ng/kg"]),
    ]
};

/// Words and signs, with what stands for them in the table. Their plurals are the same.
const SYMBOLS: [(&str, &str); 22] = [
    (" per ", "/"),
    ("hecto", "h"),
    ("kilo", "k"),
    ("milli", "m"),
    ("micromet", "umet"),
    ("µ", "u"),
    ("μ", "u"),
    ("watt", "w"),
    ("meter", "m"),
    ("metre", "m"),
    ("gram", "g"),
    ("mole", "mol"),
    ("pascal", "pa"),
    ("bar", "bar"),
    ("degree", "deg"),
    ("°", "deg"),
    ("kelvin", "k"),
    ("celsius", "c"),
    ("fahrenheit", "f"),
    ("⁻", "-"),
    ("¹", "1"),
    ("²", "2"),
];

/// The unit of one variable in a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    measure: Measure,
    factor: f64,
    offset: f64,
}

impl Unit {
    /// The scheme's own, of a measure.
    pub const fn plain(measure: Measure) -> Self {
        Self { measure, factor: 1.0, offset: 0.0 }
    }

    /// A unit of one of the `measures`, or else the complaint. It may start with a number, as RFMIP's `1.e-6` does. The
    /// first measure is that of a blank, and of a bare number where that can be a ratio.
    pub fn parse(text: &str, measures: &[Measure]) -> Result<Self, String> {
        let (text, usual) = (text.trim(), measures[0]);
        if text.is_empty() {
            return Ok(Self::plain(usual));
        }
        let (first, rest) = text.split_once(' ').unwrap_or((text, ""));
        let power_of_ten = ["10^", "10**"].iter().find_map(|it| Some(format!("1e{}", first.strip_prefix(it)?)));
        let number =
            power_of_ten.as_deref().unwrap_or(first).parse().ok().filter(|it: &f64| it.is_normal() && *it > 0.0);
        let (number, name) = number.map_or((1.0, normal_form(text)), |number| (number, normal_form(rest)));

        let found = UNITS.iter().find(|(.., spellings)| spellings.iter().any(|it| normal_form(it) == name));
        let is_ratio = matches!(usual, Measure::Number | Measure::Moles | Measure::Mass);
        let unit = found.and_then(|&(measure, factor, offset, _)| {
            let measure = if measure == Measure::Number && is_ratio { usual } else { measure };
            measures.contains(&measure).then_some(Self { measure, factor: number * factor, offset })
        });
        unit.ok_or_else(|| {
            let known = UNITS.iter().filter(|(measure, ..)| measures.contains(measure));
            let known: Vec<&str> = known.map(|(.., names)| if names[0].is_empty() { "1" } else { names[0] }).collect();
            let text = text.escape_debug().to_string();
            format!("`{text:.40}` is not a unit that it can have; convert it to one of {}", known.join(", "))
        })
    }

    /// That of one of the scheme's variables. `usual` is the measure of a gas for which the unit does not say.
    pub fn of(variable: Variable, text: &str, usual: Option<Measure>) -> Result<Self, String> {
        use Measure::{Length, Mass, Moles, Number, Percent};
        use Variable::*;
        match variable {
            Pressure => Self::parse(text, &[Measure::Pressure]),
            Temperature => Self::parse(text, &[Measure::Temperature]),
            RIce | RLiquid | RSnow => Self::parse(text, &[Length]),
            QIce | QLiquid | QRain | QSnow => Self::parse(text, &[Mass]),
            // A humidity in % is nearly always a relative one.
            Humidity | Ozone => Self::parse(text, &[usual.unwrap_or(Mass), Mass, Moles]),
            Co2 => Self::parse(text, &[usual.unwrap_or(Moles), Mass, Moles, Percent]).map(|it| it.in_moles(CO2)),
            Mu0 | Layers | FirstMiddleLayer | FirstLowLayer | AerTau => Self::parse(text, &[Number]),
            AlbedoUvDirect | AlbedoUvDiffuse | AlbedoNirDirect | AlbedoNirDiffuse | CloudFraction | AerSsa | AerG => {
                Self::parse(text, &[Number, Percent])
            }
        }
    }

    /// For water vapour whose mass is set against that of the dry air alone.
    pub fn of_mixing_ratio(self) -> Self {
        self.in_moles(WATER)
    }

    fn in_moles(self, molar_mass: f64) -> Self {
        let factor = if self.measure == Measure::Mass { self.factor * DRY_AIR / molar_mass } else { self.factor };
        Self { measure: Measure::Moles, factor, ..self }
    }

    /// To the scheme's unit, except that water vapour and ozone still need [`gases_by_mass`].
    pub fn convert(self, value: f64) -> f64 {
        self.factor * value + self.offset
    }
}

/// Turns converted water vapour and ozone into shares of the moist air's mass, if they are in moles.
pub fn gases_by_mass([water, ozone]: [&mut [f64]; 2], units: [Unit; 2]) {
    let [is_water_in_moles, is_ozone_in_moles] = units.map(|unit| unit.measure == Measure::Moles);
    for (water, ozone) in water.iter_mut().zip(ozone) {
        let moist_air = if is_water_in_moles { DRY_AIR + *water * WATER } else { DRY_AIR / (1.0 - *water) };
        if is_water_in_moles {
            *water = *water * WATER / moist_air;
        }
        if is_ozone_in_moles {
            *ozone = *ozone * OZONE / moist_air;
        }
    }
}

/// One spelling for `W/m^2`, `W m**-2`, `W.m⁻²` and `watts per meter2`.
fn normal_form(unit: &str) -> String {
    let shorten =
        |text: String, (word, symbol): &(&str, &str)| text.replace(&format!("{word}s"), word).replace(word, symbol);
    let mut text = SYMBOLS.iter().fold(unit.to_lowercase(), shorten);
    text.retain(|it| !it.is_whitespace() && !"*^.·_(){}".contains(it));
    let divisor = |part: &str| match part.find(|it: char| it.is_ascii_digit()) {
        Some(power) => format!("{}-{}", &part[..power], &part[power..]),
        None => format!("{part}-1"),
    };
    text.split('/').enumerate().map(|(at, part)| if at == 0 { part.to_owned() } else { divisor(part) }).collect()
}

#[test]
fn no_spelling_has_two_meanings() {
    let mut forms: Vec<String> = UNITS.iter().flat_map(|(.., names)| names.iter().map(|it| normal_form(it))).collect();
    forms.sort();
    assert_eq!(forms.windows(2).find(|pair| pair[0] == pair[1]), None);
}

#[test]
fn units_are_known_however_they_are_spelt() {
    use Measure::*;
    for (measure, value, expected, spellings) in [
        (Irradiance, 1361.0, 1361.0, "W m-2|W/m^2|W m**-2|W/m2|W.m-2|W m⁻²|W/m²|Wm-2|watts/meter2|J/m2/s|W m^{-2}"),
        (Irradiance, 1.361, 1361.0, "kW m-2|kW/m2|kilowatt per metre2|1e3 W m-2|10^3 W/m2"),
        (Pressure, 850.0, 850.0, "hPa|millibars|millibar|mb|mbar|MB|hectopascals|100 Pa|"),
        (Pressure, 85000.0, 850.0, "Pa|pascal|Pascals|N/m2"),
        (Temperature, -40.0, 233.15, "degC|°C|deg_C|degrees_Celsius|Celsius|degree C|degF|degrees Fahrenheit"),
        (Temperature, 250.0, 250.0, "K|kelvin|Kelvins|degrees_K"),
        (Angle, std::f64::consts::FRAC_PI_6, 30.0, "rad|radians"),
        (Angle, 30.0, 30.0, "degree|degrees|deg|°|arc_degree"),
        (Length, 10.0, 10.0, "um|µm|μm|microns|micrometers|1e-6 m"),
        (Mass, 2e-4, 2e-4, "kg kg-1|kg kg**-1|kg/kg|kg kg^-1|1|kilograms per kilogram"),
        (Mass, 0.2, 2e-4, "g/kg|g kg-1|1e-3|0.001 kg/kg"),
        (Moles, 400.0, 4e-4, "ppmv|ppm|1.e-6|µmol mol-1|1e-6 mole/mole|10**-6"),
        (Number, 0.3, 0.3, "1|(0 - 1)|-|fraction|None"),
    ] {
        for text in spellings.split('|') {
            let found = Unit::parse(text, &[measure]).unwrap().convert(value);
            assert!((found / expected - 1.0).abs() < 1e-14, "{text}: {found}");
        }
    }
    for (measure, text) in [(Irradiance, "W"), (Irradiance, "1"), (Irradiance, "W m2"), (Mass, "g m-3"), (Mass, "0")] {
        assert!(Unit::parse(text, &[measure]).is_err(), "{text}");
    }
}
