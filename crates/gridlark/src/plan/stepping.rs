//! Decides what a routine of steps holds: whether it updates in place or sleeps, what it computes for the next step, and
//! how many steps it fuses. The cost model ranks the candidates, and those that would not fit the memory are left out.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::ops::Range;

use super::lay_out;
use super::sleep::{self, Rest};
use super::{
    Accessed, BlockPlanner, Choices, Field, Format, MAX_FUSED_STEPS, ProgramPlan, RECOMPUTE_COST, ScalarLayout, Target,
    View,
};
use crate::graph::{Axes, Bounds, Definition, NodeId, Op, Reach, Routine, Subdomain};
use crate::passes::{HiddenStates, PassLog, Sleepers, Stepping, carried_nodes, invariant_nodes};

/// Fusing more steps must save this share of the time, to make up for compiling them and for the steps left over.
const WORTHWHILE: f64 = 0.02;
/// Long steps take long to plan, and never gain all that they might. So at least this share must be at stake.
const WORTH_PLANNING: f64 = 0.05;
/// Saving less than this in a step would take longer than most runs to repay the compiler.
const WORTHWHILE_SECONDS: f64 = 1e-6;
/// Unless it saves this share of the time. Small grids take many steps.
const ALWAYS_WORTHWHILE: f64 = 0.15;
/// Fusing more steps rarely gains, and leaves more steps over. The tuner tries it.
const FUSED_COUNTS: [usize; 9] = [2, 3, 4, 6, 8, 12, 16, 24, 32];
/// Fused steps may take this much more memory than a single step, and then some bytes more.
const MEMORY_GROWTH: f64 = 1.25;
const SPARE_BYTES: f64 = 64e6;
/// The share of the free memory that the fields of steps may take. The rest is for halos, tables and outputs.
const FIELDS_SHARE: f64 = 0.95;
/// An update in place saves one copy of the states at most. If this many copies fit, it cannot decide whether a step does.
const AMPLE_COPIES: f64 = 8.0;
/// A grid starts asleep if this share of it is uniform. That is only a first guess, which a run corrects.
const MOSTLY_UNIFORM: f64 = 0.75;
/// The cost model guesses at branches and knows no cost of waking, so it is trusted only within these bounds.
const BREAK_EVEN: Range<f64> = 0.05..0.6;

/// One block decides for all, and the others follow.
pub(crate) struct StepChooser<'a> {
    pub definition: &'a Definition,
    pub subdomain: Subdomain,
    pub target: &'a Target,
    pub choices: &'a Choices,
    /// Its share of the device's free memory.
    pub free_bytes: f64,
}

/// What the cost model makes of a candidate.
#[derive(Clone, Copy)]
struct Estimate {
    seconds_per_step: f64,
    /// The time that its loads and stores alone would take.
    memory_seconds: f64,
    /// The most that fusing could save of its time: the launches, and one trip of the states through memory.
    at_stake: f64,
    /// The memory that it takes.
    bytes: f64,
    is_in_place: bool,
    /// Whether the steps are the rounds of a loop, so that more of them are no more to compile.
    loops: bool,
}

