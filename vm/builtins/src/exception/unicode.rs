//! The errors of encoding, decoding and translating.

use taipan_object::native::Member;
use taipan_object::prelude::*;

use super::set_fields;
use crate::buffer::Buffer;

const ENCODING: usize = 0;
const OBJECT: usize = 1;
const START: usize = 2;
const END: usize = 3;
const REASON: usize = 4;

/// `start` and `end`, which are always ints.
pub(super) const RANGE: &[Member] = range::MEMBERS;

fn position(exception: &Value, field: usize) -> i64 {
    exception.field(field).and_then(|it| it.as_int()?.small()).unwrap_or(0)
}

fn set_position(vm: &Vm, exception: &Value, field: usize, given: Option<&Value>) -> PyResult<()> {
    let given = given.ok_or_else(|| vm.type_error("can't delete numeric/char attribute"))?;
    given.as_int().ok_or_else(|| vm.type_error("an integer is required"))?;
    exception.set_field(field, Some(vm.new_int(vm.to_integer(given, "C ssize_t")?)));
    Ok(())
}

/// Checks the arguments, of which translation errors lack the first, and stores them.
fn initialize<const N: usize>(
    vm: &Vm,
    exception: &Exception,
    args: Args<'_>,
    has_bytes: bool,
) -> PyResult<()> {
    super::initialize(vm, exception, args)?;
    let given = args.values();
    if given.len() != N {
        let count = given.len();
        return Err(vm.type_error(format!("function takes exactly {N} arguments ({count} given)")));
    }
    let mut fields = [const { None }; REASON + 1];
    for ((index, value), field) in given.iter().enumerate().zip(REASON + 1 - N..) {
        fields[field] = Some(match field {
            START | END => vm.new_int(vm.to_integer(value, "C ssize_t")?),
            OBJECT if has_bytes && value.downcast::<Bytes>().is_some() => value.clone(),
            OBJECT if has_bytes => vm.try_new_bytes(&Buffer::new(vm, value)?.bytes())?.into(),
            _ if value.as_str().is_some() => value.clone(),
            _ => {
                let found = if value.is_none() { "None".to_owned() } else { vm.type_name(value) };
                return Err(
                    vm.type_error(format!("argument {} must be str, not {found}", index + 1))
                );
            }
        });
    }
    set_fields(exception, fields);
    Ok(())
}

/// How a message names the units of the object that failed.
struct Units {
    plural: &'static str,
    class: &'static str,
    /// `None` if the object is of another class; otherwise the unit at an index, if there is one.
    describe: fn(&Value, usize) -> Option<Option<String>>,
}

const CHARACTERS: Units = Units {
    plural: "characters",
    class: "string",
    describe: |object, index| {
        Some(object.as_str()?.code_point(index).map(|point| match point {
            ..0x100 => format!("character '\\x{point:02x}'"),
            0x100..0x10000 => format!("character '\\u{point:04x}'"),
            _ => format!("character '\\U{point:08x}'"),
        }))
    },
};

const BYTES: Units = Units {
    plural: "bytes",
    class: "bytes",
    describe: |object, index| {
        Some(object.downcast::<Bytes>()?.get(index).map(|byte| format!("byte {byte:#04x}")))
    },
};

fn describe(vm: &Vm, exception: &Value, verb: &str, units: &Units) -> PyResult<String> {
    if exception.field(OBJECT).is_none() {
        return Ok(String::new());
    }
    let text_of = |field| match exception.field(field) {
        Some(value) => vm.str(&value).map(|text| text.to_string()),
        None => Ok("<NULL>".to_owned()),
    };
    let reason = text_of(REASON)?;
    let codec = if verb == "translate" {
        String::new()
    } else {
        format!("'{}' codec ", text_of(ENCODING)?)
    };
    let complain = |problem| vm.type_error(format!("UnicodeError 'object' attribute {problem}"));
    let object = exception.field(OBJECT).ok_or_else(|| complain("is not set".to_owned()))?;
    let (start, last) = (position(exception, START), position(exception, END).wrapping_sub(1));
    let single = (units.describe)(&object, usize::try_from(start).unwrap_or(usize::MAX));
    let single = single.ok_or_else(|| complain(format!("must be a {}", units.class)))?;
    Ok(match single.filter(|_| start == last) {
        Some(unit) => format!("{codec}can't {verb} {unit} in position {start}: {reason}"),
        None => {
            format!("{codec}can't {verb} {} in position {start}-{last}: {reason}", units.plural)
        }
    })
}

#[natives]
mod range {
    #[getter]
    fn start(exception: &Value) -> i64 {
        position(exception, START)
    }

    #[setter]
    fn set_start(vm: &Vm, exception: &Value, start: Option<&Value>) -> PyResult<()> {
        set_position(vm, exception, START, start)
    }

    #[getter]
    fn end(exception: &Value) -> i64 {
        position(exception, END)
    }

    #[setter]
    fn set_end(vm: &Vm, exception: &Value, end: Option<&Value>) -> PyResult<()> {
        set_position(vm, exception, END, end)
    }
}

#[natives("UnicodeEncodeError")]
pub(super) mod encode {
    #[method]
    fn __init__(vm: &Vm, exception: &Exception, args: Args<'_>) -> PyResult<()> {
        initialize::<5>(vm, exception, args, false)
    }

    #[method]
    fn __str__(vm: &Vm, exception: &Value) -> PyResult<String> {
        describe(vm, exception, "encode", &CHARACTERS)
    }
}

#[natives("UnicodeDecodeError")]
pub(super) mod decode {
    #[method]
    fn __init__(vm: &Vm, exception: &Exception, args: Args<'_>) -> PyResult<()> {
        initialize::<5>(vm, exception, args, true)
    }

    #[method]
    fn __str__(vm: &Vm, exception: &Value) -> PyResult<String> {
        describe(vm, exception, "decode", &BYTES)
    }
}

#[natives("UnicodeTranslateError")]
pub(super) mod translate {
    #[method]
    fn __init__(vm: &Vm, exception: &Exception, args: Args<'_>) -> PyResult<()> {
        initialize::<4>(vm, exception, args, false)
    }

    #[method]
    fn __str__(vm: &Vm, exception: &Value) -> PyResult<String> {
        describe(vm, exception, "translate", &CHARACTERS)
    }
}
