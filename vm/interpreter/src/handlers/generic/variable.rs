//! Locals, cells, globals and the names of module and class bodies.

use taipan_bytecode::local_kind;
use taipan_object::Word;
use taipan_object::prelude::*;

use super::Context;
use crate::frame::Owned;

pub fn copy(_: Context<'_>, [value]: [Value; 1]) -> PyResult {
    Ok(value)
}

pub fn swap(cx: Context<'_>, []: [Value; 0]) -> PyResult<()> {
    // SAFETY: both slots own their values.
    unsafe { cx.fp.at(cx.ip.field(0)).swap(cx.fp.at(cx.ip.field(1))) };
    Ok(())
}

pub fn clear_locals(cx: Context<'_>, []: [Value; 0]) -> PyResult<()> {
    let locals = cx.arg() as usize..cx.fp.code().local_count();
    // SAFETY: the frame has these locals, and they hold only what an earlier frame left.
    locals.for_each(|index| unsafe { cx.fp.slot_address(index).write(Word::UNBOUND) });
    Ok(())
}

fn local<'a>(cx: Context<'_>) -> &'a Field {
    &cx.fp.locals()[cx.arg() as usize]
}

#[cold]
fn unbound(cx: Context<'_>) -> Raised {
    let (code, index) = (cx.fp.code(), cx.arg() as usize);
    let name = &code.local_names()[index];
    let shown = name.as_str().map(ToString::to_string).unwrap_or_default();
    let (class, message) = if code.bytecode().local_kinds[index] & local_kind::FREE == 0 {
        let message = format!(
            "cannot access local variable '{shown}' where it is not associated with a value"
        );
        (Builtin::UnboundLocalError, message)
    } else {
        let message = format!(
            "cannot access free variable '{shown}' where it is not associated with a value in enclosing scope"
        );
        (Builtin::NameError, message)
    };
    let name = if class == Builtin::NameError { name.clone() } else { Value::NONE };
    cx.vm.with_fields(cx.vm.raise(class, message), [name])
}

pub fn check_bound(cx: Context<'_>, []: [Value; 0]) -> PyResult<()> {
    if local(cx).is_empty() { Err(unbound(cx)) } else { Ok(()) }
}

pub fn delete_local(cx: Context<'_>, []: [Value; 0]) -> PyResult<()> {
    local(cx).take().map(drop).ok_or_else(|| unbound(cx))
}

/// The result is NULL if the local is unbound.
pub fn take_local(cx: Context<'_>, []: [Value; 0]) -> PyResult {
    Ok(Owned::NOTHING.swap_into(local(cx)).into_value())
}

pub fn make_cell(cx: Context<'_>, []: [Value; 0]) -> PyResult<()> {
    local(cx).set(cx.vm.new_cell(local(cx).take()).into());
    Ok(())
}

pub fn copy_free_variables(cx: Context<'_>, []: [Value; 0]) -> PyResult<()> {
    // SAFETY: no Python code runs here.
    let cells = unsafe { cx.fp.function().peek_closure() };
    if cells.len() != cx.arg() as usize {
        return Err(cx.vm.system_error("malformed bytecode: the closure does not fit the code"));
    }
    let locals = cx.fp.locals();
    locals[locals.len() - cells.len()..]
        .iter()
        .zip(cells)
        .for_each(|(local, cell)| local.set(cell.clone()));
    Ok(())
}

fn cell(cx: Context<'_>) -> PyResult<Ref<ClosureCell>> {
    local(cx).get_or_none().into_ref().map_err(|other| cx.malformed(&other))
}

pub fn load_cell(cx: Context<'_>, []: [Value; 0]) -> PyResult {
    cell(cx)?.contents.get().ok_or_else(|| unbound(cx))
}

pub fn store_cell(cx: Context<'_>, [value]: [Value; 1]) -> PyResult<()> {
    cell(cx).map(|cell| cell.contents.set(value))
}

