//! Where the objects that reach a site keep an attribute.

use smallvec::{SmallVec, smallvec};

use super::{Callee, Ids};

/// How to reach one attribute of every object with some shape. Words count from the header.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Access<I: Ids> {
    /// In a word of the object, which `__slots__` may leave empty.
    Inline {
        word: u8,
        may_be_empty: bool,
    },
    /// A store that adds this word, and so changes the shape.
    Added {
        word: u8,
        shape: I::Shape,
    },
    /// In the dict in `word`, if the key at `position` is still this one.
    InDict {
        word: u8,
        position: u16,
        key: I::Object,
    },
    /// Somewhere in the dict in this word. A store may add it.
    Hashed(u8),
    /// A field of a named tuple.
    Item(u16),
    /// In the class. An object that has a dict has it in `dict`, and that comes first.
    Shared {
        cell: I::Cell,
        dict: Option<u8>,
    },
    /// As `Shared`, for a function that binds to the object.
    Method {
        function: I::Object,
        dict: Option<u8>,
    },
    /// A function that binds to the object's class, or to the object if that is a class.
    ClassMethod(I::Cell),
    /// The getter or the setter of a property.
    Property(I::Cell),
    Accessor(I::Accessor),
    /// Any other descriptor.
    Descriptor(I::Cell),
    /// A descriptor that is read through its class.
    ClassDescriptor(I::Cell),
    /// `__getattr__`, since the attribute is nowhere.
    Fallback(I::Cell),
}

impl<I: Ids> Access<I> {
    /// Objects with one shape can differ in what their dicts hold.
    fn join(self, seen: Access<I>) -> Access<I> {
        use Access::*;
        match (self, seen) {
            (Shared { dict: Some(_), .. } | Method { dict: Some(_), .. }, InDict { .. }) => self,
            (InDict { .. } | Hashed(_), InDict { word, .. }) if self != seen => Hashed(word),
            _ => seen,
        }
    }
}

/// Invariant: there is an entry, and no two have the same shape.
#[derive(Clone, PartialEq, Debug)]
pub struct Attributes<I: Ids> {
    /// The newest last. The shape of a class that is itself the object stands for its version.
    entries: SmallVec<[(I::Shape, Access<I>); 1]>,
    /// What the newest entry's method is like, if its load can be fused with the call after it.
    pub callee: Option<Callee<I>>,
}

pub enum Polymorphism<I: Ids> {
    Monomorphic(I::Shape, Access<I>),
    /// So few shapes that they can be compared at once, all with one access. Some may be repeated.
    Uniform([I::Shape; 4], Access<I>),
    Polymorphic,
}

impl<I: Ids> Attributes<I> {
    /// Past this a site is megamorphic, and leaves further shapes to the VM's shared cache.
    pub const MOST_SHAPES: usize = 32;

    pub fn new(shape: I::Shape, access: Access<I>, callee: Option<Callee<I>>) -> Attributes<I> {
        Attributes { entries: smallvec![(shape, access)], callee }
    }

    pub fn entries(&self) -> &[(I::Shape, Access<I>)] {
        &self.entries
    }

    pub fn polymorphism(&self) -> Polymorphism<I> {
        let (shape, access) = self.entries[0];
        let shapes = std::array::from_fn(|index| self.entries.get(index).map_or(shape, |it| it.0));
        match self.entries.len() {
            1 => Polymorphism::Monomorphic(shape, access),
            count if count <= shapes.len() && self.entries.iter().all(|it| it.1 == access) => {
                Polymorphism::Uniform(shapes, access)
            }
            _ => Polymorphism::Polymorphic,
        }
    }

    pub(super) fn join(mut self, seen: Attributes<I>) -> Attributes<I> {
        let (shape, access) = seen.entries[0];
        match self.entries.iter().position(|(known, _)| *known == shape) {
            Some(index) => self.entries[index].1 = self.entries[index].1.join(access),
            None if self.entries.len() < Self::MOST_SHAPES => self.entries.push((shape, access)),
            None => return self,
        }
        Attributes { callee: seen.callee, ..self }
    }
}
