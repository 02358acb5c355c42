//! The tests of a `match` statement, most of which fail.

use super::call::{quick_is_instance, quick_len};
use super::prelude::*;

pub(super) const FAMILY: Family = {
    use OpKind::*;
    Family::fixed(&[MatchClass, MatchMapping, MatchSequence, GetLen], select)
};

/// A subject that does match is left to the generic handler, which finds its attributes.
#[handler]
fn other_class(op: Op, result: Output, inputs: Inputs<{ pattern::THREE }>) -> Next {
    let [subject, class, keywords] = inputs.split();
    let is_class = class.downcast::<Class>().is_some();
    require(is_class && quick_is_instance(op.vm, &subject, &class) == Some(false)).or_decline()?;
    let op = op.commit();
    op.release(keywords);
    op.release(class);
    op.release(subject);
    op.finalize_and_finish(result, Owned::immediate(Word::NONE))
}

/// The cache is the flag.
#[handler]
fn has_flag(op: Op<u32>, result: Output, subject: Input) -> Next {
    let answer = op.shape_of(&subject).or_decline()?.class().has(op.cache());
    op.commit().finish(result, Owned::bool(answer), subject)
}

#[handler]
fn len(op: Op, result: Output, subject: Input) -> Next {
    let len = quick_len(op.vm, &subject).or_decline()?;
    op.commit().finish(result, Owned::immediate(Word::small_int(len as i64)), subject)
}

fn select(site: &Site<'_>, _: Option<&Feedback>) -> Option<Specialization> {
    Some(match site.ip.kind {
        OpKind::MatchClass => site.choose("other_class", other_class, ()),
        OpKind::MatchMapping => site.choose("has_flag", has_flag, flags::MAPPING),
        OpKind::MatchSequence => site.choose("has_flag", has_flag, flags::SEQUENCE),
        _ => site.choose("len", len, ()),
    })
}
