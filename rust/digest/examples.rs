//! The scorer's inputs with the text that each row describes, for training.

use rustc_hash::FxHashMap;

use super::features::Features;
use super::forest::Block;
use super::lexicon::NOTHING;
use super::{Digester, words};

#[derive(Default)]
pub struct Examples {
    pub texts: Vec<Vec<u8>>,
    /// A row for each text, a byte for each of [`super::FEATURES`].
    pub rows: Vec<u8>,
}

impl Examples {
    fn add_rows(&mut self, block: &Block, filled: usize) {
        self.rows.extend((0..filled).flat_map(|lane| block.iter().map(move |column| column[lane])));
    }
}

impl Digester {
    /// The lines and the names of a result that nobody has written yet, as the scorer sees them now.
    pub fn examples(&mut self, result: usize) -> [Examples; 2] {
        let text = self.results[result].outline.text.clone();
        let mut spellings = FxHashMap::default();
        words::scan(&text, |span| {
            spellings.insert(self.lexicon.word(&text[span.clone()]), &text[span]);
        });
        let result = &self.results[result];
        let outline = &result.outline;
        let features = Features::new(self, result);
        let [mut lines, mut names] = [Examples::default(), Examples::default()];

        let is_unsaid = |id| id != NOTHING && !self.lexicon[id].is_said();
        let unsaid: Vec<_> =
            (0..outline.lines.len()).filter(|&at| is_unsaid(outline.lines[at].id)).collect();
        lines.texts = unsaid.iter().map(|&index| outline.body(index).to_vec()).collect();
        features.line_blocks(&unsaid, |block, filled| lines.add_rows(block, filled));

        let (found, _) = features.names(|_| true);
        let spelling = |id| spellings.get(&id).copied().unwrap_or_default().to_vec();
        names.texts = found.iter().map(|name| spelling(name.id)).collect();
        features.name_blocks(&found, |block, filled| names.add_rows(block, filled));
        [lines, names]
    }
}
