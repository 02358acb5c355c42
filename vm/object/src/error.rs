//! Raising and catching. The exception waits in the VM, so that a result fits in one word.

use taipan_text::Text;

use crate::class::{Builtin, Class};
use crate::heap::Object;
use crate::native::ClassId;
use crate::types::{Exception, Str};
use crate::{Ref, Value, Vm};

/// Proof that an exception is pending. Pass it up, or give it to [`Vm::catch`].
#[derive(Debug)]
#[must_use]
pub struct Raised(());

pub type PyResult<T = Value> = Result<T, Raised>;

impl Raised {
    /// For the interpreter, which keeps an exception pending across handlers.
    pub fn already_pending(vm: &Vm) -> Raised {
        debug_assert!(!vm.pending.is_empty());
        Raised(())
    }
}

macro_rules! raisers {
    ($($method:ident $class:ident,)*) => {$(
        #[cold]
        pub fn $method(&self, message: impl AsRef<Text>) -> Raised {
            self.raise(Builtin::$class, message)
        }
    )*};
}

impl Vm {
    raisers! {
        type_error TypeError, value_error ValueError, index_error IndexError,
        attribute_error AttributeError, overflow_error OverflowError, runtime_error RuntimeError,
        zero_division_error ZeroDivisionError, system_error SystemError,
        not_implemented_error NotImplementedError,
    }

    /// Raises an instance of a native exception class with one string argument.
    #[cold]
    pub fn raise(&self, class: impl Into<ClassId>, message: impl AsRef<Text>) -> Raised {
        self.raise_with(class, &[self.new_formatted(message.as_ref()).into()])
    }

    /// Raises an instance of a native exception class, without running its `__init__`.
    pub fn raise_with(&self, class: impl Into<ClassId>, arguments: &[Value]) -> Raised {
        self.throw_made(self.new_exception(self.class(class), arguments))
    }

    /// Calls an exception class and raises the result.
    pub fn raise_call(&self, class: &Class, arguments: &[Value]) -> Raised {
        let made = self.call(&class.to_value(), arguments);
        self.throw_made(made.and_then(|value| self.to_exception(&value)))
    }

    fn throw_made(&self, made: PyResult<Ref<Exception>>) -> Raised {
        made.map_or_else(|raised| raised, |exception| self.throw(exception))
    }

    /// What `raise value` raises: the value, or a new instance if it is a class.
    pub fn to_exception(&self, value: &Value) -> PyResult<Ref<Exception>> {
        if let Some(exception) = value.downcast::<Exception>() {
            return Ok(exception.to_ref());
        }
        if !value.downcast().is_some_and(Class::is_exception) {
            return Err(self.type_error("exceptions must derive from BaseException"));
        }
        self.call(value, &[])?.into_ref().map_err(|made| {
            self.type_error(format!(
                "calling {} should have returned an instance of BaseException, not {}",
                self.describe(value),
                self.describe(&self.class_of(&made).to_value()),
            ))
        })
    }

    /// Raises `exception`, with the one being handled as its context.
    pub fn throw(&self, exception: Ref<Exception>) -> Raised {
        if let Some(handled) = self.handled_exception() {
            exception.chain_to(handled);
        }
        self.rethrow(exception)
    }

    /// Raises `exception` as it is.
    #[inline]
    pub fn rethrow(&self, exception: Ref<Exception>) -> Raised {
        self.pending.set(exception);
        Raised(())
    }

    #[inline]
    pub fn catch(&self, _: Raised) -> Ref<Exception> {
        self.pending.take().expect("`Raised` proves that an exception is pending")
    }

    /// Takes the pending exception if it is an instance of `class`, and otherwise leaves it raised.
    pub fn catch_only(
        &self,
        raised: Raised,
        class: impl Into<ClassId>,
    ) -> PyResult<Ref<Exception>> {
        if self.is_pending(&raised, class) { Ok(self.catch(raised)) } else { Err(raised) }
    }

    pub fn is_pending(&self, _: &Raised, class: impl Into<ClassId>) -> bool {
        self.pending.get().is_some_and(|exception| self.is_a(exception.as_value(), class))
    }

    /// Turns an exception of `class` into `None`.
    #[inline]
    pub fn suppress<T>(
        &self,
        class: impl Into<ClassId>,
        result: PyResult<T>,
    ) -> PyResult<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(raised) => self.catch_only(raised, class).map(|_| None),
        }
    }

    /// Makes `cause` the `__cause__` of the exception just raised.
    pub fn caused_by(&self, raised: Raised, cause: Ref<Exception>) -> Raised {
        let exception = self.catch(raised);
        exception.context.set(cause.clone());
        exception.cause.set(cause);
        exception.suppress_context.set(true);
        self.rethrow(exception)
    }

    /// Adds a note to the exception just raised.
    #[cold]
    pub fn with_note(&self, raised: Raised, note: &str) -> Raised {
        let exception = self.catch(raised);
        match self.call_method(exception.as_value(), "add_note", &[self.new_formatted(note).into()])
        {
            Ok(_) => self.rethrow(exception),
            Err(raised) => raised,
        }
    }

    /// Sets fields, by position, of the exception just raised.
    pub fn with_fields<const N: usize>(&self, raised: Raised, fields: [Value; N]) -> Raised {
        let exception = self.catch(raised);
        for (index, value) in fields.into_iter().enumerate() {
            exception.as_value().set_field(index, Some(value));
        }
        self.rethrow(exception)
    }

    #[cold]
    pub fn memory_error(&self) -> Raised {
        self.raise_with(Builtin::MemoryError, &[])
    }

    #[cold]
    pub fn key_error(&self, key: &Value) -> Raised {
        self.raise_with(Builtin::KeyError, std::slice::from_ref(key))
    }

    pub fn stop_iteration(&self, value: Value) -> Raised {
        let arguments = value.unless_none().map_or(&[][..], std::slice::from_ref);
        self.with_fields(self.raise_with(Builtin::StopIteration, arguments), [value])
    }

    /// An AttributeError that records what was asked of whom.
    #[cold]
    pub fn missing_attribute(&self, object: &Value, name: &Str, message: String) -> Raised {
        self.with_fields(self.attribute_error(message), [name.to_value(), object.clone()])
    }

    pub fn warn(&self, category: impl Into<ClassId>, message: &str) -> PyResult<()> {
        (self.hooks.runtime.warn)(self, self.class(category), message, 1)
    }

    /// Reports an exception that has nowhere to go.
    pub fn report_unraisable(
        &self,
        exception: Ref<Exception>,
        message: &str,
        object: Option<&Value>,
    ) {
        if !self.is_halted() {
            (self.hooks.runtime.report_unraisable)(self, exception, message, object);
        }
    }

    /// The `repr` of a value for use in a message. Never raises.
    pub fn describe(&self, value: &Value) -> String {
        self.repr(value).map(|text| text.to_string()).unwrap_or_else(|raised| {
            self.catch(raised);
            format!("<{} object>", self.type_name(value))
        })
    }

    /// The name of the value's class, as CPython's messages spell it.
    pub fn type_name(&self, value: &Value) -> String {
        self.class_of(value).to_string()
    }
}
