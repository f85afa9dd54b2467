//! The runtimes that a plan can name, and the table of what each can do.
//!
//! A runtime is one way of asking code a question. The code that does the asking is its driver, in
//! `holdout-sandbox`. Everything else looks a runtime up in this table.

use serde::Serialize;

/// A way of asking code a question. Reports show these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Runtime {
    /// The only runtime of `node-json-rpc-v1` plans.
    #[serde(rename = "node")]
    JsonRpc,
    /// Calls the exports of JavaScript modules.
    Node,
    /// Calls the functions and classes of Python modules.
    Python,
    /// Starts programs.
    Command,
    /// Sends requests to a service.
    Http,
}

/// What the plan's reader, the comparison and the run need to know about a runtime.
pub struct Capabilities {
    pub interface: Interface,
    pub values: ValueModel,
    /// The languages in which a case may run code from the tree. The host guards their ways of
    /// importing files, so a language that is missing here gets no guard.
    pub languages: &'static [Language],
    /// Whether the code expects an installed project, with its package metadata and the links of a
    /// monorepo.
    pub expects_installed_project: bool,
    /// Whether a call can have keyword arguments.
    pub has_kwargs: bool,
    /// Whether a case can hand the code tools, which are functions that the host answers.
    pub has_tools: bool,
    /// Whether several cases can run in one process, as `isolation: shared` asks.
    pub can_share_process: bool,
    /// Whether `plan record` can turn the calls of a test suite into cases of this runtime.
    pub can_record: bool,
    /// Whether `plan calibrate` can switch mutants on and off in a running container.
    pub can_switch_mutants: bool,
    /// Whether a container answers one case and then exits. Such a container cannot try loading the
    /// code beforehand.
    pub is_one_shot: bool,
    /// Whether its containers know the name `localhost`. That takes the engine's network set-up,
    /// which is a third of the cost of a container.
    pub knows_localhost: bool,
    /// What an error advises when the driver's program does not start in the image.
    pub image_needs: &'static str,
    /// What a report says of an answer that was too large, where the runtime has words of its own
    /// for that.
    pub answer_too_large: Option<&'static str>,
}

/// What the cases of a runtime do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interface {
    /// A case calls an export of a module.
    Functions,
    /// A case starts a program, and looks at its exit code, its output and its files.
    Commands,
    /// A case sends requests to a service, and looks at its responses.
    Requests,
}

/// The kinds of value that go into the code and come out of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueModel {
    /// JSON with no tagged values, in which every number is a double.
    PlainJson,
    /// JSON, and the tagged values that JavaScript has.
    JavaScript,
    /// JSON, and the tagged values that Python has.
    Python,
    /// Text and bytes only.
    Bytes,
    /// JSON with no tagged values, whose integers keep all their digits.
    ExactJson,
}

/// A programming language whose way of importing files holdout knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    JavaScript,
    Python,
}

