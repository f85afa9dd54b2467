//! Tests each rule of the two formats, with a plan that breaks it and one that just keeps it.

use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::value::testing::{any_value, json, seeded};
use holdout_protocol::value::{Value, tagged};
use proptest::prelude::*;

use super::model::Dockerfile;
use super::testing::{CASE, IMAGE, group, json_rpc_text, read, v1, with_cases};
use super::{Check, Expectation, JUDGED_BYTES, PLAN_BYTES, Pin, Plan, PlanText};

/// Asserts that the plan is refused with `cause`. No refusal may quote a case, so the tests put the
/// word `SECRET` into their cases where they can, and this checks that it is not in the refusal.
#[track_caller]
fn assert_refused(plan: Result<Plan, RunError>, cause: &str) {
    let said = plan
        .err()
        .unwrap_or_else(|| panic!("accepted, but should say {cause:?}"))
        .to_string();
    assert!(
        said.contains(cause) && !said.contains("SECRET"),
        "{said:?} should say {cause:?}"
    );
}

fn expected_of(plan: &Plan) -> &Value {
    match &plan.groups[0].cases[0].expectation {
        Expectation::Call {
            check: Check::OneOf(values),
            ..
        } => &values[0],
        _ => panic!("another expectation"),
    }
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

#[test]
fn a_json_rpc_plan_keeps_to_its_rules() {
    let text = json_rpc_text(CASE);
    let string = |bytes: usize| format!("\"{}\"", "x".repeat(bytes - 2));
    let module = |length: usize| format!("{}.cjs", "a".repeat(length - 4));
    for (part, kept, broken, cause) in [
        ("30", "300", "300.5", "line 3, in budget_secs"),
        ("30", "0.001", "0", "above 0"),
        ("30", "3e1", "\"30\"", "a number, not a string"),
        ("node@", "r.example:5/a-b:1@", "-node@", "line 2, in image"),
        ("node@", "é@", "no de@", "NAME@sha256:HEX"),
        ("node@", "n@", "a@b@", "NAME@sha256:HEX"),
        ("abcdef\"", "abcdee\"", "abcdeF\"", "lower-case"),
        (
            "a.cjs",
            "A-z_0/.b.cjs",
            "a.js",
            "line 4, in cases[0].module: it must end in .cjs",
        ),
        ("a.cjs", &module(240), &module(241), "at most 240"),
        ("a.cjs", "a/b.cjs", "a//b.cjs", "segment"),
        ("a.cjs", "a..b/c.cjs", "a/../c.cjs", "segment"),
        ("a.cjs", "b.cjs", "/b.cjs", "relative"),
        ("a.cjs", "b.cjs", "a b.cjs", "A-Z"),
        ("\"f\"", "\"$_9\"", "\"9f\"", "identifier"),
        ("\"f\"", &string(66), &string(67), "identifier"),
        ("\"f\"", "\"default\"", "\"a.b\"", "identifier"),
        (
            "[1]",
            "[]",
            "\"SECRET\"",
            "cases[0].args: it must be a list",
        ),
        ("[1]", &nested(64), &nested(65), "64 levels"),
        (
            ":2}",
            &format!(":{}}}", string(8192)),
            &format!(":{}}}", string(8193)),
            "8,192 bytes",
        ),
        (
            ":2}",
            &format!(":[{}10.0]}}", "1.0,".repeat(4094)),
            &format!(":[{}100]}}", "1,".repeat(4094)),
            "8,192 bytes",
        ),
        (":2}", ":1e308}", ":1e999}", "too large"),
        (
            ":2}",
            r#":{"SECRET":1}}"#,
            r#":{"SECRET":1,"SECRET":1}}"#,
            "line 4: a key is repeated",
        ),
        (
            ":2}",
            ":null}",
            r#":2,"completed":1}"#,
            "unknown key \"completed\"",
        ),
        (
            "\"expected\"",
            "\"expected\"",
            "\"expect\"",
            "Did you mean \"expected\"?",
        ),
        (
            ",\"expected\":2",
            ",\"expected\":2",
            "",
            "the key \"expected\" is missing",
        ),
        (
            "\"cases\"",
            "\"cases\"",
            "\"more\":1,\"cases\"",
            "unknown key \"more\"",
        ),
        (
            "rpc-v1",
            "rpc-v1",
            "rpc-v2",
            "Did you mean \"node-json-rpc-v1\"?",
        ),
        (
            CASE,
            &[CASE; 64].join(","),
            &[CASE; 65].join(","),
            "1 to 64",
        ),
        (CASE, CASE, "", "1 to 64"),
        (
            "}\n",
            &format!("}}{}", " ".repeat(262_145 - text.len())),
            &format!("}}{}", " ".repeat(262_146 - text.len())),
            "256 KiB",
        ),
    ] {
        assert!(
            read("plan.json", text.replacen(part, kept, 1)).is_ok(),
            "{kept}"
        );
        assert_refused(read("plan.json", text.replacen(part, broken, 1)), cause);
    }
}

#[test]
fn pins_are_read_as_tools_print_them() {
    let text = json_rpc_text(CASE);
    let hex = Digest::of(text.as_bytes()).to_string();
    let check = |pin: &str| {
        Plan::read(
            PlanText::new("plan.json", text.clone().into()),
            &Pin::parse(pin)?,
        )
    };
    for pin in [
        hex.to_uppercase(),
        format!(" sha256:{hex}\r\n"),
        format!("{hex} *plan.json"),
        format!("SHA256 (a b) = {hex}"),
    ] {
        assert!(check(&pin).is_ok(), "{pin}");
    }
    for pin in [
        &hex[1..],
        &format!("{hex}0"),
        &format!("{hex}  a\n{hex}  b"),
        &format!("sha512:{hex}"),
    ] {
        assert_refused(check(pin), "64 hexadecimal digits");
    }
    assert_refused(check(" "), "empty");
}

#[test]
fn a_mismatch_names_line_ends_or_a_bom_only_where_they_explain_it() {
    let text = json_rpc_text(CASE);
    let crlf = text.replace('\n', "\r\n");
    for (pinned, found, cause) in [
        (
            &text,
            crlf.clone(),
            "is that its line ends changed from LF to CRLF after",
        ),
        (&crlf, text.clone(), "from CRLF to LF"),
        (
            &text,
            format!("\u{feff}{text}"),
            "is that a BOM (byte order mark) was added",
        ),
        (&text, format!("\u{feff}{crlf}"), "CRLF and a BOM"),
        (
            &format!("\u{feff}{text}"),
            text.clone(),
            "BOM (byte order mark) was removed",
        ),
        (&text, text.trim_end().to_owned(), "last line end"),
        (&text, crlf.replace("30", "31"), "find out who did"),
    ] {
        let pin = Pin::parse(&Digest::of(pinned.as_bytes()).to_string()).unwrap();
        assert_refused(
            Plan::read(PlanText::new("plan.json", found.into()), &pin),
            cause,
        );
    }
}

#[test]
fn files_are_read_as_windows_saves_them() {
    let yaml = format!(
        "protocol: holdout-v1\nimage: {IMAGE}\nruntime: node\ngroups:\n\
         - name: a\n  module: a\n  export: f\n  cases:\n  - expected: |\n      é\n      😀\n"
    );
    for (name, text) in [
        (
            "plan.json",
            json_rpc_text(&CASE.replace('2', r#""é\n😀\n""#)),
        ),
        ("PLAN.YML", yaml),
    ] {
        let crlf = text.replace('\n', "\r\n");
        let utf16 = |text: &str, write: fn(u16) -> [u8; 2]| {
            text.encode_utf16().flat_map(write).collect::<Vec<_>>()
        };
        let marked = format!("\u{feff}{crlf}");
        let little = utf16(&marked, u16::to_le_bytes);
        for bytes in [
            crlf.as_bytes(),
            marked.as_bytes(),
            &little,
            &little[2..],
            &utf16(&marked, u16::to_be_bytes),
        ] {
            assert_eq!(
                expected_of(&read(name, bytes).unwrap()),
                &Value::from("é\n😀\n")
            );
        }
        assert_refused(read(name, &little[..little.len() - 1]), "UTF-16");
        assert_refused(read(name, b"{\"a\": \"\xe9\"}"), "not UTF-8");
        assert_refused(read(name, " \n"), "empty");
    }
    assert_refused(
        read("plan.txt", "protocol: holdout-v1"),
        "must end in .yaml",
    );
}

#[test]
fn yaml_scalars_follow_the_core_schema_and_lose_nothing() {
    let plan = with_cases(
        "{expected: [no, ~, True, 0x1f, 0o17, +3, 1.0, 1e3, .5, 1_000, 2024-01-01, !!str 1, '1', \
         123456789012345678901234567890, &a [1], *a, -.inf]}",
    );
    let expected = r#"["no",null,true,31,15,3,1.0,1000.0,0.5,"1_000","2024-01-01","1","1",
                       123456789012345678901234567890,[1],[1],
                       {"$holdout":"float","value":"-inf"}]"#;
    assert_eq!(expected_of(&plan), &json(expected));
    for (value, cause) in [
        ("010", "leading zero"),
        ("!!binary SECRET", "only YAML tag"),
        ("{1: SECRET}", "key must be a string"),
        ("{SECRET: 1, SECRET: 2}", "repeated"),
        ("{<<: {}}", "merge key"),
        ("*SECRET", "line 4"),
        ("&a [*a]", "refers to itself"),
        ("\"SECRET\\q\"", "line 4"),
        ("@SECRET", "line 4"),
        ("a\0", "NUL"),
        ("hello, SECRET", "an unquoted comma"),
        ("Smith, Jame", "an unquoted comma"),
        ("a}]}]\nSECRET line: [{a: [{a: b", "a wrong indent"),
    ] {
        assert_refused(group("python", &format!("{{expected: {value}}}")), cause);
    }
    assert_refused(v1("node", "---\nSECRET: 1"), "one document");
}

#[test]
fn an_error_has_the_line_and_the_key() {
    let rest = "\
groups:
  - name: a
    module: a
    export: f
    cases:
      - &one {args: [[1, 2], {a: 1}], expected: 1}
      - *one
      - args: [SECRET]
";
    assert_refused(
        v1("node", &format!("{rest}        expcted: 1")),
        "line 12, in groups[0].cases[2]: unknown key \"expcted\". Did you mean \"expected\"?",
    );
    assert_refused(
        v1("node", &format!("{rest}        throws:\n          type: 1")),
        "line 13, in groups[0].cases[2].throws.type",
    );
}

#[test]
fn a_case_keeps_to_its_rules() {
    let string = |bytes: usize| format!("{{expected: '{}'}}", "x".repeat(bytes - 2));
    let deep = |levels| format!("{{args: [{}], expected: 1}}", nested(levels));
    for (runtime, kept, broken, cause) in [
        (
            "node",
            "{expected: null}",
            "{args: [SECRET]}",
            "needs one of",
        ),
        (
            "node",
            "{throws: {}}",
            "{throws: {}, expected: SECRET}",
            "only one expectation",
        ),
        (
            "node",
            "{schema: {properties: {typ: {x-a: 1}}}}",
            "{schema: {properties: {a: {anyOf: [{SECRET: 1}]}}}}",
            "keyword",
        ),
        (
            "node",
            "{schema: {format: date}}",
            "{schema: {format: SECRET}}",
            "known formats",
        ),
        ("node", "{one_of: [1]}", "{one_of: []}", "empty"),
        (
            "node",
            "{throws: {message: 'a\\('}}",
            "{throws: {message: SECRET(}}",
            "regular expression",
        ),
        (
            "node",
            "{schema: {type: string}}",
            "{schema: {type: SECRET}}",
            "valid JSON Schema",
        ),
        (
            "node",
            "{schema: {$ref: '#/$defs/a', $defs: {a: true}}}",
            "{schema: {$ref: 'file:///SECRET'}}",
            "stay inside",
        ),
        (
            "node",
            "{args: [9007199254740992], expected: 9007199254740993}",
            "{args: [[9007199254740993]], expected: 1}",
            "bigint",
        ),
        (
            "node",
            "{expected: {$holdout: undefined}}",
            "{expected: {$holdout: SECRET}}",
            "must be bigint",
        ),
        (
            "node",
            "{args: [{$holdout: new, value: {export: A}}], expected: 1}",
            "{expected: {$holdout: new, value: {export: A}}}",
            "new makes",
        ),
        (
            "node",
            "{expected: {$holdout: datetime, value: '2024-01-01T00:00:00.001Z'}}",
            "{expected: {$holdout: datetime, value: '2024-01-01T00:00:00.0001Z'}}",
            "millisecond",
        ),
        (
            "node",
            "{expected: 1}",
            "{expected: {$holdout: decimal, value: '1'}}",
            "Node has no",
        ),
        (
            "node",
            "{args: [], expected: 1}",
            "{kwargs: {}, expected: 1}",
            "only the python",
        ),
        (
            "python",
            "{kwargs: {a: 1}, expected: 1}",
            "{expected: {$holdout: undefined}}",
            "Python has no",
        ),
        (
            "python",
            "{expected: 1, compare: {unordered: true}}",
            "{expected: 1, compare: {unordered: true, abs: 1}}",
            "unordered cannot",
        ),
        (
            "python",
            "{expected: 1, compare: {abs: 0}}",
            "{expected: 1, compare: {abs: -1}}",
            "negative",
        ),
        (
            "python",
            "{expected: 1, compare: {ignore: [/a~1b]}}",
            "{expected: 1, compare: {ignore: ['']}}",
            "JSON Pointer",
        ),
        (
            "python",
            "{steps: [{get: a}]}",
            "{steps: [{get: a, call: a}]}",
            "either call or get",
        ),
        (
            "python",
            "{steps: [{call: a, expected: 1}]}",
            "{steps: [{call: a}], expected: SECRET}",
            "on the steps",
        ),
        (
            "python",
            "{expected: 1, case_timeout_secs: 21600}",
            "{expected: 1, case_timeout_secs: 21601}",
            "limit of 21600",
        ),
        ("python", &string(4 << 20), &string((4 << 20) + 1), "4 MiB"),
        ("python", &deep(128), &deep(129), "128 levels"),
        ("python", "{expected: 1}", &deep(100_000), "line 4"),
        (
            "python",
            "{expected: 1}",
            "{expected: 1, calls: []}",
            "it needs tools",
        ),
        (
            "command",
            "{expected: {}}",
            "{args: [SECRET]}",
            "a command's case needs",
        ),
        (
            "command",
            "{args: ['1'], expected: {}}",
            "{args: [1], expected: {}}",
            "quote a number",
        ),
        (
            "command",
            "{expected: {exit: 255}}",
            "{expected: {exit: 256}}",
            "0 to 255",
        ),
        (
            "command",
            "{files: {a/b: ''}, expected: {}}",
            "{files: {../SECRET: ''}, expected: {}}",
            "relative path",
        ),
        (
            "command",
            "{files: {a/b: '', a/bc: ''}, expected: {}}",
            "{files: {a: '', a/b: ''}, expected: {}}",
            "another's folder",
        ),
        (
            "command",
            "{env: {A: b}, expected: {}}",
            "{env: {SECRET=: b}, expected: {}}",
            "variable's name",
        ),
    ] {
        assert!(group(runtime, kept).is_ok(), "{kept}");
        assert_refused(group(runtime, broken), cause);
    }
}

#[test]
fn reference_and_generate_keep_to_their_rules() {
    let text = "groups: [{name: a, module: a, export: f, reference: {rev: base}, \
                cases: [{args: [SECRET]}], generate: {count: 199999, mutate: true}}]";
    assert_eq!(v1("python", text).unwrap().case_count(), 200_000);
    let folder = format!("path: a, sha256: '{}'", "0".repeat(64));
    assert!(v1("python", &text.replace("rev: base", &folder)).is_ok());
    for (part, broken, cause) in [
        ("199999", "200000", "generated ones included"),
        ("199999", "0", "from 1 to 200000"),
        ("rev: base", "rev: main", "a branch or a tag can be moved"),
        ("rev: base", "rev: []", "the list is empty"),
        ("rev: base", "path: a", "holdout plan digest"),
        ("rev: base", &folder.replace(": a", ": /a"), "relative path"),
        ("rev: base", "rev: base, path: a", "either rev, or path"),
        ("reference: {rev: base},", "", "or its group a reference"),
        (
            "reference: {rev: base}, cases: [{args: [SECRET]}],",
            "",
            "need a reference",
        ),
        ("mutate: true", "mutate: false", "needs schemas"),
        (
            "mutate: true",
            "mutate: true, public: true",
            "needs a public case",
        ),
        (
            "mutate: true",
            "args: [{not: {const: SECRET}}]",
            "generate.args[0]: the generator cannot honour",
        ),
        ("mutate: true", "stdin: {}", "only the command runtime"),
        (
            "mutate: true",
            "mutate: true, errors: keep",
            "one of skip, compare",
        ),
        ("[SECRET]", "[]", "an input to vary"),
    ] {
        assert_refused(v1("python", &text.replace(part, broken)), cause);
    }
}

#[test]
fn the_top_level_and_a_group_keep_to_their_rules() {
    let one = "{name: a, module: a, export: f, cases: [{expected: 1}]}";
    let text = format!(
        "isolation: shared\nbudget_secs: 60\nlimits: {{pids: 32}}\nlinks: {{a: /b}}\n\
         build: {{commands: [[a]], outputs: [dist/]}}\ngroups: [{one}]"
    );
    assert!(v1("python", &text).is_ok());
    for (part, broken, cause) in [
        ("shared", "Shared", "Did you mean \"shared\"?"),
        ("60", "21601", "limit of 21600"),
        ("budget_secs", "budget", "Did you mean \"budget_secs\"?"),
        ("32", "0", "limits.pids"),
        ("/b", "b", "absolute path"),
        ("[[a]]", "[make all]", "list of arguments"),
        ("dist/", "../dist", "inside the tree"),
        ("dist/", "'['", "build.outputs[0]"),
        (one, &format!("{one}, {one}"), "another group has this name"),
        ("name: a,", "name: a, pending: true,", "no case would count"),
        ("module: a", "module: a/b", "dotted name"),
        ("module: a", "module: ../a.py", "relative path"),
        (" export: f,", "", "\"export\" is missing"),
        ("[{expected: 1}]", "[]", "empty"),
    ] {
        assert_refused(v1("python", &text.replacen(part, broken, 1)), cause);
    }
    assert_refused(v1("command", &text), "in place of shared");
}

#[test]
fn a_plan_past_its_limits_is_refused() {
    let cases = vec!["0"; 200_001].join(",");
    let text = format!(
        r#"{{"protocol":"holdout-v1","image":"{IMAGE}","runtime":"node",
            "groups":[{{"cases":[{cases}]}}]}}"#
    );
    assert_refused(read("plan.json", &text), "200,000 cases");
    assert_refused(
        read("plan.json", text.replacen("0,", "", 1)),
        "\"module\" is missing",
    );
    assert_refused(read("plan.json", vec![b' '; PLAN_BYTES + 1]), "64 MiB");
    let doubling: String = (0..40)
        .map(|level| format!("a{}: &a{} [*a{level}, *a{level}]\n", level + 1, level + 1))
        .collect();
    assert_refused(
        v1(
            "node",
            &format!("a0: &a0 {}\n{doubling}", "x".repeat(100_000)),
        ),
        "aliases expand",
    );
}

