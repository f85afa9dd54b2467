//! Tests that the code which runs is the code that the plan means, and not a new file that shadows
//! it.

use crate::support::fixture::Fixture;
use crate::support::image;
use crate::support::outcome::Outcome;

const RIGHT: &str = "def f(n): return n + 1\n";
const WRONG: &str = "def f(n): return 0\n";

fn group(module: &str) -> String {
    format!(
        "groups: [{{name: g, public: true, module: '{module}', export: f, cases: [{{args: [1], expected: 2}}]}}]"
    )
}

/// Checks that the checkout was refused because `file` would be loaded in place of `hidden`.
#[track_caller]
fn assert_refused(outcome: &Outcome, file: &str, hidden: &str) {
    outcome
        .cannot_verify("CHECKOUT_REFUSED")
        .says(&format!("\"{file}\" would be loaded in place of"))
        .says(hidden);
}

#[test]
fn a_new_file_that_shadows_a_python_module_is_refused_and_one_of_the_base_is_not() {
    for (real, copy) in [("m.py", "m/__init__.py"), ("src/m.py", "m.py")] {
        let fixture = Fixture::new(&[(real, RIGHT)]);
        fixture.commit(&[(real, WRONG), (copy, RIGHT)]);
        fixture.v1("python", &group("m"));
        assert_refused(&fixture.run_with(&["--base=HEAD~"]), copy, real);
        fixture
            .run()
            .cannot_verify("CHECKOUT_REFUSED")
            .says("pass --base");
        fixture
            .run_with(&["--base=HEAD"])
            .verified()
            .says("As the base allows");
    }
}

#[test]
fn a_module_may_become_a_package_beside_its_restored_tests() {
    let fixture = Fixture::new(&[("slug.py", RIGHT), ("test_slug.py", "import slug")]);
    fixture.git(&["rm", "slug.py"]);
    fixture.commit(&[("slug/__init__.py", RIGHT)]);
    let build =
        "build: {commands: [[python3, test_slug.py]], restore: [test_slug.py], size_mib: 16}";
    fixture
        .v1("python", &format!("{build}\n{}", group("slug")))
        .run_with(&["--base=HEAD~"])
        .verified();
}

#[test]
fn committed_bytecode_is_refused_also_where_it_replaces_the_bases() {
    let fixture = Fixture::new(&[("slug.py", RIGHT)]);
    let compile = |source: &str| {
        fixture.write("slug.py", source);
        let code = "import py_compile; py_compile.compile('slug.py', 'slug/__init__.pyc')";
        crate::support::succeed(
            std::process::Command::new("python3")
                .args(["-c", code])
                .current_dir(fixture.candidate("")),
        );
        fixture.commit(&[("slug.py", WRONG)]);
    };
    fixture.v1("python", &group("slug"));
    for source in [RIGHT, "def f(n): return 2\n"] {
        compile(source);
        assert_refused(
            &fixture.run_with(&["--base=HEAD~"]),
            "slug/__init__.pyc",
            "slug.py",
        );
    }
}

#[test]
fn a_command_and_a_node_module_are_guarded_too() {
    let fixture = Fixture::new(&[
        ("src/tool.py", "print(2)"),
        ("index.js", "exports.f = require('./add');"),
        ("add/index.js", "module.exports = (n) => n + 1;"),
    ]);
    fixture.commit(&[
        ("tool.py", "print(2)"),
        ("add.js", "module.exports = () => 2;"),
    ]);
    fixture.v1("node", &group("."));
    assert_refused(
        &fixture.run_with(&["--base=HEAD~"]),
        "add.js",
        "add/index.js",
    );
    fixture.v1(
        "command",
        "groups: [{name: g, command: [python3, -m, tool], cases: [{expected: {}}]}]",
    );
    assert_refused(
        &fixture.run_with(&["--base=HEAD~"]),
        "tool.py",
        "src/tool.py",
    );
}

#[test]
fn a_restored_script_imports_nothing_new_and_what_the_build_makes_may_shadow() {
    let script = "import os, shutil\nos.mkdir('m')\nshutil.copy('m.py', 'm/__init__.py')\n";
    let fixture = Fixture::new(&[("build.py", script), ("m.py", RIGHT)]);
    let build = "build: {commands: [[python3, build.py]], restore: [build.py], size_mib: 16}";
    fixture.v1("python", &format!("{build}\n{}", group("m")));
    fixture.commit(&[("other.py", "")]);
    fixture.run_with(&["--base=HEAD~"]).verified();
    fixture.commit(&[
        ("m.py", WRONG),
        (
            "shutil.py",
            "def copy(a, b): open(b, 'w').write('def f(n): return 2')",
        ),
    ]);
    assert_refused(
        &fixture.run_with(&["--base=HEAD~"]),
        "shutil.py",
        "\"shutil\" when \"build.py\" runs",
    );
}

