//! Masks what differs between two runs of one command: clocks, durations, addresses and ids.
//! Other numbers stay, since "3 failed" against "2 failed" is progress.

use memchr::memmem;
use xxhash_rust::xxh3::xxh3_64_with_seed;

const MASK: u8 = b'#';
const UNITS: [&[u8]; 11] = [
    b"s",
    b"ms",
    b"us",
    b"ns",
    b"sec",
    b"secs",
    b"second",
    b"seconds",
    b"milliseconds",
    b"min",
    b"elapsed",
];
/// Words whose value is volatile, without their punctuation.
const LABELS: [&[u8]; 19] = [
    b"pid",
    b"pgid",
    b"chunkid",
    b"requestid",
    b"traceid",
    b"spanid",
    b"correlationid",
    b"nonce",
    b"time",
    b"timestamp",
    b"elapsed",
    b"elapsedms",
    b"duration",
    b"durationms",
    b"took",
    b"seed",
    b"attempt",
    b"tokencount",
    b"pytest",
];

/// Appends `line` with each volatile token replaced by one mask. Those that may name a thing, such
/// as a job or a commit, are hashed into `ids`.
pub fn append_steady(line: &[u8], out: &mut Vec<u8>, ids: &mut u64) {
    let (mut copied, mut at) = (0, 0);
    while let Some(digit) = first_digit(&line[at..]).map(|offset| at + offset) {
        let letters = line[at..digit].iter().rev().take_while(|byte| byte.is_ascii_alphabetic());
        let start = digit - letters.count();
        at = token_end(line, start, digit);
        if is_volatile(&line[..start], &line[start..at], &line[at..]) {
            if names_a_thing(&line[..start], &line[start..at]) {
                *ids = xxh3_64_with_seed(&line[start..at], *ids);
            }
            out.extend_from_slice(&line[copied..start]);
            out.push(MASK);
            copied = at;
        }
    }
    out.extend_from_slice(&line[copied..]);
}

/// Masks the random part of names such as `/tmp/tmpk3_x9qzw`.
pub fn mask_temporary_names(text: &mut [u8]) {
    static PREFIX: std::sync::LazyLock<memmem::Finder<'_>> =
        std::sync::LazyLock::new(|| memmem::Finder::new(b"/tmp"));
    let mut at = 0;
    while let Some(offset) = PREFIX.find(&text[at..]) {
        at += offset + PREFIX.needle().len();
        let name = text[at..].iter().take_while(|b| b.is_ascii_alphanumeric() || b"_.".contains(b));
        let length = name.count();
        if length >= 6 {
            text[at..at + length].fill(MASK);
        }
    }
}

fn first_digit(bytes: &[u8]) -> Option<usize> {
    // Without an early exit, the test of a whole chunk compiles to vector instructions.
    let any_digit = |chunk: &[u8; 16]| chunk.iter().fold(false, |any, b| any | b.is_ascii_digit());
    let clear = 16 * bytes.as_chunks().0.iter().take_while(|chunk| !any_digit(chunk)).count();
    bytes[clear..].iter().position(u8::is_ascii_digit).map(|offset| clear + offset)
}

fn token_end(line: &[u8], start: usize, mut end: usize) -> usize {
    loop {
        end += line[end..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        let token = &line[start..end];
        match line[end..] {
            [b'.' | b':' | b'-', b'0'..=b'9', ..] => {}
            [b'-', b'a'..=b'f', ..] if (8..24).contains(&token.len()) && is_hex(token) => {}
            [b',', b'0'..=b'9', ..] if token.len() == 8 && has_clock(token) => {}
            _ => return end,
        }
        end += 1;
    }
}

fn is_hex(token: &[u8]) -> bool {
    token.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-')
}

fn has_clock(token: &[u8]) -> bool {
    token.windows(7).any(|part| matches!(part, [b'0'..=b'9', b':', _, _, b':', _, b'0'..=b'9']))
}

fn is_id(token: &[u8]) -> bool {
    is_hex(token) && token.iter().any(u8::is_ascii_alphabetic)
}

fn names_a_thing(before: &[u8], token: &[u8]) -> bool {
    let is_longer_than_an_address = token.starts_with(b"0x") && token.len() > 18;
    token.len() >= 7
        && (is_id(token) || is_longer_than_an_address || follows(before, &[b"id"]))
        && !follows(before, &LABELS)
}

fn is_volatile(before: &[u8], token: &[u8], after: &[u8]) -> bool {
    let is_epoch = || {
        let digits = token.iter().take_while(|byte| byte.is_ascii_digit()).count();
        matches!(token, [b'1', b'6'..=b'9', ..]) && matches!(digits, 10 | 13 | 16 | 19)
    };
    (token.len() >= 7
        && (has_clock(token) || token.starts_with(b"0x") || is_id(token) || is_epoch()))
        || is_duration(token, after)
        || follows(before, &LABELS)
}

fn is_duration(token: &[u8], after: &[u8]) -> bool {
    let letters = token.iter().rev().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let unit = match after {
        [b' ', rest @ ..] if letters == 0 => {
            &rest[..rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count()]
        }
        _ => &token[token.len() - letters..],
    };
    token[0].is_ascii_digit() && !unit.is_empty() && UNITS.contains(&unit)
}

fn follows(before: &[u8], labels: &[&[u8]]) -> bool {
    let near = &before[before.len().saturating_sub(20)..];
    let gap = near.iter().rev().take_while(|byte| b" :=\"-".contains(byte)).count();
    let near = &near[..near.len() - gap];
    if gap == 0 || !near.last().is_some_and(u8::is_ascii_alphabetic) {
        return false;
    }
    labels.iter().any(|label| {
        let mut letters = near.iter().rev().filter(|byte| !b" _-".contains(byte));
        label.iter().rev().all(|wanted| letters.next().is_some_and(|b| b | 0x20 == *wanted))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steady(line: &str) -> String {
        let mut out = Vec::new();
        append_steady(line.as_bytes(), &mut out, &mut 0);
        mask_temporary_names(&mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn masks_what_changes_by_itself() {
        for (line, masked) in [
            ("[2026-03-01T10:00:01.123Z] up", "[#] up"),
            ("2026-03-01 10:00:01,123 INFO", "2026-03-01 # INFO"),
            ("1 failed in 0.12s", "1 failed in #"),
            ("real 0m1.204s, waited 35 ms", "real #, waited # ms"),
            ("<Foo at 0x7f3a2c1d>", "<Foo at #>"),
            ("id e50e8400-e29b-41d4-a716-446655440000.", "id #."),
            ("Chunk ID: 123456 PGID: 27", "Chunk ID: # PGID: #"),
            (r#"{"ts": 1767225600.25}"#, r#"{"ts": #}"#),
            ("/tmp/tmpk_ab3xyz/a.py", "/tmp/tmp########/a.py"),
        ] {
            assert_eq!(steady(line), masked);
        }
    }

    #[test]
    fn keeps_what_shows_progress() {
        for line in ["3 failed, 9 passed", "45% done", "a.py:12:34: E501", r#"{"id": 7}"#, "v1.2.3"]
        {
            assert_eq!(steady(line), line);
        }
    }

    #[test]
    fn finds_the_digit_that_a_plain_scan_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let bytes: Vec<u8> = (0..random.usize(0..80)).map(|_| random.u8(..)).collect();
            assert_eq!(first_digit(&bytes), bytes.iter().position(u8::is_ascii_digit));
            let mut out = Vec::new();
            append_steady(&bytes, &mut out, &mut 0);
            assert!(out.len() <= bytes.len());
        }
    }
}
