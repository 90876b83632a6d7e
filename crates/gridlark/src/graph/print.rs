//! The graph as text, in which each value is defined once, with its type and the axes that it varies along.
//!
//! ```text
//! %0: f64[x, y] = state "u"
//! %1: f64[x, y] = shift %0 by x+1
//! %2: f64[x, y] = loop %1, 50 {
//!     %3: f64 = argument 0
//!     %4: bool = less 1.0, %3
//!     when %4
//!     %5: f64 = multiply %3, 0.5
//!     yield %5
//! }
//! update "u" = %2
//! ```

use std::fmt;

use itertools::Itertools;

use super::{
    AXIS_NAMES, Access, Axes, Columns, Definition, Domain, EdgeKind, EdgeRule, Graph, Head, Memory, Node, NodeId,
    Offset, Op, Pointwise, Purpose, Reducer, Routine, Stagger, Statement, Type, Unary, Word,
};

/// Without the names of states and parameters. [`Definition::print`] gives those too.
impl fmt::Display for Routine {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&Printer::default().routine(self))
    }
}

impl fmt::Display for Definition {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut results = Vec::new();
        for state in &self.states {
            results.extend(state.given.is_none().then(|| (format!("initial {:?}", state.name), state.initial)));
            results.extend(state.next.map(|next| (format!("update {:?}", state.name), next)));
        }
        results.extend(self.outputs.iter().map(|output| (format!("output {:?}", output.name), output.node)));
        results.extend(self.records.iter().map(|record| (format!("record {:?}", record.name), record.node)));
        results.extend([("healthy".to_owned(), self.healthy), ("stop".to_owned(), self.stop)]);
        out.write_str(&Printer { definition: Some(self), ..Printer::default() }.listing(&self.graph, &results))
    }
}

impl Definition {
    /// One of its routines as text, with the model's names.
    pub fn print(&self, routine: &Routine) -> String {
        Printer { definition: Some(self), ..Printer::default() }.routine(routine)
    }
}

#[derive(Default)]
struct Printer<'a> {
    definition: Option<&'a Definition>,
    text: String,
    depth: usize,
    /// Values are numbered through all bodies, so that no two share a name.
    named: usize,
}

