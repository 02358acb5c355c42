//! `_imp`: what `importlib` needs from the VM. No extension can be loaded.

use taipan_builtins::buffer::Buffer;
use taipan_bytecode::marshal::PYC_MAGIC;
use taipan_modules::thread::import_lock;
use taipan_object::prelude::*;

use super::{cache, embedded, frozen, load, packed, refuse_extension};
use crate::{HashCheck, config, sys};

pub static IMP: ModuleDef = ModuleDef::new("_imp", "The low-level parts of the import system.")
    .members(&[functions::MEMBERS]);

fn import_error(vm: &Vm, message: String) -> Raised {
    vm.raise_call(vm.class(Builtin::ImportError), &[vm.new_formatted(&message).into()])
}

fn required_frozen(vm: &Vm, name: &Str) -> PyResult<&'static frozen::Frozen> {
    frozen::find(vm, name).ok_or_else(|| {
        let message = format!("No such frozen object named '{name}'");
        vm.with_fields(
            import_error(vm, message.clone()),
            [vm.new_formatted(&message).into(), name.to_value()],
        )
    })
}

#[natives]
mod functions {
    #[constant(name = "pyc_magic_number_token")]
    const MAGIC: u32 = u32::from_le_bytes(PYC_MAGIC);

    #[constant]
    fn check_hash_based_pycs(vm: &Vm) -> &'static str {
        match config(vm).hash_check {
            HashCheck::Always => "always",
            HashCheck::Default => "default",
            HashCheck::Never => "never",
        }
    }

    #[function]
    fn acquire_lock(vm: &Vm) -> PyResult<()> {
        import_lock(vm).acquire(vm, None).map(drop)
    }

    #[function]
    fn release_lock(vm: &Vm) -> PyResult<()> {
        if !import_lock(vm).is_owned(vm) {
            return Err(vm.runtime_error("not holding the import lock"));
        }
        import_lock(vm).release(vm, 1)
    }

    #[function]
    fn lock_held(vm: &Vm) -> bool {
        import_lock(vm).is_held()
    }

    /// Return 1 for a native module, -1 if it can be made only once, and 0 for any other name.
    #[function]
    fn is_builtin(name: &Text) -> i32 {
        match load::native_names().find(|&native| name == native) {
            Some("sys" | "builtins") => -1,
            found => found.is_some().into(),
        }
    }

    #[function]
    fn create_builtin(vm: &Vm, spec: &Value) -> PyResult<Option<Ref<Native<Module>>>> {
        load::create_native(vm, vm.str(&vm.get_attr(spec, "name")?)?.text())
    }

    /// Do nothing, since a native module is complete when it is created.
    #[function]
    fn exec_builtin(_module: &Value) -> i32 {
        0
    }

    #[function]
    fn extension_suffixes() -> Vec<Value> {
        Vec::new()
    }

    #[function(alias = "exec_dynamic")]
    fn create_dynamic(vm: &Vm, _: Args<'_>) -> PyResult<()> {
        Err(import_error(vm, "Taipan cannot load C extension modules".into()))
    }

    #[function]
    fn is_frozen(vm: &Vm, name: &Text) -> bool {
        frozen::find(vm, name).is_some()
    }

    /// Return a frozen module's marshalled code if asked, whether it is a package, and its real name.
    #[function]
    fn find_frozen(
        vm: &Vm,
        name: &Text,
        #[keyword]
        #[default(false)]
        withdata: bool,
    ) -> Option<(Option<&'static [u8]>, bool, &'static str)> {
        let frozen = frozen::find(vm, name)?;
        Some((withdata.then(|| frozen.file().code()), frozen.is_package, frozen.original))
    }

    #[function]
    fn get_frozen_object(
        vm: &Vm,
        name: &Str,
        #[or_none] data: Option<Buffer>,
    ) -> PyResult<Ref<Code>> {
        let Some(data) = data else {
            return crate::marshal::load_embedded(vm, required_frozen(vm, name)?.file());
        };
        let code =
            vm.suppress(Builtin::Exception, crate::marshal::load_packed(vm, &data.bytes()))?;
        code.ok_or_else(|| import_error(vm, format!("Frozen object named '{name}' is invalid")))
    }

    #[function]
    fn is_frozen_package(vm: &Vm, name: &Str) -> PyResult<bool> {
        Ok(required_frozen(vm, name)?.is_package)
    }

    #[function]
    fn _frozen_module_names(vm: &Vm) -> Vec<Value> {
        frozen::all(vm).iter().map(|frozen| vm.new_str(frozen.name).into()).collect()
    }

    /// Return the hash that a .pyc file keeps of its source.
    #[function]
    fn source_hash(#[named] key: i64, source: Buffer) -> Vec<u8> {
        cache::source_hash(key as u64, &source.bytes()).to_vec()
    }

    /// Give code that was loaded from a cache the present path of its source.
    #[function]
    fn _fix_co_filename(code: &Code, path: &Str) {
        cache::move_to(code, path);
    }

    /// Return the value in a .pyc file, given what follows its header.
    #[function]
    fn _load_cache(vm: &Vm, data: Buffer) -> PyResult {
        vm.audit("marshal.loads", || (data.bytes().to_vec(),))?;
        packed::load(vm, &data.bytes())
    }

    /// Return the contents of a .pyc file with a second copy of the code added, which loads faster.
    #[function]
    fn _extend_cache(vm: &Vm, contents: Buffer) -> PyResult<Vec<u8>> {
        let mut contents = contents.bytes().to_vec();
        let standard = contents.get(cache::HEADER_SIZE..).unwrap_or_default();
        let loaded = vm.suppress(Builtin::Exception, crate::marshal::load(vm, standard))?;
        if let Some(code) = loaded.as_ref().and_then(Value::downcast) {
            contents.extend(packed::trailer(vm, code, standard)?);
        }
        Ok(contents)
    }

    /// Raise if a module is a C extension in `path`, which by default is `sys.path`.
    #[function]
    fn _refuse_extension(vm: &Vm, name: &Str, path: &Value) -> PyResult<()> {
        let folders = path.unless_none().cloned().or(sys::get(vm, "path")?);
        let folders = folders.filter(|folders| vm.is_iterable(folders));
        folders.map_or(Ok(()), |folders| refuse_extension(vm, name, &folders))
    }

    /// With a negative setting, look for the modules that CPython freezes on `sys.path`.
    #[function]
    fn _override_frozen_modules_for_tests(vm: &Vm, setting: i32) {
        vm.state::<frozen::SwitchedOff>().0.set(setting < 0);
    }

    /// Return the code of a file of the embedded library, or None for any other path.
    #[function]
    fn _library_code(vm: &Vm, path: &Text) -> PyResult<Option<Ref<Code>>> {
        embedded(path)
            .filter(|file| !file.code().is_empty())
            .map(|file| crate::marshal::load_embedded(vm, file))
            .transpose()
    }
}
