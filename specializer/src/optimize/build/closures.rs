//! The cells of closures.

use smallvec::SmallVec;

use super::state::{Content, Fact, HEADER_VARIABLES, Hold, Source};
use super::{Builder, Step, Unsupported, require};
use crate::optimize::ir::{Action, Input, Output, Typed};
use crate::optimize::world::{Constant, World};
use crate::{Op, OpKind, Operand};

impl<W: World> Builder<'_, '_, W> {
    pub(super) fn copy_free_variables(&mut self, op: Op) -> Step {
        let frame = self.state.frame().clone();
        require(!self.state.is_in_root() && frame.closure.len() == op.arg as usize)?;
        let first = frame.body.stream.local_count.checked_sub(op.arg).ok_or(Unsupported)?;
        let cells: SmallVec<[_; 4]> = match self.state.variables[frame.base - HEADER_VARIABLES] {
            Source::Register(function) => {
                let free = self.state.registers.iter().filter(|it| it.hold == Hold::Free).count();
                require((op.arg as usize) < free)?;
                (0..op.arg as u16).map(|it| self.free_variable(Input::Word(function), it)).collect()
            }
            _ => frame.closure.iter().map(|it| Source::Constant(Constant::Object(*it))).collect(),
        };
        self.state.variables[frame.base + first as usize..][..cells.len()].copy_from_slice(&cells);
        self.pass()
    }

    fn free_variable(&mut self, function: Input<W::Ids>, index: u16) -> Source<W::Ids> {
        let register = self.state.free_register().expect("they have been counted");
        let (inputs, output) = ([function, Input::Absent], Output::Borrowed(register));
        self.emit_fallible(Typed { inputs, output, ..self.typed(Action::FreeVariable(index)) });
        let fact = Fact::Shapes([self.world.cell_layout().0; 4]);
        *self.state.content_mut(register) = Content { hold: Hold::Borrowed, fact, origin: None };
        Source::Register(register)
    }

    /// What the cell in this local has now, in the frame or the function that the optimizer was shown.
    fn peek_contents(&self, local: u32) -> Option<Constant<W::Ids>> {
        if self.state.is_in_root() {
            return Some(self.world.peek_local(local));
        }
        let frame = self.state.frame();
        let after = (frame.body.stream.local_count - local) as usize;
        let cell = frame.closure.get(frame.closure.len().checked_sub(after)?)?;
        self.world.contents(*cell).map(|contents| self.world.peek(contents))
    }

    pub(super) fn cell_variable(&mut self, op: Op) -> Step {
        let (cell, stores) =
            (self.source(Operand::Borrowed(op.arg)), op.kind == OpKind::StoreDeref);
        if let Source::Constant(constant) = cell {
            let Constant::Object(cell) = constant else { return Err(Unsupported) };
            let contents = self.world.contents(cell).ok_or(Unsupported)?;
            return match stores {
                true => self.store(self.operand(0), Input::Cell(contents)),
                false => self.load_cell(contents),
            };
        }
        let (shape, word) = self.world.cell_layout();
        if stores {
            let object = self.checked_register(cell, [shape; 4])?;
            return self.store(self.operand(0), Input::Field { object, word });
        }
        let fact = self.peek_contents(op.arg).map_or(Fact::Unknown, |it| self.likely_callee(it));
        self.load_field(cell, [shape; 4], word, fact)
    }
}
