//! Answers the resolver's questions, and downloads the packages that this machine needs.

use std::collections::{BTreeMap, HashMap};

use bytes::Bytes;
use holdout_protocol::error::RunError;
use holdout_sandbox::packages::Installer;
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::layout::{Layout, NodeList, Package, in_volume};
use super::manifest::{PEERS, is_registry_range};
use super::npm;
use super::read::ADDED;
use super::workspaces::is_package_name;
use crate::packages::choice::{Choice, OnLog, Turn, next_turn, stopped};
use crate::packages::downloads::{Downloads, Hash, Hashes};
use crate::packages::errors::{from_address, garbled};
use crate::packages::files::{entries, strings, text_of};

const ACCEPT: &str = "application/vnd.npm.install-v1+json, application/json;q=0.8";
/// A dependency that has an address becomes one on a package with this before its name. npm asks
/// for that only if it needs it.
const FROM_ADDRESS: &str = "holdout-from-address-";
/// The fields of a release that npm needs in order to choose, and that cannot hold an address.
const PLAIN_FIELDS: [&str; 5] = ["cpu", "engines", "libc", "os", "peerDependenciesMeta"];

#[derive(Deserialize)]
struct Resolution {
    /// It is null if there was nothing to resolve.
    lock: Value,
    cpu: String,
    libc: String,
}

/// The address and the hash of each release that a page has named, by its name and version.
type Archives = HashMap<(String, String), (String, Option<Hash>)>;

impl NodeList {
    pub(in crate::packages) async fn choose(
        &self,
        installer: &Installer,
        downloads: &Downloads,
        on_log: OnLog<'_>,
    ) -> Result<Choice, RunError> {
        let mut archives = Archives::new();
        let mut resolver = installer.start_resolver(&self.unlocked).await?;
        let resolution: Resolution = loop {
            match next_turn(&mut resolver, "", on_log).await? {
                Turn::Page(name) => {
                    let page = self.page(downloads, &name, &mut archives).await?;
                    resolver.answer(page.as_bytes());
                }
                Turn::File(..) => return Err(stopped()),
                Turn::Done(resolution) => break resolution,
            }
        };
        drop(resolver);
        let resolved = self.resolved_layout(&resolution.lock, &archives)?;

        let mut choice = Choice {
            folders: self.package_folders(),
            ..Choice::default()
        };
        let mut places = BTreeMap::new();
        let mut files = BTreeMap::new();
        for (layout, is_locked) in [(&self.locked, true), (&resolved, false)] {
            let packages = layout.packages.iter();
            for (place, package) in
                packages.filter(|(_, it)| it.platforms.include(&resolution.cpu, &resolution.libc))
            {
                choice.add_package(&package.name, &package.version, is_locked);
                choice.origins.add(&package.name, &package.source);
                let unused = format!("packages/{}.tgz", files.len());
                let archive = (&package.address, &package.hash);
                let (file, _) = files.entry(archive).or_insert((unused, package));
                places.insert(in_volume(place), file.clone());
            }
        }
        let links = self.locked.links.iter().chain(&resolved.links);
        let links: BTreeMap<_, _> = links
            .map(|(place, target)| (in_volume(place), in_volume(target)))
            .collect();
        choice.job = json!({ "packages": places, "links": links });
        let mut fetches = Vec::new();
        for (file, package) in files.into_values() {
            fetches.push(download(downloads, file, package));
        }
        choice.add_downloads(fetches).await?;
        Ok(choice)
    }

    /// Reads the lock that npm has made. Only the host knows where its archives are.
    fn resolved_layout(&self, lock: &Value, archives: &Archives) -> Result<Layout, RunError> {
        let mut lock = lock.clone();
        let listed = lock.get_mut("packages").and_then(Value::as_object_mut);
        for (_, entry) in listed.into_iter().flatten() {
            if let Some(entry) = entry.as_object_mut().filter(|it| !it.contains_key("link")) {
                entry.remove("resolved");
            }
        }
        let mut layout = npm::layout("npm's lock", &self.unlocked_root, &lock, &self.registries)?;
        for package in layout.packages.values_mut() {
            let key = (package.name.clone(), package.version.clone());
            (package.address, package.hash) = archives.get(&key).cloned().ok_or_else(stopped)?;
        }
        layout.links.clear();
        for name in &self.added {
            let place = format!("node_modules/{name}");
            layout
                .links
                .insert(place.clone(), format!("{ADDED}/{place}"));
        }
        Ok(layout)
    }

    /// Gives what npm may know of a package, which is empty if its registry has none.
    async fn page(
        &self,
        downloads: &Downloads,
        name: &str,
        archives: &mut Archives,
    ) -> Result<String, RunError> {
        if let Some(package) = name.strip_prefix(FROM_ADDRESS) {
            return Err(from_address(package));
        }
        let source = self.registries.of(name);
        if !is_package_name(name) {
            return Ok(String::new());
        }
        let path = name.replace('/', "%2f");
        let Some(page) = downloads.page(name, source, &path, ACCEPT).await? else {
            return Ok(String::new());
        };
        let published: Value =
            serde_json::from_slice(&page.body).map_err(|_| garbled(name, source.as_str()))?;
        let mut versions = Map::new();
        for (version, release) in entries(&published["versions"]) {
            let archive = &release["dist"];
            let hash = Hash::from_integrity(text_of(&archive["integrity"]))
                .or_else(|| Hash::from_hex(&format!("sha1:{}", archive["shasum"].as_str()?)));
            let address = text_of(&archive["tarball"]).to_owned();
            archives.insert((name.to_owned(), version.clone()), (address, hash));
            versions.insert(version.clone(), without_addresses(name, version, release));
        }
        let page =
            json!({ "name": name, "dist-tags": published["dist-tags"], "versions": versions });
        Ok(page.to_string())
    }
}

fn without_addresses(name: &str, version: &str, release: &Value) -> Value {
    let mut plain = json!({
        "name": name,
        "version": version,
        "dist": { "tarball": format!("http://127.0.0.1/{name}/-/{version}.tgz") },
    });
    for field in PLAIN_FIELDS
        .into_iter()
        .filter(|field| !release[field].is_null())
    {
        plain[field] = release[field].clone();
    }
    if release["deprecated"].is_string() {
        plain["deprecated"] = "deprecated".into();
    }
    // What is bundled comes inside the archive.
    let bundled: Vec<_> = strings(&release["bundleDependencies"])
        .chain(strings(&release["bundledDependencies"]))
        .collect();
    for table in ["dependencies", "optionalDependencies", PEERS] {
        for (other, range) in entries(&release[table]).filter(|(other, _)| !bundled.contains(other))
        {
            plain[table][other] = if is_registry_range(text_of(range)) {
                range.clone()
            } else {
                format!("npm:{FROM_ADDRESS}{}@*", other.replace(['@', '/'], "_")).into()
            };
        }
    }
    plain
}

async fn download(
    downloads: &Downloads,
    file: String,
    package: &Package,
) -> Result<(String, Bytes), RunError> {
    let name = format!("{}@{}", package.name, package.version);
    let url = Url::parse(&package.address).map_err(|_| garbled(&name, package.source.as_str()))?;
    let hashes = Hashes::from_iter(package.hash.clone());
    Ok((
        file,
        downloads
            .file(&name, &package.source, &url, &hashes)
            .await?,
    ))
}
