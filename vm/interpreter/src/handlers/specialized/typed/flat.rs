//! The items of a `bytearray` or an `array`.

use taipan_object::native::Lent;

use super::arithmetic::{convert_constants, real};
use super::operand::field;
use super::prelude::*;

/// The item that an input names, if the object has items of this type.
///
/// # Safety
/// The input is an element, and the detail is a shape whose objects have their bytes in that word.
/// Nothing else uses those while the result is in use.
#[inline(always)]
unsafe fn item<'a, const CODE: u8, const SIZE: usize>(
    op: Run<'_>,
    input: usize,
    word: usize,
) -> Option<&'a mut [u8; SIZE]> {
    // SAFETY: by the contract.
    unsafe {
        let (object, index) = (op.register(input, 0), op.index(input));
        require(op.detail::<Key>().fits(&Lent::new(object)) && index.is_int())?;
        let flat = &*field(object, word).cast::<Flat>();
        require(flat.try_borrow_mut().is_ok())?;
        Some(&mut *flat.as_ptr()).filter(|it| it.code == CODE)?.item(index.int_value())
    }
}

typed! {
    /// The second input is the word.
    fn load[const CODE: u8, const OUTPUT: Kind](op) {
        let word = op.part::<u8>(1, 0).into();
        op.give::<OUTPUT>(match CODE {
            b'd' if OUTPUT == BARE => return op.give_bare(f64::from_ne_bytes(*item::<CODE, 8>(op, 0, word)?)),
            b'd' => Word::float(f64::from_ne_bytes(*item::<CODE, 8>(op, 0, word)?))?,
            b'q' => Word::int(i64::from_ne_bytes(*item::<CODE, 8>(op, 0, word)?))?,
            b'i' => Word::small_int(i32::from_ne_bytes(*item::<CODE, 4>(op, 0, word)?).into()),
            _ => Word::small_int(item::<CODE, 1>(op, 0, word)?[0].into()),
        })
    }

    /// These two have the word in place of an output.
    fn store_float[const A: Kind](op) {
        let (float, _) = real::<A>(op, 0)?;
        *item::<b'd', 8>(op, 1, op.ip.short_arg().into())? = float.to_ne_bytes();
        op.go::<false>()
    }

    fn store_int[const CODE: u8, const A: Kind](op) {
        let (number, word) = (op.word::<A>(0).filter(|it| it.is_int())?.int_value(), op.ip.short_arg().into());
        match CODE {
            b'q' => *item::<CODE, 8>(op, 1, word)? = number.to_ne_bytes(),
            b'i' => *item::<CODE, 4>(op, 1, word)? = i32::try_from(number).ok()?.to_ne_bytes(),
            _ => *item::<CODE, 1>(op, 1, word)? = [u8::try_from(number).ok()?],
        }
        op.go::<false>()
    }
}

pub(super) fn select(op: &TypedOp, encoding: &mut Encoding) -> Handler {
    let (Action::FlatItem(shape, items) | Action::FlatStore(shape, items)) = op.action else {
        unreachable!("the group has no other ops")
    };
    encoding.detail = shape.0 as i32;
    if let Action::FlatItem(..) = op.action {
        encoding.inputs[1][0] = items.word;
        return match items.code {
            b'd' => variant!(load: fixed(b'd'), of(encoding.output_kind; BARE, KEPT, REPLACING)),
            code => {
                variant!(load: of(code; b'B', b'i', b'q'), of(encoding.output_kind; REPLACING; else KEPT))
            }
        };
    }
    encoding.output = items.word.into();
    if items.are_floats() {
        convert_constants(encoding);
        return variant!(store_float: of(encoding.stored(0); BARE, CARRIED_BARE, REGISTER, CONSTANT));
    }
    variant!(store_int: of(items.code; b'B', b'i', b'q'), of(encoding.kinds[0]; REGISTER, CARRIED, CONSTANT))
}
