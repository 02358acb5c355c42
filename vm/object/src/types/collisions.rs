//! Finding a key among those with its hash, when comparing two keys may change the table.

use std::collections::BTreeMap;

use crate::{Handle, PyResult, Value, Vm, Word};

/// The table of a dict or a set. Neither method runs Python code.
pub(super) trait Keyed {
    /// Gives `stops` the position and key of each entry with this hash, in the order of probing.
    /// Returns the position at which it stops.
    fn probe_hash(&self, hash: i64, stops: impl FnMut(usize, Word) -> bool) -> Option<usize>;

    /// The key at this position, if it has this hash.
    fn key_with_hash(&self, position: usize, hash: i64) -> Option<Value>;

    /// The position of the key that equals `key`. Each other key is compared at most once.
    #[inline(never)]
    fn find_by_comparing(&self, vm: &Vm, key: &Value, hash: i64) -> PyResult<Option<usize>> {
        // These are held, so that no other key can take the word of one.
        let mut unequal = BTreeMap::new();
        // The first is nearly always the one, so the rest are listed only if it is not.
        let (mut first, mut rest) = (self.probe_hash(hash, |_, _| true), Vec::new());
        loop {
            while let Some(position) = first.take().or_else(|| rest.pop()) {
                let candidate = self.key_with_hash(position, hash);
                let Some(candidate) = candidate.filter(|it| !unequal.contains_key(&it.word().0))
                else {
                    continue;
                };
                if !vm.same_or_equal(&candidate, key)? {
                    vm.note_collision();
                    unequal.insert(candidate.word().0, candidate);
                } else if self.key_with_hash(position, hash).is_some_and(|it| it.is(&candidate)) {
                    return Ok(Some(position));
                }
            }
            // Keys may have come or moved meanwhile, so only a probe that meets no new one ends it.
            self.probe_hash(hash, |position, word| {
                rest.extend((!unequal.contains_key(&word.0)).then_some(position));
                false
            });
            if rest.is_empty() {
                return Ok(None);
            }
            rest.reverse();
        }
    }
}
