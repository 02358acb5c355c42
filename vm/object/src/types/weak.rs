//! Weak references. Proxies have the same payload.

use std::cell::{Cell, RefCell};
use std::ptr;

use hashbrown::HashMap;

use crate::class::{Builtin, Class, flags};
use crate::heap::{Finalizer, Flag, Header, Native, Object};
use crate::prelude::Payload;
use crate::{Field, Handle, PyResult, Ref, Value, Vm, Word};

/// For each target, by address, the references to it: any plain one, and then the oldest first.
/// Owns neither.
pub(crate) type WeakTable = RefCell<HashMap<u64, Vec<Word>>>;

/// Invariant: `target` is `None`, or an object whose entry in the [`WeakTable`] lists this one.
#[derive(Payload)]
#[payload(Builtin::WeakReference)]
pub struct WeakReference {
    target: Cell<Word>,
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

fn listed<'a>(word: &Word) -> &'a Native<WeakReference> {
    // SAFETY: a reference leaves the table when it is destroyed.
    unsafe { word.object() }
}

impl Drop for WeakReference {
    fn drop(&mut self) {
        // SAFETY: by the invariant. Pages outlast objects, so this holds while the VM closes too.
        let Some(target) = (unsafe { self.target.get().header() }) else { return };
        if let Some(references) = target.vm().weak_references.borrow_mut().get_mut(&target.word().0)
            && let Some(index) = references.iter().rposition(|word| ptr::eq(&**listed(word), self))
        {
            references.remove(index);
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
        let is_plain = callback.is_none() && class.is_builtin(Builtin::WeakReference);
        let payload = WeakReference {
            target: Cell::new(target.word()),
            callback: callback.into(),
            hash: Cell::new(None),
        };
        let reference = self.new_instance(class, payload)?;
        header.set_flag(Flag::Registered, true);
        let mut table = self.weak_references.borrow_mut();
        let references = table.entry(target.id()).or_default();
        references.insert(if is_plain { 0 } else { references.len() }, reference.word());
        Ok(reference)
    }

    /// The first live reference to `target` that is `wanted`, which must not make or drop one.
    #[inline]
    pub fn find_weak_reference(
        &self,
        target: &Value,
        wanted: impl Fn(&Native<WeakReference>) -> bool,
    ) -> Option<Ref<Native<WeakReference>>> {
        self.weak_references
            .borrow()
            .get(&target.id())?
            .iter()
            .map(listed)
            .find(|it| wanted(it))
            .map(Object::to_ref)
    }

    /// The live references to `target`, in the order of the [`WeakTable`].
    pub fn weak_references_to(&self, target: &Value) -> Vec<Ref<Native<WeakReference>>> {
        let table = self.weak_references.borrow();
        table.get(&target.id()).into_iter().flatten().map(|word| listed(word).to_ref()).collect()
    }

    pub(crate) fn clear_weak_references(&self, target: &Header) {
        let references =
            self.weak_references.borrow_mut().remove(&target.word().0).unwrap_or_default();
        references.iter().for_each(|word| listed(word).target.set(Word::NONE));
        // A reference that is itself dead or garbage gets no callback.
        let is_alive = |header: &Header| header.count() > 0 && !header.has_flag(Flag::Suspect);
        for reference in references.iter().rev().map(listed).filter(|it| is_alive(it.header())) {
            if let Some(callback) = reference.callback.take() {
                self.queue_finalizer(Finalizer::WeakCallback {
                    reference: reference.to_value(),
                    callback,
                });
            }
        }
    }
}
