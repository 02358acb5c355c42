//! A code object's place in the second tier, and how it loses that.
//!
//! Invariant: an optimized stream is discarded before anything that it assumes can change. It has
//! assumed only what the fast streams of its code, and of the code that it inlines, had learned.

use std::cell::{Cell, RefCell};
use std::mem::MaybeUninit;
use std::rc::{Rc, Weak};

use taipan_object::types::Launch;
use taipan_specializer::Form;
use taipan_specializer::optimize::ir::{Call, Exit, ExitId, Place, Typed};
use taipan_specializer::optimize::{Pace, Refusal};

use super::{AnyHandler, Ip, Pointers, Prepared, Stream};

const ASSUMPTIONS_PER_ATTEMPT: usize = 4;

pub type TypedOp = Typed<Pointers>;

/// What slow paths need to know about a typed op.
#[derive(Clone, Copy)]
pub struct TypedSite {
    pub place: Place,
    pub exit: Option<ExitId>,
    pub exit_after: Option<ExitId>,
    pub resumes_at: Option<u32>,
    /// Those of the first-tier site that it stands for, when it was made.
    pub changes: u8,
    pub handler: AnyHandler,
}

/// The tables of an optimized stream.
pub struct Optimized {
    /// One for each op, which is `None` for a kept one.
    pub typed: Box<[Option<TypedSite>]>,
    /// Empty unless the VM keeps listings.
    pub listing: Box<[TypedOp]>,
    /// For each op, the one of the fast stream that it is a copy of, or a part of.
    pub origins: Box<[u32]>,
    /// Each with how often it has been taken.
    pub exits: Box<[(Exit<Pointers>, Cell<u32>)]>,
    pub calls: Box<[Call<Pointers>]>,
    /// The code of each call, which may die before this.
    pub inlined: Box<[Weak<Prepared>]>,
    pub entrances: Box<[(u32, u32)]>,
    pub obstacles: Box<[Place]>,
}

impl Optimized {
    /// The place, and then that of each call that it is in, out to the root.
    pub fn callers(&self, place: Place) -> impl Iterator<Item = Place> {
        let caller = |it: &Place| Some(self.calls[it.call.checked_sub(1)? as usize].caller);
        std::iter::successors(Some(place), caller)
    }

    /// The code that a place is in, unless that has died.
    pub fn code_at(&self, place: Place, root: &Prepared) -> Option<Rc<Prepared>> {
        match place.call.checked_sub(1) {
            Some(call) => self.inlined[call as usize].upgrade(),
            None => root.downgrade().upgrade(),
        }
    }

    pub(super) fn size(&self) -> usize {
        let frames = self.exits.iter().flat_map(|(exit, _)| &exit.frames);
        let saved: usize = frames.map(|it| size_of_val(it) + size_of_val(&*it.slots)).sum();
        size_of_val(&*self.typed) + size_of_val(&*self.exits) + saved
    }
}

/// Why an optimized stream has been discarded.
#[derive(Clone)]
pub enum Discard {
    /// A class, a global, a function or the events that are on have changed.
    Assumption,
    /// It has often had to leave for this op of some code's fast stream.
    Exit {
        code: Weak<Prepared>,
        op: u32,
        was_explored: bool,
    },
    NewLoop,
}

/// What is kept for code that has been hot, or has been inlined.
#[derive(Default)]
pub struct Tiering {
    /// The first op of the stream in use, and where calls started before.
    current: Cell<Option<(Ip, Ip, Launch)>>,
    pub pace: Cell<Pace>,
    pub refusal: Cell<Option<Refusal>>,
    pub was_refused: Cell<bool>,
    pub discards: RefCell<Vec<Discard>>,
    /// The code whose optimized streams have inlined this.
    dependents: RefCell<Vec<Weak<Prepared>>>,
}

impl Stream {
    /// `None` in the first tier, and some time after the stream has been discarded.
    pub fn optimized(&self) -> Option<Rc<Optimized>> {
        self.optimized.borrow().clone()
    }

    pub fn set_optimized(&mut self, tables: Optimized) {
        self.optimized = RefCell::new(Some(tables.into()));
    }

