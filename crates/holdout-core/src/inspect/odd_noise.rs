//! Compares the noise of two references, so that one cannot switch off what the other checks.

use std::collections::{BTreeMap, BTreeSet};

use holdout_protocol::answer::Answer;
use holdout_protocol::question::Input;
use itertools::Itertools as _;

use crate::cases::ReferenceAnswers;
use crate::compare::scenario::{Baseline, MOST_READINGS};
use crate::plan::Plan;

/// A step, a place in its response, and the position in each list that the place lies in.
type Spot = (usize, String, Vec<usize>);

/// The noise in one reference's answer that is no ID, time or token.
#[derive(Default)]
pub struct OddNoise {
    /// The step, the place and the first reading of each such value.
    values: BTreeSet<(usize, String, String)>,
    /// Where those values are. A place alone names all the rows of a list at once.
    rows: BTreeSet<Spot>,
    /// The steps and the places at which some row of a list has no such noise.
    steady_rows: BTreeSet<(usize, String)>,
    /// For each list whose order is noise, the sets of positions whose items may change places.
    shuffles: BTreeMap<Spot, Vec<Vec<usize>>>,
}

impl OddNoise {
    pub fn of(plan: &Plan, input: &ReferenceAnswers, answer: &Answer) -> Self {
        let Input::Scenario(scenario) = input.question(plan).input else {
            return Self::default();
        };
        let checks = input.step_checks(plan, &scenario);
        let baseline = Baseline::of(&scenario, &checks, answer.transcripts());
        baseline.map(|it| it.odd_noise).unwrap_or_default()
    }

    pub(crate) fn add_value(&mut self, (step, place, positions): Spot, example: &str) {
        self.values
            .insert((step, place.clone(), example.to_owned()));
        self.rows.insert((step, place, positions));
    }

    pub(crate) fn add_steady_row(&mut self, step: usize, place: &str) {
        self.steady_rows.insert((step, place.to_owned()));
    }

    pub(crate) fn add_shuffle(&mut self, list: Spot, free: &[Vec<usize>]) {
        self.shuffles.insert(list, free.to_vec());
    }

    pub(crate) fn count_values(&self) -> usize {
        self.rows.len()
    }

    /// Tells whether this frees nothing but what another reference's noise does.
    pub fn is_within(&self, other: &Self) -> bool {
        let mut new_rows = self.rows.difference(&other.rows);
        let takes_steady_row = new_rows.any(|(step, place, _)| other.has_steady_row(*step, place));
        !takes_steady_row && self.has_only_places_and_orders_of(other)
    }

    /// Tells whether some row is steady at `place`, or in a whole value that holds it.
    fn has_steady_row(&self, step: usize, place: &str) -> bool {
        let outer_places = place.match_indices('/').map(|(end, _)| &place[..end]);
        let mut places = outer_places.chain([place]);
        places.any(|it| self.steady_rows.contains(&(step, it.to_owned())))
    }

    fn has_only_places_and_orders_of(&self, other: &Self) -> bool {
        let is_allowed = |(list, own): (_, &Vec<_>)| {
            other
                .shuffles
                .get(list)
                .is_some_and(|allowed| frees_no_more(own, allowed))
        };
        self.has_only_places_of(other) && self.shuffles.iter().all(is_allowed)
    }

    /// Tells whether each of these values and orders is at a place at which `other` has one too.
    pub fn has_only_places_of(&self, other: &Self) -> bool {
        let places = |noise: &Self| -> BTreeSet<_> {
            let values = noise.values.iter();
            values
                .map(|(step, place, _)| (*step, place.clone()))
                .collect()
        };
        let mut lists = self.shuffles.keys();
        places(self).is_subset(&places(other)) && lists.all(|it| other.shuffles.contains_key(it))
    }

    /// Tells whether a reference should be asked again after these `readings`, because a list's order
    /// is noise in part. The rest of that order must be the candidate's too, so it must not be chance.
    pub fn has_unsettled_order(&self, readings: usize) -> bool {
        (2..MOST_READINGS).contains(&readings) && self.shuffles.values().any(|sets| sets.len() > 1)
    }

