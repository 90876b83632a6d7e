//! What must stay as it is.

use super::{Gas, T0, assert_within};

#[test]
fn a_periodic_box_keeps_mass_momentum_and_energy() {
    let mut gas = Gas::new("periodic_box", "nx = 32; ny = 24");
    let names = ["mass", "total_energy", "momentum_x", "momentum_y"];
    let [before, after] = [0, 10_000].map(|step| names.map(|name| gas.run_to(step).get(name)));
    (0..2).for_each(|k| assert_within(names[k], after[k] / before[k] - 1.0, 1e-11));
    (2..4).for_each(|k| assert_within(names[k], (after[k] - before[k]) / before[0], 1e-13));
}

fn assert_balanced(walls: &str) {
    let keys =
        format!("nx = 32; ny = 48; tau = 0.6; gravity = 1e-3; amplitude = 2; mode_min = 1; mode_max = 3; {walls}");
    let mut gas = Gas::new("rayleigh_taylor", &keys);
    let [before, after] = [0, 10_000].map(|step| {
        let energy = gas.run_to(step).get("total_energy") - gas.get("heat_in_bottom") - gas.get("heat_in_top");
        [gas.get("mass"), energy]
    });
    assert_within(&format!("mass with {walls}"), after[0] / before[0] - 1.0, 1e-11);
    assert_within(&format!("energy with {walls}"), after[1] / before[1] - 1.0, 1e-11);
}

#[test]
fn walls_pass_no_mass_and_only_the_heat_that_is_counted() {
    assert_balanced("walls = 'fixed'");
    assert_balanced("wall_top = 'adiabatic'; side_walls = true");
}

#[test]
#[ignore = "slow"]
fn so_do_the_other_walls() {
    assert_balanced("walls = 'fixed'; side_walls = true");
    assert_balanced("walls = 'adiabatic'");
    assert_balanced("walls = 'adiabatic'; side_walls = true");
}

#[test]
fn free_fall_does_not_warm_the_gas() {
    let mut gas = Gas::new("gas_at_rest", "nx = 32; ny = 24; walls = 'none'; gx = 1e-4; gravity = 2e-4");
    gas.run_to(1000);
    for (field, exact) in [("ux", 0.1), ("uy", -0.2), ("temperature", T0)] {
        assert_within(&format!("{field} in free fall"), gas.error(field, |_| exact), 1e-11);
    }
}

#[test]
fn an_atmosphere_stays_at_rest() {
    let mut gas = Gas::new("gas_at_rest", "nx = 4; ny = 64; gravity = 1e-3");
    let worst = (1..=10_000).map(|step| gas.run_to(step).get("max_speed")).max_by(f64::total_cmp).unwrap();
    assert_within("the greatest speed in an atmosphere", worst, 2e-8);
    assert_within("its final speed", gas.get("max_speed"), 1e-10);
    assert_within("its density", gas.error("density", |[_, y]| (-1e-3 * (y - 32.0) / T0).exp()), 1e-7);
}
