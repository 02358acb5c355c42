//! `OSError`, which picks a subclass from the error number.

use taipan_host::sys;
use taipan_object::prelude::*;

use super::{arguments, message, reduction, set_fields, state};

const NUMBER: usize = 0;
const DESCRIPTION: usize = 1;
const FILENAME: usize = 2;
const SECOND_FILENAME: usize = 3;
const CHARACTERS_WRITTEN: usize = 4;

fn subclass_for(number: &Value) -> Option<Builtin> {
    Some(match i32::try_from(number.as_int()?.small()?).ok()? {
        sys::EAGAIN | sys::EALREADY | sys::EINPROGRESS => Builtin::BlockingIOError,
        sys::EPIPE | sys::ESHUTDOWN => Builtin::BrokenPipeError,
        sys::ECHILD => Builtin::ChildProcessError,
        sys::ECONNABORTED => Builtin::ConnectionAbortedError,
        sys::ECONNREFUSED => Builtin::ConnectionRefusedError,
        sys::ECONNRESET => Builtin::ConnectionResetError,
        sys::EEXIST => Builtin::FileExistsError,
        sys::ENOENT => Builtin::FileNotFoundError,
        sys::EISDIR => Builtin::IsADirectoryError,
        sys::ENOTDIR => Builtin::NotADirectoryError,
        sys::EINTR => Builtin::InterruptedError,
        sys::EACCES | sys::EPERM => Builtin::PermissionError,
        sys::ESRCH => Builtin::ProcessLookupError,
        sys::ETIMEDOUT => Builtin::TimeoutError,
        _ => return None,
    })
}

/// A subclass that overrides only `__init__` may take other arguments, so `__new__` ignores them.
fn parses_in_init(vm: &Vm, class: &Class) -> bool {
    let inherits = |name| {
        let words = [class, vm.class(Builtin::OSError)].map(|it| it.lookup(name).map(|it| it.id()));
        words[0] == words[1]
    };
    class.definition().is_none() && inherits(Name::__new__) && !inherits(Name::__init__)
}

fn refuse_keywords(vm: &Vm, class: &Class, args: Args<'_>) -> PyResult<()> {
    match args.names() {
        Some(_) => Err(vm.type_error(format!("{class}() takes no keyword arguments"))),
        None => Ok(()),
    }
}

fn fill(vm: &Vm, exception: &Exception, given: &[Value]) -> PyResult<()> {
    let (object, mut kept) = (exception.to_value(), given);
    if (2..=5).contains(&given.len()) {
        set_fields(exception, given[..2].iter().cloned().map(Some));
        match given.get(2).and_then(Value::unless_none) {
            Some(count)
                if vm.class_of(&object).is_builtin(Builtin::BlockingIOError)
                    && (vm.has_index(count) || count.as_float().is_some()) =>
            {
                methods::set_characters_written(vm, &object, Some(count))?;
            }
            Some(filename) => {
                object.set_field(FILENAME, Some(filename.clone()));
                object
                    .set_field(SECOND_FILENAME, given.get(4).and_then(Value::unless_none).cloned());
                kept = &given[..2];
            }
            None => {}
        }
    }
    exception.args.set(vm.new_tuple(kept));
    Ok(())
}

#[natives("OSError")]
pub(super) mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, args: Args<'_>) -> PyResult<Ref<Exception>> {
        if parses_in_init(vm, class) {
            return vm.new_exception(class, &[]);
        }
        refuse_keywords(vm, class, args)?;
        let given = args.values();
        let may_specialize = class.is_builtin(Builtin::OSError) && (2..=5).contains(&given.len());
        let subclass = may_specialize.then(|| subclass_for(&given[0])).flatten();
        let exception = vm.new_exception(subclass.map_or(class, |it| vm.class(it)), &[])?;
        fill(vm, &exception, given).map(|()| exception)
    }

    #[method]
    fn __init__(vm: &Vm, exception: &Exception, args: Args<'_>) -> PyResult<()> {
        let class = vm.class_of(&exception.to_value());
        if !parses_in_init(vm, &class) {
            return Ok(());
        }
        refuse_keywords(vm, &class, args)?;
        fill(vm, exception, args.values())
    }

    #[method]
    fn __str__(vm: &Vm, exception: &Exception) -> PyResult<Ref<Str>> {
        let object = exception.to_value();
        let [number, description, first, second] =
            [NUMBER, DESCRIPTION, FILENAME, SECOND_FILENAME].map(|index| object.field(index));
        if first.is_none() && (number.is_none() || description.is_none()) {
            return message(vm, exception);
        }
        let mut out = TextBuf::from(format!("[Errno {}] ", vm.str(&number.unwrap_or_default())?));
        out.push_text(&vm.str(&description.unwrap_or_default())?);
        for (separator, file) in [": ", " -> "].into_iter().zip([first, second]) {
            let Some(file) = file else { break };
            out.push_str(separator);
            vm.write_repr(&mut out, &file)?;
        }
        vm.try_new_str(&out)
    }

    #[method]
    fn __reduce__(vm: &Vm, exception: &Exception) -> PyResult {
        let (object, mut all) = (exception.to_value(), arguments(vm, exception).to_vec());
        if let Some(filename) = object.field(FILENAME).filter(|_| all.len() == 2) {
            all.push(filename);
            all.extend(object.field(SECOND_FILENAME).into_iter().flat_map(|it| [Value::NONE, it]));
        }
        reduction(vm, exception, vm.new_tuple_from(all), state(vm, exception, &[]))
    }

    #[getter]
    fn characters_written(vm: &Vm, exception: &Value) -> PyResult {
        exception.field(CHARACTERS_WRITTEN).ok_or_else(|| vm.attribute_error("characters_written"))
    }

    #[setter]
    pub fn set_characters_written(
        vm: &Vm,
        exception: &Value,
        count: Option<&Value>,
    ) -> PyResult<()> {
        let count = count.map(|count| vm.to_index(count, Builtin::ValueError)).transpose()?;
        let stored = count.filter(|count| *count != -1).map(|count| vm.new_int(count as i64));
        if exception.set_field(CHARACTERS_WRITTEN, stored).is_none() && count.is_none() {
            return Err(vm.attribute_error("characters_written"));
        }
        Ok(())
    }
}
