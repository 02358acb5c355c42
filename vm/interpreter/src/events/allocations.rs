//! `_tracemalloc`: says where each object in the heap's ledger was made.
//!
//! Frames cannot be read in the middle of an op. So tracing makes them report their steps, and at
//! each one the objects made since the last are put down to the instruction that has just run.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use hashbrown::HashMap;
use taipan_object::heap::{Ledger, Origin};
use taipan_object::prelude::*;

use super::monitor::Monitor;
use crate::frame::Fp;
use crate::stream::{Event, Events};

pub static TRACEMALLOC: ModuleDef =
    ModuleDef::new("_tracemalloc", "Traces where objects are made.").members(&[functions::MEMBERS]);

/// The address of a file's name, and a line in it.
type Place = (u64, u32);

#[derive(PartialEq, Eq, Hash)]
struct Stack {
    /// The innermost first, up to the limit.
    places: Vec<Place>,
    depth: usize,
}

/// The stacks that an [`Origin`] is an index into.
#[derive(Default)]
struct Stacks {
    listed: Vec<Rc<Stack>>,
    indexes: HashMap<Rc<Stack>, u32>,
    file_names: HashMap<u64, Ref<Str>>,
    size: usize,
}

#[derive(Default)]
struct Tracer {
    /// Zero until tracing first starts.
    frame_limit: Cell<u16>,
    stacks: RefCell<Stacks>,
}

impl Tracer {
    fn origin(&self, vm: &Vm, mut frames: impl Iterator<Item = (Fp, u32)>) -> Origin {
        let Stacks { listed, indexes, file_names, size } = &mut *self.stacks.borrow_mut();
        let place = |(fp, offset): (Fp, u32)| {
            let (name, line) =
                (fp.code().filename(), fp.code().bytecode().location_at(offset).line);
            let address = name.word().0;
            file_names.entry(address).or_insert(name);
            (address, line.max(0) as u32)
        };
        let places: Vec<_> =
            frames.by_ref().take(self.frame_limit.get().into()).map(place).collect();
        if places.is_empty() {
            return None;
        }
        let stack = Rc::new(Stack { depth: places.len() + frames.count(), places });
        Some(*indexes.entry(stack).or_insert_with_key(|stack| {
            let bytes = size_of_val(&*stack.places) + 2 * size_of::<Stack>();
            *size += bytes;
            vm.note_reserved(bytes as isize);
            listed.push(stack.clone());
            listed.len() as u32 - 1
        }))
    }

    /// The tuple of places, and the depth of the whole stack.
    fn describe(&self, vm: &Vm, origin: Origin) -> PyResult<(Value, usize)> {
        let Some(index) = origin else { return Ok((vm.value((vm.value(("<unknown>", 0))?,))?, 1)) };
        let stacks = self.stacks.borrow();
        let stack = &stacks.listed[index as usize];
        let place = |(name, line): &Place| vm.value((stacks.file_names[name].clone(), *line));
        let places = stack.places.iter().map(place).collect::<PyResult<Vec<_>>>()?;
        Ok((vm.new_tuple_from(places).into(), stack.depth))
    }

    fn forget_stacks(&self, vm: &Vm) {
        vm.note_reserved(-(self.stacks.take().size as isize));
    }
}

fn is_tracing(vm: &Vm) -> bool {
    Event::Instruction.is_wanted(vm) && !Monitor::of(vm).of_allocations.get().is_empty()
}

fn set_tracing(vm: &Vm, is_on: bool) {
    use Event::*;
    let events =
        Events::of(&[Start, Resume, Throw, Return, Yield, Raise, Instruction]).only_if(is_on);
    if Monitor::of(vm).of_allocations.replace(events) != events {
        Monitor::of(vm).take_effect(vm);
    }
}

