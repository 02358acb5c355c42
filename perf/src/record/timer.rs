//! Interrupts the thread that has the turn at random moments, and weighs each by its CPU time.
//!
//! The kernel looks at a timer of CPU time only at its own ticks, often 250 a second. So these run
//! on the wall clock, and stand still during waits, which are measured whole.
//!
//! Invariant: the signal is blocked in a thread that has given up the turn. So it cuts no blocking
//! call short, and its handler never runs beside another thread that is using the VM.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, compiler_fence};
use std::{io, mem, ptr};

use taipan_interpreter::record::{Cost, Glimpse, MACHINE_WORDS, Peephole};
use taipan_object::Vm;

use crate::clock;

/// Few programs use it, and by default it does nothing.
const SIGNAL: c_int = libc::SIGURG;
/// The mean time between samples, in nanoseconds. It grows by as much again every so many samples.
/// On a virtual machine, each can cost 25 microseconds.
const FIRST_INTERVAL: u64 = 800_000;
const SAMPLES_PER_INCREASE: u64 = 10_000;
/// A shorter absence is sampled like any other work.
const LONG_ABSENCE: u64 = 50_000;
const MOST_WAITING_GLIMPSES: usize = 8;

/// What the timers of all threads add up.
#[derive(Default)]
pub struct Totals {
    pub samples: AtomicU64,
    /// The CPU time that was spent in the profiler itself.
    pub own_nanoseconds: AtomicU64,
    /// What the last thread to end had left: CPU time that no sample has, and the delay of its
    /// timer. The next to start goes on from there, so that even short threads are sampled.
    leftover: [AtomicU64; 2],
}

struct Timer {
    id: libc::timer_t,
    peephole: Peephole<'static>,
    totals: Arc<Totals>,
    /// The thread's CPU clock, as far as samples account for it, and the wall clock at that point.
    charged: Cell<[u64; 2]>,
    deadline: Cell<u64>,
    left_at: Cell<u64>,
    /// Whether the signal that is about to be unblocked came due during the profiler's own work.
    is_own_turn: Cell<bool>,
    waiting: [Cell<(Glimpse, Cost)>; MOST_WAITING_GLIMPSES],
    waiting_count: Cell<usize>,
}

thread_local! {
    static TIMER: Cell<*mut Timer> = const { Cell::new(ptr::null_mut()) };
}

fn with_timer<T>(work: impl FnOnce(&Timer) -> T) -> Option<T> {
    // SAFETY: only `stop` frees the timer, and no `work` calls that.
    unsafe { TIMER.get().as_ref() }.map(work)
}

fn handler() -> libc::sighandler_t {
    on_signal as extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void) as libc::sighandler_t
}

pub fn install_handler() -> io::Result<()> {
    // SAFETY: `sigaction` is plain data, and the handler does only what a handler may.
    let status = unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (handler(), libc::SA_SIGINFO | libc::SA_RESTART);
        libc::sigaction(SIGNAL, &action, ptr::null_mut())
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// False once the program has set a handler of its own.
pub fn has_signal() -> bool {
    // SAFETY: `sigaction` is plain data, and a null action changes nothing.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(SIGNAL, ptr::null(), &mut action) == 0 && action.sa_sigaction == handler()
    }
}

fn change_mask(operation: c_int) {
    compiler_fence(SeqCst);
    // SAFETY: zero bytes are the empty set, and the earlier mask is optional.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigaddset(&mut set, SIGNAL);
        libc::pthread_sigmask(operation, &set, ptr::null_mut());
    }
    compiler_fence(SeqCst);
}

