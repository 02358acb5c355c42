//! Calls that go straight into a new frame.

use taipan_bytecode::flags::{VAR_ARGS, VAR_KEYWORDS};
use taipan_object::Word;
use taipan_object::heap::Kind;
use taipan_object::prelude::*;
use taipan_specializer::{OpKind, Technique};

use super::arguments::{self, ANY, Pattern, argument, count, line_up, receiver};
use super::leaf::construct_leaf;
use super::{adapt, fall_back, keywords};
use crate::dispatch::{Carry, Choice, Next, finish, go, go_on, predicted, variant};
use crate::frame::{Fp, flag};
use crate::generator::Generator;
use crate::generic::{Context, plain_initializer};
use crate::op::{BORROWED, DYNAMIC, Input, Ip, LITERAL, Listed, Mode, OWNED};

/// What a handler expects of the slot between the callable and the arguments.
const NO_SLOT: u8 = 0;
const EMPTY_SLOT: u8 = 1;
const RECEIVER: u8 = 2;
/// Empty or absent, since the callable is a bound method.
const BOUND: u8 = 3;

/// How a handler expects the arguments to fill the parameters.
const EXACTLY: u8 = 0;
const WITH_DEFAULTS: u8 = 1;
/// With defaults, and with keywords that change nothing.
const WITH_NAMES: u8 = 2;

#[inline(always)]
pub fn code_of(function: &Function) -> &Code {
    // SAFETY: the new frame takes a reference before any Python code runs.
    unsafe { function.peek_code() }
}

#[inline(always)]
fn pass_arguments<const P: Pattern>(ip: Ip, fp: Fp, frame: Fp, first: usize) {
    for index in 0..count::<P>(ip) {
        frame.slot(first + index).set(argument::<P>(ip, fp, index).take_word());
    }
}

/// Pushes a frame for a special method or a getter, taking the operands as its arguments.
#[inline(always)]
pub fn enter_method<const N: usize>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    function: &Function,
    operands: [Input; N],
    flags: u32,
) -> Option<(Fp, Ip)> {
    let code = code_of(function);
    let frame = Fp::quick_room(vm, code).filter(|_| code.launch.arity.get() as usize == N)?;
    (0..N).for_each(|index| frame.slot(index).set(operands[index].take_word()));
    fp.ip.set(ip);
    Some((frame, frame.quick_push(vm, Some(fp), function.to_ref().into_word(), code, N, flags)))
}

/// A Python function whose first parameters take the arguments in order.
fn exact<const SLOT: u8, const FIT: u8, const A: Mode, const P: Pattern>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    _: Carry,
) -> Next {
    let (callable, skipped) = (ip.input::<A>(fp, 0), usize::from(SLOT >= RECEIVER));
    let slot = match SLOT {
        NO_SLOT => Word::UNBOUND,
        BOUND => receiver(ip, fp),
        _ => fp.at(ip.operands[1]).get(),
    };
    let method = callable.downcast::<Method>().filter(|_| SLOT == BOUND);
    let function = if SLOT == BOUND {
        method.and_then(|it| it.function.downcast())
    } else {
        callable.downcast()
    };
    let Some(function) = function.filter(|_| (slot != Word::UNBOUND) == (SLOT == RECEIVER)) else {
        return adapt(ip, fp, vm);
    };
    let (code, given) = (code_of(function), skipped + count::<P>(ip));
    let defaults = if FIT == EXACTLY {
        defaults_for::<false>(function, given)
    } else {
        missing_defaults(function, given)
    };
    let Some(defaults) = defaults.filter(|_| {
        FIT != WITH_NAMES || keywords::are_in_order(ip, fp, code, skipped) == Some(true)
    }) else {
        return adapt(ip, fp, vm);
    };
    let Some(frame) = Fp::quick_room(vm, code) else { return fall_back(ip, fp, vm) };
    let held = if SLOT == BOUND { function.to_ref().into_word() } else { callable.take_word() };
    let entry = frame.quick_push(vm, Some(fp), held, code, given + defaults.len(), 0);
    if SLOT >= RECEIVER {
        frame.slot(0).set(method.map_or(slot, |it| it.receiver.clone().into_word()));
    }
    pass_with_defaults::<P>(ip, fp, frame, skipped, defaults);
    // SAFETY: the op owns it. The frame holds all that it held, so no finalizer can become due.
    if SLOT == BOUND && unsafe { callable.leftover().release_is_last() } {
        return free_and_start(ip, fp, vm, callable.word, entry);
    }
    start(ip, fp, vm, frame, entry)
}