impl StepChooser<'_> {
    pub fn choose(&self) -> Stepping {
        let Self { definition, choices, .. } = *self;
        let room = FIELDS_SHARE * self.free_bytes;
        // A step that fails must leave the state as it was.
        let cannot_fail = definition.graph[definition.healthy].op == Op::Constant(1);
        let is_short = || AMPLE_COPIES * self.state_bytes() > room && self.estimate(&Stepping::plain()).bytes > room;
        let in_place = cannot_fail && choices.in_place.unwrap_or_else(is_short);

        let mut best = Stepping { in_place, ..Stepping::plain() };
        best.carried = self.choose_invariants(&best, room);
        best.invariants = best.carried.len();
        match self.choose_sleep(&best) {
            Ok(sleeping) => self.choose_steps_beside(sleeping, room),
            Err(reason) => {
                best.sleep = Err(reason);
                best.carried = self.choose_carried(&best, room);
                best.fused_steps = self.choose_fused_steps(&best, room);
                best
            }
        }
    }

    /// What another block makes of the decisions that the lead block has [sent](Stepping::decisions).
    pub fn follow(
        &self,
        [fused_steps, ahead, invariants, sleeps, starts_asleep, break_even, in_place]: [u64; 7],
    ) -> Stepping {
        let mut carried = if invariants > 0 { invariant_nodes(self.definition) } else { Vec::new() };
        if ahead > 0 {
            carried = self.with_look_ahead(&carried, sleeps > 0);
        }
        let sleep = match sleeps > 0 {
            true => Sleepers::find(self.definition, &carried),
            false => self.find_sleepers(&carried).and(Err("those of the largest block do not".to_owned())),
        };
        let (fused_steps, invariants, break_even) =
            (fused_steps as usize, invariants as usize, f64::from_bits(break_even));
        Stepping {
            carried,
            invariants,
            fused_steps,
            sleep,
            starts_asleep: starts_asleep > 0,
            break_even,
            in_place: in_place > 0,
        }
    }

    /// Single steps that sleep, if they are worth having. A sleeping task keeps its rows where they are, so it cannot
    /// update them in place. If sleep is forced, it has the last word.
    fn choose_sleep(&self, plain: &Stepping) -> Result<Stepping, String> {
        let (definition, is_forced) = (self.definition, self.choices.sleep == Some(true));
        // Without looking ahead, a reduction that feeds the fields would read all of them in every step.
        let carried = self.with_look_ahead(&plain.carried, true);
        let sleepers = self.find_sleepers(&carried)?;
        let mut stepping =
            Stepping { carried, sleep: Ok(sleepers.clone()), starts_asleep: true, in_place: false, ..plain.clone() };
        if is_forced {
            return Ok(stepping);
        } else if plain.in_place {
            return Err("updates in place need the whole grid".to_owned());
        }
        let rest = sleep::prospect_of_rest(definition, &sleepers);
        let uniform =
            (rest != Rest::Unlikely).then(|| definition.uniform_share(&sleepers.states, self.subdomain)).flatten();
        stepping.starts_asleep = uniform.map_or(rest == Rest::Likely, |share| share >= MOSTLY_UNIFORM);
        let fills_grid = |&state: &usize| definition.graph.shape.is_filled_by(self.axes_of(state));
        if rest != Rest::Likely && !stepping.starts_asleep {
            return Err("real fields like these seldom come to rest, but `sleep=on` would allow it".to_owned());
        } else if local_fields(definition).into_iter().filter(fills_grid).any(|it| !sleepers.states.contains(&it)) {
            return Err("a field that never rests would lose its fused steps, but `sleep=on` would allow it".to_owned());
        }
        let steps = Vec::from_iter((0..definition.cycle).flat_map(|phase| self.routines(&stepping, phase)));
        self.block(&stepping, &steps).can_sleep(&steps).map(|()| stepping)
    }

    fn find_sleepers(&self, carried: &[NodeId]) -> Result<Sleepers, String> {
        if self.choices.sleep == Some(false) {
            Err("it is turned off".to_owned())
        } else if !self.definition.feeds_back() {
            Err("no step builds on the fields of the last".to_owned())
        } else {
            Sleepers::find(self.definition, carried)
        }
    }

    /// Adds the steps that are taken while too many tasks are awake.
    fn choose_steps_beside(&self, sleeping: Stepping, room: f64) -> Stepping {
        let (mut awake, is_forced) = (sleeping.when(false), self.choices.sleep == Some(true));
        if !is_forced || self.choices.sleep_turns.is_some() {
            awake.fused_steps = self.choose_fused_steps(&awake, room);
        }
        let ratio = || self.estimate(&awake).seconds_per_step / self.estimate(&sleeping).seconds_per_step;
        let break_even = if is_forced { 1.0 } else { ratio().clamp(BREAK_EVEN.start, BREAK_EVEN.end) };
        Stepping { fused_steps: awake.fused_steps, break_even, ..sleeping }
    }

    fn choose_invariants(&self, plain: &Stepping, room: f64) -> Vec<NodeId> {
        let carried =
            if self.choices.invariants == Some(false) { Vec::new() } else { invariant_nodes(self.definition) };
        if carried.is_empty() || self.choices.invariants.is_some() {
            return carried;
        }
        let keeping = Stepping { carried, ..plain.clone() };
        let [with, without] = [&keeping, plain].map(|stepping| self.estimate(stepping));
        let pays = with.seconds_per_step < (1.0 - WORTHWHILE) * without.seconds_per_step;
        if pays && with.fits(without, room) { keeping.carried } else { Vec::new() }
    }

    /// The `invariants`, and what a step could compute for the next. A field that is carried could not sleep.
    fn with_look_ahead(&self, invariants: &[NodeId], sleeps: bool) -> Vec<NodeId> {
        let recompute_cost = if sleeps { u32::MAX } else { self.choices.recompute_cost.unwrap_or(RECOMPUTE_COST) };
        let ahead = if self.choices.look_ahead == Some(false) {
            Vec::new()
        } else {
            carried_nodes(self.definition, recompute_cost)
        };
        invariants.iter().copied().chain(ahead.into_iter().filter(|node| !invariants.contains(node))).collect()
    }

    fn choose_carried(&self, plain: &Stepping, room: f64) -> Vec<NodeId> {
        let carried = self.with_look_ahead(&plain.carried, false);
        if carried == plain.carried || self.choices.look_ahead.is_some() {
            return carried;
        }
        let ahead = Stepping { carried, ..plain.clone() };
        let [with, without] = [&ahead, plain].map(|stepping| self.estimate(stepping));
        // Both do the same arithmetic, so the estimates differ mostly by their guesses of what a longer kernel loses. The
        // traffic that looking ahead saves is certain, so the guess must outweigh it.
        let saved = without.memory_seconds - with.memory_seconds;
        let pays = with.seconds_per_step < without.seconds_per_step + saved;
        if pays && with.fits(without, room) { ahead.carried } else { plain.carried.clone() }
    }

    fn choose_fused_steps(&self, single: &Stepping, room: f64) -> usize {
        let definition = self.definition;
        // Fusing steps that do not build on each other would only leave out all but the last.
        let most = if definition.feeds_back() { MAX_FUSED_STEPS } else { 1 };
        let whole_cycles = |steps: usize| (steps.min(most) / definition.cycle * definition.cycle).max(1);
        if let Some(steps) = self.choices.steps_per_pass {
            return whole_cycles(steps.into());
        } else if local_fields(definition).is_empty() {
            return 1;
        }
        let (one, mut best) = (LazyCell::new(|| self.estimate(single)), (1, f64::INFINITY));
        // Several blocks would also save exchanges.
        let may_pay = || one.at_stake >= WORTH_PLANNING * one.seconds_per_step || !self.subdomain.is_whole();
        for fused_steps in FUSED_COUNTS.into_iter().filter(|&count| whole_cycles(count) == count && may_pay()) {
            let fused = self.estimate(&Stepping { fused_steps, ..single.clone() });
            let least = best.1.min(one.seconds_per_step);
            let for_compiler = if fused.loops { 0.0 } else { WORTHWHILE_SECONDS.min(ALWAYS_WORTHWHILE * least) };
            let pays = least - fused.seconds_per_step >= (WORTHWHILE * least).max(for_compiler);
            if pays && fused.fits(*one, room.min(MEMORY_GROWTH * one.bytes + SPARE_BYTES)) {
                best = (fused_steps, fused.seconds_per_step);
            } else if fused_steps >= 2 * best.0 {
                break;
            }
        }
        best.0
    }

    /// The routine of steps from `phase` on, and the parts of its loops.
    fn routines(&self, stepping: &Stepping, phase: usize) -> Vec<Routine> {
        let mut hidden = HiddenStates::after(self.definition.states.len() + stepping.carried.len());
        let steps = self.definition.steps(phase, stepping.fused_steps, &stepping.carried);
        stepping.prepare(self.definition, steps, &mut hidden, &mut PassLog::default()).into_routines()
    }

    fn block<'a>(&'a self, stepping: &'a Stepping, routines: &[Routine]) -> BlockPlanner<'a> {
        let view = View::new(self.subdomain, Reach::furthest(routines));
        BlockPlanner::new(self.definition, stepping, view, self.target, self.choices)
    }

    /// It counts one round of each loop. The rounds of a step cost the same in every candidate.
    fn estimate(&self, stepping: &Stepping) -> Estimate {
        let routines = self.routines(stepping, 0);
        let mut block = self.block(stepping, &routines);
        // What exchanges and bands cost depends on the true size.
        if self.subdomain.is_whole() && !stepping.in_place {
            block.view = block.view.resized(block.class.nominal).unwrap_or(block.view);
        }
        let program = block.plan(&routines, &mut ScalarLayout::new(0, 0, 0));
        let traffic = program.plans.iter().flat_map(|plan| plan.kernels.iter().map(|it| it.bytes(&plan.values)));
        let scale = block.view.cells().wide_count() as f64 / self.subdomain.cells.wide_count() as f64;
        let trip_seconds = 2.0 * scale * self.state_bytes() / self.target.bytes_per_second();
        Estimate {
            at_stake: trip_seconds + traffic.clone().count() as f64 * self.target.rates.launch_seconds,
            memory_seconds: traffic.sum::<f64>() / self.target.bytes_per_second(),
            seconds_per_step: program.plans.iter().map(|plan| plan.seconds).sum::<f64>() / stepping.fused_steps as f64,
            bytes: self.bytes(&program),
            loops: program
                .plans
                .iter()
                .flat_map(|plan| plan.groups())
                .any(|it| it.register_tiles.as_ref().is_some_and(|it| it.rounds.is_some())),
            is_in_place: program.alias_rows.is_some(),
        }
    }

    /// About what the fields and the tiles' scratch take. Each field is padded by as much as any group reads beyond it.
    fn bytes(&self, program: &ProgramPlan) -> f64 {
        let groups = || program.plans.iter().flat_map(|plan| plan.groups());
        let halo = groups().fold(Bounds::POINT, |hull, group| hull.hull(group.reach()));
        let buffers = program.plans.iter().flat_map(|plan| plan.buffers());
        let buffers: BTreeMap<Field, Format> = self.state_formats().chain(buffers).collect();
        let layouts =
            lay_out(buffers.values().map(|&format| (format, Accessed::written(self.subdomain.cells.grown(halo)))), 0);
        let words = |(field, format): (&Field, &Format)| match field {
            _ if format.axes.is_points() => 0.0,
            Field::Alias(_) => layouts[format].alias_words(*format, program.alias_rows.unwrap_or(0)) as f64,
            _ => layouts[format].words(*format) as f64,
        };
        let scratch = groups().map(|group| group.tiles.scratch_words()).max().unwrap_or(0) as f64;
        8.0 * (buffers.iter().map(words).sum::<f64>() + scratch * self.target.workers as f64)
    }

    fn state_bytes(&self) -> f64 {
        self.bytes(&ProgramPlan { plans: Vec::new(), activity: Err(String::new()), alias_rows: None })
    }

    fn state_formats(&self) -> impl Iterator<Item = (Field, Format)> {
        let nodes = self.definition.states.iter().map(|state| &self.definition.graph[state.node]);
        let formats = nodes.map(|node| Format::new(node.domain.axes(), node.ty)).enumerate();
        formats.filter(|(_, format)| format.axes != Axes::NONE).map(|(state, format)| (Field::State(state), format))
    }

    fn axes_of(&self, state: usize) -> Axes {
        self.definition.graph[self.definition.states[state].node].domain.axes()
    }
}

