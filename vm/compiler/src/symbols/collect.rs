//! The first pass: records what each scope does with each name.

use bumpalo::Bump;
use taipan_bytecode::Location;

use super::*;
use crate::ast::*;

pub(super) fn collect<'a>(
    arena: &'a Bump,
    module: &'a Mod<'a>,
    future: Future,
    options: &Options<'_>,
    diagnostics: Diagnostics<'_>,
) -> Result<SymbolTable<'a>, Box<CompileError>> {
    let top = Scope { name: "top", ..Scope::default() };
    let mut collector = Collector {
        arena,
        table: SymbolTable {
            scopes: vec![top],
            by_node: FxHashMap::default(),
            charge: Default::default(),
        },
        place: Place::default(),
        future,
        allow_top_level_await: options.allow_top_level_await,
        diagnostics,
    };
    module.walk(&mut collector);
    collector.diagnostics.finish(collector.table)
}

/// Where in the tree the pass is.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub scope: ScopeId,
    pub in_conditional: bool,
    pub in_iteration_target: bool,
    pub in_iterable: bool,
    /// The annotation of a local variable is never evaluated.
    pub in_dead_annotation: bool,
    /// How messages name the type parameter's part that this is.
    pub lazy_value: &'static str,
    /// In a `finally` block, and in no loop inside it.
    pub directly_in_finally: bool,
}

pub(super) struct Collector<'a, 'w> {
    pub arena: &'a Bump,
    pub table: SymbolTable<'a>,
    pub place: Place,
    pub future: Future,
    allow_top_level_await: bool,
    pub diagnostics: Diagnostics<'w>,
}

