//! Turns a step's request into the one that is sent. A captured value is the candidate's text, so
//! it is encoded for the place that it goes to, and can never add a segment, a header or a field.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::scenario::{Body, Part, Request};
use super::template::{Piece, Variables, filled, filled_value, pieces, text_of, value_of};
use super::transcript::{Message, Pairs, SentRequest};
use crate::digest::Digest;
use crate::question::VALUE_BYTES;
use crate::text::url_encoded;

/// The characters that cannot stand in a request's target as they are.
const NOT_IN_TARGET: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// Why a request cannot be sent with the values that the service gave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsendable {
    #[error("it gave an address that is not its own, and holdout follows no other")]
    ForeignAddress,
    #[error("a header would hold a line break or another control character")]
    BrokenHeader,
    #[error("with the captured values, the request passes the limit of 4 MiB")]
    TooLarge,
}

impl Request {
    /// Gives the request with the values put in, and with the headers that any client adds.
    pub fn filled(&self, variables: &Variables, port: u16) -> Result<SentRequest, Unsendable> {
        let names = self.placeholders();
        let sizes = names
            .iter()
            .map(|it| value_of(it, variables).to_json().len());
        if sizes.sum::<usize>() > VALUE_BYTES {
            return Err(Unsendable::TooLarge);
        }
        let mut message = Message::default();
        for (name, value) in &self.headers {
            let value = filled(value, variables);
            if value.chars().any(|it| it.is_ascii_control() && it != '\t') {
                return Err(Unsendable::BrokenHeader);
            }
            message.headers.push((name.to_ascii_lowercase(), value));
        }
        if let Some(body) = &self.body {
            let (content_type, bytes) = body.filled(variables);
            message.body = bytes;
            if let Some(content_type) = content_type {
                message.add_if_absent("content-type", content_type);
            }
        }
        message.add_if_absent("host", format!("localhost:{port}"));
        for (name, value) in SentRequest::USUAL_HEADERS {
            message.add_if_absent(name, value.to_owned());
        }
        Ok(SentRequest {
            method: self.method.clone(),
            target: self.target(variables, port)?,
            message,
        })
    }

    fn target(&self, variables: &Variables, port: u16) -> Result<String, Unsendable> {
        let mut target = match &pieces(&self.path)[..] {
            // A path that is one placeholder is a link that the service gave.
            [Piece::Placeholder { name, .. }] => {
                local_target(&text_of(value_of(name, variables)), "/", port)?
            }
            pieces => pieces.iter().map(|it| in_target(it, variables)).collect(),
        };
        if !self.query.is_empty() {
            target.push(if target.contains('?') { '&' } else { '?' });
            target += &encoded_pairs(&self.query, variables);
        }
        Ok(target)
    }
}

impl Body {
    /// Gives the body's content type, if its kind has one, and its bytes.
    pub fn filled(&self, variables: &Variables) -> (Option<String>, Vec<u8>) {
        match self {
            Self::Json(json) => {
                let text = filled_value(json, variables).to_json();
                (Some("application/json".to_owned()), text.into())
            }
            Self::Text(text) => (None, filled(text, variables).into()),
            Self::Bytes(bytes) => (None, bytes.clone()),
            Self::Form(fields) => {
                let content_type = "application/x-www-form-urlencoded".to_owned();
                (Some(content_type), encoded_pairs(fields, variables).into())
            }
            Self::Multipart(parts) => multipart(parts, variables),
        }
    }
}

/// Resolves an address that the service gave in its response to the target `current`. Gives the
/// path and the query, if the address is the service's own.
pub fn local_target(address: &str, current: &str, port: u16) -> Result<String, Unsendable> {
    let resolved = url::Url::parse(&format!("http://localhost:{port}{current}"))
        .and_then(|current| current.join(address))
        .map_err(|_| Unsendable::ForeignAddress)?;
    let is_own = resolved.scheme() == "http"
        && matches!(resolved.host_str(), Some("localhost" | "127.0.0.1"))
        && resolved.port_or_known_default() == Some(port);
    if !is_own {
        return Err(Unsendable::ForeignAddress);
    }
    let target = &resolved[url::Position::BeforePath..url::Position::AfterQuery];
    Ok(utf8_percent_encode(target, NOT_IN_TARGET).to_string())
}

fn in_target(piece: &Piece<'_>, variables: &Variables) -> String {
    match piece {
        Piece::Literal(text) => utf8_percent_encode(text, NOT_IN_TARGET).to_string(),
        Piece::Placeholder { name, .. } => url_encoded(&text_of(value_of(name, variables))),
    }
}

fn encoded_pairs(pairs: &Pairs, variables: &Variables) -> String {
    let encoded = pairs.iter().map(|(name, value)| {
        let value = filled(value, variables);
        format!("{}={}", url_encoded(name), url_encoded(&value))
    });
    encoded.collect::<Vec<_>>().join("&")
}

fn multipart(parts: &[Part], variables: &Variables) -> (Option<String>, Vec<u8>) {
    let contents: Vec<_> = parts
        .iter()
        .map(|part| part.content.filled(variables).1)
        .collect();
    // No content can hold its own digest, and the same request always gets the same boundary.
    let boundary = hex::encode(&Digest::of_parts(&contents).0[..16]);
    let in_quotes = |name: &str| {
        let name = name.replace('"', "%22");
        format!("\"{}\"", name.replace('\r', "%0D").replace('\n', "%0A"))
    };
    let mut body = Vec::new();
    for (part, content) in parts.iter().zip(contents) {
        let name = in_quotes(&part.name);
        let mut head = format!("--{boundary}\r\nContent-Disposition: form-data; name={name}");
        if let Some(filename) = &part.filename {
            head += &format!("; filename={}", in_quotes(filename));
        }
        if let Some(content_type) = &part.content_type {
            head += &format!("\r\nContent-Type: {content_type}");
        }
        body.extend([head.as_bytes(), b"\r\n\r\n", &content, b"\r\n"].concat());
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    let content_type = format!("multipart/form-data; boundary={boundary}");
    (Some(content_type), body)
}
