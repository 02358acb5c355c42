//! The starts of loops, and of `yield from`.

use taipan_bytecode::flags::{ASYNC_GENERATOR, COROUTINE, GENERATOR};
use taipan_object::class::Traits;
use taipan_object::heap::Kind;
use taipan_object::native::FunctionDef;
use taipan_specializer::feedback::{Iterable, Method};

use super::generator;
use super::prelude::*;
use crate::frame::Generator;

pub(super) const FAMILY: Family =
    Family { kinds: &[OpKind::GetIter, OpKind::GetYieldFromIter], observe, select };

/// For the sequences that most loops are over.
#[handler(otherwise = builtin::<()>)]
fn sequence<const A: Mode>(op: Op, result: Output, iterable: Input<A>) -> Next {
    // SAFETY: the shape says what the operand is. It is taken only if the iterator is made, and that
    // does not use the heap.
    let iterator = unsafe {
        match iterable.header()?.shape() {
            ShapeId::LIST => op
                .vm
                .quick_native(|| ListIterator::new(Ref::from_word(iterable.take().into_word()))),
            ShapeId::TUPLE => op
                .vm
                .quick_native(|| TupleIterator::new(Ref::from_word(iterable.take().into_word()))),
            _ => None,
        }
        .map(|iterator| Owned::new(iterator))
    }?;
    op.commit().finish(result, iterator, ())
}

/// Lists, tuples, ranges and generators.
#[handler(outlined)]
fn builtin<C: Copy>(op: Op<C>, result: Output, iterable: Input) -> Next {
    let (shape, vm) = (iterable.header()?.shape(), op.vm);
    let is_native = || {
        shape.is_builtin()
            || op
                .shape_of(&iterable)
                .is_some_and(|it| it.class().known_traits().has(Traits::NATIVE_ITER))
    };
    let iterator: Value = match shape.kind() {
        Kind::List if is_native() => {
            vm.new_native(ListIterator::new(iterable.downcast().map(List::to_ref)?)).into()
        }
        Kind::Tuple if is_native() => {
            vm.new_native(TupleIterator::new(iterable.downcast().map(Tuple::to_ref)?)).into()
        }
        _ if shape == Builtin::Generator.shape() => Value::clone(&iterable),
        _ => vm.new_native(iterable.payload::<Range>()?.small_iterator()?).into(),
    };
    let op = op.commit();
    op.release(iterable);
    op.deliver(result, iterator)
}

#[inline(always)]
fn makes_iterator(function: &Function) -> bool {
    // SAFETY: no Python code runs here.
    let code = unsafe { function.peek_code() };
    code.has_flag(GENERATOR) && !code.has_flag(COROUTINE | ASYNC_GENERATOR)
}

/// An object whose `__iter__` is a generator function.
#[handler(otherwise = call_generator)]
fn start_generator(op: Op<Keyed<Watched<Function>>>, result: Output, iterable: Input) -> Next {
    let function = Some(op.cache().get(&iterable)?.get())
        .filter(|function| Generator::can_start(function, 1) && makes_iterator(function))?;
    // SAFETY: the frame gets its function and its parameter at once.
    let Some((generator, frame)) = (unsafe { Generator::start(op.vm, function, 1) }) else {
        return op.fail(crate::handlers::Failure::Decline);
    };
    let op = op.commit();
    function.header().retain();
    // SAFETY: the frame has a slot for its parameter.
    unsafe { frame.slot_address(0).write(op.take(iterable).into_word()) };
    op.finish(result, generator, ())
}

/// The same, where the function has work to do first: it has cells, or is being watched.
#[handler(outlined, otherwise = builtin)]
fn call_generator(op: Op<Keyed<Watched<Function>>>, _result: Output, iterable: Input) -> Next {
    let function =
        Some(op.cache().get(&iterable)?.get()).filter(|function| makes_iterator(function))?;
    let function = function.to_value();
    op.perform(|cx, iterable: [Value; 1]| cx.vm.call_with(&function, Args::new(&iterable)))
}

#[handler(outlined, otherwise = builtin)]
fn native(op: Op<Keyed<Watched<FunctionDef>>>, result: Output, iterable: Input) -> Next {
    let method = op.cache().get(&iterable)?.get();
    match method.shortcut.and_then(|it| it(op.vm, Some(iterable.lend()), None, None)) {
        Some(iterator) => {
            let op = op.commit();
            op.release(iterable);
            op.deliver(result, iterator)
        }
        None => {
            op.perform(|cx, [iterable]: [Value; 1]| method.call(cx.vm, &iterable, Args::new(&[])))
        }
    }
}

fn observe(sample: &Sample<'_>) -> Option<Feedback> {
    let iterable = sample.peek(0);
    let (key, class) = (Key::of_object(&iterable)?, sample.vm.class_of(&iterable));
    // The handlers that need no feedback are the quickest for these.
    let is_plain = matches!(iterable.shape(), ShapeId::LIST | ShapeId::TUPLE)
        || iterable.payload::<Range>().is_some();
    require(
        iterable.shape() != Builtin::Generator.shape()
            && !(is_plain && sample.ip.kind == OpKind::GetIter),
    )?;
    Some(Seen::Iterable(match sample.watch_method(&class, Name::__iter__)? {
        Method::Native { definition, .. } => {
            class.definition().map(|_| Iterable::Native(key, definition))?
        }
        Method::Python(function) => {
            makes_iterator(function.get()).then_some(Iterable::Generating(key, function))?
        }
    }))
}

fn select(site: &Site<'_>, feedback: Option<&Feedback>) -> Option<Specialization> {
    Some(match feedback {
        Some(&Seen::Iterable(Iterable::Native(key, target))) => {
            site.choose("native", native, Keyed { key, target })
        }
        Some(&Seen::Iterable(Iterable::Generating(key, target))) => {
            site.choose("start_generator", start_generator, Keyed { key, target })
        }
        None if site.ip.kind == OpKind::GetYieldFromIter => generator::select_delegate(site),
        _ => site.choose(
            "sequence",
            variant!(sequence: of(site.ip.mode(0); BORROWED, OWNED; else DYNAMIC)),
            (),
        ),
    })
}
