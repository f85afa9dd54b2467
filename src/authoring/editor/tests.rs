//! Checks that edits change exactly the intended values, and keep the text around them.

use holdout_core::plan::PlanText;
use holdout_protocol::error::RunError;
use holdout_protocol::value::Value;
use holdout_protocol::value::testing::{any_value, json, seeded};
use proptest::prelude::*;
use proptest::sample::Index;

use super::flow::string_like;
use super::{Editor, Step, flow};

fn open(name: &str, text: impl AsRef<[u8]>) -> Editor {
    Editor::open(PlanText::new(name, text.as_ref().to_vec())).unwrap()
}

fn steps(path: &str) -> Vec<Step<'_>> {
    path.split('.')
        .map(|step| step.parse().map_or(Step::Key(step), Step::Index))
        .collect()
}

/// Makes the `edits`, which are separated by `; `, and gives the new text.
fn edited(mut editor: Editor, edits: &str) -> Result<Vec<u8>, RunError> {
    for edit in edits.split("; ") {
        make_edit(&mut editor, edit)?;
    }
    editor.finish()
}

/// Sets a value for `PATH=JSON`, replaces a field for `PATH>NEW_KEY=JSON`, or removes a field for
/// `PATH`.
fn make_edit(editor: &mut Editor, edit: &str) -> Result<(), RunError> {
    let Some((target, value)) = edit.split_once('=') else {
        let (object, key) = object_and_key(edit);
        return editor.remove_field(&object, key);
    };
    let Some((path, new_key)) = target.split_once('>') else {
        return editor.set(&steps(target), json(value));
    };
    let (object, key) = object_and_key(path);
    editor.replace_field(&object, key, new_key, json(value))
}

fn object_and_key(path: &str) -> (Vec<Step<'_>>, &str) {
    match path.rsplit_once('.') {
        Some((object, key)) => (steps(object), key),
        None => (Vec::new(), path),
    }
}

/// Checks rows of a text, its edits and the text afterwards, with both kinds of line break.
#[track_caller]
fn assert_edits(name: &str, rows: &[(&str, &str, &str)]) {
    for (before, edits, after) in rows {
        for line_break in ["\n", "\r\n"] {
            let result = edited(open(name, before.replace('\n', line_break)), edits);
            let result = result.map(|bytes| String::from_utf8(bytes).unwrap());
            assert_eq!(
                result,
                Ok(after.replace('\n', line_break)),
                "{before:?} with {edits}"
            );
        }
    }
}

#[test]
fn a_value_of_any_style_is_replaced_and_its_surroundings_stay() {
    assert_edits(
        "a.yaml",
        &[
            (
                "# é\né: 'ü' # ö\na:   1   # one\n",
                "a=2",
                "# é\né: 'ü' # ö\na:   2   # one\n",
            ),
            (
                "%YAML 1.2\n---\na: 0x10\nb: .nan\n...\n",
                "b=1",
                "%YAML 1.2\n---\na: 0x10\nb: 1\n...\n",
            ),
            (
                "a: 'it''s' # c\nb: \"\\\"\"\nc: x\n",
                r#"a="'"; b="y"; c="z 1""#,
                "a: '''' # c\nb: \"y\"\nc: z 1\n",
            ),
            (
                "a: x\nb: x\nc: x\n",
                r#"a="12"; b="k: v"; c="\u0085""#,
                "a: \"12\"\nb: \"k: v\"\nc: \"\\u0085\"\n",
            ),
            ("a: two\n  lines # c\nb: 1\n", "a=1", "a: 1 # c\nb: 1\n"),
            (
                "a: |+ # c\n  x\n  # y\n\n# d\nb: >\nc: 1\n",
                "a=1; b=2",
                "a: 1 # c\n\n# d\nb: 2\nc: 1\n",
            ),
            (
                "a: # c\n- 1\n- 2\n# d\nb:\n  k: v\n",
                "a=1; b=[]",
                "a: 1 # c\n# d\nb: []\n",
            ),
            (
                "- a: 1\n  b: 2\n- - 1\n-\n",
                "0=1; 1=2; 2=3",
                "- 1\n- 2\n- 3\n",
            ),
            (
                "a: # c\nb: {c, d: , e: [f: 1]}\n",
                "a=1; b.c=2; b.d=3; b.e.0=4",
                "a: 1 # c\nb: {c: 2, d: 3 , e: [4]}\n",
            ),
            (
                "a: !!str 1\n? b\n: 0.0\n",
                "a=1; b=-0.0",
                "a: 1\n? b\n: -0.0\n",
            ),
            (
                "- expected: 1 # c\n  b: 2\n",
                "0.expected>one_of=[1,2]",
                "- one_of: [1, 2] # c\n  b: 2\n",
            ),
            (
                "expected:\n  type: 1\n",
                r#"expected>throws={"type":"X"}"#,
                "throws: {type: X}\n",
            ),
        ],
    );
}

