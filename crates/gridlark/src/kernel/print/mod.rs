//! The one printer. It turns kernels into C, OpenCL or CUDA, as the [`dialect`] table says.
//!
//! A kernel's parameters are found as it is printed: they are the buffers and the uniforms that it uses. Only numbers
//! and Gridlark's own names reach the text, and no name that a user chose ever does.

mod dialect;
mod expression;
mod prelude;
mod statement;

use std::collections::BTreeMap;
use std::mem::{replace, take};

use foldhash::HashMap;
use itertools::Itertools;

use self::dialect::Spelling;
use self::prelude::Needs;
use super::ir::{Expr, Function, Kernel, Operation, Statement, Ty};
use crate::graph::{AXES, AXIS_NAMES};
use crate::host::{BufferName, Module};
use crate::plan::{Format, Layout, Target};

/// Likely names for variables, which a dialect or the prelude has already.
const RESERVED: [&str; 8] = ["callback", "group", "half", "local", "mask", "message", "partial", "word"];

/// As the CPU's queue calls a kernel.
const C_PARAMETERS: &str =
    "void *const *buffers, const i64 *restrict uniforms, i64 group, word *thread_scratch, const progress *callback";

/// Gives the module its source, and each of its launches its arguments.
///
/// With `folds_sizes`, a uniform that is the same for all launches becomes a constant. Without `layouts`, the text is
/// only for reading: it has no prelude, and shows the points of fields by their coordinates.
pub(super) fn print(
    (kernels, mut module): (Vec<Kernel>, Module),
    target: &Target,
    layouts: Option<&BTreeMap<Format, Layout>>,
    folds_sizes: bool,
) -> Module {
    let formats = layouts.into_iter().flatten().enumerate();
    let strides = &formats.map(|(k, (&format, it))| (format, Strides::new(k, format, it, folds_sizes))).collect();
    let (spelling, mut needs) = (Spelling::of(target.dialect), Needs::default());
    for kernel in &kernels {
        let (needs, (uniforms, functions, text, scope)) = (&mut needs, Default::default());
        let printer = Printer { kernel, spelling, strides, folds_sizes, needs, uniforms, functions, text, scope };
        printer.add_to(&mut module, target.max_arguments);
    }
    if let Some(layouts) = layouts {
        for (format, layout) in layouts {
            needs.note_index(layout.elements.max(layout.origin.unsigned_abs().into()) * format.width as u128);
        }
        needs.note_index(module.scratch_words.max(module.parts_words).max(module.workspace_words as u128));
        module.source.insert_str(0, &needs.prelude(target, kernels.last().map_or(1, |kernel| kernel.lanes)));
    }
    module
}

/// A layout, as constants or as uniforms.
struct Strides {
    origin: Expr,
    along: [Expr; AXES],
}

impl Strides {
    /// The `number` of the format keeps its uniforms apart from those of others, which may happen to be equal.
    fn new(number: usize, format: Format, layout: &Layout, folds_sizes: bool) -> Self {
        let size = |name: &str, elements: i64, is_fixed: bool| {
            let value = elements.wrapping_mul(format.width as i64);
            if folds_sizes || is_fixed { value.into() } else { Expr::size(format!("{name}{number}"), value) }
        };
        // The first axis is dense, whatever the size of the grid.
        let is_fixed = |axis: usize| !format.axes.iter().skip(1).any(|later| later == axis);
        let along = |axis: usize| size(&format!("stride_{}", AXIS_NAMES[axis]), layout.strides[axis], is_fixed(axis));
        Self { origin: size("origin", layout.origin, false), along: std::array::from_fn(along) }
    }
}

/// Prints one kernel and its functions.
struct Printer<'a> {
    kernel: &'a Kernel,
    spelling: &'static Spelling,
    strides: &'a BTreeMap<Format, Strides>,
    folds_sizes: bool,
    needs: &'a mut Needs,
    /// Each uniform and its values, in the order in which a launch passes them.
    uniforms: Vec<(Expr, Vec<i64>)>,
    /// For each function in `text`, the buffers that it takes after its own parameters.
    functions: HashMap<String, Vec<Expr>>,
    text: String,
    scope: Scope,
}

/// The body that is being printed.
#[derive(Default)]
struct Scope {
    names: HashMap<Expr, String>,
    /// For each name that is taken, how many others have been made from it.
    taken: HashMap<String, usize>,
    /// Those that it uses, in the order of their first use.
    buffers: Vec<(Expr, BufferName)>,
    uniforms: Vec<Expr>,
    text: String,
    depth: usize,
}

