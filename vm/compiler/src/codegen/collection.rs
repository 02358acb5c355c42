//! List, tuple, set and dict displays.

use taipan_bytecode::{Location, Opcode, UnaryIntrinsic};

use super::{Generator, STACK_GUIDELINE};
use crate::ast::{Child, ExprKind, Exprs};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Display {
    List,
    Tuple,
    Set,
}

pub(super) trait Items<'a>: Iterator<Item = Child<'a>> + Clone {}

impl<'a, T: Iterator<Item = Child<'a>> + Clone> Items<'a> for T {}

impl<'a> Generator<'a, '_> {
    /// Builds a collection of `pushed` values that are already on the stack, and then `items`.
    pub(super) fn display(
        &mut self,
        at: Location,
        kind: Display,
        pushed: usize,
        items: impl Items<'a>,
    ) {
        let [build, add, extend] = match kind {
            Display::Set => [Opcode::BuildSet, Opcode::SetAdd, Opcode::SetUpdate],
            _ => [Opcode::BuildList, Opcode::ListAppend, Opcode::ListExtend],
        };
        let count = items.clone().count();
        let fits = |item: &Child<'_>| pushed + count <= STACK_GUIDELINE && !item.is_starred();
        let on_stack = items.clone().take_while(fits).inspect(|item| self.expression(item)).count();
        if kind == Display::Tuple && on_stack == count {
            return emit!(self, at; BuildTuple(pushed + on_stack));
        }
        self.instruction(at, build, pushed + on_stack);
        for item in items.skip(on_stack) {
            let (value, opcode) = match item.kind {
                ExprKind::Starred { value, .. } => (value, extend),
                _ => (item, add),
            };
            self.expression(value);
            self.instruction(at, opcode, 1);
        }
        if kind == Display::Tuple {
            emit!(self, at; CallIntrinsic1(UnaryIntrinsic::ListToTuple));
        }
    }

    pub(super) fn dict(&mut self, at: Location, keys: &'a [Option<Child<'a>>], values: Exprs<'a>) {
        const CHUNK: usize = STACK_GUIDELINE / 2 + 2;
        if keys.first().is_none_or(Option::is_none) {
            emit!(self, at; BuildMap(0));
        }
        let mut start = 0;
        while start < keys.len() {
            let count = keys[start..].iter().take(CHUNK).take_while(|key| key.is_some()).count();
            if count == 0 {
                self.expression(&values[start]);
            } else {
                self.pairs(at, at, count, |this, index| {
                    keys[start + index].inspect(|key| this.expression(key));
                    this.expression(&values[start + index]);
                });
            }
            if start > 0 || count == 0 {
                emit!(self, at; DictUpdate(1));
            }
            start += count.max(1);
        }
    }

    /// Builds a dict of `count` pairs, each pushed by `pair`.
    pub(super) fn pairs(
        &mut self,
        at: Location,
        piecemeal_at: Location,
        count: usize,
        pair: impl Fn(&mut Self, usize),
    ) {
        if 2 * count <= STACK_GUIDELINE {
            (0..count).for_each(|index| pair(self, index));
            return emit!(self, at; BuildMap(count));
        }
        emit!(self, piecemeal_at; BuildMap(0));
        for index in 0..count {
            pair(self, index);
            emit!(self, piecemeal_at; MapAdd(1));
        }
    }
}
