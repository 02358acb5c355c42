//! `_pickle`.

mod buffer;
mod dump;
mod global;
mod input;
mod load;
mod memo_proxy;
mod opcode;
mod output;
mod pickler;
mod rebuild;
mod reduce;
mod unpickler;

use std::cell::Cell;

use taipan_builtins::buffer::Buffer;
use taipan_object::prelude::*;

use self::input::Input;
use self::pickler::Pickler;
use self::unpickler::Unpickler;

pub static MODULE: ModuleDef = ModuleDef::new("_pickle", "The fast implementation of `pickle`.")
    .members(&[functions::MEMBERS])
    .classes(&[
        &ERROR,
        &PICKLING_ERROR,
        &UNPICKLING_ERROR,
        &pickler::PICKLER,
        &unpickler::UNPICKLER,
        &buffer::PICKLE_BUFFER,
    ]);

static ERROR: ClassDef =
    ClassDef::new("_pickle.PickleError").bases(&[Builtin::Exception.id()]).subclassable();
static PICKLING_ERROR: ClassDef =
    ClassDef::new("_pickle.PicklingError").bases(&[ERROR.id()]).subclassable();
static UNPICKLING_ERROR: ClassDef =
    ClassDef::new("_pickle.UnpicklingError").bases(&[ERROR.id()]).subclassable();

const HIGHEST_PROTOCOL: u8 = 5;

#[cold]
fn unpicklable(vm: &Vm, message: impl AsRef<Text>) -> Raised {
    vm.raise(&PICKLING_ERROR, message)
}

#[cold]
fn malformed(vm: &Vm, message: impl AsRef<Text>) -> Raised {
    vm.raise(&UNPICKLING_ERROR, message)
}

/// Runs `work`, unless the object with this flag is in the middle of other work.
fn exclusively<T>(
    vm: &Vm,
    is_in_use: &Cell<bool>,
    noun: &str,
    work: impl FnOnce() -> PyResult<T>,
) -> PyResult<T> {
    if is_in_use.replace(true) {
        return Err(vm.runtime_error(format!("{noun} object is already used")));
    }
    let result = vm.metered(work);
    is_in_use.set(false);
    result
}

/// The qualified name of the value's class.
fn class_name(vm: &Vm, value: &Value) -> String {
    vm.full_class_name(&vm.class_of(value))
}

#[natives("_pickle")]
mod functions {
    /// Write the pickle of `obj` to a file.
    #[function]
    fn dump(
        vm: &Vm,
        #[named] obj: &Value,
        file: &Value,
        #[or_none] protocol: Option<i64>,
        #[keyword]
        #[default(true)]
        fix_imports: bool,
        #[or_none] buffer_callback: Option<Value>,
    ) -> PyResult<()> {
        let pickler = Pickler::default();
        pickler.configure(vm, Some(file), protocol, fix_imports, buffer_callback)?;
        dump::dump(vm, &pickler, dump::Hooks::default(), obj).map(drop)
    }

    /// The pickle of `obj`.
    #[function]
    fn dumps(
        vm: &Vm,
        #[named] obj: &Value,
        #[or_none] protocol: Option<i64>,
        #[keyword]
        #[default(true)]
        fix_imports: bool,
        #[or_none] buffer_callback: Option<Value>,
    ) -> PyResult<ByteBuf> {
        let pickler = Pickler::default();
        pickler.configure(vm, None, protocol, fix_imports, buffer_callback)?;
        dump::dump(vm, &pickler, dump::Hooks::default(), obj)
    }

    /// Read one pickle from a file, and rebuild its object.
    #[function]
    fn load(
        vm: &Vm,
        #[named] file: &Value,
        #[keyword]
        #[default(true)]
        fix_imports: bool,
        #[default("ASCII")] encoding: &str,
        #[default("strict")] errors: &str,
        #[or_none] buffers: Option<&Value>,
    ) -> PyResult {
        let unpickler = Unpickler::default();
        unpickler.configure(vm, fix_imports, [encoding, errors], buffers)?;
        load::load(vm, &unpickler, None, Input::of_file(vm, file)?)
    }

    /// Rebuild the object of a pickle.
    #[function]
    fn loads(
        vm: &Vm,
        data: Buffer,
        #[keyword]
        #[default(true)]
        fix_imports: bool,
        #[default("ASCII")] encoding: &str,
        #[default("strict")] errors: &str,
        #[or_none] buffers: Option<&Value>,
    ) -> PyResult {
        let unpickler = Unpickler::default();
        unpickler.configure(vm, fix_imports, [encoding, errors], buffers)?;
        load::load(vm, &unpickler, None, Input::of_bytes(data))
    }
}
