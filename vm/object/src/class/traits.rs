//! A summary of a class's special methods, so that the protocols need not look each one up.

use super::{Builtin, Class, flags};
use crate::heap::Kind;
use crate::native::Role;
use crate::types::NativeFunction;
use crate::{Field, Handle, Name};

/// Which special methods a class leaves as `object` or `type` defines them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Traits(u32);

impl Traits {
    pub(super) const UNKNOWN: Traits = Traits(0);
    const KNOWN: Traits = Traits(1);
    pub const OBJECT_GET_ATTR: Traits = Traits(1 << 1);
    pub const TYPE_GET_ATTR: Traits = Traits(1 << 2);
    pub const MODULE_GET_ATTR: Traits = Traits(1 << 3);
    pub const OBJECT_SET_ATTR: Traits = Traits(1 << 4);
    pub const OBJECT_HASH: Traits = Traits(1 << 5);
    /// Both `__eq__` and `__ne__`.
    pub const OBJECT_EQ: Traits = Traits(1 << 6);
    /// Has `__getattr__`.
    pub const FALLBACK_GET_ATTR: Traits = Traits(1 << 7);
    /// Has `__get__`.
    pub const DESCRIPTOR: Traits = Traits(1 << 8);
    /// Has `__set__` or `__delete__`.
    pub const DATA_DESCRIPTOR: Traits = Traits(1 << 9);
    /// Has neither `__bool__` nor `__len__`.
    pub const ALWAYS_TRUE: Traits = Traits(1 << 10);
    /// Nothing intercepts `__class__`.
    pub const TRUE_CLASS: Traits = Traits(1 << 11);
    /// `__len__` is that of the builtin sequence, dict or int that the class is based on.
    pub const NATIVE_LEN: Traits = Traits(1 << 12);
    /// As [`Traits::NATIVE_LEN`], for `__iter__`, `__hash__` and `__eq__`.
    pub const NATIVE_ITER: Traits = Traits(1 << 13);
    pub const NATIVE_HASH: Traits = Traits(1 << 14);
    pub const NATIVE_EQ: Traits = Traits(1 << 15);
    /// Of a metaclass: `__call__` is that of `type`.
    pub const TYPE_CALL: Traits = Traits(1 << 16);
    /// Made by Python code, and `__new__` does no more than make an instance with no payload.
    pub const PLAIN_NEW: Traits = Traits(1 << 17);
    /// `__init__` is that of `object` and `__new__` is not, so it takes any arguments and does nothing.
    pub const IDLE_INIT: Traits = Traits(1 << 18);

    #[inline(always)]
    pub fn are_known(self) -> bool {
        self.has(Traits::KNOWN)
    }

    #[inline(always)]
    pub fn has(self, wanted: Traits) -> bool {
        self.0 & wanted.0 != 0
    }
}

impl Class {
    /// The role of the attribute, if it is a native function.
    pub fn role_of(&self, name: Name) -> Option<Role> {
        self.lookup(name)?.downcast().map(NativeFunction::role)
    }

    #[inline]
    pub fn traits(&self) -> Traits {
        if self.traits.get() == Traits::UNKNOWN {
            self.work_out_traits();
        }
        self.traits.get()
    }

    /// As [`Class::traits`], but has none of them if they have not been worked out.
    #[inline(always)]
    pub fn known_traits(&self) -> Traits {
        self.traits.get()
    }

    #[cold]
    fn work_out_traits(&self) {
        let vm = self.header.vm();
        // SAFETY: nothing changes a class meanwhile. Caching these would evict more useful lookups.
        let own = |name| unsafe { self.find_cell(vm.name(name)).as_ref() }.and_then(Field::get);
        let has = |name| own(name).is_some();
        let role = |name| own(name)?.downcast().map(NativeFunction::role);
        let is = |name, wanted| role(name) == Some(wanted);
        let object_set_attr = |name| is(name, Role::ObjectSetAttr);
        let is_from = |class: &Class, name| {
            own(name).map(|it| it.word()) == class.lookup(name).map(|it| it.word())
        };
        let is_inherited = |name| is_from(vm.class(Builtin::Object), name);
        let getter = role(Name::__getattribute__);
        let has_plain_new = self.definition.is_none()
            && self.layout.kind == Kind::Plain
            && !self.has(flags::ABSTRACT)
            && is_inherited(Name::__new__);
        let has_true_class =
            matches!(getter, Some(Role::ObjectGetAttr | Role::TypeGetAttr | Role::ModuleGetAttr))
                && is_inherited(Name::__class__);
        let container = [
            (Kind::List, Builtin::List),
            (Kind::Tuple, Builtin::Tuple),
            (Kind::Dict, Builtin::Dict),
            (Kind::Str, Builtin::Str),
            (Kind::BigInt, Builtin::Int),
        ];
        let container = container
            .iter()
            .find(|(kind, _)| *kind == self.layout.kind)
            .map(|(_, it)| vm.class(*it));
        let is_native = |name| container.is_some_and(|container| is_from(container, name));
        let facts = [
            (Traits::NATIVE_LEN, is_native(Name::__len__)),
            (Traits::NATIVE_HASH, is_native(Name::__hash__)),
            (Traits::NATIVE_EQ, is_native(Name::__eq__) && is_native(Name::__ne__)),
            (Traits::NATIVE_ITER, is_native(Name::__iter__)),
            (
                Traits::TYPE_CALL,
                self.layout.kind == Kind::Class && is(Name::__call__, Role::TypeCall),
            ),
            (
                Traits::IDLE_INIT,
                is(Name::__init__, Role::ObjectInit) && !is(Name::__new__, Role::ObjectNew),
            ),
            (Traits::PLAIN_NEW, has_plain_new),
            (Traits::TRUE_CLASS, has_true_class),
            (Traits::OBJECT_GET_ATTR, getter == Some(Role::ObjectGetAttr)),
            (Traits::TYPE_GET_ATTR, getter == Some(Role::TypeGetAttr)),
            (Traits::MODULE_GET_ATTR, getter == Some(Role::ModuleGetAttr)),
            (
                Traits::OBJECT_SET_ATTR,
                object_set_attr(Name::__setattr__) && object_set_attr(Name::__delattr__),
            ),
            (Traits::OBJECT_HASH, is(Name::__hash__, Role::ObjectHash)),
            (Traits::OBJECT_EQ, is(Name::__eq__, Role::ObjectEq) && is_inherited(Name::__ne__)),
            (Traits::FALLBACK_GET_ATTR, has(Name::__getattr__)),
            (Traits::DESCRIPTOR, has(Name::__get__)),
            (Traits::DATA_DESCRIPTOR, has(Name::__set__) || has(Name::__delete__)),
            (Traits::ALWAYS_TRUE, !has(Name::__bool__) && !has(Name::__len__)),
        ];
        let holding = facts.iter().filter(|(_, holds)| *holds);
        self.traits.set(Traits(holding.fold(Traits::KNOWN.0, |bits, (fact, _)| bits | fact.0)));
    }
}