#[inline(always)]
fn defaults_for<const DEFAULTS: bool>(function: &Function, given: usize) -> Option<&[Value]> {
    match DEFAULTS {
        true => missing_defaults(function, given),
        false => (code_of(function).launch.arity.get() as usize == given).then_some(&[]),
    }
}

/// Goes from a call to the first op of the frame that it has pushed. The call's cache may have a
/// guess at that op.
#[inline(always)]
pub fn start(call: Ip, fp: Fp, vm: &Vm, frame: Fp, entry: Ip) -> Next {
    fp.ip.set(call);
    // Every op of the callee waits for this address, which is three loads away.
    let address = predicted(entry.as_ptr().addr(), call.cache[1].get() as usize);
    // SAFETY: it is the same address.
    go(unsafe { Ip::new(entry.as_ptr().with_addr(address)) }, frame, vm)
}

/// A generator or coroutine function, whose arguments go straight into the new object's frame.
fn start_generator<const SLOT: u8, const P: Pattern>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let callable =
        if ip.mode(0) == OWNED { ip.input::<OWNED>(fp, 0) } else { ip.input::<DYNAMIC>(fp, 0) };
    let slot = if SLOT == NO_SLOT { Word::UNBOUND } else { fp.at(ip.operands[1]).get() };
    let skipped = usize::from(SLOT == RECEIVER);
    let function =
        callable.downcast().filter(|it| Generator::can_start(it, skipped + count::<P>(ip)));
    let Some(function) = function.filter(|_| (slot != Word::UNBOUND) == (SLOT == RECEIVER)) else {
        return adapt(ip, fp, vm);
    };
    // SAFETY: the function and the parameters are filled in at once.
    let Some(generator) = (unsafe { Generator::start(vm, function, skipped + count::<P>(ip)) })
    else {
        return fall_back(ip, fp, vm);
    };
    let (frame, generator) = (generator.frame(), generator.into_word());
    frame.function.set(callable.take_word());
    if SLOT == RECEIVER {
        frame.slot(0).set(slot);
    }
    pass_arguments::<P>(ip, fp, frame, skipped);
    finish::<DYNAMIC>(ip, fp, vm, generator, Word::UNBOUND)
}

/// The defaults that complete a call with `given` positional arguments, if that is all it needs.
#[inline(always)]
fn missing_defaults(function: &Function, given: usize) -> Option<&[Value]> {
    let missing = (code_of(function).launch.arity.get() as usize).checked_sub(given)?;
    let defaults: &[Value] =
        // SAFETY: they are copied before any Python code runs.
        if function.defaults.is_empty() { &[] } else { unsafe { function.defaults.peek() } };
    defaults.get(defaults.len().checked_sub(missing)?..)
}

/// Fills in the op's arguments after `first` of them, and then the defaults. Returns how many there are.
#[inline(always)]
fn pass_with_defaults<const P: Pattern>(
    ip: Ip,
    fp: Fp,
    frame: Fp,
    first: usize,
    defaults: &[Value],
) -> usize {
    pass_arguments::<P>(ip, fp, frame, first);
    let given = first + count::<P>(ip);
    for (index, default) in defaults.iter().enumerate() {
        frame.slot(given + index).set(default.clone().into_word());
        // Unrolling would make every call save registers.
        crate::dispatch::keep_apart();
    }
    given + defaults.len()
}

/// The function that a callable stands for, and the receiver if it is a bound method.
#[inline(always)]
pub fn unwrap_method(callable: &Value, has_receiver: bool) -> Option<(&Function, Option<&Value>)> {
    match callable.downcast::<Method>().filter(|_| !has_receiver) {
        Some(method) => Some((method.function.downcast()?, Some(&method.receiver))),
        None => Some((callable.downcast()?, None)),
    }
}

