//! A project's dependencies: reads which packages a tree needs, and fetches them.
//!
//! This folder may touch the network and the cache folder, and asks a resolver's container which
//! files to take. A tree may be the candidate's, so its files are read as data, and nothing of it
//! or of a package is run here. It sees no case.
//!
//! From the top down:
//!
//! | module | its job |
//! |---|---|
//! | `list` | reads a tree's list of packages, and has it resolved, in either language |
//! | `python`, `node` | know each language's locks, manifests and sources |
//! | `choice` | defines what a list resolves to, and talks to a resolver |
//! | `origins` | records where each package comes from |
//! | `downloads` | checks each file against its hash, and keeps the cache |
//! | `registry` | sends requests to sources, with their logins |
//! | `files`, `manifest` | read a tree's files |
//! | `source`, `errors` | define a source of packages, and the errors of all of these |

mod choice;
mod downloads;
mod errors;
mod files;
mod list;
mod manifest;
mod node;
mod origins;
mod python;
mod registry;
mod source;

pub(crate) use self::choice::Choice;
pub(crate) use self::downloads::{Downloads, PackageAccess};
pub(crate) use self::list::{PackageList, changed_list_files};
pub(crate) use self::manifest::read_manifest;
pub(crate) use self::node::{WorkspacePackage, workspace_packages};
pub(crate) use self::origins::Origins;
pub(crate) use self::registry::passwords_in;

#[cfg(test)]
mod tests;
