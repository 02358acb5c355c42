//! What a class of `ctypes` says about its instances, and the base of the metaclasses.

use std::cell::{Cell, OnceCell, RefCell};

use taipan_builtins::buffer::{Buffer, View, WritableBuffer, request};
use taipan_object::prelude::*;

use crate::data::Data;
use crate::field::CField;
use crate::function::Prototype;
use crate::raw::{AbiType, Region};
use crate::scalar::{Scalar, Sort};
use crate::{argument, array, grant, library, record, scalar};

pub static METACLASS: ClassDef = ClassDef::new("_ctypes.CType_Type")
    .doc("The base of the metaclasses of C types.")
    .bases(&[Builtin::Type.id()])
    .subclassable();

pub const fn metaclass(name: &'static str) -> ClassDef {
    static BASES: [ClassId; 1] = [METACLASS.id()];
    ClassDef::new(name).bases(&BASES).subclassable()
}

static DESCRIPTION: ClassDef = ClassDef::new("_ctypes.CTypeInfo").payload::<CType>();

/// Kept in the namespace of its class, as `__ctype_info__`.
#[derive(Payload)]
#[payload(DESCRIPTION)]
pub struct CType {
    pub class: Ref<Class>,
    pub kind: Kind,
    pub size: Cell<usize>,
    pub align: Cell<usize>,
    /// That of the innermost items, in the notation of `struct`.
    pub format: RefCell<String>,
    pub has_pointers: Cell<bool>,
    /// Whether anything has come to rely on the size.
    pub is_final: Cell<bool>,
    pub pointer_type: Field,
    pub array_types: array::Cache,
    abi: Untraced<OnceCell<AbiType>>,
}

pub type Type = Ref<Native<CType>>;

#[derive(Trace)]
pub enum Kind {
    /// Reading a plain one gives a Python value, and reading one of a subclass gives an instance.
    Simple {
        scalar: Untraced<Scalar>,
        is_plain: bool,
    },
    Array {
        item: Type,
        len: usize,
    },
    Pointer {
        target: Field<Type>,
    },
    /// A structure or a union, with the fields of its bases first.
    Record {
        fields: RefCell<Vec<Ref<Native<CField>>>>,
    },
    Function(Prototype),
}

struct Key(Ref<Str>);

#[inline]
fn key(vm: &Vm) -> &Str {
    &vm.state_or_else(|| Key(vm.intern("__ctype_info__"))).0
}

impl CType {
    pub fn new(class: &Class, kind: Kind, size: usize, align: usize, format: String) -> CType {
        let has_pointers = match &kind {
            Kind::Simple { scalar, .. } => scalar.is_pointer(),
            Kind::Array { item, .. } => item.has_pointers.get(),
            Kind::Record { .. } => false,
            Kind::Pointer { .. } | Kind::Function(_) => true,
        };
        CType {
            class: class.to_ref(),
            kind,
            size: size.into(),
            align: align.into(),
            format: format.into(),
            has_pointers: has_pointers.into(),
            is_final: false.into(),
            pointer_type: Field::empty(),
            array_types: array::Cache::default(),
            abi: Untraced(OnceCell::new()),
        }
    }

    pub fn of_address(class: &Class, kind: Kind, format: &str) -> CType {
        CType::new(class, kind, size_of::<usize>(), align_of::<usize>(), format.to_owned())
    }

    pub fn install(self, vm: &Vm) -> PyResult<Type> {
        let class = self.class.clone();
        if class.definition().is_some() {
            return Err(vm.type_error(format!("cannot initialize the immutable type '{class}'")));
        }
        if CType::of(vm, &class).is_some() {
            return Err(vm.system_error(format!("StgInfo of '{class}' is already initialized.")));
        }
        let ctype = vm.new_native(self);
        class.set_own(key(vm), Some(ctype.to_value()));
        Ok(ctype)
    }

    /// `None` for an abstract class, or one that has nothing to do with `ctypes`.
    #[inline]
    pub fn of(vm: &Vm, class: &Class) -> Option<Type> {
        let found: Type = class.lookup_interned(key(vm))?.into_ref().ok()?;
        found.class.is(class).then_some(found)
    }

    pub fn find(vm: &Vm, class: &Value) -> Option<Type> {
        CType::of(vm, class.downcast()?)
    }

    #[inline]
    pub fn concrete(vm: &Vm, class: &Class) -> PyResult<Type> {
        CType::of(vm, class).ok_or_else(|| vm.type_error("abstract class"))
    }

    pub fn stored(vm: &Vm, class: &Class) -> PyResult<Type> {
        CType::of(vm, class).ok_or_else(|| {
            vm.type_error(format!("{} must have storage info", vm.describe(&class.to_value())))
        })
    }

    #[inline]
    pub fn scalar(&self) -> Option<Scalar> {
        if let Kind::Simple { scalar, .. } = &self.kind { Some(**scalar) } else { None }
    }

    #[inline]
    pub fn plain_scalar(&self) -> Option<Scalar> {
        if let Kind::Simple { scalar, is_plain: true } = &self.kind { Some(**scalar) } else { None }
    }

    /// What an array holds, or a pointer leads to.
    #[inline]
    pub fn item(&self) -> Option<Type> {
        match &self.kind {
            Kind::Array { item, .. } => Some(item.clone()),
            Kind::Pointer { target } => target.get(),
            _ => None,
        }
    }

    /// The size of a `char` or a `wchar_t`, if it is one.
    pub fn character_width(&self) -> Option<usize> {
        self.scalar().filter(|it| matches!(it.sort, Sort::Char | Sort::WideChar)).map(Scalar::size)
    }

