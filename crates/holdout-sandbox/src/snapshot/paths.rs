//! Paths in a snapshot. They are bytes, as git's are, and start from the top of the tree.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted;

use super::errors::refusal;

const MAX_PATH_BYTES: usize = 4000;

/// Refuses a path that is too long, leaves the tree or enters `.git`. An index or a tree object is
/// only bytes, and can name what git itself never would.
pub(super) fn check_path(path: &[u8]) -> Result<(), RunError> {
    let mut segments = path.split(|&byte| byte == b'/');
    if path.len() > MAX_PATH_BYTES || path.contains(&0) || segments.any(is_forbidden_segment) {
        return Err(refusal(
            format!(
                "The repository lists the path {}, which is too long or leaves the work tree.",
                quoted(path)
            ),
            "Remove it from the repository.",
        ));
    }
    Ok(())
}

/// Gives every folder above a path, outermost first.
pub(super) fn folders_above(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    memchr::memchr_iter(b'/', path).map(|end| &path[..end])
}

/// Gives the prefix that every path inside a folder has.
pub(super) fn with_slash(folder: &[u8]) -> Vec<u8> {
    [folder, b"/"].concat()
}

pub(super) fn os_path(path: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(path))
}

fn is_forbidden_segment(segment: &[u8]) -> bool {
    matches!(segment, b"" | b"." | b"..") || segment.eq_ignore_ascii_case(b".git")
}
