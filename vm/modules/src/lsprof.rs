//! `_lsprof`, the timer behind `cProfile`. It is a tool of `sys.monitoring`.

use std::cell::{Cell, RefCell};

use hashbrown::HashMap;
use taipan_builtins::struct_sequence;
use taipan_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef::new("_lsprof", "The native half of cProfile.")
    .classes(&[&PROFILER, &ENTRY, &SUBENTRY]);

static PROFILER: ClassDef = ClassDef::new("_lsprof.Profiler")
    .doc("Counts and times the calls of each function.")
    .payload::<Profiler>()
    .subclassable()
    .members(&[methods::MEMBERS]);

struct_sequence! {
    /// The calls of one function.
    static ENTRY = "_lsprof.profiler_entry" [code callcount reccallcount totaltime inlinetime calls];
    /// The calls of one function from another.
    static SUBENTRY = "_lsprof.profiler_subentry" [code callcount reccallcount totaltime inlinetime];
}

const TOOL: i32 = 2;
/// Each event, and the method that takes it.
const CALLBACKS: [(&str, &str); 9] = [
    ("PY_START", "_pystart_callback"),
    ("PY_RESUME", "_pystart_callback"),
    ("PY_THROW", "_pythrow_callback"),
    ("PY_RETURN", "_pyreturn_callback"),
    ("PY_YIELD", "_pyreturn_callback"),
    ("PY_UNWIND", "_pyreturn_callback"),
    ("CALL", "_ccall_callback"),
    ("C_RETURN", "_creturn_callback"),
    ("C_RAISE", "_creturn_callback"),
];

#[derive(Default)]
struct Totals {
    calls: u64,
    recursive_calls: u64,
    seconds: f64,
    own_seconds: f64,
    in_progress: u64,
}

impl Totals {
    fn add_call(&mut self, seconds: f64, own_seconds: f64) {
        self.in_progress = self.in_progress.saturating_sub(1);
        self.calls += 1;
        self.own_seconds += own_seconds;
        // The outermost call's time includes that of the others.
        if self.in_progress == 0 { self.seconds += seconds } else { self.recursive_calls += 1 }
    }

    fn row(&self, vm: &Vm, label: &Value) -> Vec<Value> {
        let counts = [self.calls, self.recursive_calls].map(|count| vm.new_int(count as i64));
        let times = [self.seconds, self.own_seconds].map(|seconds| vm.new_float(seconds));
        [label.clone()].into_iter().chain(counts).chain(times).collect()
    }
}

#[derive(Trace)]
struct Entry {
    /// A code object, or the description of a native function.
    label: Value,
    totals: Untraced<Totals>,
    callees: Untraced<HashMap<usize, Totals>>,
}

struct Call {
    entry: usize,
    start: f64,
    seconds_in_callees: f64,
}

#[derive(Default, Trace)]
struct Table {
    entries: Vec<Entry>,
    /// By the address of the code or of the native function's definition.
    indexes: Untraced<HashMap<u64, usize>>,
    stack: Untraced<Vec<Call>>,
}

impl Table {
    fn enter(&mut self, entry: usize, now: f64, counts_callees: bool) {
        self.entries[entry].totals.in_progress += 1;
        if let Some(caller) = self.stack.last().filter(|_| counts_callees) {
            self.entries[caller.entry].callees.entry(entry).or_default().in_progress += 1;
        }
        self.stack.push(Call { entry, start: now, seconds_in_callees: 0.0 });
    }

    fn leave(&mut self, now: f64) {
        let Some(call) = self.stack.pop() else { return };
        let seconds = now - call.start;
        let own_seconds = seconds - call.seconds_in_callees;
        self.entries[call.entry].totals.add_call(seconds, own_seconds);
        if let Some(caller) = self.stack.last_mut() {
            caller.seconds_in_callees += seconds;
            let totals = self.entries[caller.entry].callees.get_mut(&call.entry);
            totals.into_iter().for_each(|totals| totals.add_call(seconds, own_seconds));
        }
    }
}

