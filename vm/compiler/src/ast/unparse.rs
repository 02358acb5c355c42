//! The text of an annotation under `from __future__ import annotations`.

use dashu_int::IBig;
use taipan_text::{Text, TextBuf, format};

use super::*;

pub(crate) fn unparse(expression: &Expr<'_>) -> TextBuf {
    let mut writer = Writer(TextBuf::new());
    writer.expression(expression, TEST);
    writer.0
}

/// How tightly an expression binds. It needs parentheses where a higher level is expected.
type Level = u8;
const TUPLE: Level = 0;
const TEST: Level = 1;
const OR: Level = 2;
const AND: Level = 3;
const NOT: Level = 4;
const COMPARISON: Level = 5;
const BIT_OR: Level = 6;
const FACTOR: Level = 12;
const POWER: Level = 13;
const AWAIT: Level = 14;
const ATOM: Level = 15;

fn binary(operator: Operator) -> (&'static str, Level) {
    match operator {
        Operator::BitOr => (" | ", BIT_OR),
        Operator::BitXor => (" ^ ", 7),
        Operator::BitAnd => (" & ", 8),
        Operator::LShift => (" << ", 9),
        Operator::RShift => (" >> ", 9),
        Operator::Add => (" + ", 10),
        Operator::Sub => (" - ", 10),
        Operator::Mult => (" * ", 11),
        Operator::MatMult => (" @ ", 11),
        Operator::Div => (" / ", 11),
        Operator::FloorDiv => (" // ", 11),
        Operator::Mod => (" % ", 11),
        Operator::Pow => (" ** ", POWER),
    }
}

fn level_of(expression: &Expr<'_>) -> Level {
    match expression.kind {
        ExprKind::Tuple { elts: [_, ..], .. } | ExprKind::NamedExpr { .. } => TUPLE,
        ExprKind::Lambda { .. } | ExprKind::IfExp { .. } => TEST,
        ExprKind::BoolOp { op: BoolOperator::Or, .. } => OR,
        ExprKind::BoolOp { .. } => AND,
        ExprKind::UnaryOp { op: UnaryOperator::Not, .. } => NOT,
        ExprKind::Compare { .. } => COMPARISON,
        ExprKind::BinOp { op, .. } => binary(op).1,
        ExprKind::UnaryOp { .. } => FACTOR,
        ExprKind::Await { .. } => AWAIT,
        _ => ATOM,
    }
}

struct Writer(TextBuf);

impl Writer {
    fn put(&mut self, text: &str) -> &mut Self {
        self.0.push_str(text);
        self
    }

    /// Writes `separator` unless nothing has been written since `start`.
    fn separate(&mut self, start: usize, separator: &str) -> &mut Self {
        self.put(if self.0.byte_len() > start { separator } else { "" })
    }

    fn list(&mut self, items: Exprs<'_>, separator: &str, level: Level) -> &mut Self {
        let start = self.0.byte_len();
        for item in items {
            self.separate(start, separator).expression(item, level);
        }
        self
    }

    fn optional(&mut self, prefix: &str, expression: Option<Child<'_>>) -> &mut Self {
        match expression {
            Some(expression) => self.put(prefix).expression(expression, TEST),
            None => self,
        }
    }

    fn expression(&mut self, expression: &Expr<'_>, expected: Level) -> &mut Self {
        let level = level_of(expression);
        let (open, close) = if level < expected { ("(", ")") } else { ("", "") };
        self.put(open);
        crate::with_stack(|| self.bare(expression, level)).put(close)
    }

