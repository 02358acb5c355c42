//! `print` and `input`.

use taipan_host::{STDIN, STDOUT};
use taipan_object::prelude::*;

use crate::{readline, sys};

pub use functions::MEMBERS;

fn separator(vm: &Vm, name: &str, given: Option<&Value>, default: u8) -> PyResult {
    match given {
        None => Ok(vm.latin1_char(default).to_value()),
        Some(text) if text.as_str().is_some() => Ok(text.clone()),
        Some(other) => Err(
            vm.type_error(format!("{name} must be None or a string, not {}", vm.type_name(other)))
        ),
    }
}

fn stream(vm: &Vm, name: &str) -> PyResult {
    let stream = sys::get(vm, name)?.filter(|stream| !stream.is_none());
    stream.ok_or_else(|| vm.runtime_error(format!("input(): lost sys.{name}")))
}

/// Whether these are the terminal's streams, and the program has asked for its lines to be edited.
fn is_edited(vm: &Vm, input: &Value, output: &Value) -> PyResult<bool> {
    let is_on = |stream: &Value, fd: i32| {
        let found = vm.suppress(Builtin::Exception, vm.call_method(stream, "fileno", &[]))?;
        Ok(found.is_some_and(|found| found.is(&Value::small_int(fd))))
    };
    let is_terminal = |fd| crate::host(vm).descriptors().is_ok_and(|it| it.is_terminal(fd));
    Ok(readline::is_imported(vm)
        && [STDIN, STDOUT].into_iter().all(is_terminal)
        && is_on(input, STDIN)?
        && is_on(output, STDOUT)?
        && readline::has_editor(vm))
}

#[natives]
mod functions {
    /// Write the values to a stream, which by default is `sys.stdout`.
    #[function(parameters = "/, *args, sep=' ', end='\\n', file=None, flush=False")]
    fn print(
        vm: &Vm,
        values: &[Value],
        #[keyword]
        #[or_none]
        sep: Option<&Value>,
        #[or_none] end: Option<&Value>,
        #[or_none] file: Option<Value>,
        #[default(false)] flush: bool,
    ) -> PyResult<()> {
        let file = file.map_or_else(|| sys::required(vm, "stdout"), Ok)?;
        if file.is_none() {
            return Ok(());
        }
        let (sep, end) = (separator(vm, "sep", sep, b' ')?, separator(vm, "end", end, b'\n')?);
        let write = |value: &Value| taipan_modules::io::write_text(vm, &file, &*vm.str(value)?);
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                write(&sep)?;
            }
            write(value)?;
        }
        write(&end)?;
        if flush {
            vm.call_method(&file, "flush", &[])?;
        }
        Ok(())
    }

    /// Write the prompt, then read a line from `sys.stdin` and return it without its newline.
    #[function(parameters = "prompt='', /")]
    fn input(vm: &Vm, prompt: Option<&Value>) -> PyResult {
        let [input, output, errors] =
            [stream(vm, "stdin")?, stream(vm, "stdout")?, stream(vm, "stderr")?];
        vm.audit("builtins.input", || (prompt.cloned(),))?;
        let is_edited = is_edited(vm, &input, &output)?;
        if let Some(prompt) = prompt.filter(|_| !is_edited) {
            vm.call_method(&output, "write", &[vm.str(prompt)?.into()])?;
        }
        for stream in [errors, output] {
            vm.suppress(Builtin::Exception, vm.call_method(&stream, "flush", &[]))?;
        }
        if is_edited {
            let prompt = prompt.map_or_else(|| Ok(vm.new_str("")), |prompt| vm.str(prompt))?;
            let line = readline::read_line(vm, &prompt)?;
            let line = line.ok_or_else(|| vm.raise_with(Builtin::EOFError, &[]))?;
            return vm.audit("builtins.input/result", || (line.clone(),)).map(|()| line);
        }
        let line = vm.call_method(&input, "readline", &[])?;
        let text =
            line.as_str().ok_or_else(|| vm.type_error("object.readline() returned non-string"))?;
        match text.as_bytes() {
            [] => Err(vm.raise(Builtin::EOFError, "EOF when reading a line")),
            [rest @ .., b'\n'] => vm.value(Text::from_trusted_bytes(rest)),
            _ => Ok(line),
        }
    }
}
