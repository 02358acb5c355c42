//! `compile`, `eval` and `exec`.

use taipan_compiler::{FUTURE_FLAGS, Mode, Options};
use taipan_object::prelude::*;

use crate::syntax::{self, ast::Product};

pub use functions::MEMBERS;

const NESTED_SCOPES: u32 = 0x10;
const DONT_IMPLY_DEDENT: u32 = 0x200;
const ONLY_AST: u32 = 0x400;
const TYPE_COMMENTS: u32 = 0x1000;
const ALLOW_TOP_LEVEL_AWAIT: u32 = 0x2000;
const ALLOW_INCOMPLETE_INPUT: u32 = 0x4000;
const OPTIMIZED_AST: u32 = 0x8000;
const KNOWN_FLAGS: u32 = FUTURE_FLAGS
    | NESTED_SCOPES
    | DONT_IMPLY_DEDENT
    | ONLY_AST
    | TYPE_COMMENTS
    | ALLOW_TOP_LEVEL_AWAIT
    | ALLOW_INCOMPLETE_INPUT
    | OPTIMIZED_AST;

fn mode_for(vm: &Vm, name: &str, product: Product) -> PyResult<Mode> {
    let complaint = match (syntax::mode_named(name), name, product) {
        (Some(mode), ..) => return Ok(mode),
        (_, "func_type", Product::Code) => "'func_type' requires flag PyCF_ONLY_AST",
        (_, "func_type", _) => return Ok(Mode::FunctionType),
        (.., Product::Code) => "must be 'exec', 'eval' or 'single'",
        _ => "must be 'exec', 'eval', 'single' or 'func_type'",
    };
    Err(vm.value_error(format!("compile() mode {complaint}")))
}

fn running_function(vm: &Vm) -> Option<Ref<Function>> {
    (vm.hooks().interpreter.function)(vm, 0)
}

fn inherited_flags(vm: &Vm) -> u32 {
    running_function(vm).map_or(0, |function| function.code().outline.flags & FUTURE_FLAGS)
}

fn is_mapping(vm: &Vm, value: &Value) -> bool {
    vm.class_of(value).lookup(Name::__getitem__).is_some()
}

/// The globals and locals to run in, which by default are the caller's.
fn namespaces(
    vm: &Vm,
    globals: Option<&Dict>,
    locals: Option<&Value>,
) -> PyResult<(Ref<Dict>, Value)> {
    let caller = running_function(vm);
    let (globals, default_locals) = match (globals, &caller) {
        (Some(globals), _) => (globals.to_ref(), globals.to_value()),
        (None, Some(caller)) if locals.is_some() => (caller.globals.clone(), Value::NONE),
        (None, Some(caller)) => (caller.globals.clone(), (vm.hooks().interpreter.locals)(vm)?),
        (None, None) => return Err(vm.system_error("globals and locals cannot be NULL")),
    };
    if globals.get_name(Name::__builtins__).is_none() {
        vm.complete_startup()?;
        let builtins =
            caller.map_or_else(|| vm.builtins().map(Value::from), |it| Ok(it.builtins.clone()))?;
        globals.set_name(Name::__builtins__, builtins);
    }
    Ok((globals, locals.map_or(default_locals, Value::clone)))
}

fn code_of(vm: &Vm, source: &Value, mode: Mode) -> PyResult<Ref<Code>> {
    if let Some(code) = source.downcast::<Code>() {
        return Ok(code.to_ref());
    }
    let (filename, name) =
        (Text::new("<string>"), if mode == Mode::Eval { "eval" } else { "exec" });
    let Some(text) = syntax::source_text(vm, source, filename)? else {
        return Err(vm.type_error(format!("{name}() arg 1 must be a string, bytes or code object")));
    };
    let text = if mode == Mode::Eval { text.trim_start_matches([' ', '\t']) } else { &text };
    let options =
        Options { future_flags: inherited_flags(vm), ..syntax::options(vm, filename, mode) };
    syntax::compile_text(vm, text, &options)
}

fn attach_closure(vm: &Vm, function: &Function, closure: Option<&Value>) -> PyResult<()> {
    let count = function.code().free_variable_count();
    let cells = closure.and_then(Value::exact::<Tuple>).filter(|cells| cells.len() == count);
    match count {
        0 if closure.is_none() => Ok(()),
        0 => Err(vm.type_error("cannot use a closure with this code object")),
        _ if cells.is_some_and(|cells| function.set_closure(cells.to_ref())) => Ok(()),
        _ => {
            Err(vm.type_error(format!("code object requires a closure of exactly length {count}")))
        }
    }
}

