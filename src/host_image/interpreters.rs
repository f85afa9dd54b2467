//! What each interpreter needs in order to run.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use holdout_protocol::error::RunError;
use holdout_sandbox::snapshot::Tree;

use super::files::{Files, ask, place};
use super::{Interpreter, failure};
use crate::host::find_on_path;

/// `command` cases need the first four.
const TOOLS: &str = "sh cat mkdir rm awk basename chmod cp cut dirname echo env false grep head ln ls mv printf sed \
                     seq sleep sort tail tee test touch tr true uniq wc";

/// Gives the files, and the image's variables.
pub(super) fn gather(interpreter: Interpreter) -> Result<(Tree, Vec<String>), RunError> {
    let mut files = Files::default();
    for (index, name) in TOOLS.split(' ').enumerate() {
        // The system's own tools come first, so that the image does not depend on a shell's PATH.
        let system = ["/bin", "/usr/bin"]
            .map(|folder| Path::new(folder).join(name))
            .into_iter()
            .find(|path| path.is_file());
        match system.or_else(|| find_on_path(name)) {
            Some(path) => files.add_program(&path, &[name])?,
            None if index < 4 => return Err(failure(format!("There is no {name} on PATH."))),
            None => {}
        }
    }
    files.tree.add_file(
        "etc/passwd",
        b"root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\n",
    );
    files
        .tree
        .add_file("etc/group", b"root:x:0:\nnogroup:x:65534:\n");
    files.tree.add_file("etc/nsswitch.conf", b"hosts: files\n");
    files.add_if_present(Path::new("/usr/lib/locale/C.utf8"))?;
    match interpreter {
        Interpreter::Node => {
            add_node(&mut files).and_then(|()| add_c_library_companions(&mut files))?
        }
        Interpreter::Python => {
            add_python(&mut files).and_then(|()| add_c_library_companions(&mut files))?
        }
        Interpreter::Sh => {}
    }
    let library_path = Some(files.library_path()).filter(|path| !path.is_empty());
    let env = ["PATH=/usr/local/bin:/usr/bin:/bin".to_owned()].into_iter();
    Ok((
        files.tree,
        env.chain(library_path.map(|path| format!("LD_LIBRARY_PATH={path}")))
            .collect(),
    ))
}

fn add_node(files: &mut Files) -> Result<(), RunError> {
    // The name on PATH may be a version manager's shim.
    let path = ask("node", &["-p", "process.execPath"])?;
    files.add_program(
        Path::new(String::from_utf8_lossy(&path).trim_end()),
        &["node"],
    )?;
    // Distributions keep some of Node's built-in modules in files, whose paths are in its library.
    let is_node = |library: &&PathBuf| {
        library
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"libnode"))
    };
    let library = files
        .libraries
        .iter()
        .find(is_node)
        .and_then(|path| std::fs::read(path).ok())
        .unwrap_or_default();
    for start in memchr::memmem::find_iter(&library, "/usr/share/nodejs/") {
        let name = library[start..]
            .split(|byte| !byte.is_ascii_graphic())
            .next()
            .unwrap_or_default();
        if name.ends_with(b".js") || name.ends_with(b".wasm") {
            files.add_if_present(Path::new(&*String::from_utf8_lossy(name)))?;
        }
    }
    Ok(())
}

/// What `describe_python.py` prints.
#[derive(serde::Deserialize)]
struct Python {
    executable: PathBuf,
    files: Vec<PathBuf>,
    /// Paths, with their content in base64.
    bytecode: Vec<(PathBuf, String)>,
}

fn add_python(files: &mut Files) -> Result<(), RunError> {
    let description = ask("python3", &["-S", "-c", include_str!("describe_python.py")])?;
    let garbled = || failure("python3 did not describe itself as asked.".to_owned());
    let python: Python = serde_json::from_slice(&description).map_err(|_| garbled())?;
    files.add_program(&python.executable, &["python3", "python"])?;
    let (modules, others): (Vec<_>, Vec<_>) = python
        .files
        .iter()
        .partition(|path| path.extension().is_some_and(|end| end == "so"));
    files.add_linked(&modules)?;
    others.into_iter().try_for_each(|path| files.add(path))?;
    for (path, code) in python.bytecode {
        files.tree.add_content(
            &place(&path),
            BASE64_STANDARD.decode(code).map_err(|_| garbled())?,
            false,
        );
    }
    Ok(())
}

/// ldd lists none of these. The C library loads the first by name, and wheels and add-ons link to the others.
fn add_c_library_companions(files: &mut Files) -> Result<(), RunError> {
    let Some(libc) = files
        .libraries
        .iter()
        .find(|library| library.ends_with("libc.so.6"))
        .cloned()
    else {
        return Ok(());
    };
    let names = [
        "libgcc_s.so.1",
        "libdl.so.2",
        "libm.so.6",
        "libpthread.so.0",
        "librt.so.1",
        "libstdc++.so.6",
        "libutil.so.1",
    ];
    names
        .into_iter()
        .try_for_each(|name| files.add_if_present(&libc.with_file_name(name)))
}
