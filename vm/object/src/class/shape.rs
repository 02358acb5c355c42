//! A shape is a class together with a layout of attribute words.
//!
//! The words after an object's payload are its fields (`__slots__`, possibly empty), then either
//! its own attributes in the order they were added or, once those no longer fit, one dict.
//! Invariant: the first `used` words are initialized, and there is room for `capacity`.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::{ptr, slice};

use super::{Builtin, Class};
use crate::heap::{Header, Kind, Object};
use crate::types::Str;
use crate::{Field, Ref, Value, Word};

/// A position in the VM's table of shapes, with the object's [`Kind`] in the low byte.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(transparent)]
pub struct ShapeId(u32);

impl ShapeId {
    /// That of a free cell, so no object has it.
    pub const FREE: ShapeId = ShapeId::new(0, Kind::Free);
    pub const TYPE: ShapeId = Builtin::Type.shape();
    pub const INT: ShapeId = Builtin::Int.shape();
    pub const FLOAT: ShapeId = Builtin::Float.shape();
    pub const STR: ShapeId = Builtin::Str.shape();
    pub const BYTES: ShapeId = Builtin::Bytes.shape();
    pub const TUPLE: ShapeId = Builtin::Tuple.shape();
    pub const LIST: ShapeId = Builtin::List.shape();
    pub const DICT: ShapeId = Builtin::Dict.shape();
    pub const SET: ShapeId = Builtin::Set.shape();
    pub const FROZEN_SET: ShapeId = Builtin::FrozenSet.shape();
    pub const SLICE: ShapeId = Builtin::Slice.shape();

    pub(crate) const fn new(index: usize, kind: Kind) -> ShapeId {
        ShapeId((index as u32) << 8 | kind as u32)
    }

    #[inline(always)]
    pub const fn bits(self) -> u32 {
        self.0
    }

    /// # Safety
    /// `bits` came from [`ShapeId::bits`].
    #[inline(always)]
    pub const unsafe fn from_bits(bits: u32) -> ShapeId {
        ShapeId(bits)
    }

    #[inline(always)]
    pub const fn index(self) -> usize {
        (self.0 >> 8) as usize
    }

    #[inline(always)]
    pub fn kind(self) -> Kind {
        // SAFETY: the low byte was made from a kind.
        unsafe { std::mem::transmute(self.0 as u8) }
    }

    #[inline(always)]
    pub const fn is_builtin(self) -> bool {
        self.0 < (Builtin::COUNT as u32) << 8
    }

    #[inline]
    pub fn of_immediate(word: Word) -> ShapeId {
        match word {
            _ if word.is_int() => ShapeId::INT,
            _ if word.is_float() => ShapeId::FLOAT,
            Word::TRUE | Word::FALSE => Builtin::Bool.shape(),
            Word::NOT_IMPLEMENTED => Builtin::NotImplementedType.shape(),
            Word::ELLIPSIS => Builtin::Ellipsis.shape(),
            _ => Builtin::NoneType.shape(),
        }
    }
}

pub struct Shape {
    /// Not counted: the class owns its shapes.
    class: Word,
    /// Whether each instance holds a reference to the class.
    counts_class: bool,
    /// As the class says, which freeing then need not read.
    pub(crate) may_have_finalizer: Cell<bool>,
    pub(super) holds_dict: bool,
    pub(super) fields: usize,
    pub(super) used: usize,
    pub(super) capacity: usize,
    pub(super) names: Box<[Ref<Str>]>,
    /// The shapes that add one attribute to this one.
    pub(super) successors: RefCell<Vec<ShapeId>>,
}

impl Shape {
    pub(super) fn new(class: &Class, capacity: usize, names: Box<[Ref<Str>]>) -> Shape {
        Shape {
            class: class.header().word(),
            counts_class: class.definition.is_none(),
            may_have_finalizer: Cell::new(class.ever_had_finalizer()),
            holds_dict: false,
            fields: class.field_count,
            used: class.field_count + names.len(),
            capacity,
            names,
            successors: RefCell::default(),
        }
    }

    pub(super) fn with_dict(class: &Class) -> Shape {
        let used = class.field_count + 1;
        Shape { holds_dict: true, used, ..Shape::new(class, used, Box::default()) }
    }

