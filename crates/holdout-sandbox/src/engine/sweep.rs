//! Removes a run's containers and volumes: this run's own, and those of runs that were killed.

use std::collections::{BTreeMap, HashMap};

use bollard::errors::Error;
use bollard::query_parameters::{
    ListContainersOptions, ListVolumesOptions, RemoveContainerOptions, RemoveVolumeOptions,
};
use holdout_protocol::error::RunError;

use super::connection::{Engine, status};
use super::errors::failure;
use super::maker::Maker;
use super::{MAKER_LABEL, RUN_LABEL};

/// The runs of others that have something in the engine, by their IDs.
#[derive(Default)]
pub struct Leftovers {
    pub removed: Vec<String>,
    pub live: Vec<String>,
    /// Made on another machine, or by a version that did not say who made them.
    pub unknown: Vec<String>,
}

/// A container's ID or a volume's name, with its labels.
type Thing = (String, HashMap<String, String>);

impl Engine {
    pub async fn remove_dead_runs(&self) -> Result<Leftovers, RunError> {
        let failed = |error: Error| failure("remove what a killed run left", &error);
        let (containers, volumes) = self.labelled(RUN_LABEL.to_owned()).await.map_err(failed)?;
        let makers = containers
            .into_iter()
            .chain(volumes)
            .filter_map(|(_, mut labels)| {
                let maker = labels
                    .get(MAKER_LABEL)
                    .and_then(|maker| serde_json::from_str::<Maker>(maker).ok());
                Some((labels.remove(RUN_LABEL)?, maker))
            });
        let (makers, here) = (makers.collect::<BTreeMap<_, _>>(), Maker::this(self).await);
        let mut leftovers = Leftovers::default();
        for (run, maker) in makers {
            match if let Some(maker) = maker {
                maker.has_died(&here, self).await
            } else {
                None
            } {
                Some(true) => {
                    self.sweep(&run).await.map_err(failed)?;
                    leftovers.removed.push(run);
                }
                Some(false) => leftovers.live.push(run),
                None => leftovers.unknown.push(run),
            }
        }
        Ok(leftovers)
    }

    /// Gives the number of things that it found.
    pub(super) async fn sweep(&self, run: &str) -> Result<usize, Error> {
        let (containers, volumes) = self.labelled(format!("{RUN_LABEL}={run}")).await?;
        let removals: Vec<_> = containers
            .iter()
            .map(|(id, _)| self.remove_container(id))
            .collect();
        futures_util::future::join_all(removals)
            .await
            .into_iter()
            .try_for_each(unless_gone)?;
        for (name, _) in &volumes {
            unless_gone(
                self.request(self.docker.remove_volume(name, None::<RemoveVolumeOptions>))
                    .await,
            )?;
        }
        Ok(containers.len() + volumes.len())
    }

    pub(super) async fn remove_container(&self, id: &str) -> Result<(), Error> {
        let options = RemoveContainerOptions {
            force: true,
            v: true,
            link: false,
        };
        self.request(self.docker.remove_container(id, Some(options)))
            .await
    }

    async fn labelled(&self, label: String) -> Result<(Vec<Thing>, Vec<Thing>), Error> {
        let filters = Some(HashMap::from([("label".to_owned(), vec![label])]));
        let options = ListContainersOptions {
            all: true,
            filters: filters.clone(),
            ..ListContainersOptions::default()
        };
        let containers = self
            .request(self.docker.list_containers(Some(options)))
            .await?;
        let volumes = self
            .request(
                self.docker
                    .list_volumes(Some(ListVolumesOptions { filters })),
            )
            .await?;
        Ok((
            containers
                .into_iter()
                .filter_map(|container| Some((container.id?, container.labels?)))
                .collect(),
            volumes
                .volumes
                .into_iter()
                .flatten()
                .map(|volume| (volume.name, volume.labels))
                .collect(),
        ))
    }
}

pub(super) fn unless_gone(removal: Result<(), Error>) -> Result<(), Error> {
    removal.or_else(|error| {
        if status(&error) == Some(404) {
            Ok(())
        } else {
            Err(error)
        }
    })
}
