//! `_warnings`. A warning that the filters ignore runs no Python code and imports nothing.

mod filters;
mod origin;

use std::cell::Cell;

use taipan_object::prelude::*;

use self::origin::Origin;
use crate::thread::Lock;

pub static MODULE: ModuleDef = ModuleDef::new("_warnings", "The native half of warnings.")
    .members(&[functions::MEMBERS])
    .init(add_names);

/// The fields follow the attributes of `warnings`, which programs may rebind or delete.
struct State {
    filters: Field,
    default_action: Field,
    once_registry: Field,
    /// The variable through which `catch_warnings` gives a context filters of its own.
    context: Field,
    /// A registry of another version was filled under other filters.
    version: Cell<i64>,
    lock: Lock,
}

fn state(vm: &Vm) -> &State {
    vm.state_or_else(|| State {
        filters: Field::new(filters::defaults(vm)),
        default_action: Field::new(vm.intern("default").into()),
        once_registry: Field::new(vm.new_dict().into()),
        context: Field::empty(),
        version: Cell::new(0),
        lock: Lock::reentrant(),
    })
}

fn add_names(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    let state = state(vm);
    if state.context.is_empty() {
        let class = vm.class(&crate::contextvars::VARIABLE).to_value();
        state.context.set(vm.call(&class, &[vm.value("_warnings_context")?])?);
    }
    namespace.set_name("filters", state.filters.get_or_none());
    namespace.set_name("_defaultaction", state.default_action.get_or_none());
    namespace.set_name("_onceregistry", state.once_registry.get_or_none());
    namespace.set_name("_warnings_context", state.context.get_or_none());
    Ok(())
}

/// The attribute of `warnings` if that is loaded and has it, and otherwise its last known value.
fn setting(vm: &Vm, name: &str, known: &Field) -> PyResult {
    if let Some(module) = (vm.hooks().runtime.loaded_module)(vm, &vm.intern("warnings"))?
        && let Some(current) = vm.find_attr(&module, name)?
    {
        known.set(current);
    }
    Ok(known.get_or_none())
}

/// Issues a warning on behalf of the frame that is `stack_level - 1` calls up.
pub fn warn(vm: &Vm, category: &Class, message: &str, stack_level: usize) -> PyResult<()> {
    let origin = Origin::of_caller(vm, stack_level as isize, &[])?;
    issue(vm, &vm.value(message)?, &category.to_value(), &origin, Value::none())
}

/// Whether `registry` has the key from under the current filters. Empties one that is stale.
fn was_seen(vm: &Vm, registry: &Dict, key: &Value) -> PyResult<bool> {
    let version = state(vm).version.get();
    if registry.get_name("version").and_then(|it| it.as_small_int()) != Some(version) {
        registry.clear();
        registry.set_name("version", vm.new_int(version));
    }
    registry.get(vm, key)?.map_or(Ok(false), |mark| vm.is_true(&mark))
}

fn is_first(vm: &Vm, registry: &Dict, key: impl IntoValue) -> PyResult<bool> {
    let key = vm.value(key)?;
    Ok(!was_seen(vm, registry, &key)? && registry.set(vm, &key, Value::TRUE).map(|()| true)?)
}

fn once_registry(vm: &Vm) -> PyResult<Ref<Dict>> {
    setting(vm, "onceregistry", &state(vm).once_registry)?.into_ref().map_err(|found| {
        let found = vm.type_name(&found);
        vm.type_error(format!("_warnings.onceregistry must be a dict, not '{found}'"))
    })
}

/// Acts on the filters, and says whether the warning is to be shown.
fn screen(vm: &Vm, warning: &Value, text: &Value, class: &Value, at: &Origin) -> PyResult<bool> {
    let key = vm.value((text, class, at.line))?;
    let registry = at.registry.as_deref();
    if registry.map_or(Ok(false), |registry| was_seen(vm, registry, &key))? {
        return Ok(false);
    }
    let (action, filter) = filters::find(vm, text, class, at)?;
    match action.as_bytes() {
        b"error" => return Err(vm.throw(vm.to_exception(warning)?)),
        b"ignore" => return Ok(false),
        b"always" | b"all" => return Ok(true),
        _ => registry.map_or(Ok(()), |registry| registry.set(vm, &key, Value::TRUE))?,
    }
    match (action.as_bytes(), registry) {
        (b"default", _) | (b"module", None) => Ok(true),
        (b"module", Some(registry)) => is_first(vm, registry, (text, class, 0)),
        (b"once", Some(registry)) => is_first(vm, registry, (text, class)),
        (b"once", None) => is_first(vm, &*once_registry(vm)?, (text, class)),
        _ => Err(vm.runtime_error(format!(
            "Unrecognized action ({}) in warnings.filters:\n {}",
            vm.describe(action.as_value()),
            vm.describe(&filter)
        ))),
    }
}

fn is_warning(vm: &Vm, value: &Value) -> PyResult<bool> {
    vm.is_instance(value, &vm.class(Builtin::Warning).to_value())
}

