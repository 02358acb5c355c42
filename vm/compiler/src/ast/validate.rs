//! Checks a tree that the parser did not make, for all that later passes take for granted.

use super::*;

/// Why a tree cannot be compiled.
pub struct Invalid {
    pub message: String,
    /// Whether Python reports it as a TypeError, and not a ValueError.
    pub is_of_type: bool,
}

pub fn validate<'a>(module: &'a Mod<'a>) -> Result<(), Invalid> {
    let mut checker = Checker(None);
    module.walk(&mut checker);
    checker.0.map_or(Ok(()), Err)
}

/// Its walk visits what must be read. Targets are checked by [`Checker::target`].
struct Checker(Option<Invalid>);

impl<'a> Checker {
    fn require(&mut self, condition: bool, message: impl ToString) {
        if !condition {
            self.0
                .get_or_insert_with(|| Invalid { message: message.to_string(), is_of_type: false });
        }
    }

    fn require_type(&mut self, condition: bool, message: &str) {
        if !condition {
            self.0.get_or_insert_with(|| Invalid { message: message.into(), is_of_type: true });
        }
    }

    fn filled<T>(&mut self, items: &[T], field: &str, class: &str) {
        self.require(!items.is_empty(), format_args!("empty {field} on {class}"));
    }

    fn name(&mut self, name: &str) {
        let is_constant = matches!(name, "None" | "True" | "False");
        self.require(
            !is_constant,
            format_args!("identifier field can't represent '{name}' constant"),
        );
    }

    fn capture(&mut self, name: Option<&str>) {
        self.require(name != Some("_"), "can't capture name '_' in patterns");
        self.name(name.unwrap_or_default());
    }

    fn imported(&mut self, names: &[Alias<'_>], class: &str) {
        self.filled(names, "names", class);
        names.iter().for_each(|alias| self.name(alias.asname.unwrap_or(alias.name)));
    }

    fn place(&mut self, Location { line, end_line, column, end_column }: Location) {
        self.require(
            line <= end_line,
            format_args!("AST node line range ({line}, {end_line}) is not valid"),
        );
        self.require(
            (line >= 0 || end_line == line) && (column >= 0 || column == end_column),
            format_args!("AST node column range ({column}, {end_column}) for line range ({line}, {end_line}) is not valid"),
        );
        self.require(
            line != end_line || column <= end_column,
            format_args!("line {line}, column {column}-{end_column} is not a valid range"),
        );
    }

    fn arguments(&mut self, args: &'a Arguments<'a>) {
        args.parameters().for_each(|parameter| self.place(parameter.span));
        let has_all_defaults = args.kw_defaults.len() == args.kwonlyargs.len();
        if !has_all_defaults {
            // A fault in an annotation comes first.
            args.kwonlyargs.walk(self);
        }
        let positional = args.posonlyargs.len() + args.args.len();
        self.require(
            args.defaults.len() <= positional,
            "more positional defaults than args on arguments",
        );
        let message = "length of kwonlyargs is not the same as kw_defaults on arguments";
        self.require(has_all_defaults, message);
    }

    fn loops(&mut self, generators: Generators<'a>) {
        self.require(!generators.is_empty(), "comprehension with no generators");
        for generator in generators {
            self.target(generator.target, Context::Store);
            generator.iter.walk(self);
            generator.ifs.walk(self);
        }
    }

    fn target(&mut self, node: Child<'a>, wanted: Context) {
        use ExprKind::*;
        self.place(node.span);
        let (Attribute { ctx, .. }
        | Subscript { ctx, .. }
        | Starred { ctx, .. }
        | Name { ctx, .. }
        | List { ctx, .. }
        | Tuple { ctx, .. }) = node.kind
        else {
            return self.require(
                false,
                format_args!("expression which can't be assigned to in {wanted:?} context"),
            );
        };
        self.require(
            ctx == wanted,
            format_args!("expression must have {wanted:?} context but has {ctx:?} instead"),
        );
        crate::with_stack(|| match node.kind {
            Name { id, .. } => self.name(id),
            Starred { value, .. } if wanted != Context::Load => self.target(value, wanted),
            List { elts, .. } | Tuple { elts, .. } if wanted != Context::Load => {
                self.targets(elts, wanted)
            }
            _ => node.kind.walk(self),
        });
    }

    fn targets(&mut self, nodes: Exprs<'a>, wanted: Context) {
        nodes.iter().for_each(|node| self.target(node, wanted));
    }
}

