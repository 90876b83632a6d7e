//! The reference data, which is not part of the repository.

use std::fs;

use serde_json::Value;

use crate::needs::reference_folder;
use crate::sandbox::Sandbox;

/// A sandbox with a copy of one folder of the data, and that folder's expected values.
pub fn reference_data(name: &str) -> Option<(Sandbox, Value)> {
    let (folder, sandbox) = (reference_folder()?.join(name), Sandbox::new());
    for file in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        sandbox.write(file.file_name().to_str().unwrap(), fs::read(file.path()).unwrap());
    }
    let expected = toml::from_str(&sandbox.read("expected.toml")).unwrap();
    Some((sandbox, expected))
}

/// Every expected value must be among the results, but for hashes and the keys in `except`. Whole numbers must be
/// equal, and reals agree to 12 digits.
#[track_caller]
pub fn assert_results(report: &Value, expected: &Value, except: &[&str]) {
    let mut expected = expected.as_object().unwrap().clone();
    expected.retain(|key, _| !key.starts_with("sha256") && !except.contains(&key.as_str()));
    assert!(!expected.is_empty());
    for (key, value) in expected {
        let found = &report["results"][&key];
        let is_near = || (found.as_f64().unwrap() / value.as_f64().unwrap() - 1.0).abs() <= 1e-12;
        assert!(*found == value || value.is_f64() && is_near(), "`{key}` is {found}, not {value}");
    }
}
