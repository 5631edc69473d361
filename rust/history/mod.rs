//! One conversation: which of its texts are due for an edit, and when the edits go out.
//!
//! A [`History`] is fed the messages in order and replays every past model call, from its record
//! if it has one. So its answer follows from the transcript, the options and the terms alone.

mod cache;
mod edit;
mod gauge;
mod input;
mod item;
mod planner;
mod steps;
#[cfg(test)]
mod tests;
mod thinking;
mod window;

use std::collections::VecDeque;

use self::cache::CacheLedger;
pub use self::cache::Forecast;
pub use self::edit::{Edit, Note, Outbox, Saved, Wanted};
use self::edit::{Editor, Urgency};
use self::gauge::Gauge;
pub use self::input::*;
use self::item::{Due, Item, Now, Thought, last_before, mix};
use self::planner::Planner;
use self::thinking::Chain;
use self::window::Changes;

/// With no size in its refusal, a request that was too long is taken to need this share.
const AFTER_REFUSAL: f64 = 0.75;

/// What changes in the request since the last plan, and what to record on the reply.
pub struct Plan {
    pub outbox: Outbox,
    /// Replies whose thinking is left out from now on.
    pub unthought: Vec<usize>,
    /// The request holds thinking that no record vouches for.
    pub has_unvouched: bool,
    pub verdict: Verdict,
}

/// What was decided for one model call.
#[derive(Clone, Default)]
pub struct Verdict {
    pub record: Record,
    /// The message that should carry our cache breakpoint.
    pub breakpoint: Option<usize>,
    /// What follows the breakpoint is about to be replaced, and is not worth caching.
    pub holds_back: bool,
    pub follows_pause: bool,
    /// What must stay is too large for the window.
    pub overflows: bool,
    /// In our tokens, and the provider's tokens for one of those.
    pub forecast: Forecast,
    pub token_ratio: f64,
    /// In the provider's tokens: the request, and the most that it was allowed.
    pub size: f64,
    pub limit: f64,
}

pub enum Halt {
    /// These texts need a classifier's grades first.
    Wants(Vec<Wanted>),
    /// The last plan was not what was sent, so this history must be read again from the start.
    Stale,
}

pub struct History<S> {
    terms: Terms,
    queue: VecDeque<Message<S>>,
    items: Vec<Item>,
    now: Now,
    editor: Editor<S>,
    planner: Planner,
    ledger: CacheLedger,
    gauge: Gauge,
    chain: Chain,
    /// The keys of the first message and the first reply.
    firsts: [Option<u64>; 2],
    last_preamble: Option<u64>,
    /// The call that was planned and has no reply yet.
    open: Option<(Moment, Verdict)>,
    /// Calls up to this one have been counted in someone's stats.
    counted: usize,
    /// The tokens that were freed to fit past calls which have no record.
    freed_in_replay: f64,
}

impl<S: Source> History<S> {
    pub fn new(options: Options, terms: Terms, counted: usize) -> Self {
        Self {
            terms,
            queue: VecDeque::new(),
            items: Vec::new(),
            now: Now::default(),
            editor: Editor::new(options, terms.counter),
            planner: Planner::default(),
            ledger: CacheLedger::new(terms),
            gauge: Gauge::new(terms),
            chain: Chain::default(),
            firsts: [None; 2],
            last_preamble: None,
            open: None,
            counted,
            freed_in_replay: 0.0,
        }
    }

    pub fn push(&mut self, message: Message<S>) {
        self.queue.push_back(message);
    }

    pub fn set_grades(&mut self, key: u64, grades: Vec<u8>) {
        self.editor.set_grades(key, grades);
    }

    pub fn counted(&self) -> usize {
        self.counted
    }

    /// About how much memory it keeps in use.
    pub fn bytes(&self) -> usize {
        self.editor.bytes() + self.items.capacity() * size_of::<Item>()
    }

    /// Plans the call that would follow the messages so far. After `Wants` it may be called again.
    pub fn plan(&mut self, moment: Moment) -> Result<Plan, Halt> {
        while let Some(message) = self.queue.front() {
            if message.starts_call() {
                self.replay_call(moment, message.reply.record.clone(), message.reply.usage)?;
            } else if message.role != Role::Hint && self.open.is_some() {
                return Err(Halt::Stale);
            }
            let message = self.queue.pop_front().expect("it was just seen");
            self.add(message);
        }
        let verdict = match &self.open {
            Some((planned_for, verdict)) if *planned_for == moment => verdict.clone(),
            Some(_) => return Err(Halt::Stale),
            None => self.decide(moment, None)?,
        };
        self.open = Some((moment, verdict.clone()));
        self.counted = self.now.calls + 1;
        let mut unthought = self.chain.take_voided();
        unthought.retain(|_| self.terms.drops_thinking());
        let has_unvouched = self.items.iter().any(|item| item.thought == Thought::Unvouched);
        Ok(Plan { outbox: self.editor.take(), unthought, has_unvouched, verdict })
    }

