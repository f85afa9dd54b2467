//! Random choices that follow from a seed, and are the same on every machine.

use std::ops::Range;

use holdout_protocol::digest::Digest;
use rand_chacha::ChaCha12Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

/// The source of all the choices for one attempt at one input.
pub(super) struct SeededRng(ChaCha12Rng);

impl SeededRng {
    /// Starts the choices for one attempt at the input that has this index. The key is a hash, so a
    /// public input says nothing about the seed, and so nothing about any other input.
    pub(super) fn new(seed: Digest, index: u64, attempt: u32) -> Self {
        let key = Digest::of_parts([
            b"input",
            &seed.0[..],
            &index.to_be_bytes(),
            &attempt.to_be_bytes(),
        ]);
        Self(ChaCha12Rng::from_seed(key.0))
    }

    /// Draws a number from 0 up to, but not including, `bound`. Gives 0 if the bound is 0.
    pub(super) fn below(&mut self, bound: usize) -> usize {
        self.0.next_u64().checked_rem(bound as u64).unwrap_or(0) as usize
    }

    /// Draws a number from `least` to `most`, with both included.
    pub(super) fn between(&mut self, least: i128, most: i128) -> i128 {
        let high = u128::from(self.0.next_u64());
        let low = u128::from(self.0.next_u64());
        let choices = most.abs_diff(least).saturating_add(1);
        least.saturating_add_unsigned((high << 64 | low) % choices)
    }

    /// Draws a float from 0 up to, but not including, 1.
    pub(super) fn fraction(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// Gives true once in this many times, on average.
    pub(super) fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    /// Picks an item. An empty slice gives `None`, and still uses up a random number.
    pub(super) fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len()))
    }

    /// Picks an item of a fixed table, which must not be empty.
    pub(super) fn one_of<T: Copy>(&mut self, table: &[T]) -> T {
        table[self.below(table.len())]
    }

    /// Draws a count within the bounds. It is mostly at most `usual` above the least, and often at
    /// one of the bounds.
    pub(super) fn length(&mut self, least: usize, most: Option<usize>, usual: usize) -> usize {
        let wanted = match (self.below(16), most) {
            (0, _) => least,
            (1, _) => least + 1,
            (2, Some(most)) if most <= least + 64 * usual => {
                let shortfall = self.one_of(&[0, 0, 1]);
                most.saturating_sub(shortfall)
            }
            (3, _) => least + self.below(6 * usual + 1),
            _ => least + self.below(usual + 1),
        };
        match most {
            Some(most) if wanted > most => least + self.below(most.saturating_sub(least) + 1),
            _ => wanted.max(least),
        }
    }

    /// Draws a range within a sequence of this length, more often a short one than a long one.
    pub(super) fn span(&mut self, length: usize) -> Range<usize> {
        let start = self.below(length);
        let longest = self.one_of(&[1, 3, 8, length]).min(length - start);
        start..(start + 1 + self.below(longest)).min(length)
    }
}
