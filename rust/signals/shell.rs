//! What a shell command does, judged from its programs. It is never run or expanded.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::call::{Act, Tools, is_prose};

/// What mini-swe-agent and its descendants print to hand in their work.
const SUBMIT_MARKER: &str = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT";

/// Calls `act` for each simple command in `script`, in order. Returns a fingerprint that ignores
/// wrappers, variables and comments.
pub fn acts(script: &str, tools: &Tools, act: &mut impl FnMut(Act)) -> u64 {
    let mut gist = 0;
    for_each_command(script, &mut |words, target, body| {
        let words = unwrapped(words);
        if !matches!(words, ["cat"] | ["cd", "."]) {
            words.iter().chain(&target).for_each(|word| gist = mixed(gist, word));
        }
        gist = mixed(gist, body);
        let Some(&first) = words.first() else { return };
        let program = first.rsplit('/').next().unwrap_or(first);
        match words {
            [_, flag, inner, ..] if program.ends_with("sh") && matches!(*flag, "-c" | "-lc") => {
                // Each level needs its own kind of quote, so this nests only a few deep.
                acts(inner, tools, act);
            }
            _ if tools.submits(program) || words == ["echo", SUBMIT_MARKER] => act(Act::Submit),
            _ if tools.names_as_check(program) => act(Act::Check),
            _ => act(classify(program, words, target, script)),
        }
    });
    gist
}

fn mixed(hash: u64, text: &str) -> u64 {
    if text.is_empty() { hash } else { xxh3_64_with_seed(text.as_bytes(), hash) }
}

fn classify(program: &str, words: &[&str], target: Option<&str>, script: &str) -> Act {
    let has = |wanted: &[&str]| words[1..].iter().any(|word| wanted.contains(word));
    let in_place =
        || words.iter().any(|w| w.starts_with("-i") || matches!(*w, "-pi" | "--in-place"));
    let writes = |path: &str| match path {
        _ if path.starts_with("/dev/") => Act::Nothing,
        _ if path.starts_with("/tmp/") || is_prose(path.as_bytes()) => Act::Change,
        _ => Act::Edit,
    };
    let runs_inline = || words.len() == 1 || matches!(words[1], "-" | "-c" | "-e");
    match program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        "cat" | "echo" | "printf" if target.is_some_and(|path| !path.starts_with("/dev/")) => {
            writes(target.unwrap_or_default())
        }
        "tee" => writes(words[words.len() - 1]),
        "sed" | "perl" if in_place() => Act::Edit,
        "patch" | "apply_patch" => Act::Edit,
        "git" if has(&["apply"]) => Act::Edit,
        "git" if has(&["diff", "log", "show", "status", "grep", "blame", "ls-files"]) => Act::Read,
        "sleep" | "wait" | "watch" => Act::Wait,
        "cd" | "export" | "source" | "set" | "echo" | "printf" | "true" | ":" | "" | "for"
        | "done" | "fi" | "}" | "clear" => Act::Nothing,
        "cat" | "ls" | "grep" | "egrep" | "rg" | "find" | "fd" | "head" | "tail" | "sed"
        | "awk" | "nl" | "wc" | "less" | "tree" | "pwd" | "which" | "file" | "stat" | "diff"
        | "sort" | "uniq" | "cut" | "tr" | "jq" | "du" | "df" | "od" | "xxd" | "strings"
        | "test" | "[" => Act::Read,
        _ if has(&["install", "uninstall", "add", "clean"]) => Act::Change,
        "rm" | "mv" | "cp" | "mkdir" | "touch" | "chmod" | "chown" | "ln" | "git" | "kill"
        | "pkill" | "tar" | "unzip" | "apt" | "apt-get" => Act::Change,
        "python" | "node" if runs_inline() && writes_files(script) => Act::Edit,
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
    }
}

fn writes_files(script: &str) -> bool {
    [", 'w')", ", \"w\")", ",'w')", "write_text(", "writeFileSync("]
        .iter()
        .any(|sign| script.contains(sign))
}

/// The command without its variables and the programs that only start another.
fn unwrapped<'a>(mut words: &'a [&'a str]) -> &'a [&'a str] {
    loop {
        words = match words {
            [
                "uv" | "poetry" | "pipenv" | "pdm" | "hatch" | "bundle",
                "run" | "exec",
                rest @ ..,
            ]
            | [
                "sudo" | "time" | "timeout" | "env" | "nohup" | "xargs" | "npx" | "do" | "then"
                | "else" | "if" | "while" | "until" | "{" | "!",
                rest @ ..,
            ] => rest,
            [word, rest @ ..]
                if word.contains('=')
                    || word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) =>
            {
                rest
            }
            _ => return words,
        }
    }
}

