//! Finds which parts of each input an expression can see, so that the rest need not be copied.
//!
//! It may err only towards more. So scopes are ignored: the uses of a lambda's parameter count as
//! uses of the input with the same name.

use rustc_hash::FxHashMap;

use super::only_expressions;
use crate::ast::{
    Child, CompareOperator, Context, Expr, ExprKind, Generators, Literal, Name, UnaryOperator,
    Visitor, Walk,
};

/// A value is needed whole once it is read in more ways than this, or this far down.
const MOST_STEPS: usize = 64;
const DEEPEST: usize = 16;
/// These see a frame's locals without naming them.
const REFLECTIVE: [&str; 4] = ["eval", "exec", "locals", "vars"];

/// All the ways in which a value is looked into. With none, it is needed whole.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parts(pub Vec<(Step, Parts)>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Attribute(String),
    /// `value[key]` or `value.get(key)`.
    Key(String),
    Index(i64),
    /// A comprehension takes its items.
    Each,
}

#[derive(Default)]
struct Node {
    depth: usize,
    is_whole: bool,
    steps: Vec<(Step, usize)>,
}

struct Finder<'a, 'b> {
    nodes: Vec<Node>,
    /// The node of each input, and of each variable that stands for the items of another node.
    names: FxHashMap<Name<'a>, usize>,
    stores: &'b FxHashMap<Name<'a>, usize>,
}

/// `stores` says how often each name is bound in the expression.
pub(super) fn of_inputs<'a>(
    body: Child<'a>,
    inputs: &[Name<'a>],
    stores: &FxHashMap<Name<'a>, usize>,
) -> Vec<Parts> {
    let is_whole = inputs.iter().any(|name| REFLECTIVE.contains(name));
    let nodes = inputs.iter().map(|_| Node { is_whole, ..Node::default() }).collect();
    let mut finder = Finder { nodes, names: inputs.iter().copied().zip(0..).collect(), stores };
    body.walk(&mut finder);
    (0..inputs.len()).map(|node| finder.parts(node)).collect()
}

fn constant_step(key: &Expr<'_>) -> Option<Step> {
    match key.kind {
        ExprKind::Constant { value: Literal::Str(text), .. } => {
            Some(Step::Key(text.as_str()?.into()))
        }
        ExprKind::Constant { value: Literal::Int(index), .. } => Some(Step::Index(index)),
        ExprKind::UnaryOp { op: UnaryOperator::USub, operand } => match operand.kind {
            ExprKind::Constant { value: Literal::Int(index), .. } => Some(Step::Index(-index)),
            _ => None,
        },
        _ => None,
    }
}

impl<'a> Finder<'a, '_> {
    fn parts(&self, node: usize) -> Parts {
        let Node { is_whole, steps, .. } = &self.nodes[node];
        let steps = steps.iter().filter(|_| !is_whole);
        Parts(steps.map(|(step, next)| (step.clone(), self.parts(*next))).collect())
    }

    /// The node that `step` leads to from the value of `from`, if that is part of an input.
    fn step(&mut self, from: Child<'a>, step: Step) -> Option<usize> {
        let (from, next) = (crate::with_stack(|| self.reach(from))?, self.nodes.len());
        let Node { depth, is_whole, steps } = &mut self.nodes[from];
        if let Some((_, known)) = steps.iter().find(|(known, _)| *known == step) {
            return Some(*known);
        }
        *is_whole |= steps.len() == MOST_STEPS || *depth == DEEPEST;
        if *is_whole {
            return None;
        }
        steps.push((step, next));
        let depth = *depth + 1;
        self.nodes.push(Node { depth, ..Node::default() });
        Some(next)
    }

    /// Visits an expression, and gives its own node without taking it to be needed whole.
    fn reach(&mut self, node: Child<'a>) -> Option<usize> {
        match node.kind {
            ExprKind::Name { id, ctx: Context::Load } => return self.names.get(id).copied(),
            ExprKind::Attribute { value, attr, ctx: Context::Load } => {
                return self.step(value, Step::Attribute(attr.into()));
            }
            ExprKind::Subscript { value, slice, ctx: Context::Load }
                if let Some(step) = constant_step(slice) =>
            {
                return self.step(value, step);
            }
            ExprKind::Call { func, args: [key, default @ ..], keywords: [] }
                if let ExprKind::Attribute { value, attr: "get", .. } = func.kind
                    && let Some(step @ Step::Key(_)) = constant_step(key) =>
            {
                default.walk(self);
                return self.step(value, step);
            }
            ExprKind::Compare {
                left,
                ops: [CompareOperator::Is | CompareOperator::IsNot],
                comparators: [Expr { kind: ExprKind::Constant { value: Literal::None, .. }, .. }],
            } => _ = crate::with_stack(|| self.reach(left)),
            ExprKind::ListComp { elt, generators }
            | ExprKind::SetComp { elt, generators }
            | ExprKind::GeneratorExp { elt, generators } => {
                self.clauses(generators);
                elt.walk(self);
            }
            ExprKind::DictComp { key, value, generators } => {
                self.clauses(generators);
                key.walk(self);
                value.walk(self);
            }
            _ => node.kind.walk(self),
        }
        None
    }

    fn clauses(&mut self, generators: Generators<'a>) {
        for clause in generators {
            let is_only_ours =
                |name: &Name<'a>| self.stores[name] == 1 && !self.names.contains_key(name);
            match clause.target.as_name().filter(is_only_ours) {
                Some(name) => {
                    let items = self.step(clause.iter, Step::Each);
                    self.names.extend(items.map(|items| (name, items)));
                }
                None => {
                    clause.iter.walk(self);
                    clause.target.walk(self);
                }
            }
            clause.ifs.walk(self);
        }
    }
}

impl<'a> Visitor<'a> for Finder<'a, '_> {
    fn expression(&mut self, node: &'a Expr<'a>) {
        if let Some(used) = self.reach(node) {
            self.nodes[used].is_whole = true;
        }
    }

    only_expressions!('a);
}
