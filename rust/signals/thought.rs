//! What the model's own words show: doubt, claims of success and difficulty.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::ends;
use crate::text::Text;
use crate::tools::bytes::phrases;

const END_CHARS: usize = 2048;

static HEDGES: LazyLock<AhoCorasick> = LazyLock::new(|| {
    phrases(
        "maybe|perhaps|possibly|might|not sure|unsure|unclear|not certain|i guess|i think|i wonder|\
         hmm|confus|no idea|don't know|don't understand|could be|probably|reconsider",
    )
});
static TROUBLE: LazyLock<AhoCorasick> = LazyLock::new(|| {
    phrases("error|fail|exception|traceback|crash|broken|wrong|bug|cannot|can't|unable")
});
static CLAIMS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    phrases(
        "tests pass|tests now pass|tests are passing|tests are now passing|tests are green|\
         test passes|test passed|test now passes|checks pass|build succeed|build passes|\
         everything passes|everything works|the fix works|is now fixed|is fixed",
    )
});
/// Words that turn a claim after them into a hope, a plan or a denial.
static CONDITIONS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    phrases(
        "if |whether|until|once |when |sure|verify|confirm|check|see |should|not |n't|make |get |\
         so |other|existing|most |some |only ",
    )
});

#[derive(Clone, Debug, Default)]
pub struct Thought {
    pub hedges: usize,
    /// It says that the work succeeds, and admits no trouble.
    pub claims_success: bool,
}

impl Thought {
    pub fn new(text: Text<'_>) -> Self {
        let utf8 = ends(text, END_CHARS);
        let is_plain = |claim: aho_corasick::Match| {
            let sentence = utf8[..claim.start()].rsplit(|byte| b".!?\n".contains(byte)).next();
            !CONDITIONS.is_match(sentence.unwrap_or_default())
        };
        Self {
            hedges: mentions(&HEDGES, &utf8),
            claims_success: CLAIMS.find_iter(&utf8).any(is_plain) && !TROUBLE.is_match(&utf8),
        }
    }
}

/// Counts the phrases that start a word, or a part of a name such as `ValueError`.
fn mentions(phrases: &AhoCorasick, utf8: &[u8]) -> usize {
    let starts_word =
        |at: usize| at == 0 || !utf8[at - 1].is_ascii_alphabetic() || utf8[at].is_ascii_uppercase();
    phrases.find_iter(utf8).filter(|found| starts_word(found.start())).count()
}

/// How hard a step looks from its text, from 0 to 1.
pub fn difficulty(text: Text<'_>) -> f64 {
    let utf8 = ends(text, 2 * END_CHARS);
    let words = || utf8.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    if words().next().is_none() {
        return 0.5;
    }
    let share = |count: usize, full: f64| (count as f64 / full).min(1.0);
    let raw = 0.30 * share(mentions(&HEDGES, &utf8), 2.0)
        + 0.25 * share(words().count(), 500.0)
        + 0.25 * share(mentions(&TROUBLE, &utf8), 2.0)
        + 0.20 * share(words().filter(|word| is_entity(word)).count(), 10.0);
    1.0 / (1.0 + (-6.0 * (raw - 0.5)).exp())
}

/// A path, a dotted name or an identifier.
fn is_entity(word: &[u8]) -> bool {
    word[0] == b'`'
        || word.windows(2).any(|pair| matches!(pair, [b'a'..=b'z', b'A'..=b'Z']))
        || word.windows(3).any(|part| {
            part[0].is_ascii_alphanumeric()
                && b"./_".contains(&part[1])
                && part[2].is_ascii_alphabetic()
        })
}