impl Printer<'_> {
    fn routine(self, Routine { graph, results, purpose }: &Routine) -> String {
        let verb = if purpose.is_steps() { "update" } else { "fill" };
        let mut named =
            purpose.stored(results).map(|(it, id)| (format!("{verb} {}", self.state(it)), id)).collect_vec();
        if let Some(step) = purpose.step_results(results) {
            named.extend(step.records.iter().map(|&id| ("record".to_owned(), id)));
            named.extend([("healthy".to_owned(), step.healthy), ("stop".to_owned(), step.stop)]);
        } else if *purpose == Purpose::Query {
            named.extend(results.iter().map(|&id| ("result".to_owned(), id)));
        }
        self.listing(graph, &named)
    }

    fn listing(mut self, graph: &Graph, results: &[(String, NodeId)]) -> String {
        let names = self.graph(graph, None);
        results.iter().for_each(|(what, id)| self.line(&format!("{what} = {}", names[id.0])));
        self.text
    }

    /// Returns what each node is called. The results of a run share one line.
    fn graph(&mut self, graph: &Graph, condition: Option<NodeId>) -> Vec<String> {
        let (mut names, mut runs) = (vec![String::new(); graph.len()], graph.runs().into_iter().peekable());
        for id in graph.ids() {
            if let Some(run) = runs.next_if(|run| run[0] == id) {
                self.run(graph, &run, &mut names);
            } else if graph[id].op.body().is_none() {
                self.node(graph, id, &mut names);
            }
            if Some(id) == condition {
                self.line(&format!("when {}", names[id.0]));
            }
        }
        names
    }

    /// A scalar constant gets no line, since it is written where it is used.
    fn node(&mut self, graph: &Graph, id: NodeId, names: &mut [String]) {
        let Node { op, ty, domain } = &graph[id];
        let text = match (op, self.definition) {
            (Op::Constant(word), _) if *domain == Domain::SCALAR => return names[id.0] = literal(*ty, *word),
            (Op::State(state), _) => format!("state {}", self.state(*state)),
            (Op::Parameter(number), Some(model)) => format!("parameter {:?}", model.parameters[*number].name),
            _ => graph[id].text(&|operand| names[operand.0].clone()),
        };
        let value = self.define(graph, id, names);
        self.line(&format!("{value} = {text}"));
    }

    /// A result that nothing uses is written as `_`.
    fn run(&mut self, graph: &Graph, run: &[NodeId], names: &mut [String]) {
        let (first, body) = (&graph[run[0]], graph[run[0]].op.body().expect("a run has a body"));
        let mut values = vec!["_".to_owned(); run.iter().map(|&id| graph[id].op.result() + 1).max().unwrap_or(0)];
        run.iter().for_each(|&id| values[graph[id].op.result()] = self.define(graph, id, names));
        let head = format!("{} = {}", values.join(", "), first.text(&|operand| names[operand.0].clone()));
        self.block(&head, |printer| {
            if let Op::Columns(program, _, operands) = &first.op {
                let operands = operands.iter().map(|operand| names[operand.0].clone()).collect_vec();
                printer.statements(program, &program.statements, &mut vec![String::new(); body.graph.len()], &operands);
            } else {
                let names = printer.graph(&body.graph, body.condition);
                printer.line(&format!("yield {}", body.results.iter().map(|result| &names[result.0]).join(", ")));
            }
        });
    }

    fn statements(&mut self, program: &Columns, block: &[Statement], slots: &mut [String], operands: &[String]) {
        let graph = &program.body.graph;
        for statement in block {
            if let Statement::Compute(slot) = statement {
                self.node(graph, *slot, slots);
                continue;
            }
            let value = statement.defined().map_or(String::new(), |slot| self.define(graph, slot, slots) + " = ");
            let text = value + &statement.text(program, &|slot| slots[slot.0].clone(), &|k| operands[k].clone());
            match statement {
                Statement::Block(_, inner) => self.block(&text, |it| it.statements(program, inner, slots, operands)),
                _ => self.line(&text),
            }
        }
    }

    /// Names a node, and returns that name with its type.
    fn define(&mut self, graph: &Graph, id: NodeId, names: &mut [String]) -> String {
        names[id.0] = format!("%{}", self.named);
        self.named += 1;
        format!("{}: {}{}", names[id.0], graph[id].ty, axes(graph[id].domain))
    }

    /// A hidden state has only its number.
    fn state(&self, number: usize) -> String {
        let state = self.definition.and_then(|definition| definition.states.get(number));
        state.map_or(number.to_string(), |state| format!("{:?}", state.name))
    }

    fn block(&mut self, head: &str, print: impl FnOnce(&mut Self)) {
        self.line(&format!("{head} {{"));
        self.depth += 1;
        print(self);
        self.depth -= 1;
        self.line("}");
    }

    fn line(&mut self, text: &str) {
        self.text += &format!("{}{text}\n", "    ".repeat(self.depth));
    }
}

impl Node {
    /// Its operation, without any body, and with the `name` of each operand. Checkpoints hash this text.
    pub fn text(&self, name: &dyn Fn(NodeId) -> String) -> String {
        let operands = match &self.op {
            Op::Shift(operand, offset) if *offset != [0; 3] => format!("{} by {}", name(*operand), offsets(*offset)),
            Op::Slice(operand, index) => format!("{} at {index}", name(*operand)),
            Op::Edges(it, rules) => format!("{} with {}", name(*it), rules.iter().map(|it| rule(it, name)).join(", ")),
            op => op.operands().into_iter().map(name).join(", "),
        };
        format!("{} {operands}", self.operation()).trim_end().to_owned()
    }

    /// The part of its text that comes before the operands.
    pub fn operation(&self) -> String {
        use Unary::{ToF32, ToF64, ToInt, ToNarrow};
        match &self.op {
            Op::Constant(word) => format!("constant {}", literal(self.ty, *word)),
            op @ (Op::Parameter(number) | Op::State(number) | Op::Argument(number)) => {
                format!("{} {number}", variant(op))
            }
            Op::Index(axis) => format!("index {}", AXIS_NAMES[*axis]),
            Op::Earlier(result, offset) => format!("result {result} at {}", offsets(*offset)),
            Op::Shift(_, [0, 0, 0]) => "relabel".to_owned(),
            Op::Pointwise(Pointwise::Unary(ToF64 | ToF32 | ToInt | ToNarrow(_)), _) => "convert".to_owned(),
            Op::Pointwise(Pointwise::Unary(op), _) => variant(op),
            Op::Pointwise(Pointwise::Binary(op), _) => variant(op),
            Op::Pointwise(Pointwise::Call(function), _) => variant(function),
            Op::Pointwise(Pointwise::LookUp(table), _) => format!("look up in state {}", table.state),
            Op::Pointwise(op, _) => variant(op),
            Op::Reduce(_, Reducer::Tree(op)) => format!("reduce pairwise {}", variant(op)),
            Op::Reduce(_, reducer) => format!("reduce {}", variant(reducer)),
            Op::Region(region, ..) => if region.is_loop { "loop" } else { "branch" }.to_owned(),
            Op::Sweep(sweep, ..) => format!("sweep ({})", offsets(sweep.directions)),
            Op::Columns(it, ..) => format!("columns{}{}", axes(it.domain), if it.is_masked { " masked" } else { "" }),
            Op::Shift(..) => "shift".to_owned(),
            Op::Slice(..) => "slice".to_owned(),
            Op::Edges(..) => "edges".to_owned(),
            Op::Cycle(..) => "cycle".to_owned(),
            Op::Gather(..) => "gather".to_owned(),
            Op::Scatter(..) => "scatter".to_owned(),
            Op::Iterate(..) => "iterate".to_owned(),
        }
    }
}

