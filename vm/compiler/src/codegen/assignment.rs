//! Assignments, and the attributes and subscripts that can be their targets.

use taipan_bytecode::{BinaryOperator, Constant, Location, Opcode};

use super::Generator;
use super::expression::binary_operator;
use crate::ast::*;
use crate::symbols::ScopeKind;

/// Moves the start of a location to the line of the attribute's name, for chains over many lines.
pub(super) fn from_attribute_name(mut at: Location, attribute: &Expr<'_>) -> Location {
    let ExprKind::Attribute { attr, .. } = attribute.kind else { return at };
    if at.line != attribute.span.end_line {
        at.line = attribute.span.end_line;
        at.column = attribute.span.end_column - attr.chars().count() as i32;
        if at.column < 0 {
            (at.column, at.end_column) = (-1, -1);
        }
        at.end_line = at.end_line.max(at.line);
        if at.line == at.end_line {
            at.end_column = at.end_column.max(at.column);
        }
    }
    at
}

impl<'a> Generator<'a, '_> {
    pub(super) fn assignment(&mut self, at: Location, targets: Exprs<'a>, value: Child<'a>) {
        self.expression(value);
        for (index, target) in targets.iter().enumerate() {
            if index + 1 < targets.len() {
                emit!(self, at; Copy(1));
            }
            self.expression(target);
        }
    }

    pub(super) fn augmented_assignment(
        &mut self,
        statement: Location,
        target: Child<'a>,
        operator: Operator,
        value: Child<'a>,
    ) {
        let update = |this: &mut Self| {
            this.expression(value);
            emit!(this, statement; BinaryOp(binary_operator(operator).in_place()));
        };
        let at = from_attribute_name(target.span, target);
        match target.kind {
            ExprKind::Name { id, .. } => {
                self.load(at, id);
                update(self);
                self.store(at, id);
            }
            ExprKind::Attribute { value: owner, attr, .. } => {
                self.expression(owner);
                emit!(self, target.span; Copy(1));
                emit!(self, at; LoadAttr(self.name(attr) << 1));
                update(self);
                emit!(self, at; Swap(2), StoreAttr(self.name(attr)));
            }
            ExprKind::Subscript { value: container, slice, .. } => {
                self.expression(container);
                if self.index_or_bounds(slice) {
                    emit!(self, at; Copy(3), Copy(3), Copy(3), BinarySlice);
                    update(self);
                    emit!(self, at; Swap(4), Swap(3), Swap(2), StoreSlice);
                } else {
                    emit!(self, at; Copy(2), Copy(2), BinaryOp(BinaryOperator::Subscript));
                    update(self);
                    emit!(self, at; Swap(3), Swap(2), StoreSubscr);
                }
            }
            _ => self.diagnostics.error(at, "illegal expression for augmented assignment"),
        }
    }

    pub(super) fn attribute(
        &mut self,
        node: Child<'a>,
        owner: Child<'a>,
        name: Name<'a>,
        context: Context,
    ) {
        if context == Context::Load && self.super_attribute(node, owner, name, false) {
            return;
        }
        if context == Context::Store && owner.as_name() == Some("self") {
            let scopes = &self.table.scopes;
            let class =
                self.enclosing.iter_mut().rfind(|unit| scopes[unit.scope].kind == ScopeKind::Class);
            class.into_iter().for_each(|class| class.static_attributes.push(name));
        }
        self.expression(owner);
        let opcode = [Opcode::LoadAttr, Opcode::StoreAttr, Opcode::DeleteAttr][context as usize];
        let index = self.name(name);
        self.instruction(
            from_attribute_name(node.span, node),
            opcode,
            index << opcode.name_shift(),
        );
    }

    pub(super) fn subscript(
        &mut self,
        at: Location,
        container: Child<'a>,
        index: Child<'a>,
        context: Context,
    ) {
        if context == Context::Load {
            self.lint_subscript(container, index);
        }
        self.expression(container);
        if context == Context::Del {
            self.expression(index);
            return emit!(self, at; DeleteSubscr);
        }
        match (self.index_or_bounds(index), context) {
            (true, Context::Load) => emit!(self, at; BinarySlice),
            (true, _) => emit!(self, at; StoreSlice),
            (false, Context::Load) => emit!(self, at; BinaryOp(BinaryOperator::Subscript)),
            (false, _) => emit!(self, at; StoreSubscr),
        }
    }

    /// Pushes the two bounds of a slice that needs no object and returns true, or pushes the index.
    fn index_or_bounds(&mut self, index: Child<'a>) -> bool {
        if let ExprKind::Slice { lower, upper, step: None } = index.kind
            && self.constant_slice([lower, upper, None]).is_none()
        {
            self.expression_or_none(index.span, lower);
            self.expression_or_none(index.span, upper);
            return true;
        }
        self.expression(index);
        false
    }

    fn constant_slice(&self, parts: [Option<Child<'a>>; 3]) -> Option<Constant> {
        let [lower, upper, step] =
            parts.map(|part| part.map_or(Some(Literal::None), |it| self.literal(it)));
        Some(Constant::Slice(Box::new([lower?, upper?, step?].map(Literal::to_constant))))
    }

    pub(super) fn slice(&mut self, at: Location, parts: [Option<Child<'a>>; 3]) {
        if let Some(constant) = self.constant_slice(parts) {
            return self.load_constant(at, constant);
        }
        let count = 2 + usize::from(parts[2].is_some());
        parts[..count].iter().for_each(|&part| self.expression_or_none(at, part));
        emit!(self, at; BuildSlice(count));
    }

    pub(super) fn unpack_into(&mut self, at: Location, targets: Exprs<'a>) {
        let stars =
            targets.iter().enumerate().filter(|(_, it)| it.is_starred()).map(|(index, _)| index);
        self.unpack(at, targets.len(), stars, "assignment");
        for target in targets {
            match target.kind {
                ExprKind::Starred { value, .. } => self.expression(value),
                _ => self.expression(target),
            }
        }
    }

    /// Spreads a sequence over `count` stack positions. `stars` are those that take the surplus.
    pub(super) fn unpack(
        &mut self,
        at: Location,
        count: usize,
        mut stars: impl Iterator<Item = usize>,
        what: &str,
    ) {
        let Some(before) = stars.next() else { return emit!(self, at; UnpackSequence(count)) };
        let after = count - before - 1;
        if before > 0xff || after >= 1 << 23 {
            self.diagnostics.error(at, format!("too many expressions in star-unpacking {what}"));
        } else if stars.next().is_some() {
            self.diagnostics.error(at, format!("multiple starred expressions in {what}"));
        }
        emit!(self, at; UnpackEx(before | after << 8));
    }
}
