//! Random choices that are the same on every machine.

use holdout_protocol::digest::Digest;
use rand_chacha::ChaCha12Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

pub(super) struct SeededRng(ChaCha12Rng);

impl SeededRng {
    /// A public input says nothing about the seed, and so nothing about any other input.
    pub(super) fn new(seed: Digest, index: u64, attempt: u32) -> Self {
        let key = Digest::of_parts([
            b"input",
            &seed.0[..],
            &index.to_be_bytes(),
            &attempt.to_be_bytes(),
        ]);
        Self(ChaCha12Rng::from_seed(key.0))
    }

    /// Zero where the bound is.
    pub(super) fn below(&mut self, bound: usize) -> usize {
        self.0.next_u64().checked_rem(bound as u64).unwrap_or(0) as usize
    }

    /// Both ends are included.
    pub(super) fn between(&mut self, least: i128, most: i128) -> i128 {
        let random = u128::from(self.0.next_u64()) << 64 | u128::from(self.0.next_u64());
        least.saturating_add_unsigned(random % most.abs_diff(least).saturating_add(1))
    }

    /// From 0 up to, but not including, 1.
    pub(super) fn fraction(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1_u64 << 53) as f64
    }

    pub(super) fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    pub(super) fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len()))
    }

    pub(super) fn word(&mut self, words: &[&'static str]) -> &'static str {
        self.pick(words).copied().unwrap_or_default()
    }

    /// A count that is mostly small, and often at one of its bounds.
    pub(super) fn length(&mut self, least: usize, most: Option<usize>, usual: usize) -> usize {
        let wanted = match (self.below(16), most) {
            (0, _) => least,
            (1, _) => least + 1,
            (2, Some(most)) if most <= least + 64 * usual => {
                most - self.below(3).saturating_sub(1).min(most)
            }
            (3, _) => least + self.below(6 * usual + 1),
            _ => least + self.below(usual + 1),
        };
        match most {
            Some(most) if wanted > most => least + self.below(most.saturating_sub(least) + 1),
            _ => wanted.max(least),
        }
    }

    /// A piece of a sequence, more often short than long.
    pub(super) fn span(&mut self, length: usize) -> std::ops::Range<usize> {
        let start = self.below(length);
        let longest = [1, 3, 8, length][self.below(4)].min(length - start);
        start..(start + 1 + self.below(longest)).min(length)
    }
}
