//! Holds the calls that the host saw against what a case demands of them.
//!
//! A wrong call that was seen is wrong however the case ended. That no other was made is known only after an answer.

use std::collections::{BTreeMap, BTreeSet};

use holdout_protocol::answer::{Assertion, Availability};
use holdout_protocol::question::Arguments;
use holdout_protocol::runtime::Runtime;
use holdout_protocol::text::counted;
use holdout_protocol::tools::{Call, Calls, ReplyChooser, ToolScript};
use holdout_protocol::value::Secrets;

use super::answer::Mismatch;
use super::call_index::{CallArguments, CallIndex, Matcher};
use super::call_pairing::pair_in_any_order;
use crate::plan::{ExpectedCall, ExpectedCalls};
use crate::verdict::AssertionResult;

/// An expected call beside an observed one, by their places.
#[derive(Clone, Copy)]
pub struct Pair {
    pub expected: Option<usize>,
    pub observed: Option<usize>,
    pub is_wrong: bool,
}

pub struct Review<'a> {
    pub expected_calls: &'a ExpectedCalls,
    pub script: &'a ToolScript,
    pub calls: &'a Calls,
    pub runtime: Runtime,
    pub secrets: &'a Secrets,
}

/// Makes the function that gives each call of one case the first unused reply that fits it.
pub fn choose_reply(script: &ToolScript, runtime: Runtime) -> ReplyChooser {
    let matcher = Matcher::new(script.tolerance, runtime);
    let mut tools = BTreeMap::new();
    for (name, tool) in &script.tools {
        let wanted = tool
            .replies
            .iter()
            .map(|reply| matcher.wanted(reply.arguments.as_ref()))
            .collect();
        let uses_left: Vec<_> = tool.replies.iter().map(|reply| reply.times).collect();
        tools.insert(name.clone(), (CallIndex::new(wanted, &matcher), uses_left));
    }
    Box::new(move |call| {
        let (replies, uses_left) = tools.get_mut(&call.tool)?;
        let position = replies.first_fit(&matcher.observed(call.arguments.as_ref()), &matcher)?;
        uses_left[position] -= 1;
        if uses_left[position] == 0 {
            replies.set_present(position, false);
        }
        Some(position)
    })
}

