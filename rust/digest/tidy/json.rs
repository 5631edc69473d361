//! Writes JSON compactly: uniform records as a table, and wrapped output as the text it is.
//!
//! A large value gets a line for each record or few fields, so that a digest can keep them whole.

use memchr::memmem;

use super::table::{write_lists, write_table};
use super::tape::{Tape, Value, find_quote_or_escape};
use crate::tools::bytes::starts_with_any;

/// In bytes. A digest keeps or drops a line of this length whole.
pub const LONGEST_ROW: usize = 500;
/// Short fields share a line until it is this long.
const FILLED_LINE: usize = 100;

/// Whether this may be a tool's wrapping of some lines of output.
pub fn has_output(tape: &Tape<'_>) -> bool {
    values_under(tape, &["output", "stdout", "stderr", "content", "text", "result"]).any(has_lines)
}

/// Whether it says how a command exited.
pub fn has_status(tape: &Tape<'_>) -> bool {
    values_under(tape, &["returncode", "return_code", "exit"]).next().is_some()
}

fn values_under<'a>(tape: &'a Tape<'_>, names: &[&str]) -> impl Iterator<Item = Value<'a>> {
    let fields =
        Some(tape.root()).filter(|root| root.is_object()).into_iter().flat_map(Value::fields);
    fields.filter(|(key, _)| starts_with_any(&key.raw()[1..], names)).map(|(_, value)| value)
}

/// `write_output` tidies each multi-line text at the top level.
pub fn rewrite(tape: &Tape<'_>, write_output: impl Fn(&[u8], &mut Vec<u8>)) -> Vec<u8> {
    let root = tape.root();
    let mut out = Vec::with_capacity(root.raw().len());
    let unwraps = root.is_object()
        && root.fields().any(|(_, value)| has_lines(value))
        && root.fields().all(|(key, _)| key.string().is_some_and(is_plain_key));
    if !unwraps {
        write_value(root, 0, &mut out);
        return out;
    }
    let mut text = Vec::new();
    for (key, value) in root.fields() {
        let key = key.string().unwrap_or_default();
        if let Some(escaped) = value.string().filter(|_| has_lines(value)) {
            text.clear();
            text.reserve(escaped.len());
            unescape(escaped, false, &mut text);
            let (field_start, closer) = (out.len(), [b"</", key, b">"].concat());
            out.extend([b"<", key, b">\n"].concat());
            write_output(&text, &mut out);
            // Text that holds its own closing tag could pass for further fields.
            if memmem::find(&out[field_start..], &closer).is_none() {
                out.extend(closer);
                out.push(b'\n');
                continue;
            }
            out.truncate(field_start);
        }
        out.extend_from_slice(key);
        out.extend_from_slice(b": ");
        write_value(value, 0, &mut out);
        out.push(b'\n');
    }
    out.pop();
    out
}

fn is_plain_key(key: &[u8]) -> bool {
    !key.is_empty() && key.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn has_lines(value: Value<'_>) -> bool {
    let escaped = value.string().unwrap_or_default();
    memmem::find_iter(escaped, b"\\n")
        .any(|at| escaped[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0)
}

fn write_value(value: Value<'_>, depth: usize, out: &mut Vec<u8>) {
    if !is_large(value) {
        return write_inline(value, out);
    }
    if write_table(value, depth, out) || write_lists(value, depth, out) {
        return;
    }
    let raw = value.raw();
    let mut line_start = out.len();
    out.push(raw[0]);
    let mut children = value.children();
    let mut previous: Option<Value<'_>> = None;
    while let Some(first) = children.next() {
        let child = if value.is_object() { children.next().unwrap_or(first) } else { first };
        let alone = |item: Value<'_>| item.raw().len() > FILLED_LINE || item.is_object();
        if previous.is_some() {
            out.push(b',');
        }
        if alone(child) || previous.is_some_and(alone) || out.len() - line_start > FILLED_LINE {
            new_line(depth + 1, out);
            line_start = out.len();
        }
        if value.is_object() {
            write_inline(first, out);
            out.push(b':');
        }
        write_value(child, depth + 1, out);
        previous = Some(child);
    }
    out.push(raw[raw.len() - 1]);
}

fn is_large(value: Value<'_>) -> bool {
    let limit = if value.is_object() { LONGEST_ROW - FILLED_LINE } else { 2 * FILLED_LINE };
    value.raw().len() > limit && matches!(value.raw()[0], b'{' | b'[')
}

pub fn new_line(indent: usize, out: &mut Vec<u8>) {
    out.push(b'\n');
    out.resize(out.len() + indent, b' ');
}

pub fn write_inline(value: Value<'_>, out: &mut Vec<u8>) {
    let raw = value.raw();
    match raw[0] {
        opener @ (b'{' | b'[') => {
            out.push(opener);
            for (position, child) in value.children().enumerate() {
                if position > 0 {
                    out.push(if opener == b'{' && position % 2 == 1 { b':' } else { b',' });
                }
                write_inline(child, out);
            }
            out.push(raw[raw.len() - 1]);
        }
        b'"' if find_quote_or_escape(&raw[1..]) != Some(raw.len() - 2) => {
            out.push(b'"');
            unescape(&raw[1..raw.len() - 1], true, out);
            out.push(b'"');
        }
        _ => out.extend_from_slice(raw),
    }
}

/// With `stay_json`, what JSON must escape stays escaped. NUL and lone surrogates always do, since
/// a request or a database may refuse them.
fn unescape(mut escaped: &[u8], stay_json: bool, out: &mut Vec<u8>) {
    while let Some(at) = find_quote_or_escape(escaped) {
        out.extend_from_slice(&escaped[..at]);
        escaped = &escaped[at..];
        let (decoded, length) = decode_escape(escaped);
        let must_stay = |c: char| c == '\0' || (stay_json && (c < ' ' || c == '"' || c == '\\'));
        match decoded.filter(|&c| !must_stay(c)) {
            Some(c) if c.is_ascii() => out.push(c as u8),
            Some(c) => out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
            None => out.extend_from_slice(&escaped[..length]),
        }
        escaped = &escaped[length..];
    }
    out.extend_from_slice(escaped);
}

fn decode_escape(text: &[u8]) -> (Option<char>, usize) {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)?))
    };
    let simple = match text.get(1) {
        Some(b'n') => '\n',
        Some(b't') => '\t',
        Some(b'r') => '\r',
        Some(b'b') => '\x08',
        Some(b'f') => '\x0c',
        Some(&byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
        _ => {
            let Some(first) = unit(0) else { return (None, 1) };
            return match (0xd800..0xdc00).contains(&first).then(|| unit(6)).flatten() {
                Some(low @ 0xdc00..0xe000) => {
                    (char::from_u32(0x1_0000 + ((first - 0xd800) << 10) + low - 0xdc00), 12)
                }
                _ => (char::from_u32(first), 6),
            };
        }
    };
    (Some(simple), 2)
}
