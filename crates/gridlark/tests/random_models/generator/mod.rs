//! Random models that are valid by construction: each value knows where it may be read.

use std::array::from_fn;

use fastrand::Rng;
use gridlark::Value;
use gridlark::prelude::*;

const AXES: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];
const FAR: i64 = 1 << 40;

#[derive(Clone, Copy)]
pub enum Any {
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
mod automata;
mod columns;
mod implicit;
mod sparse;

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
    pub model: Model,
    pub cells: Vec<usize>,
    pub states: Vec<(String, Any)>,
    pub outputs: Vec<(String, Any)>,
    pub records: Vec<String>,
    pub is_sparse: bool,
    /// The axes along which the grid may be cut.
    pub cuttable: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Plain,
    Sparse,
    /// With sweeps and `iterate`.
    Implicit,
    Columns,
}

struct Generator<'a> {
    random: &'a mut Rng,
    model: &'a Model,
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
    spark: Option<Known>,
    records: Vec<String>,
}

pub fn generate(random: &mut Rng) -> RandomModel {
    generate_up_to(random, [[200, 1, 1], [90, 40, 1], [44, 17, 15]], Family::Plain)
}

pub fn generate_implicit(random: &mut Rng) -> RandomModel {
    generate_up_to(random, [[200, 1, 1], [90, 40, 1], [44, 27, 15]], Family::Implicit)
}

pub fn generate_columns(random: &mut Rng) -> RandomModel {
    generate_up_to(random, [[700, 1, 1], [150, 14, 1], [44, 9, 7]], Family::Columns)
}

/// One in which most tiles can sleep.
pub fn generate_sparse(random: &mut Rng) -> RandomModel {
    generate_up_to(random, [[900, 1, 1], [200, 110, 1], [70, 40, 36]], Family::Sparse)
}

/// `longest` limits the axes of a grid that has one, two and three.
pub fn generate_up_to(random: &mut Rng, longest: [[usize; 3]; 3], family: Family) -> RandomModel {
    let (is_sparse, is_implicit) = (family == Family::Sparse, family == Family::Implicit);
    let rank = random.choice([1, 2, 2, if is_implicit { 3 } else { 2 }, 3, 3]).unwrap();
    let longest = longest[rank - 1];
    let length = |axis: usize| {
        if random.u8(..7) == 0 { random.usize(1..4) } else { random.usize(longest[axis] / 3..longest[axis]) }
    };
    let cells: Vec<usize> = (0..rank).map(length).collect();
    let periodic: [bool; 3] = from_fn(|axis| axis < rank && random.u8(..4) == 0);
    let grid =
        (0..rank).filter(|&axis| periodic[axis]).fold(Grid::new(&cells), |grid, axis| grid.periodic_along(AXES[axis]));
    let model = Model::new(grid);
    model.contract_multiply_add(random.bool());
    model.set_precision(if random.u8(..3) == 0 { Precision::F32 } else { Precision::F64 });

    let has_cycle = random.u8(..4) == 0;
    let has_columns = family == Family::Columns;
    let local = from_fn(|axis| has_columns && (1..rank).contains(&axis) && random.u8(..4) > 0);
    let mut generator = Generator {
        random,
        model: &model,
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
        records: vec!["watched".to_owned()],
    };
    let mut states = generator.declare_states();
    if is_sparse {
        generator.declare_spark();
    }
    for _ in 0..generator.random.usize(if family == Family::Plain { 8..45 } else { 4..16 }) {
        let next = generator.derive();
        generator.pool.push(next);
    }
    match is_sparse {
        true => generator.follow(&mut states),
        false => generator.update(&states),
    }
    let outputs = generator.finish();
    let states = states.into_iter().map(|(name, state)| (name, state.value)).collect();
    let records = generator.records;
    // A sweep may need the last axis whole.
    let cuttable = (0..(rank - usize::from(is_implicit)).max(1)).filter(|&axis| !local[axis]).collect();
    RandomModel { model, cells, states, outputs, records, is_sparse, cuttable }
}

