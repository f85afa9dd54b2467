//! Answers the resolver's questions, and downloads the files that it has chosen.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use holdout_protocol::error::RunError;
use holdout_protocol::question::WORKSPACE;
use holdout_protocol::text::url_encoded;
use holdout_sandbox::packages::Installer;
use serde::Deserialize;
use serde_json::{Value, json};

use super::index::{self, IndexFile};
use super::list::{Package, PythonList, name_of};
use crate::packages::choice::{Choice, OnLog, Turn, next_turn, stopped};
use crate::packages::downloads::{Downloads, Hashes, not_published};
use crate::packages::errors::{garbled, unreadable};
use crate::packages::source::Source;

/// A package's name, its version, and the name of its file.
type Release = (String, String, String);

#[derive(Deserialize)]
struct Resolution {
    locked: Vec<Release>,
    resolved: Vec<Release>,
    /// The packages that build those which are source.
    tools: Vec<Release>,
    folder: String,
}

/// Fetches the pages and the files of one list.
struct Fetcher<'a> {
    list: &'a PythonList,
    downloads: &'a Downloads,
    /// The pages that have been read, by their addresses.
    pages: Mutex<HashMap<String, Arc<Vec<IndexFile>>>>,
}

impl PythonList {
    pub(in crate::packages) async fn choose(
        &self,
        installer: &Installer,
        downloads: &Downloads,
        on_log: OnLog<'_>,
    ) -> Result<Choice, RunError> {
        let fetcher = Fetcher {
            list: self,
            downloads,
            pages: Mutex::default(),
        };
        let lock = self.lock.as_deref().unwrap_or_default();
        let mut resolver = installer.start_resolver(self).await?;
        let resolution: Resolution = loop {
            match next_turn(&mut resolver, lock, on_log).await? {
                Turn::Page(name) => {
                    let files = fetcher.files_for_resolver(&name).await?;
                    resolver.answer(files.to_string().as_bytes());
                }
                Turn::File(name, file) => resolver.answer(&fetcher.file(&name, &file).await?),
                Turn::Done(resolution) => break resolution,
            }
        };
        drop(resolver);

        let absolute = |folder: &String| format!("{WORKSPACE}/{}", folder.trim_end_matches('/'));
        let import_folders: Vec<_> = self.import_folders.iter().map(absolute).collect();
        let mut choice = Choice {
            job: json!({ "import_folders": import_folders }),
            folders: vec![resolution.folder],
            ..Choice::default()
        };
        let mut files = Vec::new();
        for (releases, is_locked) in [(&resolution.locked, true), (&resolution.resolved, false)] {
            for (name, version, filename) in releases {
                let is_pinned =
                    is_locked || self.hashes.contains_key(name) || self.pins(name, version);
                choice.add_package(name, version, is_pinned);
                for source in fetcher.possible_sources(name, filename).await? {
                    choice.origins.add(name, source);
                }
                files.push(fetcher.file_in("packages", name, filename));
            }
        }
        for (name, _, filename) in &resolution.tools {
            files.push(fetcher.file_in("tools", name, filename));
        }
        choice.add_downloads(files).await?;
        Ok(choice)
    }

    /// Tells whether a requirements file or the plan names exactly this version.
    fn pins(&self, name: &str, version: &str) -> bool {
        self.requirements.iter().chain(&self.added).any(|text| {
            let range = text.split(';').next().unwrap_or_default().trim();
            name_of(text) == name && range.ends_with(&format!("=={version}"))
        })
    }
}

