//! Which stream a frame runs in while events are on.
//!
//! The **plain** stream has a `Step` before each instruction, and can report anything. Once code has
//! spent long enough there, it is lowered again into an **instrumented** stream, which is the fast
//! one with a `Trap` wherever an event is still on. A trap goes to the plain stream, whose next step
//! with nothing left to report goes back. As events are disabled this is repeated, and code that has
//! none left is back in the fast stream.
//!
//! Invariant: a stream that lacks a trap for an event that is on is marked as outdated. No call
//! starts there, and frames leave it before they run another op.

use std::cell::{Cell, OnceCell, RefCell};

use taipan_bytecode::flags::{ASYNC_GENERATOR, COROUTINE, GENERATOR};
use taipan_object::prelude::*;
use taipan_specializer::{Form, OpKind, Program, Traps, lower};

use super::marks::Marks;
use super::monitor::Monitor;
use super::step;
use crate::frame::{Fp, Generator, Note};
use crate::handlers::adapt::LINKAGE;
use crate::link::{self, link, verified};
use crate::observers;
use crate::stream::{Event, Events, Ip, Prepared, Stream};

/// For each instruction, the steps that are taken in vain before the code is lowered again. That
/// costs about as much. The number doubles with each stream, since none is ever freed.
const PATIENCE: usize = 4;

/// A stream other than the plain one, with its traps.
struct Variant {
    traps: Traps,
    first_op: Ip,
    /// An offset, and the op where a frame at that step can come in.
    entrances: Vec<(u32, Ip)>,
}

/// What is kept for code that has been listened to.
pub(super) struct Instrumentation {
    pub marks: Marks,
    plain: OnceCell<Ip>,
    variants: RefCell<Vec<Variant>>,
    /// The first op of a stream that is not outdated, if there is one.
    home: Cell<Option<Ip>>,
    /// Whether the plain stream's steps lead to the home.
    has_entrances: Cell<bool>,
    /// Whether calls start where the events that are on say.
    is_reviewed: Cell<bool>,
    /// Whether the home has entrances, and no trap that it could do without.
    is_optimal: Cell<bool>,
    wasted_steps: Cell<usize>,
}

impl Instrumentation {
    pub fn of(prepared: &Prepared) -> &Instrumentation {
        prepared.instrumentation.get_or_init(|| {
            let (plain, variants, home, wasted_steps) = Default::default();
            let [has_entrances, is_reviewed, is_optimal] = Default::default();
            let marks = Marks::new(prepared.code().bytecode());
            Box::new(Instrumentation {
                marks,
                plain,
                variants,
                home,
                has_entrances,
                is_reviewed,
                is_optimal,
                wasted_steps,
            })
        });
        Instrumentation::known(prepared).expect("it was just made")
    }

    #[inline]
    pub fn known(prepared: &Prepared) -> Option<&Instrumentation> {
        prepared.instrumentation.get()?.downcast_ref()
    }

    fn plain<'a>(&self, prepared: &'a Prepared) -> &'a Stream {
        prepared.stream_at(*self.plain.get_or_init(|| {
            let lowered = lower(&program(prepared), Form::Plain, None, prepared.disabled);
            // SAFETY: it was lowered from this code.
            let plain =
                prepared.add_stream(unsafe { link(prepared.code(), lowered, &LINKAGE, true) });
            step::install_steps(prepared, plain, &self.marks, &[]);
            plain.op(0)
        }))
    }

    /// An event has been switched off somewhere in the code.
    pub fn note_disabled(&self) {
        self.is_reviewed.set(false);
        self.is_optimal.set(false);
    }

    /// Counts a step that a better home might have spared.
    #[inline]
    pub fn note_step(&self, vm: &Vm, prepared: &Prepared) {
        if !self.is_optimal.get() && prepared.form != Form::Probed {
            self.wasted_steps.update(|steps| steps + 1);
            if self.wasted_steps.get()
                > (PATIENCE * self.marks.len()) << self.variants.borrow().len()
            {
                self.optimize(vm, prepared);
            }
        }
    }

    #[cold]
    fn optimize(&self, vm: &Vm, prepared: &Prepared) {
        let (program, monitor) = (program(prepared), Monitor::of(vm));
        let is_on = |event, mark: &_| monitor.is_on(&self.marks, event, mark);
        let is_stepped = |offset| {
            // A call that is no generator's reports its start from any stream.
            let is_reported_anywhere = offset == self.marks.beginning && !makes_generator(prepared);
            !is_reported_anywhere && step::has_own_event(&self.marks, offset, is_on)
        };
        let traps = Traps::find(&program, is_stepped, |from, to| {
            step::has_event_between(&self.marks, from, to, is_on)
        });
        let mut variants = self.variants.borrow_mut();
        let index =
            variants.iter().position(|variant| variant.traps == traps).unwrap_or_else(|| {
                variants.push(self.lower_variant(vm, prepared, &program, traps));
                variants.len() - 1
            });
        step::install_steps(
            prepared,
            self.plain(prepared),
            &self.marks,
            &variants[index].entrances,
        );
        self.home.set(Some(variants[index].first_op));
        self.has_entrances.set(true);
        self.is_optimal.set(true);
        self.is_reviewed.set(false);
        self.wasted_steps.set(0);
        review(vm, prepared);
    }

    fn lower_variant(
        &self,
        vm: &Vm,
        prepared: &Prepared,
        program: &Program,
        traps: Traps,
    ) -> Variant {
        let mut lowered = lower(program, prepared.form, Some(&traps), prepared.disabled);
        let entrances = std::mem::take(&mut lowered.entrances);
        let stream = if traps.is_empty() {
            assert_eq!(
                lowered.ops.len(),
                prepared.fast.ops().len(),
                "no traps make the fast stream"
            );
            &prepared.fast
        } else {
            let ops = (0..).zip(&lowered.ops).filter(|(_, op)| op.kind == OpKind::Trap);
            let sources: Vec<(u32, u32)> = ops.map(|(index, op)| (index, op.arg)).collect();
            vm.note_growth(size_of_val(&*lowered.ops));
            // SAFETY: it was lowered from this code.
            let stream =
                prepared.add_stream(unsafe { link(prepared.code(), lowered, &LINKAGE, false) });
            for (index, from) in sources {
                step::install_trap(stream, stream.op(index), from, self.plain(prepared));
            }
            stream
        };
        let entrances = entrances.into_iter().map(|(offset, op)| (offset, stream.op(op))).collect();
        Variant { traps, first_op: stream.op(0), entrances }
    }
}

