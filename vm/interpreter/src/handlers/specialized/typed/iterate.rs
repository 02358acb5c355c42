//! Loops, and unpacking.

use taipan_object::class::Traits;
use taipan_object::heap::free_emptied;
use taipan_object::native::{FunctionDef, Lent};
use taipan_specializer::optimize::ir::{Output, Walk};

use super::super::iterator::{Simple, as_simple};
use super::prelude::*;
use crate::frame::{Dead, Fp, Owned};
use crate::handlers::Next;
use crate::machine::is_check_due;
use crate::stream::Ip;

/// An iterator of one of the classes that have no attributes.
#[inline(always)]
fn place<I: Simple>(vm: &Vm, make: impl Fn() -> I + Copy) -> Word {
    #[inline(never)]
    fn slowly<I: Simple>(vm: &Vm, iterator: I) -> Word {
        vm.new_native(iterator).into_word()
    }
    // SAFETY: making the payload does not use the heap.
    unsafe { vm.quick_native(make) }.unwrap_or_else(|| slowly(vm, make()))
}

/// # Safety
/// The op is a turn that has its item.
#[inline(always)]
unsafe fn give_item<const JUMPS: bool, const OUTPUT: Kind>(op: Run<'_>, item: Word) -> Next {
    // SAFETY: by the contract.
    unsafe {
        let old = op.output().replace(item);
        match OUTPUT {
            REPLACING => op.release_and_branch::<JUMPS>(old),
            _ => op.go::<JUMPS>(),
        }
    }
}

/// The next item of an iterator that runs no Python code, or nothing. `None` if that has raised.
#[inline(never)]
fn step(vm: &Vm, definition: &FunctionDef, iterator: Lent) -> Option<Owned> {
    let item = vm.suppress(Builtin::BaseException, definition.next?(vm, &iterator)).ok()??;
    Some(item.map_or(Owned::NOTHING, Owned::of))
}

/// Ends an op by giving up references, with no call unless one of them is the last.
///
/// # Safety
/// The op owns them.
#[inline(always)]
unsafe fn release_three<const JUMPS: bool>(op: Run<'_>, [first, second, third]: [Word; 3]) -> Next {
    /// # Safety
    /// As above.
    #[inline(never)]
    unsafe fn free<const JUMPS: bool>(
        ip: Ip,
        fp: Fp,
        vm: &Vm,
        dead: Dead,
        second: Word,
        third: Word,
    ) -> Next {
        dead.free();
        // SAFETY: as above.
        unsafe {
            second.release();
            third.release();
            Run::resumed(ip, fp, vm).finalize_and_branch::<JUMPS>()
        }
    }
    // SAFETY: by the contract.
    unsafe {
        if let Some(dead) = Owned::new(first).release_unless_last() {
            return free::<JUMPS>(op.ip, op.fp, op.vm, dead, second, third);
        }
        if let Some(dead) = Owned::new(second).release_unless_last() {
            return free::<JUMPS>(op.ip, op.fp, op.vm, dead, third, Word::NONE);
        }
        op.release_and_branch::<JUMPS>(third)
    }
}

