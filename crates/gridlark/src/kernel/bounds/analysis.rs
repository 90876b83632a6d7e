//! What the analysis knows at a statement, and how it notes an access.

use std::array::from_fn;
use std::rc::Rc;

use foldhash::HashMap;

use super::linear::{Interval, Linear, Number, Unknowns};
use crate::graph::{AXES, Bounds, Word};
use crate::host::BufferName;
use crate::kernel::ir::{Data, Expr, Input, Kernel, Node, Operation};
use crate::plan::{Accessed, Format, element_bytes};

/// What is known of an expression.
#[derive(Clone, Debug)]
pub(super) enum Known {
    Integer(Linear),
    /// The distance along each axis.
    Offset([Linear; AXES]),
    /// An address counts points of a field, and bytes of anything else.
    Address {
        base: Expr,
        at: [Linear; AXES],
    },
    /// An address in a buffer whose accesses are not wanted.
    Ignored,
    /// For when it is false and for when it is true, sums that are then not negative.
    Condition([Vec<Linear>; 2]),
    Nothing,
}

pub(super) struct Array {
    pub bytes: Number,
    /// If it holds offsets, the range of those that have been stored. None may be stored once it has been read.
    pub offsets: Option<[Interval; AXES]>,
    pub is_read: bool,
}

pub(super) struct Analysis<'a> {
    pub kernel: &'a Kernel,
    pub tables: &'a [Vec<Word>],
    pub words_in: Option<&'a dyn Fn(BufferName) -> u128>,
    pub unknowns: Unknowns,
    pub group: Linear,
    pub item: Linear,
    pub values: HashMap<Expr, Known>,
    pub uniforms: HashMap<Rc<Node>, Linear>,
    pub arrays: HashMap<Expr, Array>,
    pub footprints: HashMap<Format, Accessed>,
    pub fault: Option<String>,
}

impl<'a> Analysis<'a> {
    pub fn new(kernel: &'a Kernel, tables: &'a [Vec<Word>], words_in: Option<&'a dyn Fn(BufferName) -> u128>) -> Self {
        let mut unknowns = Unknowns::default();
        let groups = kernel.groups.iter().copied().max().unwrap_or(1);
        let [group, item] = [groups, kernel.items].map(|count| unknowns.within([Some(0), Some(count as Number - 1)]));
        Self {
            kernel,
            tables,
            words_in,
            unknowns,
            group,
            item,
            values: HashMap::default(),
            uniforms: HashMap::default(),
            arrays: HashMap::default(),
            footprints: HashMap::default(),
            fault: None,
        }
    }

    /// The address at which a buffer or an array starts. Tables are followed in any case, for the sake of their entries.
    pub fn start_of(&self, base: Expr) -> Known {
        let is_wanted = match base.node().operation {
            Operation::Input(Input::Buffer { buffer, .. }) => {
                matches!(buffer, BufferName::Field(_) | BufferName::Table(_))
            }
            _ => base.data() == Data::Offset,
        };
        if is_wanted || self.words_in.is_some() {
            Known::Address { base, at: Default::default() }
        } else {
            Known::Ignored
        }
    }

    /// A plain integer is a distance along x.
    pub fn distances(&mut self, offset: Known) -> [Linear; AXES] {
        match offset {
            Known::Offset(distances) => distances,
            Known::Integer(along_x) => [along_x, Linear::default(), Linear::default()],
            _ => from_fn(|_| self.unknowns.within([None; 2])),
        }
    }

    /// Does `work` on the assumption that no fact is negative, unless one must be.
    pub fn supposing<T>(&mut self, facts: &[Linear], work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let assumptions = self.unknowns.assumptions();
        let result = self.unknowns.assume_all(facts).then(|| work(self));
        self.unknowns.retract_to(assumptions);
        result
    }

    /// Notes that so many elements are read or written from `address` on.
    pub fn access(&mut self, address: &Known, element: Data, count: Number, is_write: bool) {
        let Known::Address { base, at } = address else {
            if matches!(address, Known::Ignored) {
                return;
            }
            return self.fault = Some("an address cannot be traced to a buffer".to_owned());
        };
        let node = base.node();
        let (name, bytes) = match (&node.operation, self.words_in) {
            (Operation::Input(Input::Buffer { name, format: Some(format), .. }), _) => {
                return self.access_field(name, *format, at, count, is_write);
            }
            (_, None) => return,
            (Operation::Input(Input::Buffer { name, buffer, .. }), Some(words_in)) => {
                (name.as_str(), 8 * words_in(*buffer) as Number)
            }
            (Operation::Variable { name, .. }, _) => (name.as_str(), self.arrays[base].bytes),
            _ => ("scratch", 8 * self.kernel.scratch_words as Number),
        };
        match self.unknowns.interval(&at[0]) {
            [Some(0..), Some(last)] if last + count * self.bytes_of(element) <= bytes => {}
            range => self.fault = Some(format!("`{name}` has {bytes} bytes, but an access may start at {range:?}")),
        }
    }

    fn access_field(&mut self, name: &str, format: Format, at: &[Linear; AXES], count: Number, is_write: bool) {
        let mut bounds = Bounds::POINT;
        for axis in format.axes.iter() {
            let ends = self.unknowns.interval(&at[axis]).map(|end| end.and_then(|end| i64::try_from(end).ok()));
            let [Some(low), Some(high)] = ends else {
                return self.fault = Some(format!("an access to `{name}` has no bound along axis {axis}"));
            };
            bounds = bounds.with_axis(axis, low, high.saturating_add(if axis == 0 { count as i64 } else { 1 }));
        }
        let (written, read) = if is_write { (bounds, Bounds::EMPTY) } else { (Bounds::EMPTY, bounds) };
        let access = Accessed { written, read };
        self.footprints.entry(format).and_modify(|all| *all = all.hull(access)).or_insert(access);
    }

    pub fn store_offset(&mut self, array: Expr, offset: Known) {
        let stored = self.distances(offset).map(|distance| self.unknowns.interval(&distance));
        match self.arrays.get_mut(&array) {
            Some(Array { offsets, is_read: false, .. }) => {
                *offsets = Some(from_fn(|axis| offsets.map_or(stored[axis], |old| hull(old[axis], stored[axis]))));
            }
            _ => self.fault = Some("an offset is stored in an array that has been read".to_owned()),
        }
    }

    /// The elements that `value` takes in the memory at `address`.
    pub fn elements_in(&self, address: Expr, value: Expr) -> Number {
        if value.data() == address.data() { 1 } else { self.kernel.lanes as Number }
    }

    /// An array of any other type is never viewed as another, so its elements can count as bytes.
    pub fn bytes_of(&self, data: Data) -> Number {
        match data {
            Data::Element(ty) => element_bytes(ty) as Number,
            Data::Word => 8,
            _ => 1,
        }
    }
}

pub(super) fn hull([low, high]: Interval, [other_low, other_high]: Interval) -> Interval {
    [low.zip(other_low).map(|(a, b)| a.min(b)), high.zip(other_high).map(|(a, b)| a.max(b))]
}
