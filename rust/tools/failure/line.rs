//! Judges one line of output.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use memchr::memchr2;

use super::kinds::{has_passed, is_code};
use super::status::Field;
use super::vocabulary::{ACTIONS, DESTROYS, FIELDS, LABELS, LIKELY, LOOSE, REQUESTS, SURE};
use crate::tools::bytes::{contains, leading, leading_number, phrases, starts_with_any};

/// In rising order of weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    /// Ordinary prose is worded like this too.
    Loose,
    /// Something was or will be deleted or replaced.
    Destroys,
    Likely,
    /// Only a report of an error is spelled like this.
    Sure,
}

impl Sign {
    pub fn is_failure(self) -> bool {
        self >= Self::Likely
    }
}

const OPENS_MESSAGE: &[&str] =
    &[" in ", " at ", " on ", " from ", " while ", " during ", " (", "  "];

#[derive(Clone, Copy)]
enum Phrase {
    Label,
    Field,
    Action,
    Request,
    Fixed(Sign),
}

static FINDER: LazyLock<(AhoCorasick, Vec<Phrase>)> = LazyLock::new(|| {
    let lists = [
        (LABELS, Phrase::Label),
        (FIELDS, Phrase::Field),
        (ACTIONS, Phrase::Action),
        (REQUESTS, Phrase::Request),
        (SURE, Phrase::Fixed(Sign::Sure)),
        (LIKELY, Phrase::Fixed(Sign::Likely)),
        (LOOSE, Phrase::Fixed(Sign::Loose)),
        (DESTROYS, Phrase::Fixed(Sign::Destroys)),
    ];
    let kinds = lists.iter().flat_map(|&(list, kind)| list.split('|').map(move |_| kind));
    (phrases(&lists.map(|(list, _)| list).join("|")), kinds.collect())
});

/// The weightiest sign in a line, unless the line is code or tells of a test that passed.
pub fn sign_of(line: &[u8]) -> Option<Sign> {
    let is_glog =
        matches!(line, [b'E' | b'F', b'0' | b'1', b'0'..=b'9', _, _, b' ', _, _, b':', ..]);
    if is_glog || starts_with_any(line, &["E: ", "E   "]) {
        return Some(Sign::Sure);
    }
    let (finder, kinds) = &*FINDER;
    finder.is_match(line).then_some(())?;
    let line = without_colour(line);
    let line = line.trim_ascii();
    let signs = finder.find_iter(line).filter_map(|found| match kinds[found.pattern()] {
        Phrase::Field => is_failing_field(line, found.range()).then_some(Sign::Likely),
        Phrase::Action => is_last_word(line, found.range()).then_some(Sign::Destroys),
        Phrase::Request => has_bad_status(&line[found.end()..]).then_some(Sign::Loose),
        Phrase::Label => sign_of_label(line, found.range()),
        Phrase::Fixed(sign) => is_meant(line, found.range(), sign).then_some(sign),
    });
    signs.max().filter(|_| !is_code(line) && !has_passed(line))
}

fn without_colour(line: &[u8]) -> Cow<'_, [u8]> {
    if memchr2(0x1b, b'\\', line).is_none() {
        return line.into();
    }
    let (mut plain, mut rest) = (Vec::with_capacity(line.len()), line);
    while let Some((&first, after)) = rest.split_first() {
        match rest.strip_prefix(b"\x1b[").or(rest.strip_prefix(b"\\u001b[")) {
            Some(code) => {
                let parameters = leading(code, |byte| (b'0'..=b'?').contains(byte));
                rest = code.get(parameters + 1..).unwrap_or_default();
            }
            None => {
                plain.push(first);
                rest = after;
            }
        }
    }
    plain.into()
}

/// As `error:`, `[ERROR]`, `KeyError:`, `2 failed` and `level=error`.
fn sign_of_label(line: &[u8], found: Range<usize>) -> Option<Sign> {
    let end = found.end + leading(&line[found.end..], u8::is_ascii_alphabetic);
    let (before, word, after) = (&line[..found.start], &line[found.start..end], &line[end..]);
    let ending = line[found.end..end].to_ascii_lowercase();
    let is_form = matches!(&ending[..], b"" | b"s" | b"ed" | b"ing" | b"ure" | b"ures" | b"ked");
    if !is_form || is_in_name(before, after) || is_denied(before, after) {
        return None;
    }
    let is_followed = matches!(after, [b':' | b'[' | b']' | b'!', ..] | [b'"', b':', ..]);
    if before.last().is_some_and(u8::is_ascii_alphabetic) {
        let is_class = word[0].is_ascii_uppercase() && ending.is_empty();
        let sign = if is_followed { Sign::Sure } else { Sign::Loose };
        return (is_class && !after.starts_with(b"(")).then_some(sign);
    }
    let has_code = || {
        let code = after.strip_prefix(b" ").unwrap_or_default();
        code.get(leading(code, u8::is_ascii_uppercase)).is_some_and(u8::is_ascii_digit)
    };
    let count =
        before.strip_suffix(b" ").and_then(|it| it.rsplit(|byte| b" (".contains(byte)).next());
    let is_counted = count.is_some_and(|it| !it.is_empty() && it.iter().all(u8::is_ascii_digit));
    // "Error handling" is a heading.
    let opens = before.is_empty()
        && (after.is_empty() || !word.is_ascii() || starts_with_any(after, OPENS_MESSAGE));
    let is_label = is_followed
        || is_counted
        || word.iter().all(u8::is_ascii_uppercase)
        || matches!(before, [.., b'=' | b'['] | b"npm ")
        || opens
        || has_code();
    let is_noun = word.is_ascii() && !word[..4].eq_ignore_ascii_case(b"fail") && ending.len() < 2;
    Some(match (is_label, is_noun) {
        (true, _) => Sign::Sure,
        (false, false) => Sign::Likely,
        (false, true) => Sign::Loose,
    })
}

