//! The compiler as Python code sees it: its errors as exceptions, and its stages as modules.

pub mod ast;
mod node;
pub mod suggestions;
pub mod symtable;

use std::borrow::Cow;

use taipan_builtins::buffer::Buffer;
use taipan_builtins::os::{fs_decode, fs_encode, fspath};
use taipan_bytecode::Location;
use taipan_compiler::source::{self, Decoded};
use taipan_compiler::{CompileError, ErrorKind, Mode, Options, Warning};
use taipan_object::prelude::*;

use crate::{config, host};

pub static INCOMPLETE_INPUT: ClassDef = ClassDef::new("_IncompleteInputError")
    .doc("Source that more lines could complete.")
    .bases(&[ClassId::Builtin(Builtin::SyntaxError)])
    .subclassable();

pub fn mode_named(name: &str) -> Option<Mode> {
    match name {
        "exec" => Some(Mode::Exec),
        "eval" => Some(Mode::Eval),
        "single" => Some(Mode::Single),
        _ => None,
    }
}

/// A file name given as `str`, `bytes` or a path-like object.
pub fn filename(vm: &Vm, path: &Value) -> PyResult<Ref<Str>> {
    let path = fspath(vm, path)?;
    let name = path.downcast().map_or_else(|| vm.str(&path), |it: &Bytes| Ok(fs_decode(vm, it)))?;
    if name.as_bytes().contains(&0) {
        return Err(vm.value_error("embedded null character"));
    }
    Ok(name)
}

pub fn options<'a>(vm: &Vm, filename: &'a Text, mode: Mode) -> Options<'a> {
    Options {
        optimize: config(vm).optimize,
        omits_columns: config(vm).extra_option("no_debug_ranges").is_some(),
        increment: config(vm).increment,
        max_int_digits: taipan_builtins::int::max_str_digits(vm).get(),
        ..Options::new(filename, mode)
    }
}

/// Tells the audit hooks of source that is about to be parsed, and burns fuel for it.
pub fn announce(vm: &Vm, source: &str, options: &Options<'_>) -> PyResult<()> {
    vm.audit("compile", || (source.as_bytes(), options.filename))?;
    vm.spend(source.len() / 4)
}

pub fn compile_text(vm: &Vm, source: &str, options: &Options<'_>) -> PyResult<Ref<Code>> {
    announce(vm, source, options)?;
    let unit = reporting(vm, options.filename, |warnings| {
        taipan_compiler::compile(source, options, warnings)
    })?;
    vm.load_code(unit).inspect(|code| taipan_interpreter::record::note_source(vm, code, source))
}

/// Compiles the contents of a module's file.
pub fn compile_file(vm: &Vm, contents: &[u8], filename: &Text) -> PyResult<Ref<Code>> {
    if let Some(at) = contents.iter().position(|&byte| byte == 0) {
        let before = String::from_utf8_lossy(&contents[..at]);
        let before = source::normalize_newlines(&before);
        let line = Location::whole_line(before.split('\n').count() as i32);
        let mut error = CompileError::at(line, "source code cannot contain null bytes");
        error.text = before.rsplit('\n').next().map(str::to_owned);
        return Err(raise(vm, *error, filename));
    }
    compile_text(vm, &decode(vm, contents, filename)?, &options(vm, filename, Mode::Exec))
}

pub fn decode<'a>(vm: &Vm, bytes: &'a [u8], filename: &Text) -> PyResult<Cow<'a, str>> {
    let encoding = match source::decode(bytes, &filename.to_string_lossy()) {
        Ok(Decoded::Text(text)) => return Ok(text),
        Ok(Decoded::NeedsCodec(encoding)) => encoding,
        Err(error) => return Err(raise(vm, *error, filename)),
    };
    match decode_as(vm, bytes, encoding) {
        Ok(text) => Ok(text.into()),
        Err(raised) => {
            let cause = vm.str(vm.catch_only(raised, Builtin::Exception)?.as_value())?;
            Err(raise(vm, *CompileError::at(Location::whole_line(0), cause.to_string()), filename))
        }
    }
}

