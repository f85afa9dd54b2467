//! Says what each interpreter needs in order to run, and asks the one on this machine where that
//! is.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted_path;
use holdout_sandbox::snapshot::Tree;
use memchr::memmem;
use serde::Deserialize;

use super::compilers;
use super::errors::{failure, not_on_path, unusable};
use super::files::{Files, path_in_image};
use crate::host::find_on_path;

/// The tools without which `command` cases cannot run.
const REQUIRED_TOOLS: [&str; 4] = ["sh", "cat", "mkdir", "rm"];
/// The tools that an image gets if this machine has them.
const OPTIONAL_TOOLS: [&str; 27] = [
    "awk", "basename", "chmod", "cp", "cut", "dirname", "echo", "env", "false", "grep", "head",
    "ln", "ls", "mv", "printf", "sed", "seq", "sleep", "sort", "tail", "tee", "test", "touch",
    "tr", "true", "uniq", "wc",
];
/// The libraries beside the C library that ldd need not list. The C library loads the first by
/// name, and wheels and add-ons link to the others.
const C_LIBRARY_COMPANIONS: [&str; 8] = [
    "libgcc_s.so.1",
    "libdl.so.2",
    "libm.so.6",
    "libpthread.so.0",
    "libresolv.so.2",
    "librt.so.1",
    "libstdc++.so.6",
    "libutil.so.1",
];

#[derive(Clone, Copy)]
pub(crate) enum Interpreter {
    Node,
    Python,
    Sh,
    Cc,
    Cargo,
    Go,
}

/// Whether an image gets its interpreter's package manager, which `dependencies` in a plan needs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Installer {
    With,
    Without,
}

impl Installer {
    pub(crate) fn when(is_wanted: bool) -> Self {
        if is_wanted { Self::With } else { Self::Without }
    }
}

pub(super) struct ImageContent {
    pub(super) tree: Tree,
    /// The image's variables, each as `NAME=VALUE`.
    pub(super) env: Vec<String>,
}

/// Collects all that goes into the image of an interpreter. A compiler's also gets the packages of
/// `checkout`.
pub(super) fn gather(
    interpreter: Interpreter,
    installer: Installer,
    checkout: Option<&Path>,
) -> Result<ImageContent, RunError> {
    let mut files = Files::default();
    let mut env = vec!["PATH=/usr/local/bin:/usr/bin:/bin".to_owned()];
    add_tools(&mut files)?;
    add_system_files(&mut files)?;
    match interpreter {
        Interpreter::Node => {
            add_node(&mut files)?;
            if installer == Installer::With {
                add_npm(&mut files)?;
            }
            add_c_library_companions(&mut files)?;
        }
        Interpreter::Python => {
            let python = add_python(&mut files)?;
            if installer == Installer::With {
                add_pip(&mut files, &python)?;
            }
            add_c_library_companions(&mut files)?;
        }
        Interpreter::Sh => {}
        Interpreter::Cc => compilers::add_c(&mut files)?,
        Interpreter::Cargo => {
            compilers::add_rust(&mut files)?;
            if let Some(checkout) = checkout {
                compilers::add_crates(&mut files, checkout)?;
            }
        }
        Interpreter::Go => {
            env.extend(compilers::add_go(&mut files)?);
            if let Some(checkout) = checkout {
                compilers::add_go_modules(&mut files, checkout)?;
            }
        }
    }

    let library_path = files.library_path();
    if !library_path.is_empty() {
        env.push(format!("LD_LIBRARY_PATH={library_path}"));
    }
    Ok(ImageContent {
        tree: files.tree,
        env,
    })
}

fn add_tools(files: &mut Files) -> Result<(), RunError> {
    for name in REQUIRED_TOOLS {
        let path = find_tool(name).ok_or_else(|| not_on_path(name))?;
        files.add_program(&path, &[name])?;
    }
    for name in OPTIONAL_TOOLS {
        if let Some(path) = find_tool(name) {
            files.add_program(&path, &[name])?;
        }
    }
    Ok(())
}

/// Finds a tool. The system's own come first, so that the image does not depend on a shell's
/// `PATH`.
pub(super) fn find_tool(name: &str) -> Option<PathBuf> {
    for folder in ["/bin", "/usr/bin"] {
        let path = Path::new(folder).join(name);
        if path.is_file() {
            return Some(path);
        }
    }
    find_on_path(name)
}

/// Adds what the C library reads in order to look up users, host names and the locale.
fn add_system_files(files: &mut Files) -> Result<(), RunError> {
    let tree = &mut files.tree;
    tree.add_file(
        "etc/passwd",
        b"root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\n",
    );
    tree.add_file("etc/group", b"root:x:0:\nnogroup:x:65534:\n");
    tree.add_file("etc/nsswitch.conf", b"hosts: files\n");
    files.add_if_present(Path::new("/usr/lib/locale/C.utf8"))
}

fn add_node(files: &mut Files) -> Result<(), RunError> {
    // Node is asked for its own path, because the name on PATH may be a version manager's shim.
    let printed = output_of("node", &["-p", "process.execPath"])?;
    let printed = String::from_utf8_lossy(&printed);
    files.add_program(Path::new(printed.trim_end()), &["node"])?;
    add_node_built_in_modules(files)
}

