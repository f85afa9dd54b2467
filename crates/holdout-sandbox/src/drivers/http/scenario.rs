//! Takes a scenario through its steps, with cookies and captures of its own.
//!
//! Nothing here knows whether a response is right. A scenario ends early only if it cannot go on.

use std::time::{Duration, UNIX_EPOCH};

use cookie_store::CookieStore;
use holdout_protocol::answer::{Malformed, NoAnswer};
use holdout_protocol::http::{
    HttpStep, Response, RoundTrip, Scenario, SentRequest, Transcript, Unsendable, Variables,
    local_target,
};
use holdout_protocol::question::VALUE_BYTES;
use holdout_protocol::text::ForeignText;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use url::Url;

use super::client::{self, NoResponse};
use super::processes::{Processes, StartFailure};
use super::stubs::{Stop, Stubs};
use crate::engine::blocking;

/// The most that all the requests and responses of one scenario may weigh.
const SCENARIO_BYTES: usize = 4 * VALUE_BYTES;
/// Once a scenario's logs are this large, those of its later steps are dropped.
const LOGS_BYTES: usize = 2 << 20;
const MAX_REDIRECTS: usize = 10;
/// How long the host waits, after a connection broke, to hear that a program has ended.
const TIME_TO_END: Duration = Duration::from_millis(300);
/// Captures from a larger body are made on another thread, so that no other case waits for them.
const SMALL_BODY_BYTES: usize = 16 * 1024;

/// A scenario that is under way.
struct Run<'a> {
    processes: &'a Processes,
    stubs: &'a Stubs<'a>,
    variables: Variables,
    cookies: CookieStore,
    transcript: Transcript,
    /// The current step's request, once it has been filled in.
    request: Option<SentRequest>,
    /// The responses that the current step has followed.
    redirects: Vec<Response>,
    weight: usize,
    log_bytes: usize,
}

/// Why a step leaves its case without an answer.
enum Lapse {
    Unsendable(Unsendable),
    NoResponse(NoResponse),
    EndlessRedirects,
    Calls(Stop),
    TimedOut,
}

/// Runs the scenario. If it has no answer, `output` says why.
pub(super) async fn run(
    processes: &mut Processes,
    scenario: &Scenario,
    time_limit: Duration,
    output: &mut ForeignText,
) -> Result<Transcript, NoAnswer> {
    processes.begin_case();
    let stubs = Stubs::new(&processes.service, &processes.main.link, Some(scenario));
    let mut run = Run {
        processes,
        stubs: &stubs,
        variables: scenario.variables.clone(),
        cookies: CookieStore::default(),
        transcript: Transcript::default(),
        request: None,
        redirects: Vec::new(),
        weight: 0,
        log_bytes: 0,
    };
    let delays: Duration = scenario.steps.iter().map(|step| step.delay).sum();
    let deadline = Instant::now() + time_limit + delays;
    let ended = tokio::select! {
        biased;
        () = sleep_until(deadline) => Err(Lapse::TimedOut),
        stop = stubs.stopped() => Err(Lapse::Calls(stop)),
        ended = run.take_steps(&scenario.steps) => ended,
        never = stubs.serve() => match never {},
    };
    run.finish(ended, output).await
}

