//! What the host sent to a service in one scenario, and all that came back.

use std::borrow::Cow;
use std::collections::BTreeMap;

use cookie::Cookie;
use encoding_rs::{Encoding, UTF_8};
use mime::Mime;

use crate::question::VALUE_DEPTH;
use crate::text::ForeignText;
use crate::value::{self, Secrets, Value};

/// Names with their values, in order. A name may be repeated.
pub type Pairs = Vec<(String, String)>;

/// The headers and the body of a request or a response.
#[derive(Clone, Default, PartialEq)]
pub struct Message {
    /// The names are in lower case.
    pub headers: Pairs,
    pub body: Vec<u8>,
}

#[derive(Clone, PartialEq)]
pub struct SentRequest {
    pub method: String,
    /// The path and the query, as they were sent.
    pub target: String,
    pub message: Message,
}

#[derive(Clone, PartialEq)]
pub struct Response {
    pub status: u16,
    pub message: Message,
}

/// A request that the service sent to a stub.
#[derive(Clone)]
pub struct OutgoingCall {
    pub stub: String,
    pub request: SentRequest,
}

/// One step, as the host saw it.
#[derive(Clone)]
pub struct RoundTrip {
    pub request: SentRequest,
    /// It is `None` if the plan had no reply for the last of the calls. The host ends the scenario
    /// there, so that no pod learns that a case has failed.
    pub response: Option<Response>,
    /// The responses that were followed on the way to that one, without their bodies.
    pub redirects: Vec<Response>,
    /// When the step ended, in seconds since 1970 on the host's clock.
    pub time: i64,
    pub calls: Vec<OutgoingCall>,
    /// What the service printed meanwhile. It is only shown.
    pub log: ForeignText,
}

/// The answer to a scenario. It lacks the steps after one whose capture found nothing.
#[derive(Clone, Default)]
pub struct Transcript {
    pub trips: Vec<RoundTrip>,
    /// Whether this is a reference's answer that may show no noise but IDs, times and tokens. It was
    /// given with pauses, say, which may change a quota too.
    pub is_disturbed: bool,
}

/// Several answers of one reference to one scenario. What differs between them is noise.
#[derive(Clone)]
pub struct Readings {
    /// The reference's place among those of its group. Answers of different code are never mixed,
    /// because all their differences would then pass for noise.
    pub reference: usize,
    pub transcripts: Vec<Transcript>,
}

impl Message {
    /// Gives the values of the headers that have this name, which must be in lower case.
    pub fn values_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let headers = self.headers.iter().filter(move |(own, _)| own == name);
        headers.map(|(_, value)| value.as_str())
    }

    pub fn add_if_absent(&mut self, name: &str, value: String) {
        if self.values_of(name).next().is_none() {
            self.headers.push((name.to_owned(), value));
        }
    }

    /// Gives the body as text, if it is valid in its charset and is not compressed in a way that the
    /// host left as it is. The default charset is UTF-8.
    pub fn text(&self) -> Option<Cow<'_, str>> {
        let mut encodings = self.values_of("content-encoding");
        let is_undone = |it: &str| ["identity", "gzip"].contains(&&*it.to_ascii_lowercase());
        if !self.body.is_empty() && !encodings.all(is_undone) {
            return None;
        }
        let content_type = self.values_of("content-type").next().unwrap_or_default();
        let media: Option<Mime> = content_type.parse().ok();
        let label = media.as_ref().and_then(|it| it.get_param(mime::CHARSET));
        let charset = label.map_or(Some(UTF_8), |it| {
            Encoding::for_label(it.as_str().as_bytes())
        })?;
        charset.decode_without_bom_handling_and_without_replacement(&self.body)
    }

    /// Gives the body as JSON if its text is that, whatever its media type says.
    pub fn json(&self) -> Option<Value> {
        value::parse(self.text()?.as_bytes(), VALUE_DEPTH).ok()
    }

    /// Gives the fields of a body whose content type says that it is a form.
    pub fn form(&self) -> Option<Pairs> {
        let content_type = self.values_of("content-type").next()?;
        let is_form = content_type.starts_with("application/x-www-form-urlencoded");
        is_form.then(|| decoded_pairs(&self.body))
    }

    pub fn weight(&self) -> usize {
        let headers = self.headers.iter();
        let sizes = headers.map(|(name, value)| name.len() + value.len());
        self.body.len() + sizes.sum::<usize>()
    }

    fn redacted(&self, secrets: &Secrets) -> Self {
        let headers = self.headers.iter();
        Self {
            headers: headers
                .map(|(name, value)| (secrets.string(name), secrets.string(value)))
                .collect(),
            body: secrets.bytes(&self.body),
        }
    }
}

