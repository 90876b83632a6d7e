//! The statements of a column program, a vector at a time. A mask holds the lanes that a branch or a loop goes on with.
//!
//! Slot N is `vN`, and also the plain integer `iN` if it is counted. Every index is clamped unless it is known to be in
//! range, so no access leaves its array, whatever a lane holds.

use crate::emit::Setting;
use crate::emit::expression::{constant, element, family, from_bits, operation, to_bits, type_name};
use crate::emit::source::{Source, put};
use crate::graph::{Access, Axes, Binary, Head, Memory, Pointwise, Slot, Statement, Subscript, Type};
use crate::plan::{ColumnWork, Form, Format, Plan, ValueId};

const LINE_BYTES: usize = 64;

pub(super) struct Printer<'a> {
    plan: &'a Plan,
    setting: &'a Setting,
    work: &'a ColumnWork,
    /// Those for which `atN` is defined.
    formats: &'a [Format],
    out: &'a mut Source,
    /// The name of the mask, unless all lanes are at work.
    mask: Option<String>,
    /// For each array, the mask under which it was declared. The other lanes never read it.
    masks_of_arrays: Vec<Option<String>>,
    masks_made: usize,
}

/// Where the lanes find an element.
enum Site {
    Register(String),
    /// All read this one.
    Same(String),
    /// Side by side, from this address on.
    Dense(String),
    /// At `atN` from this address.
    InColumns(String, usize),
    /// At `where` from this address.
    Scattered(String),
}

impl<'a> Printer<'a> {
    pub fn new(
        plan: &'a Plan,
        setting: &'a Setting,
        work: &'a ColumnWork,
        formats: &'a [Format],
        out: &'a mut Source,
    ) -> Self {
        let masks_of_arrays = vec![None; work.program.arrays.len()];
        Self { plan, setting, work, formats, out, mask: None, masks_of_arrays, masks_made: 0 }
    }

    pub fn print(mut self) {
        self.body(&self.work.program.body);
    }

    fn body(&mut self, body: &[Statement]) {
        for statement in body {
            match statement {
                Statement::Constant(slot, word) if self.is_counted(*slot) => {
                    self.count(*slot, &word.cast_signed().to_string())
                }
                Statement::Constant(slot, word) => self.define(*slot, &constant(self.ty(*slot), *word)),
                Statement::Apply(slot, op, operands) => self.apply(*slot, *op, operands),
                Statement::Load(slot, access) => self.load(*slot, access),
                Statement::Store(access, slot) => self.store(access, *slot),
                Statement::Declare(array, initial) => self.declare(*array, *initial),
                Statement::Continue(slot) => {
                    let goes_on = self.mask.clone().inspect(|mask| put!(self.out, "{mask} &= v{};", slot.0));
                    put!(self.out, "if (!any_lane({})) break;", goes_on.unwrap_or(format!("v{}", slot.0)));
                }
                Statement::Block(head, inner) => {
                    let outer = self.mask.clone();
                    self.open(*head);
                    self.body(inner);
                    self.out.close(1);
                    self.mask = outer;
                }
            }
        }
    }

    fn open(&mut self, head: Head) {
        let is_vector = self.plan.lanes > 1;
        match head {
            Head::If(slot) if is_vector && matches!(self.work.forms[slot.0], Form::Varying) => {
                let mask = self.narrow_mask(&format!("v{}", slot.0));
                put!(self.out, "if (any_lane({mask})) {{");
            }
            Head::If(slot) => put!(self.out, "if (any_lane(v{})) {{", slot.0),
            Head::While(limit) => {
                is_vector.then(|| self.narrow_mask("splat_b(1)"));
                put!(self.out, "for (i64 left = LANE(v{}, 0); left > 0; left--) {{", limit.0);
            }
            Head::For { counter, low, high, is_backwards } => {
                let name = format!("i{}", counter.0);
                if !is_vector {
                    put!(self.out, "#pragma unroll{}", if self.work.unrolled.contains(&counter) { "" } else { " 1" });
                }
                match is_backwards {
                    true => put!(self.out, "for (idx {name} = {}; {name} >= {low}; {name}--) {{", high - 1),
                    false => put!(self.out, "for (idx {name} = {low}; {name} < {high}; {name}++) {{"),
                }
                self.define(counter, &format!("splat_i({name})"));
            }
        }
    }

