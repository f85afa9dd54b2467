//! `holdout attest`, and the flags that make `holdout oracle` sign its verdict.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use holdout_core::plan::Pin;
use holdout_protocol::error::RunError;
use holdout_protocol::text::{one_line, quoted_path};

use super::{FAILURE, console};
use crate::atomic::AtomicFile;
use crate::attest;
use crate::attest::{Expected, PublicKey, Signer, SigningKey};
use crate::host::{check_outside, read_file};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Make an Ed25519 key for --sign-key, and its public half in FILE.pub
    Keygen {
        /// Where to put the private key; it must not exist
        file: PathBuf,
    },
    /// Check an attestation, and exit 0 only for a valid VERIFIED
    Verify(Box<VerifyFlags>),
}

#[derive(clap::Args)]
#[command(next_help_heading = "Signing")]
pub(super) struct SigningFlags {
    /// Sign the verdict with this Ed25519 key, in PEM
    #[arg(long, value_name = "FILE", requires = "attestation")]
    sign_key: Option<PathBuf>,
    /// Where to write the signed verdict
    #[arg(long, value_name = "FILE", requires = "sign_key")]
    pub(super) attestation: Option<PathBuf>,
    /// The repository that the verdict is about, such as OWNER/NAME [default: $GITHUB_REPOSITORY]
    #[arg(long, value_name = "NAME", requires = "sign_key")]
    repository: Option<String>,
    /// Whom the attestation is for
    #[arg(long, value_name = "TEXT", requires = "sign_key")]
    audience: Option<String>,
    /// A value from its reader, which ties it to one request
    #[arg(long, value_name = "TEXT", requires = "sign_key")]
    nonce: Option<String>,
    /// How long it is valid
    #[arg(long, value_name = "SECONDS", default_value_t = Signer::DEFAULT_LIFETIME_SECS, value_parser = clap::value_parser!(u32).range(1..=i64::from(Signer::MAX_LIFETIME_SECS)))]
    lifetime_secs: u32,
}

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("subject").required(true).multiple(true)))]
#[command(after_help = "Exit codes: 0 a valid VERIFIED, 1 a valid ORACLE_RED, 2 anything else.")]
pub(super) struct VerifyFlags {
    attestation: PathBuf,
    /// The signer's public key, in PEM
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// The repository that it must be about
    #[arg(long, value_name = "NAME")]
    repository: String,
    /// The pin of the plan that must have run
    #[arg(long, value_name = "PIN", visible_alias = "sha256")]
    plan: String,
    /// The whole ID of the commit that must have been tested, exactly
    #[arg(long, value_name = "ID", group = "subject")]
    commit: Option<String>,
    /// The digest of the tree that must have been tested
    #[arg(long, value_name = "DIGEST", group = "subject")]
    tree: Option<String>,
    /// The whole ID of the base that it must name
    #[arg(long, value_name = "ID")]
    base: Option<String>,
    /// The image that it must name
    #[arg(long, value_name = "REFERENCE")]
    image: Option<String>,
    /// The SHA-256 of the holdout that must have run
    #[arg(long, value_name = "DIGEST")]
    tool: Option<String>,
    /// Its audience; needed if it has one
    #[arg(long, value_name = "TEXT")]
    audience: Option<String>,
    /// Its nonce; needed if it has one
    #[arg(long, value_name = "TEXT")]
    nonce: Option<String>,
}

impl SigningFlags {
    /// For redaction. [`Self::signer`] says why a key cannot be read.
    pub(super) fn key_text(&self) -> Option<String> {
        String::from_utf8(read_file(self.sign_key.as_ref()?, "key").ok()?).ok()
    }

    /// With the file to write.
    pub(super) fn signer(&self, checkout: &Path) -> Result<Option<(Signer, PathBuf)>, RunError> {
        let (Some(key), Some(path)) = (&self.sign_key, &self.attestation) else {
            return Ok(None);
        };
        if key.to_string_lossy().contains("PRIVATE KEY") {
            return Err(RunError::launcher(
                "A key was given in place of its file's path.",
                "Put the key in a file.",
            ));
        }
        check_outside(key, "key", checkout)?;
        let repository = self
            .repository
            .clone()
            .or(std::env::var("GITHUB_REPOSITORY").ok())
            .filter(|name| !name.is_empty());
        let signer = Signer {
            key: SigningKey::parse(&String::from_utf8_lossy(&read_file(key, "key")?))?,
            repository: repository.ok_or_else(|| {
                RunError::launcher("An attestation names its repository.", "Pass --repository.")
            })?,
            audience: self.audience.clone(),
            nonce: self.nonce.clone(),
            lifetime: Duration::from_secs(self.lifetime_secs.into()),
        };
        Ok(Some((signer, path.clone())))
    }
}

pub(super) fn run(command: Command) -> anyhow::Result<u8> {
    match command {
        Command::Keygen { file } => keygen(&file),
        Command::Verify(flags) => verify(*flags),
    }
}

fn keygen(path: &Path) -> anyhow::Result<u8> {
    let (private, public_path) = (SigningKey::generate()?, path.with_added_extension("pub"));
    let public = SigningKey::parse(&private)?.public().to_pem();
    ensure!(
        public_path.symlink_metadata().is_err(),
        "{} exists. Name another file.",
        quoted_path(&public_path)
    );
    for (path, text, mode) in [(path, &private, 0o600), (&public_path, &public, 0o644)] {
        let written = AtomicFile::create(path, mode)
            .and_then(|file| file.holding(text.as_bytes())?.commit_new());
        written.with_context(|| format!("{} was not made", quoted_path(path)))?;
    }
    console::say(&format!(
        "Made the key {}. Keep it secret, and give verifiers {}.\n",
        quoted_path(path),
        quoted_path(&public_path)
    ));
    Ok(0)
}

fn verify(flags: VerifyFlags) -> anyhow::Result<u8> {
    let key = PublicKey::parse(&String::from_utf8_lossy(&read_file(&flags.key, "key")?))?;
    let [commit, tree, base, tool] = [flags.commit, flags.tree, flags.base, flags.tool]
        .map(|hex| hex.map(|hex| hex.to_ascii_lowercase()));
    let VerifyFlags {
        repository,
        image,
        audience,
        nonce,
        ..
    } = flags;
    let plan = Pin::parse(&flags.plan)?.digest().to_string();
    let expected = Expected {
        repository,
        plan,
        commit,
        tree,
        base,
        image,
        tool,
        audience,
        nonce,
    };
    match attest::verify(
        &read_file(&flags.attestation, "attestation")?,
        &key,
        &expected,
        jiff::Timestamp::now(),
    ) {
        Ok(verdict) => {
            console::say("The attestation is valid. The key's holder vouches for this verdict:\n");
            Ok(console::output(verdict.name()).map(|()| verdict.exit_code())?)
        }
        Err(why) => {
            console::say(&format!(
                "The attestation is not valid: {}.\n",
                one_line(&why)
            ));
            Ok(FAILURE)
        }
    }
}
