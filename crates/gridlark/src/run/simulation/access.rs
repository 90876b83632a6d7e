//! Values by name: their shapes, and copies to and from the host.

use std::borrow::Cow;
use std::ops::{Range, RangeInclusive};

use super::Simulation;
use crate::graph::{Bounds, Domain, IeeeMode, NodeId, STEP_STATE, Type, Word};
use crate::run::engine::Item;
use crate::run::quantities::{check_type, index_of};
use crate::{Element, Error, Result};

/// What a name stands for.
#[derive(Clone, Copy)]
struct NamedValue {
    item: Item,
    /// That of an output which can fail.
    failure: Option<Item>,
    ty: Type,
    domain: Domain,
    extent: Bounds,
}

impl Simulation {
    /// The number of points along each axis of a value.
    pub fn shape(&self, name: &str) -> Result<Vec<usize>> {
        let NamedValue { domain, extent, .. } = self.find(name)?;
        Ok(domain.axes().iter().map(|axis| extent.length(axis) as usize).collect())
    }

    /// The box of a value that this rank holds, and so reads and writes without any traffic.
    ///
    /// The ranks' parts make up the whole. They overlap only if the value lacks an axis along which the grid is cut.
    pub fn part(&self, name: &str) -> Result<Vec<Range<usize>>> {
        let domain = self.find(name)?.domain;
        let own = self.arrays.own_box(domain);
        Ok(domain.axes().iter().map(|axis| own.low[axis] as usize..own.high[axis] as usize).collect())
    }

    /// The value of a scalar. Collective for an output.
    pub fn get<E: Element>(&mut self, name: &str) -> Result<E> {
        Ok(self.read_box(name, &[])?[0])
    }

    /// Changes a parameter or a scalar state. Collective, with the same value on every rank.
    pub fn set<E: Element>(&mut self, name: &str, value: E) -> Result<()> {
        self.write_box(name, &[], &[value])
    }

    /// Every point of a value. Collective; each rank gets them all, so with many ranks read each one's [`Self::part`].
    pub fn read<E: Element>(&mut self, name: &str) -> Result<Vec<E>> {
        self.read_box(name, &self.whole(name)?)
    }

    /// Replaces every point of a state. Collective.
    pub fn write<E: Element>(&mut self, name: &str, values: &[E]) -> Result<()> {
        self.write_box(name, &self.whole(name)?, values)
    }

    /// The points of a value whose indices lie in `ranges`. Collective, but each rank may ask for another box, or for an
    /// empty one.
    pub fn read_box<E: Element>(&mut self, name: &str, ranges: &[Range<usize>]) -> Result<Vec<E>> {
        let mut values = Vec::new();
        let mut selected = self.select::<E>(name, ranges).and_then(|(named, bounds)| {
            let count = bounds.count();
            let refusal = || format!("{count} points of `{name}` do not fit the host's memory; read a box at a time");
            values.try_reserve_exact(count).map(|()| (named, bounds)).map_err(|_| Error::Usage(refusal()))
        });
        if !ranges.is_empty() {
            selected = self.ranks().agree(selected);
        }
        let ((NamedValue { item, failure, domain, .. }, bounds), _mode) = (selected?, IeeeMode::enter());
        if let Some(failure) = failure {
            self.check_last_steps()?;
            self.refuse_failure(failure, self.step())?;
        }
        values.resize(bounds.count(), E::from_word(0));
        self.answer(item)?;
        self.arrays.read((item, domain), bounds, &mut |start, row| {
            values[start..]
                .iter_mut()
                .zip(row)
                .for_each(|(value, &word)| *value = E::from_word(E::TYPE.observable(word)));
        })?;
        match item {
            Item::Parameter(_) => {}
            Item::State(_) if domain == Domain::SCALAR => self.check_before_giving_scalars()?,
            _ => self.check_before_giving(|| values.iter().all(|value| E::TYPE.is_finite(value.to_word())))?,
        }
        Ok(values)
    }

