//! Lanes: containers that are asked one case at a time. The workers that answer are in `workers/`.
//!
//! The workers keep honest code's cases apart and report what it did. They are no defence: they share a container
//! with the candidate, so all that they say is checked here as if the candidate had said it.

mod frames;
mod held_replies;
pub mod line_ends;
mod marked_stream;
mod mutant_selector;
mod tool_calls;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use holdout_protocol::answer::{Answer, Exchange, NoAnswer, Observation};
use holdout_protocol::digest::{Digest, nonce};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::{Question, Target, Visibility, WORKSPACE};
use holdout_protocol::setting::{Isolation, Runtime, Setting};
use holdout_protocol::text::{ForeignText, quoted};

pub use self::marked_stream::MarkedStream;
pub use self::mutant_selector::MutantChoice;
use self::mutant_selector::MutantSelector;
use self::tool_calls::{Chooser, ToolCallRecorder};
use crate::clock;
use crate::engine::{Chunk, Container, Image, Profile, Sandbox, Streams, Volume, retried};

/// A tree in a volume, with the image that runs it.
#[derive(Clone)]
pub struct Workspace {
    pub sandbox: Sandbox,
    pub image: Image,
    pub volume: Volume,
    pub setting: Setting,
    /// No case outlasts this.
    pub budget: Duration,
    /// The words of the plan's commands that name files in the tree.
    pub command_files: BTreeSet<String>,
}

/// One container of one subject.
pub struct Worker {
    pub(crate) workspace: Arc<Workspace>,
    pub(crate) container: Container,
    pub(crate) streams: Streams,
    pub(crate) keeps_output: bool,
    /// That of the first case that it was sent. It is never sent one of the other kind.
    pub(crate) visibility: Option<Visibility>,
    pub(crate) is_spent: bool,
    /// The module that its process has loaded. Each has a process of its own, so none can mend or break another.
    pub(crate) loaded: Option<(String, EntryPoint)>,
    /// Which entry point to load and to ask.
    pub entry: EntryPoint,
    /// Whether the module that it loaded last is a package with an entry point for each of `import` and `require`.
    pub has_two_entries: bool,
    /// That of the case in hand, until its first frame takes it.
    pub(crate) nonce: Option<String>,
    /// It outlives an `ask` that fails or is dropped, so that the calls that were seen can still be recorded.
    pub(crate) pending_answer: Option<PendingAnswer>,
    pub mutant_selector: MutantSelector,
}

/// The second is the `require` entry point of a Node package that has another for `import`.
#[derive(Clone, Copy, PartialEq)]
pub enum EntryPoint {
    First,
    Second,
}

pub(crate) struct PendingAnswer {
    pub(crate) nonce: String,
    pub(crate) sent: Duration,
    pub(crate) call_recorder: Option<ToolCallRecorder>,
}

/// Targets that are loaded together.
pub struct Module {
    pub targets: Vec<Target>,
    pub timeout: Duration,
}

/// A container that only waits. A size-capped volume keeps its files for as long as one runs.
pub struct VolumeHolder {
    _held: (Container, Streams),
}

/// Why code did not load, from a lane that had been sent no case.
pub struct LoadError {
    /// The targets that cannot be asked.
    pub targets: Vec<Target>,
    pub text: ForeignText,
}

pub(crate) type AskResult = Result<Result<Answer, NoAnswer>, RunError>;

/// The exit code of a process that was killed.
pub const KILLED: i64 = 137;

impl Workspace {
    /// Without `keeps_output`, what the candidate prints need not leave the container.
    pub async fn worker(self: &Arc<Self>, keeps_output: bool) -> Result<Worker, RunError> {
        let command = match self.setting.runtime {
            Runtime::JsonRpc => crate::drivers::json_rpc::command(self.budget),
            Runtime::Command => vec!["sh".to_owned()],
            Runtime::Node | Runtime::Python => crate::drivers::functions::command(&self.setting, keeps_output),
        };
        let lifetime = (self.setting.runtime == Runtime::JsonRpc).then_some(self.budget);
        let env = self.env(&self.setting.env);
        let profile = Profile { lifetime, has_own_copy: self.setting.is_writable, ..self.profile(command, &env) };
        let (container, streams) = self.start(&profile).await?;
        let mut worker = Worker {
            workspace: Arc::clone(self),
            container,
            streams,
            keeps_output,
            visibility: None,
            is_spent: false,
            loaded: None,
            entry: EntryPoint::First,
            has_two_entries: false,
            nonce: None,
            pending_answer: None,
            mutant_selector: MutantSelector::default(),
        };
        if self.setting.runtime != Runtime::JsonRpc {
            worker.greet().await?;
        }
        Ok(worker)
    }

