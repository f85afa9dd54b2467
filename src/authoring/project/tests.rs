//! Tests the guesses about Python projects, on the layouts that real projects have.

use super::description::Project;
use super::files::Files;
use super::python;

const PLAIN_TEST: &str = "def test_it(): pass";
const UNITTEST: &str = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): pass";

fn describe(files: &[(&str, &str)]) -> Project {
    let files = files
        .iter()
        .map(|(path, text)| ((*path).to_owned(), (*text).to_owned()));
    python::describe(&Files(files.collect()))
}

/// Gives the group as `RUNNER ARGS on CODE`.
fn suite(files: &[(&str, &str)]) -> String {
    let project = describe(files);
    let suite = project.split_suite.as_ref().unwrap();
    let (runner, args) = suite.runner(project.has_pytest);
    let command = [&[runner.to_owned()], args].concat().join(" ");
    format!("{command} on {}", suite.code.join(" "))
}

/// Gives the plan's dependencies as `FROM | GROUPS | ADD`, for a project with a test for pytest.
fn dependencies(files: &[(&str, &str)]) -> String {
    let usual = [("lib.py", ""), ("test_lib.py", PLAIN_TEST)];
    let found = describe(&[&usual, files].concat()).dependencies;
    [found.files, found.groups, found.add]
        .map(|words| words.join(" "))
        .join(" | ")
}

#[test]
fn the_code_is_every_package_and_module_of_the_project() {
    let files = [
        ("one/__init__.py", ""),
        ("one/testing.py", "def helper(): pass"),
        ("two.py", ""),
        ("src/three/part/__init__.py", ""),
        ("src/four.py", ""),
        ("five/part.py", ""),
        ("tests/test_all.py", "from five import part"),
    ];
    assert_eq!(
        suite(&files),
        "pytest tests on five one src/four.py src/three two.py"
    );
    let src_as_package = [("src/__init__.py", ""), ("src/a.py", ""), ("test_a.py", "")];
    assert_eq!(suite(&src_as_package), "pytest test_a.py on src");
}

#[test]
fn tools_and_the_helpers_of_tests_are_not_code() {
    let mut files = vec![
        ("lib.py", ""),
        ("setup.py", ""),
        ("conftest.py", ""),
        ("testutils.py", ""),
        ("testing/__init__.py", ""),
        ("docs/conf.py", ""),
        ("examples/test_example.py", PLAIN_TEST),
        ("tools/__init__.py", ""),
        ("tests/__init__.py", ""),
        (
            "tests/test_lib.py",
            "import lib\nimport testutils\nimport tools",
        ),
    ];
    assert_eq!(suite(&files), "pytest tests on lib.py");
    files.push(("lib.py", "from tools import part"));
    assert_eq!(suite(&files), "pytest tests on lib.py tools");
}

#[test]
fn tests_inside_the_package_are_found() {
    let files = [
        ("lib/__init__.py", ""),
        ("lib/tests/test_lib.py", PLAIN_TEST),
        ("lib/part/tests.py", PLAIN_TEST),
    ];
    assert_eq!(suite(&files), "pytest lib lib/part/tests.py on lib");
    let named_tests = describe(&files).split_suite.unwrap().files;
    assert_eq!(named_tests, ["lib/part/tests.py"]);
}

#[test]
fn the_projects_own_settings_say_what_pytest_collects() {
    let with = |config| suite(&[("lib.py", ""), ("tests/test_lib.py", UNITTEST), config]);
    for config in [
        (
            "pyproject.toml",
            "[tool.pytest.ini_options]\ntestpaths = ['a']",
        ),
        (
            "pyproject.toml",
            "[tool.pytest]\naddopts = ['--doctest-modules']",
        ),
        ("setup.cfg", "[tool:pytest]\ntestpaths =\n  a\n"),
        (".pytest.ini", "[pytest]\npython_files = check_*.py"),
    ] {
        assert_eq!(with(config), "pytest on lib.py", "{config:?}");
    }
    let says_nothing = ("tox.ini", "[pytest]\naddopts = -q\n[other]\ntestpaths = a");
    assert_eq!(with(says_nothing), "pytest tests on lib.py");
}

