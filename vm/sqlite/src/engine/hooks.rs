//! The way from SQLite's callbacks to Python objects.
//!
//! SQLite is given the number of a slot, never an object. So the collector sees every callback, and
//! one that has been dropped cannot be reached.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;

use libsqlite3_sys as ffi;
use taipan_object::prelude::*;

use super::call::{TICK, Work, call_back, with_current};
use super::{Database, Reply, SqlValue, borrow_bytes, check, copy_text};
use crate::callbacks;

type Context = *mut ffi::sqlite3_context;
type Values = *mut *mut ffi::sqlite3_value;

#[derive(Clone, Copy)]
pub enum Hook {
    Authorizer,
    Progress { instructions: i32 },
    Trace,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FunctionKind {
    Scalar { is_deterministic: bool },
    Aggregate,
    Window,
}

/// Whoever owns the connection traces this.
#[derive(Default, Trace)]
pub struct Callbacks {
    authorizer: Field,
    progress: Field,
    trace: Field,
    /// Functions, collations, and the objects that sum up the groups in progress.
    slots: RefCell<Vec<Value>>,
    free_slots: Untraced<RefCell<Vec<usize>>>,
    groups: Cell<usize>,
    /// How many ticks there are between two calls of `progress`, or zero, and how many have passed.
    progress_period: Cell<u32>,
    progress_ticks: Cell<u32>,
}

impl Callbacks {
    /// Slots count from 1.
    fn hold(&self, value: Value) -> usize {
        let mut slots = self.slots.borrow_mut();
        let reused = self.free_slots.borrow_mut().pop().filter(|&slot| slot <= slots.len());
        match reused {
            Some(slot) => slots[slot - 1] = value,
            None => slots.push(value),
        }
        reused.unwrap_or(slots.len())
    }

    fn get(&self, slot: usize) -> Value {
        self.slots.borrow().get(slot - 1).cloned().unwrap_or_default()
    }

    fn take(&self, slot: usize) -> Value {
        self.free_slots.borrow_mut().push(slot);
        self.slots.borrow_mut().get_mut(slot - 1).map(std::mem::take).unwrap_or_default()
    }

    pub(super) fn has_groups(&self) -> bool {
        self.groups.get() > 0
    }

    pub(super) fn forget(&self) {
        self.clear_references();
    }
}

impl Database {
    /// Has SQLite report its progress and its commits.
    pub(super) fn watch(&self, vm: &Vm) -> PyResult<()> {
        // SAFETY: the handle is open, and the callbacks use their data only as a number.
        self.call(vm, Work::Brief, |raw, _| unsafe {
            let file = copy_text(ffi::sqlite3_db_filename(raw, c"main".as_ptr()));
            let is_on_disk = file.is_some_and(|file| !file.is_empty());
            ffi::sqlite3_commit_hook(
                raw,
                Some(commit),
                ptr::without_provenance_mut(is_on_disk.into()),
            );
            ffi::sqlite3_progress_handler(raw, TICK, Some(progress), ptr::null_mut());
            Ok(())
        })
    }

    pub fn set_hook(&self, vm: &Vm, hook: Hook, callable: Option<Value>) -> PyResult<()> {
        let (all, is_set, data) = (&self.callbacks, callable.is_some(), ptr::null_mut());
        // SAFETY: the handle is open, and the callbacks use no data.
        self.call(vm, Work::Brief, |raw, _| unsafe {
            match hook {
                Hook::Authorizer => {
                    all.authorizer.replace(callable);
                    check(raw, ffi::sqlite3_set_authorizer(raw, is_set.then_some(authorize), data))
                }
                Hook::Trace => {
                    all.trace.replace(callable);
                    let events = if is_set { ffi::SQLITE_TRACE_STMT } else { 0 };
                    check(raw, ffi::sqlite3_trace_v2(raw, events, is_set.then_some(trace), data))
                }
                Hook::Progress { instructions } => {
                    let wanted = if is_set { instructions.max(0).unsigned_abs() } else { 0 };
                    let period = wanted.div_ceil(TICK as u32);
                    let tick = wanted.checked_div(period).map_or(TICK, |tick| tick as c_int);
                    all.progress.replace(callable);
                    all.progress_period.set(period);
                    all.progress_ticks.set(0);
                    ffi::sqlite3_progress_handler(raw, tick, Some(progress), data);
                    Ok(())
                }
            }
        })
    }

