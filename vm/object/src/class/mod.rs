//! Classes, and the shapes that say which class an object has and where its attributes are.

mod attributes;
mod builtin;
mod create;
mod hierarchy;
mod instance;
mod lookup;
mod shape;
mod traits;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::fmt;

pub use builtin::Builtin;
pub use create::ClassPlan;
pub(crate) use create::ClassTable;
pub use instance::InstancePlan;
pub(crate) use lookup::LookupCache;
pub(crate) use shape::ShapeTable;
pub use shape::{Shape, ShapeId};
pub use traits::Traits;

use crate::heap::{Header, Layout, Trace, Visitor, core_object};
use crate::native::{ClassDef, NativeFn, NextFn, Shortcut};
use crate::types::{Dict, Str, Tuple};
use crate::watch::Watchers;
use crate::{Field, Ref, Word};

/// The bits of [`Class::has`].
pub mod flags {
    pub const SUBCLASSABLE: u32 = 1;
    pub const HAS_DICT: u32 = 1 << 1;
    pub const WEAK_REFERENCES: u32 = 1 << 2;
    pub const EXCEPTION: u32 = 1 << 3;
    /// Matches sequence patterns.
    pub const SEQUENCE: u32 = 1 << 4;
    /// Matches mapping patterns.
    pub const MAPPING: u32 = 1 << 5;
    /// `case C(x)` binds the subject itself.
    pub const MATCHES_SELF: u32 = 1 << 6;
    /// Has abstract methods.
    pub const ABSTRACT: u32 = 1 << 7;
    pub(crate) const EVER_HAD_FINALIZER: u32 = 1 << 8;

    pub(crate) const INHERITED: u32 =
        HAS_DICT | WEAK_REFERENCES | EXCEPTION | MATCHES_SELF | EVER_HAD_FINALIZER;
}

#[repr(C)]
pub struct Class {
    header: Header,
    /// `None` until the first instance of a class made by Python code.
    plan: Cell<Option<InstancePlan>>,
    /// Changes whenever a lookup in this class could give a different cell.
    version: Cell<u64>,
    flags: Cell<u32>,
    traits: Cell<Traits>,
    /// Has the [`Class::ancestry_bit`] of each class of the MRO, and so rules out most others.
    ancestry: Cell<u64>,
    specials: OnceCell<Box<lookup::Specials>>,
    /// The number of attribute words that `__slots__` and native fields take.
    field_count: usize,
    layout: &'static Layout,
    definition: Option<&'static ClassDef>,
    native_next: Option<NextFn>,
    /// The shortcut of a native class's `__len__`, which also gives its instances' truth.
    native_len: Option<Shortcut>,
    /// Once it has been called, if both are native: its `__new__`, and its `__init__` if that has work.
    native_constructor: Cell<Option<(NativeFn, Option<NativeFn>)>>,
    /// Only compared. The native `__new__` that last turned out to be right for it.
    pub(crate) checked_new: Cell<Word>,
    name: Field<Ref<Str>>,
    qualified_name: Field<Ref<Str>>,
    /// Empty until the first lookup in a native class. Python code never gets hold of it.
    dict: Field<Ref<Dict>>,
    base: Field<Ref<Class>>,
    bases: Field<Ref<Tuple>>,
    mro: Field<Ref<Tuple>>,
    /// Owned: they leave the VM's table when the class dies.
    shapes: RefCell<Vec<ShapeId>>,
    dict_shape: Cell<Option<ShapeId>>,
    /// Weak: a class leaves its bases' lists when it dies.
    subclasses: RefCell<BTreeMap<u64, Word>>,
    /// Its key in its bases' lists, which puts it after the subclasses that they had before.
    seniority: Cell<u64>,
    watchers: RefCell<Watchers>,
}

core_object!(Class, Type);

impl Class {
    #[inline]
    pub fn has(&self, flag: u32) -> bool {
        self.flags.get() & flag != 0
    }

    /// For [`flags::ABSTRACT`], [`flags::SEQUENCE`] and [`flags::MAPPING`].
    pub fn set_flag(&self, flag: u32, on: bool) {
        assert_eq!(flag & !(flags::ABSTRACT | flags::SEQUENCE | flags::MAPPING), 0);
        self.flags.set(if on { self.flags.get() | flag } else { self.flags.get() & !flag });
        self.invalidate();
    }

    pub fn is_exception(&self) -> bool {
        self.has(flags::EXCEPTION)
    }

    #[inline]
    pub(crate) fn ever_had_finalizer(&self) -> bool {
        self.has(flags::EVER_HAD_FINALIZER)
    }

    /// `None` for a class made by Python code. Native classes are immutable.
    #[inline]
    pub fn definition(&self) -> Option<&'static ClassDef> {
        self.definition
    }

    pub fn layout(&self) -> &'static Layout {
        self.layout
    }

    pub fn field_count(&self) -> usize {
        self.field_count
    }

    /// The `__next__` of a native class.
    #[inline]
    pub fn native_next(&self) -> Option<NextFn> {
        self.native_next
    }

    #[inline]
    pub(crate) fn native_constructor(&self) -> &Cell<Option<(NativeFn, Option<NativeFn>)>> {
        &self.native_constructor
    }

    pub fn name(&self) -> Ref<Str> {
        self.name.get().expect("a class always has a name")
    }

    pub fn set_name(&self, name: Ref<Str>) {
        self.name.set(name);
    }

    pub fn qualified_name(&self) -> Ref<Str> {
        self.qualified_name.get().unwrap_or_else(|| self.name())
    }

    pub fn set_qualified_name(&self, name: Ref<Str>) {
        self.qualified_name.set(name);
    }
}

/// As CPython's messages spell it: with the module only for native classes outside `builtins`.
impl fmt::Display for Class {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.definition {
            Some(definition) => out.write_str(definition.name),
            None => self.name().fmt(out),
        }
    }
}

// SAFETY: each field that owns a reference is visited once.
unsafe impl Trace for Class {
    fn trace(&self, visitor: &mut Visitor<'_>) {
        self.name.trace(visitor);
        self.qualified_name.trace(visitor);
        self.dict.trace(visitor);
        self.base.trace(visitor);
        self.bases.trace(visitor);
        self.mro.trace(visitor);
    }

    /// The bases stay, since `Drop` must still find them.
    fn clear_references(&self) {
        self.invalidate();
        self.mro.take();
    }
}

impl Drop for Class {
    fn drop(&mut self) {
        let vm = self.header.vm();
        if vm.is_closing() {
            return;
        }
        self.watchers.take().notify();
        self.leave_bases();
        vm.classes.forget(self);
        self.shapes.take().into_iter().for_each(|shape| vm.shapes.remove(shape));
    }
}
