//! How a typed op has its operands in its 32 bytes, and how its handler reads them and ends.
//!
//! | Bytes | Hold |
//! | --- | --- |
//! | 9 | the kinds of the inputs |
//! | 10 to 11 | the offset of the output's register |
//! | 12 to 15 | a jump, or a detail of the action |
//! | 16 to 31 | two inputs, each a constant, a pointer, or up to four offsets |

use std::cell::Cell;
use std::mem::MaybeUninit;

use taipan_object::class::ShapeId;
use taipan_object::native::Lent;
use taipan_object::prelude::*;
use taipan_object::{Attention, Word};
use taipan_specializer::optimize::Constant;
use taipan_specializer::optimize::ir::{Factor, Input, Output, Register};

use super::super::call::quick_len;
use super::super::subscript::Index;
use crate::frame::{Dead, Fp, Owned, is_alive, slot_offset};
use crate::handlers::dispatch::{call, fork, go};
use crate::handlers::{Accumulator, Handler, Next, Typed, erase, tier};
use crate::stream::{Ip, Key, Pointers, TypedOp};
use kind::*;

/// How an input or an output is held. A constant, so that handlers can be generic over it.
pub type Kind = u8;

pub mod kind {
    use super::Kind;

    pub const REGISTER: Kind = 0;
    pub const CONSTANT: Kind = 1;
    /// A register or a constant, whichever the op says.
    pub const EITHER: Kind = 2;
    pub const TAKEN: Kind = 3;
    pub const CARRIED: Kind = 4;
    pub const CELL: Kind = 5;
    pub const FIELD: Kind = 6;
    pub const ELEMENT: Kind = 7;
    /// These two are floats with no tag. The first is also an output.
    pub const BARE: Kind = 8;
    pub const CARRIED_BARE: Kind = 9;
    /// Whichever of `CARRIED_BARE` and `REGISTER` the handler takes.
    pub const ECHOED: Kind = 13;
    pub const LENGTH: Kind = 14;
    /// Products, by the kinds of their factors.
    pub const BARE_BY_BARE: Kind = 15;
    pub const BARE_BY_REGISTER: Kind = 16;
    pub const BARE_BY_FIELD: Kind = 17;
    pub const REGISTER_BY_REGISTER: Kind = 18;
    pub const REGISTER_BY_FIELD: Kind = 19;
    pub const FIELD_BY_FIELD: Kind = 20;

    /// An output that takes no reference.
    pub const LENT: Kind = 10;
    pub const KEPT: Kind = 11;
    pub const REPLACING: Kind = 12;
}

const DETAIL: i32 = 12;
const INPUTS: [i32; 2] = [16, 24];

pub fn word_of(constant: Constant<Pointers>) -> Word {
    match constant {
        Constant::Unbound => Word::UNBOUND,
        Constant::None => Word::NONE,
        Constant::NotImplemented => Word::NOT_IMPLEMENTED,
        Constant::Ellipsis => Word::ELLIPSIS,
        Constant::Bool(truth) => Word::bool(truth),
        Constant::Int(number) => Word::small_int(number),
        Constant::Float(bits) => Word::float(f64::from_bits(bits)).expect("it came from a word"),
        Constant::Object(object) => object.word(),
    }
}

fn pack(parts: [u16; 4]) -> [u8; 8] {
    std::array::from_fn(|index| parts[index / 2].to_ne_bytes()[index % 2])
}

pub struct Encoding {
    pub kinds: [Kind; 2],
    pub inputs: [[u8; 8]; 2],
    pub output_kind: Kind,
    pub output: u16,
    pub detail: i32,
}

impl Encoding {
    pub(super) fn offset(register: Register) -> u16 {
        slot_offset(register.into()).try_into().expect("a large function is not optimized")
    }

