//! A plain twin of each vectorised routine, compared with it on every instruction set at hand.

use std::mem::MaybeUninit;

use fastrand::Rng;
use fearless_simd::{Level, dispatch};

use super::kept::{self, Unit};
use super::lexicon::{ERROR, ERRORS, FILLER, FILLERS, NEGATION, NEGATIONS};
use super::{Grade, Kept, TOP_GRADE, mask, score, select, split};
use crate::text::Text;

fn levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let between = [best.as_sse4_2().map(Level::Sse4_2), best.as_avx2().map(Level::Avx2)];
    #[cfg(not(target_arch = "x86_64"))]
    let between = [None];
    [Level::baseline(), best].into_iter().chain(between.into_iter().flatten()).collect()
}

/// Known words, parts of them and any ASCII, in runs that cross blocks and batches.
fn texts() -> impl Iterator<Item = Vec<u8>> {
    let mut random = Rng::with_seed(2);
    let lists = [NEGATIONS, ERRORS, FILLERS, b"rror xception n't rro xcep Ab a.b _ 7 ( ... FAILED"];
    let lists = lists.map(|list| list.split(|&byte| byte == b' ').collect::<Vec<_>>());
    (0..2_000).map(move |_| {
        let (most, spacing) = ([130, 700, 6_000][random.usize(..3)], random.u8(..12));
        let (len, mut text) = (random.usize(..most), Vec::new());
        while text.len() < len {
            let list = &lists[random.usize(..lists.len())];
            let part = match random.u8(..4 + spacing) {
                0 => vec![random.u8(..128)],
                1..4 => list[random.usize(..list.len())].to_vec(),
                _ => vec![b"   \t\n"[random.usize(..5)]],
            };
            text.extend(part.repeat(if random.u8(..40) == 0 { random.usize(..150) } else { 1 }));
        }
        text.truncate(len);
        text
    })
}

fn plain_spans(text: &[u8]) -> Vec<[usize; 2]> {
    let mut spans: Vec<[usize; 2]> = Vec::new();
    for at in (0..text.len()).filter(|&at| !matches!(text[at], 9..=13 | 28..=32)) {
        match spans.last_mut() {
            Some([_, end]) if *end == at => *end += 1,
            _ => spans.push([at, at + 1]),
        }
    }
    spans
}

fn plain_score(word: &[u8]) -> u8 {
    let holds = |part: &[u8]| word.windows(part.len()).any(|window| window == part);
    if holds(b"n't") {
        return NEGATION;
    } else if holds(b"rror") || holds(b"xception") {
        return ERROR;
    }
    let word = &word[..word.len().min(56)];
    let letter = u8::is_ascii_alphabetic;
    let strong = |byte: &u8| byte.is_ascii_digit() || b"/_\\".contains(byte);
    let wordy = |byte: &u8| letter(byte) || strong(byte);
    let (Some(first), Some(last)) = (word.iter().position(wordy), word.iter().rposition(wordy))
    else {
        return 2;
    };
    let core = word[first..=last.min(first + 6)].to_ascii_lowercase();
    for (list, score) in [(FILLERS, FILLER), (ERRORS, ERROR), (NEGATIONS, NEGATION)] {
        if list.split(|&byte| byte == b' ').any(|known| known[..known.len().min(7)] == core) {
            return score;
        }
    }
    let is_name = word.iter().any(strong)
        || word.windows(2).any(|two| letter(&two[0]) && two[1].is_ascii_uppercase())
        || word.windows(3).any(|it| letter(&it[0]) && b".:=(@".contains(&it[1]) && letter(&it[2]));
    if is_name { 12 } else { [1, 3, 3, 4, 5, 6, 7][core.len() - 1] }
}

fn plain_select(scores: &[u8], ratio: f64, grades: Option<&[Grade]>) -> Vec<bool> {
    let rank = |word: usize| (grades.map_or(1, |grades| grades[word].min(TOP_GRADE)), scores[word]);
    let mut allowed: Vec<usize> = (0..scores.len()).filter(|&word| rank(word).0 > 0).collect();
    allowed.sort_by_key(|&word| std::cmp::Reverse(rank(word)));
    let (mut room, mut keep) = (select::quota(scores.len(), ratio), vec![false; scores.len()]);
    for tied in allowed.chunk_by(|&a, &b| rank(a) == rank(b)) {
        let share = room.min(tied.len());
        for (nth, &word) in tied.iter().enumerate() {
            keep[word] = (nth + 1) * share / tied.len() > nth * share / tied.len();
        }
        room -= share;
    }
    keep
}

