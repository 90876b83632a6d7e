//! Ranges of values, and the round numbers that label them.

/// Labels that would need more digits than this give differences from a round number.
const MOST_DIGITS: i32 = 6;
/// A field is signed if its lesser side reaches this share of the greater.
const SIGNED_SHARE: f64 = 0.1;
/// A range is rounded outwards to about this many parts.
const ROUNDING_PARTS: usize = 50;
/// A range that is cut into about this many parts always has two ticks.
const ENOUGH_PARTS: usize = 4;

/// Where `value` lies in a range, from 0 to 1. A range of one value has it in the middle.
pub fn fraction([low, high]: [f64; 2], value: f64) -> f64 {
    // Halved first, because the difference of two finite numbers can overflow.
    let above_low = |value: f64| 0.5 * value - 0.5 * low;
    if above_low(high) > 0.0 { above_low(value) / above_low(high) } else { 0.5 }
}

/// A range with round ends that holds this one. For a signed field it is symmetric, so that zero is in the middle.
pub fn pleasing_range([low, high]: [f64; 2]) -> [f64; 2] {
    let reach = high.max(-low);
    let [low, high] = if high.min(-low) > SIGNED_SHARE * reach { [-reach, reach] } else { [low, high] };
    let Some(step) = Step::dividing([low, high], ROUNDING_PARTS) else { return [low, high] };
    let rounded = [step.times((low / step.size()).floor()).min(low), step.times((high / step.size()).ceil()).max(high)];
    if rounded.iter().all(|end| end.is_finite()) { rounded } else { [low, high] }
}

/// 1, 2 or 5 times a power of ten.
#[derive(Clone, Copy)]
struct Step {
    digit: f64,
    exponent: i32,
}

impl Step {
    /// One that cuts the range into about so many parts, unless the range is empty or a single value.
    fn dividing([low, high]: [f64; 2], parts: usize) -> Option<Self> {
        let rough = Some((0.5 * high - 0.5 * low) / (0.5 * parts as f64)).filter(|it| it.is_normal() && *it > 0.0)?;
        let exponent = exponent_of(rough);
        let steps = [(1.0, exponent), (2.0, exponent), (5.0, exponent), (1.0, exponent + 1)];
        steps.map(|(digit, exponent)| Self { digit, exponent }).into_iter().find(|step| step.size() >= 0.7 * rough)
    }

    fn size(self) -> f64 {
        self.times(1.0)
    }

    /// By way of text, so that three tenths are the double nearest to 0.3.
    fn times(self, count: f64) -> f64 {
        format!("{}e{}", count * self.digit + 0.0, self.exponent).parse().unwrap_or(f64::NAN)
    }
}

/// That of scientific notation. Unlike a logarithm, it is the same on every machine.
fn exponent_of(value: f64) -> i32 {
    format!("{value:e}").split_once('e').and_then(|(_, exponent)| exponent.parse().ok()).unwrap_or(0)
}

/// A range, with labels for round numbers in it.
pub struct Scale {
    pub range: [f64; 2],
    /// Each label, after its place in the range.
    pub ticks: Vec<(f64, String)>,
    /// What has been taken from the values to give the labels.
    offset: f64,
}

impl Scale {
    /// With about `count` ticks. A scale cannot be read from one, so there are at least two unless it has a single value.
    pub fn new(range: [f64; 2], count: usize) -> Self {
        let mut finer = (count.max(2)..count + ENOUGH_PARTS).map(|parts| Self::in_parts(range, parts));
        finer.find(|scale| scale.ticks.len() > 1).unwrap_or_else(|| Self::in_parts(range, ENOUGH_PARTS))
    }

