//! The optimizer's intermediate form: a list of typed ops, first-tier ops and labels.

use taipan_bytecode::{BinaryOperator, Comparison};

pub use super::exit::{Exit, Made, Reason, Role, Saved, SavedFrame};
use super::world::Constant;
use crate::feedback::{FlatItems, Ids};

/// A slot of the frame, or one of the scratch words after it.
pub type Register = u16;
pub type Label = u32;
/// An index into the exits.
pub type ExitId = u32;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Input<I: Ids> {
    Absent,
    Word(Register),
    /// As `Word`, and the op takes the register's reference.
    Taken(Register),
    Unboxed(Register),
    /// What the op before has just put in this register.
    Accumulator(Register),
    FloatAccumulator(Register),
    /// A float that is both in this register as a word, and bare in the accumulator.
    Echoed(Register),
    Constant(Constant<I>),
    Cell(I::Cell),
    /// A word of an object whose shape is known.
    Field {
        object: Register,
        word: u8,
    },
    /// An item of a list or an array, which the op checks. Its index is a sum.
    Element {
        list: Register,
        index: Option<Register>,
        plus: i8,
    },
    /// That of a builtin container.
    Length(Register),
    /// A float, of numbers that are not both ints. The factors are in the order of their kinds.
    Product([Factor; 2]),
    /// The first `count` are used. `taken` has a bit for each whose reference the op takes.
    Several {
        registers: [Register; 3],
        count: u8,
        taken: u8,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Factor {
    Unboxed(Register),
    Word(Register),
    Field { object: Register, word: u8 },
}

impl Factor {
    pub fn of<I: Ids>(input: Input<I>) -> Option<Factor> {
        match input {
            Input::Unboxed(it) => Some(Factor::Unboxed(it)),
            Input::Word(it) => Some(Factor::Word(it)),
            Input::Field { object, word } => Some(Factor::Field { object, word }),
            _ => None,
        }
    }

    pub fn register(self) -> Register {
        let (Factor::Unboxed(it) | Factor::Word(it) | Factor::Field { object: it, .. }) = self;
        it
    }
}

impl<I: Ids> Input<I> {
    /// `None` unless the index is in a register, or is a small constant.
    pub fn element(list: Register, index: Input<I>) -> Option<Input<I>> {
        match index {
            Input::Word(index) => Some(Input::Element { list, index: Some(index), plus: 0 }),
            Input::Constant(Constant::Int(index)) => {
                Some(Input::Element { list, index: None, plus: index.try_into().ok()? })
            }
            _ => None,
        }
    }

    pub fn registers(self) -> impl Iterator<Item = Register> {
        use Input::*;
        let registers = match self {
            Absent | Constant(_) | Cell(_) => [None; 3],
            Word(it) | Taken(it) | Unboxed(it) | Accumulator(it) | FloatAccumulator(it)
            | Echoed(it) => [Some(it), None, None],
            Field { object, .. } | Length(object) => [Some(object), None, None],
            Product([left, right]) => [Some(left.register()), Some(right.register()), None],
            Element { list, index, .. } => [Some(list), index, None],
            Several { registers, count, .. } => {
                std::array::from_fn(|it| (it < count.into()).then_some(registers[it]))
            }
        };
        registers.into_iter().flatten()
    }

    pub fn reads(&self, register: Register) -> bool {
        self.registers().any(|it| it == register)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Output {
    Absent,
    /// A word with no reference.
    Borrowed(Register),
    Unboxed(Register),
    /// A word with a reference, in a register that has none to give up.
    Owned(Register),
    /// As `Owned`, and the register's old value is released.
    Replacing(Register),
    /// The first `count` are used. Each mask has a bit for those that are held in that way.
    Several {
        registers: [Register; 3],
        count: u8,
        borrowed: u8,
        replacing: u8,
    },
}

impl Output {
    pub fn register(self) -> Option<Register> {
        use Output::*;
        match self {
            Absent | Several { .. } => None,
            Borrowed(it) | Unboxed(it) | Owned(it) | Replacing(it) => Some(it),
        }
    }

    pub fn registers(self) -> impl Iterator<Item = Register> {
        let (registers, count) = match self {
            Output::Several { registers, count, .. } => (registers, count.into()),
            _ => ([0; 3], 0),
        };
        registers.into_iter().take(count).chain(self.register())
    }

    pub fn releases(self) -> bool {
        matches!(self, Output::Replacing(_) | Output::Several { replacing: 1.., .. })
    }
}

/// An iterator that a typed op can step.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Walk<I: Ids> {
    Range,
    List,
    Tuple,
    Ascii,
    Set,
    Bytes,
    /// One whose `__next__` is this, and gives the two items of a pair as two outputs.
    Pairs(I::Shape, I::Native),
    /// Any other that a query has made.
    Native(I::Shape, I::Native),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Sequence {
    List,
    Tuple,
    /// Also an instance of a subclass.
    AnyTuple,
    Bytes,
    Ascii,
}

/// A bound that is `None` needs no register, so the op has its sequence's in that place.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Bounds {
    pub has_start: bool,
    pub has_stop: bool,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Test<I: Ids> {
    Ints(Comparison),
    /// Floats, and ints that are floats exactly.
    Reals(Comparison),
    Same,
    Truth,
    /// These three exit where the answer would take Python code.
    Equal,
    Contains,
    IsInstance,
    /// Whether it has one of them. Some may be repeated.
    Shapes([I::Shape; 4]),
    /// Whether it is a class with this version.
    Version(I::Shape),
    /// Whether it is a Python function with this code.
    Code(I::Object),
    /// Whether it is this native function.
    Native(I::Native),
}

/// No action runs Python code or raises. One that meets a case it cannot do takes its exit.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Action<I: Ids> {
    /// Also retains and boxes, as its input and output say.
    Copy,
    Release,
    /// Ends an iterator that has run out. With a taken input, also releases it.
    Finish(Walk<I>),
    Ints(BinaryOperator),
    /// For numbers that are not both ints.
    Floats(BinaryOperator),
    Numbers(BinaryOperator),
    /// For ints that may be boxed, and bools.
    Wide(BinaryOperator),
    /// Adds two that are each an int or a bool.
    Count,
    Negate,
    SquareRoot,
    /// A function from a float to a finite one.
    Math(I::Native),
    /// Adds its first input to a compensated sum, which is the two floats of its second.
    Compensate,
    /// Reads a word of an object. With no shape, that is known already.
    Field {
        shape: Option<I::Shape>,
        word: u8,
    },
    Item(Sequence),
    /// These two check the shape. The object and the index are an element: the first input, or the second.
    FlatItem(I::Shape, FlatItems),
    FlatStore(I::Shape, FlatItems),
    /// Finds one of a function's cells.
    FreeVariable(u16),
    /// Finds a key in a dict.
    Lookup,
    Length,
    /// Takes a sequence with its start and stop, and the step.
    Slice(Bounds),
    /// Takes two lists, each with its start and stop. Stores a slice of the first in the second.
    CopySlice {
        bounds: [Bounds; 2],
        is_backward: bool,
        /// Whether only the load had the first.
        is_source_spent: bool,
    },
    /// Takes a sequence and a slice object.
    SliceBy,
    /// Gives some items, from `first` on, of a tuple or a list of this length.
    Unpack {
        length: u8,
        first: u8,
    },
    /// Makes an iterator over a list, a tuple or a range.
    Iterate,
    /// Makes the iterator over a range with this step, from its start and stop.
    Range(i32),
    /// Gives the next item, after the pending-call check. Jumps if that there is one is as it says.
    Turn(Walk<I>, bool),
    /// The pending-call check, and then any jump.
    Poll,
    /// Replaces what is in its second input, a field, an element or a cell, with its first. It may check a shape.
    Store(Option<I::Shape>),
    /// As `Store`, with the result of the operator on the number that is there.
    Update {
        operator: BinaryOperator,
        are_ints: bool,
        shape: Option<I::Shape>,
    },
    /// Stores in a field that the object has lacked, which gives it this shape.
    AddField(I::Shape),
    /// Takes a dict, a key and a value.
    Insert,
    /// These two take the value, and then the list or the set.
    Append,
    AddToSet,
    /// Makes an instance with this shape, whose inputs go in these words.
    Instantiate(I::Class, I::Shape, [u8; 3]),
    Tuple,
    List,
    /// Empty ones.
    Dict,
    Set,
    /// With a shape, it checks that its first argument has it.
    Shortcut(I::Native, Option<I::Shape>),
    /// A shortcut that changes nothing.
    Query(I::Native, Option<I::Shape>),
    /// Jumps if the test gives this answer.
    Branch(Test<I>, bool),
    Jump,
    Exit,
    CheckStack,
    /// These two do what the first tier's ops of the same names usually do.
    Probe,
    Burn,
}

impl<I: Ids> Action<I> {
    /// Whether it may free an object, whatever its output.
    pub fn frees(self) -> bool {
        use Action::*;
        matches!(self, Release | Finish(_) | Store(_) | CopySlice { .. } | Insert | Shortcut(..))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Typed<I: Ids> {
    pub action: Action<I>,
    pub inputs: [Input<I>; 2],
    pub output: Output,
    pub jump: Option<Label>,
    /// Taken in place of the op, which then has changed nothing.
    pub exit: Option<ExitId>,
    /// Taken after the op, if what it has freed has a finalizer.
    pub exit_after: Option<ExitId>,
    /// For an op that can be the first to run after Python code: where a frame goes instead, in the
    /// first tier, once the stream has been discarded.
    pub resumes_at: Option<u32>,
    /// For each input, whether nothing reads its register after this op.
    pub is_last_use: [bool; 2],
    /// Whether it may take in the loads before it, or be taken in by the op after it.
    pub may_fold: bool,
    pub place: Place,
}

/// An op of the first tier, in the root or in one inlined call.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Place {
    /// An index into the calls, plus one. Zero is the root.
    pub call: u32,
    pub op: u32,
}

/// An inlined call.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Call<I: Ids> {
    pub caller: Place,
    pub code: I::Object,
}

#[derive(Clone, Copy, Debug)]
pub enum Node<I: Ids> {
    Label(Label),
    /// A copy of this op of the root's first tier.
    Kept {
        op: u32,
        /// That of a return is how many locals, from the first, may have references to release.
        arg: u32,
        jump: Option<Label>,
        body: Option<Label>,
        ends: bool,
        checks_stack: bool,
    },
    Typed(Typed<I>),
}

impl<I: Ids> Node<I> {
    pub fn falls_through(&self) -> bool {
        match self {
            Node::Label(_) => true,
            Node::Kept { ends, .. } => !ends,
            Node::Typed(Typed { action: Action::Poll, jump, .. }) => jump.is_none(),
            Node::Typed(typed) => !matches!(typed.action, Action::Jump | Action::Exit),
        }
    }

    pub fn targets(&mut self) -> impl Iterator<Item = &mut Label> {
        let targets = match self {
            Node::Label(_) => [None, None],
            Node::Kept { jump, body, .. } => [jump.as_mut(), body.as_mut()],
            Node::Typed(typed) => [typed.jump.as_mut(), None],
        };
        targets.into_iter().flatten()
    }
}

/// One function, with all that it inlines.
pub struct Graph<'arena, I: Ids> {
    pub nodes: bumpalo::collections::Vec<'arena, Node<I>>,
    pub exits: Vec<Exit<I>>,
    pub calls: Vec<Call<I>>,
    pub label_count: u32,
    /// For each op of the root, about how many dispatches of the first tier have become typed ops.
    pub replaced_costs: Vec<usize>,
    /// The ops of the first tier from which a frame can come in, and where it then goes.
    pub entrances: Vec<(u32, Label)>,
}

impl<I: Ids> Graph<'_, I> {
    /// The op of the root that a place is in.
    pub fn root_op(&self, mut place: Place) -> u32 {
        while let Some(call) = place.call.checked_sub(1) {
            place = self.calls[call as usize].caller;
        }
        place.op
    }
}
