//! "Did you mean", which needs the names that were in reach when the exception was raised.

use taipan_interpreter::{FrameObject, Traceback};

use crate::raw::{self, Builtin, Native, Object, PyResult, Ref, Str, Value, Vm};

/// With more, nothing is suggested.
const MOST_CANDIDATES: usize = 1000;
const LONGEST_NAME: usize = 200;

pub(super) fn hint(vm: &Vm, exception: &Value, innermost: Option<&Traceback>) -> PyResult<String> {
    let is_name = vm.is_a(exception, Builtin::NameError);
    let is_import = vm.is_a(exception, Builtin::ImportError);
    if !is_name && !is_import && !vm.is_a(exception, Builtin::AttributeError) {
        return Ok(String::new());
    }
    let wrong = vm.get_attr(exception, if is_import { "name_from" } else { "name" })?;
    let Some(wrong) = wrong.as_str().filter(|it| it.len() < LONGEST_NAME) else {
        return Ok(String::new());
    };
    let frame = innermost.map(Traceback::frame);
    let meant = match frame {
        _ if is_import => {
            let module = raw::modules(vm).get(vm, &vm.get_attr(exception, "name")?)?;
            module.map(|module| attribute_like(vm, &module, wrong, false)).transpose()?.flatten()
        }
        Some(frame) if is_name => variable_like(vm, frame, wrong)?,
        None if is_name => None,
        _ => {
            let owner = vm.get_attr(exception, "obj")?;
            let receiver = frame.map(|frame| receiver(vm, frame)).transpose()?.flatten();
            attribute_like(vm, &owner, wrong, receiver.is_some_and(|it| it.is(&owner)))?
        }
    };
    let is_module = is_name && wrong.text().as_str().is_some_and(raw::is_library_module);
    Ok(match (meant, is_module) {
        (Some(meant), true) => {
            format!(". Did you mean: '{meant}'? Or did you forget to import '{wrong}'?")
        }
        (Some(meant), false) => format!(". Did you mean: '{meant}'?"),
        (None, true) => format!(". Did you forget to import '{wrong}'?"),
        (None, false) => String::new(),
    })
}

fn nearest(wrong: &Str, candidates: impl Iterator<Item = Value>) -> Option<String> {
    let names = Vec::from_iter(candidates.take(MOST_CANDIDATES).flat_map(Value::into_ref::<Str>));
    let meant = raw::nearest_name(wrong.text(), names.iter().map(|name| name.text()))?;
    Some(meant.to_string_lossy().into_owned())
}

/// Those of a function. A module's are its globals.
fn locals(vm: &Vm, frame: &Ref<Native<FrameObject>>) -> PyResult<Ref<raw::Dict>> {
    let locals = vm.new_dict();
    if frame.code().name.text() != "<module>" {
        locals.merge(vm, &vm.get_attr(&frame.to_value(), "f_locals")?, true)?;
    }
    Ok(locals)
}

fn receiver(vm: &Vm, frame: &Ref<Native<FrameObject>>) -> PyResult<Option<Value>> {
    Ok(locals(vm, frame)?.get_name("self"))
}

fn variable_like(
    vm: &Vm,
    frame: &Ref<Native<FrameObject>>,
    wrong: &Str,
) -> PyResult<Option<String>> {
    let scopes = [locals(vm, frame)?, frame.globals(), vm.builtins()?];
    if let Some(receiver) = scopes[0].get_name("self")
        && vm.find_attr(&receiver, wrong)?.is_some()
    {
        return Ok(Some(format!("self.{wrong}")));
    }
    Ok(nearest(wrong, scopes.iter().flat_map(|scope| scope.iter().map(|(name, _)| name))))
}

fn attribute_like(vm: &Vm, owner: &Value, wrong: &Str, is_own: bool) -> PyResult<Option<String>> {
    let Some(dir) = vm.builtins()?.get_name("dir") else { return Ok(None) };
    let is_private = |name: &Str| name.as_bytes().starts_with(b"_");
    let is_offered =
        |name: &Value| is_own || is_private(wrong) || !name.as_str().is_some_and(is_private);
    let names = vm.to_vec(&vm.call(&dir, std::slice::from_ref(owner))?)?;
    Ok(nearest(wrong, names.into_iter().filter(is_offered)))
}
