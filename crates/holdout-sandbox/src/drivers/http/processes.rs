//! Starts the service and its side containers' programs, and gives each case the state that the
//! plan's isolation promises.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use holdout_protocol::http::{Request, Service, Variables};
use holdout_protocol::question::{SNAPSHOT, WORKSPACE};
use holdout_protocol::text::{ForeignText, quoted};
use tokio::time::{sleep, timeout};

use super::stubs::Stubs;
use super::{client, parts};
use crate::native::{Link, Process};
use crate::workspace::{KILLED, Workspace};

const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// A command is tried less often than a port, because each try starts a process.
const COMMAND_POLL_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct Processes {
    workspace: Arc<Workspace>,
    pub(super) service: Arc<Service>,
    /// The service's own container.
    pub(super) main: Program,
    sides: Vec<Program>,
    state: State,
}

/// One container, and the program that it is there for.
pub(super) struct Program {
    pub(super) link: Link,
    /// How a sentence calls it, such as "The service".
    name: String,
    folder: String,
    /// The folders that it can write to.
    writable: Vec<String>,
    /// It is `None` until the program has been started.
    running: Option<Process>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Only the side containers' programs run.
    Open,
    /// The service runs, and has had no case since its start or its last reset.
    Fresh,
    Used,
    /// All has to start anew, whatever the isolation.
    Stale,
}

/// Why a program did not become ready.
pub(super) struct StartFailure {
    /// A sentence of the host's.
    pub(super) words: String,
    pub(super) log: ForeignText,
}

type Started = Result<(), StartFailure>;

impl Processes {
    /// `links` has that of the service's container first.
    pub(super) fn new(workspace: Arc<Workspace>, service: Arc<Service>, links: Vec<Link>) -> Self {
        let profiles = parts::pod(&workspace);
        let main = Program {
            link: links[0].clone(),
            name: "The service".to_owned(),
            folder: WORKSPACE.to_owned(),
            writable: profiles.main.writable_folders(),
            running: None,
        };
        let mut sides = Vec::new();
        for (index, profile) in profiles.sidecars.iter().enumerate() {
            sides.push(Program {
                link: links[index + 1].clone(),
                name: format!("The side container {}", quoted(&service.sides[index].name)),
                folder: profile.image.folder.clone(),
                writable: profile.writable_folders(),
                running: None,
            });
        }
        Self {
            workspace,
            service,
            main,
            sides,
            state: State::Open,
        }
    }

    /// Opens the stubs' ports, and starts the side containers' programs.
    pub(super) async fn open(&mut self) -> Started {
        let limit = self.workspace.sandbox.engine().patience();
        for program in self.programs() {
            if timeout(limit, program.link.greeted()).await != Ok(true) {
                return Err(program.failure("has no working supervisor"));
            }
        }
        for stub in &self.service.stubs {
            let listening = self.main.link.listen(stub.port);
            let what = format!("listening for the stub {}", quoted(&stub.name));
            self.main.finish(listening, &what, limit).await?;
        }
        self.start_sides().await
    }

    /// Gets the service ready for a case. With `keeps_state`, it stays as the last case left it.
    pub(super) async fn prepare(&mut self, keeps_state: bool) -> Started {
        let service = Arc::clone(&self.service);
        let link = self.main.link.clone();
        let stubs = Stubs::between_cases(&service, &link);
        tokio::select! {
            prepared = self.bring_up(keeps_state) => prepared,
            never = stubs.serve() => match never {},
        }
    }

    /// Sees to it that the next case meets nothing of the earlier ones.
    pub(super) fn forget_state(&mut self) {
        if self.state == State::Used && !self.service.has_reset() {
            self.state = State::Stale;
        }
    }

    pub(super) fn begin_case(&mut self) {
        self.state = State::Used;
        for program in self.programs() {
            program.link.take_log();
        }
    }

    pub(super) fn failed_side(&self) -> Option<&Program> {
        self.sides.iter().find(|side| side.has_ended())
    }

    /// Gives the service's container its own copy of the tree, if it is to have one.
    pub(super) async fn copy_tree(&self) -> Started {
        if !self.workspace.setting.is_writable {
            return Ok(());
        }
        let copying = self.main.link.copy(SNAPSHOT, WORKSPACE);
        let what = "copying the tree, which must fit in limits.tmp_mib,";
        let limit = self.service.ready_timeout;
        self.main.finish(copying, what, limit).await
    }

    async fn bring_up(&mut self, keeps_state: bool) -> Started {
        let is_whole = !self.programs().any(Program::has_ended);
        match self.state {
            State::Open => self.start_service().await?,
            State::Fresh if is_whole => return Ok(()),
            State::Used if is_whole && keeps_state => return Ok(()),
            State::Used if is_whole && self.service.has_reset() => {}
            State::Fresh | State::Used | State::Stale => {
                self.clear().await?;
                self.start_sides().await?;
                self.start_service().await?;
            }
        }
        // The first case gets a reset too, so that it meets the same data as any other.
        self.reset().await?;
        self.state = State::Fresh;
        Ok(())
    }

    async fn clear(&mut self) -> Started {
        let limit = self.service.ready_timeout;
        for program in std::iter::once(&mut self.main).chain(&mut self.sides) {
            program.running = None;
            let clearing = program.link.clear(&program.writable);
            program.finish(clearing, "tidying up", limit).await?;
            program.link.take_log();
        }
        Ok(())
    }

