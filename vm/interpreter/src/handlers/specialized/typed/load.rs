//! Ops that find a value.

use taipan_object::native::Lent;
use taipan_specializer::optimize::ir::Sequence;

use super::super::call::quick_len;
use super::super::subscript::{Index, guessed_cell};
use super::operand::{field, of_shape};
use super::prelude::*;

const LIST: u8 = Sequence::List as u8;
const TUPLE: u8 = Sequence::Tuple as u8;
const ANY_TUPLE: u8 = Sequence::AnyTuple as u8;
const BYTES: u8 = Sequence::Bytes as u8;
const ASCII: u8 = Sequence::Ascii as u8;

/// For a `deque` or an `array`. The ops that call this are apart, so that the usual ones save no registers.
#[inline(never)]
pub(super) fn native_len(vm: &Vm, container: Lent) -> Option<usize> {
    vm.native_len(&container)
}

typed! {
    fn copy[const A: Kind, const OUTPUT: Kind](op) {
        let word = op.value::<A>(0)?.word();
        if matches!(A, TAKEN | BARE | CARRIED_BARE) { op.give::<OUTPUT>(word) } else { op.lend::<OUTPUT>(word) }
    }

    /// Two copies of a NaN would get a box each, and so no longer be the same.
    fn unbox[const A: Kind](op) {
        let float = if A == BARE { op.bare::<A>(0) } else { op.word::<A>(0)?.float_value() };
        require(A != BARE || !float.is_nan())?;
        op.give_bare(float)
    }

    /// The detail is the shape, and the second input the word.
    fn attribute[const CHECKS: bool, const A: Kind, const OUTPUT: Kind](op) {
        let object = op.value::<A>(0)?;
        require(!CHECKS || op.detail::<Key>().fits(&object))?;
        let word = field(object.word(), op.part::<u8>(1, 0).into()).read();
        require(word != Word::UNBOUND)?;
        op.lend::<OUTPUT>(word)
    }

    fn item[const SEQUENCE: u8, const A: Kind, const B: Kind, const OUTPUT: Kind](op) {
        let (sequence, index) = (op.word::<A>(0)?, Index::new(op.word::<B>(1)?));
        op.lend::<OUTPUT>(match SEQUENCE {
            LIST => index.item(of_shape::<List>(sequence, ShapeId::LIST)?.items())?.word(),
            TUPLE => index.item(of_shape::<Tuple>(sequence, ShapeId::TUPLE)?)?.word(),
            ANY_TUPLE => index.item(sequence.downcast::<Tuple>()?)?.word(),
            BYTES => Word::small_int((*index.item(of_shape::<Bytes>(sequence, ShapeId::BYTES)?)?).into()),
            _ => {
                let text = of_shape::<Str>(sequence, ShapeId::STR).filter(|it| it.is_ascii())?;
                op.vm.known_latin1_char(*index.item(text.as_bytes())?)?
            }
        })
    }

    /// The detail is the index.
    fn free_variable(op) {
        let cells = op.register(0, 0).object::<Function>().peek_closure();
        op.lend::<LENT>(cells.get(op.detail::<u32>() as usize)?.word())
    }

    fn lookup[const OUTPUT: Kind](op) {
        #[inline(never)]
        fn find(dict: &Dict, key: Lent) -> Option<*const Field> {
            dict.quick_cell(&key)?
        }
        let dict = of_shape::<Dict>(op.word::<EITHER>(0)?, ShapeId::DICT)?;
        op.lend::<OUTPUT>((*find(dict, op.value::<EITHER>(1)?)?).word())
    }

    /// The detail is a guess at the key's position.
    fn lookup_constant[const A: Kind, const OUTPUT: Kind](op) {
        let (dict, guess) = (of_shape::<Dict>(op.word::<A>(0)?, ShapeId::DICT)?, op.changing_detail());
        op.lend::<OUTPUT>(guessed_cell(dict, op.word::<CONSTANT>(1)?, guess)?.word())
    }

    fn length[const A: Kind, const OUTPUT: Kind](op) {
        let container = op.value::<A>(0)?;
        match quick_len(op.vm, &container) {
            Some(len) => op.give::<OUTPUT>(Word::small_int(len as i64)),
            None => op.continue_with(length_of_native::<A, OUTPUT>),
        }
    }

    fn length_of_native[const A: Kind, const OUTPUT: Kind](op) {
        op.give::<OUTPUT>(Word::small_int(native_len(op.vm, op.value::<A>(0)?)? as i64))
    }
}

pub(super) fn select(op: &TypedOp, encoding: &mut Encoding) -> Handler {
    let ([a, b], output) = (encoding.kinds, encoding.output_kind);
    match op.action {
        Action::Copy if output == BARE => {
            variant!(unbox: of(encoding.stored(0); REGISTER, CONSTANT; else BARE))
        }
        Action::Copy => variant!(copy:
            of(a; REGISTER, TAKEN, CARRIED, CONSTANT, CELL, ELEMENT, BARE, CARRIED_BARE),
            of(output; LENT, KEPT, REPLACING)),
        Action::Field { shape, word } => {
            (encoding.detail, encoding.inputs[1][0]) = (shape.map_or(0, |it| it.0 as i32), word);
            variant!(attribute: flag(shape.is_some()),
                of(a; REGISTER, CARRIED, CONSTANT, FIELD, ELEMENT),
                of(output; LENT, KEPT, REPLACING))
        }
        Action::Item(Sequence::List) => variant!(item: fixed(LIST),
            of(a; REGISTER, CARRIED, CONSTANT, FIELD, ELEMENT),
            of(b; REGISTER, CARRIED, CONSTANT, FIELD, ELEMENT),
            of(output; LENT, KEPT, REPLACING)),
        Action::Item(sequence) => {
            variant!(item: of(sequence as u8; TUPLE, ANY_TUPLE, BYTES, ASCII),
            of(encoding.stored(0); REGISTER, CONSTANT),
            of(encoding.stored(1); REGISTER, CONSTANT),
            of(output; LENT, KEPT, REPLACING))
        }
        Action::FreeVariable(index) => {
            encoding.detail = index.into();
            free_variable
        }
        Action::Lookup if b == CONSTANT => variant!(lookup_constant:
            of(a; REGISTER, CARRIED, CONSTANT),
            of(output; LENT, KEPT, REPLACING)),
        Action::Lookup => variant!(lookup: of(output; LENT, KEPT, REPLACING)),
        _ => variant!(length:
            of(encoding.stored(0); REGISTER, CONSTANT, FIELD, ELEMENT),
            of(output; REPLACING; else KEPT)),
    }
}
