//! What one layer reflects and transmits, in the delta-Eddington approximation of Joseph, Wiscombe and Weinman (1976).
//!
//! The usual formulas are in albedos and asymmetry factors, which are quotients. Here each is multiplied through by the
//! scaled optical thickness, so that one division is left.

use gridlark::prelude::*;

use super::sky::Sky;

/// Diffuse light counts as a beam at 53°.
const DIFFUSE_COSINE: f64 = 0.602;
/// The albedo of single scattering is raised by this, but stays that far below 1.
const ALBEDO_GUARDS: [f64; 2] = [1e-8, 1.0 - 0.999999];
/// Where λμ is this near to 1, NASA's code moves the cosine by that much.
const RESONANCE: [f64; 2] = [0.5e-8, 0.001];

/// A layer's optical thickness, in its two parts.
#[derive(Clone, Copy)]
pub struct Medium {
    pub absorption: Real,
    pub scattering: Real,
}

/// The direction of some light.
#[derive(Clone, Copy)]
pub struct Beam {
    cosine: Real,
    secant: Real,
    shifted: [Real; 2],
}

/// Of direct light the shares that are reflected, scattered onwards and untouched, and of diffuse light those that are
/// reflected and transmitted.
pub type Optics = [Real; 5];

/// A medium whose forward peak counts as not scattered. All terms are in units of optical thickness.
#[derive(Clone, Copy)]
pub struct Layer {
    thickness: Real,
    scattering: Real,
    /// Scattering times asymmetry.
    forward: Real,
    gamma: [Real; 2],
    /// λτ, the path of the slowest diffuse mode.
    decay: Real,
}

/// What becomes of a beam. The first two have yet to be divided by the third.
struct Fate {
    reflected: Real,
    scattered: Real,
    divisor: Real,
    untouched: Real,
}

impl Medium {
    pub fn guarded(self) -> Self {
        let ([boost, least], total) = (ALBEDO_GUARDS, self.absorption + self.scattering);
        Self {
            absorption: (self.absorption - boost * total).max(least * total),
            scattering: (self.scattering + boost * total).min((1.0 - least) * total),
        }
    }

    pub fn delta_scaled(self, asymmetry: Real) -> Layer {
        let Self { absorption, scattering } = self;
        let transport = scattering - scattering * asymmetry;
        let (forward, loss) = ((transport * asymmetry).unfused(), absorption + transport);
        Layer {
            thickness: loss + forward,
            scattering: transport + forward,
            forward,
            gamma: [0.75 * loss + absorption, 0.75 * loss - absorption],
            decay: (3.0 * absorption * loss).sqrt(),
        }
    }
}

impl Beam {
    pub fn new(cosine: Real) -> Self {
        // The secant must stay finite in single precision.
        let ([_, shift], cosine) = (RESONANCE, cosine.max(1e-20));
        let shifted = (cosine + shift).gt(1.0).select(cosine - shift, cosine + shift);
        Self { cosine, secant: 1.0 / cosine, shifted: [shifted, 1.0 / shifted] }
    }
}

/// A cloud is thinned in one way for the sun's beam, and in another for diffuse light.
pub fn optics(sky: Sky, sun: Beam, [for_beam, for_diffuse]: [Layer; 2]) -> Optics {
    let lit = [(for_beam, sun), (for_diffuse, Beam::new(sky.constant(DIFFUSE_COSINE)))];

    let [direct, diffuse] = lit.map(|(layer, beam)| layer.fate(sky, beam));
    let both = 1.0 / (direct.divisor * diffuse.divisor);
    let double = shares([&direct, &diffuse], [both * diffuse.divisor, both * direct.divisor]);

    let [direct, diffuse] = lit.map(|(layer, beam)| layer.fate_without_cancellation(sky, beam));
    let single = shares([&direct, &diffuse], [1.0 / direct.divisor, 1.0 / diffuse.divisor]);
    std::array::from_fn(|share| sky.by_precision(double[share], single[share]))
}

fn shares([direct, diffuse]: [&Fate; 2], [for_direct, for_diffuse]: [Real; 2]) -> Optics {
    [
        (direct.reflected * for_direct).max(0.0),
        (direct.scattered * for_direct).max(0.0),
        direct.untouched,
        (diffuse.reflected * for_diffuse).max(0.0),
        (diffuse.scattered * for_diffuse).max(0.0) + diffuse.untouched,
    ]
}

impl Layer {
    /// The sources γ₃ and γ₄ of upward and downward light, and their responses α₂ and α₁.
    fn sources(self, cosine: Real) -> [[Real; 2]; 2] {
        let (half, [own, other]) = ((0.5 * self.scattering).unfused(), self.gamma);
        let up = half - 0.75 * cosine * self.forward;
        let down = self.scattering - up;
        [[up, down], [own * up + other * down, own * down + other * up]]
    }

    /// The form of King and Harshvardhan (1986), which takes the fewest exponentials.
    fn fate(self, sky: Sky, beam: Beam) -> Fate {
        let Self { thickness, decay, gamma: [gamma, _], .. } = self;
        let resonates = (thickness - decay * beam.cosine).abs().lt(RESONANCE[0] * thickness);
        let (cosine, secant) =
            (resonates.select(beam.shifted[0], beam.cosine), resonates.select(beam.shifted[1], beam.secant));
        let [[up, down], [alpha_up, alpha_down]] = self.sources(cosine);

        let (untouched, mode) = (sky.attenuation(thickness * secant), sky.attenuation(decay));
        let (squared, doubled, slanted) = (mode * mode, mode + mode, (decay * cosine).unfused());
        let (below, above, both) = (thickness - slanted, thickness + slanted, untouched * doubled);
        let reflected = alpha_up * (slanted * both + (below - above * squared))
            + decay * up * ((below + above * squared) - thickness * both);
        let scattered = alpha_down * (slanted * doubled - untouched * (above - below * squared))
            + decay * down * (thickness * doubled - untouched * (above + below * squared));
        Fate { reflected, scattered, divisor: ((decay - gamma) * squared + (decay + gamma)) * below * above, untouched }
    }

    /// The same with the factor 1 − λμ cancelled by hand. Single precision needs this, and it has no resonance.
    fn fate_without_cancellation(self, sky: Sky, Beam { cosine, secant, .. }: Beam) -> Fate {
        let Self { thickness, decay, gamma: [gamma, _], .. } = self;
        let [[up, down], [alpha_up, alpha_down]] = self.sources(cosine);
        let (untouched, loss) = (sky.attenuation(thickness * secant), -sky.exponent(decay).exp_m1());
        let (mode, squared_loss) = (1.0 - loss, loss * (2.0 - loss));
        let gap = (thickness * secant - decay).abs().max(1e-10);
        let between = 2.0 * decay * mode.max(untouched) * secant * (-(-gap).exp_m1() / gap);
        Fate {
            reflected: (alpha_up + decay * up) * squared_loss + (up * thickness - alpha_up * cosine) * mode * between,
            scattered: (down * thickness + alpha_down * cosine) * between
                - (alpha_down - decay * down) * squared_loss * untouched,
            divisor: (decay * (2.0 - squared_loss) + gamma * squared_loss) * (thickness + decay * cosine),
            untouched,
        }
    }
}
