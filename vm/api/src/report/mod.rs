//! Tracebacks. What one shows is copied out of the VM as plain data, within bounds and at little
//! cost. It becomes text only if someone asks, in another VM, where the library's `traceback` runs
//! out of the script's reach and at no cost to its limits.

mod copy;
mod hints;
mod sources;

use std::sync::Mutex;

pub(crate) use copy::copy_out;
pub(crate) use sources::Sources;

use crate::{Error, Result, Value, Vm};

const LONGEST_TRACEBACK: usize = 64 << 10;

/// Never waited for, since the child of a `fork` may find it locked.
static PRINTER: Mutex<Option<Vm>> = Mutex::new(None);

/// How an exception came after another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Link {
    Cause,
    Context,
    /// The other is in the report already.
    Repeat,
}

/// A frame of a traceback.
#[derive(Clone)]
pub(crate) struct Place {
    file: String,
    function: String,
    /// The first and last line, and the columns in bytes.
    span: [Option<i32>; 4],
    /// `None` leaves it to `linecache`, which has the library.
    lines: Option<String>,
    /// How many times in a row recursion has it.
    count: usize,
}

#[derive(Clone, Default)]
pub(crate) struct Stack {
    places: Vec<Place>,
    /// The calls before those.
    omitted: usize,
}

#[derive(Clone)]
struct SyntaxPlace {
    file: Option<String>,
    /// The line and the offset of its start, and of its end.
    span: [Option<i64>; 4],
    text: Option<String>,
    /// In which to look for a misspelt keyword.
    source: Option<String>,
}

/// What else a traceback shows of one exception.
#[derive(Clone, Default)]
pub(crate) struct Extras {
    /// "Did you mean", as it follows the message.
    hint: String,
    notes: Vec<String>,
    syntax: Option<SyntaxPlace>,
    /// The first members of a group, and how many more it has.
    group: Option<(Vec<Error>, usize)>,
}

pub(crate) fn forget_sources(Error(details): &mut Error) {
    details.source = None;
    let members = details.extras.group.iter_mut().flat_map(|(members, _)| members);
    members.chain(details.earlier.as_mut().map(|(earlier, _)| earlier)).for_each(forget_sources);
}

pub(crate) fn render(error: &Error) -> String {
    let printed = new_printer().and_then(|printer| {
        let text = printer.within(printer.limits(), || {
            printer.import("_taipan_report")?.call_method("render", (parts(&printer, error)?,))
        });
        if let Ok(mut spare) = PRINTER.try_lock() {
            *spare = Some(printer);
        }
        text
    });
    let mut text: String = printed.unwrap_or_else(|_| format!("{error}\n"));
    if text.len() > LONGEST_TRACEBACK {
        const GAP: &str = "\n  [the middle of this report is left out]\n";
        let half = (LONGEST_TRACEBACK - GAP.len()) / 2;
        let middle = text.floor_char_boundary(half)..text.ceil_char_boundary(text.len() - half);
        text.replace_range(middle, GAP);
    }
    text
}

/// Its limits need no thread, and are far above what a report of bounded size takes.
fn new_printer() -> Result<Vm> {
    let spare = PRINTER.try_lock().ok().and_then(|mut spare| spare.take());
    let builder = || Vm::builder().max_fuel(20_000_000).max_memory(64 << 20);
    spare.map_or_else(|| builder().stderr(std::io::sink()).build(), Ok)
}

/// The argument of `_taipan_report.rebuild`.
fn parts<'vm>(vm: &'vm Vm, error: &Error) -> Result<Value<'vm>> {
    let (Stack { places, omitted }, extras) = (&error.0.stack, &error.0.extras);
    let places =
        places.iter().map(|it| (&it.file, &it.function, it.span, it.lines.as_ref(), it.count));
    let syntax = extras.syntax.as_ref().map(|SyntaxPlace { file, span, text, source }| {
        ((file.as_ref(), span[0], span[1], text.as_ref(), span[2], span[3]), source.as_ref())
    });
    let earlier = error.0.earlier.as_ref().filter(|(_, link)| *link != Link::Repeat);
    let earlier = earlier.map(|(earlier, link)| (parts(vm, earlier), *link == Link::Cause));
    let group = extras
        .group
        .as_ref()
        .map(|(members, more)| (vm.list(members.iter().map(|member| parts(vm, member))), *more));
    let message = format!("{}{}", error.message(), extras.hint);
    let (stack, notes) = ((vm.list(places)?, *omitted), &extras.notes[..]);
    vm.value((error.type_name(), message, stack, notes, syntax, earlier, group))
}
