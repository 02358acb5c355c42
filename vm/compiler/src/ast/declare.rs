//! The macros that declare node types, and derive their traversal and their reflection.

/// Describes a type with these forms, given patterns that match and expressions that make each.
macro_rules! reflect {
    ($type:ty, $class:literal, $is_located:expr; $($form:expr, $shape:tt { $($field:ident: $field_type:ty),* })*) => {
        impl<'a> Reflect<'a> for $type {
            const TYPE: FieldType = FieldType::named($class);

            fn to_item(&self) -> Item<'a> {
                let mut forms = 0..;
                $(if let (Some(form), reflect!(@with $shape $($field)*)) = (forms.next(), self) {
                    let fields = vec![$($field.to_item()),*];
                    return Item::Node(Node { form, fields, span: reflect!(@span self $shape) });
                })*
                unreachable!("every form was tried")
            }

            #[allow(unused_variables)]
            fn from_item(item: &Item<'a>, arena: &'a Bump) -> Option<Self> {
                let (Item::Node(node), mut forms) = (item, 0..) else { return None };
                $(if let (true, [$($field),*]) = (forms.next() == Some(node.form), &node.fields[..]) {
                    $(let $field = Reflect::from_item($field, arena)?;)*
                    return Some(reflect!(@make node $shape $($field)*));
                })*
                None
            }
        }

        impl<'a> Described<'a> for $type {
            const FAMILY: Family = Family {
                name: $class,
                is_located: $is_located,
                forms: &[$(Form { name: $form, fields: &[$((stringify!($field), <$field_type>::TYPE)),*] }),*],
            };
        }
    };
    (@with ($($path:ident)::+ $(, $span:ident)?) $($field:ident)*) => { $($path)::+ { $($field,)* .. } };
    (@span $this:ident ($($path:ident)::+)) => { Location::NONE };
    (@span $this:ident ($($path:ident)::+, $span:ident)) => { $this.$span };
    (@make $node:ident ($($path:ident)::+ $(, $span:ident)?) $($field:ident)*) => {
        $($path)::+ { $($field,)* $($span: $node.span)? }
    };
}

/// Nodes with several forms.
macro_rules! choices {
    ($($name:ident $class:literal { $($variant:ident { $($field:ident: $type:ty),* })* })*) => {$(
        #[derive(Clone, Copy)]
        pub enum $name<'a> {
            $($variant { $($field: $type),* },)*
        }

        impl $name<'_> {
            pub fn class_name(&self) -> &'static str {
                match self {
                    $($name::$variant { .. } => stringify!($variant),)*
                }
            }
        }

        impl<'a> Walk<'a> for $name<'a> {
            fn walk(&'a self, visitor: &mut impl Visitor<'a>) {
                match self {
                    $($name::$variant { $($field),* } => { $($field.walk(visitor);)* })*
                }
            }
        }

        reflect!($name<'a>, $class, false; $(stringify!($variant), ($name::$variant) { $($field: $type),* })*);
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

        impl<'a> Reflect<'a> for $name<'a> {
            const TYPE: FieldType = FieldType::named($class);

            fn to_item(&self) -> Item<'a> {
                let mut item = self.kind.to_item();
                if let Item::Node(node) = &mut item {
                    node.span = self.span;
                }
                item
            }

            fn from_item(item: &Item<'a>, arena: &'a Bump) -> Option<Self> {
                let Item::Node(node) = item else { return None };
                Some($name { kind: $kind::from_item(item, arena)?, span: node.span })
            }
        }

        impl<'a> Described<'a> for $name<'a> {
            const FAMILY: Family = Family { is_located: true, ..$kind::FAMILY };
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

        reflect!($name<'a>, $class, !stringify!($($span)?).is_empty(); $class, ($name $(, $span)?) { $($field: $type),* });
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

        reflect!($name, $class, false; $(stringify!($variant), ($name::$variant) {})*);
    )*};
}
