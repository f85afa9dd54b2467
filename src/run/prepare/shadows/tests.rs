//! Tests which files shadow which. Whether the base allows a shadow is tested on the engine.

use std::collections::BTreeSet;

use holdout_sandbox::snapshot::Tree;

use super::files::SourceFile;
use super::shadow::{Shadow, Shadowed};
use super::{node, python};

/// Makes a tree from words. Each is `PATH` for an empty file, `PATH=TEXT` with `~` for a space, or
/// `PATH=>TARGET` for a link.
fn tree(files: &str) -> Tree {
    let mut tree = Tree::default();
    for file in files.split(' ') {
        let (path, text) = file.split_once('=').unwrap_or((file, ""));
        match text.strip_prefix('>') {
            Some(target) => tree.add_link(path, target),
            None => tree.add_file(path, text.replace('~', " ").as_bytes()),
        }
    }
    tree
}

/// Writes each distinct shadow as `FILE>SHADOWED`, in sorted order.
fn summary(shadows: Vec<Shadow>) -> String {
    let mut words = BTreeSet::new();
    for Shadow { file, shadowed } in shadows {
        let name = match shadowed {
            Shadowed::File(path) | Shadowed::FileOfTheBase(path) => path,
            Shadowed::Import { module, .. } => module,
        };
        words.insert(format!("{file}>{name}"));
    }
    Vec::from_iter(words).join(" ")
}

#[test]
fn in_one_folder_python_takes_a_package_and_then_an_extension_module() {
    for (files, shadows) in [
        ("m.py m/__init__.py", "m/__init__.py>m.py"),
        ("a-b/m.py a-b/m/__init__.pyc", "a-b/m/__init__.pyc>a-b/m.py"),
        ("m.py m.abi3.so m.so", "m.abi3.so>m.py m.so>m.py"),
        (
            "m/__init__.py m/__init__.abi3.so",
            "m/__init__.abi3.so>m/__init__.py",
        ),
        ("m.abi3.so m/__init__.py", "m/__init__.py>m.abi3.so"),
        ("m.py m=>x x/__init__.abi3.so", "m/__init__.abi3.so>m.py"),
        ("m.py m.pyc m.pyi m/data.py m2.so m.x/y.so", ""),
        ("m.cpython-311.so m.cpython-312.so", ""),
    ] {
        assert_eq!(
            summary(python::beside_modules(&tree(files).listing())),
            shadows,
            "{files}"
        );
    }
}

#[test]
fn an_earlier_folder_on_pythons_path_wins() {
    let roots = ["", "src/", "lib/"].map(str::to_owned);
    for (files, named, shadows) in [
        ("m.py src/m.py", "m", "m.py>src/m.py"),
        ("m.pyc src/m/__init__.py", "m", "m.pyc>src/m/__init__.py"),
        (
            "src/m/__init__.py lib/m.py",
            "other",
            "src/m/__init__.py>lib/m.py",
        ),
        (
            "ns/a.py src/ns/a.py src/ns/b.py",
            "m",
            "ns/a.py>src/ns/a.py",
        ),
        (
            "bin/run.py bin/m.py src/m.py",
            "bin/run.py",
            "bin/m.py>src/m.py",
        ),
        (
            "ns/a.py lib/ns/__init__.py lib/ns/a.py",
            "ns.a",
            "lib/ns/__init__.py>ns/a.py",
        ),
        (
            "pack/data.py src/pack/__init__.py src/pack/data.py",
            "pack",
            "",
        ),
        (
            "conftest.py src/conftest.py __init__.py src/__init__.py n.py src/m.py",
            "m",
            "",
        ),
        (
            "src/pack/__init__.py src/pack/m.py src/m.py",
            "src/pack/m.py",
            "",
        ),
        ("pack/__init__.py pack/m.py", "pack.m", ""),
    ] {
        let found =
            python::in_earlier_roots(&tree(files).listing(), &[named.to_owned()].into(), &roots);
        assert_eq!(summary(found), shadows, "{files}");
    }
}

