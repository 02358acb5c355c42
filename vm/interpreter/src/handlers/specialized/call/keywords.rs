//! Calls with keyword arguments, or to functions with keyword-only parameters.

use std::mem::MaybeUninit;

use taipan_bytecode::flags::{VAR_ARGS, VAR_KEYWORDS};

use super::super::prelude::*;
use super::python::Initialized;
use super::{keyword_names, unwrap_method};
use crate::frame::{Fp, Room};
use crate::handlers::Failure;
use crate::stream::Ip;

const MOST_PARAMETERS: usize = u64::BITS as usize;

/// Whether the code has run, and has only parameters that take one argument each.
#[inline]
pub(super) fn suit(code: &Code) -> bool {
    !code.launch.get().entry.is_null()
        && !code.has_flag(VAR_ARGS | VAR_KEYWORDS)
        && parameter_count(code) <= MOST_PARAMETERS
}

#[inline]
fn parameter_count(code: &Code) -> usize {
    (code.bytecode.arg_count + code.bytecode.keyword_only_count) as usize
}

/// Passes if the keywords name the parameters that their arguments would go to without them.
#[inline(always)]
pub(super) fn are_in_order(call: Ip, code: &Code, skipped: usize) -> Option<()> {
    let (given, names) = (skipped + usize::from(call.short_arg()), keyword_names(call)?);
    let first = Some(given - names.len())
        .filter(|it| *it >= code.bytecode.positional_only_count as usize)?;
    require(
        code.local_names
            .get(first..given)?
            .iter()
            .zip(names.iter())
            .all(|(parameter, name)| parameter.is(name)),
    )
}

/// Which argument or default each parameter gets.
struct Binding<'a> {
    function: &'a Function,
    room: Room<'a>,
    /// The parameters that a receiver and the positional arguments fill.
    skipped: usize,
    by_position: usize,
    /// The parameter of each keyword.
    places: [u8; MOST_PARAMETERS],
    /// A bit for each parameter that gets its default, which is then in `defaults`.
    missing: u64,
    defaults: [MaybeUninit<Word>; MOST_PARAMETERS],
}

fn bits(mask: u64) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(mask), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|rest| *rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

impl<'a> Binding<'a> {
    #[inline(always)]
    fn new(
        op: &Op<'_, impl Copy>,
        function: &'a Function,
        skipped: usize,
    ) -> Result<Binding<'a>, Failure> {
        let code = Some(op.code_of(function)).filter(|code| suit(code)).ok_or(Failure::Miss)?;
        let room = Room::find(op.vm, code).or_decline()?;
        let (places, defaults) = ([0; MOST_PARAMETERS], [MaybeUninit::uninit(); MOST_PARAMETERS]);
        Ok(Binding { function, room, skipped, by_position: 0, places, missing: 0, defaults })
    }

    /// Passes if every parameter gets just one value. Names are compared by address.
    #[inline(always)]
    fn assign(&mut self, op: &Op<'_, impl Copy>) -> Option<()> {
        let (call, code) = (op.cx().ip, op.code_of(self.function));
        let names: &[Value] = if call.kind == OpKind::CallKw { keyword_names(call)? } else { &[] };
        let (positional, total) = (code.bytecode.arg_count as usize, parameter_count(code));
        self.by_position = op.arg() - names.len();
        let filled =
            Some(self.skipped + self.by_position).filter(|filled| *filled <= positional)?;
        self.missing =
            u64::MAX.unbounded_shl(filled as u32) & !u64::MAX.unbounded_shl(total as u32);
        let first = filled.max(code.bytecode.positional_only_count as usize);
        let parameters = code.local_names.get(first..total)?;
        for (index, name) in names.iter().enumerate() {
            let place = first + parameters.iter().position(|parameter| parameter.is(name))?;
            require(self.missing >> place & 1 != 0)?;
            self.missing &= !(1 << place);
            self.places[index] = place as u8;
        }
        for place in bits(self.missing) {
            self.defaults[place].write(match place.checked_sub(positional) {
                None => {
                    let defaults = self.function.defaults.get()?;
                    defaults.get((defaults.len() + place).checked_sub(positional)?)?.word()
                }
                Some(_) => keyword_default(self.function, &code.local_names[place])?,
            });
        }
        Some(())
    }

    /// For a binding that has been assigned.
    #[inline(always)]
    fn push(
        &self,
        op: &Committed<'_>,
        result: Output,
        receiver: Option<Owned>,
        arguments: Inputs,
    ) -> Fp {
        let (Binding { function, room, skipped, by_position, .. }, cx) = (self, op.0);
        op.save_place(&result);
        // SAFETY: the code is prepared, and `assign` found one value for each parameter. The function
        // holds its defaults.
        unsafe {
            let (frame, entry) = room.push(
                cx.vm,
                Some(cx.fp),
                Owned::of(function.to_ref()),
                parameter_count(function.peek_code()),
            );
            receiver.into_iter().for_each(|receiver| room.put(0, receiver));
            op.take_all(arguments, |index, argument| match index.checked_sub(*by_position) {
                Some(keyword) => room.put(self.places[keyword].into(), argument),
                None => room.put(skipped + index, argument),
            });
            bits(self.missing).for_each(|place| {
                room.put(place, Owned::new(self.defaults[place].assume_init().retain()))
            });
            frame.move_to(entry);
            frame
        }
    }
}

#[inline(never)]
fn keyword_default(function: &Function, name: &Value) -> Option<Word> {
    let cell = function.keyword_defaults.get()?.quick_cell(name)??;
    // SAFETY: the function holds the dict.
    Some(unsafe { &*cell }.word())
}

#[handler(outlined)]
pub(super) fn call(op: Op, result: Output, call: Call) -> Next {
    let (callable, has_receiver) = (*call.callable, call.has_receiver());
    let (function, bound) = unwrap_method(&callable, has_receiver)?;
    let mut binding = Binding::new(&op, function, usize::from(has_receiver || bound.is_some()))?;
    binding.assign(&op)?;
    let op = op.commit();
    let receiver =
        if has_receiver { Some(op.take(call.receiver)) } else { bound.map(Owned::copy_of) };
    let frame = binding.push(&op, result, receiver, call.arguments);
    // The frame holds all that it held, so no finalizer can become due.
    op.release(call.callable);
    Some(frame.ip())
}

#[handler(outlined)]
pub(super) fn construct(op: Op<OutOfLine<Initialized>>, result: Output, call: Call) -> Next {
    let Initialized { class, init } = *op.cache();
    require(call.callable.word() == class.word() && !call.has_receiver())?;
    let mut binding = Binding::new(&op, init.get(), 1)?;
    binding.assign(&op)?;
    let instance = op.vm.instantiate(class.get()).expect("the class has no payload");
    let op = op.commit();
    op.release_shared(call.callable);
    let frame = binding.push(&op, result, Some(Owned::copy_of(&instance)), call.arguments);
    frame.hold_instance(Owned::of(instance));
    Some(frame.ip())
}
