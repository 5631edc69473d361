//! One conversation: which of its texts are due for an edit, and when the edits go out.
//!
//! A [`History`] is fed the messages in order and replays every past model call, from its record
//! if it has one. So its answer follows from the transcript, the options and the terms alone.

mod edit;
mod input;
mod item;
mod parts;
mod planner;
mod thinking;
mod tiers;

use std::collections::VecDeque;

use self::edit::Editor;
pub use self::edit::{Edit, Wanted};
pub use self::input::*;
use self::item::{Item, Now, mix};
pub use self::parts::Saved;
use self::planner::Planner;
use self::thinking::Chain;

/// What changes in the request, and what to record on the reply.
pub struct Plan {
    pub edits: Vec<Edit>,
    /// Replies whose thinking is left out from now on.
    pub unthought: Vec<usize>,
    pub call: Call,
    pub saved: Saved,
}

/// What was decided for one model call.
#[derive(Clone, Copy, Default)]
pub struct Call {
    pub record: Record,
    /// The message that should carry our cache breakpoint.
    pub breakpoint: Option<usize>,
    /// What follows the breakpoint is about to be replaced, and is not worth caching.
    pub holds_back: bool,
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
    /// The items that may still be edited, oldest first.
    pending: Vec<usize>,
    now: Now,
    editor: Editor<S>,
    planner: Planner,
    chain: Chain,
    last_head: Option<u64>,
    /// The call that was planned and has no reply yet.
    open: Option<Call>,
    /// Calls up to this one have been counted in someone's stats.
    counted: usize,
    derived: bool,
}

