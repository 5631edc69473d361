//! Tells what a line is from its look alone, in any programming language.

use std::ops::Range;

use super::Line;
use crate::tools::bytes::{leading, leading_number, starts_with_any};
use crate::tools::failure;

/// A tool puts its ids, timings and exit status within this many lines of the top.
const PREAMBLE_LINES: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Blank,
    Other,
    Comment,
    Import,
    Definition,
    /// Names the file or the section that the lines below come from.
    Heading,
    /// What a tool puts around its output, or a shell's prompt.
    Frame,
    /// A web page's style or script.
    Markup,
}

#[inline(always)]
pub fn read(text: &[u8], span: Range<usize>) -> Line {
    let line = &text[span.clone()];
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
    let (rest, indent) = match gutter.map_or(line, |(_, rest)| rest) {
        _ if gutter.is_none() && padding > 0 && line.get(padding) != Some(&b'\t') => {
            (line, padding)
        }
        rest => {
            let rest = without_diff_sign(rest);
            (rest, leading(rest, |byte| matches!(byte, b' ' | b'\t')))
        }
    };
    let body = rest[indent..].trim_ascii_end();
    let start = (span.end - rest.len() + indent) as u32;
    Line {
        end: span.end as u32,
        body: start..start + body.len() as u32,
        number: gutter.map(|(number, _)| number),
        indent: indent.min(1000) as u16,
        role: role(body, indent == 0, gutter.is_some()),
        is_piece: false,
        starts_unit: true,
        parent: None,
        labels: [None; 2],
        alike: 0,
    }
}

/// Also drops the `>` with which a terminal echoes a continued command. A bullet stays.
pub fn without_diff_sign(line: &[u8]) -> &[u8] {
    match line {
        [b'+', b'+', ..] | [b'-', b'-', ..] | [b'>', b'>', ..] | [b'-', b' ', b'!'..=0xff, ..] => {
            line
        }
        [b'+' | b'-' | b'>', rest @ ..] => rest,
        _ => line,
    }
}

#[inline(always)]
fn role(body: &[u8], is_outermost: bool, is_numbered: bool) -> Role {
    let is_margin = is_outermost && !is_numbered;
    let (keyword, rest) = body.split_at(leading(body, u8::is_ascii_lowercase));
    if rest.first() == Some(&b' ') {
        match keyword {
            b"def" | b"class" | b"fn" | b"func" | b"function" | b"struct" | b"enum" | b"impl"
            | b"trait" | b"interface" | b"typedef" | b"async" | b"pub" | b"export" | b"public"
            | b"private" | b"protected" | b"module" | b"fun" | b"defp" | b"defmodule" => {
                return Role::Definition;
            }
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
        [b'=' | b'-' | b'#' | b'*' | b'_', ..] if is_margin && is_banner(body) => Role::Heading,
        [b'#', ..] if body.starts_with(b"#include") => Role::Import,
        [b'#', ..] | [b'/', b'/' | b'*', ..] | [b'*', b' ', ..] | [b'"', b'"', b'"', ..] => {
            Role::Comment
        }
        _ if !is_outermost => Role::Other,
        [b'<', .., b'>'] if is_margin && is_frame(body) => Role::Frame,
        [.., b'#' | b'$'] if is_margin && is_one_word() && body.contains(&b'@') => Role::Frame,
        [.., b':'] if is_margin && is_one_word() && body.iter().any(|b| b"/.".contains(b)) => {
            Role::Heading
        }
        // A function in the manner of C.
        [b'a'..=b'z', .., b')' | b'{'] if is_signature(body) => Role::Definition,
        _ => Role::Other,
    }
}

/// As `=== name ===` and `==> name`.
fn is_banner(body: &[u8]) -> bool {
    let is_fenced = body.len() > 6 && body[1] == body[0] && body.ends_with(&body[..2]);
    let is_bold = body.starts_with(b"**") && !body.starts_with(b"***");
    (is_fenced && !is_bold && body.iter().any(|byte| byte.is_ascii_alphanumeric() || *byte > 127))
        || body.starts_with(b"==> ")
}

fn is_frame(tag: &[u8]) -> bool {
    let name = tag[1..].strip_prefix(b"/").unwrap_or(&tag[1..]);
    starts_with_any(name, &["output", "stdout>", "stderr>", "warning>", "content>", "result>"])
        && !name.contains(&b'<')
}

fn is_signature(body: &[u8]) -> bool {
    let head = leading(body, |byte| byte.is_ascii_alphanumeric() || b"_ *:&".contains(byte));
    body.get(head) == Some(&b'(') && body[..head - 1].contains(&b' ') && body[head - 1] != b' '
}

/// The lines down to an exit status or `Output:` at the top are the tool's, and label nothing.
pub fn mark_preamble(text: &[u8], lines: &mut [Line]) {
    let is_tools = |line: &Line| {
        let body = line.body(text);
        let is_status = || body.len() < 60 && failure::exit_code(body).is_some();
        line.number.is_none() && (body.ends_with(b"Output:") || is_status())
    };
    let top = &lines[..PREAMBLE_LINES.min(lines.len() / 2)];
    let count = top.iter().rposition(is_tools).map_or(0, |last| last + 1);
    lines[..count].iter_mut().for_each(|line| line.role = Role::Frame);
}
