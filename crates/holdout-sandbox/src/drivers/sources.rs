//! Lets a driver embed the files of its folder in `workers/`.

/// The name and the source of each file. The order matters: a file needs only those before it.
pub(super) type Files = &'static [(&'static str, &'static str)];

/// Makes [`Files`] of the named files in `workers/FOLDER/src`.
macro_rules! files {
    ($folder:literal: $($name:literal),* $(,)?) => {
        &[$((
            $name,
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/workers/", $folder, "/src/", $name)),
        )),*]
    };
}

pub(super) use files;