#[derive(Payload, Default)]
#[payload(PROFILER)]
struct Profiler {
    table: RefCell<Table>,
    timer: Field,
    /// Seconds for each tick of a timer that returns ints, or else zero.
    unit: Cell<f64>,
    counts_callees: Cell<bool>,
    counts_natives: Cell<bool>,
    is_enabled: Cell<bool>,
    is_in_timer: Cell<bool>,
}

impl Profiler {
    fn now(&self, vm: &Vm) -> f64 {
        let Some(timer) = self.timer.get() else { return 0.0 };
        self.is_in_timer.set(true);
        let reading = vm.call(&timer, &[]).and_then(|reading| vm.to_float(&reading));
        self.is_in_timer.set(false);
        let unit = Some(self.unit.get()).filter(|unit| *unit > 0.0).unwrap_or(1.0);
        reading.map(|reading| reading * unit).unwrap_or_else(|raised| {
            let exception = vm.catch(raised);
            let message =
                format!("Exception ignored while calling _lsprof timer {}", vm.describe(&timer));
            vm.report_unraisable(exception, &message, None);
            0.0
        })
    }

    fn enter(&self, vm: &Vm, key: u64, label: impl FnOnce() -> Value) {
        let is_new = !self.table.borrow().indexes.contains_key(&key);
        let (label, now) = (is_new.then(label), self.now(vm));
        let table = &mut *self.table.borrow_mut();
        let entry = *table.indexes.entry(key).or_insert_with(|| {
            let (label, totals) = (label.unwrap_or_default(), Untraced::default());
            table.entries.push(Entry { label, totals, callees: Untraced::default() });
            table.entries.len() - 1
        });
        table.enter(entry, now, self.counts_callees.get());
    }

    fn leave(&self, vm: &Vm) {
        let now = self.now(vm);
        self.table.borrow_mut().leave(now);
    }

    fn native<'a>(&self, callable: &'a Value) -> Option<&'a NativeFunction> {
        let is_counted = [Builtin::BuiltinFunction, Builtin::MethodDescriptor];
        callable.downcast().filter(|_| {
            self.counts_natives.get() && is_counted.iter().any(|class| callable.is_exactly(*class))
        })
    }

    fn check_not_in_timer(&self, vm: &Vm, action: &str) -> PyResult<()> {
        if self.is_in_timer.get() {
            return Err(vm.runtime_error(format!("cannot {action} profiler in external timer")));
        }
        Ok(())
    }
}

/// Such as `<built-in method builtins.len>` or `<method 'append' of 'list' objects>`.
fn describe_native(vm: &Vm, function: &NativeFunction) -> Value {
    let name = function.definition.name;
    let method = function.receiver.as_ref().and_then(|receiver| vm.class_of(receiver).lookup(name));
    let module = function.receiver.as_ref().and_then(|it| it.payload::<Module>());
    let text = match (method, module.and_then(|module| module.namespace.get_name(Name::__name__))) {
        _ if function.receiver.is_none() => vm.describe(&function.to_value()),
        (_, Some(module)) => {
            format!(
                "<built-in method {}.{name}>",
                module.as_str().map(|it| it.to_string()).unwrap_or_default()
            )
        }
        (Some(method), None) => vm.describe(&method),
        (None, None) => format!("<built-in method {name}>"),
    };
    vm.new_str(&text).into()
}

/// Gives each event to the profiler's method, or with `None` takes them all away.
fn subscribe(vm: &Vm, profiler: Option<&Value>) -> PyResult<()> {
    let monitoring = vm.get_attr(&vm.import("sys")?, "monitoring")?;
    let (events, tool, mut wanted) = (vm.get_attr(&monitoring, "events")?, vm.value(TOOL)?, 0);
    let Some(profiler) = profiler else {
        return vm.call_method(&monitoring, "free_tool_id", &[tool]).map(drop);
    };
    vm.call_method(&monitoring, "use_tool_id", &[tool.clone(), vm.value("cProfile")?])?;
    for (event, method) in CALLBACKS {
        let (event, callback) = (vm.get_attr(&events, event)?, vm.get_attr(profiler, method)?);
        wanted |= event.as_small_int().unwrap_or(0);
        vm.call_method(&monitoring, "register_callback", &[tool.clone(), event, callback])?;
    }
    vm.call_method(&monitoring, "set_events", &[tool, vm.new_int(wanted)]).map(drop)
}

