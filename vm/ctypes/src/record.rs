//! `Structure` and `Union`. The library's `ctypes._layout` places their fields.

use taipan_object::prelude::*;

use crate::ctype::{self, CType, Kind, Type};
use crate::data::{self, This, type_of};
use crate::field::CField;
use crate::raw::{AbiType, Leaf, MOST_BYTES_IN_REGISTERS};
use crate::scalar::{Scalar, Sort};

pub static STRUCTURE_TYPE: ClassDef = ctype::metaclass("_ctypes.PyCStructType")
    .doc("The metaclass of structure types.")
    .members(&[ctype::common::MEMBERS, class_methods::MEMBERS]);

pub static UNION_TYPE: ClassDef = ctype::metaclass("_ctypes.UnionType")
    .doc("The metaclass of union types.")
    .members(&[ctype::common::MEMBERS, class_methods::MEMBERS]);

pub static STRUCTURE: ClassDef = data::family("_ctypes.Structure")
    .doc("The base of structure types, which list their members in `_fields_`.")
    .members(&[methods::MEMBERS]);

pub static UNION: ClassDef = data::family("_ctypes.Union")
    .doc("The base of union types, which list their members in `_fields_`.")
    .members(&[methods::MEMBERS]);

type Member = Ref<Native<CField>>;

fn fields_of(ctype: &CType) -> Vec<Member> {
    if let Kind::Record { fields } = &ctype.kind { fields.borrow().clone() } else { Vec::new() }
}

fn base_of(vm: &Vm, class: &Class) -> Option<Type> {
    CType::of(vm, &*class.base()?)
}

fn layout_number(vm: &Vm, layout: &Value, name: &str) -> PyResult<usize> {
    let number: isize = vm.to_integer(&vm.get_attr(layout, name)?, "C ssize_t")?;
    number.try_into().map_err(|_| vm.value_error(format!("{name} must be a non-negative integer")))
}

fn as_field(vm: &Vm, value: Value) -> PyResult<Member> {
    value.into_ref().map_err(|found| {
        vm.type_error(format!("fields must be of type CField, got {}", vm.type_name(&found)))
    })
}

fn define_fields(vm: &Vm, class: &Class, declared: &Value) -> PyResult<()> {
    let ctype = CType::of(vm, class);
    let Some((ctype, Kind::Record { fields: all })) = ctype.as_ref().map(|it| (it, &it.kind))
    else {
        return Err(vm.type_error("ctypes state is not initialized"));
    };
    if ctype.is_final.get() {
        return Err(vm.attribute_error("_fields_ is final"));
    }
    let (object, base) = (class.to_value(), base_of(vm, class));
    let keywords = [
        ("is_struct", vm.is_a(&object, &STRUCTURE_TYPE).into()),
        ("base", vm.value(base.as_ref().map(|base| base.class.clone()))?),
    ];
    let get_layout = vm.import_from("ctypes._layout", "get_layout")?;
    let layout =
        vm.call_with_keywords(&get_layout, &[object.clone(), declared.clone()], &keywords)?;
    let (size, align) = (layout_number(vm, &layout, "size")?, layout_number(vm, &layout, "align")?);
    let format = vm.str(&vm.get_attr(&layout, "format_spec")?)?.to_string();
    let mut fields = base.as_ref().map(|base| fields_of(base)).unwrap_or_default();
    for field in vm.to_vec(&vm.get_attr(&layout, "fields")?)? {
        let field = as_field(vm, field)?;
        field.index.set(fields.len() as isize);
        field.ctype.is_final.set(true);
        vm.set_attr(&object, &*field.name, field.as_value())?;
        fields.push(field);
    }
    if ctype.is_final.replace(true) {
        return Err(vm.attribute_error("Structure or union cannot contain itself"));
    }
    ctype.size.set(size);
    ctype.align.set(align);
    ctype.format.replace(format);
    ctype.has_pointers.set(fields.iter().any(|field| field.ctype.has_pointers.get()));
    all.replace(fields);
    lift_anonymous_fields(vm, &object)
}

fn lift_anonymous_fields(vm: &Vm, class: &Value) -> PyResult<()> {
    let Some(names) = vm.find_attr(class, "_anonymous_")? else { return Ok(()) };
    if !vm.is_iterable(&names) {
        return Err(vm.type_error("_anonymous_ must be a sequence"));
    }
    for name in vm.to_vec(&names)? {
        let name = name.as_str().ok_or_else(|| {
            vm.type_error(format!("attribute name must be string, not '{}'", vm.type_name(&name)))
        })?;
        let field: Member = vm.get_attr(class, name)?.into_ref().map_err(|_| {
            vm.attribute_error(format!("'{name}' is specified in _anonymous_ but not in _fields_"))
        })?;
        field.is_anonymous.set(true);
        lift(vm, class, &field)?;
    }
    Ok(())
}

