//! Interned strings, which attribute lookups compare by address.

use std::cell::RefCell;

use hashbrown::HashTable;
use taipan_text::Text;

use crate::class::ShapeId;
use crate::heap::{Flag, Object};
use crate::types::Str;
use crate::{Field, Ref, Vm, Word};

macro_rules! names {
    ($($name:ident)*) => {
        /// Names that the VM looks up often, so that they need no hashing.
        #[derive(Clone, Copy, PartialEq, Eq)]
        #[allow(non_camel_case_types)]
        pub enum Name { $($name),* }

        const SPELLINGS: &[&str] = &[$(stringify!($name)),*];
    };
}

// The first paragraph is the special methods that each class has a table of.
names! {
    __bool__ __call__ __contains__ __enter__ __eq__ __exit__ __format__ __get__ __getattr__
    __getattribute__ __getitem__ __hash__ __init__ __instancecheck__ __iter__ __len__ __lt__
    __missing__ __new__ __next__ __set__ __setattr__ __setitem__ __str__

    __abs__ __add__ __aenter__ __aexit__ __aiter__ __all__ __and__ __anext__ __annotations__
    __await__ __bases__ __build_class__ __builtins__ __class__ __class_getitem__ __del__ __delattr__
    __delete__ __delitem__ __dict__ __divmod__ __doc__ __float__ __floordiv__ __ge__ __gt__ __iadd__
    __iand__ __ifloordiv__ __ilshift__ __imatmul__ __imod__ __import__ __imul__ __index__ __invert__
    __ior__ __ipow__ __irshift__ __isub__ __itruediv__ __ixor__ __le__ __length_hint__ __lshift__
    __match_args__ __matmul__ __mod__ __module__ __mul__ __name__ __ne__ __neg__ __or__ __pos__
    __pow__ __qualname__ __radd__ __rand__ __rdivmod__ __repr__ __rfloordiv__ __rlshift__
    __rmatmul__ __rmod__ __rmul__ __ror__ __round__ __rpow__ __rrshift__ __rshift__ __rsub__
    __rtruediv__ __rxor__ __static_attributes__ __sub__ __subclasscheck__ __truediv__ __xor__ close
    closed get keys send throw write
}

impl Name {
    pub(crate) const TABLED: usize = Name::__str__ as usize + 1;

    pub const fn as_str(self) -> &'static str {
        SPELLINGS[self as usize]
    }
}

pub(crate) struct Names {
    /// Weak: a string leaves the table when it dies.
    interned: RefCell<HashTable<Word>>,
    well_known: [Field<Ref<Str>>; SPELLINGS.len()],
    /// The one-character strings below U+0100, then the empty string.
    shortest: [Field<Ref<Str>>; 257],
    /// Names that Rust code has spelled lately, by where it keeps the spelling. Spares hashing.
    spelled: [Field<Ref<Str>>; 251],
}

impl Names {
    pub(crate) fn new() -> Names {
        Names {
            interned: RefCell::new(HashTable::with_capacity(400)),
            well_known: [const { Field::empty() }; _],
            shortest: [const { Field::empty() }; _],
            spelled: [const { Field::empty() }; _],
        }
    }
}

fn entry<'a>(word: &Word) -> &'a Str {
    // SAFETY: the table holds only live strings.
    unsafe { word.object() }
}

impl Vm {
    /// The one interned string with this text.
    pub fn intern(&self, text: &(impl AsRef<Text> + ?Sized)) -> Ref<Str> {
        let text = text.as_ref();
        let hash = self.hash_text(text);
        self.find_interned(text, hash)
            .unwrap_or_else(|| self.add_interned(self.copy_str(text), hash))
    }

    fn intern_spelling(&self, text: &str) -> Ref<Str> {
        let recent =
            &self.names.spelled[(text.as_ptr().addr() + text.len()) % self.names.spelled.len()];
        recent.get().filter(|name| name.as_bytes() == text.as_bytes()).unwrap_or_else(|| {
            let name = self.intern(text);
            recent.set(name.clone());
            name
        })
    }

    /// As [`Vm::intern`], reusing `string` if it can.
    #[inline]
    pub fn intern_str(&self, string: &Str) -> Ref<Str> {
        if string.is_interned() { string.to_ref() } else { self.intern_new(string) }
    }

