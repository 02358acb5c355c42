//! The exceptions, and the mappings that show a context's flags and traps.

use std::cell::Cell;
use std::rc::{Rc, Weak};

use taipan_object::prelude::*;

use crate::arithmetic::Conditions;

macro_rules! exceptions {
    ($($definition:ident $name:literal ($($base:expr),*) $doc:literal;)*) => {
        $(static $definition: ClassDef = ClassDef::new(concat!("decimal.", $name))
            .doc($doc)
            .bases(&[$($base.id()),*])
            .subclassable();)*

        pub(super) static EXCEPTIONS: &[&ClassDef] = &[$(&$definition),*];
    };
}

exceptions! {
    BASE "DecimalException" (Builtin::ArithmeticError) "The base of the decimal signals.";
    CLAMPED "Clamped" (BASE) "An exponent was changed to fit the context.";
    ROUNDED "Rounded" (BASE) "Digits were dropped, if only zeros.";
    INEXACT "Inexact" (BASE) "Digits other than zero were dropped.";
    SUBNORMAL "Subnormal" (BASE) "The result's adjusted exponent is below Emin.";
    UNDERFLOW "Underflow" (INEXACT, ROUNDED, SUBNORMAL) "The result is subnormal and inexact.";
    OVERFLOW "Overflow" (INEXACT, ROUNDED) "The result's adjusted exponent is above Emax.";
    DIVISION_BY_ZERO "DivisionByZero" (BASE, Builtin::ZeroDivisionError)
        "A finite number other than zero was divided by zero.";
    FLOAT_OPERATION "FloatOperation" (BASE, Builtin::TypeError) "A float was mixed with Decimals.";
    INVALID_OPERATION "InvalidOperation" (BASE) "The operation has no meaningful result.";
    CONVERSION_SYNTAX "ConversionSyntax" (INVALID_OPERATION) "The string is not a number.";
    DIVISION_IMPOSSIBLE "DivisionImpossible" (INVALID_OPERATION)
        "The whole quotient has more digits than the precision.";
    DIVISION_UNDEFINED "DivisionUndefined" (INVALID_OPERATION, Builtin::ZeroDivisionError)
        "Zero was divided by zero.";
    INVALID_CONTEXT "InvalidContext" (INVALID_OPERATION) "The context cannot be used.";
}

