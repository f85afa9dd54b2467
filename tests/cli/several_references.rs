//! Tests several references for one group, and one reference for many groups.

use crate::support::engine::Proxy;
use crate::support::fixture::Fixture;

const ABS: &str = "def f(n): return abs(n)";
const INTEGERS: &str =
    "generate: {count: 30, args: [{type: integer, minimum: -1000, maximum: 1000}]}";

/// Gives a module that works like [`ABS`], except that it runs `statement` for a negative number.
fn on_negatives(statement: &str) -> String {
    format!("import os\ndef f(n):\n    if n < 0: {statement}\n    return n")
}

/// Commits `base` and then `change`, and writes a plan that has both as references. Gives the
/// fixture and the `--base` flag for a run.
fn approved(base: &str, change: &str, keys: &str) -> (Fixture, String) {
    let fixture = Fixture::new(&[("m.py", base)]);
    let flag = format!("--base={}", fixture.head());
    let commit = fixture.commit(&[("m.py", change)]);
    let group = format!(
        "{{name: sums, module: m, export: f, reference: {{rev: [base, '{commit}']}}, {keys}}}"
    );
    fixture.v1("python", &format!("groups: [{group}]"));
    (fixture, flag)
}

#[test]
fn an_input_on_which_one_reference_throws_is_kept_with_each_outcome() {
    let raising = on_negatives("raise ValueError(n)");
    for (base, change) in [(ABS, &*raising), (&*raising, ABS)] {
        let (fixture, flag) = approved(base, change, INTEGERS);
        fixture.run_with(&[&flag]).verified();
        fixture.write("m.py", base);
        fixture.run_with(&[&flag]).verified();
        fixture.write("m.py", on_negatives("return 'garbage'"));
        fixture.run_with(&[&flag]).red();
    }
}

#[test]
fn an_input_on_which_every_reference_throws_is_replaced() {
    let (fixture, flag) = approved(
        &on_negatives("raise KeyError"),
        &on_negatives("raise ValueError"),
        INTEGERS,
    );
    fixture.write("m.py", on_negatives("return 'anything'"));
    fixture.run_with(&[&flag]).verified();
}

#[test]
fn an_approved_commit_cannot_make_inputs_vanish() {
    for (statement, is_silent) in [
        ("os._exit(1)", true),
        ("return (c := [], c.append(c))", true),
        ("return os.urandom(8).hex()", false),
    ] {
        let (fixture, flag) = approved(
            ABS,
            &on_negatives(statement),
            &format!("public: true, {INTEGERS}"),
        );
        let flags = [&flag, "--shrink-secs=0"];
        fixture.run_with(&flags).has("/verdict", "CANNOT_VERIFY");
        fixture.write("m.py", ABS);
        fixture
            .run_with(&flags)
            .verified()
            .says("In the group \"sums\", one reference crashed");
        fixture.write("m.py", on_negatives("return 'garbage'"));
        fixture.run_with(&flags).has(
            "/verdict",
            if is_silent {
                "ORACLE_RED"
            } else {
                "CANNOT_VERIFY"
            },
        );
    }
}

#[test]
fn an_input_that_the_base_cannot_answer_is_replaced_and_counted() {
    let crashing = on_negatives("os._exit(1)");
    let (fixture, flag) = approved(&crashing, ABS, &format!("public: true, {INTEGERS}"));
    fixture.write("m.py", crashing);
    fixture
        .run_with(&[&flag])
        .verified()
        .says(" inputs. Others were drawn.");
}

#[test]
fn no_reference_meets_a_hidden_input_until_the_public_cases_have_ended() {
    let cases =
        "cases: [{args: [hidden-input]}, {args: [public-input], expected: 12, public: true}]";
    let (fixture, flag) = approved("f = len", "def f(text): return len(text)", cases);
    let proxy = Proxy::plain();
    fixture
        .run_with(&[&flag, "--engine", &proxy.url()])
        .verified();
    let sent = proxy.streamed();
    assert!(sent.rfind("public-input").unwrap() < sent.find("hidden-input").unwrap());
}

