//! Prints the outside of a kernel or a function, and names what it uses.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::dialect::{Spelling, type_name};
use super::prelude::Needs;
use crate::graph::{AXES, AXIS_NAMES};
use crate::host::BufferName;
use crate::kernel::ir::{Expr, Function, Input, Kernel, Node, Operation, Space, Statement, Ty};
use crate::plan::{Format, Layout};

/// Likely names for variables, which a dialect or the prelude has already.
const RESERVED: [&str; 8] = ["callback", "group", "half", "local", "mask", "message", "partial", "word"];

/// What a launch must pass to a kernel.
pub(in crate::kernel) struct Parameters {
    pub buffers: Vec<BufferName>,
    /// Each has one value, or one for each launch.
    pub uniforms: Vec<Vec<i64>>,
    /// Whether the uniforms come in one more buffer, since the device cannot take so many arguments.
    pub has_uniform_table: bool,
}

/// A kernel or a function, while it is printed.
pub(super) struct Printing<'a, 'b> {
    pub shared: &'b mut KernelText<'a>,
    pub names: HashMap<Expr, String>,
    pub taken: HashSet<String>,
    /// How many variables have had each hint for their name.
    pub hints: HashMap<String, usize>,
    /// The buffers and the uniforms that it uses, in the order of their first use.
    pub inputs: Vec<(Expr, Rc<Node>, String)>,
    pub text: String,
    pub depth: usize,
}

/// What a kernel and its functions have in common.
pub(super) struct KernelText<'a> {
    pub kernel: &'a Kernel,
    pub spelling: &'static Spelling,
    /// Those of each format, unless the layouts are not known.
    pub strides: BTreeMap<Format, Strides>,
    pub needs: &'a mut Needs,
    pub folds_sizes: bool,
    pub uniforms: Vec<Rc<Node>>,
    /// Each function that has been printed, and the buffers that it takes after its own parameters.
    pub functions: Vec<(Rc<Function>, Vec<Expr>)>,
    pub text: String,
}

/// A layout, as constants or as uniforms.
#[derive(Clone, Copy)]
pub(super) struct Strides {
    pub origin: Expr,
    pub along: [Expr; AXES],
}

impl Strides {
    /// The `number` of the format keeps its uniforms apart from those of others, which may happen to be equal.
    pub fn new(number: usize, format: Format, layout: &Layout, folds_sizes: bool) -> Self {
        let size = |name: &str, elements: i64, is_fixed: bool| {
            let value = elements.wrapping_mul(format.width as i64);
            if folds_sizes || is_fixed { value.into() } else { Expr::size(format!("{name}{number}"), value) }
        };
        // The first axis is dense, whatever the size of the grid.
        let is_fixed = |axis: usize| !format.axes.iter().skip(1).any(|later| later == axis);
        let along = std::array::from_fn(|axis| {
            size(&format!("stride_{}", AXIS_NAMES[axis]), layout.strides[axis], is_fixed(axis))
        });
        Self { origin: size("origin", layout.origin, false), along }
    }
}

impl<'a, 'b> Printing<'a, 'b> {
    pub fn new(shared: &'b mut KernelText<'a>) -> Self {
        let (names, hints, inputs, text) = Default::default();
        let taken = RESERVED.into_iter().map(str::to_owned).collect();
        Self { shared, names, taken, hints, inputs, text, depth: 1 }
    }

    pub fn kernel(mut self, max_arguments: usize) -> (String, Parameters) {
        let kernel = self.shared.kernel;
        let (declared, buffers) = self.definition(&kernel.parameters, &kernel.body);
        let declared = declared.into_iter();
        let numbers = 0..self.shared.uniforms.len();
        let has_uniform_table = buffers.len() + numbers.len() > max_arguments;

        let mut text = match self.shared.spelling.kernel {
            Some(opening) => {
                let mut parameters: Vec<String> = declared.collect();
                let uniforms: Vec<String> = if has_uniform_table {
                    parameters.push(format!("{}const i64 *uniform_table", self.shared.spelling.space(Space::Global)));
                    numbers.map(|number| format!("uniform_table[{number}]")).collect()
                } else {
                    parameters.extend(numbers.clone().map(|number| format!("i64 uniform{number}")));
                    numbers.map(|number| format!("uniform{number}")).collect()
                };
                let opening = opening.replace("{}", &kernel.items.to_string());
                let mut text = format!("\n{opening} {}({}) {{\n", kernel.name, parameters.join(", "));
                match (uniforms.is_empty(), self.shared.functions.is_empty()) {
                    (false, _) => text += &format!("    const i64 uniforms[] = {{{}}};\n", uniforms.join(", ")),
                    (true, false) => text += "    const i64 *uniforms = 0;\n",
                    (true, true) => {}
                }
                text
            }
            None => {
                let mut text = format!("\nvoid {}({C_PARAMETERS}) {{\n", kernel.name);
                for (number, declaration) in declared.enumerate() {
                    let _ = writeln!(text, "    {declaration} = buffers[{number}];");
                }
                text
            }
        };
        text += &self.body();
        let uniforms = self.shared.uniforms.iter().filter_map(|node| match &node.operation {
            Operation::Input(Input::Uniform { values, .. }) => Some(values.clone()),
            _ => None,
        });
        let buffers = buffers.iter().map(|it| it.1).collect();
        (text, Parameters { buffers, uniforms: uniforms.collect(), has_uniform_table })
    }

