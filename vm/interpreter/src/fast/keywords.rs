//! Calls with keyword arguments, or to functions with keyword-only parameters.

use taipan_bytecode::flags::{VAR_ARGS, VAR_KEYWORDS};
use taipan_object::Word;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::adapt;
use super::arguments::receiver;
use super::call::{cached_constructor, code_of, unwrap_method};
use crate::dispatch::{Carry, Next, go_on};
use crate::frame::{Fp, flag};
use crate::op::{DYNAMIC, Ip};

/// Whether the function has run, and has only parameters that take one argument each.
#[inline]
pub fn suits(function: &Function) -> bool {
    let code = code_of(function);
    !code.launch.entry.get().is_null()
        && !code.has_flag(VAR_ARGS | VAR_KEYWORDS)
        && parameter_count(code) <= u64::BITS as usize
}

#[inline]
fn parameter_count(code: &Code) -> usize {
    (code.bytecode.arg_count + code.bytecode.keyword_only_count) as usize
}

/// Writes the op's arguments and the defaults to the parameters from `first` on, and takes them
/// only if they all fit. Names are compared by address.
#[inline(always)]
fn bind(ip: Ip, fp: Fp, frame: Fp, function: &Function, first: usize) -> Option<()> {
    let (code, given) = (code_of(function), ip.arg as usize);
    let names = (ip.kind == OpKind::CallKw).then(|| ip.listed_input(fp, given));
    let names: &[Value] = match &names {
        Some(names) => names.downcast::<Tuple>().filter(|_| !names.is_owned())?,
        None => &[],
    };
    let (by_position, positional, total) =
        (given.checked_sub(names.len())?, code.bytecode.arg_count as usize, parameter_count(code));
    let filled = Some(first + by_position).filter(|filled| *filled <= positional)?;
    (0..by_position)
        .for_each(|index| frame.slot(first + index).set(ip.listed_input(fp, index).word));
    let mut missing =
        (u64::MAX.unbounded_shl(filled as u32)) & !u64::MAX.unbounded_shl(total as u32);
    for (index, name) in names.iter().enumerate() {
        let mut candidates = filled.max(code.bytecode.positional_only_count as usize)..total;
        let parameter = candidates
            .find(|it| code.local_names[*it].is(name))
            .filter(|it| missing >> it & 1 != 0)?;
        frame.slot(parameter).set(ip.listed_input(fp, by_position + index).word);
        missing &= !(1 << parameter);
    }
    let bits = |mask: u64| {
        std::iter::successors(Some(mask), |rest| Some(rest & rest.wrapping_sub(1)))
            .take_while(|rest| *rest != 0)
            .map(|rest| rest.trailing_zeros() as usize)
    };
    for parameter in bits(missing) {
        frame.slot(parameter).set(default_of(function, parameter, positional)?);
    }
    // SAFETY: the function holds its defaults.
    bits(missing).for_each(|parameter| _ = unsafe { frame.slot(parameter).get().retain() });
    (0..given).for_each(|index| _ = ip.listed_input(fp, index).take_word());
    Some(())
}

#[inline]
fn default_of(function: &Function, parameter: usize, positional: usize) -> Option<Word> {
    if parameter >= positional {
        let cell = function
            .keyword_defaults
            .get()?
            .quick_cell(&code_of(function).local_names[parameter])??;
        // SAFETY: the function holds the dict.
        return Some(unsafe { &*cell }.word());
    }
    let defaults = function.defaults.get()?;
    defaults.get((defaults.len() + parameter).checked_sub(positional)?).map(Value::word)
}

/// With `CONSTRUCTS`, the callable is a class, and the cache is as for one without keywords.
pub fn call<const CONSTRUCTS: bool>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    #[inline(never)]
    fn work<const CONSTRUCTS: bool>(ip: Ip, fp: Fp, vm: &Vm) -> Option<Ip> {
        let (callable, receiver) = (ip.input::<DYNAMIC>(fp, 0), receiver(ip, fp));
        let constructor = CONSTRUCTS.then(|| cached_constructor(ip, fp)).flatten();
        let (function, bound) = match constructor {
            Some((_, init)) => (init, None),
            None => unwrap_method(&callable, receiver != Word::UNBOUND)?,
        };
        let code = code_of(function);
        let frame = suits(function).then(|| Fp::quick_room(vm, code))??;
        bind(
            ip,
            fp,
            frame,
            function,
            usize::from(constructor.is_some() || bound.is_some() || receiver != Word::UNBOUND),
        )?;
        let instance =
            constructor.map(|(class, _)| vm.instantiate(class).expect("the class has no payload"));
        if let Some(first) = bound
            .or(instance.as_ref())
            .map(|it| it.clone().into_word())
            .or((receiver != Word::UNBOUND).then_some(receiver))
        {
            frame.slot(0).set(first);
        }
        let flags = if instance.is_some() { flag::INITIALIZER } else { 0 };
        frame.held[0].set(instance.map_or(Word::UNBOUND, Value::into_word));
        fp.ip.set(ip);
        let entry = frame.quick_push(
            vm,
            Some(fp),
            function.to_ref().into_word(),
            code,
            parameter_count(code),
            flags,
        );
        // SAFETY: the op owns it. The frame holds all that it held, so no finalizer can become due.
        unsafe { callable.leftover().release() };
        Some(entry)
    }
    match work::<CONSTRUCTS>(ip, fp, vm) {
        None => adapt(ip, fp, vm),
        entry => go_on(entry, vm),
    }
}

/// Whether the op's keywords name the parameters that their arguments would go to without them.
#[inline(always)]
pub fn are_in_order(ip: Ip, fp: Fp, code: &Code, skipped: usize) -> Option<bool> {
    let (given, listed) = (skipped + ip.arg as usize, ip.listed_input(fp, ip.arg as usize));
    let names = listed
        .downcast::<Tuple>()
        .filter(|names| !listed.is_owned() && names.len() <= ip.arg as usize)?;
    let first = Some(given - names.len())
        .filter(|it| *it >= code.bytecode.positional_only_count as usize)?;
    Some(
        code.local_names
            .get(first..given)?
            .iter()
            .zip(names.iter())
            .all(|(parameter, name)| parameter.is(name)),
    )
}
