//! Tells what a line is from its look alone, in any programming language.

use crate::tools::bytes::{leading, leading_number};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Blank,
    Other,
    Comment,
    Import,
    Definition,
    /// Starts as a piece of JSON does.
    Data,
    /// Names the file that the lines below come from.
    Heading,
    /// A lone tag around a tool's output, or a shell's prompt.
    Frame,
}

pub struct Parts<'a> {
    pub number: Option<u32>,
    pub indent: usize,
    /// What an agent would quote: no line number, diff sign, indentation or ending.
    pub body: &'a [u8],
}

pub fn split(line: &[u8]) -> Parts<'_> {
    let padding = leading(line, |&byte| byte == b' ');
    let gutter = leading_number(&line[padding..]).and_then(|(number, digits)| {
        match &line[padding + digits..] {
            [b':' | b'-', b'0'..=b'9', ..] => None, // a time or a date
            [b'\t' | b':' | b'-', rest @ ..] | [0xe2, 0x86, 0x92, rest @ ..] => {
                Some((number, rest))
            }
            [b' ', b' ', rest @ ..] if padding + digits == 6 => Some((number, rest)),
            _ => None,
        }
    });
    let rest = without_diff_sign(gutter.map_or(line, |(_, rest)| rest));
    let indent = leading(rest, |byte| matches!(byte, b' ' | b'\t'));
    Parts { number: gutter.map(|(number, _)| number), indent, body: rest[indent..].trim_ascii() }
}

/// Also drops the `>` with which a terminal echoes a continued command.
pub fn without_diff_sign(line: &[u8]) -> &[u8] {
    match line {
        [b'+', b'+', ..] | [b'-', b'-', ..] | [b'>', b'>', ..] => line,
        [b'+' | b'-' | b'>', rest @ ..] => rest,
        _ => line,
    }
}

pub fn role(parts: &Parts<'_>) -> Role {
    let body = parts.body;
    let is_margin = parts.indent == 0 && parts.number.is_none();
    let (keyword, rest) = body.split_at(leading(body, u8::is_ascii_lowercase));
    if rest.first() == Some(&b' ') {
        match keyword {
            b"def" | b"class" | b"fn" | b"func" | b"function" | b"struct" | b"enum" | b"impl"
            | b"trait" | b"interface" | b"typedef" | b"async" | b"pub" | b"export" | b"public"
            | b"private" | b"protected" | b"module" | b"fun" => return Role::Definition,
            b"import" | b"use" | b"using" | b"require" => return Role::Import,
            b"from" if rest.windows(7).any(|word| word == b" import") => return Role::Import,
            b"diff" if is_margin => return Role::Heading,
            b"if" | b"for" | b"while" | b"switch" | b"else" | b"return" => return Role::Other,
            _ => {}
        }
    }
    let is_one_word = || !body.contains(&b' ');
    match body {
        [] => Role::Blank,
        _ if body.starts_with(b"#include") => Role::Import,
        [b'=', b'=', b'>', .., b'<', b'=', b'='] => Role::Heading,
        [b'#', ..] | [b'/', b'/' | b'*', ..] | [b'*', b' ', ..] | [b'"', b'"', b'"', ..] => {
            Role::Comment
        }
        [b'{' | b'[' | b'"', ..] => Role::Data,
        [b'<', .., b'>'] if is_margin && is_one_word() && !body[1..].contains(&b'<') => Role::Frame,
        [.., b'#' | b'$'] if is_margin && is_one_word() && body.contains(&b'@') => Role::Frame,
        [.., b':'] if is_margin && is_one_word() && body.iter().any(|b| b"/.".contains(b)) => {
            Role::Heading
        }
        // A function in the manner of C.
        [b'a'..=b'z', .., b')' | b'{'] if parts.indent == 0 && is_signature(body) => {
            Role::Definition
        }
        _ => Role::Other,
    }
}

fn is_signature(body: &[u8]) -> bool {
    let head = leading(body, |byte| byte.is_ascii_alphanumeric() || b"_ *:&".contains(byte));
    body.get(head) == Some(&b'(') && body[..head - 1].contains(&b' ') && body[head - 1] != b' '
}