/// Gives the calling thread a new timer.
///
/// # Safety
/// The thread has the turn. Before the VM is dropped, it calls [`stop`] or [`leave`].
pub unsafe fn start(vm: &Vm, totals: Arc<Totals>) -> io::Result<()> {
    stop();
    let mut id = ptr::null_mut();
    // SAFETY: `sigevent` is plain data, and the call fills in the id.
    let status = unsafe {
        let mut event: libc::sigevent = mem::zeroed();
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, SIGNAL);
        event.sigev_notify_thread_id = libc::gettid();
        libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut id)
    };
    if status != 0 {
        return Err(io::Error::last_os_error());
    }
    let [cpu, delay] = totals.leftover.each_ref().map(|it| it.swap(0, Relaxed));
    let now = clock::wall();
    TIMER.set(Box::into_raw(Box::new(Timer {
        id,
        // SAFETY: by the contract, the timer is idle or gone before the VM is.
        peephole: Peephole::new(unsafe { &*ptr::from_ref(vm) }),
        totals,
        charged: Cell::new([clock::thread_cpu().wrapping_sub(cpu), now.saturating_sub(cpu)]),
        deadline: Cell::new(u64::MAX),
        left_at: Cell::new(now),
        is_own_turn: Cell::new(false),
        waiting: std::array::from_fn(|_| Cell::new((Glimpse::BLANK, Cost::default()))),
        waiting_count: Cell::new(0),
    })));
    change_mask(libc::SIG_UNBLOCK);
    with_timer(|timer| timer.arm(now, if delay > 0 { delay } else { timer.random_interval(now) }));
    Ok(())
}

pub fn stop() {
    let timer = TIMER.replace(ptr::null_mut());
    compiler_fence(SeqCst);
    if !timer.is_null() {
        // SAFETY: `start` made the box, and the handler can no longer find it.
        let timer = unsafe { Box::from_raw(timer) };
        // SAFETY: any id is accepted. In the child of a `fork` it names no timer.
        unsafe { libc::timer_delete(timer.id) };
    }
}

/// For a thread that is ending.
pub fn hand_over() {
    leave();
    with_timer(|timer| {
        let cpu = clock::thread_cpu().wrapping_sub(timer.charged.get()[0]);
        timer.totals.leftover[0].fetch_add(cpu, Relaxed);
        timer.totals.leftover[1].store(timer.delay_left(), Relaxed);
    });
    stop();
}

/// For a thread that is giving up the turn.
pub fn leave() {
    with_timer(|timer| {
        change_mask(libc::SIG_BLOCK);
        timer.left_at.set(clock::wall());
    });
}

/// For a thread that has the turn again. Returns false if it has no timer.
pub fn come_back() -> bool {
    let came_back = with_timer(|timer| {
        let (left_at, now) = (timer.left_at.get(), clock::wall());
        if now - left_at >= LONG_ABSENCE {
            timer.charge_absence(now);
        } else if timer.waiting_count.get() > 0 {
            // Another thread may have answered the request.
            timer.peephole.ask_for_check();
        }
        timer.is_own_turn.set(!(left_at..now).contains(&timer.deadline.get()));
        change_mask(libc::SIG_UNBLOCK);
        timer.is_own_turn.set(false);
    });
    came_back.is_some()
}

/// For the recorder while it is busy, when the handler adds no glimpse.
pub fn drain(take: &mut dyn FnMut(&Glimpse, Cost)) {
    with_timer(|timer| {
        for (glimpse, cost) in timer.waiting[..timer.waiting_count.take()].iter().map(Cell::get) {
            take(&glimpse, cost);
        }
    });
}

impl Timer {
    fn mean_interval(&self) -> u64 {
        FIRST_INTERVAL + FIRST_INTERVAL * self.totals.samples.load(Relaxed) / SAMPLES_PER_INCREASE
    }

    /// Irregular, so that it does not fall into step with the program's own cycles.
    fn random_interval(&self, now: u64) -> u64 {
        let mean = self.mean_interval();
        mean / 2 + (now.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24) % mean
    }

    fn delay_left(&self) -> u64 {
        self.deadline.get().saturating_sub(self.left_at.get()).max(1)
    }

    fn arm(&self, now: u64, delay: u64) {
        let deadline = now + delay;
        self.deadline.set(deadline);
        let time = |it: u64| libc::timespec {
            tv_sec: (it / 1_000_000_000) as _,
            tv_nsec: (it % 1_000_000_000) as _,
        };
        let setting = libc::itimerspec { it_interval: time(0), it_value: time(deadline) };
        compiler_fence(SeqCst);
        // SAFETY: the call reads one `itimerspec`, and the earlier one is optional.
        unsafe { libc::timer_settime(self.id, libc::TIMER_ABSTIME, &setting, ptr::null_mut()) };
    }

