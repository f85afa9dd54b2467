//! Holds the calls that the host saw against what a case demands of them.
//!
//! A wrong call that was seen is wrong however the case ended. That no other was made is known only after an answer.

use super::Miss;
use super::assess::Finding;
use super::compare::same;
use super::matching::has_perfect_matching;
use super::normal::{Normal, Normaliser};
use crate::plan::{Comparison, Conduct, ExpectedCall};
use crate::question::{Arguments, Assertion, Call, Calls, Field, Leeway, Runtime, Script};
use crate::text::counted;
use crate::value::{Secrets, Value};

/// An expected call beside an observed one, by their places.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub(super) expected: Option<usize>,
    pub(super) observed: Option<usize>,
    pub(super) is_wrong: bool,
}

pub(super) struct Review<'a> {
    pub(super) conduct: &'a Conduct,
    pub(super) script: &'a Script,
    pub(super) calls: &'a Calls,
    pub(super) runtime: Runtime,
    pub(super) secrets: &'a Secrets,
}

struct Matcher {
    normaliser: Normaliser,
    comparison: Comparison,
}

/// The first of the wanted arguments that are the call's.
pub(crate) fn choose_reply(
    wanted: &mut dyn Iterator<Item = (usize, Option<&Arguments>)>,
    call: &Call,
    leeway: Leeway,
    runtime: Runtime,
) -> Option<usize> {
    let matcher = Matcher::new(leeway, runtime);
    let actual = matcher.normal(call.arguments.as_ref());
    let mut fitting = wanted.filter(|(_, wanted)| wanted.is_none() || matcher.same(&matcher.normal(*wanted), &actual));
    fitting.next().map(|(place, _)| place)
}