    /// Tells whether this frees no more than fewer readings of the same reference did.
    pub fn adds_nothing_to(&self, earlier: &Self) -> bool {
        // Rows are not compared, because another reading can change how a shuffled list is sorted.
        self.values.is_subset(&earlier.values) && self.has_only_places_and_orders_of(earlier)
    }
}

/// Compares two orders, each given as the sets of positions whose items may change places. Each of
/// `own` must lie within one of `allowed`. A longer list may also add to a tie at its end, and at most
/// double it.
fn frees_no_more(own: &[Vec<usize>], allowed: &[Vec<usize>]) -> bool {
    let has_no_order = allowed.len() == 1;
    if has_no_order {
        return true;
    }
    let mut allowed_set_of = BTreeMap::new();
    for set in allowed {
        allowed_set_of.extend(set.iter().map(|&at| (at, set)));
    }
    if let Some((&end, &last_set)) = allowed_set_of.last_key_value()
        && last_set.len() > 1
    {
        allowed_set_of.extend((1..=last_set.len()).map(|added| (end + added, last_set)));
    }
    let is_within_one_set = |tie: &Vec<usize>| {
        let mut sets = tie.iter().map(|at| allowed_set_of.get(at));
        matches!(sets.all_equal_value(), Ok(Some(_)))
    };
    // With fewer sets, steady items may have moved up to where a tie was.
    own.len() >= allowed.len()
        && own
            .iter()
            .filter(|set| set.len() > 1)
            .all(is_within_one_set)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_another_length_can_neither_spread_nor_move_its_ties() {
        let one_tie = [vec![0], vec![1], vec![2, 3]];
        assert!(frees_no_more(
            &[vec![0], vec![1], vec![2, 3], vec![4]],
            &one_tie
        ));
        assert!(!frees_no_more(
            &[vec![0], vec![1], vec![2, 3, 4, 5, 6]],
            &one_tie
        ));
        assert!(!frees_no_more(
            &[vec![0, 1], vec![2], vec![3], vec![4]],
            &one_tie
        ));
        assert!(!frees_no_more(&[vec![0, 1]], &one_tie));
        assert!(frees_no_more(&[vec![0, 1, 2]], &[vec![0, 1]]));
        let halves = [vec![0, 1], vec![2, 3]];
        assert!(frees_no_more(&[vec![0, 1], vec![2, 3, 4]], &halves));
        assert!(!frees_no_more(&[vec![0], vec![1, 2, 3, 4]], &halves));
        assert!(!frees_no_more(&[vec![0, 2], vec![1, 3], vec![4]], &halves));
        let first_ties = [vec![0, 1], vec![2], vec![3]];
        assert!(!frees_no_more(&[vec![0, 1]], &first_ties));
        assert!(!frees_no_more(
            &[vec![0, 1], vec![2], vec![3, 4]],
            &first_ties
        ));
        assert!(!frees_no_more(
            &[vec![0, 1], vec![2], vec![3], vec![4, 5]],
            &first_ties
        ));
    }

    #[test]
    fn a_tie_that_splits_does_not_free_the_steady_item_after_it() {
        let allowed = [vec![0, 1, 2], vec![3], vec![4, 5]];
        assert!(frees_no_more(
            &[vec![0], vec![1, 2], vec![3], vec![4, 5], vec![6]],
            &allowed
        ));
        assert!(!frees_no_more(
            &[vec![0], vec![1], vec![2, 3, 4], vec![5], vec![6]],
            &allowed
        ));
        assert!(!frees_no_more(
            &[vec![0], vec![1], vec![2, 3], vec![4]],
            &allowed
        ));
    }

    #[test]
    fn a_shuffle_in_another_list_is_new_noise() {
        let shuffled_at = |rows: &[usize]| OddNoise {
            shuffles: rows
                .iter()
                .map(|&row| ((0, "/json/*".to_owned(), vec![row]), vec![vec![0, 1]]))
                .collect(),
            ..OddNoise::default()
        };
        assert!(shuffled_at(&[1]).has_only_places_of(&shuffled_at(&[1, 2])));
        assert!(!shuffled_at(&[1, 2]).has_only_places_of(&shuffled_at(&[1])));
    }
}
