//! What a tool call does, as far as its name and arguments tell.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::arguments::{
    LONGEST_NAME, MOST_NAMES, is_caption, is_command, is_path, is_program, script_of,
};
use super::bytes::{is_among, name_words, opening};
use super::paths;
use super::programs::act_of_writing;
use super::tool_names::{Hints, act_of_name, any_among};

const SUBMIT_TOOLS: &str = "submit submit_answer submit_patch submit_solution finish final_answer \
    attempt_completion mark_task_complete";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Act {
    /// Plans, notes and `echo`.
    Nothing,
    /// Looks at something and changes nothing.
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
            None => is_among(name, SUBMIT_TOOLS),
        }
    }
}

/// It holds no long argument, so it is cheap to keep. The default is a call of an unknown tool.
#[derive(Clone, Debug, Default)]
pub struct Action {
    acts: u8,
    /// Whether an edit comes after its last check.
    pub ends_edited: bool,
    pub is_shell: bool,
    /// A program that calls other tools, as in Codex's code mode.
    pub is_program: bool,
    /// A shell or a file tool.
    pub is_familiar: bool,
    /// Prints a file. Doubt counts as reading, since that only means less tidying.
    pub reads: bool,
    pub searches: bool,
    pub lists: bool,
    pub diffs: bool,
    /// Runs a program, so the result may report a success or a failure.
    pub runs: bool,
    /// A shell command that numbers the lines it prints.
    pub numbers_lines: bool,
    /// The files that it names.
    pub files: Vec<String>,
    /// What it may show the text of: paths, addresses and ids.
    pub sources: Vec<String>,
    /// The words of its tool's name, and of a command's program and subcommands.
    pub verbs: Vec<String>,
    /// A hash of its tool's name.
    pub tool: u64,
    /// The same for calls that ask for the same thing, such as one page of one file.
    pub key: u64,
    /// The same for scripts that do the same, however they are wrapped. 0 if there is no script.
    pub gist: u64,
    /// Whether it may show less or more than its sources' whole text.
    pub(super) is_paged: bool,
}

