//! What a shell script does, judged from the programs that it starts.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::action::{Act, Action, Tools};
use super::bytes::{contains, is_among};
use super::paths::{self, base_name};
use super::shell::{Command, for_each_command, unwrapped};

/// What mini-swe-agent and its descendants print to hand in their work.
const SUBMIT_MARKER: &str = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT";
const DEEPEST_NESTING: usize = 4;

/// What a command prints.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Prints {
    Nothing,
    File,
    Hits,
    Listing,
    Diff,
    /// Whatever a program has to say.
    Output,
}

impl Action {
    pub(super) fn add_script(&mut self, script: &str, tools: &Tools, depth: usize) {
        for_each_command(script, &mut |command| {
            let words = unwrapped(&command.words);
            if !matches!(words, ["cat"] | ["cd", "."]) {
                words.iter().chain(&command.output).for_each(|word| self.mix_gist(word));
            }
            self.mix_gist(command.here_document);
            match words {
                [] => command.input.into_iter().for_each(|path| self.add_source(path, true)),
                _ => self.add_command(command, words, tools, depth),
            }
        });
    }

    fn mix_gist(&mut self, text: &str) {
        if !text.is_empty() {
            self.gist = xxh3_64_with_seed(text.as_bytes(), self.gist);
        }
    }

    fn add_command(&mut self, command: &Command<'_>, words: &[&str], tools: &Tools, depth: usize) {
        let program = base_name(words[0]);
        if depth < DEEPEST_NESTING {
            if let Some(script) = inner_script(program, words, command.here_document) {
                return self.add_script(script, tools, depth + 1);
            }
            if let Some(inner) = inner_command(program, words) {
                words.iter().for_each(|word| self.add_file(word));
                return self.add_command(command, inner, tools, depth + 1);
            }
        }
        let (act, mut prints) = classify(program, words, command);
        self.add(match act {
            _ if tools.submits(program) || words == ["echo", SUBMIT_MARKER] => Act::Submit,
            _ if tools.names_as_check(program) => Act::Check,
            act => act,
        });
        let operands = || words[1..].iter().chain(&command.input).filter(|w| !w.starts_with('-'));
        operands().chain(&command.output).for_each(|word| self.add_file(word));
        self.numbers_lines |= program == "nl" || matches!(words, ["cat", "-n" | "-b", ..]);
        self.is_paged |= words[0] != "cat" || command.is_piped;
        let takes_names = command.words.first() == Some(&"xargs");
        if command.is_piped && !takes_names && act == Act::Read {
            prints = Prints::Nothing; // it only filters
        }
        match prints {
            Prints::Nothing => {}
            Prints::File => {
                operands().for_each(|word| self.add_source(word, true));
                // The names come from elsewhere in the script: a loop, or `find`.
                if takes_names || operands().any(|word| word.starts_with(['$', '{'])) {
                    self.files.clone().iter().for_each(|path| self.add_source(path, true));
                }
                self.reads = true;
            }
            Prints::Hits => self.searches = true,
            Prints::Listing => self.lists = true,
            Prints::Diff => self.diffs = true,
            Prints::Output => {
                self.runs = true;
                self.add_inline_code(command, words);
                if act == Act::Other {
                    self.add_verbs(program, words);
                    operands().for_each(|word| self.add_source(word, false));
                }
            }
        }
    }

    /// As `gh`, `issue` and `view`, which say what a tool's name would.
    fn add_verbs(&mut self, program: &str, words: &[&str]) {
        let is_verb = |word: &&&str| word.bytes().all(|byte| byte.is_ascii_lowercase());
        let verbs = words[1..].iter().take(3).take_while(is_verb);
        if self.verbs.len() < 16 {
            self.verbs.extend([&program].into_iter().chain(verbs).map(|&verb| verb.to_owned()));
        }
    }

    fn add_inline_code(&mut self, command: &Command<'_>, words: &[&str]) {
        const READS: [&str; 5] = [".read(", ".readlines(", "read_text(", "readFile", "in open("];
        let Some(code) = inline_code(command, words).filter(|it| holds_any(it, &READS)) else {
            return;
        };
        self.reads = true;
        // A script that does more than print a file does not show it.
        if code.len() < 120 {
            for name in paths::file_names(code.as_bytes()) {
                self.add_source(&String::from_utf8_lossy(name), true);
            }
        }
    }
}

fn inline_code<'a>(command: &Command<'a>, words: &[&'a str]) -> Option<&'a str> {
    match words {
        [_, "-c" | "-e", code, ..] => Some(code),
        [_] | [_, "-", ..] => Some(command.here_document),
        _ => None,
    }
}

fn holds_any(code: &str, signs: &[&str]) -> bool {
    signs.iter().any(|sign| contains(code.as_bytes(), sign))
}

/// The script that a shell is given to run.
fn inner_script<'a>(program: &str, words: &[&'a str], document: &'a str) -> Option<&'a str> {
    let is_shell = matches!(program, "sh" | "bash" | "zsh" | "dash" | "pwsh" | "powershell");
    match words {
        [_, .., "-c" | "-lc" | "-Command", script] if is_shell => Some(script),
        [_] if is_shell && !document.is_empty() => Some(document),
        ["ssh", .., script] if script.contains(' ') => Some(script),
        _ => None,
    }
}

