//! Annotations and the other expressions that are evaluated on demand, by a function of their own.

use taipan_bytecode::{CommonConstant, Constant, FunctionAttribute, Location};

use super::Generator;
use super::unit::{Compiled, Signature};
use crate::ast::*;
use crate::symbols::{CONDITIONAL_ANNOTATIONS, Role, ScopeId, ScopeKey, ScopeKind};

/// `annotationlib.Format.VALUE`, and the last format that compiled code handles by itself.
const FORMAT_VALUE: usize = 1;
const FORMAT_VALUE_WITH_FAKE_GLOBALS: usize = 2;

pub(super) struct DeferredAnnotation<'a> {
    at: Location,
    name: Name<'a>,
    annotation: Child<'a>,
    /// The number that its statement adds to `__conditional_annotations__` when it runs.
    condition: Option<usize>,
}

impl<'a> Generator<'a, '_> {
    /// Compiles a function of one `format` argument that returns what `value` pushes.
    fn evaluator(
        &mut self,
        at: Location,
        scope: ScopeId,
        name: Name<'a>,
        value: impl FnOnce(&mut Self),
    ) -> Compiled<'a> {
        self.nested(scope, name, at.line, |this| {
            this.unit.signature =
                Signature { positional_only: 1, positional: 1, ..Signature::default() };
            let supported = this.label();
            emit!(this, at; LoadFast(0));
            this.load_int(at, FORMAT_VALUE_WITH_FAKE_GLOBALS);
            this.compare(at, CompareOperator::Gt);
            emit!(this, at;
                PopJumpIfFalse -> supported,
                LoadCommonConstant(CommonConstant::NotImplementedError), RaiseVarargs(1),
            );
            this.place(supported);
            value(this);
            emit!(this, at; ReturnValue);
        })
    }

    fn annotate_function(&mut self, at: Location, scope: ScopeId, value: impl FnOnce(&mut Self)) {
        let mut compiled = self.evaluator(at, scope, "__annotate__", value);
        // The parameter is `.format` until now, so that it hides nothing from the annotations.
        if let Some(parameter) = compiled.code.local_names.first_mut() {
            *parameter = "format".into();
        }
        self.make_function(at, compiled, &[]);
    }

    /// Pushes the function that evaluates a type alias, or a type parameter's bound or default.
    pub(super) fn lazy_value(
        &mut self,
        at: Location,
        name: Name<'a>,
        value: Child<'a>,
        allows_star: bool,
    ) {
        self.load_constant(at, Constant::Tuple(vec![Constant::Int(FORMAT_VALUE.into())]));
        let scope = self.table.find(ScopeKey::new(value, Role::LazyValue));
        let compiled = self.evaluator(at, scope, name, |this| match allows_star {
            true => this.maybe_starred(at, value),
            false => this.expression(value),
        });
        self.make_function(at, compiled, &[FunctionAttribute::Defaults]);
    }

    fn maybe_starred(&mut self, at: Location, node: Child<'a>) {
        let ExprKind::Starred { value, .. } = node.kind else { return self.expression(node) };
        self.expression(value);
        emit!(self, at; UnpackSequence(1));
    }

    fn load_unparsed(&mut self, annotation: Child<'a>) {
        self.load_constant(annotation.span, Constant::Str(unparse(annotation)));
    }

    /// Pushes a function's `__annotate__`, if it has annotations.
    pub(super) fn signature_annotations(
        &mut self,
        node: &'a Stmt<'a>,
        args: &Arguments<'a>,
        returns: Option<Child<'a>>,
    ) -> bool {
        let positional = args.args.iter().chain(args.posonlyargs).chain(args.vararg);
        let parameters = positional.chain(args.kwonlyargs).chain(args.kwarg);
        let annotated =
            parameters.filter_map(|parameter| Some((parameter.arg, parameter.annotation?)));
        let annotations: Vec<_> = annotated.chain(returns.map(|it| ("return", it))).collect();
        if annotations.is_empty() {
            return false;
        }
        let (at, scope) = (node.span, self.table.find(ScopeKey::new(node, Role::Annotations)));
        self.annotate_function(at, scope, |this| {
            for &(name, annotation) in &annotations {
                this.load_text(at, this.mangle(name));
                match this.future.annotations() {
                    true => this.load_unparsed(annotation),
                    false => this.maybe_starred(at, annotation),
                }
            }
            emit!(this, at; BuildMap(annotations.len()));
        });
        true
    }

    pub(super) fn annotated_assignment(
        &mut self,
        at: Location,
        target: Child<'a>,
        annotation: Child<'a>,
        value: Option<Child<'a>>,
        is_simple: bool,
    ) {
        if let Some(value) = value {
            self.expression(value);
            self.expression(target);
        }
        match target.kind {
            ExprKind::Name { id, .. } if is_simple && !self.scope().is_function_like() => {
                self.record_annotation(at, self.mangle(id), annotation);
            }
            ExprKind::Attribute { value: owner, .. } if value.is_none() => self.discard(owner),
            ExprKind::Subscript { value: container, slice, .. } if value.is_none() => {
                self.discard(container);
                self.discard_index(slice);
            }
            _ => {}
        }
    }

    fn discard(&mut self, node: Child<'a>) {
        self.expression(node);
        emit!(self, node.span; PopTop);
    }

    fn discard_index(&mut self, index: Child<'a>) {
        match index.kind {
            ExprKind::Slice { lower, upper, step } => {
                [lower, upper, step].into_iter().flatten().for_each(|part| self.discard(part));
            }
            ExprKind::Tuple { elts, .. } => elts.iter().for_each(|item| self.discard_index(item)),
            _ => self.discard(index),
        }
    }

    fn record_annotation(&mut self, at: Location, name: Name<'a>, annotation: Child<'a>) {
        if self.future.annotations() {
            self.load_unparsed(annotation);
            emit!(self, at; LoadName(self.name("__annotations__")));
            self.load_text(at, name);
            return emit!(self, at; StoreSubscr);
        }
        let in_class = self.scope().kind == ScopeKind::Class;
        let condition =
            (!in_class || self.unit.in_conditional).then_some(self.unit.conditional_annotations);
        self.unit.annotations.push(DeferredAnnotation { at, name, annotation, condition });
        if let Some(number) = condition {
            self.unit.conditional_annotations += 1;
            match in_class {
                true => emit!(self, at; LoadDeref(self.cell_index(CONDITIONAL_ANNOTATIONS, true))),
                false => emit!(self, at; LoadName(self.name(CONDITIONAL_ANNOTATIONS))),
            }
            self.load_int(at, number);
            emit!(self, at; SetAdd(1), PopTop);
        }
    }

    /// Defines the function that evaluates the annotations of a module or class.
    pub(super) fn define_annotate(&mut self, at: Location) {
        let annotations = std::mem::take(&mut self.unit.annotations);
        let Some(scope) = self.scope().annotations.filter(|_| !annotations.is_empty()) else {
            return;
        };
        let in_class = self.scope().kind == ScopeKind::Class;
        self.annotate_function(at, scope, |this| {
            emit!(this, at; BuildMap(0));
            for DeferredAnnotation { at: statement, name, annotation, condition } in annotations {
                let skipped = this.label();
                if let Some(number) = condition {
                    this.load_int(statement, number);
                    match in_class {
                        true => emit!(this, statement; LoadDeref(this.cell_index(CONDITIONAL_ANNOTATIONS, false))),
                        false => emit!(this, statement; LoadGlobal(this.name(CONDITIONAL_ANNOTATIONS) << 1)),
                    }
                    emit!(this, statement; ContainsOp(0), PopJumpIfFalse -> skipped);
                }
                this.expression(annotation);
                emit!(this, statement; Copy(2));
                this.load_text(statement, name);
                emit!(this, at; StoreSubscr);
                this.place(skipped);
            }
        });
        self.store(at, if in_class { "__annotate_func__" } else { "__annotate__" });
    }
}
