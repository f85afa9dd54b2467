use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use holdout_protocol::http::{Message, Response, RoundTrip, Transcript};
use holdout_protocol::question::Input;
use holdout_protocol::text::ForeignText;
use holdout_protocol::value::Value;

use super::learner::Learner;
use super::{Baseline, check};
use crate::inspect::OddNoise;
use crate::plan::testing::v1;
use crate::plan::{Expectation, ScenarioExpectation};

/// The time of every response: 2030-01-01T12:00:00Z.
const NOW: i64 = 1_893_499_200;

/// Decides a scenario with these steps. An answer is the responses to all steps, between `|`. Each
/// is a status, a space and a body. A disturbed answer starts with `~`. Gives `None` if the
/// base's answers are unsteady.
fn decide(steps: &str, base: &[&str], candidate: &str) -> Option<bool> {
    let reference = if base.is_empty() {
        ""
    } else {
        "reference: {rev: base},"
    };
    let groups = format!("groups: [{{name: a, {reference} cases: [{{steps: [{steps}]}}]}}]");
    let plan = v1(
        "http",
        &format!("service: {{command: [a], port: 80}}\n{groups}"),
    )
    .unwrap();
    let case = &plan.groups[0].cases[0];
    let (Input::Scenario(scenario), Expectation::Scenario(written)) =
        (&case.question.input, &case.expectation)
    else {
        panic!("the case is no scenario");
    };
    let request = scenario.steps[0]
        .request
        .filled(&scenario.variables, 80)
        .unwrap();
    let trip = |text: &str| {
        let (status, body) = text.trim_matches(' ').split_once(' ').unwrap();
        let message = Message {
            headers: Vec::new(),
            body: body.into(),
        };
        RoundTrip {
            request: request.clone(),
            response: Some(Response {
                status: status.parse().unwrap(),
                message,
            }),
            redirects: Vec::new(),
            time: NOW,
            calls: Vec::new(),
            log: ForeignText::default(),
        }
    };
    let transcript = |answer: &str| Transcript {
        trips: answer
            .trim_start_matches('~')
            .split('|')
            .map(trip)
            .collect(),
        is_disturbed: answer.starts_with('~'),
    };
    let readings: Vec<_> = base.iter().map(|it| transcript(it)).collect();
    let baseline = (!base.is_empty()).then(|| Baseline::of(scenario, &written.steps, &readings));
    let expectation = ScenarioExpectation {
        steps: written.steps.clone(),
        baseline: baseline.transpose().ok()?,
    };
    Some(check(&expectation, scenario, &transcript(candidate)).is_ok())
}

fn against(base: [&str; 2], candidate: &str) -> Option<bool> {
    let steps = vec!["{request: {path: /}}"; base[0].split('|').count()];
    decide(&steps.join(", "), &base, candidate)
}

#[track_caller]
fn assert_decides(base: [&str; 2], passing: &[&str], failing: &[&str]) {
    for (candidates, passes) in [(passing, true), (failing, false)] {
        for candidate in candidates {
            assert_eq!(against(base, candidate), Some(passes), "{candidate}");
        }
    }
}

