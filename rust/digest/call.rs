//! What a tool call does, as far as its name and arguments tell.

use memchr::memmem;

use super::bytes::contains;

const COMMAND_KEYS: &[&str] = &["command", "cmd", "commands", "script", "keystrokes", "code"];
const READERS: &[&str] = &[
    "cat",
    "head",
    "tail",
    "sed",
    "nl",
    "awk",
    "less",
    "more",
    "bat",
    "tac",
    "zcat",
    "cut",
    "type",
    "get-content",
    "gc",
    "view",
    "show",
    "blame",
    "cat-file",
];
const SEARCHERS: &[&str] = &["grep", "egrep", "fgrep", "rg", "ag", "ack", "search"];
const LISTERS: &[&str] = &["ls", "find", "tree", "fd", "glob", "list", "dir"];
const EDITORS: &[&str] =
    &["edit", "editor", "multiedit", "write", "patch", "replace", "insert", "tee", "apply_patch"];
const INERT: &[&str] = &["cd", "echo", "printf", "pwd", "wc", "git", "true", "diff"];

/// Doubt counts as reading a file, since that only means less tidying.
#[derive(Clone, Copy, Default)]
pub struct Action {
    pub shell: bool,
    pub reads: bool,
    pub searches: bool,
    pub lists: bool,
    pub edits: bool,
    pub diffs: bool,
    /// Runs a program, so the result may report a success or a failure.
    pub runs: bool,
    /// A shell command that numbers the lines it prints.
    pub numbers_lines: bool,
    pub names_json_file: bool,
}

impl Action {
    pub fn of(tool: &str, args: &[(String, Vec<u8>)]) -> Self {
        let mut action = Self::default();
        let name = name_parts(tool);
        let named = |verbs: &[&str]| name.iter().any(|part| verbs.contains(&part.as_str()));
        let has_path = args.iter().any(|(key, value)| is_path(key, value));
        let mut viewing = false;
        for (key, value) in args {
            if is_command(key) && has_path && !value.contains(&b' ') && named(EDITORS) {
                viewing = value == b"view"; // an editor's subcommand
            } else if is_command(key) {
                action.add_command(value);
            }
            if is_command(key) || is_path(key, value) {
                action.names_json_file |= contains(value, "json") || contains(value, ".ipynb");
            }
        }
        if !action.shell {
            action.searches = named(SEARCHERS) && (has_path || named(&["grep", "rg"]));
            action.lists = named(LISTERS) && (has_path || named(&["glob", "ls"]));
            action.runs =
                named(&["stdin", "output", "shell", "bash", "exec", "run", "test", "tests"]);
            action.edits = named(EDITORS) && !viewing && !action.runs;
            action.diffs = named(&["diff"]);
            let reader =
                named(&["read", "view", "open", "cat", "file", "files", "contents", "blob"]);
            action.reads =
                (reader || has_path) && !(action.searches || action.lists || action.edits);
        }
        action
    }

    /// Whether the result may hold a file's text, which the agent will quote in its edits.
    pub fn shows_file(self) -> bool {
        self.reads || self.diffs || (self.edits && !self.shell)
    }

    /// A tool unlike those of a coding agent, on which the scorer has little experience.
    pub fn is_unfamiliar(self) -> bool {
        !(self.shell || self.shows_file() || self.searches || self.lists || self.runs)
    }

    fn add_command(&mut self, command: &[u8]) {
        self.shell = true;
        let has = |needle| contains(command, needle);
        self.reads |= has(".read(") || has(".readlines(") || has("read_text(") || has("readFile");
        self.reads |= has("in open(") || has("$(<");
        self.edits |= has(".write(") || has("write_text(");
        let command = String::from_utf8_lossy(command).to_ascii_lowercase();
        for pipeline in command.split(['\n', ';', '&']).flat_map(|part| part.split("||")) {
            for (position, stage) in pipeline.split('|').enumerate() {
                self.add_stage(stage, position > 0);
            }
        }
    }

    /// A verb counts anywhere in a stage, so that `sudo`, `ssh` and `bash -c` need no parsing.
    fn add_stage(&mut self, stage: &str, piped: bool) {
        let mut words = stage
            .split([' ', '\t', '"', '\'', '(', '`'])
            .filter(|word| !word.is_empty())
            .map(|word| word.rsplit_once("bin/").map_or(word, |(_, name)| name))
            .peekable();
        let first = words.peek().copied().unwrap_or("true");
        let filters = piped && first != "xargs";
        while let Some(word) = words.next() {
            let next = words.peek().copied().unwrap_or("");
            self.numbers_lines |= word == "nl" || (word == "cat" && matches!(next, "-n" | "-b"));
            let writes = (word == "sed" && next.starts_with("-i"))
                || (word == "cat" && next.starts_with(['>', '<']) && stage.contains('>'));
            self.edits |= writes || (word == first && EDITORS.contains(&word));
            if !filters && !writes {
                self.reads |= READERS.contains(&word);
                self.searches |= SEARCHERS.contains(&word);
                self.diffs |= word == "diff";
            }
        }
        if !piped {
            self.lists |= LISTERS.contains(&first);
            let known = [READERS, SEARCHERS, LISTERS, INERT].iter().any(|set| set.contains(&first));
            self.runs |= !known && !first.starts_with(|c: char| c.is_ascii_digit());
        }
    }
}

/// The names of the files that a call is about, without their directories.
pub fn subjects(args: &[(String, Vec<u8>)]) -> impl Iterator<Item = &[u8]> {
    const MOST: usize = 4;
    const OPENING_BYTES: usize = 400;
    let texts = args.iter().filter_map(|(key, value)| {
        let opening = &value[..value.len().min(OPENING_BYTES)];
        if is_command(key) || is_path(key, value) {
            return Some(opening);
        }
        let header = &opening[memmem::find(opening, b" File: ")?..]; // of a patch
        header.split(|&byte| byte == b'\n').next()
    });
    texts.flat_map(file_names).take(MOST)
}

/// Whatever looks like `name.ext`.
pub fn file_names(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
    text.split(move |byte| !in_name(byte)).filter_map(|word| {
        let word = word.strip_suffix(b".").unwrap_or(word);
        let dot = word.iter().rposition(|&byte| byte == b'.')?;
        let extension = &word[dot + 1..];
        let plausible = (1..=4).contains(&extension.len()) && extension[0].is_ascii_alphabetic();
        (dot > 0 && plausible).then_some(word)
    })
}

fn is_command(key: &str) -> bool {
    COMMAND_KEYS.contains(&key)
}

fn is_path(key: &str, value: &[u8]) -> bool {
    let key = key.to_ascii_lowercase();
    let lone_name = || {
        let name = value.rsplit(|&byte| byte == b'/').next().unwrap_or(value);
        let is_address = value.contains(&b'@') || value.starts_with(b"http");
        !is_address && file_names(name).next() == Some(name) && !value.contains(&b' ')
    };
    key.contains("path")
        || (key.contains("file") && !key.contains("profile"))
        || value.starts_with(b"file:")
        || (value.len() < 256 && !is_command(&key) && lone_name())
}

/// `readFile` and `fs.read_file` both hold `read` and `file`.
fn name_parts(tool: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for letter in tool.chars() {
        if after_lower && letter.is_ascii_uppercase() {
            spaced.push(' ');
        }
        after_lower = letter.is_ascii_lowercase();
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
