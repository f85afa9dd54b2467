//! Tests the guesses about Node projects, on the scripts and layouts that real projects have.

use serde_json::json;

use super::description::Project;
use super::files::Files;
use super::node;

const TEST: &str = "it('works', () => {});";

fn describe(script: &str, files: &[(&str, &str)]) -> Project {
    let scripts =
        json!({"test": script, "lint": "eslint .", "unit": "c8 mocha -R dot", "loop": "npm test"});
    let package = json!({ "scripts": scripts }).to_string();
    let usual = [
        ("package.json", &*package),
        ("index.js", ""),
        ("test/a.js", TEST),
    ];
    let files = usual.iter().chain(files);
    let files = files.map(|(path, text)| ((*path).to_owned(), (*text).to_owned()));
    node::describe(&Files(files.collect()))
}

#[test]
fn the_runner_and_its_arguments_come_from_the_test_script() {
    for (script, wanted) in [
        ("jest && npm run lint", "jest"),
        (
            "nyc --reporter=text mocha --bail 'test/**/*.js'",
            "mocha --bail test/**/*.js",
        ),
        ("npm run loop; npm run lint && npm run unit", "mocha -R dot"),
        ("run-s lint unit", "mocha -R dot"),
        (
            "istanbul cover ./node_modules/.bin/_mocha -- -u tdd > log",
            "mocha -u tdd",
        ),
        (
            "node --import ./test/setup.js --test test/",
            "node --import ./test/setup.js test/",
        ),
        ("node -C dev bin/mocha", "mocha --conditions=dev"),
        ("c8 -r text node -C dev bin/mocha", "mocha --conditions=dev"),
        ("NODE_OPTIONS=--conditions=dev mocha", "mocha"),
        ("yarn jest --ci", "jest --ci"),
        ("npm run unit -- --exit", "mocha -R dot --exit"),
        ("mocha -R $REPORTER -g a$ test/", "mocha -g a$ test/"),
        ("node -r a/register bin/mocha", "mocha -r a/register"),
        (
            "NODE_OPTIONS='--require=a --trace-warnings' mocha",
            "mocha --require=a",
        ),
    ] {
        let suite = describe(script, &[]).split_suite.expect(script);
        let (runner, args) = suite.runner(false);
        assert_eq!([&[runner.to_owned()], args].concat().join(" "), wanted);
    }
    let suite = describe("cross-env TZ=Asia/Tokyo npm run unit", &[]).split_suite;
    assert_eq!(
        suite.unwrap().env,
        [("TZ".to_owned(), "Asia/Tokyo".to_owned())]
    );
    let is_partial = |script| describe(script, &[]).split_suite.unwrap().is_partial;
    assert!(is_partial("jest && npm run unit") && !is_partial("jest && npm run lint"));
    let by_import = describe(
        "node -C dev test/b.js",
        &[("test/b.js", "require('node:test')")],
    );
    let by_import = by_import.split_suite.unwrap();
    assert_eq!(
        by_import.runner(false),
        ("node", &["-C".to_owned(), "dev".to_owned()][..])
    );
}

#[test]
fn a_suite_that_cannot_be_split_has_its_reason() {
    for (script, reason) in [
        ("npm run lint && vitest run", "vitest"),
        ("cd app && jest", "another folder"),
        ("NODE_OPTIONS=--experimental-vm-modules jest", "ES modules"),
        (
            "node --experimental-vm-modules node_modules/jest/bin/jest.js",
            "ES modules",
        ),
    ] {
        let project = describe(script, &[]);
        assert!(project.split_suite.is_none());
        assert!(project.why_not_split.unwrap().contains(reason));
    }
    assert!(describe("make check", &[]).why_not_split.is_none());
}

#[test]
fn code_is_told_from_tests_tools_and_fixtures() {
    let files = [
        ("src/a.ts", ""),
        ("src/a.test.ts", TEST),
        ("src/b-spec.ts", TEST),
        ("src/t-test.ts", "export const t = 1;"),
        ("src/testUtils.ts", ""),
        ("bin/run.js", ""),
        ("spec/helper.js", ""),
        ("test/fixtures/deep/tool.js", ""),
        ("test/data/fixtures.js", ""),
        ("examples/a.js", ""),
        ("jest.config.js", ""),
        (".eslintrc.js", ""),
        ("index.d.ts", ""),
    ];
    let suite = describe("jest", &files).split_suite.unwrap();
    assert_eq!(suite.code, ["bin", "index.js", "src"]);
    assert_eq!(suite.files, ["src/b-spec.ts", "src/testUtils.ts"]);
    assert_eq!(suite.data, ["test/fixtures"]);
}
