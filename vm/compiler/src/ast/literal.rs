//! The values of `Constant` nodes.

use bumpalo::Bump;
use dashu_int::IBig;
use taipan_bytecode::Constant;
use taipan_text::Text;

/// A [`Constant`] that needs no destructor, so that it can live in the arena.
#[derive(Clone, Copy)]
pub enum Literal<'a> {
    None,
    Ellipsis,
    Bool(bool),
    Int(i64),
    /// In two's complement, low byte first.
    BigInt(&'a [u8]),
    Float(f64),
    Complex(f64, f64),
    Str(&'a Text),
    Bytes(&'a [u8]),
    Tuple(&'a [Literal<'a>]),
    FrozenSet(&'a [Literal<'a>]),
}

impl<'a> Literal<'a> {
    pub fn text(arena: &'a Bump, text: &Text) -> Self {
        Literal::Str(Text::from_trusted_bytes(arena.alloc_slice_copy(text.as_bytes())))
    }

    pub fn big_int(arena: &'a Bump, value: &IBig) -> Self {
        Literal::BigInt(arena.alloc_slice_copy(&value.to_le_bytes()))
    }

    /// `None` if the constant is not a number.
    pub fn number(arena: &'a Bump, constant: &Constant) -> Option<Self> {
        match *constant {
            Constant::Int(ref value) => Some(Literal::big_int(arena, value)),
            Constant::Float(value) => Some(Literal::Float(value)),
            Constant::Complex(real, imaginary) => Some(Literal::Complex(real, imaginary)),
            _ => None,
        }
    }

    pub fn to_constant(self) -> Constant {
        let each = |items: &[Literal<'_>]| items.iter().map(|item| item.to_constant()).collect();
        match self {
            Literal::None => Constant::None,
            Literal::Ellipsis => Constant::Ellipsis,
            Literal::Bool(value) => Constant::Bool(value),
            Literal::Int(value) => Constant::Int(value.into()),
            Literal::BigInt(bytes) => Constant::Int(IBig::from_le_bytes(bytes)),
            Literal::Float(value) => Constant::Float(value),
            Literal::Complex(real, imaginary) => Constant::Complex(real, imaginary),
            Literal::Str(text) => Constant::Str(text.to_owned()),
            Literal::Bytes(bytes) => Constant::Bytes(bytes.to_vec()),
            Literal::Tuple(items) => Constant::Tuple(each(items)),
            Literal::FrozenSet(items) => Constant::FrozenSet(each(items)),
        }
    }

    pub fn type_name(self) -> &'static str {
        match self {
            Literal::None => "NoneType",
            Literal::Ellipsis => "ellipsis",
            Literal::Bool(_) => "bool",
            Literal::Int(_) | Literal::BigInt(_) => "int",
            Literal::Float(_) => "float",
            Literal::Complex(..) => "complex",
            Literal::Str(_) => "str",
            Literal::Bytes(_) => "bytes",
            Literal::Tuple(_) => "tuple",
            Literal::FrozenSet(_) => "frozenset",
        }
    }
}