    /// The lengths of nested arrays, and the size of the innermost items.
    pub fn shape(&self) -> (Vec<usize>, usize) {
        let (mut lengths, mut innermost) = (Vec::new(), self);
        while let Kind::Array { item, len } = &innermost.kind {
            lengths.push(*len);
            innermost = item;
        }
        (lengths, innermost.size.get())
    }

    /// How it is passed. An array is passed as its address.
    #[inline]
    pub fn abi(&self, vm: &Vm) -> PyResult<AbiType> {
        match (&self.kind, self.abi.get()) {
            (Kind::Simple { scalar, .. }, _) => Ok(AbiType::of_scalar(**scalar)),
            (Kind::Record { .. }, Some(known)) => Ok(known.clone()),
            (Kind::Record { .. }, None) => {
                record::abi(vm, self).map(|made| self.abi.get_or_init(|| made).clone())
            }
            _ => Ok(AbiType::of_scalar(Scalar::ADDRESS)),
        }
    }
}

/// The namespace among the arguments of a metaclass's `__init__`.
pub fn namespace<'a>(vm: &Vm, args: Args<'a>) -> PyResult<&'a Dict> {
    let namespace = args.positional().get(2).and_then(Value::downcast);
    namespace.ok_or_else(|| vm.type_error("expected a name, a tuple of bases and a dict"))
}

fn checked_offset(vm: &Vm, ctype: &CType, len: usize, offset: isize) -> PyResult<usize> {
    let offset =
        usize::try_from(offset).map_err(|_| vm.value_error("offset cannot be negative"))?;
    let needed = offset + ctype.size.get();
    if needed > len {
        let message = format!("Buffer size too small ({len} instead of at least {needed} bytes)");
        return Err(vm.value_error(message));
    }
    Ok(offset)
}

/// What every metaclass has.
#[natives("CType_Type")]
pub mod common {
    /// Return an instance that uses the memory at an address.
    #[method]
    fn from_address(vm: &Vm, class: &Class, value: &Value) -> PyResult {
        if value.as_int().is_none() {
            return Err(vm.type_error("integer expected"));
        }
        vm.audit("ctypes.cdata", || (value,))?;
        Data::at(vm, &CType::concrete(vm, class)?, scalar::wrapped(vm, value)? as usize)
    }

    /// Return an instance that shares the memory of a writable buffer.
    #[method]
    fn from_buffer(vm: &Vm, class: &Class, obj: &Value, #[default(0)] offset: isize) -> PyResult {
        let (ctype, grant) = (CType::concrete(vm, class)?, grant(vm)?);
        let view = View::find(vm, obj, request::ANY)?.ok_or_else(|| {
            let found = vm.type_name(obj);
            vm.type_error(format!("memoryview: a bytes-like object is required, not '{found}'"))
        })?;
        let fault = if view.is_read_only { "writable" } else { "C contiguous" };
        let view = view.into_value(vm);
        let buffer = WritableBuffer::find(vm, &view)?
            .ok_or_else(|| vm.type_error(format!("underlying buffer is not {fault}")))?;
        let whole = Region::of_buffer(vm, grant, buffer)?;
        let offset = checked_offset(vm, &ctype, whole.len(), offset)?;
        vm.audit("ctypes.cdata/buffer", || (whole.address(grant), whole.len(), offset))?;
        let data = Data::over(vm, &ctype, whole.part(vm, offset, ctype.size.get())?, None)?;
        data.keep(vm, -1, view)?;
        Ok(data.into())
    }

    /// Return an instance with a copy of a buffer's bytes.
    #[method]
    fn from_buffer_copy(
        vm: &Vm,
        class: &Class,
        buffer: Buffer,
        #[default(0)] offset: isize,
    ) -> PyResult {
        let ctype = CType::concrete(vm, class)?;
        let offset = checked_offset(vm, &ctype, buffer.len(), offset)?;
        vm.audit("ctypes.cdata/buffer", || (buffer.bytes().as_ptr().addr(), buffer.len(), offset))?;
        let data = Data::new(vm, &ctype)?;
        let (region, bytes) = (data.region(), buffer.bytes());
        region.write(vm, 0, &bytes[offset..][..region.len().min(bytes.len() - offset)])?;
        Ok(data.into())
    }

    /// Return the variable that a library exports under a name.
    #[method]
    fn in_dll(vm: &Vm, class: &Class, dll: &Value, name: &Str) -> PyResult {
        let address = library::find_export(vm, dll, &name.to_value(), library::Export::Variable)?;
        Data::at(vm, &CType::concrete(vm, class)?, address)
    }

    /// Turn a value into an argument for a parameter of this type.
    #[method]
    fn from_param(vm: &Vm, class: &Class, value: &Value) -> PyResult {
        Ok(argument::adapt(vm, &*CType::concrete(vm, class)?, value)?.into_value(vm))
    }

    #[method(alias = "__rmul__", role = Sequence)]
    fn __mul__(vm: &Vm, class: &Class, len: &Value) -> PyResult {
        if !vm.has_index(len) {
            let found = vm.type_name(len);
            return Err(
                vm.type_error(format!("can't multiply sequence by non-int of type '{found}'"))
            );
        }
        array::type_of(vm, class, vm.to_index(len, Builtin::OverflowError)?)
    }

    /// The type of a pointer to this one.
    #[getter]
    fn __pointer_type__(vm: &Vm, class: &Class) -> PyResult {
        CType::stored(vm, class)?.pointer_type.get().ok_or_else(|| {
            let shown = vm.describe(&class.to_value());
            vm.attribute_error(format!("{shown} has no attribute '__pointer_type__'"))
        })
    }

    #[setter(name = "__pointer_type__")]
    fn set_pointer_type(vm: &Vm, class: &Class, value: Option<&Value>) -> PyResult<()> {
        CType::stored(vm, class)?.pointer_type.replace(value.cloned());
        Ok(())
    }
}