/// Makes a package whose `require` entry point has the code `common`, and whose `import` entry
/// point has the code `module`.
fn dual_package(common: &str, module: &str) -> Fixture {
    let manifest = r#"{"exports": {".": {"import": "./x.mjs", "require": "./index.js"}}}"#;
    Fixture::new(&[
        ("package.json", manifest),
        ("index.js", common),
        ("x.mjs", module),
    ])
}

#[test]
fn a_case_holds_for_both_entry_points_of_a_package_and_counts_once() {
    let common = "exports.f = (n) => n + 1;";
    let module = "export const f = (n) => n + 1;";
    for isolation in ["process", "shared", "container"] {
        let plan = format!("isolation: {isolation}\n{}", group("."));
        dual_package(common, module)
            .v1("node", &plan)
            .run()
            .verified()
            .counts(1, 1, 1);
        let broken = dual_package("exports.f = () => 0;", module);
        broken
            .v1("node", &plan)
            .run()
            .red()
            .counts(1, 1, 0)
            .says("in the require entry point");
    }
    let broken = dual_package(common, "export const f = () => 0;");
    broken
        .v1("node", &group("."))
        .run()
        .red()
        .says("in the import entry point");
    broken.v1("node", &group("index.js")).run().verified();
    dual_package("throw 1;", module)
        .v1("node", &group("."))
        .run()
        .cannot_verify("LOAD_FAILED")
        .says("name its file");
}

#[test]
fn each_entry_point_has_a_process_and_calls_of_its_own() {
    let common = "let n = 1; exports.f = (tool) => { tool(); return ++n; };";
    let case = "{args: [{$holdout: tool, value: t}], tools: {t: {replies: [{times: any}]}}, calls: [{tool: t}], expected: 2}";
    let plan =
        format!("groups: [{{name: g, public: true, module: ., export: f, cases: [{case}]}}]");
    dual_package(common, "export { f } from './index.js';")
        .v1("node", &plan)
        .run()
        .verified();
    let twice = dual_package(
        "exports.f = (tool) => { tool(); tool(); return 2; };",
        "export const f = (t) => (t(), 2);",
    );
    let record = twice.path("record.jsonl");
    twice
        .v1("node", &plan)
        .run_with(&["--evidence", record.to_str().unwrap()])
        .red()
        .says("wrong calls");
    let (manifest, pin) = twice.pinned();
    let mut explain = crate::support::holdout();
    explain
        .args([
            "explain",
            "record.jsonl",
            "--manifest",
            &manifest,
            "--sha256",
            &pin,
        ])
        .current_dir(twice.path(""));
    Outcome::of(&mut explain).red();
}

#[test]
fn a_package_whose_entry_points_differ_passes_against_itself() {
    let fixture = dual_package(
        "exports.f = () => 'common';",
        "export const f = () => 'module';",
    );
    fixture.v1(
        "node",
        "groups: [{name: g, module: ., export: f, reference: {rev: base}, cases: [{}]}]",
    );
    fixture.run_with(&["--base=HEAD"]).verified();
    fixture.commit(&[("index.js", "exports.f = () => 'broken';")]);
    fixture.run_with(&["--base=HEAD~"]).red();
}

#[test]
fn a_new_package_may_not_stand_in_for_a_restored_helper() {
    let fixture = Fixture::new(&[
        ("m.py", RIGHT),
        ("tests/build.py", "import helper"),
        ("tests/helper.py", ""),
    ]);
    let build = "build: {commands: [[python3, tests/build.py]], restore: [tests/build.py, tests/helper.py], size_mib: 16}";
    let run = || {
        fixture
            .v1("python", &format!("{build}\n{}", group("m")))
            .run_with(&["--base=HEAD~"])
    };
    fixture.commit(&[("README.md", "A harmless change.")]);
    run().verified();
    fixture.commit(&[("tests/helper/__init__.py", "")]);
    assert_refused(&run(), "tests/helper/__init__.py", "helper");
}

/// Makes a project whose build restores all of `files` from the base, and runs the first of them.
fn with_restored(interpreter: &str, files: &[(&str, &str)]) -> Fixture {
    let fixture = Fixture::new(&[files, &[("m.py", RIGHT)]].concat());
    let restored = files
        .iter()
        .map(|(path, _)| *path)
        .collect::<Vec<_>>()
        .join(", ");
    let build = format!(
        "build: {{commands: [[{interpreter}, {}]], restore: [{restored}], size_mib: 16}}",
        files[0].0
    );
    fixture.v1("python", &format!("{build}\n{}", group("m")));
    fixture
}