impl<S: Source> History<S> {
    pub fn new(options: Options, terms: Terms, counted: usize) -> Self {
        Self {
            terms,
            queue: VecDeque::new(),
            items: Vec::new(),
            pending: Vec::new(),
            now: Now::default(),
            editor: Editor::new(options),
            planner: Planner::new(terms),
            chain: Chain::default(),
            last_head: None,
            open: None,
            counted,
            derived: false,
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

    /// Whether a past call had no record, so that its decision depends on today's head.
    pub fn has_derived(&self) -> bool {
        self.derived || self.open.is_some() && self.queue.is_empty()
    }

    /// Plans the call that would follow the messages so far. After `Wants` it may be called again.
    pub fn plan(&mut self, head: Head) -> Result<Plan, Halt> {
        while let Some(message) = self.queue.front() {
            let record = message.record;
            if message.starts_call() {
                self.replay_call(head, record)?;
            } else if message.role != Role::Hint && self.open.is_some() {
                return Err(Halt::Stale);
            }
            let message = self.queue.pop_front().expect("it was just seen");
            self.add(message);
        }
        let call = match self.open {
            Some(call) if call.record.head != self.opening(head, self.now.calls) => {
                return Err(Halt::Stale);
            }
            Some(call) => call,
            None => self.decide(head, None)?,
        };
        self.open = Some(call);
        self.counted = self.now.calls + 1;
        let unthought = self.chain.take_dropped(self.terms.thinking);
        let (edits, saved) = self.editor.take();
        Ok(Plan { edits, unthought, call, saved })
    }

    fn replay_call(&mut self, head: Head, record: Option<Record>) -> Result<(), Halt> {
        let sent = match self.open.take() {
            Some(open) if record.is_some_and(|it| it.edits != open.record.edits) => {
                Err(Halt::Stale)
            }
            Some(open) => Ok(open),
            None => self.decide(head, record),
        }?;
        self.derived |= record.is_none();
        self.last_head = record.map(|record| record.head);
        self.chain.replied(sent.record.prefix, record, &self.items);
        self.now.calls += 1;
        Ok(())
    }

    fn add(&mut self, message: Message<S>) {
        let index = self.items.len();
        self.now.results += usize::from(message.role == Role::Result);
        let mut item = self.editor.admit(index, message, self.now);
        item.prefix = item.extend(self.items.last().map_or(0, |last| last.prefix));
        if item.editable {
            self.pending.push(index);
        }
        if item.thinking > 0.0 {
            self.chain.add(index);
        }
        self.items.push(item);
    }

    /// The head as a call saw it that had `replies` before it. It takes in the first message and the
    /// first reply, since a summariser or a trimmer removes one of them.
    fn opening(&self, head: Head, replies: usize) -> u64 {
        let key = |test: fn(Role) -> bool| {
            self.items.iter().find(|it| test(it.role)).map_or(0, |it| it.key)
        };
        let first = mix(head.hash, key(|role| !matches!(role, Role::System | Role::Hint)));
        if replies == 0 { first } else { mix(first, key(|role| role == Role::Reply)) }
    }

    /// Makes the edits of one call: those that its record names, or else those that pay.
    fn decide(&mut self, head: Head, recorded: Option<Record>) -> Result<Call, Halt> {
        let batches = self.terms.cache != Cache::None
            || self.terms.loses_thinking() && self.chain.has_begun();
        self.editor.set_batched(batches);
        // With the start of the request changed, no cache or thinking is left to lose.
        let has_changed = |head: u64| self.last_head.is_some_and(|last| last != head);
        let restarts = match recorded {
            Some(record) => record.edits == Some(ALL_EDITS) && has_changed(record.head),
            None => has_changed(self.opening(head, self.now.calls.saturating_sub(1))),
        };
        // The second call's head always differs, so its record cannot tell. Its `after` can.
        let cold = restarts && batches && self.now.calls > 1;
        if restarts && !cold && recorded.is_none() {
            self.chain.invalidate(0, &self.items);
        }
        let frozen = self.terms.cache == Cache::Remote;
        let due = if frozen {
            Vec::new()
        } else {
            self.editor.due(&mut self.items, &self.pending, self.now)
        };
        let advice = self.planner.advise(&self.items, &due, &self.chain, self.now, head.tokens);
        let edits = match recorded {
            Some(record) => record.edits,
            None if restarts || !batches => Some(ALL_EDITS),
            None => advice.start.map(|start| self.items[start].key),
        };

        // An anchor that is gone was summarised away, with everything before it.
        let start = |anchor| due.iter().position(|due| self.items[due.index].key == anchor);
        let batch = edits.map_or(&[][..], |anchor| &due[start(anchor).unwrap_or(0)..]);
        if let Some(wanted) = self.editor.wanted(&self.items, batch, &self.queue) {
            return Err(Halt::Wants(wanted));
        }
        let counts = recorded.is_none() && self.now.calls >= self.counted;
        let first_changed = self.editor.apply(&mut self.items, batch, counts);
        if let Some(first) = first_changed {
            item::rehash(&mut self.items, first);
        }
        if !batch.is_empty() {
            self.pending.retain(|&index| self.items[index].editable);
        }
        let changed = if cold { Some(0) } else { first_changed };
        let lost = changed.map_or(0.0, |first| self.chain.invalidate(first, &self.items));
        self.planner.note_thinking(self.now, &due, lost > 0.0);
        if counts && self.terms.loses_thinking() {
            self.editor.saved.thinking_tokens += lost.ceil() as usize;
        }

        let breakpoint = self.planner.sent(&mut self.items, self.now, changed, advice.anchor);
        let places_all = self.terms.cache == Cache::AllBreakpoints;
        let held = if places_all && changed.is_none() { self.look_ahead(head) } else { None };
        let prefix = self.items.last().map_or(0, |last| last.prefix);
        let after = self.chain.last_sent(self.terms.thinking).map(|index| self.items[index].key);
        let head = self.opening(head, self.now.calls);
        let record = Record { head, prefix, after, edits, recovered: false };
        Ok(Call { record, breakpoint: held.or(breakpoint), holds_back: held.is_some() })
    }

    /// If the next call is set to replace text, the last breakpoint that this one should have.
    fn look_ahead(&mut self, head: Head) -> Option<usize> {
        // A reply that calls no tool brings no result, and a guess that it will is costly if wrong.
        let next = Now { calls: self.now.calls + 1, ..self.now };
        let due = self.editor.due(&mut self.items, &self.pending, next);
        let advice = self.planner.advise(&self.items, &due, &self.chain, next, head.tokens);
        self.planner.hold_back(&mut self.items, self.now, &advice)
    }
}
