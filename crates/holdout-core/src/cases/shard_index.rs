//! Splits a plan's cases into shards, so that several machines can each run one.

use std::fmt;
use std::str::FromStr;

use super::case_id::CaseId;

/// The K-th of N shards, written `K/N`. K counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ShardIndex {
    number: usize,
    of: usize,
}

impl ShardIndex {
    /// The only shard of a run that is not split.
    pub const WHOLE: Self = Self { number: 1, of: 1 };
    /// The most jobs that a matrix of GitHub Actions can have.
    const MAX_SHARDS: usize = 256;

    /// Tells whether this shard runs a case. Cases are dealt out in turn, because neighbours in a
    /// plan tend to take equally long.
    pub fn owns(self, id: CaseId) -> bool {
        self.owns_turn(id.group + id.index)
    }

    /// Tells whether this shard gets the item at this position of a list that is dealt out in turn.
    pub fn owns_turn(self, position: usize) -> bool {
        position % self.of + 1 == self.number
    }

    /// Lists all the shards of the same split, in order.
    pub fn all(self) -> impl Iterator<Item = Self> {
        (1..=self.of).map(move |number| Self { number, ..self })
    }

    pub fn is_first(self) -> bool {
        self.number == 1
    }

    /// Gives the shard after this one, unless this is the last.
    pub fn next(self) -> Option<Self> {
        self.all().nth(self.number)
    }
}

impl FromStr for ShardIndex {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const RULE: &str = "a shard is K/N, with K from 1 to N, and N at most 256";
        let (number, of) = text.split_once('/').ok_or(RULE)?;
        let number = number.parse().map_err(|_| RULE)?;
        let of = of.parse().map_err(|_| RULE)?;
        if !(1..=of).contains(&number) || of > Self::MAX_SHARDS {
            return Err(RULE);
        }
        Ok(Self { number, of })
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
            let shards: Vec<_> = text.parse::<ShardIndex>().unwrap().all().collect();
            let ids =
                || (0..3).flat_map(|group| (0..768).map(move |index| CaseId { group, index }));
            assert!(ids().all(|id| shards.iter().filter(|shard| shard.owns(id)).count() == 1));
            for shard in &shards {
                let owned = ids().filter(|&id| shard.owns(id)).count();
                assert_eq!(owned, 3 * 768 / shards.len());
            }
        }
        for text in ["0/1", "2/1", "1/257", "1", "1/", "a/b", "-1/2"] {
            assert!(text.parse::<ShardIndex>().is_err(), "{text}");
        }
    }
}
