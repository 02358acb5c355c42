//! Import statements. Finding modules is the work of `__import__`.

use taipan_bytecode::flags::OPTIMIZED;
use taipan_object::prelude::*;

use super::Context;

pub fn name(cx: Context<'_>, [level, names]: [Value; 2]) -> PyResult {
    let (vm, function) = (cx.vm, cx.fp.function());
    let import = vm.find_item(&function.builtins, &vm.name(Name::__import__).to_value())?;
    let import = import
        .ok_or_else(|| import_error(vm, "__import__ not found".to_owned(), Default::default()))?;
    let locals = if cx.fp.code().has_flag(OPTIMIZED) { Value::NONE } else { cx.fp.namespace() };
    vm.call(&import, &[cx.name().to_value(), function.globals.to_value(), locals, names, level])
}

fn import_error(vm: &Vm, message: String, [module, path, name]: [Value; 3]) -> Raised {
    vm.with_fields(
        vm.raise(Builtin::ImportError, &message),
        [vm.new_formatted(&message).into(), module, path, name],
    )
}

pub fn from(cx: Context<'_>, [module]: [Value; 1]) -> PyResult {
    let (vm, name) = (cx.vm, cx.name());
    if let Some(found) = vm.find_attr(&module, name)? {
        return Ok(found);
    }
    // In a circular import, a submodule is not yet an attribute of its package.
    let package =
        vm.find_attr(&module, Name::__name__)?.filter(|package| package.as_str().is_some());
    if let Some(package) = package.as_ref().and_then(Value::as_str)
        && let Some(found) =
            (vm.hooks().runtime.loaded_module)(vm, &vm.new_formatted(&format!("{package}.{name}")))?
    {
        return Ok(found);
    }
    let real = module.payload::<Module>();
    let path = real
        .and_then(|module| module.namespace.get_name("__file__"))
        .filter(|path| path.as_str().is_some());
    let is_unfinished =
        real.map(|module| vm.unfinished_module_origin(module)).transpose()?.flatten().is_some();
    let shown = package
        .as_ref()
        .map_or_else(|| "'<unknown module name>'".to_owned(), |package| vm.describe(package));
    let place = path.as_ref().and_then(Value::as_str).map(|path| format!(" ({path})"));
    let advise = |(module, name): (&Native<Module>, _)| {
        (vm.hooks().runtime.shadowing_advice)(vm, module, name)
    };
    let source = match real.zip(package.as_ref()).map(advise).transpose()?.flatten() {
        Some(advice) => format!("{shown} ({advice})"),
        None if is_unfinished => format!(
            "partially initialized module {shown} (most likely due to a circular import){}",
            place.unwrap_or_default()
        ),
        None => format!("{shown}{}", place.as_deref().unwrap_or(" (unknown location)")),
    };
    let message = format!("cannot import name {} from {source}", vm.describe(&name.to_value()));
    Err(import_error(
        vm,
        message,
        [package.unwrap_or_default(), path.unwrap_or_default(), name.to_value()],
    ))
}

/// `from module import *`.
pub fn star(cx: Context<'_>, module: &Value) -> PyResult<()> {
    let vm = cx.vm;
    let listed = vm.find_attr(module, Name::__all__)?;
    let names = match &listed {
        Some(names) => names.clone(),
        None => vm.find_attr(module, Name::__dict__)?.ok_or_else(|| {
            import_error(
                vm,
                "from-import-* object has no __dict__ and no __all__".to_owned(),
                Default::default(),
            )
        })?,
    };
    for key in vm.to_vec(&names)? {
        let Some(name) = key.as_str() else {
            let (noun, source) =
                if listed.is_some() { ("Item", "__all__") } else { ("Key", "__dict__") };
            let (module, class) =
                (vm.str(&vm.get_attr(module, Name::__name__)?)?, vm.type_name(&key));
            return Err(
                vm.type_error(format!("{noun} in {module}.{source} must be str, not {class}"))
            );
        };
        if listed.is_some() || !name.as_bytes().starts_with(b"_") {
            vm.set_item(&cx.fp.namespace(), &key, &vm.get_attr(module, name)?)?;
        }
    }
    Ok(())
}
