//! Gives as many of one tool's observed calls as possible a wanted call of their own, for
//! `calls_order: any`. Both kinds of call are named by their positions.

use std::collections::{HashMap, VecDeque};

use super::call_arguments::{CallArguments, Matcher};
use super::call_index::CallIndex;

/// Gives the wanted call of each observed one. `wanted` makes the list of the wanted calls.
pub(super) fn pair_in_any_order(
    wanted: impl Fn() -> Vec<CallArguments>,
    observed: &[CallArguments],
    matcher: &Matcher,
) -> Vec<Option<usize>> {
    let mut pairing = Pairing {
        matcher,
        observed,
        partners: vec![None; observed.len()],
        owners: HashMap::new(),
        free: CallIndex::new(wanted(), matcher),
    };
    let mut left_over = Vec::new();
    for call in 0..observed.len() {
        if let Some(taken) = pairing.take_free(call) {
            pairing.assign(call, taken);
        } else {
            left_over.push(call);
        }
    }
    // Under a tolerance, an earlier call may have taken the only wanted call that a later one fits.
    if !left_over.is_empty() {
        let mut unvisited = CallIndex::new(wanted(), matcher);
        for call in left_over {
            pairing.make_room(call, &mut unvisited);
        }
    }
    pairing.partners
}

struct Pairing<'a> {
    matcher: &'a Matcher,
    observed: &'a [CallArguments],
    /// The wanted call of each observed one.
    partners: Vec<Option<usize>>,
    /// The observed call of each wanted one that has been taken.
    owners: HashMap<usize, usize>,
    /// The wanted calls that have not been taken.
    free: CallIndex,
}

impl Pairing<'_> {
    fn take_free(&mut self, call: usize) -> Option<usize> {
        let taken = self.free.closest_fit(&self.observed[call], self.matcher)?;
        self.free.set_present(taken, false);
        Some(taken)
    }

    /// Pairs `call` with `wanted`, and gives the wanted call that it had before.
    fn assign(&mut self, call: usize, wanted: usize) -> Option<usize> {
        self.owners.insert(wanted, call);
        self.partners[call].replace(wanted)
    }

    /// Looks for a chain of calls that can each move to another wanted call, so that one comes free
    /// for `start`. What a failed search has visited stays out of `unvisited`, because it leads to
    /// nothing free for any later call either.
    fn make_room(&mut self, start: usize, unvisited: &mut CallIndex) {
        let mut reached_from = HashMap::new();
        let mut queue = VecDeque::from([start]);
        while let Some(call) = queue.pop_front() {
            while let Some(wanted) = unvisited.closest_fit(&self.observed[call], self.matcher) {
                unvisited.set_present(wanted, false);
                reached_from.insert(wanted, call);
                // A queued call fits nothing that is free, so whatever it reaches has an owner.
                let Some(&owner) = self.owners.get(&wanted) else {
                    continue;
                };
                let Some(free) = self.take_free(owner) else {
                    queue.push_back(owner);
                    continue;
                };
                let mut given_up = self.assign(owner, free);
                while let Some(wanted) = given_up {
                    given_up = self.assign(reached_from[&wanted], wanted);
                }
                for wanted in reached_from.into_keys() {
                    unvisited.set_present(wanted, true);
                }
                return;
            }
        }
    }
}
