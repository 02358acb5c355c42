//! The virtual machine, which owns one heap and all the tables that go with it.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::hash::{Hash, Hasher};
use std::marker::PhantomPinned;
use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::ptr;
use std::sync::Arc;

use hashbrown::HashMap;

use crate::class::{ClassTable, LookupCache, ShapeTable};
use crate::heap::{Heap, Object};
use crate::limits::Budget;
use crate::names::Names;
use crate::native::IntoValue;
use crate::thread_state::{DEFAULT_RECURSION_LIMIT, ThreadState};
use crate::threads::Threads;
use crate::types::{Dict, DictWatchers, Exception, Str, Tuple, WeakTable};
use crate::{Attention, Field, Hooks, Interrupts, PyResult, Ref, Value};

type Sampler = fn(&Vm, crate::Moment);

/// Fields that hold handles are never dropped in the ordinary way: see `Drop`.
pub struct Vm {
    pub thread: ThreadState,
    interrupts: Arc<Interrupts>,
    pub heap: Heap,
    pub(crate) limits: Budget,
    /// Whether a profile is being made.
    pub is_recording: Cell<bool>,
    pub sampler: Cell<Option<Sampler>>,
    /// How much more may be allocated before the sampler is called.
    pub bytes_until_sample: Cell<isize>,
    /// The state of the generator that picks which misses of inline caches are looked into.
    pub miss_noise: Cell<u32>,
    /// A bit for each event of `sys.monitoring` that anything wants of any code.
    pub wanted_events: Cell<u32>,
    /// A buffer that may be taken for building a short string, and put back empty.
    pub scratch_text: Cell<taipan_text::TextBuf>,
    pub(crate) pending: Field<Ref<Exception>>,
    pub(crate) hooks: &'static Hooks,
    pub(crate) hasher: siphasher::sip::SipHasher13,
    pub(crate) recursion_limit: Cell<usize>,
    pub(crate) shapes: ManuallyDrop<ShapeTable>,
    pub(crate) classes: ManuallyDrop<ClassTable>,
    pub(crate) lookups: ManuallyDrop<LookupCache>,
    pub(crate) names: ManuallyDrop<Names>,
    pub(crate) weak_references: WeakTable,
    pub(crate) dict_watchers: RefCell<HashMap<u64, DictWatchers>>,
    pub(crate) empty_tuple: Field<Ref<Tuple>>,
    pub(crate) reprs_in_progress: RefCell<Vec<u64>>,
    /// For long strings that are not ASCII, by address.
    pub(crate) str_indexes: RefCell<HashMap<u64, Vec<crate::types::StrGroup>>>,
    pub(crate) threads: Threads,
    /// The place in one of those strings that was looked for last.
    pub(crate) last_str_place: Cell<crate::types::StrPlace>,
    closing: bool,
    has_started: Cell<bool>,
    /// Set once there is an audit hook.
    pub is_audited: Cell<bool>,
    builtins: Field<Ref<Dict>>,
    states: RefCell<HashMap<TypeId, Box<dyn Any>>>,
    /// Invariant: each entry points to the value in `states` that has its type.
    recent_states: [Cell<Option<(TypeId, *const ())>>; RECENT_STATES],
    _pages_point_here: PhantomPinned,
}

