//! Converts between holdout's messages and those of the HTTP library.

use std::io::Read as _;

use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use holdout_protocol::http::Message;
use holdout_protocol::question::VALUE_BYTES;
use http::{HeaderMap, HeaderName, HeaderValue};
use http_body_util::{BodyExt as _, Full};
use hyper::body::Incoming;

/// Why a body was not read whole.
pub(super) enum BodyError {
    TooLarge,
    NotGzip,
    Http(hyper::Error),
}

pub(super) async fn read(headers: &HeaderMap, mut body: Incoming) -> Result<Message, BodyError> {
    let mut message = Message::default();
    for (name, value) in headers {
        let text = match str::from_utf8(value.as_bytes()) {
            Ok(text) => text.to_owned(),
            Err(_) => value.as_bytes().escape_ascii().to_string(),
        };
        message.headers.push((name.to_string(), text));
    }
    while let Some(frame) = body.frame().await {
        if let Some(bytes) = frame.map_err(BodyError::Http)?.data_ref() {
            message.body.extend_from_slice(bytes);
        }
        if message.body.len() > VALUE_BYTES {
            return Err(BodyError::TooLarge);
        }
    }
    let is_gzip = |it: &str| it.eq_ignore_ascii_case("gzip");
    if !message.body.is_empty() && message.values_of("content-encoding").any(is_gzip) {
        message.body = unzipped(&message.body)?;
    }
    Ok(message)
}

fn unzipped(zipped: &[u8]) -> Result<Vec<u8>, BodyError> {
    let mut body = Vec::new();
    let mut reader = MultiGzDecoder::new(zipped).take(VALUE_BYTES as u64 + 1);
    match reader.read_to_end(&mut body) {
        Ok(..=VALUE_BYTES) => Ok(body),
        Ok(_) => Err(BodyError::TooLarge),
        Err(_) => Err(BodyError::NotGzip),
    }
}

/// Gives the headers and the body to send, or `None` if a header is not valid.
pub(super) fn write(message: &Message) -> Option<(HeaderMap, Full<Bytes>)> {
    let mut headers = HeaderMap::new();
    for (name, value) in &message.headers {
        let name = HeaderName::try_from(name).ok()?;
        let value = HeaderValue::from_bytes(value.as_bytes()).ok()?;
        headers.try_append(name, value).ok()?;
    }
    Some((headers, Full::new(message.body.clone().into())))
}
