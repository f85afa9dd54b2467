//! One container: starts it, runs commands in it, and copies files in and out.

use std::io;
use std::io::{Read, Write};
use std::pin::pin;
use std::time::Duration;

use bollard::Docker;
use bollard::errors::Error;
use bollard::exec::StartExecResults;
use bollard::models::{ContainerInspectResponse, ExecConfig};
use bollard::query_parameters::{
    AttachContainerOptions, ContainerArchiveInfoOptions, DownloadFromContainerOptions,
    UploadToContainerOptions,
};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use holdout_protocol::error::RunError;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::bridge::{self, BUFFER_BYTES, QUEUED_CHUNKS};
use super::connection::{Engine, status};
use super::errors::{StartError, UploadError, failure};
use super::streams::Streams;
use super::tracker::RequestTracker;

const EXEC_POLL_INTERVAL: Duration = Duration::from_millis(5);
/// The exit code after SIGKILL, which only the kernel sends to a container that holdout still waits
/// for. The workers end with it too, if the kernel has killed their child for lack of memory.
const EXIT_OF_KILLED: i64 = 137;

/// A container in the engine. Dropping it starts its removal, which kills whatever runs in it.
pub struct Container {
    tracker: RequestTracker,
    pub(super) id: String,
}

/// How a container ended, as the engine reports it.
pub struct Exit {
    pub code: i64,
    pub out_of_memory: bool,
}

impl Container {
    pub(super) fn new(tracker: RequestTracker, id: String) -> Self {
        Self { tracker, id }
    }

    /// Starts the container, whose command begins with `program`. It attaches first, so that no
    /// output is lost.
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
            .await
            .map_err(|error| failure("attach to a container", &error))?;

