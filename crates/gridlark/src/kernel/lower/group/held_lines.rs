//! A core has about ten buffers in which streaming stores gather into lines of memory. If a stage streams to many fields
//! in vectors shorter than a line, it holds the vectors back, and then writes each field's line in one go.

use std::collections::BTreeMap;

use super::sinks::Destination;
use crate::graph::Type;
use crate::kernel::ir::{Builder, Data, Expr, LoopKind, Space};
use crate::kernel::lower::Context;
use crate::plan::{CPU_LINE_BYTES, ValueId};

const MAX_OPEN_LINES: usize = 6;

pub(super) struct HeldLines {
    /// For each field that is held back, the start of its row and the array that holds a line.
    lines: BTreeMap<ValueId, [Expr; 2]>,
    lanes: usize,
    /// The vectors in a line.
    vectors: usize,
}

impl HeldLines {
    /// For one of so many `rows` that go side by side.
    pub fn new(b: &mut Builder, cx: Context, destinations: &BTreeMap<ValueId, Destination>, rows: usize) -> Self {
        let streamed = destinations.iter().filter_map(|(&field, destination)| match *destination {
            Destination::Field { address, is_streaming: true } => Some((field, address)),
            _ => None,
        });
        let vectors = CPU_LINE_BYTES / size_of::<f64>() / cx.target.lanes;
        let holds = vectors > 1 && streamed.clone().count() * rows > MAX_OPEN_LINES;
        let line = |(field, row): (ValueId, Expr)| match row.data() {
            Data::Element(ty @ (Type::F64 | Type::F32 | Type::Int)) if holds => {
                Some((field, [row, b.array("held", Space::Private, Data::Vector(ty), vectors)]))
            }
            _ => None,
        };
        Self { lines: streamed.filter_map(line).collect(), lanes: cx.lanes, vectors }
    }

    /// Keeps the vector at `x`, unless its field is not held back.
    pub fn hold(&self, b: &mut Builder, field: ValueId, x: Expr, value: Expr) -> bool {
        let place = (x & (self.lanes * self.vectors - 1)).div_rem(self.lanes)[0];
        self.lines.get(&field).map(|&[_, line]| b.store(line + place, value)).is_some()
    }

    /// Follows the vector at `x`, which is point `i` of the row. Writes the lines if they or the owned points end there.
    pub fn release(&self, b: &mut Builder, [x, i]: [Expr; 2], owns: Expr, [first_owned, end_owned]: [Expr; 2]) {
        if self.lines.is_empty() {
            return;
        }
        let (lanes, points) = (self.lanes, self.lanes * self.vectors);
        let is_end = ((x + lanes) & (points - 1)).equals(0) | (i + lanes).ge(end_owned);
        b.when(owns & is_end, |b| {
            let line_start = b.define("line_start", i - (x & (points - 1)));
            let first = b.define("first", line_start.max(first_owned.max(0)));
            let back = i - (points - lanes);
            let whole = |b: &mut Builder| {
                for &[row, line] in self.lines.values() {
                    (0..self.vectors).for_each(|k| b.stream(row + (back + k * lanes), line.at(k)));
                }
            };
            let some = |b: &mut Builder| {
                b.for_each(LoopKind::Vector, "column", first, i + 1, |b, column| {
                    let vector = b.define("vector", (column - line_start).div_rem(lanes)[0]);
                    self.lines.values().for_each(|&[row, line]| b.stream(row + column, line.at(vector)));
                });
            };
            b.branch(back.ge(first), whole, some);
        });
    }
}
