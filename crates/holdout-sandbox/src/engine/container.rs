//! One container. Dropping it starts its removal, which kills whatever runs in it.

use std::io;
use std::io::{Read, Write};
use std::time::Duration;

use bollard::errors::Error;
use bollard::exec::StartExecResults;
use bollard::models::{ContainerInspectResponse, ExecConfig};
use bollard::query_parameters::{
    AttachContainerOptions, ContainerArchiveInfoOptions, DownloadFromContainerOptions,
    UploadToContainerOptions,
};
use futures_util::{StreamExt, TryStreamExt};
use holdout_protocol::error::RunError;
use tokio::time::timeout;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::connection::status;
use super::errors::{StartError, UploadError, failure};
use super::streams::Streams;
use super::{Sandbox, bridge};

pub struct Container {
    sandbox: Sandbox,
    id: String,
}

/// How a container ended, in the engine's words.
pub struct Exit {
    pub code: i64,
    pub out_of_memory: bool,
}

impl Container {
    pub(super) fn new(sandbox: Sandbox, id: String) -> Self {
        Self { sandbox, id }
    }

    /// Starts the container, whose command begins with `program`. It attaches first, so that no output is lost.
    pub async fn start(&self, program: &str) -> Result<Streams, StartError> {
        let options = AttachContainerOptions {
            stdin: true,
            stdout: true,
            stderr: true,
            stream: true,
            ..Default::default()
        };
        let attached = self
            .docker()
            .attach_container(&self.id, Some(options))
            .await;
        let attached = attached.map_err(|error| failure("attach to a container", &error))?;
        let (docker, id) = (self.docker().clone(), self.id.clone());
        let request = async move { docker.start_container(&id, None).await };
        let response = self.sandbox.tracked_response(request).await?;
        response.map_err(|error| StartError::of(&error, program))?;
        Ok(Streams::new(attached.input, attached.output))
    }

    pub async fn wait(&self) -> Result<Exit, RunError> {
        const ACTION: &str = "report how a container ended";
        // This says only that the wait is over. The exit code, and the lack of memory, come from inspecting.
        match self.docker().wait_container(&self.id, None).next().await {
            Some(Ok(_) | Err(Error::DockerContainerWaitError { .. })) | None => {}
            Some(Err(error)) => return Err(failure(ACTION, &error)),
        }
        self.exit()
            .await?
            .ok_or_else(|| failure(ACTION, &io::Error::other("it is still running")))
    }

    /// `None` while the container runs.
    pub async fn exit(&self) -> Result<Option<Exit>, RunError> {
        let state = self.inspect().await?.state.unwrap_or_default();
        let code = state.exit_code.filter(|_| state.running == Some(false));
        Ok(code.map(|code| Exit {
            code,
            out_of_memory: state.oom_killed == Some(true),
        }))
    }

    pub(super) async fn inspect(&self) -> Result<ContainerInspectResponse, RunError> {
        let inspected = self
            .sandbox
            .engine
            .request(self.docker().inspect_container(&self.id, None))
            .await;
        inspected.map_err(|error| failure("inspect a container", &error))
    }

    /// Starts another process in the running container. The ID is for [`Self::exec_exit`].
    pub async fn exec(
        &self,
        command: Vec<String>,
        env: Vec<String>,
        folder: &str,
    ) -> Result<(String, Streams), RunError> {
        let config = ExecConfig {
            cmd: Some(command),
            env: Some(env),
            working_dir: Some(folder.to_owned()),
            attach_stdin: Some(true),
            attach_stdout: Some(true),
            attach_stderr: Some(true),
            ..ExecConfig::default()
        };
        let failed = |error: Error| failure("start a command", &error);
        let id = self
            .sandbox
            .engine
            .request(self.docker().create_exec(&self.id, config))
            .await
            .map_err(failed)?
            .id;
        match self.docker().start_exec(&id, None).await.map_err(failed)? {
            StartExecResults::Attached { output, input } => Ok((id, Streams::new(input, output))),
            StartExecResults::Detached => {
                Err(RunError::bug("a command was started without its streams"))
            }
        }
    }

    /// Waits for the exit code, as a process can close its output and go on.
    pub async fn exec_exit(&self, id: &str) -> Result<i64, RunError> {
        loop {
            let state = self
                .docker()
                .inspect_exec(id)
                .await
                .map_err(|error| failure("inspect a command", &error))?;
            if let Some(code) = state.exit_code.filter(|_| state.running == Some(false)) {
                return Ok(code);
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    /// Unpacks a tar archive at the root. Below the root, the engine would refuse links that point upwards.
    pub async fn upload(
        &self,
        write: impl FnOnce(&mut dyn Write) -> Result<(), RunError> + Send + 'static,
    ) -> Result<(), UploadError> {
        let options = UploadToContainerOptions {
            path: "/".to_owned(),
            ..Default::default()
        };
        let response = bridge::upload(write, async |body| {
            let (docker, stalled) = (
                self.sandbox.engine.patient(),
                body.stalled(self.sandbox.engine.patience),
            );
            let response = tokio::select! {
                response = docker.upload_to_container(&self.id, Some(options), bollard::body_stream(body)) => response,
                () = stalled => Err(Error::RequestTimeoutError),
            };
            Ok(response)
        });
        response.await?.map_err(|error| UploadError::of(&error))
    }

    /// Gives `read` a tar archive of a folder.
    pub async fn download<T: Send + 'static>(
        &self,
        folder: &str,
        read: impl FnOnce(&mut dyn Read) -> io::Result<T> + Send + 'static,
    ) -> Result<T, RunError> {
        let options = DownloadFromContainerOptions {
            path: folder.to_owned(),
        };
        let (sender, mut receiver) = tokio::sync::mpsc::channel(8);
        let chunks = futures_util::stream::poll_fn(move |context| receiver.poll_recv(context));
        let mut reader =
            io::BufReader::with_capacity(256 * 1024, SyncIoBridge::new(StreamReader::new(chunks)));
        // The stream stays with this future, so that cancelling it lets go of the engine's lock on the container.
        let forwarding = async move {
            let mut stream = std::pin::pin!(
                self.docker()
                    .download_from_container(&self.id, Some(options))
                    .map_err(io::Error::other)
            );
            let stalled = || Some(Err(io::ErrorKind::TimedOut.into()));
            while let Some(chunk) = timeout(self.sandbox.engine.patience, stream.next())
                .await
                .unwrap_or_else(|_| stalled())
            {
                let is_last = chunk.is_err();
                if sender.send(chunk).await.is_err() || is_last {
                    break;
                }
            }
        };
        let reading = bridge::blocking(move || {
            read(&mut reader).map_err(|error| failure("read the copy back", &error))
        });
        tokio::join!(forwarding, reading).1
    }

    pub async fn has_path(&self, path: String) -> Result<bool, RunError> {
        match self
            .docker()
            .get_container_archive_info(&self.id, Some(ContainerArchiveInfoOptions { path }))
            .await
        {
            Ok(_) => Ok(true),
            Err(error) if status(&error) == Some(404) => Ok(false),
            Err(error) => Err(failure("look into the copy", &error)),
        }
    }

    fn docker(&self) -> &bollard::Docker {
        &self.sandbox.engine.docker
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        self.sandbox.start_removal(std::mem::take(&mut self.id));
    }
}
