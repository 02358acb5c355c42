//! The record of how to go from a typed op back to the first tier.

use super::ir::Register;
use super::world::Constant;
use crate::feedback::Ids;

/// Where an exit finds a value.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Saved<I: Ids> {
    Word(Register),
    Unboxed(Register),
    Constant(Constant<I>),
    /// An index into the exit's objects.
    Made(u32),
}

/// An object that the stream has done without, and that an exit must make after all.
#[derive(Clone, PartialEq, Debug)]
pub enum Made<I: Ids> {
    Tuple(Vec<Saved<I>>),
    /// An empty one.
    Dict,
    Cell(Saved<I>),
    /// With the name and the value of each attribute, in the order that they were added.
    Instance(I::Class, Vec<(I::Object, Saved<I>)>),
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
    /// Each comes after those that it holds.
    pub objects: Vec<Made<I>>,
    /// The root first.
    pub frames: Vec<SavedFrame<I>>,
    /// The registers whose references must then be given up.
    pub releases: Vec<Register>,
}

impl<I: Ids> Exit<I> {
    /// All the values that it reads.
    pub fn values(&self) -> impl Iterator<Item = Saved<I>> {
        let of_frame = |frame: &SavedFrame<I>| {
            let held = frame.call.into_iter().flat_map(|(function, role)| match role {
                Role::Function => vec![function],
                Role::Initializer(instance) => vec![function, instance],
                Role::Operator(left, right) => vec![function, left, right],
            });
            Vec::from_iter(held.chain(frame.slots.iter().map(|it| it.1)))
        };
        let of_object = |object: &Made<I>| match object {
            Made::Tuple(items) => items.clone(),
            Made::Dict => Vec::new(),
            Made::Cell(contents) => vec![*contents],
            Made::Instance(_, attributes) => attributes.iter().map(|it| it.1).collect(),
        };
        self.objects.iter().flat_map(of_object).chain(self.frames.iter().flat_map(of_frame))
    }

    /// Those that it reads or releases, besides slots of the root that own their values.
    pub fn registers(&self) -> impl Iterator<Item = Register> {
        let register = |saved| match saved {
            Saved::Word(it) | Saved::Unboxed(it) => Some(it),
            _ => None,
        };
        self.values().filter_map(register).chain(self.releases.iter().copied())
    }
}
