//! Each VM's codecs and error handlers, by name.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use taipan_object::native::Member;
use taipan_object::prelude::*;

use super::handlers;

#[derive(Default)]
pub struct Registry {
    has_imported_encodings: Cell<bool>,
    searchers: RefCell<Vec<Value>>,
    found: RefCell<HashMap<String, Ref<Tuple>>>,
    /// The last name that was found there, as it was spelled. Most programs use only one.
    recent: RefCell<(String, Option<Ref<Tuple>>)>,
    handlers: RefCell<HashMap<String, Value>>,
    has_replaced_standard: Cell<bool>,
}

fn check_name(vm: &Vm, name: &str) -> PyResult<()> {
    if name.contains('\0') { Err(vm.value_error("embedded null character")) } else { Ok(()) }
}

impl Registry {
    /// The standard search function goes first, but is not loaded before any is needed.
    fn import_encodings(&self, vm: &Vm) -> PyResult<()> {
        if !self.has_imported_encodings.replace(true) {
            vm.import("encodings").inspect_err(|_| self.has_imported_encodings.set(false))?;
        }
        Ok(())
    }

    pub fn add_searcher(&self, vm: &Vm, searcher: Value) -> PyResult<()> {
        self.import_encodings(vm)?;
        self.searchers.borrow_mut().push(searcher);
        Ok(())
    }

    pub fn remove_searcher(&self, searcher: &Value) {
        let mut searchers = self.searchers.borrow_mut();
        if let Some(position) = searchers.iter().position(|known| known.is(searcher)) {
            searchers.remove(position);
            self.found.take();
            self.recent.take();
        }
    }

    /// Whether the names of the standard error handlers still stand for those.
    pub(super) fn has_standard_handlers(&self) -> bool {
        !self.has_replaced_standard.get()
    }

    pub fn add_handler(&self, vm: &Vm, name: &str, handler: Value) {
        self.has_replaced_standard.update(|has| has || standard_handler(vm, name).is_some());
        self.handlers.borrow_mut().insert(name.to_owned(), handler);
    }

    /// Returns whether there was one.
    pub fn remove_handler(&self, vm: &Vm, name: &str) -> PyResult<bool> {
        if standard_handler(vm, name).is_some() {
            return Err(
                vm.value_error(format!("cannot un-register built-in error handler '{name}'"))
            );
        }
        Ok(self.handlers.borrow_mut().remove(name).is_some())
    }
}

fn standard_handler(vm: &Vm, name: &str) -> Option<Value> {
    let mut functions = handlers::standard::MEMBERS.iter().filter_map(Member::function);
    let function = functions.find(|it| it.name.trim_end_matches("_errors") == name)?;
    Some(vm.new_native_function(function, Value::NONE).into())
}

/// `codecs.lookup_error(name)`.
pub fn handler(vm: &Vm, name: &str) -> PyResult {
    check_name(vm, name)?;
    let registry = vm.state::<Registry>();
    if let Some(known) = registry.handlers.borrow().get(name) {
        return Ok(known.clone());
    }
    standard_handler(vm, name)
        .inspect(|handler| {
            drop(registry.handlers.borrow_mut().insert(name.to_owned(), handler.clone()))
        })
        .ok_or_else(|| {
            vm.raise(Builtin::LookupError, format!("unknown error handler name '{name}'"))
        })
}

/// In lower case, with one underscore for each run of punctuation inside.
fn normalized(name: &str) -> String {
    let words = name.split(|it: char| !it.is_ascii_alphanumeric() && it != '.');
    Vec::from_iter(words.filter(|word| !word.is_empty())).join("_").to_ascii_lowercase()
}

/// `codecs.lookup(name)`: a tuple of four items.
pub fn lookup(vm: &Vm, name: &str) -> PyResult<Ref<Tuple>> {
    let registry = vm.state::<Registry>();
    if let (spelling, Some(codec)) = &*registry.recent.borrow()
        && spelling == name
    {
        return Ok(codec.clone());
    }
    check_name(vm, name)?;
    let key = normalized(name);
    if let Some(known) = registry.found.borrow().get(&key) {
        registry.recent.replace((name.to_owned(), Some(known.clone())));
        return Ok(known.clone());
    }
    registry.import_encodings(vm)?;
    let searchers = registry.searchers.borrow().clone();
    for searcher in searchers {
        if let Some(found) = vm.call(&searcher, &[vm.intern(&key).into()])?.unless_none() {
            let codec = found.downcast::<Tuple>().filter(|codec| codec.len() == 4);
            let codec = codec
                .ok_or_else(|| vm.type_error("codec search functions must return 4-tuples"))?;
            registry.found.borrow_mut().insert(key, codec.to_ref());
            return Ok(codec.to_ref());
        }
    }
    Err(vm.raise(Builtin::LookupError, format!("unknown encoding: {name}")))
}

/// As [`lookup`], for codecs between text and bytes. The error for others suggests `alternative`.
pub fn lookup_text(vm: &Vm, name: &str, alternative: &str) -> PyResult<Ref<Tuple>> {
    let codec = lookup(vm, name)?;
    if vm
        .find_attr(codec.as_value(), "_is_text_encoding")?
        .map_or(Ok(true), |it| vm.is_true(&it))?
    {
        return Ok(codec);
    }
    let advice = match alternative {
        "" => String::new(),
        _ => format!("; use {alternative} to handle arbitrary codecs"),
    };
    Err(vm.raise(Builtin::LookupError, format!("'{name}' is not a text encoding{advice}")))
}
