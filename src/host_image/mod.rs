//! Packs this machine's own interpreter, its libraries and a few tools into an image, the same bytes each time.

mod files;
mod interpreters;

use std::io::Write;

use holdout_protocol::digest::{Digest, Hasher};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::setting::ImageRef;
use holdout_sandbox::engine::{Engine, blocking, tagged};
use holdout_sandbox::snapshot::{Tree, Uid};
use serde_json::json;

#[derive(Clone, Copy)]
pub(crate) enum Interpreter {
    Node,
    Python,
    Sh,
}

pub(crate) async fn make(interpreter: Interpreter, engine: &Engine) -> Result<ImageRef, RunError> {
    let name = match interpreter {
        Interpreter::Node => "holdout-node",
        Interpreter::Python => "holdout-python",
        Interpreter::Sh => "holdout-sh",
    };
    let (tree, env) = blocking(move || interpreters::gather(interpreter)).await?;
    let tag = Digest::of_parts([tree.digest().to_string(), env.join("\0")]);
    if engine.find_tag(name, tag).await?.is_none() {
        engine
            .load_image(move |out| write_image(out, &tree, &env, &tagged(name, tag)))
            .await?;
    }
    engine
        .find_tag(name, tag)
        .await?
        .ok_or_else(|| RunError::bug("the engine lost the image that it had just loaded"))
}

/// The format of `docker save`, with one layer.
fn write_image(
    out: &mut dyn Write,
    tree: &Tree,
    env: &[String],
    tag: &str,
) -> Result<(), RunError> {
    let mut hasher = Hasher::default();
    tree.write_tar(&mut hasher, "", Uid(0))?;
    let (layer, layer_size) = hasher.finish();
    let architecture = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    let config = json!({
        "architecture": architecture,
        "os": "linux",
        "created": "2000-01-01T00:00:00Z",
        "config": { "Env": env, "Cmd": ["sh"] },
        "rootfs": { "type": "layers", "diff_ids": [format!("sha256:{layer}")] },
    });
    let manifest = json!([{ "Config": "config.json", "RepoTags": [tag], "Layers": ["layer.tar"] }]);
    let header = |name: &str, size: u64| {
        let mut header = tar::Header::new_gnu();
        header.set_path(name)?;
        header.set_mode(0o644);
        header.set_size(size);
        header.set_cksum();
        Ok::<_, std::io::Error>(header)
    };
    let failed = |error| failure(format!("The image could not be written: {error}."));
    // A tar archive's length is a multiple of the block size, so the layer needs no padding.
    out.write_all(header("layer.tar", layer_size).map_err(failed)?.as_bytes())
        .map_err(failed)?;
    tree.write_tar(&mut *out, "", Uid(0))?;
    let mut archive = tar::Builder::new(out);
    for (name, text) in [
        ("config.json", config.to_string()),
        ("manifest.json", manifest.to_string()),
    ] {
        archive
            .append(
                &header(name, text.len() as u64).map_err(failed)?,
                text.as_bytes(),
            )
            .map_err(failed)?;
    }
    archive.finish().map_err(failed)
}

fn failure(cause: String) -> RunError {
    RunError::new(
        Reason::InfrastructureFailed,
        cause,
        "from-host needs Linux, with ldd and the interpreter on PATH. Elsewhere, use holdout image pull.",
    )
}
