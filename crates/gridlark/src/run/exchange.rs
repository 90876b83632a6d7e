//! Carries out exchanges: each block packs its halos, the transport moves them, and each block unpacks.

use std::collections::BTreeSet;
use std::mem;

use super::block::BlockState;
use super::code::ModuleName;
use super::partition::PartitionedProgram;
use super::profile::KernelTime;
use super::transfer::FieldBox;
use crate::Result;
use crate::cluster::{ExchangePlan, Transport};
use crate::device::{Buffer, Dispatch, Queue};
use crate::graph::NodeId;
use crate::host::{Exchange, Frequency, Geometry, RoutineId};
use crate::kernel::{HALO_FIELDS, Patch, halo_launch};
use crate::plan::Field;

/// A routine, and a place among its exchanges.
pub(super) type ExchangeId = (RoutineId, usize);

pub(super) struct Exchanger {
    transport: Transport,
    /// For each routine, its exchanges in order.
    exchanges: Vec<Vec<Prepared>>,
}

struct Prepared {
    /// Whether the host has written since its messages last travelled.
    is_stale: bool,
    /// Those of each block.
    pack: Vec<Vec<PackJob>>,
    unpack: Vec<Vec<PackJob>>,
}

/// One launch of the kernel that packs and unpacks.
struct PackJob {
    fields: Vec<Field>,
    table: Buffer,
    geometry: Geometry,
    bytes: f64,
}

impl Exchanger {
    /// The blocks must be halted, since the kernel is tried once.
    pub fn new(partition: &PartitionedProgram, blocks: &mut [BlockState]) -> Result<Self> {
        let (ranks, backend) = (partition.ranks.clone(), blocks[0].executable.backend.clone());
        let transport = Transport::new(ranks, &mut queues(blocks), &partition.halos.buffer_words, &backend)?;
        let mut exchanger = Self { transport, exchanges: Vec::new() };
        for (routine, plans) in partition.halos.exchanges.iter().enumerate() {
            let mut prepare = |(number, plan)| {
                let mut jobs = |is_outgoing| {
                    let own = |(index, block)| pack_jobs(block, index, (RoutineId(routine), number), plan, is_outgoing);
                    blocks.iter_mut().enumerate().map(own).collect::<Result<Vec<_>>>()
                };
                let prepared = Prepared { is_stale: true, pack: jobs(true)?, unpack: jobs(false)? };
                exchanger.launch(&prepared.unpack, blocks, KernelTime::UNPACK).map(|()| prepared)
            };
            let prepared = plans.iter().enumerate().map(&mut prepare).collect::<Result<_>>()?;
            exchanger.exchanges.push(prepared);
        }
        Ok(exchanger)
    }

    /// Whether an exchange has anything to do. It is then taken to be done.
    pub fn take_if_due(&mut self, (routine, number): ExchangeId, plan: &ExchangePlan) -> bool {
        let is_stale = mem::take(&mut self.exchanges[routine.0][number].is_stale);
        !plan.messages.is_empty() && (is_stale || plan.frequency != Frequency::IfWritten)
    }

    /// Notes that even the halos of states that no step changes may be wrong.
    pub fn outdate(&mut self) {
        self.exchanges.iter_mut().flatten().for_each(|exchange| exchange.is_stale = true);
    }

    pub fn pack(&self, (routine, number): ExchangeId, plan: &ExchangePlan, blocks: &mut [BlockState]) -> Result<()> {
        for (index, (block, halos)) in blocks.iter_mut().zip(&self.transport.buffers).enumerate() {
            if let Some(flags) = plan.changed_flags(index) {
                block.idle_queue()?.clear(halos.buffer, flags.start, flags.len())?;
            }
        }
        self.launch(&self.exchanges[routine.0][number].pack, blocks, KernelTime::PACK)?;
        blocks.iter_mut().try_for_each(|block| block.idle_queue()?.mark())
    }

