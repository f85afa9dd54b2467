//! Tests `dependencies` for Python, against an index on loopback.

use serde_json::json;

use crate::support::fixture::Fixture;
use crate::support::outcome::Outcome;
use crate::support::registry::{Registry, Trouble, pack};
use crate::support::{image, succeed};

const BASE: &str = "--base=HEAD";
const CODE: &str = "def version(name): return __import__(name).VERSION";
const ASKS_FOR_TEA: &str = "[{name: a, module: shop, export: version, public: true, cases: [{args: [tea], expected: '1.0'}]}]";

fn manifest(requirements: &str) -> String {
    format!("[project]\nname = 'shop'\nversion = '1'\ndependencies = [{requirements}]\n")
}

/// `keys` are those under `dependencies`, besides the index.
fn plan(fixture: &Fixture, registry: &Registry, keys: &str, groups: &str) {
    let text = format!(
        "protocol: holdout-v1\nimage: {}\nruntime: python\napprovals: true\n\
         dependencies: {{index: '{}/simple', {keys}}}\ngroups: {groups}",
        image("python --installer"),
        registry.origin
    );
    fixture.plan("plan.yaml", text);
}

/// Makes a project that needs `tea`, of which the index has version 1.0.
fn shop(keys: &str) -> (Fixture, Registry) {
    let registry = Registry::start();
    registry.wheel("tea", "1.0", &[]);
    let fixture = Fixture::new(&[("shop.py", CODE), ("pyproject.toml", &manifest("'tea<2'"))]);
    plan(
        &fixture,
        &registry,
        &format!("from: [pyproject.toml], {keys}"),
        ASKS_FOR_TEA,
    );
    (fixture, registry)
}

#[test]
fn a_change_gets_its_own_packages_and_the_report_lists_the_difference() {
    let (fixture, registry) = shop("");
    registry.wheel(
        "tea",
        "2.0",
        &[
            "leaf",
            "absent ; os_name == 'nt'",
            "x @ https://a.invalid/x ; extra == 'y'",
        ],
    );
    registry.wheel("leaf", "3.0", &[]);
    fixture.write("pyproject.toml", manifest("'tea<2'").replace("'1'", "'2'"));
    let same = json!({ "added": [], "removed": [], "changed": [], "resolved": ["tea 1.0"] });
    let green = fixture.run_with(&[BASE, "--evidence=record"]);
    green.verified().has("/dependencies", &same);
    Outcome::of(&mut fixture.with_plan(&["explain", "record"], "candidate"))
        .has("/dependencies", same);

    fixture.write("pyproject.toml", manifest("'tea'"));
    fixture
        .run_with(&[BASE])
        .red()
        .has("/dependencies/added", ["leaf 3.0"])
        .has("/dependencies/changed", ["tea 1.0 -> 2.0"]);
    fixture.write("pyproject.toml", manifest(""));
    fixture
        .run_with(&[BASE])
        .red()
        .has("/dependencies/removed", ["tea 1.0"]);
}

