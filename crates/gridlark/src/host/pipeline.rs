//! A sweep that runs through several blocks. Each sends the levels that it has finished downstream, and goes on.

use std::ops::Range;

use super::launch::Launch;
use crate::plan::SweepSchedule;

#[derive(Clone, Debug)]
pub(crate) struct SweepPipeline {
    pub launches: Vec<Launch>,
    pub segments: Vec<PipelineSegment>,
    /// Those that messages cross.
    pub faces: Vec<PipelineFace>,
}

/// Launches between which no message comes or goes.
#[derive(Clone, Debug)]
pub(crate) struct PipelineSegment {
    pub launches: Range<usize>,
    /// The levels of each face that must have come before it.
    pub needs: i64,
    /// Those that can be sent on after it.
    pub completes: i64,
}

/// The part of the workspace that holds a message for each line along `axis`. A block finds those from upstream there,
/// and leaves its own in their place. It is alike on every device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PipelineFace {
    pub axis: usize,
    pub direction: i64,
    pub start: usize,
    pub level_words: usize,
}

impl SweepPipeline {
    /// Takes a launch for each that the schedule has, and a face for each axis.
    pub fn new(schedule: &SweepSchedule, launches: Vec<Launch>, faces: impl IntoIterator<Item = PipelineFace>) -> Self {
        let [sends, receives] = [schedule.has_downstream, schedule.has_upstream].map(|it| it.contains(&true));
        let mut segments: Vec<PipelineSegment> = Vec::new();
        for (number, next) in schedule.launches().into_iter().enumerate() {
            let already_sent = segments.iter().nth_back(1).map_or(0, |segment| segment.completes);
            let needs_pause =
                |last: &PipelineSegment| sends && last.completes > already_sent || receives && next.needs > last.needs;
            let first = segments.pop_if(|last| !needs_pause(last)).map_or(number, |last| last.launches.start);
            let (launches, needs, completes) = (first..number + 1, next.needs, next.completes);
            segments.push(PipelineSegment { launches, needs, completes });
        }
        let faces = faces.into_iter().filter(|face| face.axis != schedule.walk && face.direction != 0).collect();
        Self { launches, segments, faces }
    }
}

impl PipelineFace {
    /// The words of the workspace that hold these levels.
    pub fn words(&self, levels: &Range<i64>) -> Range<usize> {
        let [first, end] = [levels.start, levels.end].map(|level| self.start + level as usize * self.level_words);
        first..end
    }
}
