//! Reads a HAR file, as browsers and proxies save one, into a case.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use holdout_core::plan::syntax::MAX_DEPTH;
use holdout_core::plan::{written_scenario, written_step};
use holdout_protocol::http::{MAX_STEPS, Message, Pairs, Response, SentRequest};
use holdout_protocol::question::VALUE_BYTES;
use holdout_protocol::text::quoted;
use holdout_protocol::value::{self, Value};
use url::{Position, Url};

use super::steps::{Credentials, Exchange, scenario_of};

/// The headers with which a browser asks whether its cached copy is still good.
const CACHE_HEADERS: [&str; 2] = ["if-modified-since", "if-none-match"];
const NOT_MODIFIED: u16 = 304;

pub(crate) struct HarCase {
    /// The case's keys, but for its name.
    pub(crate) fields: Vec<(&'static str, Value)>,
    /// How many requests went to other hosts than the chosen one.
    pub(crate) elsewhere: usize,
    /// The names of the variables that stand for credentials.
    pub(crate) placeholders: Vec<String>,
}

/// Makes one scenario of all the requests to `host`. Without one, all must go to the same host. Each
/// step is compared with the base and, if `expects_statuses`, must get its recorded status too.
pub(crate) fn read_har(
    text: &str,
    host: Option<&str>,
    expects_statuses: bool,
) -> Result<HarCase, String> {
    let (root, lines) = value::parse_with_lines(text.as_bytes(), MAX_DEPTH)
        .map_err(|error| format!("at line {}, {}", error.line, error.syntax))?;
    let mut exchanges = Vec::new();
    let mut lines_of_exchanges = Vec::new();
    let mut first_host = host.map(str::to_owned);
    let mut elsewhere = 0;
    for (entry, line) in entries(&root, &lines).ok_or("it has no list at log.entries")? {
        let refused = |why: String| format!("at line {line}, {why}");
        let url = text_at(entry, &["request", "url"]).and_then(|url| Url::parse(url).ok());
        let url = url.ok_or_else(|| refused("a request has no valid url".to_owned()))?;
        let own_host = &url[Position::BeforeHost..Position::AfterPort];
        let wanted = first_host.get_or_insert_with(|| own_host.to_owned());
        if own_host == wanted {
            exchanges.push(exchange(entry, &url).map_err(|why| refused(why.to_owned()))?);
            lines_of_exchanges.push(line);
        } else if host.is_some() {
            elsewhere += 1;
        } else {
            let (own_host, wanted) = (quoted(own_host), quoted(&*wanted));
            return Err(refused(format!(
                "a request goes to {own_host}, and the first to {wanted}; name the service's with --host"
            )));
        }
        if exchanges.len() > MAX_STEPS {
            return Err(refused(
                "the file passes the limit of 2,000 requests".to_owned(),
            ));
        }
    }
    if exchanges.is_empty() {
        return Err("it has no request to the service".to_owned());
    }

    let scenario = scenario_of(&exchanges, Credentials::Replaced).map_err(|position| {
        let line = lines_of_exchanges[position];
        format!("at line {line}, a request may hold a credential in a place where holdout cannot replace it")
    })?;
    let steps = scenario
        .steps
        .iter()
        .zip(&exchanges)
        .zip(lines_of_exchanges);
    let steps = steps.map(|((step, exchange), line)| {
        let mut fields = vec![("name", format!("line {line}").into())];
        fields.extend(written_step(step));
        if expects_statuses {
            let status = ("status", i64::from(exchange.response.status).into());
            fields.push((
                "expected",
                Value::object([status, ("reference", Value::Bool(true))]),
            ));
        }
        Value::object(fields)
    });
    let mut fields = written_scenario(&scenario, &[]);
    fields.retain(|(key, _)| *key != "steps");
    fields.push(("steps", steps.collect()));
    Ok(HarCase {
        fields,
        elsewhere,
        placeholders: scenario.variables.keys().cloned().collect(),
    })
}

/// Gives each entry with its line. `lines` has that of every value, in the order of their starts.
fn entries<'a>(root: &'a Value, lines: &[u32]) -> Option<Vec<(&'a Value, u32)>> {
    let mut holder = root;
    let mut index = 0;
    for key in ["log", "entries"] {
        let fields = holder.as_object()?;
        let before = fields
            .iter()
            .take_while(|(own, _)| own.as_bytes() != key.as_bytes());
        index += 1 + before.map(|(_, it)| it.node_count()).sum::<usize>();
        holder = holder.get(key)?;
    }
    index += 1;
    let mut entries = Vec::new();
    for entry in holder.as_list()? {
        entries.push((entry, *lines.get(index)?));
        index += entry.node_count();
    }
    Some(entries)
}

