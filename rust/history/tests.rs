//! Whole runs through a [`History`], with what each plan does to the request applied here.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::*;
use crate::text::Text;
use crate::text::truncate::Limits;

pub const TERMS: Terms = Terms {
    cache: Cache::OneBreakpoint,
    read: 0.1,
    write: 1.25,
    life: 300.0,
    thinking: Thinking::Free,
    preamble_tokens: 0.0,
    window: f64::INFINITY,
    price_tier: f64::INFINITY,
    counter: Counter::Estimate,
    token_ratio: 1.0,
};
const HEAD_TAIL: Options = Options {
    strategy: Strategy::HeadTail,
    limits: Limits { threshold: 1800, head: 900, tail: 700 },
    max_result_chars: 400_000,
    keep_recent: 2,
    tiers: None,
};
const DIGEST: Options = Options { strategy: Strategy::Digest { strength: 0.5 }, ..HEAD_TAIL };

impl Source for Arc<str> {
    fn text(&self) -> Text<'_> {
        Text::Ascii(self.as_bytes())
    }
}

#[derive(Clone)]
enum Said {
    User,
    Reply(Option<Record>, Option<Usage>),
    Result(Arc<str>),
}

fn message(number: usize, said: &Said) -> Message<Arc<str>> {
    let mut message = Message {
        role: Role::User,
        texts: vec![],
        continues: false,
        is_kept: false,
        other_tokens: 0.0,
        reply: Reply::default(),
        result: ToolResult::default(),
    };
    match said.clone() {
        Said::User => message.texts.push(format!("Carry on with part {number}.").into()),
        Said::Reply(record, usage) => {
            let args = vec![("page".into(), number.to_string().into_bytes())];
            let calls = vec![ToolCall { id: number as u64, tool: "fetch".into(), args }];
            (message.role, message.reply) =
                (Role::Reply, Reply { calls, thinking: 80.0, record, usage });
        }
        Said::Result(text) => {
            (message.role, message.texts) = (Role::Result, vec![text]);
            message.result =
                ToolResult { call_id: number as u64 - 1, call: Some(0), ..message.result };
        }
    }
    message
}

fn page(seed: usize, lines: usize) -> Arc<str> {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    let line = |at| format!("row {at} of sheet_{seed} holds parcel {}\n", random.u32(..99_999));
    (0..lines).map(line).collect::<String>().into()
}

/// A request, as the changes from the messages.
#[derive(Clone, Debug, Default, PartialEq)]
struct Request {
    texts: BTreeMap<usize, Vec<u8>>,
    unthought: BTreeSet<usize>,
    folded: BTreeSet<usize>,
    note: Option<(usize, Vec<u8>)>,
}

impl Request {
    fn take_in(&mut self, plan: Plan) -> Verdict {
        let bytes = |text: &crate::text::TextBuf| text.as_text().utf8().into_owned();
        self.texts.extend(plan.outbox.edits.values().map(|edit| (edit.message, bytes(&edit.text))));
        self.unthought.extend(plan.unthought);
        self.folded.extend(plan.outbox.folded);
        self.texts.retain(|entry, _| !self.folded.contains(entry));
        self.unthought.retain(|entry| !self.folded.contains(entry));
        self.note =
            plan.outbox.note.map(|note| (note.before, bytes(&note.text))).or(self.note.take());
        plan.verdict
    }
}

struct Run {
    options: Options,
    terms: Terms,
    history: History<Arc<str>>,
    said: Vec<Said>,
    request: Request,
    at: u64,
}

impl Run {
    fn new(options: Options, terms: Terms) -> Self {
        let history = History::new(options, terms, 0);
        let mut run =
            Self { options, terms, history, said: vec![], request: Request::default(), at: 0 };
        run.say(Said::User);
        run
    }

    fn say(&mut self, said: Said) {
        self.history.push(message(self.said.len(), &said));
        self.said.push(said);
    }

    fn plan(&mut self, gap: u64) -> Verdict {
        self.at += gap;
        let plan = self.history.plan(Moment { at: Some(self.at), ..Moment::default() });
        self.request.take_in(plan.ok().expect("nothing is stale or ungraded"))
    }

    /// One call after `gap` seconds, and a result of so many lines.
    fn step(&mut self, gap: u64, lines: usize) -> Verdict {
        let verdict = self.plan(gap);
        self.answer(&verdict, None, lines);
        verdict
    }

    fn answer(&mut self, verdict: &Verdict, usage: Option<Usage>, lines: usize) {
        self.say(Said::Reply(Some(verdict.record.clone()), usage));
        self.say(Said::Result(page(self.said.len(), lines)));
    }

    /// The same conversation, as another process would read it.
    fn reread(&self, terms: Terms) -> Self {
        let mut run = Self::new(self.options, terms);
        self.said[1..].iter().for_each(|said| run.say(said.clone()));
        Self { at: self.at, ..run }
    }
}