    /// Gives the call that is ending its own time, and leaves the work before it to the next sample.
    fn charge_absence(&self, now: u64) {
        let ([charged_cpu, charged_at], left_at) = (self.charged.get(), self.left_at.get());
        let cpu = clock::thread_cpu();
        let uncharged = cpu.wrapping_sub(charged_cpu);
        let earlier = uncharged.min(left_at.saturating_sub(charged_at));
        let inside = uncharged - earlier;
        self.charged.set([cpu.wrapping_sub(earlier), now - earlier]);
        let cost = Cost {
            cpu_nanoseconds: inside,
            waiting_nanoseconds: (now - left_at).saturating_sub(inside),
            samples: inside / self.mean_interval(),
            bytes: 0,
        };
        self.add([0; MACHINE_WORDS], cost);
        if has_signal() {
            self.arm(clock::wall(), self.delay_left());
        }
    }

    fn tick(&self, context: &libc::ucontext_t) {
        let now = clock::wall();
        // It came due during a long absence, or it is not the timer's.
        if now < self.deadline.get() {
            return;
        }
        let cpu = clock::thread_cpu();
        let cpu_nanoseconds = cpu.wrapping_sub(self.charged.replace([cpu, now])[0]);
        if self.is_own_turn.get() {
            self.totals.own_nanoseconds.fetch_add(cpu_nanoseconds, Relaxed);
        } else {
            self.add(
                machine_words(context),
                Cost { cpu_nanoseconds, samples: 1, ..Cost::default() },
            );
        }
        self.arm(now, self.random_interval(now));
    }

    fn add(&self, machine_words: [usize; MACHINE_WORDS], cost: Cost) {
        let Some(glimpse) = self.peephole.glimpse(machine_words) else {
            self.totals.own_nanoseconds.fetch_add(cost.cpu_nanoseconds, Relaxed);
            return;
        };
        self.totals.samples.fetch_add(cost.samples, Relaxed);
        let count = self.waiting_count.get();
        // A long native call gets many samples before the next check.
        let last = self.waiting[..count].last().filter(|last| {
            count == MOST_WAITING_GLIMPSES || count > 1 && last.get().0.resembles(&glimpse)
        });
        match last {
            Some(last) => last.update(|(glimpse, mut total)| {
                total += cost;
                (glimpse, total)
            }),
            None => {
                self.waiting[count].set((glimpse, cost));
                self.waiting_count.set(count + 1);
            }
        }
    }
}

extern "C" fn on_signal(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: each thread has an `errno`, and `SA_SIGINFO` makes the third argument a context.
    unsafe {
        let errno = *libc::__errno_location();
        with_timer(|timer| timer.tick(&*context.cast()));
        *libc::__errno_location() = errno;
    }
}

/// The first argument's register, those that a callee must keep, the top of the stack, and then
/// the registers that it need not keep.
fn machine_words(context: &libc::ucontext_t) -> [usize; MACHINE_WORDS] {
    let (kept, scratch, stack_pointer) = registers(&context.uc_mcontext);
    let top = ptr::with_exposed_provenance::<usize>(stack_pointer);
    let depth = if top.is_null() { 0 } else { MACHINE_WORDS - kept.len() - scratch.len() };
    // SAFETY: the frames of the interpreter's callers are above it, and are larger than this.
    let stack = (0..depth).map(|index| unsafe { top.add(index).read_volatile() });
    let mut words = kept.into_iter().chain(stack).chain(scratch);
    std::array::from_fn(|_| words.next().unwrap_or(0))
}

#[cfg(target_arch = "x86_64")]
fn registers(context: &libc::mcontext_t) -> ([usize; 7], [usize; 8], usize) {
    use libc::*;
    let read = |register: c_int| context.gregs[register as usize] as usize;
    let kept = [REG_RDI, REG_RBX, REG_RBP, REG_R12, REG_R13, REG_R14, REG_R15];
    let scratch = [REG_RAX, REG_RCX, REG_R8, REG_R9, REG_R10, REG_R11, REG_RSI, REG_RDX];
    (kept.map(read), scratch.map(read), read(REG_RSP))
}

#[cfg(target_arch = "aarch64")]
fn registers(context: &libc::mcontext_t) -> ([usize; 11], [usize; 4], usize) {
    let read = |register: usize| context.regs[register] as usize;
    let kept = [0, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28];
    (kept.map(read), [8, 9, 10, 11].map(read), context.sp as usize)
}

/// A sample then goes to the op of the next check, in the right function.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn registers(_: &libc::mcontext_t) -> ([usize; 0], [usize; 0], usize) {
    ([], [], 0)
}
