use std::path::Path;

use holdout_protocol::http::Variables;

use super::HurlImport;

fn imported(text: &str) -> Result<String, String> {
    let variables = Variables::from([("count".to_owned(), 2.into())]);
    let steps = HurlImport::new(variables, false).steps(text, Path::new("."))?;
    Ok(steps.to_json())
}

#[test]
fn an_entry_becomes_a_step_named_by_its_line() {
    let file = "# Order\nPOST {{host}}/orders?x=1 # why\nKey: a b\n{\"n\": {{count}}}\n\nHTTP 201\n\
                [Asserts]\njsonpath \"$.id\" != {{id}}\n[Captures]\nid: header \"Id\"\n";
    let step = r#"{"name":"line 2: Order","request":{"method":"POST","path":"/orders?x=1","headers":{"Key":"a b"},"json":{"n":2}},"capture":{"id":{"header":"id"}},"expected":{"status":201,"assert":[{"json":"$.id","differs":"{{id}}"}]}}"#;
    assert_eq!(imported(file), Ok(format!("[{step}]")));
    assert_eq!(imported(&file.replace('\n', "\r\n")), imported(file));
}

#[test]
fn what_is_not_supported_is_refused_with_its_line() {
    for (rest, line, word) in [
        ("[Options]\nretry: 3\nHTTP 200", 3, "retry"),
        ("[Options]\nskip: true\nHTTP 200", 3, "skip"),
        ("HTTP/2 200", 2, "version"),
        ("HTTP 200\n# why\rA: b", 3, "carriage return"),
        ("HTTP 200\n[Asserts]\nxpath \"//a\" exists", 4, "xpath"),
        ("HTTP 200\n[Asserts]\nduration < 100", 4, "duration"),
        (
            "HTTP 200\n[Asserts]\nbody split \",\" count == 2",
            4,
            "split",
        ),
        (
            "HTTP 200\n[Asserts]\ncookie \"a[Secure]\" exists",
            4,
            "Secure",
        ),
        ("HTTP 200\n[Captures]\na: body toFloat", 4, "toFloat"),
        ("A: {{newUuid}}\nHTTP 200", 2, "newUuid"),
        (
            "HTTP 200\n\nGET http://elsewhere.invalid/\nHTTP 200",
            4,
            "one service",
        ),
        (
            "HTTP 200\n[Asserts]\nstatus == 200\nstray words",
            5,
            "stray",
        ),
    ] {
        let error = imported(&format!("GET {{{{host}}}}/\n{rest}\n")).unwrap_err();
        assert!(
            error.contains(&format!("line {line}")) && error.contains(word),
            "{error}"
        );
    }
}

#[test]
fn a_file_that_checks_nothing_is_refused() {
    assert!(imported("# empty\n").unwrap_err().contains("no request"));
    assert!(
        imported("GET {{host}}/\nHTTP *\n")
            .unwrap_err()
            .contains("checks no response")
    );
}

#[test]
fn no_cut_of_a_file_makes_the_reader_panic() {
    let file = "POST {{host}}/é\n[Options]\ndelay: 1s\n{\"a\": [\"\\u00e9{{count}}\", 1.5]}\nHTTP 200\n\
                [Captures]\na: regex /(\\/é)/\n[Asserts]\nbody matches \"\\\\d\"\n```\né\n```\n";
    assert!(imported(file).is_ok());
    let cuts = file.char_indices().map(|(at, _)| imported(&file[..at]));
    assert!(cuts.filter(Result::is_err).count() > file.len() / 2);
}
