//! Slices of lists, tuples and strings whose bounds are small ints or `None`.

use taipan_object::BYTES_PER_CHECK;
use taipan_object::Word;
use taipan_object::class::ShapeId;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::{adapt, fall_back};
use crate::dispatch::{Carry, Choice, Next, finish, go, keep_apart, settle, variant};
use crate::frame::Fp;
use crate::op::{DYNAMIC, Ip, Mode};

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
    span_of(len, |index| {
        if O >> index & 1 == 0 { ip.listed_input(fp, first + index).word } else { Word::NONE }
    })
}

#[inline(always)]
fn span_of(len: usize, word: impl Fn(usize) -> Word) -> Option<Span> {
    let bound = |index| match word(index) {
        word if word.is_int() => Some(Some(word.int_value() as isize)),
        word => (word == Word::NONE).then_some(None),
    };
    let step = Some(bound(2)?.unwrap_or(1)).filter(|step| *step != 0)?;
    Some(Span::new(bound(0)?, bound(1)?, step, len))
}

#[inline(always)]
fn select(vm: &Vm, container: &Value, span: impl Fn(usize) -> Option<Span>) -> Option<Value> {
    // A limit can refuse a long slice, which only the generic handler can report.
    let span = |len| span(len).filter(|span| span.count < BYTES_PER_CHECK / 16);
    if container.header()?.shape() == ShapeId::LIST {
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

fn load<const O: Omitted>(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    #[inline(never)]
    fn work<const O: Omitted>(ip: Ip, fp: Fp, vm: &Vm) -> Option<Value> {
        select(
            vm,
            &ip.listed_input(fp, 0),
            #[inline(always)]
            |len| span::<O>(ip, fp, 1, len),
        )
    }
    match work::<O>(ip, fp, vm).map(Value::into_word) {
        Some(slice) => finish::<DYNAMIC>(ip, fp, vm, slice, ip.listed_leftover(fp, 0)),
        None => fall_back(ip, fp, vm),
    }
}

/// A subscript by a slice that is not the op's to release, as constant bounds give.
fn load_by_object(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    #[inline(never)]
    fn work(ip: Ip, fp: Fp, vm: &Vm) -> Option<Value> {
        let key = ip.input::<DYNAMIC>(fp, 1);
        let bounds = key
            .downcast()
            .filter(|_| !key.is_owned())
            .map(|it: &Slice| [&it.start, &it.stop, &it.step])?;
        select(
            vm,
            &ip.input::<DYNAMIC>(fp, 0),
            #[inline(always)]
            |len| span_of(len, |index| bounds[index].word()),
        )
    }
    match work(ip, fp, vm).map(Value::into_word) {
        Some(slice) => finish::<DYNAMIC>(ip, fp, vm, slice, ip.input::<DYNAMIC>(fp, 0).leftover()),
        None => adapt(ip, fp, vm),
    }
}

pub fn for_slice_object() -> Choice {
    variant!(load_by_object).named("slice")
}

/// Replaces items of a list with as many from another list or a tuple.
fn store<const O: Omitted, const A: Mode, const B: Mode>(
    ip: Ip,
    fp: Fp,
    vm: &Vm,
    _: Carry,
) -> Next {
    let (source, container) = (ip.listed_input_as(fp, 0, A), ip.listed_input_as(fp, 1, B));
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
        OpKind::StoreSlice => Some(
            variant!(store: of(omitted(ip, 2) => 4 | 5 | 6 | 7 | 0), of(ip.listed(0).mode() => OWNED | DYNAMIC), of(ip.listed(1).mode() => BORROWED | DYNAMIC)),
        ),
        _ => None,
    }
}
