//! The optimizer's intermediate form: a list of typed ops, first-tier ops and labels.

use taipan_bytecode::{BinaryOperator, Comparison};

use super::world::Constant;
use crate::feedback::Ids;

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
    Constant(Constant<I>),
    Cell(I::Cell),
    /// A word of an object whose shape is known.
    Field {
        object: Register,
        word: u8,
    },
    /// An item of a list, which the op checks. Its index is a sum.
    Element {
        list: Register,
        index: Option<Register>,
        plus: i8,
    },
    /// The first `count` are used. `taken` has a bit for each whose reference the op takes.
    Several {
        registers: [Register; 3],
        count: u8,
        taken: u8,
    },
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

    pub fn reads(&self, register: Register) -> bool {
        use Input::*;
        match *self {
            Absent | Constant(_) | Cell(_) => false,
            Word(it) | Taken(it) | Unboxed(it) | Accumulator(it) | FloatAccumulator(it) => {
                it == register
            }
            Field { object, .. } => object == register,
            Element { list, index, .. } => list == register || index == Some(register),
            Several { registers, count, .. } => registers[..count.into()].contains(&register),
        }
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
}

impl Output {
    pub fn register(self) -> Option<Register> {
        use Output::*;
        match self {
            Absent => None,
            Borrowed(it) | Unboxed(it) | Owned(it) | Replacing(it) => Some(it),
        }
    }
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
    /// Whether it is a Python function with this code.
    Code(I::Object),
    /// Whether it is this native function.
    Native(I::Native),
    /// Whether it is a tuple of so many items.
    Length(u32),
}

/// No action runs Python code or raises. One that meets a case it cannot do takes its exit.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Action<I: Ids> {
    /// Also retains and boxes, as its input and output say.
    Copy,
    Release,
    Ints(BinaryOperator),
    /// For numbers that are not both ints.
    Floats(BinaryOperator),
    Numbers(BinaryOperator),
    /// For ints that may be boxed, and bools.
    Wide(BinaryOperator),
    Negate,
    /// Reads a word of an object. With no shape, that is known already.
    Field {
        shape: Option<I::Shape>,
        word: u8,
    },
    Item(Sequence),
    /// Finds one of a function's cells.
    FreeVariable(u16),
    /// Finds a key in a dict.
    Lookup,
    Length,
    /// Replaces what is in its second input, a field, an element or a cell, with its first.
    Store,
    /// Stores in a field that the object has lacked, which gives it this shape.
    AddField(I::Shape),
    /// Takes a dict, a key and a value.
    Insert,
    Instantiate(I::Class, I::Shape),
    Tuple,
    List,
    /// An empty one.
    Dict,
    Shortcut(I::Native),
    /// Jumps if the test gives this answer.
    Branch(Test<I>, bool),
    Jump,
    Exit,
    CheckStack,
    /// These two do what the first tier's ops of the same names usually do.
    Probe,
    Burn,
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

/// Where an exit finds a value.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Saved<I: Ids> {
    Word(Register),
    Unboxed(Register),
    Constant(Constant<I>),
}

/// What a frame holds for its call besides its slots.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Role<T> {
    Function,
    /// An `__init__`, with the instance.
    Initializer(T),
    /// A method such as `__add__`, with its operands.
    Operator(T, T),
}

#[derive(Clone, PartialEq, Debug)]
pub struct SavedFrame<I: Ids> {
    /// The op of its fast stream that is in progress, or for the innermost the one to run next.
    pub op: u32,
    /// `None` for the root, which has its frame already.
    pub call: Option<(Saved<I>, Role<Saved<I>>)>,
    /// The slots that must be given a reference to a value.
    pub slots: Vec<(u32, Saved<I>)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Reason {
    /// The next op had never run, or too seldom to be worth a place.
    Unexplored,
    /// The next op has met operands that it was not optimized for.
    Guard,
    /// The next op is a probe or a check of limits, and has more to do than usual.
    Check,
    /// This op has just ended, and finalizers are due.
    Finalizers(u32),
}

/// How to go on in the first tier.
#[derive(Clone, PartialEq, Debug)]
pub struct Exit<I: Ids> {
    pub reason: Reason,
    /// The root first.
    pub frames: Vec<SavedFrame<I>>,
    /// The registers whose references must then be given up.
    pub releases: Vec<Register>,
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
