//! Slices of lists, tuples and strings whose bounds are small ints or `None`.

use taipan_object::BYTES_PER_CHECK;

use super::prelude::*;

pub(super) const FAMILY: Family = Family::fixed(&[OpKind::LoadSlice, OpKind::StoreSlice], select);

#[inline(always)]
fn span_of(len: usize, [start, stop, step]: [Word; 3]) -> Option<Span> {
    let bound = |word: Word| match word {
        _ if word.is_int() => Some(Some(word.int_value() as isize)),
        _ => (word == Word::NONE).then_some(None),
    };
    let step = Some(bound(step)?.unwrap_or(1)).filter(|step| *step != 0)?;
    Some(Span::new(bound(start)?, bound(stop)?, step, len))
}

/// A limit can refuse a long slice, which only the generic handler can report.
#[inline(always)]
pub(super) fn short_span_of(len: usize, bounds: [Word; 3]) -> Option<Span> {
    span_of(len, bounds).filter(|span| span.count < BYTES_PER_CHECK / 16)
}

#[inline(always)]
pub(super) fn slice_of(vm: &Vm, container: &Value, bounds: [Word; 3]) -> Option<Value> {
    let span = |len| short_span_of(len, bounds);
    if let Some(list) = container.exact::<List>() {
        return Some(list.slice(vm, span(list.len())?).into());
    }
    if let Some(text) = container.exact::<Str>() {
        return Some(text.slice(vm, span(text.len())?).into());
    }
    let tuple = container.exact::<Tuple>()?;
    Some(tuple.slice(vm, span(tuple.len())?).into())
}

/// Without `HAS_STEP`, the step is the constant `None`.
#[inline(always)]
fn bounds<const HAS_STEP: bool>(start: &Input, stop: &Input, step: &Input) -> [Word; 3] {
    [start.word(), stop.word(), if HAS_STEP { step.word() } else { Word::NONE }]
}

#[handler(outlined)]
fn load<const HAS_STEP: bool>(op: Op, result: Output, inputs: Inputs<{ pattern::FOUR }>) -> Next {
    let [container, start, stop, step] = inputs.split();
    let slice =
        slice_of(op.vm, &container, bounds::<HAS_STEP>(&start, &stop, &step)).or_decline()?;
    let op = op.commit();
    op.release(container);
    op.deliver(result, slice)
}

/// A subscript by a slice that is not the op's to release, as constant bounds give.
#[handler(outlined)]
pub(super) fn load_by_object(op: Op, result: Output, container: Input, key: Input) -> Next {
    let Slice { start, stop, step, .. } = key.downcast().filter(|_| !key.is_owned())?;
    let slice = slice_of(op.vm, &container, [start.word(), stop.word(), step.word()])?;
    let op = op.commit();
    op.release(container);
    op.deliver(result, slice)
}

/// Replaces items of a list with as many from another list or a tuple.
#[handler]
fn store<const HAS_STEP: bool>(op: Op, inputs: Inputs<{ pattern::FIVE }>) -> Next {
    let [source, container, start, stop, step] = inputs.split();
    let list =
        container.builtin::<List>().filter(|_| source.word() != container.word()).or_decline()?;
    let new = op.items_of(&source).or_decline()?;
    let span = span_of(list.len(), bounds::<HAS_STEP>(&start, &stop, &step));
    let range = span
        .and_then(|span| span.contiguous())
        .filter(|range| range.len() == new.len())
        .or_decline()?;
    // SAFETY: the two are different objects, and nothing else uses either meanwhile.
    unsafe {
        let old = list.items_mut().get_mut(range).or_decline()?;
        match source.builtin::<List>().filter(|_| source.is_unique()) {
            // The old items then die with it.
            Some(spent) => old.iter_mut().zip(spent.items_mut()).for_each(|(old, new)| {
                std::mem::swap(old, new);
                keep_apart();
            }),
            None => old.iter_mut().zip(new).for_each(|(old, new)| *old = new.clone()),
        }
    }
    let op = op.commit();
    op.release(container);
    op.release(source);
    op.finalize_and_step()
}

fn select(site: &Site<'_>, _: Option<&Feedback>) -> Option<Specialization> {
    let has_step = site.ip.listed_literal(site.ip.list().len() - 1) != Some(Word::NONE);
    Some(match site.ip.kind.has_result() {
        true => site.choose("load", variant!(load: flag(has_step)), ()),
        false => site.choose("store", variant!(store: flag(has_step)), ()),
    })
}
