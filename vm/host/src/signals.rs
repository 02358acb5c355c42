//! Signal handling.
//!
//! Signals belong to the process, so one VM at a time listens. The handler only marks the signal,
//! alerts that VM and writes to a pipe.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicU64};
use std::time::Duration;

use crate::error::{copied, done, filled, plain_calls, returned};
use crate::{Error, Fd, Result};

/// One more than the highest signal number.
pub const SIGNAL_LIMIT: i32 = 65;

/// Bit `n - 1` is set from when signal `n` arrives until it is taken.
static CAUGHT: AtomicU64 = AtomicU64::new(0);
static LISTENER: AtomicPtr<Listener> = AtomicPtr::new(null_mut());
static CRASH_FD: AtomicI32 = AtomicI32::new(-1);
static WAKEUP_FD: AtomicI32 = AtomicI32::new(-1);

type Listener = Box<dyn Fn() + Send + Sync>;

#[derive(Clone, Copy)]
pub struct Signals(pub(crate) ());

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposition {
    Default,
    Ignore,
    /// Keep the signal for [`Signals::take_caught`].
    Catch,
}

/// What the system tells of a signal, or of a child's change of state.
pub struct SignalDetails {
    pub signal: i32,
    pub code: i32,
    pub errno: i32,
    pub process: i32,
    pub user: u32,
    pub status: i32,
}

impl From<libc::siginfo_t> for SignalDetails {
    fn from(raw: libc::siginfo_t) -> SignalDetails {
        // SAFETY: every variant of the union is plain data.
        let (process, user, status) = unsafe { (raw.si_pid(), raw.si_uid(), raw.si_status()) };
        let (signal, code, errno) = (raw.si_signo, raw.si_code, raw.si_errno);
        SignalDetails { signal, code, errno, process, user, status }
    }
}

extern "C" fn catch(signal: i32) {
    CAUGHT.fetch_or(1 << (signal - 1), SeqCst);
    // SAFETY: a listener is never freed, and `write` may be called from a handler.
    unsafe {
        if let Some(listener) = LISTENER.load(SeqCst).as_ref() {
            listener();
        }
        let fd = WAKEUP_FD.load(SeqCst);
        if fd >= 0 {
            let errno = *libc::__errno_location();
            libc::write(fd, [signal as u8].as_ptr().cast(), 1);
            *libc::__errno_location() = errno;
        }
    }
}

/// The signals that a crash sends, with their descriptions.
const FATAL: [(i32, &str); 5] = [
    (libc::SIGSEGV, "Segmentation fault"),
    (libc::SIGBUS, "Bus error"),
    (libc::SIGILL, "Illegal instruction"),
    (libc::SIGFPE, "Floating-point exception"),
    (libc::SIGABRT, "Aborted"),
];

extern "C" fn report_crash(signal: i32) {
    let description = FATAL.iter().find(|(fatal, _)| *fatal == signal).map_or("", |found| found.1);
    for part in ["Fatal Python error: ", description, "\n"] {
        // SAFETY: the pointer and length describe `part`.
        unsafe { libc::write(CRASH_FD.load(SeqCst), part.as_ptr().cast(), part.len()) };
    }
    // SAFETY: both are safe in a handler. The signal then ends the process as it would have.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

fn catcher() -> libc::sighandler_t {
    catch as extern "C" fn(i32) as libc::sighandler_t
}

fn action_of(signal: i32) -> Result<libc::sigaction> {
    // SAFETY: `sigaction` is plain data, and a null action changes nothing.
    unsafe { filled(|old| libc::sigaction(signal, std::ptr::null(), old)) }
}

/// `handler` is `SIG_DFL`, `SIG_IGN` or one of this file's.
fn install(signal: i32, handler: libc::sighandler_t) -> Result<()> {
    // SAFETY: `sigaction` is plain data, and those handlers do only what a handler may.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_flags, action.sa_sigaction) = (libc::SA_ONSTACK, handler);
        done(libc::sigaction(signal, &action, null_mut()))
    }
}

