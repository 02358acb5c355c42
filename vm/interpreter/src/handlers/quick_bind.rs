//! Matching arguments to parameters, for a call that is right and needs no Python code to tell.
//!
//! The parameters are drafted in the place of the new frame, with no references of their own. So a
//! call that turns out to be unusual can be left to `bind`, with nothing to undo.

use std::cell::Cell;

use taipan_bytecode::flags::{VAR_ARGS, VAR_KEYWORDS};
use taipan_object::Word;
use taipan_object::native::Lent;
use taipan_object::prelude::*;

use crate::frame::{Fp, Owned, Room};
use crate::machine::keep_apart;

impl Fp {
    /// As [`Fp::push`], unless the call is wrong, is the code's first, or has the VM's attention.
    #[inline(always)]
    pub fn try_push(
        vm: &Vm,
        function: &Function,
        first: Option<&Value>,
        args: Args<'_>,
    ) -> Option<Fp> {
        #[inline(never)]
        fn positional(
            vm: &Vm,
            function: &Function,
            first: Option<&Value>,
            rest: &[Value],
        ) -> Option<Fp> {
            push::<false>(vm, function, first, rest, std::iter::empty())
        }
        #[inline(never)]
        fn named(
            vm: &Vm,
            function: &Function,
            first: Option<&Value>,
            values: &[Value],
            names: &Tuple,
        ) -> Option<Fp> {
            let (rest, values) = values.split_at(values.len() - names.len());
            push::<true>(vm, function, first, rest, names.iter().zip(values).map(lend))
        }
        match args.names() {
            None => positional(vm, function, first, args.values()),
            Some(names) => named(vm, function, first, args.values(), names),
        }
    }

    /// As [`Fp::try_push`], for `function(first, *rest, **keywords)`.
    #[inline(never)]
    pub fn try_push_unpacked(
        vm: &Vm,
        function: &Function,
        first: Option<&Value>,
        rest: &[Value],
        keywords: &Dict,
    ) -> Option<Fp> {
        push::<true>(
            vm,
            function,
            first,
            rest,
            keywords.iter().map(|(name, value)| lend((&name, &value))),
        )
    }
}

#[inline(always)]
fn lend((name, value): (&Value, &Value)) -> (Lent, Lent) {
    // SAFETY: the caller's arguments hold both, and no Python code runs until the frame does too.
    unsafe { (Lent::new(name.word()), Lent::new(value.word())) }
}

#[inline(always)]
fn push<const HAS_KEYWORDS: bool>(
    vm: &Vm,
    function: &Function,
    first: Option<&Value>,
    rest: &[Value],
    keywords: impl Iterator<Item = (Lent, Lent)>,
) -> Option<Fp> {
    // SAFETY: the frame takes a reference before any Python code runs.
    let code = unsafe { function.peek_code() };
    let (wanted, skipped) = (code.outline.arg_count as usize, usize::from(first.is_some()));
    let given = skipped + rest.len();
    if code.launch.get().entry.is_null() || given > wanted && !code.has_flag(VAR_ARGS) {
        return None;
    }
    let room = Room::find(vm, code)?;
    // SAFETY: the code is prepared.
    let draft = Draft { function, code, slots: unsafe { room.draft() } };
    let (leading, surplus) = rest.split_at(wanted.saturating_sub(skipped).min(rest.len()));
    let (filled, mut others) = (given.min(wanted), None);
    if let (Some(first), [slot, ..]) = (first, &draft.slots[..wanted]) {
        slot.set(first.word());
    }
    for (slot, argument) in draft.slots[filled - leading.len()..].iter().zip(leading) {
        slot.set(argument.word());
        keep_apart();
    }
    if HAS_KEYWORDS || filled < draft.slots.len() {
        for slot in &draft.slots[filled..] {
            slot.set(Word::UNBOUND);
            keep_apart();
        }
        let named;
        (named, others) = draft.take_keywords(vm, filled, keywords)?;
        if filled + named < draft.slots.len() {
            draft.take_defaults(filled)?;
        }
    }
    let mut count = draft.slots.len();
    // SAFETY: each slot has a live value, and each index is that of a parameter. With all of those
    // put, the frame is at its entry.
    unsafe {
        for slot in draft.slots {
            slot.get().retain();
            keep_apart();
        }
        if code.has_flag(VAR_ARGS) {
            let tuple = match first.filter(|_| wanted == 0) {
                Some(first) => vm.new_tuple_from(
                    (0..given).map(|it| it.checked_sub(1).map_or(first, |it| &rest[it]).clone()),
                ),
                None => vm.new_tuple(surplus),
            };
            room.put(count, Owned::of(tuple));
            count += 1;
        }
        if code.has_flag(VAR_KEYWORDS) {
            room.put(count, Owned::of(others.unwrap_or_else(|| vm.new_dict())));
            count += 1;
        }
        let (frame, entry) = room.push(vm, Fp::innermost(vm), Owned::of(function.to_ref()), count);
        frame.move_to(entry);
        Some(frame)
    }
}