#[test]
fn every_image_of_a_dockerfile_is_pinned() {
    let parse = |text: &str| Dockerfile::parse(&text.replace("PINNED", IMAGE));
    let text = "# a\nfrom --platform=linux \\\n  PINNED AS One\nFROM one\nCOPY --from=0 a b\n\
                COPY --from=PINNED a b\nFROM scratch";
    let good = parse(text).unwrap();
    let built = good.with_ids(&["ID".to_owned(), "ID".to_owned()]);
    assert_eq!(
        built,
        "from --platform=linux   ID AS One\nFROM one\nCOPY --from=0 a b\n\
         COPY --from=ID a b\nFROM scratch\n"
    );
    for bad in [
        "Dockerfile",
        "FROM node:22",
        "FROM PINNED\nFR\\\nOM node",
        "FROM PINNED\nCOPY --from=node a b",
        "FROM ${A}PINNED",
        "FROM 0",
        "#escape=`\nFROM PINNED",
    ] {
        assert!(parse(bad).is_err(), "{bad}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_value_arrives_as_written(value in any_value()) {
        let wrapped = tagged::tag("object", Value::object([("a", value)]));
        let text = format!(
            r#"{{"protocol":"holdout-v1","image":"{IMAGE}","runtime":"python",
                "groups":[{{"name":"a","module":"a","export":"f","cases":[{{"expected":{}}}]}}]}}"#,
            wrapped.to_json(),
        );
        let plan = read("plan.json", text).unwrap();
        prop_assert_eq!(expected_of(&plan), &wrapped);
    }

    #[test]
    fn a_damaged_plan_is_refused_with_a_place_or_read_with_all_its_cases(
        at: usize,
        byte: u8,
        is_yaml: bool,
    ) {
        let mut bytes = json_rpc_text(&[CASE; 2].join(",")).into_bytes();
        let at = 2 + at % (bytes.len() - 2);
        bytes[at] = byte;
        match read(if is_yaml { "plan.yaml" } else { "plan.json" }, bytes) {
            Ok(plan) => prop_assert_eq!(plan.cases().count(), 2),
            Err(error) => prop_assert!(error.cause.contains("at line"), "{}", error),
        }
    }
}

