//! Lanes: containers that are asked one case at a time. The workers that answer are in `workers/`.
//!
//! The workers keep honest code's cases apart and report what it did. They are no defence: they share a container
//! with the candidate, so all that they say is checked here as if the candidate had said it.

mod command;
mod frames;
mod json_rpc;
mod wire;
mod worker;

use std::collections::BTreeSet;
use std::time::Duration;

use crate::fault::{Fault, Reason};
use crate::question::{Answer, Exposure, Isolation, Lapse, Observation, Question, Runtime, Setting, Target, WORKSPACE};
use crate::sandbox::{Chunk, Container, Image, Profile, Sandbox, Streams, Volume};
use crate::text::{ForeignText, quoted};

/// A tree in a volume, with the image that runs it.
pub(crate) struct Subject {
    pub(crate) sandbox: Sandbox,
    pub(crate) image: Image,
    pub(crate) volume: Volume,
    pub(crate) setting: Setting,
    /// The words of the plan's commands that name files in the tree.
    pub(crate) command_files: BTreeSet<String>,
}

/// One container of one subject.
pub(crate) struct Lane<'a> {
    subject: &'a Subject,
    container: Container,
    streams: Streams,
    keeps_output: bool,
    /// That of the first case that it was sent. It is never sent one of the other kind.
    exposure: Option<Exposure>,
    is_spent: bool,
    /// The module that its process has loaded. Each has a process of its own, so none can mend or break another.
    loaded: Option<String>,
}

/// Targets that are loaded together.
pub(crate) struct Module {
    pub(crate) targets: Vec<Target>,
    pub(crate) timeout: Duration,
}

/// A container that only waits. A size-capped volume keeps its files for as long as one runs.
pub(crate) struct Keeper {
    _held: (Container, Streams),
}

/// Why code did not load, from a lane that had been sent no case.
pub(crate) struct LoadError {
    /// The targets that cannot be asked.
    pub(crate) targets: Vec<Target>,
    pub(crate) text: ForeignText,
}

type Outcome = Result<Result<Answer, Lapse>, Fault>;

impl Subject {
    /// Without `keeps_output`, what the candidate prints need not leave the container.
    pub(crate) async fn lane(&self, keeps_output: bool) -> Result<Lane<'_>, Fault> {
        let command = match self.setting.runtime {
            Runtime::JsonRpc => json_rpc::command(),
            Runtime::Command => vec!["sh".to_owned()],
            Runtime::Node | Runtime::Python => worker::command(&self.setting, keeps_output),
        };
        let (container, streams) = self.start(command, false).await?;
        let mut lane =
            Lane { subject: self, container, streams, keeps_output, exposure: None, is_spent: false, loaded: None };
        if self.setting.runtime != Runtime::JsonRpc {
            lane.greet().await?;
        }
        Ok(lane)
    }

    /// Loads a module, or finds a command, in a container that has been sent no case, which is what makes its error
    /// fit for the public. `slot` keeps that container for the next module.
    pub(crate) async fn probe<'a>(
        &'a self,
        slot: &mut Option<Lane<'a>>,
        module: &Module,
    ) -> Result<Option<LoadError>, Fault> {
        let mut lane = match slot.take().filter(|lane| lane.exposure.is_none()) {
            Some(lane) => lane,
            None => self.lane(true).await?,
        };
        if !lane.unload().await? {
            lane = self.lane(true).await?;
        }
        let mut text = ForeignText::default();
        let failed = match module.targets.first() {
            Some(Target::Command(words)) => lane.find_command(words, &mut text).await?.then(|| module.targets.clone()),
            _ => lane.load_module(module, &mut text).await?,
        };
        *slot = Some(lane).filter(|lane| !lane.is_spent);
        Ok(failed.map(|targets| LoadError { targets, text }))
    }

    pub(crate) async fn keeper(&self) -> Result<Keeper, Fault> {
        let Lane { container, streams, .. } = self.lane(false).await?;
        Ok(Keeper { _held: (container, streams) })
    }

    /// Runs one command of a build on the writable tree. The inner error says how it ended.
    pub(crate) async fn build(&self, command: &[String], log: &mut ForeignText) -> Result<Result<(), String>, Fault> {
        let (container, mut streams) = match self.start(command.to_vec(), true).await {
            Err(fault)
                if fault.reason == Reason::BackendUnavailable
                    && command[0].contains('/')
                    && !command[0].starts_with('/') =>
            {
                return Ok(Err("is missing, or is not executable".to_owned()));
            }
            started => started?,
        };
        let keep = |(Chunk::Stdout(bytes) | Chunk::Stderr(bytes))| {
            log.push_keeping_end(&bytes);
            None::<()>
        };
        streams.exchange(b"", true, keep).await?;
        let exit = container.wait().await?;
        Ok(match exit.code {
            0 => Ok(()),
            _ if exit.out_of_memory => Err("ran out of memory".to_owned()),
            code => Err(format!("exited with code {code}")),
        })
    }

    async fn start(&self, command: Vec<String>, writable: bool) -> Result<(Container, Streams), Fault> {
        let program = quoted(&command[0]);
        let profile = Profile {
            image: &self.image,
            command,
            env: &self.env(),
            limits: self.setting.limits,
            workspace: &self.volume,
            writable,
            knows_localhost: self.setting.runtime != Runtime::JsonRpc,
        };
        let container = self.sandbox.container(&profile).await?;
        let streams = container.start().await.map_err(|fault| match fault.cause.contains("exec: \"") {
            true => Fault::new(
                Reason::BackendUnavailable,
                format!("The image has no program {program} that a user other than root can run."),
                "Pin an image that has it on its PATH.",
            ),
            false => fault,
        })?;
        Ok((container, streams))
    }

    /// The image's own variables, then these, then the plan's. None comes from the host.
    fn env(&self) -> Vec<(String, String)> {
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
        let own = &self.setting.env;
        let fixed = fixed.into_iter().filter(|(name, _)| own.iter().all(|(given, _)| given != name));
        fixed.map(|(name, value)| (name.to_owned(), value.to_owned())).chain(own.iter().cloned()).collect()
    }
}

