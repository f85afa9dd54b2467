//! TODO-HEADER

mod image;
mod installed;
pub(crate) mod locate;
pub(crate) mod plan_copies;
mod shadows;
mod source;
pub(crate) mod workspace;

pub(crate) use self::image::ImageJob;
pub(crate) use self::workspace::{Copied, PreparedTree, Purpose};