#[natives]
mod functions {
    /// Compile source into a code object that `exec` or `eval` can run.
    #[function]
    fn compile(
        vm: &Vm,
        #[named] source: &Value,
        filename: &Value,
        mode: &str,
        #[default(0)] flags: i32,
        #[default(false)] dont_inherit: bool,
        #[default(-1)] optimize: i32,
        #[keyword]
        #[name("_feature_version")]
        #[default(-1)]
        feature_version: i32,
    ) -> PyResult {
        let filename = syntax::filename(vm, filename)?;
        let flags = flags as u32 | if dont_inherit { 0 } else { inherited_flags(vm) };
        if flags & !KNOWN_FLAGS != 0 {
            return Err(vm.value_error("compile(): unrecognised flags"));
        } else if !(-1..=2).contains(&optimize) {
            return Err(vm.value_error("compile(): invalid optimize value"));
        }
        let product = match (flags & ONLY_AST != 0, flags & OPTIMIZED_AST != 0) {
            (false, _) => Product::Code,
            (true, false) => Product::Tree,
            (true, true) => Product::OptimizedTree,
        };
        let mode = mode_for(vm, mode, product)?;
        let defaults = syntax::options(vm, filename.text(), mode);
        let older = u8::try_from(feature_version).ok().filter(|_| product != Product::Code);
        let options = Options {
            future_flags: flags & FUTURE_FLAGS,
            optimize: u8::try_from(optimize).unwrap_or(defaults.optimize),
            minor_version: older
                .filter(|&minor| minor < defaults.minor_version)
                .unwrap_or(defaults.minor_version),
            allow_top_level_await: flags & ALLOW_TOP_LEVEL_AWAIT != 0,
            allow_incomplete_input: flags & ALLOW_INCOMPLETE_INPUT != 0,
            blocks_need_empty_line: flags & DONT_IMPLY_DEDENT != 0,
            type_comments: flags & TYPE_COMMENTS != 0,
            ..defaults
        };
        match (syntax::source_text(vm, source, filename.text())?, product) {
            (Some(text), Product::Code) => {
                syntax::compile_text(vm, &text, &options).map(Value::from)
            }
            (Some(text), _) => syntax::ast::parse(vm, &text, &options, product),
            (None, _) => syntax::ast::compile(vm, source, &options, product),
        }
    }

    /// Evaluate an expression, given as source or as a code object.
    #[function]
    fn eval(
        vm: &Vm,
        source: &Value,
        #[named]
        #[or_none]
        globals: Option<&Value>,
        #[or_none] locals: Option<&Value>,
    ) -> PyResult {
        if locals.is_some_and(|locals| !is_mapping(vm, locals)) {
            return Err(vm.type_error("locals must be a mapping"));
        }
        let not_a_dict = |globals| match is_mapping(vm, globals) {
            true => vm.type_error("globals must be a real dict; try eval(expr, {}, mapping)"),
            false => vm.type_error("globals must be a dict"),
        };
        let globals = globals.map(|it| it.downcast().ok_or_else(|| not_a_dict(it))).transpose()?;
        let (globals, locals) = namespaces(vm, globals, locals)?;
        let code = code_of(vm, source, Mode::Eval)?;
        vm.audit("exec", || (code.clone(),))?;
        if code.free_variable_count() > 0 {
            return Err(
                vm.type_error("code object passed to eval() may not contain free variables")
            );
        }
        (vm.hooks().interpreter.run)(vm, &*vm.new_function(code, globals)?, &locals)
    }

    /// Execute statements, given as source or as a code object.
    #[function]
    fn exec(
        vm: &Vm,
        source: &Value,
        #[named]
        #[or_none]
        globals: Option<&Value>,
        #[or_none] locals: Option<&Value>,
        #[keyword]
        #[or_none]
        closure: Option<&Value>,
    ) -> PyResult<()> {
        let mismatch =
            |wanted: &str, found| vm.type_error(format!("{wanted}, not {}", vm.type_name(found)));
        let globals = globals
            .map(|it| it.downcast().ok_or_else(|| mismatch("exec() globals must be a dict", it)));
        let (globals, locals) = namespaces(vm, globals.transpose()?, locals)?;
        if !is_mapping(vm, &locals) {
            return Err(mismatch("locals must be a mapping or None", &locals));
        } else if closure.is_some() && source.downcast::<Code>().is_none() {
            return Err(vm.type_error("closure can only be used when source is a code object"));
        }
        let function = vm.new_function(code_of(vm, source, Mode::Exec)?, globals)?;
        attach_closure(vm, &function, closure)?;
        vm.audit("exec", || (function.code(),))?;
        (vm.hooks().interpreter.run)(vm, &function, &locals).map(drop)
    }
}