/// Puts the newest objects down to a frame, at the instruction with `offset` or else at its own.
#[inline]
pub(super) fn place(vm: &Vm, innermost: Option<Fp>, mut offset: Option<u32>) {
    if is_tracing(vm) {
        let tracer = vm.state::<Tracer>();
        let frames = std::iter::successors(innermost, |fp| fp.caller())
            .map(|fp| (fp, offset.take().unwrap_or_else(|| fp.site().offset)));
        vm.with_ledger(|ledger| ledger.place(vm, || tracer.origin(vm, frames)));
    }
}

/// Reads the ledger, if there is one, once it is up to date.
fn consult<T>(vm: &Vm, read: impl FnOnce(&mut Ledger) -> T) -> Option<T> {
    place(vm, Fp::innermost(vm), None);
    vm.with_ledger(|ledger| {
        ledger.measure(vm);
        read(ledger)
    })
}

#[natives("_tracemalloc")]
mod functions {
    /// Start tracing, and keep so many frames of the stack at which each object is made.
    #[function]
    fn start(vm: &Vm, #[default(1)] nframe: i32) -> PyResult<()> {
        let limit = u16::try_from(nframe).ok().filter(|limit| *limit > 0).ok_or_else(|| {
            vm.value_error(format!("the number of frames must be in range [1; {}]", u16::MAX))
        })?;
        if !super::is_tracing(vm) {
            vm.state::<Tracer>().frame_limit.set(limit);
            set_tracing(vm, true);
            vm.open_ledger();
        }
        Ok(())
    }

    /// Stop tracing, and forget the traces.
    #[function]
    fn stop(vm: &Vm) {
        vm.close_ledger();
        set_tracing(vm, false);
        vm.state::<Tracer>().forget_stacks(vm);
    }

    /// Forget the traces.
    #[function]
    fn clear_traces(vm: &Vm) {
        if super::is_tracing(vm) {
            vm.open_ledger();
            vm.state::<Tracer>().forget_stacks(vm);
        }
    }

    /// Return whether allocations are being traced.
    #[function]
    fn is_tracing(vm: &Vm) -> bool {
        super::is_tracing(vm)
    }

    /// Return the most frames that a trace holds.
    #[function]
    fn get_traceback_limit(vm: &Vm) -> u32 {
        vm.state::<Tracer>().frame_limit.get().max(1).into()
    }

    /// Return the size of the traced objects, and the most that it has been.
    #[function]
    fn get_traced_memory(vm: &Vm) -> (usize, usize) {
        consult(vm, |ledger| ledger.totals()).unwrap_or_default()
    }

    /// Make the present size the peak.
    #[function]
    fn reset_peak(vm: &Vm) {
        consult(vm, Ledger::reset_peak);
    }

    /// Return the size of the traces themselves.
    #[function]
    fn get_tracemalloc_memory(vm: &Vm) -> usize {
        let stacks = vm.state::<Tracer>().stacks.borrow().size;
        vm.with_ledger(|ledger| ledger.own_size() + stacks).unwrap_or(0)
    }

    /// Return the domain, the size, the frames and the stack's depth for each traced object.
    #[function]
    fn _get_traces(vm: &Vm) -> PyResult<Ref<List>> {
        let blocks = consult(vm, |ledger| Vec::from_iter(ledger.blocks())).unwrap_or_default();
        let (mut described, mut traces) = (HashMap::new(), Vec::new());
        for (size, origin) in blocks {
            if !described.contains_key(&origin) {
                described.insert(origin, vm.state::<Tracer>().describe(vm, origin)?);
            }
            let (places, depth) = described[&origin].clone();
            traces.push(vm.value((0, size, places, depth))?);
            vm.check_limits()?;
        }
        Ok(vm.new_list(traces))
    }

    /// Return the frames at which an object was made, or None if it is not traced.
    #[function]
    fn _get_object_traceback(vm: &Vm, obj: &Value) -> PyResult<Option<Value>> {
        place(vm, Fp::innermost(vm), None);
        let origin = vm.with_ledger(|ledger| ledger.origin_of(obj)).flatten();
        origin.map(|origin| Ok(vm.state::<Tracer>().describe(vm, origin)?.0)).transpose()
    }
}
