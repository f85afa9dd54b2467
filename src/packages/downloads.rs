//! Fetches packages' files, checks each against its hash, and keeps them for the run and in the
//! cache.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bytes::Bytes;
use holdout_core::plan::Dependencies;
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::text::{quoted, quoted_path};
use reqwest::Url;
use ring::digest;
use serde::Serialize;

use super::errors::refused;
use super::registry::{Registry, Request, Response, too_large};
use super::source::Source;
use crate::atomic::AtomicFile;

/// The largest page about one package. Those with thousands of releases have tens of megabytes.
const MAX_PAGE_BYTES: usize = 128 << 20;
const ALGORITHMS: [(&str, &digest::Algorithm); 4] = [
    ("sha512", &digest::SHA512),
    ("sha384", &digest::SHA384),
    ("sha256", &digest::SHA256),
    // Locks still have this for packages that were published long ago.
    ("sha1", &digest::SHA1_FOR_LEGACY_USE_ONLY),
];

/// What the launcher says about fetching packages.
#[derive(Clone, Default)]
pub(crate) struct PackageAccess {
    pub(crate) cache: Option<PathBuf>,
    /// Addresses with a user and a password, apart by white space.
    pub(crate) logins: String,
}

/// The name of an algorithm, a dash, and a digest in hexadecimal. It is safe as a file's name.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Hash(String);

/// A file is accepted if it has any one of these hashes, or if there are none.
pub(super) type Hashes = BTreeSet<Hash>;

impl Hash {
    /// Reads Python's form, `NAME:HEX` or `NAME=HEX`.
    pub(super) fn from_hex(text: &str) -> Option<Self> {
        let (name, digits) = text.split_once([':', '='])?;
        Self::new(name, &hex::decode(digits).ok()?)
    }

    /// Reads npm's form, which is one or more of `NAME-BASE64`, and takes the strongest.
    pub(super) fn from_integrity(text: &str) -> Option<Self> {
        ALGORITHMS.iter().find_map(|(name, _)| {
            let mut words = text.split_whitespace();
            let encoded = words.find_map(|word| word.strip_prefix(name)?.strip_prefix('-'))?;
            Self::new(name, &BASE64_STANDARD.decode(encoded).ok()?)
        })
    }

    fn new(name: &str, digest: &[u8]) -> Option<Self> {
        let is_known = ALGORITHMS.iter().any(|(known, _)| *known == name);
        is_known.then(|| Self(format!("{name}-{}", hex::encode(digest))))
    }

    /// Names a kept file. With the hash alone, a lock could pass one package off as another.
    fn key_for(&self, package: &str) -> String {
        let of_package = Digest::of(package.as_bytes()).to_string();
        format!("{}-{}", self.0, &of_package[..16])
    }

    fn is_of(&self, content: &[u8]) -> bool {
        ALGORITHMS.iter().any(|(name, algorithm)| {
            self.0.starts_with(&format!("{name}-"))
                && Self::new(name, digest::digest(algorithm, content).as_ref()).as_ref()
                    == Some(self)
        })
    }
}

pub(crate) struct Downloads {
    registry: Registry,
    cache: Option<PathBuf>,
    most_bytes: usize,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    /// Each file, by the key of its hash or else by its address.
    files: HashMap<String, Bytes>,
    bytes: usize,
    /// Why the cache could not be written, if that has happened.
    cache_error: Option<String>,
}

impl Downloads {
    pub(crate) fn new(plan: &Dependencies, access: &PackageAccess) -> Result<Self, RunError> {
        Ok(Self {
            registry: Registry::new(&access.logins, plan.timeout)?,
            cache: access.cache.clone(),
            most_bytes: (plan.size_mib as usize) << 20,
            kept: Mutex::default(),
        })
    }

