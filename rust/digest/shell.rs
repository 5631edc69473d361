//! Reads a shell command just well enough to tell what its output holds.

use super::bytes::{contains, leading, lines};
use super::call::Action;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verb {
    Read,
    Search,
    List,
    Edit,
    Diff,
    Inert,
    Other,
}

#[rustfmt::skip]
fn verb(word: &[u8]) -> Verb {
    match word {
        b"cat" | b"head" | b"tail" | b"sed" | b"nl" | b"awk" | b"less" | b"more" | b"bat" | b"tac"
        | b"zcat" | b"cut" | b"type" | b"Get-Content" | b"get-content" | b"gc" | b"view" | b"show"
        | b"blame" | b"cat-file" => Verb::Read,
        b"grep" | b"egrep" | b"fgrep" | b"rg" | b"ag" | b"ack" => Verb::Search,
        b"ls" | b"find" | b"tree" | b"fd" | b"dir" => Verb::List,
        b"patch" | b"apply_patch" | b"tee" => Verb::Edit,
        b"diff" => Verb::Diff,
        b"cd" | b"echo" | b"printf" | b"pwd" | b"wc" | b"git" | b"true" | [b'0'..=b'9' | b'#', ..]
        | [] => Verb::Inert,
        _ => Verb::Other,
    }
}

pub fn add_command(command: &[u8], action: &mut Action) {
    // What an inline script does.
    let has = |needles: &[&str]| needles.iter().any(|needle| contains(command, needle));
    action.reads |= has(&[".read(", ".readlines(", "read_text(", "readFile", "in open(", "$(<"]);
    action.edits |= has(&[".write(", "write_text("]);

    let mut lines = lines(command);
    while let Some(line) = lines.next() {
        for pipeline in line.split(|byte| b";&".contains(byte)) {
            let mut piped = false;
            for stage in pipeline.split(|&byte| byte == b'|') {
                add_stage(stage, piped, action);
                piped = !stage.is_empty(); // `||` is no pipe
            }
        }
        if let Some(delimiter) = data_delimiter(line) {
            lines.find(|line| line.trim_ascii() == delimiter);
        }
    }
}

/// What ends the here-document that this line opens, unless a shell is going to run it.
fn data_delimiter(line: &[u8]) -> Option<&[u8]> {
    let rest = &line[line.windows(2).position(|pair| pair == b"<<")? + 2..];
    let rest = &rest[leading(rest, |byte| b" -'\"".contains(byte))..];
    let delimiter = &rest[..leading(rest, |&byte| byte.is_ascii_alphabetic() || byte == b'_')];
    (!delimiter.is_empty() && !contains(line, "sh ")).then_some(delimiter)
}

/// A verb counts anywhere in a stage, so that `sudo`, `ssh` and `bash -c` need no parsing.
fn add_stage(stage: &[u8], piped: bool, action: &mut Action) {
    let mut words = stage
        .split(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'"' | b'\'' | b'(' | b'`'))
        .filter(|word| !word.is_empty())
        .map(|word| word.strip_prefix(b"/usr").unwrap_or(word))
        .map(|word| word.strip_prefix(b"/bin/").unwrap_or(word))
        .peekable();
    let first = words.peek().copied().unwrap_or_default();
    action.edits |= verb(first) == Verb::Edit;
    action.lists |= !piped && verb(first) == Verb::List;
    action.runs |= !piped && verb(first) == Verb::Other;

    let redirects = stage.contains(&b'>');
    let only_filters = piped && first != b"xargs";
    while let Some(word) = words.next() {
        match (word, words.peek().copied().unwrap_or_default()) {
            (b"sed", [b'-', b'i', ..]) | (b"cat", [b'>', ..]) => action.edits = true,
            (b"cat", [b'<', b'<', ..]) => action.edits |= redirects,
            (b"nl", _) | (b"cat", b"-n" | b"-b") => {
                action.numbers_lines = true;
                action.reads |= !only_filters;
            }
            _ if only_filters => {}
            _ => match verb(word) {
                Verb::Read => action.reads = true,
                Verb::Search => action.searches = true,
                Verb::Diff => action.diffs = true,
                _ => {}
            },
        }
    }
}
