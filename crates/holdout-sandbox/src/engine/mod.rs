//! Images, volumes and containers on the Docker engine, and the removal of all that a run made.
//!
//! This is the only folder that talks to the engine. Besides that, it reads `/proc` to identify
//! this process, and Docker's configuration file for a registry login. Start with `profile.rs`,
//! which says who is trusted with what.
//!
//! | file | its job |
//! |---|---|
//! | `profile.rs` | declares the lock-down of a container |
//! | `confirm.rs` | compares what the engine reports for a container with what was declared |
//! | `connection.rs` | connects to the engine, and checks that it can enforce the lock-down |
//! | `sandbox.rs` | makes one run's volumes and containers, and cleans them up |
//! | `pod.rs`, `container.rs`, `volume.rs` | the things that a run makes |
//! | `streams.rs` | carries the input and output of a process in a container |
//! | `bridge.rs` | joins blocking code, such as a tar writer, to the engine's streams |
//! | `image.rs`, `registry.rs` | find, load, build and pull images |
//! | `tracker.rs` | keeps requests going after their caller is cancelled, removals included |
//! | `sweep.rs`, `maker.rs` | remove a run's things by label, and tell which runs have died |
//! | `errors.rs`, `retries.rs` | describe the engine's failures, and repeat a step after one |

mod bridge;
mod confirm;
mod connection;
mod container;
mod errors;
mod image;
mod maker;
mod pod;
mod profile;
mod registry;
mod retries;
mod sandbox;
mod streams;
mod sweep;
mod tracker;
mod volume;

pub use self::bridge::blocking;
pub use self::connection::{Engine, EngineChoice};
pub use self::container::Container;
pub use self::errors::{StartError, UploadError};
pub use self::image::{Image, tagged};
pub use self::pod::{Member, Pod, PodProfile};
pub use self::profile::{DependencyMount, Profile, SideProfile, USER_ID};
pub(crate) use self::profile::{NATIVE_WORKER, SHARED};
pub use self::registry::Login;
pub use self::retries::{Retries, retried};
pub use self::sandbox::{EngineClean, Sandbox};
pub use self::streams::{Chunk, Streams};
pub use self::volume::Volume;
