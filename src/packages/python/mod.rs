//! Python's packages.
//!
//! | file | its job |
//! |---|---|
//! | `read.rs` | reads the files that the plan names into one list |
//! | `requirements.rs`, `pyproject.rs` | read a requirements file, and a project's manifest |
//! | `sources.rs` | reads which indexes a manifest names |
//! | `uv.rs`, `poetry.rs`, `pylock.rs` | read each kind of lock |
//! | `choose.rs` | answers the resolver, and downloads what it has chosen |
//! | `index.rs` | reads an index's page about one package |
//! | `list.rs` | defines the list, which is also the resolver's job |

mod choose;
mod index;
mod list;
mod poetry;
mod pylock;
mod pyproject;
mod read;
mod requirements;
mod sources;
mod uv;

pub(super) use self::list::PythonList;