    #[inline(always)]
    pub fn class(&self) -> &Class {
        // SAFETY: a shape dies with its class.
        unsafe { self.class.object() }
    }

    /// The class as a cell that never changes, for a cache of `__class__`.
    pub fn class_cell(&self) -> *const Field {
        ptr::from_ref(&self.class).cast()
    }

    #[inline(always)]
    pub(crate) fn counted_class(&self) -> Option<Word> {
        self.counts_class.then_some(self.class)
    }

    /// The word that holds the instance's dict, if its attributes have moved into one.
    #[inline]
    pub fn dict_position(&self) -> Option<usize> {
        self.holds_dict.then_some(self.fields)
    }

    /// The word that holds the attribute with this interned name.
    #[inline]
    pub fn position_of(&self, name: &Str) -> Option<usize> {
        self.names.iter().position(|own| own.is(name)).map(|index| self.fields + index)
    }

    /// `object` must have this shape.
    #[inline(always)]
    pub(crate) fn words<'a>(&self, object: &'a Header) -> &'a [Field] {
        if self.used == 0 {
            return &[];
        }
        // SAFETY: by the invariant.
        unsafe { slice::from_raw_parts(object.attribute_words(), self.used) }
    }

    /// As [`Shape::words`], for an object with no payload.
    #[inline(always)]
    pub(crate) fn plain_words<'a>(&self, object: &'a Header) -> &'a [Field] {
        let first = ptr::with_exposed_provenance(object.word().0 as usize + size_of::<Header>());
        // SAFETY: by the invariant.
        unsafe { slice::from_raw_parts(first, self.used) }
    }

    /// For the collector. The words of attributes must go on holding values.
    pub(crate) fn clear(&self, object: &Header) {
        let (fields, attributes) = self.words(object).split_at(self.fields);
        fields.iter().for_each(|field| drop(field.take()));
        attributes[..self.names.len()].iter().for_each(|attribute| attribute.set(Value::NONE));
        // Instances of a subclass of `dict` can be each other's `__dict__`.
        if let [dict] = &attributes[self.names.len()..]
            && dict.get().is_some_and(|dict| !dict.shape().is_builtin())
        {
            dict.set(object.vm().new_dict().into());
        }
    }
}

impl Header {
    #[inline(always)]
    pub(super) fn attribute_words(&self) -> *mut Field {
        ptr::with_exposed_provenance_mut(self.word().0 as usize + self.attributes_offset())
    }
}

/// Invariant: no borrow of the vector outlives a method; shapes themselves do not move.
pub(crate) struct ShapeTable {
    shapes: UnsafeCell<Vec<Option<Box<Shape>>>>,
    vacant: RefCell<Vec<usize>>,
}

impl ShapeTable {
    pub(crate) fn new() -> ShapeTable {
        let shapes = Builtin::ALL.iter().map(|_| None).collect();
        ShapeTable { shapes: UnsafeCell::new(shapes), vacant: RefCell::default() }
    }

    /// `None` for the first shape of a builtin class that nothing has needed yet.
    #[inline(always)]
    pub(crate) fn find(&self, id: ShapeId) -> Option<&Shape> {
        // SAFETY: by the invariant; ids are made only by this table, which never shrinks.
        unsafe { (&*self.shapes.get()).get_unchecked(id.index()).as_deref() }
    }

    pub(super) fn add(&self, shape: Shape, builtin: Option<Builtin>) -> ShapeId {
        // SAFETY: by the invariant.
        let shapes = unsafe { &mut *self.shapes.get() };
        let reused = builtin.map(|class| class as usize).or_else(|| self.vacant.borrow_mut().pop());
        let index = reused.unwrap_or_else(|| {
            shapes.push(None);
            shapes.len() - 1
        });
        assert!(index < 1 << 24, "too many classes");
        let id = ShapeId::new(index, shape.class().layout.kind);
        shape.class().shapes.borrow_mut().push(id);
        shapes[index] = Some(Box::new(shape));
        id
    }

    pub(super) fn remove(&self, id: ShapeId) {
        // SAFETY: by the invariant.
        let shape = unsafe { (&mut *self.shapes.get())[id.index()].take() };
        self.vacant.borrow_mut().push(id.index());
        drop(shape);
    }
}
