//! Lists the programs of split tests, so that the crate embeds every one of them.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Each worker, and the folder below its `src` that holds its programs.
const WORKERS: [(&str, &str); 2] = [("split_python", "holdout_split"), ("split_node", "")];

fn main() -> io::Result<()> {
    let out = env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?;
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
        fs::write(Path::new(&out).join(format!("{worker}.rs")), list + "]")?;
    }
    Ok(())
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
