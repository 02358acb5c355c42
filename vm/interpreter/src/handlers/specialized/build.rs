//! Displays and comprehensions.

use taipan_bytecode::UnaryIntrinsic;

use super::generator;
use super::prelude::*;

pub(super) const FAMILY: Family = {
    use OpKind::*;
    Family::fixed(
        &[BuildTuple, BuildList, BuildMap, ListAppend, SetAdd, MapAdd, CallIntrinsic1],
        select,
    )
};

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

/// `{}`, or a display whose keys can be hashed and compared with no call.
#[handler(outlined)]
fn build_dict(op: Op, result: Output, items: Inputs) -> Next {
    let dict = op.vm.new_dict_with_capacity(op.arg());
    require(
        (0..op.arg()).all(|pair| dict.quick_set(&items.peek(2 * pair), &items.peek(2 * pair + 1))),
    )
    .or_decline()?;
    let op = op.commit();
    op.release_all(items);
    op.deliver(result, dict)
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
        OpKind::BuildList => site.choose("build_list", build_list, ()),
        OpKind::BuildMap => site.choose("build_dict", build_dict, ()),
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
