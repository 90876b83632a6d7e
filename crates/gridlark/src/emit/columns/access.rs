//! Where a column's loads and stores go.
//!
//! Every index is clamped unless it is known to be in range, so no access leaves its array, whatever a lane holds.

use crate::emit::Setting;
use crate::emit::source::{Source, put};
use crate::emit::spelling::{family, from_bits, to_bits};
use crate::graph::{Access, Axes, Memory, Slot, Subscript, Type};
use crate::plan::{ColumnPlan, Form, Format, Placement, ValueId, Values};

const LINE_BYTES: usize = 64;

pub(super) struct Layouts<'a> {
    pub work: &'a ColumnPlan,
    pub values: &'a Values,
    pub setting: &'a Setting,
    /// For the Nth of these, `atN` says where each lane's column starts, and `denseN` whether those lie side by side.
    pub formats: Vec<Format>,
}

/// Where the lanes of a vector find an element.
pub(super) enum Site {
    Variable(String),
    /// This element of shared memory.
    Shared(String),
    /// All read this address.
    Same(String),
    /// Side by side, from this address on.
    Dense(String),
    /// The arguments of the prelude's `gather`.
    Scattered(String),
}

/// The counter of a loop, and what the next round adds to it.
pub(super) type Round = (Slot, i64);

