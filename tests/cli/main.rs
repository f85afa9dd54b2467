//! Drives the real command against the real engine and real interpreters. Only GitHub has a stand-in.
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a test fails by panicking")]

#[path = "../support/mod.rs"]
mod support;

mod action;
mod app;
mod bad_input;
mod base;
mod build;
mod cheats;
mod cleanup;
mod client;
mod commands;
mod contract;
mod engines;
mod events;
mod examples;
mod feedback;
mod images;
mod isolation;
mod layout;
mod leaks;
mod node;
mod protect;
mod python;
mod secret_plans;
mod snapshot;
mod table;
mod workflows;
