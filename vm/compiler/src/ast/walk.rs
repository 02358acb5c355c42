//! Traversal in field order.

use taipan_text::Text;

use super::{Expr, Handler, Literal, Pattern, Stmt, TypeParam};

/// A pass over the tree. To descend, a method walks the node's `kind`.
pub(crate) trait Visitor<'a> {
    fn statement(&mut self, node: &'a Stmt<'a>);
    fn expression(&mut self, node: &'a Expr<'a>);
    fn handler(&mut self, node: &'a Handler<'a>);
    fn pattern(&mut self, node: &'a Pattern<'a>);
    fn type_param(&mut self, node: &'a TypeParam<'a>);
}

pub(crate) trait Walk<'a> {
    /// Shows the visitor the outermost located nodes in `self`.
    fn walk(&'a self, _visitor: &mut impl Visitor<'a>) {}
}

macro_rules! visited {
    ($($node:ident $method:ident,)*) => {$(
        impl<'a> Walk<'a> for $node<'a> {
            fn walk(&'a self, visitor: &mut impl Visitor<'a>) {
                crate::with_stack(|| visitor.$method(self));
            }
        }
    )*};
}

visited!(Stmt statement, Expr expression, Handler handler, Pattern pattern, TypeParam type_param,);

impl Walk<'_> for str {}
impl Walk<'_> for Text {}
impl Walk<'_> for bool {}
impl Walk<'_> for i32 {}
impl Walk<'_> for Literal<'_> {}

impl<'a, T: Walk<'a> + ?Sized> Walk<'a> for &'a T {
    fn walk(&'a self, visitor: &mut impl Visitor<'a>) {
        T::walk(self, visitor);
    }
}

impl<'a, T: Walk<'a>> Walk<'a> for [T] {
    fn walk(&'a self, visitor: &mut impl Visitor<'a>) {
        self.iter().for_each(|node| node.walk(visitor));
    }
}

impl<'a, T: Walk<'a>> Walk<'a> for Option<T> {
    fn walk(&'a self, visitor: &mut impl Visitor<'a>) {
        self.as_slice().walk(visitor);
    }
}
