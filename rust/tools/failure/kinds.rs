//! Kinds of line that are known by their form, whatever words they hold.

use memchr::memchr;

use crate::tools::bytes::{contains, leading, leading_number, starts_with_any};
use crate::tools::paths;

pub fn is_code(line: &[u8]) -> bool {
    #[rustfmt::skip]
    const STATEMENTS: &[&str] = &[
        "except ", "raise ", "if ", "elif ", "return ", "print(", "assert ", "self.", "def ",
        "class ", "import ", "from ", "throw ", "catch ", "} catch", "// ", "with ",
    ];
    let is_numbered = leading_number(line)
        .is_some_and(|(_, digits)| starts_with_any(&line[digits..], &["\t", "→", ":  ", "-  "]));
    let is_numbered_report = || ["ERROR", "FAIL", "FATAL"].iter().any(|sign| contains(line, sign));
    let unsigned = line.split_first().filter(|(sign, _)| b"+->".contains(sign));
    let line = unsigned.map_or(line, |(_, rest)| rest.trim_ascii());
    starts_with_any(line, STATEMENTS) || (is_numbered && !is_numbered_report())
}

/// Whatever a test is called, it did not fail if its line says that it passed or has only begun.
pub fn has_passed(line: &[u8]) -> bool {
    #[rustfmt::skip]
    const OPENINGS: &[&str] = &[
        "ok ", "PASS", "--- PASS", "--- SKIP", "=== RUN", "=== CONT", "=== PAUSE", "✓", "✔", "√",
        "✅", "[ RUN ", "[       OK", "[PASS", "Passed ", "# Subtest", "(pass)", "XFAIL",
    ];
    let is_counted = || {
        ["failed", "failing", " error"].iter().any(|word| {
            let count =
                memchr::memmem::find(line, word.as_bytes()).map(|at| line[..at].trim_ascii());
            count.is_some_and(|count| matches!(count, [.., b'1'..=b'9'] | [.., b'0'..=b'9', b'0']))
        })
    };
    let ends_well = line.ends_with(b"... ok")
        || [" PASSED", " XFAIL", " SKIPPED", "  Passed "].iter().any(|word| contains(line, word));
    (starts_with_any(line, OPENINGS) || ends_well) && !is_counted()
}

/// A compiler's `path.ext:line:column: message`, unless it is only a warning.
pub fn is_diagnostic(line: &[u8]) -> bool {
    let line = line.strip_prefix(b"vet: ").unwrap_or(line);
    let Some(colon) = memchr(b':', line) else { return false };
    let (path, mut rest) = line.split_at(colon);
    for _ in 0..2 {
        let number = rest.strip_prefix(b":").and_then(leading_number);
        let Some((_, digits)) = number else { return false };
        rest = &rest[1 + digits..];
    }
    let Some(message) = rest.strip_prefix(b": ") else { return false };
    paths::extension(path).is_some()
        && !path.contains(&b' ')
        && !starts_with_any(message, &["warning", "Warning", "note", "info", "hint", "W:", " "])
}

/// Whether the line above holds what this one is about.
pub fn only_judges(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    let column = leading_number(line).and_then(|(_, digits)| line[digits..].strip_prefix(b":"));
    let is_place = column.is_some_and(|it| it[leading(it, u8::is_ascii_digit)..].starts_with(b" "));
    is_place || contains(line, ": ***") || contains(line, "exit")
}
