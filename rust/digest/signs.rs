//! How programs spell a failure.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::bytes::{contains, leading, leading_number, starts_with_any};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    /// Only a report of an error is spelled like this.
    Sure,
    Likely,
    /// Ordinary prose has it too, so it counts only in a short line of a program's output.
    Loose,
}

pub const TRACEBACK: &str = "Traceback (most";
// A missing first letter stands for both cases.
#[rustfmt::skip]
const SURE: &[&str] = &[
    TRACEBACK, "Error:", "error:", "ERROR", "error[", "error TS", "\"error\"", "\"errors\"", "ERR!",
    "Exception:", "Exception in", "AssertionError", "FAIL", "not ok", "fatal:", "FATAL", "CRITICAL",
    "panic:", "panicked", "Segmentation fault", "Killed", "Aborted", "make: ***", "✗", "✕", "❌", "✖",
    "npm error", "=error", "=fatal", "\"fatal\"", "[error]", "[Error]", "[ERR]", "[crit]", "[emerg]",
    "[fatal]", "E: ", "CONFLICT", "[rejected]", "nhandled exception", "nhandled rejection",
    "ncaught ", "BackOff", "ErrImage", "core dumped", "SEVERE", "ECONN", "EACCES", "ENOSPC",
    "No space left",
];
#[rustfmt::skip]
const LIKELY: &[&str] = &[
    "Error ", "failed", "Failed", "failure", "failing", "Fatal", "not found", "Not Found",
    "No such file", "denied", "refused", "timed out", "undefined reference", "Unauthorized",
    "Forbidden", ": False", "ismatch", "错误", "失败", "錯誤", "失敗", "エラー", "오류", "실패", "шибка", "Fehler", "rreur",
    "échec", "falló", "falhou",
];
#[rustfmt::skip]
const LOOSE: &[&str] = &[
    "Error\n", "error ", "error\n", "Exception", "Failure", "ould not ", "ouldn't ", "annot ",
    "an't find", "an't open", "an't connect", "nable to ", "ejected", "REJECTED", "eclined",
    "DENIED", "Denied", "erge conflict", "Evicted", "crashed", "aborted", "borting", "killed",
    "ut of memory", "nreachable", "navailable", "nhealthy", "not permitted", "does not exist",
    "Timed out", "TIMEOUT", "exceeded", "eadlock", "Broken pipe", "reset by peer", "Bad Gateway",
    "Bad Request", "Too Many Requests", "Invalid ", "Not found", "non-zero exit", "rolled back",
];
/// Fields whose value says how something went.
#[rustfmt::skip]
const FIELDS: &[&str] = &[
    "success", "succeeded", "\"ok\"", "\"passed\"", "\"healthy\"", "exit_code", "exitCode",
    "exit code", "exit status", "returncode", "return_code", "status_code", "statusCode", "status",
];

/// This kind of match, with at most 64 patterns, is what the SIMD searcher takes.
static FINDERS: LazyLock<[AhoCorasick; 3]> = LazyLock::new(|| {
    [&[SURE], &[LIKELY, FIELDS][..], &[LOOSE]].map(|lists| {
        let mut builder = AhoCorasick::builder();
        builder.match_kind(MatchKind::LeftmostLongest);
        builder.build(lists.concat()).expect("a few short patterns")
    })
});

/// Each place where `text` reports a failure with this kind of sign.
pub fn find(text: &[u8], sign: Sign) -> impl Iterator<Item = Range<usize>> {
    FINDERS[sign as usize].find_iter(text).filter_map(move |found| {
        let (span, rest) = (found.range(), &text[found.end()..]);
        let reports = if sign == Sign::Likely && found.pattern().as_usize() >= LIKELY.len() {
            let gap = leading(&rest[..rest.len().min(4)], |byte| b" :=\"".contains(byte));
            let value = &rest[gap..rest.len().min(gap + 8)];
            let value = &value[..leading(value, |b| b.is_ascii_alphanumeric() || *b == b'-')];
            let field = || Field::named(&text[span.clone()].to_ascii_lowercase());
            gap > 0 && field().is_some_and(|field| field.is_failing(value))
        } else if &text[span.clone()] == b"E: " {
            text[..span.start].last().is_none_or(|&byte| byte == b'\n')
        } else {
            !is_harmless(text, span.clone())
        };
        reports.then_some(span)
    })
}

pub fn holds_any(text: &[u8]) -> bool {
    [Sign::Sure, Sign::Likely, Sign::Loose].iter().any(|&sign| find(text, sign).next().is_some())
}

/// What a field's name promises of its values.
#[derive(Clone, Copy)]
pub enum Field {
    Error,
    Success,
    ExitCode,
    Status,
}

impl Field {
    /// `name` is in lower case.
    pub fn named(name: &[u8]) -> Option<Self> {
        let has = |words: &[&str]| {
            let mut parts = name.split(|byte| !byte.is_ascii_alphabetic());
            parts.any(|part| words.iter().any(|word| word.as_bytes() == part))
        };
        if contains(name, "error") || has(&["err", "exception", "failed", "failure", "failures"]) {
            Some(Self::Error)
        } else if has(&["success", "successful", "succeeded", "ok", "passed", "healthy", "valid"]) {
            Some(Self::Success)
        } else if has(&["exit", "exitcode", "returncode", "rc"]) || contains(name, "return_code") {
            Some(Self::ExitCode)
        } else {
            let others = ["state", "result", "outcome", "conclusion", "level", "severity", "phase"];
            (contains(name, "status") || has(&others)).then_some(Self::Status)
        }
    }

    pub fn is_failing(self, value: &[u8]) -> bool {
        #[rustfmt::skip]
        const BAD: &[&str] = &[
            "err", "error", "errored", "fail", "failed", "failure", "fatal", "critical", "timeout",
            "timed_out", "dead", "down",
        ];
        let value = value.strip_prefix(b"\"").unwrap_or(value);
        let value = value.strip_suffix(b"\"").unwrap_or(value);
        let is = |words: &[&str]| words.iter().any(|w| value.eq_ignore_ascii_case(w.as_bytes()));
        let number = leading_number(value.strip_prefix(b"-").unwrap_or(value)).map(|found| found.0);
        match self {
            Self::Error => !is(&["", "null", "none", "false", "0", "0.0", "[]", "{}"]),
            Self::Success => is(&["false"]),
            Self::ExitCode => number.is_some_and(|code| code != 0),
            Self::Status => matches!(number, Some(400..600)) || is(BAD),
        }
    }
}

/// As in `0 failed`, `no error`, `failures=0`, `"error":null` and `test_failed_login`.
fn is_harmless(text: &[u8], sign: Range<usize>) -> bool {
    let (before, after) = (&text[..sign.start], &text[sign.end..]);
    let rest = &after[leading(&after[..after.len().min(8)], u8::is_ascii_alphabetic)..];
    let gap = leading(&rest[..rest.len().min(3)], |byte| b" :=\"".contains(byte));
    let is_counted = rest[..gap].iter().any(|byte| b":=".contains(byte));
    let is_none = starts_with_any(&rest[gap..], &["null", "false", "[]", "0,", "0\n", "0 ", "0)"]);
    let follows = |word: &&str| {
        let start = before.strip_suffix(word.as_bytes());
        start.is_some_and(|start| start.last().is_none_or(u8::is_ascii_whitespace))
    };
    before.ends_with(b"_")
        || rest.starts_with(b"_")
        || (is_counted && is_none)
        || ["0 ", "no ", "No ", "without "].iter().any(follows)
}
