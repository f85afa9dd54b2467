//! Tests `dependencies` for Node, against a registry on loopback.

use serde_json::{Value, json};

use crate::support::fixture::Fixture;
use crate::support::image;
use crate::support::registry::Registry;

const BASE: &str = "--base=HEAD";
const ROOT: &str = "exports.f = () => [require('@a/pot'), require('app')];";

/// A registry whose `@a/pot` needs `tea` 1, and a monorepo whose `app` needs `tea` 2.
struct Monorepo {
    fixture: Fixture,
    registry: Registry,
    /// The entries of `@a/pot`, `tea` 1 and `tea` 2 for npm's lock.
    entries: [Value; 3],
}

impl Monorepo {
    fn new() -> Self {
        let registry = Registry::start();
        let tea = |version: &str| {
            let manifest = json!({ "name": "tea", "version": version });
            registry.tarball(&manifest, &format!("module.exports = '{version}';"))
        };
        let pot = json!({ "name": "@a/pot", "version": "1.0.0", "dependencies": { "tea": "^1" } });
        let entries = [
            registry.tarball(&pot, "module.exports = require('tea');"),
            tea("1.0.0"),
            tea("2.0.0"),
        ];
        let root = json!({ "name": "shop", "workspaces": ["app"], "dependencies": { "@a/pot": "^1", "tea": "^1" } });
        let fixture = Fixture::new(&[
            ("index.js", ROOT),
            ("package.json", &root.to_string()),
            (
                "app/package.json",
                r#"{"name": "app", "dependencies": {"tea": "^2"}}"#,
            ),
            ("app/index.js", "module.exports = require('tea');"),
        ]);
        Self {
            fixture,
            registry,
            entries,
        }
    }

    /// `keys` are those under `dependencies`, besides the index.
    fn plan(&self, keys: &str) {
        let text = format!(
            "protocol: holdout-v1\nimage: {}\nruntime: node\ndependencies: {{index: '{}/npm', {keys}}}\n\
             groups: [{{name: a, module: index.js, export: f, public: true, \
             cases: [{{args: [], expected: [1.0.0, 2.0.0]}}]}}]",
            image("node --installer"),
            self.registry.origin
        );
        self.fixture.plan("plan.yaml", text);
    }

    fn npm_lock(&self) -> Value {
        let [pot, old, new] = &self.entries;
        json!({ "lockfileVersion": 3, "packages": {
            "": { "dependencies": { "@a/pot": "^1", "tea": "^1" } },
            "app": { "dependencies": { "tea": "^2" } },
            "app/node_modules/tea": new,
            "node_modules/@a/pot": pot,
            "node_modules/app": { "link": true, "resolved": "app" },
            "node_modules/tea": old,
            "node_modules/for-windows": { "version": "1.0.0", "optional": true, "os": ["win32"] },
        }})
    }
}

#[test]
fn npms_lock_gives_each_workspace_its_own_versions() {
    let project = Monorepo::new();
    let fixture = &project.fixture;
    project
        .registry
        .tarball(&json!({ "name": "tea", "version": "2.1.0" }), "");
    fixture.commit(&[("package-lock.json", &project.npm_lock().to_string())]);
    project.plan("from: [package-lock.json]");
    fixture.run_with(&[BASE]).verified();

    let run_with = |pointer: &str, value: Value| {
        let mut lock = project.npm_lock();
        *lock.pointer_mut(&format!("/packages/{pointer}")).unwrap() = value;
        fixture.write("package-lock.json", lock.to_string());
        fixture.run_with(&[BASE])
    };
    let tea = "app~1node_modules~1tea";
    run_with(tea, project.entries[1].clone())
        .red()
        .has("/dependencies/changed", ["tea 1.0.0 and 2.0.0 -> 1.0.0"]);
    run_with(
        &format!("{tea}/integrity"),
        project.entries[0]["integrity"].clone(),
    )
    .cannot_verify("DEPENDENCY_REFUSED")
    .says("\"tea@2.0.0\" from");
    run_with(
        &format!("{tea}/resolved"),
        "http://127.0.0.1:9/tea/-/tea-2.0.0.tgz".into(),
    )
    .cannot_verify("DEPENDENCY_UNTRUSTED")
    .says("takes \"tea\" from");
    run_with("app/dependencies/tea", "^3".into())
        .cannot_verify("DEPENDENCY_REFUSED")
        .says("disagrees");
    let published = project
        .registry
        .tarball(&json!({ "name": "app", "version": "1.0.0" }), "");
    run_with("node_modules~1app", published)
        .cannot_verify("DEPENDENCY_UNTRUSTED")
        .says("provides \"app\"");
    let mut alias = project.entries[2].clone();
    alias["name"] = "tea".into();
    for other in [alias, json!({ "link": true, "resolved": "copy" })] {
        run_with("node_modules~1app", other)
            .cannot_verify("DEPENDENCY_UNTRUSTED")
            .says("provides \"app\"");
    }
}

