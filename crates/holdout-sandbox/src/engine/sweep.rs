//! Finds containers and volumes by their labels and removes them: this run's own, and those of runs
//! that were killed.

use std::collections::{BTreeMap, HashMap};

use bollard::errors::Error;
use bollard::query_parameters::{
    ListContainersOptions, ListVolumesOptions, RemoveContainerOptions, RemoveVolumeOptions,
};
use futures_util::future::join_all;
use holdout_protocol::error::RunError;

use super::connection::{Engine, status};
use super::errors::failure;
use super::maker::{Liveness, Maker};

/// The label that gives the ID of its run on every container and volume.
pub(super) const RUN_LABEL: &str = "holdout.run";
/// The label that says which process made a container or a volume.
pub(super) const MAKER_LABEL: &str = "holdout.maker";

/// The IDs of the runs that had something in the engine, by what became of them.
#[derive(Default)]
pub struct Leftovers {
    /// The runs whose process had died, and whose containers and volumes were removed.
    pub removed: Vec<String>,
    /// The runs whose process is still running.
    pub live: Vec<String>,
    /// The runs of which that cannot be told: they were made on another machine, or have no label
    /// that says who made them.
    pub unknown: Vec<String>,
}

/// The containers and volumes that have a label.
struct Labelled {
    containers: Vec<Resource>,
    volumes: Vec<Resource>,
}

/// A container or a volume.
struct Resource {
    /// A container's ID, or a volume's name.
    id: String,
    labels: HashMap<String, String>,
}

impl Engine {
    /// Removes the containers and volumes of every run whose process has certainly died.
    pub async fn remove_dead_runs(&self) -> Result<Leftovers, RunError> {
        let failed = |error: Error| failure("remove what a killed run left", &error);
        let labelled = self.labelled(RUN_LABEL.to_owned()).await.map_err(failed)?;
        let makers = labelled.makers_by_run();
        let here = Maker::of_this_process(self).await;

        let mut leftovers = Leftovers::default();
        for (run_id, maker) in makers {
            let liveness = match maker {
                Some(maker) => maker.liveness(&here, self).await,
                None => Liveness::Unknown,
            };
            match liveness {
                Liveness::Dead => {
                    self.sweep(&run_id).await.map_err(failed)?;
                    leftovers.removed.push(run_id);
                }
                Liveness::Alive => leftovers.live.push(run_id),
                Liveness::Unknown => leftovers.unknown.push(run_id),
            }
        }
        Ok(leftovers)
    }

    /// Removes a run's containers, and then the volumes that they used. Gives how many of both it
    /// found.
    pub(super) async fn sweep(&self, run_id: &str) -> Result<usize, Error> {
        let found = self.labelled(format!("{RUN_LABEL}={run_id}")).await?;
        let removals: Vec<_> = found
            .containers
            .iter()
            .map(|container| self.remove_container(&container.id))
            .collect();
        for removal in join_all(removals).await {
            ok_if_gone(removal)?;
        }
        for volume in &found.volumes {
            ok_if_gone(self.remove_volume(&volume.id).await)?;
        }
        Ok(found.containers.len() + found.volumes.len())
    }

    /// Removes a container, and kills it first if it is running.
    pub(super) async fn remove_container(&self, id: &str) -> Result<(), Error> {
        let options = RemoveContainerOptions {
            force: true,
            v: true,
            link: false,
        };
        self.request(self.docker.remove_container(id, Some(options)))
            .await
    }

    async fn remove_volume(&self, name: &str) -> Result<(), Error> {
        self.request(self.docker.remove_volume(name, None::<RemoveVolumeOptions>))
            .await
    }

    /// Lists all that has a label, which is given as `NAME` or as `NAME=VALUE`.
    async fn labelled(&self, label: String) -> Result<Labelled, Error> {
        let filters = Some(HashMap::from([("label".to_owned(), vec![label])]));
        let options = ListContainersOptions {
            all: true,
            filters: filters.clone(),
            ..ListContainersOptions::default()
        };
        let listed_containers = self
            .request(self.docker.list_containers(Some(options)))
            .await?;
        let options = ListVolumesOptions { filters };
        let listed_volumes = self
            .request(self.docker.list_volumes(Some(options)))
            .await?;

        let mut containers = Vec::new();
        for container in listed_containers {
            if let (Some(id), Some(labels)) = (container.id, container.labels) {
                containers.push(Resource { id, labels });
            }
        }
        let mut volumes = Vec::new();
        for volume in listed_volumes.volumes.unwrap_or_default() {
            volumes.push(Resource {
                id: volume.name,
                labels: volume.labels,
            });
        }
        Ok(Labelled {
            containers,
            volumes,
        })
    }
}

impl Labelled {
    /// Gives the maker of each run, or `None` for a run whose label is missing or cannot be read.
    fn makers_by_run(self) -> BTreeMap<String, Option<Maker>> {
        let mut makers = BTreeMap::new();
        for Resource { mut labels, .. } in self.containers.into_iter().chain(self.volumes) {
            let Some(run_id) = labels.remove(RUN_LABEL) else {
                continue;
            };
            let maker = labels
                .get(MAKER_LABEL)
                .and_then(|json| serde_json::from_str(json).ok());
            makers.insert(run_id, maker);
        }
        makers
    }
}

/// Counts a removal as done if the engine says that there was nothing to remove.
pub(super) fn ok_if_gone(removal: Result<(), Error>) -> Result<(), Error> {
    match removal {
        Err(error) if status(&error) == Some(404) => Ok(()),
        other => other,
    }
}