fn is_meant(line: &[u8], found: Range<usize>, sign: Sign) -> bool {
    let (before, phrase) = (&line[..found.start], &line[found.clone()]);
    let after = &line[found.end + leading(&line[found.end..], u8::is_ascii_alphabetic)..];
    match phrase {
        b"***" => before.ends_with(b": ") || before.ends_with(b".."),
        _ if phrase == "●".as_bytes() => before.is_empty() && contains(line, "›"),
        _ if phrase == "×".as_bytes() => before.is_empty(),
        b": false" => false, // a setting, where Python's `False` is the answer to a check
        [first, ..] if first.is_ascii_lowercase() && before.last().is_some_and(is_letter) => false,
        _ if phrase.eq_ignore_ascii_case(b" err ") => phrase == b" ERR ",
        _ if phrase.eq_ignore_ascii_case(b"timeout ") => phrase == b"TIMEOUT ",
        _ if phrase.eq_ignore_ascii_case(b"backoff") => phrase == b"BackOff",
        _ if phrase.eq_ignore_ascii_case(b"assertion") => {
            contains(line, "AssertionError") || contains(line, "failed")
        }
        _ if sign == Sign::Destroys => !is_denied(before, after) && !before.ends_with(b"not "),
        _ => !is_in_name(before, after) && !is_denied(before, after),
    }
}

fn is_last_word(line: &[u8], found: Range<usize>) -> bool {
    let (before, after) = (&line[..found.start], &line[found.end..]);
    let after =
        after.strip_prefix(b"d").or(after.strip_prefix(b"ed")).unwrap_or(after).trim_ascii();
    matches!(before, [.., b' ' | b'\t' | b'"'])
        && matches!(after, [] | [b'(' | b'[' | b'|', ..] | [b'"'] | [b'"', b','])
        && !line[found.end..].starts_with(b"(")
        && !is_denied(before, after)
}

fn has_bad_status(after_request: &[u8]) -> bool {
    let mut numbers = after_request.split(|byte| b" :".contains(byte)).filter_map(|word| {
        leading_number(word).filter(|&(_, digits)| digits == 3 && word.len() == 3)
    });
    matches!(numbers.next(), Some((400..600, _)))
}

fn is_letter(byte: &u8) -> bool {
    byte.is_ascii_alphabetic()
}

/// As in `test_failed_login`, `error-pages`, `Levels/ERROR` and `errors.go`.
fn is_in_name(before: &[u8], after: &[u8]) -> bool {
    let joins_before = match before {
        [.., b'_' | b'/'] | [.., b':', b':'] | [.., b' ', b'-', b'-'] => true,
        [.., letter, b'-' | b'.'] => letter.is_ascii_alphanumeric(),
        _ => false,
    };
    let joins_after = match after {
        [b'_' | b'/', ..] | [b':', b':', ..] => true,
        [b'-' | b'.', letter, ..] => letter.is_ascii_alphabetic(),
        _ => false,
    };
    joins_before || joins_after
}

/// As in `0 failed`, `no error`, `failures=0` and `"error":null`.
fn is_denied(before: &[u8], after: &[u8]) -> bool {
    let gap = leading(after, |byte| b" :=\"".contains(byte));
    let value = &after[gap..];
    let is_zero = matches!(value, [b'0'] | [b'0', b' ' | b',' | b')' | b'}' | b'"' | b';', ..]);
    let is_none = is_zero || starts_with_any(value, &["null", "None", "none", "false", "[]", ","]);
    let follows = |word: &&str| {
        let start = before.strip_suffix(word.as_bytes());
        start.is_some_and(|start| start.last().is_none_or(|byte| b" \t(,[".contains(byte)))
    };
    (is_none && after[..gap].iter().any(|byte| b":=".contains(byte)))
        || ["0 ", "no ", "No ", "without ", "0 tests ", "expected "].iter().any(follows)
}

fn is_failing_field(line: &[u8], name: Range<usize>) -> bool {
    let rest = &line[name.end..];
    let rest = rest.strip_prefix(b" code").unwrap_or(rest);
    let gap = leading(&rest[..rest.len().min(4)], |byte| b" :=>\"".contains(byte));
    let value = &rest[gap..];
    let value = &value[..leading(value, |byte| byte.is_ascii_alphanumeric() || *byte == b'-')];
    let field = || Field::named(&line[name].to_ascii_lowercase());
    gap > 0 && field().is_some_and(|field| field.is_failing(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_a_report_from_a_name() {
        for line in [
            "\x1b[31mFAILED\x1b[0m tests/test_a.py",
            "Program.cs(4,9): error CS0103: no such name",
            "3 passed, 10 failed",
            "java.io.IOException: closed",
            "FEHLER: Zugriff verweigert",
            "{\"id\": 7, \"success\": false}",
        ] {
            assert!(sign_of(line.as_bytes()).is_some_and(Sign::is_failure), "{line}");
        }
        for line in [
            "--- PASS: TestLog/ERROR (0.00s)",
            "  ✓ reports an Error: when it fails",
            "test_io.py::test_read[ERROR] PASSED [ 10%]",
            "Tests run: 9, Failures: 0, Errors: 0",
            "compiling src/errors.rs and failover.go",
            "Plan: 1 to add, 0 to destroy.",
            "{\"error\": null, \"status\": 200}",
        ] {
            assert_eq!(sign_of(line.as_bytes()), None, "{line}");
        }
    }
}
