//! `open`, which stacks the layers that a mode asks for.

use taipan_builtins::os::fspath;
use taipan_host::{Fd, STDERR, STDIN};
use taipan_object::prelude::*;

use super::DEFAULT_BUFFER_SIZE;
use super::buffered::{RANDOM, READER, WRITER};
use super::file::{FILE, File};
use super::text::{TEXT_WRAPPER, default_encoding};
use crate::cleanup::finally;

const LARGEST_DEFAULT_BUFFER: usize = 8 << 20;

fn make(vm: &Vm, class: &'static ClassDef, arguments: impl IntoValue) -> PyResult {
    vm.construct(vm.class(class), Args::new(&vm.to_tuple(&vm.value(arguments)?)?))
}

fn is_terminal(vm: &Vm, raw: &Value) -> PyResult<bool> {
    let may_be = raw.payload::<File>().is_some_and(|file| file.may_be_terminal.get());
    Ok(may_be && vm.is_true(&vm.call_method(raw, "isatty", &[])?)?)
}

/// `sys.stdin`, `sys.stdout` or `sys.stderr`.
pub fn open_standard_stream(
    vm: &Vm,
    fd: Fd,
    is_unbuffered: bool,
    encoding: &str,
    errors: &str,
) -> PyResult {
    let (mode, class) = if fd == STDIN { ("r", &READER) } else { ("w", &WRITER) };
    let raw = make(vm, &FILE, (fd, mode, false))?;
    let name = ["<stdin>", "<stdout>", "<stderr>"][fd as usize];
    vm.set_attr(&raw, "name", &vm.value(name)?)?;
    let flushes_lines = !is_unbuffered && (fd == STDERR || is_terminal(vm, &raw)?);
    let buffer = if is_unbuffered && fd != STDIN { raw } else { make(vm, class, (raw,))? };
    let arguments = (buffer, encoding, errors, "\n", flushes_lines, is_unbuffered);
    let stream = make(vm, &TEXT_WRAPPER, arguments)?;
    vm.set_attr(&stream, "mode", &vm.value(mode)?).map(|()| stream)
}

struct Request<'a> {
    mode: &'a str,
    buffering: i32,
    /// The encoding, the errors and the newline.
    text_options: [Option<&'a Str>; 3],
}

impl Request<'_> {
    fn has(&self, letter: char) -> bool {
        self.mode.contains(letter)
    }

    fn check(&self, vm: &Vm) -> PyResult<()> {
        let mode = self.mode;
        if !mode.chars().all(|it| "xrwa+tb".contains(it) && mode.matches(it).count() == 1) {
            return Err(vm.value_error(format!("invalid mode: '{mode}'")));
        }
        if self.has('t') && self.has('b') {
            return Err(vm.value_error("can't have text and binary mode at once"));
        }
        if mode.matches(['x', 'r', 'w', 'a']).count() > 1 {
            return Err(vm.value_error("must have exactly one of create/read/write/append mode"));
        }
        if !self.has('b') {
            return Ok(());
        }
        if let Some(index) = self.text_options.iter().position(Option::is_some) {
            let option = ["an encoding", "an errors", "a newline"][index];
            return Err(vm.value_error(format!("binary mode doesn't take {option} argument")));
        }
        if self.buffering == 1 {
            let message = "line buffering (buffering=1) isn't supported in binary mode, the default \
                           buffer size will be used";
            vm.warn(Builtin::RuntimeWarning, message)?;
        }
        Ok(())
    }

    /// Replaces the raw `stream` by each further layer in turn.
    fn wrap(&self, vm: &Vm, stream: &mut Value) -> PyResult<()> {
        let flushes_lines = self.buffering == 1 || self.buffering < 0 && is_terminal(vm, stream)?;
        let block_size = stream.payload::<File>().map_or(0, |file| file.block_size.get());
        let size = match self.buffering {
            0 if self.has('b') => return Ok(()),
            0 => return Err(vm.value_error("can't have unbuffered text I/O")),
            ..=1 => block_size.clamp(DEFAULT_BUFFER_SIZE, LARGEST_DEFAULT_BUFFER),
            size => size as usize,
        };
        let one_way = if self.has('r') { &READER } else { &WRITER };
        *stream = make(vm, if self.has('+') { &RANDOM } else { one_way }, (&*stream, size))?;
        if self.has('b') {
            return Ok(());
        }
        let [encoding, errors, newline] = self.text_options;
        *stream = make(vm, &TEXT_WRAPPER, (&*stream, encoding, errors, newline, flushes_lines))?;
        vm.set_attr(stream, "mode", &vm.value(self.mode)?)
    }
}

/// What `builtins` has of this module. Its `open` is made first, and `_io` takes the same object.
pub static BUILTINS: ModuleDef =
    ModuleDef::new("_io", "").members(&[shared::MEMBERS]).init(|vm, builtins| {
        vm.state::<OpenFunction>().0.replace(builtins.get_name("open"));
        Ok(())
    });

#[derive(Default)]
struct OpenFunction(Field);

pub(super) fn add_open(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    vm.builtins()?;
    namespace.set_name("open", vm.state::<OpenFunction>().0.get_or_none());
    Ok(())
}

#[natives]
mod shared {
    /// Open a file by name or descriptor, and return a stream of text or, in mode "b", of bytes.
    #[function]
    pub fn open(
        vm: &Vm,
        #[named] file: &Value,
        #[default("r")] mode: &str,
        #[default(-1)] buffering: i32,
        #[or_none] encoding: Option<&Str>,
        #[or_none] errors: Option<&Str>,
        #[or_none] newline: Option<&Str>,
        #[default(true)] closefd: bool,
        #[or_none] opener: Option<&Value>,
    ) -> PyResult {
        let file = if vm.has_index(file) { file.clone() } else { fspath(vm, file)? };
        let request = Request { mode, buffering, text_options: [encoding, errors, newline] };
        request.check(vm)?;
        let raw_mode: String = "xrwa+".chars().filter(|&letter| request.has(letter)).collect();
        let mut stream = make(vm, &FILE, (file, raw_mode, closefd, opener))?;
        let outcome = request.wrap(vm, &mut stream);
        if outcome.is_err() {
            finally(vm, outcome, || vm.call_method(&stream, Name::close, &[]).map(drop))?;
        }
        Ok(stream)
    }
}

#[natives]
pub(super) mod functions {
    #[constant(name = "DEFAULT_BUFFER_SIZE")]
    const BUFFER_SIZE: usize = DEFAULT_BUFFER_SIZE;

    #[constant]
    fn BlockingIOError(vm: &Vm) -> &Class {
        vm.class(Builtin::BlockingIOError)
    }

    /// Open a file of code for reading as bytes.
    #[function]
    fn open_code(vm: &Vm, #[named] path: &Str) -> PyResult {
        shared::open(vm, &path.to_value(), "rb", -1, None, None, None, true, None)
    }

    /// Return the encoding, or the default one if it is None.
    #[function]
    fn text_encoding(vm: &Vm, encoding: Value, #[default(2)] stacklevel: usize) -> PyResult {
        if encoding.is_none() { vm.value(default_encoding(vm, stacklevel)) } else { Ok(encoding) }
    }
}
