//! Keeps the lines that say what failed where a cut to head and tail would hide them.

use std::ops::Range;

use super::action::Action;
use super::bytes::code_points;
use super::failure;
use crate::text::truncate::Cut;
use crate::text::{Text, TextBuf};

/// A gap shorter than this costs less than its marker.
const SHORTEST_GAP: usize = 40;

/// The cut text: its head, what [`middle_with_failures`] keeps or else the marker, and its tail.
pub fn cut_keeping_failures(text: Text<'_>, cut: Cut<'_>, action: &Action) -> TextBuf {
    match middle_with_failures(text, cut, action) {
        Some(middle) => TextBuf::concat(&[cut.head, middle.as_text(), cut.tail]),
        None => cut.join(TextBuf::concat),
    }
}

/// What stands between head and tail: the telling lines, with a marker for each gap. It is never
/// longer than what the cut hides. `None` if the cut hides no such line.
pub fn middle_with_failures(text: Text<'_>, cut: Cut<'_>, action: &Action) -> Option<TextBuf> {
    if failure::shows_only_source(action) {
        return None;
    }
    let whole = text.utf8();
    let hidden = cut.head.utf8().len()..whole.len() - cut.tail.utf8().len();
    let reports = failure::reports(&whole, action);
    let mut kept = Vec::<Range<usize>>::new();
    for passage in failure::telling_passages(&whole, &reports) {
        let passage = passage.start.max(hidden.start)..passage.end.min(hidden.end);
        match kept.last_mut() {
            _ if passage.is_empty() => {}
            Some(last) if passage.start < last.end + SHORTEST_GAP => {
                last.end = last.end.max(passage.end);
            }
            _ => kept.push(passage),
        }
    }
    if kept.is_empty() {
        return None;
    }
    let (mut middle, mut at) = (Vec::new(), hidden.start);
    for passage in kept.into_iter().chain(std::iter::once(hidden.end..hidden.end)) {
        let gap = &whole[at..passage.start];
        match code_points(gap) {
            ..SHORTEST_GAP => middle.extend_from_slice(gap),
            omitted => Cut { head: Text::Ascii(b""), omitted, tail: Text::Ascii(b"") }
                .join(|parts| parts.iter().for_each(|part| middle.extend(part.utf8().iter()))),
        }
        at = passage.end;
        middle.extend_from_slice(&whole[passage]);
    }
    Some(TextBuf::from_utf8(middle))
}