    fn bare(&mut self, expression: &Expr<'_>, level: Level) -> &mut Self {
        use ExprKind::*;
        match expression.kind {
            BoolOp { values, .. } => {
                self.list(values, if level == OR { " or " } else { " and " }, level + 1)
            }
            NamedExpr { target, value } => {
                self.expression(target, ATOM).put(" := ").expression(value, ATOM)
            }
            BinOp { left, op, right } => {
                let to_right = u8::from(op == Operator::Pow);
                self.expression(left, level + to_right).put(binary(op).0);
                self.expression(right, level + 1 - to_right)
            }
            UnaryOp { op, operand } => {
                self.put(["~", "not ", "+", "-"][op as usize]).expression(operand, level)
            }
            Lambda { args, body } => self.lambda(args).put(": ").expression(body, TEST),
            IfExp { test, body, orelse } => {
                self.expression(body, OR).put(" if ").expression(test, OR);
                self.put(" else ").expression(orelse, TEST)
            }
            Dict { keys, values } => {
                let start = self.put("{").0.byte_len();
                for (key, value) in keys.iter().zip(values) {
                    self.separate(start, ", ");
                    match key {
                        Some(key) => self.expression(key, TEST).put(": ").expression(value, TEST),
                        None => self.put("**").expression(value, BIT_OR),
                    };
                }
                self.put("}")
            }
            Set { elts: [] } => self.put("{*()}"),
            Set { elts } => self.put("{").list(elts, ", ", TEST).put("}"),
            List { elts, .. } => self.put("[").list(elts, ", ", TEST).put("]"),
            Tuple { elts: [], .. } => self.put("()"),
            Tuple { elts: [only], .. } => self.expression(only, TEST).put(","),
            Tuple { elts, .. } => self.list(elts, ", ", TEST),
            ListComp { elt, generators } => self.put("[").loops(elt, generators).put("]"),
            SetComp { elt, generators } => self.put("{").loops(elt, generators).put("}"),
            GeneratorExp { elt, generators } => self.put("(").loops(elt, generators).put(")"),
            DictComp { key, value, generators } => {
                self.put("{").expression(key, TEST).put(": ").loops(value, generators).put("}")
            }
            Await { value } => self.put("await ").expression(value, ATOM),
            Yield { value } => self.put("(yield").optional(" ", value).put(")"),
            YieldFrom { value } => self.put("(yield from ").expression(value, TEST).put(")"),
            Compare { left, ops, comparators } => {
                const SYMBOLS: [&str; 10] =
                    ["==", "!=", "<", "<=", ">", ">=", "is", "is not", "in", "not in"];
                self.expression(left, BIT_OR);
                for (&op, right) in ops.iter().zip(comparators) {
                    self.put(" ").put(SYMBOLS[op as usize]).put(" ").expression(right, BIT_OR);
                }
                self
            }
            Call { func, args: [only @ Expr { kind: GeneratorExp { .. }, .. }], keywords: [] } => {
                self.expression(func, ATOM).expression(only, ATOM)
            }
            Call { func, args, keywords } => {
                let start = self.expression(func, ATOM).put("(").0.byte_len();
                self.list(args, ", ", TEST);
                for keyword in keywords {
                    self.separate(start, ", ");
                    match keyword.arg {
                        Some(name) => self.put(name).put("="),
                        None => self.put("**"),
                    };
                    self.expression(keyword.value, TEST);
                }
                self.put(")")
            }
            JoinedStr { values } => self.put("f").quoted(values),
            TemplateStr { values } => self.put("t").quoted(values),
            FormattedValue { .. } | Interpolation { .. } => self.string_part(expression),
            Constant { value, kind } => {
                self.0.push_text(kind.unwrap_or(Text::new("")));
                self.literal(value)
            }
            Attribute { value, attr, .. } => {
                let is_int =
                    matches!(value.kind, Constant { value, .. } if value.type_name() == "int");
                self.expression(value, ATOM).put(if is_int { " ." } else { "." }).put(attr)
            }
            Subscript { value, slice, .. } => {
                self.expression(value, ATOM).put("[").expression(slice, TUPLE).put("]")
            }
            Starred { value, .. } => self.put("*").expression(value, BIT_OR),
            Name { id, .. } => self.put(id),
            Slice { lower, upper, step } => {
                self.optional("", lower).put(":").optional("", upper).optional(":", step)
            }
        }
    }

    fn loops(&mut self, element: &Expr<'_>, generators: Generators<'_>) -> &mut Self {
        self.expression(element, TEST);
        for generator in generators {
            self.put(if generator.is_async { " async for " } else { " for " });
            self.expression(generator.target, TUPLE).put(" in ").expression(generator.iter, OR);
            for condition in generator.ifs {
                self.put(" if ").expression(condition, OR);
            }
        }
        self
    }

