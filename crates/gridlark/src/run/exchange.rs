//! Carries out exchanges: each block packs its halos, the transport moves them, and each block unpacks.

use std::mem;
use std::sync::Arc;
use std::time::Instant;

use itertools::{Itertools, chain};

use super::{Block, FieldBox, Partition, Profile};
use crate::Result;
use crate::cluster::{ExchangePlan, Transport};
use crate::device::{Buffer, Dispatch, Queue};
use crate::graph::NodeId;
use crate::host::{Exchange, Frequency, Geometry, RoutineId};
use crate::kernel::{HALO_FIELDS, Patch, halo_launch};
use crate::plan::Field;

const PACK: [&str; 2] = ["halos/pack", "packs halos"];
const UNPACK: [&str; 2] = ["halos/unpack", "unpacks halos"];
const WAIT: [&str; 2] = ["halos/wait", "waits for halos"];

pub(super) struct Exchanger {
    partition: Arc<Partition>,
    transport: Transport,
    /// For each routine, its exchanges in order.
    exchanges: Vec<Vec<Prepared>>,
    in_flight: Option<InFlight>,
    /// Whether other ranks may still be reading what the last exchange sent.
    is_sending: bool,
    pub waits: Profile,
}

struct Prepared {
    /// Whether the host has written since its messages last travelled.
    is_stale: bool,
    pack: Vec<PackJob>,
    unpack: Vec<PackJob>,
}

/// One launch of the kernel that packs and unpacks.
struct PackJob {
    block: usize,
    fields: Vec<Field>,
    table: Buffer,
    geometry: Geometry,
    bytes: f64,
}

/// An exchange whose halos have yet to be unpacked.
struct InFlight {
    routine: RoutineId,
    number: usize,
    began: Instant,
    /// While profiling, the time that each block had spent in kernels by then.
    busy_seconds: Vec<f64>,
}

impl Exchanger {
    /// The blocks must be halted, since the kernel is tried once.
    pub fn new(partition: Arc<Partition>, blocks: &mut [Block]) -> Result<Self> {
        let Partition { decomposition, halos, .. } = &*partition;
        let backend = decomposition.backend(decomposition.local().start);
        let transport =
            Transport::new(decomposition.ranks().clone(), &mut queues(blocks), &halos.buffer_words, backend)?;
        let mut prepare = |routine: usize, (number, plan): (usize, &ExchangePlan)| {
            let (mut pack, mut unpack) = (Vec::new(), Vec::new());
            for (index, (block, code)) in blocks.iter_mut().zip(&partition.codes).enumerate() {
                let exchange = code.module(RoutineId(routine)).exchanges().nth(number).expect("all blocks have it");
                pack.extend(pack_jobs(block, index, exchange, plan, true)?);
                unpack.extend(pack_jobs(block, index, exchange, plan, false)?);
            }
            launch(&unpack, blocks, &transport, UNPACK).map(|()| Prepared { is_stale: true, pack, unpack })
        };
        let routines = halos.exchanges.iter().enumerate();
        let exchanges =
            routines.map(|(routine, plans)| plans.iter().enumerate().map(|it| prepare(routine, it)).collect());
        let exchanges = exchanges.collect::<Result<_>>()?;
        Ok(Self { partition, transport, exchanges, in_flight: None, is_sending: false, waits: Profile::default() })
    }

    /// Notes that even the halos of states that no step changes may be wrong.
    pub fn outdate(&mut self) {
        self.exchanges.iter_mut().flatten().for_each(|exchange| exchange.is_stale = true);
    }

    /// Whether the exchange that was started last has yet to be finished.
    pub fn is_busy(&self) -> bool {
        self.in_flight.is_some()
    }

    /// Starts one of a routine's exchanges, if it has anything to do. `send` must then follow.
    pub fn pack_if_due(&mut self, routine: RoutineId, number: usize, blocks: &mut [Block]) -> Result<bool> {
        let partition = self.partition.clone();
        let plan = &partition.halos.exchanges[routine.0][number];
        let is_stale = mem::take(&mut self.exchanges[routine.0][number].is_stale);
        self.in_flight = None;
        if plan.messages.is_empty() || plan.frequency == Frequency::IfWritten && !is_stale {
            return Ok(false);
        }
        self.finish_sending(blocks)?;
        for (index, (block, halos)) in blocks.iter_mut().zip(&self.transport.buffers).enumerate() {
            if let Some(flags) = plan.changed_flags(index) {
                block.idle_queue()?.clear(halos.buffer, flags.start, flags.len())?;
            }
        }
        launch(&self.exchanges[routine.0][number].pack, blocks, &self.transport, PACK)?;
        blocks.iter_mut().try_for_each(|block| block.idle_queue()?.mark())?;
        self.in_flight = Some(InFlight { routine, number, began: Instant::now(), busy_seconds: busy_seconds(blocks) });
        Ok(true)
    }