    /// Replaces the points of a state whose indices lie in `ranges`. A state in f32 takes the nearest value.
    ///
    /// Collective, but each rank may give another box, or an empty one. Where boxes overlap, their values must be equal.
    pub fn write_box<E: Element>(&mut self, name: &str, ranges: &[Range<usize>], values: &[E]) -> Result<()> {
        let selected = self.select::<E>(name, ranges).and_then(|(named, bounds)| {
            let mistake = match named.item {
                Item::Result(..) => format!("`{name}` is an output; only states and parameters can be written"),
                _ if values.len() != bounds.count() => {
                    format!("`{name}` takes {} values here, not {}", bounds.count(), values.len())
                }
                Item::State(STEP_STATE) if values[0].to_word().cast_signed() < 0 => {
                    "`step` cannot be negative".to_owned()
                }
                _ => match named.ty.narrow_range().and_then(|range| first_outside(values, range)) {
                    Some(mistake) => format!("`{name}` {mistake}"),
                    None => return Ok((named, bounds)),
                },
            };
            Err(Error::Usage(mistake))
        });
        let ((NamedValue { item, ty, domain, .. }, bounds), _mode) = (self.ranks().agree(selected)?, IeeeMode::enter());
        let words: Cow<[Word]> = match size_of::<E>() == size_of::<Word>() && ty != Type::F32 {
            true => bytemuck::cast_slice(values).into(),
            false => values.iter().map(|value| ty.nearest(value.to_word())).collect(),
        };
        let scalar = ranges.is_empty().then(|| ty.observable(words[0]));
        self.ranks().require_same(&format!("what they write to `{name}`"), (name, scalar))?;
        if let Item::State(state) = item {
            self.check_before_writing(state, &words)?;
        }
        self.history.note_write(self.taken, (item, domain), bounds, &words);
        self.answered = None;
        self.arrays.write((item, domain), bounds, &words)?;
        self.read_clock()
    }

    fn find(&self, name: &str) -> Result<NamedValue> {
        let definition = &self.routines.definition;
        let named = |item: Item, node: NodeId| {
            let graph = &definition.graph;
            NamedValue {
                item,
                failure: None,
                ty: graph[node].ty,
                domain: graph[node].domain,
                extent: graph.extent(node),
            }
        };
        let states = definition
            .states
            .iter()
            .enumerate()
            .map(|(index, state)| (&state.name, named(Item::State(index), state.node)));
        let outputs = definition.outputs.iter().zip(&self.routines.outputs).map(|(output, query)| {
            let result = |position: usize| Item::Result(query.routine.at(self.step), position);
            (&output.name, NamedValue { failure: query.failure.map(result), ..named(result(query.value), output.node) })
        });
        let parameters = definition.own_parameters().iter().enumerate().map(|(index, parameter)| {
            let (item, ty) = (Item::Parameter(index), parameter.ty);
            (&parameter.name, NamedValue { item, failure: None, ty, domain: Domain::SCALAR, extent: Bounds::POINT })
        });
        let mut all = states.chain(outputs).chain(parameters);
        let index = index_of("state, output or parameter", name, all.clone().map(|(known, _)| known))?;
        Ok(all.nth(index).expect("it was found").1)
    }

    fn whole(&self, name: &str) -> Result<Vec<Range<usize>>> {
        Ok(self.shape(name)?.into_iter().map(|points| 0..points).collect())
    }

    fn select<E: Element>(&self, name: &str, ranges: &[Range<usize>]) -> Result<(NamedValue, Bounds)> {
        let (named, shape) = (self.find(name)?, self.shape(name)?);
        check_type::<E>(name, named.ty)?;
        let fits = |(range, &points): (&Range<usize>, &usize)| range.start <= range.end && range.end <= points;
        if ranges.len() != shape.len() || !ranges.iter().zip(&shape).all(fits) {
            let wanted = if ranges.is_empty() { "is no scalar".to_owned() } else { format!("has no box {ranges:?}") };
            return Err(Error::Usage(format!("`{name}` has the shape {shape:?}, so it {wanted}")));
        }
        let narrow = |bounds: Bounds, (axis, range): (usize, &Range<usize>)| {
            bounds.with_axis(axis, range.start as i64, range.end as i64)
        };
        Ok((named, named.domain.axes().iter().zip(ranges).fold(named.extent, narrow)))
    }
}

fn first_outside<E: Element>(values: &[E], range: RangeInclusive<i64>) -> Option<String> {
    let stray = values.iter().map(|value| value.to_word().cast_signed()).find(|value| !range.contains(value))?;
    Some(format!("holds integers from {} to {}, not {stray}", range.start(), range.end()))
}
