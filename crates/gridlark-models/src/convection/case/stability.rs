//! Where the scheme is known to be stable, from the eigenvalues of one step on a uniform flow.

use crate::convection::problem::{Problem, Start, Wall, Wave};

const THETAS: [f64; 9] = [0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2, 1.3, 1.5];
/// Unstable even at rest.
const NONE: f64 = -1.0;
/// For each tau, the greatest stable speed at each of `THETAS`.
const STABLE_SPEEDS: [(f64, [f64; 9]); 7] = [
    (0.505, [NONE, NONE, NONE, 0.2, 0.4, 0.2, 0.15, NONE, NONE]),
    (0.51, [NONE, NONE, NONE, 0.2, 0.4, 0.3, 0.2, 0.0, NONE]),
    (0.52, [NONE, NONE, 0.1, 0.2, 0.4, 0.4, 0.3, 0.05, NONE]),
    (0.55, [NONE, NONE, 0.2, 0.6, 0.6, 0.5, 0.4, 0.3, NONE]),
    (0.6, [NONE, 0.2, 0.6, 0.6, 0.6, 0.6, 0.6, 0.5, 0.15]),
    (0.8, [0.8, 0.8, 0.8, 0.8, 0.8, 0.8, 0.6, 0.6, 0.5]),
    (1.0, [0.8, 0.8, 0.8, 0.8, 0.8, 0.8, 0.8, 0.8, 0.6]),
];

/// Each with the keys to blame.
pub fn doubts(problem: &Problem) -> impl Iterator<Item = (&'static [&'static str], String)> {
    let (tau, least_tau) = (problem.tau, STABLE_SPEEDS[0].0);
    let mut doubts: Vec<(&[&str], String)> = Vec::new();
    for (key, theta) in thetas(problem).into_iter().filter(|&(_, theta)| speed_at(tau.max(least_tau), theta).is_none())
    {
        let enough = STABLE_SPEEDS.iter().find(|(tau, _)| speed_at(*tau, theta).is_some());
        let remedy = enough.map_or("keep theta from 0.6 to 1.5".to_owned(), |(tau, _)| format!("it is at tau = {tau}"));
        doubts.push((key, format!("`{}` = {theta} is not known to be stable at tau = {tau}; {remedy}", key[0])));
    }
    if tau < least_tau {
        doubts.push((&["tau", "rayleigh"], format!("tau = {tau} is below {least_tau}, the least known to be stable")));
    }
    if let (Start::Wave(Wave { drift, .. }), Some(limit)) = (problem.start, stable_speed(problem))
        && drift.abs() > limit
    {
        doubts.push((&["drift"], format!("`drift` is above {limit}, the greatest speed known to be stable here")));
    }
    doubts.into_iter()
}

pub fn stable_speed(problem: &Problem) -> Option<f64> {
    thetas(problem)
        .into_iter()
        .try_fold(f64::INFINITY, |least, (_, theta)| Some(least.min(speed_at(problem.tau, theta)?)))
}

/// The extremes of temperature, each with the keys to blame.
fn thetas(problem: &Problem) -> Vec<(&'static [&'static str], f64)> {
    let at_walls: [(&[&str], f64); 2] =
        [(&["theta_bottom", "tau"], problem.wall_thetas[0]), (&["theta_top", "tau"], problem.wall_thetas[1])];
    let in_gas = |theta: f64| (&["theta", "tau"][..], theta);
    match problem.start {
        Start::RayleighTaylor { .. } | Start::RayleighBenard { .. } => at_walls.into(),
        Start::AtRest { theta } => {
            let heated = at_walls.into_iter().zip(problem.walls.into_iter().flatten());
            let heated = heated.filter(|&((_, own), wall)| wall == Wall::Fixed && own != theta).map(|(it, _)| it);
            heated.chain([in_gas(theta)]).collect()
        }
        Start::Wave(Wave { theta, .. }) => vec![in_gas(theta)],
        Start::PeriodicBox => vec![in_gas(1.0)],
    }
}

/// Between entries of the table, the worse one holds.
fn speed_at(tau: f64, theta: f64) -> Option<f64> {
    let (_, speeds) = STABLE_SPEEDS.iter().rfind(|(row, _)| *row <= tau)?;
    let (below, above) = (THETAS.iter().rposition(|&it| it <= theta)?, THETAS.iter().position(|&it| it >= theta)?);
    Some(speeds[below].min(speeds[above])).filter(|&speed| speed != NONE)
}
