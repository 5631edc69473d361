//! Makes a request fit its window: by due edits, then harder digests, then a fold, and last by
//! cutting what the model has yet to see. Each frees a lot at once, so that it is rare.

use super::edit::Urgency;
use super::item::{Item, first_touched, last_before};
use super::steps::Steps;
use super::{History, Relief, Source};

/// Shares of the room that is left beside what must stay. Edits are enough if they get the rest
/// down to the first, and a fold gets it down to the second.
const ENOUGH: f64 = 0.55;
const AFTER_FOLD: f64 = 0.1;
/// Nor are they enough if what they leave costs so much to cache again that the bill so far would
/// pass this share of the bill with no limit.
const DEAREST: f64 = 1.11;
/// The latest steps, which stay unless the request cannot fit with them.
const LATEST_STEPS: usize = 2;
/// The share of the room that a fold frees which its note may take, and its bounds in tokens.
const NOTE_SHARE: f64 = 0.08;
const NOTE_TOKENS: (f64, f64) = (150.0, 3000.0);
/// A result too large for any fold gets this share of the room, and never fewer characters.
const GIANT_SHARE: f64 = 0.6;
const LEAST_CUT_CHARS: usize = 400;
const LEAST_PARTS: usize = 2;
/// Shares of the room that cuts aim for in turn. The ends of a text may be denser than the whole,
/// so one can fall short.
const AIMS: [f64; 4] = [0.98, 0.9, 0.7, 0.4];
/// Due edits go for a price tier only if they leave the request this far below it.
const TIER_SHARE: f64 = 0.9;
/// From this share of the window on, a cache entry is kept alive where a fold would begin.
const FILLING: f64 = 0.4;

/// What has been done to one request.
#[derive(Default)]
pub(super) struct Changes {
    pub first: Option<usize>,
    pub relief: Vec<Relief>,
    pub lost_thinking: f64,
}

impl<S: Source> History<S> {
    pub(super) fn size(&self) -> f64 {
        self.ledger.size(&self.items)
    }

    fn steps(&self) -> Steps {
        Steps::of(&self.items, self.now, self.terms.drops_thinking())
    }

    /// The size that the edits of this urgency would leave, and the first item that they change.
    fn size_under(&mut self, urgency: Urgency) -> (f64, usize) {
        let due = self.editor.due(&mut self.items, self.now, urgency);
        let first = due.first().map_or(self.items.len(), |due| due.index);
        let is_voided = |item: &&Item| self.terms.drops_thinking() && item.has_valid_thinking();
        let thinking: f64 =
            self.items[first..].iter().filter(is_voided).map(|it| it.thinking).sum();
        (self.size() - due.iter().map(|due| due.tokens_saved).sum::<f64>() - thinking, first)
    }

    /// Gets the request within `room` of our tokens, or as near as it can.
    pub(super) fn fit(&mut self, room: f64, changes: &mut Changes) {
        if self.size() <= room {
            let tier = self.gauge.room(self.terms.price_tier);
            if self.size() > tier && self.size_under(Urgency::Window).0 <= TIER_SHARE * tier {
                self.relieve(Relief::Due, changes);
            }
            return;
        }
        let spare = room - self.size() + self.steps().foldable_tokens(1, true);
        let note = (NOTE_SHARE * spare).clamp(NOTE_TOKENS.0, NOTE_TOKENS.1);
        let floor = |history: &Self, keeps: usize| {
            let foldable = history.steps().foldable_tokens(keeps, true);
            let old_note = history.items.iter().find(|item| item.entry.is_none());
            let growth = note - old_note.map_or(0.0, |item| item.tokens);
            history.size() - (foldable - growth).max(0.0)
        };
        // Folding everything would not make room for a giant, so the history is not spent on it.
        let unseen = self.editor.unseen_tokens(&self.items, self.now);
        if floor(self, 1) > room && unseen > GIANT_SHARE * (room - floor(self, 1) + unseen) {
            let share = GIANT_SHARE * (room - floor(self, 1) + unseen);
            self.cut_unseen(self.size() - unseen + share, changes);
            if self.size() <= room {
                return;
            }
        }

        let least = floor(self, LATEST_STEPS).min(room);
        let enough = least + ENOUGH * (room - least);
        for (urgency, relief) in [(Urgency::Window, Relief::Due), (Urgency::Hard, Relief::Harder)] {
            let (size, first) = self.size_under(urgency);
            let first = first.min(changes.first.unwrap_or(usize::MAX));
            if size <= enough && self.ledger.share_after(&self.items, first, size) <= DEAREST {
                self.relieve(relief, changes);
                if self.size() <= room {
                    return;
                }
            }
        }
        // The fold comes first, so that its note is made from results that are still whole.
        let goal = least + AFTER_FOLD * (room - least) - note;
        let (steps, size) = (self.steps(), self.size());
        let answers = size - steps.foldable_tokens(LATEST_STEPS, false) + note > enough;
        let too_many = |keeps: &usize| size - steps.foldable_tokens(*keeps, answers) > goal;
        let keeps = (LATEST_STEPS..steps.len()).find(too_many).unwrap_or(steps.len());
        let note_tokens = note as usize;
        let fold = |keeps, answers| Relief::Fold { keeps, answers, note_tokens };
        if steps.foldable_tokens(LATEST_STEPS, answers) > note {
            self.relieve(fold((keeps - 1).max(LATEST_STEPS), answers), changes);
        }
        for relief in [Relief::Harder, Relief::Recent, fold(1, true)] {
            if self.size() > room {
                self.relieve(relief, changes);
            }
        }
        self.cut_unseen(room, changes);
    }

