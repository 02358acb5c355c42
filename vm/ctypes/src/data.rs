//! Instances: their memory, and the objects that they keep alive.

use std::cell::{OnceCell, RefCell};
use std::fmt::Write;

use taipan_builtins::buffer::Buffer;
use taipan_object::prelude::*;

use crate::ctype::{CType, Kind, Type};
use crate::function::Overrides;
use crate::raw::Region;
use crate::scalar::Sort;
use crate::{buffer, grant};

pub static DATA: ClassDef = ClassDef::new("_ctypes._CData")
    .doc("The base of all C types.")
    .payload::<Data>()
    .subclassable()
    .members(&[methods::MEMBERS]);

pub const fn family(name: &'static str) -> ClassDef {
    static BASES: [ClassId; 1] = [DATA.id()];
    ClassDef::new(name).bases(&BASES).subclassable()
}

#[derive(Payload)]
#[payload(DATA)]
pub struct Data {
    /// That of the class which it was made with.
    ctype: Type,
    region: Counted<RefCell<Region>>,
    owns_memory: bool,
    /// The object that it is an item of, and which item.
    base: Option<(Instance, isize)>,
    /// `_objects`: what its pointers, and those of its items, lead to.
    pub kept: Field,
    pub overrides: OnceCell<Box<Overrides>>,
}

pub type This = Native<Data>;
pub type Instance = Ref<This>;

/// Follows an assignment to `__class__`.
#[inline]
pub fn type_of(vm: &Vm, data: &This) -> Type {
    let class = vm.class_of(data.to_ref().as_value());
    if data.ctype.class.is(&class) {
        return data.ctype.clone();
    }
    CType::of(vm, &class).unwrap_or_else(|| data.ctype.clone())
}

/// For a class whose bases and metaclass are of different families.
#[cold]
pub fn wrong_family(vm: &Vm, data: &This, expected: &str) -> Raised {
    vm.type_error(format!("'{}' is not {expected}", vm.type_name(&data.to_value())))
}

impl Data {
    #[inline]
    fn make(
        vm: &Vm,
        ctype: &Type,
        region: Region,
        owns_memory: bool,
        base: Option<(Instance, isize)>,
    ) -> PyResult<Instance> {
        ctype.is_final.set(true);
        let (region, kept, overrides) = (Counted(region.into()), Field::empty(), OnceCell::new());
        let data = Data { ctype: ctype.clone(), region, owns_memory, base, kept, overrides };
        vm.new_instance(&ctype.class, data)
    }

    /// All zeros.
    pub fn new(vm: &Vm, ctype: &Type) -> PyResult<Instance> {
        Data::make(vm, ctype, Region::new(vm, ctype.size.get(), ctype.align.get())?, true, None)
    }

    pub fn over(
        vm: &Vm,
        ctype: &Type,
        region: Region,
        base: Option<(Instance, isize)>,
    ) -> PyResult<Instance> {
        Data::make(vm, ctype, region, false, base)
    }

    pub fn at(vm: &Vm, ctype: &Type, address: usize) -> PyResult {
        let region = Region::at(vm, grant(vm)?, address, ctype.size.get())?;
        Data::over(vm, ctype, region, None).map(Value::from)
    }

    /// Calls the class, and gives the new instance a copy of the bytes.
    pub fn copy_of(vm: &Vm, ctype: &CType, source: &Region) -> PyResult {
        let made = vm.call(ctype.class.as_value(), &[])?;
        let Some(data) = made.payload::<Data>() else {
            let (class, found) = (vm.describe(ctype.class.as_value()), vm.type_name(&made));
            return Err(
                vm.type_error(format!("{class} returned unexpected result of type {found}"))
            );
        };
        data.region().copy_from(vm, 0, source, ctype.size.get())?;
        Ok(made)
    }

    #[inline]
    pub fn region(&self) -> Region {
        self.region.borrow().clone()
    }

    pub fn address(&self, vm: &Vm) -> PyResult<usize> {
        Ok(self.region.borrow().address(grant(vm)?))
    }

    /// The address that a pointer holds.
    #[inline]
    pub fn pointee(&self, vm: &Vm) -> PyResult<usize> {
        self.region.borrow().load(vm, 0).map(usize::from_ne_bytes)
    }

    pub fn point_at(&self, vm: &Vm, address: usize) -> PyResult<()> {
        self.region().write(vm, 0, &address.to_ne_bytes())
    }

    fn bases(&self) -> impl Iterator<Item = &(Instance, isize)> {
        std::iter::successors(self.base.as_ref(), |(base, _)| base.base.as_ref())
    }

    /// The object whose `kept` serves this one.
    pub fn root(&self) -> &Data {
        self.bases().last().map_or(self, |(root, _)| root)
    }

    /// Whether `kept` is the value of a `py_object`, which may be a dict of the program's.
    pub fn holds_object(&self) -> bool {
        self.root().ctype.scalar().is_some_and(|scalar| scalar.sort == Sort::Object)
    }

    /// What a copy of its bytes must keep alive. A scalar has room for one object, and anything
    /// else has a dict.
    pub fn all_kept(&self, vm: &Vm) -> Value {
        let root = self.root();
        if root.kept.is_empty() && !matches!(root.ctype.kind, Kind::Simple { .. }) {
            root.kept.set(vm.new_dict().into());
        }
        root.kept.get_or_none()
    }

    /// Keeps an object alive for the item at `index`, in place of the last one.
    pub fn keep(&self, vm: &Vm, index: isize, object: Value) -> PyResult<()> {
        if object.is_none() {
            return Ok(());
        }
        let all = self.all_kept(vm);
        let Some(all) = all.exact::<Dict>().filter(|_| !self.holds_object()) else {
            self.root().kept.set(object);
            return Ok(());
        };
        let mut path = format!("{:x}", index as u32);
        self.bases().for_each(|(_, index)| _ = write!(path, ":{:x}", *index as u32));
        all.set(vm, &vm.value(&*path)?, object)
    }
}