#[test]
fn records_give_the_same_request_whatever_was_done_and_whatever_the_prices_are_now() {
    let mut random = fastrand::Rng::with_seed(7);
    for case in 0..12 {
        let window = [f64::INFINITY, 9000.0, 20_000.0][case % 3];
        let terms = Terms { window, thinking: Thinking::Bound, ..TERMS };
        let mut run = Run::new([HEAD_TAIL, DIGEST][case % 2], terms);
        for call in 0..50 {
            let gap = if random.usize(..12) == 0 { 900 } else { 10 };
            let mut others = [run.terms, Terms { read: 0.0, window: f64::INFINITY, ..terms }]
                .map(|terms| (call % 7 == 6).then(|| run.reread(terms)));
            let before = run.request.clone();
            let verdict = run.plan(gap);
            if let [Some(same), Some(unhurried)] = &mut others {
                assert_eq!(same.plan(gap).record, verdict.record);
                assert_eq!(same.request, run.request);
                unhurried.plan(10);
                assert_eq!(
                    (&unhurried.request.note, &unhurried.request.folded),
                    (&before.note, &before.folded)
                );
                assert!(
                    before
                        .texts
                        .iter()
                        .all(|(entry, text)| unhurried.request.texts[entry] == *text)
                );
            }
            assert!(verdict.size <= window && !verdict.overflows);
            run.answer(
                &verdict,
                None,
                [3, 60, 200, 1500][random.usize(..30).saturating_sub(26)].max(random.usize(..150)),
            );
            if random.usize(..9) == 0 {
                run.say(Said::User);
            }
        }
    }
}

#[test]
fn a_pause_sends_every_due_edit_and_a_shorter_gap_none() {
    let unprofitable = Terms { read: 0.001, ..TERMS };
    for (gap, edited) in [(299, 0), (300, 8)] {
        let mut run = Run::new(HEAD_TAIL, unprofitable);
        (0..10).for_each(|_| drop(run.step(10, 100)));
        assert_eq!(run.step(gap, 100).follows_pause, edited > 0);
        assert_eq!(run.request.texts.len(), edited);
    }
}

#[test]
fn a_miss_in_the_usage_shortens_the_lifetime() {
    let terms = Terms { cache: Cache::Prefix, read: 0.001, life: 3600.0, ..TERMS };
    for is_missed in [false, true] {
        let mut run = Run::new(HEAD_TAIL, terms);
        for gap in [10, 10, 10, 10, 600, 10] {
            let verdict = run.plan(gap);
            let cache_read = if gap == 600 && is_missed { 0.0 } else { verdict.forecast.read };
            run.answer(&verdict, Some(Usage { input: verdict.forecast.tokens, cache_read }), 100);
        }
        assert_eq!(run.plan(700).follows_pause, is_missed);
    }
}

#[test]
fn thinking_is_cheaper_to_lose_once_its_turn_is_over() {
    let edits_after_pause = |is_new_turn: bool| {
        let mut run =
            Run::new(HEAD_TAIL, Terms { thinking: Thinking::Bound, read: 0.001, ..TERMS });
        for lines in [75, 1, 1, 1, 1, 1] {
            run.step(10, lines);
        }
        if is_new_turn {
            run.say(Said::User);
        }
        run.plan(900).record.edits.is_some()
    };
    assert!(edits_after_pause(true));
    assert!(!edits_after_pause(false));
}

#[test]
fn an_edit_voids_exactly_the_thinking_after_it() {
    let mut run = Run::new(HEAD_TAIL, Terms { thinking: Thinking::Bound, ..TERMS });
    for lines in [1, 1, 900, 1, 1] {
        run.step(10, lines);
    }
    run.plan(900);
    assert_eq!(Vec::from_iter(run.request.texts.keys().copied()), [6]);
    assert_eq!(Vec::from_iter(run.request.unthought), [7, 9]);
}

#[test]
fn a_price_tier_releases_due_edits_and_never_folds() {
    let terms = Terms { read: 0.001, price_tier: 15_000.0, ..TERMS };
    let mut run = Run::new(HEAD_TAIL, terms);
    let verdicts: Vec<_> = (0..80).map(|_| run.step(10, 150)).collect();
    assert!(verdicts[..12].iter().all(|verdict| verdict.size <= 15_000.0));
    assert!(verdicts[79].size > 15_000.0);
    assert!(verdicts.iter().flat_map(|it| &it.record.relief).all(|&step| step == Relief::Due));
}

#[test]
fn a_long_run_keeps_a_bounded_request_and_folds_rarely() {
    let mut run = Run::new(DIGEST, Terms { window: 16_000.0, ..TERMS });
    let mut folds = 0;
    for _ in 0..1500 {
        let note = run.request.note.clone();
        let verdict = run.step(10, 25);
        let is_fold = verdict.record.relief.iter().any(|step| matches!(step, Relief::Fold { .. }));
        assert_eq!(run.request.note != note, is_fold);
        assert!(verdict.size <= 16_000.0 && run.history.items.len() < 400);
        folds += usize::from(is_fold);
    }
    assert!((5..75).contains(&folds), "{folds}");
}

#[test]
fn relief_is_read_as_it_is_written() {
    let fold = |answers| Relief::Fold { keeps: 3, answers, note_tokens: 900 };
    for step in
        [Relief::Due, Relief::Harder, Relief::Recent, fold(true), fold(false), Relief::Cut(7)]
    {
        assert_eq!(step.to_string().parse(), Ok(step));
    }
    assert_eq!("cut -1".parse::<Relief>(), Err(()));
}