    fn cut_unseen(&mut self, room: f64, changes: &mut Changes) {
        let (mut chars, mut parts) = (usize::MAX, self.editor.most_parts(&self.items, self.now));
        for aim in AIMS.into_iter().chain(AIMS) {
            let unseen = self.editor.unseen_tokens(&self.items, self.now);
            if self.size() <= room || unseen == 0.0 {
                break;
            }
            let tokens = aim * (room - self.size() + unseen);
            if chars > LEAST_CUT_CHARS {
                chars = self.editor.chars_within(&self.items, self.now, tokens);
                self.relieve(Relief::Cut(chars.max(LEAST_CUT_CHARS)), changes);
            } else if parts > LEAST_PARTS {
                parts = ((parts as f64 * tokens / unseen) as usize).max(LEAST_PARTS);
                self.relieve(Relief::Parts(parts), changes);
            }
        }
    }

    /// Does one step, as decided now or as recorded.
    pub(super) fn relieve(&mut self, relief: Relief, changes: &mut Changes) {
        let first = match relief {
            Relief::Fold { keeps, answers, note_tokens } => self.fold(keeps, answers, note_tokens),
            Relief::Cut(chars) => self.editor.cut_unseen(&mut self.items, self.now, chars),
            Relief::Parts(keeps) => self.editor.cut_parts(&mut self.items, self.now, keeps),
            Relief::Due | Relief::Harder | Relief::Recent => {
                let urgency = match relief {
                    Relief::Due => Urgency::Window,
                    Relief::Harder => Urgency::Hard,
                    _ => Urgency::Recent,
                };
                let due = self.editor.due(&mut self.items, self.now, urgency);
                self.editor.apply(&mut self.items, &due)
            }
        };
        changes.relief.push(relief);
        self.note_change(first, changes);
    }

    /// Takes note that the request has changed from this item on.
    pub(super) fn note_change(&mut self, first: Option<usize>, changes: &mut Changes) {
        if let Some(first) = first.map(|first| first_touched(&self.items, first)) {
            changes.first = Some(changes.first.map_or(first, |earlier| earlier.min(first)));
            changes.lost_thinking += self.chain.void(&mut self.items[first..]);
        }
    }

    /// Puts one note in the place of the old steps, and returns the first item that changed.
    fn fold(&mut self, keeps: usize, answers: bool, note_tokens: usize) -> Option<usize> {
        // `fit` has sized the harder digests by now. Those estimates last, so a replay needs them too.
        self.size_under(Urgency::Hard);
        let steps = self.steps();
        let mut goes: Vec<bool> = self.items.iter().map(|item| item.entry.is_none()).collect();
        let mut end = None;
        for step in steps.foldable(keeps, answers) {
            self.editor.fold(step.items.iter().map(|&index| &self.items[index]));
            step.items.iter().for_each(|&index| goes[index] = true);
            end = step.items.last().map(|last| last + 1);
        }
        let old_note = self.items.iter().position(|item| item.entry.is_none());
        let end = end?.max(old_note.map_or(0, |index| index + 1));
        let first = goes.iter().position(|&goes| goes)?;
        let note = self.editor.note(self.items[end].entry?, note_tokens);
        self.items.insert(end, note);
        goes.insert(end, false);
        let mut goes = goes.into_iter();
        self.items.retain(|_| goes.next() != Some(true));
        Some(first)
    }

    /// Where a fold would begin, if the window is filling and no cache entry will last there.
    pub(super) fn fold_anchor(&self, room: f64) -> Option<usize> {
        if self.size() < FILLING * room {
            return None;
        }
        let steps = self.steps();
        let step = steps.foldable(1, false).next()?;
        let note = self.items.iter().position(|item| item.entry.is_none());
        let first = step.items[0].min(note.unwrap_or(usize::MAX));
        let anchor = last_before(&self.items, first, |item: &Item| item.markable)?;
        (!self.ledger.is_readable(&self.items[anchor], 0.5)).then_some(anchor)
    }
}
