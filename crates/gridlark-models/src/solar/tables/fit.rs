use super::Lookup;
pub fn evaluate(lookup: Lookup, _: &[f64]) -> Vec<f64> {
    vec![0.0; lookup.shape().iter().product()]
}
