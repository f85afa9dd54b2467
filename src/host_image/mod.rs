//! `holdout image from-host`: packs this machine's own interpreter, its libraries and a few tools
//! into an image, with the same bytes each time. If asked, it adds pip or npm.
//!
//! This folder reads this machine's files, runs `ldd` and the interpreter, and loads the image into
//! the engine. It sees no plan, and uses no registry of images. For `init`, it has cargo or go fetch
//! a checkout's packages.
//!
//! | file | its job |
//! |---|---|
//! | `image.rs` | writes the image's archive, and loads it unless the engine has it |
//! | `interpreters.rs` | says what each interpreter needs in order to run |
//! | `compilers.rs` | does the same for the compilers of C, Rust and Go |
//! | `describe_python.py` | lists the files of a Python, and compiles them |
//! | `copy_pip.py` | copies a Python's pip, and compiles it |
//! | `files.rs` | collects files, with the shared libraries that they need |
//! | `errors.rs` | the errors of all of these |

mod compilers;
mod errors;
mod files;
mod image;
mod interpreters;

pub(crate) use self::image::{is_of_this_machine, lacks_installer, make, make_with_packages};
pub(crate) use self::interpreters::{Installer, Interpreter};
