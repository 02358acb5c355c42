//! The stack as lowering sees it. A load costs no op: its position just remembers where the value
//! is, until something uses it or could change it.

use crate::Operand;

pub(crate) type Operands = smallvec::SmallVec<[Operand; 4]>;

/// Keeps the side table small.
const MOST_DEFERRED: usize = 16;

/// Invariant: a deferred position that borrows a stack slot lies above that slot.
pub(crate) struct Stack {
    first_slot: u32,
    pub depth: u32,
    /// In order of position.
    pub deferred: Vec<(u32, Operand)>,
}

impl Stack {
    pub fn new(first_slot: u32) -> Stack {
        Stack { first_slot, depth: 0, deferred: Vec::new() }
    }

    pub fn slot(&self, position: u32) -> u32 {
        self.first_slot + position
    }

    /// The slot that the next push would fill.
    pub fn next_slot(&self) -> u32 {
        self.slot(self.depth)
    }

    pub fn defer(&mut self, operand: Operand) {
        self.deferred.push((self.depth, operand));
        self.depth += 1;
    }

    pub fn is_crowded(&self) -> bool {
        self.deferred.len() > MOST_DEFERRED
    }

    pub fn pop(&mut self) -> Operand {
        self.depth -= 1;
        let deferred = self.deferred.pop_if(|(position, _)| *position == self.depth);
        deferred.map_or(Operand::Owned(self.next_slot()), |(_, operand)| operand)
    }

    /// The top `count` values, lowest first.
    pub fn pop_many(&mut self, count: u32) -> Operands {
        let mut operands: Operands = (0..count).map(|_| self.pop()).collect();
        operands.reverse();
        operands
    }

    fn find(&self, depth: u32) -> Option<usize> {
        self.deferred.iter().position(|(position, _)| *position == self.depth - depth)
    }

    /// Reads without taking. `depth` counts from 1 at the top.
    pub fn peek(&self, depth: u32) -> Operand {
        self.find(depth).map_or(Operand::Borrowed(self.slot(self.depth - depth)), |index| {
            self.deferred[index].1
        })
    }

    /// Exchanges the top with the value at `depth`, if both are locals or literals.
    pub fn try_swap(&mut self, depth: u32) -> bool {
        let is_movable = |index: &usize| !matches!(self.deferred[*index].1, Operand::Borrowed(slot) if slot >= self.first_slot);
        let (Some(top), Some(other)) =
            (self.find(1).filter(is_movable), self.find(depth).filter(is_movable))
        else {
            return false;
        };
        (self.deferred[top].1, self.deferred[other].1) =
            (self.deferred[other].1, self.deferred[top].1);
        true
    }
}
