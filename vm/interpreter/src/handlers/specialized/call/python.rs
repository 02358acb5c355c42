//! Calls of Python functions, and of classes that have one as their `__init__`.

use taipan_specializer::feedback::{Constructor, Fit, Receiver};

use super::super::prelude::*;
use super::{Callee, are_in_order, keyword_names, pattern_of, unwrap_method};
use crate::frame::{Fp, Generator};
use crate::handlers::Failure;
use crate::handlers::enter::Guess;
use crate::handlers::op::Leftover;
use crate::handlers::operands::form::*;

/// A function whose parameters are just the arguments. The cache is a guess at its first op.
#[handler]
fn exact<const F: Form, const HAS_RECEIVER: bool, const P: Pattern>(
    op: Op<usize>,
    result: Output,
    call: Call<F, P>,
) -> Next {
    require(call.has_receiver() == HAS_RECEIVER)?;
    let callable = *call.callable;
    let target =
        op.target::<false>(callable.downcast()?, usize::from(HAS_RECEIVER) + call.arguments.len())?;
    // SAFETY: the guess is the whole cache.
    let (guess, op) = (unsafe { Guess::of(op.cx().ip) }, op.commit());
    let receiver = HAS_RECEIVER.then(|| op.take(call.receiver));
    op.enter(result, target, Some(call.callable), receiver, call.arguments).go_predicting(guess)
}

/// A function or a bound method, with any defaults. With `NAMED`, the call has keywords that change
/// nothing.
#[handler]
fn flexible<const NAMED: bool, const P: Pattern>(
    op: Op,
    result: Output,
    call: Call<ANY_FORM, P>,
) -> Next {
    let (callable, has_receiver) = (*call.callable, call.has_receiver());
    let (function, bound) = unwrap_method(&callable, has_receiver)?;
    let skipped = usize::from(has_receiver || bound.is_some());
    if NAMED {
        are_in_order(op.cx().ip, op.code_of(function), skipped)?;
    }
    let target = op.target::<true>(function, skipped + call.arguments.len())?;
    let op = op.commit();
    let receiver =
        if has_receiver { Some(op.take(call.receiver)) } else { bound.map(Owned::copy_of) };
    let callable = call.callable.into_owned(&op);
    op.enter(result, target, None, receiver, call.arguments).release_and_go(callable)
}

/// A generator or coroutine function, whose arguments go straight into the new object's frame.
#[handler]
fn start_generator<const F: Form, const P: Pattern>(
    op: Op,
    result: Output,
    call: Call<F, P>,
) -> Next {
    let (callable, skipped) = (*call.callable, usize::from(call.has_receiver()));
    let given = skipped + call.arguments.len();
    let function = callable.downcast().filter(|function| Generator::can_start(function, given))?;
    // SAFETY: the frame gets its function and its parameters at once.
    let (generator, frame) = unsafe { Generator::start(op.vm, function, given) }.or_decline()?;
    // SAFETY: the frame has a slot for each parameter.
    let put = |index: usize, argument: Owned| unsafe {
        frame.slot_address(index).write(argument.into_word())
    };
    let op = op.commit();
    let _held_by_frame = op.take(call.callable);
    if skipped == 1 {
        put(0, op.take(call.receiver));
    }
    op.take_all(call.arguments, |index, argument| put(skipped + index, argument));
    op.finish(result, generator, ())
}

/// Pushes a frame with copies of the arguments, which may have to go in a tuple or a dict.
#[inline(always)]
fn try_push(
    op: &Op<'_, impl Copy>,
    call: &Call,
    function: &Function,
    first: Option<&Value>,
) -> Result<Fp, Failure> {
    let names = Some(op.cx().ip).filter(|ip| ip.kind == OpKind::CallKw).and_then(keyword_names);
    Fp::try_push(op.vm, function, first, Args::from_parts(call.arguments.line_up(), names))
        .or_decline()
}

#[inline(always)]
fn enter_copies(op: Op<'_, impl Copy>, result: Output, call: Call, frame: Fp) -> Next {
    let op = op.commit();
    op.release_all(call.arguments);
    op.release(call.receiver);
    op.release(call.callable);
    // The frame holds all that these held, so no finalizer can have become due.
    op.save_place(&result);
    Some(frame.ip())
}

/// A function or a bound method, with any arguments and any parameters.
#[handler(outlined)]
fn binding(op: Op, result: Output, call: Call) -> Next {
    let (function, bound) = unwrap_method(&call.callable, call.has_receiver())?;
    let first = bound.or(call.has_receiver().then_some(&call.receiver));
    let frame = try_push(&op, &call, function, first)?;
    enter_copies(op, result, call, frame)
}