impl Runtime {
    /// Looks the runtime up in the table, which has one row for each.
    pub const fn capabilities(self) -> &'static Capabilities {
        match self {
            Self::JsonRpc => &Capabilities {
                interface: Interface::Functions,
                values: ValueModel::PlainJson,
                languages: &[Language::JavaScript],
                expects_installed_project: false,
                has_kwargs: false,
                has_tools: false,
                can_share_process: false,
                can_record: false,
                can_switch_mutants: false,
                is_one_shot: true,
                knows_localhost: false,
                image_needs: IMAGE_NEEDS,
                answer_too_large: None,
            },
            Self::Node => &Capabilities {
                interface: Interface::Functions,
                values: ValueModel::JavaScript,
                languages: &[Language::JavaScript],
                expects_installed_project: true,
                has_kwargs: false,
                has_tools: true,
                can_share_process: true,
                can_record: true,
                can_switch_mutants: true,
                is_one_shot: false,
                knows_localhost: true,
                image_needs: IMAGE_NEEDS,
                answer_too_large: Some(RESULTS_TOO_LARGE),
            },
            Self::Python => &Capabilities {
                interface: Interface::Functions,
                values: ValueModel::Python,
                languages: &[Language::Python],
                expects_installed_project: true,
                has_kwargs: true,
                has_tools: true,
                can_share_process: true,
                can_record: true,
                can_switch_mutants: true,
                is_one_shot: false,
                knows_localhost: true,
                image_needs: IMAGE_NEEDS,
                answer_too_large: Some(RESULTS_TOO_LARGE),
            },
            Self::Command => &Capabilities {
                interface: Interface::Commands,
                values: ValueModel::Bytes,
                languages: &[Language::JavaScript, Language::Python],
                expects_installed_project: true,
                has_kwargs: false,
                has_tools: false,
                can_share_process: false,
                can_record: false,
                can_switch_mutants: false,
                is_one_shot: false,
                knows_localhost: true,
                image_needs: IMAGE_NEEDS,
                answer_too_large: Some(OUTPUT_TOO_LARGE),
            },
            Self::Http => &Capabilities {
                interface: Interface::Requests,
                values: ValueModel::ExactJson,
                languages: &[Language::JavaScript, Language::Python],
                expects_installed_project: true,
                has_kwargs: false,
                has_tools: false,
                can_share_process: true,
                can_record: false,
                can_switch_mutants: false,
                is_one_shot: false,
                knows_localhost: true,
                image_needs: "The engine must run programs of this machine's architecture.",
                answer_too_large: Some(RESPONSE_TOO_LARGE),
            },
        }
    }

    /// Tells whether the cases start programs.
    pub fn runs_commands(self) -> bool {
        self.capabilities().interface == Interface::Commands
    }

    /// Tells whether the cases send requests to a service.
    pub fn sends_requests(self) -> bool {
        self.capabilities().interface == Interface::Requests
    }

    /// Tells whether the code is started by a command, for each case or as a service.
    pub fn starts_programs(self) -> bool {
        self.capabilities().interface != Interface::Functions
    }

    /// Tells whether a case may run code of this language, as a module or through a command.
    pub fn may_run(self, language: Language) -> bool {
        self.capabilities().languages.contains(&language)
    }

    /// Tells whether the modules that the plan names are written in this language.
    pub fn loads(self, language: Language) -> bool {
        self.capabilities().interface == Interface::Functions && self.may_run(language)
    }

    /// Gives the kinds of value that the runtime takes and returns.
    pub fn values(self) -> ValueModel {
        self.capabilities().values
    }
}

/// The questions that the comparison asks of a value model. No `match` has a default, so a new
/// model has to answer each.
impl ValueModel {
    /// Whether integers are compared as doubles. That loses digits, so it
    /// suits only code whose numbers all are doubles.
    pub fn is_plain_json(self) -> bool {
        match self {
            Self::PlainJson => true,
            Self::JavaScript | Self::Python | Self::Bytes | Self::ExactJson => false,
        }
    }

    /// Whether an object with the key `$holdout` is a tag, and not just an object.
    pub fn has_tags(self) -> bool {
        match self {
            Self::JavaScript | Self::Python | Self::Bytes => true,
            Self::PlainJson | Self::ExactJson => false,
        }
    }

    /// Whether a tuple equals a list, a date equals its midnight, a map differs from an object, and
    /// a function without a result returns `undefined`. Otherwise Python's rules hold.
    pub fn has_javascript_types(self) -> bool {
        match self {
            Self::JavaScript => true,
            Self::PlainJson | Self::Python | Self::Bytes | Self::ExactJson => false,
        }
    }
}

const IMAGE_NEEDS: &str = "The image needs node 18, python3 3.9, or sh with rm, mkdir and cat, as \
                           the runtime asks, and the plan's limits must leave room for it.";
const RESULTS_TOO_LARGE: &str = "The results of one case together passed the limit of 16 MiB";
const OUTPUT_TOO_LARGE: &str =
    "A stream or a file that the case compares passed the limit of 4 MiB";

const RESPONSE_TOO_LARGE: &str =
    "A response passed the limit of 4 MiB, or all of one scenario the limit of 16 MiB";