    /// Loads a module, or finds a command, in a container that has been sent no case, which is what makes its error
    /// fit for the public. `slot` keeps that container for the next module.
    pub async fn probe(
        self: &Arc<Self>,
        slot: &mut Option<Worker>,
        module: &Module,
    ) -> Result<Option<LoadError>, RunError> {
        let error = self.probe_entry(slot, module, EntryPoint::First).await?;
        if error.is_some() || !slot.as_ref().is_some_and(|worker| worker.has_two_entries) {
            return Ok(error);
        }
        let mut error = self.probe_entry(slot, module, EntryPoint::Second).await?;
        if let Some(error) = &mut error {
            let advice = "\nThis is the package's require entry point. To check only one, name its file as module.";
            error.text.push_keeping_end(advice.as_bytes());
        }
        Ok(error)
    }

    async fn probe_entry(
        self: &Arc<Self>,
        slot: &mut Option<Worker>,
        module: &Module,
        entry: EntryPoint,
    ) -> Result<Option<LoadError>, RunError> {
        let mut worker = match slot.take().filter(|worker| worker.visibility.is_none()) {
            Some(worker) => worker,
            None => self.worker(true).await?,
        };
        if !worker.unload().await? {
            worker = self.worker(true).await?;
        }
        worker.entry = entry;
        let mut text = ForeignText::default();
        let failed = match module.targets.first() {
            Some(Target::Command(words)) => {
                worker.find_command(words, &mut text).await?.then(|| module.targets.clone())
            }
            _ => worker.load_module(module, &mut text).await?,
        };
        *slot = Some(worker).filter(|worker| !worker.is_spent);
        Ok(failed.map(|targets| LoadError { targets, text }))
    }

    pub async fn volume_holder(&self) -> Result<VolumeHolder, RunError> {
        let mut workspace = self.clone();
        workspace.setting.is_writable = false;
        let Worker { container, streams, .. } = Arc::new(workspace).worker(false).await?;
        Ok(VolumeHolder { _held: (container, streams) })
    }

    /// Runs one command of a build or a suite on the writable tree. The inner error says why it has no exit code.
    pub async fn run(
        &self,
        command: &[String],
        lifetime: Duration,
        log: &mut ForeignText,
    ) -> Result<Result<i64, &'static str>, RunError> {
        let env = self.env(&self.setting.env);
        let profile = Profile { writable: true, lifetime: Some(lifetime), ..self.profile(command.to_vec(), &env) };
        let container = retried(|| self.sandbox.container(&profile)).await?;
        if line_ends::cannot_start(&container, &command[0]).await {
            return Ok(Err(line_ends::HAS_CRLF));
        }
        let mut streams = match started(&container, &command[0]).await {
            Err(error)
                if error.reason == Reason::BackendUnavailable
                    && command[0].contains('/')
                    && !command[0].starts_with('/') =>
            {
                return Ok(Err("is missing, or is not executable"));
            }
            started => started?,
        };
        let keep = |(Chunk::Stdout(bytes) | Chunk::Stderr(bytes))| {
            log.push_keeping_end(&bytes);
            None::<()>
        };
        streams.exchange(b"", true, keep).await?;
        let exit = container.wait().await?;
        if exit.code != 0
            && let Some(script) = line_ends::given_to_shell(&container, command).await
        {
            log.push_keeping_end(format!("\n{} {}.", quoted(script), line_ends::HAS_CRLF).as_bytes());
        }
        Ok(if exit.code != 0 && exit.out_of_memory { Err("ran out of memory") } else { Ok(exit.code) })
    }

    pub(crate) fn profile<'a>(&'a self, command: Vec<String>, env: &'a [(String, String)]) -> Profile<'a> {
        Profile {
            image: &self.image,
            command,
            env,
            limits: self.setting.limits,
            workspace: &self.volume,
            writable: false,
            has_own_copy: false,
            knows_localhost: self.setting.runtime != Runtime::JsonRpc,
            lifetime: None,
        }
    }

    async fn start(&self, profile: &Profile<'_>) -> Result<(Container, Streams), RunError> {
        let container = self.sandbox.container(profile).await?;
        started(&container, &profile.command[0]).await.map(|streams| (container, streams))
    }

    /// The image's own variables, then these, then the plan's. None comes from the host.
    pub(crate) fn env(&self, own: &[(String, String)]) -> Vec<(String, String)> {
        let system = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
        let path = format!("{}:/node_modules/.bin", self.image.variable("PATH").unwrap_or(system));
        let mut fixed = vec![
            ("PATH", &*path),
            ("HOME", "/tmp"),
            ("TMPDIR", "/tmp"),
            ("LANG", "C.UTF-8"),
            ("TZ", "UTC"),
            ("PYTHONHASHSEED", "0"),
        ];
        // A command runs outside the tree, where `python3 -m` would find only a copy that the image has.
        let theirs = self.image.variable("PYTHONPATH").map(|path| format!(":{path}")).unwrap_or_default();
        let python_path = format!("{WORKSPACE}:{WORKSPACE}/src{theirs}");
        fixed.extend((self.setting.runtime == Runtime::Command).then_some(("PYTHONPATH", &*python_path)));
        let fixed = fixed.into_iter().filter(|(name, _)| own.iter().all(|(given, _)| given != name));
        fixed.map(|(name, value)| (name.to_owned(), value.to_owned())).chain(own.iter().cloned()).collect()
    }
}

