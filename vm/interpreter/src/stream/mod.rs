//! Ops in memory, their caches, and the tables beside them.

mod cache;
mod event;
mod op;
mod prepared;
mod spec;
mod tier;

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::mem::MaybeUninit;
use std::rc::Rc;

use taipan_specializer::{Catcher, Fusion, OpKind, Operand, Property, Warmth};

pub use cache::{
    AccumulatorEntry, Constant, Feedback, Forwarding, Key, OutOfLine, Pointers, Watched,
};
pub use event::{Event, Events};
pub use op::{AnyHandler, Ip, LinkedOp, ListEntry, Mode, mode};
pub use prepared::{Prepared, literal_word};
pub use spec::{ParsedSpec, WIDEST_LATER};
pub use tier::{Discard, Optimized, Tiering, TypedOp, TypedSite};

/// The handlers that a stream needs before it knows any others.
pub struct Linkage {
    /// For an op's first runs, which it counts in the last word of the cache.
    pub cold: AnyHandler,
    /// Stores the accumulator in its slot, for an op that has no entry to take it.
    pub spill: AnyHandler,
    /// Goes from a discarded stream to the fast one.
    pub resume: AnyHandler,
}

/// What is known about an op beyond its 32 bytes. Only slow paths read it.
pub struct Site {
    /// Of the instruction, in code units.
    pub offset: u32,
    /// Of the stack under the op's inputs.
    pub depth: u32,
    pub first_deferred: u32,
    pub deferred_count: u8,
    pub fusion: Fusion,
    /// An index into the stream's states, plus one. Zero until the op needs one.
    pub state: Cell<u32>,
}

/// What an op has learned. Most ops run once, and never have one.
#[derive(Default)]
pub struct SiteState {
    pub warmth: Warmth,
    pub feedback: Option<Feedback>,
    /// What an [`OutOfLine`] cache points to.
    pub out_of_line: Option<Box<dyn Any>>,
    pub accumulator_entry: Option<AccumulatorEntry>,
    /// Whether the op's cache is a [`Forwarding`].
    pub forwards: bool,
    /// How many optimized streams have been discarded for failing at this op.
    pub failures: u8,
    /// How often its feedback has changed. It wraps.
    pub changes: u8,
}

/// One lowering of a code object: ops, and then in the same block their literals and lists.
///
/// Invariant: literals are borrowed from the code object, which outlives the stream.
pub struct Stream {
    block: Box<[MaybeUninit<LinkedOp>]>,
    sites: Box<[Site]>,
    tables: Tables,
    states: RefCell<Vec<SiteState>>,
    linkage: &'static Linkage,
    pub is_plain: bool,
    optimized: RefCell<Option<Rc<Optimized>>>,
    is_outdated: Cell<bool>,
    /// The number of its first site among all of the code's.
    first_site: u32,
    /// Streams are never freed before their code, since frames may be in any of them.
    next: OnceCell<Box<Stream>>,
}

pub struct Tables {
    pub deferred: Box<[(u32, Operand)]>,
    pub catchers: Box<[Catcher]>,
    /// The index and the argument of each op that has no room for that, in order.
    pub wide_args: Box<[(u32, u32)]>,
}

impl Stream {
    /// # Safety
    /// The block starts with an op for each site, and they meet the invariant of [`Ip`].
    pub unsafe fn new(
        block: Box<[MaybeUninit<LinkedOp>]>,
        sites: Box<[Site]>,
        tables: Tables,
        linkage: &'static Linkage,
        is_plain: bool,
    ) -> Stream {
        let (states, optimized, is_outdated, first_site, next) = Default::default();
        Stream {
            block,
            sites,
            tables,
            states,
            linkage,
            is_plain,
            optimized,
            is_outdated,
            first_site,
            next,
        }
    }

    /// Fills in a typed op.
    ///
    /// # Safety
    /// The handler expects these operands.
    pub unsafe fn rewrite(
        &mut self,
        index: u32,
        handler: AnyHandler,
        modes: u8,
        arg: u16,
        mut bytes: impl Iterator<Item = u8>,
    ) {
        assert!(self.op(index).kind == OpKind::Typed);
        let cache: [_; 20] = std::array::from_fn(|_| MaybeUninit::new(bytes.next().unwrap_or(0)));
        let op = LinkedOp::new(handler, OpKind::Typed, [modes & 3, modes >> 2, 0, 0], arg, [0; 3]);
        // SAFETY: by the contract.
        unsafe { self.block[index as usize].write(op).write_cache(&cache) };
    }

    pub fn op_count(&self) -> u32 {
        self.sites.len() as u32
    }

    #[inline]
    pub fn op(&self, index: u32) -> Ip {
        assert!(index < self.op_count());
        // SAFETY: the block starts with one op for each site.
        unsafe { Ip::new(self.block.as_ptr().add(index as usize).cast()) }
    }

    pub fn ops(&self) -> impl ExactSizeIterator<Item = Ip> {
        (0..self.op_count()).map(|index| self.op(index))
    }

    #[inline(always)]
    fn position(&self, ip: Ip) -> usize {
        ip.as_ptr().addr().wrapping_sub(self.block.as_ptr().addr()) / size_of::<LinkedOp>()
    }

    #[inline(always)]
    pub fn contains(&self, ip: Ip) -> bool {
        self.position(ip) < self.sites.len()
    }