fn program(prepared: &Prepared) -> Program {
    verified(prepared.code().vm(), prepared.code()).expect("the code was verified before it ran")
}

fn makes_generator(prepared: &Prepared) -> bool {
    prepared.code().has_flag(GENERATOR | COROUTINE | ASYNC_GENERATOR)
}

/// Whether the frame has a trace function of its own, which keeps it in the plain stream.
#[inline(always)]
pub(super) fn is_traced(fp: Fp) -> bool {
    fp.object().is_some_and(|frame| !frame.trace.is_empty())
}

pub fn line_at(prepared: &Prepared, offset: u32) -> Option<u32> {
    match Instrumentation::known(prepared) {
        Some(instrumentation) => instrumentation.marks.at(offset).line,
        None => prepared.code().bytecode().location_at(offset).known_line(),
    }
}

/// Forgets which events are on for the code, until it next runs.
pub(super) fn outdate(prepared: &Prepared) {
    prepared
        .streams()
        .filter(|stream| !stream.is_plain)
        .for_each(|stream| stream.set_outdated(true));
    link::start_calls_in(prepared, None);
    if let Some(instrumentation) = Instrumentation::known(prepared) {
        instrumentation.home.set(None);
        instrumentation.note_disabled();
        if instrumentation.has_entrances.replace(false) {
            step::install_steps(
                prepared,
                instrumentation.plain(prepared),
                &instrumentation.marks,
                &[],
            );
        }
    }
}

/// Makes calls start in the code's home, unless listeners must hear of each.
fn review(vm: &Vm, prepared: &Prepared) {
    let known = Instrumentation::known(prepared);
    if known.is_some_and(|it| it.is_reviewed.replace(true)) {
        return;
    }
    link::enlist(vm, prepared);
    let (monitor, makes_generator) = (Monitor::of(vm), makes_generator(prepared));
    let events = monitor.events_of(prepared) & Events::LOCAL;
    let reports_start = events.has(Event::Start)
        && known.is_none_or(|it| {
            monitor.is_on(&it.marks, Event::Start, it.marks.at(it.marks.beginning))
        });
    let needless = Events::of(&[Event::Start]).only_if(!makes_generator || !reports_start)
        | Events::of(&[Event::Resume, Event::Yield]).only_if(!makes_generator);
    let home = match (events - needless).is_empty() {
        true => Some(&prepared.fast),
        false => known.and_then(|it| it.home.get()).map(|first_op| prepared.stream_at(first_op)),
    };
    home.inspect(|home| home.set_outdated(false));
    link::start_calls_in(prepared, home.filter(|_| makes_generator || !reports_start));
}

/// Takes a frame out of a stream that would miss any of its events.
pub(super) fn route(vm: &Vm, fp: Fp) {
    let prepared = fp.prepared();
    review(vm, prepared);
    if fp.stream().is_outdated() || is_traced(fp) {
        move_to_plain_stream(fp);
        if !is_traced(fp) {
            Instrumentation::of(prepared).note_step(vm, prepared);
        }
    }
}

/// For after more events have been switched on.
pub(super) fn route_all_frames(vm: &Vm) {
    vm.visit_threads(|| {
        Generator::break_chains(vm);
        Fp::all(vm).for_each(|fp| route(vm, fp));
    });
}

/// Moves a frame in the middle of its op, which then stores its result as the plain op says. Between
/// ops, where no Python code of this frame's is under way, the frame stays where it is.
pub fn move_to_plain_stream(fp: Fp) {
    if fp.stream().is_plain || fp.has_note(Note::BetweenOps) {
        return;
    }
    let (site, prepared) = (fp.site(), fp.prepared());
    observers::profiler(prepared.code().vm()).inspect(|profiler| profiler.note_cut(fp));
    let op = Instrumentation::of(prepared).plain(prepared).step_for(site.offset).next();
    fp.step().set(site.offset);
    // SAFETY: lowering gives the two ops the same stack, but for the positions that are deferred.
    unsafe {
        fp.materialize(site.depth);
        fp.move_to(op);
    }
}
