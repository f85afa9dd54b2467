//! Turns a work tree, a commit or a plain folder into a digest and a tar stream.
//!
//! This folder reads files and git's objects. It writes no file, and touches neither the engine nor
//! the network. The checkout is the candidate's, so its git configuration is only data: no filter,
//! hook or helper runs, `.git` is never copied, and no path is opened through a symbolic link.
//!
//! | file | its job |
//! |---|---|
//! | `tree.rs`, `entry.rs` | a set of files with their digests, and where to read each again |
//! | `checkout.rs`, `objects.rs` | open a git repository, and read objects that match their IDs |
//! | `work_tree.rs`, `git_paths.rs` | read the files that git lists in a work tree |
//! | `commit.rs`, `folder.rs` | read a commit's files, and a plain folder's |
//! | `disk.rs`, `beneath.rs` | read one file from the disk, without following a link |
//! | `archive.rs`, `read_back.rs` | write a tree as a tar archive, and read a copy back |
//! | `listing.rs` | looks paths up in a tree, and compares two trees |
//! | `against_commit.rs` | compares a work tree with a commit, allowing for what git converts |
//! | `unchanged.rs` | checks that a checkout is still what a run copied |
//! | `paths.rs`, `limits.rs`, `errors.rs` | what a snapshot may hold, and how it is refused |

mod against_commit;
mod archive;
mod beneath;
mod checkout;
mod commit;
mod disk;
mod entry;
mod errors;
mod folder;
mod git_paths;
mod limits;
mod listing;
mod objects;
mod paths;
mod read_back;
mod tree;
mod unchanged;
mod work_tree;

pub use self::archive::Uid;
pub use self::checkout::Checkout;
pub use self::listing::{Found, Listing};
pub use self::tree::{FileChange, Tree};
pub use self::unchanged::{SourceChange, SourceUnchanged};