impl Run<'_> {
    async fn take_steps(&mut self, steps: &[HttpStep]) -> Result<(), Lapse> {
        for step in steps {
            self.request = None;
            if !step.delay.is_zero() {
                sleep(step.delay).await;
            }
            let response = self.take_step(step).await?;
            let can_go_on = self.capture(step, &response).await;
            self.add_trip(Some(response));
            if self.weight > SCENARIO_BYTES {
                return Err(Lapse::NoResponse(NoResponse::TooLarge));
            }
            if !can_go_on {
                break;
            }
        }
        Ok(())
    }

    async fn take_step(&mut self, step: &HttpStep) -> Result<Response, Lapse> {
        let port = self.processes.service.port;
        let filled = step.request.filled(&self.variables, port);
        let mut request = filled.map_err(Lapse::Unsendable)?;
        for _ in 0..=MAX_REDIRECTS {
            let mut response = self.exchange(request.clone()).await?;
            let location = response.message.values_of("location").next();
            let is_redirect = matches!(response.status, 301..=303 | 307 | 308);
            match location {
                Some(location) if is_redirect && step.request.follows_redirects => {
                    let target = local_target(location, &request.target, port);
                    request = redirected(request, response.status);
                    request.target = target.map_err(Lapse::Unsendable)?;
                    response.message.body = Vec::new();
                    self.redirects.push(response);
                }
                _ => return Ok(response),
            }
        }
        Err(Lapse::EndlessRedirects)
    }

    /// Sends a request with the cookies that apply to it, and keeps those of its response.
    async fn exchange(&mut self, mut request: SentRequest) -> Result<Response, Lapse> {
        let port = self.processes.service.port;
        let url = Url::parse(&format!("http://localhost:{port}{}", request.target))
            .map_err(|_| Lapse::NoResponse(NoResponse::Unsendable))?;
        self.add_cookies(&mut request, &url);
        self.request.get_or_insert_with(|| request.clone());

        let sent = client::send(&self.processes.main.link, port, &request).await;
        let response = sent.map_err(Lapse::NoResponse)?;
        let cookies = response.cookies().map(|cookie| cookie.into_owned());
        self.cookies.store_response_cookies(cookies, &url);
        Ok(response)
    }

    fn add_cookies(&self, request: &mut SentRequest, url: &Url) {
        let stored = self.cookies.get_request_values(url);
        let mut pairs: Vec<_> = stored
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        if pairs.is_empty() {
            return;
        }
        // The store has no order, and a service may repeat the header.
        pairs.sort();
        let headers = &mut request.message.headers;
        let own = headers.extract_if(.., |(name, _)| name == "cookie");
        pairs.extend(own.map(|(_, value)| value));
        headers.push(("cookie".to_owned(), pairs.join("; ")));
    }

    /// Makes the step's captures, and gives whether each found its value.
    async fn capture(&mut self, step: &HttpStep, response: &Response) -> bool {
        if step.captures.is_empty() || response.message.body.len() <= SMALL_BODY_BYTES {
            return step.capture(response, &mut self.variables).is_ok();
        }
        let step = step.clone();
        let response = response.clone();
        let capturing = blocking(move || {
            let mut captured = Variables::new();
            let has_all = step.capture(&response, &mut captured).is_ok();
            Ok(has_all.then_some(captured))
        });
        let captured = capturing.await.ok().flatten();
        captured.map(|it| self.variables.extend(it)).is_some()
    }

    fn add_trip(&mut self, response: Option<Response>) {
        let Some(request) = self.request.take() else {
            return;
        };
        let mut log = self.processes.main.link.take_log();
        self.log_bytes += log.kept_bytes();
        if self.log_bytes > LOGS_BYTES {
            log = ForeignText::new("[The scenario's logs have passed their limit of 2 MiB.]");
        }
        let trip = RoundTrip {
            request,
            response,
            redirects: std::mem::take(&mut self.redirects),
            time: UNIX_EPOCH
                .elapsed()
                .map_or(0, |it| it.as_secs().cast_signed()),
            calls: self.stubs.take_calls(),
            log,
        };
        self.weight += trip.weight();
        self.transcript.trips.push(trip);
    }

    async fn finish(
        mut self,
        ended: Result<(), Lapse>,
        output: &mut ForeignText,
    ) -> Result<Transcript, NoAnswer> {
        let main = &self.processes.main;
        if let Err(Lapse::NoResponse(NoResponse::Cut | NoResponse::Refused)) = ended {
            let _ = timeout(TIME_TO_END, main.ending()).await;
        }
        // Without its side container a service gives wrong answers, which are not its own fault.
        if let Some(side) = self.processes.failed_side() {
            output.append(&side.failure(&side.ending().await).text());
            return Err(NoAnswer::SideContainerFailed);
        }
        let lapse = match ended {
            Ok(()) => return Ok(self.transcript),
            Err(Lapse::Calls(Stop::Unscripted)) if self.request.is_some() => {
                self.add_trip(None);
                return Ok(self.transcript);
            }
            Err(lapse) => lapse,
        };
        let (no_answer, how) = if main.has_ended() {
            (NoAnswer::Crashed, main.ending().await)
        } else {
            lapse.described()
        };
        output.append(&self.explanation(main.failure(&how)));
        Err(no_answer)
    }

    fn explanation(&self, mut failure: StartFailure) -> ForeignText {
        let step = self.transcript.trips.len() + 1;
        failure.words = format!("At step {step}: {}", failure.words);
        if let Some(request) = &self.request {
            failure.words += &format!("\n{}", request.as_curl());
        }
        failure.text()
    }
}

impl Lapse {
    /// Gives the reason for a report, and words that complete "The service ...".
    fn described(&self) -> (NoAnswer, String) {
        let malformed = NoAnswer::Invalid;
        let (no_answer, how) = match self {
            Self::Unsendable(why) => {
                let how = format!("could not be sent the next request: {why}");
                return (malformed(Malformed::Envelope), how);
            }
            Self::NoResponse(NoResponse::Refused) => (NoAnswer::Crashed, "stopped listening"),
            Self::NoResponse(NoResponse::Cut) => (
                NoAnswer::Crashed,
                "closed the connection without a whole response",
            ),
            Self::NoResponse(NoResponse::NotHttp) => (
                malformed(Malformed::Syntax),
                "sent something that is not HTTP/1.1, or not the gzip that it announced",
            ),
            Self::NoResponse(NoResponse::TooLarge) => {
                (malformed(Malformed::TooLarge), "sent more than the limit")
            }
            Self::NoResponse(NoResponse::Unsendable) => (
                malformed(Malformed::Envelope),
                "was not sent the request, whose target or header is too long or not valid",
            ),
            Self::EndlessRedirects => (
                malformed(Malformed::Envelope),
                "redirected more than 10 times",
            ),
            Self::Calls(Stop::Unscripted) => (
                NoAnswer::Unscripted,
                "made a call between two steps, and the plan has no reply for it",
            ),
            Self::Calls(Stop::TooMany) => (
                NoAnswer::TooManyCalls,
                "passed the limit of 10,000 calls to stubs, or of 16 MiB for all of them",
            ),
            Self::Calls(Stop::Unreadable) => (
                malformed(Malformed::Syntax),
                "made a call to a stub that was cut short, or larger than 4 MiB",
            ),
            Self::TimedOut => (
                NoAnswer::TimedOut,
                "gave no whole response in the case's time",
            ),
        };
        (no_answer, how.to_owned())
    }
}

/// Changes a request as a browser does for a redirect with this status.
fn redirected(mut request: SentRequest, status: u16) -> SentRequest {
    let becomes_get = match status {
        301 | 302 => request.method == "POST",
        303 => request.method != "HEAD",
        _ => false,
    };
    if becomes_get {
        request.method = "GET".to_owned();
        request.message.body.clear();
        request
            .message
            .headers
            .retain(|(name, _)| name != "content-type");
    }
    request
}
