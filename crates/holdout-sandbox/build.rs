//! Lists the Python programs of split tests, so that the crate embeds every one of them.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const SOURCES: &str = "workers/split_python/src";
const PACKAGE: &str = "holdout_split";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={SOURCES}/{PACKAGE}");
    let mut paths = Vec::new();
    find_programs(Path::new(PACKAGE), &mut paths)?;
    paths.sort();

    let mut list = "&[\n".to_owned();
    for path in paths {
        let from_crate = format!("/{SOURCES}/{}", path.display());
        let text = format!(r#"include_str!(concat!(env!("CARGO_MANIFEST_DIR"), {from_crate:?}))"#);
        writeln!(list, "({path:?}, {text}),").map_err(io::Error::other)?;
    }
    let out = env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?;
    fs::write(Path::new(&out).join("split_python.rs"), list + "]")
}

/// Adds the path of every file below a folder but bytecode. All paths start at [`SOURCES`].
fn find_programs(folder: &Path, paths: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(Path::new(SOURCES).join(folder))? {
        let entry = entry?;
        let name = entry.file_name();
        if name == "__pycache__" || name.as_encoded_bytes().starts_with(b".") {
            continue;
        }
        if entry.file_type()?.is_dir() {
            find_programs(&folder.join(name), paths)?;
        } else {
            paths.push(folder.join(name));
        }
    }
    Ok(())
}
