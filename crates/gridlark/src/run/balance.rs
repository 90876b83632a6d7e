//! Moves the cuts between blocks, so that each has its share of the tiles that are awake.

use std::sync::Arc;

use super::{Decomposition, Program};
use crate::graph::{AXES, Bounds};
use crate::host::Combine;
use crate::{Error, Result, Simulation};

/// What a cell costs while it sleeps, against one that is awake. It also keeps idle blocks from growing without limit.
const SLEEPERS_WEIGHT: f64 = 0.002;
/// New blocks have to be compiled and filled, so they must shorten the slowest block's step to this share.
const WORTHWHILE: f64 = 0.8;

impl Program {
    /// Cuts the grid into slabs by the tiles that are awake in `simulation`, and moves its state into them, if that would
    /// speed the steps up clearly. Returns whether it did. Later simulations start with the new blocks too. Collective.
    ///
    /// It changes no bit. It may take a compilation and, for a moment, twice the memory. After an error nothing has moved.
    pub fn rebalance(&mut self, simulation: &mut Simulation) -> Result<bool> {
        let Decomposition { routines, cluster, choices, .. } = &*self.decomposition;
        if !Arc::ptr_eq(&simulation.routines, routines) {
            return Err(Error::Usage("only a simulation that this program started can be rebalanced".to_owned()));
        }
        let (shape, count) = (routines.definition.graph.shape, cluster.block_count());
        let given = cluster.layout.blocks.as_ref().and_then(|counts| counts.iter().position(|&it| it == count));
        let axis = given.or((0..shape.rank).rfind(|&axis| shape.cells[axis] >= count as i64));
        // Its sweeps and loops work everywhere, whatever sleeps, and a sweep may forbid the cut.
        let Some(axis) = axis.filter(|_| count > 1 && !routines.definition.is_implicit()) else { return Ok(false) };

        let old = simulation.arrays.decomposition.clone();
        let mut cells = vec![0; shape.cells[axis] as usize + count];
        let (layers, blocks) = cells.split_at_mut(shape.cells[axis] as usize);
        for (block, cell) in simulation.awake_boxes()? {
            let layer = cell.with_axis(axis, 0, 1).count() as u64;
            layers[cell.low[axis] as usize..cell.high[axis] as usize].iter_mut().for_each(|sum| *sum += layer);
            blocks[block] += cell.count() as u64;
        }
        cluster.ranks().all_reduce(&mut cells, Combine::Sum);
        let (layers, blocks) = cells.split_at(shape.cells[axis] as usize);
        let weight = |awake: u64, cells: Bounds| awake as f64 + SLEEPERS_WEIGHT * cells.count() as f64;
        let layer = Bounds { low: [0; AXES], high: shape.cells }.with_axis(axis, 0, 1);
        let weights: Vec<f64> = layers.iter().map(|&awake| weight(awake, layer)).collect();

        let slabs = cut(&weights, &self.speeds);
        let slowest =
            |loads: &dyn Fn(usize) -> f64| (0..count).map(|it| loads(it) / self.speeds[it]).fold(0.0, f64::max);
        let now = slowest(&|block| weight(blocks[block], old.blocks.subdomain(block).cells));
        if slowest(&|block| slabs[block].iter().sum()) > WORTHWHILE * now {
            return Ok(false);
        }
        let mut cluster = cluster.clone();
        cluster.layout.blocks = Some((0..shape.rank).map(|other| if other == axis { count } else { 1 }).collect());
        let shares: Vec<f64> = slabs.iter().map(|slab| slab.len() as f64).collect();
        let decomposition = Decomposition::new(routines.clone(), cluster, &shares, choices)?;
        let planned = Self::plan_blocks(decomposition, old.local(), self.speeds.clone())?;
        let program = Self { parameters: self.parameters.clone(), ..planned }.built()?;
        simulation.move_into(program.start()?)?;
        *self = program;
        Ok(true)
    }
}

/// Runs of `weights`, none empty, whose sums are about in proportion to `speeds`.
fn cut<'a>(mut weights: &'a [f64], speeds: &[f64]) -> Vec<&'a [f64]> {
    let slab = |block: usize| {
        let wanted = weights.iter().sum::<f64>() * speeds[block] / speeds[block..].iter().sum::<f64>();
        let middles = weights.iter().scan(0.0, |sum, it| Some(std::mem::replace(sum, *sum + it) + it / 2.0));
        let length = middles.take_while(|&middle| middle < wanted).count();
        let slab;
        (slab, weights) = weights.split_at(length.clamp(1, weights.len() - (speeds.len() - 1 - block)));
        slab
    };
    (0..speeds.len()).map(slab).collect()
}

#[test]
fn slabs_follow_the_weights_and_the_speeds() {
    let lengths = |weights, speeds| cut(weights, speeds).iter().map(|slab| slab.len()).collect::<Vec<_>>();
    assert_eq!(lengths(&[0.1, 0.1, 0.1, 4.0, 4.0, 0.1], &[1.0, 1.0]), [4, 2]);
    assert_eq!(lengths(&[1.0; 8], &[3.0, 1.0]), [6, 2]);
    assert_eq!(lengths(&[0.1, 0.1, 9.0], &[1.0; 3]), [1, 1, 1]);
}
