//! Sets of words, for telling how alike two texts are.

use crate::text::Text;

/// The distinct words of a text, hashed, whatever their case.
#[derive(Clone, Debug, Default)]
pub struct Words(Vec<u32>);

/// Words too common to say what a text is about.
const COMMON: &str = "a about after again all also am an and any are as at be because been before \
    but by can check could did do does file first for from get had has have here how i if in into \
    is it its just let like ll look make me more my need next no not now of on one only or other \
    our out please s see seems should so some still t than that the their them then there these \
    they this thought to try up us use using ve want was we were what when where which will with \
    would you your";

static COMMON_WORDS: std::sync::LazyLock<rustc_hash::FxHashSet<u32>> =
    std::sync::LazyLock::new(|| Words::all(COMMON.as_bytes()).0.into_iter().collect());

impl Words {
    /// Every word. A character of a script without spaces, such as Chinese, is a word by itself.
    pub fn all(utf8: &[u8]) -> Self {
        Self::kept(utf8, |_| true)
    }

    /// The words that say what a text is about, from its first and last `chars`.
    pub fn of_topic(text: Text<'_>, chars: usize) -> Self {
        let common = &*COMMON_WORDS;
        Self::kept(&super::ends(text, chars), |word| !common.contains(&word))
    }

    fn kept(utf8: &[u8], keep: impl Fn(u32) -> bool) -> Self {
        let mut words = Vec::with_capacity(utf8.len() / 5);
        let (mut word, mut wide) = (0u32, false);
        for &byte in utf8.iter().chain(b" ") {
            let in_word = byte.is_ascii_alphanumeric() || byte >= 0x80;
            let starts_wide = byte >= 0xe2;
            if !in_word || starts_wide || (wide && byte & 0xc0 != 0x80) {
                if word != 0 && keep(word) {
                    words.push(word);
                }
                (word, wide) = (0, starts_wide);
            }
            if in_word {
                word = (word.rotate_left(5) ^ u32::from(byte.to_ascii_lowercase()))
                    .wrapping_mul(0x9e37_79b1);
            }
        }
        words.sort_unstable();
        words.dedup();
        Self(words)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().copied()
    }

    pub fn shared(&self, other: &Self) -> usize {
        self.iter().filter(|word| other.0.binary_search(word).is_ok()).count()
    }

    /// The share of the smaller set that is also in the larger.
    pub fn overlap(&self, other: &Self) -> f64 {
        self.shared(other) as f64 / self.len().min(other.len()).max(1) as f64
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn agrees_with_sets_of_strings() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut sentence = || -> String {
            (0..random.usize(0..60))
                .map(|_| random.choice(["a", "b", "A", "B", "1", " ", ".", "_"]).unwrap())
                .collect()
        };
        let naive = |text: &str| -> HashSet<String> {
            let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
            words.map(str::to_lowercase).collect()
        };
        for _ in 0..2000 {
            let (a, b) = (sentence(), sentence());
            let shared = Words::all(a.as_bytes()).shared(&Words::all(b.as_bytes()));
            assert_eq!(shared, naive(&a).intersection(&naive(&b)).count(), "{a:?} {b:?}");
        }
    }

    #[test]
    fn chinese_characters_are_words() {
        let words = |text: &str| Words::all(text.as_bytes());
        assert_eq!(words("找不到模块yaml").shared(&words("模块 yaml 已安装")), 3);
    }
}
