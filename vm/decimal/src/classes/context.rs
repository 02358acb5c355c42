//! `Context`: its settings and signals. Its arithmetic is in `operations`.

use std::cell::Cell;
use std::ops::RangeInclusive;
use std::rc::Rc;

use taipan_object::prelude::*;

use super::decimal::{DECIMAL, from_compact};
use super::signals::{self, Selector, Signals};
use super::{current, finished, operations};
use crate::arithmetic::{
    Calculator, Compact, Conditions, MAX_EMAX, MAX_PRECISION, Outcome, Rounding, Settings,
};

pub(super) static CONTEXT: ClassDef = ClassDef::new("decimal.Context")
    .doc("The precision, rounding and limits of arithmetic, with its flags and traps.")
    .payload::<Context>()
    .subclassable()
    .members(&[
        methods::MEMBERS,
        operations::on_context::MEMBERS,
        operations::irregular_on_context::MEMBERS,
    ]);

/// In the order of [`Rounding`].
pub(super) const ROUNDINGS: [(&str, Rounding); 8] = [
    ("ROUND_UP", Rounding::Up),
    ("ROUND_DOWN", Rounding::Down),
    ("ROUND_CEILING", Rounding::Ceiling),
    ("ROUND_FLOOR", Rounding::Floor),
    ("ROUND_HALF_UP", Rounding::HalfUp),
    ("ROUND_HALF_DOWN", Rounding::HalfDown),
    ("ROUND_HALF_EVEN", Rounding::HalfEven),
    ("ROUND_05UP", Rounding::ZeroFiveUp),
];

pub(super) fn to_rounding(vm: &Vm, name: &Value) -> PyResult<Rounding> {
    let name = name.as_str().map(|name| name.as_bytes());
    let found = ROUNDINGS.iter().find(|it| Some(it.0.as_bytes()) == name);
    found.map(|it| it.1).ok_or_else(|| {
        vm.type_error(
            "valid values for rounding are:\n  [ROUND_CEILING, ROUND_FLOOR, ROUND_UP, ROUND_DOWN,\n   \
             ROUND_HALF_UP, ROUND_HALF_DOWN, ROUND_HALF_EVEN,\n   ROUND_05UP]",
        )
    })
}

#[derive(Payload)]
#[payload(CONTEXT)]
pub(super) struct Context {
    pub settings: Cell<Settings>,
    pub signals: Untraced<Rc<Signals>>,
    /// The mappings of the flags and the traps, made at first use.
    views: [Field; 2],
}

type This = Native<Context>;

impl Context {
    pub fn new(settings: Settings, traps: Conditions) -> Context {
        let signals = Rc::new(Signals { traps: traps.into(), ..Signals::default() });
        Context { settings: settings.into(), signals: Untraced(signals), views: Default::default() }
    }

    pub fn without_flags(&self) -> Context {
        Context::new(self.settings.get(), self.signals.traps.get())
    }

    pub fn duplicate(&self, vm: &Vm) -> Ref<This> {
        let copy = self.without_flags();
        copy.signals.flags.set(self.signals.flags.get());
        vm.new_native(copy)
    }

    /// Sets the flags, and raises if any of the conditions is trapped.
    #[inline(always)]
    pub fn signal(&self, vm: &Vm, status: Conditions) -> PyResult<()> {
        self.signals.flags.update(|flags| flags | status);
        match status & self.signals.traps.get() {
            Conditions::NONE => Ok(()),
            trapped => Err(signals::raise(vm, trapped)),
        }
    }

