//! Calls from SQLite back to its user: SQL functions, collations and hooks.
//!
//! SQLite holds only a number for each. All go to the listener of the call that is in progress.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_uint};
use std::ptr::{self, NonNull};

use super::library::{Answer, Call, Raw, TRANSIENT, api};
use super::{Connection, Datum, Outcome, UTF8, copy_bytes, copy_text};

pub struct Callback {
    /// The number under which it was registered.
    pub id: usize,
    /// `call`, or a method of an aggregate: `step`, `inverse`, `value` or `finalize`.
    pub method: &'static str,
    /// Tells apart the groups that an aggregate is working on. 0 for one that had no rows.
    pub group: usize,
    pub arguments: Vec<Datum>,
}

/// An error is the message that the statement fails with.
type Listener<'a> = dyn Fn(Callback) -> Result<Datum, String> + 'a;

thread_local! {
    /// Invariant: set only while [`with_listener`] borrows what it points to.
    static LISTENER: Cell<Option<NonNull<Listener<'static>>>> = const { Cell::new(None) };
}

pub fn with_listener<T>(listener: &Listener<'_>, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<NonNull<Listener<'static>>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            LISTENER.set(self.0);
        }
    }
    // SAFETY: only the lifetime changes, and the pointer is taken back before that ends.
    let listener = unsafe { std::mem::transmute::<&Listener<'_>, &Listener<'static>>(listener) };
    let _restore = Restore(LISTENER.replace(Some(listener.into())));
    work()
}

fn tell(id: Raw, method: &'static str, group: Raw, arguments: Vec<Datum>) -> Result<Datum, String> {
    let listener = LISTENER.get().ok_or("the statement was dropped")?;
    // SAFETY: by the invariant.
    unsafe { listener.as_ref()(Callback { id: id.addr(), method, group: group.addr(), arguments }) }
}

fn ask(id: Raw, arguments: Vec<Datum>, on_failure: c_int) -> c_int {
    match tell(id, "call", ptr::null_mut(), arguments) {
        Ok(Datum::Integer(answer)) => answer as c_int,
        _ => on_failure,
    }
}

const METHODS: [&str; 5] = ["call", "step", "inverse", "value", "finalize"];

/// # Safety
/// Only SQLite calls this and the functions after it, with what `sqlite3.h` says that it passes.
unsafe extern "C" fn call<const METHOD: usize>(context: Raw, count: c_int, values: *const Raw) {
    let (api, method) = (api(), METHODS[METHOD]);
    // SAFETY: the context and the values last for the call, and SQLite copies the result.
    unsafe {
        let group = match method {
            "call" => ptr::null_mut(),
            _ => (api.aggregate_context)(context, c_int::from(method != "finalize")),
        };
        let arguments = (0..count as usize).map(|it| Datum::copy_of(*values.add(it))).collect();
        match tell((api.user_data)(context), method, group, arguments) {
            Err(message) => (api.result_error)(context, message.as_ptr(), message.len() as c_int),
            Ok(_) if matches!(method, "step" | "inverse") => {}
            Ok(Datum::Null) => (api.result_null)(context),
            Ok(Datum::Integer(number)) => (api.result_int64)(context, number),
            Ok(Datum::Real(number)) => (api.result_double)(context, number),
            Ok(Datum::Text(it)) => {
                (api.result_text64)(context, it.as_ptr(), it.len() as u64, TRANSIENT, UTF8)
            }
            Ok(Datum::Blob(it)) => {
                (api.result_blob64)(context, it.as_ptr(), it.len() as u64, TRANSIENT)
            }
        }
    }
}

/// # Safety
/// As for [`call`].
unsafe extern "C" fn answer<const METHOD: usize>(context: Raw) {
    // SAFETY: with a count of none, no value is read.
    unsafe { call::<METHOD>(context, 0, ptr::null()) }
}

