//! Ops that are left to the first tier's handlers, and the canonical state that they need.

use super::Builder;
use super::facts::Fact;
use super::state::{Content, Source, State};
use crate::feedback::{Feedback, Iterator};
use crate::optimize::Refusal;
use crate::optimize::flow::turns_of;
use crate::optimize::ir::{Node, Place};
use crate::optimize::world::World;
use crate::{Destination, Fusion, Listed, Op, OpKind, Operand, Property};

pub(super) fn slot_of(destination: Destination) -> Option<usize> {
    match destination {
        Destination::Local(slot) | Destination::Temporary(slot) => Some(slot as usize),
        Destination::Nowhere => None,
    }
}

impl<W: World> Builder<'_, '_, W> {
    fn reads_slot(&self, slot: usize) -> bool {
        // A call with no receiver only names the free slot for one.
        let unread = usize::from(matches!(self.op().kind, OpKind::Call | OpKind::CallKw));
        self.operands().into_iter().enumerate().any(|(index, operand)| match operand {
            Operand::Borrowed(_) if unread == 1 && index == 1 => false,
            Operand::Borrowed(it) | Operand::Owned(it) => it as usize == slot,
            Operand::Literal(_) => false,
        })
    }

    /// The canonical state has a variable for every slot, whether or not that holds anything.
    pub(super) fn forget_dead_slots(&mut self) {
        let (op, stream) = (self.op(), &self.root.stream);
        // Such a move may come after the next op's operands have been counted off the stack.
        let materializes =
            matches!((op.kind, op.destination), (OpKind::Move, Destination::Temporary(_)));
        for position in 0..stream.slot_count - stream.local_count {
            let slot = (stream.local_count + position) as usize;
            let is_unwritten = || {
                position >= op.site.depth && !materializes
                    || op.site.deferred.of(&stream.deferred).iter().any(|(it, _)| *it == position)
                    || slot_of(op.destination) == Some(slot)
            };
            if self.state.is_home(slot) && is_unwritten() && !self.reads_slot(slot) {
                self.state.variables[slot] = Source::Nothing;
                self.state.registers[slot] = Content::FREE;
            }
        }
    }

    pub(super) fn is_better_kept(&self) -> bool {
        use OpKind::*;
        let owns_object = |operand: &Operand| {
            matches!(operand, Operand::Owned(_))
                && self.state.content_of(self.source(*operand)).needs_release()
        };
        // The first tier releases an operand, or exchanges two, with no further op.
        let takes_more = match self.op().kind {
            ContainsOp | JumpIfTrue | JumpIfFalse | JumpIfSame | JumpIfDifferent => {
                let follows_kept_test = self.boundary.is_some() && self.op().kind != ContainsOp;
                (follows_kept_test || self.is_worth_typing().is_err())
                    && self.operands().iter().any(owns_object)
            }
            UnpackSequence => self.operands().iter().any(owns_object) && self.follows_kept_op(),
            Swap => self.is_worth_typing().is_err(),
            _ => false,
        };
        self.hints.kept.contains(&self.place().op)
            || self.unpacks_pair()
            || takes_more && self.state.is_canonical()
    }

    /// Such an op often gives a new tuple, whose items the first tier can move.
    fn follows_kept_op(&self) -> bool {
        let ops = &self.root.stream.ops[..self.place().op as usize];
        match ops.iter().rfind(|it| it.kind != OpKind::Probe) {
            Some(turn) if turn.kind == OpKind::ForIter => self.walk(*turn).is_err(),
            _ => self.state.content_of(self.operand(0)).origin.is_none(),
        }
    }

    /// Whether the turn before it can give two items with no tuple, as long as both ops are kept.
    fn unpacks_pair(&self) -> bool {
        self.place().op.checked_sub(1).is_some_and(|turn| {
            let (op, observed) = (&self.root.stream.ops[turn as usize], &self.root.observed);
            let gives_pairs = |turn: u32| {
                let feedback = &observed[turn as usize].feedback;
                matches!(
                    feedback,
                    Some(Feedback::Iterator(Iterator::Native { gives_pairs: true, .. }))
                )
            };
            matches!(op.fusion, Fusion::Loop { unpacks: true, .. })
                && turns_of(&self.root.stream, turn + 1).any(gives_pairs)
        })
    }