impl Statement {
    /// Like [`Node::text`], with the name of each `slot` and of each `operand` of the program.
    pub fn text(
        &self,
        program: &Columns,
        slot: &dyn Fn(NodeId) -> String,
        operand: &dyn Fn(usize) -> String,
    ) -> String {
        let place = |Access { memory, indices, .. }: &Access| {
            let memory = match *memory {
                Memory::Operand(number) => operand(number),
                Memory::Table(number) => format!("table {}", operand(number)),
                Memory::Array(number) => format!("array{number}"),
                Memory::Result(number) => format!("result{number}"),
            };
            let indices = indices.iter().map(|index| format!("{} of {}", slot(index.slot), index.length)).join(", ");
            if indices.is_empty() { memory } else { format!("{memory}[{indices}]") }
        };
        match self {
            Self::Compute(computed) => program.body[*computed].text(slot),
            Self::Load(_, from) => format!("load {}", place(from)),
            Self::Store(to, value) => format!("store {} = {}", place(to), slot(*value)),
            Self::Declare(array, initial) => {
                let ((ty, length), initial) = (program.arrays[*array], initial.map(|it| format!(" = {}", slot(it))));
                format!("array{array}: [{ty}; {length}]{}", initial.unwrap_or_default())
            }
            Self::Continue(condition) => format!("when {}", slot(*condition)),
            Self::Block(Head::If(condition), _) => format!("if {}", slot(*condition)),
            Self::Block(Head::While(limit), _) => format!("loop {}", slot(*limit)),
            Self::Block(Head::For { low, high, is_backwards, .. }, _) => {
                format!("for {low}..{high}{}", if *is_backwards { " backwards" } else { "" })
            }
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&if *self == Self::Int { "i64".to_owned() } else { variant(self) })
    }
}

fn literal(ty: Type, word: Word) -> String {
    match ty {
        Type::F64 => format!("{:?}", f64::from_bits(word)),
        Type::F32 => format!("{:?}_f32", f64::from_bits(word) as f32),
        Type::Bool => (word != 0).to_string(),
        Type::Int => word.cast_signed().to_string(),
        Type::U8 | Type::U16 | Type::I32 => format!("{}_{ty}", word.cast_signed()),
    }
}

/// Such as `[x, y nodes]`, or nothing for a scalar.
fn axes(domain: Domain) -> String {
    let along = |axis: usize| match domain.0[axis] {
        Some(Stagger::Points { count, .. }) => format!("{count} points"),
        Some(Stagger::Nodes) => format!("{} nodes", AXIS_NAMES[axis]),
        _ => AXIS_NAMES[axis].to_owned(),
    };
    if domain.axes() == Axes::NONE {
        String::new()
    } else {
        format!("[{}]", domain.axes().iter().map(along).join(", "))
    }
}

/// Such as `x+1, z-2`.
fn offsets(offset: Offset) -> String {
    let moves = AXIS_NAMES.iter().zip(offset).filter(|&(_, distance)| distance != 0);
    moves.map(|(name, distance)| format!("{name}{distance:+}")).join(", ")
}

fn rule(rule: &EdgeRule<NodeId>, name: &dyn Fn(NodeId) -> String) -> String {
    let kind = match rule.kind {
        EdgeKind::Fill(fill) => name(fill),
        EdgeKind::Mirror { on_point, negate } => {
            format!("{}mirror{}", if negate { "-" } else { "" }, if on_point { " on point" } else { "" })
        }
        kind => variant(kind),
    };
    format!("{} {}: {kind}", variant(rule.side), AXIS_NAMES[rule.axis])
}

/// The name of a variant in snake case, such as `less_or_equal`. Renaming one therefore changes the hashed text.
fn variant(value: impl fmt::Debug) -> String {
    let text = format!("{value:?}");
    let name = text.chars().take_while(|it| it.is_alphanumeric());
    name.flat_map(|it| it.is_uppercase().then_some('_').into_iter().chain(it.to_lowercase())).skip(1).collect()
}
