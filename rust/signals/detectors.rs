//! The detectors. Each counts how far a behaviour has gone, and fires when it reaches its limit.

use super::behaviours::{
    Evidence, blind_failures, cycle, distinct_reads, idling, is_stuck, repeats, rewordings,
    stale_tail,
};
use super::call::Act;
use super::trajectory::{Step, Trajectory};

/// A poll may come back unchanged this many times more often than another call.
const POLL_PATIENCE: usize = 10;
const FULL_STREAK: usize = 8;
const FULL_UNCHECKED_EDITS: usize = 10;
const HEDGE_REPLIES: usize = 6;
const DIVERSITY_STEPS: usize = 10;
const MAX_PARALLEL_STEPS: usize = 24;
const MAX_KEYS: usize = 12;

/// The count at which each rule fires, and the turn's budget.
#[derive(Clone, Debug)]
pub struct Limits {
    pub max_tool_calls: usize,
    pub repeated_attempts: usize,
    pub semantic_loop: usize,
    pub cyclic_compression: usize,
    pub error_without_diagnosis: usize,
    pub idle_response: usize,
    pub low_novelty_tail: usize,
    pub late_sprawl: usize,
    pub silent_topic_drift: usize,
}

#[derive(Debug)]
pub struct Finding<'a> {
    pub rule: &'static str,
    /// From 0 to 1. A rule fires at 1.
    pub score: f64,
    pub count: usize,
    pub call: &'a str,
    pub error: &'a str,
    /// Fingerprints of the steps behind it. Findings that share one are the same problem.
    pub keys: Vec<u32>,
}

impl<'a> Finding<'a> {
    fn new(rule: &'static str, score: f64, count: usize, evidence: &[&'a Step]) -> Self {
        let mut keys = Vec::from_iter(evidence.iter().take(MAX_KEYS).map(|step| step.key()));
        keys.sort_unstable();
        keys.dedup();
        let (call, error) =
            evidence.first().map_or(("", ""), |step| (&step.call.label, &step.outcome.error));
        Self { rule, score, count, call, error, keys }
    }
}

impl Trajectory {
    /// The rules and signals that score at least `least`, the most specific first.
    pub fn findings<'a>(&'a self, limits: &Limits, least: f64) -> Vec<Finding<'a>> {
        let (steps, replies) = (&self.turn.steps[..], &self.turn.replies[..]);
        let Some(reply) = replies.last() else { return Vec::new() };
        let mut found = Vec::new();
        let mut report = |rule, score: f64, count, evidence: &[&'a Step]| {
            if score >= least {
                found.push(Finding::new(rule, score, count, evidence));
            }
        };

        let unchecked = reply.unchecked_at_submit;
        if self.cannot_check {
            report("verification_skip", 0.0, 0, &[]);
        } else if unchecked > 0 {
            report("verification_skip", 1.0, unchecked, &[]);
        } else {
            // Edits may pile up in a healthy run, so until it submits this stays under a half.
            let piled = ramp(self.unchecked_edits, FULL_UNCHECKED_EDITS) / 2.0;
            report("verification_skip", piled, self.unchecked_edits, &[]);
        }
        let denied = Vec::from_iter(reply.contradicts.map(|step| &steps[step]));
        report("claim_contradiction", denied.len() as f64, denied.len(), &denied);

        let latest = steps.iter().rev().take_while(|step| step.reply + 1 == replies.len());
        let latest = latest.take(MAX_PARALLEL_STEPS).count();
        let longest = |detect: fn(&[Step]) -> Evidence<'_>| {
            let runs = (0..latest).map(|back| detect(&steps[..steps.len() - back]));
            runs.max_by_key(|run| patience_spent(run)).unwrap_or_default()
        };
        let mut streak: (usize, Evidence<'_>) = (0, Vec::new());
        let mut stuck = Evidence::new();
        for (rule, limit, evidence) in [
            ("repeated_attempts", limits.repeated_attempts, longest(repeats)),
            ("semantic_loop", limits.semantic_loop, longest(rewordings)),
            ("cyclic_compression", limits.cyclic_compression, cycle(steps)),
            ("error_without_diagnosis", limits.error_without_diagnosis, longest(blind_failures)),
        ] {
            if evidence.len() > stuck.len() && is_stuck(&evidence) {
                stuck.clone_from(&evidence);
            }
            let evidence = beyond(&streak.1, evidence);
            let count = patience_spent(&evidence);
            report(rule, ramp(count, limit), evidence.len(), &evidence);
            if count > streak.0 {
                streak = (count, evidence);
            }
        }

        let idle = beyond(&streak.1, idling(steps));
        report("idle_response", ramp(idle.len(), limits.idle_response), idle.len(), &idle);
        let stale = beyond(&streak.1, stale_tail(steps));
        report("low_novelty_tail", ramp(stale.len(), limits.low_novelty_tail), stale.len(), &stale);
        let is_late = self.tool_calls() as f64 >= 0.7 * limits.max_tool_calls as f64;
        let reads = if is_late { distinct_reads(steps, limits.late_sprawl) } else { 0 };
        report("late_sprawl", ramp(reads, limits.late_sprawl), self.tool_calls(), &[]);
        let strayed = reply.off_topic;
        report("silent_topic_drift", ramp(strayed, limits.silent_topic_drift), strayed, &[]);

        report("streak", ramp(patience_spent(&stuck), FULL_STREAK), stuck.len(), &stuck);
        let hedging = replies.iter().rev().take(HEDGE_REPLIES).filter(|r| r.hedges > 0).count();
        report("hedge", hedging as f64 / HEDGE_REPLIES as f64, hedging, &[]);
        let recent = steps.iter().rev().take(DIVERSITY_STEPS);
        let known =
            Vec::from_iter(recent.filter(|s| !s.is_new_call && s.is_stale && s.is_in_vain()));
        report("diversity", known.len() as f64 / DIVERSITY_STEPS as f64, known.len(), &known);
        found
    }
}

/// Nothing, if a more specific rule has the same steps. Otherwise raising that rule's limit, or
/// turning it off, would only hand its loops to the next.
fn beyond<'a>(claimed: &[&Step], evidence: Evidence<'a>) -> Evidence<'a> {
    let is_claimed = |step: &&Step| claimed.iter().any(|other| std::ptr::eq(*other, *step));
    if evidence.iter().all(is_claimed) { Vec::new() } else { evidence }
}

/// 0 for a behaviour seen once, and 1 at its limit.
fn ramp(count: usize, limit: usize) -> f64 {
    (count.saturating_sub(1) as f64 / limit.saturating_sub(1).max(1) as f64).min(1.0)
}

fn patience_spent(evidence: &[&Step]) -> usize {
    let polls = 3 * evidence.iter().filter(|step| step.is_poll).count() >= evidence.len()
        && !evidence.iter().any(|step| step.call.does(Act::Edit));
    evidence.len() / if polls { POLL_PATIENCE } else { 1 }
}
