//! Reads the engine's tar archive of a volume into a listing, to see what a copy or a build has
//! really left there.

use std::collections::BTreeMap;
use std::io;
use std::io::Read;

use holdout_protocol::digest::Digest;
use tar::{Archive, EntryType};

use super::entry::Entry;
use super::limits::MAX_FILES;
use super::listing::Listing;

const MAX_EXTENSION_BYTES: u64 = 1 << 20;

impl Listing {
    /// Reads the engine's archive of one folder. The paths of the listing start inside that folder.
    pub fn read_tar(archive: impl Read) -> io::Result<Self> {
        let mut entries = BTreeMap::new();
        let mut long_names = LongNames::default();
        // The archive is read raw, because the `tar` crate splits extended headers at line feeds,
        // which a name may hold.
        for item in Archive::new(archive).entries()?.raw(true) {
            let mut item = item?;
            let kind = item.header().entry_type();
            if LongNames::are_in(kind) {
                long_names.read(kind, item)?;
                continue;
            }

            let LongNames { path, target } = std::mem::take(&mut long_names);
            let path = path.unwrap_or_else(|| item.path_bytes().into_owned());
            let target =
                target.unwrap_or_else(|| item.link_name_bytes().unwrap_or_default().into_owned());
            let entry = match kind {
                EntryType::Regular => Some(file_entry(&mut item)?),
                // A hard link names a file that came earlier in the archive.
                EntryType::Link => entries.get(without_top_folder(&target)).cloned(),
                EntryType::Symlink => Some(Entry::Link(target)),
                _ => None,
            };
            if let Some(entry) = entry {
                entries.insert(without_top_folder(&path).to_vec(), entry);
            }
            if entries.len() > 2 * MAX_FILES {
                return Err(io::Error::other("it has more than 1,000,000 files"));
            }
        }
        Ok(Self { entries })
    }
}

/// The names that extended headers have given for the archive's next item, in place of those in its
/// own header.
#[derive(Default)]
struct LongNames {
    path: Option<Vec<u8>>,
    target: Option<Vec<u8>>,
}

impl LongNames {
    fn are_in(kind: EntryType) -> bool {
        matches!(
            kind,
            EntryType::XHeader | EntryType::GNULongName | EntryType::GNULongLink
        )
    }

    fn read(&mut self, kind: EntryType, extension: impl Read) -> io::Result<()> {
        let mut text = Vec::new();
        extension.take(MAX_EXTENSION_BYTES).read_to_end(&mut text)?;
        let gnu_name = text.strip_suffix(b"\0").map(<[u8]>::to_vec);
        match kind {
            EntryType::GNULongName => self.path = gnu_name,
            EntryType::GNULongLink => self.target = gnu_name,
            _ => {
                self.path = pax_field(&text, b"path=");
                self.target = pax_field(&text, b"linkpath=");
            }
        }
        Ok(())
    }
}

fn file_entry(item: &mut tar::Entry<'_, impl Read>) -> io::Result<Entry> {
    let owner_may_execute = item.header().mode()? & 0o100 != 0;
    let (digest, size) = Digest::of_reader(item)?;
    Ok(Entry::File {
        executable: owner_may_execute,
        size,
        digest,
    })
}

fn without_top_folder(path: &[u8]) -> &[u8] {
    match memchr::memchr(b'/', path) {
        Some(slash) => &path[slash + 1..],
        None => b"",
    }
}

/// Finds a value in a PAX header. Each record there is `LENGTH KEY=VALUE\n`, and its length counts
/// all of that.
fn pax_field(mut records: &[u8], key: &[u8]) -> Option<Vec<u8>> {
    loop {
        let space = memchr::memchr(b' ', records)?;
        let length: usize = str::from_utf8(&records[..space]).ok()?.parse().ok()?;
        let line_feed = length.checked_sub(1)?;
        let key_and_value = records.get(space + 1..line_feed)?;
        if let Some(value) = key_and_value.strip_prefix(key) {
            return Some(value.to_vec());
        }
        records = records.get(length..)?;
    }
}
