//! Classes and functions, which are pickled by their names.

use taipan_builtins::codec;
use taipan_object::prelude::*;

use super::dump::Dumper;
use super::opcode::*;
use super::unpicklable;

struct Copyreg(Field);

/// One of the tables of `copyreg`.
pub(super) fn registry(vm: &Vm, table: &str) -> PyResult {
    let Copyreg(cached) = vm.state_or_else(|| Copyreg(Field::empty()));
    let module = cached
        .get()
        .map_or_else(|| vm.import("copyreg").inspect(|it| cached.set(it.clone())), Ok)?;
    vm.get_attr(&module, table)
}

/// A module's name and a name in it.
pub(super) type Address = [Ref<Str>; 2];

/// The address in Python 3 of what Python 2 had, or with the `prefix` "REVERSE_" the opposite.
pub(super) fn translate(vm: &Vm, prefix: &str, [module, name]: Address) -> PyResult<Address> {
    let look_up = |table: &str, key: &Value| {
        vm.find_item(&vm.import_from("_compat_pickle", &format!("{prefix}{table}"))?, key)
    };
    if let Some(pair) = look_up("NAME_MAPPING", &vm.value((&*module, &*name))?)? {
        let part = |at| vm.str(&vm.get_item(&pair, &Value::small_int(at))?);
        return Ok([part(0)?, part(1)?]);
    }
    Ok([
        look_up("IMPORT_MAPPING", module.as_value())?
            .map_or(Ok(module.clone()), |it| vm.str(&it))?,
        name,
    ])
}

fn path(name: &Text) -> impl Iterator<Item = &Text> {
    taipan_text::split::split_at(name.as_bytes(), b".", usize::MAX).map(Text::from_trusted_bytes)
}

/// Follows a dotted name from `start`.
pub(super) fn resolve(vm: &Vm, start: Value, name: &Text) -> PyResult {
    path(name).try_fold(start, |owner, part| vm.get_attr(&owner, &vm.intern(part)))
}

pub(super) fn import(vm: &Vm, module: &Str) -> PyResult {
    match module.as_str() {
        Some("") => Err(vm.value_error("Empty module name")),
        Some(name) => vm.import(name),
        None => vm.call(&vm.import_from("importlib", "import_module")?, &[module.to_value()]),
    }
}

/// For an object that does not say where it is from, the first module that has it.
fn search_modules(vm: &Vm, object: &Value, name: &Str) -> PyResult<Ref<Str>> {
    let modules = vm.import_from("sys", "modules")?;
    for key in vm.to_vec(&modules)? {
        let is_main = |name: &&Str| name.text() == "__main__" || name.text() == "__mp_main__";
        let (Some(module_name), Some(module)) =
            (key.as_str().filter(|it| !is_main(it)), vm.find_item(&modules, &key)?)
        else {
            continue;
        };
        if vm
            .suppress(Builtin::AttributeError, resolve(vm, module, name))?
            .is_some_and(|found| found.is(object))
        {
            return Ok(module_name.to_ref());
        }
    }
    Ok(vm.intern("__main__"))
}

/// Raises PicklingError with the pending exception as its context, if that is of one of `classes`.
#[cold]
fn blame(
    vm: &Vm,
    raised: Raised,
    classes: &[Builtin],
    describe: impl FnOnce(&Value) -> PyResult<String>,
) -> Raised {
    if !classes.iter().any(|class| vm.is_pending(&raised, *class)) {
        return raised;
    }
    let context = vm.catch(raised);
    let error = vm.catch(
        describe(context.as_value())
            .map_or_else(|raised| raised, |message| unpicklable(vm, message)),
    );
    error.context.set(context);
    vm.rethrow(error)
}

/// The name of the module in which `name` leads to the object.
fn home_of(vm: &Vm, object: &Value, name: &Str) -> PyResult<Ref<Str>> {
    if path(name).any(|part| part == "<locals>") {
        return Err(unpicklable(vm, format!("Can't pickle local object {}", vm.repr(object)?)));
    }
    let module = match vm.find_attr(object, Name::__module__)?.filter(|module| !module.is_none()) {
        Some(module) => {
            module.into_ref().map_err(|_| vm.type_error("module name must be a string"))?
        }
        None => search_modules(vm, object, name)?,
    };
    let complaint = |reason: String| Ok(format!("Can't pickle {}: {reason}", vm.repr(object)?));
    let start = import(vm, &module).map_err(|raised| {
        blame(vm, raised, &[Builtin::ImportError, Builtin::ValueError], |error| {
            complaint(vm.str(error)?.to_string())
        })
    })?;
    let found = resolve(vm, start, name).map_err(|raised| {
        blame(vm, raised, &[Builtin::AttributeError], |_| {
            complaint(format!("it's not found as {module}.{name}"))
        })
    })?;
    if found.is(object) {
        Ok(module)
    } else {
        Err(unpicklable(vm, complaint(format!("it's not the same object as {module}.{name}"))?))
    }
}

impl Dumper<'_> {
    pub fn global(&mut self, object: &Value, name: &Str) -> PyResult<()> {
        let vm = self.vm;
        let module = home_of(vm, object, name)?;
        if self.protocol >= 2
            && let Some(code) =
                vm.find_item(&registry(vm, "_extension_registry")?, &vm.value((&*module, name))?)?
        {
            match vm.to_integer::<i64>(&code, "C long")? {
                code @ 1..0x100 => self.out.op_with(EXT1, &[code as u8]),
                code @ 1..0x10000 => self.out.op_with(EXT2, &(code as u16).to_le_bytes()),
                code @ 1..0x8000_0000 => self.out.op_with(EXT4, &(code as u32).to_le_bytes()),
                code => {
                    return Err(vm.runtime_error(format!("extension code {code} is out of range")));
                }
            }
            return Ok(());
        }
        if self.protocol >= 4 {
            self.save(module.as_value())?;
            self.save(&name.to_value())?;
            self.out.op(STACK_GLOBAL);
        } else {
            self.global_as_text(module, name)?;
        }
        self.memoize(object);
        Ok(())
    }

    /// Older protocols know no dotted names, so each dot is a call of `getattr`.
    fn global_as_text(&mut self, module: Ref<Str>, name: &Str) -> PyResult<()> {
        let vm = self.vm;
        let mut attributes = Vec::from_iter(path(name).map(|part| vm.new_str(part)));
        let mut address = [module, attributes.remove(0)];
        for _ in &attributes {
            self.save(&vm.import_from("builtins", "getattr")?)?;
            if self.protocol < 2 {
                self.out.op(MARK);
            }
        }
        if self.pickler.fixes_imports.get() {
            address = translate(vm, "REVERSE_", address)?;
        }
        let encode = |text: &Ref<Str>, noun: &str| {
            codec::encode(vm, text, if self.protocol == 3 { "utf-8" } else { "ascii" }, "strict").map_err(|raised| {
                blame(vm, raised, &[Builtin::UnicodeEncodeError], |_| {
                    let (shown, protocol) = (vm.repr(text.as_value())?, self.protocol);
                    Ok(format!("can't pickle {noun} identifier {shown} using pickle protocol {protocol}"))
                })
            })
        };
        let lines =
            [&encode(&address[0], "module")?[..], &encode(&address[1], "global")?].join(&b'\n');
        self.out.line(GLOBAL, lines);
        for attribute in attributes {
            self.save(attribute.as_value())?;
            self.out.op_with(if self.protocol < 2 { TUPLE } else { TUPLE2 }, &[REDUCE]);
        }
        Ok(())
    }
}
