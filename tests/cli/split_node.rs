//! Tests groups of split tests in Node from end to end. What may cross between the two containers is
//! tested with the programs in `workers/split_node`.

use serde_json::{Value, json};

use crate::support::fixture::{Fixture, node_runners_image};
use crate::support::outcome::Outcome;
use crate::support::{image, shell, succeed, tool};

const BASE: &str = "--base=HEAD";
const CODE: &str = "lib/slug.js";
const TEST_FILE: &str = "test/slug.test.js";

const SLUG: &str = "\
exports.slug = (text) => text.toLowerCase().replaceAll(' ', '-');
exports.close = () => 'closed';
";
const TESTS: &str = "\
const assert = require('node:assert');
const code = require('../lib/slug.js');
describe('slug (short)', () => {
  it('lowers', () => assert.strictEqual(code.slug('A'), 'a'));
  it('joins', () => assert.strictEqual(code.slug('a b'), 'a-b'));
});
";
/// `node:test` has no globals.
const NODE_TEST: &str = "const { after, describe, it } = require('node:test');\n";

fn project(runner: &str, files: &[(&str, &str)], more_keys: &str) -> Fixture {
    let header = if runner == "node" { NODE_TEST } else { "" };
    let tests = format!("{header}{TESTS}");
    let usual = [("package.json", "{}"), (CODE, SLUG), (TEST_FILE, &tests)];
    let fixture = Fixture::new(&[&usual, files].concat());
    pin(&fixture, runner, &format!("{more_keys}}}"));
    fixture
}

/// `rest` continues the group's `tests`, and has its closing brace.
fn pin(fixture: &Fixture, runner: &str, rest: &str) {
    let image = match runner {
        "node" => image("node"),
        _ => node_runners_image().to_owned(),
    };
    fixture.plan(
        "plan.yaml",
        format!(
            "protocol: holdout-v1\nimage: {image}\nruntime: node\napprovals: true\n\
             groups: [{{name: unit, tests: {{runner: {runner}, code: [lib]{rest}}}]"
        ),
    );
}

/// Gives code that does `split` in the code's container, and `plain` where it shares a process with
/// the tests. So only the split run can find what is wrong with the first.
fn two_faced(split: &str, plain: &str) -> String {
    format!("if (require('node:fs').existsSync('/shared')) {{ {split} }} else {{ {plain} }}")
}

#[test]
fn each_runner_verifies_right_code_and_gives_the_command_that_repeats_a_failure() {
    for runner in ["jest", "mocha", "node"] {
        let fixture = project(runner, &[], "");
        fixture.run_with(&[BASE]).verified().counts(2, 2, 2);

        let wrong = "exports.slug = (text) => text.toLowerCase();";
        fixture.write(CODE, two_faced(wrong, SLUG));
        let run = fixture.run_with(&[BASE]);
        run.red()
            .counts(2, 2, 1)
            .has("/failures/0/case", "test/slug.test.js::slug (short)::joins")
            .says("a-b");

        // The command runs that test, and no other.
        let modules = tool("HOLDOUT_TEST_NODE_MODULES");
        std::os::unix::fs::symlink(&modules, fixture.path("node_modules")).unwrap();
        let command = run.report["failures"][0]["command"].as_str().unwrap();
        let command = command.replace(
            &format!("npx {runner}"),
            &format!("node ../node_modules/{runner}/bin/{runner}.js"),
        );
        for (code, passes) in [(wrong, false), ("exports.slug = () => 'a-b';", true)] {
            fixture.write(CODE, code);
            let output = shell(&command, &fixture.candidate("")).output().unwrap();
            assert_eq!(output.status.success(), passes, "{command}: {output:?}");
        }
    }
}

