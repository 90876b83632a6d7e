//! Fits NASA's four look-up tables, and prints the source of the solar scheme's built-in default.
//!
//! ```sh
//! cargo run --release --example fit_solar_tables -- DIR > fitted.rs
//! mv fitted.rs crates/gridlark-models/src/solar/tables/
//! ```
//!
//! It is weighted least squares, with the terms chosen one at a time by how much each lessens the error.

#[path = "../crates/gridlark-models/src/solar/tables/fit.rs"]
mod fit;

use std::error::Error;

use fit::{SHAPES, Term, evaluate, nodes, product};
use gridlark_models::solar::Tables;

const TERMS: [usize; 4] = [200, 24, 16, 40];
/// The terms are chosen from those of lower degrees.
const DEGREES: [[u8; 3]; 4] = [[9, 9, 11], [9, 9, 1], [10, 10, 1], [31, 6, 1]];

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args_os().nth(1).ok_or("name the folder that has NASA's tables")?;
    let tables = Tables::read(folder)?;
    println!("//! Written by `examples/fit_solar_tables.rs`.\n\npub const TERMS: [&[super::fit::Term]; 4] = [");
    for (table, entries) in tables.entries().into_iter().enumerate() {
        let terms = choose_terms(table, entries);
        let errors = evaluate(table, &terms).into_iter().zip(entries).map(|(fitted, entry)| (fitted - entry).abs());
        eprintln!("{:?}: no entry is off by more than {:.1e}", SHAPES[table], errors.fold(0.0, f64::max));
        println!("    &[");
        for line in terms.chunks(4) {
            let texts: Vec<String> =
                line.iter().map(|(degrees, factor)| format!("({degrees:?}, {factor:.5e}),")).collect();
            println!("        {}", texts.join(" "));
        }
        println!("    ],");
    }
    println!("];");
    Ok(())
}

/// The sum that would give an entry, and roughly how much a flux changes with that sum.
fn target_and_weight(table: usize, [cover, depth, sun]: [usize; 3], entry: f64) -> (f64, f64) {
    match table {
        0 | 1 if cover % 10 == 0 => (0.0, 0.0),
        0 | 1 => {
            let (cover, cosine) = (cover as f64 / 10.0, if table == 0 { sun as f64 / 10.0 } else { 0.6 });
            let thickness = f64::from(1 << depth) / 8.0;
            // A cloud reflects about path / (1 + path). Thin ones count for more, since the scheme extrapolates from them.
            let path = 0.1 * thickness / (cosine + 0.2);
            // Under a low sun, even those decide how much of the beam is left.
            let (slant, lowness) = (0.3 * thickness * entry / (cosine + 0.03), 0.03 / (cosine + 0.03));
            let of_beam = if table == 0 { 4.0 * lowness * slant * libm::exp(-slant) } else { 0.0 };
            let sensitivity = path / ((1.0 + path) * (1.0 + path)) + 0.1 + of_beam;
            (libm::log(cover * (1.0 / entry - 1.0) / (1.0 - cover)), sensitivity * entry * (1.0 - entry))
        }
        // The small entries of the strong bands set the heating of the thinnest layers.
        _ => (libm::log(entry + 1e-7), entry + if table == 2 { 1e-5 } else { 1e-2 }),
    }
}

/// Gram-Schmidt with pivots, and then back-substitution.
fn choose_terms(table: usize, entries: &[f64]) -> Vec<Term> {
    let (targets, weights): (Vec<f64>, Vec<f64>) =
        nodes(table).zip(entries).map(|(node, &entry)| target_and_weight(table, node, entry)).unzip();
    let weighted =
        |values: Vec<f64>| -> Vec<f64> { values.iter().zip(&weights).map(|(it, weight)| it * weight).collect() };
    let [across, down, deep] = DEGREES[table];
    let degrees = (0..across).flat_map(|i| (0..down).flat_map(move |j| (0..deep).map(move |k| [i, j, k])));
    let mut candidates: Vec<_> = degrees.map(|it| (it, Remainder::new(weighted(product(table, it))))).collect();

    let (mut error, mut chosen) = (Remainder::new(weighted(targets)), Vec::new());
    while chosen.len() < TERMS[table] {
        let gains = candidates.iter().map(|(_, it)| dot(&it.left, &error.left).powi(2) / dot(&it.left, &it.left));
        let (best, _) = gains.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).expect("there are more than are chosen");
        let (degrees, term) = candidates.swap_remove(best);
        candidates.iter_mut().map(|(_, it)| it).chain([&mut error]).for_each(|it| it.take_out(&term.left));
        chosen.push((degrees, term.taken));
    }
    let mut factors = error.taken;
    for (term, (_, taken)) in chosen.iter().enumerate().rev() {
        let factor = factors[term];
        factors.iter_mut().zip(taken).for_each(|(earlier, share)| *earlier -= share * factor);
    }
    chosen.into_iter().map(|(degrees, _)| degrees).zip(factors).collect()
}

/// What is left of a vector, and how much of each chosen direction it had.
struct Remainder {
    left: Vec<f64>,
    taken: Vec<f64>,
}

impl Remainder {
    fn new(left: Vec<f64>) -> Self {
        Self { left, taken: Vec::new() }
    }

    fn take_out(&mut self, direction: &[f64]) {
        let share = dot(&self.left, direction) / dot(direction, direction);
        self.left.iter_mut().zip(direction).for_each(|(value, along)| *value -= share * along);
        self.taken.push(share);
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