#[test]
fn a_fault_in_a_reference_gives_no_index_count_or_name_of_hidden_cases() {
    let fixture = Fixture::new(&[("m.py", &on_negatives("os._exit(1)"))]);
    let written = "cases: [{args: [1]}, {args: [-1]}]";
    let generated = "generate: {count: 20, args: [{type: integer, maximum: -1}]}";
    for (keys, detail) in [(written, "cases[1]"), (generated, "0 of 200 inputs")] {
        let group =
            format!("{{name: closed, module: m, export: f, reference: {{rev: base}}, {keys}}}");
        let run = |show, flags: &[&str]| {
            let outcome = fixture
                .v1("python", &format!("show: {show}\ngroups: [{group}]"))
                .run_with(flags);
            outcome.cannot_verify("REFERENCE_UNUSABLE");
            outcome
        };
        run("counts", &["--base=HEAD"])
            .never_says(detail)
            .never_says("closed");
        run("groups", &["--base=HEAD"])
            .never_says(detail)
            .says("group \"closed\"");
        run("verdict", &["--base=HEAD", "--reveal"])
            .says(detail)
            .says("group \"closed\"");
    }
}

#[test]
fn more_groups_start_no_more_containers() {
    let files: Vec<_> = (0..6).map(|number| format!("m{number}.py")).collect();
    let fixture = Fixture::new(&files.iter().map(|name| (&**name, ABS)).collect::<Vec<_>>());
    let containers = |count| {
        let group = |number| {
            format!(
                "{{name: g{number}, module: m{number}, export: f, reference: {{rev: base}}, {INTEGERS}}}"
            )
        };
        fixture.v1(
            "python",
            &format!(
                "groups: [{}]",
                (0..count).map(group).collect::<Vec<_>>().join(",")
            ),
        );
        let proxy = Proxy::plain();
        fixture
            .run_with(&["--base=HEAD", "--jobs=2", "--engine", &proxy.url()])
            .verified();
        proxy.requests("POST", "/containers/create").len()
    };
    assert_eq!(containers(6), containers(1));
}

#[test]
fn a_reference_with_one_answer_gets_a_note_as_far_as_show_allows() {
    let fixture = Fixture::new(&[("m.py", "def f(n): return n > 5000\ndef g(n): return n")]);
    let run = |show, export| {
        let group = format!(
            "{{name: closed, module: m, export: {export}, reference: {{rev: base}}, {INTEGERS}}}"
        );
        fixture
            .v1("python", &format!("show: {show}\ngroups: [{group}]"))
            .run_with(&["--base=HEAD"])
    };
    run("groups", "f")
        .verified()
        .says("\"closed\" test little. The reference gave one answer to nearly every input.");
    run("counts", "f")
        .says("one answer to nearly every input")
        .never_says("closed");
    run("verdict", "f")
        .says("test little")
        .never_says("one answer");
    run("groups", "g").verified().has("/notes", ());
}

#[test]
fn an_approved_commit_cannot_leave_a_step_unchecked() {
    let module = |total: &str| {
        format!("class f:\n def name(self): return 'a'\n def total(self): return {total}")
    };
    let (fixture, flag) = approved(
        &module("6"),
        &module("lambda: 6"),
        "cases: [{steps: [{call: name}, {call: total}]}]",
    );
    fixture.write("m.py", module("6"));
    fixture.run_with(&[&flag]).verified();
    fixture.write("m.py", module("'garbage'"));
    fixture.run_with(&[&flag]).red();
}

#[test]
fn a_reference_has_the_checkouts_line_ends_unless_the_change_gave_it_those() {
    let source = "def f(): return open('t.txt', 'rb').read().decode()";
    let attributes = (".gitattributes", "*.txt text eol=crlf");
    let plan = "groups: [{name: g, module: m, export: f, reference: {rev: base}, cases: [{}]}]";
    let fixture = Fixture::new(&[("m.py", source), ("t.txt", "a\r\n"), attributes]);
    fixture
        .v1("python", plan)
        .run_with(&["--base=HEAD"])
        .verified();
    for change in [&[("t.txt", "a\r\n")][..], &[("t.txt", "a\r\n"), attributes]] {
        let fixture = Fixture::new(&[("m.py", source), ("t.txt", "a\n")]);
        fixture.commit(change);
        fixture.v1("python", plan).run_with(&["--base=HEAD~"]).red();
    }
}
