//! The source that the host has given to a VM, for the lines of tracebacks.
//!
//! Many sources have the same file name. So each gets a string object of its own for that name, which
//! all of its code shares, and is kept for as long as that object is in use.

use std::cell::{Cell, RefCell};

use hashbrown::HashMap;

use crate::raw::{self, Object, Ref, Str};

/// Dead entries are looked for once this much source has been added for each entry.
const BYTES_PER_VISIT: usize = 16;

type NameAndSource = (Ref<Str>, Ref<Str>);

#[derive(Default)]
pub(crate) struct Sources {
    /// By the name's address.
    entries: RefCell<HashMap<u64, NameAndSource>>,
    added: Cell<usize>,
}

impl Sources {
    pub fn remember(&self, vm: &raw::Vm, code: &raw::Code, source: &str) -> raw::PyResult<()> {
        let is_unshared = |name: &Ref<Str>| name.as_value().reference_count() == Some(1);
        let mut entries = self.entries.borrow_mut();
        if self.added.get() >= entries.len() * BYTES_PER_VISIT {
            entries.retain(|_, (name, _)| !is_unshared(name));
            self.added.set(0);
        }
        self.added.update(|added| added + source.len() + BYTES_PER_VISIT);
        let name = vm.new_str(code.filename().text());
        if !is_unshared(&name) {
            return Ok(());
        }
        let source = vm.try_new_str(&*raw::normalize_newlines(source))?;
        let mut unnamed = vec![code.to_ref()];
        while let Some(code) = unnamed.pop() {
            code.set_filename(name.clone());
            unnamed.extend(code.constants().iter().filter_map(|it| it.clone().into_ref().ok()));
        }
        entries.insert(name.as_value().id(), (name, source));
        Ok(())
    }

    pub fn of(&self, code: &raw::Code) -> Option<Ref<Str>> {
        let entries = self.entries.try_borrow().ok()?;
        Some(entries.get(&code.filename().as_value().id())?.1.clone())
    }
}
