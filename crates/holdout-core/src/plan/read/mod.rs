//! TODO-HEADER

mod case;
mod fresh;
mod group;
pub(crate) mod holdout_v1;
pub(crate) mod json_rpc;
mod judged;
mod node;
pub(crate) mod secrets;
mod tools;
pub(crate) mod values;

pub use self::fresh::{Generate, MAX_REVISIONS, Origin, Reference};
pub(crate) use self::group::tidy;
pub use self::judged::{Exemplars, JUDGED_BYTES, Judge};
pub(crate) use self::node::{Node, Read, is_plain_path};
pub use self::tools::{ExpectedCall, ExpectedCalls};
