//! The documents and tickets that the user's messages say to follow or carry out.

use std::mem::replace;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use memchr::memchr2_iter;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::tools::action::{Act, Action};
use crate::tools::bytes::{both_ends, is_among, lines, name_words, opening, phrases};
use crate::tools::paths::{self, base_name};

/// People put their request before or after what they paste, so only a message's ends are read.
const END_BYTES: usize = 16 * 1024;
const TICKETS: &str = "issue ticket story bug card workitem item epic jira linear incident pr \
    pull merge mr task review comments";
/// Words that any request or title may have.
const EMPTY_WORDS: &str = "the this that with from docs file files what your then them have \
    please follow http https html main index";

static ORDERS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    phrases(
        "follow |follow the|following the|following our|according to|described in|specified in|\
         laid out in|set out in|outlined in|written in|as per| per the|carry out|implement|obey|\
         adhere|comply|stick to|abide|in line with|in accordance|work through|work on|go through|\
         steps in|steps are|go by|do as|do them|instructions|do what|it says|execute|pick up|take care of|resolve|address the|\
         halte dich|befolg|folge |gemäß|laut |umsetz|setze |erledig|suis |suivez|suivre|suivant|\
         selon|conformément|applique|sigue|siga|siguiendo|seguindo|según|conforme|segui|volg |\
         volgens|zgodnie|следуй|согласно|выполни|реализуй|按照|按|遵循|遵守|依照|根据|执行|实现|\
         従って|従い|沿って|通りに|実装|따라|대로|구현",
    )
});

/// How the user spoke of something, in rising order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tone {
    /// In a question.
    Asked,
    /// In any other sentence. It may be an order in words that we do not know.
    Named,
    /// In a sentence that says to follow or do something.
    Ordered,
}

#[derive(Default)]
pub struct Requests {
    /// By the hash of a word, file name or id in lower case.
    tones: FxHashMap<u64, Tone>,
}

/// What a result may be called by.
pub struct Document {
    /// Its file names and ids, each with the tone in which the user must have spoken of it.
    names: Vec<(u64, Tone)>,
    /// The words of its name, and those of its title.
    descriptions: [Vec<u64>; 2],
}

impl Requests {
    pub fn hear(&mut self, message: &[u8]) {
        for part in both_ends(message, END_BYTES) {
            let text = String::from_utf8_lossy(part).to_lowercase();
            let mut introduced = false;
            for line in text.lines().filter(|line| !line.trim().is_empty()) {
                let mut tone = Tone::Named;
                for sentence in sentences(line) {
                    tone = match sentence {
                        _ if introduced || ORDERS.is_match(sentence) => Tone::Ordered,
                        _ if is_question(sentence) => Tone::Asked,
                        _ => Tone::Named,
                    };
                    self.note(sentence, tone);
                }
                // "Follow this:" is about the next line.
                introduced = tone == Tone::Ordered && !introduced && line.trim_end().ends_with(':');
            }
        }
    }

    fn note(&mut self, sentence: &str, tone: Tone) {
        let is_mark = |byte: u8| byte == b'.' || byte.is_ascii_digit();
        let is_telling = |name: &&str| tone == Tone::Ordered || name.bytes().any(is_mark);
        let words = sentence.split(|c: char| !c.is_alphanumeric());
        let words = (tone == Tone::Ordered).then_some(words).into_iter().flatten();
        let may_name =
            tone == Tone::Ordered || sentence.trim_end_matches([' ', '.']).bytes().any(is_mark);
        let words = words.chain(names(if may_name { sentence } else { "" }));
        for name in words.filter(is_telling).chain(wide_pairs(sentence, tone)) {
            let known = self.tones.entry(hash(name)).or_insert(tone);
            *known = tone.max(*known);
        }
    }

    pub fn ask_for(&self, document: &Document) -> bool {
        let is_said = |name: &u64, least: Tone| self.tones.get(name).is_some_and(|&it| it >= least);
        let is_described = |words: &Vec<u64>| {
            let said = words.iter().filter(|word| is_said(word, Tone::Ordered)).count();
            said > 0 && 2 * said >= words.len() + usize::from(said == 1)
        };
        document.names.iter().any(|(name, least)| is_said(name, *least))
            || document.descriptions.iter().any(is_described)
    }
}

