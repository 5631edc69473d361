//! Finds the lines that say which record a line belongs to, where the record's first does not.

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::{Line, Role};
use crate::tools::bytes::{leading, opening, starts_with_any};

/// How many levels down in a record its name may stand.
const DEEPEST_LABEL: usize = 3;
const LONGEST_LABEL: usize = 160;
const LONGEST_PARAGRAPH: usize = 30;

/// `opens_record` marks the lines that open one by their place. An item of a list does too.
pub fn find(text: &[u8], lines: &mut [Line], opens_record: &[bool]) {
    let is_item = |line: &Line| starts_with_any(line.body(text), &["{", "[{", "-", "<"]);
    let mut copies = FxHashMap::<u64, u32>::default();
    for line in lines.iter().filter(|line| line.body.len() <= LONGEST_LABEL) {
        *copies.entry(xxh3_64(line.body(text))).or_default() += 1;
    }
    let is_unique = |line: &Line| copies.get(&xxh3_64(line.body(text))) == Some(&1);
    for index in 0..lines.len() {
        let mut above = std::iter::successors(lines[index].parent, |&it| lines[it as usize].parent)
            .map(|it| it as usize)
            .take(DEEPEST_LABEL);
        let Some(opener) = above.find(|&it| opens_record[it] || is_item(&lines[it])) else {
            continue;
        };
        let (line, record) = (&lines[index], &lines[opener]);
        // An opening such as `{` or `kind: Pod` is the same in each record.
        let is_anonymous = || record.body.len() <= LONGEST_LABEL && !is_unique(record);
        let tells_apart = || record.labels[0].is_none() && is_anonymous() && is_unique(line);
        if record.labels[1].is_none() && (names_record(line.body(text)) || tells_apart()) {
            add_label(&mut lines[opener], index);
        }
    }
    label_paragraphs(text, lines);
}

/// A passage may name its source in any of its lines, such as the last.
fn label_paragraphs(text: &[u8], lines: &mut [Line]) {
    let mut start = 0;
    for paragraph in lines.split_mut(|line| line.role == Role::Blank) {
        let is_label = |line: &Line| {
            line.indent == 0
                && !line.is_piece
                && line.body.len() <= LONGEST_LABEL
                && names_record(line.body(text))
        };
        let short = if paragraph.len() <= LONGEST_PARAGRAPH { &*paragraph } else { &[] };
        let mut labels = (0..short.len()).filter(|&at| is_label(&short[at]));
        if let (Some(label), None) = (labels.next(), labels.next()) {
            let is_content = |line: &&mut Line| line.role != Role::Frame;
            paragraph.iter_mut().filter(is_content).for_each(|line| add_label(line, start + label));
        }
        start += paragraph.len() + 1;
    }
}

fn add_label(line: &mut Line, label: usize) {
    if let Some(free) = line.labels.iter_mut().find(|it| it.is_none()) {
        *free = Some(label as u32);
    }
}

fn names_record(body: &[u8]) -> bool {
    const KEYS: &[&str] = &[
        "name", "id", "title", "source", "url", "path", "file", "heading", "key", "from", "author",
        "subject", "number", "document", "quelle", "fuente",
    ];
    let keys = opening(body, 200).split(|byte| matches!(byte, b',' | b'{')).map(|field| {
        let field = &field[leading(field, |byte| !byte.is_ascii_alphabetic())..];
        field.split_at(leading(field, |byte| byte.is_ascii_alphabetic() || *byte == b'_'))
    });
    keys.filter(|(_, rest)| starts_with_any(rest, &[":", "\":", "':", ">", " \"", " ="])).any(
        |(key, _)| {
            let last = key.rsplit(|&byte| byte == b'_').next().unwrap_or(key);
            KEYS.iter().any(|known| last.eq_ignore_ascii_case(known.as_bytes()))
        },
    )
}
