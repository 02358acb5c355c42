//! The payload that all exceptions share. What a subclass adds is kept in fields.

use std::cell::Cell;

use super::Tuple;
use crate::class::Class;
use crate::heap::{Header, Object, core_object};
use crate::prelude::Trace;
use crate::{Field, PyResult, Ref, Value, Vm};

#[derive(Trace)]
#[repr(C)]
pub struct Exception {
    header: Header,
    pub args: Field<Ref<Tuple>>,
    /// Only ever a traceback object.
    pub traceback: Field,
    pub context: Field<Ref<Exception>>,
    pub cause: Field<Ref<Exception>>,
    pub suppress_context: Cell<bool>,
}

core_object!(Exception, BaseException);

impl Exception {
    /// Sets the context, first cutting the chain where it would lead back here.
    pub fn chain_to(&self, context: Ref<Exception>) {
        if context.is(self) {
            return;
        }
        // The chain may already be a loop, which the half-speed walker detects.
        let (mut link, mut trailing, mut steps) = (context.clone(), context.clone(), 0_usize);
        while let Some(next) = link.context.get() {
            if next.is(self) {
                link.context.take();
                break;
            }
            if next.is(&trailing) {
                break;
            }
            link = next;
            steps += 1;
            if steps % 2 == 0 {
                trailing = trailing.context.get().unwrap_or(trailing);
            }
        }
        self.context.set(context);
    }
}

impl Vm {
    /// An instance with these `args`. Runs neither `__new__` nor `__init__`.
    pub fn new_exception(&self, class: &Class, arguments: &[Value]) -> PyResult<Ref<Exception>> {
        self.check_layout(class, Exception::LAYOUT)?;
        let args = Field::new(self.new_tuple(arguments));
        Ok(self.place_instance(class, |header| Exception {
            header,
            args,
            traceback: Field::empty(),
            context: Field::empty(),
            cause: Field::empty(),
            suppress_context: Cell::new(false),
        }))
    }
}
