//! Converts the cases of a `match` statement.

use ruff_python_ast as ruff;

use super::Converter;
use crate::ast::{Literal, MatchCase, Pattern, PatternKind};

impl<'a> Converter<'a, '_> {
    pub(super) fn case(&mut self, node: &ruff::MatchCase) -> MatchCase<'a> {
        MatchCase {
            pattern: self.arena.alloc(self.pattern(&node.pattern)),
            guard: self.optional(&node.guard),
            body: self.body(&node.body),
        }
    }

    fn pattern(&mut self, node: &ruff::Pattern) -> Pattern<'a> {
        Pattern { kind: crate::with_stack(|| self.pattern_kind(node)), span: self.span(node) }
    }

    fn pattern_kind(&mut self, node: &ruff::Pattern) -> PatternKind<'a> {
        use PatternKind::*;
        use ruff::Pattern as Ruff;
        match node {
            Ruff::MatchValue(node) => MatchValue { value: self.child(&node.value) },
            Ruff::MatchSingleton(node) => MatchSingleton {
                value: match node.value {
                    ruff::Singleton::None => Literal::None,
                    ruff::Singleton::True => Literal::Bool(true),
                    ruff::Singleton::False => Literal::Bool(false),
                },
            },
            Ruff::MatchSequence(node) => {
                MatchSequence { patterns: self.each(&node.patterns, Self::pattern) }
            }
            Ruff::MatchMapping(node) => MatchMapping {
                keys: self.expressions(&node.keys),
                patterns: self.each(&node.patterns, Self::pattern),
                rest: self.optional_name(&node.rest),
            },
            Ruff::MatchClass(node) => {
                let keywords = &node.arguments.keywords;
                MatchClass {
                    cls: self.child(&node.cls),
                    patterns: self.each(&node.arguments.patterns, Self::pattern),
                    kwd_attrs: self.each(keywords, |this, keyword| this.name(&keyword.attr)),
                    kwd_patterns: self
                        .each(keywords, |this, keyword| this.pattern(&keyword.pattern)),
                }
            }
            Ruff::MatchStar(node) => MatchStar { name: self.optional_name(&node.name) },
            Ruff::MatchAs(node) => MatchAs {
                pattern: node.pattern.as_ref().map(|inner| &*self.arena.alloc(self.pattern(inner))),
                name: self.optional_name(&node.name),
            },
            Ruff::MatchOr(node) => MatchOr { patterns: self.each(&node.patterns, Self::pattern) },
        }
    }
}
