//! A pod: one or more containers that are checked, started and ended together.

use futures_util::future::try_join_all;

use super::{Container, Profile, Sandbox, StartError, Streams};

/// Running containers that belong together. Dropping the pod removes all of them.
pub struct Pod {
    /// The container to which the host sends its requests.
    pub main: Member,
    /// The containers that run beside the main one.
    pub sidecars: Vec<Member>,
}

/// A running container, with its standard streams.
pub struct Member {
    pub container: Container,
    pub streams: Streams,
}

/// The lock-down and the command of each container of a pod.
pub struct PodProfile<'a> {
    pub main: Profile<'a>,
    pub sidecars: Vec<Profile<'a>>,
}

impl<'a> PodProfile<'a> {
    pub fn of_one(main: Profile<'a>) -> Self {
        Self {
            main,
            sidecars: Vec::new(),
        }
    }
}

impl Pod {
    /// Starts every container of the pod, or leaves none.
    ///
    /// The engine confirms the lock-down of all of them before the first one starts, so no code
    /// runs in a pod that has an unconfirmed member.
    pub async fn start(sandbox: &Sandbox, profile: &PodProfile<'_>) -> Result<Self, StartError> {
        let creations = profile.sidecars.iter().map(|one| sandbox.container(one));
        let (main, sidecars) =
            tokio::try_join!(sandbox.container(&profile.main), try_join_all(creations))?;

        let starts = sidecars
            .into_iter()
            .zip(&profile.sidecars)
            .map(|(container, profile)| Member::start(container, profile));
        let (main, sidecars) =
            tokio::try_join!(Member::start(main, &profile.main), try_join_all(starts))?;
        Ok(Self { main, sidecars })
    }
}

impl Member {
    async fn start(container: Container, profile: &Profile<'_>) -> Result<Self, StartError> {
        let streams = container.start(&profile.command[0]).await?;
        Ok(Self { container, streams })
    }
}
