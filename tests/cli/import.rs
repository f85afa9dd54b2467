//! Tests `holdout plan import` on CSV and TSV, on arguments held in one field, and on nested
//! suites.

use serde_json::{Value, json};

use crate::support::{holdout, sha256};

/// Imports `table`, and gives the cases with what was printed. If the table is refused, the error
/// is what was printed.
fn import(name: &str, table: impl AsRef<[u8]>, flags: &str) -> Result<(Value, String), String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), table).unwrap();
    let mut command = holdout();
    command.args([
        "plan",
        "import",
        name,
        "--out=out.json",
        "--module=m",
        "--export=f",
        "--public",
    ]);
    command
        .arg(format!("--image=a@sha256:{}", sha256("")))
        .args(flags.split_whitespace());
    let output = command.current_dir(folder.path()).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    let plan = std::fs::read(folder.path().join("out.json"));
    assert_eq!(plan.is_ok(), output.status.success(), "{said}");
    let Ok(plan) = plan else {
        return Err(said);
    };
    let mut plan: Value = serde_json::from_slice(&plan).unwrap();
    Ok((plan["groups"][0]["cases"].take(), said))
}

#[track_caller]
fn cases(name: &str, table: impl AsRef<[u8]>, flags: &str) -> Value {
    import(name, table, flags).unwrap().0
}

#[track_caller]
fn assert_refused(name: &str, table: impl AsRef<[u8]>, flags: &str, cause: &str) {
    let said = import(name, table, flags).expect_err(cause);
    assert!(said.contains(cause), "{cause} is not in {said}");
}