    fn narrow_mask(&mut self, condition: &str) -> String {
        let name = format!("mask{}", self.masks_made);
        self.masks_made += 1;
        let outer = self.mask.replace(name.clone()).map_or_else(String::new, |outer| format!(" & {outer}"));
        put!(self.out, "truth {name} = {condition}{outer};");
        name
    }

    fn apply(&mut self, slot: Slot, op: Pointwise, operands: &[Slot]) {
        if let (true, Pointwise::Binary(op), &[left, right]) = (self.is_counted(slot), op, operands) {
            let (a, b) = (format!("i{}", left.0), format!("i{}", right.0));
            let text = match op {
                Binary::Add => format!("{a} + {b}"),
                Binary::Subtract => format!("{a} - {b}"),
                Binary::Multiply => format!("{a} * {b}"),
                Binary::Divide => format!("{a} / {b}"),
                Binary::Min => format!("least({a}, {b})"),
                Binary::Max => format!("most({a}, {b})"),
                op => unreachable!("{op:?} keeps no count"),
            };
            return self.count(slot, &text);
        }
        let names: Vec<String> = operands.iter().map(|operand| format!("v{}", operand.0)).collect();
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        self.define(slot, &operation(op, self.ty(operands[operands.len() - 1]), &names));
    }

    fn declare(&mut self, array: usize, initial: Option<Slot>) {
        let (ty, length) = self.work.program.arrays[array];
        self.masks_of_arrays[array] = self.mask.clone();
        let each = format!("for (idx k = 0; k < {length}; k++)");
        match self.work.places[array] {
            // Lanes that are masked off read registers too, so those always start with a value.
            None => {
                put!(self.out, "{} a{array}[{length}];", type_name(ty));
                let value = initial.map_or_else(|| constant(ty, 0), |slot| format!("v{}", slot.0));
                put!(self.out, "{each} a{array}[k] = {value};");
            }
            Some(word) => {
                put!(self.out, "GLOBAL {0} *const a{array} = (GLOBAL {0} *)(scratch + {word}) + item;", element(ty));
                if let Some(slot) = initial {
                    let bits = to_bits(ty, &format!("v{}", slot.0));
                    put!(self.out, "{each} store{}(a{array} + k * {}, {bits});", family(ty), self.width());
                }
            }
        }
    }

    fn load(&mut self, slot: Slot, access: &Access) {
        let text = match self.field(access) {
            Some(scalar) if self.plan.values[scalar].axes == Axes::NONE => format!("s{}", scalar.0),
            _ => {
                let site = self.locate(access, &format!("where{}", slot.0));
                read(&site, self.ty(slot), &format!("where{}", slot.0))
            }
        };
        self.define(slot, &text);
    }

    fn store(&mut self, access: &Access, slot: Slot) {
        if matches!(access.memory, Memory::Result(result) if self.work.outputs[result].is_none()) {
            return;
        }
        put!(self.out, "{{");
        let (ty, site, mut value) = (self.ty(slot), self.locate(access, "where"), format!("v{}", slot.0));
        if let (Memory::Array(array), Some(mask)) = (access.memory, &self.mask)
            && self.masks_of_arrays[array] != self.mask
        {
            value = operation(Pointwise::Select, ty, &[mask, &value, &read(&site, ty, "where")]);
        }
        let (family, bits) = (family(ty), to_bits(ty, &value));
        match site {
            Site::Register(name) => put!(self.out, "{name} = {value};"),
            Site::Dense(address) => put!(self.out, "store{family}({address}, {bits});"),
            Site::InColumns(address, k) => put!(self.out, "scatter{family}({address}, at{k}, dense{k}, {bits});"),
            Site::Scattered(address) => put!(self.out, "scatter{family}({address}, where, 0, {bits});"),
            Site::Same(_) => unreachable!("only operands are shared"),
        }
        self.out.close(1);
    }