#[test]
fn each_kind_of_lock_decides_the_version_and_the_hash() {
    let registry = Registry::start();
    let hash = registry.wheel("tea", "1.0", &[]);
    registry.wheel("tea", "1.5", &[]);
    let (index, file) = (
        format!("{}/simple", registry.origin),
        "tea-1.0-py3-none-any.whl",
    );
    let tea = "name = 'tea'\nversion = '1.0'";
    // No lock's own address for a file is used, and a package for Windows is not needed.
    let uv = format!(
        "version = 1\n[[package]]\nname = 'shop'\nsource = {{editable = '.'}}\n[[package]]\n{tea}\n\
         source = {{registry = '{index}'}}\ndependencies = [{{name = 'git', marker = \"os_name == 'nt'\"}}]\n\
         wheels = [{{url = 'https://a.invalid/{file}', hash = 'sha256:{hash}'}}]\n\
         [[package]]\nname = 'git'\nversion = '1'\nsource = {{git = 'https://a.invalid'}}"
    );
    let poetry = format!(
        "metadata.lock-version = '2.1'\n[[package]]\n{tea}\nfiles = [{{file = '{file}', hash = 'sha256:{hash}'}}]"
    );
    let pylock = format!(
        "lock-version = '1.0'\n[[packages]]\n{tea}\nwheels = [{{name = '{file}', hashes.sha256 = '{hash}'}}]\n\
         [[packages]]\nname = 'absent'\nversion = '1'\nmarker = \"'docs' in dependency_groups\""
    );
    let requirements = format!("--no-binary :all:\ntea==1.0 \\\r\n  --hash=sha256:{hash}  # why");
    for (name, lock) in [
        ("uv.lock", uv),
        ("poetry.lock", poetry),
        ("pylock.toml", pylock),
        ("pins.txt", requirements),
    ] {
        let fixture = Fixture::new(&[
            ("shop.py", CODE),
            ("pyproject.toml", &manifest("'tea'")),
            (name, &lock),
        ]);
        plan(
            &fixture,
            &registry,
            &format!("from: [{name}]"),
            ASKS_FOR_TEA,
        );
        fixture
            .run_with(&[BASE])
            .verified()
            .has("/dependencies/resolved", [""; 0]);

        fixture.write(name, lock.replace(&hash, &"0".repeat(64)));
        fixture
            .run_with(&[BASE])
            .cannot_verify("DEPENDENCY_REFUSED")
            .says(file)
            .says("the hash");
        if name.ends_with(".lock") {
            fixture.write(name, &lock);
            fixture.write("pyproject.toml", manifest("'tea>1.0'"));
            let stale = fixture.run_with(&[BASE]);
            stale
                .cannot_verify("DEPENDENCY_REFUSED")
                .says("disagrees with its manifest about \"tea>1.0\"");
        }
    }
}

#[test]
fn the_members_of_a_workspace_come_from_the_tree_and_bring_their_packages() {
    let registry = Registry::start();
    let hash = registry.wheel("leaf", "3.0", &[]);
    let lock = format!(
        "version = 1\nmanifest.members = ['tea']\n[[package]]\nname = 'tea'\nsource.editable = 'libs/tea'\n\
         [[package]]\nname = 'leaf'\nversion = '3.0'\nsource.registry = '{}/simple'\n\
         wheels = [{{url = 'leaf-3.0-py3-none-any.whl', hash = 'sha256:{hash}'}}]",
        registry.origin
    );
    let fixture = Fixture::new(&[
        ("shop.py", CODE),
        ("pyproject.toml", "tool.uv.sources.tea.workspace = true"),
        (
            "libs/tea/pyproject.toml",
            &manifest("'leaf'").replace("shop", "tea"),
        ),
        ("libs/tea/src/tea.py", "import leaf\nVERSION = '1.0'"),
        ("uv.lock", &lock),
    ]);
    plan(&fixture, &registry, "from: [uv.lock]", ASKS_FOR_TEA);
    fixture.run_with(&[BASE]).verified();
    fixture.write("libs/tea/src/tea.py", "from leaf import VERSION");
    fixture.run_with(&[BASE]).red();

    // Neither a package nor another folder can pass in the place of the broken member.
    let hash = registry.wheel_with("pot", "1.0", &[], "tea.py");
    let pot = format!(
        "\n[[package]]\nname = 'pot'\nversion = '1.0'\nsource.registry = '{}/simple'\n\
         dependencies = [{{name = 'tea'}}]\n\
         wheels = [{{url = 'pot-1.0-py3-none-any.whl', hash = 'sha256:{hash}'}}]",
        registry.origin
    );
    fixture.write("uv.lock", lock.clone() + &pot);
    let member = manifest("'leaf', 'pot'").replace("shop", "tea");
    fixture.write("libs/tea/pyproject.toml", member);
    let refused = fixture.run_with(&[BASE]);
    refused
        .cannot_verify("DEPENDENCY_UNTRUSTED")
        .says("provides \"tea\"");
    fixture.run_with(&[BASE, &refused.approval()]).red();

    fixture.commit(&[("attic/tea.py", "VERSION = '1.0'")]);
    let attic = "\n[[package]]\nname = 'attic'\nsource.editable = 'attic'";
    fixture.write("uv.lock", lock + &pot + attic);
    fixture
        .run_with(&[BASE])
        .cannot_verify("DEPENDENCY_UNTRUSTED")
        .says("attic/tea.py");
}