impl Action {
    /// `args` holds each string or number in the arguments, under its nearest key.
    pub fn of(tool: &str, args: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Self {
        Self::with_tools(tool, args, &Tools::default())
    }

    pub fn with_tools(
        tool: &str,
        args: &[(impl AsRef<str>, impl AsRef<[u8]>)],
        tools: &Tools,
    ) -> Self {
        let args = Vec::from_iter(args.iter().map(|(key, value)| (key.as_ref(), value.as_ref())));
        let mut action =
            Self { verbs: name_words(tool), tool: xxh3_64(tool.as_bytes()), ..Self::default() };
        let is_web = action.is_named("http https api rest request url web browser");
        let is_file = |&(key, value): &(&str, &[u8])| {
            is_path(key, value) && (!is_web || paths::extension(value).is_some())
        };
        let hints = Hints {
            has_path: args.iter().any(is_file),
            views: args.contains(&("command", b"view")),
        };
        let named = act_of_name(tool, &action.verbs, hints, tools);
        // One tool may stand for many, as in `github(action="get_issue")`.
        for (_, value) in
            args.iter().filter(|(key, _)| matches!(*key, "action" | "method" | "operation")).take(2)
        {
            action.verbs.extend(name_words(&String::from_utf8_lossy(opening(value, 40))));
        }
        action.is_program = args.iter().any(|&(key, value)| is_program(key, value));
        let script = script_of(&args).filter(|_| named == Act::Other);
        for arg @ &(key, value) in args.iter().filter(|(key, _)| !is_caption(key)) {
            // A sum, as a store may hand the keys back in another order.
            action.key = action.key.wrapping_add(xxh3_64_with_seed(value, xxh3_64(key.as_bytes())));
            let text = String::from_utf8_lossy(opening(value, LONGEST_NAME));
            if script.is_some() || is_command(key) {
                action.is_paged |= key.contains("dir") || key == "cwd";
            } else if is_file(arg) {
                action.files.extend((action.files.len() < MOST_NAMES).then(|| text.to_string()));
                action.add_source(&text, false);
            } else if let Some((_, header)) = text.split_once(" File: ") {
                action.add_file(header.lines().next().unwrap_or_default()); // of a patch
            } else {
                action.is_paged = true;
                if matches!(named, Act::Read | Act::Other) && value.len() < LONGEST_NAME {
                    action.add_source(&text, false);
                }
            }
        }
        match script {
            Some(script) => action.read_script(&script, tools),
            None => action.read_name(named, hints.has_path),
        }
        action.key = match &action.sources[..] {
            [path] if action.reads && !action.is_paged => {
                xxh3_64(path.trim_start_matches("./").as_bytes())
            }
            _ => action.key ^ action.tool,
        };
        action
    }

    fn read_script(&mut self, script: &str, tools: &Tools) {
        (self.is_shell, self.is_familiar) = (true, true);
        // An empty command asks a terminal for more output.
        if script.trim().is_empty() {
            self.add(Act::Wait);
            self.runs = true;
        }
        // An argument vector arrives joined, with its script unquoted.
        let bare = ["bash -lc ", "bash -c ", "sh -c "].iter().find_map(|s| script.strip_prefix(s));
        let script = bare.filter(|rest| !rest.starts_with(['\'', '"'])).unwrap_or(script);
        self.add_script(script, tools, 0);
    }

    fn read_name(&mut self, named: Act, has_path: bool) {
        let written = self.files.first().filter(|path| !path.starts_with("/tmp/"));
        self.add(written.filter(|_| named == Act::Edit).map_or(named, |it| act_of_writing(it)));
        let is_terminal = self.is_named("stdin output shell bash terminal");
        self.searches = self.is_named("grep rg") || (has_path && self.is_named("search"));
        self.lists = self.is_named("glob ls") || (has_path && self.is_named("list find tree"));
        self.runs = is_terminal || self.is_named("exec execute run test tests build lint");
        // An editor answers with the lines around its change.
        self.diffs = self.is_named("diff") || named == Act::Edit;
        self.reads = (has_path || self.is_named("read view open cat file files contents blob"))
            && !(self.searches || self.lists || self.changes());
        self.is_familiar = !self.files.is_empty() || is_terminal || self.searches || self.lists;
    }

    pub(super) fn add(&mut self, act: Act) {
        self.acts |= 1 << act as u8;
        self.ends_edited = act == Act::Edit || (self.ends_edited && act != Act::Check);
    }

    /// Notes a word if it looks like a file's path.
    pub(super) fn add_file(&mut self, word: &str) {
        let is_path = paths::extension(word.as_bytes()).is_some() && !word.contains('\n');
        if is_path && word.len() < LONGEST_NAME && self.files.len() < MOST_NAMES {
            self.files.push(word.to_owned());
        }
    }

    pub(super) fn add_source(&mut self, name: &str, is_file: bool) {
        self.reads |= is_file;
        if name.len() < LONGEST_NAME && self.sources.len() < MOST_NAMES {
            self.sources.push(name.to_owned());
        }
    }

    pub fn does(&self, act: Act) -> bool {
        self.acts & 1 << act as u8 != 0
    }

    /// Whether it does `act` and nothing more.
    pub fn only(&self, act: Act) -> bool {
        self.acts | 1 << Act::Nothing as u8 == 1 << act as u8 | 1 << Act::Nothing as u8
    }

    pub fn changes(&self) -> bool {
        self.does(Act::Edit) || self.does(Act::Change)
    }

    /// Whether one of its verbs is in a list that is written with spaces.
    pub fn is_named(&self, list: &str) -> bool {
        any_among(&self.verbs, list)
    }

    /// Whether the result may hold a file's text, which the agent will quote in its edits.
    pub fn shows_file(&self) -> bool {
        self.reads || self.diffs
    }

    /// Whether it names files, and all of them hold source code or its manual.
    pub fn names_only_source(&self) -> bool {
        let is_source = |path: &String| {
            paths::is_source(path) || paths::has_extension(path, "md rst html toml")
        };
        !self.files.is_empty() && self.files.iter().all(is_source)
    }
}

#[cfg(test)]
mod tests;
