//! Lanes: containers that are asked one case at a time. The workers that answer are in `workers/`.
//!
//! The workers keep honest code's cases apart and report what it did. They are no defence: they share a container
//! with the candidate, so all that they say is checked here as if the candidate had said it.

mod canary;
mod canary_rules;
mod command;
mod envelope;
mod frames;
mod held_replies;
mod json_rpc;
mod line_ends;
mod marked;
mod sources;
mod switch;
pub(crate) mod tracer;
mod wire;
mod witness;
mod worker;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use switch::{Switch, Switchboard};
use witness::{Chooser, Witness};

use crate::clock;
use crate::digest::{Digest, nonce};
use crate::fault::{Fault, Reason};
use crate::question::{
    Answer, Exchange, Exposure, Isolation, Lapse, Observation, Question, Runtime, Setting, Target, WORKSPACE,
};
use crate::sandbox::{Chunk, Container, Image, Profile, Sandbox, Streams, Volume, retried};
use crate::text::{ForeignText, quoted};

/// A tree in a volume, with the image that runs it.
#[derive(Clone)]
pub(crate) struct Subject {
    pub(crate) sandbox: Sandbox,
    pub(crate) image: Image,
    pub(crate) volume: Volume,
    pub(crate) setting: Setting,
    /// No case outlasts this.
    pub(crate) budget: Duration,
    /// The words of the plan's commands that name files in the tree.
    pub(crate) command_files: BTreeSet<String>,
}

/// One container of one subject.
pub(crate) struct Lane {
    subject: Arc<Subject>,
    container: Container,
    streams: Streams,
    keeps_output: bool,
    /// That of the first case that it was sent. It is never sent one of the other kind.
    exposure: Option<Exposure>,
    is_spent: bool,
    /// The module that its process has loaded. Each has a process of its own, so none can mend or break another.
    loaded: Option<(String, Entry)>,
    /// Which entry point to load and to ask.
    pub(crate) entry: Entry,
    /// Whether the module that it loaded last is a package with an entry point for each of `import` and `require`.
    pub(crate) has_two_entries: bool,
    /// That of the case in hand, until its first frame takes it.
    nonce: Option<String>,
    /// It outlives an `ask` that fails or is dropped, so that the calls that were seen can still be recorded.
    in_hand: Option<InHand>,
    pub(crate) switchboard: Switchboard,
}

/// The second is the `require` entry point of a Node package that has another for `import`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Entry {
    First,
    Second,
}

struct InHand {
    nonce: String,
    sent: Duration,
    witness: Option<Witness>,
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

/// The exit code of a process that was killed.
pub(crate) const KILLED: i64 = 137;

impl Subject {
    /// Without `keeps_output`, what the candidate prints need not leave the container.
    pub(crate) async fn lane(self: &Arc<Self>, keeps_output: bool) -> Result<Lane, Fault> {
        let command = match self.setting.runtime {
            Runtime::JsonRpc => json_rpc::command(self.budget),
            Runtime::Command => vec!["sh".to_owned()],
            Runtime::Node | Runtime::Python => worker::command(&self.setting, keeps_output),
        };
        let lifetime = (self.setting.runtime == Runtime::JsonRpc).then_some(self.budget);
        let env = self.env(&self.setting.env);
        let profile = Profile { lifetime, has_own_copy: self.setting.is_writable, ..self.profile(command, &env) };
        let (container, streams) = self.start(&profile).await?;
        let mut lane = Lane {
            subject: Arc::clone(self),
            container,
            streams,
            keeps_output,
            exposure: None,
            is_spent: false,
            loaded: None,
            entry: Entry::First,
            has_two_entries: false,
            nonce: None,
            in_hand: None,
            switchboard: Switchboard::default(),
        };
        if self.setting.runtime != Runtime::JsonRpc {
            lane.greet().await?;
        }
        Ok(lane)
    }

