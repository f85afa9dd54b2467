//! Tests scenarios together with the rest of a run: hidden cases, generated ones, shards, evidence
//! and approvals.

use serde_json::Value;

use crate::support::fixture::Fixture;
use crate::support::outcome::Outcome;
use crate::support::{assert_valid, holdout, project, random_word, schema, sha256, succeed};

const NOTES: &str = include_str!("../support/services/notes.py");
const DESCRIPTION: &str = include_str!("../support/services/notes.yaml");
const LOST_DELETE: (&str, &str) = ("del notes[note[\"id\"]]", "pass");

/// Makes the notes service, with a plan of one group that is compared with the base.
fn notes(settings: &str, group: &str) -> Fixture {
    let fixture = Fixture::new(&[("notes.py", NOTES), ("openapi.yaml", DESCRIPTION)]);
    fixture.v1(
        "http",
        &format!(
            "{settings}\nservice: {{command: [python3, notes.py], port: 8000}}\n\
             groups: [{{name: a, reference: {{rev: base}}, {group}}}]"
        ),
    );
    fixture
}

/// Writes a scenario that makes a note of `text`, removes it, and lists what is left.
fn removal(text: &str) -> String {
    let signed_in = "headers: {Authorization: 'Bearer {{token}}'}";
    format!(
        "{{steps: [{{request: {{method: POST, path: /login}}, capture: {{token: $.token}}}},
          {{request: {{method: POST, path: /notes, {signed_in}, json: {{text: '{text}'}}}}, capture: {{id: $.id}}}},
          {{request: {{method: DELETE, path: '/notes/{{{{id}}}}', {signed_in}}}}},
          {{request: {{path: /notes, {signed_in}}}}}]}}"
    )
}

#[test]
fn a_hidden_scenario_is_shown_only_from_the_record() {
    let marker = format!("secret{}", random_word());
    let fixture = notes("", &format!("cases: [{}]", removal(&marker)));
    fixture.replace("notes.py", LOST_DELETE.0, LOST_DELETE.1);
    let flags = [
        "--base=HEAD",
        "--evidence=record",
        "--junit=junit.xml",
        "--verbose",
    ];
    let run = fixture.run_with(&flags);
    run.red()
        .never_says(&marker)
        .never_says("/notes")
        .never_says("/json/");
    let junit = std::fs::read_to_string(fixture.path("junit.xml")).unwrap();
    assert!(!junit.contains(&marker), "{junit}");

    let words = ["explain", "record", "--engine=/nowhere"];
    Outcome::of(&mut fixture.with_plan(&words, "candidate"))
        .red()
        .has("/evidence/status", "complete")
        .says("4. curl -i http://localhost:8000/notes")
        .says("serving GET /notes")
        .says(&marker);
}

#[test]
fn generated_scenarios_carry_ids_and_their_counterexample_is_cut_down() {
    let generate = "public: true, generate: {openapi: openapi.yaml, count: 15, public: true}";
    let fixture = notes("", generate);
    fixture.write("README", "no change in behaviour");
    fixture.run_with(&["--base=HEAD"]).verified();

    // The candidate's own description counts for nothing.
    fixture.replace("openapi.yaml", "    delete:", "    # delete:");
    fixture.replace(
        "notes.py",
        "\"text\": body[\"text\"]",
        "\"words\": body[\"text\"]",
    );
    fixture
        .run_with(&["--base=HEAD", "--fail-fast"])
        .red()
        .says("shrunk to")
        .says("\"words\"");
}

#[test]
fn shards_merge_to_the_verdict_of_a_whole_run() {
    let cases = [removal("a"), removal("b"), removal("c")].join(", ");
    let fixture = notes("", &format!("cases: [{cases}]"));
    for (code, verdict) in [
        ("del  notes[note[\"id\"]]", "VERIFIED"),
        ("pass", "ORACLE_RED"),
    ] {
        fixture.write("notes.py", NOTES.replace(LOST_DELETE.0, code));
        for (share, name) in [("1/2", "first"), ("2/2", "second")] {
            succeed(&mut fixture.shard_against_head(&["run", share, "--out", name]));
        }
        Outcome::of(&mut fixture.shard_against_head(&["merge", "first", "second"]))
            .has("/verdict", verdict)
            .has("/completed", 3);
    }
}

