//! `holdout plan seal`.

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
    after_help = "Example:\n  holdout plan seal ../plan.yaml --new-key ../plan.key --out .github/plan.yaml.age"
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

    // Nobody can look into it afterwards, so a plan that would be refused is refused now.
    let (name, pin) = (flags.plan.to_string_lossy(), Digest::of(&plain).to_string());
    Manifest::new(&name, plain.clone())
        .open(&pin, || Err(seal::no_key()))
        .map_err(|refusal| refusal.error)?;
    let reads_as_yaml = PlanText::unsealed(&out.to_string_lossy(), plain.clone()).is_yaml;
    ensure!(
        reads_as_yaml == PlanText::new(&name, Vec::new()).is_yaml,
        "{} would be read in another format than the plan's. Keep the plan's ending before .age.",
        quoted_path(&out),
    );

    if let Some(folder) = out.parent() {
        std::fs::create_dir_all(folder)
            .with_context(|| format!("{} cannot be made", quoted_path(folder)))?;
    }
    let new_key = flags.new_key.as_ref().map(|path| (path, Key::generate()));
    let mut recipients = flags.recipient;
    recipients.extend(
        flags
            .key
            .as_deref()
            .map(read_key)
            .transpose()?
            .iter()
            .flat_map(Key::recipients),
    );
    recipients.extend(
        new_key
            .as_ref()
            .map(|(_, text)| Key::parse(text))
            .transpose()?
            .iter()
            .flat_map(Key::recipients),
    );
    let sealed = seal::seal(&plain, &recipients)?;
    if let Some((path, text)) = &new_key {
        ensure!(
            **path != out,
            "the key and the sealed plan cannot be one file"
        );
        ensure!(
            work_tree_of(path).is_none() || work_tree_of(path) != work_tree_of(&out),
            "{} would be in the sealed plan's repository, and committed with it. Name a file outside.",
            quoted_path(path),
        );
        AtomicFile::create(path, 0o600)
            .and_then(|file| file.holding(text.as_bytes())?.commit_new())
            .with_context(|| {
                format!(
                    "the key {} was not made (to use one that exists, pass --key)",
                    quoted_path(path)
                )
            })?;
        console::say(&format!(
            "Made the key {}. Keep it out of the repository.\n",
            quoted_path(path)
        ));
    }
    AtomicFile::create(&out, 0o644)
        .and_then(|file| file.holding(&sealed)?.commit())
        .with_context(|| format!("{} cannot be written", quoted_path(&out)))?;
    console::say(&format!(
        "Sealed into {}. Its pin, which is of the plan in clear:\n",
        quoted_path(&out)
    ));
    console::output(&pin)?;
    Ok(0)
}

fn work_tree_of(file: &Path) -> Option<PathBuf> {
    let folder = std::path::absolute(file)
        .ok()?
        .parent()?
        .canonicalize()
        .ok()?;
    folder
        .ancestors()
        .find(|folder| folder.join(".git").exists())
        .map(Path::to_owned)
}
