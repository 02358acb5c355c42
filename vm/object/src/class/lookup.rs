//! Finding a name along the MRO, and keeping every cache of such findings right.

use std::cell::Cell;

use super::{Builtin, Class, Traits, flags};
use crate::heap::{Kind, Object};
use crate::types::{Dict, Str};
use crate::watch::Watcher;
use crate::{AsName, Field, Handle, Name, Ref, Value, Word};

const CACHED_LOOKUPS: usize = 4096;

/// The cell of each of a class's commonest special methods: null if it has none, or [`UNKNOWN`].
pub(super) type Specials = [Cell<*const Field>; Name::TABLED];
const UNKNOWN: *const Field = std::ptr::dangling();

/// All zero when unused, so that a new VM touches none of the table.
struct Lookup {
    version: Cell<u64>,
    /// Owned, so that the address cannot come to mean another name.
    name: Cell<Word>,
    cell: Cell<*const Field>,
}

pub(crate) struct LookupCache {
    entries: Box<[Lookup; CACHED_LOOKUPS]>,
    last_version: Cell<u64>,
}

impl LookupCache {
    pub(crate) fn new() -> LookupCache {
        // SAFETY: zero is valid for every field.
        let entries = unsafe { Box::new_zeroed().assume_init() };
        LookupCache { entries, last_version: Cell::new(0) }
    }

    /// # Safety
    /// The cache is not used again.
    pub(crate) unsafe fn release_names(&self) {
        let used = self.entries.iter().filter(|entry| entry.version.get() != 0);
        // SAFETY: a used entry owns its name.
        used.for_each(|entry| unsafe { entry.name.get().release() });
    }

    pub(super) fn next_version(&self) -> u64 {
        self.last_version.set(self.last_version.get() + 1);
        self.last_version.get()
    }
}

impl Class {
    /// The attribute as the first class of the MRO that has it stores it.
    #[inline]
    pub fn lookup(&self, name: impl AsName) -> Option<Value> {
        match name.as_tabled() {
            // SAFETY: the table is emptied whenever a lookup could give a different cell.
            Some(name) => unsafe { self.special_cell(name).as_ref() }.and_then(Field::get),
            None => name.with_name(self.header.vm(), |name| self.lookup_interned(name)),
        }
    }

    #[inline(always)]
    fn special_cell(&self, name: Name) -> *const Field {
        #[cold]
        #[inline(never)]
        fn fill(class: &Class, name: Name) -> *const Field {
            let cell = class.find_cell(class.header.vm().name(name));
            let empty = || Box::new([const { Cell::new(UNKNOWN) }; _]);
            class.specials.get_or_init(empty)[name as usize].set(cell);
            cell
        }
        let known = self.specials.get().map(|table| table[name as usize].get());
        known.filter(|cell| *cell != UNKNOWN).unwrap_or_else(|| fill(self, name))
    }

    /// As [`Class::lookup_cell`], with no cache.
    pub(super) fn find_cell(&self, name: &Str) -> *const Field {
        self.find_in_mro(|class| class.namespace().cell_of(name)).unwrap_or_default()
    }

    #[inline]
    pub fn lookup_interned(&self, name: &Str) -> Option<Value> {
        // SAFETY: nothing has changed since the lookup.
        unsafe { self.lookup_cell(name).as_ref() }.and_then(Field::get)
    }

    /// Where the attribute with this interned name is stored, or null. Stays valid until the
    /// class's watchers are notified.
    #[inline]
    pub fn lookup_cell(&self, name: &Str) -> *const Field {
        let (version, word) = (self.version.get(), name.header().word());
        let index = (version.wrapping_mul(0x9e5) ^ word.0 >> 4) as usize % CACHED_LOOKUPS;
        let entry = &self.header.vm().lookups.entries[index];
        if entry.version.get() != version || entry.name.get() != word {
            self.fill(entry, name);
        }
        entry.cell.get()
    }

    #[cold]
    #[inline(never)]
    fn fill(&self, entry: &Lookup, name: &Str) {
        entry.cell.set(self.find_cell(name));
        let old_name = entry.name.replace(name.to_ref().into_word());
        if entry.version.replace(self.version.get()) != 0 {
            // SAFETY: a used entry owns its name.
            unsafe { old_name.release() };
        }
    }

    /// No other class has it, and it changes whenever the class's watchers are notified.
    #[inline(always)]
    pub fn version(&self) -> u64 {
        self.version.get()
    }

    /// The class's own attributes. Only read it, and never hand it to Python code: changes must go
    /// through [`Class::set_own`].
    pub fn namespace(&self) -> &Dict {
        if self.dict.is_empty() {
            self.dict.set(self.header.vm().native_namespace(self));
        }
        // SAFETY: the field is never changed again.
        unsafe { self.dict.word().object() }
    }

    /// Stores or deletes an attribute in the class's own namespace, and returns the old value.
    pub fn set_own(&self, name: impl AsName, value: Option<Value>) -> Option<Value> {
        let vm = self.header.vm();
        let name = name.to_name(vm);
        let dict = self.namespace();
        // Caches read such values through their cells.
        let only_rebinds = value.as_ref().is_some_and(Value::is_inert)
            && dict.get_name(&name).is_some_and(|old| old.is_inert());
        if !only_rebinds {
            self.invalidate();
        }
        if name.is(vm.name(Name::__del__)) {
            self.note_finalizer();
        }
        match value {
            Some(value) => dict.set_name(&name, value),
            None => dict.remove_name(&name),
        }
    }

    pub(super) fn note_finalizer(&self) {
        self.flags.set(self.flags.get() | flags::EVER_HAD_FINALIZER);
        for shape in self.shapes.borrow().iter() {
            self.header.vm().shape(*shape).may_have_finalizer.set(true);
        }
        self.subclasses().iter().for_each(|subclass| subclass.note_finalizer());
    }

    /// Has the cache reset before any lookup in this class changes.
    pub fn watch(&self, watcher: &Watcher) {
        if self.definition.is_none() {
            self.watchers.borrow_mut().add(watcher);
        }
    }

    pub(crate) fn invalidate(&self) {
        let mut pending = self.header.vm().classes.irregular();
        pending.push(self.to_ref());
        let first_new_version = self.header.vm().lookups.next_version();
        while let Some(class) = pending.pop() {
            if class.version.get() < first_new_version {
                class.version.set(self.header.vm().lookups.next_version());
                class.traits.set(Traits::UNKNOWN);
                class.native_constructor.set(None);
                class.checked_new.set(Word::UNBOUND);
                class.specials.get().inspect(|table| table.iter().for_each(|it| it.set(UNKNOWN)));
                class.watchers.take().notify();
                pending.extend(class.subclasses());
            }
        }
    }

    pub(super) fn adopt_namespace(&self, namespace: Ref<Dict>) {
        namespace.give_to_class();
        self.dict.set(namespace);
    }

    pub fn is_builtin(&self, class: Builtin) -> bool {
        self.definition.is_some_and(|definition| definition.builtin == Some(class))
    }
}

impl Value {
    /// Whether this is plain data that can never become a descriptor.
    #[inline]
    pub fn is_inert(&self) -> bool {
        use Kind::*;
        self.header().is_none_or(|header| {
            header.shape().is_builtin()
                && matches!(
                    header.kind(),
                    Plain | Str | Bytes | BigInt | Float | Tuple | List | Dict | Set | Class
                )
        })
    }
}