/// For a site that calls both functions and bound methods.
fn flexible(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let (callable, receiver) = (ip.input::<DYNAMIC>(fp, 0), receiver(ip, fp));
    let Some((function, bound)) = unwrap_method(&callable, receiver != Word::UNBOUND) else {
        return adapt(ip, fp, vm);
    };
    let skipped = usize::from(receiver != Word::UNBOUND || bound.is_some());
    let Some(defaults) = missing_defaults(function, skipped + count::<ANY>(ip)) else {
        return adapt(ip, fp, vm);
    };
    let code = code_of(function);
    let Some(frame) = Fp::quick_room(vm, code) else { return fall_back(ip, fp, vm) };
    frame.slot(0).set(bound.map_or(receiver, |bound| bound.clone().into_word()));
    let total = pass_with_defaults::<ANY>(ip, fp, frame, skipped, defaults);
    let entry = frame.quick_push(vm, Some(fp), function.to_ref().into_word(), code, total, 0);
    // SAFETY: the op owns it. The frame holds all that it held, so no finalizer can become due.
    if unsafe { callable.leftover().release_is_last() } {
        return free_and_start(ip, fp, vm, callable.word, entry);
    }
    start(ip, fp, vm, frame, entry)
}

#[inline(never)]
fn free_and_start(ip: Ip, fp: Fp, vm: &Vm, dead: Word, entry: Ip) -> Next {
    // SAFETY: its count has just reached zero.
    unsafe { taipan_object::heap::free(dead) };
    start(ip, fp, vm, Fp::running(vm), entry)
}

/// A Python function or a bound method of one, that takes `*args` or `**kwargs`. With `IS_OBJECT`,
/// an object whose class has such or any other function as `__call__`, which the cache has with the
/// object's shape.
fn variadic<const IS_OBJECT: bool>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    #[inline(never)]
    fn work<const IS_OBJECT: bool>(ip: Ip, fp: Fp, vm: &Vm) -> Option<Ip> {
        let (callable, receiver, count) =
            (ip.input::<DYNAMIC>(fp, 0), receiver(ip, fp), ip.arg as usize);
        let (function, bound) = match IS_OBJECT {
            true => {
                // SAFETY: the class resets the cache before it gives up the function.
                is_cached_object(ip, fp).then(|| (unsafe { ip.cached(1) }, Some(&*callable)))?
            }
            false => unwrap_method(&callable, receiver != Word::UNBOUND)?,
        };
        let slot = ip.input::<OWNED>(fp, 1);
        fp.ip.set(ip);
        // SAFETY: the op keeps its operands alive until the new frame holds them, so releasing them
        // can make no finalizer due.
        unsafe {
            let values = Value::borrow_words(line_up::<ANY>(ip, fp, count), count);
            let first = bound.or((receiver != Word::UNBOUND).then_some(&*slot));
            let frame = Fp::push_positional(vm, function, first, values)?;
            arguments::release::<ANY>(ip, fp);
            receiver.release();
            callable.leftover().release();
            Some(frame.ip.get())
        }
    }
    match work::<IS_OBJECT>(ip, fp, vm) {
        None => adapt(ip, fp, vm),
        entry => go_on(entry, vm),
    }
}

/// Whether the callable has the shape in the cache, and no receiver.
#[inline(always)]
pub fn is_cached_object(ip: Ip, fp: Fp) -> bool {
    let shape = ip.input::<DYNAMIC>(fp, 0).header().map(|header| header.shape().bits());
    shape.map(u64::from) == Some(ip.cache[0].get()) && receiver(ip, fp) == Word::UNBOUND
}

/// A class that defines neither `__new__` nor `__init__`, with no arguments. The cache has it.
fn instantiate(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let callable = ip.input::<DYNAMIC>(fp, 0);
    if callable.word.0 != ip.cache[0].get() || receiver(ip, fp) != Word::UNBOUND {
        return adapt(ip, fp, vm);
    }
    // SAFETY: the class resets the cache before it dies.
    match unsafe { ip.cached::<Class>(0) }.quick_instance(vm) {
        Some(instance) => finish::<DYNAMIC>(ip, fp, vm, instance, callable.leftover()),
        None => fall_back(ip, fp, vm),
    }
}

/// An object that is neither a function nor a class.
fn specialize_object(cx: Context<'_>, callable: &Value) -> Option<Choice> {
    let (shape, class) = (callable.header()?.shape(), cx.vm.class_of(callable));
    let is_special =
        matches!(shape.kind(), Kind::Function | Kind::NativeFunction | Kind::Method | Kind::Class);
    let method = class.lookup(Name::__call__).filter(|it| it.is_unbound_method() && !is_special)?;
    let (chosen, target) = match method.downcast::<NativeFunction>() {
        Some(native) => {
            (super::native::for_object(cx, &class, native)?, Word::from_address(native.definition))
        }
        None if cx.ip.kind == OpKind::Call => {
            (variant!(variadic: fixed(true)).named("object"), method.word())
        }
        None => return None,
    };
    class.watch(&cx.fp.prepared().watcher(cx.ip));
    cx.ip.cache[0].set(shape.bits().into());
    cx.ip.cache[1].set(target.0);
    Some(chosen)
}

