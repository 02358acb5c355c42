//! What a site calls.

use super::Ids;
use crate::Warmth;

/// Where a Python function's first argument comes from.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Receiver {
    /// It is the call's own first argument.
    Absent,
    /// The load of a method has left it on the stack.
    Loaded,
    /// The callable is a bound method.
    Bound,
    Various,
}

/// How the arguments fill the parameters. The handler for each also takes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Fit {
    Exact,
    Defaults,
    /// With keywords that name the parameters which their arguments would go to anyway.
    KeywordsInOrder,
    /// With any keywords, and perhaps `*args` or `**kwargs`.
    Any,
}

/// How a native callable gets its receiver.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum NativeForm {
    /// From the function, whose receiver is its module.
    Function,
    BoundMethod,
    /// From the stack.
    Method,
    /// From the first argument, as in `object.__new__(cls)` and `dict.get(self, key)`.
    Unbound,
    Class,
}

/// A builtin whose work a handler does itself.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Intrinsic {
    Len,
    IsInstance,
    Type,
    Range,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Constructor<I: Ids> {
    /// Neither `__new__` nor `__init__` does anything.
    Empty,
    Initializer(I::Function, Fit),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Callee<I: Ids> {
    /// Any Python function that the arguments fit. `entry` is that of the last one seen.
    Function {
        receiver: Receiver,
        fit: Fit,
        makes_generator: bool,
        entry: I::Entry,
    },
    /// Any native callable of this form.
    Native(NativeForm),
    /// One native function, through its shortcut.
    Shortcut(NativeForm, I::Native),
    /// One native class, through the shortcut of its `__new__`.
    ClassShortcut(I::Class, I::Native),
    Intrinsic(Intrinsic),
    /// One class written in Python.
    Class(I::Class, Constructor<I>),
    /// An object whose class has `__call__`.
    PythonObject(I::Shape, I::Function),
    NativeObject(I::Shape, I::Native),
}

impl<I: Ids> Callee<I> {
    pub(super) fn join(self, seen: Callee<I>, warmth: Warmth) -> Callee<I> {
        let is_unstable = warmth.is_unstable();
        match (self, seen) {
            (
                Callee::Function { receiver: earlier_receiver, fit: earlier_fit, .. },
                Callee::Function { receiver, fit, makes_generator, entry },
            ) => {
                let varies = earlier_receiver == Receiver::Various
                    || is_unstable && earlier_receiver != receiver;
                Callee::Function {
                    receiver: if varies { Receiver::Various } else { receiver },
                    fit: match fit.max(earlier_fit) {
                        Fit::KeywordsInOrder if is_unstable => Fit::Any,
                        fit => fit,
                    },
                    makes_generator: makes_generator && !is_unstable,
                    entry,
                }
            }
            // A site that keeps changing its callable is better off with the handler that takes any.
            _ if !is_unstable => seen,
            (_, Callee::Shortcut(form, _)) => Callee::Native(form),
            (_, Callee::Intrinsic(Intrinsic::Len | Intrinsic::IsInstance)) => {
                Callee::Native(NativeForm::Function)
            }
            (_, Callee::ClassShortcut(..) | Callee::Intrinsic(_)) => {
                Callee::Native(NativeForm::Class)
            }
            _ => seen,
        }
    }
}
