//! The `match` statement.
//!
//! A pattern consumes the subject on top of the stack. What it captures stays on the stack, under
//! the values still being matched, and is stored only when the whole pattern has succeeded.

use taipan_bytecode::{BinaryOperator, Constant, Location, Opcode};

use super::{Generator, NOWHERE};
use crate::ast::*;
use crate::flow::{self, Instruction, Label, Op};

#[derive(Default)]
struct Attempt<'a> {
    /// The captured names, the one nearest the top of the stack first.
    captures: Vec<Name<'a>>,
    /// How many values lie above the captures, not counting the subject.
    on_top: usize,
    /// Where to go on failure, by the number of values to pop.
    failures: Vec<Label>,
    may_always_match: bool,
}

fn is_wildcard(pattern: &Pattern<'_>) -> bool {
    matches!(pattern.kind, PatternKind::MatchAs { name: None, .. })
}

impl<'a> Generator<'a, '_> {
    pub(super) fn match_statement(&mut self, subject: Child<'a>, cases: &'a [MatchCase<'a>]) {
        self.expression(subject);
        let end = self.label();
        let (tested, default) = match cases {
            [tested @ .., last] if !tested.is_empty() && is_wildcard(last.pattern) => {
                (tested, Some(last))
            }
            _ => (cases, None),
        };
        for (index, case) in tested.iter().enumerate() {
            let (at, keeps_subject) = (case.pattern.span, index + 1 < tested.len());
            if keeps_subject {
                emit!(self, at; Copy(1));
            }
            let may_always_match = case.guard.is_some() || index + 1 == cases.len();
            let mut attempt = Attempt { may_always_match, ..Attempt::default() };
            self.pattern(case.pattern, &mut attempt);
            attempt.captures.iter().for_each(|name| self.store(at, name));
            if let Some(guard) = case.guard {
                let rejected = self.failure_label(&mut attempt, 0);
                self.jump_if(guard, false, rejected);
            }
            if keeps_subject {
                emit!(self, flow::LIKE_NEXT; PopTop);
            }
            self.statements(case.body);
            emit!(self, NOWHERE; [Jump] -> end);
            self.place_failures(at, attempt);
        }
        if let Some(case) = default {
            emit!(self, case.pattern.span; Nop);
            case.guard.inspect(|guard| self.jump_if(guard, false, end));
            self.statements(case.body);
        }
        self.place(end);
    }

    fn failure_label(&mut self, attempt: &mut Attempt<'a>, pops: usize) -> Label {
        while attempt.failures.len() <= pops {
            attempt.failures.push(self.label());
        }
        attempt.failures[pops]
    }

    fn fail(&mut self, at: Location, jump: Op, attempt: &mut Attempt<'a>) {
        let target = Some(self.failure_label(attempt, attempt.on_top + attempt.captures.len()));
        self.unit.code.push(Instruction { target, ..Instruction::new(jump, at) });
    }

    fn fail_if_false(&mut self, at: Location, attempt: &mut Attempt<'a>) {
        self.fail(at, Op::Real(Opcode::PopJumpIfFalse), attempt);
    }

    fn place_failures(&mut self, at: Location, attempt: Attempt<'a>) {
        for (pops, label) in attempt.failures.into_iter().enumerate().rev() {
            self.place(label);
            if pops > 0 {
                emit!(self, at; PopTop);
            }
        }
    }

    /// Moves the top of the stack under the `count - 1` values below it.
    fn rotate(&mut self, at: Location, count: usize) {
        (2..=count).rev().for_each(|depth| emit!(self, at; Swap(depth)));
    }

    fn note_capture(&mut self, at: Location, name: Name<'a>, attempt: &mut Attempt<'a>) {
        if attempt.captures.contains(&name) {
            self.diagnostics.error(at, format!("multiple assignments to name '{name}' in pattern"));
        }
        attempt.captures.push(name);
    }

    fn capture(&mut self, at: Location, name: Option<Name<'a>>, attempt: &mut Attempt<'a>) {
        let Some(name) = name else { return emit!(self, at; PopTop) };
        self.note_capture(at, name, attempt);
        self.rotate(at, attempt.on_top + attempt.captures.len());
    }

    fn subpattern(&mut self, pattern: &'a Pattern<'a>, attempt: &mut Attempt<'a>) {
        let outer = std::mem::replace(&mut attempt.may_always_match, true);
        self.pattern(pattern, attempt);
        attempt.may_always_match = outer;
    }

    /// Matches each of the values that were just unpacked.
    fn subpatterns(&mut self, patterns: Patterns<'a>, attempt: &mut Attempt<'a>) {
        attempt.on_top += patterns.len();
        for pattern in patterns {
            attempt.on_top -= 1;
            self.subpattern(pattern, attempt);
        }
    }

    fn pattern(&mut self, pattern: &'a Pattern<'a>, attempt: &mut Attempt<'a>) {
        use PatternKind::*;
        let at = pattern.span;
        crate::with_stack(|| match pattern.kind {
            MatchValue { value } => {
                self.value_to_match(
                    value,
                    at,
                    "patterns may only match literals and attribute lookups",
                );
                self.compare(at, CompareOperator::Eq);
                emit!(self, at; ToBool);
                self.fail_if_false(at, attempt);
            }
            MatchSingleton { value } => {
                self.load_constant(at, value.to_constant());
                self.compare(at, CompareOperator::Is);
                self.fail_if_false(at, attempt);
            }
            MatchSequence { patterns } => self.sequence_pattern(at, patterns, attempt),
            MatchMapping { keys, patterns, rest } => {
                self.mapping_pattern(at, keys, patterns, rest, attempt)
            }
            MatchClass { cls, patterns, kwd_attrs, kwd_patterns } => {
                self.class_pattern(at, cls, [patterns, kwd_patterns], kwd_attrs, attempt);
            }
            MatchAs { pattern: None, name } if !attempt.may_always_match => {
                let what = name.map_or("wildcard".into(), |name| format!("name capture '{name}'"));
                self.diagnostics.error(at, format!("{what} makes remaining patterns unreachable"));
            }
            MatchStar { name } | MatchAs { pattern: None, name } => self.capture(at, name, attempt),
            MatchAs { pattern: Some(inner), name } => {
                emit!(self, at; Copy(1));
                attempt.on_top += 1;
                self.pattern(inner, attempt);
                attempt.on_top -= 1;
                self.capture(at, name, attempt);
            }
            MatchOr { patterns } => self.alternatives(at, patterns, attempt),
        });
    }

    /// Pushes a literal, which it also returns, or a dotted name.
    fn value_to_match(
        &mut self,
        value: Child<'a>,
        at: Location,
        complaint: &str,
    ) -> Option<Constant> {
        let constant = signed_literal(value);
        match (&constant, value.kind) {
            (Some(constant), _) => self.load_constant(value.span, constant.clone()),
            (None, ExprKind::Attribute { .. }) => self.expression(value),
            (None, _) => self.diagnostics.error(at, complaint),
        }
        constant
    }

    fn require_length(
        &mut self,
        at: Location,
        operator: CompareOperator,
        length: usize,
        attempt: &mut Attempt<'a>,
    ) {
        emit!(self, at; GetLen);
        self.load_int(at, length);
        self.compare(at, operator);
        self.fail_if_false(at, attempt);
    }

    /// Fails if the top of the stack is `None`, and leaves it there.
    fn require_not_none(&mut self, at: Location, attempt: &mut Attempt<'a>) {
        emit!(self, at; Copy(1));
        self.load_none(at);
        self.compare(at, CompareOperator::IsNot);
        self.fail_if_false(at, attempt);
    }

    fn sequence_pattern(
        &mut self,
        at: Location,
        patterns: Patterns<'a>,
        attempt: &mut Attempt<'a>,
    ) {
        let count = patterns.len();
        let mut stars = (0..count)
            .filter(|&index| matches!(patterns[index].kind, PatternKind::MatchStar { .. }));
        let star = stars.next();
        if stars.next().is_some() {
            self.diagnostics.error(at, "multiple starred names in sequence pattern");
        }
        let skipped = star
            .filter(|&index| matches!(patterns[index].kind, PatternKind::MatchStar { name: None }));
        let mut wanted =
            (0..count).filter(|&it| Some(it) != skipped && !is_wildcard(&patterns[it])).peekable();
        attempt.on_top += 1;
        emit!(self, at; MatchSequence);
        self.fail_if_false(at, attempt);
        match star {
            None => self.require_length(at, CompareOperator::Eq, count, attempt),
            Some(_) if count > 1 => {
                self.require_length(at, CompareOperator::GtE, count - 1, attempt)
            }
            Some(_) => {}
        }
        if skipped.is_none() && wanted.peek().is_some() {
            attempt.on_top -= 1;
            self.unpack(at, count, star.into_iter(), "sequence pattern");
            return self.subpatterns(patterns, attempt);
        }
        // Indexing spares a list of the items that `*_` stands for.
        for index in wanted {
            emit!(self, at; Copy(1));
            if Some(index) < skipped {
                self.load_int(at, index);
            } else {
                emit!(self, at; GetLen);
                self.load_int(at, count - index);
                emit!(self, at; BinaryOp(BinaryOperator::Subtract));
            }
            emit!(self, at; BinaryOp(BinaryOperator::Subscript));
            self.subpattern(&patterns[index], attempt);
        }
        attempt.on_top -= 1;
        emit!(self, at; PopTop);
    }

    fn mapping_pattern(
        &mut self,
        at: Location,
        keys: Exprs<'a>,
        patterns: Patterns<'a>,
        rest: Option<Name<'a>>,
        attempt: &mut Attempt<'a>,
    ) {
        let count = keys.len();
        attempt.on_top += 1;
        emit!(self, at; MatchMapping);
        self.fail_if_false(at, attempt);
        if count > 0 {
            self.require_length(at, CompareOperator::GtE, count, attempt);
        } else if rest.is_none() {
            attempt.on_top -= 1;
            return emit!(self, at; PopTop);
        }
        let mut seen = flow::Constants::default();
        for key in keys {
            let complaint = "mapping pattern keys may only match literals and attribute lookups";
            if let Some(constant) = self.value_to_match(key, at, complaint)
                && !seen.add_by_value(constant)
            {
                self.diagnostics
                    .error(at, format!("mapping pattern checks duplicate key ({})", unparse(key)));
            }
        }
        emit!(self, at; BuildTuple(count), MatchKeys);
        attempt.on_top += 2;
        self.require_not_none(at, attempt);
        emit!(self, at; UnpackSequence(count));
        attempt.on_top -= 1;
        self.subpatterns(patterns, attempt);
        attempt.on_top -= 2;
        if rest.is_none() {
            return emit!(self, at; PopTop, PopTop);
        }
        // The rest is a copy of the subject, less each of the keys.
        emit!(self, at; BuildMap(0), Swap(3), DictUpdate(2), UnpackSequence(count));
        for remaining in (1..=count).rev() {
            emit!(self, at; Copy(1 + remaining), Swap(2), DeleteSubscr);
        }
        self.capture(at, rest, attempt);
    }

    fn class_pattern(
        &mut self,
        at: Location,
        class: Child<'a>,
        [positional, by_name]: [Patterns<'a>; 2],
        names: &[Name<'a>],
        attempt: &mut Attempt<'a>,
    ) {
        if let Some(index) = (0..names.len()).find(|&index| names[..index].contains(&names[index]))
        {
            let message = format!("attribute name repeated in class pattern: {}", names[index]);
            self.diagnostics.error(by_name[index].span, message);
        }
        self.expression(class);
        self.load_names(at, names.iter().copied());
        emit!(self, at; MatchClass(positional.len()));
        attempt.on_top += 1;
        self.require_not_none(at, attempt);
        let count = positional.len() + by_name.len();
        emit!(self, at; UnpackSequence(count));
        attempt.on_top = attempt.on_top + count - 1;
        for pattern in positional.iter().chain(by_name) {
            attempt.on_top -= 1;
            match is_wildcard(pattern) {
                true => emit!(self, at; PopTop),
                false => self.subpattern(pattern, attempt),
            }
        }
    }

    fn alternatives(&mut self, at: Location, patterns: Patterns<'a>, attempt: &mut Attempt<'a>) {
        let matched = self.label();
        let mut agreed: Option<Vec<Name<'a>>> = None;
        for (index, pattern) in patterns.iter().enumerate() {
            let may_always_match = attempt.may_always_match && index + 1 == patterns.len();
            let mut alternative = Attempt { may_always_match, ..Attempt::default() };
            emit!(self, pattern.span; Copy(1));
            self.pattern(pattern, &mut alternative);
            let order = agreed.get_or_insert_with(|| alternative.captures.clone());
            if !self.reorder_captures(pattern.span, &mut alternative.captures, order) {
                self.diagnostics.error(at, "alternative patterns bind different names");
            }
            emit!(self, pattern.span; [Jump] -> matched);
            self.place_failures(pattern.span, alternative);
        }
        emit!(self, at; PopTop);
        self.fail(at, Op::Jump, attempt);
        self.place(matched);
        let names = agreed.unwrap_or_default();
        let depth = names.len() + 1 + attempt.on_top + attempt.captures.len();
        for name in names {
            self.rotate(at, depth);
            self.note_capture(at, name, attempt);
        }
        emit!(self, at; PopTop);
    }

    /// Puts an alternative's captures in the order of the first one's, if the names are the same.
    fn reorder_captures(
        &mut self,
        at: Location,
        captures: &mut [Name<'a>],
        order: &[Name<'a>],
    ) -> bool {
        if captures.len() != order.len() {
            return false;
        }
        for (wanted, name) in order.iter().enumerate().rev() {
            let Some(found) = captures[..=wanted].iter().position(|it| it == name) else {
                return false;
            };
            if found != wanted {
                captures[..=wanted].rotate_left(found + 1);
                (0..=found).for_each(|_| self.rotate(at, wanted + 1));
            }
        }
        true
    }
}

/// A literal as patterns may write it: perhaps negated, or the sum of a real and an imaginary part.
pub(crate) fn signed_literal(node: &Expr<'_>) -> Option<Constant> {
    let operand = |node| crate::with_stack(|| signed_literal(node));
    match node.kind {
        ExprKind::Constant { value, .. } => Some(value.to_constant()),
        ExprKind::UnaryOp { op: UnaryOperator::USub, operand: inner } => {
            flow::negate(&operand(inner)?)
        }
        ExprKind::BinOp { left, op: op @ (Operator::Add | Operator::Sub), right } => {
            flow::evaluate(
                super::expression::binary_operator(op),
                &operand(left)?,
                &operand(right)?,
            )
        }
        _ => None,
    }
}
