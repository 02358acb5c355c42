//! Ops as text.

use crate::{Destination, Literal, Op, OpKind, Operand, Stream};

impl Stream {
    /// One op, such as `BinaryOp total <- total, t0`. Stack slots are `t0`, `t1` and so on, with `&`
    /// where an op only borrows one.
    pub fn describe(
        &self,
        op: &Op,
        local: impl Fn(u32) -> String,
        constant: impl Fn(u32) -> String,
    ) -> String {
        let slot = |slot: u32| {
            slot.checked_sub(self.local_count).map_or_else(|| local(slot), |it| format!("t{it}"))
        };
        let operand = |operand: &Operand| match *operand {
            Operand::Borrowed(index) if index >= self.local_count => format!("&{}", slot(index)),
            Operand::Borrowed(index) | Operand::Owned(index) => slot(index),
            Operand::Literal(Literal::Null) => "NULL".to_owned(),
            Operand::Literal(Literal::None) => "None".to_owned(),
            Operand::Literal(Literal::Int(number)) => number.to_string(),
            Operand::Literal(Literal::Constant(index)) => constant(index),
        };
        let destinations =
            op.destinations.iter().chain([&op.destination]).filter_map(|destination| {
                match destination {
                    Destination::Local(index) | Destination::Temporary(index) => Some(slot(*index)),
                    Destination::Nowhere => None,
                }
            });
        let is_call = matches!(op.kind, OpKind::Call | OpKind::CallKw);
        let lacks_receiver = is_call && matches!(op.inputs[1], Some(Operand::Borrowed(_)));
        let inputs =
            op.inputs.iter().flatten().take(if lacks_receiver { 1 } else { 3 }).chain(&op.list);
        let (destinations, inputs) = (
            destinations.collect::<Vec<_>>().join(", "),
            inputs.map(operand).collect::<Vec<_>>().join(", "),
        );
        let mut parts = vec![format!("{:?}", op.kind)];
        parts.extend(
            (!destinations.is_empty())
                .then(|| if inputs.is_empty() { destinations } else { destinations + " <-" }),
        );
        parts.extend((!inputs.is_empty()).then_some(inputs));
        parts.extend(op.body.map(|body| format!("then @{body} else")));
        parts.extend(op.jump.map(|jump| format!("@{jump}")));
        parts.join(" ")
    }
}
