//! Finds, among the latest steps, those that show one behaviour.

use super::call::Act;
use super::trajectory::Step;

/// How far back a loop is looked for.
const WINDOW_REPLIES: usize = 12;
const WINDOW_STEPS: usize = 96;
const LONGEST_CYCLE: usize = 5;

/// The steps that show a behaviour, latest first.
pub(super) type Evidence<'a> = Vec<&'a Step>;

impl Step {
    pub(super) fn key(&self) -> u32 {
        let call = if self.outcome.failed { 0 } else { self.call.fingerprint };
        (call ^ self.outcome.fingerprint) as u32
    }

    fn equals(&self, other: &Self) -> bool {
        self.call.fingerprint == other.call.fingerprint && self.ends_like(other)
    }

    pub(super) fn ends_like(&self, other: &Self) -> bool {
        self.outcome.fingerprint == other.outcome.fingerprint
    }

    pub(super) fn is_diagnosis(&self) -> bool {
        self.call.only(Act::Read) && !self.outcome.failed
    }

    /// Whether it gave a reason to try `retried` again.
    fn justifies(&self, retried: &Self) -> bool {
        let acted = if retried.outcome.failed { self.call.changes() } else { !self.is_diagnosis() };
        // As with `ack` after each new job, or a scroll after each new screenshot.
        let is_receipt = retried.outcome.is_short
            && !retried.outcome.failed
            && !retried.call.only(Act::Read)
            && !retried.call.does(Act::Check);
        ((self.is_new_call && acted) || (is_receipt && !self.is_stale)) && !self.outcome.failed
    }
}

/// The last step and the earlier ones that `match` it, back to one that `ends` the search.
/// Parallel calls count once, since the model saw none of their results before it made them.
fn recurrences(
    steps: &[Step],
    matches: impl Fn(&Step, &Step) -> bool,
    ends: impl Fn(&Step, &Step) -> bool,
) -> Evidence<'_> {
    let Some((last, earlier)) = steps.split_last() else { return Vec::new() };
    let mut found = vec![last];
    for (back, step) in earlier.iter().rev().enumerate() {
        // The window stretches while the loop is dense, so that a long one is counted whole.
        let window = WINDOW_REPLIES.max(2 * found.len());
        if back >= WINDOW_STEPS || last.reply - step.reply >= window {
            break;
        } else if !matches(step, last) {
            if ends(step, last) {
                break;
            }
        } else if step.reply != found[found.len() - 1].reply {
            found.push(step);
        }
    }
    found
}

/// The same call with the same result.
pub(super) fn repeats(steps: &[Step]) -> Evidence<'_> {
    recurrences(steps, Step::equals, |step, last| {
        step.justifies(last) || step.call.fingerprint == last.call.fingerprint
    })
}

/// Calls that are alike, with the same result.
pub(super) fn rewordings(steps: &[Step]) -> Evidence<'_> {
    let is_retry = |step: &Step, last: &Step| {
        // A batch gets the same brief answer for each item, and that is success.
        let is_batch = || {
            let other_item = !step.call.names_same_files(&last.call);
            last.call.changes()
                || last.call.only(Act::Nothing)
                || (last.outcome.is_short && (other_item || step.call.shape == last.call.shape))
                || (last.outcome.is_short && !last.call.only(Act::Read) && is_swap(step, last))
        };
        let is_alike = || step.call.resembles(&last.call) && (last.outcome.failed || !is_batch());
        step.ends_like(last) && (step.call.gist == last.call.gist || is_alike())
    };
    recurrences(steps, is_retry, |step, last| {
        step.justifies(last) || (!last.outcome.failed && !step.is_stale)
    })
}

/// Whether two calls fill one template with different values.
fn is_swap(a: &Step, b: &Step) -> bool {
    let (ours, theirs) = (a.call.words(), b.call.words());
    !a.call.action.is_shell || (ours.len() == theirs.len() && ours.shared(theirs) < ours.len())
}

/// The same error, whatever was tried, with nothing read in between.
pub(super) fn blind_failures(steps: &[Step]) -> Evidence<'_> {
    let same_error = |step: &Step, last: &Step| last.outcome.failed && step.ends_like(last);
    recurrences(steps, same_error, |step, last| {
        !last.outcome.failed || step.is_diagnosis() || step.call.does(Act::Check)
    })
}

/// The steps of a sequence that has come round at least twice, as in A-B-A-B.
pub(super) fn cycle(steps: &[Step]) -> Evidence<'_> {
    let back = || steps.iter().rev().take(WINDOW_STEPS);
    for period in 1..=LONGEST_CYCLE {
        let matched = back().zip(back().skip(period)).take_while(|(a, b)| a.equals(b)).count();
        if matched >= period.max(2) {
            let length = if period == 1 { 0 } else { matched + period };
            return back().take(length).collect();
        }
    }
    Vec::new()
}

/// Whether these steps can be neither a poll nor a batch, whose every call is for a new item.
pub(super) fn is_stuck(steps: &[&Step]) -> bool {
    let calls = rustc_hash::FxHashSet::from_iter(steps.iter().map(|step| step.call.gist));
    let in_vain = steps.iter().filter(|step| step.is_in_vain()).count();
    // A batch may try each item two or three times, so a loop must do more than that.
    let comes_round = calls.len() == 1 || steps.len() > 3 * calls.len();
    comes_round && 3 * in_vain >= steps.len()
}

/// One step for each of the latest model calls that only planned or talked.
pub(super) fn idling(steps: &[Step]) -> Evidence<'_> {
    let replies = steps.chunk_by(|a, b| a.reply == b.reply).rev().take(WINDOW_STEPS);
    let idle = replies.take_while(|reply| reply.iter().all(|step| step.call.only(Act::Nothing)));
    idle.map(|reply| &reply[0]).collect()
}

/// The latest steps that showed nothing new. A brief answer to a new call is news, and paging
/// through a file again is not aimless.
pub(super) fn stale_tail(steps: &[Step]) -> Evidence<'_> {
    let is_old = |step: &&Step| {
        let is_news = step.is_new_call && (step.outcome.is_short || step.call.changes());
        step.is_stale && !step.is_poll && !is_news
    };
    let turns_page =
        |pair: &[Step]| pair[0].call.shape == pair[1].call.shape && !pair[0].ends_like(&pair[1]);
    let pairs = steps.windows(2).rev().take(WINDOW_STEPS).take_while(|pair| !turns_page(pair));
    let mut stale = Vec::from_iter(pairs.map(|pair| &pair[1]).take_while(is_old));
    stale.dedup_by_key(|step| step.reply);
    stale
}

/// How many things the latest unbroken run of reads looked at. The pages of one file are one.
pub(super) fn distinct_reads(steps: &[Step], enough: usize) -> usize {
    let mut shapes = rustc_hash::FxHashSet::default();
    let reads = steps.iter().rev().take_while(|step| step.call.only(Act::Read) && !step.is_poll);
    for step in reads.take(enough.saturating_mul(4)) {
        shapes.insert(step.call.shape);
    }
    shapes.len()
}