    /// Does some arithmetic, and signals its conditions.
    #[inline(always)]
    pub fn calculate<T>(
        &self,
        vm: &Vm,
        work: impl FnOnce(&mut Calculator<'_>) -> Outcome<T>,
    ) -> PyResult<T> {
        let mut calculator = Calculator::new(vm, self.settings.get());
        let result = finished(vm, work(&mut calculator))?;
        self.signal(vm, calculator.status)?;
        Ok(result)
    }

    /// Signals the conditions of an operation on ordinary amounts, and makes its result.
    #[inline(always)]
    pub fn deliver(&self, vm: &Vm, (result, status): (Compact, Conditions)) -> PyResult {
        self.signal(vm, status)?;
        from_compact(vm, vm.class(&DECIMAL), result)
    }

    /// Takes the optional arguments of the constructor, in their order.
    pub fn configure(this: &This, vm: &Vm, arguments: [Option<&Value>; 8]) -> PyResult<()> {
        use methods::{set_capitals, set_clamp, set_emax, set_emin, set_prec, set_rounding};
        let [settings @ .., flags, traps] = arguments;
        let setters = [set_prec, set_rounding, set_emin, set_emax, set_capitals, set_clamp];
        for (set, value) in setters.into_iter().zip(settings) {
            value.map_or(Ok(()), |value| set(vm, this, value))?;
        }
        for (cell, value) in [(&this.signals.traps, traps), (&this.signals.flags, flags)] {
            let Some(value) = value else { continue };
            cell.set(match value.downcast() {
                Some(list) => signals::from_list(vm, list)?,
                None => signals::from_mapping(vm, value)?,
            });
        }
        Ok(())
    }

    fn view(&self, vm: &Vm, index: usize, select: Selector) -> PyResult {
        if self.views[index].is_empty() {
            self.views[index].set(signals::new_view(vm, &self.signals, select)?);
        }
        Ok(self.views[index].get_or_none())
    }

    fn set_number(
        &self,
        vm: &Vm,
        value: &Value,
        (range, complaint): (RangeInclusive<i64>, &str),
        set: fn(&mut Settings, i64),
    ) -> PyResult<()> {
        value.as_int().ok_or_else(|| vm.type_error("an integer is required"))?;
        let number = vm.to_integer(value, "C ssize_t")?;
        if !range.contains(&number) {
            return Err(vm.value_error(complaint));
        }
        let mut settings = self.settings.get();
        set(&mut settings, number);
        self.settings.set(settings);
        Ok(())
    }
}

#[natives("Context")]
mod methods {
    #[new(parameters = "prec=None, rounding=None, Emin=None, Emax=None, capitals=None, \
                        clamp=None, flags=None, traps=None")]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<This>> {
        let template = current::default_template(vm);
        let context = template.without_flags();
        context.signals.flags.set(template.signals.flags.get());
        vm.new_instance(class, context)
    }

    #[method]
    fn __init__(
        vm: &Vm,
        this: &This,
        #[named]
        #[or_none]
        prec: Option<&Value>,
        #[or_none] rounding: Option<&Value>,
        #[or_none] Emin: Option<&Value>,
        #[or_none] Emax: Option<&Value>,
        #[or_none] capitals: Option<&Value>,
        #[or_none] clamp: Option<&Value>,
        #[or_none] flags: Option<&Value>,
        #[or_none] traps: Option<&Value>,
    ) -> PyResult<()> {
        Context::configure(this, vm, [prec, rounding, Emin, Emax, capitals, clamp, flags, traps])
    }

    #[method]
    fn __delattr__(vm: &Vm, _this: &This, _name: &Value) -> PyResult<()> {
        Err(vm.raise(Builtin::AttributeError, "context attributes cannot be deleted"))
    }

    /// The most digits that a result may have.
    #[getter]
    fn prec(this: &This) -> i64 {
        this.settings.get().precision
    }

    #[setter]
    pub fn set_prec(vm: &Vm, this: &This, value: &Value) -> PyResult<()> {
        let valid = (1..=MAX_PRECISION, "valid range for prec is [1, MAX_PREC]");
        this.set_number(vm, value, valid, |settings, it| settings.precision = it)
    }

    /// The least adjusted exponent of a normal number.
    #[getter(name = "Emin")]
    fn emin(this: &This) -> i64 {
        this.settings.get().emin
    }

    #[setter(name = "Emin")]
    pub fn set_emin(vm: &Vm, this: &This, value: &Value) -> PyResult<()> {
        let valid = (-MAX_EMAX..=0, "valid range for Emin is [MIN_EMIN, 0]");
        this.set_number(vm, value, valid, |settings, it| settings.emin = it)
    }

    /// The greatest adjusted exponent.
    #[getter(name = "Emax")]
    fn emax(this: &This) -> i64 {
        this.settings.get().emax
    }

    #[setter(name = "Emax")]
    pub fn set_emax(vm: &Vm, this: &This, value: &Value) -> PyResult<()> {
        let valid = (0..=MAX_EMAX, "valid range for Emax is [0, MAX_EMAX]");
        this.set_number(vm, value, valid, |settings, it| settings.emax = it)
    }