    /// `None` removes the function.
    pub fn set_function(
        &self,
        vm: &Vm,
        (name, arity): (&CStr, i32),
        kind: FunctionKind,
        callable: Option<Value>,
    ) -> PyResult<()> {
        // SAFETY: the handle is open. SQLite releases the slot even if it fails.
        self.call(vm, Work::Other, |raw, call| unsafe {
            let (name, utf8, release) = (name.as_ptr(), ffi::SQLITE_UTF8, Some(release as _));
            let slot = callable.map(|callable| self.callbacks.hold(callable));
            let data = ptr::without_provenance_mut(slot.unwrap_or(0));
            let (step, finish) = (Some(step as _), Some(finish as _));
            call.expect_to_wait();
            let status = match kind {
                _ if slot.is_none() => ffi::sqlite3_create_function_v2(
                    raw, name, arity, utf8, data, None, None, None, None,
                ),
                FunctionKind::Scalar { is_deterministic } => {
                    let flags = utf8 | if is_deterministic { ffi::SQLITE_DETERMINISTIC } else { 0 };
                    let scalar = Some(scalar as _);
                    ffi::sqlite3_create_function_v2(
                        raw, name, arity, flags, data, scalar, None, None, release,
                    )
                }
                _ => {
                    let slides = kind == FunctionKind::Window;
                    let (value, inverse) =
                        (slides.then_some(value as _), slides.then_some(inverse as _));
                    ffi::sqlite3_create_window_function(
                        raw, name, arity, utf8, data, step, finish, value, inverse, release,
                    )
                }
            };
            check(raw, status)
        })
    }