    #[inline(always)]
    pub fn index_of(&self, ip: Ip) -> u32 {
        debug_assert!(self.contains(ip));
        self.position(ip) as u32
    }

    #[inline(always)]
    pub fn site(&self, ip: Ip) -> &Site {
        &self.sites[self.position(ip)]
    }

    /// The op before this one, and how that is fused with it.
    pub fn predecessor(&self, ip: Ip) -> Option<(Ip, Fusion)> {
        let previous = self.op(self.index_of(ip).checked_sub(1)?);
        Some((previous, self.site(previous).fusion))
    }

    /// The op's argument, even if that is too wide for the op itself.
    pub fn arg(&self, ip: Ip) -> u32 {
        let table = &self.tables.wide_args;
        let found = table.binary_search_by_key(&self.index_of(ip), |(index, _)| *index);
        found.map_or(ip.short_arg().into(), |position| table[position].1)
    }

    /// The stack positions at the site whose values are not in their slots.
    pub fn deferred(&self, site: &Site) -> &[(u32, Operand)] {
        &self.tables.deferred[site.first_deferred as usize..][..site.deferred_count.into()]
    }

    pub fn catcher(&self, offset: u32) -> Option<&Catcher> {
        let catchers = &self.tables.catchers;
        let index = catchers.partition_point(|catcher| catcher.offsets.end <= offset);
        catchers.get(index).filter(|catcher| catcher.offsets.contains(&offset))
    }

    /// An op of the instruction at `offset`, if it has one.
    pub fn find(&self, offset: u32) -> Option<Ip> {
        self.sites.iter().position(|site| site.offset == offset).map(|index| self.op(index as u32))
    }

    /// In the plain stream, the `Step` of the instruction at `offset`. The op after it does the work.
    pub fn step_for(&self, offset: u32) -> Ip {
        assert!(self.is_plain);
        self.op(self.sites.partition_point(|site| site.offset < offset) as u32)
    }

    /// `work` must run no Python code, and free nothing.
    #[inline]
    pub fn with_state<T>(&self, ip: Ip, work: impl FnOnce(&mut SiteState) -> T) -> T {
        let (number, mut states) = (&self.site(ip).state, self.states.borrow_mut());
        if number.get() == 0 {
            if states.len() == states.capacity() {
                let more = 2 + states.len() / 2;
                states.reserve_exact(more);
            }
            states.push(SiteState::default());
            number.set(states.len() as u32);
        }
        work(&mut states[number.get() as usize - 1])
    }

    /// As [`Stream::with_state`], if the op has one.
    pub fn known_state<T>(&self, ip: Ip, work: impl FnOnce(&mut SiteState) -> T) -> Option<T> {
        (self.site(ip).state.get() != 0).then(|| self.with_state(ip, work))
    }

    /// Makes the op before this one forward its result to this one's present handler.
    pub fn connect(&self, ip: Ip) {
        self.forward_to(ip, self.known_state(ip, |state| state.accumulator_entry).flatten());
    }

    fn forward_to(&self, ip: Ip, entry: Option<AccumulatorEntry>) {
        if let Some((producer, Fusion::Forward(_) | Fusion::ForwardFloat(_))) = self.predecessor(ip)
            && self.known_state(producer, |state| state.forwards) == Some(true)
        {
            let entry = entry.unwrap_or_else(|| AccumulatorEntry::new(self.linkage.spill));
            // SAFETY: any four bytes may be uninitialized ones, and a `Forwarding` ends with an entry.
            unsafe {
                producer.write_cache(
                    &std::mem::transmute::<AccumulatorEntry, [MaybeUninit<u8>; 4]>(entry),
                )
            };
        }
    }

    /// Makes every way into the op lead to `handler`, and returns the handler that it had.
    ///
    /// # Safety
    /// The handler suits any op, and the cache that this one has.
    pub unsafe fn divert(&self, ip: Ip, handler: AnyHandler) -> AnyHandler {
        let old = ip.handler();
        // SAFETY: by the contract.
        unsafe { ip.set_handler(handler) };
        self.forward_to(ip, None);
        old
    }

    /// Makes the op forget all but its warmth. It chooses a handler again after a few runs.
    pub fn reset(&self, ip: Ip) {
        // SAFETY: that handler suits any op, and expects just a count.
        unsafe {
            ip.write_cache(&[MaybeUninit::new(0); size_of::<u32>()]);
            self.divert(ip, self.linkage.cold);
        }
        self.known_state(ip, |state| {
            *state =
                SiteState { warmth: state.warmth, failures: state.failures, ..SiteState::default() }
        });
    }

    /// Whether frames must leave it, since it lacks a trap for an event that may be on.
    pub fn is_outdated(&self) -> bool {
        self.is_outdated.get()
    }

    pub fn set_outdated(&self, is_outdated: bool) {
        if self.is_outdated.replace(is_outdated) != is_outdated {
            let suspending = self.ops().filter(|ip| ip.kind.has(Property::Suspends));
            suspending.for_each(|ip| ip.set_outdated(is_outdated));
        }
    }

    pub fn size(&self) -> usize {
        let states = self.states.try_borrow().map_or(0, |states| states.capacity());
        size_of_val(&*self.block)
            + size_of_val(&*self.sites)
            + states * size_of::<SiteState>()
            + self.optimized().map_or(0, |it| it.size())
    }
}