#[test]
fn noise_is_compared_by_type_and_all_else_exactly() {
    assert_decides(
        [r#"201 {"id": "k1", "n": 1}"#, r#"201 {"id": "k2", "n": 1}"#],
        &[r#"201 {"n": 1, "id": "other"}"#],
        &[
            r#"200 {"id": "k3", "n": 1}"#,
            r#"201 {"id": "k3", "n": 2}"#,
            r#"201 {"id": 3, "n": 1}"#,
            r#"201 {"id": null, "n": 1}"#,
            r#"201 {"id": "", "n": 1}"#,
            r#"201 {"key": "k3", "n": 1}"#,
            r#"201 {"id": "k3", "n": 1, "more": 1}"#,
            r#"201 {"id": "k3", "n": 2, "n": 1}"#,
        ],
    );
}

#[test]
fn a_status_a_type_keys_and_a_length_are_never_noise() {
    for base in [
        ["200 1", "201 1"],
        ["200 1", "200 null"],
        ["200 [1]", "200 [1, 2]"],
        [r#"200 {"a": 1}"#, r#"200 {"b": 1}"#],
        ["200 a\nb", "200 a\nb\nc"],
    ] {
        assert_eq!(against(base, base[0]), None, "{base:?}");
    }
}

#[test]
fn values_that_are_equal_for_the_base_must_be_so_for_the_candidate() {
    let answer =
        |first: u8, second: u8| format!(r#"201 {{"id": {first}}} | 200 [{{"id": {second}}}]"#);
    assert_decides(
        [&answer(1, 1), &answer(2, 2)],
        &[&answer(3, 3)],
        &[&answer(3, 4)],
    );
    assert_decides([&answer(1, 5), &answer(2, 6)], &[&answer(3, 4)], &[]);
}

#[test]
fn a_token_in_a_page_leaves_the_rest_of_the_page_compared() {
    let page = |token: &str, name: &str| format!("200 <p>\n<input value=\"{token}\"> {name}\n</p>");
    assert_decides(
        [&page("a1B2c3", "first"), &page("d4E5f6", "first")],
        &[&page("g7H8i9", "first")],
        &[&page("g7H8i9", "second"), &page("", "first")],
    );
}

#[test]
fn an_order_is_noise_only_if_it_varies_for_the_base() {
    assert_decides(
        ["200 [1, 2, 3]", "200 [3, 1, 2]"],
        &["200 [2, 3, 1]"],
        &["200 [1, 2, 2]"],
    );
    assert_decides(["200 [1, 2, 3]"; 2], &["200 [1, 2, 3]"], &["200 [2, 3, 1]"]);
}

#[test]
fn a_scenario_that_ends_early_or_meets_an_error_status_fails() {
    let steps =
        "{request: {path: /}, capture: {id: $.id}}, {request: {path: /}, expected: {status: 200}}";
    for (answer, passes) in [
        (r#"200 {"id": 1} | 200 a"#, true),
        (r#"200 {"id": 1}"#, false),
        (r#"500 {"id": 1} | 200 a"#, false),
        ("200 {} | 200 a", false),
    ] {
        assert_eq!(decide(steps, &[], answer), Some(passes), "{answer}");
    }
}

#[test]
fn each_expectation_has_a_response_that_passes_and_one_that_fails() {
    for (expected, passing, failing) in [
        ("status: [200, 204]", "204 a", "201 a"),
        ("text: a", "200 a", "200 a\n"),
        ("json: {a: 1}", r#"200 {"a": 1.0}"#, r#"200 {"a": true}"#),
        ("schema: {type: array}", "200 []", "200 not JSON"),
        ("assert: [{json: $, above: 1}]", "200 2", "200 1"),
        ("assert: [{json: $, at_most: 1}]", "200 1", r#"200 "0""#),
        ("assert: [{json: $, contains: 1}]", "200 [1]", "200 [[1]]"),
        (
            "assert: [{json: $, starts_with: a, not: true}]",
            r#"200 "b""#,
            "200 1",
        ),
        (
            "assert: [{json: $.a, differs: 1}]",
            r#"200 {"a": 2}"#,
            "200 {}",
        ),
        (
            "assert: [{json: $.a, exists: false}]",
            "200 {}",
            "200 not JSON",
        ),
        (
            "assert: [{json: $, is: date-time}]",
            r#"200 "2020-01-01T00:00:00Z""#,
            r#"200 "today""#,
        ),
        (
            "assert: [{of: text, is: uuid, not: true}]",
            "200 0123456789abcdef",
            "200 0123456789abcdef0123456789abcdef",
        ),
        (
            "assert: [{of: text, filters: [{regex: 'n=(\\d+)'}, integer], equals: 7}]",
            "200 n=7",
            "200 n=8",
        ),
    ] {
        let step = format!("{{request: {{path: /}}, expected: {{{expected}}}}}");
        assert_eq!(decide(&step, &[], passing), Some(true), "{expected}");
        assert_eq!(decide(&step, &[], failing), Some(false), "{expected}");
    }
}

#[test]
fn ignore_and_tolerances_reach_only_what_they_name() {
    let step = "{request: {path: /}, compare: {ignore: [/json/*/at], abs: 5}}";
    let base = [r#"200 [{"at": 1, "n": 10.5}]"#; 2];
    for (answer, passes) in [
        (r#"200 [{"at": "now", "n": 12.5}]"#, true),
        (r#"200 [{"at": 1, "n": 16.5}]"#, false),
        (r#"201 [{"at": 1, "n": 10.5}]"#, false),
    ] {
        assert_eq!(decide(step, &base, answer), Some(passes), "{answer}");
    }
}

#[test]
fn a_list_in_random_order_keeps_its_steady_fields() {
    let rows = |rows: [(&str, &str); 2]| {
        let rows = rows.map(|(code, item)| format!(r#"{{"code": "{code}", "item": "{item}"}}"#));
        format!("200 [{}]", rows.join(", "))
    };
    assert_decides(
        [
            &rows([("a1", "SKU-0001"), ("b2", "SKU-0002")]),
            &rows([("c3", "SKU-0002"), ("d4", "SKU-0001")]),
        ],
        &[&rows([("e5", "SKU-0002"), ("f6", "SKU-0001")])],
        &[
            &rows([("e5", "SKU-0001"), ("f6", "SKU-0003")]),
            &rows([("e5", "SKU-0001"), ("f6", "SKU-0001")]),
        ],
    );
}

#[test]
fn random_values_keep_their_form_and_stay_distinct() {
    let uuid = |digit: &str| format!("200 {}-0000-4000-8000-000000000000", digit.repeat(8));
    assert_decides([&uuid("1"), &uuid("2")], &[&uuid("3")], &["200 None"]);

    let tokens =
        |first: &str, second: &str| format!("200 {} | 200 {}", first.repeat(16), second.repeat(16));
    assert_decides(
        [&tokens("a1", "b2"), &tokens("c3", "d4")],
        &[&tokens("e5", "f6")],
        &[&tokens("e5", "e5"), &tokens("e", "f6")],
    );
}

#[test]
fn a_time_keeps_its_notation_and_its_distance() {
    assert_decides(
        ["200 2030-01-01T11:59:58Z", "200 2030-01-01T11:59:59.5Z"],
        &["200 2030-01-01T11:30:00Z", "200 2030-01-01T13:00:01+01:00"],
        &[
            "200 Invalid Date",
            "200 2030-01-01T11:59:58",
            "200 2030-01-01T11:00:00Z",
            "200 2030-01-01T13:00:00Z",
        ],
    );
    let expiry = |seconds: i64| format!("200 {}", NOW + seconds);
    assert_decides(
        [&expiry(900), &expiry(899)],
        &[&expiry(860)],
        &[&expiry(0), &expiry(36_000), "200 7"],
    );
    assert_decides(["200 1200000000", "200 3100000000"], &["200 7"], &[]);
}

#[test]
fn a_web_token_is_compared_by_its_parts() {
    let token = |algorithm: &str, role: &str, lifetime: i64, signature: &str| {
        let header = format!(r#"{{"alg": "{algorithm}"}}"#);
        let claims = format!(r#"{{"role": "{role}", "exp": {}}}"#, NOW + lifetime);
        let [header, claims] = [header, claims].map(|it| BASE64_URL_SAFE_NO_PAD.encode(it));
        format!(
            "200 /reset?token={header}.{claims}.{}",
            signature.repeat(20)
        )
    };
    assert_decides(
        [
            &token("HS256", "user", 900, "a1"),
            &token("HS256", "user", 901, "b2"),
        ],
        &[&token("HS256", "user", 902, "c3")],
        &[
            &token("none", "user", 902, "c3"),
            &token("HS256", "admin", 902, "c3"),
            &token("HS256", "user", 90_000, "c3"),
            &token("HS256", "user", 902, ""),
            "200 no token",
        ],
    );
}

#[test]
fn noise_of_any_shape_leaves_the_ends_of_its_text_compared() {
    assert_decides(
        [
            "200 Your password is a$b c. Keep it.",
            "200 Your password is (d!e. Keep it.",
        ],
        &["200 Your password is f g&h#. Keep it."],
        &["200 Traceback: KeyError", "200 Your password is f."],
    );
    assert_decides(
        [
            "200 GRANTED:first:at=12:00:01",
            "200 GRANTED:first:at=12:00:02",
        ],
        &["200 GRANTED:first:at=13:01:00"],
        &["200 DENIED:first:at=12:00:03"],
    );
}

#[test]
fn small_ids_of_two_collections_are_equal_only_by_chance() {
    let steps =
        "{request: {path: /customers}}, {request: {path: /orders}}, {request: {path: /orders/1}}";
    let ids = |ids: [u8; 3]| ids.map(|id| format!(r#"200 {{"id": {id}}}"#)).join("|");
    let base = [&*ids([1, 1, 1]), &*ids([2, 2, 2])];
    assert_eq!(decide(steps, &base, &ids([5, 3, 3])), Some(true));
    assert_eq!(decide(steps, &base, &ids([5, 3, 4])), Some(false));
}

#[test]
fn a_list_with_ties_in_its_order_must_stay_sorted() {
    let rows = |items: [(u8, char); 3]| {
        let items = items.map(|(price, name)| format!(r#"{{"price": {price}, "name": "{name}"}}"#));
        format!("200 [{}]", items.join(", "))
    };
    let [a, b, c] = [(1, 'a'), (1, 'b'), (2, 'c')];
    assert_decides(
        [&rows([a, b, c]), &rows([b, a, c])],
        &[&rows([b, a, c])],
        &[&rows([c, a, b]), &rows([a, c, b])],
    );
}

#[test]
fn a_list_of_random_ids_is_matched_by_where_they_came_from() {
    let steps = "{request: {path: /}}, {request: {path: /}}, {request: {path: /}, compare: {unordered: true}}";
    let answer = |ids: [&str; 4]| {
        let [first, second, one, other] = ids.map(|it| format!("{:?}", it.repeat(8)));
        format!("200 {first} | 200 {second} | 200 [{one}, {other}]")
    };
    let base = [
        &*answer(["a1", "b1", "a1", "b1"]),
        &*answer(["c1", "d1", "c1", "d1"]),
    ];
    assert_eq!(
        decide(steps, &base, &answer(["f1", "e1", "e1", "f1"])),
        Some(true)
    );
    assert_eq!(
        decide(steps, &base, &answer(["f1", "e1", "e1", "e1"])),
        Some(false)
    );
}

#[test]
fn a_disturbed_answer_frees_a_time_and_no_other_value() {
    let step = "{request: {path: /}}";
    let base = [
        r#"200 ["12:00", 3]"#,
        r#"200 ["12:00", 3]"#,
        r#"~200 ["12:01", 4]"#,
    ];
    assert_eq!(decide(step, &base, r#"200 ["12:02", 3]"#), Some(true));
    assert_eq!(decide(step, &base, r#"200 ["12:02", 4]"#), Some(false));
}

#[test]
fn a_signed_or_short_value_cannot_go_missing() {
    assert_decides(
        ["200 s%3Aa1b2c3d4.e5f6a7b8c9", "200 s%3Az9y8x7w6.v5u4t3s2r1"],
        &["200 s%3Ak1l2m3n4.o5p6q7r8s9"],
        &["200 s%3A.x"],
    );
    assert_decides(
        ["200 a1b2c3", "200 d4e5f6"],
        &["200 g7h8"],
        &["200 undefined"],
    );
}

#[test]
fn stretches_of_a_list_that_no_item_leaves_stay_in_order() {
    let list = |letters: &str| {
        format!(
            "200 {:?}",
            Vec::from_iter(letters.chars().map(String::from))
        )
    };
    assert_decides(
        [&list("abcdefghi"), &list("cabfdeigh")],
        &[&list("bcaefdhig")],
        &[&list("ihgfedcba")],
    );
    assert_decides(
        [&list("abcd"), &list("badc")],
        &[&list("abdc")],
        &[&list("dcba")],
    );
    assert_decides(
        [&list("aabcd"), &list("abadc")],
        &[&list("abacd")],
        &[&list("adcba")],
    );
}

#[test]
fn rows_that_swap_beside_their_rank_are_unsteady() {
    let rows = |first: &str, second: &str| {
        format!(r#"200 [{{"rank": 1, "it": {first}}}, {{"rank": 2, "it": {second}}}]"#)
    };
    let [a, b] = [r#""a""#, r#""b""#];
    for [a, b] in [[a, b], ["7041", "9313"]] {
        assert_eq!(against([&rows(a, b), &rows(b, a)], &rows(a, b)), None);
    }
    assert_eq!(
        against([&rows("0", "1"), &rows("1", "0")], &rows("1", "1")),
        Some(true)
    );
}

#[test]
fn a_disturbed_answer_frees_no_long_word() {
    let base = [
        "200 PaymentAuthorized",
        "200 PaymentAuthorized",
        "~200 CheckoutIsExpired",
    ];
    assert_eq!(decide("{request: {path: /}}", &base, base[0]), Some(true));
    assert_eq!(
        decide("{request: {path: /}}", &base, "200 PaymentWasRefused"),
        Some(false)
    );
}

#[test]
fn a_disturbed_answer_frees_no_text_that_only_starts_with_a_time() {
    for separator in [" ", ",", ";"] {
        let answer = |text: &str| format!("200 {}", text.replace(' ', separator));
        let (first, disturbed) = (answer("12:00 10 7"), format!("~{}", answer("12:01 0")));
        let decides =
            |text: &str| decide("{request: {path: /}}", &[&first, &first, &disturbed], text);
        assert_eq!(decides(&first), Some(true));
        assert_eq!(decides(&answer("12:00 99 7")), Some(false), "{separator}");
    }
}

#[test]
fn a_disturbed_answer_frees_an_id_in_a_link_and_no_other_link() {
    let decides = |[first, disturbed, candidate]: [&str; 3]| {
        let answer = |link: &str| format!(r#"200 {{"url": "{link}"}}"#);
        let (first, disturbed) = (answer(first), format!("~{}", answer(disturbed)));
        decide(
            "{request: {path: /}}",
            &[&first, &first, &disturbed],
            &answer(candidate),
        )
    };
    assert_eq!(decides(["/orders/1", "/orders/2", "/orders/3"]), Some(true));
    assert_eq!(decides(["/dashboard", "/login", "/elsewhere"]), Some(false));
}

#[test]
fn a_border_among_equal_rows_is_dropped_once_all_readings_are_in() {
    let list = |at: usize| format!("200 {:?}", Vec::from_iter((0..20).map(|it| it == at)));
    let base = [4, 15, 9, 7, 12, 6, 10, 13, 5, 8, 11, 14].map(list);
    let base = base.each_ref().map(String::as_str);
    assert_eq!(decide("{request: {path: /}}", &base, &list(0)), Some(true));
    assert_eq!(
        decide("{request: {path: /}}", &base[..2], &list(0)),
        Some(false)
    );
}

#[test]
fn a_row_that_all_readings_have_in_the_first_half_must_stay_there() {
    let list = |at: usize| format!("200 {:?}", Vec::from_iter((0..4).map(|it| it == at)));
    let base = [0, 1, 1, 0, 1, 0, 0, 0, 1, 0, 1, 1].map(list);
    let base = base.each_ref().map(String::as_str);
    assert_eq!(decide("{request: {path: /}}", &base, &list(1)), Some(true));
    assert_eq!(decide("{request: {path: /}}", &base, &list(3)), Some(false));
}

/// Learns from a list with one row for each name. Between two answers, a `?` is a word that
/// differs, and a `#` is a token that does.
fn learned(names: &str) -> OddNoise {
    let view = |word, token| {
        let row = |name: &str| Value::Object(vec![("name".into(), name.into())].into());
        let names = names.replace('?', word).replace('#', token);
        Value::List(names.split(' ').map(row).collect())
    };
    let transcript = || Transcript {
        trips: Vec::new(),
        is_disturbed: false,
    };
    let mut learner = Learner::new(&[transcript(), transcript()]);
    let views = [
        view("up", "9f86d081884c7d659a2f"),
        view("down", "2c26b46b68ffc68ff99b"),
    ];
    assert!(learner.response(&views).is_ok());
    learner.odd_noise
}

#[test]
fn one_noisy_row_does_not_excuse_noise_in_another() {
    let base = learned("ann bob ?");
    assert!(learned("ann eve ? cy").is_within(&base));
    assert!(!learned("ann ? ?").is_within(&base));
    assert!(!learned("? bob cy").is_within(&base));
    assert!(learned("# bob ?").is_within(&base));
    assert!(!learned("? ?").is_within(&learned("# ?")));
}

#[test]
fn a_field_that_is_noise_in_every_row_may_be_so_in_a_new_one() {
    assert!(learned("? ? ?").is_within(&learned("? ?")));
}