    /// Fetches what a source says of a package. Gives `None` if it has no such package.
    pub(super) async fn page(
        &self,
        package: &str,
        source: &Source,
        path: &str,
        accept: &str,
    ) -> Result<Option<Response>, RunError> {
        let request = Request {
            package,
            source,
            url: &source.join(path)?,
            accept,
            most_bytes: MAX_PAGE_BYTES,
        };
        self.registry.get(&request).await
    }

    /// Gives a file that this run has already, or that the cache has with the right content.
    pub(super) fn known(&self, package: &str, hashes: &Hashes) -> Result<Option<Bytes>, RunError> {
        for hash in hashes {
            let key = hash.key_for(package);
            if let Some(content) = self.lock().files.get(&key) {
                return Ok(Some(content.clone()));
            }
            if let Some(content) = self.read_cache(&key, hash) {
                return self.keep(package, &key, content).map(Some);
            }
        }
        Ok(None)
    }

    pub(super) async fn file(
        &self,
        package: &str,
        source: &Source,
        url: &Url,
        hashes: &Hashes,
    ) -> Result<Bytes, RunError> {
        let known = match self.known(package, hashes)? {
            None if hashes.is_empty() => self.lock().files.get(url.as_str()).cloned(),
            known => known,
        };
        if let Some(content) = known {
            return Ok(content);
        }
        let request = Request {
            package,
            source,
            url,
            accept: "*/*",
            most_bytes: self.most_bytes.saturating_sub(self.lock().bytes),
        };
        let Some(Response { body, .. }) = self.registry.get(&request).await? else {
            return Err(not_published(package, source));
        };
        if hashes.is_empty() {
            return self.keep(package, url.as_str(), body);
        }
        let Some(hash) = hashes.iter().find(|hash| hash.is_of(&body)) else {
            return Err(refused(
                format!(
                    "{} from {} does not have the hash that is given for it.",
                    quoted(package),
                    quoted(source.as_str())
                ),
                "Have the package manager write the hash again. If that changes nothing, the \
                 source serves another file than it says.",
            ));
        };
        let key = hash.key_for(package);
        self.write_cache(&key, &body);
        self.keep(package, &key, body)
    }

    /// Gives a note for the report, if the cache could not be written. That only costs time.
    pub(crate) fn cache_note(&self) -> Option<String> {
        self.lock().cache_error.clone()
    }

    fn keep(&self, package: &str, key: &str, content: Vec<u8>) -> Result<Bytes, RunError> {
        let content = Bytes::from(content);
        let mut kept = self.lock();
        if kept.files.insert(key.to_owned(), content.clone()).is_none() {
            kept.bytes += content.len();
        }
        if kept.bytes > self.most_bytes {
            return Err(too_large(package));
        }
        Ok(content)
    }

    /// Another job may have written the cache, so nothing in it is believed.
    fn read_cache(&self, key: &str, hash: &Hash) -> Option<Vec<u8>> {
        let path = self.cache.as_ref()?.join(key);
        let found = path.symlink_metadata().ok()?;
        if !found.is_file() || found.len() > self.most_bytes as u64 {
            return None;
        }
        std::fs::read(path).ok().filter(|it| hash.is_of(it))
    }

    fn write_cache(&self, key: &str, content: &[u8]) {
        let Some(folder) = &self.cache else { return };
        let written = std::fs::create_dir_all(folder)
            .and_then(|()| AtomicFile::create(&folder.join(key), 0o644))
            .and_then(|file| file.holding(content))
            .and_then(AtomicFile::commit);
        if let Err(error) = written {
            let folder = quoted_path(folder);
            let why = error.kind();
            let note = format!("The cache of packages, {folder}, cannot be written: {why}.");
            self.lock().cache_error = Some(note);
        }
    }

    fn lock(&self) -> MutexGuard<'_, Kept> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) fn not_published(package: &str, source: &Source) -> RunError {
    refused(
        format!("{} has no {}.", quoted(source.as_str()), quoted(package)),
        "Correct the name or the version. If the package is private, the run needs a login for \
         its source.",
    )
}
