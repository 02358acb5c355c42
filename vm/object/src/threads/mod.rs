//! Python threads: OS threads that take turns with the VM.
//!
//! Invariant: only the thread that has the turn touches the VM or any object. The VM holds that
//! thread's state in place, and the others' put aside. Until a second thread starts there is no
//! lock at all.

mod turns;

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, mem, thread};

use hashbrown::HashMap;
use turns::Turns;

use crate::thread_state::SuspendedThread;
use crate::types::Exception;
use crate::{Attention, Moment, Ref, Vm};

const FIRST_THREAD: u64 = 1;

/// What a thread counts for under the memory limit: the stack and the allocator state that it uses.
const THREAD_FOOTPRINT: isize = 128 << 10;

type States = HashMap<TypeId, Rc<dyn Any>>;

pub(crate) struct Threads {
    turns: RefCell<Option<Arc<Turns>>>,
    current: Cell<u64>,
    /// The first thread, or in the child of a `fork` the one that forked.
    main: Cell<u64>,
    newest: Cell<u64>,
    /// The threads that have been started and have not ended, but for the main one.
    others: RefCell<HashMap<u64, thread::Thread>>,
    switch_interval: Cell<Duration>,
    /// Another thread took an interrupt that may have been a signal, which is the main thread's.
    main_missed_interrupt: Cell<bool>,
    pub(crate) states: RefCell<States>,
    waiting: RefCell<HashMap<u64, Context>>,
}

impl Threads {
    pub(crate) fn has_waiting(&self) -> bool {
        !self.waiting.borrow().is_empty()
    }
}

impl Default for Threads {
    fn default() -> Threads {
        Threads {
            turns: RefCell::default(),
            current: Cell::new(FIRST_THREAD),
            main: Cell::new(FIRST_THREAD),
            newest: Cell::new(FIRST_THREAD),
            others: RefCell::default(),
            switch_interval: Cell::new(Duration::from_millis(5)),
            main_missed_interrupt: Cell::new(false),
            states: RefCell::default(),
            waiting: RefCell::default(),
        }
    }
}

/// Everything in the VM that belongs to one thread.
struct Context {
    id: u64,
    frames: SuspendedThread,
    pending: Option<Ref<Exception>>,
    reprs_in_progress: Vec<u64>,
    states: States,
}

/// What a thread that has given up the turn needs to get it back.
pub struct Absence {
    /// `None` for a lone thread, which has only told the sampler.
    turns: Option<Arc<Turns>>,
    id: u64,
    patience: Duration,
}

/// Carries a new thread's share of the VM to it.
struct Handover<T>(T);

// SAFETY: the new thread opens it only once it has the turn.
unsafe impl<T> Send for Handover<T> {}

impl<T> Handover<T> {
    fn open(self) -> T {
        self.0
    }
}

/// Runs its function when dropped, also by a panic.
struct Finally<F: FnMut()>(F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}

impl Vm {
    #[inline]
    pub fn thread_id(&self) -> u64 {
        self.threads.current.get()
    }

    /// The thread that runs signal handlers, and that limits are set on.
    pub fn main_thread_id(&self) -> u64 {
        self.threads.main.get()
    }

    #[inline]
    pub fn is_main_thread(&self) -> bool {
        self.threads.current == self.threads.main
    }

    /// Whether a second thread was ever started.
    pub fn has_started_threads(&self) -> bool {
        self.threads.newest.get() != FIRST_THREAD
    }

    /// Whether another thread could run during [`Vm::without_turn`].
    pub fn has_other_threads(&self) -> bool {
        !self.threads.others.borrow().is_empty()
    }

    /// Wakes the other threads of a halted VM, and says whether all have ended. It waits for as
    /// long as one more ends in each stretch of `patience`.
    pub fn wait_for_halted_threads(&self, patience: Duration) -> bool {
        let others = &self.threads.others;
        others.borrow().values().for_each(thread::Thread::unpark);
        let mut give_up = Instant::now() + patience;
        while self.has_other_threads() && Instant::now() < give_up {
            let count = others.borrow().len();
            self.without_turn(|| thread::sleep(Duration::from_millis(1)));
            if others.borrow().len() < count {
                give_up = Instant::now() + patience;
            }
        }
        !self.has_other_threads()
    }

    /// How long a thread may keep the turn while another waits for it.
    pub fn switch_interval(&self) -> &Cell<Duration> {
        &self.threads.switch_interval
    }

