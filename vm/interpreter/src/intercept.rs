//! Lets a host evaluate chosen code objects in the interpreter's place, as PEP 523 does.
//!
//! The code's first op gets a handler of this file's, so other code pays nothing.

use std::cell::RefCell;

use hashbrown::HashMap;
use taipan_object::Word;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use crate::dispatch::{Carry, Next, go_on};
use crate::fast;
use crate::frame::Fp;
use crate::generic::{self, Context, Flow, perform};
use crate::op::Ip;
use crate::prepare::Prepared;
use crate::unwind::return_from;

/// By the address of the code, which each entry keeps alive.
#[derive(Default)]
struct Evaluators(RefCell<HashMap<u64, (Ref<Code>, Value)>>);

/// From now on, a call of the code calls `evaluator` with the function and the values of its
/// parameters. The result is the call's, unless it is `NotImplemented`, which runs the code after
/// all. `None` removes the evaluator.
pub fn intercept(vm: &Vm, code: &Code, evaluator: Option<Value>) -> PyResult<()> {
    let first = Prepared::of(vm, code)?.fast.op(0);
    if !matches!(
        first.kind,
        OpKind::Resume
            | OpKind::Burn
            | OpKind::ClearLocals
            | OpKind::MakeCell
            | OpKind::CopyFreeVars
            | OpKind::ReturnGenerator
    ) {
        return Err(vm.value_error("this code does not start as a compiler's does"));
    }
    let mut evaluators = vm.state::<Evaluators>().0.borrow_mut();
    let key = Word::from_address(code).0;
    match evaluator {
        Some(evaluator) => {
            evaluators.insert(key, (code.to_ref(), evaluator));
            code.launch.entry.set(first.as_ptr().cast());
            code.launch.generator_entry.set(std::ptr::null());
            code.launch.leaf.set(Leaf::No);
            first.handler.set(ask_evaluator);
        }
        None => {
            evaluators.remove(&key);
            fast::start_over(first);
        }
    }
    Ok(())
}

fn ask_evaluator(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    #[inline(never)]
    fn work(ip: Ip, fp: Fp, vm: &Vm) -> Next {
        perform(Context { ip, fp, vm }, evaluate)
    }
    match work(ip, fp, vm) {
        Some(next) if next == ip && Fp::running(vm) == fp => {
            generic::handler(ip.kind)(ip, fp, vm, Carry::NOTHING)
        }
        next => go_on(next, vm),
    }
}

/// Stays at the same instruction if the evaluator declines.
fn evaluate(Context { fp, vm, .. }: Context<'_>, []: [Value; 0]) -> PyResult<Flow> {
    let code = fp.code();
    let parameters = code.bytecode.parameter_count();
    // A call leaves most locals as it found them, and Python code may look at them now.
    (parameters..fp.locals().len()).for_each(|index| fp.slot(index).set(Word::UNBOUND));
    let found = vm.state::<Evaluators>().0.borrow().get(&fp.code.get().0).cloned();
    let (_, evaluator) = found.expect("this handler goes with an evaluator");
    let values = fp.locals()[..parameters].iter().map(Field::get_or_none);
    let arguments: Vec<Value> = [fp.function().to_value()].into_iter().chain(values).collect();
    let result = vm.call(&evaluator, &arguments)?;
    if !result.is_not_implemented() {
        return Ok(Flow::Moved(return_from(fp, vm, result)));
    }
    Ok(Flow::Moved(Some(fp.ip.get())))
}
