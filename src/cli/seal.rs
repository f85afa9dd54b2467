//! `holdout plan seal`: encrypts a plan, so that it can be committed where pull requests' authors
//! can see it.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use holdout_core::plan::PlanText;
use holdout_protocol::digest::Digest;
use holdout_protocol::text::quoted_path;

use super::console;
use crate::atomic::AtomicFile;
use crate::host::read_file;
use crate::run::{Manifest, read_key};
use crate::seal;
use crate::seal::Key;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  holdout plan seal ../plan.yaml --new-key ../plan.key --out \
        .github/plan.yaml.age"
)]
#[command(group(clap::ArgGroup::new("readers").required(true).multiple(true)))]
pub(super) struct Flags {
    /// The plan, in clear
    plan: PathBuf,
    /// Seal to the age identity in this file
    #[arg(long, value_name = "FILE", group = "readers")]
    key: Option<PathBuf>,
    /// Make a new key in this file, and seal to it
    #[arg(long, value_name = "FILE", group = "readers", conflicts_with = "key")]
    new_key: Option<PathBuf>,
    /// Seal to this public key (age1…); may be repeated
    #[arg(long, value_name = "KEY", group = "readers")]
    recipient: Vec<String>,
    /// The sealed file [default: the plan's name with .age added]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

/// A key that `--new-key` asked for, which is saved only once the plan has been sealed to it.
struct NewKey {
    path: PathBuf,
    text: String,
}

pub(super) fn run(flags: Flags) -> anyhow::Result<u8> {
    let plain = read_file(&flags.plan, "plan")?;
    ensure!(
        !seal::is_sealed(&plain),
        "{} is sealed already. Give the plan in clear.",
        quoted_path(&flags.plan)
    );
    let out = flags
        .out
        .unwrap_or_else(|| flags.plan.with_added_extension("age"));
    let is_replaceable = !out.exists() || seal::is_sealed(&read_file(&out, "plan")?);
    ensure!(
        is_replaceable,
        "{} exists, and is not a sealed file. Name another with --out.",
        quoted_path(&out)
    );
    let pin = Digest::of(&plain).to_string();
    check_plan(&flags.plan, &plain, &pin, &out)?;
    if let Some(folder) = out.parent() {
        std::fs::create_dir_all(folder)
            .with_context(|| format!("{} cannot be made", quoted_path(folder)))?;
    }

    let new_key = flags.new_key.map(|path| NewKey {
        path,
        text: Key::generate(),
    });
    let mut recipients = flags.recipient;
    if let Some(path) = &flags.key {
        recipients.extend(read_key(path)?.recipients());
    }
    if let Some(key) = &new_key {
        recipients.extend(Key::parse(&key.text)?.recipients());
    }
    let sealed = seal::seal(&plain, &recipients)?;

    if let Some(key) = &new_key {
        save_key(key, &out)?;
    }
    AtomicFile::create(&out, 0o644)
        .and_then(|file| file.holding(&sealed))
        .and_then(AtomicFile::commit)
        .with_context(|| format!("{} cannot be written", quoted_path(&out)))?;
    console::say(&format!(
        "Sealed into {}. Its pin, which is of the plan in clear:\n",
        quoted_path(&out)
    ));
    console::output(&pin)?;
    Ok(0)
}

/// Refuses a plan that a run would refuse, or would read in another format under the name `out`.
/// This is checked before sealing, because nobody can look into the file afterwards.
fn check_plan(path: &Path, plain: &[u8], pin: &str, out: &Path) -> anyhow::Result<()> {
    let name = path.to_string_lossy();
    Manifest::new(&name, plain.to_vec())
        .open(pin, || Err(seal::no_key()))
        .map_err(|refusal| refusal.error)?;
    let is_yaml = PlanText::new(&name, Vec::new()).is_yaml;
    let will_be_read_as_yaml = PlanText::unsealed(&out.to_string_lossy(), plain.to_vec()).is_yaml;
    ensure!(
        will_be_read_as_yaml == is_yaml,
        "{} would be read in another format than the plan's. Keep the plan's ending before .age.",
        quoted_path(out),
    );
    Ok(())
}

/// Writes a new key, unless it would replace a file or lie in the repository of `sealed_plan`.
fn save_key(key: &NewKey, sealed_plan: &Path) -> anyhow::Result<()> {
    let name = quoted_path(&key.path);
    ensure!(
        key.path != sealed_plan,
        "the key and the sealed plan cannot be one file"
    );
    if let Some(work_tree) = work_tree_of(&key.path) {
        ensure!(
            Some(work_tree) != work_tree_of(sealed_plan),
            "{name} would be in the sealed plan's repository, and committed with it. Name a file \
             outside.",
        );
    }
    AtomicFile::create(&key.path, 0o600)
        .and_then(|file| file.holding(key.text.as_bytes()))
        .and_then(AtomicFile::commit_new)
        .with_context(|| {
            format!("the key {name} was not made (to use one that exists, pass --key)")
        })?;
    console::say(&format!(
        "Made the key {name}. Keep it out of the repository.\n"
    ));
    Ok(())
}

/// Gives the top of the git work tree that `file` is in, or would be in once it is made.
fn work_tree_of(file: &Path) -> Option<PathBuf> {
    let file = std::path::absolute(file).ok()?;
    let folder = file.parent()?.canonicalize().ok()?;
    folder
        .ancestors()
        .find(|folder| folder.join(".git").exists())
        .map(Path::to_owned)
}