impl Document {
    /// `None` if the call shows no single document: it searches, lists, runs or changes something.
    pub fn of(action: &Action, text: &[u8]) -> Option<Self> {
        let fetches = action.is_named("curl wget view show get api");
        let is_lookup = if action.is_shell { fetches } else { !action.runs && !action.changes() };
        let surveys = !action.is_shell && action.is_named("list search find grep glob query");
        if !(action.reads || is_lookup) || surveys || action.only(Act::Nothing) {
            return None;
        }
        let is_ticket = action.is_named(TICKETS);
        let mut document = Self { names: Vec::new(), descriptions: Default::default() };
        let mut is_text = !action.is_familiar || fetches;
        for source in action.sources.iter().filter(|source| !paths::is_source(source)) {
            let source = source.to_lowercase();
            let is_address = source.starts_with("http");
            let name = base_name(
                source.split(['?', '#']).next().unwrap_or_default().trim_end_matches('/'),
            );
            let is_prose = paths::is_prose(name);
            let is_ticket = is_ticket || source.contains("/issues/") || source.contains("/browse/");
            let has_digit = name.bytes().any(|byte| byte.is_ascii_digit());
            let is_data = paths::has_extension(name, "csv tsv log jsonl out lock");
            if is_prose || (is_ticket && has_digit) || is_ticket_key(name) {
                document.names.extend(names(name).last().map(|name| (hash(name), Tone::Named)));
            } else if (has_digit && name.len() > 3
                || is_address
                || name.contains('.')
                || (action.reads && action.is_familiar && name.len() > 4))
                && !is_data
            {
                document.names.extend(names(name).last().map(|name| (hash(name), Tone::Ordered)));
            }
            is_text |= is_prose;
            if is_prose || !action.is_familiar {
                let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
                document.descriptions[0].extend(telling_words(stem));
            }
        }
        // "Do what the ticket says."
        let nouns = action.verbs.iter().filter(|verb| is_among(verb, "issue ticket story card"));
        document.names.extend(nouns.map(|noun| (hash(noun), Tone::Ordered)));
        if is_text {
            document.descriptions[1] = telling_words(&title(text));
        }
        (is_text || !document.names.is_empty()).then_some(document)
    }
}

/// A polite request is none. `sentence` is in lower case.
pub fn is_question(sentence: &str) -> bool {
    let polite = ["can you", "could you", "would you", "kannst du", "peux-tu", "puedes"];
    sentence.trim_end().ends_with(['?', '？']) && !polite.iter().any(|it| sentence.contains(it))
}

/// As `ops-911`.
fn is_ticket_key(name: &str) -> bool {
    name.split_once('-').is_some_and(|(project, number)| {
        project.bytes().all(|byte| byte.is_ascii_alphabetic()) && number.parse::<u32>().is_ok()
    })
}

fn sentences(line: &str) -> impl Iterator<Item = &str> {
    let bytes = line.as_bytes();
    let ends = memchr2_iter(b'.', b'?', bytes).filter(|&at| bytes.get(at + 1) == Some(&b' '));
    let mut start = 0;
    ends.map(|at| at + 1).chain([line.len()]).map(move |end| &line[replace(&mut start, end)..end])
}

fn hash(name: &str) -> u64 {
    xxh3_64(name.as_bytes())
}

/// File names, ids and words, without the folders or the punctuation around them.
fn names(text: &str) -> impl Iterator<Item = &str> {
    let in_name = |c: char| (c.is_alphanumeric() && !is_wide(c)) || matches!(c, '.' | '-' | '_');
    let names = text.split(move |c| !in_name(c)).map(|name| name.trim_end_matches(['.', '-']));
    names.filter(|name| !name.is_empty())
}

fn is_wide(letter: char) -> bool {
    letter >= '\u{2e80}' && letter.is_alphabetic()
}

/// Where a script has no spaces, each pair of characters counts as a word.
fn wide_pairs(text: &str, tone: Tone) -> impl Iterator<Item = &str> {
    let text = if tone == Tone::Ordered && !text.is_ascii() { text } else { "" };
    let pairs = text.char_indices().zip(text.char_indices().skip(1));
    pairs
        .filter(|((_, a), (_, b))| is_wide(*a) && is_wide(*b))
        .map(|((start, _), (at, last))| &text[start..at + last.len_utf8()])
}

fn telling_words(name: &str) -> Vec<u64> {
    let words = name_words(name);
    let words = words
        .iter()
        .map(String::as_str)
        .filter(|word| word.len() >= 4 && !word.contains(is_wide) && !is_among(word, EMPTY_WORDS));
    words.chain(wide_pairs(name, Tone::Ordered)).map(hash).collect()
}

/// A heading or a `title` field near the start, or else a short first line.
fn title(text: &[u8]) -> String {
    const LONGEST: usize = 80;
    let start = String::from_utf8_lossy(opening(text, 600));
    let field = ["\"title\":", "<title>", "title:", "# "].iter().find_map(|mark| {
        let rest = start.split_once(mark)?.1.trim_start_matches([' ', '"']);
        rest.split(['"', '<', '\n', '\\']).next()
    });
    let first_line = || str::from_utf8(lines(text).next()?).ok();
    field.or_else(first_line).filter(|it| it.len() <= LONGEST).unwrap_or_default().to_owned()
}
