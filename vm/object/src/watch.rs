//! How inline caches learn that what they remember has changed.
//!
//! A cache checks no version. It registers with the class or dict that it depends on, which resets
//! it before any change that could make it wrong.

use std::any::Any;
use std::rc::Weak;

/// Code that has inline caches.
pub trait CacheOwner: Any {
    /// Makes one cache forget everything. Must not drop or allocate objects.
    fn reset(&self, site: u32);

    /// Resets every cache that assumes particular globals.
    fn reset_globals(&self);

    /// Whether it may load a global whose name has this hash.
    fn uses_name(&self, hash: i64) -> bool;

    /// Drops whatever has assumed that a function with this code keeps it, and keeps its defaults.
    fn forget_functions(&self);

    /// In bytes.
    fn size(&self) -> usize;
}

#[derive(Clone)]
pub struct Watcher {
    pub owner: Weak<dyn CacheOwner>,
    pub site: u32,
}

#[derive(Default)]
pub(crate) struct Watchers(Vec<Watcher>);

impl Watchers {
    pub(crate) fn add(&mut self, watcher: &Watcher) {
        let identity = |watcher: &Watcher| (watcher.owner.as_ptr().addr(), watcher.site);
        if self.0.iter().rev().take(4).any(|recent| identity(recent) == identity(watcher)) {
            return;
        }
        if self.0.len() == self.0.capacity() {
            self.0.retain(|watcher| watcher.owner.strong_count() > 0);
            // A cache that something else has reset registers again.
            self.0.sort_unstable_by_key(identity);
            self.0.dedup_by_key(|watcher| identity(watcher));
            self.0.reserve(self.0.len());
        }
        self.0.push(watcher.clone());
    }

    pub(crate) fn take_users_of(&mut self, name_hash: i64) -> Watchers {
        let is_user =
            |it: &mut Watcher| it.owner.upgrade().is_none_or(|it| it.uses_name(name_hash));
        Watchers(self.0.extract_if(.., is_user).collect())
    }

    pub(crate) fn notify(self) {
        for watcher in self.0 {
            if let Some(owner) = watcher.owner.upgrade() {
                owner.reset(watcher.site);
            }
        }
    }
}
