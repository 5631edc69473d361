//! Where a run was stuck on an error, and what got it out.

use rustc_hash::FxHashMap;

use super::call::Act;
use super::trajectory::{Step, Trajectory};

const LEAST_FAILURES: usize = 2;
/// A success further than this from the last failure says little about its cause.
const REACH_STEPS: usize = 12;
const MAX_REMEDIES: usize = 3;

#[derive(Debug)]
pub struct Lesson<'a> {
    pub failures: usize,
    pub call: &'a str,
    pub error: &'a str,
    /// The calls after which it worked, in order.
    pub remedies: Vec<&'a str>,
}

impl Trajectory {
    /// This turn's errors that came back and were then overcome, the most stubborn first.
    pub fn lessons(&self) -> Vec<Lesson<'_>> {
        let steps = &self.turn.steps;
        let mut errors = FxHashMap::<u64, (usize, usize)>::default();
        for (index, step) in steps.iter().enumerate() {
            if !step.outcome.error.is_empty() && !step.is_poll {
                let (failures, last) = errors.entry(step.outcome.fingerprint).or_insert((1, index));
                *failures += usize::from(steps[*last].reply != step.reply);
                *last = index;
            }
        }
        let mut stuck = Vec::from_iter(errors.into_values());
        stuck.sort_unstable_by(|a, b| b.cmp(a));
        let stubborn = stuck.into_iter().take_while(|&(failures, _)| failures >= LEAST_FAILURES);
        stubborn.filter_map(|(failures, last)| lesson(failures, &steps[last..])).collect()
    }
}

/// Only a script's first line is kept, and that says little unless it names a file to write.
fn is_script(step: &Step) -> bool {
    step.call.action.is_shell && step.call.label.contains('\n')
}

fn lesson(failures: usize, steps: &[Step]) -> Option<Lesson<'_>> {
    let (stuck, after) = steps.split_first()?;
    let is_same_job = |step: &Step| {
        let alike = [Act::Check, Act::Edit].map(|act| step.call.does(act) || !stuck.call.does(act));
        step.call.fingerprint == stuck.call.fingerprint
            || (alike == [true; 2]
                && !is_script(step)
                && step.call.only(Act::Read) == stuck.call.only(Act::Read)
                && step.call.words().overlap(stuck.call.words()) >= 0.6)
    };
    let works = |step: &Step| !step.outcome.failed && is_same_job(step);
    let tried = &after[..=after.iter().take(REACH_STEPS).position(works)?];
    let (success, between) = tried.split_last()?;
    let acted = |step: &&Step| {
        !step.outcome.failed
            && !step.is_diagnosis()
            && !step.call.only(Act::Nothing)
            && (step.call.does(Act::Edit) || !is_script(step))
    };
    let mut remedies = Vec::from_iter(between.iter().filter(acted).map(|s| &s.call.outline[..]));
    if success.call.fingerprint != stuck.call.fingerprint {
        remedies.push(&success.call.outline);
    }
    remedies.drain(..remedies.len().saturating_sub(MAX_REMEDIES));
    let (call, error) = (&stuck.call.outline, &stuck.outcome.error);
    (!remedies.is_empty()).then_some(Lesson { failures, call, error, remedies })
}
