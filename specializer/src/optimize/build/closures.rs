//! The cells of closures.

use smallvec::SmallVec;

use super::facts::Fact;
use super::objects::Kind;
use super::state::{Content, HEADER_VARIABLES, Source};
use super::{Builder, Step, Unsupported, require};
use crate::optimize::ir::{Action, Input, Output, Typed};
use crate::optimize::world::{Constant, World};
use crate::{Op, OpKind, Operand};

impl<W: World> Builder<'_, '_, W> {
    pub(super) fn copy_free_variables(&mut self, op: Op) -> Step {
        let frame = self.state.frame().clone();
        let first = frame.body.stream.local_count.checked_sub(op.arg).ok_or(Unsupported)?;
        let cells: SmallVec<[_; 4]> = match self.state.variables[frame.base - HEADER_VARIABLES] {
            Source::Virtual(function) => {
                self.state.tuple_items(self.state.variables[function]).ok_or(Unsupported)?.into()
            }
            Source::Register(function) => {
                require((op.arg as usize) < self.state.free_registers().count())?;
                (0..op.arg as u16).map(|it| self.free_variable(Input::Word(function), it)).collect()
            }
            _ => frame.closure.iter().map(|it| Source::Constant(Constant::Object(*it))).collect(),
        };
        require(cells.len() == op.arg as usize)?;
        self.state.variables[frame.base + first as usize..][..cells.len()].copy_from_slice(&cells);
        self.pass()
    }

    fn free_variable(&mut self, function: Input<W::Ids>, index: u16) -> Source<W::Ids> {
        let register = self.state.free_register().expect("they have been counted");
        let (inputs, output) = ([function, Input::Absent], Output::Borrowed(register));
        self.emit_fallible(Typed { inputs, output, ..self.typed(Action::FreeVariable(index)) });
        let fact = Fact::Shapes([self.world.cell_layout().0; 4]);
        *self.state.content_mut(register) = Content::borrowed(fact);
        Source::Register(register)
    }

    pub(super) fn make_cell(&mut self, op: Op) -> Step {
        require(self.may_be_virtual())?;
        let local = self.state.frame().base + op.arg as usize;
        let value = self.state.variables[local];
        // A parameter has its argument, unless a comprehension has just put that aside.
        let is_bound = op.arg < self.state.frame().body.parameter_count
            && self.state.frame().body.stream.ops[..self.place().op as usize]
                .iter()
                .all(|it| it.kind != OpKind::Resume);
        self.state.variables[local] = self.state.new_object(Kind::Cell { is_bound }, &[value]);
        self.pass()
    }

    /// What the cell in this local has now, in the frame or the function that the optimizer was shown.
    fn peek_contents(&self, local: u32) -> Option<Constant<W::Ids>> {
        if let Source::Register(it) = self.source(Operand::Borrowed(local))
            && self.state.is_root_local(it.into())
        {
            return Some(self.world.peek_local(it.into()));
        }
        let frame = self.state.frame();
        let after = (frame.body.stream.local_count - local) as usize;
        let cell = frame.closure.get(frame.closure.len().checked_sub(after)?)?;
        self.world.contents(*cell).map(|contents| self.world.peek(contents))
    }

    pub(super) fn cell_variable(&mut self, op: Op) -> Step {
        let (cell, stores) =
            (self.source(Operand::Borrowed(op.arg)), op.kind == OpKind::StoreDeref);
        if let Some((contents, &Kind::Cell { is_bound })) = self.state.as_virtual(cell) {
            if !stores {
                if !is_bound {
                    self.guard_different(self.state.variables[contents], Constant::Unbound)?;
                }
                return self.assign(self.state.variables[contents]);
            }
            self.may_change(cell)?;
            require(!self.state.reaches(self.operand(0), contents))?;
            self.state.variables[contents] = self.operand(0);
            return self.assign(Source::Nothing);
        }
        if let Source::Constant(constant) = cell {
            let Constant::Object(cell) = constant else { return Err(Unsupported) };
            let contents = self.world.contents(cell).ok_or(Unsupported)?;
            return match stores {
                true => self.store(self.operand(0), Input::Cell(contents)),
                false => self.load_cell(contents),
            };
        }
        let (shape, word) = self.world.cell_layout();
        self.input(cell)?;
        if stores {
            let object = self.checked_register(cell, [shape; 4])?;
            return self.store(self.operand(0), Input::Field { object, word });
        }
        let fact = self.peek_contents(op.arg).map_or(Fact::Unknown, |it| self.likely_callee(it));
        self.load_field(cell, [shape; 4], word, fact)
    }
}
