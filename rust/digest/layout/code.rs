//! The units of source code: a definition's header, or a few whole statements. In search hits,
//! each hit with the lines around it.

use super::{Line, Role};
use crate::tools::bytes::starts_with_any;

/// A unit may end at a blank line after the first number of lines, and between two statements
/// after the second. After the third it ends anywhere.
const UNIT_LINES: [usize; 3] = [3, 6, 14];
const LONGEST_UNIT_BYTES: u32 = 700;
const CONTINUATIONS: &[&str] =
    &["}", ")", "]", "{", "else", "elif", "except", "finally", "catch", "end", "."];

pub fn arrange(text: &[u8], lines: &mut [Line], are_hits: bool) {
    // The file or hunk, and each block that is open with its indentation.
    let (mut heading, mut blocks) = (None, Vec::<(u32, u16)>::new());
    // The unit's first line, and the last line that was not blank.
    let (mut first, mut previous) = (0, 0);
    for index in 1..lines.len() {
        let (line, above, opener) = (&lines[index], &lines[previous], &lines[first]);
        let (body, role, indent) = (line.body(text), line.role, line.indent);
        let follows = match (lines[index - 1].number, line.number) {
            (Some(before), Some(number)) => number == before + 1,
            (before, number) => before == number && !are_hits,
        };
        if line.is_piece {
            first = index;
            continue;
        } else if (role == Role::Blank && follows) || body == b"--" {
            lines[index].starts_unit = false;
            continue;
        }
        if above.role == Role::Heading {
            heading = Some(previous as u32);
        }
        // Hits that stand under their file's name all have numbers.
        let is_group = |heading: &mut u32| lines[*heading as usize].body(text).ends_with(b":");
        heading.take_if(|it| role == Role::Heading || (line.number.is_none() && is_group(it)));
        let stands_apart = |role| matches!(role, Role::Heading | Role::Frame);
        let is_break =
            !follows || stands_apart(role) || stands_apart(above.role) || body.starts_with(b"@@");
        let goes_on = || starts_with_any(body, CONTINUATIONS);
        if is_break {
            blocks.clear(); // lines were skipped, so what encloses this one is unknown
        } else if indent > above.indent && above.role != Role::Comment {
            if above.role == Role::Definition || above.indent == 0 || opens_data(above.body(text)) {
                // A lone brace belongs to the line above it.
                let lone = usize::from(above.body(text) == b"{" && previous > 0);
                blocks.push(((previous - lone) as u32, above.indent));
            }
        } else if role != Role::Comment {
            while blocks.pop_if(|it| it.1 > indent || (it.1 == indent && !goes_on())).is_some() {}
        }
        let length = index - first;
        let is_full = length >= UNIT_LINES[2] || line.end - opener.body.start > LONGEST_UNIT_BYTES;
        let is_decorated = above.body(text).starts_with(b"@") && above.indent == indent;
        let in_header = opener.role == Role::Definition || opener.body(text).starts_with(b"@");
        let starts_unit = if is_break || lines[index - 1].is_piece {
            true
        } else if is_decorated {
            false
        } else if role == Role::Definition || body.starts_with(b"@") || is_full {
            true
        } else if in_header {
            !(matches!(above.body(text), [.., b',' | b'(']) || goes_on())
        } else {
            let is_pause = previous + 1 < index || indent < opener.indent;
            indent <= opener.indent && length >= UNIT_LINES[usize::from(!is_pause)] && !goes_on()
        };
        lines[index].parent = blocks.last().map(|block| block.0).or(heading);
        lines[index].starts_unit = starts_unit;
        (first, previous) = (if starts_unit { index } else { first }, index);
    }
}

/// As `"staging": {`, or a method in a language with no keyword for one.
fn opens_data(body: &[u8]) -> bool {
    const CONTROL: &[&str] = &["if", "for", "while", "switch", "}", "else", "try", "do", "match"];
    matches!(body, [.., b'{' | b'[']) && !starts_with_any(body, CONTROL)
}