    pub fn typed_site(&self, ip: Ip) -> Option<(Rc<Optimized>, TypedSite)> {
        let tables = self.optimized()?;
        tables.typed[self.index_of(ip) as usize].map(|site| (tables.clone(), site))
    }
}

impl Prepared {
    pub fn tiering(&self) -> &Tiering {
        self.tiering.get_or_init(Box::default)
    }

    pub fn known_tiering(&self) -> Option<&Tiering> {
        self.tiering.get().map(|it| &**it)
    }

    pub fn optimized(&self) -> Option<&Stream> {
        self.known_tiering()?.current.get().map(|(first, ..)| self.stream_at(first))
    }

    /// The index of the op in the fast stream, or of the one that it was optimized from.
    pub fn origin_of(&self, ip: Ip) -> Option<u32> {
        let stream = self.stream_at(ip);
        let index = stream.index_of(ip);
        let origin = || Some(stream.optimized.borrow().as_ref()?.origins[index as usize]);
        if self.fast.contains(ip) { Some(index) } else { origin() }
    }

    /// Calls are about to start in the stream.
    pub fn adopt(&self, stream: &Stream) {
        let before = (stream.op(0), self.first_op.get(), self.code().launch.get());
        assert!(self.tiering().current.replace(Some(before)).is_none());
        for inlined in
            stream.optimized().iter().flat_map(|it| &it.inlined).filter_map(Weak::upgrade)
        {
            let mut dependents = inlined.tiering().dependents.borrow_mut();
            dependents.retain(|it| it.strong_count() > 0 && !it.ptr_eq(&self.downgrade()));
            dependents.push(self.downgrade());
        }
    }

    /// Counts down to the next attempt to optimize.
    pub fn wait(&self, pace: Pace) {
        let (calls, turns) =
            pace.wait(self.fast.ops().len(), self.known_tiering().map_or(0, Tiering::attempts));
        self.code().calls_left.set(calls);
        self.code().turns_left.set(turns);
    }

    /// Goes back to the first tier. Frames that are in the stream leave it after their op.
    pub fn discard(&self, reason: Discard) {
        let Some(tiering) = self.known_tiering() else { return };
        let Some((first, first_op, launch)) = tiering.current.take() else { return };
        let stream = self.stream_at(first);
        for (ip, site) in stream.ops().zip(stream.optimized().iter().flat_map(|it| &it.typed)) {
            if let Some(op) = site.and_then(|site| site.resumes_at) {
                // SAFETY: that handler expects just the index of an op of the fast stream.
                unsafe {
                    ip.write_cache(&op.to_ne_bytes().map(MaybeUninit::new));
                    ip.set_handler(stream.linkage.resume);
                }
            }
        }
        self.first_op.set(first_op);
        // SAFETY: it is how calls started in the fast stream, and nothing has changed that since.
        unsafe { self.code().launch.set(launch) };
        tiering.discards.borrow_mut().push(reason);
        self.wait(tiering.pace.get());
    }

    /// Frees the tables of discarded streams. No frame may be at a typed op, and so need an exit.
    pub fn sweep(&self) {
        // A frame may yet raise in a kept op, which is then counted by its origin.
        if self.form == Form::Probed {
            return;
        }
        let is_current =
            |stream: &&Stream| self.optimized().is_some_and(|it| std::ptr::eq(it, *stream));
        self.streams().filter(|it| !is_current(it)).for_each(|it| drop(it.optimized.take()));
    }

    /// Discards every stream that has assumed anything about this code.
    pub fn invalidate(&self) {
        self.discard(Discard::Assumption);
        self.known_tiering().inspect(|tiering| tiering.discard_dependents());
    }
}

impl Tiering {
    /// A broken assumption says less about the code than its own exits do, so it counts for less.
    pub fn attempts(&self) -> usize {
        let discards = self.discards.borrow();
        let broken = discards.iter().filter(|it| matches!(it, Discard::Assumption)).count();
        discards.len() - broken + broken.div_ceil(ASSUMPTIONS_PER_ATTEMPT)
    }

    fn discard_dependents(&self) {
        let dependents = self.dependents.take();
        dependents.iter().filter_map(Weak::upgrade).for_each(|it| it.discard(Discard::Assumption));
    }
}

impl Drop for Tiering {
    fn drop(&mut self) {
        self.discard_dependents();
    }
}