/// The parameters that have names. Each is `UNBOUND` until it has a value.
struct Draft<'a> {
    function: &'a Function,
    code: &'a Code,
    slots: &'a [Cell<Word>],
}

impl Draft<'_> {
    /// Returns how many went to parameters, and the others.
    #[inline(always)]
    fn take_keywords(
        &self,
        vm: &Vm,
        filled: usize,
        keywords: impl Iterator<Item = (Lent, Lent)>,
    ) -> Option<(usize, Option<Ref<Dict>>)> {
        let (mut count, mut others, mut likely) = (0, None, filled);
        let most = keywords.size_hint().0;
        for (name, value) in keywords {
            match self.find_parameter(name.exact()?, likely) {
                Some(index) => {
                    (self.slots[index].replace(value.word()) == Word::UNBOUND).then_some(())?;
                    (count, likely) = (count + 1, index + 1);
                }
                None if self.code.has_flag(VAR_KEYWORDS) => {
                    let dict = others.get_or_insert_with(|| {
                        vm.new_dict_with_capacity(most.saturating_sub(count))
                    });
                    dict.quick_set(&name, &value).then_some(())?;
                }
                None => return None,
            }
        }
        Some((count, others))
    }

    #[inline(always)]
    fn find_parameter(&self, name: &Str, likely: usize) -> Option<usize> {
        let first = self.code.outline.positional_only_count as usize;
        let names = &self.code.local_names()[first..self.slots.len()];
        if names.get(likely.wrapping_sub(first)).is_some_and(|it| it.is_object(name)) {
            return Some(likely);
        }
        let by_text = || names.iter().position(|it| it.as_str().is_some_and(|it| it.equals(name)));
        let found = names.iter().position(|it| it.is_object(name));
        Some(
            first
                + found.or_else(|| (!names.is_empty() && !name.is_interned()).then(by_text)?)?,
        )
    }

    #[inline(always)]
    fn take_defaults(&self, filled: usize) -> Option<()> {
        let wanted = self.code.outline.arg_count as usize;
        let (positional, keyword_only) = self.slots.split_at(wanted);
        let defaults = &self.function.defaults;
        // SAFETY: no Python code runs here.
        let defaults: &[Value] = if defaults.is_empty() { &[] } else { unsafe { defaults.peek() } };
        for (index, slot) in positional.iter().enumerate().skip(filled) {
            if slot.get() == Word::UNBOUND {
                slot.set(defaults.get((defaults.len() + index).wrapping_sub(wanted))?.word());
            }
        }
        if keyword_only.is_empty() {
            return Some(());
        }
        let (defaults, mut likely) = (self.function.keyword_defaults.get(), 0);
        for (slot, name) in keyword_only.iter().zip(&self.code.local_names()[wanted..]) {
            // Unless a program has changed them, they are in the order of the parameters.
            let at_hand = defaults.as_ref().and_then(|it| it.cell_at(likely, name.word()));
            likely += usize::from(at_hand.is_some());
            if slot.get() == Word::UNBOUND {
                let cell = at_hand.or_else(|| defaults.as_ref()?.quick_cell(name)?)?;
                // SAFETY: the function holds the dict.
                slot.set(unsafe { &*cell }.word());
            }
        }
        Some(())
    }
}