#[test]
fn a_package_comes_from_the_index_that_its_package_manager_would_take() {
    let (fixture, public) = shop("");
    public.wheel("tea", "1.5", &[]);
    let private = Registry::start();
    private.wheel("tea", "1.0", &[]);
    let url = format!("name = 'own'\nurl = '{}/simple'", private.origin);
    for (tables, version) in [
        (format!("[[tool.uv.index]]\n{url}"), "tea 1.0"),
        (
            format!("[[tool.uv.index]]\n{url}\nexplicit = true"),
            "tea 1.5",
        ),
        (
            format!(
                "[[tool.uv.index]]\n{url}\nexplicit = true\n[tool.uv.sources]\ntea.index = 'own'"
            ),
            "tea 1.0",
        ),
        (format!("[[tool.poetry.source]]\n{url}"), "tea 1.0"),
    ] {
        fixture.commit(&[("pyproject.toml", &(manifest("'tea'") + &tables))]);
        fixture
            .run_with(&[BASE])
            .has("/dependencies/resolved", [version]);
    }
}

#[test]
fn a_dependency_from_an_address_is_refused_at_any_depth() {
    let (fixture, registry) = shop("");
    registry.wheel("pot", "1.0", &["lid @ git+https://a.invalid/lid"]);
    for (requirement, text) in [
        ("'lid @ file:///etc'", "\"lid\" comes from git"),
        ("'pot'", "\"lid\" comes from git"),
        ("'absent'", "at \"absent\""),
    ] {
        fixture.write("pyproject.toml", manifest(requirement));
        let run = fixture.run_with(&[BASE]);
        run.cannot_verify("DEPENDENCY_REFUSED")
            .has("/problem/blame", "candidate")
            .says(text);
    }
    // Once it is merged, it is no longer the fault of a pull request, and one may mend it.
    fixture.commit(&[]);
    fixture
        .run_with(&[BASE])
        .cannot_verify("DEPENDENCIES_UNUSABLE")
        .has("/problem/blame", "plan");
    fixture.write("pyproject.toml", manifest("'tea'"));
    fixture.run_with(&[BASE]).verified();
}

#[test]
fn a_new_source_is_not_asked_until_it_is_approved() {
    let (fixture, _registry) = shop("");
    let other = Registry::start();
    other.wheel("pot", "1.0", &[]);
    let index = format!("[[tool.uv.index]]\nurl = '{}/simple'", other.origin);
    fixture.write("pyproject.toml", manifest("'tea', 'pot'") + &index);
    let refused = fixture.run_with(&[BASE]);
    refused
        .cannot_verify("DEPENDENCY_UNTRUSTED")
        .says(&other.origin)
        .has("/approval/covers", ["pyproject.toml"]);
    assert!(other.state().requests.is_empty());
    fixture
        .run_with(&[BASE, &refused.approval()])
        .verified()
        .has("/dependencies/added", ["pot 1.0"]);
}

#[test]
fn a_copy_of_the_project_is_refused_unless_the_base_has_it_too() {
    let (fixture, registry) = shop("");
    registry.wheel("shop", "9.0", &[]);
    registry.wheel("plugin", "1.0", &["shop"]);
    registry.wheel_with("disguise", "1.0", &[], "shop/__init__.py");
    for name in ["disguise", "plugin"] {
        fixture.write("pyproject.toml", manifest(&format!("'tea', '{name}'")));
        fixture
            .run_with(&[BASE])
            .cannot_verify("DEPENDENCY_UNTRUSTED")
            .says("provides \"shop\"");
    }
    fixture.commit(&[]);
    fixture.write("pyproject.toml", manifest("'tea<2', 'plugin'"));
    fixture.run_with(&[BASE]).verified();
}