#[handler(outlined)]
fn object(op: Op<OutOfLine<Keyed<Watched<Function>>>>, result: Output, call: Call) -> Next {
    let method = op.cache().get(&call.callable).filter(|_| !call.has_receiver())?;
    let frame = try_push(&op, &call, method.get(), Some(&call.callable))?;
    enter_copies(op, result, call, frame)
}

/// A class that defines neither `__new__` nor `__init__`, with no arguments.
#[handler]
fn instantiate(
    op: Op<Watched<Class>>,
    result: Output,
    call: Call<ANY_FORM, { pattern::NONE }>,
) -> Next {
    require(call.callable.word() == op.cache().word() && !call.has_receiver())?;
    // SAFETY: the instance is new.
    let instance = unsafe { Owned::new(op.cache().get().quick_instance(op.vm).or_decline()?) };
    op.commit().finish(result, instance, call.callable)
}

#[derive(Clone, Copy)]
struct Initialized {
    class: Watched<Class>,
    init: Watched<Function>,
}

#[handler]
fn construct<const DEFAULTS: bool, const P: Pattern>(
    op: Op<OutOfLine<Initialized>>,
    result: Output,
    call: Call<ANY_FORM, P>,
) -> Next {
    let Initialized { class, init } = *op.cache();
    require(call.callable.word() == class.word() && !call.has_receiver())?;
    let target = op.target::<DEFAULTS>(init.get(), 1 + call.arguments.len())?;
    let instance = class.get().quick_instance(op.vm).or_decline()?;
    // SAFETY: the instance is new, and gets a second reference.
    let (receiver, held) = unsafe { (Owned::new(instance), Owned::new(instance.retain())) };
    let op = op.commit();
    op.release_shared(call.callable);
    let entered = op.enter(result, target, None, Some(receiver), call.arguments);
    entered.frame.hold_instance(held);
    entered.go()
}

/// As [`construct`], with any arguments and any parameters.
#[handler(outlined)]
fn construct_binding(op: Op<OutOfLine<Initialized>>, result: Output, call: Call) -> Next {
    let Initialized { class, init } = *op.cache();
    require(call.callable.word() == class.word() && !call.has_receiver())?;
    require(op.code_of(init.get()).outline.arg_count > 0)?;
    // The frame gets a stand-in at first. An instance that died unused could have a finalizer.
    let frame = try_push(&op, &call, init.get(), Some(&Value::NONE))?;
    let instance = op.vm.instantiate(class.get()).expect("the class has no payload");
    frame.locals()[0].set(instance.clone());
    frame.hold_instance(Owned::of(instance));
    enter_copies(op, result, call, frame)
}

pub(super) fn select(site: &Site<'_>, callee: Callee) -> Option<Specialization> {
    let (form, arguments) = (form::of(site.ip), pattern_of(site.ip));
    Some(match callee {
        Callee::Function { fit: Fit::Any, .. } => site.choose("binding", binding, ()),
        Callee::Function { fit: Fit::KeywordsInOrder, .. } => {
            site.choose("keywords_in_order", flexible::<true, { pattern::ANY }>, ())
        }
        Callee::Function {
            fit: Fit::Exact,
            receiver: receiver @ (Receiver::Absent | Receiver::Loaded),
            makes_generator,
            entry,
        } => {
            if makes_generator {
                return Some(site.choose(
                    "start_generator",
                    variant!(start_generator: of(form; PLAIN, LOADED; else ANY_FORM), arguments(arguments)),
                    (),
                ));
            }
            let handler = variant!(exact:
                cases((form, receiver);
                    (_, Receiver::Loaded) => [LOADED, true],
                    (PLAIN, _) => [PLAIN, false],
                    _ => [ANY_FORM, false]),
                arguments(arguments));
            site.choose("exact", handler, entry)
        }
        Callee::Function { .. } => {
            site.choose("flexible", variant!(flexible: fixed(false), few_arguments(arguments)), ())
        }
        Callee::PythonObject(key, target) => {
            site.choose("object", object, site.out_of_line(Keyed { key, target }))
        }
        Callee::Class(class, Constructor::Empty) => site.choose("instantiate", instantiate, class),
        Callee::Class(class, Constructor::Initializer(init, fit)) => {
            let (name, handler): (_, Handler<_>) = match fit {
                Fit::Exact => {
                    ("construct", variant!(construct: fixed(false), few_arguments(arguments)))
                }
                Fit::Defaults => ("construct", construct::<true, { pattern::ANY }>),
                _ => ("construct_binding", construct_binding),
            };
            site.choose(name, handler, site.out_of_line(Initialized { class, init }))
        }
        _ => return None,
    })
}
