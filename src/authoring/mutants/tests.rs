//! Checks which mutants each language gets, and that the text with their switches still parses.

use super::Grammar::{JavaScript, Python, Tsx, TypeScript};
use super::*;

fn instrumented(grammar: Grammar, source: &str) -> Instrumented {
    let result =
        instrument(grammar, source, 0).unwrap_or_else(|| panic!("does not parse: {source}"));
    assert!(
        grammar.parse(&result.text).is_some(),
        "does not parse again: {}",
        result.text
    );
    result
}

fn changes(grammar: Grammar, source: &str) -> Vec<String> {
    let mutants = instrumented(grammar, source).mutants;
    mutants
        .iter()
        .map(|mutant| format!("{} -> {}", mutant.original, mutant.replacement))
        .collect()
}

#[track_caller]
fn assert_written(grammar: Grammar, source: &str, part: &str) {
    let text = instrumented(grammar, source).text;
    assert!(text.contains(part), "{text}");
}

#[test]
fn paths_tell_the_language_and_what_is_auxiliary() {
    let grammars = ["a.cjs", "a.mts", "a.tsx", "a/b.py", "a.d.ts", "a.py/b"].map(Grammar::of);
    assert_eq!(
        grammars,
        [
            Some(JavaScript),
            Some(TypeScript),
            Some(Tsx),
            Some(Python),
            None,
            None
        ]
    );
    for path in [
        "a/tests/b.py",
        "test_a.py",
        "setup.py",
        "a.spec.ts",
        "a.min.js",
        "vite.config.ts",
        ".venv/a.py",
    ] {
        assert!(is_auxiliary(path), "{path}");
    }
    for path in [
        "latest/a.py",
        "contest.py",
        "config.js",
        "src/setup.js",
        "min.js",
    ] {
        assert!(!is_auxiliary(path), "{path}");
    }
}

#[test]
fn numbers_follow_the_marker_and_columns_count_characters() {
    let result = instrument(Python, "\u{feff}a = b\r\né = a < 1", 7).unwrap();
    let places: Vec<_> = result
        .mutants
        .iter()
        .map(|mutant| (mutant.number, mutant.line, mutant.column))
        .collect();
    assert_eq!((result.marker, places), (7, vec![(8, 2, 7), (9, 2, 9)]));
    assert!(
        result.text.starts_with("\u{feff}a = b\r\n") && result.text.ends_with("\n_holdout_(7)\n")
    );
}

#[test]
fn files_that_cannot_hold_switches_are_refused() {
    for (grammar, source) in [
        (Python, "def ("),
        (Python, "a\rb"),
        (JavaScript, "var globalThis = a || b"),
    ] {
        assert!(instrument(grammar, source, 0).is_none(), "{source}");
    }
}

#[test]
fn python_mutants() {
    assert_eq!(
        changes(
            Python,
            "def f(a):\n  'doc'\n  if a not in b'x':\n    a += -c\n  raise E('no')\n"
        ),
        [
            "a not in b'x' -> a in b'x'",
            "a not in b'x' -> True",
            "a not in b'x' -> False",
            "b'x' -> b\"\"",
            "a += -c -> a -= -c",
            "a += -c -> ",
            "-c -> c",
            "raise E('no') -> ",
        ]
    );
    assert_eq!(
        changes(Python, "while True: a = 0.5"),
        ["True -> False", "0.5 -> 1.5"]
    );
}

#[test]
fn python_places_left_alone() {
    for source in [
        "@cache(1)\ndef f(a: Literal[1]) -> Literal[True]:\n  ('doc')\n  return",
        "match a:\n  case -1 | True: pass",
        "f = lambda: ('a' 'b', f'{a + 1}', {'key': a}, __import__('a'))",
        "def f():\n  a(); b()\n  if_ = c; d()\n  with a: \\\n    b()\n  for a in b: a += b",
        "if __name__ == '__main__':\n  exit(1)",
    ] {
        assert_eq!(changes(Python, source), [""; 0], "{source}");
    }
}

#[test]
fn javascript_mutants() {
    assert_eq!(
        changes(
            JavaScript,
            "function f(a) { 'use strict'; for (; !a; a++) g(a ?? ''); throw E('no') }"
        ),
        [
            "!a -> a",
            "!a -> false",
            "a++ -> a--",
            "g(a ?? ''); -> ",
            "a ?? '' -> a && ''",
            "'' -> \"mutant\"",
            "throw E('no') -> ",
        ]
    );
    assert_eq!(
        changes(JavaScript, "x = a+-b"),
        ["a+-b -> a- -b", "-b -> b"]
    );
    assert_eq!(changes(JavaScript, "x = a ?? b ?? c"), ["a ?? b -> a && b"]);
}

#[test]
fn javascript_and_typescript_places_left_alone() {
    for (grammar, source) in [
        (
            JavaScript,
            "import a from 'a' with { type: 'json' }; export * as 'b' from 'b'",
        ),
        (
            JavaScript,
            "f = () => [require('a'), import('a'), { 'a': a, 1: a }, `${a + 1}`, \
             <a b='c' />, void 0]",
        ),
        (
            JavaScript,
            "class A extends B { 1 = a; 'b'() {} constructor() { super() } }",
        ),
        (
            JavaScript,
            "Object.defineProperty(exports, 'a', { enumerable: true }); \
             module.exports = { a: true, b }",
        ),
        (
            TypeScript,
            "enum A { B = 1 } declare const a = 1; type T = -1; \
             let b: 1 = [1] as const, c = d as true",
        ),
        (TypeScript, "x = a || b as T && c; x = ++a!.b"),
        (Tsx, "@a(1) class A<T = 1> { b(c: 1): c is true {} }"),
    ] {
        assert_eq!(changes(grammar, source), [""; 0], "{source}");
    }
}

#[test]
fn statements_keep_their_bounds() {
    assert_written(JavaScript, "a()\nb && c()", "a()\n void 0, (");
    assert_written(JavaScript, "a = b++ // c\n;[d] = e", "(b++)) // c");
    assert_written(
        JavaScript,
        "() => { if (a) b() // c\n else d }",
        "{if (!globalThis._holdout_?.(3)) b()} // c",
    );
    assert_written(
        Python,
        "def f():\n\ta += b # c",
        "\tif _holdout_(1): a -= b\n\telif not _holdout_(2): a += b # c",
    );
    assert_written(
        TypeScript,
        "#!/bin/node\na",
        "#!/bin/node\n// @ts-nocheck\na",
    );
}

#[test]
fn a_long_expression_is_shown_around_its_change() {
    let name = "é".repeat(50);
    let mutant = &instrumented(Python, &format!("({name}\n  < {name})")).mutants[0];
    assert!(
        mutant.original.contains("é < é") && mutant.replacement.contains("é <= é"),
        "{mutant:?}"
    );
    assert!(mutant.original.len() <= 60 && mutant.replacement.len() <= 60);
}

#[test]
fn long_chains_and_deep_files_stay_small() {
    for source in [
        ["a"; 100].join("+"),
        ["a"; 5000].join("+"),
        format!("{}1{}", "[".repeat(5000), "]".repeat(5000)),
    ] {
        for grammar in [Python, JavaScript] {
            assert!(instrument(grammar, &source, 0).unwrap().text.len() < source.len() + 10_000);
        }
    }
}
