//! `_csv`: reading and writing delimited text.

mod dialect;
mod reader;
mod writer;

use std::cell::Cell;

use taipan_object::prelude::*;

use self::dialect::{DIALECT, Dialect, Quoting};

pub static MODULE: ModuleDef = ModuleDef::new("_csv", "Read and write comma-separated values.")
    .members(&[functions::MEMBERS])
    .classes(&[&DIALECT, &ERROR]);

static ERROR: ClassDef =
    ClassDef::new("_csv.Error").bases(&[Builtin::Exception.id()]).subclassable();

#[cold]
fn error(vm: &Vm, message: impl AsRef<Text>) -> Raised {
    vm.raise(&ERROR, message)
}

struct Settings {
    dialects: Ref<Dict>,
    /// In characters.
    field_limit: Cell<isize>,
}

fn settings(vm: &Vm) -> &Settings {
    vm.state_or_else(|| Settings { dialects: vm.new_dict(), field_limit: Cell::new(128 << 10) })
}

fn registered(vm: &Vm, name: &Value) -> PyResult {
    settings(vm).dialects.get(vm, name)?.ok_or_else(|| error(vm, "unknown dialect"))
}

fn make_dialect(
    vm: &Vm,
    base: Option<&Value>,
    keywords: Keywords<'_>,
) -> PyResult<Ref<Native<Dialect>>> {
    let positional = base.map_or(&[][..], std::slice::from_ref);
    let made = vm.call_with_dict(
        &vm.class(&DIALECT).to_value(),
        positional,
        Some(&*keywords.to_dict(vm)?),
    )?;
    made.into_ref().map_err(|_| vm.system_error("Dialect() made something else"))
}

#[natives("_csv")]
mod functions {
    #[constant]
    const QUOTE_MINIMAL: u8 = Quoting::Minimal as u8;
    #[constant]
    const QUOTE_ALL: u8 = Quoting::All as u8;
    #[constant]
    const QUOTE_NONNUMERIC: u8 = Quoting::NonNumeric as u8;
    #[constant]
    const QUOTE_NONE: u8 = Quoting::None as u8;
    #[constant]
    const QUOTE_STRINGS: u8 = Quoting::Strings as u8;
    #[constant]
    const QUOTE_NOTNULL: u8 = Quoting::NotNull as u8;

    #[constant]
    fn _dialects(vm: &Vm) -> Ref<Dict> {
        settings(vm).dialects.clone()
    }

    #[constant(name = "Reader")]
    fn reader_class(vm: &Vm) -> Value {
        vm.class(&reader::READER).to_value()
    }

    #[constant(name = "Writer")]
    fn writer_class(vm: &Vm) -> Value {
        vm.class(&writer::WRITER).to_value()
    }

    /// Iterate over the rows that the lines of `iterable` hold.
    #[function(parameters = "iterable, /, dialect='excel', **fmtparams")]
    fn reader(
        vm: &Vm,
        iterable: &Value,
        dialect: Option<&Value>,
        fmtparams: Keywords<'_>,
    ) -> PyResult {
        let lines = vm.iterate(iterable)?;
        Ok(reader::new(vm, lines, make_dialect(vm, dialect, fmtparams)?))
    }

    /// An object that writes rows to `fileobj`.
    #[function(parameters = "fileobj, /, dialect='excel', **fmtparams")]
    fn writer(
        vm: &Vm,
        fileobj: &Value,
        dialect: Option<&Value>,
        fmtparams: Keywords<'_>,
    ) -> PyResult {
        let write = vm.find_attr(fileobj, "write")?.filter(|write| vm.is_callable(write));
        let write =
            write.ok_or_else(|| vm.type_error("argument 1 must have a \"write\" method"))?;
        Ok(writer::new(vm, write, make_dialect(vm, dialect, fmtparams)?))
    }

    /// Give a dialect a name.
    #[function(parameters = "name, /, dialect='excel', **fmtparams")]
    fn register_dialect(
        vm: &Vm,
        name: &Value,
        dialect: Option<&Value>,
        fmtparams: Keywords<'_>,
    ) -> PyResult<()> {
        name.as_str().ok_or_else(|| vm.type_error("dialect name must be a string"))?;
        settings(vm).dialects.set(vm, name, make_dialect(vm, dialect, fmtparams)?.into())
    }

    /// Forget the dialect with this name.
    #[function]
    fn unregister_dialect(vm: &Vm, #[named] name: &Value) -> PyResult<()> {
        settings(vm)
            .dialects
            .remove(vm, name)?
            .map(drop)
            .ok_or_else(|| error(vm, "unknown dialect"))
    }

    /// The dialect with this name.
    #[function]
    fn get_dialect(vm: &Vm, #[named] name: &Value) -> PyResult {
        registered(vm, name)
    }

    /// The names of the dialects.
    #[function]
    fn list_dialects(vm: &Vm) -> PyResult<Vec<Value>> {
        vm.to_vec(settings(vm).dialects.as_value())
    }

    /// The most characters that a field may have. With an argument, also change that.
    #[function]
    fn field_size_limit(vm: &Vm, #[named] new_limit: Option<&Value>) -> PyResult<isize> {
        let limit = &settings(vm).field_limit;
        match new_limit {
            Some(new) if new.is_exactly(Builtin::Int) => {
                Ok(limit.replace(vm.to_integer(new, "C ssize_t")?))
            }
            Some(_) => Err(vm.type_error("limit must be an integer")),
            None => Ok(limit.get()),
        }
    }
}
