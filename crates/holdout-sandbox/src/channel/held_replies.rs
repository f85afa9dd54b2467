//! Decides when the replies of a case with `max_concurrent` may go out.
//!
//! Calls overlap only while their replies wait. If a reply went out by the host's clock, a busy
//! machine could delay the code's next call until after it, and too many calls at once would look
//! like calls in a row. So the host asks the container to say when the code has come to rest, and
//! sends one reply after each such report. Delays are measured on the code's own clock, which
//! advances while the code sleeps and stops while it waits for a processor.
//!
//! A container can lie in its reports. That gains it nothing that it would not gain by making its
//! calls in a row.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

/// How long the code must sleep before a reply, so that calls which short timers start are seen to
/// overlap.
const GRACE: Duration = Duration::from_millis(50);
/// The grace for the later calls of a long case, which would otherwise be slow. It still covers
/// `setTimeout(f, 0)`.
const SHORT_GRACE: Duration = Duration::from_millis(2);
/// The smallest allowance of work. The kernel counts processor time in hundredths of a second, so a
/// smaller one could not be measured.
const LEAST_WORK: Duration = Duration::from_millis(20);

/// The replies of one case that have not gone out yet.
pub(super) struct HeldReplies {
    /// How much time has passed for the code.
    clock: Duration,
    state: State,
    /// The calls made since the last report. The next report tells when they were made on the
    /// code's clock.
    new_calls: Vec<NewCall>,
    /// The replies that have been scheduled, with the earliest on top.
    waiting: BinaryHeap<Reverse<Waiting>>,
    /// The most calls that have been in flight at once.
    peak: usize,
    /// No reply goes out before this time. Each new peak moves it on, so that replies wait while
    /// the number of calls in flight keeps growing.
    closed_until: Duration,
    /// How much more time the full grace may add to the case.
    grace_left: Duration,
    /// How much processor time the code may use without resting, before a reply goes out all the
    /// same.
    work_allowance: Duration,
    /// The time that has gone by during reports beyond what has passed for the code.
    overhead: Duration,
}

#[derive(Debug, PartialEq)]
pub(super) enum Action {
    /// Send the reply of the call with this position.
    Reply(usize),
    /// Ask for a report once the code has slept or worked for this long, or has made a call and
    /// come to rest.
    AskForRest { sleep: Duration, work: Duration },
}

/// What the host knows about the code.
#[derive(Clone, Copy, PartialEq)]
enum State {
    /// The code may have work to do.
    Unknown,
    /// The host awaits a report. It asked for a sleep of this length, at this time on its own
    /// clock.
    Asked { sleep: Duration, at: Duration },
    /// The code has nothing to do until a reply or a timer wakes it.
    AtRest,
    /// The code did not rest within its allowance. It probably waits for a reply in a loop.
    Busy,
}

struct NewCall {
    position: usize,
    delay: Duration,
    /// Whether this call made more calls be in flight than ever before in the case.
    is_peak: bool,
}

/// A scheduled reply. The order of the fields is the order of the replies.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Waiting {
    due: Duration,
    /// Among delays that were all raised to the grace, the shortest still comes first.
    delay: Duration,
    position: usize,
}

impl HeldReplies {
    /// Starts a case whose limit is `timeout`. The grace and the allowance for work are fractions
    /// of that, so that a quick case stays quick.
    pub(super) fn new(timeout: Duration) -> Self {
        Self {
            clock: Duration::ZERO,
            state: State::Unknown,
            new_calls: Vec::new(),
            waiting: BinaryHeap::new(),
            peak: 0,
            closed_until: Duration::ZERO,
            grace_left: timeout / 5,
            work_allowance: (timeout / 20).max(LEAST_WORK),
            overhead: Duration::ZERO,
        }
    }

    pub(super) fn overhead(&self) -> Duration {
        self.overhead
    }

    /// Holds the reply to a new call, for which the plan gives `delay`. `in_flight` includes this
    /// call.
    pub(super) fn hold(&mut self, position: usize, delay: Duration, in_flight: usize) {
        self.new_calls.push(NewCall {
            position,
            delay,
            is_peak: in_flight > self.peak,
        });
        self.peak = self.peak.max(in_flight);
        if !matches!(self.state, State::Asked { .. }) {
            self.state = State::Unknown;
        }
    }

    /// Takes the container's report. Gives false if none was asked for.
    pub(super) fn report(&mut self, slept: Duration, is_at_rest: bool, now: Duration) -> bool {
        let State::Asked { sleep, at } = self.state else {
            return false;
        };
        let mut passed = slept.min(sleep);
        if is_at_rest {
            self.state = State::AtRest;
        } else {
            self.state = State::Busy;
            passed += self.work_allowance;
            // Code that never rests would otherwise pay the whole allowance for every reply.
            self.work_allowance = (self.work_allowance / 2).max(LEAST_WORK);
        }
        // The code's clock is never faster than the host's, so a false report cannot shorten a
        // delay.
        let waited = now.saturating_sub(at);
        self.clock += passed.min(waited);
        self.overhead += waited.saturating_sub(passed);
        self.schedule_new_calls();
        true
    }

    /// Gives what the host is to do at `now`. Gives `None` if it must wait for a report or a call.
    pub(super) fn next_action(&mut self, now: Duration) -> Option<Action> {
        if matches!(self.state, State::Asked { .. }) {
            return None;
        }
        // New calls need a report at once, because they are scheduled only when one comes.
        let sleep = if self.new_calls.is_empty() {
            self.time_to_next_reply()?
        } else {
            Duration::ZERO
        };
        if self.state == State::Unknown || !sleep.is_zero() {
            self.state = State::Asked { sleep, at: now };
            return Some(Action::AskForRest {
                sleep,
                work: self.work_allowance,
            });
        }
        if self.state == State::AtRest {
            // The calls that this reply leads to must be seen while the other calls are still in
            // flight.
            self.state = State::Unknown;
        }
        let Reverse(reply) = self.waiting.pop()?;
        Some(Action::Reply(reply.position))
    }