pub(crate) fn to_set(signals: &[i32]) -> libc::sigset_t {
    // SAFETY: zero bytes are the empty set, and `sigaddset` checks the number.
    unsafe {
        let mut set = std::mem::zeroed();
        signals.iter().for_each(|&signal| _ = libc::sigaddset(&mut set, signal));
        set
    }
}

fn from_set(set: &libc::sigset_t) -> Vec<i32> {
    // SAFETY: `set` is a valid set.
    (1..SIGNAL_LIMIT).filter(|&signal| unsafe { libc::sigismember(set, signal) } == 1).collect()
}

fn to_timeval(duration: Duration) -> libc::timeval {
    let microseconds = duration.as_nanos().div_ceil(1000);
    let tv_sec = (microseconds / 1_000_000).try_into().unwrap_or(i64::MAX);
    libc::timeval { tv_sec, tv_usec: (microseconds % 1_000_000) as i64 }
}

fn from_timer(timer: libc::itimerval) -> [Duration; 2] {
    [timer.it_value, timer.it_interval]
        .map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000))
}

impl Signals {
    plain_calls! {
        /// Sends `signal` to this thread.
        fn raise(signal: i32) -> () = done(libc::raise(signal));
    }

    /// Has each caught signal call `listener`, which is kept for the life of the process. It runs
    /// inside the handler, so it should do no more than set an atomic flag.
    pub fn listen(self, listener: impl Fn() + Send + Sync + 'static) {
        LISTENER.store(Box::into_raw(Box::new(Box::new(listener))), SeqCst);
    }

    /// Takes the lowest signal that was caught and not yet taken.
    pub fn take_caught(self) -> Option<i32> {
        let without_lowest = |caught: u64| caught.checked_sub(1).map(|below| caught & below);
        let caught = CAUGHT.fetch_update(SeqCst, SeqCst, without_lowest).ok()?;
        Some(caught.trailing_zeros() as i32 + 1)
    }

    pub fn has_caught(self) -> bool {
        CAUGHT.load(SeqCst) != 0
    }

    /// Acts as if `signal` had just been caught.
    pub fn simulate(self, signal: i32) {
        if (1..SIGNAL_LIMIT).contains(&signal) {
            catch(signal);
        }
    }

    /// `None` if other code in the process handles the signal.
    pub fn disposition(self, signal: i32) -> Result<Option<Disposition>> {
        Ok(match action_of(signal)?.sa_sigaction {
            libc::SIG_DFL => Some(Disposition::Default),
            libc::SIG_IGN => Some(Disposition::Ignore),
            handler => (handler == catcher()).then_some(Disposition::Catch),
        })
    }

    /// A caught signal interrupts blocking calls.
    pub fn set_disposition(self, signal: i32, disposition: Disposition) -> Result<()> {
        let handler = match disposition {
            Disposition::Default => libc::SIG_DFL,
            Disposition::Ignore => libc::SIG_IGN,
            Disposition::Catch => catcher(),
        };
        install(signal, handler)
    }

    /// For a child before `exec`: takes out every handler, and then blocks only `blocked`.
    pub(crate) fn forget_handlers(self, blocked: &[i32]) {
        let is_handled =
            |it: libc::sigaction| ![libc::SIG_DFL, libc::SIG_IGN].contains(&it.sa_sigaction);
        for signal in (1..SIGNAL_LIMIT).filter(|signal| action_of(*signal).is_ok_and(is_handled)) {
            _ = install(signal, libc::SIG_DFL);
        }
        // SAFETY: the set is valid, and the earlier one is optional.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &to_set(blocked), null_mut()) };
    }

    /// Has a crash name its signal on `fd` before the process ends. `None` turns that off.
    pub fn report_crashes(self, fd: Option<Fd>) -> Result<()> {
        CRASH_FD.store(fd.unwrap_or(-1), SeqCst);
        let reporter = report_crash as extern "C" fn(i32) as libc::sighandler_t;
        let handler = fd.map_or(libc::SIG_DFL, |_| reporter);
        FATAL.iter().try_for_each(|(signal, _)| install(*signal, handler))
    }