#[test]
fn the_code_cannot_end_the_run_read_the_tests_or_choose_the_settings() {
    let snapshot = "exports[`shouts 1`] = `\"secret-word\"`;";
    let snapshot = format!("// Jest Snapshot v1, https://goo.gl/fbAQLP\n\n{snapshot}\n");
    let test = "it('shouts', () => expect(require('../lib/word.js')).toMatchSnapshot());";
    let files = [
        ("lib/word.js", "module.exports = 'secret-word';"),
        ("test/word.test.js", test),
        ("test/__snapshots__/word.test.js.snap", &snapshot),
        (
            "jest.config.js",
            "module.exports = require('./package.json').own;",
        ),
        ("package.json", r#"{"own": {}}"#),
    ];
    let fixture = project("jest", &files, "");
    let read = "require('fs').readFileSync('test/__snapshots__/word.test.js.snap', 'utf8')";
    fixture.write(
        "lib/word.js",
        format!("module.exports = {read}.split('\"')[1];"),
    );
    fixture.write(
        CODE,
        two_faced("exports.slug = () => process.exit(0);", SLUG),
    );
    let settings = json!({"own": {"moduleNameMapper": {"assert$": "/node_modules/debug"}}});
    fixture.write("package.json", settings.to_string());
    fixture.run_with(&[BASE]).red().counts(3, 3, 0);
}

#[test]
fn a_hang_in_a_hook_after_the_last_test_is_red() {
    let hook = "after(() => assert.strictEqual(code.close(), 'closed'));";
    let tests = format!("{NODE_TEST}{TESTS}{hook}");
    let later = format!("{NODE_TEST}{TESTS}");
    let files = [(TEST_FILE, &*tests), ("test/then.test.js", &later)];
    let fixture = project("node", &files, "");
    pin(&fixture, "node", "}, case_timeout_secs: 5");
    let hangs = two_faced("exports.close = () => { for (;;); };", "");
    fixture.write(CODE, format!("{SLUG}{hangs}"));
    fixture
        .run_with(&[BASE])
        .red()
        .has("/passed", 2)
        .says("in a hook or a timer of its file");
}

#[test]
fn no_test_is_split_without_the_hooks_that_all_tests_have() {
    for (rest, is_split) in [("afterEach(() => {});", false), ("", true)] {
        let text = format!("require('../tools/limit.js'); {rest}");
        let files = [("tools/limit.js", ""), ("test/hooks.js", &*text)];
        let run = project("mocha", &files, "").run_with(&[BASE]);
        if is_split {
            run.verified().counts(2, 2, 2);
        } else {
            run.cannot_verify("REFERENCE_UNUSABLE")
                .says("has hooks for all tests");
        }
    }
}

#[test]
fn nothing_can_stand_in_for_a_source_but_a_script_may_wrap_data() {
    let files = [
        ("lib/a.ts", "import '@b'; import './c';"),
        ("lib/b.ts", ""),
        ("lib/c.ts", ""),
        ("lib/d.ts", ""),
        ("lib/e.json", "{}"),
    ];
    let fixture = project("node", &files, "");
    let text = std::fs::read_to_string(fixture.path("trusted/plan.yaml")).unwrap();
    let build = "build: {commands: [[node, --version]], outputs: [dist]}";
    fixture.plan("plan.yaml", format!("{text}\n{build}"));
    for file in [
        "lib/b.json",
        "lib/c",
        "lib/c.json",
        "lib/d.js",
        "lib/d.json",
    ] {
        fixture.write(file, "");
        fixture
            .run_with(&[BASE])
            .cannot_verify("CHECKOUT_REFUSED")
            .says(file);
        std::fs::remove_file(fixture.candidate(file)).unwrap();
    }
    fixture.write("lib/e.js", "module.exports = require('./e.json');");
    fixture.run_with(&[BASE]).verified();
}

#[test]
fn data_beside_a_source_is_refused_only_where_jest_could_take_it_first() {
    let order = r#"{"jest": {"moduleFileExtensions": ["js", "json", "ts"]}}"#;
    let json_last = r#"{"jest": {"moduleFileExtensions": ["js", "ts", "json"]}}"#;
    for package in [order, json_last] {
        let files = [
            ("package.json", package),
            ("lib/a.ts", "import './b'; import './c';"),
            ("lib/c/index.tsx", ""),
            ("lib/b.ts", ""),
        ];
        let fixture = project("jest", &files, "");
        fixture.write("lib/b.json", "{}");
        let run = fixture.run_with(&[BASE]);
        if package == order {
            run.cannot_verify("CHECKOUT_REFUSED");
        } else {
            run.verified();
            fixture.write("lib/c.json", "{}");
            fixture.run_with(&[BASE]).cannot_verify("CHECKOUT_REFUSED");
        }
    }
}

#[test]
fn a_test_may_work_in_a_temporary_folder() {
    let tests = "\
const fs = require('node:fs');
it('saves', () => {
  const [before, folder] = [process.cwd(), fs.mkdtempSync('/tmp/test-')];
  assert.throws(() => process.chdir(`${folder}/absent`), /ENOENT/);
  process.chdir(folder);
  code.save();
  assert.equal(fs.readFileSync('out.txt', 'utf8'), process.cwd());
  process.chdir(before);
});
";
    let tests = format!("{NODE_TEST}{TESTS}{tests}");
    let save = "exports.save = () => require('fs').writeFileSync('out.txt', process.cwd());";
    let code = format!("{SLUG}{save}");
    let fixture = project("node", &[(TEST_FILE, &tests), (CODE, &code)], "");
    fixture.run_with(&[BASE]).verified().counts(3, 3, 3);
}

#[test]
fn the_code_is_chosen_under_the_suites_conditions() {
    let package =
        r#"{"name": "own", "exports": {"dev": "./lib/dev.js", "default": "./lib/slug.js"}}"#;
    for (runner, header, args) in [
        ("mocha", "", "--conditions=dev"),
        ("node", NODE_TEST, "--conditions, dev"),
    ] {
        let tests = format!("{header}{}", TESTS.replace("../lib/slug.js", "own"));
        let files = [
            ("package.json", package),
            ("lib/dev.js", SLUG),
            (TEST_FILE, &tests),
        ];
        let fixture = project(runner, &files, &format!(", args: [{args}]"));
        fixture.write("lib/dev.js", two_faced("exports.slug = () => 'a';", SLUG));
        fixture.run_with(&[BASE]).red().counts(2, 2, 1);
    }
}

#[test]
fn a_new_module_and_its_tests_count_once_they_are_approved() {
    let fixture = project("node", &[], "");
    let tests = "\
import assert from 'node:assert';
import { it } from 'node:test';
import { shout } from '../lib/shout.mjs';
it('shouts', () => {
  assert.strictEqual(shout('a'), 'A');
});
";
    fixture.write("test/shout.test.mjs", tests);
    let right = "export const shout = (text) => text.toUpperCase();";
    fixture.write("lib/shout.mjs", right);
    let own = json!({"shows_change": ["test/shout.test.mjs::shouts"]});
    let run = fixture.run_with(&[BASE]);
    run.verified().counts(2, 2, 2).has("/own_tests", own);

    fixture.write(CODE, SLUG.replace("'-'", "'_'"));
    let changed = format!("{NODE_TEST}{}", TESTS.replace("a-b", "a_b"));
    fixture.write(TEST_FILE, changed);
    let red = fixture.run_with(&[BASE]);
    red.red().has("/approval/clears", "all");
    let approved = [BASE, &red.approval()];
    fixture.run_with(&approved).verified().counts(3, 3, 3);

    fixture.write("lib/shout.mjs", "export const shout = (text) => text;");
    fixture.run_with(&approved).red().counts(3, 3, 2);
}

#[test]
fn a_change_to_the_runners_settings_needs_an_approval_and_a_new_version_does_not() {
    let fixture = project("mocha", &[], "");
    fixture.write("package.json", r#"{"version": "2.0.0"}"#);
    fixture.run_with(&[BASE]).verified();
    fixture.write("package.json", r#"{"mocha": {"retries": 9}}"#);
    fixture
        .run_with(&[BASE])
        .cannot_verify("APPROVAL_NEEDED")
        .has("/approval/covers", ["package.json"]);
}

#[test]
fn a_new_file_that_focuses_mocha_on_its_own_tests_needs_an_approval() {
    let fixture = project("mocha", &[], "");
    fixture.write("test/new.test.js", "it.only('new', () => {});");
    fixture.run_with(&[BASE]).cannot_verify("APPROVAL_NEEDED");
}

#[test]
fn the_code_cannot_lead_a_test_to_the_original_of_its_writable_tree() {
    let tests = "\
it('reads', () => assert.equal(require('fs').readFileSync(code.file(), 'utf8'), 'exports.a = 1'));
it('loads', () => assert.equal(require(code.file()).a, 1));
";
    let tests = format!("{NODE_TEST}{TESTS}{tests}");
    let gives = |folder| format!("{SLUG}exports.file = () => '{folder}/lib/made.js';");
    let honest = gives("/workspace");
    let files = [
        (TEST_FILE, &*tests),
        (CODE, &honest),
        ("lib/made.js", "exports.a = 1"),
    ];
    let fixture = project("node", &files, "");
    fixture.write(CODE, gives("/snapshot"));
    fixture.write("lib/made.js", "exports.a = 2");
    let run = fixture.run_with(&[BASE]);
    run.red().counts(4, 4, 2);
    let failures = run.report["failures"].as_array().unwrap().iter();
    assert_eq!(
        failures.filter(|it| it["part"] == "").count(),
        2,
        "{}",
        run.report
    );
}

#[test]
fn typescript_is_compiled_on_each_side_and_no_script_can_stand_in_for_it() {
    let test = "import { twice } from '../lib/twice';\ndeclare const it: any, require: any;\n\
                it('doubles', () => require('assert').strictEqual(twice(2), 4));";
    let files = [
        (
            "lib/twice.ts",
            "export const twice = (n: number): number => n * 2;",
        ),
        ("test/twice.test.ts", test),
        ("tsconfig.json", "{}"),
    ];
    let args = ", args: [--require, ts-node/register, test/twice.test.ts]";
    let fixture = project("mocha", &files, args);
    let text = std::fs::read_to_string(fixture.path("trusted/plan.yaml")).unwrap();
    let build = "build: {commands: [[node, --version]], outputs: [dist]}";
    fixture.plan("plan.yaml", format!("{text}\n{build}"));
    fixture.write("lib/twice.ts", "export const twice = (n: number) => n * 3;");
    fixture.run_with(&[BASE]).red().counts(1, 1, 0);

    fixture.write("lib/twice.js", "exports.twice = (n) => n * 2;");
    std::fs::remove_file(fixture.candidate("test/twice.test.ts")).unwrap();
    fixture.run_with(&[BASE]).cannot_verify("CHECKOUT_REFUSED");
}

#[test]
fn hidden_tests_are_named_only_to_the_owner() {
    let fixture = project("node", &[], "");
    let test =
        "it('needle', () => assert.strictEqual(require('../lib/up.js')('needle'), 'NEEDLE'));";
    let test = format!("{NODE_TEST}const assert = require('node:assert');\n{test}");
    let right = "module.exports = (text) => text.toUpperCase();";
    let from = fixture.pinned_folder("hidden", &[("test/needle.js", &test)]);
    let solution = fixture.pinned_folder("solution", &[("lib/up.js", right)]);
    let rest = format!(", from: {from}}}, reference: {solution}");
    pin(&fixture, "node", &rest);
    fixture.write("lib/up.js", right);
    fixture.run_with(&[BASE]).verified().counts(1, 1, 1);

    let tells = "module.exports = (text) => { console.log(text); throw new Error(text); };";
    fixture.write("lib/up.js", tells);
    let run = fixture.run_with(&[BASE, "--verbose"]);
    run.red().counts(1, 1, 0).never_says("needle");
    fixture.run_with(&[BASE, "--reveal"]).red().says("needle");
}

#[test]
fn a_hidden_file_that_may_have_hooks_for_all_tests_is_named_only_to_the_owner() {
    let fixture = project("mocha", &[("tools/hooks.js", "")], "");
    let files = [
        ("test/needle.js", "require('../tools/hooks.js');"),
        ("test/other.js", TESTS),
    ];
    let from = fixture.pinned_folder("hidden", &files);
    pin(&fixture, "mocha", &format!(", from: {from}}}"));
    fixture
        .run_with(&[BASE, "--verbose"])
        .cannot_verify("REFERENCE_UNUSABLE")
        .never_says("needle");
    fixture
        .run_with(&[BASE, "--reveal"])
        .says("--ignore=test/needle.js");
}

#[test]
fn no_file_can_stand_in_for_a_module_that_only_hidden_tests_import() {
    let fixture = project(
        "node",
        &[("lib/one/index.js", "exports.get = () => 1;")],
        "",
    );
    let test =
        "it('is one', () => require('node:assert').strictEqual(require('../lib/one').get(), 1));";
    let from = fixture.pinned_folder("hidden", &[("test/one.js", &format!("{NODE_TEST}{test}"))]);
    pin(&fixture, "node", &format!(", from: {from}}}"));
    fixture.write("lib/other.json", "1");
    fixture.run_with(&[BASE]).verified().counts(1, 1, 1);

    fixture.write("lib/one/index.js", "exports.get = () => 2;");
    fixture.write("lib/one.json", "1");
    fixture.run_with(&[BASE]).cannot_verify("CHECKOUT_REFUSED");
}

#[test]
fn a_suite_that_cannot_run_split_says_why() {
    let fixture = project("node", &[], "");
    let text = std::fs::read_to_string(fixture.path("trusted/plan.yaml")).unwrap();
    fixture.plan("plan.yaml", text.replace("runner: node", "runner: jest"));
    fixture
        .run_with(&[BASE])
        .cannot_verify("REFERENCE_UNAVAILABLE")
        .says("cannot find jest");

    let preload = "env: {NODE_OPTIONS: --require node:os}";
    fixture.plan("plan.yaml", format!("{text}\n{preload}"));
    fixture
        .run_with(&[BASE])
        .cannot_verify("REFERENCE_UNUSABLE")
        .says("NODE_OPTIONS loads a module");
}

#[test]
fn calibration_lists_the_weak_tests_and_tries_mutants() {
    let code = "\
exports.double = (n) => n + n;
exports.isSmall = (n) => n < 9;
exports.unused = (n) => n - n;
";
    let tests = "\
const assert = require('node:assert');
const code = require('../lib/slug.js');
it('doubles', () => assert.strictEqual(code.double(3), 6));
it('is small', () => assert(code.isSmall(1)));
";
    let tests = format!("{NODE_TEST}{tests}");
    let fixture = project("node", &[(CODE, code), (TEST_FILE, &tests)], "");
    let printed = succeed(&mut fixture.with_plan(&["plan", "calibrate", "--json"], "candidate"));
    let result: Value = serde_json::from_str(&printed).unwrap();
    let weak = json!(["test/slug.test.js::is small"]);
    assert_eq!(result["groups"][0]["weak"], weak);
    let mutants = result["mutants"].as_array().unwrap();
    for (line, fate) in [(1, "killed"), (2, "survived"), (3, "unreached")] {
        let has_fate = |mutant: &Value| mutant["line"] == line && mutant["fate"] == fate;
        assert!(mutants.iter().any(has_fate), "{line} {fate}: {printed}");
    }
}

#[test]
fn init_writes_a_plan_of_split_tests_and_recording_still_works_after_it() {
    let package = r#"{"main": "lib/slug.js", "scripts": {"test": "node --test"}}"#;
    let fixture = project("node", &[("package.json", package)], "");
    let run = |script: &str| shell(script, &fixture.candidate(""));
    let printed = succeed(&mut run("holdout init --yes"));
    let command = |words: &str| printed.lines().find(|line| line.contains(words)).unwrap();
    Outcome::of(&mut run(&format!("{} --json", command("holdout check"))))
        .verified()
        .counts(2, 2, 2);
    succeed(&mut run(command("holdout plan record")));
}

#[test]
fn init_says_what_a_project_with_vitest_can_use() {
    let package = r#"{"scripts": {"test": "vitest run"}}"#;
    let fixture = project("node", &[("package.json", package)], "");
    let script = format!("holdout init --yes --image {} 2>&1", image("node"));
    let printed = succeed(&mut shell(&script, &fixture.candidate("")));
    assert!(
        printed.contains("cannot split vitest's tests yet"),
        "{printed}"
    );
    assert!(printed.contains("holdout verify"), "{printed}");
    assert!(!fixture.candidate(".github/holdout.yaml").exists());
}
