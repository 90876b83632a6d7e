//! Carries a sweep from block to block. Each block sends the levels that it has finished downstream, and goes on.
//!
//! A message says which levels it holds, so blocks need not agree on the depth of their slabs or on anything else.

use std::ops::Range;
use std::time::Instant;

use super::{Block, Decomposition};
use crate::Result;
use crate::graph::{AXES, Word};
use crate::host::{BufferName, Instruction, PipelineFace, RoutineId, SweepPipeline};

/// A message starts with the block that it is for, its axis, and the first and the end of its levels.
const HEAD: usize = 4;
/// Open MPI's shared memory sends 4 KiB at once, with its own header. More waits for the receiver's answer, which a
/// sender sees only between its segments.
const EAGER_WORDS: usize = 496;
/// A message of more pieces goes whole. Its segment is long enough for the wait.
const MAX_PIECES: usize = 32;

/// How far one of this rank's blocks has come.
#[derive(Clone, Copy, Default)]
struct Progress {
    segments_done: usize,
    /// The levels that have come along each axis.
    received: [i64; AXES],
    sent: i64,
}

/// The slices have an entry for each of this rank's blocks.
struct PipelineRun<'a> {
    decomposition: &'a Decomposition,
    routine: RoutineId,
    pipelines: Vec<&'a SweepPipeline>,
    blocks: &'a mut [Block],
    progress: Vec<Progress>,
    /// They must live until other ranks have taken them.
    posted: Vec<Vec<Word>>,
    spares: &'a mut Vec<Vec<Word>>,
    waited: f64,
}

/// Runs each block's pipeline, and returns the seconds spent on other ranks. Messages take their memory from `spares` and
/// leave it there, since fresh pages would cost more than sending them does.
pub(super) fn run(
    instructions: &[&Instruction],
    routine: RoutineId,
    decomposition: &Decomposition,
    blocks: &mut [Block],
    spares: &mut Vec<Vec<Word>>,
) -> Result<f64> {
    let pipelines = instructions.iter().map(|instruction| match instruction {
        Instruction::Pipeline(pipeline) => pipeline,
        _ => unreachable!("all blocks have the same collectives"),
    });
    let (pipelines, progress) = (pipelines.collect(), vec![Progress::default(); blocks.len()]);
    let mut run =
        PipelineRun { decomposition, routine, pipelines, blocks, progress, posted: Vec::new(), spares, waited: 0.0 };
    if let Err(error) = run.all_segments() {
        // No rank may wait for another after a failure, and MPI may still read the messages.
        std::mem::forget(run.posted);
        return Err(error);
    }
    let began = Instant::now();
    decomposition.ranks().finish_sending();
    run.spares.append(&mut run.posted);
    Ok(run.waited + began.elapsed().as_secs_f64())
}

impl PipelineRun<'_> {
    fn all_segments(&mut self) -> Result<()> {
        while self.progress.iter().zip(&self.pipelines).any(|(it, pipeline)| it.segments_done < pipeline.segments.len())
        {
            // Every device is given its segment before any is waited for.
            let mut started = Vec::new();
            for own in 0..self.blocks.len() {
                started.extend(self.start_segment(own)?.then_some(own));
            }
            started.into_iter().try_for_each(|own| self.send_finished(own))?;
        }
        Ok(())
    }

    /// Returns whether it could. It waits for other ranks, but not for this one's blocks.
    fn start_segment(&mut self, own: usize) -> Result<bool> {
        let (blocks, local, pipeline) = (&self.decomposition.blocks, self.decomposition.local(), self.pipelines[own]);
        let Some(segment) = pipeline.segments.get(self.progress[own].segments_done) else { return Ok(false) };
        for face in &pipeline.faces {
            let Some(upstream) = blocks.neighbour(local.start + own, face.axis, -face.direction) else { continue };
            while self.progress[own].received[face.axis] < segment.needs {
                if local.contains(&upstream) {
                    return Ok(false);
                }
                self.receive(blocks.rank_of(upstream))?;
            }
        }
        self.progress[own].segments_done += 1;
        let launches = pipeline.launches[segment.launches.clone()].iter();
        self.blocks[own].launch(self.routine, launches, pipeline.segments.len() == 1).map(|()| true)
    }

    fn send_finished(&mut self, own: usize) -> Result<()> {
        let (blocks, local, pipeline) = (&self.decomposition.blocks, self.decomposition.local(), self.pipelines[own]);
        let levels = self.progress[own].sent..pipeline.segments[self.progress[own].segments_done - 1].completes;
        self.progress[own].sent = levels.end;
        for face in pipeline.faces.iter().filter(|_| !levels.is_empty()) {
            let Some(downstream) = blocks.neighbour(local.start + own, face.axis, face.direction) else { continue };
            let (mut message, words) = (self.spares.pop().unwrap_or_default(), face.words(&levels));
            message.resize(HEAD + words.len(), 0);
            let head = [downstream as Word, face.axis as Word, levels.start as Word, levels.end as Word];
            message[..HEAD].copy_from_slice(&head);
            let workspace = self.blocks[own].buffer(self.routine, BufferName::Workspace);
            self.blocks[own].idle_queue()?.read(workspace, words.start, &mut message[HEAD..])?;
            if local.contains(&downstream) {
                self.deliver(message)?;
                continue;
            }
            let piece_words = if message.len() <= MAX_PIECES * EAGER_WORDS { EAGER_WORDS } else { message.len() };
            for piece in message.chunks(piece_words) {
                // SAFETY: `posted` keeps the words until `finish_sending`, or else for ever.
                unsafe { self.decomposition.ranks().start_sending(piece, blocks.rank_of(downstream)) };
            }
            self.posted.push(message);
        }
        self.decomposition.ranks().poll();
        Ok(())
    }

    /// Takes the next message from `peer`, whichever block it is for.
    fn receive(&mut self, peer: usize) -> Result<()> {
        let (mut message, began) = (self.spares.pop().unwrap_or_default(), Instant::now());
        message.clear();
        self.decomposition.ranks().receive(&mut message, peer);
        let (_, face, levels) = self.read_head(&message);
        while message.len() < HEAD + face.words(&levels).len() {
            self.decomposition.ranks().receive(&mut message, peer);
        }
        self.waited += began.elapsed().as_secs_f64();
        self.deliver(message)
    }

    fn deliver(&mut self, message: Vec<Word>) -> Result<()> {
        let (own, face, levels) = self.read_head(&message);
        self.progress[own].received[face.axis] = levels.end;
        let workspace = self.blocks[own].buffer(self.routine, BufferName::Workspace);
        self.blocks[own].idle_queue()?.write(workspace, face.words(&levels).start, &message[HEAD..])?;
        self.spares.push(message);
        Ok(())
    }

    /// Which of this rank's blocks a message is for, and which face and levels it holds.
    fn read_head(&self, message: &[Word]) -> (usize, PipelineFace, Range<i64>) {
        let [block, axis, first, end] = std::array::from_fn(|word| message[word] as usize);
        let own = block - self.decomposition.local().start;
        let face = self.pipelines[own].faces.iter().find(|face| face.axis == axis);
        (own, *face.expect("blocks have the same faces"), first as i64..end as i64)
    }
}
