//! Reads case files, and says what is wrong with them.

mod keys;
mod kinds;
mod stability;
#[cfg(test)]
mod tests;

use self::keys::Keys;
use super::problem::Problem;
use crate::InputError;

impl Problem {
    /// Reads a case file. With the problem come warnings about settings that may prove unstable.
    pub fn parse(file: &str, text: &[u8]) -> Result<(Self, Vec<InputError>), InputError> {
        let text = gridlark_io::decode_text(text);
        let mut keys = Keys::parse(file, &text)?;
        let problem = kinds::read(&mut keys)?;
        let warnings = stability::doubts(&problem).map(|(blamed, message)| keys.remark(blamed, message)).collect();
        Ok((problem, warnings))
    }

    /// The greatest speed at which a uniform flow of this gas is known to be stable.
    pub(super) fn stable_speed(&self) -> Option<f64> {
        stability::stable_speed(self)
    }
}
