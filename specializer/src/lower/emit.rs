//! Adding ops to the stream.

use super::Lowering;
use crate::{Destination, Fusion, Listed, Op, OpKind, Operand, Property, Site, Span};

impl Lowering<'_> {
    pub(super) fn materialize_all(&mut self) {
        self.materialize(|_, _| true);
    }

    pub(super) fn materialize_borrowers_of(&mut self, local: u32) {
        self.materialize(|_, operand| operand == Operand::Borrowed(local));
    }

    /// Makes deferred positions own their values.
    pub(super) fn materialize(&mut self, wanted: impl Fn(u32, Operand) -> bool) {
        while let Some(index) =
            self.stack.deferred.iter().position(|(position, operand)| wanted(*position, *operand))
        {
            let (position, operand) = self.stack.deferred.remove(index);
            self.emit(OpKind::Move, 0, &[operand]).destination =
                Destination::Temporary(self.stack.slot(position));
        }
    }

    pub(super) fn emit_with_result(
        &mut self,
        kind: OpKind,
        arg: u32,
        operands: &[Operand],
        destination: Destination,
    ) -> &mut Op {
        self.emit(kind, arg, operands).destination = destination;
        self.stack.depth += u32::from(matches!(destination, Destination::Temporary(_)));
        self.last_op()
    }

    pub(super) fn emit(&mut self, kind: OpKind, arg: u32, operands: &[Operand]) -> &mut Op {
        let (deferred, table) = (&self.stack.deferred, &mut self.stream.deferred);
        if !table.ends_with(deferred) {
            table.extend(deferred);
        }
        let deferred =
            Span { start: (table.len() - deferred.len()) as u32, len: deferred.len() as u32 };
        let (inputs, listed) =
            if kind.has(Property::ListsInputs) { (&[][..], operands) } else { (operands, &[][..]) };
        self.push(Op {
            kind,
            arg,
            inputs: std::array::from_fn(|index| inputs.get(index).copied()),
            list: Span { start: self.stream.lists.len() as u32, len: 0 },
            destination: Destination::Nowhere,
            jump: None,
            body: None,
            fusion: Fusion::None,
            site: Site { offset: self.offset, depth: self.stack.depth, deferred },
        });
        self.extend_list(listed.iter().copied().map(Listed::Operand));
        self.last_op()
    }

    pub(super) fn push(&mut self, op: Op) {
        self.drop_probe_before(&op);
        self.unchecked_ops =
            if op.kind.has(Property::ChecksStack) { 0 } else { self.unchecked_ops + 1 };
        self.stream.ops.push(op);
    }

    /// Adds to the list of the op that was just emitted.
    pub(super) fn extend_list(&mut self, entries: impl IntoIterator<Item = Listed>) {
        self.stream.lists.extend(entries);
        let end = self.stream.lists.len() as u32;
        let list = &mut self.last_op().list;
        list.len = end - list.start;
    }

    fn last_op(&mut self) -> &mut Op {
        self.stream.ops.last_mut().expect("an op was just added")
    }
}