fn decode_as(vm: &Vm, bytes: &[u8], encoding: &str) -> PyResult<String> {
    Ok(taipan_builtins::codec::decode(vm, bytes, encoding, "strict")?.to_utf8(vm)?.to_owned())
}

/// The text of a `str`, or of a bytes-like object that holds a file's contents.
pub fn source_text<'a>(
    vm: &Vm,
    source: &'a Value,
    filename: &Text,
) -> PyResult<Option<Cow<'a, str>>> {
    if let Some(text) = source.as_str() {
        return Ok(Some(text.to_utf8(vm)?.into()));
    }
    let Some(bytes) = Buffer::find(vm, source)? else { return Ok(None) };
    Ok(Some(decode(vm, &bytes.snapshot(vm)?.bytes(), filename)?.into_owned().into()))
}

/// Runs a stage of the compiler, then issues its warnings and raises its error.
pub fn reporting<T>(
    vm: &Vm,
    filename: &Text,
    stage: impl FnOnce(&mut Vec<Warning>) -> Result<T, Box<CompileError>>,
) -> PyResult<T> {
    let mut warnings = Vec::new();
    let result = vm.metered(|| Ok(stage(&mut warnings)))?;
    for Warning { message, location } in warnings {
        let category = vm.class(Builtin::SyntaxWarning).to_value();
        let arguments =
            [vm.value(&*message)?, category, vm.value(filename)?, vm.value(location.line)?];
        let issued = vm.call(&vm.import_from("warnings", "warn_explicit")?, &arguments);
        // A warning that a filter makes an error is more use as a SyntaxError, which has a place.
        if vm.suppress(Builtin::SyntaxWarning, issued)?.is_none() {
            let message = message.replace(" Such sequences will not work in the future.", "");
            return Err(raise(vm, *CompileError::at(location, message), filename));
        }
    }
    result.map_err(|error| raise(vm, *error, filename))
}

fn raise(vm: &Vm, error: CompileError, filename: &Text) -> Raised {
    let class = match error.kind {
        ErrorKind::Syntax => Builtin::SyntaxError.into(),
        ErrorKind::Indentation => Builtin::IndentationError.into(),
        ErrorKind::Tab => Builtin::TabError.into(),
        ErrorKind::IncompleteInput => INCOMPLETE_INPUT.id(),
        ErrorKind::Recursion => return vm.raise(Builtin::RecursionError, error.message),
    };
    let CompileError { message, line, offset, end_line, end_offset, text, source, .. } = error;
    let mut arguments = vec![vm.new_formatted(&message).into()];
    if line >= 0 {
        let text = text.or_else(|| line_of_file(vm, filename, line));
        match vm.value((filename, line, offset, text, end_line, end_offset)) {
            Ok(details) => arguments.push(details),
            Err(raised) => return raised,
        }
    }
    let exception = vm.catch(vm.raise_call(vm.class(class), &arguments));
    let noted = source.map_or(Ok(()), |source| {
        vm.set_attr(exception.as_value(), "_metadata", &vm.value((0, 0, source))?)
    });
    noted.err().unwrap_or_else(|| vm.rethrow(exception))
}

/// A line of a source file, with its newline.
pub fn line_of_file(vm: &Vm, filename: &Text, line: i32) -> Option<String> {
    let contents = match crate::import::embedded(filename) {
        Some(file) => file.source().to_vec(),
        None => host(vm)
            .files()
            .ok()?
            .read(&fs_encode(vm, &vm.new_str(filename)).map_err(|raised| vm.catch(raised)).ok()?)
            .ok()?,
    };
    let text = match source::decode(&contents, "").ok()? {
        Decoded::Text(text) => text,
        Decoded::NeedsCodec(encoding) => {
            decode_as(vm, &contents, encoding).map_err(|raised| vm.catch(raised)).ok()?.into()
        }
    };
    let index = usize::try_from(line - 1).ok()?;
    source::normalize_newlines(&text).split_inclusive('\n').nth(index).map(str::to_owned)
}
