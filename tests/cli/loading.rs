//! Tests that ordinary projects load as they are, and that each case starts as a new process would.

use crate::support::fixture::Fixture;

/// Gives a plan's groups, one for each row of a module and a case. Each group has its case `count`
/// times.
fn groups(rows: &[(&str, &str)], count: usize) -> String {
    let group = |(module, case): &(&str, &str)| {
        let cases = vec![*case; count].join(", ");
        format!(
            "- {{name: '{module}', module: '{module}', export: f, public: true, cases: [{cases}]}}\n"
        )
    };
    format!("groups:\n{}", rows.iter().map(group).collect::<String>())
}

#[test]
fn a_python_project_knows_its_own_version() {
    let source = "from importlib.metadata import version\nVERSION = version('Tiny.Lib')\ndef f(): return VERSION";
    for (file, text, version) in [
        (
            "pyproject.toml",
            "\u{feff}[project]\r\nname = 'tiny-lib'\r\nversion = '1.2'\r\n",
            "1.2",
        ),
        (
            "pyproject.toml",
            "[tool.poetry]\nname = 'tiny_lib'\nversion = '1.3'",
            "1.3",
        ),
        (
            "pyproject.toml",
            "[project]\nname = 'tiny-lib'\ndynamic = ['version']",
            "0.0.0",
        ),
        (
            "setup.py",
            "setup(name='tiny-lib', python_requires='>=3', version=\"1.4\")",
            "1.4",
        ),
    ] {
        let fixture = Fixture::new(&[(file, text), ("src/tiny/__init__.py", source)]);
        fixture
            .v1(
                "python",
                &groups(&[("tiny", &format!("{{expected: '{version}'}}"))], 1),
            )
            .run()
            .verified();
    }
}

#[test]
fn namespace_packages_and_a_monorepos_packages_load() {
    let fixture = Fixture::new(&[
        (
            "src/acme/tax/rate.py",
            "from .table import RATE\ndef f(): return RATE",
        ),
        ("src/acme/tax/table.py", "RATE = 1"),
        (
            "top/inner/__init__.py",
            "from ..base import ONE\ndef f(): return ONE",
        ),
        ("top/base.py", "ONE = 1"),
        (
            "packages/bill/pyproject.toml",
            "[project]\nname = 'bill'\nversion = '1'",
        ),
        (
            "packages/bill/src/bill/__init__.py",
            "from bill.core import f",
        ),
        (
            "packages/bill/src/bill/core.py",
            "import importlib.metadata as m\ndef f(): return int(m.version('bill'))",
        ),
    ]);
    let modules = ["src/acme/tax/rate.py", "top/inner/__init__.py", "bill"]
        .map(|module| (module, "{expected: 1}"));
    let plan = groups(&modules, 1);
    fixture
        .v1(
            "python",
            &format!("env: {{PYTHONPATH: /workspace/packages/bill/src}}\n{plan}"),
        )
        .run()
        .verified();
    fixture
        .v1("python", &plan)
        .run()
        .cannot_verify("LOAD_FAILED")
        .says("add that to PYTHONPATH");
}