    /// If the indices differ between lanes, it defines the array `name`.
    fn locate(&mut self, access: &Access, name: &str) -> Site {
        let (field, mut stride) = (self.field(access), 1);
        let format = field.map(|field| self.plan.values.format(field));
        let (base, lane) = match (access.memory, field.zip(format)) {
            (Memory::Array(array), _) => {
                stride = self.work.places[array].map_or(1, |_| self.width() as i64);
                (format!("a{array}"), "k".to_owned())
            }
            (Memory::Table(_), Some((table, format))) => {
                (format!("f{} + {}", table.0, self.setting.layouts[&format].origin), "0".to_owned())
            }
            (_, Some((field, format))) => (format!("f{}", field.0), format!("at{}[k]", self.number_of(format))),
            (_, None) => unreachable!("stores to results that nothing needs are left out"),
        };
        let mut offset = "0".to_owned();
        for index in &access.indices {
            let step = match (access.memory, format) {
                (Memory::Operand(_) | Memory::Result(_), Some(it)) => self.setting.layouts[&it].strides[index.axis],
                _ => stride,
            };
            offset += &format!(" + {} * {step}", self.index(index));
            stride *= index.length;
        }

        if access.indices.iter().any(|index| matches!(self.work.forms[index.slot.0], Form::Varying)) {
            put!(self.out, "idx {name}[LANES];");
            put!(self.out, "for (int k = 0; k < LANES; k++) {name}[k] = {lane} + {offset};");
            return Site::Scattered(base);
        }
        match (access.memory, format) {
            (Memory::Array(array), _) if self.work.places[array].is_none() => {
                Site::Register(format!("{base}[{offset}]"))
            }
            (Memory::Array(_), _) | (_, None) => Site::Dense(format!("{base} + ({offset})")),
            (Memory::Table(_), _) => Site::Same(format!("{base} + ({offset})")),
            (_, Some(format)) => self.in_field(format!("{base} + ({offset})"), format),
        }
    }

    fn in_field(&mut self, address: String, format: Format) -> Site {
        let number = self.number_of(format);
        if format.axes.iter().all(|axis| self.work.program.is_local(axis)) {
            return Site::Same(format!("{address} + at{number}[0]"));
        }
        // A column touches far more rows than a processor can follow by itself.
        if self.work.prefetches {
            let ahead = self.plan.lanes.max(LINE_BYTES / format.element_bytes());
            put!(self.out, "PREFETCH_FAR({address} + at{number}[0] + {ahead});");
        }
        Site::InColumns(address, number)
    }

    /// For lane `k`, if it differs between lanes.
    fn index(&self, &Subscript { slot, length, .. }: &Subscript) -> String {
        match self.work.forms[slot.0] {
            Form::Counted { least: 0.., most, .. } if most < length => format!("i{}", slot.0),
            Form::Counted { .. } => format!("clamped(i{}, {length})", slot.0),
            Form::Uniform => format!("clamped(LANE(v{}, 0), {length})", slot.0),
            Form::Varying => format!("clamped(LANE(v{}, k), {length})", slot.0),
        }
    }

    fn field(&self, access: &Access) -> Option<ValueId> {
        match access.memory {
            Memory::Operand(operand) | Memory::Table(operand) => Some(self.work.inputs[operand]),
            Memory::Result(result) => self.work.outputs[result],
            Memory::Array(_) => None,
        }
    }

    fn number_of(&self, format: Format) -> usize {
        self.formats.iter().position(|&known| known == format).expect("each field's lanes were located")
    }

    fn count(&mut self, slot: Slot, text: &str) {
        put!(self.out, "const idx i{} = {text};", slot.0);
        self.define(slot, &format!("splat_i(i{})", slot.0));
    }

    fn define(&mut self, slot: Slot, text: &str) {
        put!(self.out, "const {} v{} = {text};", type_name(self.ty(slot)), slot.0);
    }

    fn is_counted(&self, slot: Slot) -> bool {
        matches!(self.work.forms[slot.0], Form::Counted { .. })
    }

    fn ty(&self, slot: Slot) -> Type {
        self.work.program.types[slot.0]
    }

    /// In the scratch, an element of all the columns of a worker lies together.
    fn width(&self) -> usize {
        self.work.items * self.plan.lanes
    }
}

fn read(site: &Site, ty: Type, offsets: &str) -> String {
    let family = family(ty);
    let bits = match site {
        Site::Register(name) => return name.clone(),
        Site::Same(address) => format!("splat{family}(*({address}))"),
        Site::Dense(address) => format!("load{family}({address})"),
        Site::InColumns(address, format) => format!("gather{family}({address}, at{format}, dense{format})"),
        Site::Scattered(address) => format!("gather{family}({address}, {offsets}, 0)"),
    };
    from_bits(ty, &bits)
}