fn add_npm(files: &mut Files) -> Result<(), RunError> {
    let link = find_on_path("npm").ok_or_else(|| not_on_path("npm"))?;
    let script = link
        .canonicalize()
        .map_err(|error| unusable(&link, &error))?;
    // The script is `bin/npm-cli.js` in npm's own folder, unless it is a version manager's shim.
    let folder = script.ancestors().nth(2).unwrap_or(&script);
    if !folder.join("node_modules/tar").is_dir() {
        return Err(failure(format!(
            "{} is not an npm that has its own libraries, as that of Node's own releases has.",
            quoted_path(&link)
        )));
    }
    files.add_folder_as(folder, "usr/local/lib/node_modules/npm")?;
    let target = "/usr/local/lib/node_modules/npm/bin/npm-cli.js";
    files.tree.add_link("usr/bin/npm", target);
    Ok(())
}

/// Adds the built-in modules that some distributions keep in files of their own. Their paths are
/// found as texts in Node's shared library.
fn add_node_built_in_modules(files: &mut Files) -> Result<(), RunError> {
    let Some(libnode) = files.libraries.iter().find(|library| is_libnode(library)) else {
        return Ok(());
    };
    let content = std::fs::read(libnode).unwrap_or_default();
    for start in memmem::find_iter(&content, "/usr/share/nodejs/") {
        let path = content[start..]
            .split(|byte| !byte.is_ascii_graphic())
            .next()
            .unwrap_or_default();
        if path.ends_with(b".js") || path.ends_with(b".wasm") {
            files.add_if_present(Path::new(&*String::from_utf8_lossy(path)))?;
        }
    }
    Ok(())
}

fn is_libnode(library: &Path) -> bool {
    library
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"libnode"))
}

/// What `describe_python.py` prints.
#[derive(Deserialize)]
struct PythonDescription {
    executable: PathBuf,
    files: Vec<PathBuf>,
    /// The path of each compiled file, with its content in base64.
    bytecode: Vec<(PathBuf, String)>,
}

/// Adds Python and its standard library, and gives the path of its program.
fn add_python(files: &mut Files) -> Result<PathBuf, RunError> {
    let printed = output_of("python3", &["-S", "-c", include_str!("describe_python.py")])?;
    let python: PythonDescription = serde_json::from_slice(&printed).map_err(|_| garbled())?;
    files.add_program(&python.executable, &["python3", "python"])?;

    let (native_modules, other_files): (Vec<_>, Vec<_>) = python
        .files
        .iter()
        .partition(|path| path.extension().is_some_and(|extension| extension == "so"));
    files.add_with_libraries(&native_modules)?;
    for path in other_files {
        files.add(path)?;
    }
    for (path, encoded) in python.bytecode {
        let content = BASE64_STANDARD.decode(encoded).map_err(|_| garbled())?;
        files
            .tree
            .add_content(&path_in_image(&path), content, false);
    }
    Ok(python.executable)
}

/// Adds the pip of the `python3` on `PATH`, where the image's `python` looks for packages.
fn add_pip(files: &mut Files, python: &Path) -> Result<(), RunError> {
    // The real path leads out of a virtual environment, as the image's does.
    let python = python
        .canonicalize()
        .map_err(|error| unusable(python, &error))?;
    let ask_for_folder = "import site; print(site.getsitepackages()[0])";
    let printed = output_of_program(&python, &["-c", ask_for_folder])?;
    let site_folder = path_in_image(Path::new(String::from_utf8_lossy(&printed).trim_end()));

    let copies = tempfile::tempdir().map_err(|error| unusable(&std::env::temp_dir(), &error))?;
    let copies_path = copies.path().to_string_lossy();
    let site_path = format!("/{site_folder}");
    let script = include_str!("copy_pip.py");
    output_of("python3", &["-c", script, &copies_path, &site_path])?;
    files.add_folder_as(copies.path(), &site_folder)
}

fn garbled() -> RunError {
    failure("python3 did not describe itself as asked.".to_owned())
}

fn add_c_library_companions(files: &mut Files) -> Result<(), RunError> {
    let libc = files
        .libraries
        .iter()
        .find(|library| library.ends_with("libc.so.6"));
    let Some(libc) = libc.cloned() else {
        return Ok(());
    };
    for name in C_LIBRARY_COMPANIONS {
        files.add_if_present(&libc.with_file_name(name))?;
    }
    Ok(())
}

/// Runs the interpreter that has this name on `PATH`, and gives what it prints.
pub(super) fn output_of(name: &str, arguments: &[&str]) -> Result<Vec<u8>, RunError> {
    let program = find_on_path(name).ok_or_else(|| not_on_path(name))?;
    output_of_program(&program, arguments)
}

/// The program runs in `/`, where no project's files can be imported by mistake.
fn output_of_program(program: &Path, arguments: &[&str]) -> Result<Vec<u8>, RunError> {
    let output = Command::new(program)
        .args(arguments)
        .current_dir("/")
        .stdin(Stdio::null())
        .env("PYTHONHASHSEED", "0")
        .env_remove("PYTHONPATH")
        .output()
        .map_err(|error| unusable(program, &error))?;
    if !output.status.success() {
        return Err(failure(format!(
            "{} failed: {}",
            quoted_path(program),
            String::from_utf8_lossy(&output.stderr).trim()
        )));
    }
    Ok(output.stdout)
}
