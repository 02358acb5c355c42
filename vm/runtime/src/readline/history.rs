//! The lines that have been entered, and the files that keep them.

use std::cell::Cell;
use std::ffi::CString;

use taipan_builtins::os::{OrRaise, fs_decode, fs_encode, fspath};
use taipan_host::{At, sys};
use taipan_object::prelude::*;

use super::state;
use crate::host;

struct History {
    lines: Ref<List>,
    /// How many lines a file keeps, or a negative number for all.
    file_length: Cell<i32>,
    is_automatic: Cell<bool>,
}

fn history(vm: &Vm) -> &History {
    vm.state_or_else(|| History {
        lines: vm.new_list(Vec::new()),
        file_length: Cell::new(-1),
        is_automatic: Cell::new(true),
    })
}

pub fn lines(vm: &Vm) -> Vec<String> {
    history(vm).lines.iter().filter_map(|line| line.as_str().map(Str::to_string)).collect()
}

fn add(vm: &Vm, new: &[Value]) -> PyResult<()> {
    let lines = &history(vm).lines;
    lines.extend_from_slice(vm, new)?;
    let kept = state(vm).settings.borrow().history_size.unwrap_or(usize::MAX);
    lines.splice(vm, 0..lines.len().saturating_sub(kept), &[])
}

/// Leaves out a line that is empty, or that repeats the last.
pub fn remember(vm: &Vm, line: &Str) -> PyResult<()> {
    let History { lines, is_automatic, .. } = history(vm);
    let last = lines.get(lines.len().wrapping_sub(1));
    let repeats = last.as_ref().and_then(Value::as_str).is_some_and(|last| last.equals(line));
    if is_automatic.get() && !line.is_empty() && !repeats {
        add(vm, &[line.to_value()])
    } else {
        Ok(())
    }
}

/// A file that the program names, or else the one in the user's home.
pub struct File {
    name: Value,
    path: CString,
}

impl File {
    pub fn new(vm: &Vm, given: Option<&Value>, default: &str) -> PyResult<File> {
        let name = match given {
            Some(given) => fspath(vm, given)?,
            None => {
                let home = host(vm).environment().or_raise(vm)?.get("HOME").unwrap_or_default();
                fs_decode(vm, &[&home, &b"/"[..], default.as_bytes()].concat()).into()
            }
        };
        let path = match name.downcast::<Bytes>() {
            Some(bytes) => bytes.to_vec(),
            None => fs_encode(vm, &*vm.str(&name)?)?,
        };
        let path = CString::new(path).map_err(|_| vm.value_error("embedded null byte"))?;
        Ok(File { name, path })
    }

    pub fn name(&self) -> &Value {
        &self.name
    }

    pub fn read(&self, vm: &Vm) -> PyResult<Vec<u8>> {
        let contents = host(vm).files().and_then(|files| files.read(self.path.as_bytes()));
        contents.or_raise_for(vm, &[&self.name])
    }

    fn write(&self, vm: &Vm, flags: i32, contents: &[u8]) -> PyResult<()> {
        let write = || {
            let flags = flags | sys::O_WRONLY | sys::O_CLOEXEC;
            let descriptors = host(vm).descriptors()?;
            let file = host(vm).files()?.open(At::new(None, &self.path), flags, 0o600)?;
            descriptors.write_all(file, contents).and(descriptors.close(file))
        };
        write().or_raise_for(vm, &[&self.name])
    }
}

const DEFAULT_FILE: &str = ".history";

/// The last `count` lines, as they are in a file.
fn encode_last(vm: &Vm, count: usize) -> PyResult<ByteBuf> {
    let (lines, mut contents) = (&history(vm).lines, ByteBuf::new());
    for line in lines.iter().skip(lines.len().saturating_sub(count)) {
        contents.extend_from_slice(&fs_encode(vm, &*vm.str(&line)?)?);
        contents.extend_from_slice(b"\n");
    }
    Ok(contents)
}

fn file_length(vm: &Vm) -> usize {
    history(vm).file_length.get().try_into().unwrap_or(usize::MAX)
}