        let docker = self.docker().clone();
        let id = self.id.clone();
        let request = async move { docker.start_container(&id, None).await };
        let response = self.tracker.send_raw(request).await?;
        response.map_err(|error| StartError::of(&error, program))?;
        Ok(Streams::new(attached.input, attached.output))
    }

    /// Waits for the container to end, and gives how it did.
    pub async fn wait(&self) -> Result<Exit, RunError> {
        const ACTION: &str = "report how a container ended";
        // This response says only that the wait is over. The exit code, and whether memory ran out,
        // come from inspecting the container.
        match self.docker().wait_container(&self.id, None).next().await {
            Some(Ok(_) | Err(Error::DockerContainerWaitError { .. })) | None => {}
            Some(Err(error)) => return Err(failure(ACTION, &error)),
        }
        self.exit()
            .await?
            .ok_or_else(|| failure(ACTION, &io::Error::other("it is still running")))
    }

    /// Gives how the container ended, or `None` while it runs.
    pub async fn exit(&self) -> Result<Option<Exit>, RunError> {
        let state = self.inspect().await?.state.unwrap_or_default();
        if state.running != Some(false) {
            return Ok(None);
        }
        Ok(state.exit_code.map(|code| Exit {
            code,
            // With cgroup v2, the engine may miss the kernel's event, and then only the code tells.
            out_of_memory: state.oom_killed == Some(true) || code == EXIT_OF_KILLED,
        }))
    }

    /// Starts another process in the running container. Gives its ID, for [`Self::exec_exit`], and
    /// its streams.
    pub(crate) async fn exec(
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
        let request = self.docker().create_exec(&self.id, config);
        let id = self.engine().request(request).await.map_err(failed)?.id;
        match self.docker().start_exec(&id, None).await.map_err(failed)? {
            StartExecResults::Attached { output, input } => Ok((id, Streams::new(input, output))),
            StartExecResults::Detached => {
                Err(RunError::bug("a command was started without its streams"))
            }
        }
    }

    /// Waits for the exit code of a process that [`Self::exec`] started. The end of its output is
    /// not enough, because a process can close its output and go on.
    pub(crate) async fn exec_exit(&self, id: &str) -> Result<i64, RunError> {
        loop {
            let state = self
                .docker()
                .inspect_exec(id)
                .await
                .map_err(|error| failure("inspect a command", &error))?;
            if state.running == Some(false)
                && let Some(code) = state.exit_code
            {
                return Ok(code);
            }
            sleep(EXEC_POLL_INTERVAL).await;
        }
    }

    /// Unpacks the tar archive that `write` makes at the container's root. In any other folder, the
    /// engine would refuse links that point upwards.
    pub async fn upload(
        &self,
        write: impl FnOnce(&mut dyn Write) -> Result<(), RunError> + Send + 'static,
    ) -> Result<(), UploadError> {
        let response =
            bridge::upload(write, async |body| Ok(self.send_archive(body).await)).await?;
        response.map_err(|error| UploadError::of(&error))
    }

    /// Streams a tar archive of a file or a folder to `read`, which runs on a blocking thread, and
    /// gives its result.
    pub async fn download<T: Send + 'static>(
        &self,
        path: &str,
        read: impl FnOnce(&mut dyn Read) -> io::Result<T> + Send + 'static,
    ) -> Result<T, RunError> {
        let (sender, mut receiver) = mpsc::channel(QUEUED_CHUNKS);
        let chunks = stream::poll_fn(move |context| receiver.poll_recv(context));
        let blocking_reader = SyncIoBridge::new(StreamReader::new(chunks));
        let mut reader = io::BufReader::with_capacity(BUFFER_BYTES, blocking_reader);

        // The engine's stream stays with this future and not with the thread, so that cancelling
        // the download lets go of the engine's lock on the container.
        let forwarding = self.forward_archive(path, sender);
        let reading = bridge::blocking(move || {
            read(&mut reader).map_err(|error| failure("read the copy back", &error))
        });
        let ((), result) = tokio::join!(forwarding, reading);
        result
    }

    /// Asks the engine whether the container has anything at this path.
    pub async fn has_path(&self, path: String) -> Result<bool, RunError> {
        let options = ContainerArchiveInfoOptions { path };
        let info = self
            .docker()
            .get_container_archive_info(&self.id, Some(options))
            .await;
        match info {
            Ok(_) => Ok(true),
            Err(error) if status(&error) == Some(404) => Ok(false),
            Err(error) => Err(failure("look into the copy", &error)),
        }
    }

    pub(super) async fn inspect(&self) -> Result<ContainerInspectResponse, RunError> {
        let request = self.docker().inspect_container(&self.id, None);
        let response = self.engine().request(request).await;
        response.map_err(|error| failure("inspect a container", &error))
    }

    /// Sends an archive, which may take any time as long as the engine keeps reading it.
    async fn send_archive(&self, body: bridge::Body) -> Result<(), Error> {
        let options = UploadToContainerOptions {
            path: "/".to_owned(),
            ..Default::default()
        };
        let docker = self.engine().slow_request_client();
        let stalled = body.stalled(self.engine().patience);
        let uploaded =
            docker.upload_to_container(&self.id, Some(options), bollard::body_stream(body));
        tokio::select! {
            response = uploaded => response,
            () = stalled => Err(Error::RequestTimeoutError),
        }
    }

    /// Passes the engine's archive of `path` on to `sender`, until it ends, fails or is not read
    /// any more.
    async fn forward_archive(&self, path: &str, sender: mpsc::Sender<io::Result<Bytes>>) {
        let options = DownloadFromContainerOptions {
            path: path.to_owned(),
        };
        let mut archive = pin!(
            self.docker()
                .download_from_container(&self.id, Some(options))
        );
        loop {
            let chunk = match timeout(self.engine().patience, archive.next()).await {
                Ok(Some(chunk)) => chunk.map_err(io::Error::other),
                Ok(None) => return,
                Err(_) => Err(io::ErrorKind::TimedOut.into()),
            };
            let has_failed = chunk.is_err();
            let is_reader_gone = sender.send(chunk).await.is_err();
            if has_failed || is_reader_gone {
                return;
            }
        }
    }

    fn engine(&self) -> &Engine {
        &self.tracker.engine
    }

    fn docker(&self) -> &Docker {
        &self.engine().docker
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        self.tracker.start_removal(std::mem::take(&mut self.id));
    }
}