/// The class and its `__init__` from the cache, if that class is the callable. The class resets the
/// cache before either dies.
#[inline(always)]
pub fn cached_constructor<'a>(ip: Ip, fp: Fp) -> Option<(&'a Class, &'a Function)> {
    let is_cached =
        ip.input::<DYNAMIC>(fp, 0).word.0 == ip.cache[0].get() && receiver(ip, fp) == Word::UNBOUND;
    // SAFETY: as the comment above says.
    is_cached.then(|| unsafe { (ip.cached(0), ip.cached(1)) })
}

/// A class with an `__init__` in Python.
#[inline(never)]
pub fn construct<const P: Pattern>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let callable = ip.input::<DYNAMIC>(fp, 0);
    let Some((class, init)) = cached_constructor(ip, fp) else { return adapt(ip, fp, vm) };
    let (code, given) = (code_of(init), 1 + count::<P>(ip));
    let defaults = if P == ANY {
        defaults_for::<true>(init, given)
    } else {
        defaults_for::<false>(init, given)
    };
    let Some(defaults) = defaults else { return adapt(ip, fp, vm) };
    let Some((frame, instance)) =
        Fp::quick_room(vm, code).and_then(|frame| Some((frame, class.quick_instance(vm)?)))
    else {
        return fall_back(ip, fp, vm);
    };
    // SAFETY: the instance is new. It holds the class, so the op's reference is not the last.
    unsafe {
        frame.held[0].set(instance.retain());
        let _ = callable.leftover().release_is_last();
    }
    frame.slot(0).set(instance);
    let total = if P == ANY {
        pass_with_defaults::<P>(ip, fp, frame, 1, defaults)
    } else {
        pass_arguments::<P>(ip, fp, frame, 1);
        given
    };
    fp.ip.set(ip);
    go(
        frame.quick_push(vm, Some(fp), init.to_ref().into_word(), code, total, flag::INITIALIZER),
        frame,
        vm,
    )
}

fn specialize_function(
    ip: Ip,
    function: &Function,
    is_bound: bool,
    has_receiver: bool,
    has_defaults: bool,
) -> Choice {
    let slot = match () {
        _ if is_bound => BOUND,
        _ if ip.mode(1) == BORROWED => NO_SLOT,
        _ if has_receiver => RECEIVER,
        _ => EMPTY_SLOT,
    };
    // The cache remembers the kinds of call that the site has seen, unless it holds an address.
    const SAW_DEFAULTS: u64 = 1 << 4;
    let earlier = Some(ip.cache[0].get()).filter(|it| *it < 2 * SAW_DEFAULTS).unwrap_or(0);
    let seen = earlier | 1 << slot | if has_defaults { SAW_DEFAULTS } else { 0 };
    let launch = &code_of(function).launch;
    ip.cache[0].set(seen);
    ip.cache[1].set(launch.entry.get().addr() as u64);
    match () {
        _ if ip.kind == OpKind::CallKw => variant!(exact:
            of(slot => NO_SLOT | EMPTY_SLOT | RECEIVER | BOUND), fixed(WITH_NAMES), fixed(DYNAMIC), fixed(ANY)).named("keywords_in_order"),
        _ if (seen & !SAW_DEFAULTS).count_ones() > 1 && ip.warmth.get().is_restless() => variant!(flexible),
        _ if seen & SAW_DEFAULTS != 0 => variant!(exact:
            of(slot => NO_SLOT | EMPTY_SLOT | RECEIVER | BOUND), fixed(WITH_DEFAULTS), fixed(DYNAMIC), arguments(ip)).named("with_defaults"),
        _ if !is_bound && !launch.generator_entry.get().is_null() && !ip.warmth.get().is_restless() => {
            variant!(start_generator: of(slot => NO_SLOT | EMPTY_SLOT | RECEIVER), arguments(ip))
        }
        _ => variant!(exact:
            of(slot => NO_SLOT | EMPTY_SLOT | RECEIVER | BOUND), fixed(EXACTLY), of(ip.mode(0) => OWNED | DYNAMIC), arguments(ip)),
    }
}

