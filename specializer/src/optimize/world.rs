//! What the optimizer is told about the running program.

use std::rc::Rc;

use super::flow::Flow;
use crate::Stream;
use crate::feedback::{Feedback, Ids};

/// A value that is known when the code is optimized.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Constant<I: Ids> {
    /// An empty local, and the NULL of the bytecode.
    Unbound,
    None,
    NotImplemented,
    Ellipsis,
    Bool(bool),
    /// These two need no box. A float is its bits, so that the two zeros differ.
    Int(i64),
    Float(u64),
    Object(I::Object),
}

/// What the first tier has seen of one op.
#[derive(Clone, Debug)]
pub struct Observed<I: Ids> {
    pub runs: Runs,
    /// How often an optimized stream has been discarded for failing here.
    pub failures: u8,
    /// How often its feedback has changed.
    pub changes: u8,
    pub feedback: Option<Feedback<I>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Runs {
    Never,
    /// Too few to have been specialized, unless it is fused with the op before it.
    Few,
    Many,
}

/// A code object, as the first tier runs it.
pub struct Body<I: Ids> {
    pub code: I::Object,
    pub stream: Stream,
    /// One for each op.
    pub observed: Vec<Observed<I>>,
    pub constants: Vec<Constant<I>>,
    pub flow: Flow,
    pub parameter_count: u32,
    /// `None` if it has keyword-only parameters, or makes a coroutine.
    pub signature: Option<Signature>,
}

#[derive(Clone, Copy)]
pub struct Signature {
    pub positional: u32,
    /// Whether it has `*args`, and `**kwargs`.
    pub has_rest: bool,
    pub has_keywords: bool,
    pub is_generator: bool,
}

/// A Python function. Changing any of this discards the streams that have inlined it.
pub struct Function<I: Ids> {
    pub body: Rc<Body<I>>,
    pub defaults: Vec<Constant<I>>,
    pub closure: Vec<I::Object>,
}

pub enum Callable<I: Ids> {
    Function(Function<I>),
    /// A native function that has a shortcut, which takes just the call's arguments.
    Shortcut(I::Native),
    /// The same for a method, whose first argument must have a shape that it was looked up for.
    MethodShortcut(I::Native),
    /// `list.append`, which is such a method.
    Append(I::Native),
    Len,
    SquareRoot(I::Native),
    /// Any other function of one float.
    Math(I::Native),
    IsInstance,
    Super,
    Other,
}

/// What a builtin does with an iterable.
#[derive(Clone, Copy, PartialEq)]
pub enum Consumer<I: Ids> {
    Sum,
    /// `min` or `max`, whose shortcut chooses between two items.
    Best(I::Native),
    List,
    Set,
    /// It reads all the items before it does anything else, so a list of them will do.
    Gatherer,
}

/// No Python code runs while the optimizer does, so each answer holds until it has finished.
pub trait World {
    type Ids: Ids;

    fn value_of(&self, global: <Self::Ids as Ids>::Constant) -> Constant<Self::Ids>;
    /// What is in the cell now, which may be gone by the time that the code runs.
    fn peek(&self, cell: <Self::Ids as Ids>::Cell) -> Constant<Self::Ids>;
    /// Where a closure's cell has its value.
    fn contents(&self, cell: <Self::Ids as Ids>::Object) -> Option<<Self::Ids as Ids>::Cell>;
    /// The shape of every closure's cell, and the word that has its value.
    fn cell_layout(&self) -> (<Self::Ids as Ids>::Shape, u8);
    /// What a local of the root, or the cell in it, has in the frame that has made the code hot.
    fn peek_local(&self, local: u32) -> Constant<Self::Ids>;
    /// The parameter that each name in a tuple stands for. `None` unless a keyword can fill them all.
    fn parameters(
        &self,
        code: <Self::Ids as Ids>::Object,
        names: <Self::Ids as Ids>::Object,
    ) -> Option<Vec<u32>>;
    fn callable(&self, object: <Self::Ids as Ids>::Object) -> Callable<Self::Ids>;
    fn consumer(
        &self,
        object: <Self::Ids as Ids>::Object,
        is_method: bool,
    ) -> Option<Consumer<Self::Ids>>;
    /// Whether it has a shortcut that changes nothing.
    fn has_query(&self, native: <Self::Ids as Ids>::Native) -> bool;
    /// Whether it is the `__iter__` of an iterator.
    fn returns_itself(&self, native: <Self::Ids as Ids>::Native) -> bool;
    /// `None` unless it is code that has run, with nothing listening.
    fn body_of(&self, code: <Self::Ids as Ids>::Object) -> Option<Rc<Body<Self::Ids>>>;
    /// One of the code's names.
    fn name(&self, code: <Self::Ids as Ids>::Object, index: u32) -> <Self::Ids as Ids>::Object;
    fn common_constant(&self, number: u32) -> Option<Constant<Self::Ids>>;
    /// Whether an int, or else a float, is an instance of the object. `None` unless that is a builtin class.
    fn is_class_of_number(&self, class: <Self::Ids as Ids>::Object, is_float: bool)
    -> Option<bool>;
    fn range_class(&self) -> <Self::Ids as Ids>::Object;
    /// Whether an instance has only attributes, and can die without anything noticing.
    fn is_inert(&self, class: <Self::Ids as Ids>::Class) -> bool;
    fn function_object(&self, function: <Self::Ids as Ids>::Function)
    -> <Self::Ids as Ids>::Object;
    fn class_object(&self, class: <Self::Ids as Ids>::Class) -> <Self::Ids as Ids>::Object;
    /// The shape of the class's next instance. The class resets what watches it when that changes.
    fn first_shape(&self, class: <Self::Ids as Ids>::Class) -> Option<<Self::Ids as Ids>::Shape>;
    fn shape_of(&self, object: <Self::Ids as Ids>::Object) -> <Self::Ids as Ids>::Shape;
    /// What stands for its shape in feedback, if it is a class.
    fn version_of(&self, object: <Self::Ids as Ids>::Object) -> Option<<Self::Ids as Ids>::Shape>;
    /// Whether it is a shape at all, and not the version of a class.
    fn is_shape(&self, key: <Self::Ids as Ids>::Shape) -> bool;
    /// Whether an object that has the shape keeps it for life.
    fn is_permanent(&self, shape: <Self::Ids as Ids>::Shape) -> bool;
}
