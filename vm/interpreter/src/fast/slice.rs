//! Slices of lists, tuples and strings whose bounds are small ints or `None`.

use taipan_object::Word;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::fall_back;
use crate::dispatch::{Carry, Choice, Next, finish, go, settle, variant};
use crate::frame::Fp;
use crate::op::{DYNAMIC, Ip};

/// From the bounds that start at `first` in the op's list.
#[inline(always)]
fn span(ip: Ip, fp: Fp, first: usize, len: usize) -> Option<Span> {
    let bound = |index| match ip.listed_input(fp, first + index).word {
        word if word.is_int() => Some(Some(word.int_value() as isize)),
        word => (word == Word::NONE).then_some(None),
    };
    let step = Some(bound(2)?.unwrap_or(1)).filter(|step| *step != 0)?;
    Some(Span::new(bound(0)?, bound(1)?, step, len))
}

fn load(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    #[inline(never)]
    fn work(ip: Ip, fp: Fp, vm: &Vm) -> Option<Value> {
        let container = ip.listed_input(fp, 0);
        if let Some(list) = container.exact::<List>() {
            return Some(list.slice(vm, span(ip, fp, 1, list.len())?).into());
        }
        if let Some(text) = container.exact::<Str>() {
            return Some(text.slice(vm, span(ip, fp, 1, text.len())?).into());
        }
        let tuple = container.exact::<Tuple>()?;
        Some(tuple.slice(vm, span(ip, fp, 1, tuple.len())?).into())
    }
    match work(ip, fp, vm).map(Value::into_word) {
        Some(slice) => finish::<DYNAMIC>(ip, fp, vm, slice, ip.listed_input(fp, 0).leftover()),
        None => fall_back(ip, fp, vm),
    }
}

/// Replaces items of a list with as many from another list or a tuple.
fn store(ip: Ip, fp: Fp, vm: &Vm, _: Carry) -> Next {
    #[inline(never)]
    fn work(ip: Ip, fp: Fp, vm: &Vm) -> Option<()> {
        let (source, container) = (ip.listed_input(fp, 0), ip.listed_input(fp, 1));
        let list = container.exact::<List>().filter(|_| source.word != container.word)?;
        // SAFETY: only the other list changes, and no Python code runs.
        let new = unsafe { source.plain_items() }?;
        let range =
            span(ip, fp, 2, list.len())?.contiguous().filter(|range| range.len() == new.len())?;
        list.splice(vm, range, new).ok()
    }
    if work(ip, fp, vm).is_none() {
        return fall_back(ip, fp, vm);
    }
    // SAFETY: the op owns them.
    (0..2).for_each(|index| unsafe { ip.listed_input(fp, index).leftover().release() });
    settle(ip, fp, vm);
    go(ip.next(), fp, vm)
}

pub fn choose(ip: Ip) -> Option<Choice> {
    match ip.kind {
        OpKind::LoadSlice => Some(variant!(load)),
        OpKind::StoreSlice => Some(variant!(store)),
        _ => None,
    }
}