impl Fetcher<'_> {
    /// Lists a package's files in its sources. Their addresses stay on the host, as they may be
    /// signed.
    async fn files_for_resolver(&self, name: &str) -> Result<Value, RunError> {
        let pinned = self.list.hashes.get(name);
        let mut files = Vec::new();
        for source in self.sources_of(name).await? {
            for file in self.page(name, source).await?.iter() {
                let is_pinned = Option::zip(pinned, file.hash.as_ref())
                    .is_some_and(|(pinned, hash)| pinned.contains(hash));
                files.push(json!({
                    "filename": file.filename,
                    "requires_python": file.requires_python,
                    "is_yanked": file.is_yanked,
                    "is_pinned": is_pinned,
                }));
            }
        }
        Ok(files.into())
    }

    /// Gives the sources of a package that no lock has.
    async fn sources_of(&self, name: &str) -> Result<Vec<&Source>, RunError> {
        if let Some(source) = self.list.index_of.get(name) {
            return Ok(vec![source]);
        }
        let indexes = &self.list.indexes;
        let mut found = Vec::new();
        for rank in BTreeSet::from_iter(indexes.values()) {
            for (source, _) in indexes.iter().filter(|(_, own)| *own == rank) {
                if !self.page(name, source).await?.is_empty() {
                    found.push(source);
                }
            }
            if !found.is_empty() {
                break;
            }
        }
        Ok(found)
    }

    async fn file_in(
        &self,
        folder: &str,
        name: &str,
        filename: &str,
    ) -> Result<(String, Bytes), RunError> {
        // The name becomes a path, and an argument for pip.
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "._-+!".contains(letter);
        if !filename.chars().all(is_plain) || filename.starts_with('.') {
            return Err(unreadable(filename, "it is no name of a package's file"));
        }
        Ok((
            format!("{folder}/{filename}"),
            self.file(name, filename).await?,
        ))
    }

    fn locked_entry(&self, name: &str, filename: &str) -> Option<&Package> {
        let mut locked = self.list.locked.iter();
        locked.find(|it| it.name == name && it.files.contains_key(filename))
    }

    /// Without a lock, each index that has a package counts, because only some may have a given
    /// release.
    async fn possible_sources(&self, name: &str, filename: &str) -> Result<Vec<&Source>, RunError> {
        match self.locked_entry(name, filename) {
            Some(entry) => Ok(entry.source.iter().collect()),
            None => self.sources_of(name).await,
        }
    }

    /// Gives the source that the lock names for a file, or else the first that lists it.
    async fn source_of(&self, name: &str, filename: &str) -> Result<&Source, RunError> {
        if let Some(entry) = self.locked_entry(name, filename) {
            return entry.source.as_ref().ok_or_else(stopped);
        }
        for source in self.sources_of(name).await? {
            let page = self.page(name, source).await?;
            if page.iter().any(|file| file.filename == filename) {
                return Ok(source);
            }
        }
        Err(stopped())
    }

    /// Finds a file on its source's page. The hash is the lock's or the requirements file's, and
    /// only otherwise the page's.
    async fn file(&self, name: &str, filename: &str) -> Result<Bytes, RunError> {
        let entry = self.locked_entry(name, filename);
        let pinned = match entry {
            Some(entry) => entry.files.get(filename),
            None => self.list.hashes.get(name),
        };
        let pinned = pinned.cloned().unwrap_or_default();
        // A requirements file gives the hashes of all files together, so one of them could be another's.
        if entry.is_some()
            && let Some(content) = self.downloads.known(filename, &pinned)?
        {
            return Ok(content);
        }
        let source = self.source_of(name, filename).await?;
        let page = self.page(name, source).await?;
        let file = page.iter().find(|file| file.filename == filename);
        let file = file.ok_or_else(|| not_published(filename, source))?;
        let published = Hashes::from_iter(file.hash.clone());
        let hashes = match &file.hash {
            Some(hash) if pinned.contains(hash) => &published,
            _ if pinned.is_empty() => &published,
            _ => &pinned,
        };
        self.downloads
            .file(filename, source, &file.url, hashes)
            .await
    }

    async fn page(&self, name: &str, source: &Source) -> Result<Arc<Vec<IndexFile>>, RunError> {
        let path = format!("{}/", url_encoded(name));
        let key = format!("{source}/{path}");
        let pages = || self.pages.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = pages().get(&key) {
            return Ok(Arc::clone(known));
        }
        let files = match self
            .downloads
            .page(name, source, &path, index::ACCEPT)
            .await?
        {
            Some(page) => index::read_page(&page).ok_or_else(|| garbled(name, source.as_str()))?,
            None => Vec::new(),
        };
        Ok(Arc::clone(pages().entry(key).or_insert(files.into())))
    }
}