impl Vm {
    /// # Safety
    /// No handle to one of its objects is used or dropped after the VM is.
    pub unsafe fn new(hooks: &'static Hooks, hash_seed: u64) -> Pin<Box<Vm>> {
        Box::pin(Vm {
            thread: ThreadState::new(),
            interrupts: Arc::default(),
            heap: Heap::new(),
            limits: Budget::default(),
            is_recording: Cell::new(false),
            sampler: Cell::new(None),
            bytes_until_sample: Cell::new(isize::MAX),
            miss_noise: Cell::new(0),
            wanted_events: Cell::new(0),
            scratch_text: Cell::default(),
            pending: Field::empty(),
            hooks,
            hasher: crate::protocol::keyed_hasher(hash_seed),
            recursion_limit: Cell::new(DEFAULT_RECURSION_LIMIT),
            shapes: ManuallyDrop::new(ShapeTable::new()),
            classes: ManuallyDrop::new(ClassTable::new()),
            lookups: ManuallyDrop::new(LookupCache::new()),
            names: ManuallyDrop::new(Names::new()),
            weak_references: WeakTable::default(),
            dict_watchers: RefCell::default(),
            empty_tuple: Field::empty(),
            reprs_in_progress: RefCell::default(),
            str_indexes: RefCell::default(),
            threads: Threads::default(),
            last_str_place: Cell::new(crate::types::StrPlace::NOWHERE),
            closing: false,
            has_started: Cell::new(false),
            is_audited: Cell::new(false),
            builtins: Field::empty(),
            states: RefCell::default(),
            recent_states: Default::default(),
            _pages_point_here: PhantomPinned,
        })
    }

    #[inline(always)]
    pub fn hooks(&self) -> &'static Hooks {
        self.hooks
    }

    #[inline(always)]
    pub fn interrupts(&self) -> &Arc<Interrupts> {
        &self.interrupts
    }

    /// Whether all objects are being destroyed, in no order, so that none may look at another.
    pub fn is_closing(&self) -> bool {
        self.closing
    }

    /// This VM's one `T`, made at first use. Native modules keep their state here.
    #[inline]
    pub fn state<T: Default + 'static>(&self) -> &T {
        self.state_or_else(T::default)
    }

    #[inline(always)]
    pub fn state_or_else<T: 'static>(&self, make: impl FnOnce() -> T) -> &T {
        match self.recent_state::<T>().get() {
            // SAFETY: by the invariant of `recent_states`.
            Some((id, state)) if id == TypeId::of::<T>() => unsafe { &*state.cast() },
            _ => self.find_state(make),
        }
    }

    #[inline(always)]
    fn recent_state<T: 'static>(&self) -> &Cell<Option<(TypeId, *const ())>> {
        let mut bits = TypeBits(0);
        TypeId::of::<T>().hash(&mut bits);
        &self.recent_states[bits.finish() as usize % RECENT_STATES]
    }

    #[inline(never)]
    fn find_state<T: 'static>(&self, make: impl FnOnce() -> T) -> &T {
        let find = || {
            Some(ptr::from_ref(self.states.borrow().get(&TypeId::of::<T>())?.downcast_ref::<T>()?))
        };
        let state = find().or_else(|| {
            let state = Box::new(make());
            self.states.borrow_mut().entry(TypeId::of::<T>()).or_insert(state);
            find()
        });
        let state = state.expect("the state was just inserted");
        self.recent_state::<T>().set(Some((TypeId::of::<T>(), state.cast())));
        // SAFETY: the box is neither moved nor dropped before the VM is.
        unsafe { &*state }
    }

    /// The namespace of the `builtins` module.
    pub fn builtins(&self) -> PyResult<Ref<Dict>> {
        if let Some(namespace) = self.builtins.get() {
            return Ok(namespace);
        }
        let namespace = (self.hooks.runtime.builtins)(self)?;
        self.builtins.set(namespace.clone());
        Ok(namespace)
    }

    /// Call it before a program gets hold of a module or of a module's namespace, some of whose
    /// entries are made only now.
    #[inline]
    pub fn complete_startup(&self) -> PyResult<()> {
        if self.has_started.replace(true) {
            return Ok(());
        }
        (self.hooks.runtime.complete_startup)(self).inspect_err(|_| self.has_started.set(false))
    }

    /// [`Vm::complete_startup`], if the global or builtin that is about to be used needs that.
    #[inline]
    pub fn complete_startup_for(&self, name: &Str) -> PyResult<()> {
        let is_due = !self.has_started.get() && (self.hooks.runtime.awaits_startup)(name);
        if is_due { self.complete_startup() } else { Ok(()) }
    }

    /// Tells the audit hooks of what is about to happen, which they can refuse by raising.
    /// `arguments` gives a Rust tuple, and is called only if there is a hook.
    #[inline]
    pub fn audit<T: IntoValue>(&self, event: &str, arguments: impl FnOnce() -> T) -> PyResult<()> {
        if !self.is_audited.get() {
            return Ok(());
        }
        let arguments = self.value(arguments())?;
        (self.hooks.runtime.audit)(self, event, arguments.downcast::<Tuple>().map_or(&[], |it| it))
    }

    /// The audit event for reading an attribute that leads to code or frames.
    #[inline]
    pub fn audit_read(&self, object: &impl Object, name: &str) -> PyResult<()> {
        self.audit("object.__getattr__", || (object.to_value(), name))
    }

    /// The same for setting such an attribute, or with no value for deleting it.
    #[inline]
    pub fn audit_write(&self, object: &Value, name: &str, value: Option<&Value>) -> PyResult<()> {
        match value {
            Some(value) => {
                self.audit("object.__setattr__", || (object.clone(), name, value.clone()))
            }
            None => self.audit("object.__delattr__", || (object.clone(), name)),
        }
    }

    /// The pending-call check, for each turn of a native loop that may run for long.
    #[inline]
    pub fn poll(&self) -> PyResult<()> {
        self.burn(1)
    }

    /// As [`Vm::poll`], at no cost in fuel.
    #[inline(always)]
    pub fn check_pending(&self) -> PyResult<()> {
        if self.interrupts.any() { self.attend() } else { Ok(()) }
    }

    #[cold]
    fn attend(&self) -> PyResult<()> {
        if self.interrupts.has(Attention::FINALIZE) {
            self.run_finalizers();
        }
        if self.interrupts.take(Attention::COLLECT) {
            self.collect_if_due();
        }
        self.measure_if_due();
        self.sample_if_due();
        self.check_time_and_fuel();
        if let Some(reason) = self.halt_reason() {
            // The other threads must have turns in order to halt too.
            self.offer_turn();
            return Err(self.halt(reason));
        }
        self.check_shortage()?;
        if self.interrupts.take(Attention::INTERRUPT) {
            (self.hooks.runtime.handle_interrupts)(self)?;
        }
        Ok(())
    }
}

