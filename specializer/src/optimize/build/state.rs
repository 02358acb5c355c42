//! Where each value is, and what is known about it, at one point of one path.
//!
//! A **variable** is a slot of the first tier, in the root's frame or in an inlined one. It names a
//! register or a constant, and several may name one register. A register that is owned has one
//! reference however many variables name it, and is released when none does.
//!
//! The state is **canonical** when it is as the first tier expects: nothing is inlined, and each
//! variable owns the register that is its slot. The root's locals always do.

use std::rc::Rc;

use crate::feedback::Ids;
use crate::optimize::ir::{Exit, Place, Reason, Register, Role, Saved, SavedFrame};
use crate::optimize::world::{Body, Constant};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Fact<I: Ids> {
    Unknown,
    /// An int or a float that is not boxed.
    Number,
    Int,
    Float,
    Shapes([I::Shape; 4]),
    Is(Constant<I>),
    /// It comes from a cell that has this now.
    Likely(Constant<I>),
}

impl<I: Ids> Fact<I> {
    pub fn is_immediate(self) -> bool {
        !matches!(
            self,
            Fact::Unknown | Fact::Shapes(_) | Fact::Likely(_) | Fact::Is(Constant::Object(_))
        )
    }

    pub fn is_int(self) -> bool {
        matches!(self, Fact::Int | Fact::Is(Constant::Int(_)))
    }

    pub fn is_float(self) -> bool {
        matches!(self, Fact::Float | Fact::Is(Constant::Float(_)))
    }

    pub fn is_number(self) -> bool {
        self == Fact::Number || self.is_int() || self.is_float()
    }

    /// What holds on both of two paths.
    pub fn meet(self, other: Fact<I>) -> Fact<I> {
        match self {
            _ if self == other => self,
            _ if self.is_float() && other.is_float() => Fact::Float,
            _ if self.is_int() && other.is_int() => Fact::Int,
            _ if self.is_number() && other.is_number() => Fact::Number,
            _ => Fact::Unknown,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Source<I: Ids> {
    Nothing,
    Register(Register),
    Constant(Constant<I>),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Hold {
    Free,
    Owned,
    /// Something else keeps it alive, for as long as nothing is freed.
    Borrowed,
    Unboxed,
}

#[derive(Clone, Copy, Debug)]
pub struct Content<I: Ids> {
    pub hold: Hold,
    pub fact: Fact<I>,
    /// The op that could have given it a reference in the first place.
    pub origin: Option<Place>,
}

impl<I: Ids> Content<I> {
    pub const FREE: Self = Content { hold: Hold::Free, fact: Fact::Unknown, origin: None };

    pub fn owned(fact: Fact<I>) -> Self {
        Content { hold: Hold::Owned, fact, origin: None }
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
    /// The cells of its function, or of a like one if that is not a constant.
    pub closure: Rc<[I::Object]>,
}

#[derive(Clone)]
pub struct State<I: Ids> {
    pub frames: Vec<Frame<I>>,
    pub variables: Vec<Source<I>>,
    pub registers: Vec<Content<I>>,
    /// Whether other paths may have come back to the root from the same inlined call.
    pub has_siblings: bool,
    /// Whether the path has parted by a shape at its op, which it has yet to do.
    pub is_dispatched: bool,
    /// The register whose truth the last typed op has tested, and the answer on this path.
    pub tested: Option<(Register, bool)>,
}

impl<I: Ids> State<I> {
    pub fn canonical(root: &Rc<Body<I>>, op: u32, facts: &[Fact<I>], scratch: usize) -> State<I> {
        let (place, closure) = (Place { call: 0, op }, Rc::default());
        let scratch = std::iter::repeat_n(Content::FREE, scratch);
        State {
            frames: vec![Frame {
                body: root.clone(),
                place,
                base: 0,
                role: Role::Function,
                closure,
            }],
            variables: (0..facts.len() as Register).map(Source::Register).collect(),
            registers: facts.iter().copied().map(Content::owned).chain(scratch).collect(),
            has_siblings: false,
            is_dispatched: false,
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

    pub fn root_slots(&self) -> usize {
        self.frames[0].body.stream.slot_count as usize
    }

    pub fn content(&self, register: Register) -> Content<I> {
        self.registers[usize::from(register)]
    }

    pub fn content_mut(&mut self, register: Register) -> &mut Content<I> {
        &mut self.registers[usize::from(register)]
    }

    pub fn fact(&self, source: Source<I>) -> Fact<I> {
        match source {
            Source::Nothing => Fact::Unknown,
            Source::Register(register) => self.content(register).fact,
            Source::Constant(constant) => Fact::Is(constant),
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

    /// Whether it is a variable of the root that owns its own slot.
    pub fn is_home(&self, variable: usize) -> bool {
        variable < self.root_slots()
            && self.variables[variable] == Source::Register(variable as Register)
            && self.registers[variable].hold == Hold::Owned
    }

    pub fn is_canonical(&self) -> bool {
        let is_settled = |it| self.variables[it] == Source::Nothing || self.is_home(it);
        self.is_in_root() && (0..self.variables.len()).all(is_settled)
    }

    /// Scratch comes first, since a slot may be wanted by its own variable.
    pub fn free_register(&self) -> Option<Register> {
        let mut order =
            (self.root_slots()..self.registers.len()).chain((0..self.root_slots()).rev());
        order.find(|it| self.registers[*it].hold == Hold::Free).map(|it| it as Register)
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

    fn saved(&self, variable: usize) -> Option<Saved<I>> {
        Some(match self.variables[variable] {
            Source::Nothing => return None,
            Source::Register(it) if self.content(it).hold == Hold::Unboxed => Saved::Unboxed(it),
            Source::Register(it) => Saved::Word(it),
            Source::Constant(constant) => Saved::Constant(constant),
        })
    }

    pub fn exit(&self, reason: Reason) -> Exit<I> {
        let save = |frame: &Frame<I>| {
            let header = |index| {
                self.saved(frame.base - HEADER_VARIABLES + index).expect("a frame has its header")
            };
            let call = (frame.base > 0).then(|| match frame.role {
                Role::Function => (header(0), Role::Function),
                Role::Initializer(()) => (header(0), Role::Initializer(header(1))),
                Role::Operator(..) => (header(0), Role::Operator(header(1), header(2))),
            });
            let slots = (0..frame.body.stream.slot_count).filter_map(|slot| {
                let variable = frame.base + slot as usize;
                self.saved(variable).filter(|_| !self.is_home(variable)).map(|it| (slot, it))
            });
            SavedFrame { op: frame.place.op, call, slots: slots.collect() }
        };
        let is_released = |it: &usize| self.registers[*it].needs_release() && !self.is_home(*it);
        Exit {
            reason,
            frames: self.frames.iter().map(save).collect(),
            releases: (0..self.registers.len())
                .rev()
                .filter(is_released)
                .map(|it| it as _)
                .collect(),
        }
    }
}
