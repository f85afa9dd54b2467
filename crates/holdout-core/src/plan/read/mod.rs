//! From a document to the model. Every rule of the two protocols is checked here.
//!
//! A refusal is public, so it names a place and a rule and quotes no part of a case. A run reports
//! only the first problem that is met, so the order in which a reader takes its keys is part of its
//! behaviour. That includes the order of the fields in a struct literal.
//!
//! | file | reads |
//! |---|---|
//! | `load` | a whole plan: this is the way in, and it checks the pin first |
//! | `json_rpc` | a `node-json-rpc-v1` plan |
//! | `holdout_v1`, `setup` | the top level of a `holdout-v1` plan, and where its cases run |
//! | `dependencies` | that key of the top level |
//! | `group`, `defaults` | a group, and the keys that its cases inherit |
//! | `reference`, `generate`, `judge` | those keys of a group |
//! | `split_tests` | a group that has `tests` in place of cases |
//! | `case`, `expectation`, `tools` | a case, what it must answer, and its tools |
//! | `service` | that key of the top level |
//! | `scenario`, `request`, `response` | a case for a service, and the two sides of its steps |
//! | `values` | the leaves: values, arguments, names, variables and files |
//! | `node` | one place in the document, for all of the above |

mod case;
mod defaults;
mod dependencies;
mod expectation;
mod generate;
mod group;
mod holdout_v1;
mod json_rpc;
mod judge;
mod load;
mod node;
mod reference;
mod request;
mod response;
mod scenario;
mod service;
mod setup;
mod split_tests;
mod tools;
mod values;

pub(crate) use self::scenario::scenario_of;