#[test]
fn split_tests_reach_the_candidates_workspace_by_its_name() {
    let project = Monorepo::new();
    let fixture = &project.fixture;
    let tests = "\
const { it } = require('node:test');
const assert = require('node:assert');
it('by name', () => assert.equal(require('app'), '2.0.0'));
it('through code', () => assert.deepEqual(require('../index.js').f(), ['1.0.0', '2.0.0']));
";
    let lock = project.npm_lock().to_string();
    fixture.commit(&[("package-lock.json", &lock), ("test/a.js", tests)]);
    let plan = format!(
        "protocol: holdout-v1\nimage: {}\nruntime: node\n\
         dependencies: {{index: '{}/npm', from: [package-lock.json]}}\n\
         groups: [{{name: a, tests: {{runner: node, code: [app, index.js]}}}}]",
        image("node --installer"),
        project.registry.origin
    );
    fixture.plan("plan.yaml", plan);
    fixture.run_with(&[BASE]).verified().counts(2, 2, 2);

    // Only the split run can find this.
    let is_split = "require('node:fs').existsSync('/shared')";
    fixture.write(
        "app/index.js",
        format!("module.exports = {is_split} ? '3' : require('tea');"),
    );
    fixture.run_with(&[BASE]).red().counts(2, 2, 0);
}