type Table = [(&'static ClassDef, Conditions)];

/// Of several that are trapped at once, the first is raised.
static SIGNALS: &Table = &[
    (&INVALID_OPERATION, Conditions::ANY_INVALID),
    (&FLOAT_OPERATION, Conditions::FLOAT_OPERATION),
    (&DIVISION_BY_ZERO, Conditions::DIVISION_BY_ZERO),
    (&OVERFLOW, Conditions::OVERFLOW),
    (&UNDERFLOW, Conditions::UNDERFLOW),
    (&SUBNORMAL, Conditions::SUBNORMAL),
    (&INEXACT, Conditions::INEXACT),
    (&ROUNDED, Conditions::ROUNDED),
    (&CLAMPED, Conditions::CLAMPED),
];

static INVALID_CONDITIONS: &Table = &[
    (&INVALID_OPERATION, Conditions::INVALID_OPERATION),
    (&CONVERSION_SYNTAX, Conditions::CONVERSION_SYNTAX),
    (&DIVISION_IMPOSSIBLE, Conditions::DIVISION_IMPOSSIBLE),
    (&DIVISION_UNDEFINED, Conditions::DIVISION_UNDEFINED),
];

/// In the order of a context's `repr`, where a signal stands at the first of its conditions.
static SHOWN: &Table = &[
    (&CLAMPED, Conditions::CLAMPED),
    (&INVALID_OPERATION, Conditions::CONVERSION_SYNTAX),
    (&DIVISION_BY_ZERO, Conditions::DIVISION_BY_ZERO),
    (&INVALID_OPERATION, Conditions::DIVISION_IMPOSSIBLE),
    (&INVALID_OPERATION, Conditions::DIVISION_UNDEFINED),
    (&INEXACT, Conditions::INEXACT),
    (&INVALID_OPERATION, Conditions::INVALID_OPERATION),
    (&FLOAT_OPERATION, Conditions::FLOAT_OPERATION),
    (&OVERFLOW, Conditions::OVERFLOW),
    (&ROUNDED, Conditions::ROUNDED),
    (&SUBNORMAL, Conditions::SUBNORMAL),
    (&UNDERFLOW, Conditions::UNDERFLOW),
];

fn classes_in(vm: &Vm, table: &Table, set: Conditions) -> Vec<Value> {
    table.iter().filter(|it| set.has(it.1)).map(|it| vm.class(it.0).to_value()).collect()
}

pub(super) fn to_list(vm: &Vm, set: Conditions) -> Vec<Value> {
    classes_in(vm, SIGNALS, set)
}

pub(super) fn names(set: Conditions) -> String {
    let mut names = Vec::new();
    for name in SHOWN.iter().filter(|it| set.has(it.1)).map(|it| it.0.short_name()) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names.join(", ")
}

/// The exception's argument lists every condition that was trapped.
#[cold]
pub(super) fn raise(vm: &Vm, trapped: Conditions) -> Raised {
    let class = SIGNALS.iter().find(|it| trapped.has(it.1)).map_or(&BASE, |it| it.0);
    let mut conditions = classes_in(vm, INVALID_CONDITIONS, trapped);
    conditions.extend(to_list(vm, trapped.without(Conditions::ANY_INVALID)));
    vm.raise_with(class, &[vm.new_list(conditions).into()])
}

fn signal_of(vm: &Vm, key: &Value) -> PyResult<Conditions> {
    let found = SIGNALS.iter().find(|it| key.is_object(vm.class(it.0)));
    found.map(|it| it.1).ok_or_else(|| {
        vm.raise(
            Builtin::KeyError,
            "valid values for signals are:\n  [InvalidOperation, FloatOperation, DivisionByZero,\n   \
             Overflow, Underflow, Subnormal, Inexact, Rounded,\n   Clamped]",
        )
    })
}

pub(super) fn from_list(vm: &Vm, signals: &List) -> PyResult<Conditions> {
    signals.iter().try_fold(Conditions::NONE, |set, key| Ok(set | signal_of(vm, &key)?))
}

/// `None` unless the dict has each signal as a key, and no other.
fn from_dict(vm: &Vm, dict: &Dict) -> PyResult<Option<Conditions>> {
    let mut set = Conditions::NONE;
    for &(class, signal) in SIGNALS {
        let Some(value) = dict.get(vm, &vm.class(class).to_value())? else { return Ok(None) };
        set |= signal.when(vm.is_true(&value)?);
    }
    Ok((dict.len() == SIGNALS.len()).then_some(set))
}

pub(super) fn from_mapping(vm: &Vm, mapping: &Value) -> PyResult<Conditions> {
    if let Some(view) = mapping.payload::<SignalView>() {
        return view.signals(vm);
    }
    let dict = mapping.downcast().ok_or_else(|| vm.type_error("argument must be a signal dict"))?;
    from_dict(vm, dict)?.ok_or_else(|| vm.raise(Builtin::KeyError, "invalid signal dict"))
}

/// A context's flags and traps, which its mappings point to.
#[derive(Clone, Default)]
pub(super) struct Signals {
    pub flags: Cell<Conditions>,
    pub traps: Cell<Conditions>,
}

pub(super) type Selector = fn(&Signals) -> &Cell<Conditions>;

static MIXIN: ClassDef = ClassDef::new("decimal.SignalDictMixin")
    .payload::<SignalView>()
    .subclassable()
    .members(&[methods::MEMBERS, comparisons::MEMBERS]);

/// Invalid if Python code made it, or its context is gone.
#[derive(Payload)]
#[payload(MIXIN)]
struct SignalView(Untraced<Option<(Weak<Signals>, Selector)>>);

type This = Native<SignalView>;

impl SignalView {
    fn with_cell<T>(&self, vm: &Vm, work: impl FnOnce(&Cell<Conditions>) -> T) -> PyResult<T> {
        let result = self.0.as_ref().and_then(|(it, select)| Some(work(select(&*it.upgrade()?))));
        result.ok_or_else(|| vm.value_error("invalid signal dict"))
    }

    /// Any of the invalid conditions stands for them all.
    fn signals(&self, vm: &Vm) -> PyResult<Conditions> {
        let set = self.with_cell(vm, Cell::get)?;
        Ok(set | Conditions::ANY_INVALID.when(set.has(Conditions::ANY_INVALID)))
    }
}

/// The mixin, with the methods of a `MutableMapping`.
#[derive(Default)]
struct MappingClass(Field<Ref<Class>>);

pub(super) fn new_view(vm: &Vm, signals: &Rc<Signals>, select: Selector) -> PyResult {
    let MappingClass(kept) = vm.state();
    if kept.is_empty() {
        let mapping = vm.import_from("collections.abc", "MutableMapping")?;
        let (metaclass, namespace) = (vm.class_of(&mapping), vm.new_dict());
        namespace.set_name("__module__", vm.value("abc")?);
        let bases = vm.value((vm.class(&MIXIN), mapping))?;
        let class =
            vm.call(metaclass.as_value(), &[vm.value("SignalDict")?, bases, namespace.into()])?;
        kept.replace(class.into_ref().ok());
    }
    let class = kept.get().unwrap_or_else(|| vm.class(&MIXIN).to_ref());
    vm.value(vm.new_instance(&class, SignalView(Untraced(Some((Rc::downgrade(signals), select))))))
}

taipan_builtins::comparisons!(&This, compare; __eq__ Equal, __ne__ NotEqual);

fn compare(vm: &Vm, this: &This, comparison: Comparison, other: &Value) -> PyResult {
    let signals = this.signals(vm)?;
    let others = match (other.payload::<SignalView>(), other.downcast()) {
        (Some(view), _) => view.signals(vm)?,
        (_, Some(dict)) if let Some(others) = from_dict(vm, dict)? => others,
        _ => return Ok(Value::NOT_IMPLEMENTED),
    };
    Ok(((signals == others) == (comparison == Comparison::Equal)).into())
}

#[natives("SignalDictMixin")]
mod methods {
    #[constant(name = "__hash__")]
    const UNHASHABLE: () = ();

    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<This>> {
        vm.new_instance(class, SignalView(Untraced(None)))
    }

    #[method]
    fn __len__(vm: &Vm, this: &This) -> PyResult<usize> {
        this.signals(vm).map(|_| SIGNALS.len())
    }

    #[method]
    fn __iter__(vm: &Vm, this: &This) -> PyResult {
        this.signals(vm)?;
        vm.iterate(vm.new_tuple_from(SIGNALS.iter().map(|it| vm.class(it.0).to_value())).as_value())
    }

    #[method]
    fn __getitem__(vm: &Vm, this: &This, key: &Value) -> PyResult<bool> {
        Ok(this.signals(vm)?.has(signal_of(vm, key)?))
    }

    #[method]
    fn __setitem__(vm: &Vm, this: &This, key: &Value, value: bool) -> PyResult<()> {
        let signal = signal_of(vm, key)?;
        this.with_cell(vm, |cell| cell.update(|set| set.without(signal) | signal.when(value)))
    }

    #[method]
    fn __delitem__(vm: &Vm, _this: &This, _key: &Value) -> PyResult<()> {
        Err(vm.value_error("signal keys cannot be deleted"))
    }

    /// Return a plain dict with the same items.
    #[method]
    fn copy(vm: &Vm, this: &This) -> PyResult<Ref<Dict>> {
        let (set, dict) = (this.signals(vm)?, vm.new_dict());
        for &(class, signal) in SIGNALS {
            dict.set(vm, &vm.class(class).to_value(), set.has(signal).into())?;
        }
        Ok(dict)
    }

    #[method]
    fn __repr__(vm: &Vm, this: &This) -> PyResult<String> {
        let set = this.signals(vm)?;
        let items = SIGNALS.iter().map(|&(class, signal)| {
            format!("<class '{}'>:{}", class.name, if set.has(signal) { "True" } else { "False" })
        });
        Ok(format!("{{{}}}", Vec::from_iter(items).join(", ")))
    }
}
