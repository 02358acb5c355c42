//! Converts expressions.

use ruff_python_ast as ruff;
use ruff_text_size::{Ranged, TextRange};
use taipan_text::number::{IntError, ParsedInt, parse_int};

use super::Converter;
use crate::ast::*;

/// Converts between two enums whose variants have the same names.
macro_rules! same_variant {
    ($value:expr, $from:ident => $to:ident: $($variant:ident)*) => {
        match $value {
            $(ruff::$from::$variant => $to::$variant,)*
        }
    };
}

pub(super) fn operator(operator: ruff::Operator) -> Operator {
    same_variant!(operator, Operator => Operator:
        Add Sub Mult MatMult Div Mod Pow LShift RShift BitOr BitXor BitAnd FloorDiv)
}

fn context(context: ruff::ExprContext) -> Context {
    match context {
        ruff::ExprContext::Store => Context::Store,
        ruff::ExprContext::Del => Context::Del,
        ruff::ExprContext::Load | ruff::ExprContext::Invalid => Context::Load,
    }
}

impl<'a> Converter<'a, '_> {
    pub(super) fn child(&mut self, node: &ruff::Expr) -> Child<'a> {
        self.arena.alloc(self.expression(node))
    }

    pub(super) fn optional(&mut self, node: &Option<Box<ruff::Expr>>) -> Option<Child<'a>> {
        node.as_ref().map(|node| self.child(node))
    }

    pub(super) fn expressions(&mut self, nodes: &[ruff::Expr]) -> Exprs<'a> {
        self.each(nodes, Self::expression)
    }

    pub(super) fn expression(&mut self, node: &ruff::Expr) -> Expr<'a> {
        Expr { kind: crate::with_stack(|| self.expression_kind(node)), span: self.span(node) }
    }

    fn expression_kind(&mut self, node: &ruff::Expr) -> ExprKind<'a> {
        use ExprKind::*;
        use ruff::Expr as Ruff;
        let constant = |value| Constant { value, kind: None };
        match node {
            Ruff::BoolOp(node) => BoolOp {
                op: same_variant!(node.op, BoolOp => BoolOperator: And Or),
                values: self.expressions(&node.values),
            },
            Ruff::Named(node) => {
                NamedExpr { target: self.child(&node.target), value: self.child(&node.value) }
            }
            Ruff::BinOp(node) => BinOp {
                left: self.child(&node.left),
                op: operator(node.op),
                right: self.child(&node.right),
            },
            Ruff::UnaryOp(node) => UnaryOp {
                op: same_variant!(node.op, UnaryOp => UnaryOperator: Invert Not UAdd USub),
                operand: self.child(&node.operand),
            },
            Ruff::Lambda(node) => Lambda {
                args: self.parameters(node.parameters.as_deref().unwrap_or(&Default::default())),
                body: self.child(&node.body),
            },
            Ruff::If(node) => IfExp {
                body: self.child(&node.body),
                test: self.child(&node.test),
                orelse: self.child(&node.orelse),
            },
            Ruff::Dict(node) => Dict {
                keys: self.each(&node.items, |this, item| Some(this.child(item.key.as_ref()?))),
                values: self.each(&node.items, |this, item| this.expression(&item.value)),
            },
            Ruff::Set(node) => Set { elts: self.expressions(&node.elts) },
            Ruff::ListComp(node) => {
                ListComp { elt: self.child(&node.elt), generators: self.loops(&node.generators) }
            }
            Ruff::SetComp(node) => {
                SetComp { elt: self.child(&node.elt), generators: self.loops(&node.generators) }
            }
            Ruff::DictComp(node) => DictComp {
                key: self.child(node.key.as_ref().expect("3.14 has no `**` in a comprehension")),
                value: self.child(&node.value),
                generators: self.loops(&node.generators),
            },
            Ruff::Generator(node) => GeneratorExp {
                elt: self.child(&node.elt),
                generators: self.loops(&node.generators),
            },
            Ruff::Await(node) => Await { value: self.child(&node.value) },
            Ruff::Yield(node) => Yield { value: self.optional(&node.value) },
            Ruff::YieldFrom(node) => YieldFrom { value: self.child(&node.value) },
            Ruff::Compare(node) => Compare {
                left: self.child(&node.left),
                ops: self.each(&node.ops, |_, op| {
                    same_variant!(op, CmpOp => CompareOperator:
                        Eq NotEq Lt LtE Gt GtE Is IsNot In NotIn)
                }),
                comparators: self.expressions(&node.comparators),
            },
            Ruff::Call(node) => {
                let func = self.child(&node.func);
                let (args, keywords) = self.arguments(&node.arguments);
                Call { func, args, keywords }
            }
            Ruff::FString(node) => self.f_string(node),
            Ruff::TString(node) => self.t_string(node),
            Ruff::StringLiteral(node) => self.string(node),
            Ruff::BytesLiteral(node) => constant(self.bytes(node)),
            Ruff::NumberLiteral(node) => constant(match &node.value {
                ruff::Number::Int(value) => match value.as_i64() {
                    Some(small) => Literal::Int(small),
                    None => self.big_int(node.range),
                },
                &ruff::Number::Float(value) => Literal::Float(value),
                &ruff::Number::Complex { real, imag } => Literal::Complex(real, imag),
            }),
            Ruff::BooleanLiteral(node) => constant(Literal::Bool(node.value)),
            Ruff::NoneLiteral(_) => constant(Literal::None),
            Ruff::EllipsisLiteral(_) => constant(Literal::Ellipsis),
            Ruff::Attribute(node) => Attribute {
                value: self.child(&node.value),
                attr: self.name(&node.attr),
                ctx: context(node.ctx),
            },
            Ruff::Subscript(node) => Subscript {
                value: self.child(&node.value),
                slice: self.child(&node.slice),
                ctx: context(node.ctx),
            },
            Ruff::Starred(node) => {
                Starred { value: self.child(&node.value), ctx: context(node.ctx) }
            }
            Ruff::Name(node) => Name { id: self.name(&node.id), ctx: context(node.ctx) },
            Ruff::List(node) => List { elts: self.expressions(&node.elts), ctx: context(node.ctx) },
            Ruff::Tuple(node) => {
                Tuple { elts: self.expressions(&node.elts), ctx: context(node.ctx) }
            }
            Ruff::Slice(node) => Slice {
                lower: self.optional(&node.lower),
                upper: self.optional(&node.upper),
                step: self.optional(&node.step),
            },
            Ruff::IpyEscapeCommand(_) => unreachable!("only the parser's IPython mode makes these"),
        }
    }

    fn big_int(&mut self, range: TextRange) -> Literal<'a> {
        let limit = self.max_int_digits;
        match parse_int(self.lines.text[range].as_bytes(), 0, limit) {
            Ok(ParsedInt::Small(value)) => return Literal::Int(value),
            Ok(ParsedInt::Big(value)) => return Literal::big_int(self.arena, &value),
            Err(IntError::Invalid) => self.fail(range, "invalid decimal literal"),
            Err(IntError::TooManyDigits(digits)) => self.fail(
                range,
                format!(
                    "Exceeds the limit ({limit} digits) for integer string conversion: value has \
                     {digits} digits; use sys.set_int_max_str_digits() to increase the limit - \
                     Consider hexadecimal for huge integer literals to avoid decimal conversion \
                     limits."
                ),
            ),
        }
        Literal::None
    }

    fn loops(&mut self, nodes: &[ruff::Comprehension]) -> Generators<'a> {
        self.each(nodes, |this, node| Comprehension {
            target: this.child(&node.target),
            iter: this.child(&node.iter),
            ifs: this.expressions(&node.ifs),
            is_async: node.is_async,
        })
    }

    pub(super) fn arguments(&mut self, node: &ruff::Arguments) -> (Exprs<'a>, &'a [Keyword<'a>]) {
        let positional = self.each(&node.args, |this, argument| {
            let mut converted = this.expression(argument);
            // A lone generator expression shares the parentheses of its call.
            if matches!(argument, ruff::Expr::Generator(inner) if !inner.parenthesized) {
                converted.span = this.span(node.range());
            }
            converted
        });
        // The parser lets `f((a)=1)` through.
        for keyword in &node.keywords {
            if let Some(name) = keyword.arg.as_ref().filter(|name| name.start() != keyword.start())
            {
                let message = "expression cannot contain assignment, perhaps you meant \"==\"?";
                self.fail(TextRange::new(name.start(), keyword.value.start()), message);
            }
        }
        let keywords = self.each(&node.keywords, |this, keyword| Keyword {
            arg: this.optional_name(&keyword.arg),
            value: this.child(&keyword.value),
            span: this.span(keyword),
        });
        (positional, keywords)
    }
}