impl SentRequest {
    /// The headers that a request gets unless its step has its own.
    pub(super) const USUAL_HEADERS: [(&str, &str); 2] =
        [("accept", "*/*"), ("user-agent", "holdout")];

    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }

    pub fn query(&self) -> Pairs {
        let (_, query) = self.target.split_once('?').unwrap_or_default();
        decoded_pairs(query.as_bytes())
    }

    pub fn weight(&self) -> usize {
        self.target.len() + self.message.weight()
    }

    pub fn redacted(&self, secrets: &Secrets) -> Self {
        Self {
            method: secrets.string(&self.method),
            target: secrets.string(&self.target),
            message: self.message.redacted(secrets),
        }
    }
}

impl Response {
    /// Gives the cookies that the response sets.
    pub fn cookies(&self) -> impl Iterator<Item = Cookie<'_>> {
        let lines = self.message.values_of("set-cookie");
        // Clients drop a cookie whose name promises more than its attributes keep.
        let is_kept = |it: &Cookie<'_>| {
            let is_promised = ["__Host-", "__Secure-"]
                .iter()
                .any(|start| it.name().starts_with(start));
            !is_promised || it.secure() == Some(true)
        };
        lines
            .filter_map(|line| Cookie::parse(line).ok())
            .filter(is_kept)
    }
}

impl RoundTrip {
    pub fn weight(&self) -> usize {
        let responses = self.response.iter().chain(&self.redirects);
        let of_responses: usize = responses.map(|it| it.message.weight()).sum();
        let of_calls: usize = self.calls.iter().map(|it| it.request.weight()).sum();
        self.request.weight() + of_responses + of_calls
    }
}

impl Transcript {
    pub fn weight(&self) -> usize {
        self.trips.iter().map(RoundTrip::weight).sum()
    }

    pub fn statuses(&self) -> impl Iterator<Item = u16> {
        let responses = self.trips.iter().flat_map(|trip| &trip.response);
        responses.map(|response| response.status)
    }

    /// Tells whether the service itself said that it had failed.
    pub fn has_server_error(&self) -> bool {
        self.statuses().any(|status| status >= 500)
    }

    pub fn without_logs(mut self) -> Self {
        for trip in &mut self.trips {
            trip.log = ForeignText::default();
        }
        self
    }

    pub fn redacted(&self, secrets: &Secrets) -> Self {
        let redact_call = |call: &OutgoingCall| OutgoingCall {
            stub: call.stub.clone(),
            request: call.request.redacted(secrets),
        };
        let redact_response = |response: &Response| Response {
            status: response.status,
            message: response.message.redacted(secrets),
        };
        let redact_trip = |trip: &RoundTrip| RoundTrip {
            request: trip.request.redacted(secrets),
            response: trip.response.as_ref().map(redact_response),
            redirects: trip.redirects.iter().map(redact_response).collect(),
            time: trip.time,
            calls: trip.calls.iter().map(redact_call).collect(),
            log: secrets.text(&trip.log),
        };
        Self {
            trips: self.trips.iter().map(redact_trip).collect(),
            is_disturbed: self.is_disturbed,
        }
    }
}

/// Reads a query or a form.
pub fn decoded_pairs(encoded: &[u8]) -> Pairs {
    url::form_urlencoded::parse(encoded).into_owned().collect()
}

/// Makes an object of pairs, sorted by name. A repeated name gets the list of its values.
pub fn grouped<'a>(pairs: impl IntoIterator<Item = &'a (String, String)>) -> Value {
    let mut by_name = BTreeMap::<&str, Vec<Value>>::new();
    for (name, value) in pairs {
        by_name.entry(name).or_default().push(value.as_str().into());
    }
    Value::object(
        by_name
            .into_iter()
            .map(|(name, values)| match <[Value; 1]>::try_from(values) {
                Ok([value]) => (name, value),
                Err(values) => (name, Value::List(values.into())),
            }),
    )
}
