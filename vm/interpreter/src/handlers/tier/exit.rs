//! Leaving an optimized stream: the frames that the first tier expects are made from a record.

use std::rc::Rc;

use smallvec::SmallVec;
use taipan_object::Word;
use taipan_object::prelude::*;
use taipan_specializer::is_sampled;
use taipan_specializer::optimize::ir::{Exit, ExitId, Reason, Register, Role, Saved};

use crate::frame::{Fp, Owned, slot_offset};
use crate::handlers::dispatch::{self, run_due_finalizers};
use crate::handlers::specialized::typed::word_of;
use crate::handlers::{Accumulator, Next, Typed, go_on};
use crate::stream::{AnyHandler, Discard, Ip, Optimized, Pointers, Prepared, TypedSite};

fn site_of(ip: Ip, fp: Fp) -> (Rc<Optimized>, TypedSite) {
    fp.prepared().stream_at(ip).typed_site(ip).expect("the op is typed")
}

/// Takes the op's exit, in place of running it. Marking this as cold would make the branches that may
/// lead here all look alike, and put handlers' usual paths behind jumps.
#[inline(never)]
pub fn exit(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    go_on(leave(ip, fp, vm, |site| site.exit, true), vm)
}

/// For an op that is complete, and has made finalizers due.
#[cold]
#[inline(never)]
pub fn exit_after(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    go_on(leave(ip, fp, vm, |site| site.exit_after, false), vm)
}

/// The handler of an op that can exit, while guards are to fail at random.
pub(super) fn at_random(ip: Typed, fp: Fp, vm: &Vm, accumulator: Accumulator) -> Next {
    #[inline(never)]
    fn fails(vm: &Vm) -> bool {
        let mut noise = vm.miss_noise.get();
        let fails = is_sampled(&mut noise) && is_sampled(&mut noise);
        vm.miss_noise.set(noise);
        fails
    }
    if fails(vm) {
        return go_on(leave(ip.ip(), fp, vm, |site| site.exit, false), vm);
    }
    #[inline(never)]
    fn handler(ip: Ip, fp: Fp) -> AnyHandler {
        site_of(ip, fp).1.handler
    }
    // SAFETY: it is the handler that was chosen for the op.
    unsafe { dispatch::call(handler(ip.ip(), fp), ip.ip(), fp, vm, accumulator) }
}

/// The handler, in a discarded stream, of each op that could be the first after Python code.
pub fn resume(ip: Typed<u32>, fp: Fp, _: &Vm, _: Accumulator) -> Next {
    // SAFETY: the type of the pointer says so.
    Some(fp.prepared().fast.op(unsafe { ip.ip().cache() }))
}

#[inline(never)]
fn leave(ip: Ip, root: Fp, vm: &Vm, which: fn(&TypedSite) -> Option<ExitId>, counts: bool) -> Next {
    let (tables, site) = site_of(ip, root);
    let (exit, taken) = &tables.exits[which(&site).expect("the op has that exit") as usize];
    // SAFETY: the record describes the frame at this op.
    let (fp, next) = unsafe { rebuild(exit, root, vm) };
    let (prepared, innermost) = (root.prepared(), fp.prepared());
    // The next turn of a loop comes back.
    prepared.code().turns_left.set(0);
    taken.update(|count| count.saturating_add(counts.into()));
    if counts && taken.get() == prepared.tiering().pace.get().patience(exit.reason) {
        give_up(prepared, &tables, &site, exit.reason == Reason::Guard);
    }
    if let Reason::Finalizers(completed) = exit.reason {
        run_due_finalizers(innermost.fast.op(completed), fp, vm);
    }
    Some(next)
}

/// Discards a stream that keeps leaving at this op.
fn give_up(root: &Prepared, tables: &Optimized, site: &TypedSite, was_explored: bool) {
    let (code, op) = (tables.code_at(site.place, root).expect("it is running"), site.place.op);
    // A site that has learned something since deserves another try.
    if was_explored {
        code.fast.with_state(code.fast.op(op), |state| {
            state.failures = state.failures.saturating_add((state.changes == site.changes).into())
        });
    }
    root.discard(Discard::Exit { code: code.downgrade(), op, was_explored });
}

/// Returns the innermost frame, and its next op.
///
/// # Safety
/// The frame is the innermost, and its registers are as the record says.
unsafe fn rebuild(exit: &Exit<Pointers>, root: Fp, vm: &Vm) -> (Fp, Ip) {
    // SAFETY: by the contract.
    let read =
        |register: Register| unsafe { root.register(slot_offset(register.into()) as u16).read() };
    let mut boxes = SmallVec::<[(Register, Value); 4]>::new();
    let mut copy = |saved: Saved<Pointers>| {
        let word = match saved {
            Saved::Word(register) => read(register),
            Saved::Constant(constant) => word_of(constant),
            // Variables that share a float share its box, which a NaN would show.
            Saved::Unboxed(register) => {
                if !boxes.iter().any(|(it, _)| *it == register) {
                    boxes.push((register, vm.new_float(f64::from_bits(read(register).0))));
                }
                boxes.iter().find(|(it, _)| *it == register).map_or(Word::NONE, |it| it.1.word())
            }
        };
        // SAFETY: whatever a register or a constant has is alive.
        unsafe { Owned::new(word.retain()) }
    };
    // New frames go where the scratch registers are, so everything is read first.
    let mut values = SmallVec::<[Owned; 32]>::new();
    for frame in &exit.frames {
        match frame.call {
            None => {}
            Some((function, Role::Function)) => values.push(copy(function)),
            Some((function, Role::Initializer(it))) => values.extend([function, it].map(&mut copy)),
            Some((function, Role::Operator(a, b))) => {
                values.extend([function, a, b].map(&mut copy))
            }
        }
        values.extend(frame.slots.iter().map(|(_, saved)| copy(*saved)));
    }
    let releases: SmallVec<[Word; 8]> = exit.releases.iter().map(|it| read(*it)).collect();
    let (mut values, mut fp) = (values.into_iter(), root);
    let mut next = || values.next().expect("each has been read");
    for frame in &exit.frames {
        if let Some((_, role)) = frame.call {
            fp = push_frame(vm, next().into_value());
            match role {
                Role::Function => {}
                Role::Initializer(_) => fp.hold_instance(next()),
                Role::Operator(..) => fp.hold_operands([next(), next()]),
            }
        }
        // SAFETY: what these slots held is released next, and the stack is then as the op's site says.
        unsafe {
            frame
                .slots
                .iter()
                .for_each(|(slot, _)| fp.at(slot_offset(*slot)).set(next().into_word()));
            fp.move_to(fp.prepared().fast.op(frame.op));
        }
    }
    // SAFETY: the registers owned them.
    releases.into_iter().for_each(|word| unsafe { word.release() });
    (fp, fp.ip())
}

/// With all of its locals unbound.
fn push_frame(vm: &Vm, function: Value) -> Fp {
    let function = function.downcast::<Function>().expect("only a function is inlined");
    let code = function.code();
    let prepared = Prepared::of(&code).expect("inlined code has run");
    Fp::push_unchecked(vm, function, prepared, |_| Ok(())).expect("there is nothing to bind")
}
