//! Keeps the last few things that were compiled, so that many cases can use large regular
//! expressions in bounded memory.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::digest::Digest;

/// A compiled regular expression can take tens of megabytes, so only a few are kept.
const KEPT: usize = 8;

/// A cache whose entries are found by the digest of their source. The entry that was used last
/// comes first.
pub(super) struct RecentlyCompiled<T>(Mutex<VecDeque<(Digest, Arc<T>)>>);

impl<T> RecentlyCompiled<T> {
    pub(super) const fn new() -> Self {
        Self(Mutex::new(VecDeque::new()))
    }

    /// Gives the compiled form of a source, and calls `compile` only if that is not in the cache.
    pub(super) fn get_or_compile<E>(
        &self,
        source: Digest,
        compile: impl FnOnce() -> Result<T, E>,
    ) -> Result<Arc<T>, E> {
        let known = self
            .entries()
            .iter()
            .find(|(digest, _)| *digest == source)
            .map(|(_, found)| Arc::clone(found));
        // The lock is not held here, because compiling can be slow.
        let compiled = match known {
            Some(compiled) => compiled,
            None => Arc::new(compile()?),
        };
        let mut entries = self.entries();
        entries.retain(|(digest, _)| *digest != source);
        entries.push_front((source, Arc::clone(&compiled)));
        entries.truncate(KEPT);
        Ok(compiled)
    }

    fn entries(&self) -> MutexGuard<'_, VecDeque<(Digest, Arc<T>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_used_recently_is_kept() {
        let cache = RecentlyCompiled::new();
        let use_one = |number: u8| {
            cache
                .get_or_compile(Digest::of(&[number]), || Ok::<_, ()>(number))
                .unwrap()
        };
        let in_use = Arc::downgrade(&use_one(0));
        let forgotten = Arc::downgrade(&use_one(1));
        for number in 2..100 {
            assert_eq!([*use_one(number), *use_one(0)], [number, 0]);
        }
        assert!(in_use.upgrade().is_some() && forgotten.upgrade().is_none());
    }
}
