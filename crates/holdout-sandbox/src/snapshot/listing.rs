//! What a tree holds, without the means to read it: for comparing copies and finding modules.

use std::collections::BTreeMap;
use std::io;
use std::io::Read;
use std::ops::Bound;

use holdout_protocol::digest::Digest;
use holdout_protocol::question::WORKSPACE;
use tar::EntryType;

use super::{Entry, MAX_FILES};

pub struct Listing(pub(super) BTreeMap<Vec<u8>, Entry>);

/// What a path leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found {
    File,
    Folder,
    /// A link leads out of the tree, or round in a circle.
    Outside,
    Nothing,
}

impl Listing {
    /// Reads the engine's archive of one folder.
    pub fn read_tar(archive: impl Read) -> io::Result<Self> {
        let mut entries = BTreeMap::new();
        let relative = |path: &[u8]| {
            path.splitn(2, |&byte| byte == b'/')
                .nth(1)
                .unwrap_or_default()
                .to_vec()
        };
        // The crate's own reader of extended headers splits them at line feeds, which a name may hold.
        let (mut long_path, mut long_target) = (None, None);
        for item in tar::Archive::new(archive).entries()?.raw(true) {
            let mut item = item?;
            let kind = item.header().entry_type();
            if matches!(
                kind,
                EntryType::XHeader | EntryType::GNULongName | EntryType::GNULongLink
            ) {
                let mut text = Vec::new();
                item.take(1 << 20).read_to_end(&mut text)?;
                let name = text.strip_suffix(b"\0").map(<[u8]>::to_vec);
                match kind {
                    EntryType::GNULongName => long_path = name,
                    EntryType::GNULongLink => long_target = name,
                    _ => {
                        (long_path, long_target) =
                            (pax_field(&text, b"path="), pax_field(&text, b"linkpath="))
                    }
                }
                continue;
            }
            let path = relative(
                &long_path
                    .take()
                    .unwrap_or_else(|| item.path_bytes().into_owned()),
            );
            let target = long_target
                .take()
                .unwrap_or_else(|| item.link_name_bytes().unwrap_or_default().into_owned());
            let entry = match kind {
                EntryType::Regular => {
                    let executable = item.header().mode()? & 0o100 != 0;
                    let (digest, size) = Digest::of_reader(&mut item)?;
                    Some(Entry::File {
                        executable,
                        size,
                        digest,
                    })
                }
                EntryType::Link => entries.get(&relative(&target)).cloned(),
                EntryType::Symlink => Some(Entry::Link(target)),
                _ => None,
            };
            entries.extend(entry.map(|entry| (path, entry)));
            if entries.len() > 2 * MAX_FILES {
                return Err(io::Error::other("it has more than 1,000,000 files"));
            }
        }
        Ok(Self(entries))
    }

    /// A path at which the two differ in content, type or mode.
    pub fn difference<'a>(&'a self, other: &'a Self) -> Option<&'a [u8]> {
        let paths = self.0.keys().chain(other.0.keys());
        let first = || {
            paths
                .into_iter()
                .find(|&path| self.0.get(path) != other.0.get(path))
                .map(Vec::as_slice)
        };
        (self.0 != other.0).then(first).flatten()
    }

    /// A name that only a file system that ignores case would find at the top of this tree.
    pub fn other_spelling(&self) -> Option<String> {
        let top_names = self
            .0
            .keys()
            .filter_map(|path| std::str::from_utf8(path).ok()?.split('/').next());
        let mut spellings =
            top_names.flat_map(|name| [name.to_ascii_uppercase(), name.to_ascii_lowercase()]);
        spellings
            .find(|name| !self.0.contains_key(name.as_bytes()) && !self.is_folder(name.as_bytes()))
    }

    /// The smallest file that has content and a name on one line, with its digest.
    pub fn sample(&self) -> Option<(&str, Digest)> {
        let files = self.0.iter().filter_map(|(path, entry)| match *entry {
            Entry::File {
                size: size @ 1..=0x40_0000,
                digest,
                ..
            } => Some((size, std::str::from_utf8(path).ok()?, digest)),
            _ => None,
        });
        files
            .filter(|(_, path, _)| !path.contains('\n'))
            .min()
            .map(|(_, path, digest)| (path, digest))
    }

    /// Follows links as the container would.
    pub fn find(&self, path: &str) -> Found {
        let Some(path) = self.follow(path) else {
            return Found::Outside;
        };
        match self.0.get(&path) {
            Some(_) => Found::File,
            None if path.is_empty() || self.is_folder(&path) => Found::Folder,
            None => Found::Nothing,
        }
    }

