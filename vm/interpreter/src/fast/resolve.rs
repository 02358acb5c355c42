//! Works out how an attribute of an object can be reached without a lookup.

use std::cell::Cell;

use taipan_object::Word;
use taipan_object::class::{Shape, ShapeId, Traits};
use taipan_object::heap::Kind;
use taipan_object::prelude::*;
use taipan_object::watch::Watcher;

use crate::op::Ip;

/// How an [`Entry`] reaches its attribute. Constants, so that handlers can be generic over them.
pub mod access {
    pub const NONE: u8 = 0;
    /// In the object's word at `offset`. If `position` is [`MAY_BE_EMPTY`], unless that is empty.
    pub const OWN: u8 = 1;
    /// In the dict at `offset`, at `position`, if the key there is `data`.
    pub const IN_DICT: u8 = 2;
    /// In a class's cell, to which `data` points.
    pub const SHARED: u8 = 3;
    /// `data` is a function that binds to the object.
    pub const METHOD: u8 = 4;
    /// `data` points to the getter of a property.
    pub const PROPERTY: u8 = 5;
    /// As `SHARED`, but the object is a class, and `shape` is its [`class_key`](super::class_key).
    pub const ON_CLASS: u8 = 6;
    /// As `ON_CLASS`, for a function that binds to the class.
    pub const CLASS_METHOD: u8 = 7;
    /// A store that adds the word at `offset`, and gives the object the shape `data`.
    pub const NEW: u8 = 8;
    /// As `METHOD` and `SHARED`, for an object whose dict, at `offset`, must lack the name.
    pub const UNSHADOWED_METHOD: u8 = 9;
    pub const UNSHADOWED: u8 = 10;
    /// `data` is a native getter.
    pub const COMPUTED: u8 = 11;
    /// `data` points to a table of entries.
    pub const SEVERAL: u8 = 12;
    /// The item of a tuple at `position`.
    pub const ITEM: u8 = 13;
    /// As `CLASS_METHOD`, but the object is an instance.
    pub const INSTANCE_CLASS_METHOD: u8 = 14;
    /// `data` points to the cell of a descriptor, whose `__get__` has the last word.
    pub const DESCRIBED: u8 = 15;
    /// The attribute is nowhere, and `data` points to the cell of `__getattr__`.
    pub const MISSING: u8 = 16;
    /// As `SEVERAL`, when the entries are all `PRESENT` at one offset, or all the same `METHOD`.
    pub const ALIKE: u8 = 17;
    /// A handler for an `OWN` entry whose word is never empty.
    pub const PRESENT: u8 = 18;

    /// For the words of `__slots__`.
    pub const MAY_BE_EMPTY: u16 = 1;

    /// What a profile calls the handler of each.
    pub const NAMES: [&str; 19] = [
        "none",
        "own",
        "in_dict",
        "shared",
        "method",
        "property",
        "on_class",
        "class_method",
        "new",
        "unshadowed_method",
        "unshadowed",
        "computed",
        "several",
        "item",
        "instance_class_method",
        "described",
        "missing",
        "alike",
        "own",
    ];
}

/// Invariant: whatever `data` points to stays valid until the op's cache is reset.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Entry {
    pub shape: u32,
    /// In words, from the header.
    pub offset: u8,
    pub access: u8,
    pub position: u16,
    pub data: u64,
}

impl Ip {
    #[inline(always)]
    pub fn entry<'a>(self) -> &'a Cell<Entry> {
        const { assert!(size_of::<Entry>() == size_of::<[u64; 2]>()) };
        // SAFETY: any bits are a valid entry.
        unsafe { &*self.cache.as_ptr().cast() }
    }
}

/// What an entry for an attribute of this class has as its `shape`.
#[inline(always)]
pub fn class_key(class: &Class) -> u64 {
    // No shape has this kind.
    class.version() << 8 | Kind::Free as u64
}

impl Entry {
    fn with_data<T>(shape: u32, access: u8, data: *const T) -> Entry {
        Entry { shape, access, data: Word::from_address(data).0, ..Entry::default() }
    }

