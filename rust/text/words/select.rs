//! Chooses the best-scoring words up to a quota, in linear time.

use super::score::LEVELS;
use super::{Grade, TOP_GRADE};

pub fn quota(words: usize, ratio: f64) -> usize {
    // Without the nudge, 0.29 of 100 would be 28.
    let quota = (words as f64 * ratio + 1e-6) as usize;
    quota.max(usize::from(ratio > 0.0)).min(words)
}

pub fn select(mut ranks: Vec<u8>, ratio: f64, grades: Option<&[Grade]>) -> Vec<bool> {
    let mut lowest_rank = 0;
    if let Some(grades) = grades {
        for (rank, &grade) in ranks.iter_mut().zip(grades) {
            *rank += grade.min(TOP_GRADE) * LEVELS as u8;
        }
        lowest_rank = LEVELS;
    }
    // Four tallies, as a run of equal ranks would otherwise wait on one counter.
    let mut tallies = [[0_u32; 4]; 64];
    for (index, &rank) in ranks.iter().enumerate() {
        tallies[usize::from(rank) % 64][index % 4] += 1;
    }
    let count = |rank: usize| tallies[rank].iter().sum::<u32>() as usize;

    let (mut room, mut bar) = (quota(ranks.len(), ratio), (TOP_GRADE as usize + 1) * LEVELS - 1);
    while bar > lowest_rank && count(bar) <= room {
        (room, bar) = (room - count(bar), bar - 1);
    }
    // The words at the bar share the room evenly, so that no part of the text is left bare.
    // This steps a 32.32 fixed-point sum, and keeps a word each time that it passes a whole number.
    let (room, ties) = (room.min(count(bar)) as u64, count(bar).max(1) as u64);
    let (step, bar, mut sum) = ((room << 32).div_ceil(ties), bar as u8, 0);
    let keep = |rank: u8| {
        let before = sum;
        sum += step * u64::from(rank == bar);
        (rank > bar) | ((sum ^ before) >> 32 != 0)
    };
    ranks.into_iter().map(keep).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_fills_the_quota_with_the_best_words_that_the_classifier_allows() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5_000 {
            let count = random.usize(..300);
            let scores: Vec<u8> = (0..count).map(|_| random.u8(..LEVELS as u8)).collect();
            let grades: Vec<u8> = (0..count).map(|_| random.u8(..=TOP_GRADE)).collect();
            let ratio = random.f64();
            let keep = select(scores.clone(), ratio, Some(&grades));
            let ranks = |kept| {
                let chosen = (0..count).filter(|&word| keep[word] == kept);
                chosen.map(|word| (grades[word], scores[word])).collect::<Vec<_>>()
            };
            let allowed = grades.iter().filter(|&&grade| grade > 0).count();
            assert_eq!(ranks(true).len(), quota(count, ratio).min(allowed));
            let worst_kept = ranks(true).into_iter().min().unwrap_or((u8::MAX, 0));
            assert!(ranks(false).iter().all(|&dropped| dropped <= worst_kept));
        }
    }
}