    /// 1 if exponents are written with `E`, and 0 for `e`.
    #[getter]
    fn capitals(this: &This) -> u8 {
        this.settings.get().capitals.into()
    }

    #[setter]
    pub fn set_capitals(vm: &Vm, this: &This, value: &Value) -> PyResult<()> {
        let valid = (0..=1, "valid values for capitals are 0 or 1");
        this.set_number(vm, value, valid, |settings, it| settings.capitals = it == 1)
    }

    /// 1 if no exponent may be above `Etop()`.
    #[getter]
    fn clamp(this: &This) -> u8 {
        this.settings.get().clamp.into()
    }

    #[setter]
    pub fn set_clamp(vm: &Vm, this: &This, value: &Value) -> PyResult<()> {
        let valid = (0..=1, "valid values for clamp are 0 or 1");
        this.set_number(vm, value, valid, |settings, it| settings.clamp = it == 1)
    }

    /// One of the `ROUND_*` constants.
    #[getter]
    fn rounding(vm: &Vm, this: &This) -> Ref<Str> {
        vm.intern(ROUNDINGS[this.settings.get().rounding as usize].0)
    }

    #[setter]
    pub fn set_rounding(vm: &Vm, this: &This, value: &Value) -> PyResult<()> {
        let rounding = to_rounding(vm, value)?;
        this.settings.update(|settings| settings.with_rounding(rounding));
        Ok(())
    }

    /// Maps each signal to whether it has occurred.
    #[getter]
    fn flags(vm: &Vm, this: &This) -> PyResult {
        this.view(vm, 0, |signals| &signals.flags)
    }

    #[setter]
    fn set_flags(vm: &Vm, this: &This, value: &Value) -> PyResult<()> {
        signals::from_mapping(vm, value).map(|set| this.signals.flags.set(set))
    }

    /// Maps each signal to whether it raises an exception.
    #[getter]
    fn traps(vm: &Vm, this: &This) -> PyResult {
        this.view(vm, 1, |signals| &signals.traps)
    }

    #[setter]
    fn set_traps(vm: &Vm, this: &This, value: &Value) -> PyResult<()> {
        signals::from_mapping(vm, value).map(|set| this.signals.traps.set(set))
    }

    /// Set every flag to False.
    #[method]
    fn clear_flags(this: &This) {
        this.signals.flags.set(Conditions::NONE);
    }

    /// Set every trap to False.
    #[method]
    fn clear_traps(this: &This) {
        this.signals.traps.set(Conditions::NONE);
    }

    /// Return the least exponent of a subnormal number, `Emin - prec + 1`.
    #[method]
    fn Etiny(this: &This) -> i64 {
        this.settings.get().etiny()
    }

    /// Return the greatest exponent under `clamp`, `Emax - prec + 1`.
    #[method]
    fn Etop(this: &This) -> i64 {
        this.settings.get().etop()
    }

    /// Return a context with the same settings, flags and traps.
    #[method(alias = "__copy__")]
    fn copy(vm: &Vm, this: &This) -> Ref<This> {
        this.duplicate(vm)
    }

    #[method]
    fn __reduce__(vm: &Vm, this: &This) -> PyResult {
        let number = |number| vm.new_int(number);
        let list = |cell: &Cell<_>| vm.new_list(signals::to_list(vm, cell.get())).into();
        let arguments = vm.new_tuple_of([
            number(prec(this)),
            rounding(vm, this).into(),
            number(emin(this)),
            number(emax(this)),
            number(capitals(this).into()),
            number(clamp(this).into()),
            list(&this.signals.flags),
            list(&this.signals.traps),
        ]);
        vm.value((vm.class_of(&this.to_value()), arguments))
    }

    #[method]
    fn __repr__(vm: &Vm, this: &This) -> String {
        format!(
            "Context(prec={}, rounding={}, Emin={}, Emax={}, capitals={}, clamp={}, \
             flags=[{}], traps=[{}])",
            prec(this),
            rounding(vm, this),
            emin(this),
            emax(this),
            capitals(this),
            clamp(this),
            signals::names(this.signals.flags.get()),
            signals::names(this.signals.traps.get()),
        )
    }
}