#[test]
fn an_approval_accepts_a_changed_response_with_its_noise() {
    let fixture = notes("approvals: true", &format!("cases: [{}]", removal("a")));
    let base = format!("--base={}", fixture.head());
    fixture.replace("notes.py", "\"made\":", "\"created\":");
    fixture.commit(&[]);
    let offered = fixture.run_with(&[&base]);
    offered.red();
    fixture.run_with(&[&base, &offered.approval()]).verified();
}

#[test]
fn a_token_that_only_a_quick_base_repeats_is_no_false_red() {
    // Both logins fall into one second for the base, and the candidate takes longer between them.
    let clock = "token = 'at-%d' % __import__('time').time()";
    let login = "{request: {method: POST, path: /login}}";
    let fixture = notes("", &format!("cases: [{{steps: [{login}, {login}]}}]"));
    fixture.replace("notes.py", "token = secrets.token_hex(16)", clock);
    fixture.commit(&[]);
    fixture.replace(
        "notes.py",
        clock,
        &format!("__import__('time').sleep(1.1); {clock}"),
    );
    fixture.run_with(&["--base=HEAD"]).verified();
}

#[test]
fn a_base_whose_status_varies_decides_nothing() {
    let login = "{request: {method: POST, path: /login}}";
    let fixture = notes(
        "",
        &format!("public: true, cases: [{{steps: [{login}, {login}, {login}]}}]"),
    );
    fixture.replace(
        "notes.py",
        "return 200, {\"token",
        "return 405 + secrets.randbelow(90), {\"token",
    );
    fixture.commit(&[]);
    fixture
        .run_with(&["--base=HEAD"])
        .cannot_verify("REFERENCE_UNUSABLE")
        .has("/approval", Value::Null)
        .says("/status");
}

#[test]
fn what_an_earlier_case_or_a_pause_changes_is_no_noise() {
    // The count of users grows in a pod that is used again.
    let login = "{request: {method: POST, path: /login}}";
    let fixture = notes(
        "isolation: shared",
        &format!("cases: [{{steps: [{login}]}}]"),
    );
    fixture.replace(
        "notes.py",
        "{\"token\": token}",
        "{\"token\": token, \"users\": len(users)}",
    );
    fixture.commit(&[]);
    fixture.replace("notes.py", "\"users\": len(users)", "\"users\": -5");
    let run = fixture.run_with(&["--base=HEAD"]);
    run.counts(1, 1, 0);
}

#[test]
fn an_approval_cannot_turn_a_steady_value_into_noise() {
    let fixture = notes("approvals: true", &format!("cases: [{}]", removal("a")));
    let base = format!("--base={}", fixture.head());
    fixture.replace(
        "notes.py",
        "\"text\": body[\"text\"]",
        "\"text\": secrets.token_hex(4)",
    );
    fixture.commit(&[]);
    let offered = fixture.run_with(&[&base]);
    fixture
        .run_with(&[&base, &offered.approval()])
        .counts(1, 1, 0)
        .says("disagreed with itself");
}

/// Makes a service that lists two sets of letters, each in random order.
fn shuffling_notes(settings: &str) -> (Fixture, String) {
    let shuffled = "sorted('abcdefghijklmnop', key=lambda it: (it > 'h', secrets.token_hex()))";
    listing_notes(settings, shuffled)
}

/// Makes a service that answers with the Python expression `list`. Gives the flag for its base too.
fn listing_notes(settings: &str, list: &str) -> (Fixture, String) {
    let cases = "public: true, cases: [{steps: [{request: {path: /letters}}]}]";
    let fixture = notes(settings, cases);
    let source = NOTES.replace("401, {\"error\": \"sign in\"}", &format!("200, {list}"));
    fixture.commit(&[("notes.py", &source)]);
    let base = format!("--base={}", fixture.head());
    (fixture, base)
}

