//! The caches that depend on a namespace.
//!
//! A cache may point to a value's cell, which lasts until an entry moves or goes. It may also keep the
//! value itself, as a **constant**. The first time that such a name is rebound, the caches of the code
//! that uses it are reset, and the name is a **variable** from then on.

use hashbrown::hash_map::Entry;
use hashbrown::{HashMap, HashSet};

use super::Dict;
use crate::types::Str;
use crate::watch::{Watcher, Watchers};

#[derive(Clone, Copy, PartialEq)]
enum Binding {
    Constant,
    Variable,
}

#[derive(Default)]
pub(crate) struct DictWatchers {
    watchers: Watchers,
    /// By the hash of the name. Two names that share one are only reset more often.
    bindings: HashMap<i64, Binding>,
    /// The hashes of the names that caches have looked for in vain.
    absent: HashSet<i64>,
}

impl Dict {
    fn with_watchers<T>(&self, work: impl FnOnce(&mut DictWatchers) -> T) -> T {
        self.watched.set(true);
        work(self.header.vm().dict_watchers.borrow_mut().entry(self.header.word().0).or_default())
    }

    /// Has the cache reset before an entry moves or goes, or the dict dies.
    pub fn watch(&self, watcher: &Watcher) {
        self.with_watchers(|it| it.watchers.add(watcher));
    }

    /// Those that watch are reset before the name is added.
    pub fn assume_absent(&self, name: &Str) {
        self.with_watchers(|it| it.absent.insert(name.hash()));
    }

    /// Whether caches may keep the name's value. If so, those that watch are reset before it changes.
    pub fn assume_constant(&self, name: &Str) -> bool {
        let binding =
            |it: &mut DictWatchers| *it.bindings.entry(name.hash()).or_insert(Binding::Constant);
        self.with_watchers(binding) == Binding::Constant
    }

    /// Must come before the name's value is changed through its cell.
    pub fn declare_variable(&self, name: &Str) {
        let earlier = self.with_watchers(|it| it.bindings.insert(name.hash(), Binding::Variable));
        if earlier == Some(Binding::Constant) {
            self.reset_users_of(name.hash());
        }
    }

    /// If not, any value may be changed through its cell.
    #[inline(always)]
    pub fn is_watched(&self) -> bool {
        self.watched.get()
    }

    #[cold]
    pub(super) fn note_rebinding(&self, hash: i64) {
        let demote = |it: &mut DictWatchers| {
            Some(std::mem::replace(it.bindings.get_mut(&hash)?, Binding::Variable))
        };
        if self.with_watchers(demote) == Some(Binding::Constant) {
            self.reset_users_of(hash);
        }
    }

    fn reset_users_of(&self, hash: i64) {
        self.with_watchers(|it| it.watchers.take_users_of(hash)).notify();
    }

    /// A script defines its globals one by one, and its hot functions should not start over each time.
    #[cold]
    pub(super) fn note_addition(&self, hash: i64, moves_entries: bool) {
        if moves_entries || self.with_watchers(|it| it.absent.contains(&hash)) {
            self.reset_watchers();
        }
    }

    #[inline(always)]
    pub(crate) fn reset_watchers(&self) {
        #[cold]
        fn reset(dict: &Dict) {
            let mut table = dict.header.vm().dict_watchers.borrow_mut();
            let Entry::Occupied(mut entry) = table.entry(dict.header.word().0) else { return };
            let DictWatchers { watchers, bindings, absent } = entry.get_mut();
            absent.clear();
            let watchers = std::mem::take(watchers);
            bindings.retain(|_, binding| *binding == Binding::Variable);
            if bindings.is_empty() {
                entry.remove();
                dict.watched.set(false);
            } else {
                bindings.shrink_to_fit();
            }
            drop(table);
            watchers.notify();
        }
        if self.watched.get() {
            reset(self);
        }
    }

    /// For a dict that is dying.
    #[cold]
    pub(super) fn forget_watchers(&self) {
        let known = self.header.vm().dict_watchers.borrow_mut().remove(&self.header.word().0);
        known.unwrap_or_default().watchers.notify();
    }
}
