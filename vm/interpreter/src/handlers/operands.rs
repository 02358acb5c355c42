//! The parameters of a `#[handler]`: an op's operands, each of which is read just once.

use std::ops::Deref;

use taipan_object::class::ShapeId;
use taipan_object::native::Lent;
use taipan_object::{Value, Vm, Word};
use taipan_specializer::{OpKind, Property};

use super::{Accumulator, Context, Op, Typed};
use crate::frame::{Fp, Owned, is_alive};
use crate::stream::mode::*;
use crate::stream::{Ip, Key, ListEntry, Mode};

/// Hands out an op's fields in order.
pub struct Reader<'vm, C> {
    op: Op<'vm, C>,
    field: usize,
    input: usize,
}

impl<'vm, C: Copy> Reader<'vm, C> {
    /// # Safety
    /// The op is about to run in this frame, and what is read matches its operands.
    #[inline(always)]
    pub unsafe fn new(ip: Typed<C>, fp: Fp, vm: &'vm Vm, accumulator: Accumulator) -> Self {
        Reader { op: Op::new(ip, fp, vm, accumulator), field: 0, input: 0 }
    }

    #[inline(always)]
    pub fn read<P: Parameter>(&mut self) -> P {
        P::read(self)
    }

    #[inline(always)]
    pub fn into_op(self) -> Op<'vm, C> {
        self.op
    }

    #[inline(always)]
    pub(super) fn cx(&self) -> Context<'vm> {
        self.op.cx()
    }
}

pub trait Parameter {
    fn read<C: Copy>(reader: &mut Reader<'_, C>) -> Self;
}

/// A look at an operand, which takes nothing. It must not be used once the op has stored a result.
#[derive(Clone, Copy)]
pub struct Operand {
    word: Word,
    /// A reference into the frame lets no address of the handler's own stack escape.
    place: Option<*const Word>,
    is_owned: bool,
}

impl Operand {
    pub(super) const ABSENT: Operand =
        Operand { word: Word::UNBOUND, place: None, is_owned: false };

    /// # Safety
    /// The slot holds an operand of the op in progress.
    #[inline(always)]
    pub(super) unsafe fn at(place: *const Word, is_owned: bool) -> Operand {
        // SAFETY: by the contract.
        let word = unsafe { *place };
        debug_assert!(is_alive(word));
        Operand { word, place: Some(place), is_owned }
    }

    /// # Safety
    /// The op has an operand with this offset and mode, and has not taken it.
    #[inline(always)]
    unsafe fn read(ip: Ip, fp: Fp, offset: i32, mode: Mode) -> Operand {
        // SAFETY: by the contract. Each mode has its own bit, which is quicker to test.
        unsafe {
            let is_literal = mode & LITERAL != 0;
            let place =
                if is_literal { ip.relative(offset) } else { fp.at(offset).as_ptr().cast_const() };
            Operand::at(place, mode & OWNED != 0)
        }
    }

    /// # Safety
    /// The op has this entry in its list, with this mode unless that is dynamic, and has not taken it.
    #[inline(always)]
    pub(super) unsafe fn listed(ip: Ip, fp: Fp, index: usize, mode: Mode) -> Operand {
        // SAFETY: by the contract.
        unsafe {
            let entry = ip.listed(index);
            debug_assert!(mode == DYNAMIC || mode == entry.mode());
            match entry {
                _ if mode == DYNAMIC => Operand::read(ip, fp, entry.offset(), entry.mode()),
                ListEntry(tagged) => Operand::read(ip, fp, tagged - i32::from(mode), mode),
            }
        }
    }

    /// # Safety
    /// It is taken or released just this once.
    #[inline(always)]
    pub(super) unsafe fn take(self) -> Owned {
        // SAFETY: an operand is alive, and an owned one is the op's to give.
        unsafe { Owned::new(if self.is_owned { self.word } else { self.word.retain() }) }
    }

    /// What the op must release if it does not take the operand.
    ///
    /// # Safety
    /// As for [`Operand::take`].
    #[inline(always)]
    pub(super) unsafe fn leftover(self) -> Owned {
        // SAFETY: an owned operand is the op's to give.
        if self.is_owned { unsafe { Owned::new(self.word) } } else { Owned::NOTHING }
    }

