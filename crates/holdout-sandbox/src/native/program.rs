//! The native worker's program, and the volume in which a pod's containers find it.

use holdout_protocol::digest::Digest;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::WORKSPACE;

use crate::engine::{Image, Sandbox, UploadError, Volume};
use crate::snapshot::{Tree, Uid};

pub(crate) const PROGRAM_NAME: &str = "worker";

/// The path in the volume, and the text, of the module that makes Python's test clients note their
/// requests. It is also the small file that the canaries of a side container read.
pub(crate) const CLIENT_HOOKS: (&str, &str) = (
    "python/sitecustomize.py",
    include_str!("../../workers/test_clients/sitecustomize.py"),
);

const PROGRAM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/native_worker"));

/// Gives the program, unless the machine that built holdout could not link it.
pub fn program() -> Result<&'static [u8], RunError> {
    match PROGRAM {
        [] => Err(RunError::new(
            Reason::BackendUnavailable,
            "This holdout was built without the static worker that services and recordings need.",
            "Use a released binary, or build it again with a static C library installed. On \
             macOS, add Rust's target for Linux with musl first.",
        )),
        program => Ok(program),
    }
}

pub(crate) fn digest() -> Digest {
    Digest::of(PROGRAM)
}

/// Makes a volume that holds the program. `image` is any image that the engine has.
pub(crate) async fn upload(sandbox: &Sandbox, image: &Image) -> Result<Volume, RunError> {
    let mut files = Tree::default();
    files.add_content(PROGRAM_NAME, program()?.to_vec(), true);
    files.add_file(CLIENT_HOOKS.0, CLIENT_HOOKS.1.as_bytes());

    let volume = sandbox.volume(None).await?;
    let container = sandbox.copy_container(image, &volume).await?;
    let prefix = format!("{}/", &WORKSPACE[1..]);
    let uploading = container.upload(move |out| files.write_tar(out, &prefix, Uid(0)));
    match uploading.await {
        Ok(()) => Ok(volume),
        Err(UploadError::NoSpace(error) | UploadError::Other(error)) => Err(error),
    }
}