    /// Gives how much time must pass for the code before a reply may go out, or `None` if no reply
    /// waits.
    fn time_to_next_reply(&self) -> Option<Duration> {
        let Reverse(next) = self.waiting.peek()?;
        let earliest = next.due.max(self.closed_until);
        Some(earliest.saturating_sub(self.clock))
    }

    /// Gives each new call the time of its reply, on the code's clock.
    fn schedule_new_calls(&mut self) {
        let Some(shortest_delay) = self.new_calls.iter().map(|call| call.delay).min() else {
            return;
        };
        let grace = self.take_grace(shortest_delay);
        for call in self.new_calls.drain(..) {
            if call.is_peak {
                self.closed_until = self.clock + GRACE;
            }
            self.waiting.push(Reverse(Waiting {
                due: self.clock + call.delay.max(grace),
                delay: call.delay,
                position: call.position,
            }));
        }
    }

    /// Gives the full grace while the case can afford what that adds to this delay, and the short
    /// one after that.
    fn take_grace(&mut self, delay: Duration) -> Duration {
        let added = GRACE.saturating_sub(delay);
        if added > self.grace_left {
            return SHORT_GRACE;
        }
        self.grace_left -= added;
        GRACE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(10);
    const START: Duration = Duration::ZERO;
    const LATER: Duration = Duration::from_secs(1);

    fn ms(milliseconds: u64) -> Duration {
        Duration::from_millis(milliseconds)
    }

    /// Plays code that sleeps for as long as it is asked to. Gives the call that is replied to, and
    /// the time slept.
    fn rest_until_reply(held: &mut HeldReplies) -> (usize, Duration) {
        let mut slept = Duration::ZERO;
        loop {
            match held.next_action(START).unwrap() {
                Action::Reply(position) => return (position, slept),
                Action::AskForRest { sleep, .. } => {
                    slept += sleep;
                    assert!(held.report(sleep, true, LATER));
                }
            }
        }
    }

    #[test]
    fn each_reply_needs_a_report_of_its_own_and_the_shortest_delay_goes_first() {
        let mut held = HeldReplies::new(TIMEOUT);
        assert_eq!(held.next_action(START), None);
        for (position, delay) in [300, 10, 0].into_iter().enumerate() {
            held.hold(position, ms(delay), position + 1);
        }
        assert!(!held.report(ms(1000), true, LATER));
        assert_eq!(rest_until_reply(&mut held), (2, GRACE));
        assert_eq!(
            held.next_action(START),
            Some(Action::AskForRest {
                sleep: ms(0),
                work: ms(500)
            })
        );
        assert_eq!(held.next_action(START), None);
        assert!(held.report(ms(0), true, LATER));
        assert_eq!(held.next_action(START), Some(Action::Reply(1)));
        assert_eq!(rest_until_reply(&mut held), (0, ms(250)));
    }

    #[test]
    fn a_report_counts_for_no_more_than_the_host_has_waited_and_the_rest_of_a_wait_is_overhead() {
        for (waited, sleep_left, overhead) in [(10, Some(290), 0), (1000, None, 700)] {
            let mut held = HeldReplies::new(TIMEOUT);
            held.hold(0, ms(300), 1);
            held.next_action(START);
            held.report(ms(0), true, START);
            held.next_action(START);
            held.report(ms(5000), true, ms(waited));
            let expected = match sleep_left {
                Some(sleep) => Action::AskForRest {
                    sleep: ms(sleep),
                    work: ms(500),
                },
                None => Action::Reply(0),
            };
            assert_eq!(held.next_action(START), Some(expected));
            assert_eq!(held.overhead(), ms(overhead));
        }
    }

    #[test]
    fn a_new_peak_holds_the_earlier_calls_too() {
        for (in_flight, wait) in [(2, 50), (1, 10)] {
            let mut held = HeldReplies::new(TIMEOUT);
            held.hold(0, ms(0), 1);
            held.next_action(START);
            held.report(ms(0), true, LATER);
            held.next_action(START);
            held.hold(1, ms(0), in_flight);
            held.report(ms(40), true, LATER);
            assert_eq!(rest_until_reply(&mut held), (0, ms(wait)));
        }
    }

    #[test]
    fn the_grace_takes_at_most_a_fifth_of_the_cases_time() {
        let mut held = HeldReplies::new(TIMEOUT);
        for position in 0..50 {
            held.hold(position, ms(0), 1);
            let (_, slept) = rest_until_reply(&mut held);
            let grace = if position < 40 { GRACE } else { SHORT_GRACE };
            assert_eq!(slept, grace);
        }
    }

    #[test]
    fn code_that_never_rests_gets_every_reply_that_is_due() {
        let mut held = HeldReplies::new(TIMEOUT);
        held.hold(0, ms(0), 1);
        held.hold(1, ms(0), 2);
        for (sleep, work) in [(0, 500), (50, 250)] {
            assert_eq!(
                held.next_action(START),
                Some(Action::AskForRest {
                    sleep: ms(sleep),
                    work: ms(work)
                })
            );
            held.report(ms(0), false, LATER);
        }
        assert_eq!(
            [held.next_action(START), held.next_action(START)],
            [Some(Action::Reply(0)), Some(Action::Reply(1))]
        );
    }
}