#[test]
fn the_packages_of_a_node_monorepo_find_each_other() {
    for root in [
        ("package.json", r#"{"workspaces": ["packages/*"]}"#),
        ("pnpm-workspace.yaml", "packages: ['packages/**']"),
    ] {
        let fixture = Fixture::new(&[
            root,
            (
                "packages/util/dist/package.json",
                r#"{"name": "@acme/util"}"#,
            ),
            (
                "packages/app/index.js",
                "exports.f = require('@acme/util').one;",
            ),
            ("packages/util/package.json", r#"{"name": "@acme/util"}"#),
            ("packages/util/index.js", "exports.one = () => 1;"),
        ]);
        fixture
            .v1("node", &groups(&[("packages/app", "{expected: 1}")], 1))
            .run()
            .verified();
        fixture.commit(&[("packages/util/index.js", "exports.one = () => 2;")]);
        fixture.run().red();

        fixture.commit(&[
            ("packages/zzz/package.json", r#"{"name": "@acme/util"}"#),
            ("packages/zzz/index.js", "exports.one = () => 1;"),
        ]);
        fixture
            .run()
            .cannot_verify("LOAD_FAILED")
            .says("Several workspace members are named @acme/util");
    }
}

#[test]
fn a_member_above_another_cannot_take_its_name() {
    let fixture = Fixture::new(&[
        ("pnpm-workspace.yaml", "packages: ['packages/**']"),
        ("app.js", "exports.f = require('util2').one;"),
        ("packages/build/package.json", r#"{"name": "util2"}"#),
        ("packages/build/index.js", "exports.one = () => 2;"),
        ("packages/package.json", r#"{"name": "util2"}"#),
        ("packages/index.js", "exports.one = () => 1;"),
    ]);
    fixture
        .v1("node", &groups(&[("app.js", "{expected: 1}")], 1))
        .run()
        .cannot_verify("LOAD_FAILED")
        .says("Several workspace members are named util2");
}

#[test]
fn a_writable_workspace_is_as_new_for_each_case() {
    let fixture = Fixture::new(&[
        ("log.txt", "a"),
        (
            "m.py",
            "import os\ndef f():\n os.mkdir('cache')\n with open('log.txt', 'a') as log: log.write('b')\n return open('log.txt').read()",
        ),
        (
            "early.py",
            "import os\nos.mkdir('made')\ndef f():\n os.rmdir('made')\n return 'ab'",
        ),
        (
            "m.cjs",
            "const fs = require('fs'); exports.f = () => { fs.mkdirSync('cache'); fs.appendFileSync('log.txt', 'b'); return fs.readFileSync('log.txt', 'utf8'); };",
        ),
        (
            "run.sh",
            "#!/bin/sh\ncd /workspace && mkdir cache && printf b >>log.txt && cat log.txt",
        ),
    ]);
    let case = "{expected: ab}";
    let command = "groups: [{name: g, command: [./run.sh], cases: [{expected: {stdout: ab}}, {expected: {stdout: ab}}]}]";
    for (runtime, groups) in [
        ("python", groups(&[("m", case), ("early", case)], 3)),
        ("node", groups(&[("m.cjs", case)], 3)),
        ("command", command.to_owned()),
    ] {
        fixture
            .v1(runtime, &format!("workspace: writable\n{groups}"))
            .run_with(&["--jobs=1"])
            .verified();
        fixture.v1(runtime, &groups).run().has("/passed", 0);
    }
    assert_eq!(fixture.git(&["status", "--porcelain"]), "");
}

#[test]
fn forked_cases_meet_luck_of_their_own() {
    // Each module gives 0 or 1 with equal chances, so its 40 cases are all alike only once in 2^39
    // runs.
    let modules = [
        (
            "plain.py",
            "import random\ndef f(): return random.randrange(2)",
        ),
        (
            "generator.py",
            "import random\nrng = random.Random()\ndef f(): return rng.randrange(2)",
        ),
        (
            "drawn.py",
            "import random\nBIT = random.randrange(2)\ndef f(): return BIT",
        ),
        (
            "token.py",
            "import os\nBIT = os.urandom(1)[0] % 2\ndef f(): return BIT",
        ),
        (
            "clock.py",
            "import random, time\nrandom.seed(time.time_ns())\ndef f(): return random.randrange(2)",
        ),
        (
            "date.py",
            "import datetime\nBIT = datetime.datetime.now().microsecond % 2\ndef f(): return BIT",
        ),
        (
            "address.py",
            "class A: pass\ndef f(): return hash(str(id(A()) // 16 % 64)) % 2",
        ),
    ];
    let fixture = Fixture::new(&modules);
    let plan = groups(&modules.map(|(module, _)| (module, "{expected: 0}")), 40);
    let outcome = fixture.v1("python", &plan).run_with(&["--jobs=1"]);
    for group in outcome.red().report["groups"].as_array().unwrap() {
        assert!(
            group["completed"] == 40 && group["passed"] != 0 && group["passed"] != 40,
            "{group}"
        );
    }
}

#[test]
fn a_module_that_seeds_itself_behaves_as_when_it_is_run_and_is_still_forked() {
    let source = "import os, random\nLOADER = os.getpid()\nrandom.seed(42)\nrandom.random()\nrng = random.Random(42)
def f(): return [random.random(), rng.random(), LOADER == os.getpid()]";
    let case = "{expected: [0.025010755222666936, 0.6394267984578837, false]}";
    Fixture::new(&[("m.py", source)])
        .v1("python", &groups(&[("m", case)], 5))
        .run()
        .verified();
}
