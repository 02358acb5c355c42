//! Which neighbouring ops one handler may run together.
//!
//! Fused ops stay in the stream, and each can still run alone. So a fused handler whose guard fails
//! just runs its own op, and Python code never runs inside a fusion.

use taipan_bytecode::UnaryIntrinsic;

use crate::{Destination, Disabled, Listed, Op, OpKind, Operand, Property, Stream, Technique};

/// What an op's specialized handlers may do for the ops after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fusion {
    #[default]
    None,
    /// Passes its result in the accumulator, as this input of the next op.
    Forward(u8),
    /// As `Forward`, when the result is a float, which then needs no tag.
    ForwardFloat(u8),
    /// Takes the branch that tests its result.
    Branch,
    /// Makes the call of what it loads, whose arguments need no ops.
    Pair,
    /// Does all four ops of `if function(local, Global)`, which `isinstance` usually is.
    ClassTest,
    /// Passes a local dict on as the `**kwargs` of a call, in place of the copy that starts here.
    PassKeywords,
    /// Makes the tuple of `(a, b, *local)`, in place of the list that starts here.
    JoinTuple,
    /// A call, which makes the iterator over its result.
    Iterate,
    /// A `ForIter`, which may unpack its item into two locals, and drop its iterator at the end.
    Loop { unpacks: bool, drops: bool },
    /// A `Send` whose items are at once yielded again, as in `yield from` and `await`.
    Delegate,
    /// Sends the first literal to its result, which stays in the slot of its operand if it is owned.
    StartDelegate,
    /// Marks the item that an async generator is about to yield, in place of wrapping it.
    YieldItem,
}

impl Op {
    fn result(&self) -> Option<Operand> {
        let Destination::Temporary(slot) = self.destination else { return None };
        Some(Operand::Owned(slot))
    }

    /// Which input of `next` uses up this op's result.
    fn consumer_input(&self, next: &Op) -> Option<u8> {
        let Destination::Temporary(slot) = self.destination else { return None };
        let is_shared = next.inputs.contains(&Some(Operand::Borrowed(slot)));
        let position = next.inputs.iter().position(|input| *input == self.result());
        position.filter(|_| !is_shared).map(|input| input as u8)
    }
}

impl Fusion {
    /// The fusions that follow from two ops alone. A profile's probes leave these whole.
    pub(crate) fn between(op: &Op, next: &Op) -> Fusion {
        use OpKind::*;
        let Some(input) = op.consumer_input(next) else { return Fusion::None };
        // A store keeps its value, so only its target can be borrowed.
        let is_kept = matches!(next.kind, StoreAttr | StoreSubscr) && input != 1;
        match (op.kind, next.kind) {
            (BinaryOp, BinaryOp) => Fusion::ForwardFloat(input),
            (CompareOp | ContainsOp | Call, JumpIfTrue | JumpIfFalse) => Fusion::Branch,
            (Call, GetIter) => Fusion::Iterate,
            (from, to) if from.has(Property::Forwards) && to.has(Property::Accumulates) => {
                if is_kept {
                    Fusion::None
                } else {
                    Fusion::Forward(input)
                }
            }
            _ => Fusion::None,
        }
    }
}

pub(crate) fn mark(stream: &mut Stream, disabled: Disabled) {
    let allows_pairs = disabled.allows(Technique::Pairs);
    for index in 0..stream.ops.len() {
        stream.ops[index].fusion = find(stream, index, allows_pairs);
    }
}

fn find(stream: &Stream, index: usize, allows_pairs: bool) -> Fusion {
    use OpKind::*;
    match &stream.ops[index..] {
        [op, ..] if op.kind == ForIter => for_loop(stream, op),
        [op, call, ..] if allows_pairs && is_pair(stream, op, call) => Fusion::Pair,
        [op, class, call, branch, ..]
            if allows_pairs && is_class_test(stream, [op, class, call, branch]) =>
        {
            Fusion::ClassTest
        }
        [op, merge, call, ..] if passes_keywords(stream, [op, merge, call]) => Fusion::PassKeywords,
        [op, extend, freeze, ..] if joins_tuple(stream, [op, extend, freeze]) => Fusion::JoinTuple,
        [op, ..] if op.kind == Send && delegates(stream, index) => Fusion::Delegate,
        [op, none, send, ..]
            if matches!(op.kind, GetAnext | GetAwaitable | GetYieldFromIter)
                && sends_literal([op, none, send])
                && (op.kind == GetAnext || op.inputs[0] == op.result())
                && delegates(stream, index + 2) =>
        {
            Fusion::StartDelegate
        }
        [op, next, ..] if op.kind == CallIntrinsic1 && next.kind == YieldValue => {
            let wraps = op.arg == UnaryIntrinsic::AsyncGenWrap as u32;
            if wraps && op.consumer_input(next).is_some() {
                Fusion::YieldItem
            } else {
                Fusion::None
            }
        }
        [op, next, ..] => Fusion::between(op, next),
        _ => Fusion::None,
    }
}