/// Takes a simple command's words, the file that its output goes to, and its here-document.
type Visit<'v> = &'v mut dyn FnMut(&[&str], Option<&str>, &str);

fn for_each_command(script: &str, visit: Visit<'_>) {
    let (mut words, mut target, mut delimiter) = (Vec::new(), None, None);
    let mut rest = script;
    while let Some(&next) = rest.as_bytes().first() {
        match next {
            b' ' | b'\t' | b'\r' => rest = &rest[1..],
            b'\\' if rest.starts_with("\\\n") => rest = &rest[2..],
            b'#' => rest = &rest[rest.find('\n').unwrap_or(rest.len())..],
            b'\n' | b';' | b'&' | b'|' | b'(' | b')' => {
                let mut document = "";
                if let Some(delimiter) = delimiter.take_if(|_| next == b'\n') {
                    let body =
                        rest.split_inclusive('\n').take_while(|line| line.trim() != delimiter);
                    (document, rest) = rest.split_at(body.map(str::len).sum());
                    rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
                } else {
                    rest = &rest[1..];
                }
                visit(&words, target.take(), document);
                words.clear();
            }
            b'<' | b'>' => {
                let operand = rest.trim_start_matches(['<', '>', '&', '-']);
                let operator = &rest[..rest.len() - operand.len()];
                let word;
                (word, rest) = split_word(operand.trim_start_matches(' '));
                match operator {
                    "<<" | "<<-" => delimiter = Some(word),
                    _ if words.pop_if(|word| *word == "2").is_some() => {}
                    ">" | ">>" => target = Some(word),
                    _ => {}
                }
            }
            _ => {
                let word;
                (word, rest) = split_word(rest);
                words.push(word);
            }
        }
    }
    visit(&words, target, "");
}

/// The first word, without the quotes around it, and what follows.
fn split_word(text: &str) -> (&str, &str) {
    let (mut open, mut escaped) = (None, false);
    let end = text.bytes().position(|byte| {
        match (open, byte) {
            _ if escaped => escaped = false,
            (None | Some(b'"'), b'\\') => escaped = true,
            (None, b'\'' | b'"') => open = Some(byte),
            (None, _) => return b" \t\r\n;&|()<>".contains(&byte),
            (Some(quote), _) if quote == byte => open = None,
            _ => {}
        }
        false
    });
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    let unquoted = |quote| word.strip_prefix(quote)?.strip_suffix(quote);
    (unquoted('"').or_else(|| unquoted('\'')).unwrap_or(word), rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(script: &str) -> Vec<Act> {
        let mut found = Vec::new();
        acts(script, &Tools::default(), &mut |act| found.push(act));
        found.retain(|act| *act != Act::Nothing);
        found
    }

    #[test]
    fn tells_what_a_command_does() {
        use Act::*;
        let cases: [(&str, &[Act]); 11] = [
            ("cd /app && A=1 timeout 60 python3.11 -m pytest -q 2>&1 | tail -5", &[Check, Read]),
            ("uv run pytest", &[Check]),
            ("bash -lc 'cargo test'", &[Check]),
            ("echo 'pytest; rm x' # make", &[]),
            ("grep -rn pytest . 2>/dev/null", &[Read]),
            ("cat > a.py <<'EOF'\npytest\nEOF\nls", &[Edit, Read]),
            ("cat a.py 2> errors", &[Read]),
            ("pytest; sed -i 's/a/b/' a.py", &[Check, Edit]),
            ("pip install pytest", &[Change]),
            ("sleep 5; curl localhost", &[Wait, Other]),
            ("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT", &[Submit]),
        ];
        for (script, acts) in cases {
            assert_eq!(found(script), acts, "{script}");
        }
    }

    #[test]
    fn any_text_is_read_to_its_end() {
        let pieces =
            ["<<", ">", "'", "\"", "\\", "\n", " ", "é", "E", "#", "sh -c ", "tee", "&", "-"];
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let script: String =
                (0..random.usize(0..14)).map(|_| random.choice(pieces).unwrap()).collect();
            assert!(found(&script).len() <= script.len(), "{script:?}");
        }
    }
}
