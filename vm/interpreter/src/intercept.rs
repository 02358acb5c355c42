//! Lets a host evaluate chosen code objects in the interpreter's place, as PEP 523 does.
//!
//! The code's first op gets a handler of this file's, so other code pays nothing.

use std::cell::RefCell;

use hashbrown::HashMap;
use taipan_object::Word;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use crate::frame::Fp;
use crate::handlers::generic::{Flow, perform};
use crate::handlers::unwind::return_from;
use crate::handlers::{Accumulator, Context, Next, Typed, adapt, erase, go_on, prepare};
use crate::link;
use crate::stream::Ip;

/// By the address of the code, which each entry keeps alive.
#[derive(Default)]
struct Evaluators(RefCell<HashMap<u64, (Ref<Code>, Value)>>);

/// From now on, a call of the code calls `evaluator` with the function and the values of its
/// parameters. The result is the call's, unless it is `NotImplemented`, which runs the code after
/// all. `None` removes the evaluator.
pub fn intercept(vm: &Vm, code: &Code, evaluator: Option<Value>) -> PyResult<()> {
    let prepared = prepare(vm, code)?;
    let first = prepared.fast.op(0);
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
    prepared.is_intercepted.set(evaluator.is_some());
    match evaluator {
        Some(evaluator) => {
            evaluators.insert(key, (code.to_ref(), evaluator));
            // SAFETY: it needs no cache, and takes no operand.
            unsafe { prepared.fast.divert(first, erase(ask_evaluator)) };
        }
        None => {
            evaluators.remove(&key);
            prepared.fast.reset(first);
        }
    }
    link::start_calls_in(
        prepared,
        Some(&prepared.fast)
            .filter(|fast| !fast.is_outdated() && !code.launch.get().is_instrumented),
    );
    Ok(())
}

fn ask_evaluator(ip: Typed, fp: Fp, vm: &Vm, _: Accumulator) -> Next {
    #[inline(never)]
    fn work(ip: Ip, fp: Fp, vm: &Vm) -> Next {
        perform(Context { ip, fp, vm }, ip.kind, evaluate)
    }
    match work(ip.ip(), fp, vm) {
        Some(next) if next == ip.ip() && Fp::running(vm) == fp => {
            adapt::run_generically(next, fp, vm)
        }
        next => go_on(next, vm),
    }
}

/// Stays at the same instruction if the evaluator declines.
fn evaluate(Context { fp, vm, .. }: Context<'_>, []: [Value; 0]) -> PyResult<Flow> {
    let code = fp.code();
    let parameters = code.outline.parameter_count();
    // A call leaves most locals as it found them, and Python code may look at them now.
    // SAFETY: the frame has these locals, and they own nothing yet.
    (parameters..fp.locals().len())
        .for_each(|index| unsafe { fp.slot_address(index).write(Word::UNBOUND) });
    let found = vm.state::<Evaluators>().0.borrow().get(&Word::from_address(code).0).cloned();
    let (_, evaluator) = found.expect("this handler goes with an evaluator");
    let values = fp.locals()[..parameters].iter().map(Field::get_or_none);
    let arguments: Vec<Value> = [fp.function().to_value()].into_iter().chain(values).collect();
    let result = vm.call(&evaluator, &arguments)?;
    if !result.is_not_implemented() {
        return Ok(Flow::Moved(return_from(fp, vm, result)));
    }
    Ok(Flow::Moved(Some(fp.ip())))
}