    /// The running thread's one `T`, made at first use and let go of when the thread ends.
    pub fn thread_state<T: Default + 'static>(&self) -> Rc<T> {
        let found = self.threads.states.borrow().get(&TypeId::of::<T>()).cloned();
        found.and_then(|state| state.downcast().ok()).unwrap_or_else(|| {
            let state = Rc::<T>::default();
            self.threads.states.borrow_mut().insert(TypeId::of::<T>(), state.clone());
            state
        })
    }

    fn leave(&self) -> Context {
        Context {
            id: self.thread_id(),
            frames: self.suspend_thread(),
            pending: self.pending.take(),
            reprs_in_progress: self.reprs_in_progress.take(),
            states: self.threads.states.take(),
        }
    }

    fn enter(&self, context: Context) {
        self.threads.current.set(context.id);
        self.resume_thread(context.frames);
        self.pending.replace(context.pending);
        self.reprs_in_progress.replace(context.reprs_in_progress);
        self.threads.states.replace(context.states);
    }

    /// Calls `visit` as each thread in turn. It must run no Python code.
    pub fn visit_threads(&self, mut visit: impl FnMut()) {
        visit();
        let (running, waiting) = (self.leave(), self.threads.waiting.take());
        let visited = waiting.into_iter().map(|(id, context)| {
            self.enter(context);
            visit();
            (id, self.leave())
        });
        self.threads.waiting.replace(visited.collect());
        self.enter(running);
    }

    /// Lets other threads run during `wait`, which, being `Send`, can hold no object.
    #[inline]
    pub fn without_turn<T>(&self, wait: impl FnOnce() -> T + Send) -> T {
        let wait = || taipan_meter::without_meter(wait);
        // SAFETY: `wait` can reach no object, and the thread comes back even if it panics.
        let Some(absence) = (unsafe { self.step_aside() }) else { return wait() };
        let mut absence = Some(absence);
        let _return = Finally(|| absence.take().into_iter().for_each(|it| self.come_back(it)));
        wait()
    }

    /// Gives up the turn, unless no other thread could take it and no sampler would hear of it. This is
    /// [`Vm::without_turn`] for a C library that calls back.
    ///
    /// # Safety
    /// The thread touches neither the VM nor an object until it calls [`Vm::come_back`].
    #[inline]
    pub unsafe fn step_aside(&self) -> Option<Absence> {
        let turns = self.threads.turns.borrow().clone();
        if turns.is_none() && self.sampler.get().is_none() {
            return None;
        }
        self.tell_sampler(Moment::Leaving);
        let (id, patience) = (self.thread_id(), self.switch_interval().get());
        if let Some(turns) = &turns {
            self.threads.waiting.borrow_mut().insert(id, self.leave());
            turns.give_up();
        }
        Some(Absence { turns, id, patience })
    }

    /// Waits for the turn.
    pub fn come_back(&self, Absence { turns, id, patience }: Absence) {
        if let Some(turns) = turns {
            turns.take(patience);
            let context = self.threads.waiting.borrow_mut().remove(&id);
            self.enter(context.expect("a thread that gets the turn was not abandoned"));
        }
        self.tell_sampler(Moment::Arriving);
        if self.is_main_thread() && self.threads.main_missed_interrupt.take() {
            self.interrupts().request(Attention::INTERRUPT);
        }
    }

    /// Whether a thread has given up the turn, and can get it again.
    pub fn is_thread_waiting(&self, id: u64) -> bool {
        self.threads.waiting.borrow().contains_key(&id)
    }

    /// Answers an interrupt by letting the threads that have waited long enough run.
    pub fn offer_turn(&self) {
        self.threads.main_missed_interrupt.set(!self.is_main_thread());
        if self.threads.turns.borrow().as_ref().is_some_and(|turns| turns.is_overdue()) {
            self.without_turn(|| ());
        }
    }

    /// Keeps the turn for good, so that the threads that exist now never run again. The calling
    /// thread becomes the main one.
    pub fn abandon_other_threads(&self) {
        // After `fork` the lock may be in any state, so it is not even dropped.
        mem::forget(self.threads.turns.take());
        // Their frames stay as they are, so what those hold must stay too.
        mem::forget(self.threads.waiting.take());
        self.threads.others.take();
        self.threads.main.set(self.thread_id());
    }

    /// Starts a thread, and returns its id.
    pub fn spawn_thread(
        &self,
        stack_size: usize,
        body: impl FnOnce(&Vm) + 'static,
    ) -> io::Result<u64> {
        let new_lock = || Arc::new(Turns::new(self.interrupts().clone()));
        let turns = self.threads.turns.borrow_mut().get_or_insert_with(new_lock).clone();
        let (id, patience) = (self.threads.newest.get() + 1, self.switch_interval().get());
        let handover = Handover((std::ptr::from_ref(self), body));
        let started = thread::Builder::new().stack_size(stack_size).spawn(move || {
            turns.take(patience);
            let (vm, body) = handover.open();
            // SAFETY: whoever drops the VM has the turn and never gives it up, so the VM is alive.
            let vm = unsafe { &*vm };
            // After a `fork` the lock is another one, or none.
            let _end = Finally(|| {
                let turns = vm.threads.turns.borrow().clone();
                turns.inspect(|turns| turns.give_up());
            });
            let frames = SuspendedThread::fresh();
            vm.enter(Context {
                id,
                frames,
                pending: None,
                reprs_in_progress: Vec::new(),
                states: States::new(),
            });
            vm.tell_sampler(Moment::Arriving);
            _ = taipan_meter::with_meter(vm, || taipan_meter::catch(|| body(vm)));
            vm.tell_sampler(Moment::Ending);
            drop(vm.leave());
            vm.threads.others.borrow_mut().remove(&id);
            vm.note_reserved(-THREAD_FOOTPRINT);
        })?;
        self.threads.newest.set(id);
        self.threads.others.borrow_mut().insert(id, started.thread().clone());
        self.note_reserved(THREAD_FOOTPRINT);
        Ok(id)
    }
}