    /// Prints a function the first time that the kernel calls it. Returns the buffers that a call must add.
    pub fn function(&mut self, function: &Rc<Function>) -> Vec<Expr> {
        if let Some((_, buffers)) = self.shared.functions.iter().find(|(known, _)| Rc::ptr_eq(known, function)) {
            return buffers.clone();
        }
        let mut inner = Printing::new(self.shared);
        let (declared, buffers) = inner.definition(&function.parameters, &function.body);
        let parameters: Vec<String> = ["const i64 *restrict uniforms".to_owned()].into_iter().chain(declared).collect();
        let (name, body) = (inner.function_name(function), inner.body());
        let _ = write!(self.shared.text, "\nNO_INLINE void {name}({}) {{\n{body}", parameters.join(", "));

        let buffers: Vec<Expr> = buffers.into_iter().map(|it| it.0).collect();
        self.shared.functions.push((function.clone(), buffers.clone()));
        buffers
    }

    pub fn function_name(&self, function: &Function) -> String {
        format!("{}_{}", self.shared.kernel.name, function.name)
    }

    /// What follows the opening brace: the uniforms that are used, the statements, and the closing brace.
    fn body(&self) -> String {
        let mut text = String::new();
        for (expr, node, name) in &self.inputs {
            if let Some(number) = self.shared.uniforms.iter().position(|uniform| uniform == node) {
                let (ty, bits) = (type_name(expr.data()), format!("uniforms[{number}]"));
                let value = if expr.data().is_integer() { bits } else { format!("{ty}_of({bits})") };
                let _ = writeln!(text, "    const {ty} {name} = {value};");
            }
        }
        text + &self.text + "}\n"
    }

    /// Prints a body. Returns the declarations of the parameters and of the buffers that it uses, and those buffers.
    fn definition(&mut self, parameters: &[Expr], body: &[Statement]) -> (Vec<String>, Vec<(Expr, BufferName)>) {
        let mut named: Vec<(Expr, String)> = parameters.iter().map(|&it| (it, self.name_variable(it))).collect();
        self.block(body);
        let mut buffers = Vec::new();
        for (expr, node, name) in &self.inputs {
            if let Operation::Input(Input::Buffer { buffer, .. }) = node.operation {
                named.push((*expr, name.clone()));
                buffers.push((*expr, buffer));
            }
        }
        (named.iter().map(|(expr, name)| self.declaration(expr.ty(), name)).collect(), buffers)
    }

    /// The name of a buffer or a uniform. Equal ones share it.
    pub fn name_input(&mut self, expr: Expr) -> String {
        if let Some(name) = self.names.get(&expr) {
            return name.clone();
        }
        let node = expr.node();
        let Operation::Input(Input::Buffer { name: hint, .. } | Input::Uniform { name: hint, .. }) = &node.operation
        else {
            panic!("only buffers and uniforms are parameters")
        };
        if let Some((.., name)) = self.inputs.iter().find(|(_, known, _)| *known == node) {
            self.names.insert(expr, name.clone());
            return name.clone();
        }
        if matches!(node.operation, Operation::Input(Input::Uniform { .. })) && !self.shared.uniforms.contains(&node) {
            self.shared.uniforms.push(node.clone());
        }
        let name = self.unique_name(hint);
        self.inputs.push((expr, node, name.clone()));
        name
    }

    pub fn name_variable(&mut self, variable: Expr) -> String {
        let Operation::Variable { name, .. } = &variable.node().operation else {
            panic!("only variables are declared")
        };
        let name = self.unique_name(name);
        self.names.insert(variable, name.clone());
        name
    }

    fn unique_name(&mut self, hint: &str) -> String {
        loop {
            let uses = self.hints.entry(hint.to_owned()).and_modify(|uses| *uses += 1).or_default();
            let name = if *uses == 0 { hint.to_owned() } else { format!("{hint}_{uses}") };
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }

    pub fn declaration(&self, ty: Ty, name: &str) -> String {
        match ty {
            Ty::Data(data) => format!("{} {name}", type_name(data)),
            Ty::Pointer(pointer) => {
                let (space, to) = (self.shared.spelling.space(pointer.space), type_name(pointer.to));
                let constness = if pointer.is_const { "const " } else { "" };
                let restrict = if pointer.is_restrict { self.shared.spelling.restrict } else { "" };
                format!("{space}{constness}{to} *{restrict}{name}")
            }
        }
    }

    pub fn block(&mut self, block: &[Statement]) {
        block.iter().for_each(|statement| self.statement(statement));
    }
}

/// As the CPU's queue calls a kernel.
const C_PARAMETERS: &str =
    "void *const *buffers, const i64 *restrict uniforms, i64 group, word *thread_scratch, const progress *callback";
