//! `holdout attest`, and the flags that make `holdout oracle` sign its verdict.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use holdout_core::plan::Pin;
use holdout_protocol::error::RunError;
use holdout_protocol::text::{one_line, quoted_path};
use jiff::Timestamp;

use super::console;
use super::exit_code::FAILURE;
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
    #[arg(
        long,
        value_name = "SECONDS",
        default_value_t = Signer::DEFAULT_LIFETIME_SECS,
        value_parser = clap::value_parser!(u32).range(1..=i64::from(Signer::MAX_LIFETIME_SECS))
    )]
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

/// Who signs a run's verdict, and where the attestation is written.
pub(super) struct Signing {
    pub(super) signer: Signer,
    pub(super) path: PathBuf,
}

impl SigningFlags {
    /// Gives the signing key's text, so that it can be redacted from output. A key that cannot be
    /// read gives `None` here, and [`Self::prepare`] reports why.
    pub(super) fn key_text(&self) -> Option<String> {
        let path = self.sign_key.as_ref()?;
        let bytes = read_file(path, "key").ok()?;
        String::from_utf8(bytes).ok()
    }

    /// Checks the flags and reads the key, which must lie outside `checkout`. Gives `None` if no
    /// signature is wanted.
    pub(super) fn prepare(&self, checkout: &Path) -> Result<Option<Signing>, RunError> {
        let (Some(key_path), Some(path)) = (&self.sign_key, &self.attestation) else {
            return Ok(None);
        };
        // The errors below quote the path, so they would print a key that was given in its place.
        if key_path.to_string_lossy().contains("PRIVATE KEY") {
            return Err(RunError::launcher(
                "A key was given in place of its file's path.",
                "Put the key in a file.",
            ));
        }
        check_outside(key_path, "key", checkout)?;
        let signer = Signer {
            key: SigningKey::parse(&read_pem(key_path)?)?,
            repository: self.repository()?,
            audience: self.audience.clone(),
            nonce: self.nonce.clone(),
            lifetime: Duration::from_secs(self.lifetime_secs.into()),
        };
        Ok(Some(Signing {
            signer,
            path: path.clone(),
        }))
    }

    fn repository(&self) -> Result<String, RunError> {
        let name = self
            .repository
            .clone()
            .or_else(|| std::env::var("GITHUB_REPOSITORY").ok());
        name.filter(|name| !name.is_empty()).ok_or_else(|| {
            RunError::launcher("An attestation names its repository.", "Pass --repository.")
        })
    }
}

pub(super) fn run(command: Command) -> anyhow::Result<u8> {
    match command {
        Command::Keygen { file } => keygen(&file),
        Command::Verify(flags) => verify(*flags),
    }
}

fn keygen(path: &Path) -> anyhow::Result<u8> {
    let private_pem = SigningKey::generate()?;
    let public_pem = SigningKey::parse(&private_pem)?.public().to_pem();
    let public_path = path.with_added_extension("pub");
    ensure!(
        public_path.symlink_metadata().is_err(),
        "{} exists. Name another file.",
        quoted_path(&public_path)
    );
    write_new(path, &private_pem, 0o600)?;
    write_new(&public_path, &public_pem, 0o644)?;
    console::say(&format!(
        "Made the key {}. Keep it secret, and give verifiers {}.\n",
        quoted_path(path),
        quoted_path(&public_path)
    ));
    Ok(0)
}

fn verify(flags: VerifyFlags) -> anyhow::Result<u8> {
    let key = PublicKey::parse(&read_pem(&flags.key)?)?;
    let lowercase = |hex: String| hex.to_ascii_lowercase();
    let expected = Expected {
        repository: flags.repository,
        plan: Pin::parse(&flags.plan)?.digest().to_string(),
        commit: flags.commit.map(lowercase),
        tree: flags.tree.map(lowercase),
        base: flags.base.map(lowercase),
        image: flags.image,
        tool: flags.tool.map(lowercase),
        audience: flags.audience,
        nonce: flags.nonce,
    };
    let attestation = read_file(&flags.attestation, "attestation")?;
    match attest::verify(&attestation, &key, &expected, Timestamp::now()) {
        Ok(verdict) => {
            console::say("The attestation is valid. The key's holder vouches for this verdict:\n");
            console::output(verdict.name())?;
            Ok(verdict.exit_code())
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

fn read_pem(path: &Path) -> Result<String, RunError> {
    let bytes = read_file(path, "key")?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn write_new(path: &Path, text: &str, mode: u32) -> anyhow::Result<()> {
    AtomicFile::create(path, mode)
        .and_then(|file| file.holding(text.as_bytes()))
        .and_then(AtomicFile::commit_new)
        .with_context(|| format!("{} was not made", quoted_path(path)))
}