fn restore(vm: &Vm, data: &This, attributes: &Dict, bytes: &[u8]) -> PyResult<()> {
    let (region, object) = (data.region(), data.to_value());
    region.write(vm, 0, &bytes[..bytes.len().min(region.len())])?;
    let namespace = vm.get_attr(&object, Name::__dict__)?;
    let Some(namespace) = namespace.downcast::<Dict>() else {
        let (class, found) = (vm.type_name(&object), vm.type_name(&namespace));
        return Err(vm.type_error(format!("{class}.__dict__ must be a dictionary, not {found}")));
    };
    namespace.merge(vm, &attributes.to_value(), true).map(drop)
}

#[natives("_CData")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Instance> {
        let ctype = CType::concrete(vm, class)?;
        if matches!(&ctype.kind, Kind::Pointer { target } if target.is_empty()) {
            return Err(vm.type_error("Cannot create instance: has no _type_"));
        }
        Data::new(vm, &ctype)
    }

    #[method]
    fn __hash__(vm: &Vm, _: &This) -> PyResult {
        Err(vm.type_error("unhashable type"))
    }

    #[method]
    fn __buffer__(vm: &Vm, data: &This, flags: i32) -> PyResult {
        buffer::export(vm, data, flags)
    }

    /// Return what a call gives back for an output parameter.
    #[method]
    fn __ctypes_from_outparam__(data: Instance) -> Instance {
        data
    }

    #[method]
    fn __reduce__(vm: &Vm, data: &This) -> PyResult {
        if type_of(vm, data).has_pointers.get() {
            return Err(vm.value_error("ctypes objects containing pointers cannot be pickled"));
        }
        let object = data.to_value();
        let attributes = vm.get_attr(&object, Name::__dict__)?;
        let state = (attributes, data.region().with_bytes(|bytes| vm.value(bytes))?);
        vm.value((vm.import_from("_ctypes", "_unpickle")?, (vm.class_of(&object), state)))
    }

    #[method]
    fn __setstate__(vm: &Vm, this: &This, dict: &Dict, data: Buffer) -> PyResult<()> {
        restore(vm, this, dict, &data.snapshot(vm)?.bytes())
    }

    /// The object whose memory this one shares, or None.
    #[getter(name = "_b_base_")]
    fn base(data: &This) -> Option<Instance> {
        data.base.as_ref().map(|(base, _)| base.clone())
    }

    /// 1 if the object has allocated its memory, and otherwise 0.
    #[getter(name = "_b_needsfree_")]
    fn needs_free(data: &This) -> i32 {
        data.owns_memory.into()
    }

    /// What must stay alive for the pointers in this object. It is only for debugging.
    #[getter]
    fn _objects(data: &This) -> Value {
        data.kept.get_or_none()
    }
}

/// The type that a value is, or is an instance of.
fn described(vm: &Vm, value: &Value) -> Option<Type> {
    value.payload().map(|data| type_of(vm, data)).or_else(|| CType::find(vm, value))
}

#[natives("_ctypes")]
pub mod functions {
    /// Return the size in bytes of a C type or of an instance.
    #[function]
    fn sizeof(vm: &Vm, obj: &Value) -> PyResult<usize> {
        let size = obj.payload::<Data>().map(|data| data.region().len());
        size.or_else(|| Some(CType::find(vm, obj)?.size.get()))
            .ok_or_else(|| vm.type_error("this type has no size"))
    }

    /// Return the alignment in bytes of a C type or of an instance.
    #[function]
    fn alignment(vm: &Vm, obj: &Value) -> PyResult<usize> {
        Ok(described(vm, obj).ok_or_else(|| vm.type_error("no alignment info"))?.align.get())
    }

    /// Return the format, the number of dimensions and the shape of a type's buffers.
    #[function]
    fn buffer_info(vm: &Vm, obj: &Value) -> PyResult {
        let ctype =
            described(vm, obj).ok_or_else(|| vm.type_error("not a ctypes type or object"))?;
        let (lengths, format) = (ctype.shape().0, vm.value(&**ctype.format.borrow())?);
        let shape = vm.new_tuple_from(lengths.iter().map(|len| vm.new_int(*len as i64)));
        vm.value((format, lengths.len(), shape))
    }

    /// Return the address of an instance's memory.
    #[function]
    fn addressof(vm: &Vm, obj: &This) -> PyResult<usize> {
        vm.audit("ctypes.addressof", || (obj,))?;
        obj.address(vm)
    }

    /// Give an instance more memory than its type needs.
    #[function]
    fn resize(vm: &Vm, obj: &This, size: isize) -> PyResult<()> {
        let (ctype, old) = (type_of(vm, obj), obj.region());
        if size < ctype.size.get() as isize {
            return Err(vm.value_error(format!("minimum size is {}", ctype.size.get())));
        }
        if !obj.owns_memory {
            return Err(
                vm.value_error("Memory cannot be resized because this object doesn't own it")
            );
        }
        let new = Region::new(vm, size as usize, ctype.align.get())?;
        vm.note_growth(new.len());
        new.copy_from(vm, 0, &old, old.len().min(new.len()))?;
        obj.region.replace(new);
        Ok(())
    }

    #[function]
    fn _unpickle(vm: &Vm, class: &Value, state: &Tuple) -> PyResult {
        let object = vm.call_method(class, Name::__new__, std::slice::from_ref(class))?;
        vm.call_method(&object, "__setstate__", state)?;
        Ok(object)
    }
}