impl Printer<'_> {
    fn add_to(mut self, module: &mut Module, max_arguments: usize) {
        let Kernel { name, parameters, items, resident, body, .. } = self.kernel;
        let (mut declared, buffers, body) = self.definition(parameters, body);
        let numbers = 0..self.uniforms.len();
        // If the device cannot take so many arguments, the uniforms come in one more buffer.
        let has_table = buffers.len() + numbers.len() > max_arguments;
        let head = if let Some(opening) = self.spelling.kernel {
            let opening =
                opening.replace("{resident}", &resident.map_or(String::new(), |groups| format!(", {groups}")));
            match has_table {
                true => declared.push(format!("{}const i64 *uniform_table", self.spelling.global)),
                false => declared.extend(numbers.clone().map(|k| format!("i64 uniform{k}"))),
            }
            let mut passed =
                numbers.map(|k| if has_table { format!("uniform_table[{k}]") } else { format!("uniform{k}") });
            let uniforms = match (self.uniforms.is_empty(), self.functions.is_empty()) {
                (false, _) => format!("    const i64 uniforms[] = {{{}}};\n", passed.join(", ")),
                (true, false) => "    const i64 *uniforms = 0;\n".to_owned(),
                (true, true) => String::new(),
            };
            format!("{} {name}({}) {{\n{uniforms}", opening.replace("{}", &items.to_string()), declared.join(", "))
        } else {
            let buffers = declared.iter().enumerate().map(|(k, buffer)| format!("    {buffer} = buffers[{k}];\n"));
            format!("void {name}({C_PARAMETERS}) {{\n{}", String::from_iter(buffers))
        };
        let texts = [&self.text, "\n", &head, &body];
        module.source.extend(texts);
        module.function_bytes.push(texts.map(str::len).iter().sum());

        let launches = module.instructions.iter_mut().flat_map(|instruction| instruction.launches_mut());
        for (k, launch) in launches.filter(|launch| launch.function == module.functions.len()).enumerate() {
            launch.buffers = buffers.iter().map(|&(_, buffer)| buffer).collect();
            launch.uniforms = self.uniforms.iter().map(|(_, values)| values[k % values.len()]).collect();
            if has_table {
                launch.buffers.push(BufferName::Table(module.tables.len()));
                module.tables.push(launch.uniforms.drain(..).map(i64::cast_unsigned).collect());
            }
        }
        module.functions.push(name.clone());
    }

    /// The text of a call. The first one prints the function too.
    fn call_function(&mut self, function: &Function, arguments: &[Expr]) -> String {
        let name = format!("{}_{}", self.kernel.name, function.name);
        let mut passed = vec!["uniforms".to_owned()];
        passed.extend(arguments.iter().map(|&argument| self.expr(argument)));
        if !self.functions.contains_key(&name) {
            let (declared, buffers, body) = self.definition(&function.parameters, &function.body);
            let declared = String::from_iter(declared.iter().flat_map(|it| [", ", it]));
            let opening = if function.is_inlined { "FUNCTION" } else { "NO_INLINE" };
            self.text += &format!("\n{opening} void {name}(const i64 *restrict uniforms{declared}) {{\n{body}");
            self.functions.insert(name.clone(), buffers.into_iter().map(|(buffer, _)| buffer).collect());
        }
        passed.extend(self.functions[&name].clone().into_iter().map(|buffer| self.name(buffer)));
        format!("{name}({});", passed.join(", "))
    }

    /// Prints a body in a scope of its own. Returns the declarations of the parameters and of the buffers that it uses,
    /// those buffers, and all that follows the opening brace.
    fn definition(
        &mut self,
        parameters: &[Expr],
        body: &[Statement],
    ) -> (Vec<String>, Vec<(Expr, BufferName)>, String) {
        let outer = take(&mut self.scope);
        parameters.iter().for_each(|&parameter| drop(self.name(parameter)));
        self.block(body);
        let Scope { names, buffers, uniforms, text, .. } = replace(&mut self.scope, outer);

        let all = parameters.iter().chain(buffers.iter().map(|(buffer, _)| buffer));
        let declared = all.map(|parameter| self.declaration(parameter.ty(), &names[parameter])).collect();
        let load = |uniform: Expr| {
            let number = self.uniforms.iter().position(|known| known.0 == uniform).expect("naming it listed it");
            let (ty, bits) = (uniform.data().name(), format!("uniforms[{number}]"));
            let value = if uniform.data().is_integer() { bits } else { format!("{ty}_of({bits})") };
            format!("    const {ty} {} = {value};\n", names[&uniform])
        };
        (declared, buffers, String::from_iter(uniforms.into_iter().map(load)) + &text + "}\n")
    }

    /// The name of a variable, an array, a buffer or a uniform. It is chosen at its first mention in the scope.
    fn name(&mut self, expr: Expr) -> String {
        if let Some(name) = self.scope.names.get(&expr) {
            return name.clone();
        }
        let (node, scope) = (expr.node(), &mut self.scope);
        if let Operation::Buffer(buffer, _) = node.operation {
            scope.buffers.push((expr, buffer));
        } else if let Operation::Uniform(values) = &node.operation {
            scope.uniforms.push(expr);
            if self.uniforms.iter().all(|known| known.0 != expr) {
                self.uniforms.push((expr, values.clone()));
            }
        }
        let mut name = node.name.clone();
        while scope.taken.contains_key(&name) || RESERVED.contains(&name.as_str()) {
            let others = scope.taken.entry(node.name.clone()).or_default();
            *others += 1;
            name = format!("{}_{others}", node.name);
        }
        scope.taken.insert(name.clone(), 0);
        scope.names.insert(expr, name.clone());
        name
    }

    fn declaration(&self, ty: Ty, name: &str) -> String {
        match ty {
            Ty::Data(data) => format!("{} {name}", data.name()),
            Ty::Pointer(pointer) => {
                let constness = if pointer.is_const { "const " } else { "" };
                let restrict = if pointer.is_restrict { self.spelling.restrict } else { "" };
                format!("{}{constness}{} *{restrict}{name}", self.spelling.space(pointer.space), pointer.to.name())
            }
        }
    }
}