    #[inline(always)]
    pub fn word(self) -> Word {
        self.word
    }

    /// For a callee that takes it in a register.
    #[inline(always)]
    pub fn lend(self) -> Lent {
        // SAFETY: the op keeps its operands alive until it ends.
        unsafe { Lent::new(self.word) }
    }

    /// The operand, if it has the one shape of a builtin class whose instances have no attributes.
    #[inline(always)]
    pub fn builtin<'a, O: Bare>(self) -> Option<&'a O> {
        // SAFETY: the shape says what it is, and the op keeps it alive.
        Key(O::SHAPE.bits()).fits(&self).then(|| unsafe { self.word.object() })
    }

    #[inline(always)]
    pub fn is_owned(self) -> bool {
        self.is_owned
    }

    /// Whether the op's reference is the only one.
    #[inline(always)]
    pub fn is_unique(self) -> bool {
        self.is_owned && self.reference_count() == Some(1)
    }
}

/// # Safety
/// Every object with the shape is of this type.
pub unsafe trait Bare {
    const SHAPE: ShapeId;
}

macro_rules! bare {
    ($($type:ident $shape:ident),*) => {$(
        // SAFETY: it is the shape of the class that the type is the layout of.
        unsafe impl Bare for taipan_object::types::$type {
            const SHAPE: ShapeId = ShapeId::$shape;
        }
    )*};
}

bare!(List LIST, Tuple TUPLE, Bytes BYTES, Str STR, Dict DICT, Set SET);

impl Deref for Operand {
    type Target = Value;

    #[inline(always)]
    fn deref(&self) -> &Value {
        // SAFETY: the op keeps its operands alive until it ends, and a value is one word.
        unsafe { &*self.place.unwrap_or(&self.word).cast() }
    }
}

impl Context<'_> {
    /// One of the inputs of an op that has not started, whether or not it lists them.
    #[inline(always)]
    pub fn peek(self, input: usize) -> Operand {
        let Context { ip, fp, .. } = self;
        if ip.kind.has(Property::ListsInputs) {
            return self.peek_listed(input);
        }
        assert!(input < ip.kind.input_count());
        // SAFETY: the op has that input.
        unsafe { Operand::read(ip, fp, ip.input_field(input), ip.mode(input)) }
    }

    #[inline(always)]
    pub fn peek_listed(self, index: usize) -> Operand {
        assert!(index < self.ip.list().len());
        // SAFETY: the list is long enough.
        unsafe { Operand::listed(self.ip, self.fp, index, DYNAMIC) }
    }

    /// # Safety
    /// The op has this input in this field, and takes it just this once.
    #[inline(always)]
    pub(super) unsafe fn take_input(self, field: usize, input: usize) -> Value {
        // SAFETY: by the contract.
        unsafe { Operand::read(self.ip, self.fp, self.ip.field(field), self.ip.mode(input)).take() }
            .into_value()
    }
}

/// An operand that the handler must take or release, unless it falls back or that is a number.
pub struct Input<const MODE: Mode = DYNAMIC>(pub(super) Operand);

impl<const MODE: Mode> Parameter for Input<MODE> {
    #[inline(always)]
    fn read<C: Copy>(reader: &mut Reader<'_, C>) -> Input<MODE> {
        let (Context { ip, fp, .. }, field, input) = (reader.cx(), reader.field, reader.input);
        (reader.field, reader.input) = (field + 1, input + 1);
        debug_assert_eq!(field, input + usize::from(ip.kind.has_result()));
        debug_assert!(match MODE {
            DYNAMIC => true,
            IN_SLOT => ip.mode(input) != LITERAL,
            ACCUMULATED => ip.mode(input) == OWNED,
            _ => ip.mode(input) == MODE,
        });
        if MODE == ACCUMULATED {
            // SAFETY: such a variant is only ever the entry of an op that is forwarded a word.
            let word = unsafe { reader.op.take_accumulator().word.assume_init() };
            return Input(Operand { word, place: None, is_owned: false });
        }
        let mode = match MODE {
            DYNAMIC => ip.mode(input),
            IN_SLOT => ip.mode(input) & OWNED,
            _ => MODE,
        };
        // SAFETY: the reader was told that the op has this input.
        Input(unsafe { Operand::read(ip, fp, ip.field(field), mode) })
    }
}

