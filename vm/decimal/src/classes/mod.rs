//! The classes and functions of `_decimal`.

mod compare;
mod context;
mod convert;
mod current;
mod decimal;
mod format;
mod operations;
mod signals;

use taipan_numeric::piecewise::PIECE;
use taipan_object::prelude::*;

pub use decimal::{as_decimal, new_decimal};

use crate::arithmetic::{self, Cache, Host, Outcome, Stopped};

pub static MODULE: ModuleDef = ModuleDef::new("_decimal", "Decimal floating-point arithmetic.")
    .members(&[constants::MEMBERS, current::functions::MEMBERS])
    .classes(&[&decimal::DECIMAL, &context::CONTEXT])
    .init(initialize);

/// Multiplying and dividing take this many times the size of their result.
const SCRATCH_FACTOR: usize = 3;

fn initialize(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    for exception in signals::EXCEPTIONS {
        namespace.set_name(exception.short_name(), vm.class(*exception).to_value());
    }
    for (name, _) in context::ROUNDINGS {
        namespace.set_name(name, vm.intern(name).into());
    }
    namespace.set_name("DecimalTuple", convert::tuple_class(vm)?);
    let number = vm.import_from("numbers", "Number")?;
    vm.call_method(&number, "register", &[vm.class(&decimal::DECIMAL).to_value()]).map(drop)
}

#[natives]
mod constants {
    #[constant]
    const MAX_PREC: i64 = arithmetic::MAX_PRECISION;
    #[constant]
    const MAX_EMAX: i64 = arithmetic::MAX_EMAX;
    #[constant]
    const MIN_EMIN: i64 = -arithmetic::MAX_EMAX;
    #[constant]
    const MIN_ETINY: i64 = arithmetic::MIN_ETINY;
    #[constant]
    const HAVE_THREADS: bool = true;
    #[constant]
    const HAVE_CONTEXTVAR: bool = true;
    /// That of the specification.
    #[constant(name = "__version__")]
    const VERSION: &str = "1.70";
    /// The release of CPython's library whose behaviour this has. `decimal` imports the name.
    #[constant(name = "__libmpdec_version__")]
    const LIBRARY_VERSION: &str = "4.0.0";
}

/// The exception stays pending while [`Stopped`] stands for it.
impl Host for Vm {
    fn piece(&self) -> usize {
        if self.may_halt() { PIECE } else { usize::MAX }
    }

    fn spend(&self, units: usize) -> Outcome<()> {
        self.burn(units.try_into().unwrap_or(u32::MAX)).map_err(|_| Stopped)
    }

    fn check_room(&self, bytes: usize) -> Outcome<()> {
        self.check_room_for_library(bytes.saturating_mul(SCRATCH_FACTOR)).map_err(|_| Stopped)
    }

    fn refuse(&self) -> Stopped {
        let _pending = self.memory_error();
        Stopped
    }

    fn cache(&self) -> &Cache {
        self.state()
    }
}

#[inline(always)]
fn finished<T>(vm: &Vm, outcome: Outcome<T>) -> PyResult<T> {
    outcome.map_err(|Stopped| Raised::already_pending(vm))
}
