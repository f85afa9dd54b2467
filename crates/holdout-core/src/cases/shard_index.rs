//! The part of a plan that one machine runs.

use std::fmt;
use std::str::FromStr;

use super::CaseId;

/// The K-th of N, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ShardIndex {
    number: usize,
    of: usize,
}

impl ShardIndex {
    pub const WHOLE: Self = Self { number: 1, of: 1 };
    /// The most jobs in a matrix of GitHub's.
    const MOST: usize = 256;

    /// Cases are dealt in turn, as neighbours in a plan tend to take equally long.
    pub fn owns(self, id: CaseId) -> bool {
        (id.group + id.index) % self.of + 1 == self.number
    }

    /// All those of the same split, in order.
    pub fn all(self) -> impl Iterator<Item = Self> {
        (1..=self.of).map(move |number| Self { number, ..self })
    }

    pub fn is_first(self) -> bool {
        self.number == 1
    }

    pub fn next(self) -> Option<Self> {
        self.all().nth(self.number)
    }
}

impl FromStr for ShardIndex {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let share = text.split_once('/').and_then(|(number, of)| {
            Some(Self {
                number: number.parse().ok()?,
                of: of.parse().ok()?,
            })
        });
        let share =
            share.filter(|share| (1..=share.of).contains(&share.number) && share.of <= Self::MOST);
        share.ok_or("a shard is K/N, with K from 1 to N, and N at most 256")
    }
}

impl fmt::Display for ShardIndex {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.number, self.of)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_case_has_one_owner_and_each_owner_its_part() {
        for text in ["1/1", "2/3", "256/256"] {
            let shares: Vec<_> = text.parse::<ShardIndex>().unwrap().all().collect();
            let ids =
                || (0..3).flat_map(|group| (0..768).map(move |index| CaseId { group, index }));
            assert!(ids().all(|id| shares.iter().filter(|share| share.owns(id)).count() == 1));
            assert!(
                shares
                    .iter()
                    .all(|share| ids().filter(|&id| share.owns(id)).count()
                        == 3 * 768 / shares.len())
            );
        }
        for text in ["0/1", "2/1", "1/257", "1", "1/", "a/b", "-1/2"] {
            assert!(text.parse::<ShardIndex>().is_err(), "{text}");
        }
    }
}