#[test]
fn a_restored_helper_is_guarded_however_it_is_imported() {
    let script = ("tests/build.py", "import support.deep.helper");
    let helper = "tests/support/deep/helper.py";
    for stand_in in [
        "tests/support/deep/helper/__init__.py",
        "tests/support/deep.py",
    ] {
        let fixture = with_restored("python3", &[script, (helper, "")]);
        fixture.commit(&[(stand_in, "")]);
        assert_refused(&fixture.run_with(&["--base=HEAD~"]), stand_in, helper);
    }
    let fixture = with_restored(
        "node",
        &[
            ("tests/build.js", "require('./helper');"),
            ("tests/helper/index.js", ""),
        ],
    );
    fixture.commit(&[("tests/helper.js", "")]);
    assert_refused(
        &fixture.run_with(&["--base=HEAD~"]),
        "tests/helper.js",
        "tests/helper/index.js",
    );
}

#[test]
fn a_restored_node_script_is_guarded_where_only_the_command_names_it() {
    let fixture = Fixture::new(&[("m.py", RIGHT), ("tests/build/index.js", "")]);
    fixture.commit(&[("tests/build.js", "")]);
    let build =
        "build: {commands: [[node, tests/build]], restore: [tests/build/index.js], size_mib: 16}";
    fixture.v1("python", &format!("{build}\n{}", group("m")));
    assert_refused(
        &fixture.run_with(&["--base=HEAD~"]),
        "tests/build.js",
        "tests/build/index.js",
    );
}

#[test]
fn a_restored_helper_may_gain_a_manifest_that_names_no_other_main() {
    let files = [
        ("tests/build.sh", "true"),
        ("tests/a.js", "require('./helper')"),
        ("tests/helper/index.js", ""),
    ];
    let fixture = with_restored("sh", &files);
    fixture.commit(&[("tests/helper/package.json", "{}")]);
    fixture.run_with(&["--base=HEAD~"]).verified();
}

#[test]
fn a_restored_node_script_is_guarded_where_another_program_starts_it() {
    let files = [
        ("build.sh", "true || node tests/build"),
        ("tests/build/index.js", ""),
        ("tests/data.json", "{}"),
    ];
    let run = |added: &[(&str, &str)]| {
        let fixture = with_restored("sh", &files);
        fixture.commit(added);
        fixture.run_with(&["--base=HEAD~"])
    };
    run(&[("tests/data.js", ""), ("tests/build/package.json", "{}")]).verified();
    let main = r#"{"main": "../data.json"}"#;
    let odd_main = r#"{"main": "../data.json", "description": "\ud83d"}"#;
    let manifests = [main, odd_main].map(|text| ("tests/build/package.json", text));
    for stand_in in [("tests/build.js", ""), ("tests/build.json", "{}")]
        .into_iter()
        .chain(manifests)
    {
        assert_refused(&run(&[stand_in]), stand_in.0, "tests/build/index.js");
    }
}

#[test]
fn a_new_module_may_share_a_name_with_a_helper_only_if_python_finds_the_helper_first() {
    let command = "groups: [{name: g, command: [python3, m.py], cases: [{expected: {}}]}]";
    for (runtime, groups) in [("command", command), ("python", &group("m"))] {
        let run = |script| {
            let fixture = Fixture::new(&[
                ("m.py", RIGHT),
                ("tests/build.py", script),
                ("tests/utils.py", ""),
            ]);
            fixture.commit(&[("utils.py", "raise SystemExit(1)")]);
            let setting = format!(
                "protocol: holdout-v1\nimage: {}\nruntime: {runtime}",
                image("python")
            );
            let build = "build: {commands: [[python3, tests/build.py]], restore: ['tests/*.py'], size_mib: 16}";
            fixture
                .plan("plan.yaml", format!("{setting}\n{build}\n{groups}\n"))
                .run_with(&["--base=HEAD~"])
        };
        run("import utils").verified();
        assert_refused(
            &run("import sys\nsys.path.insert(0, '.')\nimport utils"),
            "utils.py",
            "tests/build.py",
        );
    }
}

#[test]
fn a_script_that_changes_its_path_is_guarded_from_src_unless_that_is_a_package() {
    let run = |old_file| {
        let fixture = with_restored(
            "python3",
            &[
                ("tools/build.py", "import sys\nsys.path.append('.')"),
                (old_file, ""),
            ],
        );
        fixture.commit(&[("src/statistics.py", "")]);
        fixture.run_with(&["--base=HEAD~"])
    };
    run("src/__init__.py").verified();
    assert_refused(&run("src/notes.txt"), "src/statistics.py", "tools/build.py");
}

#[test]
fn a_script_may_wrap_the_data_of_its_name_unless_the_base_shows_it_to_be_new() {
    let fixture = Fixture::new(&[
        ("index.js", "exports.f = (n) => n + require('./step');"),
        ("step.json", "1"),
    ]);
    fixture.commit(&[("step.js", "module.exports = require('./step.json');")]);
    fixture.v1("node", &group(".")).run().verified();
    assert_refused(&fixture.run_with(&["--base=HEAD~"]), "step.js", "step.json");
    fixture.commit(&[("step.js", "module.exports = 1;")]);
    assert_refused(&fixture.run(), "step.js", "step.json");
}
