//! Chooses the units that are worth their tokens. A gain is in tokens: what a unit is worth, less
//! what it costs.

use super::choice::Choice;
use super::conversation::{Call, Conversation};
use super::features::Features;
use super::forest::Scorer;
use super::interest::{HEAT, LATER, QUOTED, USER, heat};
use super::layout::Role;
use super::pressure::Pressure;
use super::words::Shape;
use super::{Stored, asked};

/// What it costs to list a name in a marker, beside a token for each few of its bytes.
const LISTING_TOKENS: f32 = 1.5;
/// The scorer gives a unit's rate of use for each this many bytes.
const UNIT_BYTES: f32 = 256.0;
/// Against a name. A number cannot be listed, or found again by a search.
const NUMBER_WORTH: f32 = 1.3;
const MOST_ERRORS: usize = 20;
const MOST_LISTED: usize = 80;

pub struct Trial<'a> {
    pub conversation: &'a Conversation,
    pub scorer: &'a Scorer,
    pub call: &'a Call,
    pub result: &'a Stored,
    pub pressure: Pressure,
}

/// A fact that no other result shows.
struct Stake {
    place: usize,
    unit: usize,
    worth: f32,
}

impl Trial<'_> {
    /// The result's own facts must not be counted as shown.
    pub fn select(&self) -> Choice {
        let (outline, outcome) = (&self.result.outline, &self.result.outcome);
        let features = Features::new(self.conversation, self.call, self.result);
        let is_familiar = self.call.action.is_familiar;
        // The scorer has learned from shells and file tools, and knows little of any other.
        let costs = || outline.units.iter().map(|unit| -unit.tokens).collect();
        let mut gains = if is_familiar { self.quoting_gains(&features) } else { costs() };
        self.add_reading_worth(&features, &mut gains);
        let stakes = if is_familiar { self.stakes(&features) } else { Vec::new() };
        for stake in &stakes {
            // Keeping the unit only spares the listing of a name that may be listed.
            gains[stake.unit] +=
                self.listing_cost(stake).map_or(stake.worth, |it| it.min(stake.worth));
        }

        let mut choice = Choice::nothing(outline);
        outcome.pinned.iter().for_each(|&unit| choice.keep(outline, unit));
        let answer_bytes = self.pressure.answer_bytes as usize;
        let limit = if is_familiar {
            choice.bytes.saturating_add(answer_bytes / 4 * 3)
        } else {
            answer_bytes
        };
        let is_current = |&unit: &usize| self.copied_share(&features, unit) < 0.99;
        for unit in
            asked::units(self.conversation, self.call, self.result).into_iter().filter(is_current)
        {
            choice.keep_within(outline, unit, limit);
        }
        let limit = if is_familiar { choice.bytes.saturating_add(self.allowance()) } else { limit };
        let passages = is_familiar.then(|| choice.with_best_passages(outline, &gains));
        if let Some(passages) = passages.filter(|passages| passages.bytes <= limit) {
            choice = passages;
        } else {
            let corrections = outcome.corrections.iter().copied().filter(|_| !is_familiar);
            for unit in corrections.chain(self.best_first(&gains)) {
                choice.keep_within(outline, unit, limit);
            }
        }
        let is_told = |unit: usize| choice.kept[unit] && outline.units[unit].role != Role::Frame;
        let first_kept = (0..gains.len()).find(|&unit| is_told(unit)).unwrap_or(usize::MAX);
        for &unit in outcome.corrections.iter().filter(|&&unit| unit > first_kept) {
            choice.keep(outline, unit);
        }
        choice.fill_small_gaps(outline);
        self.list_names(stakes, &mut choice);
        choice
    }

    fn age(&self) -> f32 {
        (self.conversation.turn - self.result.turn) as f32
    }

    /// For the chance that the agent quotes the unit's lines, as an edit does.
    fn quoting_gains(&self, features: &Features<'_>) -> Vec<f32> {
        let units = &self.result.outline.units;
        let mut gains = Vec::<f32>::with_capacity(units.len());
        features
            .unit_blocks(|block, filled| gains.extend(&self.scorer.units.predict(block)[..filled]));
        let weight = 1.0 / self.pressure.quote_price;
        for (index, (gain, unit)) in gains.iter_mut().zip(units).enumerate() {
            let size = self.result.outline.text_of(index).len() as f32 / UNIT_BYTES;
            let is_filler = matches!(unit.role, Role::Frame | Role::Markup);
            *gain = if is_filler {
                0.0
            } else {
                *gain * size * weight * (1.0 - self.copied_share(features, index))
            } - unit.tokens;
        }
        gains
    }

    /// How much of a unit the agent can read elsewhere. Of two reads the later one is the truth,
    /// and a line of a different query's answer is a fact about something else.
    fn copied_share(&self, features: &Features<'_>, unit: usize) -> f32 {
        let (own, action) = (&features.interest.own[unit], &self.call.action);
        let is_asked_again =
            || self.conversation.latest.get(&action.key) > Some(&self.result.number);
        own[QUOTED].max(if action.is_familiar || is_asked_again() { own[LATER] } else { 0.0 })
    }

    /// For what a model reads without quoting it, which the training data cannot show: errors, the
    /// end of a program's output, its unusual lines, and the answers of unfamiliar tools.
    fn add_reading_worth(&self, features: &Features<'_>, gains: &mut [f32]) {
        let (outline, action) = (&self.result.outline, &self.call.action);
        let freshness = 4.5 / (8.0 + self.age()) / self.pressure.hardness;
        let news = |unit: usize| freshness * (1.0 - self.copied_share(features, unit));
        for (rank, &unit) in self.result.outcome.errors.iter().enumerate().take(MOST_ERRORS) {
            gains[unit] += news(unit) * 200.0 / (2 + rank) as f32;
        }
        let count = outline.units.len();
        for (index, unit) in outline.units.iter().enumerate() {
            let is_unusual = unit.alike as usize * 12 <= outline.line_count;
            let worth = if matches!(unit.role, Role::Frame | Role::Markup | Role::Blank) {
                0.0
            } else if !action.is_familiar {
                let own = &features.interest.own[index];
                let states_value = unit.digit_share > 0 || !outline.holdings(index).is_empty();
                let is_link = outline.text_of(index).trim_ascii_end().ends_with(b")");
                let merit = 1.0
                    + 1.0 / (1.0 + index as f32 / 8.0)
                    + (own[HEAT] + own[USER]).min(2.0)
                    + f32::from(states_value)
                    + f32::from(is_unusual)
                    - f32::from(is_link);
                unit.tokens * 30.0 * merit
            } else if action.runs && !outline.is_code {
                let unusual = if is_unusual { 2.0 } else { 0.0 };
                unit.tokens.min(30.0) * (unusual + 10.0 / (1 + count - index) as f32)
            } else {
                unit.tokens * 8.0 * self.focus(index)
            };
            if worth > 0.0 {
                gains[index] += news(index) * worth;
            }
        }
    }

    /// From 0 to 1: how much the agent talks of the function that holds this unit.
    fn focus(&self, index: usize) -> f32 {
        let (outline, lexicon) = (&self.result.outline, &self.conversation.lexicon);
        let is_header = |&unit: &usize| outline.units[unit].role == Role::Definition;
        let parent = outline.units[index].parent.map(|parent| parent as usize);
        let Some(header) = [index].into_iter().chain(parent).find(is_header) else { return 0.0 };
        let name = outline.words(header).first().map(|&name| &lexicon[name]);
        let heat = name.map_or(0.0, |name| 2.0 * heat(name, self.conversation.turn)).min(1.0);
        heat * 4.0 / (4 + index - header) as f32
    }

    fn stakes(&self, features: &Features<'_>) -> Vec<Stake> {
        // The numbers in a listing are sizes and dates.
        let only_lists =
            self.call.action.lists && !self.call.action.runs && !self.call.action.reads;
        let facts =
            features.facts(|trace| trace.shown == 0 && (trace.shape.is_name() || !only_lists));
        let mut stakes = Vec::with_capacity(facts.len());
        features.fact_blocks(&facts, |block, filled| {
            for chance in &self.scorer.facts.predict(block)[..filled] {
                let (place, unit) = facts[stakes.len()];
                let shape = self.conversation.lexicon[self.result.outline.facts[place].id].shape;
                let weight = if shape == Shape::Number { NUMBER_WORTH } else { 1.0 };
                stakes.push(Stake {
                    place,
                    unit,
                    worth: weight * chance / self.pressure.fact_price,
                });
            }
        });
        stakes
    }

    /// `None` for a value, which means nothing without its label.
    fn listing_cost(&self, stake: &Stake) -> Option<f32> {
        let fact = &self.result.outline.facts[stake.place];
        let is_name = self.conversation.lexicon[fact.id].shape.is_identifier();
        is_name.then(|| LISTING_TOKENS + f32::from(fact.length) / 5.0)
    }

    /// Lists the names that are worth it and stand in no unit that is kept.
    fn list_names(&self, mut stakes: Vec<Stake>, choice: &mut Choice) {
        let outline = &self.result.outline;
        let shown = self.result.facts_in(choice);
        let may_list = |&Stake { unit, place, .. }: &Stake| {
            // In a record, a name may be the value that belongs to its label.
            let has_label = outline.units[unit].parent.is_none_or(|it| choice.kept[it as usize]);
            let is_label =
                outline.holdings(unit)[0] as usize == place || outline.facts[place].is_path;
            outline.is_code || self.call.action.lists || (has_label && is_label)
        };
        stakes.retain(|stake| {
            let pays = self.listing_cost(stake).is_some_and(|cost| stake.worth > cost);
            pays && !shown[stake.place] && may_list(stake)
        });
        stakes.sort_by(|a, b| b.worth.total_cmp(&a.worth));
        choice.listed = stakes.iter().take(MOST_LISTED).map(|it| (it.unit, it.place)).collect();
        choice.listed.sort_unstable();
    }

    /// The units that pay, by their gain for each token. That is rounded, so that neighbours of
    /// nearly the same worth stay together.
    fn best_first(&self, gains: &[f32]) -> Vec<usize> {
        let rate =
            |unit: usize| (gains[unit] / self.result.outline.units[unit].tokens).to_bits() >> 21;
        let mut paying = Vec::from_iter((0..gains.len()).filter(|&unit| gains[unit] > 0.0));
        paying.sort_by_key(|&unit| std::cmp::Reverse(rate(unit)));
        paying
    }

    /// In bytes. The agent will use only so much of one result, however many of its units look
    /// useful, and less as it ages.
    fn allowance(&self) -> usize {
        let (outline, youth) = (&self.result.outline, 16.0 / (16.0 + self.age()));
        let (least, share) = if outline.is_code {
            (7000.0, 0.1 + 0.4 * youth)
        } else {
            (1000.0, 0.3 * youth * youth)
        };
        ((least + share * outline.text.len() as f32) / self.pressure.hardness) as usize
    }
}