#[test]
fn what_stands_in_for_a_workspace_is_refused_however_it_got_there() {
    let project = Monorepo::new();
    let fixture = &project.fixture;
    fixture.commit(&[("package-lock.json", &project.npm_lock().to_string())]);
    project.plan("from: [package-lock.json]");
    let run_with = |entries: Value| {
        let mut lock = project.npm_lock();
        for (place, entry) in entries.as_object().unwrap() {
            lock["packages"][place] = entry.clone();
        }
        fixture.write("package-lock.json", lock.to_string());
        fixture.run_with(&[BASE])
    };
    let writing = |version: &str, path: &str| {
        let scripts = json!({ "postinstall": "node index.js" });
        let manifest = json!({ "name": "writer", "version": version, "scripts": scripts });
        let script = format!("require('fs').writeFileSync({path:?}, '');");
        json!({ "node_modules/writer": project.registry.tarball(&manifest, &script) })
    };
    run_with(writing("1.0.0", "built.js")).verified();

    let link = |target: &str| json!({ "link": true, "resolved": target });
    let through_a_link = json!({
        "node_modules/a": link("node_modules/.projects/app"),
        "node_modules/a/node_modules/app": link("copy"),
    });
    for entries in [writing("2.0.0", "../app.js"), through_a_link] {
        run_with(entries)
            .cannot_verify("DEPENDENCY_UNTRUSTED")
            .says("provides \"app\"");
    }

    fixture.write("copy/package.json", r#"{"name": "app"}"#);
    fixture.write(
        "app/package.json",
        r#"{"name": "old", "dependencies": {"tea": "^2"}}"#,
    );
    run_with(json!({ "copy": {}, "node_modules/app": link("copy") }))
        .cannot_verify("DEPENDENCY_UNTRUSTED")
        .says("provides \"app\"");
    fixture.git(&["restore", "app"]);
    std::fs::remove_dir_all(fixture.candidate("copy")).unwrap();

    // A member may move, as long as its name still leads to it.
    fixture.git(&["mv", "app", "moved"]);
    let root = std::fs::read_to_string(fixture.candidate("package.json")).unwrap();
    fixture.write("package.json", root.replace("\"app\"", "\"moved\""));
    let lock = project.npm_lock().to_string();
    let lock = lock
        .replace("\"app\"", "\"moved\"")
        .replace("\"app/", "\"moved/");
    fixture.write("package-lock.json", &lock);
    fixture.run_with(&[BASE]).verified();
    let to_copy = lock.replace("\"resolved\":\"moved\"", "\"resolved\":\"copy\"");
    fixture.write("package-lock.json", to_copy);
    fixture
        .run_with(&[BASE])
        .cannot_verify("DEPENDENCY_UNTRUSTED");
}

#[test]
fn pnpms_lock_is_installed_and_only_the_sandbox_runs_any_script() {
    let project = Monorepo::new();
    let fixture = &project.fixture;
    let mark = fixture.path("mark");
    let leave_mark = format!("try {{ require('fs').writeFileSync({mark:?}, ''); }} catch {{}}");
    let script = format!(
        "{leave_mark}\nconst fs = require('fs');\nif (process.argv[2]) \
         fs.writeFileSync('made.json', JSON.stringify(fs.existsSync('/workspace/app')));\n\
         else module.exports = require('./made.json');"
    );
    let manifest = json!({ "name": "built", "version": "1.0.0", "bin": "index.js", "scripts": { "postinstall": "node index.js make" } });
    project.registry.tarball(&manifest, &script);

    let [pot, old, new] = project
        .entries
        .each_ref()
        .map(|entry| entry["integrity"].as_str().unwrap());
    let lock = format!(
        "lockfileVersion: '9.0'
importers:
  .:
    dependencies:
      '@a/pot': {{specifier: ^1, version: 1.0.0(tea@1.0.0)}}
      tea: {{specifier: ^1, version: 1.0.0}}
  app:
    dependencies:
      tea: {{specifier: ^2, version: 2.0.0}}
packages:
  '@a/pot@1.0.0': {{resolution: {{integrity: {pot}}}}}
  tea@1.0.0: {{resolution: {{integrity: {old}}}}}
  tea@2.0.0: {{resolution: {{integrity: {new}}}}}
snapshots:
  '@a/pot@1.0.0(tea@1.0.0)': {{dependencies: {{tea: 1.0.0}}}}
  tea@1.0.0: {{}}
  tea@2.0.0: {{}}
"
    );
    let checks = "require('assert').equal(require('built'), false);\nrequire('fs').statSync('/node_modules/.bin/built');";
    fixture.commit(&[
        ("pnpm-lock.yaml", &lock),
        ("index.js", &format!("{checks}\n{ROOT}")),
    ]);
    fixture.write(".pnpmfile.cjs", &leave_mark);
    fixture.write(
        ".npmrc",
        "node-options=--require ./.pnpmfile.cjs\ngit=./.pnpmfile.cjs\nignore-scripts=true",
    );
    project.plan("from: [pnpm-lock.yaml], add: [built, tea]");
    fixture
        .run_with(&[BASE])
        .verified()
        .has("/dependencies/resolved", ["built 1.0.0"]);
    assert!(!mark.exists());

    fixture.write("app/package.json", r#"{"name": "app"}"#);
    fixture
        .run_with(&[BASE])
        .cannot_verify("DEPENDENCY_REFUSED")
        .says("disagrees with its manifest about \"tea\"");
}

#[test]
fn a_project_without_a_lock_is_resolved_by_npm_from_the_registry_alone() {
    let project = Monorepo::new();
    let fixture = &project.fixture;
    project.plan("from: [package.json]");
    let resolved = ["@a/pot 1.0.0", "tea 1.0.0 and 2.0.0"];
    fixture
        .run_with(&[BASE])
        .verified()
        .has("/dependencies/resolved", resolved);

    let manifest =
        json!({ "name": "cup", "version": "1.0.0", "dependencies": { "lid": "someone/lid" } });
    project.registry.tarball(&manifest, "");
    for (dependency, text) in [
        (json!({ "cup": "*" }), "\"lid\" comes from git"),
        (json!({ "lid": "file:../lid" }), "\"lid\" comes from git"),
        (json!({ "absent": "*" }), "absent"),
    ] {
        fixture.write(
            "app/package.json",
            json!({ "name": "app", "dependencies": dependency }).to_string(),
        );
        fixture
            .run_with(&[BASE])
            .cannot_verify("DEPENDENCY_REFUSED")
            .says(text);
    }
    fixture.write(".npmrc", "@a:registry=http://127.0.0.1:9");
    fixture.git(&["restore", "app"]);
    fixture
        .run_with(&[BASE])
        .cannot_verify("DEPENDENCY_UNTRUSTED");
}
