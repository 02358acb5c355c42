//! Calling one function for many items, as `map` and the `key` of a sort do.

use super::{Binding, Lent, Shortcut};
use crate::class::Class;
use crate::heap::Untraced;
use crate::prelude::Trace;
use crate::types::NativeFunction;
use crate::{Handle, Name, PyResult, Value, Vm};

/// What a shortcut is given before the arguments.
#[derive(Clone, Copy, PartialEq)]
enum First {
    Nothing,
    /// The function is a bound method.
    Receiver,
    /// The callable is an instance of a native class.
    Itself,
    /// Nothing, but the function is an unbound method, which must apply to the first argument.
    CheckedArgument,
}

/// A callable whose shortcut, if it is native and has one, has been looked up once.
#[derive(Trace)]
pub struct Callee {
    callable: Value,
    shortcut: Untraced<Option<(Shortcut, First)>>,
}

fn find_shortcut(vm: &Vm, callable: &Value) -> Option<(Shortcut, First)> {
    if let Some(function) = callable.downcast::<NativeFunction>() {
        let first = match function.definition.binding {
            Binding::Function => First::Nothing,
            Binding::Method | Binding::Slot if function.is_unbound_method() => {
                First::CheckedArgument
            }
            Binding::Method | Binding::Slot => First::Receiver,
            _ => return None,
        };
        return Some((function.definition.shortcut?, first));
    }
    let (class, name, first) = match callable.downcast::<Class>() {
        Some(class) => (class, Name::__new__, First::Nothing),
        None => (vm.shape_of(callable).class(), Name::__call__, First::Itself),
    };
    // Only a native class is sure not to change.
    let method = class.definition().and_then(|_| class.namespace().get_name(name))?;
    Some((method.downcast::<NativeFunction>()?.definition.shortcut?, first))
}

impl Callee {
    #[inline]
    pub fn new(vm: &Vm, callable: &Value) -> Callee {
        let is_python = callable.downcast::<crate::types::Function>().is_some();
        let shortcut = if is_python { None } else { find_shortcut(vm, callable) };
        Callee { callable: callable.clone(), shortcut: Untraced(shortcut) }
    }

    #[inline]
    pub fn callable(&self) -> &Value {
        &self.callable
    }

    #[inline(always)]
    pub fn call(&self, vm: &Vm, arguments: &[Value]) -> PyResult {
        match self.take_shortcut(vm, arguments) {
            Some(result) => Ok(result),
            None => vm.call(&self.callable, arguments),
        }
    }

    #[inline(always)]
    fn take_shortcut(&self, vm: &Vm, arguments: &[Value]) -> Option<Value> {
        let (shortcut, first) = self.shortcut.filter(|_| arguments.len() <= 2)?;
        let function = || self.callable.downcast::<NativeFunction>();
        // SAFETY: the caller holds the arguments, and this the rest, until the shortcut has returned.
        let lend = |value: Option<&Value>| value.map(|it| unsafe { Lent::new(it.word()) });
        let (one, two) = (lend(arguments.first()), lend(arguments.get(1)));
        match first {
            First::Receiver => shortcut(vm, lend(function()?.receiver.as_ref()), one, two),
            First::Itself => shortcut(vm, lend(Some(&self.callable)), one, two),
            First::CheckedArgument if !function()?.usually_takes(arguments.first()?) => None,
            _ => shortcut(vm, one, two, None),
        }
    }
}