    /// For the attribute word at `position`. `None` if objects of the shape differ in size.
    fn at_word(object: &Value, access: u8, position: usize) -> Option<Entry> {
        let header = object.header().filter(|header| header.has_fixed_size())?;
        let offset =
            u8::try_from(header.attributes_offset() / size_of::<Word>() + position).ok()?;
        Some(Entry { shape: header.shape().bits(), offset, access, ..Entry::default() })
    }

    fn own(vm: &Vm, object: &Value, shape: &Shape, name: &Str) -> Option<Entry> {
        let Some(word) = shape.dict_position() else {
            return Entry::at_word(object, access::OWN, shape.position_of(name)?);
        };
        let position = vm.instance_dict(object)?.position_of(name)?.try_into().ok()?;
        Some(Entry {
            position,
            data: Word::from_address(name).0,
            ..Entry::at_word(object, access::IN_DICT, word)?
        })
    }

    fn member(object: &Value, class: &Class, attribute: &Value) -> Option<Entry> {
        let member = attribute
            .payload::<SlotMember>()
            .filter(|member| class.is_subclass_of(&member.owner))?;
        Some(Entry {
            position: access::MAY_BE_EMPTY,
            ..Entry::at_word(object, access::OWN, member.index)?
        })
    }
}

/// The traits of a class attribute's own class, which is watched from now on.
fn traits_of(vm: &Vm, attribute: Option<&Value>, watcher: &Watcher) -> Option<Traits> {
    let class = vm.class_of(attribute?);
    class.watch(watcher);
    Some(class.traits())
}

fn has(traits: Option<Traits>, wanted: Traits) -> bool {
    traits.is_some_and(|traits| traits.has(wanted))
}

/// After an AttributeError from a getter, `__getattr__` would get its turn.
fn has_fallback(class: &Class) -> bool {
    class.traits().has(Traits::FALLBACK_GET_ATTR) || class.traits().has(Traits::MODULE_GET_ATTR)
}

fn computed(id: ShapeId, class: &Class, descriptor: &Value) -> Option<Entry> {
    let getter = descriptor.payload::<GetSet>().filter(|it| class.is_subclass_of(&it.owner))?;
    (!has_fallback(class)).then(|| Entry::with_data(id.bits(), access::COMPUTED, getter))
}

