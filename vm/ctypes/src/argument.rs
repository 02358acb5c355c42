//! Turns Python values into the arguments of C functions.

use taipan_object::prelude::*;

use crate::ctype::{CType, Kind};
use crate::data::{Data, This, type_of};
use crate::raw::Scratch;
use crate::scalar::{Scalar, Sort};
use crate::slot::restate;
use crate::text;

pub static ARGUMENT_ERROR: ClassDef = ClassDef::new("ctypes.ArgumentError")
    .doc("A foreign function was given a value that cannot be passed.")
    .bases(&[Builtin::Exception.id()])
    .subclassable();

static ARGUMENT: ClassDef = ClassDef::new("_ctypes.CArgObject")
    .doc("A value that is ready to be passed to a foreign function.")
    .payload::<Argument>()
    .members(&[methods::MEMBERS]);

/// A scalar that is ready to be passed.
#[derive(Clone, Payload)]
#[payload(ARGUMENT)]
pub struct Argument {
    scalar: std::cell::Cell<Scalar>,
    /// Not a [`Scratch`], since an object is less aligned than that.
    bytes: [u8; 32],
    /// What it points into.
    pub kept: Option<Value>,
}

impl Argument {
    #[inline]
    fn new(scalar: Scalar, bytes: Scratch, kept: Option<Value>) -> Argument {
        Argument { scalar: scalar.into(), bytes: bytes.0, kept }
    }

    #[inline]
    fn encode(vm: &Vm, scalar: Scalar, value: &Value) -> PyResult<Argument> {
        scalar.encode(vm, value).map(|(bytes, kept)| Argument::new(scalar, bytes, kept))
    }

    fn address(address: usize, kept: &This) -> Argument {
        Argument::new(Scalar::ADDRESS, Scratch::of_word(address as u64), Some(kept.to_value()))
    }

    #[inline]
    pub fn scalar(&self) -> Scalar {
        self.scalar.get()
    }

    #[inline]
    pub fn bytes(&self) -> Scratch {
        Scratch(self.bytes)
    }

    /// The instance that `byref` was given.
    fn referent(&self) -> Option<&This> {
        self.kept.as_ref().filter(|_| self.scalar().sort == Sort::Address)?.payload()
    }
}

/// What `from_param` returns, with no object made for it yet.
pub enum Adapted {
    Value(Value),
    Ready(Argument),
}

impl Adapted {
    pub fn into_value(self, vm: &Vm) -> Value {
        match self {
            Adapted::Value(value) => value,
            Adapted::Ready(argument) => vm.new_native(argument).into(),
        }
    }
}

/// `from_param`.
#[inline]
pub fn adapt(vm: &Vm, ctype: &CType, value: &Value) -> PyResult<Adapted> {
    match ctype.scalar() {
        Some(scalar) if !scalar.is_pointer() && value.header().is_none() => {
            Argument::encode(vm, scalar, value).map(Adapted::Ready)
        }
        _ => adapt_object(vm, ctype, value),
    }
}

fn adapt_object(vm: &Vm, ctype: &CType, value: &Value) -> PyResult<Adapted> {
    let class = &ctype.class;
    let found = match (&ctype.kind, ctype.scalar()) {
        (_, Some(scalar)) if scalar.is_pointer() && scalar.sort != Sort::Object => {
            adapt_to_address(vm, scalar.sort, value)?
        }
        (Kind::Pointer { .. }, _) => adapt_to_pointer(vm, ctype, value)?,
        _ => None,
    };
    if let Some(adapted) = found {
        return Ok(adapted);
    }
    if vm.is_instance(value, class.as_value())? {
        return Ok(Adapted::Value(value.clone()));
    }
    let name = || vm.type_name(value);
    let uninterpreted = |target| {
        vm.type_error(format!("'{}' object cannot be interpreted as ctypes.{target}", name()))
    };
    let refusal = match ctype.scalar().map(|scalar| (scalar, scalar.sort)) {
        Some((_, Sort::Address)) => uninterpreted("c_void_p"),
        Some((_, Sort::String)) => uninterpreted("c_char_p"),
        Some((_, Sort::WideString)) => uninterpreted("c_wchar_p"),
        Some((scalar, _)) => match Argument::encode(vm, scalar, value) {
            Ok(argument) => return Ok(Adapted::Ready(argument)),
            Err(raised) => raised,
        },
        None => match value.payload::<Argument>() {
            Some(argument) => return adapt_reference(vm, ctype, argument),
            None => vm.type_error(format!("expected {class} instance instead of {}", name())),
        },
    };
    let refusal = vm.catch_only(refusal, Builtin::Exception)?;
    let stand_in = stand_in(vm, value)?.ok_or_else(|| vm.rethrow(refusal))?;
    vm.descend()?;
    // Not a tail call, so that an object which stands in for itself runs out of stack.
    std::hint::black_box(adapt(vm, ctype, &stand_in))
}