fn for_loop(stream: &Stream, op: &Op) -> Fusion {
    let at =
        |index: Option<u32>| &stream.ops[index.expect("a loop has a body and an exit") as usize];
    let (body, exit) = (at(op.body), at(op.jump));
    let is_local = |it: &Listed| matches!(it, Listed::Destination(Destination::Local(_)));
    let unpacks = body.kind == OpKind::UnpackSequence
        && op.consumer_input(body).is_some()
        && matches!(stream.list(body), [first, second] if is_local(first) && is_local(second));
    let drops = matches!(op.inputs[0], Some(Operand::Borrowed(slot))
        if (exit.kind, exit.inputs[0]) == (OpKind::Move, Some(Operand::Owned(slot))))
        && exit.destination == Destination::Nowhere;
    Fusion::Loop { unpacks, drops }
}

/// The receiver's slot and the arguments, if the op is a call of what `load` gives.
fn call_of<'a>(stream: &'a Stream, load: &Op, call: &Op) -> Option<(Listed, &'a [Listed])> {
    let is_its_call = call.kind == OpKind::Call && load.consumer_input(call).is_some();
    let (receiver, arguments) = is_its_call.then(|| stream.list(call).split_first())??;
    Some((*receiver, arguments))
}

fn is_owned(entry: Listed) -> bool {
    matches!(entry, Listed::Operand(Operand::Owned(_)))
}

/// Whether the argument is there before any op of the call has run.
fn is_ready(stream: &Stream, argument: Listed) -> bool {
    matches!(argument, Listed::Operand(Operand::Literal(_)))
        || matches!(argument, Listed::Operand(Operand::Borrowed(slot)) if slot < stream.local_count)
}

fn is_pair(stream: &Stream, load: &Op, call: &Op) -> bool {
    matches!(load.kind, OpKind::LoadGlobal | OpKind::LoadMethod)
        && call_of(stream, load, call).is_some_and(|(receiver, arguments)| {
            is_owned(receiver) == (load.kind == OpKind::LoadMethod)
                && arguments.iter().all(|argument| is_ready(stream, *argument))
        })
}

fn is_class_test(stream: &Stream, [function, class, call, branch]: [&Op; 4]) -> bool {
    (function.kind, class.kind) == (OpKind::LoadGlobal, OpKind::LoadGlobal)
        && call_of(stream, function, call).is_some_and(|(receiver, arguments)| {
            matches!(*arguments, [object, Listed::Operand(wanted)]
                if !is_owned(receiver) && is_ready(stream, object) && Some(wanted) == class.result())
        })
        && Fusion::between(call, branch) == Fusion::Branch
}

/// Whether `next` adds the contents of a local, which is its last input, to what `op` has built.
fn adds_local(stream: &Stream, op: &Op, next: &Op) -> bool {
    matches!((op.destination, next.inputs[0], next.inputs.iter().flatten().last()),
        (Destination::Temporary(slot), Some(Operand::Borrowed(target)), Some(Operand::Borrowed(local)))
            if slot == target && *local < stream.local_count)
}

fn passes_keywords(stream: &Stream, [op, merge, call]: [&Op; 3]) -> bool {
    (op.kind, op.arg, merge.kind, call.kind)
        == (OpKind::BuildMap, 0, OpKind::DictMerge, OpKind::CallFunctionEx)
        && adds_local(stream, op, merge)
        && stream.list(call).last().copied() == op.result().map(Listed::Operand)
}

fn joins_tuple(stream: &Stream, [op, extend, freeze]: [&Op; 3]) -> bool {
    (op.kind, extend.kind, freeze.kind)
        == (OpKind::BuildList, OpKind::ListExtend, OpKind::CallIntrinsic1)
        && freeze.arg == UnaryIntrinsic::ListToTuple as u32
        && adds_local(stream, op, extend)
        && op.consumer_input(freeze).is_some()
}

/// Whether a `Send`, a yield and a jump make the usual loop of `yield from` and `await`.
fn delegates(stream: &Stream, index: usize) -> bool {
    let [send, relay, back, ..] = &stream.ops[index..] else { return false };
    (send.kind, relay.kind, back.kind) == (OpKind::Send, OpKind::YieldValue, OpKind::Jump)
        && send.consumer_input(relay).is_some()
        && relay.destination == send.destination
        && back.jump == Some(index as u32)
}

fn sends_literal([op, none, send]: [&Op; 3]) -> bool {
    matches!((none.kind, none.inputs[0]), (OpKind::Move, Some(Operand::Literal(_))))
        && matches!(op.destination, Destination::Temporary(slot)
            if send.inputs[0] == Some(Operand::Borrowed(slot)))
        && send.destination == none.destination
}
