//! Converts statements.

use ruff_python_ast::{self as ruff, token::TokenKind};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::Converter;
use crate::ast::*;
use crate::{CompileError, MAX_NESTING};

impl<'a> Converter<'a, '_> {
    pub(super) fn body(&mut self, nodes: &[ruff::Stmt]) -> Body<'a> {
        crate::with_stack(|| {
            self.each(nodes, |this, node| Stmt {
                kind: this.statement(node),
                span: this.span(this.range_without_decorators(node)),
            })
        })
    }

    fn range_without_decorators(&self, node: &ruff::Stmt) -> TextRange {
        let last_decorator = match node {
            ruff::Stmt::FunctionDef(function) => function.decorator_list.last(),
            ruff::Stmt::ClassDef(class) => class.decorator_list.last(),
            _ => None,
        };
        let keyword = last_decorator.and_then(|decorator| {
            let after = self.index_of_token_at(decorator.end());
            self.tokens[after..].iter().find(|token| {
                matches!(token.kind(), TokenKind::Def | TokenKind::Async | TokenKind::Class)
            })
        });
        TextRange::new(keyword.map_or(node.start(), Ranged::start), node.end())
    }

    fn statement(&mut self, node: &ruff::Stmt) -> StmtKind<'a> {
        use StmtKind::*;
        use ruff::Stmt as Ruff;
        match node {
            Ruff::FunctionDef(node) => self.function(node),
            Ruff::ClassDef(node) => {
                let decorator_list = self.decorators(&node.decorator_list);
                let (name, type_params) =
                    (self.name(&node.name), self.type_params(&node.type_params));
                let arguments = node.arguments.as_ref().map(|arguments| self.arguments(arguments));
                let (bases, keywords) = arguments.unwrap_or_default();
                let body = self.body(&node.body);
                ClassDef { name, bases, keywords, body, decorator_list, type_params }
            }
            Ruff::Return(node) => Return { value: self.optional(&node.value) },
            Ruff::Delete(node) => Delete { targets: self.expressions(&node.targets) },
            Ruff::TypeAlias(node) => TypeAlias {
                name: self.child(&node.name),
                type_params: self.type_params(&node.type_params),
                value: self.child(&node.value),
            },
            Ruff::Assign(node) => {
                let targets = self.expressions(&node.targets);
                let type_comment = self.type_comment_after(node.end());
                Assign { targets, value: self.child(&node.value), type_comment }
            }
            Ruff::AugAssign(node) => AugAssign {
                target: self.child(&node.target),
                op: super::expression::operator(node.op),
                value: self.child(&node.value),
            },
            Ruff::AnnAssign(node) => AnnAssign {
                target: self.child(&node.target),
                annotation: self.child(&node.annotation),
                value: self.optional(&node.value),
                simple: node.simple,
            },
            Ruff::For(node) => {
                let (target, iter) = (self.child(&node.target), self.child(&node.iter));
                let (body, orelse) = (self.body(&node.body), self.body(&node.orelse));
                let type_comment = self.type_comment_of_block(&node.body);
                if node.is_async {
                    AsyncFor { target, iter, body, orelse, type_comment }
                } else {
                    For { target, iter, body, orelse, type_comment }
                }
            }
            Ruff::While(node) => While {
                test: self.child(&node.test),
                body: self.body(&node.body),
                orelse: self.body(&node.orelse),
            },
            Ruff::If(node) => If {
                test: self.child(&node.test),
                body: self.body(&node.body),
                orelse: self.else_clauses(&node.elif_else_clauses),
            },
            Ruff::With(node) => {
                let items = self.each(&node.items, |this, item| WithItem {
                    context_expr: this.child(&item.context_expr),
                    optional_vars: this.optional(&item.optional_vars),
                });
                let body = self.body(&node.body);
                let type_comment = self.type_comment_of_block(&node.body);
                if node.is_async {
                    AsyncWith { items, body, type_comment }
                } else {
                    With { items, body, type_comment }
                }
            }
            Ruff::Match(node) => Match {
                subject: self.child(&node.subject),
                cases: self.each(&node.cases, Self::case),
            },
            Ruff::Raise(node) => {
                Raise { exc: self.optional(&node.exc), cause: self.optional(&node.cause) }
            }
            Ruff::Try(node) => {
                let (body, handlers) =
                    (self.body(&node.body), self.each(&node.handlers, Self::handler));
                let (orelse, finalbody) = (self.body(&node.orelse), self.body(&node.finalbody));
                if node.is_star {
                    TryStar { body, handlers, orelse, finalbody }
                } else {
                    Try { body, handlers, orelse, finalbody }
                }
            }
            Ruff::Assert(node) => {
                Assert { test: self.child(&node.test), msg: self.optional(&node.msg) }
            }
            Ruff::Import(node) => Import { names: self.each(&node.names, Self::alias) },
            Ruff::ImportFrom(node) => ImportFrom {
                module: self.optional_name(&node.module),
                names: self.each(&node.names, Self::alias),
                level: Some(node.level as i32),
            },
            Ruff::Global(node) => {
                Global { names: self.each(&node.names, |this, id| this.name(id)) }
            }
            Ruff::Nonlocal(node) => {
                Nonlocal { names: self.each(&node.names, |this, id| this.name(id)) }
            }
            Ruff::Expr(node) => {
                self.increment(node).unwrap_or_else(|| Expr { value: self.child(&node.value) })
            }
            Ruff::Pass(_) => Pass {},
            Ruff::Break(_) => Break {},
            Ruff::Continue(_) => Continue {},
            Ruff::IpyEscapeCommand(_) => unreachable!("only the parser's IPython mode makes these"),
        }
    }

    #[rustfmt::skip]
    fn function(&mut self, node: &ruff::StmtFunctionDef) -> StmtKind<'a> {
        use StmtKind::{AsyncFunctionDef, FunctionDef};
        let decorator_list = self.decorators(&node.decorator_list);
        let (name, type_params) = (self.name(&node.name), self.type_params(&node.type_params));
        let (args, returns) = (self.parameters(&node.parameters), self.optional(&node.returns));
        let type_comment = self.type_comment_of_function(&node.body);
        let body = self.body(&node.body);
        if node.is_async {
            AsyncFunctionDef { name, args, body, decorator_list, returns, type_comment, type_params }
        } else {
            FunctionDef { name, args, body, decorator_list, returns, type_comment, type_params }
        }
    }

    /// Nests each `elif` in the `else` of the clause before it.
    fn else_clauses(&mut self, clauses: &[ruff::ElifElseClause]) -> Body<'a> {
        let Some(last) = clauses.last() else { return &[] };
        if clauses.len() > MAX_NESTING {
            self.diagnostics.report(CompileError::too_deep());
        }
        let converted = self.each(clauses, |this, clause| {
            let test = clause.test.as_ref().map(|test| this.child(test));
            (test, this.body(&clause.body), this.span(clause.range.cover(last.range)))
        });
        converted.iter().rfold(&[], |orelse, &(test, body, span)| match test {
            Some(test) => {
                self.arena.alloc([Stmt { kind: StmtKind::If { test, body, orelse }, span }])
            }
            None => body,
        })
    }

    fn decorators(&mut self, nodes: &[ruff::Decorator]) -> Exprs<'a> {
        self.each(nodes, |this, decorator| this.expression(&decorator.expression))
    }

    fn handler(
        &mut self,
        ruff::ExceptHandler::ExceptHandler(node): &ruff::ExceptHandler,
    ) -> Handler<'a> {
        let kind = HandlerKind::ExceptHandler {
            r#type: self.optional(&node.type_),
            name: self.optional_name(&node.name),
            body: self.body(&node.body),
        };
        Handler { kind, span: self.span(node) }
    }

    fn alias(&mut self, node: &ruff::Alias) -> Alias<'a> {
        let asname = self.optional_name(&node.asname);
        Alias { name: self.name(&node.name), asname, span: self.span(node) }
    }

    fn type_params(&mut self, nodes: &Option<Box<ruff::TypeParams>>) -> TypeParams<'a> {
        let Some(nodes) = nodes else { return &[] };
        self.each(nodes, |this, node| {
            let name = this.name(node.name());
            let default_value = node.default().map(|default| this.child(default));
            let kind = match node {
                ruff::TypeParam::TypeVar(node) => TypeParamKind::TypeVar {
                    name,
                    bound: this.optional(&node.bound),
                    default_value,
                },
                ruff::TypeParam::ParamSpec(_) => TypeParamKind::ParamSpec { name, default_value },
                ruff::TypeParam::TypeVarTuple(_) => {
                    TypeParamKind::TypeVarTuple { name, default_value }
                }
            };
            TypeParam { kind, span: this.span(node) }
        })
    }

    pub(super) fn parameters(&mut self, node: &ruff::Parameters) -> &'a Arguments<'a> {
        let named = |this: &mut Self, nodes: &[ruff::ParameterWithDefault]| {
            this.each(nodes, |this, node| this.parameter(&node.parameter, node.end()))
        };
        let positional = node.posonlyargs.iter().chain(&node.args);
        let defaults: Vec<_> = positional.filter_map(|node| node.default.as_deref()).collect();
        let arena = self.arena;
        arena.alloc(Arguments {
            posonlyargs: named(self, &node.posonlyargs),
            args: named(self, &node.args),
            vararg: node
                .vararg
                .as_ref()
                .map(|rest| &*arena.alloc(self.parameter(rest, rest.end()))),
            kwonlyargs: named(self, &node.kwonlyargs),
            kw_defaults: self.each(&node.kwonlyargs, |this, node| this.optional(&node.default)),
            kwarg: node.kwarg.as_ref().map(|rest| &*arena.alloc(self.parameter(rest, rest.end()))),
            defaults: self.each(&defaults, |this, default| this.expression(default)),
        })
    }

    fn parameter(&mut self, node: &ruff::Parameter, end_of_default: TextSize) -> Arg<'a> {
        Arg {
            arg: self.name(&node.name),
            annotation: self.optional(&node.annotation),
            type_comment: self.type_comment_of_parameter(end_of_default),
            span: self.span(TextRange::new(node.name.start(), node.end())),
        }
    }
}