typed! {
    fn iterate[const A: Kind, const OUTPUT: Kind](op) {
        /// For a range, or an instance of a subclass that leaves `__iter__` alone.
        #[inline(never)]
        fn other(vm: &Vm, iterable: Lent) -> Option<Value> {
            if let Some(range) = iterable.payload::<Range>() {
                return Some(vm.new_native(range.small_iterator()?).into());
            }
            // SAFETY: no Python code runs here.
            require(unsafe { vm.peek_shape(&iterable) }?.class().known_traits().has(Traits::NATIVE_ITER))?;
            let of_list = iterable.downcast().map(|it: &List| vm.new_native(ListIterator::new(it.to_ref())).into());
            of_list.or_else(|| Some(vm.new_native(TupleIterator::new(iterable.downcast::<Tuple>()?.to_ref())).into()))
        }
        let iterable = op.value::<A>(0)?;
        op.give::<OUTPUT>(match iterable.header()?.shape() {
            ShapeId::LIST => place(op.vm, || ListIterator::new(iterable.word().object::<List>().to_ref())),
            ShapeId::TUPLE => place(op.vm, || TupleIterator::new(iterable.word().object::<Tuple>().to_ref())),
            _ => other(op.vm, iterable).map(Owned::of)?.into_word(),
        })
    }

    /// The detail is the step.
    fn range[const IS_UNIT: bool, const OUTPUT: Kind](op) {
        let (start, stop) = (op.word::<EITHER>(0)?, op.word::<EITHER>(1)?);
        require(start.both_ints(stop))?;
        let step = if IS_UNIT { 1 } else { op.detail::<i32>().into() };
        let numbers = RangeIterator::new(start.int_value(), stop.int_value(), step)?;
        op.give::<OUTPUT>(place(op.vm, || numbers.clone()))
    }

    /// With `JUMPS`, the jump is to the body, and otherwise out of the loop.
    fn turn[I: Simple, const JUMPS: bool, const OUTPUT: Kind](op) {
        let iterator = as_simple::<I>(&Lent::new(op.register(0, 0)))?;
        if is_check_due(op.vm) {
            return op.pause();
        }
        let Some(item) = iterator.turn().map(Owned::of) else {
            require(iterator.has_ended())?;
            return op.branch(!JUMPS);
        };
        let word = item.word();
        if OUTPUT == LENT {
            let _is_shared = item.release_unless_last();
        }
        give_item::<JUMPS, OUTPUT>(op, word)
    }

    /// The first input also has the shape. Only a transaction has this op, so it may exit after it has
    /// stepped the iterator.
    fn native_turn[const JUMPS: bool, const OUTPUT: Kind](op) {
        let iterator = Lent::new(op.register(0, 0));
        require(op.part::<Key>(0, 1).fits(&iterator))?;
        if is_check_due(op.vm) {
            return op.pause();
        }
        let item = step(op.vm, op.pointer(1), iterator)?;
        if item.word() == Word::UNBOUND {
            return op.branch(!JUMPS);
        }
        give_item::<JUMPS, OUTPUT>(op, item.into_word())
    }

    /// The first input also has the register of the second item, and the shape. `REPLACED` has a bit for
    /// each item.
    fn pair_turn[const JUMPS: bool, const REPLACED: u8](op) {
        let iterator = &*op.fp.register(op.part(0, 0)).cast::<Value>();
        require(op.part::<Key>(0, 1).fits(iterator))?;
        if is_check_due(op.vm) {
            return op.pause();
        }
        let definition = op.pointer::<FunctionDef>(1);
        let pair = definition.next_pair.unwrap_unchecked()(op.vm, iterator);
        let Some((first, second)) = pair.map(|(first, second)| (first.into_word(), second.into_word())) else {
            require(definition.has_ended?(op.vm, iterator)?)?;
            return op.branch(!JUMPS);
        };
        let olds = [op.output().replace(first), op.fp.register(op.part(0, 1)).replace(second)];
        let old = |index: usize| if REPLACED >> index & 1 != 0 { olds[index] } else { Word::NONE };
        release_three::<JUMPS>(op, [old(0), old(1), Word::NONE])
    }

    /// The turn before has seen that the iterator has ended, and left it to let go of its sources.
    fn finish_pairs[const A: Kind](op) {
        let iterator = op.register(0, 0);
        let _ended = step(op.vm, op.pointer(1), Lent::new(iterator));
        if A == TAKEN {
            iterator.release();
        }
        op.finalize()
    }

    fn finish[I: Simple, const A: Kind](op) {
        let iterator = as_simple::<I>(&Lent::new(op.register(0, 0)))?;
        let header = iterator.header();
        require(A != TAKEN || header.is_pooled())?;
        let sequence = iterator.end();
        if A == TAKEN && Owned::new(op.register(0, 0)).release_unless_last().is_some() {
            free_emptied(op.vm, iterator);
        }
        op.release(sequence.into_word())
    }

    fn poll[const JUMPS: bool](op) {
        if is_check_due(op.vm) { op.pause() } else { op.go::<JUMPS>() }
    }

    /// The detail has the length and the first index. The second input has the registers, and then a
    /// byte each for those that borrow and those that are replaced. Without `IS_RARE`, the sequence is an exact one that outlives the op.
    fn unpack[const COUNT: usize, const HOLD: Kind, const A: Kind, const IS_RARE: bool](op) {
        let (sequence, [length, first]) = (Lent::new(op.register(0, 0)), op.detail::<[u8; 2]>());
        let items = match sequence.plain_items() {
            Some(items) if IS_RARE || A != TAKEN || sequence.header()?.count() > 1 => items,
            _ if !IS_RARE => return op.continue_with(unpack::<COUNT, HOLD, A, true>),
            _ => {
                require(op.vm.peek_shape(&sequence)?.class().known_traits().has(Traits::NATIVE_ITER))?;
                sequence.downcast::<Tuple>()?
            }
        };
        require(items.len() == length.into())?;
        let (items, [borrowed, replacing]) = (items.as_ptr().add(first.into()), op.part::<[u8; 2]>(1, 3));
        let mut olds = [Word::NONE; 3];
        for (index, old) in olds.iter_mut().enumerate().take(COUNT) {
            let (item, register) = ((*items.add(index)).word(), op.fp.register(op.part(1, index)));
            if HOLD == REPLACING && replacing >> index & 1 != 0 {
                *old = register.read();
            }
            let is_lent = HOLD == LENT || HOLD == EITHER && borrowed >> index & 1 != 0;
            register.write(if is_lent { item } else { item.retain() });
        }
        if A == TAKEN && IS_RARE {
            olds.into_iter().chain([sequence.word()]).for_each(|it| it.release());
            return op.finalize();
        }
        if A == TAKEN {
            let _is_shared = Owned::new(sequence.word()).release_unless_last();
        }
        release_three::<false>(op, olds)
    }
}

