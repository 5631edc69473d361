//! Writes the kept lines as they were, and a marker for each gap.

use std::io::Write;

use memchr::memchr_iter;

use super::Stored;
use crate::tools::bytes::code_points;

pub fn render(result: &Stored, kept: &[bool], shows_file: bool) -> Vec<u8> {
    let mut out = Vec::new();
    // Said once, so that the model does not take the gaps for damage to the file.
    let has_text = kept.iter().filter(|&&keep| keep).count() > result.outcome.pinned.len();
    let mut reason = if shows_file && has_text { " to save context" } else { "" };
    let mut start = 0;
    for run in kept.chunk_by(|a, b| a == b) {
        let lines = start..start + run.len();
        let text = result.outline.text_of(lines.clone());
        start = lines.end;
        if run[0] {
            out.extend_from_slice(text);
            continue;
        }
        let ends_line = text.ends_with(b"\n");
        let starts_line = out.last().is_none_or(|&byte| byte == b'\n');
        let (count, unit) = if starts_line && (ends_line || start == kept.len()) {
            (memchr_iter(b'\n', text).count() + usize::from(!ends_line), "line")
        } else {
            (code_points(text) - usize::from(ends_line), "char")
        };
        let plural = if count == 1 { "" } else { "s" };
        let _ = write!(out, "[{count} {unit}{plural} omitted{}", std::mem::take(&mut reason));
        let _ = match result.outcome.errors_among(lines) {
            0 => write!(out, "]"),
            errors => write!(out, "; {errors} with errors]"),
        };
        if ends_line {
            out.push(b'\n');
        }
    }
    out
}
