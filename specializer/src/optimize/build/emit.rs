//! Adding typed ops, and changing how a register holds its value.

use smallvec::SmallVec;

use super::facts::Fact;
use super::state::{Content, Hold, Origin, Source};
use super::{Builder, Obstacle, Shape, Step, Unsupported};
use crate::optimize::ir::{
    Action, ExitId, Input, Label, Node, Output, Reason, Register, Test, Typed,
};
use crate::optimize::world::{Constant, World};
use crate::{Listed, Literal, Operand};

impl<W: World> Builder<'_, '_, W> {
    pub(super) fn new_label(&mut self) -> Label {
        self.graph.label_count += 1;
        self.graph.label_count - 1
    }

    /// For the present state.
    pub(super) fn exit(&mut self, reason: Reason) -> ExitId {
        if self.is_spoiled {
            return 0;
        }
        let exit = self.state.exit(reason);
        if self.graph.exits.last() != Some(&exit) {
            self.graph.exits.push(exit);
        }
        self.graph.exits.len() as ExitId - 1
    }

    pub(super) fn typed(&self, action: Action<W::Ids>) -> Typed<W::Ids> {
        Typed {
            action,
            inputs: [Input::Absent; 2],
            output: Output::Absent,
            jump: None,
            exit: None,
            exit_after: None,
            resumes_at: None,
            is_last_use: [false; 2],
            // A failure of folded ops would be blamed on the first.
            may_fold: self.observed().failures == 0,
            place: self.place(),
        }
    }

    /// Gives the op its exit. Only for a state in which the first tier's op has not started.
    pub(super) fn emit_fallible(&mut self, mut typed: Typed<W::Ids>) {
        typed.exit = Some(self.exit(Reason::Guard));
        self.emit(typed);
    }

    pub(super) fn emit(&mut self, mut typed: Typed<W::Ids>) {
        (typed.resumes_at, self.state.tested) = (self.boundary.take(), None);
        self.graph.nodes.push(Node::Typed(typed));
    }

    pub(super) fn source(&self, operand: Operand) -> Source<W::Ids> {
        let frame = self.state.frame();
        match operand {
            Operand::Borrowed(slot) | Operand::Owned(slot) => {
                self.state.variables[frame.base + slot as usize]
            }
            Operand::Literal(literal) => Source::Constant(match literal {
                Literal::Null => Constant::Unbound,
                Literal::None => Constant::None,
                Literal::Int(number) => Constant::Int(number.into()),
                Literal::Constant(index) => frame.body.constants[index as usize],
            }),
        }
    }

    /// The op's inputs, and then those in its list.
    pub(super) fn operands(&self) -> SmallVec<[Operand; 8]> {
        let op = self.op();
        let listed = self.state.frame().body.stream.list(&op).iter().filter_map(|it| match it {
            Listed::Operand(operand) => Some(*operand),
            _ => None,
        });
        op.inputs.into_iter().flatten().chain(listed).collect()
    }

    pub(super) fn operand(&self, index: usize) -> Source<W::Ids> {
        self.source(self.operands()[index])
    }

    pub(super) fn fact(&self, index: usize) -> Fact<W::Ids> {
        self.state.fact(self.operand(index))
    }

    /// How an op reads the value as it is held.
    pub(super) fn input(&self, source: Source<W::Ids>) -> Step<Input<W::Ids>> {
        Ok(match source {
            Source::Nothing => Input::Absent,
            Source::Register(it) => self.held(it),
            Source::Constant(constant) => Input::Constant(constant),
            Source::Virtual(object) => return Err(Obstacle::Virtual(object)),
        })
    }

    fn held(&self, register: Register) -> Input<W::Ids> {
        match self.state.content(register).hold {
            Hold::Unboxed => Input::Unboxed(register),
            _ => Input::Word(register),
        }
    }

    /// As [`Builder::input`], for an op that cannot take an unboxed float.
    pub(super) fn word(&mut self, source: Source<W::Ids>) -> Step<Input<W::Ids>> {
        if let Input::Unboxed(register) = self.input(source)? {
            self.own(register);
        }
        self.input(source)
    }

    /// As [`Builder::word`], for an op that cannot take a constant either. That gets a register
    /// until the op ends.
    pub(super) fn register(&mut self, source: Source<W::Ids>) -> Step<Register> {
        match self.word(source)? {
            Input::Word(register) => Ok(register),
            input @ Input::Constant(constant) => {
                let register = self.state.free_register().ok_or(Unsupported)?;
                self.copy(input, Output::Borrowed(register));
                *self.state.content_mut(register) = Content::borrowed(Fact::Is(constant));
                Ok(register)
            }
            _ => Err(Unsupported),
        }
    }

