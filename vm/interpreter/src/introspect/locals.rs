//! `locals()`, and the `f_locals` that writes through to a function's variables.

use taipan_bytecode::flags::OPTIMIZED;
use taipan_bytecode::local_kind::{CELL, FREE, HIDDEN};
use taipan_object::prelude::*;

use crate::events;
use crate::frame::{Fp, FrameObject};
use crate::stream::Discard;

static PROXY: ClassDef = ClassDef::new("FrameLocalsProxy")
    .payload::<Proxy>()
    .with(flags::MAPPING)
    .members(&[methods::MEMBERS]);

#[derive(Payload)]
#[payload(PROXY)]
struct Proxy(Ref<Native<FrameObject>>);

fn cell(fp: Fp, index: usize) -> Option<Ref<ClosureCell>> {
    let is_cell = fp.code().bytecode().local_kinds[index] & (CELL | FREE) != 0;
    fp.locals()[index].get().filter(|_| is_cell)?.into_ref().ok()
}

/// The value of a variable, which may be in a cell.
pub(super) fn read(fp: Fp, index: usize) -> Option<Value> {
    cell(fp, index).map_or_else(|| fp.locals()[index].get(), |cell| cell.contents.get())
}

/// The names and values of the bound variables.
fn variables(fp: Fp) -> impl Iterator<Item = (Value, Value)> {
    fp.code()
        .local_names()
        .iter()
        .enumerate()
        .filter_map(move |(index, name)| Some((name.clone(), read(fp, index)?)))
}

/// Whether variables are in the frame's slots: always in a function, and elsewhere during an
/// inlined comprehension.
fn has_variables(fp: Fp) -> bool {
    let mut kinds = fp.code().bytecode().local_kinds.iter().enumerate();
    fp.code().has_flag(OPTIMIZED)
        || kinds.any(|(index, kind)| kind & HIDDEN != 0 && read(fp, index).is_some())
}

pub fn locals(vm: &Vm) -> PyResult {
    let fp = Fp::innermost(vm).ok_or_else(|| vm.system_error("frame does not exist"))?;
    if !has_variables(fp) {
        return vm.complete_startup().map(|()| fp.namespace());
    }
    let snapshot = vm.new_dict();
    copy_into(vm, fp, fp.object().and_then(|object| object.extra_locals.get()), &snapshot)?;
    Ok(snapshot.into())
}

fn copy_into(vm: &Vm, fp: Fp, extra: Option<Ref<Dict>>, snapshot: &Dict) -> PyResult<()> {
    let items: Vec<_> = variables(fp).chain(extra.iter().flat_map(|extra| extra.iter())).collect();
    items.into_iter().try_for_each(|(name, value)| snapshot.set(vm, &name, value))
}

pub(super) fn view(vm: &Vm, frame: &Native<FrameObject>) -> Value {
    if has_variables(frame.fp()) {
        vm.new_native(Proxy(frame.to_ref())).into()
    } else {
        frame.fp().namespace()
    }
}

impl Proxy {
    fn snapshot(&self, vm: &Vm) -> PyResult<Ref<Dict>> {
        let snapshot = vm.new_dict();
        copy_into(vm, self.0.fp(), self.0.extra_locals.get(), &snapshot)?;
        Ok(snapshot)
    }

    /// The variables with this name. A comprehension may have one of its own.
    fn find(&self, vm: &Vm, key: &Value) -> PyResult<Vec<usize>> {
        let (hash, code, mut found) = (vm.hash(key)?, self.0.code(), Vec::new());
        for (index, name) in code.local_names().iter().enumerate() {
            if vm.hash(name)? == hash && vm.same_or_equal(name, key)? {
                found.push(index);
            }
        }
        Ok(found)
    }

    fn get(&self, vm: &Vm, key: &Value) -> PyResult<Option<Value>> {
        match self.find(vm, key)?.into_iter().find_map(|index| read(self.0.fp(), index)) {
            Some(value) => Ok(Some(value)),
            None => self.0.extra_locals.get().map_or(Ok(None), |extra| extra.get(vm, key)),
        }
    }

    fn find_writable(&self, vm: &Vm, key: &Value) -> PyResult<Option<usize>> {
        let code = self.0.code();
        Ok(self
            .find(vm, key)?
            .into_iter()
            .find(|index| code.bytecode().local_kinds[*index] & HIDDEN == 0))
    }

    fn set(&self, vm: &Vm, key: &Value, value: Value) -> PyResult<()> {
        let Some(index) = self.find_writable(vm, key)? else {
            let extra = self.0.extra_locals.get().unwrap_or_else(|| vm.new_dict());
            self.0.extra_locals.set(extra.clone());
            return extra.set(vm, key, value);
        };
        if let Some(cell) = cell(self.0.fp(), index) {
            cell.contents.set(value);
            return Ok(());
        }
        // Operands that were loaded before this must keep the old value.
        self.0.live().inspect(|fp| events::move_to_plain_stream(*fp));
        // A frame that is between ops stays where it is, and may be in the second tier.
        self.0.fp().prepared().discard(Discard::Assumption);
        let old = self.0.fp().locals()[index].replace(Some(value.clone()));
        self.0
            .replaced
            .borrow_mut()
            .extend(old.filter(|old| old.header().is_some() && !old.is(&value)));
        Ok(())
    }

    fn remove(&self, vm: &Vm, key: &Value) -> PyResult<Option<Value>> {
        if self.find_writable(vm, key)?.is_some() {
            return Err(vm.value_error("cannot remove local variables from FrameLocalsProxy"));
        }
        self.0.extra_locals.get().map_or(Ok(None), |extra| extra.remove(vm, key))
    }
}

