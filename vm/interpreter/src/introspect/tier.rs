//! What the second tier has made of a code object, and why.

use std::fmt::Write;

use taipan_object::prelude::*;
use taipan_specializer::optimize::MOST_DISCARDS;
use taipan_specializer::optimize::ir::{Place, Register};
use taipan_specializer::{Op, OpKind};

use super::listing::{lowered, name, show};
use crate::handlers::adapt;
use crate::handlers::tier::KeepsListings;
use crate::link;
use crate::stream::{Discard, Optimized, Prepared, Stream};

/// Such as `LoadAttr on line 12 of Point.norm`.
fn locate(prepared: &Prepared, op: u32) -> String {
    let (code, ip) = (prepared.code(), prepared.fast.op(op));
    let line = code.bytecode().location_at(prepared.fast.site(ip).offset).line;
    format!("{:?} on line {line} of {}", ip.kind, code.qualified_name)
}

fn discard_note(discard: &Discard) -> String {
    let cause = match discard {
        Discard::Assumption => "a class, a global or a function changed".to_owned(),
        Discard::NewLoop => "another of its loops became hot".to_owned(),
        Discard::Exit { code, op, was_explored } => {
            let place = code.upgrade().map_or("an op".to_owned(), |it| locate(&it, *op));
            format!("{place} {}", if *was_explored { "met other operands" } else { "began to run" })
        }
    };
    format!("deoptimized: {cause}")
}

fn inlining_notes(tables: &Optimized) -> impl Iterator<Item = String> {
    let code_of = |place: &Place| tables.inlined[place.call.checked_sub(1)? as usize].upgrade();
    let places = tables.typed.iter().flatten().map(|site| site.place);
    let callers = places.flat_map(|place| tables.callers(place));
    let mut names: Vec<_> =
        callers.filter_map(|it| Some(code_of(&it)?.code().qualified_name.to_string())).collect();
    names.sort();
    names.dedup();
    let inlined = (!names.is_empty()).then(|| format!("inlined: {}", names.join(", ")));
    let obstacles =
        tables.obstacles.iter().filter_map(move |it| Some(locate(&*code_of(it)?, it.op)));
    inlined.into_iter().chain(obstacles.map(|place| format!("not inlined: {place}")))
}

/// One line for each thing that has happened, and none if the code has never been hot.
pub fn tier_notes(code: &Code) -> Vec<String> {
    let Some((prepared, tiering)) =
        Prepared::of(code).and_then(|it| Some((it, it.known_tiering()?)))
    else {
        return Vec::new();
    };
    let tables = prepared.optimized().and_then(|stream| stream.optimized());
    let state = match tiering.refusal.get() {
        _ if tables.is_some() => Some("optimized".to_owned()),
        Some(refusal) => Some(format!("not optimized: {refusal}")),
        None if tiering.attempts() >= MOST_DISCARDS => {
            Some("not optimized: it was deoptimized too often".to_owned())
        }
        None => (tiering.attempts() > 0).then(|| "optimized for a while".to_owned()),
    };
    let mut notes: Vec<_> =
        state.into_iter().chain(tables.as_deref().into_iter().flat_map(inlining_notes)).collect();
    notes.extend(tiering.discards.borrow().iter().map(discard_note));
    notes.dedup();
    notes
}

/// Runs no Python code, which could discard the stream and so free its constants.
fn label(vm: &Vm, constant: &Value) -> String {
    match constant.downcast::<Function>() {
        Some(function) => function.qualified_name().to_string(),
        None if constant.exact::<Str>().is_some() => show(vm, constant),
        None => format!("<{}>", vm.type_name(constant)),
    }
}

fn rows(vm: &Vm, prepared: &Prepared, stream: &Stream, tables: &Optimized) -> PyResult<String> {
    let (code, mut out) = (prepared.code(), String::new());
    let first_tier = lowered(vm, code, prepared.form)?;
    let register = |register: Register| match u32::from(register) {
        it if it < first_tier.local_count => name(code.local_names(), it),
        it if it < first_tier.slot_count => format!("t{}", it - first_tier.local_count),
        it => format!("s{}", it - first_tier.slot_count),
    };
    let mut typed = tables.listing.iter();
    for (index, (ip, site)) in stream.ops().zip(&tables.typed).enumerate() {
        let (text, note) = match site {
            Some(site) => {
                let op = typed.next().expect("the VM keeps listings");
                let text = op.describe(register, |object| label(vm, &object.value()));
                let inlined = site.place.call.checked_sub(1);
                let inlined = inlined.and_then(|call| tables.inlined[call as usize].upgrade());
                (text, inlined.map(|it| format!("in {}", it.code().name)).unwrap_or_default())
            }
            None => {
                let op = first_tier.ops[tables.origins[index] as usize];
                let jump = op.jump.map(|_| stream.index_of(ip.jump()));
                let body = (op.kind == OpKind::ForIter).then(|| stream.index_of(ip.body()));
                let local = |it| name(code.local_names(), it);
                let constant = |it: u32| show(vm, &code.constants()[it as usize]);
                let text = first_tier.describe(&Op { jump, body, ..op }, local, constant);
                (text, adapt::describe(prepared, stream, ip))
            }
        };
        _ = writeln!(out, "{}", format!("{index:<4}{text:<48} {note}").trim_end());
    }
    Ok(out)
}

/// Must come before any code is optimized whose listing will be asked for.
pub fn keep_listings(vm: &Vm) {
    vm.state::<KeepsListings>().0.set(true);
}

/// The code's notes, and then one row for each op of its optimized stream, if it has one.
pub fn optimized_listing(vm: &Vm, code: &Code) -> PyResult<String> {
    let notes: String = tier_notes(code).iter().map(|note| format!("# {note}\n")).collect();
    let optimized = Prepared::of(code).and_then(|it| Some((it, it.optimized()?)));
    let ops = optimized.and_then(|(it, stream)| Some(rows(vm, it, stream, &*stream.optimized()?)));
    Ok(notes + &ops.transpose()?.unwrap_or_default())
}

/// The code that has been hot, in the order that it first ran.
pub fn hot_code(vm: &Vm) -> Vec<Ref<Code>> {
    let codes = link::enlisted(vm).into_iter().map(|prepared| prepared.code().to_ref());
    codes.filter(|code| !tier_notes(code).is_empty()).collect()
}
