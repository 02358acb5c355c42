//! Cells, and making functions.

use taipan_bytecode::FunctionAttribute;

use super::local::local;
use super::prelude::*;

pub(super) const FAMILY: Family = {
    use OpKind::*;
    let kinds =
        &[LoadDeref, StoreDeref, MakeCell, CopyFreeVars, MakeFunction, SetFunctionAttribute];
    Family { kinds, observe, select }
};

#[inline(always)]
fn contents<'a, C: Copy>(op: &Op<'_, C>) -> Option<&'a Field> {
    // SAFETY: the frame owns its locals, and handlers use the cell at once.
    unsafe { local(op).word().downcast::<ClosureCell>() }.map(|cell| &cell.contents)
}

#[handler]
fn load_cell<const D: Mode>(op: Op<Forwarding<()>>, result: Output<D>) -> Next {
    let value = contents(&op).and_then(peek_field).or_decline()?;
    op.finish_load(result, &value, ())
}

#[handler]
fn store_cell(op: Op, value: Input) -> Next {
    let cell = contents(&op).or_decline()?;
    let op = op.commit();
    let old = op.take(value).swap_into(cell);
    op.step(old, ())
}

#[handler]
fn make_cell(op: Op) -> Next {
    #[inline(never)]
    fn wrap(vm: &Vm, local: &Field) {
        local.set(vm.new_cell(local.take()).into());
    }
    wrap(op.vm, local(&op));
    op.commit().step((), ())
}

/// In place of a count, for a handler that reads it from the op.
const ANY_COUNT: usize = 0;

/// The cache is the index of the first local that gets a cell.
#[handler]
fn copy_free_variables<const COUNT: usize, const RESUMES: bool>(op: Op<u32>) -> Next {
    let (count, first) = (
        if COUNT == ANY_COUNT { op.arg() } else { COUNT },
        op.frame().slot_address(op.cache() as usize),
    );
    // SAFETY: no Python code runs here, and the frame has so many locals from the first on.
    let (cells, free) = unsafe {
        (
            op.frame().function().peek_closure(),
            std::slice::from_raw_parts(first.cast::<Field>(), count),
        )
    };
    require(cells.len() == count && free.iter().all(Field::is_empty)).or_decline()?;
    for (local, cell) in free.iter().zip(cells) {
        let _unbound = Owned::copy_of(cell).swap_into(local);
        keep_apart();
    }
    op.commit().end_prologue::<RESUMES>()
}

#[handler(outlined)]
fn make_function(
    op: Op<OutOfLine<[Watched<Field>; 2]>>,
    result: Output,
    code: Input<LITERAL>,
) -> Next {
    let [builtins, module] = *op.cache();
    let (code, builtins) = (code.downcast::<Code>()?.to_ref(), builtins.value());
    let namespace = builtins.payload::<Module>().map(|module| module.namespace.to_value());
    let (globals, builtins) =
        (op.frame().function().globals.clone(), namespace.unwrap_or_else(|| builtins.clone()));
    let function = op.vm.new_function_in(code, globals, builtins, module.get().clone());
    op.commit().deliver(result, function)
}

#[handler]
fn set_closure(op: Op, result: Output, cells: Input<OWNED>, function: Input<OWNED>) -> Next {
    let both = cells.downcast::<Tuple>().zip(function.downcast::<Function>());
    require(both.is_some_and(|(cells, function)| function.set_closure(cells.to_ref())))
        .or_decline()?;
    let op = op.commit();
    let function = op.take(function);
    op.finish(result, function, cells)
}

fn observe(sample: &Sample<'_>) -> Option<Feedback> {
    require(sample.fp.code().has_one_home() && sample.ip.mode(0) == LITERAL)?;
    let cell = |name| sample.watch_name(&sample.fp.function().globals, sample.vm.name(name))?;
    Some(Seen::Home([cell(Name::__builtins__)?, cell(Name::__name__)?]))
}

fn select(site: &Site<'_>, feedback: Option<&Feedback>) -> Option<Specialization> {
    let ip = site.ip;
    let sets_closure =
        ip.short_arg() == FunctionAttribute::Closure as u16 && site.modes()[..2] == [OWNED; 2];
    Some(match (ip.kind, feedback) {
        (OpKind::LoadDeref, _) => {
            let handler = variant!(load_cell: load_target(site.output(ACCUMULATED)));
            site.choose("load_cell", handler, site.forwarding(()))
        }
        (OpKind::StoreDeref, _) => site.choose("store_cell", store_cell, ()),
        (OpKind::MakeCell, _) => site.choose("make_cell", make_cell, ()),
        (OpKind::CopyFreeVars, _) => {
            let count = usize::from(ip.short_arg());
            let handler = variant!(copy_free_variables: of(count; 1, 2, 3; else ANY_COUNT), flag(ip.next().kind == OpKind::Resume));
            site.choose(
                "copy_free_variables",
                handler,
                site.prepared.local_count.checked_sub(count)? as u32,
            )
        }
        (OpKind::SetFunctionAttribute, _) if sets_closure => {
            site.choose("set_closure", set_closure, ())
        }
        (_, Some(Seen::Home(cells))) => {
            site.choose("make_function", make_function, site.out_of_line(*cells))
        }
        _ => return None,
    })
}