    pub(super) fn of(op: &TypedOp, jump: i32) -> Encoding {
        let offset = Encoding::offset;
        let one = |register| pack([offset(register), 0, 0, 0]);
        // A handler that returns to the outer loop leaves nothing in the accumulator.
        let carried = |kind, otherwise| if cfg!(tail_calls) { kind } else { otherwise };
        let [(first_kind, first), (second_kind, second)] = op.inputs.map(|input| match input {
            Input::Absent => (CONSTANT, Word::NONE.0.to_ne_bytes()),
            Input::Word(it) => (REGISTER, one(it)),
            Input::Taken(it) => (TAKEN, one(it)),
            Input::Unboxed(it) => (BARE, one(it)),
            Input::Accumulator(it) => (carried(CARRIED, REGISTER), one(it)),
            Input::FloatAccumulator(it) => (carried(CARRIED_BARE, BARE), one(it)),
            Input::Echoed(it) => (carried(ECHOED, REGISTER), one(it)),
            Input::Constant(it) => (CONSTANT, word_of(it).0.to_ne_bytes()),
            Input::Cell(it) => (CELL, it.word().0.to_ne_bytes()),
            Input::Field { object, word } => (FIELD, pack([offset(object), word.into(), 0, 0])),
            // With no register, the mask leaves nothing of what is read, and the term has the tag.
            Input::Element { list, index, plus } => {
                let (mask, term) =
                    (-i16::from(index.is_some()), 2 * i16::from(plus) + i16::from(index.is_none()));
                (
                    ELEMENT,
                    pack([offset(list), offset(index.unwrap_or(list)), mask as u16, term as u16]),
                )
            }
            Input::Length(it) => (LENGTH, one(it)),
            Input::Product(factors) => {
                let [a, b] = factors.map(|it| offset(it.register()));
                let [at_a, at_b] = factors
                    .map(|it| if let Factor::Field { word, .. } = it { word.into() } else { 0 });
                let kind = match factors {
                    [Factor::Unboxed(_), Factor::Unboxed(_)] => BARE_BY_BARE,
                    [Factor::Unboxed(_), Factor::Word(_)] => BARE_BY_REGISTER,
                    [Factor::Unboxed(_), _] => BARE_BY_FIELD,
                    [_, Factor::Word(_)] => REGISTER_BY_REGISTER,
                    [Factor::Word(_), _] => REGISTER_BY_FIELD,
                    _ => FIELD_BY_FIELD,
                };
                (kind, pack([a, at_a, b, at_b]))
            }
            Input::Several { registers: [a, b, c], taken, .. } => {
                (REGISTER, pack([offset(a), offset(b), offset(c), taken.into()]))
            }
        });
        Encoding {
            kinds: [first_kind, second_kind],
            inputs: [first, second],
            output_kind: match op.output {
                Output::Absent | Output::Borrowed(_) => LENT,
                Output::Unboxed(_) => BARE,
                Output::Owned(_) | Output::Several { .. } => KEPT,
                Output::Replacing(_) => REPLACING,
            },
            output: op.output.registers().next().map_or(0, offset),
            detail: jump,
        }
    }

    pub(super) fn swap_inputs(&mut self) {
        self.kinds.reverse();
        self.inputs.reverse();
    }

    /// For a handler that does not take this input from the accumulator.
    pub(super) fn stored(&self, input: usize) -> Kind {
        match self.kinds[input] {
            CARRIED | ECHOED => REGISTER,
            kind => kind,
        }
    }

    /// Writes over some bytes of an input.
    pub(super) fn set_part(&mut self, input: usize, at: usize, bytes: &[u8]) {
        self.inputs[input][at..][..bytes.len()].copy_from_slice(bytes);
    }

    pub(super) fn set_pointer<T>(&mut self, input: usize, target: &T) {
        self.inputs[input] = Word::from_address(target).0.to_ne_bytes();
    }

    /// The last 20 bytes of the op.
    pub fn bytes(&self) -> impl Iterator<Item = u8> {
        self.detail.to_ne_bytes().into_iter().chain(self.inputs.into_iter().flatten())
    }

    pub fn modes(&self) -> u8 {
        u8::from(self.kinds[0] == CONSTANT) | u8::from(self.kinds[1] == CONSTANT) << 2
    }
}

/// One run of a typed op. Each method's contract is that the op has an operand of that kind there.
#[derive(Clone, Copy)]
pub(super) struct Run<'vm> {
    pub ip: Ip,
    pub fp: Fp,
    pub vm: &'vm Vm,
    accumulator: Accumulator,
}