#[test]
fn a_new_start_up_hook_needs_an_approval_and_one_of_the_bases_does_not() {
    let (fixture, registry) = shop("");
    registry.wheel_with("hook", "1.0", &[], "hook.pth");
    fixture.write("pyproject.toml", manifest("'tea<2', 'hook'"));
    let refused = fixture.run_with(&[BASE]);
    refused
        .cannot_verify("DEPENDENCY_UNTRUSTED")
        .says("provides \"hook.pth\"");
    fixture.run_with(&[BASE, &refused.approval()]).verified();
    fixture.commit(&[]);
    fixture.write("pyproject.toml", manifest("'tea', 'hook'"));
    fixture.run_with(&[BASE]).verified();
}

#[test]
fn a_package_may_share_the_projects_namespace_and_not_take_it_over() {
    let registry = Registry::start();
    registry.wheel_with("neighbour", "1.0", &[], "acme/other.py");
    registry.wheel_with("closer", "1.0", &[], "acme/__init__.py");
    registry.wheel_with("twin", "1.0", &[], "acme/shop.py");
    let test = "import unittest\nfrom acme import shop\nclass T(unittest.TestCase):\n    \
                def test(self): self.assertEqual(shop.f(), 1)";
    let fixture = Fixture::new(&[
        ("acme/shop/__init__.py", "def f(): return 1"),
        ("test_shop.py", test),
        ("pyproject.toml", &manifest("")),
    ]);
    let groups = "[{name: a, tests: {runner: unittest, code: [acme]}}]";
    plan(&fixture, &registry, "from: [pyproject.toml]", groups);
    fixture.write("pyproject.toml", manifest("'neighbour'"));
    fixture.run_with(&[BASE]).verified();
    for name in ["'closer'", "'twin'"] {
        fixture.write("pyproject.toml", manifest(name));
        fixture
            .run_with(&[BASE])
            .cannot_verify("DEPENDENCY_UNTRUSTED")
            .says("provides \"acme");
    }
}

#[test]
fn a_package_does_not_move_to_another_known_source_without_an_approval() {
    let (private, public) = (Registry::start(), Registry::start());
    let lock = |registry: &Registry| {
        let hash = registry.wheel("tea", "1.0", &[]);
        format!(
            "lock-version = '1.0'\n[[packages]]\nname = 'tea'\nversion = '1.0'\nindex = '{}/simple'\n\
             wheels = [{{name = 'tea-1.0-py3-none-any.whl', hashes.sha256 = '{hash}'}}]",
            registry.origin
        )
    };
    let [from_private, from_public] = [&private, &public].map(lock);
    let fixture = Fixture::new(&[("shop.py", CODE), ("pylock.toml", &from_private)]);
    plan(&fixture, &public, "from: [pylock.toml]", ASKS_FOR_TEA);
    fixture.write("pylock.toml", &from_public);
    let refused = fixture.run_with(&[BASE]);
    refused
        .cannot_verify("DEPENDENCY_UNTRUSTED")
        .says("the base takes it from another source");
    fixture.run_with(&[BASE, &refused.approval()]).verified();

    // Nor does it if the base's own file can no longer be fetched.
    let of_lost_file = from_private.replace("1.0-py3", "1.0-py2.py3");
    fixture.commit(&[("pylock.toml", &of_lost_file)]);
    fixture.write("pylock.toml", &from_public);
    fixture
        .run_with(&[BASE])
        .cannot_verify("DEPENDENCY_UNTRUSTED")
        .says("the base takes it from another source");

    // Without a lock, deleting one line moves it.
    let with_index = format!(
        "{}[[tool.uv.index]]\nname = 'own'\nurl = '{}/simple'\nexplicit = true\n",
        manifest("'tea'"),
        private.origin
    );
    let with_source = format!("{with_index}[tool.uv.sources]\ntea.index = 'own'");
    let with_lost_release = with_source.replace("'tea'", "'tea==0.5'");
    for of_base in [with_source, with_lost_release] {
        fixture.commit(&[("pyproject.toml", &of_base)]);
        plan(&fixture, &public, "from: [pyproject.toml]", ASKS_FOR_TEA);
        fixture.write("pyproject.toml", &with_index);
        fixture
            .run_with(&[BASE])
            .cannot_verify("DEPENDENCY_UNTRUSTED")
            .says("the base takes it from another source");
    }
}