    /// Where a folder really is, as a prefix for [`Self::after`]. `None` where a link leads out of the tree.
    pub fn resolved(&self, folder: &str) -> Option<Vec<u8>> {
        let path = self.follow(folder)?;
        Some(if path.is_empty() {
            path
        } else {
            [&path[..], b"/"].concat()
        })
    }

    /// Whether both have the same file at this path, or neither has one.
    pub fn agrees_on(&self, other: &Self, path: &str) -> bool {
        let content = |listing: &Self| match listing.0.get(&listing.follow(path)?)? {
            Entry::File { digest, .. } => Some(*digest),
            Entry::Link(_) => None,
        };
        content(self) == content(other)
    }

    fn follow(&self, path: &str) -> Option<Vec<u8>> {
        let segments = |path: &[u8]| {
            path.rsplit(|&byte| byte == b'/')
                .map(<[u8]>::to_vec)
                .collect::<Vec<_>>()
        };
        let (mut reached, mut ahead, mut links) =
            (Vec::<Vec<u8>>::new(), segments(path.as_bytes()), 0);
        while let Some(segment) = ahead.pop() {
            match &segment[..] {
                b"" | b"." => continue,
                b".." if reached.pop().is_some() => continue,
                b".." => return None,
                _ => reached.push(segment),
            }
            if let Some(Entry::Link(target)) = self.0.get(&reached.join(&b'/')) {
                links += 1;
                let inside = target.strip_prefix(format!("{WORKSPACE}/").as_bytes());
                if links > 40 || (target.starts_with(b"/") && inside.is_none()) {
                    return None;
                }
                reached.truncate(if inside.is_some() {
                    0
                } else {
                    reached.len() - 1
                });
                ahead.extend(segments(inside.unwrap_or(target)));
            }
        }
        Some(reached.join(&b'/'))
    }

    /// The rest of each path that starts with `prefix`.
    pub fn after<'a>(&'a self, prefix: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        self.0
            .range::<[u8], _>((Bound::Included(prefix), Bound::Unbounded))
            .map_while(move |(path, _)| path.strip_prefix(prefix))
    }

    fn is_folder(&self, path: &[u8]) -> bool {
        self.after(&[path, b"/"].concat()).next().is_some()
    }
}

/// Each record is `LENGTH KEY=VALUE\n`, and its length counts all of that.
fn pax_field(mut records: &[u8], key: &[u8]) -> Option<Vec<u8>> {
    loop {
        let space = memchr::memchr(b' ', records)?;
        let length: usize = std::str::from_utf8(&records[..space]).ok()?.parse().ok()?;
        if let Some(value) = records
            .get(space + 1..length.checked_sub(1)?)?
            .strip_prefix(key)
        {
            return Some(value.to_vec());
        }
        records = records.get(length..)?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshot::Tree;
    use crate::snapshot::archive::Uid;

    fn tree() -> Tree {
        let mut tree = Tree::default();
        tree.add_file("lib/a.js", b"a");
        tree.add_file(&format!("{}b", "long/".repeat(40)), b"b");
        for (path, target) in [
            ("in", "lib//./"),
            ("abs", "/workspace/lib"),
            ("up", "../x"),
            ("out", "/lib"),
            ("loop", "loop"),
        ] {
            tree.add_link(path, target);
        }
        tree
    }

    #[test]
    fn an_archive_reads_back_as_its_tree_and_as_no_other() {
        let (mut tree, mut archive) = (tree(), Vec::new());
        tree.write_tar(&mut archive, "workspace/", Uid(0)).unwrap();
        let copy = Listing::read_tar(&archive[..]).unwrap();
        assert_eq!(copy.difference(&tree.listing()), None);
        tree.add_file("lib/a.js", b"b");
        assert_eq!(copy.difference(&tree.listing()), Some(&b"lib/a.js"[..]));
    }

    #[test]
    fn links_are_followed_inside_the_tree_only() {
        let listing = tree().listing();
        for (path, found) in [
            ("in/a.js", Found::File),
            ("abs/a.js", Found::File),
            (".", Found::Folder),
            ("in", Found::Folder),
            ("lib/b.js", Found::Nothing),
            ("up", Found::Outside),
            ("out/a.js", Found::Outside),
            ("loop", Found::Outside),
        ] {
            assert_eq!(listing.find(path), found, "{path}");
        }
    }

    #[test]
    fn a_file_added_below_a_link_replaces_the_link() {
        let mut tree = tree();
        tree.add_file("out/config", b"");
        tree.add_file("lib", b"");
        assert_eq!(tree.listing().find("out/config"), Found::File);
        assert_eq!(tree.listing().after(b"lib/").count(), 0);
    }
}
