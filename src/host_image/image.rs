//! Writes the collected files as an image, and loads it into the engine.

use std::io;
use std::io::Write;
use std::path::PathBuf;

use holdout_protocol::digest::{Digest, Hasher};
use holdout_protocol::error::RunError;
use holdout_protocol::setting::ImageRef;
use holdout_sandbox::engine::{Engine, blocking, tagged};
use holdout_sandbox::snapshot::Uid;
use serde_json::{Value, json};

use super::errors::failure;
use super::interpreters::{self, ImageContent, Installer, Interpreter};

const ROOT: Uid = Uid(0);

/// Makes the image for an interpreter, and gives its pinned reference.
pub(crate) async fn make(
    interpreter: Interpreter,
    installer: Installer,
    engine: &Engine,
) -> Result<ImageRef, RunError> {
    let content = blocking(move || interpreters::gather(interpreter, installer, None)).await?;
    load(name_of(interpreter, installer), content, engine).await
}

/// Makes the image for a compiler, with the packages that a checkout needs today.
pub(crate) async fn make_with_packages(
    compiler: Interpreter,
    checkout: PathBuf,
    engine: &Engine,
) -> Result<ImageRef, RunError> {
    let gather = move || interpreters::gather(compiler, Installer::Without, Some(&checkout));
    load(
        name_of(compiler, Installer::Without),
        blocking(gather).await?,
        engine,
    )
    .await
}

/// Tells from an image's name that it was made here, and has no package manager.
pub(crate) fn lacks_installer(image: &ImageRef) -> bool {
    let interpreters = [Interpreter::Node, Interpreter::Python];
    interpreters
        .into_iter()
        .any(|interpreter| image.name == name_of(interpreter, Installer::Without))
}

fn name_of(interpreter: Interpreter, installer: Installer) -> &'static str {
    match (interpreter, installer) {
        (Interpreter::Node, Installer::With) => "holdout-node-npm",
        (Interpreter::Node, Installer::Without) => "holdout-node",
        (Interpreter::Python, Installer::With) => "holdout-python-pip",
        (Interpreter::Python, Installer::Without) => "holdout-python",
        (Interpreter::Sh, _) => "holdout-sh",
        (Interpreter::Cc, _) => "holdout-cc",
        (Interpreter::Cargo, _) => "holdout-cargo",
        (Interpreter::Go, _) => "holdout-go",
    }
}

/// The image's tag is a digest of its content, so an image that the engine has already is not
/// loaded again.
async fn load(
    name: &'static str,
    content: ImageContent,
    engine: &Engine,
) -> Result<ImageRef, RunError> {
    let tag = Digest::of_parts([content.tree.digest().to_string(), content.env.join("\0")]);
    if engine.find_tag(name, tag).await?.is_none() {
        engine
            .load_image(move |out| write_image(out, &content, &tagged(name, tag)))
            .await?;
    }
    engine
        .find_tag(name, tag)
        .await?
        .ok_or_else(|| RunError::bug("the engine lost the image that it had just loaded"))
}

/// Writes an image with one layer, in the format of `docker save`.
fn write_image(out: &mut dyn Write, content: &ImageContent, tag: &str) -> Result<(), RunError> {
    // The layer's size goes before the layer, so it is made twice: first only to measure it.
    let mut hasher = Hasher::default();
    content.tree.write_tar(&mut hasher, "", ROOT)?;
    let (layer_digest, layer_size) = hasher.finish();

    let failed = |error| failure(format!("The image could not be written: {error}."));
    let layer_header = header("layer.tar", layer_size).map_err(failed)?;
    out.write_all(layer_header.as_bytes()).map_err(failed)?;
    // A tar archive's length is a multiple of the block size, so the layer needs no padding.
    content.tree.write_tar(&mut *out, "", ROOT)?;

    let config = config(&content.env, layer_digest);
    let manifest = json!([{ "Config": "config.json", "RepoTags": [tag], "Layers": ["layer.tar"] }]);
    let mut archive = tar::Builder::new(out);
    append_json(&mut archive, "config.json", &config).map_err(failed)?;
    append_json(&mut archive, "manifest.json", &manifest).map_err(failed)?;
    archive.finish().map_err(failed)
}

/// Gives the image's configuration. Its date is fixed, so that the same files give the same image
/// ID.
fn config(env: &[String], layer_digest: Digest) -> Value {
    let architecture = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    json!({
        "architecture": architecture,
        "os": "linux",
        "created": "2000-01-01T00:00:00Z",
        "config": { "Env": env, "Cmd": ["sh"] },
        "rootfs": { "type": "layers", "diff_ids": [format!("sha256:{layer_digest}")] },
    })
}

fn append_json(archive: &mut tar::Builder<impl Write>, name: &str, json: &Value) -> io::Result<()> {
    let text = json.to_string();
    archive.append(&header(name, text.len() as u64)?, text.as_bytes())
}

fn header(name: &str, size: u64) -> io::Result<tar::Header> {
    let mut header = tar::Header::new_gnu();
    header.set_path(name)?;
    header.set_mode(0o644);
    header.set_size(size);
    header.set_cksum();
    Ok(header)
}

/// Tells whether holdout made the image on this machine, so that no registry has it.
pub(crate) fn is_of_this_machine(image: &ImageRef) -> bool {
    !image.name.contains('/') && image.name.starts_with("holdout-")
}