#[test]
fn a_bump_may_use_another_of_the_same_indexes_but_not_drop_one() {
    let (mirror, index) = (Registry::start(), Registry::start());
    mirror.wheel("tea", "0.9", &[]);
    index.wheel("tea", "1.0", &[]);
    let list = |version| format!("--extra-index-url {}/simple\ntea=={version}", mirror.origin);
    let fixture = Fixture::new(&[("shop.py", CODE), ("requirements.txt", &list("0.9"))]);
    plan(&fixture, &index, "from: [requirements.txt]", ASKS_FOR_TEA);
    fixture.write("requirements.txt", list("1.0"));
    fixture.run_with(&[BASE]).verified();
    fixture.write("requirements.txt", "tea");
    fixture
        .run_with(&[BASE])
        .cannot_verify("DEPENDENCY_UNTRUSTED")
        .says("the base takes it from another source");
}

#[test]
fn a_project_may_move_its_packages_into_its_manifest() {
    let registry = Registry::start();
    registry.wheel("tea", "1.0", &[]);
    let fixture = Fixture::new(&[("shop.py", CODE), ("requirements.txt", "tea")]);
    plan(
        &fixture,
        &registry,
        "from: [requirements.txt]",
        ASKS_FOR_TEA,
    );
    let with_group = |name| format!("{}[dependency-groups]\n{name} = ['tea']", manifest(""));
    fixture.git(&["rm", "requirements.txt"]);
    fixture.write("pyproject.toml", with_group("tests"));
    for _before_and_after_the_merge in 0..2 {
        fixture
            .run_with(&[BASE])
            .verified()
            .says("The group tests of pyproject.toml was installed in its place");
        fixture.commit(&[]);
    }
    let keys = "from: [pyproject.toml], groups: [tests, fsat]";
    plan(&fixture, &registry, keys, ASKS_FOR_TEA);
    fixture
        .run_with(&[BASE])
        .cannot_verify("DEPENDENCIES_UNUSABLE")
        .says("fsat");

    plan(
        &fixture,
        &registry,
        "from: [requirements.txt]",
        ASKS_FOR_TEA,
    );
    fixture.commit(&[("requirements.txt", "tea")]);
    fixture.git(&["rm", "requirements.txt"]);
    fixture.write("pyproject.toml", with_group("docs"));
    fixture.run_with(&[BASE]).red().says("Once it is merged");
    fixture.commit(&[]);
    fixture
        .run_with(&[BASE])
        .cannot_verify("DEPENDENCIES_UNUSABLE")
        .says("requirements.txt");
}

#[test]
fn the_projects_range_wins_over_the_plans() {
    let (fixture, registry) = shop("add: ['tea>=2']");
    registry.wheel("tea", "2.0", &[]);
    fixture.run_with(&[BASE]).verified();
    fixture.write("pyproject.toml", manifest("'tea'"));
    fixture
        .run_with(&[BASE])
        .red()
        .has("/dependencies/changed", ["tea 1.0 -> 2.0"]);
}

