//! What a simulation needs from whatever holds its state.

use super::Profile;
use crate::Result;
use crate::device::Address;
use crate::graph::{Bounds, Domain, Graph, NodeId, Offset, Type, Word};
use crate::host::RoutineId;

/// Something that can be read.
#[derive(Clone, Copy, Debug)]
pub(super) enum Item {
    State(usize),
    Parameter(usize),
    /// A result, by position, of the query that ran last.
    Result(RoutineId, usize),
}

/// An item as the host sees it, with the indices of the whole grid.
#[derive(Clone, Copy)]
pub(super) struct Array {
    pub item: Item,
    pub ty: Type,
    pub domain: Domain,
    pub extent: Bounds,
    /// That of an output which can fail.
    pub failure: Option<Item>,
}

impl Array {
    pub fn of_node(item: Item, graph: &Graph, node: NodeId) -> Self {
        Self { item, ty: graph[node].ty, domain: graph[node].domain, extent: graph.extent(node), failure: None }
    }

    pub fn scalar(item: Item, ty: Type) -> Self {
        Self { item, ty, domain: Domain::SCALAR, extent: Bounds::POINT, failure: None }
    }
}

/// The strides that leave out no point.
pub(super) const DENSE: Offset = [1; 3];

/// Is given some values that follow each other along x, and the point of the first. They come in any order, and on
/// several threads at once.
pub(super) type TakeRun<'a> = &'a (dyn Fn(Offset, &[Word]) + Sync);

/// The same, with the values as elements of their own type.
pub(super) type TakeElements<'a> = &'a (dyn Fn(Offset, &[u8]) + Sync);
pub(super) type FillElements<'a> = &'a (dyn Fn(Offset, &mut [u8]) + Sync);

/// Where a device keeps the points of a field that this rank owns.
#[derive(Clone, Debug)]
pub struct FieldMemory {
    /// That of the first point.
    pub start: Address,
    /// The fastest axis comes first.
    pub shape: Vec<i64>,
    /// In elements.
    pub strides: Vec<i64>,
}

/// The NaNs and the infinities in a state.
pub(super) type Counts = [u64; 2];

/// How a batch of steps went.
pub(super) struct Batch {
    pub done: usize,
    pub halt: Option<Halt>,
    /// A row for each step that was done.
    pub records: Vec<Word>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Halt {
    /// The last step that was done met the stop condition.
    Stopped,
    /// The step after the last that was done broke a requirement, and changed nothing.
    Failed,
}

/// Steps and queries are collective. A `block` is counted among this rank's.
pub(super) trait Engine: Send {
    /// Goes to the initial state, which these parameters give. It must come first.
    fn restart(&mut self, parameters: &[Word]) -> Result<()>;

    /// Takes some or all of the `steps` that follow `first_step`, and waits for them.
    fn advance(&mut self, first_step: i64, steps: u64) -> Result<Batch>;

    fn query(&mut self, routine: RoutineId) -> Result<()>;

    /// Adds to the `counts` of these watched fields what lies at the points that this rank is the first to own.
    fn count_non_finite(&mut self, states: &[usize], counts: &mut [Counts]) -> Result<()>;

    /// What the points that this rank is the first to own add to the digest.
    fn digest(&mut self) -> Result<u64>;

    fn read_scalar(&mut self, item: Item) -> Result<Word>;

    /// Hands over the points of `bounds`, in the array that is left of a field if only the multiples of the `strides`
    /// are kept. The block owns those points.
    fn read(&mut self, block: usize, array: Array, bounds: Bounds, strides: Offset, take: TakeRun) -> Result<()>;

    /// Sets a box of a state, or a parameter, in one block.
    fn write(&mut self, block: usize, array: Array, bounds: Bounds, words: &[Word]) -> Result<()>;

    /// Like [`Self::read`], for every point of a box of a field.
    fn read_elements(&mut self, block: usize, array: Array, bounds: Bounds, take: TakeElements) -> Result<()> {
        self.read(block, array, bounds, DENSE, &|start, run| take_as_elements(array.ty, start, run, take))
    }

    /// Like [`Self::write`], for a field.
    fn write_elements(&mut self, block: usize, array: Array, bounds: Bounds, fill: FillElements) -> Result<()> {
        self.write(block, array, bounds, &words_of(array.ty, bounds, fill))
    }

    /// Where a state lies that is a field, if this rank has one block, and other programs can address its memory.
    fn memory_of(&mut self, _array: Array) -> Result<Option<FieldMemory>> {
        Ok(None)
    }

    /// Waits for all that anybody has asked of the devices, in any stream.
    fn await_all_users(&mut self) -> Result<()> {
        Ok(())
    }

    /// Every rank must call this when any has written, so that all renew what they had derived from the state.
    fn outdate(&mut self) {}

    /// The cells of a block that the steps before `step` have left awake, unless all are.
    fn awake_boxes(&mut self, _block: usize, _step: i64) -> Result<Option<Vec<Bounds>>> {
        Ok(None)
    }

    fn start_profile(&mut self) {}

    /// While profiling, that of each block's kernels, and then those of the waits.
    fn profiles(&self) -> Vec<&Profile> {
        Vec::new()
    }
}

pub(super) fn take_as_elements(ty: Type, start: Offset, run: &[Word], take: TakeElements) {
    let mut bytes = vec![0; run.len() * ty.bytes()];
    ty.encode(run, &mut bytes);
    take(start, &bytes);
}

/// A word for each point of `bounds`.
pub(super) fn words_of(ty: Type, bounds: Bounds, fill: FillElements) -> Vec<Word> {
    let length = bounds.length(0).max(1) as usize;
    let (mut words, mut row) = (vec![0; bounds.count()], vec![0; length * ty.bytes()]);
    for (start, words) in bounds.rows().zip(words.chunks_mut(length)) {
        fill(start, &mut row);
        ty.decode(&row, words);
    }
    words
}
