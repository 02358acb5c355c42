//! The macros that declare node types and derive their traversal.

/// Nodes with several forms.
macro_rules! choices {
    ($($name:ident $class:literal { $($variant:ident { $($field:ident: $type:ty),* })* })*) => {$(
        #[derive(Clone, Copy)]
        pub enum $name<'a> {
            $($variant { $($field: $type),* },)*
        }

        impl<'a> Walk<'a> for $name<'a> {
            fn walk(&'a self, visitor: &mut impl Visitor<'a>) {
                match self {
                    $($name::$variant { $($field),* } => { $($field.walk(visitor);)* })*
                }
            }
        }
    )*};
}

/// Nodes with several forms and a place in the source.
macro_rules! located_choices {
    ($($name:ident $kind:ident $class:literal $variants:tt)*) => {$(
        choices!($kind $class $variants);

        #[derive(Clone, Copy)]
        pub struct $name<'a> {
            pub kind: $kind<'a>,
            pub span: Location,
        }
    )*};
}

/// Nodes with one form.
macro_rules! records {
    ($($name:ident $class:literal $($span:ident)? { $($field:ident: $type:ty),* })*) => {$(
        #[derive(Clone, Copy)]
        pub struct $name<'a> {
            $(pub $field: $type,)*
            $(pub $span: Location,)?
        }

        impl<'a> Walk<'a> for $name<'a> {
            fn walk(&'a self, visitor: &mut impl Visitor<'a>) {
                $(self.$field.walk(visitor);)*
            }
        }
    )*};
}

/// Nodes with no fields.
macro_rules! markers {
    ($($name:ident $class:literal { $($variant:ident)* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($variant,)*
        }

        impl Walk<'_> for $name {}
    )*};
}