/// Makes the members of a field attributes of the class.
fn lift(vm: &Vm, class: &Value, outer: &CField) -> PyResult<()> {
    vm.descend()?;
    vm.get_attr(outer.ctype.class.as_value(), "_fields_")?;
    for inner in fields_of(&outer.ctype) {
        let offset = outer.offset.saturating_add(inner.offset);
        let index = (outer.index.get() + 1).wrapping_mul(0x1001).wrapping_add(inner.index.get());
        let lifted = CField { offset, index: index.into(), ..CField::clone(&inner) };
        match inner.is_anonymous.get() {
            true => lift(vm, class, &lifted)?,
            false => vm.set_attr(class, &*inner.name, vm.new_native(lifted).as_value())?,
        }
    }
    Ok(())
}

fn add_leaves(vm: &Vm, ctype: &CType, offset: usize, leaves: &mut Vec<Leaf>) -> PyResult<()> {
    vm.descend()?;
    match &ctype.kind {
        _ if ctype.size.get() == 0 => Ok(()),
        Kind::Array { item, len } => (0..*len)
            .try_for_each(|index| add_leaves(vm, item, offset + index * item.size.get(), leaves)),
        Kind::Record { fields } => fields.borrow().iter().try_for_each(|field| {
            let offset = offset + field.offset;
            let Some(bits) = field.bits.get() else {
                return add_leaves(vm, &field.ctype, offset, leaves);
            };
            let bytes = bits.offset as usize / 8..(bits.offset + bits.size).div_ceil(8) as usize;
            leaves.extend(bytes.map(|at| Leaf { offset: offset + at, size: 1, is_real: false }));
            Ok(())
        }),
        _ => {
            let scalar = ctype.scalar().unwrap_or(Scalar::ADDRESS);
            let (size, is_real) =
                (scalar.align(), matches!(scalar.sort, Sort::Real | Sort::Complex));
            let parts = (offset..offset + scalar.size()).step_by(size);
            leaves.extend(parts.map(|offset| Leaf { offset, size, is_real }));
            Ok(())
        }
    }
}

/// How a structure or a union is passed by value.
pub fn abi(vm: &Vm, ctype: &CType) -> PyResult<AbiType> {
    let refuse =
        |reason| vm.type_error(format!("{} cannot be passed by value: {reason}", ctype.class));
    let (size, mut leaves) = (ctype.size.get(), Vec::new());
    if size == 0 {
        return Err(refuse("it is empty"));
    }
    let align = u16::try_from(ctype.align.get()).ok().filter(|align| *align <= 16);
    let align = align.ok_or_else(|| refuse("libffi aligns to at most 16 bytes"))?;
    if size <= MOST_BYTES_IN_REGISTERS {
        add_leaves(vm, ctype, 0, &mut leaves)?;
    }
    Ok(AbiType::of_record(size, align, &leaves))
}

#[natives("PyCStructType")]
mod class_methods {
    #[method]
    fn __init__(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<()> {
        if class.namespace().get_name("_abstract_").is_some() {
            return Ok(());
        }
        let declared = class.namespace().get_name("_fields_");
        let ctype = match base_of(vm, class).filter(|_| declared.is_none()) {
            None => CType::new(class, Kind::Record { fields: Vec::new().into() }, 0, 0, "B".into()),
            Some(base) => {
                base.is_final.set(true);
                let kind = Kind::Record { fields: fields_of(&base).into() };
                let format = base.format.borrow().clone();
                let ctype = CType::new(class, kind, base.size.get(), base.align.get(), format);
                ctype.has_pointers.set(base.has_pointers.get());
                ctype
            }
        };
        ctype.install(vm)?;
        // Through the metaclass, which for another byte order replaces the fields' types.
        declared.map_or(Ok(()), |fields| vm.set_attr(&class.to_value(), "_fields_", &fields))
    }

    #[method]
    fn __setattr__(vm: &Vm, class: &Class, name: &Value, value: &Value) -> PyResult<()> {
        if name.as_str().is_some_and(|it| it.text() == "_fields_") && class.definition().is_none() {
            define_fields(vm, class, value)?;
        }
        let arguments = [class.to_value(), name.clone(), value.clone()];
        vm.call_method(&vm.class(Builtin::Type).to_value(), Name::__setattr__, &arguments).map(drop)
    }
}

#[natives("Structure")]
mod methods {
    #[method]
    fn __init__(vm: &Vm, record: &This, args: Args<'_>) -> PyResult<()> {
        let (ctype, object) = (type_of(vm, record), record.to_value());
        let Kind::Record { fields } = &ctype.kind else {
            return Err(data::wrong_family(vm, record, "a structure or union type"));
        };
        for (index, value) in args.positional().iter().enumerate() {
            let field = fields.borrow().get(index).cloned();
            let field = field.ok_or_else(|| vm.type_error("too many initializers"))?;
            let name = &field.name;
            if args.keywords().iter().any(|(keyword, _)| keyword.equals(name)) {
                let name = vm.describe(name.as_value());
                return Err(vm.type_error(format!("duplicate values for field {name}")));
            }
            let class = vm.class_of(&object);
            let is_ordinary = class.role_of(Name::__setattr__) == Some(Role::ObjectSetAttr)
                && class.lookup(&**name).is_some_and(|found| found.is(field.as_value()));
            match is_ordinary {
                true => field.set(vm, record, value)?,
                false => vm.set_attr(&object, &**name, value)?,
            }
        }
        args.keywords().iter().try_for_each(|(name, value)| vm.set_attr(&object, name, value))
    }
}