/// A reader or a shell that another program starts, as in `docker exec web cat a.conf`.
fn inner_command<'a, 'b>(program: &str, words: &'a [&'b str]) -> Option<&'a [&'b str]> {
    let is_starter = matches!(program, "ssh" | "adb" | "su")
        || words[1..].iter().take(3).any(|word| matches!(*word, "exec" | "run"))
        || (program == "find" && words.contains(&"-exec"));
    let is_started = |word: &&str| is_among(word, "cat head tail sed nl grep sh bash");
    Some(&words[1 + words[1..].iter().position(|word| is_starter && is_started(word))?..])
}

fn classify(program: &str, words: &[&str], command: &Command<'_>) -> (Act, Prints) {
    const WRITES: [&str; 5] = [", 'w')", ", \"w\")", ",'w')", "write_text(", "writeFileSync("];
    let has = |wanted: &[&str]| words[1..].iter().any(|word| wanted.contains(word));
    let in_place =
        || words.iter().any(|w| w.starts_with("-i") || matches!(*w, "-pi" | "--in-place"));
    let target = command.output.filter(|path| !path.starts_with("/dev/"));
    let writes_files = || inline_code(command, words).is_some_and(|code| holds_any(code, &WRITES));
    let act = match program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        "cat" | "echo" | "printf" if target.is_some() => {
            return (act_of_writing(target.unwrap_or_default()), Prints::Nothing);
        }
        "tee" => return (act_of_writing(words[words.len() - 1]), Prints::Nothing),
        "sed" | "perl" if in_place() => return (Act::Edit, Prints::Nothing),
        "patch" | "apply_patch" => return (Act::Edit, Prints::Nothing),
        "git" if has(&["apply"]) => Act::Edit,
        "git" if has(&["show", "blame", "cat-file"]) => return (Act::Read, Prints::File),
        "git" if has(&["diff"]) || (has(&["log"]) && has(&["-p", "--patch"])) => {
            return (Act::Read, Prints::Diff);
        }
        "git" if has(&["grep"]) => return (Act::Read, Prints::Hits),
        "git" if has(&["log", "status", "ls-files"]) => return (Act::Read, Prints::Listing),
        "sleep" | "wait" => return (Act::Wait, Prints::Nothing),
        "watch" => Act::Wait,
        "cd" | "export" | "source" | "set" | "echo" | "printf" | "true" | ":" | "" | "for"
        | "done" | "fi" | "}" | "clear" => return (Act::Nothing, Prints::Nothing),
        "cat" | "head" | "tail" | "sed" | "awk" | "nl" | "less" | "more" | "bat" | "batcat"
        | "tac" | "zcat" | "cut" | "jq" | "yq" | "type" | "Get-Content" | "get-content" | "gc"
        | "glow" | "pdftotext" | "pandoc" => return (Act::Read, Prints::File),
        "grep" | "egrep" | "fgrep" | "zgrep" | "rg" | "ag" | "ack" | "findstr"
        | "Select-String" => return (Act::Read, Prints::Hits),
        "ls" | "find" | "fd" | "tree" | "dir" | "du" | "Get-ChildItem" => {
            return (Act::Read, Prints::Listing);
        }
        "diff" => return (Act::Read, Prints::Diff),
        "wc" | "pwd" | "which" | "file" | "stat" | "sort" | "uniq" | "tr" | "df" | "od" | "xxd"
        | "strings" | "test" | "[" => return (Act::Read, Prints::Nothing),
        _ if has(&["install", "uninstall", "add", "clean"]) => Act::Change,
        "rm" | "mv" | "cp" | "mkdir" | "touch" | "chmod" | "chown" | "ln" | "git" | "kill"
        | "pkill" | "tar" | "unzip" | "apt" | "apt-get" => Act::Change,
        "python" | "node" if writes_files() => Act::Edit,
        "python" | "node" | "ruby" | "perl" | "php" | "java" | "Rscript" | "bash" | "sh"
        | "pytest" | "py.test" | "tox" | "nox" | "make" | "ctest" | "jest" | "vitest" | "mocha"
        | "rspec" | "phpunit" | "mvn" | "gradle" => Act::Check,
        "cargo" | "go" | "npm" | "yarn" | "pnpm" | "bun" | "deno" | "dotnet" | "mix" | "swift"
        | "bazel" | "rake" | "just"
            if has(&["test", "t", "nextest", "run"]) =>
        {
            Act::Check
        }
        _ if words[0].contains('/') && !words[0].starts_with("/usr/") => Act::Check,
        _ => Act::Other,
    };
    (act, Prints::Output)
}

/// No test needs to follow a change to a scratch file or a document.
pub(super) fn act_of_writing(path: &str) -> Act {
    match path {
        _ if path.starts_with("/dev/") => Act::Nothing,
        _ if path.starts_with("/tmp/") || paths::has_extension(path, "md rst log") => Act::Change,
        _ => Act::Edit,
    }
}
