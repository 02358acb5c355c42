//! Displays, comprehensions and f-strings.

use taipan_bytecode::UnaryIntrinsic;
use taipan_object::native::Lent;

use super::generator;
use super::prelude::*;
use crate::handlers::Context;
use crate::stream::{Event, Ip};

pub(super) const FAMILY: Family = {
    use OpKind::*;
    Family::fixed(
        &[
            BuildTuple,
            BuildList,
            BuildMap,
            BuildSet,
            ListAppend,
            SetAdd,
            MapAdd,
            CallIntrinsic1,
            FormatLater,
            BuildString,
        ],
        select,
    )
};

/// A larger result is left to the generic handler, which the limits can stop.
const MOST_JOINED: usize = 1 << 10;

#[handler]
fn build_tuple<const P: Pattern>(op: Op, result: Output, items: Inputs<P>) -> Next {
    // SAFETY: each operand is taken once, and only if the tuple is made. That does not use the heap.
    let tuple = unsafe {
        Tuple::quick(op.vm, items.len(), |index| items.peek(index).take().into_word())
            .map(|it| Owned::new(it))
    };
    let tuple = tuple.or_decline()?;
    op.commit().finish(result, tuple, ())
}

#[handler(outlined)]
fn build_list(op: Op, result: Output, items: Inputs) -> Next {
    let (vm, op) = (op.vm, op.commit());
    // SAFETY: there is an operand for each slot.
    let list = unsafe {
        vm.new_list_with(items.len(), |slots| {
            op.take_all(items, |index, item| _ = slots[index].write(item.into_value()))
        })
    };
    op.deliver(result, list)
}

/// `(a, b, *local)`, which is three ops.
#[handler(outlined, otherwise = build_list)]
fn join_tuple(op: Op, _result: Output, items: Inputs, last: NextOutput<2>) -> Next {
    let extend = Context { ip: op.cx().ip.next(), ..op.cx() };
    let (local, vm) = (extend.peek(1), op.vm);
    let rest = op.items_of(&local).filter(|rest| rest.len() <= MOST_JOINED)?;
    let item = |index: usize| match index.checked_sub(items.len()) {
        Some(index) => rest[index].clone(),
        None => Value::clone(&items.peek(index)),
    };
    let tuple = vm.new_tuple_from((0..items.len() + rest.len()).map(item));
    let op = op.commit();
    op.release_all(items);
    op.deliver(last.0, tuple)
}

/// The `**local` of a call, which is two ops. The call copies what it needs before any Python code
/// runs, unless it must iterate over its `*args` first.
#[handler(otherwise = build_dict)]
fn pass_keywords(op: Op, _result: Output) -> Next {
    let merge = Context { ip: op.cx().ip.next(), ..op.cx() };
    let call = Context { ip: merge.ip.next(), ..merge };
    let (keywords, positional) = (merge.peek(2), call.peek_listed(2));
    keywords.builtin::<Dict>().zip(op.items_of(&positional))?;
    require(!Event::Call.is_wanted(op.vm))?;
    let op = op.commit();
    // SAFETY: the fusion says that the result is a temporary, which the call takes.
    unsafe { op.0.fp.at(op.0.ip.destination()) }.set(Owned::copy_of(&keywords).into_word());
    op.go_to(call.ip)
}

/// A piece of an f-string that has no spec, and that `BuildString` can write.
#[handler]
fn leave_piece(op: Op, result: Output, value: Input) -> Next {
    require(value.is_plainly_formatted()).or_decline()?;
    let op = op.commit();
    let value = op.take(value);
    op.finish(result, value, ())
}

/// An f-string whose pieces have no specs, and are all short strings.
#[handler(outlined)]
fn join_pieces(op: Op, result: Output, pieces: Pieces) -> Next {
    let Pieces(pieces) = pieces;
    let strings = || (0..pieces.len()).map(|index| pieces.peek(index).builtin::<Str>());
    let sizes = strings()
        .try_fold((0, 0), |(bytes, len), it| Some((bytes + it?.byte_len(), len + it?.len())));
    let (bytes, len) =
        sizes.filter(|(bytes, len)| *bytes <= MOST_JOINED && *len > 1).or_decline()?;
    let joined = op
        .vm
        .fill_str(bytes, len, |out| strings().flatten().for_each(|it| out.push(it.as_bytes())));
    let op = op.commit();
    op.release_all(pieces);
    op.deliver(result, joined)
}

/// `{}`, or a display whose keys can be hashed and compared with no call.
#[handler(outlined)]
fn build_dict(op: Op, result: Output, items: Inputs) -> Next {
    let dict = match op.arg() {
        0 => op.vm.new_dict(),
        len => op.vm.new_dict_with_capacity(len),
    };
    require(
        (0..op.arg()).all(|pair| dict.quick_set(&items.peek(2 * pair), &items.peek(2 * pair + 1))),
    )
    .or_decline()?;
    let op = op.commit();
    op.release_all(items);
    op.deliver(result, dict)
}