impl Layouts<'_> {
    /// There is none for a result that nothing needs. If the indices differ between lanes, it defines the array `offsets`.
    pub fn locate(&self, out: &mut Source, access: &Access, offsets: &str) -> Option<Site> {
        let offset = self.offset(access, None)?;
        let (base, lane, site): (String, String, fn(String) -> Site) = match access.memory {
            Memory::Array(array) => match self.work.placements.of_arrays[array] {
                Placement::Registers => return Some(Site::Variable(format!("a{array}[{offset}]"))),
                Placement::Shared => return Some(Site::Shared(format!("a{array}[{offset}][item]"))),
                Placement::Scratch(_) => (format!("a{array}"), "k".to_owned(), Site::Dense),
            },
            Memory::Table(operand) => {
                let table = self.work.inputs[operand];
                let origin = self.setting.layouts[&self.values.format(table)].origin;
                (format!("f{} + {origin}", table.0), "0".to_owned(), Site::Same)
            }
            Memory::Operand(_) | Memory::Result(_) => return self.in_field(out, access, &offset, offsets),
        };
        Some(
            self.lane_by_lane(out, access, [&base, &lane, &offset], offsets)
                .unwrap_or(site(format!("{base} + {offset}"))),
        )
    }

    /// GPU: asks for what a load will want in the next round. A column has too few neighbours to hide the wait.
    pub fn prefetch(&self, out: &mut Source, access: &Access, round: Round) -> Option<()> {
        access.indices.iter().find(|index| index.slot == round.0)?;
        let start = match access.memory {
            Memory::Array(array) if matches!(self.work.placements.of_arrays[array], Placement::Scratch(_)) => {
                format!("a{array}")
            }
            Memory::Operand(operand) => {
                let field = self.work.inputs[operand];
                format!("f{} + at{}[0]", field.0, self.number_of(field))
            }
            _ => return None,
        };
        put!(out, "PREFETCH_FAR({start} + {});", self.offset(access, Some(round))?);
        Some(())
    }

    fn in_field(&self, out: &mut Source, access: &Access, offset: &str, offsets: &str) -> Option<Site> {
        let (work, field) = (self.work, self.field(access)?);
        let (base, format) = (format!("f{}", field.0), self.values.format(field));
        if format.axes == Axes::NONE {
            return Some(Site::Variable(format!("s{}", field.0)));
        }
        let number = self.number_of(field);
        if let Some(site) = self.lane_by_lane(out, access, [&base, &format!("at{number}[k]"), offset], offsets) {
            return Some(site);
        } else if format.axes.iter().all(|axis| work.program.is_local(axis)) {
            return Some(Site::Same(format!("{base} + {offset} + at{number}[0]")));
        }
        // A column touches far more rows than a processor can follow by itself.
        if work.prefetches && work.lanes > 1 {
            let ahead = work.lanes.max(LINE_BYTES / format.element_bytes());
            put!(out, "PREFETCH_FAR({base} + {offset} + at{number}[0] + {ahead});");
        }
        Some(Site::Scattered(format!("{base} + {offset}, at{number}, dense{number}")))
    }

    fn lane_by_lane(
        &self,
        out: &mut Source,
        access: &Access,
        [base, lane, offset]: [&str; 3],
        name: &str,
    ) -> Option<Site> {
        access.indices.iter().any(|index| matches!(self.work.forms[index.slot.0], Form::Varying)).then(|| {
            put!(out, "idx {name}[LANES];");
            put!(out, "for (int k = 0; k < LANES; k++) {name}[k] = {lane} + {offset};");
            Site::Scattered(format!("{base}, {name}, 0"))
        })
    }

    /// For lane `k`, if it differs between lanes, and in the `next` round of a loop if one is given.
    fn offset(&self, access: &Access, next: Option<Round>) -> Option<String> {
        let (mut offset, mut packed) = ("0".to_owned(), 1);
        for &Subscript { slot, length, axis } in &access.indices {
            let index = match (&self.work.forms[slot.0], next) {
                (_, Some((counter, step))) if counter == slot => format!("clamped(n{} + {step}, {length})", slot.0),
                (Form::Counted { least: 0.., most, .. }, _) if *most < length => format!("n{}", slot.0),
                (Form::Counted { .. }, _) => format!("clamped(n{}, {length})", slot.0),
                (Form::Uniform, _) => format!("clamped(LANE(v{}, 0), {length})", slot.0),
                (Form::Varying, _) => format!("clamped(LANE(v{}, k), {length})", slot.0),
            };
            let stride = match access.memory {
                Memory::Array(array) if matches!(self.work.placements.of_arrays[array], Placement::Scratch(_)) => {
                    packed * self.work.width() as i64
                }
                Memory::Array(_) | Memory::Table(_) => packed,
                _ => self.setting.layouts[&self.values.format(self.field(access)?)].strides[axis],
            };
            offset += &format!(" + {index} * {stride}");
            packed *= length;
        }
        Some(format!("({offset})"))
    }

    fn field(&self, access: &Access) -> Option<ValueId> {
        match access.memory {
            Memory::Operand(operand) | Memory::Table(operand) => Some(self.work.inputs[operand]),
            Memory::Result(result) => self.work.outputs[result],
            Memory::Array(_) => None,
        }
    }

    fn number_of(&self, field: ValueId) -> usize {
        self.formats
            .iter()
            .position(|&known| known == self.values.format(field))
            .expect("each field's lanes were located")
    }
}

impl Site {
    pub fn read(&self, ty: Type) -> String {
        let family = family(ty);
        let bits = match self {
            Self::Variable(name) => return name.clone(),
            Self::Shared(element) => element.clone(),
            Self::Same(address) => format!("splat{family}(*({address}))"),
            Self::Dense(address) => format!("load{family}({address})"),
            Self::Scattered(arguments) => format!("gather{family}({arguments})"),
        };
        from_bits(ty, &bits)
    }

    pub fn write(&self, ty: Type, value: &str) -> String {
        let (family, bits) = (family(ty), to_bits(ty, value));
        match self {
            Self::Variable(name) => format!("{name} = {value};"),
            Self::Shared(element) => format!("{element} = {bits};"),
            Self::Dense(address) => format!("store{family}({address}, {bits});"),
            Self::Scattered(arguments) => format!("scatter{family}({arguments}, {bits});"),
            Self::Same(_) => unreachable!("only operands are the same in all columns"),
        }
    }
}
