use holdout_protocol::value::Value;
use serde_json::{Value as Json, json};

use super::read_har;

fn entry(method: &str, url: &str, request_body: &str, response_body: &str) -> Json {
    json!({
        "request": {"method": method, "url": url, "postData": {"mimeType": "application/json", "text": request_body}},
        "response": {"status": 200, "content": {"text": response_body}},
    })
}

/// Imports a file that has each entry on a line of its own, from the second on.
fn imported(entries: &[Json], host: Option<&str>) -> Result<String, String> {
    let lines: Vec<_> = entries.iter().map(Json::to_string).collect();
    let text = format!("{{\"log\": {{\"entries\": [\n{}]}}}}", lines.join(",\n"));
    Ok(Value::object(read_har(&text, host, true)?.fields).to_json())
}

#[test]
fn an_id_that_a_response_gave_becomes_a_capture_of_its_own_collection() {
    let case = imported(
        &[
            entry("POST", "http://shop/users", "", r#"{"id": 1}"#),
            entry(
                "POST",
                "http://shop/orders",
                r#"{"count": 1}"#,
                r#"{"id": 1}"#,
            ),
            entry("GET", "http://shop/orders/1", "", ""),
        ],
        None,
    );
    let case = case.unwrap();
    assert!(
        case.contains("/orders/{{id_2}}") && case.contains(r#""count":1"#),
        "{case}"
    );
}

#[test]
fn a_credential_is_replaced_or_else_the_file_is_refused() {
    let login = entry(
        "POST",
        "http://shop/login?api_key=real-key-1",
        r#"{"password": "real-word-2"}"#,
        "",
    );
    let case = imported(std::slice::from_ref(&login), None).unwrap();
    assert!(
        !case.contains("real-") && case.contains("{{password-"),
        "{case}"
    );

    let quoting = entry(
        "POST",
        "http://shop/notes",
        r#"{"text": "mine is real-word-2"}"#,
        "",
    );
    let error = imported(&[login, quoting], None).unwrap_err();
    assert!(
        error.contains("line 3") && !error.contains("real-"),
        "{error}"
    );
}

#[test]
fn an_entry_that_cannot_be_replayed_is_refused_with_its_line() {
    let first = entry("GET", "http://shop/", "", "");
    for (pointer, value, words) in [
        ("/request/url", json!("http://fonts/"), "--host"),
        ("/response/status", json!(101), "WebSockets"),
        ("/response/status", json!(0), "no response"),
        (
            "/request/postData/mimeType",
            json!("multipart/form-data"),
            "multipart",
        ),
    ] {
        let mut second = first.clone();
        *second.pointer_mut(pointer).unwrap() = value;
        let error = imported(&[first.clone(), second], None).unwrap_err();
        assert!(error.contains("line 3") && error.contains(words), "{error}");
    }
    let case = imported(
        &[first, entry("GET", "http://fonts/a", "", "")],
        Some("shop"),
    );
    assert!(!case.unwrap().contains("/a"));
}

#[test]
fn credentials_are_found_below_their_field_and_by_the_end_of_a_name() {
    let body = r#"{"password": {"new": "real-word-1"}, "private_key": "real-key-0123", "sort_key": "name"}"#;
    let case = imported(&[entry("POST", "http://shop/?sig=real-2", body, "")], None).unwrap();
    assert!(
        !case.contains("real-") && case.contains(r#""sort_key":"name""#),
        "{case}"
    );

    let query = r#"{"query": "mutation { login(password: \"real-word-1\") }"}"#;
    assert!(imported(&[entry("POST", "http://shop/", query, "")], None).is_err());
}