fn issue(vm: &Vm, message: &Value, class: &Value, at: &Origin, source: &Value) -> PyResult<()> {
    // A module's name is `None` once it has been torn down.
    if at.module.is_none() {
        return Ok(());
    }
    let (warning, text, class) = match is_warning(vm, message)? {
        true => (message.clone(), vm.str(message)?.into(), vm.class_of(message).to_value()),
        false => (vm.call(class, std::slice::from_ref(message))?, message.clone(), class.clone()),
    };
    let lock = &state(vm).lock;
    lock.acquire(vm, None)?;
    let is_shown = screen(vm, &warning, &text, &class, at);
    lock.release(vm, 1)?;
    if !is_shown? {
        return Ok(());
    }
    let module = vm.suppress(Builtin::ImportError, vm.import("warnings"))?;
    let show = module.as_ref().map(|module| vm.find_attr(module, "_showwarnmsg")).transpose()?;
    let (Some(module), Some(Some(show))) = (module, show) else {
        return show_plainly(vm, &text, &class, at);
    };
    if !vm.is_callable(&show) {
        return Err(vm.type_error("warnings._showwarnmsg() must be set to a callable"));
    }
    let (file, line) = (at.filename.clone(), vm.new_int(at.line));
    let details = [warning, class, file, line, Value::NONE, Value::NONE, source.clone()];
    vm.call(&show, &[vm.call_method(&module, "WarningMessage", &details)?]).map(drop)
}

/// For when `warnings` cannot do it, as late in shutdown.
fn show_plainly(vm: &Vm, text: &Value, class: &Value, at: &Origin) -> PyResult<()> {
    let name = vm.str(&vm.get_attr(class, Name::__name__)?)?;
    let mut report = format!("{}:{}: {name}: {}\n", vm.str(&at.filename)?, at.line, vm.str(text)?);
    let line = vm.import_from("linecache", "getline");
    if let Some(line) = vm.suppress(Builtin::ImportError, line)? {
        let line = vm.str(&vm.call(&line, &[at.filename.clone(), vm.new_int(at.line)])?)?;
        if !line.as_bytes().trim_ascii().is_empty() {
            report += &format!("  {}\n", line.to_string().trim());
        }
    }
    let written = vm
        .import_from("sys", "stderr")
        .and_then(|stream| vm.call_method(&stream, "write", &[vm.value(report)?]));
    vm.suppress(Builtin::Exception, written).map(drop)
}

fn checked_category(vm: &Vm, message: &Value, given: Option<&Value>) -> PyResult {
    if is_warning(vm, message)? {
        return Ok(vm.class_of(message).to_value());
    }
    let Some(category) = given else { return Ok(vm.class(Builtin::UserWarning).to_value()) };
    let found = match category.downcast::<Class>() {
        Some(class) if class.is_subclass_of(vm.class(Builtin::Warning)) => {
            return Ok(category.clone());
        }
        _ => vm.type_name(category),
    };
    Err(vm.type_error(format!("category must be a Warning subclass, not '{found}'")))
}

#[natives]
mod functions {
    /// Issue a warning, which the filters may ignore or turn into an exception.
    #[function(
        parameters = "message, category=None, stacklevel=1, source=None, *, skip_file_prefixes=()"
    )]
    fn warn(
        vm: &Vm,
        #[named] message: &Value,
        #[or_none] category: Option<&Value>,
        #[default(1)] stacklevel: isize,
        #[default(Value::NONE)] source: Value,
        #[keyword] skip_file_prefixes: Option<&Tuple>,
    ) -> PyResult<()> {
        let category = checked_category(vm, message, category)?;
        let skipped = skip_file_prefixes.map_or(&[][..], |prefixes| prefixes);
        let level = if skipped.is_empty() { stacklevel } else { stacklevel.max(2) };
        issue(vm, message, &category, &Origin::of_caller(vm, level, skipped)?, &source)
    }

    /// As `warn`, for a place that is given and not taken from the stack.
    #[function]
    fn warn_explicit(
        vm: &Vm,
        #[named] message: &Value,
        category: &Value,
        filename: &Str,
        lineno: i32,
        module: Option<Value>,
        #[or_none] registry: Option<Value>,
        #[or_none] module_globals: Option<&Value>,
        #[default(Value::NONE)] source: Value,
    ) -> PyResult<()> {
        module_globals.map(|globals| origin::offer_source(vm, filename, globals)).transpose()?;
        let origin = Origin {
            filename: filename.to_value(),
            line: lineno.into(),
            module: module.map_or_else(|| origin::module_of_file(vm, filename), Ok)?,
            registry: origin::to_registry(vm, registry)?,
        };
        issue(vm, message, category, &origin, &source)
    }

    /// Take the lock that guards the filters.
    #[function]
    fn _acquire_lock(vm: &Vm) -> PyResult<()> {
        state(vm).lock.acquire(vm, None).map(drop)
    }

    /// Release the lock that guards the filters.
    #[function]
    fn _release_lock(vm: &Vm) -> PyResult<()> {
        state(vm).lock.release(vm, 1)
    }

    /// Forget which warnings have been shown, since the filters have changed.
    #[function]
    fn _filters_mutated_lock_held(vm: &Vm) -> PyResult<()> {
        let state = state(vm);
        if !state.lock.is_owned(vm) {
            return Err(vm.runtime_error("warnings lock is not held"));
        }
        state.version.update(|version| version + 1);
        Ok(())
    }
}
