//! Node's packages.
//!
//! | file | its job |
//! |---|---|
//! | `read.rs` | reads the file that the plan names into a list |
//! | `npm.rs`, `pnpm.rs` | turn each kind of lock into a layout |
//! | `choose.rs` | answers the resolver, and downloads the packages |
//! | `manifest.rs` | reads what a `package.json` requires, and compares that with a lock |
//! | `registries.rs` | says which registry a package comes from |
//! | `layout.rs` | defines the list, and where each package and link goes |
//! | `workspaces.rs` | finds the packages of a monorepo |

mod choose;
mod layout;
mod manifest;
mod npm;
mod pnpm;
mod read;
mod registries;
mod workspaces;

pub(super) use self::layout::NodeList;
pub(crate) use self::workspaces::{WorkspacePackage, workspace_packages};
