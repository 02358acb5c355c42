//! Ops that find a value.

use taipan_object::native::Lent;
use taipan_specializer::optimize::ir::Sequence;

use super::super::call::quick_len;
use super::super::slice::slice_of;
use super::super::subscript::Index;
use super::operand::{field, of_shape};
use super::prelude::*;
use crate::frame::Owned;

const LIST: u8 = Sequence::List as u8;
const TUPLE: u8 = Sequence::Tuple as u8;
const ANY_TUPLE: u8 = Sequence::AnyTuple as u8;
const BYTES: u8 = Sequence::Bytes as u8;
const ASCII: u8 = Sequence::Ascii as u8;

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

    fn slice[const IS_BY_OBJECT: bool, const OUTPUT: Kind](op) {
        #[inline(never)]
        fn cut(vm: &Vm, sequence: Lent, start: Word, stop: Word, step: Word) -> Option<Value> {
            slice_of(vm, &sequence, [start, stop, step])
        }
        let (sequence, last) = (op.value::<EITHER>(0)?, op.value::<EITHER>(1)?);
        let [start, stop, step] = match IS_BY_OBJECT {
            true => last.downcast().map(|it: &Slice| [&it.start, &it.stop, &it.step].map(Value::word))?,
            false => [op.register(0, 1), op.register(0, 2), last.word()],
        };
        op.give::<OUTPUT>(cut(op.vm, sequence, start, stop, step).map(Owned::of)?.into_word())
    }

    fn length[const A: Kind, const OUTPUT: Kind](op) {
        let container = op.value::<A>(0)?;
        op.give::<OUTPUT>(Word::small_int(quick_len(op.vm, &container)? as i64))
    }
}

pub(super) fn select(op: &TypedOp, encoding: &mut Encoding) -> Handler {
    let ([a, b], output) = (encoding.kinds, encoding.output_kind);
    match op.action {
        Action::Copy if output == BARE => {
            variant!(unbox: of(encoding.stored(0); REGISTER, CONSTANT; else BARE))
        }
        Action::Slice | Action::SliceBy => {
            variant!(slice: flag(op.action == Action::SliceBy), of(output; KEPT, REPLACING))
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
        Action::Lookup => variant!(lookup: of(output; LENT, KEPT, REPLACING)),
        _ => variant!(length:
            of(encoding.stored(0); REGISTER, CONSTANT, FIELD, ELEMENT),
            of(output; REPLACING; else KEPT)),
    }
}