    async fn start_sides(&mut self) -> Started {
        let planned = self.workspace.sides();
        for (program, (side, image, _)) in self.sides.iter_mut().zip(&planned) {
            program.start(side.command.as_ref().unwrap_or(&image.command));
        }
        let limit = self.service.ready_timeout;
        let waits = self.sides.iter().zip(&self.service.sides);
        let waits: Vec<_> = waits
            .map(|(program, side)| async move {
                if let Some(port) = side.port {
                    let what = format!("did not listen on port {port}");
                    let opening = until_open(&program.link, port);
                    program.await_readiness(opening, &what, limit).await?;
                }
                if let Some(command) = &side.ready {
                    let succeeding = program.until_success(command);
                    let what = "did not pass its ready command";
                    program.await_readiness(succeeding, what, limit).await?;
                }
                Ok(())
            })
            .collect();
        try_join_all(waits).await.map(drop)
    }

    async fn start_service(&mut self) -> Started {
        let service = Arc::clone(&self.service);
        let limit = service.ready_timeout;
        self.copy_tree().await?;
        for command in &service.setup {
            let finished = self.main.run(command, limit).await;
            self.blaming_sides(finished).await?;
        }
        self.main.start(&service.command);

        let link = &self.main.link;
        let port = service.port;
        let what = format!("did not listen on port {port}");
        let opening = until_open(link, port);
        let mut ready = self.main.await_readiness(opening, &what, limit).await;
        if let (Ok(()), Some(path)) = (&ready, &service.ready) {
            let what = format!("did not answer {} with a status below 500", quoted(path));
            let answering = until_answered(link, port, path);
            ready = self.main.await_readiness(answering, &what, limit).await;
        }
        self.blaming_sides(ready).await
    }

    async fn reset(&self) -> Started {
        let limit = self.service.ready_timeout;
        let mut of_sides = Vec::new();
        for (program, side) in self.sides.iter().zip(&self.service.sides) {
            of_sides.extend(side.reset.as_ref().map(|it| program.run(it, limit)));
        }
        join_all(of_sides).await.into_iter().collect::<Started>()?;
        match &self.service.reset {
            Some(command) => self.main.run(command, limit).await,
            None => Ok(()),
        }
    }

    /// Replaces a failure of the service by that of a side container, which explains it.
    async fn blaming_sides(&self, outcome: Started) -> Started {
        match self.failed_side() {
            Some(side) => Err(side.failure(&side.ending().await)),
            None => outcome,
        }
    }

    fn programs(&self) -> impl Iterator<Item = &Program> {
        std::iter::once(&self.main).chain(&self.sides)
    }
}

impl Program {
    pub(super) fn has_ended(&self) -> bool {
        let has_ended = |process| self.link.has_ended(process);
        self.link.is_gone() || self.running.is_some_and(has_ended)
    }

    /// Waits for the program to end, and gives the words for how it did.
    pub(super) async fn ending(&self) -> String {
        match self.running {
            Some(process) => ending_in_words(self.link.ended(process).await),
            None => ending_in_words(None),
        }
    }

    /// Describes a failure. `how` completes a sentence that starts with the program's name.
    pub(super) fn failure(&self, how: &str) -> StartFailure {
        StartFailure {
            words: format!("{} {how}.", self.name),
            log: self.link.take_log(),
        }
    }

    fn start(&mut self, command: &[String]) {
        self.running = Some(self.link.run(&self.folder, command));
    }

    async fn run(&self, command: &[String], limit: Duration) -> Started {
        let process = self.link.run(&self.folder, command);
        let what = format!("its command {}", quoted(command.join(" ")));
        self.finish(process, &what, limit).await
    }

    async fn finish(&self, process: Process, what: &str, limit: Duration) -> Started {
        let how = match timeout(limit, self.link.ended(process)).await {
            Ok(Some(0)) => return Ok(()),
            Ok(exit) => ending_in_words(exit),
            Err(_elapsed) => format!("ran past the limit of {limit:?}"),
        };
        Err(self.failure(&format!("is not ready, because {what} {how}")))
    }

    /// Waits for `readiness`, unless the program ends first. `what` says what did not happen.
    async fn await_readiness(
        &self,
        readiness: impl Future<Output = ()>,
        what: &str,
        limit: Duration,
    ) -> Started {
        let how = tokio::select! {
            () = readiness => return Ok(()),
            ending = self.ending() => format!("{ending} before it was ready"),
            () = sleep(limit) => format!("{what} within {limit:?}"),
        };
        Err(self.failure(&how))
    }

    async fn until_success(&self, command: &[String]) {
        while self.link.ended(self.link.run(&self.folder, command)).await != Some(0) {
            sleep(COMMAND_POLL_INTERVAL).await;
        }
    }
}

impl StartFailure {
    /// Gives the sentence, and then the log.
    pub(super) fn text(&self) -> ForeignText {
        let mut text = ForeignText::new(format!("{}\n", self.words));
        text.append(&self.log);
        text
    }
}

async fn until_open(link: &Link, port: u16) {
    while link.ended(link.knock(port)).await != Some(0) {
        sleep(POLL_INTERVAL).await;
    }
}

async fn until_answered(link: &Link, port: u16, path: &str) {
    let request = Request {
        method: "GET".to_owned(),
        path: path.to_owned(),
        ..Request::default()
    };
    loop {
        if let Ok(request) = request.filled(&Variables::new(), port)
            && let Ok(response) = client::send(link, port, &request).await
            && response.status < 500
        {
            return;
        }
        sleep(POLL_INTERVAL).await;
    }
}

fn ending_in_words(exit: Option<i64>) -> String {
    match exit {
        Some(KILLED) => "was killed (as happens when memory runs out)".to_owned(),
        Some(code) => format!("exited with code {code}"),
        None => "ended with its container".to_owned(),
    }
}
