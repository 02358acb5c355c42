//! The place that a warning is blamed on.

use taipan_object::prelude::*;
use taipan_text::search;

pub(super) struct Origin {
    pub filename: Value,
    pub line: i64,
    pub module: Value,
    /// The warnings that the module has shown already.
    pub registry: Option<Ref<Dict>>,
}

fn filename_of(vm: &Vm, frame: &Value) -> PyResult<Ref<Str>> {
    vm.str(&vm.get_attr(&vm.get_attr(frame, "f_code")?, "co_filename")?)
}

fn is_import_machinery(filename: &Str) -> bool {
    ["importlib", "_bootstrap"]
        .iter()
        .all(|part| search::find(filename.as_bytes(), part.as_bytes()).is_some())
}

/// The frame at `level`, where those of `importlib` and of `skipped` files do not count.
fn blamed_frame(vm: &Vm, mut level: isize, skipped: &[&Str]) -> PyResult<Option<Value>> {
    let Some(mut frame) = (vm.hooks().interpreter.frame)(vm, 0) else { return Ok(None) };
    let counts_all = level <= 1 || is_import_machinery(&*filename_of(vm, &frame)?);
    while level > 1 {
        frame = vm.get_attr(&frame, "f_back")?;
        if frame.is_none() {
            return Ok(None);
        }
        let filename = filename_of(vm, &frame)?;
        let is_hidden = is_import_machinery(&filename)
            || skipped.iter().any(|prefix| filename.as_bytes().starts_with(prefix.as_bytes()));
        level -= isize::from(counts_all || !is_hidden);
    }
    Ok(Some(frame))
}

impl Origin {
    pub fn of_caller(vm: &Vm, level: isize, skipped: &[Value]) -> PyResult<Origin> {
        let skipped = skipped.iter().map(|prefix| {
            prefix.as_str().ok_or_else(|| {
                let found = vm.type_name(prefix);
                vm.type_error(format!("Found non-str '{found}' in skip_file_prefixes."))
            })
        });
        let skipped = skipped.collect::<PyResult<Vec<_>>>()?;
        let (filename, line, globals) = match blamed_frame(vm, level, &skipped)? {
            Some(frame) => (
                filename_of(vm, &frame)?,
                vm.get_attr(&frame, "f_lineno")?.as_small_int().unwrap_or(-1),
                vm.get_attr(&frame, "f_globals")?,
            ),
            None => (vm.intern("<sys>"), 0, vm.import_from("sys", "__dict__")?),
        };
        let globals = globals.into_ref::<Dict>().unwrap_or_else(|_| vm.new_dict());
        if globals.get_name("__warningregistry__").is_none() {
            globals.set_name("__warningregistry__", vm.new_dict().into());
        }
        let name = globals.get_name(Name::__name__);
        let name = name.filter(|name| name.is_none() || name.as_str().is_some());
        Ok(Origin {
            filename: filename.into(),
            line,
            module: name.unwrap_or_else(|| vm.intern("<string>").into()),
            registry: to_registry(vm, globals.get_name("__warningregistry__"))?,
        })
    }
}

pub(super) fn to_registry(vm: &Vm, given: Option<Value>) -> PyResult<Option<Ref<Dict>>> {
    let registry = given.filter(|given| !given.is_none()).map(Value::into_ref).transpose();
    registry.map_err(|_| vm.type_error("'registry' must be a dict or None"))
}

pub(super) fn module_of_file(vm: &Vm, filename: &Str) -> PyResult {
    match filename.as_bytes() {
        [] => vm.value("<unknown>"),
        [stem @ .., b'.', b'p', b'y'] => vm.value(&filename[..stem.len()]),
        _ => Ok(filename.to_value()),
    }
}

/// Lets the line be shown even if only the module's loader can read `filename`.
pub(super) fn offer_source(vm: &Vm, filename: &Str, globals: &Value) -> PyResult<()> {
    if globals.downcast::<Dict>().is_none() {
        let found = vm.type_name(globals);
        return Err(vm.type_error(format!("module_globals must be a dict, not '{found}'")));
    }
    let find_loader = vm.import_from("importlib._bootstrap_external", "_bless_my_loader")?;
    vm.call(&find_loader, std::slice::from_ref(globals))?;
    let remember = vm.import_from("linecache", "lazycache")?;
    vm.call(&remember, &[filename.to_value(), globals.clone()]).map(drop)
}