#[test]
fn a_judged_group_keeps_to_its_rules() {
    let counted = "{name: a, module: a, export: f, cases: [{expected: 1}]}, ";
    let control = "{dimension: tone, output: bad}";
    let case = format!("{{args: [1], good: fine, controls: [{control}]}}");
    let judge = "judge: {model: org/m-1, rubric: Be kind., dimensions: [tone], output: error},";
    let text =
        format!("groups: [{counted}{{name: b, module: a, export: f, {judge} cases: [{case}]}}]");
    let refusal = |old: &str, new: &str| {
        v1("node", &text.replace(old, new))
            .err()
            .map(|error| error.cause)
    };
    let longest = "x".repeat(JUDGED_BYTES);
    let too_long = "x".repeat(JUDGED_BYTES + 1);
    let times = |item: &str, count| vec![item; count].join(",");
    for (old, new) in [
        ("fine", &*longest),
        ("fine", "{a: 1}"),
        (control, &times(control, 8)),
        (&case, &times(&case, 1000)),
    ] {
        assert_eq!(refusal(old, new), None);
    }
    for (old, new, words) in [
        (counted, "", "never rests on a judge"),
        (judge, "", "needs a judge"),
        (
            "name: b,",
            "name: b, pending: true,",
            "cannot have this key",
        ),
        (
            "name: b,",
            "name: b, reference: {rev: base},",
            "cannot have this key",
        ),
        ("org/m-1", "'--oss'", "a model's name"),
        ("org/m-1", "a b", "a model's name"),
        ("Be kind.", "' '", "must be a text"),
        ("[tone]", "[tone, tone]", "different dimensions"),
        ("[tone]", "[]", "different dimensions"),
        ("[tone]", "['a|b']", "a dimension's name"),
        ("output: error", "output: stdout", "one of result, error"),
        (
            "dimension: tone",
            "dimension: tome",
            "Did you mean \"tone\"?",
        ),
        ("good: fine,", "", "\"good\" is missing"),
        (
            "good: fine,",
            "good: fine, expected: 1,",
            "nothing is compared",
        ),
        ("output: bad", "output: fine", "must differ"),
        (control, "", "empty"),
        (control, &times(control, 9), "8 controls"),
        ("fine", &too_long, "16 KiB"),
        ("[1]", &format!("[{longest}]"), "16 KiB"),
        (&case, &times(&case, 1001), "1,000 judged"),
    ] {
        let cause = refusal(old, new).unwrap_or_default();
        assert!(cause.contains(words), "{words}: {cause}");
    }
}

