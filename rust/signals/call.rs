//! A tool call: its fingerprint, its words and what it does.

use std::sync::OnceLock;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{Words, ends, head, quote};
use crate::text::Text;
pub(super) use crate::tools::Act;
use crate::tools::{Action, Tools, is_caption, is_command};

const SCRIPT_END_CHARS: usize = 16 * 1024;
const WORDED_BYTES: usize = 600;

/// One string or number among a call's arguments, under the key nearest to it.
#[derive(Clone, Copy)]
pub struct Argument<'a> {
    pub key: &'a str,
    pub value: Text<'a>,
}

#[derive(Clone, Debug, Default)]
pub struct Call {
    pub(super) fingerprint: u64,
    /// The same for commands that make the same change, however they are wrapped.
    pub(super) gist: u64,
    /// The same for calls that differ only in their numbers, as in paging.
    pub(super) shape: u64,
    /// The start of its arguments. Their words are needed only where two results are the same.
    said: Vec<u8>,
    words: OnceLock<Words>,
    pub(super) label: String,
    /// The label without the data in it: no here-document, and no argument but a file's path.
    pub(super) outline: String,
    pub(super) action: Action,
}

impl Call {
    pub fn new(name: &str, arguments: &mut [Argument<'_>], tools: &Tools) -> Self {
        arguments.sort_by_key(|argument| (!is_subject(argument.key), argument.key));
        let texts = arguments.iter().map(|it| (it.key, ends(it.value, SCRIPT_END_CHARS)));
        let action = Action::with_tools(name, &Vec::from_iter(texts), tools);
        let mut call = Self { fingerprint: action.tool, action, ..Self::default() };
        let (mut said, mut script) = (Vec::new(), Vec::new());
        let (mut label, mut outline) = (name.as_bytes().to_vec(), name.as_bytes().to_vec());
        for Argument { key, value } in &*arguments {
            if call.action.is_shell && is_caption(key) {
                continue;
            }
            call.mix(key, *value);
            if said.len() < WORDED_BYTES {
                let start = head(*value, WORDED_BYTES);
                for part in [b" ", key.as_bytes(), b"=", &start] {
                    label.extend_from_slice(part);
                }
                let shown = if is_path(key) { &start[..] } else { b"..." };
                for part in [b" ", key.as_bytes(), b"=", shown] {
                    outline.extend_from_slice(part);
                }
                said.extend_from_slice(&start);
                said.push(b' ');
            }
            if is_command(key) && script.len() < WORDED_BYTES {
                script.extend_from_slice(&head(*value, WORDED_BYTES));
                script.push(b' ');
            }
        }
        let is_read_whole = arguments.iter().all(|it| it.value.len() < SCRIPT_END_CHARS);
        let is_change = call.action.is_shell && call.changes() && is_read_whole;
        call.gist = if is_change { call.action.gist } else { call.fingerprint };
        if call.action.is_shell && !script.is_empty() {
            call.label = quote(&script);
            call.outline = call.label.lines().next().unwrap_or_default().to_owned();
        } else {
            (call.label, call.outline) = (quote(&label), quote(&outline));
        }
        call.said = said.clone();
        said.retain(|byte| !byte.is_ascii_digit());
        call.shape = xxh3_64_with_seed(&said, xxh3_64(name.as_bytes()));
        call
    }

    fn mix(&mut self, key: &str, value: Text<'_>) {
        let seed = self.fingerprint.rotate_left(1) ^ value.hash();
        self.fingerprint = xxh3_64_with_seed(key.as_bytes(), seed);
    }

    pub(super) fn does(&self, act: Act) -> bool {
        self.action.does(act)
    }

    pub(super) fn only(&self, act: Act) -> bool {
        self.action.only(act)
    }

    pub(super) fn changes(&self) -> bool {
        self.action.changes()
    }

    pub(super) fn words(&self) -> &Words {
        self.words.get_or_init(|| Words::all(&self.said))
    }

    pub(super) fn names_same_files(&self, other: &Self) -> bool {
        files(&self.said) == files(&other.said)
    }

    pub(super) fn resembles(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint || self.words().overlap(other.words()) > 0.3
    }
}

/// Arguments that say most about a call, and so come first in its label.
fn is_subject(key: &str) -> bool {
    is_command(key) || is_path(key) || matches!(key, "pattern" | "query" | "url")
}

fn is_path(key: &str) -> bool {
    matches!(key, "path" | "file_path" | "file")
}

fn files(said: &[u8]) -> u64 {
    let is_file = |name: &&[u8]| {
        let extension = name.iter().rev().take_while(|byte| byte.is_ascii_lowercase()).count();
        (1..=4).contains(&extension) && name[..name.len() - extension].ends_with(b".")
    };
    let paths = said.split(|byte| b" \n'\";".contains(byte)).filter(is_file);
    paths.map(|path| xxh3_64(path.strip_prefix(b"./").unwrap_or(path))).fold(0, u64::wrapping_add)
}