impl<'a> Visitor<'a> for Checker {
    fn statement(&mut self, node: &'a Stmt<'a>) {
        use StmtKind::*;
        self.place(node.span);
        let class = node.kind.class_name();
        if let FunctionDef { body, .. }
        | AsyncFunctionDef { body, .. }
        | ClassDef { body, .. }
        | For { body, .. }
        | AsyncFor { body, .. }
        | While { body, .. }
        | If { body, .. }
        | With { body, .. }
        | AsyncWith { body, .. }
        | Try { body, .. }
        | TryStar { body, .. } = node.kind
        {
            self.filled(body, "body", class);
        }
        match &node.kind {
            Delete { targets } => {
                self.filled(targets, "targets", class);
                return self.targets(targets, Context::Del);
            }
            Assign { targets, value, .. } => {
                self.filled(targets, "targets", class);
                self.targets(targets, Context::Store);
                return value.walk(self);
            }
            AugAssign { target, value, .. } => {
                self.target(target, Context::Store);
                return value.walk(self);
            }
            AnnAssign { target, annotation, value, simple } => {
                self.require_type(
                    !simple || target.as_name().is_some(),
                    "AnnAssign with simple non-Name target",
                );
                self.target(target, Context::Store);
                value.walk(self);
                return annotation.walk(self);
            }
            TypeAlias { name, type_params, value } => {
                self.require_type(name.as_name().is_some(), "TypeAlias with non-Name name");
                self.target(name, Context::Store);
                type_params.walk(self);
                return value.walk(self);
            }
            For { target, iter, body, orelse, .. }
            | AsyncFor { target, iter, body, orelse, .. } => {
                self.target(target, Context::Store);
                iter.walk(self);
                body.walk(self);
                return orelse.walk(self);
            }
            With { items, body, .. } | AsyncWith { items, body, .. } => {
                self.filled(items, "items", class);
                for item in *items {
                    item.context_expr.walk(self);
                    item.optional_vars.inspect(|target| self.target(target, Context::Store));
                }
                return body.walk(self);
            }
            FunctionDef { name, args, .. } | AsyncFunctionDef { name, args, .. } => {
                self.name(name);
                self.arguments(args);
            }
            ClassDef { name, .. } => self.name(name),
            Match { cases, .. } => {
                self.filled(cases, "cases", class);
                for case in *cases {
                    self.filled(case.body, "body", "match_case");
                    self.no_stars(std::slice::from_ref(case.pattern));
                }
            }
            Raise { exc, cause } => {
                self.require(exc.is_some() || cause.is_none(), "Raise with cause but no exception")
            }
            Try { handlers, orelse, finalbody, .. }
            | TryStar { handlers, orelse, finalbody, .. } => {
                let has_handlers = !handlers.is_empty();
                self.require(
                    has_handlers || !finalbody.is_empty(),
                    format_args!("{class} has neither except handlers nor finalbody"),
                );
                self.require(
                    has_handlers || orelse.is_empty(),
                    format_args!("{class} has orelse but no except handlers"),
                );
            }
            Import { names } => self.imported(names, class),
            ImportFrom { names, level, .. } => {
                self.require(level.unwrap_or(0) >= 0, "Negative ImportFrom level");
                self.imported(names, class);
            }
            Global { names } | Nonlocal { names } => self.filled(names, "names", class),
            _ => {}
        }
        node.kind.walk(self);
    }

    fn expression(&mut self, node: &'a Expr<'a>) {
        use ExprKind::*;
        self.place(node.span);
        match node.kind {
            Attribute { .. }
            | Subscript { .. }
            | Starred { .. }
            | Name { .. }
            | List { .. }
            | Tuple { .. } => {
                return self.target(node, Context::Load);
            }
            NamedExpr { target, value } => {
                self.require_type(target.as_name().is_some(), "NamedExpr target must be a Name");
                self.target(target, Context::Store);
                return value.walk(self);
            }
            ListComp { elt, generators }
            | SetComp { elt, generators }
            | GeneratorExp { elt, generators } => {
                self.loops(generators);
                return elt.walk(self);
            }
            DictComp { key, value, generators } => {
                self.loops(generators);
                key.walk(self);
                return value.walk(self);
            }
            BoolOp { values, .. } => {
                self.require(values.len() > 1, "BoolOp with less than 2 values")
            }
            Lambda { args, .. } => self.arguments(args),
            Dict { keys, values } => {
                self.require(
                    keys.len() == values.len(),
                    "Dict doesn't have the same number of keys as values",
                );
            }
            Compare { ops, comparators, .. } => {
                self.require(!comparators.is_empty(), "Compare with no comparators");
                self.require(
                    ops.len() == comparators.len(),
                    "Compare has a different number of comparators and operands",
                );
            }
            _ => {}
        }
        node.kind.walk(self);
    }

