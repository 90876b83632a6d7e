//! How many models a file's columns are shared among.
//!
//! A model takes as long for a short column as for its tallest. So a few tall columns among many short ones get a model
//! of their own, where that saves more than it costs. A column's results are the same in any model that holds it.

use std::collections::BTreeMap;

/// Solving so many layers takes a core about as long as it takes to set up another model.
const MODEL_COST: usize = 1 << 20;

/// The columns that one model takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Height {
    /// The most of any of them.
    pub layers: usize,
    pub columns: usize,
}

/// The cheapest set, from the lowest up. `counts` has the columns for each number of layers.
pub fn choose(counts: &BTreeMap<usize, usize>) -> Vec<Height> {
    // For the lowest 0, 1, 2 and so on of the counts: their columns, their least cost, and where their last model begins.
    let (mut below, mut best) = (vec![0], vec![(0, 0)]);
    for (&layers, &count) in counts {
        let columns = below[below.len() - 1] + count;
        let cost = |first: usize| (best[first].0 + MODEL_COST + (columns - below[first]) * layers, first);
        best.extend((0..below.len()).map(cost).min());
        below.push(columns);
    }
    let (layers, mut heights, mut end) = (Vec::from_iter(counts.keys().copied()), Vec::new(), counts.len());
    while end > 0 {
        heights.insert(0, Height { layers: layers[end - 1], columns: below[end] - below[best[end].1] });
        end = best[end].1;
    }
    heights
}

#[test]
fn only_much_padding_is_worth_a_model() {
    let chosen = |counts: &[(usize, usize)]| {
        Vec::from_iter(choose(&counts.iter().copied().collect()).into_iter().map(|it| (it.layers, it.columns)))
    };
    assert_eq!(chosen(&[(3, 500), (72, 500), (137, 1)]), [(137, 1001)]);
    assert_eq!(chosen(&[(59, 9000), (60, 9000), (900, 2), (1000, 1)]), [(60, 18_000), (1000, 3)]);
    assert_eq!(chosen(&[(30, 100_000), (72, 100_000), (137, 100_000)]).len(), 3);
}