    /// Chooses whether blocking calls go on after `signal`, instead of failing with `EINTR`.
    pub fn set_restarts(self, signal: i32, restarts: bool) -> Result<()> {
        let mut action = action_of(signal)?;
        action.sa_flags &= !libc::SA_RESTART;
        action.sa_flags |= if restarts { libc::SA_RESTART } else { 0 };
        // SAFETY: the action is the current one with one flag changed.
        done(unsafe { libc::sigaction(signal, &action, null_mut()) })
    }

    /// Has each caught signal's number written to `fd`, or to nothing for -1.
    pub fn replace_wakeup_fd(self, fd: Fd) -> Fd {
        WAKEUP_FD.swap(fd, SeqCst)
    }

    /// Changes this thread's blocked signals by a `SIG_*` operation, and gives the earlier ones.
    pub fn change_mask(self, operation: i32, signals: &[i32]) -> Result<Vec<i32>> {
        let mut earlier = to_set(&[]);
        // SAFETY: both sets are valid.
        returned(unsafe { libc::pthread_sigmask(operation, &to_set(signals), &mut earlier) })?;
        Ok(from_set(&earlier))
    }

    /// The blocked signals that have arrived.
    pub fn held_back(self) -> Result<Vec<i32>> {
        // SAFETY: zero bytes are the empty set.
        unsafe { filled(|set| libc::sigpending(set)) }.map(|set| from_set(&set))
    }

    /// The signals that a program may use.
    pub fn valid(self) -> Result<Vec<i32>> {
        // SAFETY: zero bytes are the empty set.
        unsafe { filled(|set| libc::sigfillset(set)) }.map(|set| from_set(&set))
    }

    /// Waits for one of `signals`. Others interrupt it, and it fails with `EAGAIN` after `timeout`.
    pub fn wait_for_details(
        self,
        signals: &[i32],
        timeout: Option<Duration>,
    ) -> Result<SignalDetails> {
        let timeout = timeout.map(crate::clocks::timespec);
        let timeout = timeout.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
        // SAFETY: `siginfo_t` is plain data, and the timeout is optional.
        unsafe { filled(|details| libc::sigtimedwait(&to_set(signals), details, timeout)) }
            .map(SignalDetails::from)
    }

    /// Asks for `SIGALRM`, and gives the seconds that an earlier request had left.
    pub fn alarm(self, seconds: u32) -> u32 {
        // SAFETY: any integer is accepted.
        unsafe { libc::alarm(seconds) }
    }

    /// The delay and the interval of an `ITIMER_*` timer.
    pub fn timer(self, which: i32) -> Result<[Duration; 2]> {
        // SAFETY: the call fills in an `itimerval`, which is plain data.
        unsafe {
            filled(|old: &mut libc::itimerval| {
                libc::syscall(libc::SYS_getitimer, which, old) as i32
            })
        }
        .map(from_timer)
    }

    pub fn replace_timer(self, which: i32, times: [Duration; 2]) -> Result<[Duration; 2]> {
        let [it_value, it_interval] = times.map(to_timeval);
        let new = libc::itimerval { it_value, it_interval };
        // SAFETY: the call reads one `itimerval` and fills in another.
        unsafe {
            filled(|old: &mut libc::itimerval| {
                libc::syscall(libc::SYS_setitimer, which, &new, old) as i32
            })
        }
        .map(from_timer)
    }

    pub fn describe(self, signal: i32) -> Result<Vec<u8>> {
        if !(1..SIGNAL_LIMIT).contains(&signal) {
            return Err(Error::Os(libc::EINVAL));
        }
        // SAFETY: the result is null or a C string, and is copied at once.
        Ok(unsafe { copied(libc::strsignal(signal)) })
    }
}
