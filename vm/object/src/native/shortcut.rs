//! The common case of a native function, which a handler can call with everything in registers.
//!
//! A shortcut runs no Python code and raises nothing. If it returns `None` it has changed nothing,
//! and the function itself is called instead.

use std::mem::ManuallyDrop;
use std::ops::Deref;

use crate::{Handle, Value, Vm, Word};

/// Takes the receiver, if the function is a method, and then the arguments.
pub type Shortcut = fn(&Vm, Option<Lent>, Option<Lent>, Option<Lent>) -> Option<Value>;

/// The shortcut of a `__next__` that gives tuples of two, for a loop that unpacks them at once.
pub type PairFn = fn(&Vm, &Value) -> Option<(Value, Value)>;

/// Whether such a `__next__` would end, which it then does with no error and no Python code. `None` if
/// the iterator cannot tell, or its [`PairFn`] would seldom work.
pub type EndFn = fn(&Vm, &Value) -> Option<bool>;

/// A value that the caller keeps alive for the length of one call.
#[repr(transparent)]
pub struct Lent(ManuallyDrop<Value>);

impl Lent {
    /// # Safety
    /// The word is a value, and stays alive for as long as the result.
    #[inline(always)]
    pub unsafe fn new(word: Word) -> Lent {
        // SAFETY: the handle is never dropped, so it needs no reference of its own.
        Lent(ManuallyDrop::new(unsafe { Value::from_word(word) }))
    }
}

impl Deref for Lent {
    type Target = Value;

    #[inline(always)]
    fn deref(&self) -> &Value {
        &self.0
    }
}

/// The functions that `shortcut = ...` can name: those of the VM and up to three values, of which the
/// last may be optional.
pub trait AsShortcut<Parameters> {
    fn take(self, vm: &Vm, arguments: [Option<&Value>; 3]) -> Option<Value>;
}

macro_rules! forms {
    ($($marker:ty: ($($parameter:ty),*) $pattern:pat => ($($argument:ident),*);)*) => {$(
        impl<F: Fn(&Vm, $($parameter),*) -> Option<Value>> AsShortcut<$marker> for F {
            #[inline(always)]
            fn take(self, vm: &Vm, arguments: [Option<&Value>; 3]) -> Option<Value> {
                let $pattern = arguments else { return None };
                self(vm, $($argument),*)
            }
        }
    )*};
}

forms! {
    [(); 1]: (&Value) [Some(a), None, _] => (a);
    [(); 2]: (&Value, &Value) [Some(a), Some(b), None] => (a, b);
    [(); 3]: (&Value, &Value, &Value) [Some(a), Some(b), Some(c)] => (a, b, c);
    Option<[(); 2]>: (&Value, Option<&Value>) [Some(a), b, None] => (a, b);
    Option<[(); 3]>: (&Value, &Value, Option<&Value>) [Some(a), Some(b), c] => (a, b, c);
}