    fn replay_call(
        &mut self,
        moment: Moment,
        record: Option<Record>,
        usage: Option<Usage>,
    ) -> Result<(), Halt> {
        let decided = |it: &Record| (it.edits, it.at, it.relief.clone());
        let sent = match (self.open.take(), &record) {
            (Some((_, open)), Some(record)) if decided(record) != decided(&open.record) => {
                return Err(Halt::Stale);
            }
            (Some((_, open)), _) => open,
            (None, _) => {
                let before = self.size();
                let past = Moment { at: None, refused_at: None, ..moment };
                let verdict = self.decide(past, record.as_ref())?;
                if record.is_none() && !verdict.record.relief.is_empty() {
                    self.freed_in_replay += before - self.size();
                }
                verdict
            }
        };
        if let Some(usage) = usage {
            self.gauge.report(sent.forecast.tokens, usage.input);
            self.ledger.observe(usage.cache_read / self.gauge.ratio());
        }
        self.last_preamble = record.as_ref().map(|record| record.preamble);
        let may_differ = self.now.results > 0;
        self.chain.replied(&mut self.items, sent.record.prefix, record.as_ref(), may_differ);
        self.now.calls += 1;
        Ok(())
    }

    fn add(&mut self, message: Message<S>) {
        self.now.results += usize::from(message.role == Role::Result);
        self.now.images += message.result.images;
        let is_frozen = self.is_frozen();
        let (mut item, original) = self.editor.admit(&mut self.items, message, self.now, is_frozen);
        item.prefix = item.extend(self.items.last().map_or(0, |last| last.prefix));
        self.ledger.bare_tokens += original + item.thinking;
        if item.thinking > 0.0 {
            self.chain.add(&mut item, self.terms.thinking);
        }
        let is_first = [!matches!(item.role, Role::System | Role::Hint), item.role == Role::Reply];
        for (first, is_first) in self.firsts.iter_mut().zip(is_first) {
            *first = first.or(is_first.then_some(item.key));
        }
        self.items.push(item);
    }

    fn is_frozen(&self) -> bool {
        self.terms.thinking == Thinking::Unknown && self.chain.has_begun()
    }

    /// The preamble as a call saw it that had `replies` before it. It takes in the first message
    /// and the first reply, since a summariser or a trimmer removes one of them.
    fn opening(&self, moment: Moment, replies: usize) -> u64 {
        let [message, reply] = self.firsts.map(Option::unwrap_or_default);
        let first = mix(moment.preamble, message);
        if replies == 0 { first } else { mix(first, reply) }
    }

    /// Makes the edits of one call: those that its record names, or else those that pay.
    fn decide(&mut self, moment: Moment, recorded: Option<&Record>) -> Result<Verdict, Halt> {
        let is_remote = self.terms.cache == Cache::Remote;
        let may_edit = recorded.is_none_or(|it| it.edits.is_some() || !it.relief.is_empty());
        if may_edit
            && !is_remote
            && let Some(wanted) = self.editor.wanted(&self.items, self.now, &self.queue)
        {
            return Err(Halt::Wants(wanted));
        }
        let at = recorded.map_or(moment.at, |record| record.at);
        self.ledger.advance(at);
        let pace = recorded.and_then(|record| record.pace).unwrap_or_else(|| self.pace());
        let batched = pace != Pace::AtOnce;
        self.editor.start_call(pace, recorded.is_none() && self.now.calls >= self.counted);

        let mut changes = Changes::default();
        let restarts = self.restarts(moment, recorded, batched, &mut changes);
        let due = match is_remote || self.is_frozen() {
            true => Vec::new(),
            false => self.editor.due(&mut self.items, self.now, Urgency::None),
        };
        let advice = match batched {
            true => self.planner.advise(&self.items, &due, &self.ledger, self.now),
            false => Default::default(),
        };
        let edits = match recorded {
            Some(record) => record.edits,
            None if restarts || !batched => Some(ALL_EDITS),
            None => advice.start.map(|start| self.items[start].key),
        };
        let restored = self.editor.restore(&mut self.items);
        self.note_change(restored, &mut changes);
        let batch = batch_from(edits, &due, &self.items);
        let first = self.editor.apply(&mut self.items, batch);
        self.note_change(first, &mut changes);

        let room = self.room(moment);
        match recorded {
            Some(record) => record.relief.iter().for_each(|&it| self.relieve(it, &mut changes)),
            None if is_remote || !self.editor.is_on() => {}
            None => self.fit(room, &mut changes),
        }
        let mut verdict = self.book(&due, advice.anchor, room, &changes);
        verdict.record = Record {
            preamble: self.opening(moment, self.now.calls),
            prefix: self.items.last().map_or(0, |last| last.prefix),
            after: self.chain.last_sent(&self.items, self.terms.drops_thinking()),
            edits,
            pace: (edits.is_some() || !changes.relief.is_empty()).then_some(pace),
            relief: changes.relief,
            at,
            recovered: false,
        };
        Ok(verdict)
    }