    pub fn send(&mut self, blocks: &mut [Block]) -> Result<()> {
        let InFlight { routine, number, .. } = self.in_flight.as_ref().expect("it has been packed");
        let plan = &self.partition.halos.exchanges[routine.0][*number];
        self.is_sending = true;
        // SAFETY: the plan has laid the messages apart, and only packing and unpacking use a halo buffer.
        let words = unsafe { self.transport.send(&mut queues(blocks), plan) }?;
        self.waits.add(WAIT, 1, 8.0 * words as f64, 0.0);
        // Within a process the halos have as good as arrived, and a GPU should not wait for this thread's early work.
        if !plan.crosses_ranks() {
            return self.finish(blocks);
        }
        for block in blocks {
            let ranks = self.partition.decomposition.ranks().clone();
            block.queue.set_progress_callback(Some(Box::new(move || ranks.poll())));
        }
        Ok(())
    }

    /// Waits for the halos and unpacks them, unless that has been done.
    pub fn finish(&mut self, blocks: &mut [Block]) -> Result<()> {
        let Some(InFlight { routine, number, began, busy_seconds: before }) = self.in_flight.take() else {
            return Ok(());
        };
        // SAFETY: as in `send`, which came before.
        unsafe { self.transport.receive(&mut queues(blocks), &self.partition.halos.exchanges[routine.0][number]) }?;
        blocks.iter_mut().try_for_each(Block::read_stopwatch)?;
        let busy = busy_seconds(blocks).into_iter().zip(before).map(|(now, before)| now - before).fold(0.0, f64::max);
        self.waits.add(WAIT, 0, 0.0, (began.elapsed().as_secs_f64() - busy).max(0.0));
        launch(&self.exchanges[routine.0][number].unpack, blocks, &self.transport, UNPACK)?;

        // A neighbour may need this thread's help to take its halos. A kernel with early strips calls back for that
        // every few rows, but in any other, one strip can be the whole step.
        let calls_back = |block: &Block| block.code.module(routine).launches().any(|launch| launch.is_early);
        if blocks.iter().any(|block| block.queue.holds_caller() && !calls_back(block)) {
            self.finish_sending(blocks)?;
        }
        Ok(())
    }

    /// Waits until other ranks have taken what was sent. That must be so before the next `pack`, and before the blocks
    /// are dropped.
    pub fn finish_sending(&mut self, blocks: &mut [Block]) -> Result<()> {
        if mem::take(&mut self.is_sending) {
            let began = Instant::now();
            blocks.iter_mut().for_each(|block| block.queue.set_progress_callback(None));
            self.transport.finish_sending()?;
            self.waits.add(WAIT, 0, 0.0, began.elapsed().as_secs_f64());
        }
        Ok(())
    }
}

fn launch(jobs: &[PackJob], blocks: &mut [Block], transport: &Transport, label: [&str; 2]) -> Result<()> {
    for &PackJob { block, ref fields, table, geometry, bytes } in jobs {
        let (halos, block) = (transport.buffers[block].buffer, &mut blocks[block]);
        let fields = fields.iter().cycle().take(HALO_FIELDS).map(|field| block.fields[field]);
        let (buffers, code) = (chain([block.scalars, table, halos], fields).collect(), block.code.clone());
        let kernel = code.move_halos.as_ref().expect("a block that has halos can move them").kernel(0);
        // SAFETY: a field's layout holds its halo, the halo buffer holds every message, and pieces that are written do
        // not overlap.
        unsafe { block.dispatch(&Dispatch { kernel, geometry, buffers, uniforms: &[] }, label, bytes) }?;
    }
    Ok(())
}

/// The launches with which the block that has this `index` packs an exchange, or else unpacks it.
fn pack_jobs(
    block: &mut Block,
    index: usize,
    exchange: &Exchange,
    plan: &ExchangePlan,
    packs: bool,
) -> Result<Vec<PackJob>> {
    let mut pieces = Vec::new();
    for message in &plan.messages {
        let Some(start) = if packs { message.from } else { message.to }.start_in(index) else { continue };
        pieces.extend(message.pieces.iter().map(|&(piece, word)| (piece, start + word, message.changed_flag)));
    }
    let job = |nodes: &[NodeId]| {
        let field_of = |&node: &NodeId| exchange.field_of(node).expect("a value that has a halo is stored");
        let (fields, mut table, mut bytes) = (nodes.iter().map(field_of).collect_vec(), Vec::new(), 0.0);
        for &(piece, first_word, changed_flag) in &pieces {
            let Ok(argument) = nodes.binary_search(&piece.node) else { continue };
            let bounds = if packs { piece.sent } else { piece.received };
            let FieldBox { layout, format, bounds } = block.code.box_of(fields[argument], bounds);
            Patch { argument, format, layout, bounds, first_word, changed_flag }.tabulate(packs, &mut table);
            bytes += (2 * bounds.count() * format.element_bytes()) as f64;
        }
        let geometry = halo_launch(&block.code.setting.target, &table);
        Ok(PackJob { block: index, fields, geometry, table: block.upload(&table)?, bytes })
    };
    pieces.iter().map(|(piece, ..)| piece.node).sorted().dedup().collect_vec().chunks(HALO_FIELDS).map(job).collect()
}

fn busy_seconds(blocks: &[Block]) -> Vec<f64> {
    blocks.iter().flat_map(|block| &block.profile).map(Profile::seconds).collect()
}

fn queues(blocks: &mut [Block]) -> Vec<&mut dyn Queue> {
    blocks.iter_mut().map(|block| &mut *block.queue as &mut dyn Queue).collect()
}
