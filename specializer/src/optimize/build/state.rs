//! Where each value is, and what is known about it, at one point of one path.
//!
//! A **variable** is a slot of the first tier, in the root's frame or in an inlined one, or a part of a
//! [virtual object](super::objects). It names a register, a constant or such an object, and several may
//! name one register. A register that is owned has one reference however many variables name it, and is
//! released when none does.
//!
//! The state is **canonical** when it is as the first tier expects: nothing is inlined, and each
//! variable owns the register that is its slot. The root's locals are always in theirs, owned or unboxed.

use std::ops::Range;
use std::rc::Rc;

use super::Inlining;
use super::facts::Fact;
use super::generators::Resumer;
use super::objects::Virtual;
use super::transaction::Transaction;
use crate::Op;
use crate::feedback::Ids;
use crate::optimize::ir::{Place, Register, Role};
use crate::optimize::world::{Body, Constant};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Source<I: Ids> {
    Nothing,
    Register(Register),
    Constant(Constant<I>),
    /// The object whose parts start at this variable.
    Virtual(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Hold {
    Free,
    Owned,
    /// Something else keeps it alive, for as long as nothing is freed.
    Borrowed,
    Unboxed,
}

/// An index into the builder's lists of the ops that a value can have come from.
pub type Origin = u32;

#[derive(Clone, Copy, Debug)]
pub struct Content<I: Ids> {
    pub hold: Hold,
    pub fact: Fact<I>,
    /// The ops that could have given it a reference or a box in the first place.
    pub origin: Option<Origin>,
    /// Whether the transaction has made it, so that changing it is no effect.
    pub is_private: bool,
}

impl<I: Ids> Content<I> {
    pub const FREE: Self =
        Content { hold: Hold::Free, fact: Fact::Unknown, origin: None, is_private: false };

    pub fn owned(fact: Fact<I>) -> Self {
        Content { hold: Hold::Owned, fact, ..Self::FREE }
    }

    pub fn borrowed(fact: Fact<I>) -> Self {
        Content { hold: Hold::Borrowed, fact, ..Self::FREE }
    }

    pub fn needs_release(self) -> bool {
        self.hold == Hold::Owned && !self.fact.is_immediate()
    }
}

/// Before its slots, an inlined frame has variables for its function and for what its role holds.
pub const HEADER_VARIABLES: usize = 3;

#[derive(Clone)]
pub struct Frame<I: Ids> {
    pub body: Rc<Body<I>>,
    pub place: Place,
    /// The variable of its first slot.
    pub base: usize,
    pub role: Role<()>,
    /// For a generator that is running.
    pub resumer: Option<Resumer<I>>,
    /// The cells of its function, or of a like one if that is not a constant.
    pub closure: Rc<[I::Object]>,
}

impl<I: Ids> PartialEq for Frame<I> {
    fn eq(&self, other: &Frame<I>) -> bool {
        let key = |it: &Frame<I>| (it.place, it.base, it.role, it.resumer);
        key(self) == key(other)
    }
}

impl<I: Ids> Frame<I> {
    pub fn op(&self) -> Op {
        self.body.stream.ops[self.place.op as usize]
    }

    pub fn variables(&self) -> Range<usize> {
        let header = if self.place.call == 0 { 0 } else { HEADER_VARIABLES };
        self.base - header..self.base + self.body.stream.slot_count as usize
    }
}

/// How a path has come to its op. Each mark lasts only until that op is done.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    /// It must not join others here, having just parted from them or joined them.
    pub is_dispatched: bool,
    /// It has come round a loop.
    pub has_turned: bool,
    /// It is at a loop's turn, and knows that there is no item.
    pub is_exhausted: bool,
}

#[derive(Clone)]
pub struct State<I: Ids> {
    pub frames: Vec<Frame<I>>,
    pub variables: Vec<Source<I>>,
    pub registers: Vec<Content<I>>,
    /// In the order of their parts.
    pub virtuals: Vec<Virtual<I>>,
    pub transaction: Option<Transaction<I>>,
    pub inlining: Option<Rc<Inlining<I>>>,
    /// Whether other paths may have come back to the root from the same inlined call.
    pub has_siblings: bool,
    pub marks: Marks,
    /// The register whose truth the last typed op has tested, and the answer on this path.
    pub tested: Option<(Register, bool)>,
}

impl<I: Ids> State<I> {
    pub fn canonical(root: &Rc<Body<I>>, op: u32, facts: &[Fact<I>]) -> State<I> {
        let (place, closure, role) = (Place { call: 0, op }, Rc::default(), Role::Function);
        let scratch = std::iter::repeat_n(Content::FREE, crate::optimize::scratch(&root.stream));
        State {
            frames: vec![Frame {
                body: root.clone(),
                place,
                base: 0,
                role,
                resumer: None,
                closure,
            }],
            variables: (0..facts.len() as Register).map(Source::Register).collect(),
            registers: facts.iter().copied().map(Content::owned).chain(scratch).collect(),
            virtuals: Vec::new(),
            transaction: None,
            inlining: None,
            has_siblings: false,
            marks: Marks::default(),
            tested: None,
        }
    }

    pub fn frame(&self) -> &Frame<I> {
        self.frames.last().expect("there is always the root")
    }

    pub fn frame_mut(&mut self) -> &mut Frame<I> {
        self.frames.last_mut().expect("there is always the root")
    }

    pub fn is_in_root(&self) -> bool {
        self.frames.len() == 1
    }

    /// Whether the next op may be left to the first tier.
    pub fn may_keep(&self) -> bool {
        self.is_in_root() && self.transaction.is_none()
    }

    pub fn root_slots(&self) -> usize {
        self.frames[0].body.stream.slot_count as usize
    }

    pub fn is_root_local(&self, variable: usize) -> bool {
        variable < self.frames[0].body.stream.local_count as usize
    }

    /// How many loops the path is in.
    pub fn loop_depth(&self) -> u32 {
        self.frames.iter().map(|frame| frame.body.flow.depth(frame.place.op)).sum()
    }

    fn ranges_in_use(&self) -> impl Iterator<Item = Range<usize>> {
        let frames = self.frames.iter().map(Frame::variables);
        let parts = self.virtuals.iter().map(|it| it.parts.clone());
        frames.chain(parts).chain(self.transaction.iter().map(|it| it.variables.clone()))
    }

    /// Finds so many variables in a row that nothing uses. They must get a user before the next call.
    pub fn allocate(&mut self, count: usize) -> Range<usize> {
        let mut used: Vec<_> = self.ranges_in_use().collect();
        used.sort_by_key(|it| it.start);
        let start =
            used.iter().fold(0, |at, it| if it.start < at + count { at.max(it.end) } else { at });
        self.variables.resize(self.variables.len().max(start + count), Source::Nothing);
        start..start + count
    }

    /// For variables that have lost their user.
    pub fn deallocate(&mut self, variables: Range<usize>) {
        self.variables.iter_mut().take(variables.end).skip(variables.start).for_each(|it| {
            *it = Source::Nothing;
        });
        self.variables.truncate(self.ranges_in_use().map(|it| it.end).max().unwrap_or(0));
    }

    pub fn content(&self, register: Register) -> Content<I> {
        self.registers[usize::from(register)]
    }

    pub fn content_mut(&mut self, register: Register) -> &mut Content<I> {
        &mut self.registers[usize::from(register)]
    }

    /// As a register would hold the value, if it were given no reference.
    pub fn content_of(&self, source: Source<I>) -> Content<I> {
        match source {
            Source::Register(register) => self.content(register),
            _ => Content::borrowed(self.fact(source)),
        }
    }

    pub fn fact(&self, source: Source<I>) -> Fact<I> {
        match source {
            Source::Nothing => Fact::Unknown,
            Source::Register(register) => self.content(register).fact,
            Source::Constant(constant) => Fact::Is(constant),
            Source::Virtual(object) => self.object(object).fact(),
        }
    }

    pub fn learn(&mut self, register: Register, fact: Fact<I>) {
        let content = self.content_mut(register);
        let is_weaker = matches!(content.fact, Fact::Is(_))
            || fact == Fact::Number && content.fact.is_number()
            || content.fact.is_immediate() && !fact.is_immediate();
        if !is_weaker {
            content.fact = fact;
        }
        if content.hold == Hold::Borrowed && fact.is_immediate() {
            content.hold = Hold::Owned;
        }
    }

    /// The variables that name the register.
    pub fn users(&self, register: Register) -> impl Iterator<Item = usize> {
        let uses = move |it: &usize| self.variables[*it] == Source::Register(register);
        (0..self.variables.len()).filter(uses)
    }

    pub fn rename(&mut self, variables: impl IntoIterator<Item = usize>, register: Register) {
        variables.into_iter().for_each(|it| self.variables[it] = Source::Register(register));
    }

    /// Whether the variable owns this slot of the root.
    pub fn owns_slot(&self, variable: usize, slot: usize) -> bool {
        self.variables[variable] == Source::Register(slot as Register)
            && self.registers[slot].hold == Hold::Owned
    }

    /// Whether it is a variable of the root that owns its own slot.
    pub fn is_home(&self, variable: usize) -> bool {
        variable < self.root_slots() && self.owns_slot(variable, variable)
    }

    pub fn is_canonical(&self) -> bool {
        let is_settled = |it| self.variables[it] == Source::Nothing || self.is_home(it);
        self.may_keep() && (0..self.variables.len()).all(is_settled)
    }

    /// Scratch comes first, since a slot may be wanted by its own variable.
    pub fn free_registers(&self) -> impl Iterator<Item = Register> {
        let order = (self.root_slots()..self.registers.len()).chain((0..self.root_slots()).rev());
        order.filter(|it| self.registers[*it].hold == Hold::Free).map(|it| it as Register)
    }

    pub fn free_register(&self) -> Option<Register> {
        self.free_registers().next()
    }

    /// The registers that are in use, though no variable names them.
    pub fn orphans(&self) -> Vec<Register> {
        let mut is_named = vec![false; self.registers.len()];
        for source in &self.variables {
            if let Source::Register(register) = source {
                is_named[usize::from(*register)] = true;
            }
        }
        let is_orphan = |it: &usize| self.registers[*it].hold != Hold::Free && !is_named[*it];
        (0..self.registers.len()).rev().filter(is_orphan).map(|it| it as Register).collect()
    }

    pub fn forget_shapes(&mut self, is_lost: impl Fn(I::Shape) -> bool) {
        for content in &mut self.registers {
            if matches!(content.fact, Fact::Shapes(shapes) if shapes.into_iter().any(&is_lost)) {
                content.fact = Fact::Unknown;
            }
        }
    }
}
