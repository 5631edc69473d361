//! What the user and the agent have said, and how this agent works.

use rustc_hash::FxHashMap;

use super::layout::without_diff_sign;
use super::lexicon::{Id, Lexicon, NOTHING};
use super::words;
use crate::tools::bytes::{both_ends, contains, is_among, lines, opening};
use crate::tools::{Act, Action, is_question, paths};

/// Of a longer text only the two ends are read, which bounds the memory.
const END_BYTES: usize = 32 * 1024;
/// Each word of a message up to this size is something that the user asks about. In a longer
/// one, only names are.
const BRIEF_MESSAGE_BYTES: usize = 600;
const READING_DECAY: f32 = 0.97;
const COMMON_WORDS: &str = "the and for are was were that this with from have has had not you your \
    our can what which when where who why how does did all any its into then them they there \
    please should would could will about but out now one let get";

#[derive(Default)]
pub struct Call {
    pub action: Action,
    pub turn: u32,
    /// The words of its short arguments, sorted.
    pub words: Vec<Id>,
    /// For each file that it names, the ids of its mentions, its changes and its stem.
    pub files: Vec<[Id; 3]>,
    pub is_about_tests: bool,
}

#[derive(Default)]
pub struct Conversation {
    pub lexicon: Lexicon,
    pub turn: u32,
    pub user_messages: u32,
    /// Whether the last of them was a brief question.
    pub was_asked_question: bool,
    pub edits: u32,
    /// Edits that quote the text which they replace.
    pub quoting_edits: u32,
    pub last_edit_turn: u32,
    /// How many lines and names the agent has taken from results.
    pub lines_taken: u32,
    pub names_taken: u32,
    /// The bytes of code that it has read lately. Older reads count for less.
    pub code_read: f32,
    /// The latest result for each [`Action::key`].
    pub latest: FxHashMap<u64, u32>,
}

impl Conversation {
    pub fn next_turn(&mut self) {
        self.turn += 1;
        self.code_read *= READING_DECAY;
    }

    pub fn hear_user(&mut self, text: &[u8]) {
        self.user_messages += 1;
        let is_brief = text.len() <= BRIEF_MESSAGE_BYTES;
        self.was_asked_question =
            is_brief && is_question(&String::from_utf8_lossy(text).to_lowercase());
        let (lexicon, message) = (&mut self.lexicon, self.user_messages);
        each_id(lexicon, text, |lexicon, id, word| {
            lexicon[id].from_user = true;
            let is_name = lexicon[id].shape.is_name();
            if let Some(word) = word.filter(|word| is_name || (is_brief && !is_common(word))) {
                // The user may use the singular for a result's plural, or the other way round.
                let other = word.strip_suffix(b"s").map_or([word, b"s"].concat(), <[u8]>::to_vec);
                for id in [id, lexicon.whole_word(&other)] {
                    lexicon[id].asked_in = message;
                }
            }
        });
    }

    pub fn hear_agent(&mut self, text: &[u8], mut heard: impl FnMut(Id, &[u8])) {
        each_id(&mut self.lexicon, text, |lexicon, id, word| {
            let trace = &mut lexicon[id];
            let is_taken = trace.results > 0 && !trace.is_said();
            self.lines_taken += u32::from(is_taken && word.is_none());
            self.names_taken += u32::from(is_taken && trace.shape.is_identifier());
            trace.say(self.turn);
            word.into_iter().for_each(|word| heard(id, word));
        });
    }

    pub fn hear_call(&mut self, action: Action, args: &[(String, Vec<u8>)]) -> Call {
        const LONGEST_QUERY: usize = 400;
        let mut call = Call { action, turn: self.turn, ..Call::default() };
        for (_, value) in args {
            self.hear_agent(value, |id, word| {
                if value.len() <= LONGEST_QUERY && (call.action.is_familiar || !is_common(word)) {
                    call.words.push(id);
                }
            });
        }
        call.words.sort_unstable();
        call.words.dedup();
        let edits = call.action.does(Act::Edit);
        for path in call.action.files.iter().take(4) {
            let name = paths::base_name(path).as_bytes();
            let [file, change] = [self.lexicon.file(name), self.lexicon.change(name)];
            if edits {
                self.lexicon[change].say(self.turn);
            }
            let stem = name.split(|&byte| byte == b'.').find(|part| !part.is_empty());
            call.files.push([file, change, stem.map_or(NOTHING, |it| self.lexicon.whole_word(it))]);
            call.is_about_tests |= contains(name, "test");
        }
        if edits {
            let quotes = |(key, value): &(String, Vec<u8>)| {
                key.starts_with("old") || contains(opening(value, 400), "\n@@")
            };
            self.edits += 1;
            self.quoting_edits += u32::from(args.iter().any(quotes));
            self.last_edit_turn = self.turn;
        }
        call
    }
}

fn is_common(word: &[u8]) -> bool {
    str::from_utf8(word).is_ok_and(|word| is_among(&word.to_ascii_lowercase(), COMMON_WORDS))
}

/// Visits each line, file name, word and part of a name. Only a word comes with its spelling.
fn each_id(
    lexicon: &mut Lexicon,
    text: &[u8],
    mut visit: impl FnMut(&mut Lexicon, Id, Option<&[u8]>),
) {
    let mut spans = std::mem::take(&mut lexicon.spans);
    for text in both_ends(text, END_BYTES).into_iter().filter(|text| !text.is_empty()) {
        for line in lines(text) {
            let id = lexicon.line(without_diff_sign(line).trim_ascii());
            if id != NOTHING {
                visit(lexicon, id, None);
            }
        }
        for name in paths::file_names(text) {
            let id = lexicon.file(name);
            visit(lexicon, id, None);
        }
        words::scan(text, &mut spans);
        for span in spans.iter().map(|span| span.start as usize..span.end as usize) {
            let id = lexicon.word(text, span.clone());
            visit(lexicon, id, Some(&text[span]));
            for part in lexicon[id].parts.into_iter().filter(|&part| part != NOTHING) {
                visit(lexicon, part, None);
            }
        }
    }
    lexicon.spans = spans;
}