/// # Safety
/// As for [`call`].
unsafe extern "C" fn compare(
    id: Raw,
    len: c_int,
    text: *const u8,
    other_len: c_int,
    other: *const u8,
) -> c_int {
    // SAFETY: each text has its length.
    let texts = unsafe { [copy_bytes(text, len), copy_bytes(other, other_len)] };
    ask(id, texts.map(Datum::Text).into(), 0)
}

extern "C" fn busy(id: Raw, attempts: c_int) -> c_int {
    ask(id, vec![Datum::Integer(attempts.into())], 0)
}

extern "C" fn progress(id: Raw) -> c_int {
    ask(id, Vec::new(), 1)
}

/// # Safety
/// `text` is null or a C string.
unsafe fn text_datum(text: *const c_char) -> Datum {
    // SAFETY: by the contract.
    unsafe { copy_text(text) }.map_or(Datum::Null, |text| Datum::Text(text.into()))
}

/// # Safety
/// As for [`call`].
unsafe extern "C" fn trace(_event: c_uint, id: Raw, statement: Raw, plain_sql: Raw) -> c_int {
    // SAFETY: the statement is live, and the expanded text is copied before it is freed.
    let sql = unsafe {
        let expanded = (api().expanded_sql)(statement);
        let sql = text_datum(if expanded.is_null() { plain_sql.cast() } else { expanded });
        (api().free)(expanded.cast());
        sql
    };
    ask(id, vec![sql], 0)
}

/// # Safety
/// As for [`call`].
unsafe extern "C" fn authorize(
    id: Raw,
    action: c_int,
    subject: *const c_char,
    detail: *const c_char,
    database: *const c_char,
    trigger: *const c_char,
) -> c_int {
    const DENY: c_int = 1;
    // SAFETY: each is null or a C string.
    let texts = [subject, detail, database, trigger].map(|text| unsafe { text_datum(text) });
    ask(id, [Datum::Integer(action.into())].into_iter().chain(texts).collect(), DENY)
}

impl Connection {
    /// Gives the number `id` to a function, a collation or a hook, or with 0 removes that. `count` is
    /// that of a function's arguments, or of the instructions between calls of the progress hook.
    pub fn register(&self, kind: &str, name: &CStr, count: i32, id: usize) -> Outcome<()> {
        const DETERMINISTIC: c_int = 0x800;
        const TRACE_STATEMENTS: c_uint = 1;
        let (api, raw, name, is_set) = (api(), self.0, name.as_ptr(), id != 0);
        let (id, utf8) = (ptr::without_provenance_mut(id), c_int::from(UTF8));
        let [function, step, inverse]: [Call; 3] =
            [call::<0>, call::<1>, call::<2>].map(|it| is_set.then_some(it));
        let [value, finalize]: [Answer; 2] =
            [answer::<3>, answer::<4>].map(|it| is_set.then_some(it));
        // SAFETY: by the connection's invariant; nothing is read through `id`.
        self.check(unsafe {
            match kind {
                "function" | "deterministic function" => {
                    let flags = utf8 | if kind == "function" { 0 } else { DETERMINISTIC };
                    (api.create_function_v2)(
                        raw, name, count, flags, id, function, None, None, None,
                    )
                }
                "aggregate" => {
                    (api.create_function_v2)(raw, name, count, utf8, id, None, step, finalize, None)
                }
                "window" => (api.create_window_function)(
                    raw, name, count, utf8, id, step, finalize, value, inverse, None,
                ),
                "collation" => {
                    (api.create_collation)(raw, name, utf8, id, is_set.then_some(compare))
                }
                "busy" => (api.busy_handler)(raw, is_set.then_some(busy), id),
                "trace" => (api.trace_v2)(raw, TRACE_STATEMENTS, is_set.then_some(trace), id),
                "authorizer" => (api.set_authorizer)(raw, is_set.then_some(authorize), id),
                "progress" => {
                    (api.progress_handler)(raw, count, is_set.then_some(progress), id);
                    super::OK
                }
                _ => super::MISUSE,
            }
        })
    }
}
