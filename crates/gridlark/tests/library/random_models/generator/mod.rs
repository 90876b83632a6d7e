//! Random models that are valid by construction: each value knows where it may be read.

use std::array::from_fn;
use std::ops::Range;

use fastrand::Rng;

use super::recipe::Recipe;
use super::recipe::language::prelude::*;

const AXES: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];
const FAR: i64 = 1 << 40;

#[derive(Clone, Copy)]
enum Any {
    Real(Real),
    Int(Int),
    Bool(Bool),
}

/// Applies the same code to a value of any type.
macro_rules! map {
    ($any:expr, $value:ident => $code:expr) => {
        match $any {
            Any::Real($value) => Any::Real($code),
            Any::Int($value) => Any::Int($code),
            Any::Bool($value) => Any::Bool($code),
        }
    };
}

// These use the macro.
mod arithmetic;
mod automata;
mod columns;
mod edges;
mod implicit;
mod reductions;
mod sparse;
mod states;

impl Any {
    fn real(self) -> Real {
        match self {
            Any::Real(real) => real,
            Any::Int(int) => (int % 1001).to_real() * 0.001,
            Any::Bool(truth) => truth.select(0.75, -0.5),
        }
    }

    fn int(self) -> Int {
        if let Any::Int(int) = self { int } else { (self.real() * 1e6).to_int() }
    }

    fn truth(self) -> Bool {
        if let Any::Bool(truth) = self { truth } else { (self.int() & 1).eq(0) }
    }

    fn like(self, other: Any) -> Any {
        match other {
            Any::Real(_) => Any::Real(self.real()),
            Any::Int(_) => Any::Int(self.int()),
            Any::Bool(_) => Any::Bool(self.truth()),
        }
    }
}

/// Whether each axis is on nodes, if the value has that axis.
type Domain = [Option<bool>; 3];

#[derive(Clone, Copy)]
struct Known {
    value: Any,
    domain: Domain,
    /// The indices at which it may be read, along each axis.
    valid: [(i64, i64); 3],
}

pub struct RandomModel {
    pub recipe: Recipe,
    /// The axes along which the grid may be cut.
    pub cuttable: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Plain,
    /// Most tiles can sleep.
    Sparse,
    /// With sweeps and `iterate`.
    Implicit,
    Columns,
    /// Some fields can sleep, while others take sweeps and `iterate`.
    SparseImplicit,
    SparseColumns,
    /// Only bytes and truths, with the operations that can take them packed.
    Bytes,
}

impl Family {
    pub fn is_implicit(self) -> bool {
        matches!(self, Self::Implicit | Self::SparseImplicit)
    }
}

struct Generator<'a> {
    random: &'a mut Rng,
    model: Model,
    cells: &'a [usize],
    periodic: [bool; 3],
    pool: Vec<Known>,
    has_cycle: bool,
    is_sparse: bool,
    is_implicit: bool,
    /// The loops and branches that columns may still have. They are slow to compile.
    blocks_left: usize,
    /// The axes along which columns run.
    local: [bool; 3],
    /// The directions of the last sweep.
    last_signs: [i64; 3],
    loop_depth: usize,
    /// In some models loops must converge and indices may stray. They draw that from here, so that the others stay as they are.
    strict: Option<Rng>,
    spark: Option<Known>,
    table: Option<Table>,
}

pub fn generate(random: &mut Rng, family: Family) -> RandomModel {
    let longest = match family {
        Family::Plain => [[200, 1, 1], [90, 40, 1], [44, 17, 15]],
        Family::Bytes => [[900, 1, 1], [300, 20, 1], [150, 7, 6]],
        Family::Sparse => [[900, 1, 1], [200, 110, 1], [70, 40, 36]],
        Family::SparseImplicit | Family::SparseColumns => [[900, 1, 1], [150, 70, 1], [44, 27, 15]],
        Family::Implicit => [[200, 1, 1], [90, 40, 1], [44, 27, 15]],
        Family::Columns => [[700, 1, 1], [150, 14, 1], [44, 9, 7]],
    };
    generate_up_to(random, longest, family)
}

/// `longest` limits the axes of a grid that has one, two and three.
pub fn generate_up_to(random: &mut Rng, longest: [[usize; 3]; 3], family: Family) -> RandomModel {
    let (is_sparse, is_implicit) =
        (matches!(family, Family::Sparse | Family::SparseImplicit | Family::SparseColumns), family.is_implicit());
    let rank = random.choice([1, 2, 2, if is_implicit { 3 } else { 2 }, 3, 3]).unwrap();
    let longest = longest[rank - 1];
    let length = |axis: usize| {
        if random.u8(..7) == 0 { random.usize(1..4) } else { random.usize(longest[axis] / 3..longest[axis]) }
    };
    let cells: Vec<usize> = (0..rank).map(length).collect();
    let periodic: [bool; 3] = from_fn(|axis| axis < rank && random.u8(..4) == 0);
    let (contracts, precision) = (random.bool(), if random.u8(..3) == 0 { Precision::F32 } else { Precision::F64 });
    let has_cycle = random.u8(..4) == 0;
    let has_columns = matches!(family, Family::Columns | Family::SparseColumns);
    let local = from_fn(|axis| has_columns && (1..rank).contains(&axis) && random.u8(..4) > 0);
    let strict = Some(random.clone().fork()).and_then(|mut strict| (strict.u8(..3) == 0).then_some(strict));

    let recipe = Recipe::record(&cells, || {
        let periodic_axes = (0..rank).filter(|&axis| periodic[axis]);
        let model = Model::new(periodic_axes.fold(Grid::sized(), |grid, axis| grid.periodic_along(AXES[axis])));
        model.contract_multiply_add(contracts);
        model.set_precision(precision);
        let generator = Generator {
            strict,
            random,
            model,
            cells: &cells,
            periodic,
            pool: Vec::new(),
            has_cycle,
            is_sparse,
            is_implicit,
            blocks_left: if has_columns { 5 } else { 0 },
            local,
            last_signs: [0; 3],
            loop_depth: 0,
            spark: None,
            table: None,
        };
        match family {
            Family::Bytes => generator.write_automaton(),
            Family::Plain => generator.write(8..45),
            _ => generator.write(4..16),
        }
    });
    // A sweep may need the last axis whole.
    let cuttable = (0..(rank - usize::from(is_implicit)).max(1)).filter(|&axis| !local[axis]).collect();
    RandomModel { recipe, cuttable }
}

