//! Leaving an optimized stream: the frames that the first tier expects are made from a record.

use std::rc::Rc;

use smallvec::SmallVec;
use taipan_object::Word;
use taipan_object::prelude::*;
use taipan_specializer::optimize::ir::{Exit, ExitId, Made, Reason, Register, Role, Saved};
use taipan_specializer::{Property, is_sampled};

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

/// As [`exit`], for an op that only has more to do than usual, such as the pending-call check. That may
/// be due to the depth of the native stack, so this returns to the outer loop.
#[cold]
#[inline(never)]
pub fn pause(ip: Ip, fp: Fp, vm: &Vm) -> Next {
    leave(ip, fp, vm, |site| site.exit, false)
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
        return pause(ip.ip(), fp, vm);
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
    // The next turn of a loop comes back, but not one that the second tier has just failed to make.
    prepared.code().turns_left.set((fp == root && next.kind.has(Property::Turns)).into());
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

/// Finds the values that an exit's record describes.
///
/// Invariant: the root's registers are as the record says.
struct Reader<'vm> {
    root: Fp,
    vm: &'vm Vm,
    /// Variables that share a float share its box, which a NaN would show.
    boxes: SmallVec<[(Register, Value); 4]>,
    objects: Vec<Value>,
}

impl Reader<'_> {
    fn word(&self, register: Register) -> Word {
        // SAFETY: by the invariant.
        unsafe { self.root.register(slot_offset(register.into()) as u16).read() }
    }

    fn value(&mut self, saved: Saved<Pointers>) -> Value {
        let word = match saved {
            Saved::Word(register) => self.word(register),
            Saved::Constant(constant) => word_of(constant),
            Saved::Made(index) => self.objects[index as usize].word(),
            Saved::Unboxed(register) => match self.boxes.iter().find(|it| it.0 == register) {
                Some((_, float)) => float.word(),
                None => {
                    let float = self.vm.new_float(f64::from_bits(self.word(register).0));
                    self.boxes.push((register, float.clone()));
                    return float;
                }
            },
        };
        // SAFETY: whatever a register or a constant has is alive.
        unsafe { Value::from_word(word.retain()) }
    }

    fn make(&mut self, object: &Made<Pointers>) -> Value {
        let vm = self.vm;
        match object {
            Made::Tuple(items) => {
                vm.new_tuple(&Vec::from_iter(items.iter().map(|it| self.value(*it)))).into()
            }
            Made::Dict => vm.new_dict().into(),
            Made::Cell(contents) => {
                let contents = Some(self.value(*contents)).filter(|it| it.word() != Word::UNBOUND);
                vm.new_cell(contents).into()
            }
            Made::Instance(class, attributes) => {
                let instance = vm.instantiate(class.get()).expect("the class has no payload");
                for (name, value) in attributes {
                    let (name, value) = (name.value(), self.value(*value));
                    let stored =
                        name.as_str().map(|it| vm.object_set_attr(&instance, it, Some(&value)));
                    assert!(
                        matches!(stored, Some(Ok(()))),
                        "its site has stored it in a plain word"
                    );
                }
                instance
            }
        }
    }
}

/// Returns the innermost frame, and its next op.
///
/// # Safety
/// The frame is the innermost, and its registers are as the record says.
unsafe fn rebuild(exit: &Exit<Pointers>, root: Fp, vm: &Vm) -> (Fp, Ip) {
    let mut reader = Reader { root, vm, boxes: SmallVec::new(), objects: Vec::new() };
    for object in &exit.objects {
        let made = reader.make(object);
        reader.objects.push(made);
    }
    let mut copy = |saved| Owned::of(reader.value(saved));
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
    let releases: SmallVec<[Word; 8]> = exit.releases.iter().map(|it| reader.word(*it)).collect();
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