    /// Loads a module, or finds a command, in a container that has been sent no case, which is what makes its error
    /// fit for the public. `slot` keeps that container for the next module.
    pub(crate) async fn probe(
        self: &Arc<Self>,
        slot: &mut Option<Lane>,
        module: &Module,
    ) -> Result<Option<LoadError>, Fault> {
        let error = self.probe_entry(slot, module, Entry::First).await?;
        if error.is_some() || !slot.as_ref().is_some_and(|lane| lane.has_two_entries) {
            return Ok(error);
        }
        let mut error = self.probe_entry(slot, module, Entry::Second).await?;
        if let Some(error) = &mut error {
            let advice = "\nThis is the package's require entry point. To check only one, name its file as module.";
            error.text.push_keeping_end(advice.as_bytes());
        }
        Ok(error)
    }

    async fn probe_entry(
        self: &Arc<Self>,
        slot: &mut Option<Lane>,
        module: &Module,
        entry: Entry,
    ) -> Result<Option<LoadError>, Fault> {
        let mut lane = match slot.take().filter(|lane| lane.exposure.is_none()) {
            Some(lane) => lane,
            None => self.lane(true).await?,
        };
        if !lane.unload().await? {
            lane = self.lane(true).await?;
        }
        lane.entry = entry;
        let mut text = ForeignText::default();
        let failed = match module.targets.first() {
            Some(Target::Command(words)) => lane.find_command(words, &mut text).await?.then(|| module.targets.clone()),
            _ => lane.load_module(module, &mut text).await?,
        };
        *slot = Some(lane).filter(|lane| !lane.is_spent);
        Ok(failed.map(|targets| LoadError { targets, text }))
    }

    pub(crate) async fn keeper(&self) -> Result<Keeper, Fault> {
        let mut subject = self.clone();
        subject.setting.is_writable = false;
        let Lane { container, streams, .. } = Arc::new(subject).lane(false).await?;
        Ok(Keeper { _held: (container, streams) })
    }

