//! Gives as many of one tool's observed calls as possible a wanted call of their own, for `calls_order: any`.

use std::collections::{HashMap, VecDeque};

use super::call_index::{CallArguments, CallIndex, Matcher};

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

/// Gives the position of the wanted call for each observed one. `wanted` makes the list of the wanted calls.
pub(crate) fn pair_in_any_order(
    wanted: impl Fn() -> Vec<CallArguments>,
    observed: &[CallArguments],
    matcher: &Matcher,
) -> Vec<Option<usize>> {
    let free = CallIndex::new(wanted(), matcher);
    let mut pairing = Pairing {
        matcher,
        observed,
        partners: vec![None; observed.len()],
        owners: HashMap::new(),
        free,
    };
    let mut left_over = Vec::new();
    for call in 0..observed.len() {
        match pairing.take_free(call) {
            Some(taken) => drop(pairing.assign(call, taken)),
            None => left_over.push(call),
        }
    }
    // Under a tolerance, an earlier call may have taken the only wanted call that a later one fits.
    if !left_over.is_empty() {
        let mut unvisited = CallIndex::new(wanted(), matcher);
        left_over
            .into_iter()
            .for_each(|call| pairing.make_room(call, &mut unvisited));
    }
    pairing.partners
}

impl Pairing<'_> {
    fn take_free(&mut self, call: usize) -> Option<usize> {
        let taken = self.free.closest_fit(&self.observed[call], self.matcher)?;
        self.free.set_present(taken, false);
        Some(taken)
    }

    /// Gives the wanted call that `call` had before.
    fn assign(&mut self, call: usize, wanted: usize) -> Option<usize> {
        self.owners.insert(wanted, call);
        self.partners[call].replace(wanted)
    }

    /// Looks for a chain of calls that can each move to another wanted call, so that one comes free for `start`.
    fn make_room(&mut self, start: usize, unvisited: &mut CallIndex) {
        let mut reached_from = HashMap::new();
        let mut queue = VecDeque::from([start]);
        while let Some(call) = queue.pop_front() {
            while let Some(wanted) = unvisited.closest_fit(&self.observed[call], self.matcher) {
                unvisited.set_present(wanted, false);
                reached_from.insert(wanted, call);
                // A call is queued only if it fits nothing that is free, so whatever it reaches has an owner.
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
                reached_from
                    .into_keys()
                    .for_each(|wanted| unvisited.set_present(wanted, true));
                return;
            }
        }
        // What a failed search has visited leads to nothing free for any later call either, so it stays out.
    }
}