fn plain_mask(text: &[u8], keep: &[bool]) -> Vec<bool> {
    let (mut stays, mut gap_start, mut line_has_word) = (vec![true; text.len()], 0, false);
    for ([start, end], &kept) in plain_spans(text).into_iter().zip(keep) {
        let is_break = |byte: &u8| matches!(byte, 10..=13 | 28..=30);
        let new_line = gap_start == 0 || text[gap_start..start].iter().any(is_break);
        stays[gap_start..start].fill(new_line || kept && line_has_word);
        stays[start..end].fill(kept);
        (gap_start, line_has_word) = (end, kept || line_has_word && !new_line);
    }
    stays
}

fn bits_of(flags: &[bool]) -> Vec<u64> {
    let mut blocks = vec![0; flags.len() / 64 + 1];
    for (at, &flag) in flags.iter().enumerate() {
        blocks[at / 64] |= u64::from(flag) << (at % 64);
    }
    blocks
}

fn random_flags(random: &mut Rng, count: usize) -> Vec<bool> {
    let share = random.u8(..=8);
    (0..count).map(|_| random.u8(..8) < share).collect()
}

#[test]
fn splitting_agrees() {
    for text in texts().chain([b"a ".repeat(3_000), b" a".repeat(3_000)]) {
        let expected: Vec<u32> = plain_spans(&text).concat().iter().map(|&at| at as u32).collect();
        for level in levels() {
            let edges = dispatch!(level, simd => split::find(simd, &text));
            let (mut whole, mut batched) = (vec![0; edges.words() * 2], Vec::<u32>::new());
            dispatch!(level, simd => {
                split::write(simd, &edges.blocks, 0, &mut whole, |at| at);
                edges.each_batch(simd, |spans| batched.extend(spans.as_flattened()));
            });
            assert_eq!([&whole, &batched], [&expected; 2]);
        }
    }
}

#[test]
fn scoring_agrees() {
    for text in texts() {
        let (spans, edges) = (plain_spans(&text), split::Edges::of_bytes(&text));
        let expected: Vec<u8> = spans.iter().map(|&[a, b]| plain_score(&text[a..b])).collect();
        for level in levels() {
            assert_eq!(dispatch!(level, simd => score::score(simd, &text, &edges)), expected);
        }
    }
}

#[test]
fn selecting_agrees() {
    let mut random = Rng::with_seed(3);
    for _ in 0..5_000 {
        let (count, top) = (random.usize(..300), random.u8(..score::LEVELS));
        let scores: Vec<u8> = (0..count).map(|_| random.u8(..=top)).collect();
        let grades: Vec<u8> = (0..count).map(|_| random.u8(..=TOP_GRADE + 1)).collect();
        let grades = random.bool().then_some(&grades[..]);
        let ratio = f64::from(random.u8(..=20)) / 20.0;
        for level in levels() {
            let keep =
                dispatch!(level, simd => select::select(simd, scores.clone(), ratio, grades));
            assert_eq!(keep, plain_select(&scores, ratio, grades));
        }
    }
}

#[test]
fn masking_agrees() {
    let mut random = Rng::with_seed(4);
    for text in texts() {
        let keep = random_flags(&mut random, plain_spans(&text).len());
        let expected = bits_of(&plain_mask(&text, &keep));
        for level in levels() {
            assert_eq!(dispatch!(level, simd => mask::apply(simd, &text, &keep)), expected);
        }
    }
}

fn check_copying<U: Unit, O: Unit>(as_text: fn(&[U]) -> Text<'_>) {
    let mut random = Rng::with_seed(5);
    for _ in 0..1_000 {
        let len = random.usize(..300);
        let point = |_| random.u32(..=0x10_ffff) >> random.u32(..300).min(14);
        let units: Vec<U> = (0..len).map(point).map(U::narrow).collect();
        let stays = random_flags(&mut random, units.len());
        let left: Vec<U> = (0..units.len()).filter(|&at| stays[at]).map(|at| units[at]).collect();
        assert_eq!(Kept::new(as_text(&units), bits_of(&stays)).ceiling(), as_text(&left).ceiling());
        for level in levels() {
            let mut out = vec![MaybeUninit::new(O::default()); left.len()];
            dispatch!(level, simd => kept::copy(simd, &units, &bits_of(&stays), &mut out));
            for (copied, &unit) in out.into_iter().zip(&left) {
                // SAFETY: each slot began with a value, and `copy` writes only values into `out`.
                assert_eq!(unsafe { copied.assume_init() }.into(), O::narrow(unit.into()).into());
            }
        }
    }
}

#[test]
fn copying_agrees_between_all_widths() {
    fn to_each_width<U: Unit>(as_text: fn(&[U]) -> Text<'_>) {
        check_copying::<U, u8>(as_text);
        check_copying::<U, u16>(as_text);
        check_copying::<U, u32>(as_text);
    }
    to_each_width(|units| Text::Latin1(units));
    to_each_width(|units| Text::Ucs2(units));
    to_each_width(|units| Text::Ucs4(units));
}
