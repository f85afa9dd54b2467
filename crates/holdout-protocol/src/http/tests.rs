use super::*;
use crate::value::{self, Value};

const HOSTILE: &str = "a/../b?c=d&e#f \"g\" {{x}}";

fn request(path: &str, body: Option<Body>) -> Request {
    Request {
        method: "POST".to_owned(),
        path: path.to_owned(),
        body,
        ..Request::default()
    }
}

fn sent(request: &Request, x: impl Into<Value>) -> Result<SentRequest, Unsendable> {
    request.filled(&Variables::from([("x".to_owned(), x.into())]), 8000)
}

fn json(text: &str) -> Value {
    value::parse(text.as_bytes(), 8).unwrap()
}

#[test]
fn a_captured_value_adds_no_segment_field_or_header() {
    let form = Body::Form(vec![("name".to_owned(), "{{x}}".to_owned())]);
    let filled = sent(&request("/items/{{x}}?name={{x}}", Some(form)), HOSTILE).unwrap();
    let only_field = vec![("name".to_owned(), HOSTILE.to_owned())];
    assert_eq!(filled.path().matches('/').count(), 2);
    assert_eq!(filled.query(), only_field);
    assert_eq!(filled.message.form(), Some(only_field));

    let mut with_header = request("/", None);
    with_header
        .headers
        .push(("A".to_owned(), "{{x}}".to_owned()));
    assert!(sent(&with_header, HOSTILE).is_ok());
    assert!(sent(&with_header, "a\r\nB: c") == Err(Unsendable::BrokenHeader));
}

#[test]
fn a_whole_placeholder_in_json_keeps_its_type() {
    let body = Body::Json(json(r#"["{{x}}", "{{x|text}}", "no. {{x}}", "{{{{x}}"]"#));
    let filled = sent(&request("/", Some(body)), 7).unwrap();
    assert_eq!(filled.message.body, br#"[7,"7","no. 7","{{x}}"]"#);
}

#[test]
fn only_the_services_own_address_is_followed() {
    let link = request("{{x}}", None);
    for own in [
        "/a?b",
        "http://localhost:8000/a?b",
        "http://127.0.0.1:8000/a?b#c",
    ] {
        assert_eq!(sent(&link, own).unwrap().target, "/a?b");
    }
    for foreign in [
        "//elsewhere.invalid/",
        "http://localhost:8001/",
        "https://localhost:8000/",
        "http://localhost:8000@elsewhere.invalid/",
        "file:///a",
    ] {
        assert!(
            sent(&link, foreign) == Err(Unsendable::ForeignAddress),
            "{foreign}"
        );
    }
}

#[test]
fn a_query_finds_nothing_one_value_or_a_list() {
    let response = Response {
        status: 200,
        message: Message {
            headers: Vec::new(),
            body: br#"{"id": 18446744073709551617, "author": {"id": 2}}"#.to_vec(),
        },
    };
    let find = |path: &str, filters: &[Filter]| {
        let query = Query {
            source: Source::json(path).unwrap(),
            filters: filters.to_vec(),
        };
        query
            .find(&response)
            .map(|found| found.map(|it| it.to_json()))
    };
    let exact = Ok(Some("18446744073709551617".to_owned()));
    assert_eq!(find("$.other", &[]), Ok(None));
    assert_eq!(find("$.id", &[]), exact);
    assert_eq!(find("$.id", &[Filter::FirstMatch]), exact);
    assert_eq!(find("$..id", &[Filter::FirstMatch]), exact);
    assert_eq!(find("$..id", &[Filter::Count]), Ok(Some("2".to_owned())));
    assert!(find("$.other", &[Filter::Count]).is_err());
    assert!(Source::json(&format!("$[?{}@{}]", "(".repeat(400), ")".repeat(400))).is_err());
}

#[test]
fn a_curl_command_keeps_foreign_text_inside_quotes() {
    let body = Body::Text("{{x}}".to_owned());
    let curl = |text: &str| {
        sent(&request("/", Some(body.clone())), text)
            .unwrap()
            .as_curl()
    };
    let start = "curl -i -X POST http://localhost:8000/ -H content-type:";
    assert_eq!(curl("$(id)"), format!("{start} --data-raw '$(id)'"));
    assert_eq!(
        curl("'\n"),
        format!("printf -- '\\047\\012' | {start} --data-binary @-")
    );
}

#[test]
fn a_body_is_read_in_its_charset_and_not_while_it_is_compressed() {
    let text = |name: &str, value: &str| {
        let message = Message {
            headers: vec![(name.to_owned(), value.to_owned())],
            body: "é".into(),
        };
        message.text().map(String::from)
    };
    assert_eq!(text("content-type", "text/plain").as_deref(), Some("é"));
    assert_eq!(
        text("content-type", "text/plain; charset=iso-8859-1").as_deref(),
        Some("Ã©")
    );
    assert_eq!(text("content-type", "text/plain; charset=none"), None);
    assert_eq!(text("content-encoding", "br"), None);
}

#[test]
fn a_query_gives_a_cookie_as_it_is_written() {
    let lines = ["ab=0", "a= 1 ; Path=/", "__Host-b=2"];
    let response = Response {
        status: 200,
        message: Message {
            headers: Vec::from(lines.map(|it| ("set-cookie".to_owned(), it.to_owned()))),
            body: Default::default(),
        },
    };
    for (name, value) in [("a", Some(" 1 ")), ("__Host-b", Some("2")), ("b", None)] {
        let query = Query {
            source: Source::Cookie(name.to_owned()),
            filters: Vec::new(),
        };
        assert_eq!(query.find(&response), Ok(value.map(Value::from)), "{name}");
    }
}