#[test]
fn entries_come_and_go_and_the_others_keep_their_comments() {
    assert_edits(
        "a.yaml",
        &[
            (
                "a: 1 # a\n# about c\nb: |\n  x\nc: 3 # c\n",
                "b",
                "a: 1 # a\n# about c\nc: 3 # c\n",
            ),
            ("- a: 1\n  b: 2\n", "0.a", "- b: 2\n"),
            ("- a: 1\n  # b\n  b: 2\n", "0.a", "- \n  # b\n  b: 2\n"),
            ("k:\n  a: 1\n", "k.a", "k: {}\n"),
            ("a: 1 # a\nb: 2 # b\n", "a>c=3; b", "c: 3 # a\n"),
            ("{ a: 1, b: 2, c: 3, d: 4 }", "a; c; d", "{ b: 2 }"),
            (
                "a:\n  - x # x\nb: 1\n",
                r#"a=["x","1"]"#,
                "a:\n  - x # x\n  - \"1\"\nb: 1\n",
            ),
            (
                "- x # x\n- y # y\n- z # z\n",
                r#"0="w""#,
                "- w # x\n- y # y\n- z # z\n",
            ),
            (
                "a:\n- x # x\n- y # y\n- z # z\n",
                r#"a=["x","z"]"#,
                "a:\n- x # x\n- z # z\n",
            ),
            ("a: [ 'x' ] # c\n", r#"a=["x",1]"#, "a: [ 'x', 1 ] # c\n"),
            (
                "a: [\n  1, # c\n ]\n",
                "a=[1,2]",
                "a: [\n  1, # c\n  2,\n ]\n",
            ),
        ],
    );
    assert_edits(
        "a.json",
        &[
            (
                "{\n\t\"a\": [\n\t\t1\n\t],\n\t\"b\": 2\n}",
                "a=[1,2]; b",
                "{\n\t\"a\": [\n\t\t1,\n\t\t2\n\t]\n}",
            ),
            (
                r#"{"a":"\ud800","b":1e2,"c":1}"#,
                r#"c>d={"k":"v"}"#,
                r#"{"a":"\ud800","b":1e2,"d":{"k": "v"}}"#,
            ),
        ],
    );
}

#[test]
fn an_alias_stays_while_it_equals_its_anchor() {
    let shared = "a: &r {v: x}\nb: *r # c\n";
    assert_edits(
        "a.yaml",
        &[
            (shared, "a.v=1; b.v=1", "a: &r {v: 1}\nb: *r # c\n"),
            (shared, "a.v=1", "a: &r {v: 1}\nb: {v: x} # c\n"),
            (shared, "b.v=1", "a: &r {v: x}\nb: {v: 1} # c\n"),
            (shared, "a", "b: {v: x} # c\n"),
            (
                "a: &r\n  - 1\nb: [*r]\n",
                "a=2; b.0=2",
                "a: &r 2\nb: [*r]\n",
            ),
            ("a: [&r 1]\nb: *r\n", "a=2", "a: 2\nb: 1\n"),
        ],
    );
}

#[test]
fn the_encoding_stays() {
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        for bom in ["", "\u{feff}"] {
            let editor = open("a.yaml", encode(&format!("{bom}a: 1 # 😀\n")));
            let result = edited(editor, "a=\"é\"");
            assert_eq!(result, Ok(encode(&format!("{bom}a: \"é\" # 😀\n"))));
        }
    }
}

