//! Checks the tool calls that the host saw against what a case demands of them.
//!
//! A wrong call that was seen is wrong however the case ended. That no other call was made is known
//! only once the case has answered.

use std::collections::{BTreeMap, BTreeSet};

use holdout_protocol::answer::{Assertion, Availability};
use holdout_protocol::question::Arguments;
use holdout_protocol::tools::{Call, Calls};
use holdout_protocol::value::Secrets;

use super::call_arguments::{CallArguments, Matcher};
use super::call_pairing::pair_in_any_order;
use super::result::AssertionResult;
use crate::failure::{CallPair, Mismatch};
use crate::plan::{Case, ExpectedCall, ExpectedCalls, Plan};

/// What comparing the calls of one case found. It is empty for a case that has no tools.
#[derive(Default)]
pub(crate) struct Review {
    pub(crate) results: BTreeMap<Assertion, AssertionResult>,
    /// Whether the case compares arguments that a record has lost. The result for
    /// [`Assertion::Calls`] is then good only for showing, and the caller must replace it.
    pub(crate) lacks_arguments: bool,
    /// One pair for each observed call, in order, and then one for each missing call.
    pub(crate) pairs: Vec<CallPair>,
}

impl Review {
    /// Compares the calls that a case made with all that it demands of them.
    pub(crate) fn of(case: &Case, plan: &Plan, calls: &Calls) -> Self {
        let (Some(demands), Some(script)) = (&case.expected_calls, &case.question.script) else {
            return Self::default();
        };
        let mut review = Self {
            results: BTreeMap::new(),
            lacks_arguments: lacks_arguments(demands, calls),
            pairs: unpaired(calls),
        };
        if let Some(expected) = &demands.calls {
            let pairer = Pairer {
                expected,
                observed: &calls.list,
                matcher: Matcher::new(script.tolerance, plan.setting.runtime),
                lost_secrets: review.lacks_arguments.then_some(&plan.secrets),
            };
            if demands.in_any_order {
                pairer.pair_in_any_order(&mut review.pairs);
            } else {
                pairer.pair_in_order(&mut review.pairs);
            }
            add_missing_calls(&mut review.pairs, expected, calls);
            // This comes first, because the other two checks mark pairs as wrong too.
            let result = review.check_pairs(expected, calls, &plan.secrets);
            review.results.insert(Assertion::Calls, result);
        }
        let result = review.check_replies(calls, &plan.secrets);
        review.results.insert(Assertion::Replies, result);
        if let Some(limit) = demands.max_concurrent {
            let result = review.check_concurrency(limit, calls);
            review.results.insert(Assertion::MaxConcurrent, result);
        }
        review
    }

    /// Tells whether the calls are known to be all that the case demands.
    pub(crate) fn all_held(&self) -> bool {
        let has_held = |result: &AssertionResult| matches!(result, AssertionResult::Held);
        !self.lacks_arguments && self.results.values().all(has_held)
    }

    /// Fails if a call is wrong, unexpected or missing.
    fn check_pairs(
        &self,
        expected: &[ExpectedCall],
        calls: &Calls,
        secrets: &Secrets,
    ) -> AssertionResult {
        let Some(place) = self.pairs.iter().position(|pair| pair.is_wrong) else {
            return held_if_answered(calls);
        };
        let mismatch = Mismatch::wrong_call(place, &self.pairs, expected, calls, secrets);
        AssertionResult::Failed(mismatch)
    }

    /// Fails if the plan had no reply for a call.
    fn check_replies(&mut self, calls: &Calls, secrets: &Secrets) -> AssertionResult {
        let Some(place) = calls.list.iter().position(|call| call.reply.is_none()) else {
            return held_if_answered(calls);
        };
        self.pairs[place].is_wrong = true;
        AssertionResult::Failed(Mismatch::call_without_reply(place, calls, secrets))
    }

    /// Fails if more than `limit` calls were in flight at once.
    fn check_concurrency(&mut self, limit: usize, calls: &Calls) -> AssertionResult {
        let Some(place) = first_call_beyond(limit, calls) else {
            return held_if_answered(calls);
        };
        self.pairs[place].is_wrong = true;
        AssertionResult::Failed(Mismatch::too_many_in_flight(place, limit))
    }
}

/// Gives each observed call its expected call, and marks the calls that have none that fits.
struct Pairer<'a> {
    expected: &'a [ExpectedCall],
    observed: &'a [Call],
    matcher: Matcher,
    /// Where a record has lost arguments, both sides are compared with these secrets redacted.
    lost_secrets: Option<&'a Secrets>,
}

