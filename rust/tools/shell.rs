//! Splits a shell script into simple commands. Nothing is run or expanded.

#[derive(Default)]
pub struct Command<'a> {
    /// Without the quotes around them.
    pub words: Vec<&'a str>,
    /// The files that its input comes from and its output goes to.
    pub input: Option<&'a str>,
    pub output: Option<&'a str>,
    pub here_document: &'a str,
    /// Whether it reads what the command before it printed.
    pub is_piped: bool,
}

pub fn for_each_command<'a>(script: &'a str, visit: &mut dyn FnMut(&Command<'a>)) {
    let (mut command, mut delimiter) = (Command::default(), None);
    let mut rest = script;
    while let Some(&next) = rest.as_bytes().first() {
        match next {
            b' ' | b'\t' | b'\r' => rest = &rest[1..],
            b'\\' if rest.starts_with("\\\n") => rest = &rest[2..],
            b'#' => rest = &rest[rest.find('\n').unwrap_or(rest.len())..],
            b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'`' => {
                let is_or = rest.starts_with("||");
                if let Some(delimiter) = delimiter.take_if(|_| next == b'\n') {
                    let body =
                        rest.split_inclusive('\n').take_while(|line| line.trim() != delimiter);
                    (command.here_document, rest) = rest.split_at(body.map(str::len).sum());
                    rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
                } else {
                    rest = &rest[1 + usize::from(is_or)..];
                }
                visit(&command);
                let goes_on = command.is_piped && command.words.is_empty();
                command.is_piped = goes_on || (next == b'|' && !is_or);
                command.words.clear();
                (command.input, command.output, command.here_document) = (None, None, "");
            }
            b'<' | b'>' => {
                let operand = rest.trim_start_matches(['<', '>', '&', '-']);
                let operator = &rest[..rest.len() - operand.len()];
                let word;
                (word, rest) = split_word(operand.trim_start_matches(' '));
                match operator {
                    "<<" | "<<-" => delimiter = Some(word),
                    _ if command.words.pop_if(|word| *word == "2").is_some() => {}
                    ">" | ">>" => command.output = Some(word),
                    "<" => command.input = Some(word),
                    _ => {}
                }
            }
            _ => {
                let word;
                (word, rest) = split_word(rest);
                command.words.push(word);
            }
        }
    }
    visit(&command);
}

/// The first word, without the quotes around it, and what follows.
fn split_word(text: &str) -> (&str, &str) {
    let (mut open, mut escaped) = (None, false);
    let end = text.bytes().position(|byte| {
        match (open, byte) {
            _ if escaped => escaped = false,
            (None | Some(b'"'), b'\\') => escaped = true,
            (None, b'\'' | b'"') => open = Some(byte),
            (None, b' ' | b'\t' | b'\r' | b'\n' | b';' | b'&' | b'|') => return true,
            (None, b'(' | b')' | b'<' | b'>' | b'`') => return true,
            (Some(quote), _) if quote == byte => open = None,
            _ => {}
        }
        false
    });
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    let unquoted = |quote| word.strip_prefix(quote)?.strip_suffix(quote);
    (unquoted('"').or_else(|| unquoted('\'')).unwrap_or(word), rest)
}

/// The command without its variables and the programs that only start another.
pub fn unwrapped<'a, 'b>(mut words: &'a [&'b str]) -> &'a [&'b str] {
    loop {
        words = match words {
            [
                "uv" | "poetry" | "pipenv" | "pdm" | "hatch" | "bundle",
                "run" | "exec",
                rest @ ..,
            ]
            | [
                "sudo" | "time" | "timeout" | "env" | "nohup" | "xargs" | "npx" | "do" | "then"
                | "else" | "if" | "while" | "until" | "{" | "{}" | "!",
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

/// The shell commands in a program that calls tools, as in `tools.exec_command({cmd: "ls"})`.
pub fn embedded_scripts(program: &str) -> impl Iterator<Item = String> {
    let keys = program.match_indices("cmd").chain(program.match_indices("command"));
    keys.filter_map(|(at, key)| {
        let value = program[at + key.len()..].trim_start_matches(['"', '\'']).strip_prefix(':')?;
        let mut letters = value.trim_start().chars();
        let quote = letters.next().filter(|quote| "\"'`".contains(*quote))?;
        let mut script = String::new();
        loop {
            script.push(match letters.next()? {
                '\\' => letters.next().map(|next| if next == 'n' { '\n' } else { next })?,
                letter if letter == quote => return Some(script),
                letter => letter,
            });
        }
    })
}
