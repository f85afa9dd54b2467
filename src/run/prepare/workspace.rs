//! Copies and builds a tree in one go, for callers that have nothing to do in between.

use std::io;
use std::io::Read;

use holdout_protocol::error::RunError;
use holdout_protocol::question::WORKSPACE;
use holdout_protocol::text::ForeignText;
use holdout_sandbox::snapshot::Tree;

use super::build::BuildOutcome;
use super::contents::Purpose;
use super::copy::PreparedTree;
use crate::run::session::Session;

impl Session<'_> {
    /// Copies and builds the base or a reference.
    pub(crate) async fn prepare_trusted(
        &self,
        tree: &Tree,
        purpose: Purpose,
    ) -> Result<BuildOutcome, RunError> {
        let copy = self.copy_trusted(tree, purpose).await?;
        self.build(copy).await
    }

    /// Copies and builds code that an approval has made trusted.
    pub(crate) async fn prepare_approved(
        &self,
        tree: &Tree,
        purpose: Purpose,
    ) -> Result<BuildOutcome, RunError> {
        let mut copy = self.copy_trusted(tree, purpose).await?;
        if let Some(image) = &self.approved_image {
            copy.prepared.workspace.image = image.clone();
        }
        self.build(copy).await
    }

    /// Copies and builds a tree that has the candidate's code. The sandbox must have been proved.
    pub(crate) async fn prepare_untrusted(&self, tree: &Tree) -> Result<BuildOutcome, RunError> {
        let copy = self.copy_untrusted(tree).await?;
        self.build(copy).await
    }

    /// Proves the sandbox on a copy of a tree, and builds nothing.
    pub(crate) async fn prove_sandbox(&self, tree: &Tree) -> Result<(), RunError> {
        let copy = self.copy_proved(tree, Purpose::CasesWithoutBuild).await;
        copy.map(drop)
    }

    /// Copies a tree, proves the sandbox and builds. This is for work that gives no verdict but
    /// runs code all the same, such as the owner's commands.
    pub(crate) async fn prepare_proved(&self, tree: &Tree) -> Result<BuildOutcome, RunError> {
        let copy = self.copy_proved(tree, Purpose::Cases).await?;
        self.build(copy).await
    }

    /// Builds a writable copy of a tree, and runs a command in it with `env` added to the plan's
    /// variables.
    ///
    /// Gives the exit code (or the words that say why there is none), what the command printed, and
    /// the first `limit` bytes of the file that it left at `path`.
    pub(crate) async fn run_and_read(
        &self,
        tree: &Tree,
        command: &[String],
        env: Vec<(String, String)>,
        (path, limit): (&str, u64),
    ) -> Result<(Result<i64, &'static str>, ForeignText, Vec<u8>), RunError> {
        let copy = self.copy_proved(tree, Purpose::Suite).await?;
        let built = self.build(copy).await?;
        let PreparedTree {
            mut workspace,
            writable,
            ..
        } = built.map_err(|log| self.build_failed(log))?;
        let volume =
            writable.ok_or_else(|| RunError::bug("a writable tree has no volume holder"))?;

        let variables = &mut workspace.setting.env;
        variables.retain(|(name, _)| env.iter().all(|(added, _)| added != name));
        variables.extend(env);

        let budget = self.plan().budget;
        let mut output = ForeignText::default();
        let running = workspace.run(command, budget, &mut output);
        let ended = match tokio::time::timeout(budget, running).await {
            Ok(ended) => ended?,
            Err(_elapsed) => Err("ran out of time"),
        };

        let path = format!("{WORKSPACE}/{path}");
        let content = volume
            .copy_container
            .download(&path, move |tar| read_first_file(tar, limit))
            .await?;
        Ok((ended, output, content))
    }
}

/// Reads at most `limit` bytes of an archive's first file. An empty archive gives no bytes.
fn read_first_file(tar: &mut dyn Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut archive = tar::Archive::new(tar);
    let mut content = Vec::new();
    if let Some(file) = archive.entries()?.next() {
        file?.take(limit).read_to_end(&mut content)?;
    }
    Ok(content)
}
