//! Tidies or digests one text, with no conversation around it.

use super::tables::NotableRows;
use super::{Digester, LAST_STAGE, UNKNOWN_CALL, tidy};
use crate::tools::Action;
use crate::tools::bytes::starts_code_point;

/// One text tidied, as the result of an unknown tool. `None` if it stays as it is.
pub fn tidy_text(text: &[u8]) -> Option<Vec<u8>> {
    tidy::tidy(text, &Action::default(), &mut tidy::Wrapping::default())
}

/// One text tidied and digested. `None` if it stays as it is.
///
/// A huge text is digested piece by piece, which bounds the memory. Each keeps its own errors.
pub fn digest_text(text: &[u8], strength: f64) -> Option<Vec<u8>> {
    const AGE: u32 = 20;
    let tidied = tidy_text(text);
    let shown = tidied.as_deref().unwrap_or(text);
    let rows = NotableRows::of(shown);
    let (mut out, mut copied, mut start) = (Vec::new(), 0, 0);
    while start < shown.len() {
        let span = start..start + piece_length(&shown[start..]);
        start = span.end;
        let mut digester = Digester::new(strength);
        // Most such texts are piped from a program, whose last words matter.
        digester.calls[UNKNOWN_CALL].action.runs = true;
        let result = digester.store(UNKNOWN_CALL, &shown[span.clone()], false);
        if strength > 0.0 {
            digester.judge(result, |_| rows.within(&span));
        }
        digester.conversation.turn += AGE;
        if let Some(digest) = digester.digest(result, LAST_STAGE) {
            out.extend_from_slice(&shown[copied..span.start]);
            out.extend(digest);
            copied = span.end;
        }
    }
    if copied == 0 {
        return tidied;
    }
    out.extend_from_slice(&shown[copied..]);
    Some(out)
}

/// Cuts after a line, or else after a word.
fn piece_length(text: &[u8]) -> usize {
    const PIECE: usize = 256 * 1024;
    if text.len() <= 2 * PIECE {
        return text.len();
    }
    let window = &text[PIECE..2 * PIECE];
    let after = |byte: u8| memchr::memchr(byte, window).map(|at| at + 1);
    let anywhere = || window.iter().position(|&byte| starts_code_point(byte));
    PIECE + after(b'\n').or_else(|| after(b' ')).or_else(anywhere).unwrap_or(0)
}
