//! Weak references. Proxies have the same payload.

use std::cell::{Cell, RefCell};
use std::ptr;

use hashbrown::HashMap;

use crate::class::{Builtin, Class, flags};
use crate::heap::{Finalizer, Flag, Header, Native, Object};
use crate::prelude::Payload;
use crate::{Field, Handle, PyResult, Ref, Value, Vm, Word};

/// For each target, by address, the first of the ring of references to it: any plain one, any other
/// that is shared, and then the oldest first. Owns neither.
pub(crate) type WeakTable = RefCell<HashMap<u64, Word>>;

/// Invariant: `target` is `None`, or an object whose ring in the [`WeakTable`] has this one.
#[derive(Payload)]
#[payload(Builtin::WeakReference)]
pub struct WeakReference {
    target: Cell<Word>,
    previous: Cell<Word>,
    next: Cell<Word>,
    pub callback: Field,
    /// The target's hash, once it has been asked for.
    pub hash: Cell<Option<i64>>,
}

impl WeakReference {
    /// `None` once the target has died.
    pub fn target(&self) -> Option<Value> {
        // SAFETY: by the invariant.
        unsafe { self.target.get().header() }.map(Header::to_value)
    }
}

fn listed<'a>(word: Word) -> &'a Native<WeakReference> {
    // SAFETY: a reference leaves its ring when it is destroyed.
    unsafe { word.object() }
}

/// No reference may be made or dropped meanwhile.
fn ring<'a>(first: Option<Word>) -> impl Iterator<Item = &'a Native<WeakReference>> {
    let next = move |word: &Word| Some(listed(*word).next.get()).filter(|it| Some(*it) != first);
    std::iter::successors(first, next).map(listed)
}

impl Drop for WeakReference {
    fn drop(&mut self) {
        // SAFETY: by the invariant. Pages outlast objects, so this holds while the VM closes too.
        let Some(target) = (unsafe { self.target.get().header() }) else { return };
        let mut table = target.vm().weak_references.borrow_mut();
        let (key, previous, next) = (target.word().0, self.previous.get(), self.next.get());
        if ptr::eq(&**listed(next), self) {
            table.remove(&key);
            return;
        }
        let this = listed(previous).next.replace(next);
        listed(next).previous.set(previous);
        if let Some(first) = table.get_mut(&key).filter(|first| **first == this) {
            *first = next;
        }
    }
}

impl Vm {
    pub fn new_weak_reference(
        &self,
        class: &Class,
        target: &Value,
        callback: Option<Value>,
    ) -> PyResult<Ref<Native<WeakReference>>> {
        let Some(header) =
            target.header().filter(|_| self.class_of(target).has(flags::WEAK_REFERENCES))
        else {
            let class = self.type_name(target);
            return Err(
                self.type_error(format!("cannot create weak reference to '{class}' object"))
            );
        };
        let is_shared = callback.is_none() && class.definition().is_some();
        let payload = WeakReference {
            target: Cell::new(Word::NONE),
            previous: Cell::new(Word::NONE),
            next: Cell::new(Word::NONE),
            callback: callback.into(),
            hash: Cell::new(None),
        };
        let reference = self.new_instance(class, payload)?;
        let this = reference.word();
        header.set_flag(Flag::Registered, true);
        reference.target.set(target.word());
        reference.previous.set(this);
        reference.next.set(this);
        let mut table = self.weak_references.borrow_mut();
        let first = table.entry(target.id()).or_insert(this);
        let is_plain = |word| {
            let it = listed(word);
            it.callback.is_empty() && it.header().shape() == Builtin::WeakReference.shape()
        };
        let is_second = is_shared && !is_plain(this) && is_plain(*first);
        let next = if is_second { listed(*first).next.get() } else { *first };
        let previous = listed(next).previous.replace(this);
        reference.previous.set(previous);
        reference.next.set(listed(previous).next.replace(this));
        if is_shared && !is_second {
            *first = this;
        }
        Ok(reference)
    }

    fn first_weak_reference(&self, target: &Value) -> Option<Word> {
        self.weak_references.borrow().get(&target.id()).copied()
    }

    /// The reference to `target` of this native class that has no callback.
    #[inline]
    pub fn shared_weak_reference(
        &self,
        class: &Class,
        target: &Value,
    ) -> Option<Ref<Native<WeakReference>>> {
        ring(self.first_weak_reference(target))
            .take_while(|it| it.callback.is_empty())
            .take(2)
            .map(Object::to_ref)
            .find(|it| self.class_of(it.as_value()).is(class))
    }

    /// The live references to `target`, in the order of the [`WeakTable`].
    pub fn weak_references_to(&self, target: &Value) -> Vec<Ref<Native<WeakReference>>> {
        ring(self.first_weak_reference(target)).map(Object::to_ref).collect()
    }

    /// The callbacks of all references whose targets are alive.
    pub fn weak_callbacks(&self) -> Vec<Value> {
        let table = self.weak_references.borrow();
        let references = table.values().flat_map(|first| ring(Some(*first)));
        references.filter_map(|reference| reference.callback.get()).collect()
    }

    pub(crate) fn clear_weak_references(&self, target: &Header) {
        let first = self.weak_references.borrow_mut().remove(&target.word().0);
        let references: Vec<_> = ring(first).collect();
        references.iter().for_each(|reference| reference.target.set(Word::NONE));
        // A reference that is itself dead or garbage gets no callback.
        let is_alive = |header: &Header| header.count() > 0 && !header.has_flag(Flag::Suspect);
        for reference in references.into_iter().rev().filter(|it| is_alive(it.header())) {
            if let Some(callback) = reference.callback.take() {
                self.queue_finalizer(Finalizer::WeakCallback {
                    reference: reference.to_value(),
                    callback,
                });
            }
        }
    }
}
