//! A pattern as a tree, whatever the subject's encoding.

use crate::class::{Class, Folding};

pub(crate) struct Tree {
    pub root: Vec<Node>,
    pub classes: Vec<Class>,
    pub groups: usize,
}

/// An index into [`Tree::classes`].
pub(crate) type ClassId = usize;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Anchor {
    Start,
    LineStart,
    End,
    EndOrFinalNewline,
    LineEnd,
    /// Whether a boundary is wanted.
    AsciiBoundary(bool),
    UnicodeBoundary(bool),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Greed {
    Greedy,
    Lazy,
    Possessive,
}

#[derive(Clone, Copy)]
pub(crate) struct Count {
    pub min: usize,
    /// `usize::MAX` for no limit.
    pub max: usize,
}

pub(crate) enum Node {
    Fail,
    Literal(u32),
    Class(ClassId),
    Anchor(Anchor),
    /// Group `n` starts at mark `2n` and ends at mark `2n + 1`.
    Mark(usize),
    Alternatives(Vec<Vec<Node>>),
    RepeatClass(ClassId, Count, Greed),
    Repeat(Vec<Node>, Count, Greed),
    Atomic(Vec<Node>),
    Look {
        body: Vec<Node>,
        behind: usize,
        is_negated: bool,
    },
    Backreference(usize, Folding),
    IfGroup {
        group: usize,
        then: Vec<Node>,
        otherwise: Vec<Node>,
    },
}

/// A lower bound on the characters that `nodes` consume.
pub(crate) fn min_width(nodes: &[Node]) -> usize {
    let width = |node: &Node| match node {
        Node::Literal(_) | Node::Class(_) => 1,
        Node::Alternatives(options) => options.iter().map(|it| min_width(it)).min().unwrap_or(0),
        Node::RepeatClass(_, count, _) => count.min,
        Node::Repeat(body, count, _) => min_width(body).saturating_mul(count.min),
        Node::Atomic(body) => min_width(body),
        Node::IfGroup { then, otherwise, .. } => min_width(then).min(min_width(otherwise)),
        Node::Fail
        | Node::Anchor(_)
        | Node::Mark(_)
        | Node::Look { .. }
        | Node::Backreference(..) => 0,
    };
    nodes.iter().map(width).fold(0, usize::saturating_add)
}