pub fn delete_cell(cx: Context<'_>, []: [Value; 0]) -> PyResult<()> {
    cell(cx)?.contents.take().map(drop).ok_or_else(|| unbound(cx))
}

pub fn load_from_mapping_or_cell(cx: Context<'_>, [mapping]: [Value; 1]) -> PyResult {
    let found = cx.vm.find_item(&mapping, &cx.fp.code().local_names()[cx.arg() as usize])?;
    found.map_or_else(|| load_cell(cx, []), Ok)
}

#[cold]
fn undefined(cx: Context<'_>) -> Raised {
    let raised = cx.vm.raise(Builtin::NameError, format!("name '{}' is not defined", cx.name()));
    cx.vm.with_fields(raised, [cx.name().to_value()])
}

fn load_builtin(cx: Context<'_>) -> PyResult {
    cx.vm.find_item(&cx.fp.function().builtins, &cx.name().to_value())?.ok_or_else(|| undefined(cx))
}

pub fn load_global(cx: Context<'_>, []: [Value; 0]) -> PyResult {
    cx.vm.complete_startup_for(cx.name())?;
    let found = cx.vm.find_item(cx.fp.function().globals.as_value(), &cx.name().to_value())?;
    found.map_or_else(|| load_builtin(cx), Ok)
}

pub fn store_global(cx: Context<'_>, [value]: [Value; 1]) -> PyResult<()> {
    cx.fp.function().globals.set(cx.vm, &cx.name().to_value(), value)
}

pub fn delete_global(cx: Context<'_>, []: [Value; 0]) -> PyResult<()> {
    cx.fp
        .function()
        .globals
        .remove(cx.vm, &cx.name().to_value())?
        .map(drop)
        .ok_or_else(|| undefined(cx))
}

pub fn load_from_mapping_or_globals(cx: Context<'_>, [mapping]: [Value; 1]) -> PyResult {
    cx.vm.find_item(&mapping, &cx.name().to_value())?.map_or_else(|| load_global(cx, []), Ok)
}

pub fn load_name(cx: Context<'_>, []: [Value; 0]) -> PyResult {
    cx.vm.complete_startup_for(cx.name())?;
    let name = cx.name().to_value();
    if let Some(value) = cx.vm.find_item(&cx.fp.namespace(), &name)? {
        return Ok(value);
    }
    cx.fp.function().globals.get(cx.vm, &name)?.map_or_else(|| load_builtin(cx), Ok)
}

pub fn store_name(cx: Context<'_>, [value]: [Value; 1]) -> PyResult<()> {
    cx.vm.set_item(&cx.fp.namespace(), &cx.name().to_value(), &value)
}

pub fn delete_name(cx: Context<'_>, []: [Value; 0]) -> PyResult<()> {
    cx.vm.delete_item(&cx.fp.namespace(), &cx.name().to_value()).map_err(|raised| {
        cx.vm.catch(raised);
        undefined(cx)
    })
}

pub fn load_namespace(cx: Context<'_>, []: [Value; 0]) -> PyResult {
    Ok(cx.fp.namespace())
}

pub fn load_build_class(cx: Context<'_>, []: [Value; 0]) -> PyResult {
    let found = cx
        .vm
        .find_item(&cx.fp.function().builtins, &cx.vm.name(Name::__build_class__).to_value())?;
    found.ok_or_else(|| cx.vm.raise(Builtin::NameError, "__build_class__ not found"))
}

pub fn set_up_annotations(cx: Context<'_>, []: [Value; 0]) -> PyResult<()> {
    let (namespace, name) = (cx.fp.namespace(), cx.vm.name(Name::__annotations__).to_value());
    if cx.vm.find_item(&namespace, &name)?.is_none() {
        cx.vm.set_item(&namespace, &name, cx.vm.new_dict().as_value())?;
    }
    Ok(())
}