type This = Native<Proxy>;

/// A dict or another proxy, as a new dict.
fn operand(vm: &Vm, value: &Value) -> PyResult<Option<Ref<Dict>>> {
    match value.payload::<Proxy>() {
        Some(proxy) => proxy.snapshot(vm).map(Some),
        None => Ok(value.downcast().map(|dict| vm.copy_dict(dict))),
    }
}

fn union(vm: &Vm, left: &Value, right: &Value) -> PyResult {
    let Some((left, right)) = operand(vm, left)?.zip(operand(vm, right)?) else {
        return Ok(Value::NOT_IMPLEMENTED);
    };
    left.merge(vm, right.as_value(), true).map(|_| left.into())
}

#[natives("FrameLocalsProxy")]
mod methods {
    #[new]
    fn new(vm: &Vm, _: &Class, frame: &Native<FrameObject>) -> Value {
        vm.new_native(Proxy(frame.to_ref())).into()
    }

    #[method]
    fn __getitem__(vm: &Vm, proxy: &This, key: &Value) -> PyResult {
        let missing = || {
            vm.raise(
                Builtin::KeyError,
                format!("local variable '{}' is not defined", vm.describe(key)),
            )
        };
        proxy.get(vm, key)?.ok_or_else(missing)
    }

    #[method]
    fn __setitem__(vm: &Vm, proxy: &This, key: &Value, value: Value) -> PyResult<()> {
        proxy.set(vm, key, value)
    }

    #[method]
    fn __delitem__(vm: &Vm, proxy: &This, key: &Value) -> PyResult<()> {
        pop(vm, proxy, key, None).map(drop)
    }

    #[method]
    fn __contains__(vm: &Vm, proxy: &This, key: &Value) -> PyResult<bool> {
        Ok(proxy.get(vm, key)?.is_some())
    }

    #[method]
    fn __len__(vm: &Vm, proxy: &This) -> PyResult<usize> {
        Ok(proxy.snapshot(vm)?.len())
    }

    #[method]
    fn __iter__(vm: &Vm, proxy: &This) -> PyResult {
        vm.iterate(&vm.value(keys(vm, proxy))?)
    }

    #[method]
    fn __reversed__(vm: &Vm, proxy: &This) -> PyResult<Vec<Value>> {
        Ok(keys(vm, proxy)?.into_iter().rev().collect())
    }

    #[method]
    fn __eq__(vm: &Vm, proxy: &This, other: &Value) -> PyResult {
        match other.payload::<Proxy>() {
            Some(other) => Ok(proxy.0.is(&other.0).into()),
            None if other.downcast::<Dict>().is_none() => Ok(Value::NOT_IMPLEMENTED),
            None => vm.compare(proxy.snapshot(vm)?.as_value(), Comparison::Equal, other),
        }
    }

    #[method]
    fn __repr__(vm: &Vm, proxy: &This) -> PyResult<Ref<Str>> {
        let text =
            vm.unless_recursive(&proxy.to_value(), || vm.repr(proxy.snapshot(vm)?.as_value()))?;
        Ok(text.unwrap_or_else(|| vm.new_str("{...}")))
    }

    #[method]
    fn __or__(vm: &Vm, proxy: &Value, other: &Value) -> PyResult {
        union(vm, proxy, other)
    }

    #[method]
    fn __ror__(vm: &Vm, proxy: &Value, other: &Value) -> PyResult {
        union(vm, other, proxy)
    }

    #[method]
    fn __ior__(vm: &Vm, proxy: &This, other: &Value) -> PyResult {
        let Some(other) = operand(vm, other)? else { return Ok(Value::NOT_IMPLEMENTED) };
        other.iter().try_for_each(|(key, value)| proxy.set(vm, &key, value))?;
        Ok(proxy.to_value())
    }

    #[method]
    fn update(vm: &Vm, proxy: &This, other: &Value) -> PyResult<()> {
        if __ior__(vm, proxy, other)?.is_not_implemented() {
            return Err(vm.type_error("update() argument must be dict or another FrameLocalsProxy"));
        }
        Ok(())
    }

    #[method]
    fn keys(vm: &Vm, proxy: &This) -> PyResult<Vec<Value>> {
        Ok(proxy.snapshot(vm)?.iter().map(|(key, _)| key).collect())
    }

    #[method]
    fn values(vm: &Vm, proxy: &This) -> PyResult<Vec<Value>> {
        Ok(proxy.snapshot(vm)?.iter().map(|(_, value)| value).collect())
    }

    #[method]
    fn items(vm: &Vm, proxy: &This) -> PyResult<Vec<Value>> {
        proxy.snapshot(vm)?.iter().map(|item| vm.value(item)).collect()
    }

    #[method]
    fn copy(vm: &Vm, proxy: &This) -> PyResult<Ref<Dict>> {
        proxy.snapshot(vm)
    }

    #[method]
    fn get(vm: &Vm, proxy: &This, key: &Value, default: Option<Value>) -> PyResult<Option<Value>> {
        Ok(proxy.get(vm, key)?.or(default))
    }

    #[method]
    fn pop(vm: &Vm, proxy: &This, key: &Value, default: Option<Value>) -> PyResult {
        proxy.remove(vm, key)?.or(default).ok_or_else(|| vm.key_error(key))
    }

    #[method]
    fn setdefault(
        vm: &Vm,
        proxy: &This,
        key: &Value,
        #[default(Value::NONE)] default: Value,
    ) -> PyResult {
        proxy
            .get(vm, key)?
            .map_or_else(|| proxy.set(vm, key, default.clone()).map(|()| default), Ok)
    }
}