#[test]
fn what_would_not_read_back_is_refused_without_a_quote() {
    for (text, edits) in [
        ("a: secret\n", r#"a="\ud800""#),
        ("a: |\n  secret\nb: 1\n  # would join the text above\n", "b"),
        ("a: secret\nb: 1\n", "a>b=1"),
        ("a: secret\n", "b=1"),
    ] {
        let error = edited(open("a.yaml", text), edits).unwrap_err();
        assert!(!error.to_string().contains("secret"));
    }
}

#[test]
fn many_edits_take_one_pass() {
    for (name, start, case, end) in [
        ("a.yaml", "", "- expected: 1\n", ""),
        ("a.json", "[", r#"{"expected":1},"#, "0]"),
    ] {
        let mut editor = open(name, format!("{start}{}{end}", case.repeat(20_000)));
        for index in 0..20_000 {
            editor
                .replace_field(&[Step::Index(index)], "expected", "one_of", json("[1,2]"))
                .unwrap();
        }
        let text = String::from_utf8(editor.finish().unwrap()).unwrap();
        assert_eq!(text.matches("[1, 2]").count(), 20_000);
    }
}

/// Writes a value in block style, with a comment on every line.
fn block(value: &Value, indent: usize) -> String {
    let line =
        |lead: String, child| format!("\n{}{lead}{}", " ".repeat(indent), block(child, indent + 2));
    let lines: String = match value {
        Value::List(items) => items
            .iter()
            .map(|item| line("-".to_owned(), item))
            .collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, item)| line(string_like("", key) + ":", item))
            .collect(),
        _ => String::new(),
    };
    if lines.is_empty() {
        format!(" {} # é", flow(value))
    } else {
        format!(" # é{lines}")
    }
}

/// Makes any value that YAML can hold, which is any without half a surrogate pair.
fn yaml_value() -> impl Strategy<Value = Value> {
    any_value().prop_map(|value| json(&value.to_json().replace("\\ud", "\\u0")))
}

/// Follows `route` down the tree as far as it goes, and makes the edit that `action` selects. Where
/// that edit does not fit the value there, it sets the value to `new`.
fn edit_somewhere(editor: &mut Editor, route: &[Index], action: u8, new: Value) {
    let root = editor.root().clone();
    let mut path = Vec::new();
    let mut value = &root;
    for choice in route {
        let (step, child) = match value {
            Value::List(items) if !items.is_empty() => {
                (Step::Index(choice.index(items.len())), choice.get(items))
            }
            Value::Object(fields) if !fields.is_empty() => {
                let (key, child) = choice.get(fields);
                let Some(key) = key.as_str() else { break };
                (Step::Key(key), child)
            }
            _ => break,
        };
        path.push(step);
        value = child;
    }
    match (action, path.split_last(), value) {
        (0, Some((Step::Key(key), object)), _) => editor.remove_field(object, key),
        (1, Some((Step::Key(key), object)), _) => {
            editor.replace_field(object, key, &format!("{key} renamed"), new)
        }
        (2, _, Value::List(items)) => editor.set(
            &path,
            Value::List(items.iter().cloned().chain([new]).collect()),
        ),
        (3, _, Value::List(items)) => editor.set(
            &path,
            Value::List(items.iter().step_by(2).cloned().collect()),
        ),
        _ => editor.set(&path, new),
    }
    .unwrap();
}

fn edits<S: Strategy<Value = Value>>(
    value: S,
) -> impl Strategy<Value = Vec<(Vec<Index>, u8, Value)>> {
    prop::collection::vec(
        (prop::collection::vec(any::<Index>(), 1..4), 0..5u8, value),
        0..5,
    )
}

fn assert_reads_back(name: &str, text: &str, edits: &[(Vec<Index>, u8, Value)]) -> String {
    let mut editor = open(name, text);
    for (route, action, new) in edits {
        edit_somewhere(&mut editor, route, *action, new.clone());
    }
    let intended = editor.root().to_json();
    let attempt = editor.rewritten().map(String::from_utf8);
    let bytes = editor
        .finish()
        .unwrap_or_else(|_| panic!("{text:?} became {attempt:?}, and not {intended}"));
    assert_eq!(open(name, &bytes).root().to_json(), intended);
    String::from_utf8(bytes).unwrap()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_edits_of_json_read_back(value in any_value(), edits in edits(any_value())) {
        assert_reads_back("a.json", &value.to_json(), &edits);
        assert_reads_back("a.json", &value.to_pretty_json(), &edits);
    }

    #[test]
    fn any_edits_of_yaml_read_back(value in yaml_value(), edits in edits(yaml_value())) {
        let block = block(&value, 2);
        let flow = flow(&value);
        for body in [format!("a: &x{block}\nb: *x"), format!("- &x {flow}\n- [*x, {flow}]")] {
            let before = format!("# first\n{body}\n# last\n").replace('\n', "\r\n");
            let text = assert_reads_back("a.yaml", &before, &edits);
            prop_assert!(text.starts_with("# first\r\n") && text.ends_with("# last\r\n"));
            prop_assert!(!text.replace("\r\n", "").contains(['\r', '\n']));
        }
    }
}