pub(super) fn select(op: &TypedOp, encoding: &mut Encoding) -> Handler {
    macro_rules! by_walk {
        ($walk:expr, $handler:ident: $($axes:tt)*) => {
            match $walk {
                Walk::Range => variant!($handler<RangeIterator>: $($axes)*),
                Walk::List => variant!($handler<ListIterator>: $($axes)*),
                Walk::Tuple => variant!($handler<TupleIterator>: $($axes)*),
                Walk::Ascii => variant!($handler<StrIterator>: $($axes)*),
                Walk::Set => variant!($handler<SetIterator>: $($axes)*),
                Walk::Bytes => variant!($handler<BytesIterator>: $($axes)*),
                Walk::Pairs(..) | Walk::Native(..) => unreachable!("it has handlers of its own"),
            }
        };
    }
    let output = encoding.output_kind;
    match (op.action, op.output) {
        (Action::Iterate, _) => {
            variant!(iterate: of(encoding.stored(0); REGISTER, CONSTANT, FIELD, ELEMENT), of(output; KEPT, REPLACING))
        }
        (Action::Range(step), _) => {
            encoding.detail = step;
            variant!(range: flag(step == 1), of(output; KEPT, REPLACING))
        }
        (
            Action::Turn(Walk::Pairs(shape, definition) | Walk::Native(shape, definition), jumps),
            _,
        ) => {
            let second = op.output.registers().nth(1);
            encoding.set_part(0, 2, &second.map_or(0, Encoding::offset).to_ne_bytes());
            encoding.set_part(0, 4, &shape.0.to_ne_bytes());
            encoding.set_pointer(1, definition.get());
            match op.output {
                Output::Several { replacing, .. } => {
                    variant!(pair_turn: flag(jumps), of(replacing; 0, 1, 2, 3))
                }
                _ => variant!(native_turn: flag(jumps), of(output; KEPT, REPLACING)),
            }
        }
        (Action::Finish(Walk::Pairs(_, definition)), _) => {
            encoding.set_pointer(1, definition.get());
            variant!(finish_pairs: of(encoding.kinds[0]; TAKEN, REGISTER))
        }
        (Action::Turn(walk, jumps), _) => {
            by_walk!(walk, turn: flag(jumps), of(output; LENT, KEPT, REPLACING))
        }
        (Action::Finish(walk), _) => by_walk!(walk, finish: of(encoding.kinds[0]; TAKEN, REGISTER)),
        (
            Action::Unpack { length, first },
            Output::Several { registers, count, borrowed, replacing },
        ) => {
            encoding.detail = i32::from_ne_bytes([length, first, 0, 0]);
            encoding.set_part(
                1,
                0,
                registers.map(|it| Encoding::offset(it).to_ne_bytes()).as_flattened(),
            );
            encoding.set_part(1, 6, &[borrowed, replacing]);
            let hold = match (borrowed.count_ones(), replacing) {
                (0, 0) => KEPT,
                (0, _) => REPLACING,
                (lent, _) if lent == count.into() => LENT,
                _ => EITHER,
            };
            variant!(unpack: of(count; 1, 2, 3), of(hold; LENT, KEPT, REPLACING, EITHER), of(encoding.stored(0); TAKEN, REGISTER), fixed(false))
        }
        _ => variant!(poll: flag(op.jump.is_some())),
    }
}