pub fn for_load(vm: &Vm, object: &Value, name: &Str, watcher: &Watcher) -> Option<Entry> {
    let (id, class) = (object.header()?.shape(), vm.class_of(object));
    class.watch(watcher);
    if class.traits().has(Traits::TYPE_GET_ATTR) {
        // A getter of the metaclass comes first, whichever of its classes this is.
        let getter = class.lookup(name).and_then(|it| computed(id, &class, &it));
        return getter.or_else(|| for_class(vm, object.downcast()?, &class, name, watcher));
    }
    let is_generic =
        class.traits().has(Traits::OBJECT_GET_ATTR) || class.traits().has(Traits::MODULE_GET_ATTR);
    if !is_generic || id.kind() == Kind::Class {
        return None;
    }
    // SAFETY: no Python code runs here.
    let (shape, attribute) = (unsafe { vm.peek_shape(object) }?, class.lookup(name));
    if name.is(vm.name(Name::__class__)) && class.tells_its_class() {
        return Some(Entry::with_data(id.bits(), access::SHARED, shape.class_cell()));
    }
    let traits = traits_of(vm, attribute.as_ref(), watcher);
    let described = Entry::with_data(id.bits(), access::DESCRIBED, class.lookup_cell(name));
    let described =
        Some(described).filter(|_| has(traits, Traits::DESCRIPTOR) && !has_fallback(&class));
    if let Some(descriptor) = attribute.as_ref().filter(|_| has(traits, Traits::DATA_DESCRIPTOR)) {
        if let Some(field) = descriptor.payload::<TupleField>().filter(|_| id.kind() == Kind::Tuple)
        {
            let position = field.index.try_into().ok()?;
            return Some(Entry {
                shape: id.bits(),
                access: access::ITEM,
                position,
                ..Entry::default()
            });
        }
        return match descriptor.exact::<Native<Property>>().filter(|_| !has_fallback(&class)) {
            Some(property) => Some(Entry::with_data(id.bits(), access::PROPERTY, &property.getter)),
            None => Entry::member(object, &class, descriptor)
                .or_else(|| computed(id, &class, descriptor))
                .or(described),
        };
    }
    if shape.position_of(name).is_some() {
        return Entry::own(vm, object, shape, name);
    }
    Entry::own(vm, object, shape, name).or_else(|| {
        let lacks_dict = shape.dict_position().is_none();
        let Some(attribute) = attribute else {
            let hook =
                Some(class.lookup_cell(vm.name(Name::__getattr__))).filter(|it| !it.is_null());
            let is_plain = lacks_dict && class.traits().has(Traits::OBJECT_GET_ATTR);
            return hook
                .filter(|_| is_plain)
                .map(|it| Entry::with_data(id.bits(), access::MISSING, it));
        };
        if let Some(method) = attribute.exact_payload::<ClassMethod>(vm).filter(|_| lacks_dict) {
            return Some(Entry::with_data(
                id.bits(),
                access::INSTANCE_CLASS_METHOD,
                &method.callable,
            ));
        }
        let (accesses, data) = match attribute.is_unbound_method() {
            true => ([access::METHOD, access::UNSHADOWED_METHOD], attribute.word().0),
            false if let Some(method) = attribute.exact_payload::<StaticMethod>(vm) => {
                ([access::SHARED, access::UNSHADOWED], Word::from_address(&method.callable).0)
            }
            false if has(traits, Traits::DESCRIPTOR) => return described.filter(|_| lacks_dict),
            false => (
                [access::SHARED, access::UNSHADOWED],
                Word::from_address(class.lookup_cell(name)).0,
            ),
        };
        match shape.dict_position() {
            Some(word) => Some(Entry { data, ..Entry::at_word(object, accesses[1], word)? }),
            None => Some(Entry { shape: id.bits(), access: accesses[0], data, ..Entry::default() }),
        }
    })
}

fn for_class(
    vm: &Vm,
    class: &Class,
    metaclass: &Class,
    name: &Str,
    watcher: &Watcher,
) -> Option<Entry> {
    let attribute = class
        .lookup(name)
        .filter(|_| metaclass.lookup(name).is_none_or(|it| it.is_unbound_method()))?;
    let version = class_key(class).try_into().ok()?;
    if let Some(method) = attribute.exact_payload::<ClassMethod>(vm) {
        return Some(Entry::with_data(version, access::CLASS_METHOD, &method.callable));
    }
    if let Some(method) = attribute.exact_payload::<StaticMethod>(vm) {
        return Some(Entry::with_data(version, access::ON_CLASS, &method.callable));
    }
    let is_itself = attribute.is_unbound_method()
        || !has(traits_of(vm, Some(&attribute), watcher), Traits::DESCRIPTOR);
    is_itself.then(|| Entry::with_data(version, access::ON_CLASS, class.lookup_cell(name)))
}

pub fn for_store(vm: &Vm, object: &Value, name: &Str, watcher: &Watcher) -> Option<Entry> {
    let (id, class): (ShapeId, _) = (object.header()?.shape(), vm.class_of(object));
    if !class.traits().has(Traits::OBJECT_SET_ATTR) || id.kind() == Kind::Class {
        return None;
    }
    class.watch(watcher);
    // SAFETY: no Python code runs here.
    let (shape, attribute) = (unsafe { vm.peek_shape(object) }?, class.lookup(name));
    if has(traits_of(vm, attribute.as_ref(), watcher), Traits::DATA_DESCRIPTOR) {
        return Entry::member(object, &class, &attribute?);
    }
    Entry::own(vm, object, shape, name).or_else(|| {
        let (next, position) =
            shape.position_of(name).is_none().then(|| vm.shape_after_adding(id, name))??;
        Some(Entry { data: next.bits().into(), ..Entry::at_word(object, access::NEW, position)? })
    })
}
