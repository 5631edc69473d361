//! A tool call: its fingerprint, its words and what it does.

use std::sync::OnceLock;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{Words, ends, head, quote, shell, tail};
use crate::text::Text;

const SCRIPT_END_CHARS: usize = 16 * 1024;
const WORDED_BYTES: usize = 600;
const SUBMIT_TOOLS: [&str; 8] = [
    "submit",
    "submit_answer",
    "submit_patch",
    "submit_solution",
    "finish",
    "final_answer",
    "attempt_completion",
    "mark_task_complete",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Act {
    /// Plans, notes and `echo`.
    Nothing,
    Read,
    Wait,
    /// Changes something that no test needs to follow, as an install does.
    Change,
    Edit,
    /// Runs tests or the code itself.
    Check,
    Submit,
    Other,
}

/// The user's own names for the tools that verify and submit. `None` leaves it to their look.
#[derive(Clone, Debug, Default)]
pub struct Tools {
    pub verify: Option<Vec<String>>,
    pub submit: Option<Vec<String>>,
}

impl Tools {
    pub(super) fn names_as_check(&self, name: &str) -> bool {
        self.verify.iter().flatten().any(|tool| tool == name)
    }

    pub(super) fn submits(&self, name: &str) -> bool {
        match &self.submit {
            Some(tools) => tools.iter().any(|tool| tool == name),
            None => SUBMIT_TOOLS.contains(&name),
        }
    }
}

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
    pub(super) is_shell: bool,
    acts: u8,
    /// Whether an edit comes after its last check.
    pub(super) ends_edited: bool,
}