    fn lambda(&mut self, args: &Arguments<'_>) -> &mut Self {
        let positional = args.posonlyargs.len() + args.args.len();
        let start = self.put(if positional > 0 { "lambda " } else { "lambda" }).0.byte_len();
        for (index, parameter) in args.posonlyargs.iter().chain(args.args).enumerate() {
            let default = (index + args.defaults.len()).checked_sub(positional);
            self.separate(start, ", ").put(parameter.arg);
            self.optional("=", default.map(|index| &args.defaults[index]));
            self.put(if index + 1 == args.posonlyargs.len() { ", /" } else { "" });
        }
        if args.vararg.is_some() || !args.kwonlyargs.is_empty() {
            self.separate(start, ", ").put("*").put(args.vararg.map_or("", |rest| rest.arg));
        }
        for (parameter, &default) in args.kwonlyargs.iter().zip(args.kw_defaults) {
            self.put(", ").put(parameter.arg).optional("=", default);
        }
        match args.kwarg {
            Some(rest) => self.separate(start, ", ").put("**").put(rest.arg),
            None => self,
        }
    }

    fn quoted(&mut self, parts: Exprs<'_>) -> &mut Self {
        let mut body = Writer(TextBuf::new());
        for part in parts {
            body.string_part(part);
        }
        format::text_repr(&mut self.0, &body.0);
        self
    }

    fn string_part(&mut self, part: &Expr<'_>) -> &mut Self {
        let (text, conversion, spec) = match part.kind {
            ExprKind::Interpolation {
                str: Literal::Str(text), conversion, format_spec, ..
            } => (text.to_owned(), conversion, format_spec),
            ExprKind::FormattedValue { value, conversion, format_spec }
            | ExprKind::Interpolation { value, conversion, format_spec, .. } => {
                let mut inner = Writer(TextBuf::new());
                inner.expression(value, OR);
                (inner.0, conversion, format_spec)
            }
            ExprKind::JoinedStr { values } => return values.iter().fold(self, Self::string_part),
            _ => {
                for point in part.as_text().unwrap_or(Text::new("")).code_points() {
                    let is_brace = point == '{'.into() || point == '}'.into();
                    (0..=u8::from(is_brace)).for_each(|_| self.0.push(point));
                }
                return self;
            }
        };
        self.put(if text.as_bytes().starts_with(b"{") { "{ " } else { "{" }).0.push_text(&text);
        if conversion != NO_CONVERSION {
            self.put("!").0.push(conversion as u32);
        }
        if let Some(spec) = spec {
            self.put(":").string_part(spec);
        }
        self.put("}")
    }

    fn literal(&mut self, literal: Literal<'_>) -> &mut Self {
        let mut number = TextBuf::new();
        match literal {
            Literal::None => return self.put("None"),
            Literal::Ellipsis => return self.put("..."),
            Literal::Bool(value) => return self.put(if value { "True" } else { "False" }),
            Literal::Int(value) => return self.put(&value.to_string()),
            Literal::BigInt(bytes) => return self.put(&IBig::from_le_bytes(bytes).to_string()),
            Literal::Float(value) => format::float_repr(&mut number, value),
            Literal::Complex(real, imaginary) => format::complex_repr(&mut number, real, imaginary),
            Literal::Str(text) => format::text_repr(&mut self.0, text),
            Literal::Bytes(bytes) => format::bytes_repr(&mut self.0, bytes, false),
            Literal::Tuple(items) | Literal::FrozenSet(items) => {
                let (open, close) = match literal {
                    Literal::Tuple([_]) => ("(", ",)"),
                    Literal::Tuple(_) => ("(", ")"),
                    _ => ("frozenset({", "})"),
                };
                let start = self.put(open).0.byte_len();
                for &item in items {
                    self.separate(start, ", ").literal(item);
                }
                self.put(close);
            }
        }
        self.put(&number.to_string_lossy().replace("inf", "1e309"))
    }
}