pub(crate) async fn started(container: &Container, program: &str) -> Result<Streams, RunError> {
    container.start().await.map_err(|error| match error.cause.contains("exec: \"") {
        true => RunError::new(
            Reason::BackendUnavailable,
            format!("The image has no program {} that a user other than root can run.", quoted(program)),
            "Pin an image that has it on its PATH.",
        ),
        false => error,
    })
}

/// Of all the code that holdout puts into containers.
pub fn workers_digest(setting: &Setting) -> Digest {
    let worker = match setting.runtime {
        Runtime::JsonRpc => crate::drivers::json_rpc::command(Duration::ZERO),
        Runtime::Command => vec![crate::drivers::WRAPPER.to_owned()],
        Runtime::Node | Runtime::Python => crate::drivers::functions::command(setting, true),
    };
    Digest::of_parts(
        worker.iter().map(String::as_str).chain([crate::canary::SCRIPT]).map(|part| Digest::of(part.as_bytes()).0),
    )
}

impl Worker {
    /// Whether the lane must be replaced before another question.
    pub fn is_spent(&self) -> bool {
        self.is_spent
    }

    /// Loads the module, so that a case's time is not spent on that. Gives whether the lane is ready.
    pub async fn prepare(&mut self, module: &Module, output: &mut ForeignText) -> Result<bool, RunError> {
        let has_nothing_to_load = matches!(self.workspace.setting.runtime, Runtime::JsonRpc | Runtime::Command);
        // A shared process has both of a package's entry points.
        let is_shared = self.workspace.setting.isolation == Isolation::Shared;
        let is_loaded = self.loaded.as_ref().is_some_and(|(name, entry)| {
            Some(name.as_str()) == module.targets.first().map(Target::module) && (is_shared || *entry == self.entry)
        });
        if has_nothing_to_load || is_loaded {
            return Ok(true);
        }
        Ok(self.unload().await? && self.load_module(module, output).await?.is_none() && !self.is_spent)
    }

    /// Asks once. Whatever happens, the question is never sent again.
    pub async fn ask(&mut self, question: &Question, choose: Chooser) -> Result<Observation, RunError> {
        let visibility = *self.visibility.get_or_insert(question.visibility);
        if visibility != question.visibility || self.is_spent {
            return Err(RunError::bug("a container was about to get a case that it must not get"));
        }
        self.is_spent = self.workspace.setting.isolation == Isolation::Container;
        let (mut output, nonce, sent) = (ForeignText::default(), nonce()?, clock::now());
        let runtime = self.workspace.setting.runtime;
        let call_recorder = question
            .script
            .as_ref()
            .map(|script| ToolCallRecorder::new(script, choose(script, runtime), question.timeout, &nonce));
        self.nonce = Some(nonce.clone());
        self.pending_answer = Some(PendingAnswer { nonce, sent, call_recorder });
        let outcome = match runtime {
            Runtime::JsonRpc => self.ask_json_rpc(question, &mut output).await,
            Runtime::Command => self.ask_command(question, &mut output).await,
            Runtime::Node | Runtime::Python => self.ask_worker(question, &mut output).await,
        };
        let result = outcome.map_err(|error| match visibility {
            Visibility::Public => error,
            // The engine's message may quote what the container was sent.
            Visibility::Hidden => {
                RunError { cause: "The engine failed or went away while a case ran.".to_owned(), ..error }
            }
        })?;
        self.observed(result, output).ok_or_else(|| RunError::bug("an answer came with no case in hand"))
    }

    /// What was seen of a case with tools whose `ask` never ended.
    pub fn cut_short(&mut self) -> Option<Observation> {
        self.observed(Err(NoAnswer::CutShort), ForeignText::default()).filter(|seen| seen.calls.is_some())
    }

    fn observed(&mut self, result: Result<Answer, NoAnswer>, output: ForeignText) -> Option<Observation> {
        let PendingAnswer { nonce, sent, call_recorder } = self.pending_answer.take()?;
        // A process that ended while it read a reply has left the rest of that in the stream.
        self.is_spent |= call_recorder.is_some() && result.is_err();
        Some(Observation {
            visibility: self.visibility?,
            calls: call_recorder.map(|call_recorder| call_recorder.finish(result.is_ok())),
            exchange: Some(Exchange { nonce, sent, ended: clock::now() }),
            result,
            output,
            other_calls: None,
            recorded: None,
        })
    }

    pub(crate) fn take_nonce(&mut self) -> Result<String, RunError> {
        self.nonce.take().map_or_else(nonce, Ok)
    }

    /// For a container whose output has ended.
    async fn ending(&mut self) -> Result<NoAnswer, RunError> {
        self.is_spent = true;
        Ok(if self.container.wait().await?.out_of_memory { NoAnswer::OutOfMemory } else { NoAnswer::Crashed })
    }
}
