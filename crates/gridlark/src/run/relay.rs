//! Carries a sweep from block to block. Each block sends the levels that it has finished downstream, and goes on.
//!
//! A message says which levels it holds, so blocks need not agree on the depth of their slabs or on anything else.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::block::Block;
use super::division::Division;
use super::routines::RoutineId;
use crate::Result;
use crate::emit::{Face, Relay};
use crate::graph::{AXES, Word};

/// A message starts with the block that it is for, its axis, and the first and the end of its levels.
const HEAD: usize = 4;
/// Open MPI's shared memory sends 4 KiB at once, with its own header. More waits for the receiver's answer, which a
/// sender sees only between its legs.
const EAGER_WORDS: usize = 496;
/// A message of more pieces goes whole. Its leg is long enough for the wait.
const MAX_PIECES: usize = 32;

/// One of this rank's blocks, part of the way through.
#[derive(Clone, Copy)]
struct Runner<'a> {
    number: usize,
    relay: &'a Relay,
    legs_done: usize,
    /// The levels that have come along each axis.
    received: [i64; AXES],
    sent: i64,
}

struct Race<'a> {
    division: &'a Division,
    routine: RoutineId,
    blocks: &'a mut [Block],
    runners: Vec<Runner<'a>>,
    /// They must live until other ranks have taken them.
    posted: Vec<Vec<Word>>,
    spares: &'a mut Vec<Vec<Word>>,
    waited: Duration,
}

/// Runs the calls of each block's relay, and returns the time spent on other ranks. Messages take their memory from
/// `spares` and leave it there, since fresh pages would cost more than sending them does.
pub(super) fn run(
    relays: &[&Relay],
    routine: RoutineId,
    division: &Division,
    blocks: &mut [Block],
    spares: &mut Vec<Vec<Word>>,
) -> Result<Duration> {
    let runner = |(number, &relay)| Runner { number, relay, legs_done: 0, received: [0; AXES], sent: 0 };
    let runners = division.local.clone().zip(relays).map(runner).collect();
    let mut race = Race { division, routine, blocks, runners, posted: Vec::new(), spares, waited: Duration::ZERO };
    if let Err(error) = race.run() {
        // No rank may wait for another after a failure, and MPI may still read the messages.
        std::mem::forget(race.posted);
        return Err(error);
    }
    let began = Instant::now();
    division.ranks.finish_sending();
    race.spares.append(&mut race.posted);
    Ok(race.waited + began.elapsed())
}

impl Race<'_> {
    fn run(&mut self) -> Result<()> {
        while self.runners.iter().any(|runner| runner.legs_done < runner.relay.legs.len()) {
            // Every device is given its leg before any is waited for.
            let mut started = Vec::new();
            for own in 0..self.runners.len() {
                started.extend(self.start_leg(own)?.then_some(own));
            }
            started.into_iter().try_for_each(|own| self.send_finished(own))?;
        }
        Ok(())
    }

    /// Returns whether it could. It waits for other ranks, but not for this one's blocks.
    fn start_leg(&mut self, own: usize) -> Result<bool> {
        let (Runner { number, relay, legs_done, .. }, division) = (self.runners[own], self.division);
        let Some(leg) = relay.legs.get(legs_done) else { return Ok(false) };
        for face in &relay.faces {
            let Some(upstream) = division.blocks.neighbour(number, face.axis, -face.direction) else { continue };
            while self.runners[own].received[face.axis] < leg.needs {
                if division.local.contains(&upstream) {
                    return Ok(false);
                }
                self.receive(division.blocks.rank_of(upstream))?;
            }
        }
        self.runners[own].legs_done += 1;
        self.blocks[own].launch(self.routine, leg.calls.clone(), relay.legs.len() == 1).map(|()| true)
    }

    fn send_finished(&mut self, own: usize) -> Result<()> {
        let (Runner { number, relay, legs_done, sent, .. }, division) = (self.runners[own], self.division);
        let end = relay.legs[legs_done - 1].completes;
        self.runners[own].sent = end;
        self.blocks[own].read_stopwatch()?;
        for face in relay.faces.iter().filter(|_| end > sent) {
            let Some(downstream) = division.blocks.neighbour(number, face.axis, face.direction) else { continue };
            let mut message = self.spares.pop().unwrap_or_default();
            message.resize(HEAD + (end - sent) as usize * face.level_words, 0);
            message[..HEAD].copy_from_slice(&[downstream as Word, face.axis as Word, sent as Word, end as Word]);
            let (ledger, start) = (self.blocks[own].ledger(self.routine), word_of_level(face, sent));
            self.blocks[own].queue.read(ledger, start, &mut message[HEAD..])?;
            if division.local.contains(&downstream) {
                self.deliver(message)?;
                continue;
            }
            let piece_words = if message.len() <= MAX_PIECES * EAGER_WORDS { EAGER_WORDS } else { message.len() };
            for piece in message.chunks(piece_words) {
                // SAFETY: `posted` keeps the words until `finish_sending`, or else for ever.
                unsafe { division.ranks.start_sending(piece, division.blocks.rank_of(downstream)) };
            }
            self.posted.push(message);
        }
        division.ranks.poll();
        Ok(())
    }

    /// Takes the next message from `peer`, whichever block it is for.
    fn receive(&mut self, peer: usize) -> Result<()> {
        let (mut message, began) = (self.spares.pop().unwrap_or_default(), Instant::now());
        message.clear();
        self.division.ranks.receive(&mut message, peer);
        let (_, face, levels) = self.read_head(&message);
        while message.len() < HEAD + (levels.end - levels.start) as usize * face.level_words {
            self.division.ranks.receive(&mut message, peer);
        }
        self.waited += began.elapsed();
        self.deliver(message)
    }

    fn deliver(&mut self, message: Vec<Word>) -> Result<()> {
        let (own, face, levels) = self.read_head(&message);
        self.runners[own].received[face.axis] = levels.end;
        let block = &mut self.blocks[own];
        block.read_stopwatch()?;
        block.queue.write(block.ledger(self.routine), word_of_level(&face, levels.start), &message[HEAD..])?;
        self.spares.push(message);
        Ok(())
    }

    /// Which of this rank's blocks a message is for, and which face and levels it holds.
    fn read_head(&self, message: &[Word]) -> (usize, Face, Range<i64>) {
        let [block, axis, first, end] = std::array::from_fn(|word| message[word] as usize);
        let own = block - self.division.local.start;
        let face = self.runners[own].relay.faces.iter().find(|face| face.axis == axis);
        (own, *face.expect("blocks have the same channels"), first as i64..end as i64)
    }
}

fn word_of_level(face: &Face, level: i64) -> usize {
    face.start + level as usize * face.level_words
}
