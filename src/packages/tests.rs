//! Tests how lists are read. `tests/cli/dependencies_*.rs` resolve and install them.

use std::time::Duration;

use holdout_core::plan::Dependencies;
use holdout_protocol::error::RunError;
use holdout_protocol::runtime::Language;
use holdout_sandbox::snapshot::Tree;
use serde_json::json;

use super::PackageList;

/// Reads the list of the first file.
fn read(files: &[(&str, &[u8])]) -> Result<PackageList, RunError> {
    let mut tree = Tree::default();
    for (path, content) in files {
        tree.add_file(path, content);
    }
    let is_node = files[0].0.ends_with(".json");
    let plan = Dependencies {
        language: if is_node {
            Language::JavaScript
        } else {
            Language::Python
        },
        files: vec![files[0].0.to_owned()],
        groups: Vec::new(),
        add: Vec::new(),
        index: Some("https://own.example/a".to_owned()),
        timeout: Duration::ZERO,
        size_mib: 1,
    };
    PackageList::read(&plan, &tree)
}

#[test]
fn only_the_packages_matter_and_not_how_a_file_was_saved() {
    let digest = |path, content: &[u8]| read(&[(path, content)]).unwrap().digest;
    let clean = digest("r.txt", b"a==1\nb\n");
    let wide: Vec<_> = "\u{feff}a==1\r\nb"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for saved in [
        &wide[..],
        b"\xef\xbb\xbfb\r\n\r\n# caf\xe9\r\n  a==1\t# why",
        b"a==1 \\\n\nb\r",
    ] {
        assert!(digest("r.txt", saved) == clean);
    }
    assert!(digest("r.txt", b"a==2\nb\n") != clean);

    let manifest = "[project]\nname = 'p'\nversion = '1'\ndependencies = ['a']\n[tool.ruff]\nb = 1";
    let of = |text: &str| digest("pyproject.toml", text.as_bytes());
    assert!(of(manifest) == of(&manifest.replace('1', "2")));
    assert!(of(manifest) != of(&manifest.replace("'a'", "'b'")));
}

#[test]
fn a_requirements_file_cannot_lead_outside_the_tree_and_no_error_shows_a_login() {
    for (line, cause) in [
        ("-r ../../etc/passwd", "outside the tree"),
        ("-r https://me:secret@a.example/r.txt", "outside the tree"),
        ("-c gone.txt", "gone.txt, which is missing"),
        (
            "--find-links https://me:secret@a.example",
            "the option --find-links",
        ),
        ("-i file://me:secret@/etc", "no http or https address"),
        ("git+https://me:secret@a.example/tea.git", "comes from git"),
        (
            "-e git+https://me:secret@a.example/x#egg=tea",
            "\"tea\" comes from git",
        ),
        ("vendor/tea-1.0.tar.gz", "comes from git"),
        ("tea --hash=sha256:xyz", "a hash of tea is malformed"),
    ] {
        let error = read(&[("r.txt", line.as_bytes())]).err().unwrap().cause;
        assert!(
            error.contains(cause) && !error.contains("secret"),
            "{line}: {error}"
        );
    }
    let list = read(&[(
        "r.txt",
        b"-r r.txt\n-e .\n-i https://me:secret@b.example/simple/?key=secret",
    )])
    .unwrap();
    assert_eq!(
        Vec::from_iter(list.sources().keys()),
        ["https://b.example/simple"]
    );
}

#[test]
fn an_address_in_npms_lock_belongs_to_the_source_that_it_really_leads_to() {
    let source_of = |address: &str| {
        let entry = json!({ "version": "1.0.0", "resolved": address });
        let lock = json!({ "packages": { "node_modules/tea": entry } }).to_string();
        let list = read(&[("package-lock.json", lock.as_bytes())]).ok()?;
        let mut sources = list.sources().into_iter();
        Some(sources.find(|(_, package)| package.is_some())?.0)
    };
    for (address, source) in [
        (
            "https://own.example/a/download/tea/1.0.0/f00",
            Some("https://own.example/a"),
        ),
        (
            "https://own.example/a/../b/tea/-/tea-1.0.0.tgz",
            Some("https://own.example/b"),
        ),
        (
            "https://own.example/ab/tea/-/tea-1.0.0.tgz",
            Some("https://own.example/ab"),
        ),
        (
            "https://own.example@other.example/a/tea/-/tea-1.0.0.tgz",
            Some("https://other.example/a"),
        ),
        ("https://own.example/a/..%2Fb/tea/-/tea-1.0.0.tgz", None),
        ("https://own.example/a/pot/-/pot-1.0.0.tgz", None),
        ("https://own.example/a/tea/-/tea-0.9.0.tgz", None),
        ("https://own.example/a/tea/-/tea-11.0.0.tgz", None),
        (
            "https://own.example/a/~/11/tea/1.0.0.tgz",
            Some("https://own.example/a"),
        ),
        ("https://other.example/tea.tgz", None),
        ("git+ssh://git@own.example/a/tea.git", None),
        ("file:tea.tgz", None),
    ] {
        assert_eq!(source_of(address).as_deref(), source, "{address}");
    }
}

#[test]
fn npms_lock_has_one_spelling_for_each_place() {
    let is_read = |place: &str| {
        let lock = json!({ "packages": { place: { "link": true, "resolved": "copy" } } });
        read(&[("package-lock.json", lock.to_string().as_bytes())]).is_ok()
    };
    assert!(is_read("web/node_modules/@a/pot/node_modules/tea"));
    for place in [
        "web/node_modules/@a",
        "web/node_modules/.",
        "node_modules/.projects/web/node_modules/tea",
    ] {
        assert!(!is_read(place), "{place}");
    }
}

#[test]
fn only_a_folder_of_the_tree_joins_pythons_path() {
    let list = read(&[
        ("r.txt", b"-e .\n-e a.dat\n-e b"),
        ("a.dat", b"PK"),
        ("b/src/b.py", b""),
    ]);
    assert_eq!(list.unwrap().import_folders(), ["b/src/"]);
}