impl<const MODE: Mode> Deref for Input<MODE> {
    type Target = Operand;

    #[inline(always)]
    fn deref(&self) -> &Operand {
        &self.0
    }
}

/// Whether two operands are small ints. A site that has seen ints has seen that a literal is one.
#[inline(always)]
pub fn are_ints<const A: Mode, const B: Mode>(left: &Input<A>, right: &Input<B>) -> bool {
    match (A, B) {
        (LITERAL, _) => right.word.is_int(),
        (_, LITERAL) => left.word.is_int(),
        _ => left.word.both_ints(right.word),
    }
}

/// The operands of float arithmetic, of which one is in the accumulator.
pub struct Unboxed<const IS_LEFT: bool, const OTHER: Mode> {
    pub float: f64,
    pub other: Input<OTHER>,
}

impl<const IS_LEFT: bool, const OTHER: Mode> Parameter for Unboxed<IS_LEFT, OTHER> {
    #[inline(always)]
    fn read<C: Copy>(reader: &mut Reader<'_, C>) -> Self {
        reader.field += usize::from(IS_LEFT);
        reader.input += usize::from(IS_LEFT);
        // SAFETY: such a variant is only ever the entry of an op that is forwarded a float.
        let float = unsafe { reader.op.take_accumulator().float.assume_init() };
        Unboxed { float, other: reader.read() }
    }
}

/// The right to store an op's result, and so to end that op.
pub struct Output<const MODE: Mode = DYNAMIC>(pub(super) Ip);

impl<const MODE: Mode> Parameter for Output<MODE> {
    #[inline(always)]
    fn read<C: Copy>(reader: &mut Reader<'_, C>) -> Output<MODE> {
        reader.field += 1;
        Output(reader.cx().ip)
    }
}

/// The result of a test. If `FUSED`, the op after it only branches on that.
pub struct Answer<const FUSED: bool>(pub(super) Ip);

impl<const FUSED: bool> Parameter for Answer<FUSED> {
    #[inline(always)]
    fn read<C: Copy>(reader: &mut Reader<'_, C>) -> Answer<FUSED> {
        Answer(reader.read::<Output>().0)
    }
}

/// The two results of a load of a method: the callable, and then its receiver or nothing.
pub struct MethodSlots(pub(super) Ip);

impl Parameter for MethodSlots {
    #[inline(always)]
    fn read<C: Copy>(reader: &mut Reader<'_, C>) -> MethodSlots {
        MethodSlots(reader.read::<Output>().0)
    }
}

/// How many operands a list has, and a mode that all of them have.
pub type Pattern = u8;

pub mod pattern {
    use super::{Mode, Pattern};
    use crate::stream::mode::*;

    const fn new(count: u8, mode: Mode) -> Pattern {
        count << 2 | mode
    }

    pub const NONE: Pattern = new(0, DYNAMIC);
    pub const ONE_BORROWED: Pattern = new(1, BORROWED);
    pub const ONE_OWNED: Pattern = new(1, OWNED);
    pub const ONE: Pattern = new(1, DYNAMIC);
    pub const TWO_BORROWED: Pattern = new(2, BORROWED);
    pub const TWO: Pattern = new(2, DYNAMIC);
    pub const THREE: Pattern = new(3, DYNAMIC);
    pub const FOUR: Pattern = new(4, DYNAMIC);
    pub const FIVE: Pattern = new(5, DYNAMIC);
    /// For a handler that reads the count from the op.
    pub const ANY: Pattern = new(63, DYNAMIC);

    /// The narrowest of these that a list has.
    pub fn of(list: &[crate::stream::ListEntry]) -> Pattern {
        let are_all = |mode| list.iter().all(|entry| entry.mode() == mode);
        match list.len() {
            1 if are_all(BORROWED) => ONE_BORROWED,
            1 if are_all(OWNED) => ONE_OWNED,
            2 if are_all(BORROWED) => TWO_BORROWED,
            count @ ..=5 => new(count as u8, DYNAMIC),
            _ => ANY,
        }
    }
}