impl Review<'_> {
    /// Also gives the pairs, for a timeline.
    pub fn findings(&self) -> (Vec<(Assertion, AssertionResult)>, Vec<Pair>) {
        let (order, mut pairs) = self
            .expected_calls
            .calls
            .as_ref()
            .map_or_else(|| (None, self.unpaired()), |calls| self.order(calls));
        let unscripted = self.calls.list.iter().position(|call| call.reply.is_none());
        let replies = unscripted
            .map(|place| self.mismatch(place, "a call for which the plan has a reply".to_owned()));
        let crowded = self
            .expected_calls
            .max_concurrent
            .and_then(|most| Some((most, self.first_beyond(most)?)));
        let concurrency = self.expected_calls.max_concurrent.map(|_| {
            crowded.map(|(most, place)| {
                let (wanted, actual) = (counted(most, "call"), counted(most + 1, "call"));
                Mismatch::of_calls(
                    place,
                    format!("at most {wanted} in flight"),
                    format!("{actual} in flight"),
                )
            })
        });
        for pair in pairs.iter_mut().filter(|pair| pair.observed.is_some()) {
            pair.is_wrong |= [unscripted, crowded.map(|(_, place)| place)].contains(&pair.observed);
        }
        let mismatches = [
            (Assertion::Calls, order),
            (Assertion::Replies, Some(replies)),
            (Assertion::MaxConcurrent, concurrency),
        ];
        let finding = |mismatch: Option<_>| match mismatch {
            Some(mismatch) => AssertionResult::Failed(mismatch),
            None if self.calls.end.is_some() => AssertionResult::Held,
            None => AssertionResult::Undecided,
        };
        (
            mismatches
                .into_iter()
                .filter_map(|(assertion, mismatch)| Some((assertion, finding(mismatch?))))
                .collect(),
            pairs,
        )
    }

    /// Whether `calls` compares arguments that a record has lost.
    pub fn lacks_arguments(&self) -> bool {
        let compared = self
            .expected_calls
            .calls
            .iter()
            .flatten()
            .filter(|expected| expected.arguments.is_some());
        let compared: BTreeSet<_> = compared.map(|expected| &expected.tool).collect();
        let is_lost =
            |call: &Call| matches!(call.field, Availability::Redacted | Availability::Omitted);
        self.calls
            .list
            .iter()
            .any(|call| is_lost(call) && compared.contains(&call.tool))
    }

    pub fn expected_text(&self, expected: &ExpectedCall) -> String {
        self.text(&expected.tool, expected.arguments.as_ref(), "…")
    }

    pub fn observed_text(&self, call: &Call) -> String {
        let lost = if call.field == Availability::Omitted {
            "not kept"
        } else {
            "arguments that cannot be written"
        };
        self.text(&call.tool, call.arguments.as_ref(), lost)
    }

    fn text(&self, tool: &str, arguments: Option<&Arguments>, otherwise: &str) -> String {
        let listed = arguments.map(|arguments| arguments.redacted(self.secrets).listed());
        format!("{tool}({})", listed.as_deref().unwrap_or(otherwise))
    }

    fn mismatch(&self, place: usize, wanted: String) -> Box<Mismatch> {
        Mismatch::of_calls(place, wanted, self.observed_text(&self.calls.list[place]))
    }

    fn unpaired(&self) -> Vec<Pair> {
        (0..self.calls.list.len())
            .map(|place| Pair {
                expected: None,
                observed: Some(place),
                is_wrong: false,
            })
            .collect()
    }

    fn order(&self, expected: &[ExpectedCall]) -> (Option<Option<Box<Mismatch>>>, Vec<Pair>) {
        let mut pairs = if self.expected_calls.in_any_order {
            self.pairs_in_any_order(expected)
        } else {
            self.pairs_in_order(expected)
        };
        let paired: BTreeSet<_> = pairs.iter().filter_map(|pair| pair.expected).collect();
        let missing = (0..expected.len()).filter(|place| !paired.contains(place));
        let is_whole = self.calls.end.is_some();
        pairs.extend(missing.map(|place| Pair {
            expected: Some(place),
            observed: None,
            is_wrong: is_whole,
        }));
        let Some(place) = pairs.iter().position(|pair| pair.is_wrong) else {
            return (Some(None), pairs);
        };
        let wanted = pairs[place]
            .expected
            .map(|place| self.expected_text(&expected[place]));
        let mismatch = match pairs[place].observed {
            Some(seen) => self.mismatch(seen, wanted.unwrap_or_else(|| "no such call".to_owned())),
            None => {
                Mismatch::of_calls(place, wanted.unwrap_or_default(), "no such call".to_owned())
            }
        };
        (Some(Some(mismatch)), pairs)
    }

    fn pairs_in_order(&self, expected: &[ExpectedCall]) -> Vec<Pair> {
        let comparer = self.comparer();
        let pair = |(place, call): (usize, &Call)| {
            let fits = expected.get(place).is_some_and(|wanted| {
                wanted.tool == call.tool
                    && comparer
                        .matcher
                        .fits(&comparer.wanted(wanted), &comparer.observed(call))
            });
            Pair {
                expected: (place < expected.len()).then_some(place),
                observed: Some(place),
                is_wrong: !fits,
            }
        };
        self.calls.list.iter().enumerate().map(pair).collect()
    }

    fn pairs_in_any_order(&self, expected: &[ExpectedCall]) -> Vec<Pair> {
        let comparer = self.comparer();
        let expected_places = places_by_tool(expected.iter().map(|call| call.tool.as_str()));
        let mut pairs = self.unpaired();
        for (tool, observed_places) in
            places_by_tool(self.calls.list.iter().map(|call| call.tool.as_str()))
        {
            let wanted_places = expected_places.get(tool).map_or(&[][..], Vec::as_slice);
            let wanted = || {
                wanted_places
                    .iter()
                    .map(|&place| comparer.wanted(&expected[place]))
                    .collect()
            };
            let observed: Vec<_> = observed_places
                .iter()
                .map(|&place| comparer.observed(&self.calls.list[place]))
                .collect();
            let partners = pair_in_any_order(wanted, &observed, &comparer.matcher);
            for (place, partner) in observed_places.into_iter().zip(partners) {
                pairs[place].expected = partner.map(|partner| wanted_places[partner]);
                pairs[place].is_wrong = partner.is_none();
            }
        }
        pairs
    }

    fn comparer(&self) -> Comparer<'_> {
        Comparer {
            matcher: Matcher::new(self.script.tolerance, self.runtime),
            lost_secrets: self.lacks_arguments().then_some(self.secrets),
        }
    }

    /// The first call at whose start more than `most` were in flight.
    fn first_beyond(&self, most: usize) -> Option<usize> {
        let mut ends: Vec<_> = self
            .calls
            .list
            .iter()
            .filter_map(|call| Some(call.end?.number))
            .collect();
        ends.sort_unstable();
        let ended_before = |call: &Call| {
            ends.binary_search(&call.start.number)
                .unwrap_or_else(|count| count)
        };
        self.calls
            .list
            .iter()
            .enumerate()
            .position(|(earlier, call)| earlier >= most + ended_before(call))
    }
}

/// Prepares expected and observed calls for being compared.
struct Comparer<'a> {
    matcher: Matcher,
    /// Where a record has lost arguments, the run's own outcome decides. Both sides are then compared without these,
    /// only to find what to show.
    lost_secrets: Option<&'a Secrets>,
}

impl Comparer<'_> {
    fn wanted(&self, call: &ExpectedCall) -> CallArguments {
        self.matcher.wanted(
            self.redacted(call.arguments.as_ref())
                .as_ref()
                .or(call.arguments.as_ref()),
        )
    }

    fn observed(&self, call: &Call) -> CallArguments {
        if call.field == Availability::Omitted {
            return CallArguments::Any;
        }
        self.matcher.observed(
            self.redacted(call.arguments.as_ref())
                .as_ref()
                .or(call.arguments.as_ref()),
        )
    }

    fn redacted(&self, arguments: Option<&Arguments>) -> Option<Arguments> {
        Some(arguments?.redacted(self.lost_secrets?))
    }
}

fn places_by_tool<'a>(tools: impl Iterator<Item = &'a str>) -> BTreeMap<&'a str, Vec<usize>> {
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for (place, tool) in tools.enumerate() {
        places.entry(tool).or_default().push(place);
    }
    places
}
