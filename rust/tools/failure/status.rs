//! Exit codes, and other fields that say how a call went.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use crate::tools::bytes::{contains, leading, leading_number, opening, phrases};

/// A tool reports the exit status within this many bytes of either end.
const EDGE_BYTES: usize = 200;

static EXIT_CODES: LazyLock<AhoCorasick> = LazyLock::new(|| {
    phrases(
        "returncode|return code|return_code|exit code|exit_code|exitcode|exit-code|exit status|\
         exit_status|exited with|exited with code|exited with status|exited with exit code",
    )
});
static OTHER_STATUS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    phrases("status:|\"status\"|<status>|\"success\"|success:|\"ok\"|timed out|process running")
});

/// Without its sign.
pub fn exit_code(text: &[u8]) -> Option<u32> {
    let ends = [opening(text, EDGE_BYTES), &text[text.len().saturating_sub(EDGE_BYTES)..]];
    ends.into_iter().find_map(|part| {
        EXIT_CODES.find_iter(part).find_map(|found| {
            let rest = &part[found.end()..];
            let gap = leading(rest, |byte| b" :=\">".contains(byte));
            let number = rest[gap..].strip_prefix(b"-");
            let (code, _) = leading_number(number.unwrap_or(&rest[gap..]))?;
            Some(if number.is_some() { code.max(2) } else { code })
        })
    })
}

/// Whether a line at the edge of a result is its tool's word on how the call went.
pub fn is_status_line(line: &[u8]) -> bool {
    EXIT_CODES.is_match(line) || OTHER_STATUS.is_match(line)
}

pub fn opens_with_error(text: &[u8]) -> bool {
    ["error:", "error ", "<tool_use_error>", "<error>", "{\"error\": \"", "traceback (", "fatal:"]
        .iter()
        .any(|sign| text.get(..sign.len()).is_some_and(|s| s.eq_ignore_ascii_case(sign.as_bytes())))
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
        } else if has(&["exit", "exited", "exitcode", "return", "returncode", "rc"]) {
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
