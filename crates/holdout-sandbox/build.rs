//! Lists the programs of split tests, so that the crate embeds every one of them, and compiles the
//! native worker.

use std::ffi::OsString;
use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// Each worker, and the folder below its `src` that holds its programs.
const WORKERS: [(&str, &str); 2] = [("split_python", "holdout_split"), ("split_node", "")];

/// The flags that make the native worker static and small.
const NATIVE_FLAGS: [&str; 7] = [
    "--edition=2024",
    "--crate-name=holdout_worker",
    "-Ctarget-feature=+crt-static",
    "-Copt-level=s",
    "-Cpanic=abort",
    "-Clto",
    "-Cstrip=symbols",
];

fn main() -> io::Result<()> {
    let out = PathBuf::from(variable("OUT_DIR")?);
    list_programs(&out)?;
    compile_native_worker(&out.join("native_worker"))
}

fn list_programs(out: &Path) -> io::Result<()> {
    for (worker, folder) in WORKERS {
        let sources = format!("workers/{worker}/src");
        println!("cargo::rerun-if-changed={sources}/{folder}");
        let mut paths = Vec::new();
        find_programs(Path::new(&sources), Path::new(folder), &mut paths)?;
        paths.sort();

        let mut list = "&[\n".to_owned();
        for path in paths {
            let from_crate = format!("/{sources}/{}", path.display());
            let text =
                format!(r#"include_str!(concat!(env!("CARGO_MANIFEST_DIR"), {from_crate:?}))"#);
            writeln!(list, "({path:?}, {text}),").map_err(io::Error::other)?;
        }
        fs::write(out.join(format!("{worker}.rs")), list + "]")?;
    }
    Ok(())
}

/// Compiles the worker for Linux on the target's processor. If the machine cannot link it, the file
/// is left empty: only services and their recording need the worker, and they then say what to do.
fn compile_native_worker(program: &Path) -> io::Result<()> {
    println!("cargo::rerun-if-changed=workers/native");
    let mut rustc = Command::new(variable("RUSTC")?);
    rustc.args(NATIVE_FLAGS).arg("workers/native/main.rs");
    rustc.arg("-o").arg(program).arg("--target");
    if variable("CARGO_CFG_TARGET_OS")? == "linux" {
        rustc.arg(variable("TARGET")?);
        if let Ok(linker) = env::var("RUSTC_LINKER") {
            rustc.arg(format!("-Clinker={linker}"));
        }
    } else {
        let architecture = variable("CARGO_CFG_TARGET_ARCH")?;
        rustc.arg(format!("{}-unknown-linux-musl", architecture.display()));
        rustc.arg("-Clinker=rust-lld");
    }
    let output = rustc.output()?;
    if output.status.success() {
        return Ok(());
    }
    println!("cargo::warning=The native worker did not build, so runtime: http will not work.");
    for line in String::from_utf8_lossy(&output.stderr).lines().take(20) {
        println!("cargo::warning={line}");
    }
    fs::write(program, [])
}

fn variable(name: &str) -> io::Result<OsString> {
    env::var_os(name).ok_or_else(|| io::Error::other(format!("cargo did not set {name}")))
}

/// Adds the path of every file below a folder but bytecode. All paths start at `sources`.
fn find_programs(sources: &Path, folder: &Path, paths: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(sources.join(folder))? {
        let entry = entry?;
        let name = entry.file_name();
        if name == "__pycache__" || name.as_encoded_bytes().starts_with(b".") {
            continue;
        }
        if entry.file_type()?.is_dir() {
            find_programs(sources, &folder.join(name), paths)?;
        } else {
            paths.push(folder.join(name));
        }
    }
    Ok(())
}