    /// Follows `pack`. Returns the words that are sent.
    pub fn send(&mut self, plan: &ExchangePlan, blocks: &mut [BlockState]) -> Result<usize> {
        // SAFETY: the plan has laid the messages apart, and only packing and unpacking use a halo buffer.
        unsafe { self.transport.send(&mut queues(blocks), plan) }
    }

    /// Follows `send`.
    pub fn receive(&mut self, plan: &ExchangePlan, blocks: &mut [BlockState]) -> Result<()> {
        // SAFETY: as in `send`.
        unsafe { self.transport.receive(&mut queues(blocks), plan) }
    }

    pub fn unpack(&self, (routine, number): ExchangeId, blocks: &mut [BlockState]) -> Result<()> {
        self.launch(&self.exchanges[routine.0][number].unpack, blocks, KernelTime::UNPACK)
    }

    /// Must follow `send`, before the next `pack` and before the blocks are dropped.
    pub fn finish_sending(&self) -> Result<()> {
        self.transport.finish_sending()
    }

    fn launch(&self, jobs: &[Vec<PackJob>], blocks: &mut [BlockState], label: [&str; 2]) -> Result<()> {
        for ((block, jobs), halos) in blocks.iter_mut().zip(jobs).zip(&self.transport.buffers) {
            let executable = block.executable.clone();
            for &PackJob { ref fields, table, geometry, bytes } in jobs {
                let fields = fields.iter().cycle().take(HALO_FIELDS).map(|&field| block.field(field));
                let buffers = [block.scalars, table, halos.buffer].into_iter().chain(fields).collect();
                let kernel = &executable.kernels(ModuleName::MoveHalos)?[0];
                // SAFETY: a field's layout holds its halo, the halo buffer holds every message, and pieces that are
                // written do not overlap.
                unsafe { block.dispatch(&Dispatch { kernel, geometry, buffers, uniforms: &[] }, label, bytes) }?;
            }
        }
        Ok(())
    }
}

/// The launches with which the block that has this `index` packs an exchange, or else unpacks it.
fn pack_jobs(
    block: &mut BlockState,
    index: usize,
    (routine, number): ExchangeId,
    plan: &ExchangePlan,
    is_outgoing: bool,
) -> Result<Vec<PackJob>> {
    let executable = block.executable.clone();
    let code = &executable.code;
    let exchange: &Exchange = code.units[routine.0].module.exchanges().nth(number).expect("all blocks have it");
    let own =
        plan.messages.iter().filter_map(|it| Some((it, if is_outgoing { it.from } else { it.to }.start_in(index)?)));
    let pieces: Vec<_> = own
        .flat_map(|(it, start)| it.pieces.iter().map(move |&(piece, at)| (piece, start + at, it.changed_flag)))
        .collect();
    let nodes = Vec::from_iter(BTreeSet::from_iter(pieces.iter().map(|(piece, ..)| piece.node)));
    let job = |nodes: &[NodeId]| {
        let field_of = |&node: &NodeId| exchange.field_of(node).expect("a value that has a halo is stored");
        let (fields, mut table, mut bytes) = (Vec::from_iter(nodes.iter().map(field_of)), Vec::new(), 0.0);
        for &(piece, first_word, changed_flag) in &pieces {
            let Ok(argument) = nodes.binary_search(&piece.node) else { continue };
            let FieldBox { layout, format, bounds } =
                code.box_of(fields[argument], if is_outgoing { piece.sent } else { piece.received });
            Patch { argument, format, layout, bounds, first_word, changed_flag }.tabulate(is_outgoing, &mut table);
            bytes += (2 * bounds.count() * format.element_bytes()) as f64;
        }
        Ok(PackJob { fields, geometry: halo_launch(&code.setting.target, &table), table: block.upload(&table)?, bytes })
    };
    nodes.chunks(HALO_FIELDS).map(job).collect()
}

fn queues(blocks: &mut [BlockState]) -> Vec<&mut dyn Queue> {
    blocks.iter_mut().map(|block| &mut *block.queue as &mut dyn Queue).collect()
}