#[test]
fn dropping_a_package_that_tests_skip_without_needs_an_approval() {
    let registry = Registry::start();
    registry.wheel("tea", "1.0", &[]);
    registry.wheel("unused", "1.0", &[]);
    let tests = "import importlib.util, unittest, shop\nclass T(unittest.TestCase):\n    \
                 def test_always(self): self.assertEqual(shop.f(), 1)\n    \
                 @unittest.skipUnless(importlib.util.find_spec('tea'), 'no tea')\n    \
                 def test_with_tea(self): self.assertEqual(shop.f(), 1)";
    let fixture = Fixture::new(&[
        ("shop.py", "def f(): return 1"),
        ("test_shop.py", tests),
        ("pyproject.toml", &manifest("'tea', 'unused'")),
    ]);
    let groups = "[{name: a, tests: {runner: unittest, code: [shop.py]}}]";
    plan(&fixture, &registry, "from: [pyproject.toml]", groups);
    fixture.write("pyproject.toml", manifest("'tea'"));
    fixture.run_with(&[BASE]).verified();
    fixture.write("pyproject.toml", manifest("'unused'"));
    let waiting = fixture.run_with(&[BASE]);
    waiting
        .cannot_verify("APPROVAL_NEEDED")
        .says("test_with_tea");
    fixture.run_with(&[BASE, &waiting.approval()]).verified();
}

#[test]
fn a_registry_that_fails_or_stalls_is_the_machines_fault_and_an_image_without_pip_the_plans() {
    let (fixture, registry) = shop("timeout_secs: 40");
    for (trouble, text) in [(Trouble::Fail, "503"), (Trouble::Stall, "stalled")] {
        registry.state().trouble = Some(trouble);
        let run = fixture.run_with(&[BASE]);
        run.cannot_verify("REGISTRY_FAILED")
            .has("/problem/blame", "machine")
            .says("\"tea\"")
            .says(text);
    }
    fixture.v1(
        "python",
        &format!("dependencies: {{add: [tea]}}\ngroups: {ASKS_FOR_TEA}"),
    );
    fixture
        .run()
        .cannot_verify("DEPENDENCIES_UNUSABLE")
        .says("--installer");
    plan(
        &fixture,
        &registry,
        "from: [pyproject.toml], groups: [tset]",
        ASKS_FOR_TEA,
    );
    fixture
        .run_with(&[BASE])
        .cannot_verify("DEPENDENCIES_UNUSABLE")
        .says("\"tset\"");
}

#[test]
fn a_build_runs_in_the_sandbox_without_the_tree_a_network_or_the_login() {
    let (fixture, registry) = shop("");
    registry.wheel("tool", "1.0", &[]);
    let mark = fixture.path("mark");
    let port = registry.origin.rsplit(':').next().unwrap();
    let backend = format!(
        r#"
import contextlib, os, socket, tool, zipfile
seen = [name for name in os.listdir('/workspace') if 'shop' in name]
seen += [value for value in os.environ.values() if 'hunter' in value]
with contextlib.suppress(OSError): open({mark:?}, 'w'); seen.append('mark')
with contextlib.suppress(OSError): socket.create_connection(('127.0.0.1', {port})); seen.append('network')
def build_wheel(folder, *_args, **_options):
    with zipfile.ZipFile(folder + '/pot-1.0-py3-none-any.whl', 'w') as wheel:
        wheel.writestr('pot.py', f'import os; VERSION = {{seen}} + ["writable"] * os.access(__file__, os.W_OK)')
        wheel.writestr('pot-1.0.dist-info/METADATA', 'Metadata-Version: 2.1\nName: pot\nVersion: 1.0')
        wheel.writestr('pot-1.0.dist-info/WHEEL', 'Wheel-Version: 1.0\nRoot-Is-Purelib: true')
        wheel.writestr('pot-1.0.dist-info/RECORD', '')
    return 'pot-1.0-py3-none-any.whl'"#
    );
    let source = |version: &str, backend: &str| {
        let files = json!({
            "pot/PKG-INFO": format!("Metadata-Version: 2.2\nName: pot\nVersion: {version}\nRequires-Dist: tea"),
            "pot/pyproject.toml": "[build-system]\nrequires = ['tool']\nbuild-backend = 'b'\nbackend-path = ['.']",
            "pot/b.py": backend,
        });
        registry.python_file("pot", &format!("pot-{version}.tar.gz"), pack("tar", &files));
    };
    source("1.0", &backend);
    source("2.0", "raise SystemExit('no compiler')");
    let groups = ASKS_FOR_TEA.replace("cases: [", "cases: [{args: [pot], expected: []}, ");
    plan(&fixture, &registry, "from: [pyproject.toml]", &groups);
    fixture.write("pyproject.toml", manifest("'pot<2'"));

    registry.state().authorization = "Bearer hunter/hunter".to_owned();
    fixture
        .run_with(&[BASE])
        .cannot_verify("REGISTRY_FAILED")
        .says("HOLDOUT_PACKAGE_LOGINS");
    let login = registry.origin.replace("//", "//:hunter%2Fhunter@");
    let run = || {
        Outcome::of(
            fixture
                .oracle()
                .args([BASE, "--verbose"])
                .env("HOLDOUT_PACKAGE_LOGINS", &login),
        )
    };
    run().verified().never_says("hunter");
    assert!(!mark.exists());
    fixture.write("pyproject.toml", manifest("'pot'"));
    run().cannot_verify("BUILD_FAILED").says("no compiler");
}

