//! Reads and writes an item of an array, a field of a structure, or the target of a pointer.

use taipan_object::prelude::*;

use crate::ctype::{Kind, Type};
use crate::data::{Data, This, type_of};
use crate::raw::Region;
use crate::text;

/// Where an item is.
pub struct Slot<'a> {
    /// It keeps alive what the item points to.
    pub holder: &'a This,
    /// Tells the item from the holder's others.
    pub index: isize,
    pub region: &'a Region,
    pub offset: usize,
}

impl Slot<'_> {
    #[inline]
    pub fn get(&self, vm: &Vm, ctype: &Type) -> PyResult {
        match ctype.plain_scalar() {
            Some(scalar) => scalar.read(vm, self.region, self.offset),
            None => self.instance(vm, ctype),
        }
    }

    /// An object that shares the item's memory.
    pub fn instance(&self, vm: &Vm, ctype: &Type) -> PyResult {
        let region = self.region.part(vm, self.offset, ctype.size.get())?;
        Data::over(vm, ctype, region, Some((self.holder.to_ref(), self.index))).map(Value::from)
    }

    #[inline]
    pub fn set(&self, vm: &Vm, ctype: &Type, value: &Value) -> PyResult<()> {
        match (value.payload::<Data>(), ctype.scalar()) {
            (Some(source), _) => self.copy(vm, ctype, source),
            (None, Some(scalar)) => {
                let kept = scalar.write(vm, self.region, self.offset, value)?;
                kept.map_or(Ok(()), |kept| self.holder.keep(vm, self.index, kept))
            }
            (None, None) => self.build(vm, ctype, value),
        }
    }

    fn build(&self, vm: &Vm, ctype: &Type, value: &Value) -> PyResult<()> {
        let class = &ctype.class;
        if let Some(arguments) = value.downcast::<Tuple>() {
            vm.descend()?;
            let made = vm.call(class.as_value(), arguments).map_err(|raised| {
                restate(vm, raised, Builtin::RuntimeError.id(), &format!("({class}) "))
            })?;
            return self.set(vm, ctype, &made);
        }
        if value.is_none() && matches!(ctype.kind, Kind::Pointer { .. }) {
            return self.region.write(vm, self.offset, &0_usize.to_le_bytes());
        }
        Err(vm.type_error(format!("expected {class} instance, got {}", vm.type_name(value))))
    }

    fn copy(&self, vm: &Vm, ctype: &Type, source: &This) -> PyResult<()> {
        let (value, class) = (source.to_value(), &ctype.class);
        if vm.is_instance(&value, class.as_value())? {
            self.region.copy_from(vm, self.offset, &source.region(), ctype.size.get())?;
            return self.holder.keep(vm, self.index, source.all_kept(vm));
        }
        match (&ctype.kind, &type_of(vm, source).kind) {
            (Kind::Pointer { target }, Kind::Array { item, .. })
                if target.get().is_some_and(|target| target.is(item)) =>
            {
                self.region.write(vm, self.offset, &source.address(vm)?.to_le_bytes())?;
                self.holder.keep(vm, self.index, vm.value((source.all_kept(vm), value))?)
            }
            _ => Err(vm.type_error(format!(
                "incompatible types, {} instance instead of {class} instance",
                vm.type_name(&value)
            ))),
        }
    }
}

/// Raises `class` with the pending exception's name and message after `prefix`.
#[cold]
pub fn restate(vm: &Vm, raised: Raised, class: ClassId, prefix: &str) -> Raised {
    if vm.is_halted() || !vm.is_pending(&raised, Builtin::Exception) {
        return raised;
    }
    let cause = Value::from(vm.catch(raised));
    match vm.str(&cause) {
        Ok(message) => {
            vm.raise(class, format!("{prefix}{}: {message}", vm.class_of(&cause).name()))
        }
        Err(raised) => raised,
    }
}

/// A slice: `bytes` or a `str` of characters, and otherwise a list. `locate` gives each index's
/// region and offset.
pub fn slice(
    vm: &Vm,
    holder: &This,
    item: &Type,
    span: Span,
    locate: impl Fn(isize) -> PyResult<(Region, usize)>,
) -> PyResult {
    let indices = (0..span.count as isize).map(|nth| span.start + nth * span.step);
    let Some(width) = item.character_width() else {
        let items = vm.new_list(Vec::new());
        items.reserve(vm, span.count)?;
        for index in indices {
            vm.poll()?;
            let (region, offset) = locate(index)?;
            items.push(vm, Slot { holder, index, region: &region, offset }.get(vm, item)?)?;
        }
        return Ok(items.into());
    };
    let mut units = ByteBuf::for_size(span.count.saturating_mul(width));
    for index in indices {
        let (region, offset) = locate(index)?;
        units.extend_from_slice(&region.read(vm, offset, width)?.0[..width]);
    }
    text::decode(vm, &units, width)
}
