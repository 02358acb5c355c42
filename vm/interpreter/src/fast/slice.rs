//! Slices of lists, tuples and strings whose bounds are small ints or `None`.

use taipan_object::Word;
use taipan_object::class::ShapeId;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::fall_back;
use crate::dispatch::{Carry, Choice, Next, finish, go, keep_apart, settle, variant};
use crate::frame::Fp;
use crate::op::{DYNAMIC, Ip};

/// Which bounds are the constant `None`: a bit each for the start, the stop and the step.
type Omitted = u8;

fn omitted(ip: Ip, first: usize) -> Omitted {
    (0..3)
        .map(|index| u8::from(ip.listed_literal(first + index) == Some(Word::NONE)) << index)
        .sum()
}

/// From the bounds that start at `first` in the op's list.
#[inline(always)]
fn span<const O: Omitted>(ip: Ip, fp: Fp, first: usize, len: usize) -> Option<Span> {
    let bound = |index: usize| match O >> index & 1 == 0 {
        true => match ip.listed_input(fp, first + index).word {
            word if word.is_int() => Some(Some(word.int_value() as isize)),
            word => (word == Word::NONE).then_some(None),
        },
        false => Some(None),
    };
    let step = Some(bound(2)?.unwrap_or(1)).filter(|step| *step != 0)?;
    Some(Span::new(bound(0)?, bound(1)?, step, len))
}

fn load<const O: Omitted>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    #[inline(never)]
    fn work<const O: Omitted>(ip: Ip, fp: Fp, vm: &Vm) -> Option<Value> {
        let container = ip.listed_input(fp, 0);
        let span = |len| span::<O>(ip, fp, 1, len);
        if container.shape() == ShapeId::LIST {
            return container
                .downcast::<List>()
                .and_then(|list| Some(list.slice(vm, span(list.len())?).into()));
        }
        if let Some(text) = container.exact::<Str>() {
            return Some(text.slice(vm, span(text.len())?).into());
        }
        let tuple = container.exact::<Tuple>()?;
        Some(tuple.slice(vm, span(tuple.len())?).into())
    }
    match work::<O>(ip, fp, vm).map(Value::into_word) {
        Some(slice) => finish::<DYNAMIC>(ip, fp, vm, slice, ip.listed_input(fp, 0).leftover()),
        None => fall_back(ip, fp, vm),
    }
}

/// Replaces items of a list with as many from another list or a tuple.
fn store<const O: Omitted>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    let (source, container) = (ip.listed_input(fp, 0), ip.listed_input(fp, 1));
    // SAFETY: the two are different objects, and nothing else uses either meanwhile.
    unsafe {
        let list = container.exact::<List>().filter(|_| source.word != container.word);
        let parts = list.zip(source.plain_items()).and_then(|(list, new)| {
            let range = span::<O>(ip, fp, 2, list.len())?
                .contiguous()
                .filter(|range| range.len() == new.len())?;
            Some((list.items_mut().get_mut(range)?, new))
        });
        let Some((old, new)) = parts else { return fall_back(ip, fp, vm) };
        match source.downcast::<List>().filter(|_| source.is_last_reference()) {
            // The old items then die with it.
            Some(spent) => old.iter_mut().zip(spent.items_mut()).for_each(|(old, new)| {
                std::mem::swap(old, new);
                keep_apart();
            }),
            None => old.iter_mut().zip(new).for_each(|(old, new)| *old = new.clone()),
        }
        container.leftover().release();
        source.leftover().release();
    }
    settle(ip, fp, vm);
    go(ip.next(), fp, vm)
}

pub fn choose(ip: Ip) -> Option<Choice> {
    match ip.kind {
        OpKind::LoadSlice => {
            Some(variant!(load: of(omitted(ip, 1) => 1 | 2 | 3 | 4 | 5 | 6 | 7 | 0)))
        }
        OpKind::StoreSlice => Some(variant!(store: of(omitted(ip, 2) => 4 | 5 | 6 | 7 | 0))),
        _ => None,
    }
}