impl<'a> Collector<'a, '_> {
    pub fn scope(&mut self) -> &mut Scope<'a> {
        &mut self.table.scopes[self.place.scope]
    }

    pub fn at(&mut self, place: Place, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.place, place);
        visit(self);
        self.place = outer;
    }

    pub fn note(&mut self, name: Name<'a>, usage: u16, at: Location) {
        self.note_in(self.place.scope, name, usage, at);
    }

    pub fn note_in(&mut self, scope: ScopeId, name: Name<'a>, usage: u16, at: Location) {
        if usage & usage::BOUND != 0 {
            self.check_assignable(name, at);
        }
        let mangled = self.table.scopes[self.place.scope].mangle(self.arena, name);
        let symbol = self.table.scopes[scope].symbols.entry(mangled).or_default();
        let repeated = symbol.usage & usage;
        symbol.usage |= usage;
        if repeated & usage::PARAMETER != 0 {
            self.diagnostics
                .error(at, format!("duplicate argument '{name}' in function definition"));
        } else if repeated & usage::TYPE_PARAMETER != 0 {
            self.diagnostics.error(at, format!("duplicate type parameter '{name}'"));
        }
        if self.place.in_iteration_target && scope == self.place.scope {
            symbol.usage |= usage::ITERATION_VARIABLE;
            if symbol.has(usage::GLOBAL | usage::NONLOCAL) {
                let message = format!(
                    "comprehension inner loop cannot rebind assignment expression target '{name}'"
                );
                self.diagnostics.error(at, message);
            }
        }
        if usage & usage::PARAMETER != 0 {
            self.table.scopes[scope].parameters.push(mangled);
        } else if usage & usage::GLOBAL != 0 {
            self.table.scopes[MODULE].symbols.entry(mangled).or_default().usage |= usage;
        }
    }

    pub fn check_assignable(&mut self, name: &str, at: Location) {
        if name == "__debug__" {
            self.diagnostics.error(at, "cannot assign to __debug__");
        }
    }

    pub fn check_keywords(&mut self, keywords: &[Keyword<'_>]) {
        for keyword in keywords {
            self.check_assignable(keyword.arg.unwrap_or_default(), keyword.span);
        }
    }

    pub fn symbol_in(&self, scope: ScopeId, name: Name<'a>) -> Symbol {
        let scope = &self.table.scopes[scope];
        scope.symbol(scope.mangle(self.arena, name))
    }

    fn declare(&mut self, name: Name<'a>, usage: u16, at: Location) {
        self.note(name, usage, at);
        let arena = self.arena;
        let scope = self.scope();
        scope.declarations.push((scope.mangle(arena, name), at));
    }

    fn declaration(&mut self, names: &[Name<'a>], usage: u16, at: Location) {
        let keyword = if usage == usage::GLOBAL { "global" } else { "nonlocal" };
        for &name in names {
            let earlier = self.symbol_in(self.place.scope, name);
            let message = if earlier.has(usage::PARAMETER) {
                format!("name '{name}' is parameter and {keyword}")
            } else if earlier.has(usage::READ) {
                format!("name '{name}' is used prior to {keyword} declaration")
            } else if earlier.has(usage::ANNOTATED) {
                format!("annotated name '{name}' can't be {keyword}")
            } else if earlier.has(usage::ASSIGNED) {
                format!("name '{name}' is assigned to before {keyword} declaration")
            } else {
                self.declare(name, usage, at);
                continue;
            };
            self.diagnostics.error(at, message);
        }
    }

    fn import(&mut self, alias: &Alias<'a>) {
        let name = alias.asname.unwrap_or(alias.name);
        if name != "*" {
            self.note(name.split('.').next().unwrap_or(name), usage::IMPORTED, alias.span);
        } else if self.place.scope != MODULE {
            self.diagnostics.error(alias.span, "import * only allowed at module level");
        }
    }

    /// Makes the scope a coroutine, or reports that it cannot be one.
    pub fn require_async(&mut self, at: Location, message: &str) {
        let at_top = self.allow_top_level_await && self.place.scope == MODULE;
        let scope = self.scope();
        if at_top || scope.comprehension.is_some() {
            scope.is_coroutine = true;
        } else if !scope.is_coroutine {
            self.diagnostics.error(at, message);
        }
    }

    fn forbid_in_annotation(&mut self, what: &str, at: Location) {
        let place = match self.scope().kind {
            ScopeKind::Annotations => "an annotation",
            ScopeKind::TypeVariable => self.place.lazy_value,
            ScopeKind::TypeAlias => "a type alias",
            ScopeKind::TypeParameters => "the definition of a generic",
            _ => return,
        };
        self.diagnostics.error(at, format!("{what} cannot be used within {place}"));
    }

    /// `:=` in a comprehension binds its target in the scope around the comprehension.
    fn bind_outside_comprehension(&mut self, name: Name<'a>, at: Location) {
        let mut id = self.place.scope;
        let place = loop {
            let (scope, symbol) = (&self.table.scopes[id], self.symbol_in(id, name));
            match scope.kind {
                _ if symbol.has(usage::ITERATION_VARIABLE) && symbol.has(usage::ASSIGNED) => {
                    let message = format!(
                        "assignment expression cannot rebind comprehension iteration variable '{name}'"
                    );
                    return self.diagnostics.error(at, message);
                }
                ScopeKind::Function if scope.comprehension.is_some() => id = scope.parent,
                ScopeKind::Annotations => id = scope.parent,
                ScopeKind::Function => {
                    let is_global = symbol.has(usage::GLOBAL);
                    self.declare(name, if is_global { usage::GLOBAL } else { usage::NONLOCAL }, at);
                    return self.note_in(id, name, usage::ASSIGNED, at);
                }
                ScopeKind::Module => return self.declare(name, usage::GLOBAL, at),
                ScopeKind::Class => break "in a class body",
                ScopeKind::TypeParameters => break "within the definition of a generic",
                ScopeKind::TypeAlias => break "in a type alias",
                ScopeKind::TypeVariable => break "in a TypeVar bound",
            }
        };
        let message =
            format!("assignment expression within a comprehension cannot be used {place}");
        self.diagnostics.error(at, message);
    }

    fn warn_of_leaving_finally(&mut self, keyword: &str, leaves: bool, at: Location) {
        if leaves {
            self.diagnostics.warn(at, format!("'{keyword}' in a 'finally' block"));
        }
    }

    fn loop_body(&mut self, body: Body<'a>, orelse: Body<'a>) {
        let place = Place { in_conditional: true, ..self.place };
        self.at(Place { directly_in_finally: false, ..place }, |this| body.walk(this));
        self.at(place, |this| orelse.walk(this));
    }
}

impl<'a> Visitor<'a> for Collector<'a, '_> {
    fn statement(&mut self, node: &'a Stmt<'a>) {
        use StmtKind::*;
        let (at, conditional) = (node.span, Place { in_conditional: true, ..self.place });
        match node.kind {
            FunctionDef { .. } | AsyncFunctionDef { .. } => self.function(node),
            ClassDef { .. } => self.class(node),
            TypeAlias { name, type_params, value } => {
                self.type_alias(node, name, type_params, value)
            }
            AnnAssign { .. } => self.annotated_assignment(node),
            Global { names } => self.declaration(names, usage::GLOBAL, at),
            Nonlocal { names } => self.declaration(names, usage::NONLOCAL, at),
            Import { names } | ImportFrom { names, .. } => {
                names.iter().for_each(|it| self.import(it))
            }
            For { target, iter, body, orelse, .. }
            | AsyncFor { target, iter, body, orelse, .. } => {
                if matches!(node.kind, AsyncFor { .. }) {
                    self.require_async(at, "'async for' outside async function");
                }
                target.walk(self);
                iter.walk(self);
                self.loop_body(body, orelse);
            }
            While { test, body, orelse } => {
                test.walk(self);
                self.loop_body(body, orelse);
            }
            Try { body, handlers, orelse, finalbody }
            | TryStar { body, handlers, orelse, finalbody } => {
                self.at(conditional, |this| {
                    body.walk(this);
                    handlers.walk(this);
                    orelse.walk(this);
                    this.place.directly_in_finally = true;
                    finalbody.walk(this);
                });
            }
            If { .. } | With { .. } | AsyncWith { .. } | Match { .. } => {
                if matches!(node.kind, AsyncWith { .. }) {
                    self.require_async(at, "'async with' outside async function");
                }
                self.at(conditional, |this| node.kind.walk(this));
            }
            Return { .. } => {
                self.warn_of_leaving_finally("return", self.place.directly_in_finally, at);
                node.kind.walk(self);
            }
            Break {} => self.warn_of_leaving_finally("break", self.place.directly_in_finally, at),
            Continue {} => {
                self.warn_of_leaving_finally("continue", self.place.directly_in_finally, at)
            }
            _ => node.kind.walk(self),
        }
    }

    fn expression(&mut self, node: &'a Expr<'a>) {
        use ExprKind::*;
        let at = node.span;
        match node.kind {
            Name { id: "__debug__", ctx: Context::Del }
            | Attribute { attr: "__debug__", ctx: Context::Del, .. } => {
                self.diagnostics.error(at, "cannot delete __debug__");
            }
            Name { .. } if self.place.in_dead_annotation => {}
            Name { id: "__debug__", ctx: Context::Load } => {}
            Name { id, ctx: Context::Load } => {
                self.note(id, usage::READ, at);
                if id == "super" && self.scope().is_function_like() {
                    self.note(CLASS_CELL, usage::READ, at);
                }
            }
            Name { id, .. } => self.note(id, usage::ASSIGNED, at),
            Attribute { value, attr, ctx: Context::Store } => {
                self.check_assignable(attr, at);
                value.walk(self);
            }
            Call { keywords, .. } => {
                self.check_keywords(keywords);
                node.kind.walk(self);
            }
            NamedExpr { target, value } => {
                self.forbid_in_annotation("named expression", at);
                if self.place.in_iterable {
                    let message = "assignment expression cannot be used in a comprehension iterable expression";
                    self.diagnostics.error(at, message);
                }
                if let (Some(name), Some(_)) = (target.as_name(), self.scope().comprehension) {
                    self.bind_outside_comprehension(name, target.span);
                }
                value.walk(self);
                target.walk(self);
            }
            Lambda { args, body } => self.lambda(node, args, body),
            ListComp { elt, generators }
            | SetComp { elt, generators }
            | GeneratorExp { elt, generators } => self.comprehension(node, generators, &[elt]),
            DictComp { key, value, generators } => {
                self.comprehension(node, generators, &[value, key])
            }
            Yield { .. } | YieldFrom { .. } => {
                self.forbid_in_annotation("yield expression", at);
                node.kind.walk(self);
                self.scope().is_generator = true;
                if let Some(kind) = self.scope().comprehension {
                    self.diagnostics.error(at, format!("'yield' inside {kind}"));
                }
            }
            Await { value } => {
                self.forbid_in_annotation("await expression", at);
                let message = match self.scope().is_function_like() {
                    true => "'await' outside async function",
                    false => "'await' outside function",
                };
                self.require_async(at, message);
                value.walk(self);
            }
            _ => node.kind.walk(self),
        }
    }

    fn handler(&mut self, node: &'a Handler<'a>) {
        let HandlerKind::ExceptHandler { r#type, name, body } = &node.kind;
        r#type.walk(self);
        if let Some(name) = name {
            self.note(name, usage::ASSIGNED, node.span);
        }
        body.walk(self);
    }

    fn pattern(&mut self, node: &'a Pattern<'a>) {
        use PatternKind::*;
        node.kind.walk(self);
        match node.kind {
            MatchStar { name: Some(name) }
            | MatchAs { name: Some(name), .. }
            | MatchMapping { rest: Some(name), .. } => self.note(name, usage::ASSIGNED, node.span),
            MatchClass { kwd_attrs, kwd_patterns, .. } => {
                for (name, pattern) in kwd_attrs.iter().zip(kwd_patterns) {
                    self.check_assignable(name, pattern.span);
                }
            }
            _ => {}
        }
    }

    fn type_param(&mut self, node: &'a TypeParam<'a>) {
        self.type_parameter(node);
    }
}
