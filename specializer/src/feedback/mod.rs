//! What a site has learned about its operands, and the policy for learning more.
//!
//! When an adaptive op misses, the interpreter describes that one run as [`Feedback`], and
//! [`Feedback::join`] combines it with what the site knew. The result alone decides the handler.

mod attribute;
mod call;
mod operation;

use std::fmt::Debug;

pub use attribute::{Access, Attributes, Polymorphism};
pub use call::{Callee, Constructor, Fit, Intrinsic, NativeForm, Receiver};
pub use operation::{Numbers, Operation};

use crate::Warmth;

/// Anything that stands for a thing of the VM's. Policy can only copy and compare one.
pub trait Id: Copy + PartialEq + Debug {}

impl<T: Copy + PartialEq + Debug> Id for T {}

/// The kinds of thing that feedback can name.
pub trait Ids: Id {
    /// A class, together with a layout of its instances.
    type Shape: Id;
    /// The place of a global, or of an attribute in a class.
    type Cell: Id;
    /// Any object, such as a method or a name.
    type Object: Id;
    /// The value of a global that has never been rebound.
    type Constant: Id;
    type Class: Id;
    /// A Python function.
    type Function: Id;
    /// A function written in Rust.
    type Native: Id;
    /// A descriptor written in Rust.
    type Accessor: Id;
    /// The first op of some code.
    type Entry: Id;
}

/// A special method, such as `__getitem__`.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Method<I: Ids> {
    Python(I::Function),
    /// With `is_quick`, its shortcut is worth trying.
    Native {
        definition: I::Native,
        is_quick: bool,
    },
}

impl<I: Ids> Method<I> {
    /// A site that keeps missing may be one where the shortcut declines.
    fn after(self, warmth: Warmth) -> Method<I> {
        match self {
            Method::Native { definition, .. } if warmth.is_unstable() => {
                Method::Native { definition, is_quick: false }
            }
            method => method,
        }
    }
}

/// What a subscript is applied to.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Container<I: Ids> {
    /// These five are indexed by a small int.
    List,
    Tuple,
    Bytes,
    Ascii,
    Text,
    /// A list, a tuple or a string, with a constant slice.
    Sliced,
    Dict,
    /// With how it keeps its items, if it is an array that a small int has indexed.
    Other(I::Shape, Method<I>, Option<FlatItems>),
}

/// Numbers that lie in a row, as those of an `array` do.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct FlatItems {
    /// The word of the object that leads to them.
    pub word: u8,
    /// One of [`FlatItems::CODES`].
    pub code: u8,
}

impl FlatItems {
    /// The type codes of `array` that have typed ops.
    pub const CODES: &[u8] = b"Biqd";

    pub fn are_floats(self) -> bool {
        self.code == b'd'
    }
}

/// What a loop is started over.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Iterable<I: Ids> {
    /// `__iter__` is native.
    Native(I::Shape, I::Native),
    /// `__iter__` is a generator function.
    Generating(I::Shape, I::Function),
    Various,
}

/// What a loop takes its items from.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Iterator<I: Ids> {
    Range,
    List,
    Tuple,
    Ascii,
    Set,
    Bytes,
    Generator,
    /// With `gives_pairs`, `__next__` can give two items in place of a tuple of them. With `is_foreseeable`,
    /// the iterator could also tell whether it had ended.
    Native {
        shape: I::Shape,
        next: I::Native,
        gives_pairs: bool,
        is_foreseeable: bool,
    },
}

/// What a constant is, if that lets its load be fused with the ops after it.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Held<I: Ids> {
    Anything,
    Callee(Callee<I>),
    /// `isinstance`, and the class that it is given.
    ClassTest(I::Constant),
    /// A module or a class, and the place of the attribute that the next op loads. If that `binds`,
    /// it is a class method. If it `is_constant`, it has never been rebound.
    Attribute {
        cell: I::Cell,
        binds: bool,
        is_constant: bool,
    },
}

#[derive(Clone, PartialEq, Debug)]
pub enum Feedback<I: Ids> {
    Operation(Operation<I>),
    Attributes(Attributes<I>),
    /// The methods that `super()` finds after a class, for each shape of instance.
    Super(I::Class, Attributes<I>),
    Variable(I::Cell),
    Constant(I::Constant, Held<I>),
    /// The places of `__builtins__` and `__name__`, which a new function copies.
    Home([I::Cell; 2]),
    Callee(Callee<I>),
    Container(Container<I>),
    Iterable(Iterable<I>),
    Iterator(Iterator<I>),
}

impl<I: Ids> Feedback<I> {
    /// What a site that knew `earlier` should assume, now that it has missed on `self`.
    pub fn join(self, earlier: Option<Feedback<I>>, warmth: Warmth) -> Feedback<I> {
        use Feedback as F;
        match (earlier, self) {
            (Some(F::Operation(earlier)), F::Operation(seen)) => {
                F::Operation(earlier.join(seen, warmth))
            }
            (Some(F::Attributes(earlier)), F::Attributes(seen)) => {
                F::Attributes(earlier.join(seen))
            }
            (Some(F::Super(start, earlier)), F::Super(class, seen)) if start == class => {
                F::Super(class, earlier.join(seen))
            }
            (Some(F::Callee(earlier)), F::Callee(seen)) => F::Callee(earlier.join(seen, warmth)),
            (Some(F::Container(Container::Text)), F::Container(Container::Ascii)) => {
                F::Container(Container::Text)
            }
            (_, F::Container(Container::Other(shape, method, items))) => {
                F::Container(Container::Other(shape, method.after(warmth), items))
            }
            (_, F::Iterable(_)) if warmth.is_unstable() => F::Iterable(Iterable::Various),
            (_, seen) => seen,
        }
    }
}