/// A display whose keys are different literal strings.
#[handler(outlined)]
fn build_record(op: Op, result: Output, items: Inputs) -> Next {
    let (vm, op) = (op.vm, op.commit());
    // SAFETY: the keys were looked at when the handler was chosen, and each operand is taken once.
    let field = |pair: usize| unsafe {
        let [key, value] = [2 * pair, 2 * pair + 1].map(|index| items.peek(index).take());
        (Ref::from_word(key.into_word()), value.into_value())
    };
    op.deliver(result, vm.new_record((0..items.len() / 2).map(field)))
}

fn is_record(display: Ip) -> bool {
    const MOST_FIELDS: usize = 32;
    // SAFETY: the code holds its constants.
    let key = |pair| unsafe {
        Lent::new(display.listed_literal(2 * pair)?).exact::<Str>().map(Str::to_ref)
    };
    let count = display.list().len() / 2;
    let are_distinct = |keys: Vec<Ref<Str>>| {
        (1..count).all(|at| !keys[..at].iter().any(|it| it.equals(&keys[at])))
    };
    (1..=MOST_FIELDS).contains(&count)
        && (0..count).map(key).collect::<Option<_>>().is_some_and(are_distinct)
}

/// As [`build_dict`].
#[handler(outlined)]
fn build_set(op: Op, result: Output, keys: Inputs) -> Next {
    let set = op.vm.new_set();
    require((0..keys.len()).all(|index| set.quick_add(&keys.peek(index)).is_some()))
        .or_decline()?;
    let op = op.commit();
    op.release_all(keys);
    op.deliver(result, set)
}

#[handler]
fn append<const B: Mode>(op: Op, list: Input<BORROWED>, item: Input<B>) -> Next {
    require(list.builtin::<List>().is_some_and(|list| list.quick_push(op.vm, &item)))
        .or_decline()?;
    let op = op.commit();
    op.release_shared(item);
    op.step((), ())
}

#[handler]
fn add_to_set(op: Op, set: Input<BORROWED>, key: Input) -> Next {
    set.builtin::<Set>().and_then(|set| set.quick_add(&key)).or_decline()?;
    op.commit().step(key, ())
}

#[handler]
fn add_to_dict(op: Op, dict: Input<BORROWED>, key: Input, value: Input) -> Next {
    require(dict.builtin::<Dict>().is_some_and(|dict| dict.quick_set(&key, &value)))
        .or_decline()?;
    let op = op.commit();
    op.release(value);
    op.release(key);
    op.finalize_and_step()
}

/// Turns a list that only the op holds into a tuple, as `tuple(generator)` and `(*a, b)` end.
#[handler]
fn freeze_list(op: Op, result: Output, operand: Input<OWNED>) -> Next {
    let list = operand
        .builtin::<List>()
        .filter(|list| operand.is_unique() && !list.is_empty())
        .or_decline()?;
    // SAFETY: the items move to the tuple, and nothing else can see the list.
    let tuple = unsafe {
        let items = list.items_mut();
        let tuple = Tuple::quick(op.vm, items.len(), |index| items.get_unchecked(index).word())
            .or_decline()?;
        items.set_len(0);
        Owned::new(tuple)
    };
    op.commit().finish(result, tuple, operand)
}

fn select(site: &Site<'_>, _: Option<&Feedback>) -> Option<Specialization> {
    let (ip, [a, b, _]) = (site.ip, site.modes());
    Some(match ip.kind {
        OpKind::BuildTuple if !ip.list().is_empty() => {
            let handler = variant!(build_tuple: cases(ip.list().len(); 1 => [ONE], 2 => [TWO], 3 => [THREE], _ => [ANY]));
            site.choose("build_tuple", handler, ())
        }
        OpKind::BuildList if site.fusion == Fusion::JoinTuple => {
            site.choose("join_tuple", join_tuple, ())
        }
        OpKind::BuildMap if site.fusion == Fusion::PassKeywords => {
            site.choose("pass_keywords", pass_keywords, ())
        }
        OpKind::FormatLater if ip.short_arg() == 0 && b != OWNED => {
            site.choose("leave_piece", leave_piece, ())
        }
        OpKind::BuildString
            if ip.list()[ip.short_arg().into()..].iter().all(|spec| spec.0 == 0) =>
        {
            site.choose("join_pieces", join_pieces, ())
        }
        OpKind::BuildList => site.choose("build_list", build_list, ()),
        OpKind::BuildMap if is_record(ip) => site.choose("build_record", build_record, ()),
        OpKind::BuildMap => site.choose("build_dict", build_dict, ()),
        OpKind::BuildSet => site.choose("build_set", build_set, ()),
        OpKind::ListAppend if a == BORROWED => {
            site.choose("append", variant!(append: of(b; OWNED; else DYNAMIC)), ())
        }
        OpKind::SetAdd if a == BORROWED => site.choose("add_to_set", add_to_set, ()),
        OpKind::MapAdd if a == BORROWED => site.choose("add_to_dict", add_to_dict, ()),
        OpKind::CallIntrinsic1 if site.fusion == Fusion::YieldItem => {
            site.choose("mark_item", generator::mark_item, ())
        }
        OpKind::CallIntrinsic1
            if ip.short_arg() == UnaryIntrinsic::ListToTuple as u16 && a == OWNED =>
        {
            site.choose("freeze_list", freeze_list, ())
        }
        _ => return None,
    })
}