const RECENT_STATES: usize = 32;

/// Reads a [`TypeId`], which is a hash already, in a way that compiles to a constant.
struct TypeBits(u64);

impl Hasher for TypeBits {
    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        self.0 ^= u64::from(bytes.first().copied().unwrap_or(0));
    }

    #[inline(always)]
    fn finish(&self) -> u64 {
        self.0
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        // Handles go first, while the tables that freeing consults are whole.
        let can_check = self.checks_heap() && !self.threads.has_waiting();
        self.abandon_other_threads();
        drop(self.threads.states.take());
        self.recent_states = Default::default();
        drop(self.states.take());
        let census = can_check.then(|| self.take_census());
        self.pending.take();
        self.thread.outermost_handling.exception.take();
        self.builtins.take();
        self.empty_tuple.take();
        while !self.heap.finalizers.take().is_empty() {}
        self.closing = true;
        // SAFETY: the remaining handles are in these tables. Every object has gained a reference
        // by the time they drop, so they free nothing.
        unsafe {
            self.destroy_all_objects();
            if census.is_some() {
                self.release_attributes();
                self.lookups.release_names();
            }
            ManuallyDrop::drop(&mut self.lookups);
            ManuallyDrop::drop(&mut self.names);
            ManuallyDrop::drop(&mut self.classes);
            ManuallyDrop::drop(&mut self.shapes);
            census.into_iter().for_each(|census| census.check_for_leaks());
        }
    }
}