    /// Runs one command of a build or a suite on the writable tree. The inner error says why it has no exit code.
    pub(crate) async fn run(
        &self,
        command: &[String],
        lifetime: Duration,
        log: &mut ForeignText,
    ) -> Result<Result<i64, &'static str>, Fault> {
        let env = self.env(&self.setting.env);
        let profile = Profile { writable: true, lifetime: Some(lifetime), ..self.profile(command.to_vec(), &env) };
        let container = retried(|| self.sandbox.container(&profile)).await?;
        if line_ends::cannot_start(&container, &command[0]).await {
            return Ok(Err(line_ends::HAS_CRLF));
        }
        let mut streams = match started(&container, &command[0]).await {
            Err(fault)
                if fault.reason == Reason::BackendUnavailable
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

    fn profile<'a>(&'a self, command: Vec<String>, env: &'a [(String, String)]) -> Profile<'a> {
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

    async fn start(&self, profile: &Profile<'_>) -> Result<(Container, Streams), Fault> {
        let container = self.sandbox.container(profile).await?;
        started(&container, &profile.command[0]).await.map(|streams| (container, streams))
    }

    /// The image's own variables, then these, then the plan's. None comes from the host.
    fn env(&self, own: &[(String, String)]) -> Vec<(String, String)> {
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

async fn started(container: &Container, program: &str) -> Result<Streams, Fault> {
    container.start().await.map_err(|fault| match fault.cause.contains("exec: \"") {
        true => Fault::new(
            Reason::BackendUnavailable,
            format!("The image has no program {} that a user other than root can run.", quoted(program)),
            "Pin an image that has it on its PATH.",
        ),
        false => fault,
    })
}

/// Of all the code that holdout puts into containers.
pub(crate) fn workers_digest(setting: &Setting) -> Digest {
    let worker = match setting.runtime {
        Runtime::JsonRpc => json_rpc::command(Duration::ZERO),
        Runtime::Command => vec![command::WRAPPER.to_owned()],
        Runtime::Node | Runtime::Python => worker::command(setting, true),
    };
    Digest::of_parts(
        worker.iter().map(String::as_str).chain([canary::SCRIPT]).map(|part| Digest::of(part.as_bytes()).0),
    )
}

impl Lane {
    /// Whether the lane must be replaced before another question.
    pub(crate) fn is_spent(&self) -> bool {
        self.is_spent
    }

    /// Loads the module, so that a case's time is not spent on that. Gives whether the lane is ready.
    pub(crate) async fn prepare(&mut self, module: &Module, output: &mut ForeignText) -> Result<bool, Fault> {
        let has_nothing_to_load = matches!(self.subject.setting.runtime, Runtime::JsonRpc | Runtime::Command);
        // A shared process has both of a package's entry points.
        let is_shared = self.subject.setting.isolation == Isolation::Shared;
        let is_loaded = self.loaded.as_ref().is_some_and(|(name, entry)| {
            Some(name.as_str()) == module.targets.first().map(Target::module) && (is_shared || *entry == self.entry)
        });
        if has_nothing_to_load || is_loaded {
            return Ok(true);
        }
        Ok(self.unload().await? && self.load_module(module, output).await?.is_none() && !self.is_spent)
    }

    /// Asks once. Whatever happens, the question is never sent again.
    pub(crate) async fn ask(&mut self, question: &Question, choose: Chooser) -> Result<Observation, Fault> {
        let exposure = *self.exposure.get_or_insert(question.exposure);
        if exposure != question.exposure || self.is_spent {
            return Err(Fault::bug("a container was about to get a case that it must not get"));
        }
        self.is_spent = self.subject.setting.isolation == Isolation::Container;
        let (mut output, nonce, sent) = (ForeignText::default(), nonce()?, clock::now());
        let runtime = self.subject.setting.runtime;
        let witness = question
            .script
            .as_ref()
            .map(|script| Witness::new(script, choose(script, runtime), question.timeout, &nonce));
        self.nonce = Some(nonce.clone());
        self.in_hand = Some(InHand { nonce, sent, witness });
        let outcome = match runtime {
            Runtime::JsonRpc => self.ask_json_rpc(question, &mut output).await,
            Runtime::Command => self.ask_command(question, &mut output).await,
            Runtime::Node | Runtime::Python => self.ask_worker(question, &mut output).await,
        };
        let result = outcome.map_err(|fault| match exposure {
            Exposure::Public => fault,
            // The engine's message may quote what the container was sent.
            Exposure::Hidden => Fault { cause: "The engine failed or went away while a case ran.".to_owned(), ..fault },
        })?;
        self.observed(result, output).ok_or_else(|| Fault::bug("an answer came with no case in hand"))
    }

    /// What was seen of a case with tools whose `ask` never ended.
    pub(crate) fn cut_short(&mut self) -> Option<Observation> {
        self.observed(Err(Lapse::CutShort), ForeignText::default()).filter(|seen| seen.calls.is_some())
    }

    fn observed(&mut self, result: Result<Answer, Lapse>, output: ForeignText) -> Option<Observation> {
        let InHand { nonce, sent, witness } = self.in_hand.take()?;
        // A process that ended while it read a reply has left the rest of that in the stream.
        self.is_spent |= witness.is_some() && result.is_err();
        Some(Observation {
            exposure: self.exposure?,
            calls: witness.map(|witness| witness.finish(result.is_ok())),
            exchange: Some(Exchange { nonce, sent, ended: clock::now() }),
            result,
            output,
            other_calls: None,
            recorded: None,
        })
    }

    fn take_nonce(&mut self) -> Result<String, Fault> {
        self.nonce.take().map_or_else(nonce, Ok)
    }

    /// For a container whose output has ended.
    async fn ending(&mut self) -> Result<Lapse, Fault> {
        self.is_spent = true;
        Ok(if self.container.wait().await?.out_of_memory { Lapse::OutOfMemory } else { Lapse::Crashed })
    }
}

#[cfg(test)]
mod wire_tests;
