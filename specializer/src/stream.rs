//! What lowering makes: ops, and the tables beside them.

use std::ops::Range;

use crate::{Fusion, OpKind};

/// A value that is known before the code runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    Null,
    None,
    Int(u32),
    /// An index into the constants.
    Constant(u32),
}

/// Slots are numbered from the first local; the stack's follow the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// The slot keeps its reference.
    Borrowed(u32),
    /// The op takes the slot's reference, even if it raises.
    Owned(u32),
    Literal(Literal),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// Its old value is released.
    Local(u32),
    /// Holds nothing beforehand. A second result goes in the next slot.
    Temporary(u32),
    Nowhere,
}

/// An entry of an op's list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listed {
    Operand(Operand),
    Destination(Destination),
    /// After the pieces of a `BuildString`, the `arg` of each one's `FormatLater`.
    Spec(u32),
}

/// A run of entries in one of a stream's tables.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    pub fn of<T>(self, table: &[T]) -> &[T] {
        &table[self.start as usize..][..self.len as usize]
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Op {
    pub kind: OpKind,
    /// As in the instruction, except that the index of a name has no flags beside it. That of a
    /// return is the number of locals.
    pub arg: u32,
    pub inputs: [Option<Operand>; 3],
    /// In [`Stream::lists`].
    pub list: Span,
    pub destination: Destination,
    /// The index of the op that it may jump to.
    pub jump: Option<u32>,
    /// The index of the op where `ForIter` and `Send` go on. At most [`Stream::LONGEST_BODY`] away.
    pub body: Option<u32>,
    pub fusion: Fusion,
    pub site: Site,
}

/// Where an op is in the bytecode, and what the stack holds under its inputs while it runs.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub offset: u32,
    pub depth: u32,
    /// In [`Stream::deferred`]. Every other position owns the value in its slot.
    pub deferred: Span,
}

/// An entry of the exception table.
#[derive(Clone, Debug)]
pub struct Catcher {
    pub offsets: Range<u32>,
    pub depth: u32,
    pub pushes_offset: bool,
    /// The index of the handler's first op.
    pub op: u32,
}

#[derive(Default)]
pub struct Stream {
    pub ops: Vec<Op>,
    pub lists: Vec<Listed>,
    /// Stack positions whose slots were never written, and where their values are instead.
    pub deferred: Vec<(u32, Operand)>,
    /// In order of offset.
    pub catchers: Vec<Catcher>,
    /// Where a frame can come in from the plain stream: the offset of an instruction that has not
    /// started, and the index of its first op. Only a stream that is lowered with traps has any.
    pub entrances: Vec<(u32, u32)>,
    pub local_count: u32,
    /// Locals and stack together.
    pub slot_count: u32,
}

impl Stream {
    /// How many locals after the parameters a call must unbind. `ClearLocals` does the rest.
    pub const LOCALS_CLEARED_BY_CALL: u32 = 8;
    /// In ops.
    pub const LONGEST_BODY: u32 = 1000;
    /// The `arg` of a `Trap` that an exception leads to.
    pub const FROM_EXCEPTION: u32 = u32::MAX;

    pub fn list(&self, op: &Op) -> &[Listed] {
        op.list.of(&self.lists)
    }
}