/// Operands in an op's list, which the handler must take or release together.
pub struct Inputs<const P: Pattern = { pattern::ANY }> {
    pub(super) ip: Ip,
    pub(super) fp: Fp,
    /// The index in the list of the first.
    start: usize,
    count: usize,
    /// For a call, the slot of the first argument, where each owned one is in its own position.
    slots: Option<*mut Word>,
}

impl<const P: Pattern> Inputs<P> {
    /// # Safety
    /// The op's list has so many operands from `start` on, in this pattern, and none is taken.
    #[inline(always)]
    pub(super) unsafe fn new(
        cx: Context<'_>,
        start: usize,
        count: usize,
        slots: Option<*mut Word>,
    ) -> Self {
        debug_assert!(P == pattern::ANY || count == usize::from(P >> 2));
        let count = if P == pattern::ANY { count } else { usize::from(P >> 2) };
        Inputs { ip: cx.ip, fp: cx.fp, start, count, slots }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.count
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<Operand> {
        // SAFETY: the list has that entry, and an owned argument is in its own position.
        (index < self.count).then(|| unsafe {
            match self.slots {
                Some(slots) if P & 3 == OWNED => Operand::at(slots.add(index), true),
                _ => Operand::listed(self.ip, self.fp, self.start + index, P & 3),
            }
        })
    }

    #[inline(always)]
    pub fn peek(&self, index: usize) -> Operand {
        self.get(index).expect("the list has that operand")
    }

    /// # Safety
    /// They are not used afterwards.
    #[inline(always)]
    pub(super) unsafe fn release(&self) {
        for index in (0..self.count).rev() {
            // SAFETY: by the contract. An operand that is not owned need not even be read.
            unsafe {
                if P & 3 != DYNAMIC {
                    self.peek(index).leftover().release();
                } else if let ListEntry(tagged) = self.ip.listed(self.start + index)
                    && tagged as Mode & OWNED != 0
                {
                    self.fp.at(tagged - i32::from(OWNED)).get().release();
                }
            }
        }
    }

    /// For a call, copies the arguments to their own positions, where the owned ones already are.
    #[inline(always)]
    pub fn line_up(&self) -> &[Value] {
        let slots = self.slots.expect("only a call's arguments have slots");
        // SAFETY: lowering left these slots free, and nothing else uses them during the op.
        unsafe {
            for index in (0..self.count).filter(|_| P & 3 != OWNED) {
                slots.add(index).write(self.peek(index).word);
            }
            Value::borrow_words(slots, self.count)
        }
    }

    /// For a list that has just so many.
    #[inline(always)]
    pub fn split<const N: usize>(self) -> [Input; N] {
        assert!(self.count == N);
        std::array::from_fn(|index| Input(self.peek(index)))
    }
}

impl<const P: Pattern> Parameter for Inputs<P> {
    #[inline(always)]
    fn read<C: Copy>(reader: &mut Reader<'_, C>) -> Inputs<P> {
        debug_assert!(reader.cx().ip.kind.has(Property::ListsInputs));
        // SAFETY: the reader was told that the op has such a list.
        unsafe { Inputs::new(reader.cx(), 0, reader.cx().ip.list().len(), None) }
    }
}

/// What a handler knows about the two slots before a call's arguments.
pub type Form = u8;

pub mod form {
    use super::Form;
    use crate::stream::{Ip, mode};

    /// The op owns the callable, and there is no receiver.
    pub const PLAIN: Form = 0;
    /// The op owns the callable and the slot after it, which has the receiver or nothing.
    pub const LOADED: Form = 1;
    pub const ANY_FORM: Form = 2;

