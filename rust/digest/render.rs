//! Writes the kept units as they were, and a marker for each gap.

use std::io::Write;

use memchr::memchr_iter;

use super::Stored;
use super::choice::Choice;
use crate::tools::bytes::code_points;

pub fn render(result: &Stored, choice: &Choice, shows_file: bool) -> Vec<u8> {
    let outline = &result.outline;
    let mut out = Vec::with_capacity(choice.bytes + 24 * choice.listed.len());
    // Said once, so that the model does not take the gaps for damage to the file.
    let has_text = choice.kept.iter().filter(|&&keep| keep).count() > result.outcome.pinned.len();
    let mut reason = if shows_file && has_text { " to save context" } else { "" };
    let (mut start, mut listed) = (0, &choice.listed[..]);
    for run in choice.kept.chunk_by(|a, b| a == b) {
        let units = start..start + run.len();
        let text = &outline.text[outline.span(units.clone())];
        start = units.end;
        if run[0] {
            out.extend_from_slice(text);
            continue;
        }
        let ends_line = text.ends_with(b"\n");
        let starts_line = out.last().is_none_or(|&byte| byte == b'\n');
        let (count, unit) = if starts_line && (ends_line || start == choice.kept.len()) {
            (memchr_iter(b'\n', text).count() + usize::from(!ends_line), "line")
        } else {
            (code_points(text) - usize::from(ends_line), "char")
        };
        let plural = if count == 1 { "" } else { "s" };
        let _ = write!(out, "[{count} {unit}{plural} omitted{}", std::mem::take(&mut reason));
        if let errors @ 1.. = result.outcome.errors_among(units) {
            let _ = write!(out, "; {errors} with errors");
        }
        let names;
        (names, listed) = listed.split_at(listed.partition_point(|&(unit, _)| unit < start));
        for (order, &(_, place)) in names.iter().enumerate() {
            out.extend_from_slice(if order == 0 { b"; mentions " } else { b" " });
            out.extend_from_slice(outline.full_spelling(&outline.facts[place]));
        }
        out.extend_from_slice(if ends_line { b"]\n" } else { b"]" });
    }
    out
}
