//! Resolves and installs a project's dependencies, in locked-down containers that have none of its
//! tree.
//!
//! No container has a network or a login. The host fetches whatever they need. Their programs
//! are in `workers/packages`.
//!
//! | file | its job |
//! |---|---|
//! | `installer.rs` | starts the containers, and holds what was installed |
//! | `resolver.rs` | carries a resolver's questions to the host, and the answers back |
//! | `programs.rs` | lists the programs of each language |

mod installer;
mod programs;
mod resolver;

pub use self::installer::{Installed, Installer};
pub(crate) use self::programs::injected_code;
pub use self::resolver::Resolver;