#[test]
fn what_is_steady_in_a_noisy_order_is_checked() {
    let (fixture, base) = shuffling_notes("");
    fixture.write("README", "no change in behaviour");
    fixture
        .run_with(&[&base])
        .verified()
        .says("the order of /json");
    fixture.replace("notes.py", "it > 'h'", "it <= 'h'");
    fixture.run_with(&[&base]).red();
}

#[test]
fn an_approval_can_add_an_item_but_not_free_more_of_an_order() {
    for (old, new, passed) in [("it > 'h'", "it > 'a'", 0), ("nop'", "nopq'", 1)] {
        let (fixture, base) = shuffling_notes("approvals: true");
        fixture.replace("notes.py", old, new);
        fixture.commit(&[]);
        let offered = fixture.run_with(&[&base]);
        fixture
            .run_with(&[&base, &offered.approval()])
            .counts(1, 1, passed);
    }
}

#[test]
fn an_approval_cannot_spread_the_noise_of_one_row_to_the_others() {
    let word = "''.join(secrets.choice('ghijklmn') for _ in range(7))";
    let list = format!("[*'abcdefghijkl', {word}]");
    let shuffled = "sorted('abcdefghijkl', key=lambda it: secrets.token_hex())";
    for (new, passed) in [(shuffled, 0), ("'lkjihgfedcba'", 1)] {
        let (fixture, base) = listing_notes("approvals: true", &list);
        fixture.replace("notes.py", "'abcdefghijkl'", new);
        fixture.commit(&[]);
        let offered = fixture.run_with(&[&base]);
        fixture
            .run_with(&[&base, &offered.approval()])
            .counts(1, 1, passed);
    }
}

#[test]
fn a_merge_notices_a_base_that_turns_every_request_away() {
    let case = "{steps: [{request: {path: /none}}]}";
    let fixture = notes("", &format!("public: true, cases: [{case}, {case}]"));
    fixture.commit(&[("notes.py", &NOTES.replace("return 401", "return 404"))]);
    for (share, name) in [("1/2", "first"), ("2/2", "second")] {
        succeed(&mut fixture.shard_against_head(&["run", share, "--out", name]));
    }
    Outcome::of(&mut fixture.shard_against_head(&["merge", "first", "second"]))
        .cannot_verify("REFERENCE_UNUSABLE")
        .says("would check nothing");
}

#[test]
fn the_stored_samples_still_open() {
    let plan = project("tests/samples/evidence-v1-service.plan.json");
    let bytes = std::fs::read(&plan).unwrap();
    assert_valid(
        &schema("plan-holdout-v1"),
        &serde_json::from_slice(&bytes).unwrap(),
    );
    let mut command = holdout();
    command
        .arg("explain")
        .arg(project("tests/samples/evidence-v1-service.jsonl"));
    command
        .arg("--manifest")
        .arg(plan)
        .args(["--sha256", &sha256(bytes)]);
    Outcome::of(&mut command)
        .red()
        .counts(4, 4, 3)
        .has("/evidence/status", "complete");
}

#[test]
fn a_base_that_fails_or_turns_every_request_away_checks_nothing() {
    let missing = "request: {path: /notes/none}";
    for (status, step, words) in [
        (500, missing.to_owned(), Some("service.setup")),
        (
            500,
            format!("{missing}, expected: {{reference: true}}"),
            Some("service.setup"),
        ),
        (400, missing.to_owned(), Some("would check nothing")),
        (401, missing.to_owned(), None),
        (
            500,
            format!("{missing}, expected: {{status: 500, reference: true}}"),
            None,
        ),
    ] {
        let fixture = notes(
            "",
            &format!("public: true, cases: [{{steps: [{{{step}}}]}}]"),
        );
        fixture.commit(&[(
            "notes.py",
            &NOTES.replace("return 401", &format!("return {status}")),
        )]);
        let run = fixture.run_with(&["--base=HEAD"]);
        match words {
            Some(words) => run.cannot_verify("REFERENCE_UNUSABLE").says(words),
            None => run.verified(),
        };
    }
}