#[test]
fn a_command_with_a_choice_of_outputs_is_loose() {
    let is_loose = |case| {
        group("command", case).unwrap().groups[0].cases[0]
            .expectation
            .is_loose()
    };
    assert!(is_loose("{one_of: [{exit: 0}, {exit: 1}]}") && !is_loose("{expected: {exit: 0}}"));
}

#[test]
fn a_commands_words_and_file_names_have_linuxs_limits() {
    let takes_word = |bytes| {
        group(
            "command",
            &format!("{{args: [{}], expected: {{}}}}", "a".repeat(bytes)),
        )
        .is_ok()
    };
    assert!(takes_word(127 * 1024 - 1) && !takes_word(127 * 1024 + 1));
    let takes_file = |name: String| {
        group(
            "command",
            &format!("{{files: {{? {name} : a}}, expected: {{}}}}"),
        )
        .is_ok()
    };
    let takes_variable = |bytes| {
        group(
            "command",
            &format!("{{env: {{? {} : a}}, expected: {{}}}}", "A".repeat(bytes)),
        )
        .is_ok()
    };
    assert!(takes_variable(1023) && !takes_variable(1024));
    assert!(takes_file("a".repeat(255)) && !takes_file("a".repeat(256)));
    assert!(takes_file("a/".repeat(511) + "b") && !takes_file("a/".repeat(511) + "bc"));
}

#[test]
fn only_get_may_name_the_object_itself() {
    let takes = |step| group("python", &format!("{{steps: [{{{step}, expected: 1}}]}}")).is_ok();
    assert!(takes("get: .") && !takes("call: .") && !takes("get: a..b"));
}

#[test]
fn a_call_with_a_choice_of_results_or_a_schema_is_loose() {
    let is_loose = |case| with_cases(case).groups[0].cases[0].expectation.is_loose();
    assert!(is_loose("{one_of: [1, 2]}") && is_loose("{schema: {}}") && !is_loose("{expected: 1}"));
}

#[test]
fn steps_take_arguments_for_an_export_but_not_for_the_module() {
    let case = "args: [1], steps: [{get: a, expected: 1}]";
    let plan = |export| {
        v1(
            "python",
            &format!("groups: [{{name: a, module: a, cases: [{{{export}{case}}}]}}]"),
        )
    };
    assert!(plan("export: A, ").is_ok());
    assert_refused(plan(""), "takes no arguments");
}
