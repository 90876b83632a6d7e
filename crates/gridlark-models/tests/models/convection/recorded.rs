use gridlark::Device;
use toml::{Table, Value};

use super::{Gas, assert_within, problem};

#[test]
fn every_recorded_run_is_matched() {
    let expected: Table = include_str!("expected.toml").parse().unwrap();
    for kind in ["rayleigh_taylor", "rayleigh_benard", "periodic_box"] {
        let mut keys = expected[kind].as_table().unwrap().clone();
        let moments = keys.remove("at").unwrap();
        let spell = |value: &Value| match value {
            Value::String(word) => format!("{word:?}"),
            Value::Boolean(truth) => truth.to_string(),
            _ => number(value).to_string(),
        };
        let problem =
            problem(kind, &keys.iter().map(|(key, it)| format!("{key} = {};", spell(it))).collect::<String>());
        let mut gas = Gas::on(Device::cpu_with_threads(1).unwrap(), &problem);
        for moment in moments.as_array().unwrap() {
            compare(gas.run_to(number(&moment["step"]) as u64), moment.as_table().unwrap(), problem.sites());
        }
    }
}

fn compare(gas: &mut Gas, expected: &Table, [nx, ny]: [usize; 2]) {
    for (name, value) in expected.iter().filter(|(name, _)| !["step", "probe"].contains(&name.as_str())) {
        let tolerance = match name.as_str() {
            "max_speed" | "min_temperature" | "max_temperature" => 1e-12,
            "mixing_width" | "nusselt_bottom" | "nusselt_top" | "nusselt_volume" => 1e-9,
            _ => 1e-11 * number(value).abs() + 1e-13 * (nx * ny) as f64,
        };
        assert_within(name, gas.get(name) - number(value), tolerance);
    }
    for field in ["density", "ux", "uy", "temperature"] {
        let values = gas.sites(field);
        for probe in expected["probe"].as_array().unwrap() {
            let (_, found) = values[number(&probe["x"]) as usize + nx * number(&probe["y"]) as usize];
            assert_within(field, found - number(&probe[field]), 1e-12);
        }
    }
}

fn number(value: &Value) -> f64 {
    value.as_float().unwrap_or_else(|| value.as_integer().unwrap() as f64)
}
