//! Each kind of problem: its keys, their defaults and their limits.

use std::collections::BTreeSet;

use super::keys::{Keys, Result};
use crate::convection::lattice::T0;
use crate::convection::problem::{Problem, Start, Wall, Wave, WaveKind};

/// Populations cross three sites in a step, and must not meet both walls in one.
const MIN_PERIODIC_SITES: usize = 3;
const MIN_WALLED_SITES: usize = 6;
const MAX_SITES: i64 = 1 << 24;
/// The time is counted in a double.
const MAX_STEPS: i64 = 1 << 52;
/// The heat term of a wall is explicit.
const MAX_TAU_WITH_HEATING: f64 = 1.2;

/// The pressure falls by a factor of e over each, and must not underflow.
const MAX_SCALE_HEIGHTS: f64 = 100.0;

const COMMON_KEYS: &[&str] = &["kind", "steps", "nx", "ny", "tau"];
const THETA_KEYS: [&str; 2] = ["theta_bottom", "theta_top"];
const WALL_KEYS: [&str; 2] = ["wall_bottom", "wall_top"];
const WAVE_KEYS: &[&[&str]] = &[&["mx", "my", "amplitude", "theta", "drift"]];

struct Kind {
    name: &'static str,
    keys: &'static [&'static [&'static str]],
    read: fn(&mut Keys) -> Result<Problem>,
}

const KINDS: [Kind; 7] = [
    Kind {
        name: "rayleigh_taylor",
        keys: &[
            &["gravity", "width", "amplitude", "mode_min", "mode_max", "walls", "side_walls"],
            &THETA_KEYS,
            &WALL_KEYS,
        ],
        read: rayleigh_taylor,
    },
    Kind {
        name: "rayleigh_benard",
        keys: &[&["rayleigh", "gravity", "amplitude", "mode", "side_walls"], &THETA_KEYS],
        read: rayleigh_benard,
    },
    Kind { name: "periodic_box", keys: &[], read: |keys| open_box(keys, [256, 256], 100) },
    Kind { name: "shear_wave", keys: WAVE_KEYS, read: |keys| wave(keys, WaveKind::Shear) },
    Kind { name: "thermal_wave", keys: WAVE_KEYS, read: |keys| wave(keys, WaveKind::Thermal) },
    Kind { name: "sound_wave", keys: WAVE_KEYS, read: |keys| wave(keys, WaveKind::Sound) },
    Kind {
        name: "gas_at_rest",
        keys: &[&["theta", "gravity", "gx", "walls", "side_walls"], &THETA_KEYS, &WALL_KEYS],
        read: gas_at_rest,
    },
];

pub fn read(keys: &mut Keys) -> Result<Problem> {
    let keys_of = |kinds: &[&Kind]| {
        [COMMON_KEYS].iter().chain(kinds.iter().flat_map(|it| it.keys)).copied().collect::<Vec<_>>().concat()
    };
    let names = KINDS.map(|kind| kind.name);
    if !keys.has("kind") {
        let all = BTreeSet::from_iter(keys_of(&KINDS.each_ref()));
        keys.allow_only(&Vec::from_iter(all), "a case file")?;
        return Err(keys.remark(&[], format!("`kind` is missing; it is one of {}", names.join(", "))));
    }
    let name = keys.word("kind", "", &names)?;
    let kind = KINDS.iter().find(|kind| kind.name == name).expect("the name is one of these");
    keys.allow_only(&keys_of(&[kind]), &format!("a `{name}` case"))?;

    let mut problem = (kind.read)(keys)?;
    check(keys, &problem)?;
    problem.settings = keys.settings.clone();
    problem.steps = keys.whole("steps", problem.steps.cast_signed(), 0..=MAX_STEPS)?.cast_unsigned();
    Ok(problem)
}

fn check(keys: &Keys, problem: &Problem) -> Result<()> {
    for (axis, (key, is_walled)) in
        [("nx", problem.has_side_walls), ("ny", problem.walls.is_some())].into_iter().enumerate()
    {
        let message = format!("`{key}` must be at least {MIN_WALLED_SITES} between walls, not {}", problem.sites[axis]);
        keys.require(!is_walled || problem.sites[axis] >= MIN_WALLED_SITES, &[key], message)?;
    }
    let [bottom, top] = problem.wall_thetas;
    let (coldest, amplitude, limit) = match problem.start {
        Start::RayleighBenard { amplitude, .. } => (top, amplitude, top / (bottom - top)),
        Start::Wave(Wave { amplitude, theta, .. }) => (theta, amplitude, 1.0),
        Start::AtRest { theta } => (theta, 0.0, 1.0),
        Start::RayleighTaylor { .. } | Start::PeriodicBox => (bottom.min(top), 0.0, 1.0),
    };
    let message = format!("`amplitude` must lie within ±{limit:.3}, so that the gas stays above absolute zero");
    keys.require(amplitude.abs() < limit, &["amplitude", "theta_top"], message)?;
    let most = MAX_SCALE_HEIGHTS * coldest * T0 / problem.sites[1] as f64;
    let message = format!("`gravity` must be below {most:.3e} on this grid, or it leaves no gas at the top");
    keys.require(problem.walls.is_none() || -problem.gravity[1] < most, &["gravity"], message)?;

    let (tau, is_heated) = (problem.tau, problem.walls.is_some_and(|walls| walls.contains(&Wall::Fixed)));
    let remedy = if keys.has("rayleigh") { "; raise `rayleigh` or lower `ny`" } else { "" };
    let message =
        format!("a wall at a fixed temperature needs tau of at most {MAX_TAU_WITH_HEATING}, not {tau}{remedy}");
    keys.require(!is_heated || tau <= MAX_TAU_WITH_HEATING, &["tau", "rayleigh"], message)
}

fn rayleigh_taylor(keys: &mut Keys) -> Result<Problem> {
    let sites @ [nx, ny] = [sites(keys, "nx", 96)?, sites(keys, "ny", 192)?];
    let wall_thetas @ [bottom, top] = wall_thetas(keys, [1.1, 0.9])?;
    keys.require(bottom != top, &THETA_KEYS, "`theta_bottom` equals `theta_top`, so there is no interface")?;
    // A shorter wave would have fewer than two sites.
    let highest = (nx / 2) as i64;
    let first = keys.whole("mode_min", (nx / 128).max(1) as i64, 1..=highest)?;
    let last = keys.whole("mode_max", ((nx / 32) as i64).max(first), 1..=highest)?;
    let message = format!("`mode_max` is {last}, which is below `mode_min`, {first}");
    keys.require(first <= last, &["mode_max"], message)?;
    let (width, amplitude) = (keys.above("width", 2.0, 0.0)?, keys.real("amplitude", 1.0)?);
    Ok(Problem {
        sites,
        steps: 20 * ny as u64,
        tau: keys.above("tau", 0.52, 0.5)?,
        gravity: [0.0, downwards(keys, 0.1 / ny as f64)?],
        walls: walls(keys, &["fixed", "adiabatic"])?,
        wall_thetas,
        has_side_walls: keys.switch("side_walls")?,
        start: Start::RayleighTaylor { width, amplitude, modes: [first, last] },
        settings: Vec::new(),
    })
}

fn rayleigh_benard(keys: &mut Keys) -> Result<Problem> {
    let ny = sites(keys, "ny", 32)?;
    let nx = sites(keys, "nx", 2 * ny)?;
    let wall_thetas @ [bottom, top] = wall_thetas(keys, [1.1, 0.9])?;
    let message = format!("`theta_bottom` must be above `theta_top`, but they are {bottom} and {top}");
    keys.require(bottom > top, &THETA_KEYS, message)?;
    let (amplitude, mode) = (keys.real("amplitude", 0.1)?, keys.whole("mode", 1, 1..=(nx / 2) as i64)?);
    let mut problem = Problem {
        sites: [nx, ny],
        steps: 750 * ny as u64,
        tau: keys.above("tau", 0.52, 0.5)?,
        gravity: [0.0, downwards(keys, 0.064 / ny as f64)?],
        walls: Some([Wall::Fixed; 2]),
        wall_thetas,
        has_side_walls: keys.switch("side_walls")?,
        start: Start::RayleighBenard { amplitude, mode },
        settings: Vec::new(),
    };
    if keys.has("rayleigh") {
        problem.tau = tau_for_rayleigh_number(keys, &problem)?;
        keys.settings.retain(|&(key, _)| key != "tau");
        keys.settings.push(("tau", format!("{:?}", problem.tau)));
    }
    Ok(problem)
}

fn tau_for_rayleigh_number(keys: &mut Keys, problem: &Problem) -> Result<f64> {
    keys.require(!keys.has("tau"), &["rayleigh"], "`rayleigh` stands for `tau`, so give only one of them")?;
    let (rayleigh, gravity, height) = (keys.above("rayleigh", 1.0, 0.0)?, -problem.gravity[1], problem.sites[1] as f64);
    let limit = 2.0 * (problem.wall_thetas[0] - problem.wall_thetas[1]) * T0 / height;
    let message = format!("a Rayleigh number needs `gravity` above 0 and below {limit:.3e}, or nothing drives the gas");
    keys.require(gravity > 0.0 && problem.excess_drop() > 0.0, &["gravity", "rayleigh"], message)?;
    let mean = T0 * (problem.wall_thetas[0] + problem.wall_thetas[1]) / 2.0;
    let viscosity = (gravity * problem.excess_drop() * (height * height * height) / (mean * rayleigh)).sqrt();
    let tau = 0.5 + viscosity / mean;
    keys.require(tau > 0.5, &["rayleigh"], "`rayleigh` is so high that tau comes to 0.5").map(|()| tau)
}

fn wave(keys: &mut Keys, kind: WaveKind) -> Result<Problem> {
    let problem = open_box(keys, [64, 4], 1200)?;
    let [along_x, along_y] = problem.sites.map(|sites| -(sites as i64 / 2)..=sites as i64 / 2);
    let modes = [keys.whole("mx", 1, along_x)?, keys.whole("my", 0, along_y)?];
    keys.require(modes != [0; 2], &["mx"], "`mx` and `my` are both 0, so there is no wave")?;
    let (amplitude, theta) = (keys.real("amplitude", 1e-4)?, keys.above("theta", 1.0, 0.0)?);
    Ok(Problem {
        start: Start::Wave(Wave { kind, modes, amplitude, theta, drift: keys.real("drift", 0.0)? }),
        ..problem
    })
}

fn gas_at_rest(keys: &mut Keys) -> Result<Problem> {
    let (problem, theta) = (open_box(keys, [32, 32], 10_000)?, keys.above("theta", 1.0, 0.0)?);
    Ok(Problem {
        gravity: [keys.real("gx", 0.0)?, downwards(keys, 0.0)?],
        walls: walls(keys, &["fixed", "adiabatic", "none"])?,
        wall_thetas: wall_thetas(keys, [theta; 2])?,
        has_side_walls: keys.switch("side_walls")?,
        start: Start::AtRest { theta },
        ..problem
    })
}

fn open_box(keys: &mut Keys, [nx, ny]: [usize; 2], steps: u64) -> Result<Problem> {
    Ok(Problem {
        sites: [sites(keys, "nx", nx)?, sites(keys, "ny", ny)?],
        steps,
        tau: keys.above("tau", 0.6, 0.5)?,
        gravity: [0.0; 2],
        walls: None,
        wall_thetas: [1.0; 2],
        has_side_walls: false,
        start: Start::PeriodicBox,
        settings: Vec::new(),
    })
}

fn sites(keys: &mut Keys, key: &'static str, default: usize) -> Result<usize> {
    keys.whole(key, default as i64, MIN_PERIODIC_SITES as i64..=MAX_SITES).map(|sites| sites as usize)
}

/// The acceleration along y.
fn downwards(keys: &mut Keys, default: f64) -> Result<f64> {
    let gravity = keys.real("gravity", default)?;
    let message = format!("`gravity` pulls downwards, so it must be 0 or more, not {gravity}");
    keys.require(gravity >= 0.0, &["gravity"], message).map(|()| 0.0 - gravity)
}

fn wall_thetas(keys: &mut Keys, defaults: [f64; 2]) -> Result<[f64; 2]> {
    Ok([keys.above(THETA_KEYS[0], defaults[0], 0.0)?, keys.above(THETA_KEYS[1], defaults[1], 0.0)?])
}

fn walls(keys: &mut Keys, choices: &[&'static str]) -> Result<Option<[Wall; 2]>> {
    let both = keys.word("walls", "fixed", choices)?;
    if both == "none" {
        let unused = WALL_KEYS.into_iter().chain(THETA_KEYS).find(|key| keys.has(key));
        return unused
            .map_or(Ok(None), |key| Err(keys.remark(&[key], format!("`{key}` is given, but `walls` is \"none\""))));
    }
    let mut wall = |key| {
        keys.word(key, both, &["fixed", "adiabatic"])
            .map(|word| if word == "fixed" { Wall::Fixed } else { Wall::Adiabatic })
    };
    Ok(Some([wall(WALL_KEYS[0])?, wall(WALL_KEYS[1])?]))
}