impl Lane<'_> {
    /// Whether the lane must be replaced before another question.
    pub(crate) fn is_spent(&self) -> bool {
        self.is_spent
    }

    /// Loads the module, so that a case's time is not spent on that. Gives whether the lane is ready.
    pub(crate) async fn prepare(&mut self, module: &Module, output: &mut ForeignText) -> Result<bool, Fault> {
        let has_nothing_to_load = matches!(self.subject.setting.runtime, Runtime::JsonRpc | Runtime::Command);
        if has_nothing_to_load || self.loaded.as_deref() == module.targets.first().map(Target::module) {
            return Ok(true);
        }
        Ok(self.unload().await? && self.load_module(module, output).await?.is_none() && !self.is_spent)
    }

    /// Asks once. Whatever happens, the question is never sent again.
    pub(crate) async fn ask(&mut self, question: &Question) -> Result<Observation, Fault> {
        let exposure = *self.exposure.get_or_insert(question.exposure);
        if exposure != question.exposure || self.is_spent {
            return Err(Fault::bug("a container was about to get a case that it must not get"));
        }
        self.is_spent = self.subject.setting.isolation == Isolation::Container;
        let mut output = ForeignText::default();
        let outcome = match self.subject.setting.runtime {
            Runtime::JsonRpc => self.ask_json_rpc(question, &mut output).await,
            Runtime::Command => self.ask_command(question, &mut output).await,
            Runtime::Node | Runtime::Python => self.ask_worker(question, &mut output).await,
        };
        let result = outcome.map_err(|fault| match exposure {
            Exposure::Public => fault,
            // The engine's message may quote what the container was sent.
            Exposure::Hidden => Fault { cause: "The engine failed or went away while a case ran.".to_owned(), ..fault },
        })?;
        Ok(Observation { exposure, result, output })
    }

    /// For a container whose output has ended.
    async fn ending(&mut self) -> Result<Lapse, Fault> {
        self.is_spent = true;
        Ok(if self.container.wait().await?.out_of_memory { Lapse::OutOfMemory } else { Lapse::Crashed })
    }
}