impl Generator<'_> {
    /// Writes the whole model, with a number of derived values from this range.
    fn write(mut self, derived: Range<usize>) {
        let states = self.declare_states();
        if self.is_sparse {
            self.declare_spark();
        }
        for _ in 0..self.random.usize(derived) {
            let next = self.derive();
            self.pool.push(next);
        }
        match self.is_sparse {
            true => self.follow(&states),
            false => self.update(&states),
        }
        self.finish();
    }

    fn derive(&mut self) -> Known {
        let known = self.pick();
        match self.random.u8(..50) {
            26..50 if self.blocks_left > 0 => self.in_columns(known),
            26..37 if self.is_implicit => self.swept(known),
            37..40 if self.is_implicit && self.loop_depth < 2 => self.iterated(known),
            25 if self.loop_depth > 0 => known,
            17..20 | 25 if self.is_sparse => {
                let domain = self.some_domain(true);
                self.by_spark(known, domain)
            }
            0..12 => {
                let reach = self.random.choice([1, 1, 1, 1, 2, 2, 3, 9]).unwrap();
                let offset = from_fn(|_| if self.random.bool() { self.random.i64(-reach..=reach) } else { 0 });
                let shifted = self.shift(known, offset);
                let other = if self.random.bool() { known } else { self.pick() };
                self.combine(shifted, other)
            }
            12..14 => self.with_edges(known, [[false; 2]; 3]),
            14 => {
                let (stored, offset) = (self.pool[self.random.usize(3..5)], from_fn(|_| self.random.i64(-3..=3)));
                let shifted = self.shift(stored, offset);
                self.combine(shifted, known)
            }
            15..17 => {
                let domain = self.some_domain(true);
                self.relabel(known, domain)
            }
            17 => self.reduce_all(known),
            18 | 19 => self.collapse(known),
            20 => {
                let domain = self.some_domain(false);
                let value =
                    if self.pool.len().is_multiple_of(2) { self.pattern(domain) } else { self.invariant(domain) };
                Known { value, domain, valid: [(-FAR, FAR); 3] }
            }
            25 => self.through_points(known),
            40..45 => self.by_index_range(known),
            45 | 46 => self.in_region(known),
            47..50 => self.in_few_bits(known),
            21..25 => Known { value: self.unary(known.value), ..known },
            _ => {
                let other = self.pick();
                self.combine(known, other)
            }
        }
    }

    /// True once in so many times, and only in a strict model.
    fn strictly(&mut self, times: u8) -> bool {
        self.strict.as_mut().is_some_and(|strict| strict.u8(..times) == 0)
    }

    /// Prefers recent values, which makes for deep chains.
    fn pick(&mut self) -> Known {
        let count = self.pool.len();
        self.pool
            [if self.random.u8(..3) > 0 { self.random.usize(count - 3..count) } else { self.random.usize(..count) }]
    }

    fn some_domain(&mut self, is_full: bool) -> Domain {
        let is_full = is_full || self.random.u8(..3) > 0;
        from_fn(|axis| (axis < self.cells.len() && (is_full || self.random.bool())).then(|| self.random.u8(..3) == 0))
    }

    fn points(&self, domain: Domain, axis: usize) -> i64 {
        domain[axis].map_or(1, |on_nodes| self.cells[axis] as i64 + i64::from(on_nodes && !self.periodic[axis]))
    }

    fn stored(&self, value: Any, domain: Domain) -> Known {
        let valid = from_fn(|axis| {
            if domain[axis].is_none() || self.periodic[axis] { (-FAR, FAR) } else { (0, self.points(domain, axis)) }
        });
        Known { value, domain, valid }
    }
}

fn repeat<B: Bundle>(
    (model, must_converge): (Model, bool),
    limit: Int,
    initial: B,
    condition: impl FnOnce(B) -> Bool,
    next: impl FnOnce(B) -> B,
) -> B {
    match must_converge {
        true => model.repeat_while(limit, initial, condition, next),
        false => model.repeat_at_most(limit, initial, condition, next),
    }
}

fn place(domain: Domain, axis: usize) -> Place {
    if domain[axis] == Some(true) { Place::nodes_along(AXES[axis]) } else { Place::cells_along(AXES[axis]) }
}
