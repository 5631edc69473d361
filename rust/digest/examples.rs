//! The scorer's inputs with the text that each row describes, for training.

use super::Digester;
use super::features::Features;
use super::forest::Block;
use super::tables::NotableRows;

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
    /// A result's units, and its facts that nobody has written yet, as the scorer sees them now.
    pub fn examples(&mut self, result: usize) -> [Examples; 2] {
        self.judge(result, NotableRows::of);
        let result = &self.results[result];
        let outline = &result.outline;
        let features = Features::new(&self.conversation, &self.calls[result.call], result);
        let [mut units, mut facts] = [Examples::default(), Examples::default()];

        units.texts = (0..outline.units.len()).map(|unit| outline.text_of(unit).to_vec()).collect();
        features.unit_blocks(|block, filled| units.add_rows(block, filled));

        let found = features.facts(|_| true);
        let spelling =
            |&(place, _): &(usize, usize)| outline.spelling(&outline.facts[place]).to_vec();
        facts.texts = found.iter().map(spelling).collect();
        features.fact_blocks(&found, |block, filled| facts.add_rows(block, filled));
        [units, facts]
    }
}