    fn in_parts(range @ [low, high]: [f64; 2], parts: usize) -> Self {
        let Some(step) = Step::dividing(range, parts) else {
            let ticks = (low <= high).then(|| (0.5, brief(low)));
            return Self { range, ticks: ticks.into_iter().collect(), offset: 0.0 };
        };
        let mut offset = 0.0;
        if exponent_of(high.max(-low)) - step.exponent >= MOST_DIGITS {
            let coarse = Step { digit: 1.0, exponent: step.exponent + 2 };
            offset = coarse.times((low / coarse.size()).round());
        }
        let rest @ [low, high] = range.map(|end| end - offset);
        let is_plain = (-3..MOST_DIGITS).contains(&exponent_of(high.max(-low)));
        // The slack lets in a tick at the very end, whichever way the division rounds.
        let [first, last] = [(low / step.size() - 1e-9).ceil(), (high / step.size() + 1e-9).floor()];
        let tick = |count: i64| {
            let (value, decimals) = (step.times(count as f64), (-step.exponent).max(0) as usize);
            let label = if is_plain { format!("{value:.decimals$}").replace('-', "−") } else { scientific(value) };
            (fraction(rest, value), label)
        };
        Self { range, ticks: (first as i64..=last as i64).map(tick).collect(), offset }
    }

    /// Like [`Self::new`], with a margin so that a curve stays clear of its frame.
    pub fn around([low, high]: [f64; 2], count: usize) -> Self {
        let margin = if low < high { 0.04 * high - 0.04 * low } else { 0.0 };
        Self::new([(low - margin).max(f64::MIN), (high + margin).min(f64::MAX)], count)
    }

    /// What the labels give, for a quantity with this title.
    pub fn title(&self, title: &str) -> String {
        match self.offset {
            0.0 => title.to_owned(),
            offset => format!("{title} {} {:?}", if offset > 0.0 { '−' } else { '+' }, offset.abs()),
        }
    }
}

fn scientific(value: f64) -> String {
    if value == 0.0 { "0".to_owned() } else { format!("{value:e}").replace('-', "−") }
}

/// A number to six digits at most, with an exponent if it is very large or very small.
pub fn six_digits(value: f64) -> String {
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    let is_plain = (-3..MOST_DIGITS + 1).contains(&exponent_of(rounded));
    if is_plain { (rounded + 0.0).to_string() } else { format!("{rounded:e}") }
}

/// As [`six_digits`], with a typeset minus sign.
pub fn brief(value: f64) -> String {
    six_digits(value).replace('-', "−")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(range: [f64; 2]) -> String {
        let scale = Scale::new(range, 4);
        scale.ticks.iter().fold(scale.title("u") + ":", |text, (_, label)| text + " " + label)
    }

    #[test]
    fn ticks_are_round_and_short_at_any_magnitude() {
        assert_eq!(labels([0.0, 0.3]), "u: 0.0 0.1 0.2 0.3");
        assert_eq!(labels([-1100.0, 1100.0]), "u: −1000 −500 0 500 1000");
        assert_eq!(labels([0.0, 2e-7]), "u: 0 5e−8 1e−7 1.5e−7 2e−7");
        assert_eq!(labels([1.0, 1.0 + 4.1e-12]), "u − 1.0: 0 1e−12 2e−12 3e−12 4e−12");
        assert_eq!(labels([f64::MIN, f64::MAX]), "u: −1e308 0 1e308");
        assert_eq!(labels([2.5, 2.5]), "u: 2.5");
        assert_eq!(labels([f64::INFINITY, f64::NEG_INFINITY]), "u:");
    }

    #[test]
    fn a_short_scale_still_has_two_ticks() {
        for (low, width) in (0..40).flat_map(|low| (1..100).map(move |width| (low, width))) {
            let range = [low, low + width].map(|end| 0.013 * f64::from(end));
            assert!(Scale::new(range, 1).ticks.len() > 1, "{range:?}");
        }
    }

    #[test]
    fn a_signed_range_is_symmetric_and_an_undershoot_is_not() {
        assert_eq!(pleasing_range([-0.31, 0.987]), [-1.0, 1.0]);
        assert_eq!(pleasing_range([-0.001, 0.987]), [-0.02, 1.0]);
        assert_eq!(pleasing_range([0.9512, 1.0493]), [0.95, 1.05]);
        assert_eq!(pleasing_range([f64::MIN, f64::MAX]), [f64::MIN, f64::MAX]);
    }
}
