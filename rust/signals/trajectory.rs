//! The steps since the last user turn, read one message at a time.

use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::Words;
use super::call::{Act, Call};
use super::outcome::{Outcome, steady_lines};
use super::thought::Thought;
use crate::text::Text;

const TASK_END_CHARS: usize = 4096;
const TOPIC_END_CHARS: usize = 512;
/// Past this, the lines seen so far are forgotten, which only makes results look newer.
const MAX_LINES_SEEN: usize = 50_000;

/// A tool call and its result.
#[derive(Debug)]
pub(super) struct Step {
    /// The model call of this turn that asked for it.
    pub reply: usize,
    pub call: Call,
    pub outcome: Outcome,
    pub is_new_call: bool,
    /// Every line of its result had been seen before.
    pub is_stale: bool,
    pub is_poll: bool,
}

#[derive(Debug, Default)]
pub(super) struct Reply {
    pub hedges: usize,
    /// It claimed success while the last check had failed: that check's step.
    pub contradicts: Option<usize>,
    /// Thoughts in a row, up to this one, that share no word with the task.
    pub off_topic: usize,
    /// It is this turn's first attempt to submit, with this many edits unchecked.
    pub unchecked_at_submit: usize,
    submits: bool,
}

#[derive(Debug, Default)]
pub(super) struct Turn {
    pub steps: Vec<Step>,
    pub replies: Vec<Reply>,
    /// Tool calls that a summary replaced.
    lost_steps: usize,
    calls_seen: FxHashSet<u64>,
    lines_seen: FxHashSet<u32>,
    failing_check: Option<usize>,
    has_passed: bool,
    was_on_topic: bool,
    last_topic: Words,
    has_submitted: bool,
}

#[derive(Debug, Default)]
pub struct Trajectory {
    pub(super) turn: Turn,
    /// Edits since the last passing check or attempt to submit. They outlast a turn.
    pub(super) unchecked_edits: usize,
    /// The agent has no tool with which to check its work.
    pub cannot_check: bool,
    task: FxHashSet<u32>,
    /// By the hash of their id, which some providers leave empty or repeat.
    unanswered: FxHashMap<u64, Vec<Call>>,
    steady: Vec<u8>,
}

impl Trajectory {
    pub fn tool_calls(&self) -> usize {
        self.turn.lost_steps + self.turn.steps.len()
    }

    pub fn set_tool_calls(&mut self, count: usize) {
        self.turn.lost_steps = count.saturating_sub(self.turn.steps.len());
    }