impl Pairer<'_> {
    fn pair_in_order(&self, pairs: &mut [CallPair]) {
        for (place, call) in self.observed.iter().enumerate() {
            let Some(expected) = self.expected.get(place) else {
                pairs[place].is_wrong = true;
                continue;
            };
            let fits = expected.tool == call.tool
                && self.matcher.fits(&self.wanted(place), &self.seen(place));
            pairs[place].expected = Some(place);
            pairs[place].is_wrong = !fits;
        }
    }

    fn pair_in_any_order(&self, pairs: &mut [CallPair]) {
        let expected_places = places_by_tool(self.expected.iter().map(|call| &call.tool));
        for (tool, places) in places_by_tool(self.observed.iter().map(|call| &call.tool)) {
            let candidates = expected_places.get(tool).map_or(&[][..], Vec::as_slice);
            let wanted = || candidates.iter().map(|&place| self.wanted(place)).collect();
            let seen: Vec<_> = places.iter().map(|&place| self.seen(place)).collect();
            let partners = pair_in_any_order(wanted, &seen, &self.matcher);
            for (place, partner) in places.into_iter().zip(partners) {
                pairs[place].expected = partner.map(|partner| candidates[partner]);
                pairs[place].is_wrong = partner.is_none();
            }
        }
    }

    fn wanted(&self, place: usize) -> CallArguments {
        let arguments = self.expected[place].arguments.as_ref();
        let redacted = self.redacted(arguments);
        self.matcher.wanted(redacted.as_ref().or(arguments))
    }

    fn seen(&self, place: usize) -> CallArguments {
        if self.observed[place].field == Availability::Omitted {
            return CallArguments::Any;
        }
        let arguments = self.observed[place].arguments.as_ref();
        let redacted = self.redacted(arguments);
        self.matcher.observed(redacted.as_ref().or(arguments))
    }

    fn redacted(&self, arguments: Option<&Arguments>) -> Option<Arguments> {
        Some(arguments?.redacted(self.lost_secrets?))
    }
}

/// Gives the result of a check that saw nothing wrong. Until the case has answered, a wrong call
/// could still have come.
fn held_if_answered(calls: &Calls) -> AssertionResult {
    match calls.end {
        Some(_) => AssertionResult::Held,
        None => AssertionResult::Undecided,
    }
}

/// Tells whether a record has lost the arguments of a call to a tool whose arguments are compared.
fn lacks_arguments(demands: &ExpectedCalls, calls: &Calls) -> bool {
    let expected = demands.calls.iter().flatten();
    let with_arguments = expected.filter(|call| call.arguments.is_some());
    let compared_tools: BTreeSet<_> = with_arguments.map(|call| &call.tool).collect();
    calls.list.iter().any(|call| {
        let is_lost = matches!(call.field, Availability::Redacted | Availability::Omitted);
        is_lost && compared_tools.contains(&call.tool)
    })
}

/// Makes a pair for each observed call, as yet with no expected call.
fn unpaired(calls: &Calls) -> Vec<CallPair> {
    let alone = |place| CallPair {
        expected: None,
        observed: Some(place),
        is_wrong: false,
    };
    (0..calls.list.len()).map(alone).collect()
}

/// Adds the expected calls that were not made. They are wrong only if the case has answered.
fn add_missing_calls(pairs: &mut Vec<CallPair>, expected: &[ExpectedCall], calls: &Calls) {
    let paired: BTreeSet<_> = pairs.iter().filter_map(|pair| pair.expected).collect();
    let missing = (0..expected.len()).filter(|place| !paired.contains(place));
    pairs.extend(missing.map(|place| CallPair {
        expected: Some(place),
        observed: None,
        is_wrong: calls.end.is_some(),
    }));
}

/// Gives the first call that started while `limit` others were in flight.
fn first_call_beyond(limit: usize, calls: &Calls) -> Option<usize> {
    let ends = calls.list.iter().filter_map(|call| call.end);
    let mut ends: Vec<_> = ends.map(|end| end.number).collect();
    ends.sort_unstable();
    for (started_before, call) in calls.list.iter().enumerate() {
        let (Ok(ended_before) | Err(ended_before)) = ends.binary_search(&call.start.number);
        if started_before >= limit + ended_before {
            return Some(started_before);
        }
    }
    None
}

fn places_by_tool<'a>(tools: impl Iterator<Item = &'a String>) -> BTreeMap<&'a str, Vec<usize>> {
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for (place, tool) in tools.enumerate() {
        places.entry(tool.as_str()).or_default().push(place);
    }
    places
}
