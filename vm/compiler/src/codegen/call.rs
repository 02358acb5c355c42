//! Calls, with their fast forms for methods, `super()` and builtins over a generator.

use rustc_hash::FxHashSet;
use taipan_bytecode::{CommonConstant, Constant, Location, UnaryIntrinsic};

use super::assignment::from_attribute_name;
use super::collection::{Display, Items};
use super::{Generator, NOWHERE, STACK_GUIDELINE};
use crate::ast::*;
use crate::flow::Label;
use crate::symbols::{Binding, CLASS_CELL, MODULE, Role, ScopeKey, ScopeKind, usage};

const MAX_NESTED_REDUCTIONS: u8 = 3;

fn is_unpacking<'a>(mut args: impl Items<'a>, keywords: &[Keyword<'_>]) -> bool {
    args.any(Expr::is_starred) || keywords.iter().any(|keyword| keyword.arg.is_none())
}

impl<'a> Generator<'a, '_> {
    pub(super) fn call(
        &mut self,
        at: Location,
        callee: Child<'a>,
        args: Exprs<'a>,
        keywords: &'a [Keyword<'a>],
    ) {
        let stack_use = args.len() + keywords.len() + usize::from(!keywords.is_empty());
        if let ExprKind::Attribute { value: owner, attr, .. } = callee.kind
            && !self.is_imported(owner)
            && stack_use < STACK_GUIDELINE
            && !is_unpacking(args.iter(), keywords)
        {
            let name_at = from_attribute_name(callee.span, callee);
            if !self.super_attribute(callee, owner, attr, true) {
                self.expression(owner);
                emit!(self, name_at; LoadAttr(self.name(attr) << 1 | 1));
            }
            self.check_repeated_keywords(keywords);
            return self.plain_call(
                from_attribute_name(at, callee),
                name_at,
                0,
                args.iter(),
                keywords,
            );
        }
        self.lint_callee(callee);
        self.expression(callee);
        let end = self.label();
        if let ([argument], []) = (args, keywords) {
            self.inline_reduction(callee, argument, end);
        }
        emit!(self, callee.span; PushNull);
        self.finish_call(at, 0, args.iter(), keywords);
        self.place(end);
    }

    /// An attribute of a module is seldom a method, so it is loaded the plain way.
    fn is_imported(&self, node: Child<'a>) -> bool {
        node.as_name()
            .is_some_and(|name| self.table.scopes[MODULE].symbol(name).has(usage::IMPORTED))
    }

    fn check_repeated_keywords(&mut self, keywords: &[Keyword<'a>]) {
        let mut seen = FxHashSet::default();
        for keyword in keywords {
            if let Some(name) = keyword.arg.filter(|&name| !seen.insert(name)) {
                self.diagnostics.error(keyword.span, format!("keyword argument repeated: {name}"));
            }
        }
    }

    fn plain_call(
        &mut self,
        at: Location,
        names_at: Location,
        pushed: usize,
        args: impl Items<'a>,
        keywords: &'a [Keyword<'a>],
    ) {
        let positional = pushed + args.inspect(|argument| self.expression(argument)).count();
        if keywords.is_empty() {
            return emit!(self, at; Call(positional));
        }
        keywords.iter().for_each(|keyword| self.expression(keyword.value));
        self.load_names(names_at, keywords.iter().filter_map(|keyword| keyword.arg));
        emit!(self, at; CallKw(positional + keywords.len()));
    }

    /// Calls what is on the stack, under a NULL and the first `pushed` arguments.
    pub(super) fn finish_call(
        &mut self,
        at: Location,
        pushed: usize,
        args: impl Items<'a>,
        keywords: &'a [Keyword<'a>],
    ) {
        self.check_repeated_keywords(keywords);
        let count = args.clone().count();
        if count + 2 * keywords.len() <= STACK_GUIDELINE && !is_unpacking(args.clone(), keywords) {
            return self.plain_call(at, at, pushed, args, keywords);
        }
        match args.clone().next().map(|first| first.kind) {
            Some(ExprKind::Starred { value, .. }) if pushed + count == 1 => self.expression(value),
            _ => self.display(at, Display::Tuple, pushed, args),
        }
        match keywords.first() {
            None => emit!(self, at; PushNull),
            Some(Keyword { arg: None, .. }) => emit!(self, at; BuildMap(0)),
            Some(_) => {}
        }
        let runs = keywords.chunk_by(|left, right| left.arg.is_some() && right.arg.is_some());
        for (index, run) in runs.enumerate() {
            if run[0].arg.is_none() {
                self.expression(run[0].value);
            } else {
                self.pairs(at, NOWHERE, run.len(), |this, index| {
                    this.load_text(at, run[index].arg.unwrap_or_default());
                    this.expression(run[index].value);
                });
            }
            if index > 0 || run[0].arg.is_none() {
                emit!(self, at; DictMerge(1));
            }
        }
        emit!(self, at; CallFunctionEx);
    }

    /// Compiles `super().name` without making the proxy, if `owner` is such a call.
    pub(super) fn super_attribute(
        &mut self,
        node: Child<'a>,
        owner: Child<'a>,
        name: Name<'a>,
        is_method: bool,
    ) -> bool {
        let ExprKind::Call { func, args, keywords: [] } = owner.kind else { return false };
        let scope = self.scope();
        let is_builtin = func.as_name() == Some("super")
            && scope.symbol("super").binding == Binding::Global
            && !self.table.scopes[MODULE].symbols.contains_key("super");
        let has_arguments = match args {
            [] => {
                self.unit.signature.positional > 0
                    && scope.kind != ScopeKind::Class
                    && scope.symbol(CLASS_CELL).binding == Binding::Free
            }
            _ => args.len() == 2 && !is_unpacking(args.iter(), &[]),
        };
        if !is_builtin || !has_arguments || name == CLASS_CELL {
            return false;
        }
        self.expression(func);
        self.expressions(args);
        if args.is_empty() {
            self.load(owner.span, CLASS_CELL);
            self.load(owner.span, self.unit.locals[0]);
        }
        let options = args.len() | usize::from(is_method);
        emit!(self, node.span; LoadSuperAttr(self.name(name) << 2 | options));
        emit!(self, from_attribute_name(node.span, node); Nop);
        true
    }

    /// Runs `any`, `all` or `tuple` over a generator expression as a loop, when the name turns out
    /// to be the builtin. The callee is on the stack, and stays there otherwise.
    fn inline_reduction(&mut self, callee: Child<'a>, argument: Child<'a>, end: Label) {
        let builtin = match (callee.as_name(), argument.kind) {
            (Some("all"), ExprKind::GeneratorExp { .. }) => CommonConstant::All,
            (Some("any"), ExprKind::GeneratorExp { .. }) => CommonConstant::Any,
            (Some("tuple"), ExprKind::GeneratorExp { .. }) => CommonConstant::Tuple,
            _ => return,
        };
        let scope = self.table.find(ScopeKey::new(argument, Role::Body));
        // The argument is compiled twice, so the cost doubles with each level of nesting.
        if self.table.scopes[scope].is_coroutine || self.inlined_reductions == MAX_NESTED_REDUCTIONS
        {
            return;
        }
        let (at, [rebound, next, exhausted]) = (callee.span, self.labels());
        emit!(self, at; Copy(1), LoadCommonConstant(builtin), IsOp(0), PopJumpIfFalse -> rebound, PopTop);
        if builtin == CommonConstant::Tuple {
            emit!(self, at; BuildList(0));
        }
        self.inlined_reductions += 1;
        self.expression(argument);
        self.inlined_reductions -= 1;
        self.place(next);
        emit!(self, at; ForIter -> exhausted);
        let if_empty = builtin == CommonConstant::All;
        if builtin == CommonConstant::Tuple {
            emit!(self, at; ListAppend(2), [Jump] -> next);
        } else {
            self.jump_on_top(at, if_empty, next);
            emit!(self, NOWHERE; PopIter);
            self.load_constant(at, Constant::Bool(!if_empty));
        }
        emit!(self, at; [Jump] -> end);
        self.place(exhausted);
        emit!(self, NOWHERE; EndFor, PopIter);
        if builtin == CommonConstant::Tuple {
            emit!(self, at; CallIntrinsic1(UnaryIntrinsic::ListToTuple));
        } else {
            self.load_constant(at, Constant::Bool(if_empty));
        }
        emit!(self, at; [Jump] -> end);
        self.place(rebound);
    }
}
