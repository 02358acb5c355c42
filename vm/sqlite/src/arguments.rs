//! Kinds of argument that several methods take, and the ways of passing them that are deprecated.

use std::ffi::{CStr, CString};
use std::ops::Deref;

use taipan_object::native::Signature;
use taipan_object::prelude::*;

/// A `str` with no null character.
pub struct CText(CString);

impl CText {
    /// The name of a connection's own database.
    pub fn main() -> CText {
        CText(c"main".into())
    }
}

impl Deref for CText {
    type Target = CStr;

    fn deref(&self) -> &CStr {
        &self.0
    }
}

impl FromArg<'_> for CText {
    fn from_arg(vm: &Vm, value: &Value, parameter: Parameter) -> PyResult<CText> {
        let text = <&str>::from_arg(vm, value, parameter)?;
        CString::new(text).map(CText).map_err(|_| vm.value_error("embedded null character"))
    }
}

/// Converts the argument that [`Args::bind`] has found for a required parameter.
pub fn convert<'a, T: FromArg<'a>>(
    vm: &Vm,
    signature: &'static Signature,
    bound: &[Option<&'a Value>],
    index: usize,
) -> PyResult<T> {
    T::from_arg(
        vm,
        bound[index].unwrap_or(Value::none()),
        Parameter { signature, index: Some(index) },
    )
}

/// That of a method of `Connection`, of whose parameters the first `positional` are required.
pub const fn signature(
    name: &'static str,
    parameters: &'static [&'static str],
    positional: usize,
) -> Signature {
    Signature {
        name,
        owner: "Connection",
        parameters,
        positional_only: 0,
        positional,
        required: (1 << positional) - 1,
        takes_rest: false,
        takes_keywords: false,
        is_slot: false,
    }
}

/// As [`Args::bind`], with a warning if one of the first `count` arguments is given by name.
pub fn bind_discouraging_names<'a, const N: usize>(
    vm: &Vm,
    signature: &Signature,
    args: Args<'a>,
    count: usize,
) -> PyResult<[Option<&'a Value>; N]> {
    let bound = args.bind(vm, signature)?;
    if args.positional().len() < count {
        let (plural, names) = match signature.parameters[..count] {
            [ref most @ .., last] if count > 1 => {
                ("s", format!("'{}' and '{last}'", most.join("', '")))
            }
            _ => ("", format!("'{}'", signature.parameters[0])),
        };
        let message = format!(
            "Passing keyword argument{plural} {names} to _sqlite3.Connection.{}() is deprecated. \
             Parameter{plural} {names} will become positional-only in Python 3.15.",
            signature.name
        );
        vm.warn(Builtin::DeprecationWarning, &message)?;
    }
    Ok(bound)
}

/// For the options of a new connection.
pub fn discourage_positions(vm: &Vm, function: &str, args: Args<'_>) -> PyResult<()> {
    if !(2..=8).contains(&args.positional().len()) {
        return Ok(());
    }
    let message = format!(
        "Passing more than 1 positional argument to {function}() is deprecated. Parameters \
         'timeout', 'detect_types', 'isolation_level', 'check_same_thread', 'factory', \
         'cached_statements' and 'uri' will become keyword-only parameters in Python 3.15."
    );
    vm.warn(Builtin::DeprecationWarning, &message)
}

/// The value that a setter was given.
pub fn not_deleted<'a>(vm: &Vm, attribute: &str, value: Option<&'a Value>) -> PyResult<&'a Value> {
    value.ok_or_else(|| vm.attribute_error(format!("cannot delete {attribute} attribute")))
}
