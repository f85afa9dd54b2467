//! Drives the real command against the real engine and real interpreters. Only GitHub and models have stand-ins.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    reason = "a test fails by panicking"
)]

#[path = "../support/mod.rs"]
mod support;

mod act;
mod action;
mod app;
mod approvals;
mod approve;
mod attest;
mod authoring;
mod bad_input;
mod base;
mod build;
mod calibrate;
mod calls;
mod changed_lines;
mod cheats;
mod cheats_v1;
mod check;
mod cleanup;
mod client;
mod commands;
mod comments;
mod concurrency;
mod contract;
mod dependencies_node;
mod dependencies_python;
mod engines;
mod events;
mod evidence;
mod examples;
mod faults;
mod feedback;
mod fresh;
mod images;
mod import;
mod init;
mod interrupted;
mod isolation;
mod judge;
mod leaks;
mod loading;
mod node;
mod pasting;
mod pods;
mod proof;
mod protect;
mod python;
mod record;
mod record_boundary;
mod redaction;
mod references;
mod refusals;
mod results;
mod secret_plans;
mod service_faults;
mod service_runs;
mod services;
mod setup;
mod several_references;
mod shadows;
mod shards;
mod snapshot;
mod split_forgeries;
mod split_node;
mod split_tests;
mod steadiness;
mod suite;
mod table;
mod verbose;
mod workers;
mod workflows;