#[test]
fn a_sheet_gives_the_same_cases_however_it_was_saved() {
    let plain = "word,n,expected,note\ncafé,2,true,\n\"a, \"\"b\"\"\nc\",-1.5,false,007\n";
    let with = |delimiter: &str| {
        plain
            .replace(',', delimiter)
            .replace(&format!("a{delimiter} "), "a, ")
    };
    let utf16 = |text: &str| {
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    let wanted = json!([{ "args": ["café", 2], "expected": true }, { "args": ["a, \"b\"\nc", -1.5], "expected": false }]);
    for (name, bytes) in [
        ("t.csv", plain.into()),
        (
            "T.CSV",
            format!(
                "\u{feff}{}",
                plain.replace(",\n", ",\r\n").replace("true", "TRUE")
            )
            .into_bytes(),
        ),
        ("t.csv", format!("sep=;\n{}", with(";")).into()),
        ("t.csv", format!("My cases,,,\n,,,\n{plain},,,\n\n").into()),
        ("t.csv", plain.replace("note\n", "note\r").trim_end().into()),
        (
            "t.csv",
            plain.replace("word,n,expected", "Word, N, Expected").into(),
        ),
        ("t.tsv", with("\t").into()),
        ("t.tsv", utf16(&with("\t"))),
        ("t.txt", utf16(&format!("\u{feff}{}", with("\t")))),
    ] {
        assert_eq!(cases(name, bytes, "--args=word,n"), wanted, "{name}");
    }
    let legacy: Vec<_> = plain.chars().map(|letter| letter as u8).collect();
    assert_refused(
        "t.csv",
        &legacy,
        "--args=word,n",
        "at line 2, a byte is not UTF-8",
    );
    assert_eq!(
        cases("t.csv", &legacy, "--args=word,n --encoding=windows-1252"),
        wanted
    );
}

#[test]
fn a_column_has_one_type_which_is_told_and_a_doubtful_cell_is_refused() {
    let (imported, said) =
        import("t.csv", "a,expected\n5,x\n\"[1, null]\",\n", "--args=a").unwrap();
    assert_eq!(
        imported,
        json!([{ "args": [5], "expected": "x" }, { "args": [[1, null]], "expected": "" }])
    );
    assert!(
        said.contains("\"a\" is read as JSON") && !said.contains("\"expected\" is read"),
        "{said}"
    );
    for (cell, cause) in [
        (
            "five",
            "line 2 has \"5\", which is a JSON value, and line 3 has \"five\"",
        ),
        ("007", "line 3 has \"007\", which looks like a number"),
        ("1,5", "looks like a number"),
        ("1 234,50 €", "looks like a number"),
        ("50%", "looks like a number"),
        ("1.234", "may mark thousands"),
        ("1.23457E+11", "shortens a long number"),
        ("NaN", "JSON has no NaN"),
        ("#DIV/0!", "a spreadsheet's error"),
    ] {
        let table = format!("a;expected\n5;x\n{cell};y\n");
        assert_refused("t.csv", &table, "--args=a", cause);
        let as_text = cases("t.csv", &table, "--args=a --text=a");
        assert_eq!(
            [&as_text[0]["args"], &as_text[1]["args"]],
            [&json!(["5"]), &json!([cell])]
        );
    }
    assert_eq!(
        cases("t.csv", "a;expected\n1.234;x", "--args=a --json=a")[0]["args"],
        json!([1.234])
    );
    assert_refused(
        "t.csv",
        "a,expected\nx,y",
        "--args=a --json=a",
        "line 2 has \"x\", which is not JSON",
    );
}

#[test]
fn empty_cells_take_defaults_and_mark_nothing() {
    let table = "id,a,b,expected,error,off\n1,1,,2,,\n2,1,3,n/a,bad input,FALSE\n3,?,?,?,,yes\n4,0,0,0,no,\n";
    assert_eq!(
        cases(
            "t.csv",
            table,
            "--args=a,b=9 --throws=error --skip-if=off --name=id"
        ),
        json!([
            { "name": "1", "args": [1, 9], "expected": 2 },
            { "name": "2", "args": [1, 3], "throws": {} },
            { "name": "4", "args": [0, 0], "expected": 0 },
        ])
    );
    assert_refused(
        "t.csv",
        table,
        "--args=a,b --throws=error --skip-if=off",
        "line 2 has no field \"b\"",
    );
}

#[test]
fn a_damaged_sheet_is_refused_with_its_line() {
    for (table, cause) in [
        (
            "a,expected\nx,y\nx,\"y\nx,z\n",
            "at line 3, a cell starts with a quote",
        ),
        (
            "a,expected\n\"x\" y,z\n",
            "at line 2, a cell starts with a quote",
        ),
        ("a,expected\n\"x\ny\",z\n\nx,y,z\n", "line 5 has 3 cells"),
        ("a,expected\nx\n", "line 2 has no field \"expected\""),
        ("a,expected\nx,y\na,expected\n", "line 3 repeats the header"),
        ("a,a,expected\nx,y,z\n", "two columns named \"a\""),
        (
            "a, expected\nx, y\n",
            "line 2 has white space around its text",
        ),
        ("x,y\n", "no header with a column \"a\""),
    ] {
        assert_refused("t.csv", table, "--args=a", cause);
    }
}

#[test]
fn nan_and_a_bad_byte_are_named_with_their_lines_in_every_kind_of_table() {
    assert_refused(
        "t.json",
        "[\n{\"args\": [NaN]}]",
        "",
        "at line 2, JSON has no NaN",
    );
    assert_refused(
        "t.jsonl",
        "{}\n{\"args\": [-Infinity]}",
        "",
        "at line 2, JSON has no NaN or Infinity",
    );
    for name in ["t.json", "t.jsonl", "t.yaml", "t.tsv"] {
        assert_refused(
            name,
            b"\n\n\"caf\xe9\"",
            "",
            "at line 3, a byte is not UTF-8",
        );
    }
}

#[test]
fn a_list_or_an_object_in_one_field_is_spread() {
    let wanted =
        json!([{ "args": [0, 1, 2], "expected": 3 }, { "args": [0, 4, 5], "expected": 9 }]);
    for (name, table) in [
        (
            "t.json",
            r#"[{"in": [1, 2], "expected": 3}, {"in": [4, 5], "expected": 9}]"#,
        ),
        (
            "t.yaml",
            "k: 0\nrows: [{in: {a: 1, b: 2}, expected: 3}, {in: {b: 5, a: 4}, expected: 9}]",
        ),
        ("t.csv", "in,expected\n\"[1,2]\",3\n\"[4,5]\",9"),
    ] {
        let table = table
            .replace("{\"in\"", "{\"k\": 0, \"in\"")
            .replace("in,", "k,in,")
            .replace("\n\"", "\n0,\"");
        assert_eq!(cases(name, table, "--args=k,...in"), wanted, "{name}");
    }
    assert_refused(
        "t.yaml",
        "[{in: 1, expected: 1}]",
        "--args=...in",
        "row 1 has neither a list nor an object",
    );
    let differing = "[{in: {a: 1}, expected: 1}, {in: {a: 1, b: 2}, expected: 1}]";
    assert_refused("t.yaml", differing, "--args=...in", "row 2 has other keys");
}

#[test]
fn a_nested_row_takes_the_fields_that_it_lacks_from_the_nearest_parent() {
    let suite = "
name: the file
unit: m
cases:
  - name: outer
    scale: 1
    cases:
      - {name: a, n: 1, expected: 1}
      - name: inner
        scale: 2
        cases: [{name: b, n: 2, unit: cm, expected: {error: no}}]
  - {name: later, off: true, cases: [{n: 3, expected: 3}]}
  - {name: c, n: [{expected: 0}], scale: 3, expected: 4}";
    let flags = "--args=n,scale,unit --name=name --throws=/expected/error --skip-if=off";
    let wanted = json!([
        { "name": "outer / a", "args": [1, 1, "m"], "expected": 1 },
        { "name": "outer / inner / b", "args": [2, 2, "cm"], "throws": {} },
        { "name": "c", "args": [[{ "expected": 0 }], 3, "m"], "expected": 4 },
    ]);
    assert_eq!(cases("t.yaml", suite, flags), wanted);
    assert_eq!(
        cases("t.yaml", suite, &format!("{flags} --nested=cases")),
        wanted
    );
    assert_refused(
        "t.yaml",
        suite.replace("n: 2, ", ""),
        flags,
        "row 1.2.1 has no field \"n\"",
    );

    let by_name = "first: {base: 10, rows: [[1, 11]]}\nsecond: {base: 20, rows: [[2, 22]]}";
    assert_eq!(
        cases(
            "t.yaml",
            by_name,
            "--nested=rows --args=base,/0 --expected=/1"
        ),
        json!([{ "args": [10, 1], "expected": 11 }, { "args": [20, 2], "expected": 22 }])
    );
}

#[test]
fn rows_can_be_chosen_by_a_field_and_replaced_by_later_ones() {
    let table = "[{id: a, of: f, args: [], expected: 1}, {id: b, of: g}, {id: c, of: f, redo: a, args: [], expected: 3}]";
    assert_eq!(
        cases("t.yaml", table, "--only=of=f --supersedes=redo=id"),
        json!([{ "args": [], "expected": 3 }])
    );
}

#[test]
fn no_row_and_no_cell_is_lost_or_borrowed_without_a_word() {
    let lists = cases(
        "t.json",
        r#"[["a","A"],["b","B",2],["c","C"]]"#,
        "--args 0,2=1 --expected 1",
    );
    assert_eq!(lists[0]["args"], json!(["a", 1]));
    let shared = r#"{"options": 5, "tests": [{"x": 1, "expected": 1}]}"#;
    assert!(
        import("t.json", shared, "--args x,options=0")
            .unwrap()
            .1
            .contains("Rows that lack \"options\" take it")
    );
    assert!(
        !import("t.json", shared, "--args x")
            .unwrap()
            .1
            .contains("Rows that lack")
    );
    let parent = r#"[{"x": 0, "expected": 1, "more": [{"x": 1, "expected": 2}]}]"#;
    assert_refused("t.json", parent, "--args x", "name that with --nested");
    assert_eq!(cases("t.json", parent, "--args x,more")[0]["expected"], 1);
    assert_refused(
        "t.csv",
        "a,expected,\n1,500,1500\n",
        "--args a",
        "line 2 has 3 cells",
    );
    assert_eq!(
        cases("t.csv", "a,expected\nb,c\n\" \",\"\"\n,\n", "--args a")[1],
        json!({ "args": [" "], "expected": "" })
    );
    let tagged = |kind: &str| {
        format!(r#"[{{"in": {{"$holdout": "{kind}", "value": [1, 2]}}, "expected": 3}}]"#)
    };
    assert_eq!(
        cases("t.csv", tagged("tuple"), "--args ...in")[0]["args"],
        json!([1, 2])
    );
    assert_refused("t.json", tagged("set"), "--args ...in", "cannot be spread");
}
