//! Tests the snapshot on the kinds of checkout that users really have.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use crate::support::engine::Proxy;
use crate::support::fixture::{Fixture, SUM, case};
use crate::support::outcome::Outcome;
use crate::support::{project, succeed};

/// Computes the tree's digest by the recipe in the docs, which asks git itself for the list of
/// files.
fn documented_digest(fixture: &Fixture, checkout: &str) -> String {
    let page = std::fs::read_to_string(project("docs/sandbox.md")).unwrap();
    let recipe = page
        .split("```python\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    // `python3` may be a version manager's shim, which needs the real home.
    let python = succeed(Command::new("python3").args(["-c", "import sys; print(sys.executable)"]));
    succeed(
        fixture
            .at_home(&mut Command::new(python))
            .args(["-c", recipe])
            .current_dir(fixture.path(checkout)),
    )
}

#[track_caller]
fn assert_bound_as_documented(fixture: &Fixture, checkout: &str) -> Outcome {
    let outcome = Outcome::of(&mut fixture.with_plan(&["oracle"], checkout));
    outcome
        .verified()
        .has("/binding/tree", documented_digest(fixture, checkout));
    outcome
}

#[test]
fn the_snapshot_is_what_git_lists_whatever_the_names_and_modes() {
    let look = "const fs = require('fs');
        exports.f = () => ['.env', 'a.log', 'local.txt', 'deleted', 'forced.log', 'untracked', 'private'].filter((name) => {
          try { return fs.readFileSync(name); } catch { return false; } }).concat(fs.readFileSync('crlf', 'utf8'), fs.statSync('tool').mode & 0o777);";
    let fixture = Fixture::new(&[
        ("m.cjs", look),
        (".gitignore", "*.log\n"),
        ("deleted", ""),
        ("crlf", "a\r\n"),
        ("tool", "#!/bin/sh"),
    ]);
    std::fs::write(
        fixture.path("home/.gitconfig"),
        "[core]\nexcludesFile = ~/ignore\n",
    )
    .unwrap();
    std::fs::write(fixture.path("home/ignore"), ".env\n").unwrap();
    let long = format!("{}/file", ["folder-with-a-long-name"; 12].join("/"));
    for name in [
        ".env",
        "a.log",
        "local.txt",
        "forced.log",
        "untracked",
        "private",
        "with space",
        "new\nline",
        "é\n9 path=a",
        "é",
        ".wh.x",
        "a",
        "A",
        &long,
    ] {
        fixture.write(name, name);
    }
    fixture.write(OsStr::from_bytes(b"not-utf8-\xff/\xfe"), "");
    fixture.write(".git/info/exclude", "local.txt\n");
    fixture.git(&["add", "--force", "forced.log"]);
    std::fs::remove_file(fixture.candidate("deleted")).unwrap();
    std::fs::set_permissions(
        fixture.candidate("private"),
        PermissionsExt::from_mode(0o600),
    )
    .unwrap();
    std::fs::hard_link(fixture.candidate("a"), fixture.candidate("same-as-a")).unwrap();
    succeed(Command::new("mkfifo").arg(fixture.candidate("untracked-pipe")));
    fixture.link("dangling", "../../nowhere//");
    fixture.link("long-link", &long);

    fixture.json_rpc(&[case(
        "m.cjs",
        "f",
        json!([]),
        json!(["forced.log", "untracked", "private", "a\r\n", 0o755]),
    )]);
    assert_bound_as_documented(&fixture, "candidate");
}

#[test]
fn shallow_detached_linked_and_sha256_checkouts_work() {
    let fixture = Fixture::honest();
    let head = fixture.commit(&[("more", "")]);
    fixture.git(&[
        "clone",
        "--depth=1",
        &format!("file://{}", fixture.candidate("").display()),
        "../shallow",
    ]);
    fixture.git(&["-C", "../shallow", "checkout", "--detach"]);
    fixture.git(&["worktree", "add", "../linked"]);
    for checkout in ["shallow", "linked"] {
        assert_bound_as_documented(&fixture, checkout).has("/binding/head", &head);
    }
    fixture.git(&["init", "--object-format=sha256", "../wide"]);
    std::fs::write(fixture.path("wide/sum.cjs"), SUM).unwrap();
    fixture.git(&["-C", "../wide", "add", "."]);
    fixture.git(&["-C", "../wide", "commit", "--message=first"]);
    assert_bound_as_documented(&fixture, "wide").has(
        "/binding/head",
        fixture.git(&["-C", "../wide", "rev-parse", "HEAD"]),
    );
}

#[test]
fn a_submodule_is_copied_where_it_is_checked_out_and_named_where_it_is_not() {
    let library = Fixture::new(&[("sum.cjs", SUM)]);
    let fixture = Fixture::honest();
    fixture.git(&[
        "submodule",
        "add",
        library.candidate("").to_str().unwrap(),
        "library",
    ]);
    fixture.commit(&[("sum.cjs", "module.exports = require('./library/sum.cjs');")]);
    assert_bound_as_documented(&fixture, "candidate");
    fixture.git(&["submodule", "deinit", "--force", "library"]);
    fixture
        .run()
        .cannot_verify("EXECUTION_FAILED")
        .says("1 submodule (\"library\"): not checked out");
}

#[test]
fn an_lfs_pointer_and_an_ignored_module_are_named() {
    let fixture = Fixture::honest();
    fixture.run().verified().never_says("LFS");
    fixture.commit(&[
        (
            "model.bin",
            "version https://git-lfs.github.com/spec/v1\noid sha256:00\n",
        ),
        (".gitignore", "dist\n"),
    ]);
    fixture.write("dist/sum.cjs", SUM);
    let outcome = fixture
        .json_rpc(&[case("dist/sum.cjs", "sum", json!([1, 1]), json!(2))])
        .run();
    outcome
        .cannot_verify("EXECUTION_FAILED")
        .says("git ignores it")
        .says("1 Git LFS pointer (\"model.bin\")");
}

/// Only root can give files to another owner, but root can also read any file. So as root, this
/// test gives the files away and then runs holdout without that privilege.
#[test]
fn another_owners_checkout_is_read_and_an_unreadable_file_is_refused() {
    let fixture = Fixture::honest();
    let mut oracle = fixture.oracle();
    if rustix::process::geteuid().is_root() {
        succeed(
            Command::new("chown")
                .args(["-R", "1001:1001"])
                .arg(fixture.candidate("")),
        );
        let mut without_privilege = Command::new("setpriv");
        without_privilege
            .args(["--bounding-set=-dac_override,-dac_read_search"])
            .arg(oracle.get_program())
            .args(oracle.get_args());
        fixture
            .at_home(&mut without_privilege)
            .current_dir(fixture.path(""));
        oracle = without_privilege;
    }
    Outcome::of(&mut oracle).verified();
    std::fs::set_permissions(
        fixture.candidate("sum.cjs"),
        PermissionsExt::from_mode(0o000),
    )
    .unwrap();
    Outcome::of(&mut oracle)
        .cannot_verify("EXECUTION_FAILED")
        .unbound()
        .says("\"sum.cjs\" in the checkout cannot be read");
}

#[test]
fn what_cannot_be_copied_is_refused() {
    let fixture = Fixture::honest();
    std::fs::File::create(fixture.candidate("huge"))
        .unwrap()
        .set_len(5 << 30)
        .unwrap();
    fixture
        .run()
        .cannot_verify("EXECUTION_FAILED")
        .unbound()
        .says("4 GiB");
    std::fs::remove_file(fixture.candidate("huge")).unwrap();

    fixture.commit(&[("folder/file", "")]);
    fixture.git(&["sparse-checkout", "set", "--sparse-index", "other"]);
    fixture
        .run()
        .cannot_verify("EXECUTION_FAILED")
        .says("sparse");
    fixture.git(&["sparse-checkout", "disable"]);

    std::fs::remove_file(fixture.candidate("folder/file")).unwrap();
    succeed(Command::new("mkfifo").arg(fixture.candidate("folder/file")));
    fixture
        .run()
        .cannot_verify("EXECUTION_FAILED")
        .says("\"folder/file\" is a pipe");
}

#[test]
fn git_configuration_cannot_make_an_error_quote_the_plan() {
    let fixture = Fixture::honest();
    fixture.git(&["config", "include.path", "../../trusted/plan.json"]);
    fixture
        .run()
        .cannot_verify("EXECUTION_FAILED")
        .says("includes a file")
        .never_says("budget_secs");
}

#[test]
fn a_checkout_that_changes_during_the_run_is_refused() {
    type Change = fn(PathBuf);
    let edit: Change = |root| std::fs::write(root.join("sum.cjs"), SUM.replace('+', "-")).unwrap();
    let changes: [(&str, Change, &str); 5] = [
        (
            "/volumes/create",
            edit,
            "engine's copy of \"sum.cjs\" differs",
        ),
        ("/wait", edit, "\"sum.cjs\" is not as it was"),
        (
            "/wait",
            |root| std::fs::write(root.join("new"), "").unwrap(),
            "\"new\" is not as it was",
        ),
        (
            "/wait",
            |root| {
                std::fs::set_permissions(root.join("sum.cjs"), PermissionsExt::from_mode(0o755))
                    .unwrap()
            },
            "\"sum.cjs\"",
        ),
        (
            "/wait",
            |root| std::fs::write(root.join(".git/HEAD"), "ref: refs/heads/earlier\n").unwrap(),
            "head moved",
        ),
    ];
    for (moment, change, cause) in changes {
        let fixture = Fixture::honest();
        fixture.git(&["branch", "earlier"]);
        fixture.commit(&[]);
        let root = fixture.candidate("");
        let proxy = Proxy::new(move |request| {
            if request.is("POST", moment) {
                change(root.clone());
            }
            None
        });
        fixture
            .run_with(&["--schema-version=2", "--engine", &proxy.url()])
            .cannot_verify("SNAPSHOT_CHANGED")
            .unbound()
            .says(cause);
    }
}