fn stand_in(vm: &Vm, value: &Value) -> PyResult<Option<Value>> {
    vm.find_attr(value, "_as_parameter_")
}

fn adapt_reference(vm: &Vm, ctype: &CType, argument: &Native<Argument>) -> PyResult<Adapted> {
    let referent = argument.referent().map(This::to_value);
    if let (Some(referent), Some(item)) = (&referent, ctype.item())
        && vm.is_instance(referent, item.class.as_value())?
    {
        return Ok(Adapted::Value(argument.to_value()));
    }
    let (class, found) = (&ctype.class, referent.map_or("???".to_owned(), |it| vm.type_name(&it)));
    Err(vm.type_error(format!("expected {class} instance instead of pointer to {found}")))
}

fn adapt_to_pointer(vm: &Vm, ctype: &CType, value: &Value) -> PyResult<Option<Adapted>> {
    if value.is_none() {
        return Ok(Some(Adapted::Value(Value::NONE)));
    }
    let target = ctype
        .item()
        .ok_or_else(|| vm.type_error("cannot convert argument: POINTER _type_ type is not set"))?;
    let Some(data) = value.payload::<Data>() else { return Ok(None) };
    if vm.is_instance(value, target.class.as_value())? {
        return Ok(Some(Adapted::Ready(Argument::address(data.address(vm)?, data))));
    }
    let fits = type_of(vm, data).item().is_some_and(|it| it.class.is_subclass_of(&target.class));
    Ok(fits.then(|| Adapted::Value(value.clone())))
}

/// For `c_void_p`, `c_char_p` and `c_wchar_p`.
fn adapt_to_address(vm: &Vm, sort: Sort, value: &Value) -> PyResult<Option<Adapted>> {
    let takes_any = sort == Sort::Address;
    let literal = match sort {
        Sort::Address if value.as_int().is_some() => Some(Scalar::ADDRESS),
        Sort::Address | Sort::String if value.downcast::<Bytes>().is_some() => Some(Scalar::STRING),
        Sort::Address | Sort::WideString if value.as_str().is_some() => Some(Scalar::WIDE_STRING),
        _ => None,
    };
    if let Some(scalar) = literal {
        return Ok(Some(Adapted::Ready(Argument::encode(vm, scalar, value)?)));
    }
    let width = if sort == Sort::String { 1 } else { text::WIDE };
    let suits = |item: &CType| takes_any || item.character_width() == Some(width);
    let fits = if let Some(data) = value.payload::<Data>() {
        let ctype = type_of(vm, data);
        match &ctype.kind {
            Kind::Simple { scalar, .. } => {
                takes_any && matches!(scalar.sort, Sort::String | Sort::WideString)
            }
            Kind::Function(_) => takes_any,
            _ => ctype.item().is_some_and(|item| suits(&item)),
        }
    } else if let Some(argument) = value.payload::<Argument>() {
        takes_any && argument.scalar().sort == Sort::Address
            || argument.referent().is_some_and(|referent| suits(&type_of(vm, referent)))
    } else {
        value.is_none()
    };
    Ok(fits.then(|| Adapted::Value(value.clone())))
}

pub enum Passed {
    Scalar(Argument),
    Record(crate::data::Instance),
}

/// Decides by the value alone how it is passed. `position` counts from 1.
#[inline]
pub fn pass(vm: &Vm, adapted: Adapted, position: usize) -> PyResult<Passed> {
    match adapted {
        Adapted::Ready(argument) => Ok(Passed::Scalar(argument)),
        Adapted::Value(value) => pass_value(vm, &value, position),
    }
}