impl Generator<'_> {
    fn declare_states(&mut self) -> Vec<(String, Known)> {
        let model = self.model;
        let rate = Any::Real(model.parameter("rate", 0.3));
        let scalars = if self.is_sparse { [rate; 3] } else { [rate, Any::Real(model.time()), Any::Int(model.step())] };
        self.pool.extend(scalars.map(|value| Known { value, domain: [None; 3], valid: [(-FAR, FAR); 3] }));
        let mut states: Vec<(String, Known)> = Vec::new();
        for number in 0..self.random.usize(2..6) {
            let like_another =
                self.random.choice(&states).filter(|_| self.random.u8(..3) == 0).map(|(_, it)| it.domain);
            let (name, domain) =
                (format!("state{number}"), like_another.unwrap_or_else(|| self.some_domain(number == 0)));
            let pattern = self.pattern(domain);
            let value = match self.random.u8(..if number == 0 { 1 } else { 8 }) {
                6 | 7 if domain != [None; 3] => Any::Int(match self.random.u8(..4) {
                    0 => model.state_as::<i32>(&name, pattern.int() << 12),
                    1 => model.state_as::<u16>(&name, pattern.int()),
                    _ => model.state_as::<u8>(&name, pattern.int()),
                }),
                4 => Any::Int(model.state(&name, pattern.int())),
                5 => Any::Bool(model.state(&name, pattern.truth())),
                _ => Any::Real(model.state(&name, pattern.real())),
            };
            states.push((name, self.stored(value, domain)));
        }
        self.pool.extend(states.iter().map(|(_, state)| *state));
        states
    }

    /// Every derived value reaches some result, so that a fault anywhere shows.
    fn update(&mut self, states: &[(String, Known)]) {
        let model = self.model;
        let derived = self.pool[3 + states.len()..].to_vec();
        let mut next: Vec<Real> = states.iter().map(|(_, state)| 0.5 * state.value.real()).collect();
        for known in derived.into_iter().rev().step_by(self.random.usize(1..4)) {
            let holds = |state: &usize| {
                (0..3).all(|axis| known.domain[axis].is_none() || states[*state].1.domain[axis].is_some())
            };
            let state = self.random.choice((0..states.len()).filter(holds).collect::<Vec<_>>()).unwrap();
            let term = self.relabel(known, states[state].1.domain).value.real();
            next[state] += term / (1.0 + term.abs());
        }
        for (number, ((_, state), next)) in states.iter().zip(next).enumerate() {
            let is_twin =
                |other: &&(String, Known)| other.1.domain == state.domain && matches!(other.1.value, Any::Real(_));
            let twin = self.random.choice(states.iter().filter(is_twin).collect::<Vec<_>>());
            match state.value {
                _ if number > 0 && self.random.u8(..8) == 0 => {}
                Any::Real(state) if number > 0 && self.random.u8(..3) == 0 => {
                    model.update(state, twin.unwrap().1.value.real());
                }
                Any::Real(state) => model.update(state, next),
                Any::Int(state) => model.update(state, Any::Real(next).int()),
                Any::Bool(state) => model.update(state, Any::Real(next).truth()),
            }
        }
    }

    /// Declares what is watched, and returns the outputs.
    fn finish(&mut self) -> Vec<(String, Any)> {
        let (model, watched) = (self.model, self.pick());
        let watched = self.reduce_all(watched).value;
        model.record("watched", watched.real());
        let _ = model.advance_time(0.125);
        let checked = self.pick().value.truth();
        match self.random.u8(..8) {
            0 | 1 => model.stop_when(model.step().eq(self.random.i64(1..8))),
            2 | 3 => model.require(checked | model.step().lt(self.random.i64(2..10)), "it must hold"),
            _ => {}
        }
        let (field, total) = (self.pick(), self.pick());
        let outputs = [("field", field.value), ("total", self.reduce_all(total).value)];
        for (name, value) in outputs {
            let _ = map!(value, value => { model.output(name, value); value });
        }
        outputs.map(|(name, value)| (name.to_owned(), value)).into()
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
                Known { value: self.pattern(domain), domain, valid: [(-FAR, FAR); 3] }
            }
            25 if self.random.bool() => self.through_points(known),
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

    /// A scrambled function of the indices and the time, which can be read anywhere.
    fn pattern(&mut self, domain: Domain) -> Any {
        let mut hash = if self.is_sparse { self.model.constant(0) } else { self.model.step() } + self.random.i64(..);
        for axis in (0..3).filter(|&axis| domain[axis].is_some()) {
            hash = (hash + self.model.index(AXES[axis]).on(place(domain, axis))) * (self.random.i64(..) | 1);
        }
        Any::Real((hash >> 20).to_real() * 2_f64.powi(-42))
    }

    fn unary(&mut self, value: Any) -> Any {
        match (value, self.random.u8(..8)) {
            (Any::Real(a), 6) => Any::Real((a.to_f32() * 0.3 + 0.1).to_default_precision()),
            (Any::Real(a), 7) if self.random.bool() => Any::Real((a.to_f64() / 0.7).to_default_precision()),
            (Any::Real(a), 7) => Any::Real(a.tanh()),
            (Any::Real(a), 0) => Any::Real(-a),
            (Any::Real(a), 1) => Any::Real(a.abs().sqrt()),
            (Any::Real(a), 2) => Any::Real((a * 64.0).floor() / 64.0),
            (Any::Real(_), 3) => Any::Int(value.int()),
            (Any::Real(a), 4) => Any::Real(1.0 / (0.5 + a * a)),
            (Any::Int(a), 0) => Any::Int(!a),
            (Any::Int(a), 1) => Any::Int(a.abs() >> 1),
            (Any::Bool(a), 0..3) => Any::Bool(!a),
            _ => Any::Bool(value.truth()),
        }
    }

    fn combine(&mut self, left: Known, right: Known) -> Known {
        let domain = from_fn(|axis| left.domain[axis].or(right.domain[axis]));
        let right = self.relabel(right, from_fn(|axis| right.domain[axis].and(domain[axis])));
        let (a, b) = (left.value.real(), right.value.real());
        let value = match (left.value, self.random.u8(..12)) {
            (_, 11) if self.has_cycle => Any::Real(self.model.cycle([a, b])),
            (Any::Int(a), 0..3) => Any::Int(a * 3 - right.value.int()),
            (Any::Int(a), 3) => Any::Int(a / right.value.int() + a.min(right.value.int())),
            (Any::Bool(a), 0..3) => Any::Bool(a ^ right.value.truth()),
            (Any::Bool(when), 3..6) => Any::Real(when.select(b, 1.0 - b)),
            (_, 0 | 1) => Any::Real(a + 0.5 * b),
            (_, 2 | 3) => Any::Real(a - b),
            (_, 4) => Any::Real(a * b - 0.25),
            (_, 5) => Any::Real(a / (1.0 + b * b)),
            (_, 6) => Any::Real(a.min(b) + 0.1 * a.max(b)),
            (_, 7) => Any::Bool(a.lt(b)),
            (_, 8) => Any::Real(a.le(b).select(a.mul_add(0.5, b), a * 0.3)),
            _ => Any::Real(0.7 * a - b * 0.6),
        };
        let valid =
            from_fn(|axis| (left.valid[axis].0.max(right.valid[axis].0), left.valid[axis].1.min(right.valid[axis].1)));
        Known { value, domain, valid }
    }

    /// Adds the edge rules that it takes to be readable on `domain`'s extent, moved by `offset`.
    fn readable(&mut self, known: Known, domain: Domain, offset: [i64; 3]) -> Known {
        let lacks = from_fn(|axis| {
            [offset[axis] < known.valid[axis].0, self.points(domain, axis) + offset[axis] > known.valid[axis].1]
        });
        if lacks == [[false; 2]; 3] { known } else { self.with_edges(known, lacks) }
    }

    fn shift(&mut self, known: Known, offset: [i64; 3]) -> Known {
        let offset: [i64; 3] = from_fn(|axis| if axis < self.cells.len() { offset[axis] } else { 0 });
        let known = self.readable(known, known.domain, offset);
        let valid = from_fn(|axis| (known.valid[axis].0 - offset[axis], known.valid[axis].1 - offset[axis]));
        Known { value: map!(known.value, value => value.at(&offset[..self.cells.len()])), valid, ..known }
    }

    fn relabel(&mut self, known: Known, domain: Domain) -> Known {
        let known = self.readable(known, domain, [0; 3]);
        let changed = (0..3).filter(|&axis| domain[axis] != known.domain[axis]);
        let value = changed.fold(known.value, |value, axis| map!(value, value => value.on(place(domain, axis))));
        Known { value, domain, ..known }
    }

    fn with_edges(&mut self, known: Known, required: [[bool; 2]; 3]) -> Known {
        let ruled = required.map(|sides| sides.map(|is_required| is_required || self.random.u8(..4) > 0));
        let valid = from_fn(|axis| {
            (
                if ruled[axis][0] { -FAR } else { known.valid[axis].0 },
                if ruled[axis][1] { FAR } else { known.valid[axis].1 },
            )
        });
        let suits = |fill: &&Known| {
            (0..3).all(|axis| fill.domain[axis].is_none_or(|own| Some(own) == known.domain[axis]))
                && fill.valid.iter().all(|&(low, high)| low < -FAR / 2 && high > FAR / 2)
        };
        let mut fills: Vec<Any> = self.pool.iter().filter(suits).map(|fill| fill.value).collect();
        fills.extend([Any::Real(self.model.constant(0.5)), self.pattern(known.domain)]);
        let fill = self.random.choice(fills).unwrap().like(known.value);
        let value = match known.value {
            Any::Real(value) => Any::Real(value.edges(self.edges(ruled, fill.real(), true))),
            Any::Int(value) => Any::Int(value.edges(self.edges(ruled, fill.int(), true))),
            Any::Bool(value) => Any::Bool(value.edges(self.edges(ruled, fill.truth(), false))),
        };
        Known { value, valid, ..known }
    }

    fn edges<V: Value>(&mut self, ruled: [[bool; 2]; 3], fill: V, has_sign: bool) -> Edges<V> {
        let all = [
            Edge::value(fill),
            Edge::clamp(),
            Edge::mirror(),
            Edge::mirror_on_point(),
            Edge::negated_mirror(),
            Edge::negated_mirror_on_point(),
        ];
        let mut some = || all[self.random.usize(..if has_sign { 6 } else { 4 })];
        AXES.into_iter().zip(ruled).fold(Edges::new(), |edges, (axis, [low, high])| {
            let edges = if low { edges.low(axis, some()) } else { edges };
            if high { edges.high(axis, some()) } else { edges }
        })
    }

    /// Reads at an offset with no edge rule, and has a select keep that read off the wall.
    fn by_index_range(&mut self, known: Known) -> Known {
        let is_walled = |axis: &usize| known.domain[*axis].is_some() && !self.periodic[*axis];
        let walled: Vec<usize> = (0..3).filter(is_walled).collect();
        let Some(axis) = self.random.choice(walled) else { return known };
        let other = self.pick();
        let wall = self.combine(known, other);
        let known = self.readable(known, known.domain, [0; 3]);
        let (index, points) =
            (self.model.index(AXES[axis]).on(place(known.domain, axis)), self.points(known.domain, axis));
        let (depth, is_low) = (self.random.choice([1, 1, 2, 3, points / 2 + 1]).unwrap(), self.random.bool());
        let is_near = match (is_low, self.random.u8(..3)) {
            (true, 0) => index.lt(depth),
            (true, 1) => (index - depth).lt(0) | index.eq(self.random.i64(0..points)),
            (true, _) => !index.ge(1).along(AXES[axis], 1 - depth),
            (false, 0) => index.gt(points - 1 - depth),
            (false, 1) => index.along(AXES[axis], depth).ge(points),
            (false, _) => !((depth + index).le(points - 1) & (index.ne(0) | wall.value.truth())),
        };
        let usual = known.value.real().along(AXES[axis], if is_low { -depth } else { depth });
        let wall_value = if self.random.u8(..5) == 0 { self.model.constant(0.0) } else { wall.value.real() };
        let value = match self.random.bool() {
            true => is_near.select(wall_value, usual),
            false => (!is_near).select(usual, wall_value),
        };
        let value =
            (0..3).filter(|&axis| wall.domain[axis].is_some()).fold(value, |it, axis| it.on(place(wall.domain, axis)));
        self.stored(Any::Real(value), wall.domain)
    }

    /// Samples one field, and injects a function of that into another. Points crowd, so that their order matters.
    fn through_points(&mut self, known: Known) -> Known {
        match self.cells.len() {
            _ if known.domain == [None; 3] => known,
            1 => self.sample_and_inject::<1>(known),
            2 => self.sample_and_inject::<2>(known),
            _ => self.sample_and_inject::<3>(known),
        }
    }

    fn sample_and_inject<const RANK: usize>(&mut self, known: Known) -> Known {
        let (name, count) = (format!("points{}", self.pool.len()), self.random.choice([1, 5, 40, 150]).unwrap());
        let spread = self.random.choice([0.1, 1.2]).unwrap();
        let mut coordinate = |axis: usize| {
            let share: f64 = spread * self.random.f64() - 0.05;
            self.cells[axis] as f64 * if self.periodic[axis] { share } else { share.clamp(0.0, 1.0) }
        };
        let positions: Vec<[f64; RANK]> = (0..count).map(|_| from_fn(&mut coordinate)).collect();
        let points = self.model.points(&name, &positions);
        let sampled = points.sample(known.value.real());
        self.model.record(&name, sampled);
        self.records.push(name);

        let into = Some(self.pick()).filter(|other| other.domain != [None; 3]).unwrap_or(known);
        let amounts = 0.1 * sampled + 1.0 / (1 + points.index()).to_real();
        self.stored(Any::Real(points.inject(into.value.real(), amounts)), into.domain)
    }

    fn reduce_all(&mut self, known: Known) -> Known {
        let value = match (known.value, self.random.u8(..3)) {
            _ if known.domain == [None; 3] => known.value,
            (Any::Real(a), _) if !self.is_sparse && self.random.u8(..6) == 0 => {
                Any::Real((1.0 + 1e-4 * a.tanh()).product())
            }
            (Any::Int(a), kind) if !self.is_sparse && self.random.u8(..3) == 0 => {
                Any::Int([(a | 1).product(), a.bitwise_xor(), a.bitwise_or() ^ a.bitwise_and()][kind as usize])
            }
            (Any::Real(a), kind) => Any::Real([0.01 * a.sum(), a.minimum(), a.maximum()][kind as usize]),
            (Any::Int(a), kind) => Any::Int([a.sum(), a.minimum(), a.maximum()][kind as usize]),
            (Any::Bool(a), kind) => Any::Bool([a.all(), a.any()][kind as usize % 2]),
        };
        self.stored(value, [None; 3])
    }

    fn collapse(&mut self, known: Known) -> Known {
        let axes: Vec<usize> = (0..3).filter(|&axis| known.domain[axis].is_some()).collect();
        let Some(removed) = self.random.choice(axes) else { return known };
        let (axis, index) = (AXES[removed], self.random.usize(..self.points(known.domain, removed) as usize));
        let value = match (known.value, self.random.usize(..4)) {
            (Any::Real(a), 0) if index % 3 == 0 => Any::Real((1.0 + 0.01 * a.tanh()).product_along(axis)),
            (Any::Int(a), 0) if index % 2 == 0 => Any::Int(a.bitwise_xor_along(axis)),
            (value, 3) => map!(value, value => value.slice(axis, index)),
            (Any::Real(a), kind) => {
                Any::Real([0.1 * a.sum_along(axis), a.minimum_along(axis), a.maximum_along(axis)][kind])
            }
            (Any::Int(a), kind) => Any::Int([a.sum_along(axis), a.minimum_along(axis), a.maximum_along(axis)][kind]),
            (Any::Bool(a), kind) => Any::Bool([a.all_along(axis), a.any_along(axis)][kind % 2]),
        };
        self.stored(value, from_fn(|axis| known.domain[axis].filter(|_| axis != removed)))
    }
}

fn place(domain: Domain, axis: usize) -> Place {
    if domain[axis] == Some(true) { Place::nodes_along(AXES[axis]) } else { Place::cells_along(AXES[axis]) }
}