    /// `None` removes the collation.
    pub fn set_collation(&self, vm: &Vm, name: &CStr, callable: Option<Value>) -> PyResult<()> {
        // SAFETY: the handle is open. Here SQLite releases the slot only if it succeeds.
        self.call(vm, Work::Other, |raw, call| unsafe {
            let slot = callable.map(|callable| self.callbacks.hold(callable));
            let data = ptr::without_provenance_mut(slot.unwrap_or(0));
            let (compare, on_release) = (slot.map(|_| compare as _), slot.map(|_| release as _));
            call.expect_to_wait();
            let status = ffi::sqlite3_create_collation_v2(
                raw,
                name.as_ptr(),
                ffi::SQLITE_UTF8,
                data,
                compare,
                on_release,
            );
            check(raw, status).inspect_err(|_| on_release.into_iter().for_each(|it| it(data)))
        })
    }
}

extern "C" fn release(slot: *mut c_void) {
    call_back(|_, call| drop(call.database.callbacks.take(slot.addr())));
}

/// A halt may have made a collation give wrong answers, so a stopped call must not commit.
extern "C" fn commit(is_on_disk: *mut c_void) -> c_int {
    let vetoes = with_current(|call| {
        if is_on_disk.addr() != 0 {
            call.step_aside();
        }
        call.is_stopped()
    });
    (vetoes == Some(true)).into()
}

extern "C" fn progress(_: *mut c_void) -> c_int {
    let goes_on = with_current(|call| {
        // The gate guards these counts, and the collector does not read them.
        let Callbacks { progress, progress_period, progress_ticks, .. } = &call.database.callbacks;
        progress_ticks.update(|ticks| ticks.wrapping_add(1));
        let is_due = progress_period.get() != 0 && progress_ticks.get() >= progress_period.get();
        let is_cancelled = || {
            progress_ticks.set(0);
            call_back(|vm, _| progress.get().is_some_and(|it| callbacks::cancels(vm, &it)))
        };
        call.tick() && !(is_due && is_cancelled() == Some(true))
    });
    (goes_on == Some(false)).into()
}

/// # Safety
/// Only SQLite calls it.
unsafe extern "C" fn authorize(
    _: *mut c_void,
    action: c_int,
    first: *const c_char,
    second: *const c_char,
    database: *const c_char,
    trigger: *const c_char,
) -> c_int {
    // SAFETY: each is null or a C string.
    let details = [first, second, database, trigger].map(|it| unsafe { copy_text(it) });
    let verdict = call_back(|vm, call| {
        Some(callbacks::authorize(vm, &call.database.callbacks.authorizer.get()?, action, details))
    });
    verdict.flatten().unwrap_or(ffi::SQLITE_DENY)
}

/// # Safety
/// Only SQLite calls it.
unsafe extern "C" fn trace(
    _: c_uint,
    _: *mut c_void,
    statement: *mut c_void,
    sql: *mut c_void,
) -> c_int {
    // SAFETY: this event comes with the statement and a C string. The expansion is ours to free.
    let (expanded, sql) = unsafe {
        let expanded = ffi::sqlite3_expanded_sql(statement.cast());
        let texts = (copy_text(expanded), copy_text(sql.cast()).unwrap_or_default());
        ffi::sqlite3_free(expanded.cast());
        texts
    };
    call_back(|vm, call| {
        call.database.callbacks.trace.get().inspect(|it| callbacks::trace(vm, it, expanded, sql));
    });
    0
}

/// # Safety
/// Only SQLite calls it.
unsafe extern "C" fn compare(
    slot: *mut c_void,
    left_len: c_int,
    left: *const c_void,
    right_len: c_int,
    right: *const c_void,
) -> c_int {
    // SAFETY: SQLite lends both for this call.
    let texts = [(left, left_len), (right, right_len)]
        .map(|(start, len)| unsafe { borrow_bytes(start.cast(), len as usize) });
    let order = call_back(|vm, call| {
        let collation = (!call.will_raise()).then(|| call.database.callbacks.get(slot.addr()))?;
        callbacks::compare(vm, &collation, texts).map_err(|raised| call.defer(vm, raised)).ok()
    });
    order.flatten().unwrap_or(0)
}

/// Gives `work` the object that the function was registered with.
///
/// # Safety
/// SQLite has passed `context` to a function that is still running.
unsafe fn answer(context: Context, work: impl FnOnce(&Vm, &Callbacks, &Value, &Reply)) {
    // SAFETY: by the contract.
    let (slot, reply) = unsafe { (ffi::sqlite3_user_data(context).addr(), Reply::new(context)) };
    let answered = call_back(|vm, call| {
        let all = &call.database.callbacks;
        work(vm, all, &all.get(slot), &reply);
    });
    answered.unwrap_or_else(|| reply.fail("Python code cannot run now"));
}

/// As [`answer`], but gives `work` the class and its instance for this group, made at first use.
///
/// # Safety
/// As for [`answer`].
unsafe fn answer_for_group(context: Context, work: impl FnOnce(&Vm, [&Value; 2], &Reply)) {
    // SAFETY: by the contract. The group's memory starts as zeros, and lasts until `finish`.
    unsafe {
        let slot = ffi::sqlite3_aggregate_context(context, size_of::<usize>() as c_int);
        answer(context, |vm, all, class, reply| {
            let Some(slot) = slot.cast::<usize>().as_mut() else { return reply.fail_for_memory() };
            if *slot == 0 {
                let Some(instance) = callbacks::start_group(vm, class, reply) else { return };
                all.groups.update(|count| count + 1);
                *slot = all.hold(instance);
            }
            work(vm, [class, &all.get(*slot)], reply);
        });
    }
}

/// # Safety
/// Only SQLite calls it.
unsafe extern "C" fn scalar(context: Context, count: c_int, values: Values) {
    // SAFETY: SQLite passes these for this call.
    unsafe {
        let arguments = SqlValue::arguments(count, values);
        answer(context, |vm, _, function, reply| callbacks::call(vm, function, arguments, reply));
    }
}

/// # Safety
/// Only SQLite calls it.
unsafe extern "C" fn step(context: Context, count: c_int, values: Values) {
    // SAFETY: SQLite passes these for this call.
    unsafe {
        let row = SqlValue::arguments(count, values);
        answer_for_group(context, |vm, group, reply| {
            callbacks::feed(vm, group, "step", row, reply)
        });
    }
}

/// # Safety
/// Only SQLite calls it.
unsafe extern "C" fn inverse(context: Context, count: c_int, values: Values) {
    // SAFETY: SQLite passes these for this call.
    unsafe {
        let row = SqlValue::arguments(count, values);
        answer_for_group(context, |vm, group, reply| {
            callbacks::feed(vm, group, "inverse", row, reply)
        });
    }
}

/// # Safety
/// Only SQLite calls it.
unsafe extern "C" fn value(context: Context) {
    // SAFETY: SQLite passes it for this call.
    unsafe {
        answer_for_group(context, |vm, group, reply| callbacks::sum_up(vm, group, "value", reply))
    }
}

/// # Safety
/// Only SQLite calls it.
unsafe extern "C" fn finish(context: Context) {
    // SAFETY: SQLite passes it for this call. A group that had no row has no memory.
    unsafe {
        let slot = ffi::sqlite3_aggregate_context(context, 0).cast::<usize>().as_ref();
        let Some(&slot) = slot.filter(|&&slot| slot != 0) else { return };
        answer(context, |vm, all, class, reply| {
            all.groups.update(|count| count - 1);
            callbacks::sum_up(vm, [class, &all.take(slot)], "finalize", reply);
        });
    }
}
