//! What goes into the scheme, and what comes out.

/// Four of ultraviolet, one of photosynthetically active light, and three of near infrared.
///
/// In µm, the first is 0.225–0.285, and the second is 0.175–0.225 with 0.285–0.3. The others begin at 0.3, 0.325, 0.4, 0.69,
/// 1.22 and 2.27.
pub const BANDS: usize = 8;
/// More than any model has, and few enough that a column fits any device.
pub(super) const MAX_LAYERS: usize = 10_000;
/// In m/s².
pub(super) const GRAVITY: f64 = 9.80665;
/// That of dry air at constant pressure, in J/(kg K).
const HEAT_CAPACITY: f64 = 1004.683;

/// What an array varies with, besides the column. The column runs fastest, and the band slowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Extent {
    /// Nothing.
    Column,
    /// The level, from the top down. There is one more than there are layers.
    Level,
    /// The layer, from the top down.
    Layer,
    /// The band.
    Band,
    /// Both.
    LayerAndBand,
}

impl Extent {
    /// The values for each column.
    pub fn count(self, layers: usize) -> usize {
        self.lengths(layers).iter().product()
    }

    /// The level or layer, and the band, that a row of an array is for.
    pub(super) fn layer_and_band(self, row: usize, layers: usize) -> (Option<usize>, Option<usize>) {
        match self {
            Self::Column => (None, None),
            Self::Band => (None, Some(row)),
            Self::Level | Self::Layer => (Some(row), None),
            Self::LayerAndBand => (Some(row % layers), Some(row / layers)),
        }
    }

    /// The row for a level or layer in a band, or for the last one if there are too few `layers`.
    pub(super) fn nearest_row(self, layer: usize, band: Option<usize>, layers: usize) -> usize {
        band.unwrap_or(0) * layers + layer.min(if self == Self::Level { layers } else { layers - 1 })
    }

    /// Those of the indices after the column.
    #[doc(hidden)]
    pub fn lengths(self, layers: usize) -> Vec<usize> {
        match self {
            Self::Column => Vec::new(),
            Self::Level => vec![layers + 1],
            Self::Layer => vec![layers],
            Self::Band => vec![BANDS],
            Self::LayerAndBand => vec![layers, BANDS],
        }
    }
}

macro_rules! named_arrays {
    ($(#[doc = $about:literal] $list:ident { $($(#[doc = $doc:literal])+ $item:ident = $name:literal by $extent:ident,)+ })+) => {$(
        #[doc = $about]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum $list {
            $($(#[doc = $doc])+ $item,)+
        }

        impl $list {
            pub(super) const COUNT: usize = [$($name),+].len();
            #[doc(hidden)]
            pub const ALL: [Self; Self::COUNT] = [$(Self::$item),+];

            /// That of its state in the [model](super::model).
            pub fn name(self) -> &'static str {
                [$($name),+][self as usize]
            }

            /// The shape of its array.
            pub fn extent(self) -> Extent {
                [$(Extent::$extent),+][self as usize]
            }
        }
    )+};
}

named_arrays! {
    /// An input of the scheme. The first six are required, and so are the four from `Pressure` on.
    Variable {
        /// The cosine of the sun's zenith angle. At or below zero it is night, and all fluxes are zero.
        Mu0 = "mu0" by Column,
        /// In mol/mol: 400 ppm is 4e-4.
        Co2 = "co2" by Column,
        /// The surface's albedo for the sun's beam, in the first five bands.
        AlbedoUvDirect = "albedo_uv_direct" by Column,
        /// That for diffuse light.
        AlbedoUvDiffuse = "albedo_uv_diffuse" by Column,
        /// That for the sun's beam, in the near infrared.
        AlbedoNirDirect = "albedo_nir_direct" by Column,
        /// That for diffuse light.
        AlbedoNirDiffuse = "albedo_nir_diffuse" by Column,
        /// How many layers this column has. By default it has all. Its fluxes at any further levels are zero.
        Layers = "layers" by Column,
        /// Where the middle group of clouds starts, counted from 1 at the top. By default that is the first layer whose
        /// top is at 400 hPa or more.
        FirstMiddleLayer = "first_middle_layer" by Column,
        /// Likewise for the low group, and 700 hPa.
        FirstLowLayer = "first_low_layer" by Column,
        /// In hPa.
        Pressure = "pressure" by Level,
        /// In K.
        Temperature = "temperature" by Layer,
        /// The specific humidity, in kg/kg.
        Humidity = "humidity" by Layer,
        /// In kg/kg.
        Ozone = "ozone" by Layer,
        /// From 0 to 1. By default it is 1 in layers that have condensate, and 0 in the others.
        CloudFraction = "cloud_fraction" by Layer,
        /// Ice inside the cloudy part of the layer, in kg/kg. By default there is none.
        QIce = "q_ice" by Layer,
        /// Likewise for droplets.
        QLiquid = "q_liquid" by Layer,
        /// Likewise for rain.
        QRain = "q_rain" by Layer,
        /// Likewise for snow.
        QSnow = "q_snow" by Layer,
        /// The effective radius of the ice in µm, by default 50. Where it is zero, the ice does not count.
        RIce = "r_ice" by Layer,
        /// Likewise for droplets, by default 10.
        RLiquid = "r_liquid" by Layer,
        /// Likewise for snow, by default 100.
        RSnow = "r_snow" by Layer,
        /// The optical thickness of the aerosol, by default 0.
        AerTau = "aer_tau" by LayerAndBand,
        /// Its albedo of single scattering, by default 0.9.
        AerSsa = "aer_ssa" by LayerAndBand,
        /// Its asymmetry factor, by default 0.7.
        AerG = "aer_g" by LayerAndBand,
    }

    /// A result of the scheme, as a fraction of the flux that enters the atmosphere: the solar irradiance times `mu0`.
    Flux {
        /// Downward less upward.
        NetAll = "net_all" by Level,
        /// The same without the clouds.
        NetClear = "net_clear" by Level,
        /// Upward.
        UpAll = "up_all" by Level,
        /// The same without the clouds.
        UpClear = "up_clear" by Level,
        /// Downward less upward, at the surface.
        NetBand = "net_band" by Band,
        /// The sun's beam at the surface.
        DirectBand = "direct_band" by Band,
        /// The diffuse light that reaches the surface.
        DiffuseBand = "diffuse_band" by Band,
    }
}

impl Variable {
    /// What it is if it is left out, unless that depends on the column.
    pub(super) fn default(self) -> Option<f64> {
        match self {
            Self::CloudFraction | Self::QIce | Self::QLiquid | Self::QRain | Self::QSnow | Self::AerTau => Some(0.0),
            Self::RIce => Some(50.0),
            Self::RLiquid => Some(10.0),
            Self::RSnow => Some(100.0),
            Self::AerSsa => Some(0.9),
            Self::AerG => Some(0.7),
            _ => None,
        }
    }

    pub(super) fn is_required(self) -> bool {
        self.default().is_none() && !matches!(self, Self::Layers | Self::FirstMiddleLayer | Self::FirstLowLayer)
    }
}

/// In K/day, for a layer that is `thickness` hPa thick and absorbs so many W/m².
pub fn heating_rate(absorbed: f64, thickness: f64) -> f64 {
    absorbed * GRAVITY * 86400.0 / (HEAT_CAPACITY * 100.0 * thickness)
}
