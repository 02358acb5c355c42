//! Functions, lambdas and type parameters.

use taipan_bytecode::{BinaryIntrinsic, FunctionAttribute, Location, UnaryIntrinsic};

use super::unit::Signature;
use super::unwind::Cleanup;
use super::{Generator, NOWHERE};
use crate::ast::*;
use crate::symbols::{Role, ScopeKey};

impl<'a> Generator<'a, '_> {
    /// Compiles a definition between its decorators. `define` is given its first line.
    pub(super) fn decorated(
        &mut self,
        at: Location,
        name: Name<'a>,
        decorators: Exprs<'a>,
        define: impl FnOnce(&mut Self, i32),
    ) {
        self.expressions(decorators);
        define(self, decorators.first().map_or(at, |first| first.span).line);
        for decorator in decorators.iter().rev() {
            emit!(self, decorator.span; Call(0));
        }
        self.store(at, name);
    }

    pub(super) fn function_definition(&mut self, node: &'a Stmt<'a>) {
        let Some(Function { name, args, body, decorator_list, returns, type_params }) =
            node.as_function()
        else {
            unreachable!("the caller matched a function")
        };
        let at = node.span;
        self.decorated(at, name, decorator_list, |this, first_line| {
            let mut attributes = this.defaults(at, args);
            let defaults = attributes.len();
            let mut define = |this: &mut Self| {
                if this.signature_annotations(node, args, returns) {
                    attributes.push(FunctionAttribute::Annotate);
                }
                let scope = this.table.find(ScopeKey::new(node, Role::Body));
                let compiled =
                    this.nested(scope, name, first_line, |this| this.function_body(args, body));
                this.make_function(at, compiled, &attributes);
            };
            if type_params.is_empty() {
                return define(this);
            }
            if defaults == 2 {
                emit!(this, at; Swap(2));
            }
            this.generic(node, name, first_line, defaults, |this| {
                this.type_parameters(type_params);
                (0..defaults).for_each(|index| emit!(this, at; LoadFast(index)));
                define(this);
                emit!(this, at; Swap(2), CallIntrinsic2(BinaryIntrinsic::SetFunctionTypeParams));
            });
        });
    }

    fn function_body(&mut self, args: &Arguments<'a>, mut body: Body<'a>) {
        self.unit.signature = Signature::of(args);
        if let Some(docstring) = self.kept_docstring(&mut body) {
            self.unit.constants.add(docstring);
            self.unit.has_docstring = true;
        }
        if self.scope().is_generator || self.scope().is_coroutine {
            self.resumable(|this| this.statements(body));
        } else {
            self.statements(body);
        }
        self.return_none();
    }

    /// Compiles the whole body of a generator, from which `StopIteration` must not escape.
    pub(super) fn resumable(&mut self, body: impl FnOnce(&mut Self)) {
        let (raised, end) = (self.label(), self.unit.code.len());
        emit!(self, NOWHERE; [SetupCleanup] -> raised);
        self.unit.code.move_tail(end, 0);
        self.inside(NOWHERE, Cleanup::Nothing, body);
        self.return_none();
        self.place(raised);
        emit!(self, NOWHERE; CallIntrinsic1(UnaryIntrinsic::StopIterationError), Reraise(1));
    }

    pub(super) fn lambda(&mut self, node: Child<'a>, args: &Arguments<'a>, body: Child<'a>) {
        let attributes = self.defaults(node.span, args);
        let scope = self.table.find(ScopeKey::new(node, Role::Body));
        let compiled = self.nested(scope, "<lambda>", node.span.line, |this| {
            this.unit.signature = Signature::of(args);
            this.expression(body);
            emit!(this, if this.scope().is_generator { NOWHERE } else { body.span }; ReturnValue);
            if !this.scope().is_generator {
                this.return_none();
            }
        });
        self.make_function(node.span, compiled, &attributes);
    }

    fn defaults(&mut self, at: Location, args: &Arguments<'a>) -> Vec<FunctionAttribute> {
        let mut attributes = Vec::new();
        if !args.defaults.is_empty() {
            self.expressions(args.defaults);
            emit!(self, at; BuildTuple(args.defaults.len()));
            attributes.push(FunctionAttribute::Defaults);
        }
        for (parameter, default) in args.kwonlyargs.iter().zip(args.kw_defaults) {
            if let Some(default) = default {
                self.load_text(at, self.mangle(parameter.arg));
                self.expression(default);
            }
        }
        if let count @ 1.. = args.kw_defaults.iter().flatten().count() {
            emit!(self, at; BuildMap(count));
            attributes.push(FunctionAttribute::KeywordDefaults);
        }
        attributes
    }

    /// Runs `define` in the function that holds a definition's type parameters. That function's
    /// `arguments` are on the stack.
    pub(super) fn generic(
        &mut self,
        node: &'a Stmt<'a>,
        name: Name<'a>,
        first_line: i32,
        arguments: usize,
        define: impl FnOnce(&mut Self),
    ) {
        let scope = self.table.find(ScopeKey::new(node, Role::TypeParameters));
        let name = self.arena.alloc_str(&format!("<generic parameters of {name}>"));
        let compiled = self.nested(scope, name, first_line, |this| {
            this.unit.signature.positional = arguments;
            define(this);
            emit!(this, NOWHERE; ReturnValue);
        });
        self.make_function(node.span, compiled, &[]);
        match arguments {
            0 => emit!(self, node.span; PushNull, Call(0)),
            _ => emit!(self, node.span; Swap(arguments + 1), Call(arguments - 1)),
        }
    }

    /// Binds each type parameter, and pushes a tuple of them.
    pub(super) fn type_parameters(&mut self, parameters: TypeParams<'a>) {
        let mut has_seen_default = false;
        for parameter in parameters {
            let (at, (name, default)) = (parameter.span, parameter.name_and_default());
            self.load_text(at, name);
            match parameter.kind {
                TypeParamKind::TypeVar { bound: Some(bound), .. } => {
                    self.lazy_value(bound.span, name, bound, false);
                    emit!(self, at; CallIntrinsic2(match bound.kind {
                        ExprKind::Tuple { .. } => BinaryIntrinsic::TypeVarWithConstraints,
                        _ => BinaryIntrinsic::TypeVarWithBound,
                    }));
                }
                TypeParamKind::TypeVar { .. } => {
                    emit!(self, at; CallIntrinsic1(UnaryIntrinsic::TypeVar))
                }
                TypeParamKind::ParamSpec { .. } => {
                    emit!(self, at; CallIntrinsic1(UnaryIntrinsic::ParamSpec))
                }
                TypeParamKind::TypeVarTuple { .. } => {
                    emit!(self, at; CallIntrinsic1(UnaryIntrinsic::TypeVarTuple));
                }
            }
            if let Some(default) = default {
                has_seen_default = true;
                let allows_star = matches!(parameter.kind, TypeParamKind::TypeVarTuple { .. });
                self.lazy_value(default.span, name, default, allows_star);
                emit!(self, at; CallIntrinsic2(BinaryIntrinsic::SetTypeParamDefault));
            } else if has_seen_default {
                let message =
                    format!("non-default type parameter '{name}' follows default type parameter");
                self.diagnostics.error(at, message);
            }
            emit!(self, at; Copy(1));
            self.store(at, name);
        }
        emit!(self, parameters[0].span; BuildTuple(parameters.len()));
    }

    pub(super) fn type_alias(
        &mut self,
        node: &'a Stmt<'a>,
        target: Child<'a>,
        parameters: TypeParams<'a>,
        value: Child<'a>,
    ) {
        let (at, name) = (node.span, target.as_name().unwrap_or_default());
        let define = |this: &mut Self| {
            this.load_text(at, name);
            match parameters {
                [] => this.load_none(at),
                _ => this.type_parameters(parameters),
            }
            this.lazy_value(at, name, value, false);
            emit!(this, at; BuildTuple(3), CallIntrinsic1(UnaryIntrinsic::TypeAlias));
        };
        match parameters {
            [] => define(self),
            _ => self.generic(node, name, at.line, 0, define),
        }
        self.store(at, name);
    }
}
