//! What a tree holds, without the means to read it. That is enough to compare copies and to find
//! modules.

use std::collections::BTreeMap;
use std::ops::Bound;

use holdout_protocol::digest::Digest;
use holdout_protocol::question::WORKSPACE;

use super::entry::Entry;
use super::paths::with_slash;

/// The most links that Linux follows in one path.
const MAX_LINKS: usize = 40;
const MAX_SAMPLE_BYTES: u64 = 4 << 20;

/// The files and links of a tree. A folder exists only through the paths inside it.
pub struct Listing {
    pub(super) entries: BTreeMap<Vec<u8>, Entry>,
}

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
    /// Gives a path at which the two differ in content, type or mode, if there is one.
    pub fn difference<'a>(&'a self, other: &'a Self) -> Option<&'a [u8]> {
        // Listings are nearly always equal, and this tells so without a look-up for each path.
        if self.entries == other.entries {
            return None;
        }
        self.entries
            .keys()
            .chain(other.entries.keys())
            .find(|&path| self.entries.get(path) != other.entries.get(path))
            .map(Vec::as_slice)
    }

    /// Gives a name that only a file system that ignores case would find at the top of this tree.
    pub fn other_spelling(&self) -> Option<String> {
        let top_names = self
            .entries
            .keys()
            .filter_map(|path| str::from_utf8(path).ok()?.split('/').next());
        for name in top_names {
            for spelling in [name.to_ascii_uppercase(), name.to_ascii_lowercase()] {
                let path = spelling.as_bytes();
                if !self.entries.contains_key(path) && !self.is_folder(path) {
                    return Some(spelling);
                }
            }
        }
        None
    }

    /// Chooses the file that the canaries read, and gives its path and digest. It is the smallest
    /// that has content and a name on one line.
    pub fn sample(&self) -> Option<(&str, Digest)> {
        let suitable = self.entries.iter().filter_map(|(path, entry)| {
            let Entry::File { size, digest, .. } = *entry else {
                return None;
            };
            let path = str::from_utf8(path).ok()?;
            let is_suitable = (1..=MAX_SAMPLE_BYTES).contains(&size) && !path.contains('\n');
            is_suitable.then_some((size, path, digest))
        });
        let (_size, path, digest) = suitable.min()?;
        Some((path, digest))
    }

    /// Tells what a path leads to, following links as a container would.
    pub fn find(&self, path: &str) -> Found {
        let Some(path) = self.follow_links(path) else {
            return Found::Outside;
        };
        if self.entries.contains_key(&path) {
            Found::File
        } else if path.is_empty() || self.is_folder(&path) {
            Found::Folder
        } else {
            Found::Nothing
        }
    }

    /// Gives where a folder really is, as a prefix for [`Self::after`], or `None` if a link leads
    /// out of the tree.
    pub fn resolved(&self, folder: &str) -> Option<Vec<u8>> {
        let path = self.follow_links(folder)?;
        if path.is_empty() {
            return Some(path);
        }
        Some(with_slash(&path))
    }

    /// Whether this path leads to the same content in both, or to a file in neither.
    pub fn agrees_on(&self, other: &Self, path: &str) -> bool {
        self.digest_at(path) == other.digest_at(path)
    }

    /// Gives the rest of each path that starts with `prefix`.
    pub fn after<'a>(&'a self, prefix: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        self.entries
            .range::<[u8], _>((Bound::Included(prefix), Bound::Unbounded))
            .map_while(move |(path, _)| path.strip_prefix(prefix))
    }

    fn digest_at(&self, path: &str) -> Option<Digest> {
        let path = self.follow_links(path)?;
        self.entries.get(&path)?.file_digest()
    }

    fn is_folder(&self, path: &[u8]) -> bool {
        self.after(&with_slash(path)).next().is_some()
    }

    /// Gives the path that is left once every link, `.` and `..` is resolved. Gives `None` if it
    /// leaves the tree, or has too many links.
    fn follow_links(&self, path: &str) -> Option<Vec<u8>> {
        let mut resolved: Vec<&[u8]> = Vec::new();
        // This is a stack, with the next segment on top.
        let mut remaining: Vec<&[u8]> = segments_reversed(path.as_bytes()).collect();
        let mut link_count = 0;
        while let Some(segment) = remaining.pop() {
            match segment {
                b"" | b"." => continue,
                b".." => {
                    resolved.pop()?;
                    continue;
                }
                _ => resolved.push(segment),
            }
            let Some(Entry::Link(target)) = self.entries.get(&resolved.join(&b'/')) else {
                continue;
            };

            link_count += 1;
            if link_count > MAX_LINKS {
                return None;
            }
            if target.starts_with(b"/") {
                // An absolute target stays in the tree only through the folder where containers
                // have it.
                let from_top = target.strip_prefix(format!("{WORKSPACE}/").as_bytes())?;
                resolved.clear();
                remaining.extend(segments_reversed(from_top));
            } else {
                resolved.pop();
                remaining.extend(segments_reversed(target));
            }
        }
        Some(resolved.join(&b'/'))
    }
}

fn segments_reversed(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.rsplit(|&byte| byte == b'/')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshot::{Tree, Uid};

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
        let mut tree = tree();
        let mut archive = Vec::new();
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
