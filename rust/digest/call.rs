//! What a tool call does, as far as its name and arguments tell.

use memchr::{memchr_iter, memmem};

use super::bytes::{contains, leading};
use super::shell;

const EDITORS: &[&str] = &["edit", "editor", "multiedit", "write", "patch", "replace", "insert"];
const READERS: &[&str] = &["read", "view", "open", "cat", "file", "files", "contents", "blob"];
#[rustfmt::skip]
const SOURCE: &[&str] = &[
    "py", "pyi", "js", "jsx", "ts", "tsx", "rs", "go", "c", "h", "cc", "cpp", "hpp", "cs", "java",
    "kt", "rb", "php", "swift", "scala", "sh", "sql", "css", "html", "md", "rst", "toml", "R",
];

/// Doubt counts as reading a file, since that only means less tidying.
#[derive(Clone, Copy, Default)]
pub struct Action {
    /// A shell or a file tool, as in the runs that the scorer learned from.
    pub familiar: bool,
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
    /// Every file that it names holds source code.
    pub names_source_files: bool,
}

impl Action {
    pub fn of(tool: &str, args: &[(String, Vec<u8>)]) -> Self {
        let mut action = Self::default();
        let name = name_parts(tool);
        let named = |verbs: &[&str]| name.iter().any(|part| verbs.contains(&part.as_str()));
        let has_path = args.iter().any(|(key, value)| is_path(key, value));
        let mut viewing = false;
        for (key, value) in args {
            if !is_command(key, value) {
                action.names_json_file |= is_path(key, value) && names_json_file(value);
            } else if has_path && !value.contains(&b' ') && named(EDITORS) {
                viewing = value == b"view"; // an editor's subcommand
            } else {
                action.shell = true;
                action.names_json_file |= names_json_file(value);
                shell::add_command(value, &mut action);
            }
        }
        let extensions: Vec<_> = subjects(args).filter_map(extension).collect();
        let is_source = |found: &&[u8]| SOURCE.iter().any(|known| known.as_bytes() == *found);
        action.names_source_files = !extensions.is_empty() && extensions.iter().all(is_source);
        if action.shell {
            action.familiar = true;
            return action;
        }
        let is_terminal = named(&["stdin", "output", "shell", "bash", "terminal"]);
        action.searches = named(&["grep", "rg"]) || (has_path && named(&["search"]));
        action.lists = named(&["glob", "ls"]) || (has_path && named(&["list", "find", "tree"]));
        action.runs = is_terminal || named(&["exec", "execute", "run", "test", "tests"]);
        action.edits = named(EDITORS) && !viewing && !action.runs;
        action.diffs = named(&["diff"]);
        let is_other_file_tool = action.searches || action.lists || action.edits;
        action.reads = (has_path || named(READERS)) && !is_other_file_tool;
        action.familiar =
            has_path || is_terminal || action.searches || action.lists || !extensions.is_empty();
        action
    }

    /// Whether the result may hold a file's text, which the agent will quote in its edits.
    pub fn shows_file(self) -> bool {
        self.reads || self.diffs || (self.edits && !self.shell)
    }
}

/// The names of the files that a call is about, without their directories.
pub fn subjects(args: &[(String, Vec<u8>)]) -> impl Iterator<Item = &[u8]> {
    const MOST: usize = 4;
    const OPENING_BYTES: usize = 400;
    let texts = args.iter().filter_map(|(key, value)| {
        let opening = &value[..value.len().min(OPENING_BYTES)];
        if is_command(key, value) || is_path(key, value) {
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
    let mut end = 0;
    memchr_iter(b'.', text).filter_map(move |dot| {
        if dot < end {
            return None;
        }
        let start = dot - text[..dot].iter().rev().take_while(|byte| in_name(byte)).count();
        end = dot + leading(&text[dot..], in_name);
        let word = text[start..end].strip_suffix(b".").unwrap_or(&text[start..end]);
        extension(word).map(|_| word)
    })
}

pub fn is_file_name(path: &[u8]) -> bool {
    extension(path).is_some()
}

fn extension(path: &[u8]) -> Option<&[u8]> {
    let length = path.iter().rev().take(6).position(|byte| !byte.is_ascii_alphanumeric())?;
    let (stem, extension) = path.split_at(path.len() - length);
    let is_plausible =
        stem.len() > 1 && stem.ends_with(b".") && extension.first()?.is_ascii_alphabetic();
    is_plausible.then_some(extension)
}

fn is_command(key: &str, value: &[u8]) -> bool {
    matches!(key, "command" | "cmd" | "commands" | "keystrokes")
        || (matches!(key, "script" | "code") && value.iter().any(|byte| b" (".contains(byte)))
}

fn is_path(key: &str, value: &[u8]) -> bool {
    let key = key.to_ascii_lowercase();
    let is_domain = |ending: &[u8]| matches!(ending, b"com" | b"org" | b"net" | b"io");
    let is_lone_file = || {
        extension(value).is_some_and(|ending| !is_domain(ending))
            && !value.starts_with(b"http")
            && !value.iter().any(|byte| b" @".contains(byte))
    };
    key.contains("path")
        || (key.contains("file") && !key.contains("profile"))
        || value.starts_with(b"file:")
        || (is_lone_file() && !is_command(&key, value))
}

fn names_json_file(text: &[u8]) -> bool {
    contains(text, ".json") || contains(text, ".ipynb")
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