fn exchange(entry: &Value, url: &Url) -> Result<Exchange, &'static str> {
    let status = entry
        .get("response")
        .and_then(|it| it.get("status")?.as_f64());
    let mut status = match status.unwrap_or(0.0) as u16 {
        status @ 200..=999 if url.scheme().starts_with("http") => status,
        0 => return Err("a request has no response"),
        _ => return Err("holdout does not support WebSockets"),
    };
    if text_at(entry, &["response", "content", "mimeType"])
        .is_some_and(|it| it.contains("event-stream"))
    {
        return Err("holdout does not support a stream of events");
    }
    let mut headers = pairs(entry, "request");
    // A scenario starts with an empty cache, and so gets the whole response.
    if status == NOT_MODIFIED {
        status = 200;
    }
    headers.retain(|(name, _)| !CACHE_HEADERS.contains(&name.as_str()));

    let mut message = Message {
        headers,
        body: request_body(entry)?,
    };
    if let Some(content_type) = text_at(entry, &["request", "postData", "mimeType"])
        && !message.body.is_empty()
    {
        message.add_if_absent("content-type", content_type.to_owned());
    }
    let method = text_at(entry, &["request", "method"]).ok_or("a request has no method")?;
    let content = entry.get("response").and_then(|it| it.get("content"));
    Ok(Exchange {
        request: SentRequest {
            method: method.to_owned(),
            target: url[Position::BeforePath..Position::AfterQuery].to_owned(),
            message,
        },
        response: Response {
            status,
            message: Message {
                headers: pairs(entry, "response"),
                body: content.map_or(Ok(Vec::new()), body_in)?,
            },
        },
    })
}

fn request_body(entry: &Value) -> Result<Vec<u8>, &'static str> {
    let request = entry.get("request").unwrap_or(&Value::Null);
    let data = request.get("postData").unwrap_or(&Value::Null);
    let is_multipart = text_at(data, &["mimeType"]).is_some_and(|it| it.starts_with("multipart/"));
    if is_multipart {
        return Err("holdout does not import a multipart body, whose files a HAR file lacks");
    }
    let mut body = body_in(data)?;
    if body.is_empty() {
        let mut form = url::form_urlencoded::Serializer::new(String::new());
        for field in data.get("params").into_iter().flat_map(Value::children) {
            let text = |key| text_at(field, &[key]).unwrap_or_default();
            form.append_pair(text("name"), text("value"));
        }
        body = form.finish().into();
    }
    if body.is_empty() && request.get("bodySize").and_then(Value::as_f64) > Some(0.0) {
        return Err("a request had a body, and the file lacks it");
    }
    if body.len() > VALUE_BYTES {
        return Err("a request's body is larger than the limit of 4 MiB");
    }
    Ok(body)
}

fn body_in(holder: &Value) -> Result<Vec<u8>, &'static str> {
    let text = holder.get("text").and_then(Value::as_text);
    let text = text.map_or(&[][..], |text| text.as_bytes());
    match text_at(holder, &["encoding"]) {
        None | Some("") => Ok(text.to_vec()),
        Some("base64") => BASE64_STANDARD
            .decode(text)
            .map_err(|_| "a body is not valid base64"),
        Some(_) => Err("a body has another encoding than base64"),
    }
}

/// Gives the headers of an entry's request or response. Some browsers join repeated ones by lines.
fn pairs(entry: &Value, side: &str) -> Pairs {
    let headers = entry.get(side).and_then(|it| it.get("headers"));
    let mut pairs = Pairs::new();
    for header in headers.into_iter().flat_map(Value::children) {
        let name = text_at(header, &["name"])
            .unwrap_or_default()
            .to_ascii_lowercase();
        let values = text_at(header, &["value"]).unwrap_or_default().split('\n');
        pairs.extend(values.map(|value| (name.clone(), value.to_owned())));
    }
    pairs
}

fn text_at<'a>(value: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter()
        .try_fold(value, |holder, key| holder.get(key))?
        .as_str()
}