fn position(vm: &Vm, index: i32) -> PyResult<usize> {
    let position =
        usize::try_from(index).map_err(|_| vm.value_error("History index cannot be negative"))?;
    if position >= history(vm).lines.len() {
        return Err(vm.value_error(format!("No history item at position {index}")));
    }
    Ok(position)
}

#[natives("readline")]
pub mod functions {
    /// Add a line to the history.
    #[function]
    fn add_history(vm: &Vm, string: &Str) -> PyResult<()> {
        add(vm, &[string.to_value()])
    }

    /// Empty the history.
    #[function]
    fn clear_history(vm: &Vm) {
        history(vm).lines.clear();
    }

    /// Return how many lines the history has.
    #[function]
    fn get_current_history_length(vm: &Vm) -> usize {
        history(vm).lines.len()
    }

    /// Return a line of the history, counting from 1, or None.
    #[function]
    fn get_history_item(vm: &Vm, index: i32) -> Option<Value> {
        history(vm).lines.get(usize::try_from(index).ok()?.checked_sub(1)?)
    }

    /// Remove a line of the history, counting from 0.
    #[function]
    fn remove_history_item(vm: &Vm, pos: i32) -> PyResult<()> {
        position(vm, pos).map(|position| drop(history(vm).lines.remove(position)))
    }

    /// Replace a line of the history, counting from 0.
    #[function]
    fn replace_history_item(vm: &Vm, pos: i32, line: &Str) -> PyResult<()> {
        position(vm, pos).map(|position| drop(history(vm).lines.set(position, line.to_value())))
    }

    /// Say whether `input` adds what it reads to the history.
    #[function]
    fn set_auto_history(vm: &Vm, enabled: bool) {
        history(vm).is_automatic.set(enabled);
    }

    /// Return how many lines a history file keeps. A negative number means all.
    #[function]
    fn get_history_length(vm: &Vm) -> i32 {
        history(vm).file_length.get()
    }

    /// Set how many lines a history file keeps. A negative number means all.
    #[function]
    fn set_history_length(vm: &Vm, length: i32) {
        history(vm).file_length.set(length);
    }

    /// Add the lines of a file, by default ~/.history, to the history.
    #[function]
    fn read_history_file(vm: &Vm, #[or_none] filename: Option<&Value>) -> PyResult<()> {
        let file = File::new(vm, filename, DEFAULT_FILE)?;
        vm.audit("open", || (file.name(), "r", 0))?;
        let contents = file.read(vm)?;
        let lines = contents.split(|byte| *byte == b'\n');
        let lines =
            lines.map(|it| it.strip_suffix(b"\r").unwrap_or(it)).filter(|it| !it.is_empty());
        add(vm, &lines.map(|line| fs_decode(vm, line).into()).collect::<Vec<_>>())
    }

    /// Replace a file, by default ~/.history, with the history.
    #[function]
    fn write_history_file(vm: &Vm, #[or_none] filename: Option<&Value>) -> PyResult<()> {
        let file = File::new(vm, filename, DEFAULT_FILE)?;
        vm.audit("open", || (file.name(), "w", 0))?;
        file.write(vm, sys::O_CREAT | sys::O_TRUNC, &encode_last(vm, file_length(vm))?)
    }

    /// Add the last lines of the history to a file that exists, by default ~/.history.
    #[function]
    fn append_history_file(
        vm: &Vm,
        nelements: i32,
        #[or_none] filename: Option<&Value>,
    ) -> PyResult<()> {
        let count =
            nelements.try_into().map_err(|_| vm.value_error("nelements must be positive"))?;
        let file = File::new(vm, filename, DEFAULT_FILE)?;
        vm.audit("open", || (file.name(), "a", 0))?;
        file.write(vm, sys::O_APPEND, &encode_last(vm, count)?)?;
        if file_length(vm) == usize::MAX {
            return Ok(());
        }
        let contents = file.read(vm)?;
        let lines = contents.split_inclusive(|byte| *byte == b'\n');
        match lines.rev().skip(file_length(vm)).map(<[u8]>::len).sum() {
            0 => Ok(()),
            excess => file.write(vm, sys::O_TRUNC, &contents[excess..]),
        }
    }
}
