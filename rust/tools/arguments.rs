//! Tells what each of a call's arguments is: a script, a path or a caption.

use std::borrow::Cow;

use super::bytes::{contains, is_among};
use super::{paths, shell};

/// Of a longer script only the two ends are read.
const SCRIPT_END_BYTES: usize = 16 * 1024;
pub const LONGEST_NAME: usize = 400;
pub const MOST_NAMES: usize = 12;

/// The shell script among the arguments, if there is one.
pub fn script_of(args: &[(&str, &[u8])]) -> Option<String> {
    let mut script = None::<String>;
    for &(key, value) in args {
        let is_inline =
            matches!(key, "script" | "code") && value.iter().any(|byte| b" (".contains(byte));
        if script.as_ref().is_some_and(|script| script.len() > SCRIPT_END_BYTES) {
            break;
        } else if is_program(key, value) {
            for found in shell::embedded_scripts(&ends(value)).take(MOST_NAMES) {
                script.get_or_insert_default().extend([&found, "\n"]);
            }
        } else if is_command(key) || is_inline {
            let separator = if key == "commands" { "\n" } else { " " };
            script.get_or_insert_default().extend([&ends(value), separator]);
        }
    }
    script
}

pub fn is_program(key: &str, value: &[u8]) -> bool {
    matches!(key, "" | "input" | "code" | "script")
        && contains(value, "await ")
        && contains(value, "tools.")
}

fn ends(script: &[u8]) -> Cow<'_, str> {
    if script.len() <= 2 * SCRIPT_END_BYTES {
        return str::from_utf8(script).map_or_else(|_| String::from_utf8_lossy(script), Cow::from);
    }
    let ends = [&script[..SCRIPT_END_BYTES], &script[script.len() - SCRIPT_END_BYTES..]];
    ends.map(String::from_utf8_lossy).join("\n").into()
}

pub fn is_command(key: &str) -> bool {
    matches!(key, "command" | "commands" | "cmd" | "keystrokes" | "chars" | "CommandLine")
}

/// A caption changes from one attempt to the next while the call stays the same.
pub fn is_caption(key: &str) -> bool {
    matches!(key, "description" | "explanation" | "thought" | "justification")
}

pub fn is_path(key: &str, value: &[u8]) -> bool {
    let key = key.to_ascii_lowercase();
    let is_lone_file = || {
        paths::extension(value).is_some_and(|ending| !is_among(ending, "com org net io"))
            && !value.iter().any(|byte| b" @\n".contains(byte))
            && !is_among(&key, "command cmd pattern query regex glob include")
    };
    !value.starts_with(b"http")
        && value.len() < LONGEST_NAME
        && (key.contains("path")
            || (key.contains("file") && !key.contains("profile") && !key.contains("text"))
            || value.starts_with(b"file:")
            || is_lone_file())
}