type This = Native<Profiler>;

#[natives("Profiler")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<This>> {
        vm.new_instance(class, Profiler::default())
    }

    #[method]
    fn __init__(
        vm: &Vm,
        profiler: &This,
        #[named]
        #[or_none]
        timer: Option<Value>,
        #[default(0.0)] timeunit: f64,
        #[default(true)] subcalls: bool,
        #[default(true)] builtins: bool,
    ) -> PyResult<()> {
        profiler.unit.set(if timer.is_some() { timeunit } else { 0.0 });
        profiler
            .timer
            .set(timer.map_or_else(|| vm.get_attr(&vm.import("time")?, "perf_counter"), Ok)?);
        profiler.counts_callees.set(subcalls);
        profiler.counts_natives.set(builtins);
        Ok(())
    }

    /// Start counting. `subcalls` keeps callers apart, and `builtins` counts native functions.
    #[method]
    fn enable(
        vm: &Vm,
        profiler: &This,
        #[named] subcalls: Option<bool>,
        builtins: Option<bool>,
    ) -> PyResult<()> {
        profiler.counts_callees.update(|old| subcalls.unwrap_or(old));
        profiler.counts_natives.update(|old| builtins.unwrap_or(old));
        subscribe(vm, Some(&profiler.to_value()))?;
        profiler.is_enabled.set(true);
        Ok(())
    }

    /// Stop counting, and end the calls in progress.
    #[method]
    fn disable(vm: &Vm, profiler: &This) -> PyResult<()> {
        profiler.check_not_in_timer(vm, "disable")?;
        if profiler.is_enabled.replace(false) {
            subscribe(vm, None)?;
        }
        while !profiler.table.borrow().stack.is_empty() {
            profiler.leave(vm);
        }
        Ok(())
    }

    /// Forget what has been counted.
    #[method]
    fn clear(vm: &Vm, profiler: &This) -> PyResult<()> {
        profiler.check_not_in_timer(vm, "clear").map(|()| drop(profiler.table.take()))
    }

    /// Return a `profiler_entry` for each function that has been called.
    #[method]
    fn getstats(vm: &Vm, profiler: &This) -> Vec<Value> {
        let entries = &profiler.table.borrow().entries;
        let rows = entries.iter().filter(|entry| entry.totals.calls > 0).map(|entry| {
            let callees = entry.callees.iter().map(|(index, totals)| {
                struct_sequence::new(vm, &SUBENTRY, &totals.row(vm, &entries[*index].label))
            });
            let callees = (callees.len() > 0).then(|| vm.new_list(callees.collect()).into());
            let mut row = entry.totals.row(vm, &entry.label);
            row.push(callees.unwrap_or_default());
            struct_sequence::new(vm, &ENTRY, &row)
        });
        rows.collect()
    }

    #[method]
    fn _pystart_callback(vm: &Vm, profiler: &This, code: &Value, _offset: &Value) {
        profiler.enter(vm, code.word().0, || code.clone());
    }

    #[method]
    fn _pythrow_callback(vm: &Vm, profiler: &This, code: &Value, offset: &Value, _error: &Value) {
        _pystart_callback(vm, profiler, code, offset);
    }

    #[method]
    fn _pyreturn_callback(
        vm: &Vm,
        profiler: &This,
        _code: &Value,
        _offset: &Value,
        _result: &Value,
    ) {
        profiler.leave(vm);
    }

    #[method]
    fn _ccall_callback(
        vm: &Vm,
        profiler: &This,
        _code: &Value,
        _offset: &Value,
        callable: &Value,
        _first: &Value,
    ) {
        if let Some(function) = profiler.native(callable) {
            let key = std::ptr::from_ref(function.definition).addr() as u64;
            profiler.enter(vm, key, || describe_native(vm, function));
        }
    }

    #[method]
    fn _creturn_callback(
        vm: &Vm,
        profiler: &This,
        _code: &Value,
        _offset: &Value,
        callable: &Value,
        _first: &Value,
    ) {
        profiler.native(callable).inspect(|_| profiler.leave(vm));
    }
}
