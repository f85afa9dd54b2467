//! Sends one request to the service, on a connection of its own.
//!
//! The connection always goes to the plan's port inside the pod. No address that a service gives is
//! ever looked up or connected to.

use std::error::Error as _;
use std::io::{self, ErrorKind};

use bytes::Bytes;
use holdout_protocol::http::{Response, SentRequest};
use http::header::CONTENT_LENGTH;
use http_body_util::Full;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;

use super::messages::{self, BodyError};
use crate::native::Link;

/// Why a request has no response.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum NoResponse {
    Refused,
    /// The connection ended before the response did.
    Cut,
    NotHttp,
    TooLarge,
    /// The request itself is not valid, as with a target that is too long.
    Unsendable,
}

pub(super) async fn send(
    link: &Link,
    port: u16,
    request: &SentRequest,
) -> Result<Response, NoResponse> {
    let request = for_library(request).ok_or(NoResponse::Unsendable)?;
    let (mut sender, connection) = http1::Builder::new()
        .title_case_headers(true)
        .handshake(TokioIo::new(link.connect(port)))
        .await
        .map_err(cause_of)?;
    let exchange = async {
        let (head, body) = sender
            .send_request(request)
            .await
            .map_err(cause_of)?
            .into_parts();
        match messages::read(&head.headers, body).await {
            Ok(message) => Ok(Response {
                status: head.status.as_u16(),
                message,
            }),
            Err(BodyError::TooLarge) => Err(NoResponse::TooLarge),
            Err(BodyError::NotGzip) => Err(NoResponse::NotHttp),
            Err(BodyError::Http(error)) => Err(cause_of(error)),
        }
    };
    // The connection tells the exchange of its errors, and may end while that still has a body to
    // read.
    let driving = async {
        let _ = connection.await;
        std::future::pending().await
    };
    tokio::select! {
        biased;
        response = exchange => response,
        never = driving => never,
    }
}

fn for_library(request: &SentRequest) -> Option<http::Request<Full<Bytes>>> {
    let (mut headers, body) = messages::write(&request.message)?;
    // Some servers wait for a body unless such a request says that it has none.
    if request.message.body.is_empty() && ["POST", "PUT", "PATCH"].contains(&&*request.method) {
        headers.insert(CONTENT_LENGTH, 0.into());
    }
    let mut built = http::Request::builder()
        .method(request.method.as_str())
        .uri(&request.target)
        .body(body)
        .ok()?;
    *built.headers_mut() = headers;
    Some(built)
}

fn cause_of(error: hyper::Error) -> NoResponse {
    let sources = std::iter::successors(error.source(), |&source| source.source());
    let of_stream = sources.filter_map(|source| source.downcast_ref::<io::Error>());
    match of_stream.map(io::Error::kind).next() {
        Some(ErrorKind::ConnectionRefused) => NoResponse::Refused,
        Some(ErrorKind::FileTooLarge) => NoResponse::TooLarge,
        Some(ErrorKind::InvalidData | ErrorKind::InvalidInput) => NoResponse::NotHttp,
        _ if error.is_parse() => NoResponse::NotHttp,
        _ => NoResponse::Cut,
    }
}