impl Estimate {
    /// Whether it may take the place of `simpler`, with so many bytes at hand.
    fn fits(self, simpler: Self, room: f64) -> bool {
        self.bytes <= room.max(simpler.bytes) && self.is_in_place >= simpler.is_in_place
    }
}

/// The reductions, sweeps and other nonlocal operations of the state.
pub(super) fn kernel_enders(definition: &Definition) -> Vec<NodeId> {
    let (graph, varies) = (&definition.graph, definition.varies());
    let ends_kernel = |id: &NodeId| match &graph[*id].op {
        // Tasks add the amounts at points that stay where they are.
        Op::Scatter(_, shares) => shares.iter().any(|[position, _]| varies[position.0]),
        op => varies[id.0] && op.is_nonlocal(),
    };
    graph.ids().filter(ends_kernel).collect()
}

/// The fields that evolve by local rules alone: neither they nor any state that they read take one of the
/// [`kernel_enders`]. Only their steps can share a kernel, so only they gain by fusing steps.
pub(super) fn local_fields(definition: &Definition) -> Vec<usize> {
    let (graph, node_of) = (&definition.graph, |state: usize| definition.states[state].node);
    let mut sources = kernel_enders(definition);
    loop {
        let is_nonlocal = graph.descent(&sources);
        let open = definition.updates().filter(|&(state, _)| !is_nonlocal[node_of(state).0]);
        let (reached, local): (Vec<_>, Vec<_>) = open.partition(|(_, next)| is_nonlocal[next.0]);
        if reached.is_empty() {
            let is_on_grid = |axes: Axes| axes != Axes::NONE && !axes.is_points();
            return local
                .into_iter()
                .filter(|&(_, next)| is_on_grid(graph[next].domain.axes()))
                .map(|it| it.0)
                .collect();
        }
        sources.extend(reached.into_iter().map(|(state, _)| node_of(state)));
    }
}
