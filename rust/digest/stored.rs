//! A result that the digester holds, and what is shown of it now.

use super::choice::Choice;
use super::lexicon::Lexicon;
use super::outcome::Outcome;
use super::outline::Outline;

#[derive(Default)]
pub struct Stored {
    /// Its index, plus one.
    pub number: u32,
    pub call: usize,
    pub turn: u32,
    /// How many messages the user had sent before it.
    pub user_messages: u32,
    /// Empty if the result is never digested.
    pub outline: Outline,
    pub is_error: bool,
    /// Empty until it `is_judged`.
    pub outcome: Outcome,
    pub is_judged: bool,
    /// Whether it is under the threshold, and so stays whole for longer.
    pub is_small: bool,
    /// In code points: its length when first sent, and now.
    pub chars: usize,
    pub shown_chars: usize,
    /// Which of its facts are shown now.
    pub shown_facts: Vec<bool>,
    /// The stage of the last digest that was tried, and its size as a fraction of the whole.
    pub last_size: Option<(u8, f64)>,
}

impl Stored {
    /// Which facts a choice shows.
    pub fn facts_in(&self, choice: &Choice) -> Vec<bool> {
        let mut shown = vec![false; self.outline.facts.len()];
        let kept = (0..choice.kept.len()).filter(|&unit| choice.kept[unit]);
        for &place in kept.flat_map(|unit| self.outline.holdings(unit)) {
            shown[place as usize] = true;
        }
        choice.listed.iter().for_each(|&(_, place)| shown[place] = true);
        shown
    }

    /// Notes which facts are shown from now on, and returns which were.
    pub fn show(&mut self, facts: Vec<bool>, lexicon: &mut Lexicon) -> Vec<bool> {
        for (place, fact) in self.outline.facts.iter().enumerate() {
            let is_in = |set: &[bool]| u32::from(set.get(place) == Some(&true));
            let trace = &mut lexicon[fact.id];
            trace.shown = trace.shown + is_in(&facts) - is_in(&self.shown_facts);
        }
        std::mem::replace(&mut self.shown_facts, facts)
    }
}
