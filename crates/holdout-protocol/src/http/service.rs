//! The service that a plan starts, with all that runs beside it.

use std::time::Duration;

use super::transcript::{Response, SentRequest};
use crate::setting::{ImageRef, Limits};

/// The key `service` of a plan.
pub struct Service {
    pub command: Vec<String>,
    pub port: u16,
    /// The path that is polled until it answers. Without one, the port only has to be open.
    pub ready: Option<String>,
    /// The time for each start and for each reset.
    pub ready_timeout: Duration,
    /// The commands that run before each start, such as a migration.
    pub setup: Vec<Vec<String>>,
    /// The command that restores the data before each case, while the service keeps running.
    pub reset: Option<Vec<String>>,
    pub sides: Vec<SideContainer>,
    pub stubs: Vec<Stub>,
}

/// A program that the service reaches on `localhost`, such as a database.
pub struct SideContainer {
    pub name: String,
    pub image: ImageRef,
    /// The command, in place of the image's own.
    pub command: Option<Vec<String>>,
    pub env: Vec<(String, String)>,
    /// The command that is run until it succeeds.
    pub ready: Option<Vec<String>>,
    /// The port that has to be open.
    pub port: Option<u16>,
    pub reset: Option<Vec<String>>,
    /// The ID of its user and its group. It is never that of root.
    pub user: u64,
    /// The folders in memory that it gets, besides the usual ones and its image's volumes.
    pub writable: Vec<String>,
    pub limits: Limits,
}

/// A port on which the host answers in the place of another service.
pub struct Stub {
    pub name: String,
    pub port: u16,
    /// The replies for any case, and for the time before a case.
    pub replies: Vec<StubReply>,
}

/// What a stub answers to certain calls.
#[derive(Clone, PartialEq)]
pub struct StubReply {
    pub stub: String,
    /// `None` fits any method.
    pub method: Option<String>,
    /// `None` fits any path. A path without a query fits any query.
    pub path: Option<String>,
    /// How many calls of one case the reply serves, or `None` for all.
    pub times: Option<usize>,
    pub response: Response,
}

impl Service {
    /// Tells whether commands restore the data, so that nothing has to start anew for a case.
    pub fn has_reset(&self) -> bool {
        self.reset.is_some() || self.sides.iter().any(|side| side.reset.is_some())
    }

    /// Lists the commands that run in the service's own container.
    pub fn commands(&self) -> impl Iterator<Item = &Vec<String>> {
        self.setup.iter().chain([&self.command]).chain(&self.reset)
    }
}

impl StubReply {
    pub fn fits(&self, stub: &str, call: &SentRequest) -> bool {
        let is_path = |path: &String| *path == call.target || path == call.path();
        self.stub == stub
            && self.method.as_ref().is_none_or(|it| *it == call.method)
            && self.path.as_ref().is_none_or(is_path)
    }
}