    pub fn of(call: Ip) -> Form {
        match (call.mode(0), call.mode(1)) {
            (_, mode::OWNED) => LOADED,
            (mode::OWNED, _) => PLAIN,
            _ => ANY_FORM,
        }
    }
}

/// The operands of `Call` and `CallKw`, but for the names of the keywords.
pub struct Call<const F: Form = { form::ANY_FORM }, const P: Pattern = { pattern::ANY }> {
    pub callable: Input,
    /// `UNBOUND` if there is none.
    pub receiver: Input,
    pub arguments: Inputs<P>,
}

impl<const F: Form, const P: Pattern> Parameter for Call<F, P> {
    #[inline(always)]
    fn read<C: Copy>(reader: &mut Reader<'_, C>) -> Call<F, P> {
        let cx @ Context { ip, fp, .. } = reader.cx();
        debug_assert!(F == form::ANY_FORM || F == form::of(ip));
        let mode = if F == form::ANY_FORM { ip.mode(0) } else { OWNED };
        let has_slot = F == form::LOADED || F == form::ANY_FORM && ip.mode(1) & OWNED != 0;
        // SAFETY: the op is a call. Lowering put the slot of any receiver after the callable's, and
        // first in the list. The arguments' slots follow it.
        unsafe {
            let callable = Operand::read(ip, fp, ip.field(1), mode);
            let after_callable = || fp.at(ip.field(1)).as_ptr().add(1);
            let receiver =
                if has_slot { Operand::at(after_callable(), true) } else { Operand::ABSENT };
            let slot = match F {
                form::ANY_FORM => fp.at(ip.listed(0).offset()).as_ptr(),
                _ => after_callable(),
            };
            let arguments = Inputs::new(cx, 1, ip.short_arg().into(), Some(slot.wrapping_add(1)));
            Call { callable: Input(callable), receiver: Input(receiver), arguments }
        }
    }
}

impl<const F: Form, const P: Pattern> Call<F, P> {
    #[inline(always)]
    pub fn has_receiver(&self) -> bool {
        self.receiver.word != Word::UNBOUND
    }
}

/// The call that a load is fused with. None of its arguments needs an op.
pub struct FusedCall<const P: Pattern, const D: Mode = DYNAMIC> {
    pub result: Output<D>,
    pub arguments: Inputs<P>,
}

impl<const P: Pattern, const D: Mode> Parameter for FusedCall<P, D> {
    #[inline(always)]
    fn read<C: Copy>(reader: &mut Reader<'_, C>) -> FusedCall<P, D> {
        let call = Context { ip: reader.cx().ip.next(), ..reader.cx() };
        // SAFETY: the reader was told that the next op is such a call.
        let arguments = unsafe { Inputs::new(call, 1, call.ip.short_arg().into(), None) };
        FusedCall { result: Output(call.ip), arguments }
    }
}

/// What the field holds, for a handler that uses it before any Python code runs.
#[inline(always)]
pub fn peek_field(field: &taipan_object::Field) -> Option<Lent> {
    // SAFETY: the field owns it, and only Python code or the op's own last step can change that.
    (!field.is_empty()).then(|| unsafe { Lent::new(field.word()) })
}

/// The result of the op so far ahead, whose work a fused handler does too.
pub struct NextOutput<const AHEAD: usize = 1>(pub Output);

impl NextOutput {
    /// For a load of a method.
    #[inline(always)]
    pub fn into_method_slots(self) -> MethodSlots {
        debug_assert_eq!(self.0.0.kind, OpKind::LoadMethod);
        MethodSlots(self.0.0)
    }
}

impl<const AHEAD: usize> Parameter for NextOutput<AHEAD> {
    #[inline(always)]
    fn read<C: Copy>(reader: &mut Reader<'_, C>) -> NextOutput<AHEAD> {
        NextOutput(Output((0..AHEAD).fold(reader.cx().ip, |ip, _| ip.next())))
    }
}

/// The inputs of a `BuildString`, whose list has their specs after them.
pub struct Pieces(pub Inputs);

impl Parameter for Pieces {
    #[inline(always)]
    fn read<C: Copy>(reader: &mut Reader<'_, C>) -> Pieces {
        debug_assert_eq!(reader.cx().ip.kind, OpKind::BuildString);
        // SAFETY: the reader was told that the op is one.
        Pieces(unsafe { Inputs::new(reader.cx(), 0, reader.cx().ip.list().len() / 2, None) })
    }
}