    fn intern_new(&self, string: &Str) -> Ref<Str> {
        self.find_interned(string.text(), string.hash()).unwrap_or_else(|| {
            let is_exact = string.header().shape() == ShapeId::STR;
            let exact = if is_exact { string.to_ref() } else { self.copy_str(string.text()) };
            self.add_interned(exact, string.hash())
        })
    }

    fn find_interned(&self, text: &Text, hash: i64) -> Option<Ref<Str>> {
        let table = self.names.interned.borrow();
        table.find(hash as u64, |word| entry(word).text() == text).map(|word| entry(word).to_ref())
    }

    fn add_interned(&self, string: Ref<Str>, hash: i64) -> Ref<Str> {
        string.remember_hash(hash);
        string.header().set_flag(Flag::Registered, true);
        let mut table = self.names.interned.borrow_mut();
        table.insert_unique(hash as u64, string.header().word(), |word| entry(word).hash() as u64);
        string
    }

    pub(crate) fn forget_interned(&self, string: &Str) {
        let mut table = self.names.interned.borrow_mut();
        if let Ok(found) = table.find_entry(string.hash() as u64, |word| entry(word).is(string)) {
            found.remove();
        }
    }

    #[inline(always)]
    fn lasting_name<'a>(
        &'a self,
        field: &'a Field<Ref<Str>>,
        fill: impl FnOnce() -> Ref<Str>,
    ) -> &'a Str {
        #[cold]
        fn set(field: &Field<Ref<Str>>, fill: impl FnOnce() -> Ref<Str>) {
            field.set(fill());
        }
        if field.is_empty() {
            set(field, fill);
        }
        // SAFETY: the field is never changed again.
        unsafe { field.word().object() }
    }

    #[inline(always)]
    pub fn name(&self, name: Name) -> &Str {
        self.lasting_name(&self.names.well_known[name as usize], || self.intern(name.as_str()))
    }

    #[inline]
    pub fn empty_str(&self) -> &Str {
        self.lasting_name(&self.names.shortest[256], || self.intern(""))
    }

    /// As [`Vm::latin1_char`], if it has been made. The VM keeps it alive.
    #[inline(always)]
    pub fn known_latin1_char(&self, point: u8) -> Option<Word> {
        Some(self.names.shortest[usize::from(point)].word()).filter(|word| *word != Word::UNBOUND)
    }

    /// The string of one character below U+0100.
    #[inline]
    pub fn latin1_char(&self, point: u8) -> &Str {
        let field = &self.names.shortest[usize::from(point)];
        self.lasting_name(field, || self.intern(&*char::from(point).encode_utf8(&mut [0; 2])))
    }
}

/// Something that names an attribute: a [`Name`], a `&str` or a `&Str`.
pub trait AsName: Sized {
    /// The interned string.
    fn to_name(self, vm: &Vm) -> Ref<Str>;

    /// Lends the interned string, which often needs no reference of its own.
    #[inline(always)]
    fn with_name<T>(self, vm: &Vm, with: impl FnOnce(&Str) -> T) -> T {
        with(&self.to_name(vm))
    }

    /// The name, if it is one that each class has in its table of special methods.
    #[inline(always)]
    fn as_tabled(&self) -> Option<Name> {
        None
    }
}

impl AsName for Name {
    #[inline(always)]
    fn to_name(self, vm: &Vm) -> Ref<Str> {
        vm.name(self).to_ref()
    }

    #[inline(always)]
    fn with_name<T>(self, vm: &Vm, with: impl FnOnce(&Str) -> T) -> T {
        with(vm.name(self))
    }

    #[inline(always)]
    fn as_tabled(&self) -> Option<Name> {
        Some(*self).filter(|name| (*name as usize) < Name::TABLED)
    }
}

impl AsName for &str {
    #[inline]
    fn to_name(self, vm: &Vm) -> Ref<Str> {
        vm.intern_spelling(self)
    }
}

impl AsName for &Str {
    #[inline]
    fn to_name(self, vm: &Vm) -> Ref<Str> {
        vm.intern_str(self)
    }
}

impl AsName for &Ref<Str> {
    #[inline]
    fn to_name(self, vm: &Vm) -> Ref<Str> {
        vm.intern_str(self)
    }
}
