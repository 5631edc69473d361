//! What a tool that is no shell does, judged from its name.

use super::action::{Act, Tools};
use super::bytes::{is_among, name_words};

/// What a call's arguments add to its tool's name.
#[derive(Clone, Copy, Default)]
pub(super) struct Hints {
    pub has_path: bool,
    /// An editor's subcommand only shows the file.
    pub views: bool,
}

/// Whether a tool of this name may be able to check the work. A shell is known only by its calls,
/// so any tool whose name does not say what it does may be one.
pub fn may_check(name: &str, tools: &Tools) -> bool {
    matches!(act_of_name(name, &name_words(name), Hints::default(), tools), Act::Check | Act::Other)
}

pub(super) fn any_among(words: &[String], list: &str) -> bool {
    words.iter().any(|word| is_among(word, list))
}

/// A tool's name is read from its first word that is a known verb.
pub(super) fn act_of_name(name: &str, words: &[String], hints: Hints, tools: &Tools) -> Act {
    let has = |list: &str| any_among(words, list);
    if tools.submits(name) {
        return Act::Submit;
    } else if tools.names_as_check(name) {
        return Act::Check;
    } else if has("todo todos tracker planning think noop") || words == ["update", "plan"] {
        return Act::Nothing;
    } else if has("stdin shell bash terminal") {
        return Act::Other;
    }
    if hints.views && hints.has_path {
        return Act::Read;
    }
    let on_files = has("file files") || words.len() == 1;
    // `edit_contact` changes a record, which no test would check.
    let on_code =
        || on_files || hints.has_path || has("apply str multi code editor lines notebook symbol");
    let verb = words.iter().find_map(|word| match word.as_str() {
        "sleep" | "wait" | "poll" => Some(Act::Wait),
        "read" | "view" | "open" | "cat" | "get" | "list" | "ls" | "find" | "search" | "grep"
        | "glob" | "fetch" | "lookup" | "show" => Some(Act::Read),
        "edit" | "editor" | "replace" | "patch" if hints.views => Some(Act::Read),
        "edit" | "editor" | "multiedit" | "replace" | "patch" if on_code() => Some(Act::Edit),
        "write" | "create" | "insert" | "update" | "append" | "save" if on_files => Some(Act::Edit),
        "edit" | "editor" | "replace" | "patch" | "write" | "create" | "insert" | "update"
        | "append" | "save" | "delete" | "remove" | "add" | "set" | "move" | "rename" | "send"
        | "install" => Some(Act::Change),
        "test" | "tests" | "pytest" | "verify" if tools.verify.is_none() => Some(Act::Check),
        _ => None,
    });
    verb.unwrap_or(Act::Other)
}
