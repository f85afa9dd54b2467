//! Says what the compilers for C, Rust and Go need, and asks those on this machine where that is.

use std::path::{Path, PathBuf};
use std::process::Command;

use holdout_protocol::error::RunError;
use holdout_protocol::text::shortened;

use super::errors::{failure, not_on_path, unusable};
use super::files::{Files, path_in_image};
use super::interpreters::{find_tool, output_of};
use crate::host::find_on_path;

/// The tools that Makefiles and test scripts use, besides those that every image has.
const TOOLS: &str = "ar as bash cmp comm date dd diff du expand expr find fold getconf gzip id \
    install ld make md5sum mkfifo mktemp nl nm od paste pwd ranlib readlink realpath rev rmdir \
    sha256sum stat strip tac tar timeout uname xargs xxd yes";

/// The files of the C library that a link needs.
const LINKED_FILES: &str = "Scrt1.o crt1.o crti.o crtn.o libc.so libc.so.6 libc_nonshared.a \
    libdl.a libdl.so libgcc_s.so.1 libm.so libm.so.6 libmvec.so.1 libpthread.a libpthread.so \
    librt.a librt.so libstdc++.so.6 libutil.a libutil.so";

const GO_MODULES: &str = "opt/go-modules";

/// Adds gcc with the system's headers, for a Makefile.
pub(super) fn add_c(files: &mut Files) -> Result<(), RunError> {
    let folder = add_linker(files)?;
    files.add_if_present(&folder.join("include"))?;
    files.add_if_present(Path::new("/usr/include"))?;
    for name in ["cc1", "cc1plus"] {
        files.add_with_libraries(&Vec::from_iter(gcc_path("-print-prog-name", name)?))?;
    }
    match find_tool("g++") {
        Some(path) => files.add_program(&path, &["g++", "c++"]),
        None => Ok(()),
    }
}

/// Adds cargo and rustc. Crates with parts in C need that compiler too.
pub(super) fn add_rust(files: &mut Files) -> Result<(), RunError> {
    add_c(files)?;
    let root = printed_path("rustc", &["--print", "sysroot"])?;
    let libraries = printed_path("rustc", &["--print", "target-libdir"])?;
    files.add_if_present(&libraries)?;
    files.add_if_present(&libraries.with_file_name("bin"))?;
    for name in ["cargo", "rustc", "rustdoc"] {
        files.add_program(&root.join("bin").join(name), &[name])?;
    }
    Ok(())
}

/// Adds Go, and gives its variables.
pub(super) fn add_go(files: &mut Files) -> Result<Vec<String>, RunError> {
    add_tools(files)?;
    let root = printed_path("go", &["env", "GOROOT"])?;
    for name in ["VERSION", "go.env", "lib", "pkg/include", "pkg/tool", "src"] {
        files.add_if_present(&root.join(name))?;
    }
    let program = find_on_path("go").ok_or_else(|| not_on_path("go"))?;
    files.add_program(&program, &["go"])?;
    Ok(vec![
        format!("GOROOT=/{}", path_in_image(&root)),
        format!("GOMODCACHE=/{GO_MODULES}"),
    ])
}

/// Adds the crates that a checkout's lock names, where cargo finds them without a network.
pub(super) fn add_crates(files: &mut Files, checkout: &Path) -> Result<(), RunError> {
    let folder = temporary_folder()?;
    let mut cargo = Command::new("cargo");
    let config = fetch(cargo.arg("vendor").arg(folder.path()), checkout)?;
    let config = config.replace(&*folder.path().to_string_lossy(), "/opt/vendor");
    // Cargo looks for its settings in each folder above the workspace.
    files.tree.add_file(".cargo/config.toml", config.as_bytes());
    files.add_folder_as(folder.path(), "opt/vendor")
}

pub(super) fn add_go_modules(files: &mut Files, checkout: &Path) -> Result<(), RunError> {
    let folder = temporary_folder()?;
    let mut go = Command::new("go");
    go.args(["mod", "download", "-modcacherw"]);
    fetch(go.env("GOMODCACHE", folder.path()), checkout)?;
    files.add_folder_as(folder.path(), GO_MODULES)
}

/// Adds all that a link needs, and gives gcc's own folder.
fn add_linker(files: &mut Files) -> Result<PathBuf, RunError> {
    let gcc = find_tool("gcc").ok_or_else(|| not_on_path("gcc"))?;
    files.add_program(&gcc, &["gcc", "cc"])?;
    add_tools(files)?;
    for name in ["collect2", "lto-wrapper"] {
        files.add_with_libraries(&Vec::from_iter(gcc_path("-print-prog-name", name)?))?;
    }
    let of_gcc = "crtbegin.o crtbeginS.o crtend.o crtendS.o libgcc.a libgcc_eh.a libgcc_s.so liblto_plugin.so libstdc++.so";
    for name in of_gcc.split(' ').chain(LINKED_FILES.split_whitespace()) {
        let Some(path) = gcc_path("-print-file-name", name)? else {
            continue;
        };
        files.add(&path)?;
        // Some of these are scripts for the linker, which name the real files.
        let script = std::fs::read_to_string(&path).unwrap_or_default();
        for named in script
            .split_whitespace()
            .filter(|word| word.starts_with("/l") || word.starts_with("/u"))
        {
            files.add_if_present(Path::new(named))?;
        }
    }
    let library = gcc_path("-print-file-name", "libgcc.a")?;
    let folder = library.and_then(|it| Some(it.parent()?.to_owned()));
    folder.ok_or_else(|| failure("gcc did not say where its files are.".to_owned()))
}

fn add_tools(files: &mut Files) -> Result<(), RunError> {
    for name in TOOLS.split_whitespace() {
        if let Some(path) = find_tool(name) {
            files.add_program(&path, &[name])?;
        }
    }
    Ok(())
}

/// Asks gcc for one of its files. It repeats a name that it does not know.
fn gcc_path(question: &str, name: &str) -> Result<Option<PathBuf>, RunError> {
    let path = printed_path("gcc", &[&format!("{question}={name}")])?;
    let is_there = path.is_absolute() && path.is_file();
    let folder = path.parent().and_then(|it| it.canonicalize().ok());
    Ok(folder.filter(|_| is_there).map(|it| it.join(name)))
}

fn printed_path(program: &str, arguments: &[&str]) -> Result<PathBuf, RunError> {
    let printed = output_of(program, arguments)?;
    Ok(String::from_utf8_lossy(&printed).trim_end().into())
}

fn temporary_folder() -> Result<tempfile::TempDir, RunError> {
    tempfile::tempdir().map_err(|error| unusable(&std::env::temp_dir(), &error))
}

/// Runs a package manager in the checkout, and gives what it prints.
fn fetch(command: &mut Command, checkout: &Path) -> Result<String, RunError> {
    let output = command.current_dir(checkout).output();
    let output = output.map_err(|error| unusable(command.get_program().as_ref(), &error))?;
    if !output.status.success() {
        let why = shortened(String::from_utf8_lossy(&output.stderr).trim(), 1000);
        return Err(failure(format!(
            "The project's packages could not be fetched: {why}"
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