impl Call {
    pub fn new(name: &str, arguments: &mut [Argument<'_>], tools: &Tools) -> Self {
        arguments.sort_by_key(|argument| (!is_subject(argument.key), argument.key));
        let mut call = Self { fingerprint: xxh3_64(name.as_bytes()), ..Self::default() };
        let (mut said, mut script) = (Vec::new(), None::<Vec<u8>>);
        let (mut label, mut outline) = (name.as_bytes().to_vec(), name.as_bytes().to_vec());
        let named = act_of_name(name, arguments, tools);
        for Argument { key, value } in arguments {
            // A caption changes from one attempt to the next while the call stays the same.
            if script.is_some() && matches!(*key, "description" | "explanation" | "thought") {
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
            if is_command(key) && named == Act::Other {
                let script = script.get_or_insert_default();
                if script.len() < SCRIPT_END_CHARS {
                    script.extend_from_slice(&ends(*value, SCRIPT_END_CHARS));
                    script.push(b' ');
                }
            }
        }
        (call.gist, call.is_shell) = (call.fingerprint, script.is_some());
        if let Some(script) = script {
            call.label = quote(&script);
            call.outline = call.label.lines().next().unwrap_or_default().to_owned();
            call.read_script(&String::from_utf8_lossy(&script), tools);
        } else {
            (call.label, call.outline) = (quote(&label), quote(&outline));
            call.add(named);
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

    fn read_script(&mut self, script: &str, tools: &Tools) {
        // An empty command asks a terminal for more output.
        if script.trim().is_empty() {
            self.add(Act::Wait);
        }
        // An argument vector arrives joined, with its script unquoted.
        let bare = ["bash -lc ", "bash -c ", "sh -c "].iter().find_map(|s| script.strip_prefix(s));
        let script = bare.filter(|rest| !rest.starts_with(['\'', '"'])).unwrap_or(script);
        let gist = shell::acts(script, tools, &mut |act| self.add(act));
        if self.changes() && script.len() < SCRIPT_END_CHARS {
            self.gist = gist;
        }
    }

    fn add(&mut self, act: Act) {
        self.acts |= 1 << act as u8;
        self.ends_edited = act == Act::Edit || (self.ends_edited && act != Act::Check);
    }

    pub(super) fn does(&self, act: Act) -> bool {
        self.acts & 1 << act as u8 != 0
    }

    /// Whether it does `act` and nothing more.
    pub(super) fn only(&self, act: Act) -> bool {
        self.acts | 1 << Act::Nothing as u8 == 1 << act as u8 | 1 << Act::Nothing as u8
    }

    pub(super) fn changes(&self) -> bool {
        self.does(Act::Edit) || self.does(Act::Change)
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

fn is_command(key: &str) -> bool {
    matches!(key, "command" | "commands" | "cmd" | "keystrokes" | "chars")
}

/// Arguments that say most about a call, and so come first in its label.
fn is_subject(key: &str) -> bool {
    is_command(key) || is_path(key) || matches!(key, "pattern" | "query" | "url")
}

/// Whether a file is for people to read, so that no test needs to follow a change to it.
pub(super) fn is_prose(path: &[u8]) -> bool {
    [".md", ".rst", ".log"].iter().any(|suffix| path.ends_with(suffix.as_bytes()))
}

/// Whether a tool of this name may be able to check the work. A shell is known only by its calls,
/// so any tool whose name does not say what it does may be one.
pub fn may_check(name: &str, tools: &Tools) -> bool {
    matches!(act_of_name(name, &[], tools), Act::Check | Act::Other)
}

fn is_path(key: &str) -> bool {
    matches!(key, "path" | "file_path" | "file")
}

/// A tool's name is read from its first word that is a known verb.
fn act_of_name(name: &str, arguments: &[Argument<'_>], tools: &Tools) -> Act {
    if tools.submits(name) {
        return Act::Submit;
    }
    if tools.names_as_check(name) {
        return Act::Check;
    }
    let mut spaced = String::with_capacity(name.len() + 4);
    for (previous, letter) in " ".chars().chain(name.chars()).zip(name.chars()) {
        if letter.is_uppercase() && previous.is_lowercase() {
            spaced.push('_');
        }
        spaced.push(letter.to_ascii_lowercase());
    }
    let words = || spaced.split(['_', '-', '.']);
    let has = |wanted: &[&str]| words().any(|word| wanted.contains(&word));
    let given = |key: &str, value: &[u8]| {
        arguments.iter().any(|found| found.key == key && *head(found.value, 8) == *value)
    };
    if has(&["todo", "todos", "think", "noop"]) || spaced == "update_plan" {
        return Act::Nothing;
    }
    if has(&["stdin", "shell", "bash", "terminal"]) {
        return Act::Other;
    }
    let on_files = has(&["file", "files"]) || words().count() == 1;
    // `edit_contact` changes a record, which no test would check.
    let on_code = || {
        on_files
            || has(&["apply", "str", "multi", "code", "editor", "lines", "notebook", "symbol"])
            || arguments
                .iter()
                .any(|found| found.key.contains("path") || found.key.contains("file"))
    };
    let edit = || {
        let path = arguments.iter().find(|found| is_path(found.key));
        if path.is_some_and(|path| is_prose(&tail(path.value, 8))) {
            Act::Change
        } else {
            Act::Edit
        }
    };
    let verb = words().find_map(|word| match word {
        "sleep" | "wait" | "poll" => Some(Act::Wait),
        "read" | "view" | "open" | "cat" | "get" | "list" | "ls" | "find" | "search" | "grep"
        | "glob" | "fetch" | "lookup" | "show" => Some(Act::Read),
        "edit" | "editor" | "replace" | "patch" if given("command", b"view") => Some(Act::Read),
        "edit" | "editor" | "replace" | "patch" if on_code() => Some(edit()),
        "write" | "create" | "insert" | "update" | "append" | "save" if on_files => Some(edit()),
        "edit" | "editor" | "replace" | "patch" | "write" | "create" | "insert" | "update"
        | "append" | "save" | "delete" | "remove" | "add" | "set" | "move" | "rename" | "send"
        | "install" => Some(Act::Change),
        "test" | "tests" | "pytest" | "verify" if tools.verify.is_none() => Some(Act::Check),
        _ => None,
    });
    verb.unwrap_or(Act::Other)
}

fn files(said: &[u8]) -> u64 {
    let is_file = |name: &&[u8]| {
        let extension = name.iter().rev().take_while(|byte| byte.is_ascii_lowercase()).count();
        (1..=4).contains(&extension) && name[..name.len() - extension].ends_with(b".")
    };
    let paths = said.split(|byte| b" \n'\";".contains(byte)).filter(is_file);
    paths.map(|path| xxh3_64(path.strip_prefix(b"./").unwrap_or(path))).fold(0, u64::wrapping_add)
}