#[allow(unsafe_op_in_unsafe_fn, clippy::missing_safety_doc, reason = "they share one contract")]
impl<'vm> Run<'vm> {
    #[inline(always)]
    pub fn new(ip: Typed, fp: Fp, vm: &'vm Vm, accumulator: Accumulator) -> Run<'vm> {
        Run { ip: ip.ip(), fp, vm, accumulator }
    }

    /// For the rest of an op, in another function.
    #[inline(always)]
    pub unsafe fn resumed(ip: Ip, fp: Fp, vm: &'vm Vm) -> Run<'vm> {
        Run { ip, fp, vm, accumulator: Accumulator::EMPTY }
    }

    /// Leaves the op to a handler that takes the same operands, and none from the accumulator.
    #[inline(always)]
    pub unsafe fn continue_with(self, handler: Handler) -> Next {
        call(erase(handler), self.ip, self.fp, self.vm, Accumulator::EMPTY)
    }

    #[inline(always)]
    pub unsafe fn detail<T: Copy>(self) -> T {
        self.ip.relative::<T>(DETAIL).read()
    }

    /// For a detail that the handler keeps up to date.
    #[inline(always)]
    pub unsafe fn changing_detail<'a>(self) -> &'a Cell<u32> {
        &*self.ip.relative(DETAIL)
    }

    /// The part of an input that is so many of this type in.
    #[inline(always)]
    pub unsafe fn part<T: Copy>(self, input: usize, index: usize) -> T {
        self.ip.relative::<T>(INPUTS[input]).add(index).read()
    }

    #[inline(always)]
    pub unsafe fn pointer<'a, T>(self, input: usize) -> &'a T {
        self.part::<Word>(input, 0).object()
    }

    /// The register that the op names where others have their output.
    #[inline(always)]
    pub unsafe fn output(self) -> *mut Word {
        self.fp.register(self.ip.short_arg())
    }

    #[inline(always)]
    pub unsafe fn register(self, input: usize, index: usize) -> Word {
        let word = self.fp.register(self.part(input, index)).read();
        debug_assert!(is_alive(word));
        word
    }

    /// One of several registers in the first input, with a reference for the op to keep.
    #[inline(always)]
    pub unsafe fn take_part(self, index: usize) -> Word {
        let (word, is_taken) = (self.register(0, index), self.part::<u16>(0, 3) >> index & 1 != 0);
        if is_taken { word } else { word.retain() }
    }

    /// That of an element.
    #[inline(always)]
    pub unsafe fn index(self, input: usize) -> Word {
        let (mask, term) = (self.part::<i16>(input, 2) as u64, self.part::<i16>(input, 3) as u64);
        Word((self.register(input, 1).0 & mask).wrapping_add(term))
    }

    #[inline(always)]
    pub unsafe fn place<const KIND: Kind>(self, input: usize) -> Option<*mut Word> {
        match KIND {
            CELL => Some(std::ptr::from_ref(self.pointer::<Field>(input)).cast_mut().cast()),
            FIELD => Some(field(self.register(input, 0), self.part::<u16>(input, 1).into())),
            _ => {
                let list = of_shape::<List>(self.register(input, 0), ShapeId::LIST)?;
                let position = Index::new(self.index(input)).position(list.len())?;
                Some(list.items_mut().as_mut_ptr().add(position).cast())
            }
        }
    }

    /// An empty field or cell gives `UNBOUND`, which passes for no number and no object.
    #[inline(always)]
    pub unsafe fn word<const KIND: Kind>(self, input: usize) -> Option<Word> {
        Some(match KIND {
            CONSTANT => self.part(input, 0),
            EITHER if self.ip.mode(input) != 0 => self.part(input, 0),
            REGISTER | TAKEN | EITHER => self.register(input, 0),
            CARRIED => self.accumulator.word.assume_init(),
            BARE | CARRIED_BARE => Word::float(self.bare::<KIND>(input))?,
            LENGTH => {
                Word::small_int(quick_len(self.vm, &Lent::new(self.register(input, 0)))? as i64)
            }
            _ => self.place::<KIND>(input)?.read(),
        })
    }

    #[inline(always)]
    pub unsafe fn value<const KIND: Kind>(self, input: usize) -> Option<Lent> {
        let word = self.word::<KIND>(input)?;
        // Or the `Option` is tested for null as well.
        std::hint::assert_unchecked(word.0 != 0);
        (!matches!(KIND, FIELD | CELL) || word != Word::UNBOUND).then(|| Lent::new(word))
    }

    #[inline(always)]
    pub unsafe fn bare<const KIND: Kind>(self, input: usize) -> f64 {
        match KIND {
            CARRIED_BARE => self.accumulator.float.assume_init(),
            _ => self.fp.register(self.part(input, 0)).cast::<f64>().read(),
        }
    }

    #[inline(always)]
    pub fn exit(self) -> Next {
        std::hint::cold_path();
        tier::exit(self.ip, self.fp, self.vm)
    }

    /// As [`Run::exit`], when the op is not at fault.
    #[inline(always)]
    pub fn pause(self) -> Next {
        std::hint::cold_path();
        tier::pause(self.ip, self.fp, self.vm)
    }

    #[inline(always)]
    unsafe fn successor<const JUMPS: bool>(self) -> Ip {
        if JUMPS { Ip::new(self.ip.relative(self.detail())) } else { self.ip.next() }
    }

    #[inline(always)]
    pub unsafe fn go<const JUMPS: bool>(self) -> Next {
        go(self.successor::<JUMPS>(), self.fp, self.vm)
    }

    #[inline(always)]
    pub unsafe fn branch(self, jumps: bool) -> Next {
        fork(jumps, self.successor::<true>(), self.ip.next(), self.fp, self.vm)
    }

    #[inline(always)]
    unsafe fn forward(self, accumulator: Accumulator) -> Next {
        let next = self.ip.next();
        if cfg!(tail_calls) {
            call(next.handler(), next, self.fp, self.vm, accumulator)
        } else {
            Some(next)
        }
    }

    /// Ends the op with a word that has whatever reference it needs.
    #[inline(always)]
    pub unsafe fn give<const OUTPUT: Kind>(self, word: Word) -> Next {
        if OUTPUT == REPLACING {
            return self.release(self.output().replace(word));
        }
        self.output().write(word);
        self.forward(Accumulator { word: MaybeUninit::new(word), ..Accumulator::EMPTY })
    }

    /// Ends the op with a word that something else holds.
    #[inline(always)]
    pub unsafe fn lend<const OUTPUT: Kind>(self, word: Word) -> Next {
        self.give::<OUTPUT>(if OUTPUT == LENT { word } else { word.retain() })
    }

    #[inline(always)]
    pub unsafe fn give_bare(self, float: f64) -> Next {
        self.output().cast::<f64>().write(float);
        self.forward(Accumulator { float: MaybeUninit::new(float), ..Accumulator::EMPTY })
    }

    /// As [`Run::give`], with the word's float in the accumulator too.
    #[inline(always)]
    pub unsafe fn give_echoed(self, word: Word, float: f64) -> Next {
        self.output().write(word);
        self.forward(Accumulator { word: MaybeUninit::new(word), float: MaybeUninit::new(float) })
    }

    /// Ends the op by giving up a reference.
    #[inline(always)]
    pub unsafe fn release(self, word: Word) -> Next {
        self.release_and_branch::<false>(word)
    }

    #[inline(always)]
    pub unsafe fn release_and_branch<const JUMPS: bool>(self, word: Word) -> Next {
        #[inline(never)]
        unsafe fn free<const JUMPS: bool>(ip: Ip, fp: Fp, vm: &Vm, dead: Dead) -> Next {
            dead.free();
            Run::resumed(ip, fp, vm).finalize_and_branch::<JUMPS>()
        }
        match Owned::new(word).release_unless_last() {
            Some(dead) => free::<JUMPS>(self.ip, self.fp, self.vm, dead),
            None => self.go::<JUMPS>(),
        }
    }

    /// Ends an op that may have freed something.
    #[inline(always)]
    pub unsafe fn finalize(self) -> Next {
        self.finalize_and_branch::<false>()
    }

    #[inline(always)]
    pub unsafe fn finalize_and_branch<const JUMPS: bool>(self) -> Next {
        if self.vm.interrupts().has(Attention::URGENT) {
            std::hint::cold_path();
            return tier::exit_after(self.ip, self.fp, self.vm);
        }
        self.go::<JUMPS>()
    }
}

/// # Safety
/// The object has such a word.
#[inline(always)]
pub(super) unsafe fn field(object: Word, word: usize) -> *mut Word {
    std::ptr::with_exposed_provenance_mut::<Word>(object.0 as usize).wrapping_add(word)
}

/// # Safety
/// The word is `UNBOUND` or a live value, and every object with the shape is an `O`.
#[inline(always)]
pub(super) unsafe fn of_shape<'a, O>(word: Word, shape: ShapeId) -> Option<&'a O> {
    // SAFETY: by the contract.
    unsafe { Key(shape.bits()).fits(&Lent::new(word)).then(|| word.object()) }
}
