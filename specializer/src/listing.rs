//! Ops as text.

use crate::{Destination, Listed, Literal, Op, OpKind, Operand, Stream};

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
        let destination = |destination: Destination| match destination {
            Destination::Local(index) | Destination::Temporary(index) => Some(slot(index)),
            Destination::Nowhere => None,
        };
        let mut destinations = Vec::from_iter(destination(op.destination));
        let mut inputs: Vec<String> = op.inputs.iter().flatten().map(operand).collect();
        let is_call = matches!(op.kind, OpKind::Call | OpKind::CallKw);
        for (index, entry) in self.list(op).iter().enumerate() {
            match entry {
                // A call with no receiver only names the free slot for one.
                Listed::Operand(Operand::Borrowed(_)) if is_call && index == 0 => {}
                Listed::Operand(listed) => inputs.push(operand(listed)),
                Listed::Destination(listed) => destinations.extend(destination(*listed)),
                Listed::Spec(_) => {}
            }
        }
        let (destinations, inputs) = (destinations.join(", "), inputs.join(", "));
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
