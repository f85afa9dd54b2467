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
        if profile.sidecars.iter().any(|one| one.side.is_some()) {
            return Box::pin(Self::start_on_one_network(sandbox, profile)).await;
        }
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

    /// Starts a pod whose side containers join the network of the main one, which has to exist
    /// before they are made and to run before they start.
    async fn start_on_one_network(
        sandbox: &Sandbox,
        profile: &PodProfile<'_>,
    ) -> Result<Self, StartError> {
        let main = sandbox.container(&profile.main).await?;
        let mut profiles = profile.sidecars.clone();
        for side in profiles.iter_mut().flat_map(|one| &mut one.side) {
            side.network_of = Some(main.id.clone());
        }
        let sidecars = try_join_all(profiles.iter().map(|one| sandbox.container(one))).await?;

        let main = Member::start(main, &profile.main).await?;
        let starts = sidecars
            .into_iter()
            .zip(&profiles)
            .map(|(container, profile)| Member::start(container, profile));
        let sidecars = try_join_all(starts).await?;
        Ok(Self { main, sidecars })
    }
}

impl Member {
    async fn start(container: Container, profile: &Profile<'_>) -> Result<Self, StartError> {
        let streams = container.start(&profile.command[0]).await?;
        Ok(Self { container, streams })
    }
}
