//! Tells the `len` of `key=len` from the `id` of `id != 7`, by where each name stands.

use std::collections::BTreeSet;
use std::ptr;

use rustc_hash::{FxHashMap, FxHashSet};

use super::only_expressions;
use crate::ast::{Child, Context, Expr, ExprKind, Exprs, Keyword, Name, Operator, Visitor, Walk};

/// A use of a name where no function or class is known to belong.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Value,
    /// This attribute of it is read.
    Owner(String),
    /// It is passed to something: to the function with this name, if that is a plain name.
    Argument(Option<String>),
}

type Roles<'a> = FxHashMap<Name<'a>, BTreeSet<Role>>;

pub(super) fn of_names<'a>(body: Child<'a>) -> Roles<'a> {
    let pass = |earlier| {
        let mut finder = Finder { earlier, ..Finder::default() };
        body.walk(&mut finder);
        finder.roles
    };
    // What `for f in (min, max)` lists depends on what is done with `f`.
    pass(Some(pass(None)))
}

/// Which positional arguments of the library's functions are functions or classes.
fn takes_code(function: &str, position: usize) -> bool {
    match function {
        "map" | "filter" | "reduce" | "partial" | "defaultdict" | "starmap" | "takewhile"
        | "dropwhile" | "filterfalse" => position == 0,
        "isinstance" | "accumulate" | "groupby" => position == 1,
        "issubclass" => true,
        _ => false,
    }
}

fn takes_key_function(function: &str) -> bool {
    matches!(function, "sorted" | "sort" | "min" | "max" | "groupby" | "merge")
        || ["nlargest", "nsmallest", "bisect", "insort"].iter().any(|it| function.starts_with(it))
}

/// `type(x)` or `x.__class__`.
fn is_class(node: &Expr<'_>) -> bool {
    match node.kind {
        ExprKind::Call { func, .. } => func.as_name() == Some("type"),
        ExprKind::Attribute { attr, .. } => attr == "__class__",
        _ => false,
    }
}

#[derive(Default)]
struct Finder<'a> {
    earlier: Option<Roles<'a>>,
    /// The nodes, by address, that a parent has found to be functions or classes or to hold them.
    code: FxHashSet<*const Expr<'a>>,
    /// The role that a parent has given to a name.
    given: FxHashMap<*const Expr<'a>, Role>,
    roles: Roles<'a>,
}

impl<'a> Finder<'a> {
    fn mark(&mut self, nodes: impl IntoIterator<Item = Child<'a>>) {
        self.code.extend(nodes.into_iter().map(ptr::from_ref));
    }

    /// What a function or class is chosen from, or a tuple of them holds, is one too.
    fn mark_within(&mut self, node: Child<'a>) {
        match node.kind {
            ExprKind::IfExp { body, orelse, .. } => self.mark([body, orelse]),
            ExprKind::BinOp { left, op: Operator::BitOr, right } => self.mark([left, right]),
            ExprKind::NamedExpr { value, .. } | ExprKind::Starred { value, .. } => {
                self.mark([value])
            }
            ExprKind::BoolOp { values: items, .. }
            | ExprKind::Dict { values: items, .. }
            | ExprKind::Tuple { elts: items, .. }
            | ExprKind::List { elts: items, .. }
            | ExprKind::Set { elts: items } => self.mark(items),
            ExprKind::Subscript { value, slice, .. } => match value.as_name() {
                Some("list" | "dict" | "tuple" | "set" | "frozenset") => self.mark([value, slice]),
                Some(_) => {}
                None => self.mark([value]),
            },
            ExprKind::Call { func, args, .. } => {
                if let ExprKind::Attribute { value, attr: "get", .. } = func.kind {
                    self.mark(Some(value).filter(|it| it.as_name().is_none()));
                    self.mark(args.get(1));
                }
            }
            _ => {}
        }
    }

    /// `{int: ...}[type(x)]`.
    fn lookup(&mut self, table: Child<'a>, key: Option<Child<'a>>) {
        if let ExprKind::Dict { keys, .. } = table.kind
            && key.is_some_and(is_class)
        {
            self.mark(keys.iter().flatten().copied());
        }
    }

    fn call(&mut self, func: Child<'a>, args: Exprs<'a>, keywords: &'a [Keyword<'a>]) {
        let function = match func.kind {
            ExprKind::Attribute { value, attr, .. } => {
                self.lookup(value, args.first());
                attr
            }
            _ => func.as_name().unwrap_or_default(),
        };
        self.mark([func]);
        let positional = args.iter().enumerate().map(|(at, it)| (it, takes_code(function, at)));
        let is_key = |it: &Keyword<'_>| it.arg == Some("key") && takes_key_function(function);
        for (argument, is_code) in
            positional.chain(keywords.iter().map(|it| (it.value, is_key(it))))
        {
            self.mark(is_code.then_some(argument));
            self.given.insert(argument, Role::Argument(func.as_name().map(str::to_owned)));
        }
    }
}

impl<'a> Visitor<'a> for Finder<'a> {
    fn expression(&mut self, node: &'a Expr<'a>) {
        let (is_code, given) = (self.code.remove(&ptr::from_ref(node)), ptr::from_ref(node));
        let given = self.given.remove(&given);
        if is_code {
            self.mark_within(node);
        }
        match node.kind {
            ExprKind::Name { id, ctx: Context::Load } => {
                let role = (!is_code).then(|| given.unwrap_or(Role::Value));
                self.roles.entry(id).or_default().extend(role);
            }
            ExprKind::Attribute { value, attr, .. } => {
                self.given.insert(value, Role::Owner(attr.into()));
            }
            ExprKind::Call { func, args, keywords } => self.call(func, args, keywords),
            ExprKind::Subscript { value, slice, .. } => self.lookup(value, Some(slice)),
            ExprKind::Compare { left, comparators, .. }
                if is_class(left) || comparators.iter().any(is_class) =>
            {
                self.mark(comparators.iter().chain([left]));
            }
            ExprKind::ListComp { generators, .. }
            | ExprKind::SetComp { generators, .. }
            | ExprKind::DictComp { generators, .. }
            | ExprKind::GeneratorExp { generators, .. } => {
                for clause in generators.iter().filter(|it| it.iter.as_name().is_none()) {
                    let target = clause.target.as_name().zip(self.earlier.as_ref());
                    let uses = target.and_then(|(name, earlier)| earlier.get(name));
                    self.mark(uses.is_some_and(BTreeSet::is_empty).then_some(clause.iter));
                }
            }
            _ => {}
        }
        node.kind.walk(self);
    }

    only_expressions!('a);
}