fn pass_value(vm: &Vm, value: &Value, position: usize) -> PyResult<Passed> {
    if let Some(data) = value.payload::<Data>() {
        let ctype = type_of(vm, data);
        return Ok(Passed::Scalar(match &ctype.kind {
            Kind::Record { .. } => return Ok(Passed::Record(data.to_ref())),
            Kind::Array { .. } => Argument::address(data.address(vm)?, data),
            _ => {
                let scalar = ctype.scalar().unwrap_or(Scalar::ADDRESS);
                Argument::new(
                    scalar,
                    data.region().read(vm, 0, scalar.size())?,
                    Some(value.clone()),
                )
            }
        }));
    }
    let scalar = if let Some(number) = value.as_int() {
        if number.small().is_none() && (number.is_negative() || number.bit_length() > 64) {
            return Err(vm.overflow_error("int too long to convert"));
        }
        Scalar::INT
    } else if let Some(argument) = value.payload::<Argument>() {
        return Ok(Passed::Scalar(Argument::clone(argument)));
    } else if value.is_none() || value.downcast::<Bytes>().is_some() {
        Scalar::STRING
    } else if let Some(string) = value.as_str() {
        if string.as_bytes().contains(&0) {
            return Err(vm.value_error("embedded null character"));
        }
        Scalar::WIDE_STRING
    } else {
        let refuse = || vm.type_error(format!("Don't know how to convert parameter {position}"));
        let stand_in = stand_in(vm, value)?.ok_or_else(refuse)?;
        vm.descend()?;
        return std::hint::black_box(pass_value(vm, &stand_in, position));
    };
    Argument::encode(vm, scalar, value).map(Passed::Scalar)
}

#[cold]
pub fn blame(vm: &Vm, raised: Raised, position: usize) -> Raised {
    restate(vm, raised, ARGUMENT_ERROR.id(), &format!("argument {position}: "))
}

/// The first argument of a function, for a parameter of the type `c_void_p`.
pub fn to_address(vm: &Vm, value: &Value) -> PyResult<Argument> {
    let convert = || {
        let is_address =
            |data| type_of(vm, data).scalar().is_some_and(|it| it.sort == Sort::Address);
        let adapted = match adapt_to_address(vm, Sort::Address, value)? {
            None if value.payload().is_some_and(is_address) => Some(Adapted::Value(value.clone())),
            found => found,
        };
        adapted.map(|adapted| pass(vm, adapted, 1)).transpose()
    };
    if let Some(Passed::Scalar(argument)) = convert().map_err(|raised| blame(vm, raised, 1))? {
        return Ok(argument);
    }
    let stand_in = stand_in(vm, value)?.ok_or_else(|| {
        let found = vm.type_name(value);
        let message = format!("'{found}' object cannot be interpreted as ctypes.c_void_p");
        blame(vm, vm.type_error(message), 1)
    })?;
    vm.descend()?;
    std::hint::black_box(to_address(vm, &stand_in))
}

#[natives("CArgObject")]
mod methods {
    /// The object that the argument points into.
    #[getter]
    fn _obj(argument: &Native<Argument>) -> Option<Value> {
        argument.kept.clone()
    }

    #[method]
    fn __repr__(vm: &Vm, argument: &Native<Argument>) -> PyResult<String> {
        let (scalar, bytes) = (argument.scalar(), argument.bytes());
        let shown = match (scalar.sort, bytes.0[0]) {
            (Sort::Signed | Sort::Unsigned | Sort::Real, _) if scalar.size() <= 8 => {
                format!("({})", vm.repr(&scalar.decode(vm, bytes)?)?)
            }
            (Sort::Char, byte @ b' '..=b'~') if !b"\\'".contains(&byte) => {
                format!("('{}')", byte as char)
            }
            (Sort::Char, byte) => format!("('\\x{byte:02x}')"),
            (Sort::Address | Sort::String | Sort::WideString, _) => {
                format!("({:#x})", bytes.word())
            }
            _ => format!("at {:#x}", argument.to_value().id()),
        };
        Ok(format!("<cparam '{}' {shown}>", scalar.code as char))
    }
}

#[natives("_ctypes")]
pub mod functions {
    /// Return the address of an instance, in a form that is only good as an argument.
    #[function]
    fn byref(vm: &Vm, obj: &This, #[default(0)] offset: isize) -> PyResult {
        let address = obj.address(vm)?.wrapping_add_signed(offset);
        Ok(vm.new_native(Argument::address(address, obj)).into())
    }
}
