//! Answers that only point to an earlier result.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::action::{Act, Action};
use super::bytes::phrases;

const LONGEST_STUB: usize = 400;

static SAYS_SAME: LazyLock<AhoCorasick> = LazyLock::new(|| {
    phrases(
        "unchanged|not changed|n't changed|no change|not modified|not been modified|wasted call|\
         already read|already been read|already in context|already in your|same as|identical to|\
         unverändert|inchangé|sin cambios|未更改|未修改|没有变化|変更されていません",
    )
});
static POINTS_BACK: LazyLock<AhoCorasick> = LazyLock::new(|| {
    phrases(
        "last read|you read|you last|last view|last fetch|earlier|previous|prior |above|re-read|\
         that result|cached|context|wasted call|letzte|dernière|anterior|上次|之前|前回",
    )
});

/// Whether a result says no more than "unchanged, see the earlier result".
///
/// That result is the latest which is no stub and whose call has the same [`Action::key`].
pub fn is_unchanged_stub(action: &Action, text: &[u8]) -> bool {
    let only_looks = action.only(Act::Read) || (action.reads && !action.runs);
    // A shell has no memory of what it printed, and a file may say anything.
    only_looks
        && !action.is_shell
        && text.len() <= LONGEST_STUB
        && !text.first().is_some_and(u8::is_ascii_digit)
        && text.trim_ascii().iter().filter(|&&byte| byte == b'\n').count() <= 2
        && SAYS_SAME.is_match(text)
        && POINTS_BACK.is_match(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stub_both_says_so_and_points_back() {
        let read = Action::of("view_file", &[("path", "a.py")]);
        let is_stub = |text: &str| is_unchanged_stub(&read, text.as_bytes());
        assert!(is_stub("Not modified; the previous result is still current."));
        assert!(is_stub("Wasted call"));
        assert!(!is_stub("state = 'unchanged'"));
        assert!(!is_stub("1\t# unchanged from the previous release"));
        let edit = Action::of("edit_file", &[("path", "a.py")]);
        assert!(!is_unchanged_stub(&edit, b"File unchanged since last read."));
    }
}