pub fn specialize(cx: Context<'_>) -> Option<Choice> {
    let (ip, callable) = (cx.ip, cx.peek(0));
    let has_receiver = receiver(ip, cx.fp) != Word::UNBOUND;
    let (given, has_keywords) =
        (ip.arg as usize + usize::from(has_receiver), ip.kind == OpKind::CallKw);
    if let Some((function, bound)) = unwrap_method(&callable, has_receiver) {
        let skipped = usize::from(has_receiver || bound.is_some());
        let is_positional = !has_keywords
            || !ip.warmth.get().is_restless()
                && keywords::are_in_order(ip, cx.fp, code_of(function), skipped) == Some(true);
        let Some(defaults) =
            missing_defaults(function, skipped + ip.arg as usize).filter(|_| is_positional)
        else {
            let code = code_of(function);
            if !has_keywords
                && code.has_flag(VAR_ARGS | VAR_KEYWORDS)
                && code.bytecode.keyword_only_count == 0
            {
                return Some(variant!(variadic: fixed(false)));
            }
            return keywords::suits(function)
                .then_some(Choice::new(keywords::call::<false>, "keywords"));
        };
        return Some(specialize_function(
            ip,
            function,
            bound.is_some(),
            has_receiver,
            !defaults.is_empty(),
        ));
    }
    if let Some(handler) = super::native::specialize(cx) {
        return Some(handler);
    }
    if has_receiver {
        return None;
    }
    let Some(class) = callable.downcast::<Class>() else { return specialize_object(cx, &callable) };
    let init = plain_initializer(cx.vm, class)?;
    let function = init.downcast::<Function>();
    let handler =
        match function.and_then(|it| missing_defaults(it, given + 1)).filter(|_| !has_keywords) {
            _ if class.role_of(Name::__init__) == Some(Role::ObjectInit) => {
                ip.list().is_empty().then(|| variant!(instantiate))?
            }
            Some([])
                if function
                    .is_some_and(|it| code_of(it).launch.leaf.get() == Leaf::Initializer) =>
            {
                variant!(construct_leaf: arguments(ip))
            }
            Some([]) => variant!(construct: arguments(ip)),
            Some(_) => variant!(construct: fixed(ANY)),
            None => keywords::suits(function?)
                .then_some(Choice::new(keywords::call::<true>, "construct_with_keywords"))?,
        };
    let watcher = cx.fp.prepared().watcher(ip);
    class.watch(&watcher);
    cx.vm.class_of(&callable).watch(&watcher);
    ip.cache[0].set(callable.word.0);
    ip.cache[1].set(init.word().0);
    Some(handler)
}

/// The call right after a load, if it takes the load's result and needs no op for its arguments.
/// One handler can then do both, and the callable needs no slot.
pub fn following_call(cx: Context<'_>) -> Option<Ip> {
    let (load, call) = (cx.ip, cx.ip.next());
    let takes_result = call.kind == OpKind::Call
        && (call.mode(0), call.operands[0]) == (OWNED, load.destination)
        && load.destination_mode() == OWNED
        && (call.mode(1) == OWNED) == (load.kind == OpKind::LoadMethod);
    let is_elsewhere = |it: &Listed| it.mode() == LITERAL || it.offset() < load.destination;
    (takes_result && call.list().iter().all(is_elsewhere) && cx.allows(Technique::Pairs))
        .then_some(call)
}

/// Whether a call needs defaults, if it is one that [`enter`] can make.
pub fn needs_defaults(function: &Function, given: usize) -> Option<bool> {
    let is_plain = code_of(function).launch.generator_entry.get().is_null();
    missing_defaults(function, given).filter(|_| is_plain).map(|defaults| !defaults.is_empty())
}

/// Pushes a frame for a [`following_call`] of a function that something else keeps alive.
#[inline(always)]
pub fn enter<const P: Pattern, const DEFAULTS: bool>(
    call: Ip,
    fp: Fp,
    vm: &Vm,
    function: &Function,
    receiver: Option<Input>,
) -> Option<(Fp, Ip)> {
    let (code, skipped) = (code_of(function), usize::from(receiver.is_some()));
    let given = skipped + count::<P>(call);
    let defaults = defaults_for::<DEFAULTS>(function, given)?;
    let frame = Fp::quick_room(vm, code)?;
    let entry = frame.quick_push(
        vm,
        Some(fp),
        Word::from_address(function),
        code,
        given + defaults.len(),
        0,
    );
    // Only now, since a change to any count would make the frame's size be read again.
    function.header().retain();
    receiver.inspect(|receiver| frame.slot(0).set(receiver.take_word()));
    pass_with_defaults::<P>(call, fp, frame, skipped, defaults);
    Some((frame, entry))
}