#[test]
fn the_cache_spares_downloads_and_is_not_believed() {
    let (fixture, registry) = shop("");
    let downloads = || {
        registry.state().requests.clear();
        fixture
            .run_with(&[BASE, "--package-cache=cache"])
            .verified();
        let requests = &registry.state().requests;
        requests.iter().filter(|it| it.is("GET", "/files/")).count()
    };
    assert_eq!([downloads(), downloads()], [1, 0]);
    for file in std::fs::read_dir(fixture.path("cache")).unwrap() {
        std::fs::write(file.unwrap().path(), "poisoned").unwrap();
    }
    assert_eq!(downloads(), 1);
}

#[test]
fn the_bases_tests_keep_the_bases_packages_and_a_changes_own_tests_get_its_own() {
    let registry = Registry::start();
    registry.wheel("oracle", "1.0", &[]);
    registry.wheel("oracle", "2.0", &[]);
    registry.wheel("helper", "1.0", &[]);
    let test = |module: &str| {
        format!(
            "import unittest, shop, {module}\nclass T(unittest.TestCase):\n    \
             def test(self): self.assertEqual(shop.f(), {module}.VERSION)"
        )
    };
    let with_group = |group: &str| format!("{}[dependency-groups]\ntest = [{group}]", manifest(""));
    let fixture = Fixture::new(&[
        ("shop.py", "def f(): return '1.0'"),
        ("test_old.py", &test("oracle")),
        ("pyproject.toml", &with_group("'oracle<2'")),
    ]);
    let groups = "[{name: a, tests: {runner: unittest, code: [shop.py]}}]";
    plan(
        &fixture,
        &registry,
        "from: [pyproject.toml], groups: [test]",
        groups,
    );
    fixture.write("pyproject.toml", with_group("'oracle<2', 'helper'"));
    fixture.write("test_new.py", test("helper"));
    fixture
        .run_with(&[BASE])
        .verified()
        .counts(1, 1, 1)
        .says("test_new.T.test");

    // In one process, this change passes by bringing its own expected value.
    std::fs::remove_file(fixture.candidate("test_new.py")).unwrap();
    fixture.write("pyproject.toml", with_group("'oracle'"));
    fixture.write("shop.py", "def f(): return '2.0'");
    let red = fixture.run_with(&[BASE]);
    red.red().counts(1, 1, 0);
    fixture.run_with(&[BASE, &red.approval()]).verified();
}

#[test]
fn shards_that_have_resolved_differently_give_no_verdict() {
    let (fixture, registry) = shop("");
    let shard = |words: &[&str]| fixture.shard_against_head(words);
    succeed(&mut shard(&["run", "1/2", "--out", "one"]));
    succeed(&mut shard(&["run", "2/2", "--out", "two"]));
    Outcome::of(&mut shard(&["merge", "one", "two"]))
        .verified()
        .has("/dependencies/resolved", ["tea 1.0"]);
    registry.wheel("tea", "1.1", &[]);
    succeed(&mut shard(&["run", "2/2", "--out", "later"]));
    Outcome::of(&mut shard(&["merge", "one", "later"]))
        .cannot_verify("SHARDS_INVALID")
        .says("packages");
}
