//! Making functions and cells.

use taipan_bytecode::FunctionAttribute;
use taipan_object::Word;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::fall_back;
use crate::dispatch::{Carry, Choice, Next, finish, go, variant};
use crate::frame::Fp;
use crate::generic::Context;
use crate::op::{DYNAMIC, Ip, LITERAL, OWNED};

fn make_cell(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    #[inline(never)]
    fn work(vm: &Vm, local: &Field) {
        let _unbound = local.exchange(vm.new_cell(local.take()).into());
    }
    work(vm, fp.local(ip.arg as usize));
    go(ip.next(), fp, vm)
}

fn copy_free_variables(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    // SAFETY: no Python code runs here.
    let (cells, locals) = (unsafe { fp.function().peek_closure() }, fp.locals());
    let free = &locals[locals.len().saturating_sub(ip.arg as usize)..];
    if cells.len() != free.len() || free.iter().any(|local| !local.is_empty()) {
        return fall_back(ip, fp, vm);
    }
    free.iter().zip(cells).for_each(|(local, cell)| _ = local.exchange(cell.clone()));
    go(ip.next(), fp, vm)
}

/// The cache points to `__builtins__` and `__name__` in the globals, as that of a global does.
fn make_function(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    #[inline(never)]
    fn work(ip: Ip, fp: Fp, vm: &Vm) -> Option<Ref<Function>> {
        // SAFETY: as the comment above says.
        let (given, module): (&Field, &Field) = unsafe { (ip.cached(0), ip.cached(1)) };
        let (given, running) = (given.get()?, fp.function());
        let builtins =
            given.payload::<Module>().map(|module| module.namespace.to_value()).unwrap_or(given);
        let code = ip.input::<LITERAL>(fp, 0).downcast::<Code>()?.to_ref();
        Some(vm.new_function_in(code, running.globals.clone(), builtins, module.clone()))
    }
    match work(ip, fp, vm).map(Ref::into_word) {
        Some(function) => finish::<DYNAMIC>(ip, fp, vm, function, Word::UNBOUND),
        None => fall_back(ip, fp, vm),
    }
}

fn set_closure(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let (cells, function) = (ip.input::<OWNED>(fp, 0), ip.input::<OWNED>(fp, 1));
    let both = cells.downcast::<Tuple>().zip(function.downcast::<Function>());
    if !both.is_some_and(|(cells, function)| function.set_closure(cells.to_ref())) {
        return fall_back(ip, fp, vm);
    }
    finish::<DYNAMIC>(ip, fp, vm, function.word, cells.word)
}

pub fn specialize(cx: Context<'_>) -> Option<Choice> {
    let globals = &cx.fp.function().globals;
    if !cx.fp.code().has_one_home() || cx.ip.mode(0) != LITERAL {
        return None;
    }
    let cell = |name| globals.cell_of(cx.vm.name(name)).map(|cell| Word::from_address(cell).0);
    let (builtins, module) = (cell(Name::__builtins__)?, cell(Name::__name__)?);
    globals.watch(&cx.fp.prepared().watcher(cx.ip));
    cx.ip.cache[0].set(builtins);
    cx.ip.cache[1].set(module);
    Some(variant!(make_function))
}

pub fn choose(ip: Ip) -> Option<Choice> {
    let sets_closure =
        ip.arg == FunctionAttribute::Closure as u32 && ip.mode(0) == OWNED && ip.mode(1) == OWNED;
    match ip.kind {
        OpKind::MakeCell => Some(variant!(make_cell)),
        OpKind::CopyFreeVars => Some(variant!(copy_free_variables)),
        OpKind::SetFunctionAttribute if sets_closure => Some(variant!(set_closure)),
        _ => None,
    }
}
