//! Comprehensions, most of which run in the frame around them, and generator expressions.

use taipan_bytecode::Location;

use super::expression::Awaited;
use super::unwind::Cleanup;
use super::{Generator, NOWHERE};
use crate::ast::*;
use crate::symbols::{Binding, Role, ScopeId, ScopeKey, ScopeKind, Symbol, usage};

/// The span of what each round produces.
fn element_span(node: &Expr<'_>) -> Location {
    match node.kind {
        ExprKind::DictComp { key, value, .. } => Location {
            end_line: value.span.end_line,
            end_column: value.span.end_column,
            ..key.span
        },
        ExprKind::ListComp { elt, .. }
        | ExprKind::SetComp { elt, .. }
        | ExprKind::GeneratorExp { elt, .. } => elt.span,
        _ => node.span,
    }
}

impl<'a> Generator<'a, '_> {
    pub(super) fn comprehension(&mut self, node: Child<'a>, generators: Generators<'a>) {
        let (at, id) = (node.span, self.table.find(ScopeKey::new(node, Role::Body)));
        let scope = &self.table.scopes[id];
        let (is_generator, is_async) = (scope.is_generator, scope.is_coroutine);
        if scope.is_inlined {
            self.iterator(&generators[0]);
            return self.inlined(at, id, |this| {
                this.empty_result(node);
                emit!(this, at; Swap(2));
                this.loops(node, generators, 0, true);
            });
        }
        let name = self.arena.alloc_str(&format!("<{}>", scope.name));
        let compiled = self.nested(id, name, at.line, |this| {
            this.unit.signature.positional = 1;
            let run = |this: &mut Self| {
                this.empty_result(node);
                emit!(this, at; LoadFast(0));
                this.loops(node, generators, 0, true);
            };
            if is_generator {
                this.resumable(run);
            } else {
                run(this);
                emit!(this, at; ReturnValue);
            }
            this.return_none();
        });
        self.make_function(at, compiled, &[]);
        self.iterator(&generators[0]);
        emit!(self, at; Call(0));
        if is_async && !is_generator {
            self.await_top(at, Awaited::Expression);
        }
    }

    fn empty_result(&mut self, node: Child<'a>) {
        match node.kind {
            ExprKind::ListComp { .. } => emit!(self, node.span; BuildList(0)),
            ExprKind::SetComp { .. } => emit!(self, node.span; BuildSet(0)),
            ExprKind::DictComp { .. } => emit!(self, node.span; BuildMap(0)),
            _ => {}
        }
    }

    fn iterator(&mut self, generator: &Comprehension<'a>) {
        self.expression(generator.iter);
        match generator.is_async {
            true => emit!(self, generator.iter.span; GetAiter),
            false => emit!(self, generator.iter.span; GetIter),
        }
    }

    /// Compiles the remaining `for` clauses, when `depth` iterators lie above the result.
    fn loops(
        &mut self,
        node: Child<'a>,
        generators: Generators<'a>,
        depth: usize,
        has_iterator: bool,
    ) {
        let Some((generator, inner)) = generators.split_first() else {
            return self.element(node, depth + 1);
        };
        let [next, rejected, exhausted] = self.labels();
        let body = |this: &mut Self, depth| {
            this.expression(generator.target);
            generator.ifs.iter().for_each(|test| this.jump_if(test, false, rejected));
            crate::with_stack(|| this.loops(node, inner, depth, false));
            this.place(rejected);
        };
        if !has_iterator {
            // `for x in [value]` is an idiom for assignment.
            if let ExprKind::List { elts: [value], .. } | ExprKind::Tuple { elts: [value], .. } =
                generator.iter.kind
                && !value.is_starred()
                && !generator.is_async
            {
                self.expression(value);
                return body(self, depth);
            }
            self.iterator(generator);
        }
        self.place(next);
        let again = if inner.is_empty() { element_span(node) } else { first_element_span(node) };
        if generator.is_async {
            let at = node.span;
            emit!(self, at; [SetupFinally] -> exhausted, GetAnext);
            let send = self.delegate(at, true);
            emit!(self, at; [PopBlock]);
            self.inside(at, Cleanup::Nothing, |this| body(this, depth + 1));
            emit!(self, again; [Jump] -> next);
            self.place(exhausted);
            emit!(self, at; EndAsyncFor -> send);
        } else {
            emit!(self, generator.iter.span; ForIter -> exhausted);
            body(self, depth + 1);
            emit!(self, again; [Jump] -> next);
            self.place(exhausted);
            emit!(self, NOWHERE; EndFor, PopIter);
        }
    }

    fn element(&mut self, node: Child<'a>, distance: usize) {
        let at = element_span(node);
        match node.kind {
            ExprKind::ListComp { elt, .. } => {
                self.expression(elt);
                emit!(self, at; ListAppend(distance));
            }
            ExprKind::SetComp { elt, .. } => {
                self.expression(elt);
                emit!(self, at; SetAdd(distance));
            }
            ExprKind::DictComp { key, value, .. } => {
                self.expression(key);
                self.expression(value);
                emit!(self, at; MapAdd(distance));
            }
            ExprKind::GeneratorExp { elt, .. } => {
                self.expression(elt);
                self.yield_top(at);
                emit!(self, at; PopTop);
            }
            _ => unreachable!("the caller matched a comprehension"),
        }
    }

    /// Gives a comprehension variables of its own, by saving the outer values under its iterator.
    fn inlined(&mut self, at: Location, id: ScopeId, body: impl FnOnce(&mut Self)) {
        let symbols = self.table.scopes[id].symbols.clone();
        let in_class_body = self.scope().kind == ScopeKind::Class && !self.unit.in_comprehension;
        let (mut saved, mut shadowed, mut revealed) = (Vec::new(), Vec::new(), Vec::new());
        for (name, inner) in symbols {
            let outer = self.scope().symbol(name);
            let is_shared = inner.binding == Binding::Free
                || inner.binding == Binding::Cell && outer.binding == Binding::Free;
            if inner.binding != outer.binding && !is_shared || in_class_body {
                shadowed.push((name, outer));
                self.rebind(name, inner);
            }
            if !inner.has(usage::ASSIGNED) || inner.has(usage::NONLOCAL) {
                continue;
            }
            if !self.scope().is_function_like() && self.unit.hidden.insert(name, true) != Some(true)
            {
                revealed.push(name);
            }
            let slot = self.local_index(name);
            saved.push(slot);
            emit!(self, at; LoadFastAndClear(slot));
            if inner.binding == Binding::Cell {
                emit!(self, at; MakeCell(self.cell_index(name, outer.binding != Binding::Free)));
            }
        }
        let was_in_comprehension = std::mem::replace(&mut self.unit.in_comprehension, true);
        self.with_saved_variables(at, &saved, body);
        self.unit.in_comprehension = was_in_comprehension;
        shadowed.into_iter().for_each(|(name, symbol)| self.rebind(name, symbol));
        self.unit.hidden.extend(revealed.into_iter().map(|name| (name, false)));
    }

    fn rebind(&mut self, name: Name<'a>, symbol: Symbol) {
        self.table.scopes[self.unit.scope].symbols.insert(name, symbol);
    }

    fn with_saved_variables(
        &mut self,
        at: Location,
        saved: &[usize],
        body: impl FnOnce(&mut Self),
    ) {
        if saved.is_empty() {
            return body(self);
        }
        let restore = |this: &mut Self| {
            emit!(this, at; Swap(saved.len() + 1));
            saved.iter().rev().for_each(|&slot| emit!(this, at; [StoreFastMaybeNull](slot)));
        };
        let [raised, end] = self.labels();
        emit!(self, at; Swap(saved.len() + 1), [SetupFinally] -> raised);
        body(self);
        emit!(self, NOWHERE; [PopBlock], [JumpNoInterrupt] -> end);
        self.place(raised);
        emit!(self, NOWHERE; Swap(2), PopTop);
        restore(self);
        emit!(self, NOWHERE; Reraise(0));
        self.place(end);
        restore(self);
    }
}

fn first_element_span(node: &Expr<'_>) -> Location {
    if let ExprKind::DictComp { key, .. } = node.kind { key.span } else { element_span(node) }
}