#[test]
fn a_script_imports_from_its_own_folder_first() {
    for (files, script, command, shadows) in [
        ("fnmatch.py", "build.py", "", "fnmatch.py>fnmatch"),
        (
            "tools/yaml/__init__.py yaml.py",
            "tools/build.py",
            "",
            "tools/yaml/__init__.py>yaml",
        ),
        (
            "jinja2.py src/sitecustomize.py",
            "build.py",
            "",
            "jinja2.py>jinja2 src/sitecustomize.py>sitecustomize",
        ),
        (
            "pack/__init__.py pack/types.py",
            "pack/run.py",
            "python3 pack/run.py",
            "pack/types.py>types",
        ),
        ("pack/__init__.py pack/types.py", "pack/run.py", "", ""),
        (
            "pytest.py src/pluggy.py",
            "",
            "python3 -B -m pytest",
            "pytest.py>pytest src/pluggy.py>pluggy",
        ),
        (
            "src/unittest.py",
            "tests/run.py",
            "",
            "src/unittest.py>unittest",
        ),
        ("pytest.py", "", "grep -m pytest", ""),
        (
            "pytest.py other.py tools/shutil.py",
            "build.py",
            "python3 build.py",
            "",
        ),
    ] {
        let scripts = [SourceFile {
            path: script.to_owned(),
            text: "import os, yaml as y\nif 1:\n  from jinja2.x import y".to_owned(),
        }];
        let command: Vec<_> = command.split(' ').map(str::to_owned).collect();
        let found = python::over_imports(
            &tree(files).listing(),
            &scripts,
            &[&command],
            &["src/".to_owned()],
        );
        assert_eq!(summary(found), shadows, "{files}");
    }
}

#[test]
fn node_takes_a_file_before_a_folder_where_no_ending_is_given() {
    let monorepo = r#"package.json={"workspaces":["p/*"]} p/a/package.json={"name":"@x/a"}"#;
    for (files, shadows) in [
        ("a.js=require('./u') u.js u/index.js", "u.js>u/index.js"),
        ("lib/a.js=require('../u') u u.js", "u>u.js"),
        (
            r#"lib/index.js lib/package.json={"main":"old.js"}"#,
            "lib/package.json>lib/index.js",
        ),
        (r#"lib/index.js lib/package.json={"main":"./index.js"}"#, ""),
        (
            r#"lib/index.js lib/package.json={"main":"."}"#,
            "lib/package.json>lib/index.js",
        ),
        (
            r#"lib/index.js lib/package.json={"main":"./"}"#,
            "lib/package.json>lib/index.js",
        ),
        ("lib.js lib/index.js", "lib.js>lib/index.js"),
        ("a.ts=import~'./u.js' u.js u.ts", "u.js>u.ts"),
        (
            "a.js=require('./u.js');require('./u/') u.js u/index.js u.json",
            "",
        ),
        (
            &format!("{monorepo} p/b/node_modules/@x/a/index.js"),
            "p/b/node_modules/@x/a/index.js>p/a/package.json",
        ),
        (&format!("{monorepo} node_modules/@x/ab/index.js"), ""),
    ] {
        let tree = tree(files);
        let possible_shadows =
            node::without_harmless(node::possible_shadows(&tree.listing(), false), &tree);
        let found = node::in_use(possible_shadows, &tree, &["lib".to_owned()].into());
        assert_eq!(summary(found), shadows, "{files}");
    }
    assert!(node::possible_shadows(&tree("u.js u.ts").listing(), true).is_empty());
}

#[test]
fn a_node_script_takes_a_package_of_the_trees_before_the_images() {
    let scripts = [SourceFile {
        path: "tools/build.js".to_owned(),
        text: "require('typescript/lib'); import '@x/a'".to_owned(),
    }];
    for (files, shadows) in [
        (
            "node_modules/typescript/lib.js",
            "node_modules/typescript>typescript",
        ),
        (
            "tools/node_modules/@x/a.js",
            "tools/node_modules/@x/a.js>@x/a",
        ),
        (
            "node_modules/other/index.js lib/node_modules/typescript/lib.js",
            "",
        ),
    ] {
        assert_eq!(
            summary(node::over_imports(&tree(files).listing(), &scripts)),
            shadows,
            "{files}"
        );
    }
}
