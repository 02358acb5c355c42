//! The tree as untyped data, from which the `_ast` module makes its classes and objects, and into
//! which it reads them back.

use bumpalo::Bump;
use taipan_bytecode::Location;
use taipan_text::Text;

use super::Literal;

/// One of the types of Python's grammar, such as `expr`.
pub struct Family {
    pub name: &'static str,
    /// A record has one form, with the family's own name.
    pub forms: &'static [Form],
    pub is_located: bool,
}

impl Family {
    pub(super) fn named(name: &str) -> &'static Family {
        super::FAMILIES.iter().find(|family| family.name == name).expect("nodes have a family")
    }
}

pub struct Form {
    pub name: &'static str,
    pub fields: &'static [(&'static str, FieldType)],
}

#[derive(Clone, Copy)]
pub struct FieldType {
    /// A family, or `identifier`, `string`, `int` or `constant`.
    pub name: &'static str,
    pub is_list: bool,
    /// Of the field, or of each item if it is a list.
    pub is_optional: bool,
}

impl FieldType {
    pub(super) const fn named(name: &'static str) -> FieldType {
        FieldType { name, is_list: false, is_optional: false }
    }
}

/// The contents of a field.
pub enum Item<'a> {
    Absent,
    Literal(Literal<'a>),
    List(Vec<Item<'a>>),
    Node(Node<'a>),
}

impl Item<'_> {
    /// The class of a node of this family. Empty for an item that is not a node.
    pub(super) fn form_name(&self, family: &str) -> &'static str {
        if let Item::Node(node) = self { Family::named(family).forms[node.form].name } else { "" }
    }
}

pub struct Node<'a> {
    /// An index into the forms of the field's family.
    pub form: usize,
    pub fields: Vec<Item<'a>>,
    pub span: Location,
}

impl Drop for Node<'_> {
    fn drop(&mut self) {
        crate::with_stack(|| self.fields.clear());
    }
}

pub trait Reflect<'a>: Sized {
    const TYPE: FieldType;

    fn to_item(&self) -> Item<'a>;

    /// `None` if the item is not of this type.
    fn from_item(item: &Item<'a>, arena: &'a Bump) -> Option<Self>;
}

pub(super) trait Described<'a> {
    const FAMILY: Family;
}

macro_rules! scalars {
    ($($type:ty, $name:literal, |$value:ident| $literal:expr, $pattern:pat => $converted:expr;)*) => {$(
        impl<'a> Reflect<'a> for $type {
            const TYPE: FieldType = FieldType::named($name);

            fn to_item(&self) -> Item<'a> {
                let $value = *self;
                Item::Literal($literal)
            }

            fn from_item(item: &Item<'a>, _: &'a Bump) -> Option<Self> {
                if let &Item::Literal($pattern) = item { $converted } else { None }
            }
        }
    )*};
}

scalars! {
    &'a str, "identifier", |name| Literal::Str(Text::new(name)), Literal::Str(name) => name.as_str();
    &'a Text, "string", |text| Literal::Str(text), Literal::Str(text) => Some(text);
    i32, "int", |number| Literal::Int(number.into()), Literal::Int(number) => number.try_into().ok();
    bool, "int", |flag| Literal::Int(flag.into()), Literal::Int(number) => Some(number != 0);
    Literal<'a>, "constant", |literal| literal, literal => Some(literal);
}

impl<'a, T: Reflect<'a>> Reflect<'a> for &'a T {
    const TYPE: FieldType = T::TYPE;

    fn to_item(&self) -> Item<'a> {
        crate::with_stack(|| T::to_item(self))
    }

    fn from_item(item: &Item<'a>, arena: &'a Bump) -> Option<Self> {
        Some(arena.alloc(crate::with_stack(|| T::from_item(item, arena))?))
    }
}

impl<'a, T: Reflect<'a>> Reflect<'a> for Option<T> {
    const TYPE: FieldType = FieldType { is_optional: true, ..T::TYPE };

    fn to_item(&self) -> Item<'a> {
        self.as_ref().map_or(Item::Absent, T::to_item)
    }

    fn from_item(item: &Item<'a>, arena: &'a Bump) -> Option<Self> {
        if let Item::Absent = item { Some(None) } else { T::from_item(item, arena).map(Some) }
    }
}

impl<'a, T: Reflect<'a>> Reflect<'a> for &'a [T] {
    const TYPE: FieldType = FieldType { is_list: true, ..T::TYPE };

    fn to_item(&self) -> Item<'a> {
        crate::with_stack(|| Item::List(self.iter().map(T::to_item).collect()))
    }

    fn from_item(item: &Item<'a>, arena: &'a Bump) -> Option<Self> {
        let Item::List(items) = item else { return None };
        let nodes: Option<Vec<T>> =
            crate::with_stack(|| items.iter().map(|it| T::from_item(it, arena)).collect());
        Some(arena.alloc_slice_fill_iter(nodes?))
    }
}
