//! Answers the calls that a service makes to its stubs, and records them. The record is the host's
//! own, and no claim of the service's.

use std::convert::Infallible;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use futures_util::StreamExt as _;
use futures_util::stream::FuturesUnordered;
use holdout_protocol::http::{OutgoingCall, Scenario, SentRequest, Service, StubReply};
use holdout_protocol::question::VALUE_BYTES;
use holdout_protocol::tools::MAX_CALLS;
use http::StatusCode;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::sync::Notify;

use super::messages;
use crate::native::{Connection, Link};

/// The most that all the calls of one case may weigh.
const CALLS_BYTES: usize = 4 * VALUE_BYTES;

pub(super) struct Stubs<'a> {
    service: &'a Service,
    link: &'a Link,
    /// Between cases nothing is recorded, and a call without a reply only gets an error.
    is_in_case: bool,
    record: Mutex<Record<'a>>,
    has_stopped: Notify,
}

struct Record<'a> {
    /// The replies in the order in which they are tried, each with how often it has been used.
    replies: Vec<(&'a StubReply, usize)>,
    /// The calls that have not been taken yet.
    calls: Vec<OutgoingCall>,
    count: usize,
    weight: usize,
    stop: Option<Stop>,
}

/// Why the calls end their case.
#[derive(Clone, Copy)]
pub(super) enum Stop {
    /// The last of the calls has no reply in the plan.
    Unscripted,
    TooMany,
    /// A call was too large, or was cut short.
    Unreadable,
}

type StubResponse = http::Response<Full<Bytes>>;

impl<'a> Stubs<'a> {
    pub(super) fn between_cases(service: &'a Service, link: &'a Link) -> Self {
        Self::new(service, link, None)
    }

    pub(super) fn new(
        service: &'a Service,
        link: &'a Link,
        scenario: Option<&'a Scenario>,
    ) -> Self {
        let of_case = scenario.into_iter().flat_map(|it| &it.stub_replies);
        let for_any_case = service.stubs.iter().flat_map(|stub| &stub.replies);
        let record = Record {
            replies: of_case.chain(for_any_case).map(|it| (it, 0)).collect(),
            calls: Vec::new(),
            count: 0,
            weight: 0,
            stop: None,
        };
        Self {
            service,
            link,
            is_in_case: scenario.is_some(),
            record: Mutex::new(record),
            has_stopped: Notify::new(),
        }
    }

    /// Serves calls until it is dropped.
    pub(super) async fn serve(&self) -> Infallible {
        let mut open = FuturesUnordered::new();
        loop {
            tokio::select! {
                (port, connection) = self.link.accept() => open.push(self.answer(port, connection)),
                Some(()) = open.next() => {}
            }
        }
    }

    /// Waits until a call ends the case.
    pub(super) async fn stopped(&self) -> Stop {
        loop {
            if let Some(stop) = self.lock().stop {
                return stop;
            }
            self.has_stopped.notified().await;
        }
    }

    /// Gives the calls that have come since the last time.
    pub(super) fn take_calls(&self) -> Vec<OutgoingCall> {
        std::mem::take(&mut self.lock().calls)
    }

    /// Serves one call. The connection is not kept, so that none outlives its case.
    async fn answer(&self, port: u16, connection: Connection) {
        let Some(stub) = self.service.stubs.iter().find(|stub| stub.port == port) else {
            return;
        };
        let serving = http1::Builder::new()
            .keep_alive(false)
            .half_close(true)
            .auto_date_header(false)
            .title_case_headers(true)
            .serve_connection(
                TokioIo::new(connection),
                service_fn(|request| self.respond(&stub.name, request)),
            );
        if serving.await.is_err_and(|error| error.is_parse()) {
            let line = format!(
                "[The stub {} got something that is not plain HTTP.]\n",
                stub.name
            );
            self.link.add_to_log(line.as_bytes());
        }
    }

    async fn respond(
        &self,
        stub: &str,
        request: http::Request<Incoming>,
    ) -> Result<StubResponse, Infallible> {
        let (head, body) = request.into_parts();
        let target = head.uri.path_and_query().map_or("/", |it| it.as_str());
        let reply = match messages::read(&head.headers, body).await {
            Ok(message) => self.reply_to(OutgoingCall {
                stub: stub.to_owned(),
                request: SentRequest {
                    method: head.method.to_string(),
                    target: target.to_owned(),
                    message,
                },
            }),
            Err(_) => Err(Stop::Unreadable),
        };
        match reply {
            Ok(reply) => Ok(for_library(reply).unwrap_or_else(not_implemented)),
            Err(stop) if self.is_in_case => {
                self.lock().stop.get_or_insert(stop);
                self.has_stopped.notify_one();
                std::future::pending().await
            }
            Err(_) => {
                let line = format!(
                    "[The stub {stub} has no reply to {} {target}.]\n",
                    head.method
                );
                self.link.add_to_log(line.as_bytes());
                Ok(not_implemented())
            }
        }
    }

    fn reply_to(&self, call: OutgoingCall) -> Result<&'a StubReply, Stop> {
        let mut record = self.lock();
        if let Some(stop) = record.stop {
            return Err(stop);
        }
        let is_open = |(reply, uses): &&mut (&StubReply, usize)| {
            reply.fits(&call.stub, &call.request) && reply.times.is_none_or(|times| *uses < times)
        };
        let reply = record
            .replies
            .iter_mut()
            .find(is_open)
            .map(|(reply, uses)| {
                *uses += 1;
                *reply
            });
        if self.is_in_case {
            record.count += 1;
            record.weight += call.request.weight();
            if record.count > MAX_CALLS || record.weight > CALLS_BYTES {
                return Err(Stop::TooMany);
            }
            record.calls.push(call);
        }
        reply.ok_or(Stop::Unscripted)
    }

    fn lock(&self) -> MutexGuard<'_, Record<'a>> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn for_library(reply: &StubReply) -> Option<StubResponse> {
    let (headers, body) = messages::write(&reply.response.message)?;
    let mut response = StubResponse::new(body);
    *response.status_mut() = StatusCode::from_u16(reply.response.status).ok()?;
    *response.headers_mut() = headers;
    Some(response)
}

fn not_implemented() -> StubResponse {
    let mut response = StubResponse::default();
    *response.status_mut() = StatusCode::NOT_IMPLEMENTED;
    response
}
