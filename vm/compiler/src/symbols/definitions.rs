//! The part of the first pass that opens scopes.

use super::collect::{Collector, Place};
use super::*;
use crate::ast::*;

/// Qualified names grow with depth, so their total size grows with its square.
const MAX_SCOPE_DEPTH: usize = 1000;

impl<'a> Collector<'a, '_> {
    /// Makes a scope inside the current one.
    fn open(&mut self, key: ScopeKey, name: Name<'a>, kind: ScopeKind, at: Location) -> Place {
        let (id, parent_id) = (self.table.scopes.len(), self.place.scope);
        let is_evaluated = kind != ScopeKind::Annotations || !self.future.annotations();
        let parent = self.scope();
        if is_evaluated {
            parent.children.push(id);
        }
        let in_class = parent.kind == ScopeKind::Class;
        let is_annotation = !matches!(kind, ScopeKind::Function | ScopeKind::Class);
        let sees_class = is_annotation && (in_class || parent.sees_class);
        let scope = Scope {
            name,
            kind,
            line: at.line,
            parent: parent_id,
            depth: parent.depth + 1,
            is_nested: parent.is_nested || parent.is_function_like(),
            is_method: in_class && kind == ScopeKind::Function,
            sees_class,
            private_to: if kind == ScopeKind::Class { Some(name) } else { parent.private_to },
            mangles_only: parent.mangles_only.filter(|_| kind != ScopeKind::Class),
            ..Scope::default()
        };
        if scope.depth > MAX_SCOPE_DEPTH {
            self.diagnostics.report(CompileError::too_deep());
        }
        self.table.charge.add(BYTES_PER_SCOPE);
        self.table.scopes.push(scope);
        self.table.by_node.insert(key, id);
        if is_annotation && kind != ScopeKind::TypeParameters {
            self.note_in(id, ".format", usage::PARAMETER | usage::READ, at);
        }
        if sees_class {
            self.note_in(id, CLASS_DICT, usage::READ, at);
        }
        Place { scope: id, in_iterable: self.place.in_iterable, ..Place::default() }
    }

    /// Visits a definition inside the scope of its type parameters, if it has any.
    fn generic(
        &mut self,
        node: &'a Stmt<'a>,
        name: Name<'a>,
        type_params: TypeParams<'a>,
        visit: impl FnOnce(&mut Self),
    ) {
        if type_params.is_empty() {
            return visit(self);
        }
        let (key, at) = (ScopeKey::new(node, Role::TypeParameters), node.span);
        let place = self.open(key, name, ScopeKind::TypeParameters, at);
        self.at(place, |this| {
            match node.kind {
                StmtKind::ClassDef { .. } => {
                    this.scope().private_to = Some(name);
                    this.scope().mangles_only = Some(type_params);
                    this.note(".type_params", usage::ASSIGNED | usage::READ, at);
                    this.note(".generic_base", usage::ASSIGNED | usage::READ, at);
                }
                StmtKind::FunctionDef { args, .. } | StmtKind::AsyncFunctionDef { args, .. } => {
                    this.note(".defaults", usage::PARAMETER, at);
                    if args.kw_defaults.iter().any(Option::is_some) {
                        this.note(".kwdefaults", usage::PARAMETER, at);
                    }
                }
                _ => {}
            }
            type_params.walk(this);
            visit(this);
        });
    }

    pub fn function(&mut self, node: &'a Stmt<'a>) {
        let Some(Function { name, args, body, decorator_list, returns, type_params }) =
            node.as_function()
        else {
            unreachable!("the caller matched a function")
        };
        self.note(name, usage::ASSIGNED, node.span);
        args.defaults.walk(self);
        args.kw_defaults.walk(self);
        decorator_list.walk(self);
        self.generic(node, name, type_params, |this| {
            let key = ScopeKey::new(node, Role::Annotations);
            let place = this.open(key, "__annotate__", ScopeKind::Annotations, node.span);
            this.at(place, |this| {
                let annotations = args.parameters().filter_map(|parameter| parameter.annotation);
                annotations.chain(returns).for_each(|annotation| annotation.walk(this));
            });
            let place =
                this.open(ScopeKey::new(node, Role::Body), name, ScopeKind::Function, node.span);
            this.at(place, |this| {
                this.scope().is_coroutine = matches!(node.kind, StmtKind::AsyncFunctionDef { .. });
                this.parameters(args);
                body.walk(this);
            });
        });
    }

    pub fn lambda(&mut self, node: Child<'a>, args: &'a Arguments<'a>, body: Child<'a>) {
        args.defaults.walk(self);
        args.kw_defaults.walk(self);
        let place =
            self.open(ScopeKey::new(node, Role::Body), "lambda", ScopeKind::Function, node.span);
        self.at(place, |this| {
            this.parameters(args);
            body.walk(this);
        });
    }

    fn parameters(&mut self, args: &Arguments<'a>) {
        args.parameters().for_each(|it| self.note(it.arg, usage::PARAMETER, it.span));
    }

    pub fn class(&mut self, node: &'a Stmt<'a>) {
        let StmtKind::ClassDef { name, bases, keywords, body, decorator_list, type_params } =
            node.kind
        else {
            unreachable!("the caller matched a class")
        };
        self.note(name, usage::ASSIGNED, node.span);
        decorator_list.walk(self);
        self.generic(node, name, type_params, |this| {
            bases.walk(this);
            this.check_keywords(keywords);
            keywords.walk(this);
            let place =
                this.open(ScopeKey::new(node, Role::Body), name, ScopeKind::Class, node.span);
            this.at(place, |this| {
                if !type_params.is_empty() {
                    this.note("__type_params__", usage::ASSIGNED, node.span);
                    this.note(".type_params", usage::READ, node.span);
                }
                body.walk(this);
            });
        });
    }

    pub fn type_alias(
        &mut self,
        node: &'a Stmt<'a>,
        target: Child<'a>,
        type_params: TypeParams<'a>,
        value: Child<'a>,
    ) {
        target.walk(self);
        let name = target.as_name().unwrap_or_default();
        self.generic(node, name, type_params, |this| {
            let key = ScopeKey::new(value, Role::LazyValue);
            let place = this.open(key, name, ScopeKind::TypeAlias, node.span);
            this.at(place, |this| value.walk(this));
        });
    }

    pub fn type_parameter(&mut self, node: &'a TypeParam<'a>) {
        let (name, default) = node.name_and_default();
        self.note(name, usage::TYPE_PARAMETER | usage::ASSIGNED, node.span);
        if name == CLASS_DICT {
            let message = format!("reserved name '{name}' cannot be used for type parameter");
            self.diagnostics.error(node.span, message);
        }
        let (bound, default_name) = match node.kind {
            TypeParamKind::TypeVar { bound, .. } => (bound, "a TypeVar default"),
            TypeParamKind::ParamSpec { .. } => (None, "a ParamSpec default"),
            TypeParamKind::TypeVarTuple { .. } => (None, "a TypeVarTuple default"),
        };
        let bound_name = match bound.map(|bound| bound.kind) {
            Some(ExprKind::Tuple { .. }) => "a TypeVar constraint",
            _ => "a TypeVar bound",
        };
        for (value, lazy_value) in [(bound, bound_name), (default, default_name)] {
            let Some(value) = value else { continue };
            let key = ScopeKey::new(value, Role::LazyValue);
            let place = self.open(key, name, ScopeKind::TypeVariable, value.span);
            self.at(Place { lazy_value, ..place }, |this| value.walk(this));
        }
    }

    pub fn annotated_assignment(&mut self, node: &'a Stmt<'a>) {
        let StmtKind::AnnAssign { target, annotation, ref value, simple } = node.kind else {
            unreachable!("the caller matched an annotated assignment")
        };
        match target.as_name() {
            Some(name) if simple => {
                let earlier = self.symbol_in(self.place.scope, name);
                if earlier.has(usage::GLOBAL | usage::NONLOCAL) && self.place.scope != MODULE {
                    let keyword = if earlier.has(usage::GLOBAL) { "global" } else { "nonlocal" };
                    let message = format!("annotated name '{name}' can't be {keyword}");
                    self.diagnostics.error(node.span, message);
                }
                self.note(name, usage::ANNOTATED | usage::ASSIGNED, target.span);
            }
            Some(_) if value.is_none() => {}
            _ => target.walk(self),
        }
        let kind = self.scope().kind;
        // A module may be asked for its annotations when only part of it has run.
        if kind == ScopeKind::Module || kind == ScopeKind::Class && self.place.in_conditional {
            self.scope().provides[2] = true;
            self.note(CONDITIONAL_ANNOTATIONS, usage::READ, annotation.span);
        }
        let scope = self.scope().annotations.unwrap_or_else(|| {
            let key = ScopeKey::new(node, Role::Annotations);
            self.open(key, "__annotate__", ScopeKind::Annotations, annotation.span).scope
        });
        self.scope().annotations = Some(scope);
        if kind == ScopeKind::Class && self.place.in_conditional {
            self.note_in(scope, CONDITIONAL_ANNOTATIONS, usage::READ, annotation.span);
        }
        let place =
            Place { scope, in_dead_annotation: kind == ScopeKind::Function, ..Place::default() };
        self.at(place, |this| annotation.walk(this));
        value.walk(self);
    }

    pub fn comprehension(
        &mut self,
        node: Child<'a>,
        generators: Generators<'a>,
        elements: &[Child<'a>],
    ) {
        let (name, description) = match node.kind {
            ExprKind::ListComp { .. } => ("listcomp", "list comprehension"),
            ExprKind::SetComp { .. } => ("setcomp", "set comprehension"),
            ExprKind::DictComp { .. } => ("dictcomp", "dict comprehension"),
            _ => ("genexpr", "generator expression"),
        };
        let is_generator = matches!(node.kind, ExprKind::GeneratorExp { .. });
        let is_inlined = !is_generator && !self.scope().sees_class;
        self.at(Place { in_iterable: true, ..self.place }, |this| generators[0].iter.walk(this));
        let place =
            self.open(ScopeKey::new(node, Role::Body), name, ScopeKind::Function, node.span);
        self.at(place, |this| {
            this.scope().comprehension = Some(description);
            this.note(".0", usage::PARAMETER, node.span);
            for (index, generator) in generators.iter().enumerate() {
                this.scope().is_coroutine |= generator.is_async;
                this.at(Place { in_iteration_target: true, ..place }, |it| {
                    generator.target.walk(it)
                });
                if index > 0 {
                    this.at(Place { in_iterable: true, ..place }, |it| generator.iter.walk(it));
                }
                generator.ifs.walk(this);
            }
            elements.iter().for_each(|&element| element.walk(this));
        });
        let scope = &mut self.table.scopes[place.scope];
        (scope.is_generator, scope.is_inlined) = (is_generator, is_inlined);
        if scope.is_coroutine && !is_generator {
            let message = "asynchronous comprehension outside of an asynchronous function";
            self.require_async(node.span, message);
        }
    }
}
