//! Reads the requests that a test suite made, from what the native worker noted.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use holdout_protocol::http::{Message, Pairs, Response, SentRequest};
use holdout_sandbox::native::notes::{NotedConnection, Traffic};
use httparse::Status;
use serde::Deserialize;

use super::steps::Exchange;

const MAX_HEADERS: usize = 100;

/// Requests that belong together, in the order in which they were made.
pub(crate) struct NotedScenario {
    pub(crate) name: String,
    pub(crate) exchanges: Vec<Exchange>,
}

/// A line that a hook in a test client wrote.
#[derive(Deserialize)]
struct ClientNote {
    test: String,
    method: String,
    target: String,
    status: u16,
    request: NotedMessage,
    response: NotedMessage,
}

#[derive(Deserialize)]
struct NotedMessage {
    headers: Pairs,
    body: String,
}

/// Gives a scenario for each test that used a test client, and one for each port that was connected
/// to. If the tests used the service's own `port`, no other is taken for the service.
pub(crate) fn noted_scenarios(traffic: &Traffic, port: u16) -> Vec<NotedScenario> {
    let mut by_name = BTreeMap::<String, Vec<(usize, Exchange)>>::new();
    for (place, line) in traffic.client_notes.iter().enumerate() {
        if let Some((test, exchange)) = of_client_note(line) {
            by_name.entry(test).or_default().push((place, exchange));
        }
    }
    let of_connections = traffic
        .connections
        .iter()
        .map(|it| (it.port, of_connection(it)));
    let mut of_connections: Vec<_> = of_connections.filter(|(_, it)| !it.is_empty()).collect();
    if of_connections.iter().any(|(own, _)| *own == port) {
        of_connections.retain(|(own, _)| *own == port);
    }
    // Tests that start the service anew for each request give it a new port each time.
    let all = of_connections
        .into_iter()
        .flat_map(|(_, exchanges)| exchanges);
    by_name
        .entry("requests on connections".to_owned())
        .or_default()
        .extend(all);

    let mut scenarios = Vec::new();
    for (name, mut exchanges) in by_name {
        exchanges.sort_by_key(|(place, _)| *place);
        let exchanges: Vec<_> = exchanges.into_iter().map(|(_, it)| it).collect();
        if !exchanges.is_empty() {
            scenarios.push(NotedScenario { name, exchanges });
        }
    }
    scenarios
}

fn of_client_note(line: &[u8]) -> Option<(String, Exchange)> {
    let note: ClientNote = serde_json::from_slice(line).ok()?;
    let message = |noted: NotedMessage| {
        let body = BASE64_STANDARD.decode(noted.body).ok()?;
        Some(Message {
            headers: noted.headers,
            body,
        })
    };
    let request = SentRequest {
        method: note.method,
        target: note.target,
        message: message(note.request)?,
    };
    let response = Response {
        status: note.status,
        message: message(note.response)?,
    };
    let test = Some(note.test).filter(|it| !it.is_empty());
    Some((
        test.unwrap_or_else(|| "outside any test".to_owned()),
        Exchange { request, response },
    ))
}

/// Gives the whole exchanges on a connection, each with its place among all notes. A connection
/// that is not HTTP has none.
fn of_connection(connection: &NotedConnection) -> Vec<(usize, Exchange)> {
    let mut sent = &connection.sent[..];
    let mut received = &connection.received[..];
    let mut exchanges = Vec::new();
    loop {
        let offset = connection.sent.len() - sent.len();
        let place = connection.writes.range(..=offset).next_back();
        let Some(request) = take_request(&mut sent) else {
            return exchanges;
        };
        let Some(response) = take_response(&mut received, &request.method) else {
            return exchanges;
        };
        exchanges.push((
            place.map_or(0, |(_, it)| *it),
            Exchange { request, response },
        ));
    }
}

fn take_request(stream: &mut &[u8]) -> Option<SentRequest> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut head = httparse::Request::new(&mut headers);
    let Ok(Status::Complete(length)) = head.parse(stream) else {
        return None;
    };
    *stream = &stream[length..];
    Some(SentRequest {
        method: head.method?.to_owned(),
        target: head.path.filter(|it| it.starts_with('/'))?.to_owned(),
        message: take_message(stream, head.headers, Some(0))?,
    })
}

fn take_response(stream: &mut &[u8], method: &str) -> Option<Response> {
    loop {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut head = httparse::Response::new(&mut headers);
        let Ok(Status::Complete(length)) = head.parse(stream) else {
            return None;
        };
        *stream = &stream[length..];
        let status = head.code?;
        let message = match status {
            100..200 => continue,
            _ if method == "HEAD" || status == 204 || status == 304 => Message {
                headers: pairs(head.headers),
                body: Vec::new(),
            },
            _ => take_message(stream, head.headers, None)?,
        };
        return Some(Response { status, message });
    }
}

/// Reads a body. If its headers give no length, it has `usual_length`, or else all that is left.
fn take_message(
    stream: &mut &[u8],
    headers: &[httparse::Header<'_>],
    usual_length: Option<usize>,
) -> Option<Message> {
    let mut message = Message {
        headers: pairs(headers),
        body: Vec::new(),
    };
    if message.values_of("transfer-encoding").next().is_none() {
        let length = message.values_of("content-length").next();
        let length = length.and_then(|it| it.parse().ok()).or(usual_length);
        // A client need not read a body to its end.
        let length = length.unwrap_or(stream.len()).min(stream.len());
        message.body = stream.split_off(..length)?.to_vec();
        return Some(message);
    }
    while let Ok(Status::Complete((start, size))) = httparse::parse_chunk_size(stream) {
        let end = start.checked_add(usize::try_from(size).ok()?)?;
        message.body.extend(stream.get(start..end)?);
        *stream = stream.get(end + "\r\n".len()..).unwrap_or_default();
        if size == 0 {
            break;
        }
    }
    Some(message)
}

fn pairs(headers: &[httparse::Header<'_>]) -> Pairs {
    let pair = |header: &httparse::Header<'_>| {
        let value = String::from_utf8_lossy(header.value).into_owned();
        (header.name.to_ascii_lowercase(), value)
    };
    headers.iter().map(pair).collect()
}