    /// A summary tells of the task, but starts no turn.
    pub fn user(&mut self, texts: &[Text<'_>], is_summary: bool) {
        self.end_reply();
        if !is_summary {
            self.turn = Turn::default();
        }
        for &text in texts {
            self.task.extend(Words::of_topic(text, TASK_END_CHARS).iter());
        }
    }

    /// `continues` marks a further item of the same model call.
    pub fn reply(&mut self, texts: &[Text<'_>], calls: Vec<(u64, Call)>, continues: bool) {
        if !continues || self.turn.replies.is_empty() {
            self.end_reply();
            let off_topic = self.turn.replies.last().map_or(0, |reply| reply.off_topic);
            self.turn.replies.push(Reply { off_topic, ..Reply::default() });
        }
        for &text in texts.iter().filter(|text| !text.is_empty()).take(8) {
            self.think(text);
        }
        for (id, call) in calls {
            self.unanswered.entry(id).or_default().push(call);
        }
        let open = || self.unanswered.values().flatten();
        if let Some(reply) = self.turn.replies.last_mut()
            && open().any(|call| call.does(Act::Submit))
        {
            reply.submits = true;
            if !self.turn.has_submitted {
                let beside = open().filter(|call| call.action.ends_edited).count();
                reply.unchecked_at_submit = self.unchecked_edits + beside;
            }
        }
    }

    pub fn result(&mut self, id: u64, texts: &[Text<'_>], media: &[Text<'_>], is_error: bool) {
        let calls = self.unanswered.get_mut(&id).filter(|calls| !calls.is_empty());
        let Some(call) = calls.map(|calls| calls.remove(0)) else { return };
        let outcome = Outcome::new(texts, media, is_error, &call, &mut self.steady);
        let turn = &mut self.turn;
        if call.does(Act::Check) && !outcome.under_way {
            // A runner that cannot start does not undo what another check has shown.
            let counts = outcome.fails_tests || self.unchecked_edits > 0 || !turn.has_passed;
            turn.failing_check = (outcome.failed && counts).then_some(turn.steps.len());
            if !outcome.failed {
                (self.unchecked_edits, turn.has_passed) = (0, true);
            }
        }
        // In `edit && test`, it is the test that failed.
        if call.does(Act::Edit) && (call.does(Act::Check) || !outcome.failed) {
            self.unchecked_edits += usize::from(call.action.ends_edited || outcome.failed);
        }
        let after_pause = turn.steps.last().is_some_and(|step| step.call.only(Act::Wait));
        let mut step = Step {
            reply: turn.replies.len() - 1,
            is_new_call: turn.calls_seen.insert(call.gist),
            is_stale: turn.note_lines(&self.steady, outcome.rest),
            is_poll: outcome.under_way
                || (!call.changes() && (call.does(Act::Wait) || after_pause)),
            call,
            outcome,
        };
        step.is_poll |= step.asks_for_news();
        turn.steps.push(step);
    }

    /// How many edits the call with this id would submit unchecked, if it is to be held back.
    pub fn unchecked_by(&self, id: u64) -> usize {
        let submits = self.unanswered.get(&id).into_iter().flatten().any(|c| c.does(Act::Submit));
        self.turn
            .replies
            .last()
            .filter(|_| submits && !self.cannot_check)
            .map_or(0, |reply| reply.unchecked_at_submit)
    }

    /// The latest call that failed and its error, if it is among the last `steps`.
    pub fn last_failure(&self, steps: usize) -> Option<(&str, &str)> {
        let failed = self.turn.steps.iter().rev().take(steps).find(|step| step.outcome.failed)?;
        Some((&failed.call.outline, &failed.outcome.error))
    }

    fn end_reply(&mut self) {
        self.unanswered.clear();
        if self.turn.replies.last().is_some_and(|reply| reply.submits) {
            self.turn.has_submitted = true;
            self.unchecked_edits = 0;
        }
    }

    fn think(&mut self, text: Text<'_>) {
        let (turn, thought) = (&mut self.turn, Thought::new(text));
        let Some(reply) = turn.replies.last_mut() else { return };
        reply.hedges += thought.hedges;
        if thought.claims_success {
            reply.contradicts = turn.failing_check;
        }
        if self.task.is_empty() {
            return;
        }
        let topic = Words::of_topic(text, TOPIC_END_CHARS);
        if topic.iter().any(|word| self.task.contains(&word)) {
            (reply.off_topic, turn.was_on_topic) = (0, true);
        } else if turn.was_on_topic
            && topic.len() >= 4
            // A batch repeats one sentence, which is one thought however often it is said.
            && topic.overlap(&turn.last_topic) < 0.6
        {
            reply.off_topic += 1;
        }
        turn.last_topic = topic;
    }
}

impl Turn {
    /// Remembers a result's lines and the rest of it, and tells whether all were known.
    fn note_lines(&mut self, steady: &[u8], rest: u64) -> bool {
        if self.lines_seen.len() > MAX_LINES_SEEN {
            self.lines_seen.clear();
        }
        let fresh =
            steady_lines(steady).filter(|line| self.lines_seen.insert(xxh3_64(line) as u32));
        let is_known = fresh.count() == 0;
        (rest == 0 || !self.lines_seen.insert(rest as u32)) && is_known
    }
}