    /// A load that only a kept op uses is no quicker typed, and may be fused with that op.
    fn keep_loads(&mut self, user: usize) {
        let stream = &self.root.stream;
        // The load of a method also fills the slot of its receiver, which comes first in a call's list.
        let skipped = usize::from(matches!(stream.ops[user].kind, OpKind::Call | OpKind::CallKw));
        let listed =
            stream.list(&stream.ops[user]).iter().skip(skipped).filter_map(|it| match it {
                Listed::Operand(operand) => Some(*operand),
                _ => None,
            });
        for operand in stream.ops[user].inputs.into_iter().flatten().chain(listed) {
            let Operand::Owned(slot) = operand else { continue };
            let fills = |op: &Op| op.destination == Destination::Temporary(slot);
            let Some(load) = stream.ops[..user].iter().rposition(fills) else { continue };
            let Op { kind, fusion, .. } = stream.ops[load];
            let is_better_kept = match kind {
                OpKind::LoadMethod | OpKind::LoadSuperMethod => {
                    stream.ops[user].inputs[0] == Some(operand)
                        && stream.ops[user].kind.has(Property::HasList)
                }
                OpKind::LoadGlobal | OpKind::LoadName => true,
                _ => {
                    load + 1 == user
                        && matches!(fusion, Fusion::Forward(_))
                        && !self.has_inlined(load)
                }
            };
            if is_better_kept && self.hints.kept.insert(load as u32) {
                self.keep_loads(load);
            }
        }
    }

    fn has_inlined(&self, op: usize) -> bool {
        self.hints.calls.iter().any(|it| it.caller == Place { call: 0, op: op as u32 })
    }

    /// What is still known once Python code may have run in the op.
    fn facts_after(&mut self, op: &Op) -> Vec<Fact<W::Ids>> {
        use OpKind::*;
        self.state.forget_shapes(|shape| !self.world.is_permanent(shape));
        let mut facts = self.root_facts();
        let stream = &self.root.stream;
        let (local, locals) = (op.arg as usize, stream.local_count as usize);
        let changed = match op.kind {
            DeleteFast | LoadFastAndClear | MakeCell => local..local + 1,
            CopyFreeVars => locals.saturating_sub(local)..locals,
            Swap => locals..facts.len(),
            _ => 0..0,
        };
        facts[changed].fill(Fact::Unknown);
        facts[locals + op.site.depth as usize..].fill(Fact::Unknown);
        if op.kind == MakeCell {
            facts[local] = Fact::Shapes([self.world.cell_layout().0; 4]);
        }
        let listed = stream.list(op).iter().filter_map(|it| match it {
            Listed::Destination(destination) => Some(*destination),
            _ => None,
        });
        listed.chain([op.destination]).filter_map(slot_of).for_each(|it| facts[it] = Fact::Unknown);
        if let (ToBool | UnaryNot | IsOp | ContainsOp, Some(slot)) =
            (op.kind, slot_of(op.destination))
        {
            facts[slot] = Fact::Bool;
        }
        facts
    }

    fn root_facts(&self) -> Vec<Fact<W::Ids>> {
        self.state.variables.iter().map(|source| self.state.fact(*source)).collect()
    }

    pub(super) fn keep(&mut self) -> Result<(), Refusal> {
        let (op, index) = (self.op(), self.place().op);
        // A call that is partly inlined must go on knowing what it calls.
        if self.graph.replaced_costs[index as usize] == 0 || self.hints.kept.contains(&index) {
            self.keep_loads(index as usize);
        }
        self.materialize_all();
        self.conform(&State::canonical(self.root, index, &self.root_facts()))?;
        if self.boundary.is_some_and(|it| it != index) {
            let label = self.new_label();
            self.jump_to(label, true);
            self.graph.nodes.push(Node::Label(label));
        }
        let facts = self.facts_after(&op);
        let [jump, body] = [op.jump, op.body].map(|target| {
            let label = self.path_from(target?, &facts);
            self.paths.last_mut()?.state.marks.has_turned = target? <= index;
            Some(label)
        });
        let (ends, checks_stack) =
            (op.kind.has(Property::Ends) || body.is_some(), op.kind.has(Property::ChecksStack));
        let arg = match op.kind {
            OpKind::ReturnValue => {
                let locals = &self.state.registers[..op.arg as usize];
                locals.iter().rposition(|it| it.needs_release()).map_or(0, |last| last as u32 + 1)
            }
            _ => op.arg,
        };
        self.graph.nodes.push(Node::Kept { op: index, arg, jump, body, ends, checks_stack });
        let has_siblings = self.paths.iter().any(|path| path.is_sibling) || self.state.has_siblings;
        self.state = State { has_siblings, ..State::canonical(self.root, index + 1, &facts) };
        (self.is_live, self.boundary) = (!ends, Some(index + 1));
        Ok(())
    }
}
