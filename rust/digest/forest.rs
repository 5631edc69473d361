//! Boosted trees of depth three over byte features, in whole numbers, so that every machine
//! computes the same scores. `training/train.py` writes them.

use std::sync::{Arc, LazyLock};

use fearless_simd::{Level, dispatch};
use serde_json::Value;

use super::features::FEATURES;

/// Rows are scored this many at a time, a feature to an array, which the compiler vectorises.
pub const LANES: usize = 64;
pub type Block = [[u8; LANES]; FEATURES.len()];

/// A sum of leaves is a base-2 logarithm in these steps.
const STEPS_PER_DOUBLING: i32 = 128;

pub static BUILT_IN: LazyLock<Arc<Scorer>> = LazyLock::new(|| {
    Arc::new(Scorer::parse(include_bytes!("scorer.json")).expect("tests load the built-in model"))
});

/// Each forest predicts the chance, for each model call, that the agent uses something.
pub struct Scorer {
    pub units: Forest,
    pub facts: Forest,
}

impl Scorer {
    /// `None` if the model is malformed or names a feature that is not computed.
    pub fn parse(json: &[u8]) -> Option<Self> {
        let model: Value = serde_json::from_slice(json).ok()?;
        Some(Self {
            units: Forest::parse(&model["units"])?,
            facts: Forest::parse(&model["facts"])?,
        })
    }
}

pub struct Forest {
    bias: i32,
    trees: Vec<Tree>,
}

/// Splits are in level order. A row goes right if its feature is above the threshold.
struct Tree {
    splits: [(usize, u8); 7],
    leaves: [i8; 8],
}

impl Forest {
    fn parse(forest: &Value) -> Option<Self> {
        fn each<T, const N: usize>(list: &Value, read: fn(&Value) -> Option<T>) -> Option<[T; N]> {
            list.as_array()?.iter().map(read).collect::<Option<Vec<T>>>()?.try_into().ok()
        }
        let tree = |tree: &Value| {
            let splits = each(&tree[0], |split| {
                let feature = FEATURES.iter().position(|&name| split[0] == name)?;
                Some((feature, split[1].as_u64()?.try_into().ok()?))
            })?;
            Some(Tree { splits, leaves: each(&tree[1], |leaf| leaf.as_i64()?.try_into().ok())? })
        };
        let trees = forest["trees"].as_array()?.iter().map(tree).collect::<Option<_>>()?;
        Some(Self { bias: i16::try_from(forest["bias"].as_i64()?).ok()?.into(), trees })
    }

    pub fn predict(&self, block: &Block) -> [f32; LANES] {
        dispatch!(Level::new(), _simd => self.evaluate(block))
    }

    #[inline(always)]
    fn evaluate(&self, block: &Block) -> [f32; LANES] {
        let mut sums = [0i16; LANES];
        for Tree { splits, leaves } in &self.trees {
            let columns = splits.map(|(feature, threshold)| (&block[feature], threshold));
            let mut reached = [0i8; LANES];
            for (lane, leaf) in reached.iter_mut().enumerate() {
                let pick = |split: usize, left: i8, right: i8| {
                    let (column, threshold) = columns[split];
                    if column[lane] > threshold { right } else { left }
                };
                let pair = |at: usize| pick(3 + at, leaves[2 * at], leaves[2 * at + 1]);
                *leaf = pick(0, pick(1, pair(0), pair(1)), pick(2, pair(2), pair(3)));
            }
            for (sum, leaf) in sums.iter_mut().zip(reached) {
                *sum = sum.saturating_add(leaf.into());
            }
        }
        sums.map(|sum| power_of_two(self.bias + i32::from(sum)))
    }
}

/// Linear between whole powers. `exp2` may round differently from one platform to the next.
fn power_of_two(steps: i32) -> f32 {
    let steps = steps.clamp(-100 * STEPS_PER_DOUBLING, 0) + 127 * STEPS_PER_DOUBLING;
    f32::from_bits((steps * ((1 << 23) / STEPS_PER_DOUBLING)) as u32)
}