    fn handler(&mut self, node: &'a Handler<'a>) {
        let HandlerKind::ExceptHandler { name, body, .. } = node.kind;
        self.place(node.span);
        self.name(name.unwrap_or_default());
        self.filled(body, "body", "ExceptHandler");
        node.kind.walk(self);
    }

    fn pattern(&mut self, node: &'a Pattern<'a>) {
        use PatternKind::*;
        self.place(node.span);
        match node.kind {
            MatchValue { value } => self.matched_value(value),
            MatchSingleton { value } => {
                self.require(
                    matches!(value, Literal::None | Literal::Bool(_)),
                    "MatchSingleton can only contain None, True and False",
                );
            }
            MatchMapping { keys, patterns, rest } => {
                self.require(
                    keys.len() == patterns.len(),
                    "MatchMapping doesn't have the same number of keys as patterns",
                );
                self.capture(rest);
                let is_singleton = |key: &&Expr<'_>| {
                    matches!(
                        key.kind,
                        ExprKind::Constant { value: Literal::None | Literal::Bool(_), .. }
                    )
                };
                keys.iter()
                    .filter(|key| !is_singleton(key))
                    .for_each(|key| self.matched_value(key));
                self.no_stars(patterns);
            }
            MatchClass { cls, patterns, kwd_attrs, kwd_patterns } => {
                let message =
                    "MatchClass doesn't have the same number of keyword attributes as patterns";
                self.require(kwd_attrs.len() == kwd_patterns.len(), message);
                let owner = |node: &Child<'a>| {
                    if let ExprKind::Attribute { value, .. } = node.kind {
                        Some(value)
                    } else {
                        None
                    }
                };
                let root = std::iter::successors(Some(cls), owner).last().and_then(Expr::as_name);
                self.require(
                    root.is_some(),
                    "MatchClass cls field can only contain Name or Attribute nodes.",
                );
                kwd_attrs.iter().for_each(|name| self.name(name));
                self.no_stars(patterns);
                self.no_stars(kwd_patterns);
            }
            MatchStar { name } => self.capture(name),
            MatchAs { pattern, name } => {
                self.capture(name);
                self.require(
                    pattern.is_none() || name.is_some(),
                    "MatchAs must specify a target name if a pattern is given",
                );
                pattern.inspect(|&inner| self.no_stars(std::slice::from_ref(inner)));
            }
            MatchOr { patterns } => {
                self.require(patterns.len() > 1, "MatchOr requires at least 2 patterns");
                self.no_stars(patterns);
            }
            MatchSequence { .. } => {}
        }
        node.kind.walk(self);
    }

    fn type_param(&mut self, node: &'a TypeParam<'a>) {
        self.place(node.span);
        self.name(node.name_and_default().0);
        node.kind.walk(self);
    }
}

impl Checker {
    fn matched_value(&mut self, value: &Expr<'_>) {
        use ExprKind::{Attribute, Constant, JoinedStr, TemplateStr};
        use Literal::{BigInt, Bytes, Complex, Float, Int, Str};
        match value.kind {
            Constant { value, .. } => self.require(
                matches!(value, Int(_) | BigInt(_) | Float(_) | Complex(..) | Str(_) | Bytes(_)),
                "unexpected constant inside of a literal pattern",
            ),
            // `codegen` refuses the strings, with a place.
            Attribute { .. } | JoinedStr { .. } | TemplateStr { .. } => {}
            _ => self.require(
                crate::codegen::signed_literal(value).is_some(),
                "patterns may only match literals and attribute lookups",
            ),
        }
    }

    fn no_stars(&mut self, patterns: Patterns<'_>) {
        let has_star =
            patterns.iter().any(|pattern| matches!(pattern.kind, PatternKind::MatchStar { .. }));
        self.require(!has_star, "can't use MatchStar here");
    }
}
