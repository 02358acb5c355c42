//! What the `gc` module can see of the heap.

use super::generations::{OLDEST, occupant};
use super::{Flag, Header, Page};
use crate::class::Class;
use crate::types::Dict;
use crate::{Handle, Value, Vm, Word};

impl Vm {
    /// The pages whose objects can be part of a cycle. They last until something is freed.
    pub(super) fn container_pages(&self, frozen: bool) -> Vec<&Page> {
        let pages = self.heap.pages.borrow();
        // SAFETY: listed pages are alive.
        let pages = pages.iter().map(|page| unsafe { page.as_ref() });
        pages.filter(|page| page.may_hold_cycles && page.is_frozen.get() == frozen).collect()
    }

    fn containers(&self, frozen: bool) -> impl Iterator<Item = &Header> {
        self.container_pages(frozen).into_iter().flat_map(Page::objects)
    }

    /// What `value` refers to. The attributes of a class stand in for its dict.
    pub fn referents(&self, value: &Value) -> Vec<Value> {
        let words = value.header().map(|header| self.references_of(header)).unwrap_or_default();
        // SAFETY: `value` keeps them alive.
        let to_value = |word: Word| unsafe { Value::from_word(word.retain()) };
        let children = words.into_iter().filter(|word| *word != Word::UNBOUND).map(to_value);
        let (mut public, hidden): (Vec<_>, Vec<_>) = children.partition(is_public);
        public.extend(hidden.iter().flat_map(|dict| self.referents(dict)));
        public
    }

    /// The objects that the collector examines, or those of one generation.
    pub fn tracked_objects(&self, generation: Option<usize>) -> Vec<Value> {
        let cells_of = |generation| self.heap.generations.cells_of(generation);
        let mut objects: Vec<Value> = match generation {
            Some(young @ ..OLDEST) => {
                cells_of(young).iter().filter_map(occupant).map(Header::to_value).collect()
            }
            _ => self.containers(false).map(Header::to_value).collect(),
        };
        if generation == Some(OLDEST) {
            let young: hashbrown::HashSet<u64> =
                (0..OLDEST).flat_map(cells_of).map(|cell| cell.0).collect();
            objects.retain(|object| !young.contains(&object.word().0));
        }
        objects.retain(|object| self.is_tracked(object) && is_public(object));
        objects
    }

    /// Whether the value could be part of a cycle that can die.
    pub fn is_tracked(&self, value: &Value) -> bool {
        let is_lasting = value.downcast().is_some_and(|it: &Class| it.definition().is_some());
        value.header().is_some_and(|header| header.page().may_hold_cycles) && !is_lasting
    }

    pub fn is_finalized(&self, value: &Value) -> bool {
        value.header().is_some_and(|header| header.has_flag(Flag::Finalized))
    }

    /// Hides every container that exists now from the collector, or shows them all again.
    pub fn set_frozen(&self, frozen: bool) {
        self.container_pages(!frozen).iter().for_each(|page| page.is_frozen.set(frozen));
        self.start_generations_afresh();
    }

    /// Makes every object that exists now old, and those made from now on young.
    pub fn start_generations_afresh(&self) {
        self.heap.generations.expect_cycles();
        // A collection in progress has listed cells, whose pages must stay.
        if !self.heap.collecting.get() {
            self.heap.sweep();
        }
    }

    pub fn frozen_count(&self) -> usize {
        self.containers(true).count()
    }
}

/// A class's own dict must not escape, since writes to it would reset no caches.
pub fn is_public(value: &Value) -> bool {
    !value.downcast().is_some_and(Dict::belongs_to_class)
}