    fn pace(&self) -> Pace {
        let costs_thinking = self.terms.loses_thinking() && self.chain.has_begun();
        match self.terms.cache {
            _ if self.ledger.has_expired() => Pace::Paused,
            Cache::None if costs_thinking => Pace::Batched,
            Cache::None => Pace::AtOnce,
            _ if costs_thinking => Pace::Rare,
            _ => Pace::Batched,
        }
    }

    /// Whether the start of the request has changed, so that no cache or thinking is left to lose.
    fn restarts(
        &mut self,
        moment: Moment,
        recorded: Option<&Record>,
        batched: bool,
        changes: &mut Changes,
    ) -> bool {
        let has_changed = |preamble: u64| self.last_preamble.is_some_and(|last| last != preamble);
        let restarts = match recorded {
            Some(record) => record.edits == Some(ALL_EDITS) && has_changed(record.preamble),
            None => has_changed(self.opening(moment, self.now.calls.saturating_sub(1))),
        };
        // The second call's preamble always differs, so its record cannot tell. Its `after` can.
        if restarts && batched && self.now.calls > 1 {
            self.note_change(Some(0), changes);
        } else if restarts && recorded.is_none() {
            self.chain.void(&mut self.items);
        }
        if restarts && recorded.is_none() {
            self.gauge.doubt_surplus();
        }
        restarts
    }

    /// The most of our tokens that the request may hold.
    fn room(&self, moment: Moment) -> f64 {
        let room = self.gauge.room(self.terms.window);
        let Some(refused_at) = moment.refused_at else { return room };
        let size = self.size();
        if refused_at <= self.terms.window {
            return room.min(size * AFTER_REFUSAL);
        }
        // The refused request was made before this window was known, so it still held those.
        room.min((size + self.freed_in_replay) * 0.9 * self.terms.window / refused_at)
    }

    /// Books the request as it now stands, and chooses its breakpoint.
    fn book(
        &mut self,
        due: &[Due],
        anchor: Option<usize>,
        room: f64,
        changes: &Changes,
    ) -> Verdict {
        let lost = if self.terms.loses_thinking() { changes.lost_thinking } else { 0.0 };
        self.editor.count_thinking(lost);
        self.planner.book(self.now, due, changes.first.is_some(), changes.lost_thinking > 0.0);
        if let Some(first) = changes.first {
            item::rehash(&mut self.items, first);
        }
        let has_breakpoint =
            matches!(self.terms.cache, Cache::OneBreakpoint | Cache::AllBreakpoints);
        let anchor = match changes.first {
            _ if !has_breakpoint => None,
            Some(first) => {
                let readable =
                    last_before(&self.items, first, |it| self.ledger.is_readable(it, 0.0));
                readable.or_else(|| last_before(&self.items, first, |item| item.markable))
            }
            None => self.fold_anchor(room).or(anchor),
        };
        let forecast = self.ledger.book(&mut self.items, changes.first, anchor);
        let places_all = self.terms.cache == Cache::AllBreakpoints;
        let held = if places_all && changes.first.is_none() { self.look_ahead() } else { None };
        Verdict {
            record: Record::default(),
            breakpoint: held.or(anchor).and_then(|index| self.items[index].entry),
            holds_back: held.is_some(),
            follows_pause: self.ledger.has_expired(),
            overflows: self.gauge.likely(forecast.tokens) > self.terms.window,
            forecast,
            token_ratio: self.gauge.ratio(),
            size: self.gauge.likely(forecast.tokens),
            limit: self.gauge.likely(room),
        }
    }

    /// If the next call is set to replace text, the last breakpoint that this one should have.
    fn look_ahead(&mut self) -> Option<usize> {
        // A reply that calls no tool brings no result, and a guess that it will is costly if wrong.
        let next = Now { calls: self.now.calls + 1, ..self.now };
        let due = self.editor.due(&mut self.items, next, Urgency::None);
        let advice = self.planner.advise(&self.items, &due, &self.ledger.next(), next);
        self.ledger.hold_back(&mut self.items, advice.start?, advice.anchor)
    }
}

/// The due edits from the item with this key on. One that is gone was summarised away, with
/// everything before it.
fn batch_from<'a>(key: Option<u64>, due: &'a [Due], items: &[Item]) -> &'a [Due] {
    let start = |key| due.iter().position(|due| items[due.index].key == key);
    key.map_or(&[], |key| &due[start(key).unwrap_or(0)..])
}