impl Review<'_> {
    /// Also gives the pairs, for a timeline.
    pub(super) fn findings(&self) -> (Vec<(Assertion, Finding)>, Vec<Pair>) {
        let (order, mut pairs) =
            self.conduct.calls.as_ref().map_or_else(|| (None, self.unpaired()), |calls| self.order(calls));
        let unscripted = self.calls.list.iter().position(|call| call.reply.is_none());
        let replies = unscripted.map(|place| self.miss(place, "a call for which the plan has a reply".to_owned()));
        let crowded = self.conduct.max_concurrent.and_then(|most| Some((most, self.first_beyond(most)?)));
        let concurrency = self.conduct.max_concurrent.map(|_| {
            crowded.map(|(most, place)| {
                let (wanted, actual) = (counted(most, "call"), counted(most + 1, "call"));
                Miss::of_calls(place, format!("at most {wanted} in flight"), format!("{actual} in flight"))
            })
        });
        for pair in pairs.iter_mut().filter(|pair| pair.observed.is_some()) {
            pair.is_wrong |= [unscripted, crowded.map(|(_, place)| place)].contains(&pair.observed);
        }
        let misses =
            [(Assertion::Calls, order), (Assertion::Replies, Some(replies)), (Assertion::MaxConcurrent, concurrency)];
        let finding = |miss: Option<_>| match miss {
            Some(miss) => Finding::Failed(miss),
            None if self.calls.end.is_some() => Finding::Held,
            None => Finding::Undecided,
        };
        (misses.into_iter().filter_map(|(assertion, miss)| Some((assertion, finding(miss?)))).collect(), pairs)
    }

    /// Whether `calls` compares arguments that a record has lost.
    pub(super) fn lacks_arguments(&self) -> bool {
        let compared = self.conduct.calls.iter().flatten().filter(|expected| expected.arguments.is_some());
        let compared: std::collections::BTreeSet<_> = compared.map(|expected| &expected.tool).collect();
        let is_lost = |call: &Call| matches!(call.field, Field::Redacted | Field::Omitted);
        self.calls.list.iter().any(|call| is_lost(call) && compared.contains(&call.tool))
    }

    pub(super) fn expected_text(&self, expected: &ExpectedCall) -> String {
        self.text(&expected.tool, expected.arguments.as_ref(), "…")
    }

    pub(super) fn observed_text(&self, call: &Call) -> String {
        let lost = if call.field == Field::Omitted { "not kept" } else { "arguments that cannot be written" };
        self.text(&call.tool, call.arguments.as_ref(), lost)
    }

    fn text(&self, tool: &str, arguments: Option<&Arguments>, otherwise: &str) -> String {
        let listed = arguments.map(|arguments| arguments.redacted(self.secrets).listed());
        format!("{tool}({})", listed.as_deref().unwrap_or(otherwise))
    }

    fn miss(&self, place: usize, wanted: String) -> Box<Miss> {
        Miss::of_calls(place, wanted, self.observed_text(&self.calls.list[place]))
    }

    fn unpaired(&self) -> Vec<Pair> {
        (0..self.calls.list.len())
            .map(|place| Pair { expected: None, observed: Some(place), is_wrong: false })
            .collect()
    }

    fn order(&self, expected: &[ExpectedCall]) -> (Option<Option<Box<Miss>>>, Vec<Pair>) {
        let (observed, matcher) = (&self.calls.list, Matcher::new(self.script.leeway, self.runtime));
        // Where a record has lost arguments the run's own outcome decides, and this only finds what to show.
        let is_blurred = self.lacks_arguments();
        let normal = |arguments: &Option<Arguments>| match arguments {
            Some(arguments) if is_blurred => matcher.normal(Some(&arguments.redacted(self.secrets))),
            arguments => matcher.normal(arguments.as_ref()),
        };
        let wanted: Vec<_> = expected.iter().map(|call| normal(&call.arguments)).collect();
        let actual: Vec<_> = observed.iter().map(|call| normal(&call.arguments)).collect();
        let fits = |seen: usize, place: usize| {
            let is_free = expected[place].arguments.is_none() || observed[seen].field == Field::Omitted;
            expected[place].tool == observed[seen].tool && (is_free || matcher.same(&wanted[place], &actual[seen]))
        };

        let mut unused: Vec<_> = (0..expected.len()).collect();
        let mut pairs = self.unpaired();
        for (seen, pair) in pairs.iter_mut().enumerate() {
            let next = match self.conduct.in_any_order {
                true => unused.iter().position(|&place| fits(seen, place)),
                false => (!unused.is_empty()).then_some(0),
            };
            pair.expected = next.map(|next| unused.remove(next));
            pair.is_wrong = pair.expected.is_none_or(|place| !fits(seen, place));
        }
        let is_whole = self.calls.end.is_some();
        pairs.extend(unused.into_iter().map(|place| Pair {
            expected: Some(place),
            observed: None,
            is_wrong: is_whole,
        }));
        // Taking the first that fits can use up an item that a later call needs.
        let has_other_pairing = || {
            let may_be_all = observed.len() == expected.len() || (!is_whole && observed.len() < expected.len());
            may_be_all
                && has_perfect_matching(expected.len(), |seen, place| seen >= observed.len() || fits(seen, place))
        };
        let first_wrong = pairs.iter().position(|pair| pair.is_wrong);
        let Some(place) = first_wrong.filter(|_| !(self.conduct.in_any_order && has_other_pairing())) else {
            pairs.iter_mut().for_each(|pair| pair.is_wrong = false);
            return (Some(None), pairs);
        };
        let wanted = pairs[place].expected.map(|place| self.expected_text(&expected[place]));
        let miss = match pairs[place].observed {
            Some(seen) => self.miss(seen, wanted.unwrap_or_else(|| "no such call".to_owned())),
            None => Miss::of_calls(place, wanted.unwrap_or_default(), "no such call".to_owned()),
        };
        (Some(Some(miss)), pairs)
    }

    /// The first call at whose start more than `most` were in flight.
    fn first_beyond(&self, most: usize) -> Option<usize> {
        let mut ends: Vec<_> = self.calls.list.iter().filter_map(|call| Some(call.end?.number)).collect();
        ends.sort_unstable();
        let ended_before = |call: &Call| ends.binary_search(&call.start.number).unwrap_or_else(|count| count);
        self.calls.list.iter().enumerate().position(|(earlier, call)| earlier >= most + ended_before(call))
    }
}

impl Matcher {
    fn new(Leeway { absolute, relative, trim }: Leeway, runtime: Runtime) -> Self {
        Self {
            normaliser: Normaliser { runtime, trim },
            comparison: Comparison { absolute, relative, ..Comparison::default() },
        }
    }

    fn normal(&self, arguments: Option<&Arguments>) -> Option<[Normal; 2]> {
        let Arguments { args, kwargs } = arguments?;
        let named = self.normaliser.normalise(kwargs.as_ref().unwrap_or(&Value::object([])))?;
        Some([self.normaliser.normalise(args)?, named])
    }

    /// Arguments that have no form equal nothing.
    fn same(&self, wanted: &Option<[Normal; 2]>, actual: &Option<[Normal; 2]>) -> bool {
        wanted.as_ref().zip(actual.as_ref()).is_some_and(|(wanted, actual)| {
            wanted.iter().zip(actual).all(|(wanted, actual)| same(wanted, actual, &self.comparison, false))
        })
    }
}