    /// Only for a state in which the first tier's op has not started, if the input is unboxed.
    pub(super) fn copy(&mut self, input: Input<W::Ids>, output: Output) {
        let typed = Typed { inputs: [input, Input::Absent], output, ..self.typed(Action::Copy) };
        if matches!(input, Input::Unboxed(_)) {
            self.emit_fallible(typed)
        } else {
            self.emit(typed)
        }
    }

    /// Gives the register a reference of its own, or a box.
    pub(super) fn own(&mut self, register: Register) {
        let content = self.state.content(register);
        if content.hold != Hold::Owned {
            self.hint_owning(content, None);
            self.copy(self.held(register), Output::Owned(register));
            *self.state.content_mut(register) = Content { hold: Hold::Owned, ..content };
        }
    }

    pub(super) fn new_origin(&mut self) -> Origin {
        self.origins.push([(self.place(), self.state.loop_depth())].into_iter().collect());
        self.origins.len() as Origin - 1
    }

    /// Has the next attempt make the value owned in the first place, and perhaps in a slot of the root.
    /// That is not worth doing on each turn of a loop for what comes after it.
    pub(super) fn hint_owning(&mut self, content: Content<W::Ids>, home: Option<Register>) {
        let (depth, slots) = (self.state.loop_depth(), self.state.root_slots());
        let places = content.origin.iter().flat_map(|it| &self.origins[*it as usize]);
        for (place, _) in places.filter(|it| it.1 <= depth) {
            if content.hold != Hold::Owned {
                self.hints.owning.insert(*place);
            }
            if let Some(home) = home.filter(|it| usize::from(*it) < slots) {
                self.hints.homes.entry(*place).or_insert(home);
            }
        }
    }

    /// Must come before anything is freed.
    pub(super) fn own_borrowed(&mut self, is_needed: impl Fn(&Self, Register) -> bool) {
        for register in 0..self.state.registers.len() as Register {
            if self.state.content(register).hold == Hold::Borrowed && is_needed(self, register) {
                self.own(register);
            }
        }
    }

    /// Exits unless the test gives `wanted`.
    pub(super) fn guard(&mut self, test: Test<W::Ids>, inputs: [Input<W::Ids>; 2], wanted: bool) {
        let (label, exit) = (self.new_label(), Some(self.exit(Reason::Guard)));
        let branch = self.typed(Action::Branch(test, !wanted));
        self.stubs
            .extend([Node::Label(label), Node::Typed(Typed { exit, ..self.typed(Action::Exit) })]);
        self.emit(Typed { inputs, jump: Some(label), exit, ..branch });
    }

    /// Exits if the value is this singleton.
    pub(super) fn guard_different(
        &mut self,
        source: Source<W::Ids>,
        other: Constant<W::Ids>,
    ) -> Step {
        let content = self.state.content_of(source);
        match (source, content.fact) {
            (Source::Register(it), Fact::Unknown | Fact::Likely(_)) if !content.is_private => {
                self.guard(Test::Same, [Input::Word(it), Input::Constant(other)], false);
                Ok(())
            }
            (_, fact) => super::require(fact != Fact::Is(other)),
        }
    }

    pub(super) fn guard_same(
        &mut self,
        source: Source<W::Ids>,
        constant: Constant<W::Ids>,
    ) -> Step {
        if let Fact::Is(known) = self.state.fact(source) {
            return super::require(known == constant);
        }
        let register = self.register(source)?;
        self.guard(Test::Same, [Input::Word(register), Input::Constant(constant)], true);
        self.state.learn(register, Fact::Is(constant));
        Ok(())
    }

    pub(super) fn guard_shapes(&mut self, source: Source<W::Ids>, shapes: [Shape<W>; 4]) -> Step {
        super::require(shapes.into_iter().all(|shape| self.world.is_shape(shape)))?;
        let known = match self.state.fact(source) {
            Fact::Is(Constant::Object(it)) if self.world.is_permanent(self.world.shape_of(it)) => {
                Fact::Shapes([self.world.shape_of(it); 4])
            }
            fact => fact,
        };
        if !known.implies(Fact::Shapes(shapes)) {
            let register = self.register(source)?;
            self.guard(Test::Shapes(shapes), [Input::Word(register), Input::Absent], true);
            self.state.learn(register, Fact::Shapes(shapes));
        }
        Ok(())
    }

    /// As [`Builder::guard_shapes`], for an op that then needs the object in a register.
    pub(super) fn checked_register(
        &mut self,
        source: Source<W::Ids>,
        shapes: [Shape<W>; 4],
    ) -> Step<Register> {
        let register = self.register(source)?;
        self.guard_shapes(Source::Register(register), shapes).map(|()| register)
    }
}