#[test]
fn unittest_is_the_runner_only_if_it_finds_every_test() {
    let with = |tests: &[(&str, &str)]| suite(&[&[("lib.py", "")], tests].concat());
    assert_eq!(with(&[("test.py", UNITTEST)]), "unittest on lib.py");
    assert_eq!(
        with(&[("tests/test_a.py", UNITTEST)]),
        "unittest discover -s tests on lib.py"
    );
    assert_eq!(with(&[("test.py", PLAIN_TEST)]), "pytest test.py on lib.py");
    for other in [
        ("requirements.txt", "pytest>=8"),
        (
            "tests/test_b.py",
            "from unittest import mock\ndef test_b(): pass",
        ),
        (
            "tests/test_b.py",
            "class TestB:\n    def test_b(self): pass",
        ),
        ("tests/b_test.py", UNITTEST),
        ("tests/no_package/test_b.py", UNITTEST),
    ] {
        let tests = [("tests/test_a.py", UNITTEST), other];
        assert_eq!(with(&tests), "pytest tests on lib.py", "{other:?}");
    }
}

#[test]
fn there_is_no_group_without_tests_or_without_code() {
    let no_tests = [("lib/__init__.py", ""), ("lib/testing.py", "")];
    assert!(describe(&no_tests).split_suite.is_none());
    assert!(describe(&[("test_a.py", PLAIN_TEST)]).split_suite.is_none());
}

#[test]
fn a_list_of_requirements_does_not_hide_the_declared_dependencies() {
    let declared = ("pyproject.toml", "[project]\ndependencies = ['a>=1']");
    let list = ("dev.requirements.txt", "pytest");
    assert_eq!(
        dependencies(&[declared, list]),
        "pyproject.toml dev.requirements.txt |  | "
    );
    assert_eq!(
        dependencies(&[declared, list, ("uv.lock", "")]),
        "uv.lock |  | pytest"
    );
    assert!(describe(&[]).dependencies.is_empty());
}

#[test]
fn the_tests_get_their_runner_and_their_dependencies_but_never_the_project() {
    let groups = "[project]\nname = 'my-lib'\noptional-dependencies.fast = ['pytest>=8']\n\
                  [dependency-groups]\ntest = ['tox', {include-group = 'more'}]\n\
                  more = ['My_Lib[fast]', {include-group = 'test'}]\ndev = ['b']";
    let setup = "setup(name='lib', install_requires=['a[x]'], # 'c'\n \
                 extras_require={'test': [\"b\", 'lib[all]', 'ruff']})";
    let poetry = "[tool.poetry.group.dev.dependencies]\npytest = '^8'";
    let manifest = |text| ("pyproject.toml", text);
    for (file, found) in [
        (manifest(groups), "pyproject.toml | test | "),
        (manifest(poetry), "pyproject.toml | dev | "),
        (
            manifest("[dependency-groups]\ndev = ['ruff']"),
            "pyproject.toml |  | pytest",
        ),
        (
            manifest("[project]\noptional-dependencies.tests = ['a']"),
            "pyproject.toml | tests | pytest",
        ),
        (
            manifest("[tool.pytest]\ntimeout = 5"),
            " |  | pytest pytest-timeout",
        ),
        (("setup.py", setup), " |  | a[x] b pytest"),
        (
            ("setup.cfg", "[options]\ninstall_requires =\n  a"),
            " |  | a pytest",
        ),
        (
            ("tox.ini", "[testenv]\ndeps =\n  a\n  py39: b\ncommands = c"),
            " |  | a pytest",
        ),
        (
            ("pytest.ini", "[pytest]\naddopts = --cov=lib"),
            " |  | pytest pytest-cov",
        ),
    ] {
        assert_eq!(dependencies(&[file]), found);
    }
}

#[test]
fn only_the_lists_for_the_code_and_its_tests_are_installed() {
    let found = dependencies(&[
        ("requirements/tests.txt", "-r ../base.txt\na==1 # why\n-e ."),
        ("requirements/tests37.txt", "a==0"),
        ("requirements/dev.txt", "b"),
        ("requirements/docs.txt", "c"),
        ("requirements-mypy.txt", "mypy"),
        ("base.txt", "pytest"),
    ]);
    assert_eq!(found, "requirements/tests.txt |  | ");
}

#[test]
fn an_extra_is_installed_only_if_the_tests_import_its_package() {
    let manifest = "[project]\nname = 'lib'\n[project.optional-dependencies]\n\
                    all = ['lib[fast,wide]']\ndocs = ['numpy']\nfast = ['ujson']\nwide = ['WcWidth']\n\
                    plots = ['numpy @ git+https://example.com/numpy']";
    for (test, groups) in [
        ("import lib, os\nimport numpy", ""),
        ("try:\n    from wcwidth import wcswidth", "wide"),
        ("ujson = pytest.importorskip('ujson')", "fast"),
    ] {
        let project = describe(&[("pyproject.toml", manifest), ("test/test_lib.py", test)]);
        assert_eq!(project.dependencies.groups.join(" "), groups);
    }
}
