//! Attributes, methods and `super`.

use taipan_bytecode::SpecialMethod;
use taipan_object::prelude::*;

use super::Context;
use crate::observers;
use crate::stream::Event;

pub fn load(cx: Context<'_>, [object]: [Value; 1]) -> PyResult {
    cx.vm.get_interned_attr(&object, cx.name())
}

pub fn load_method(cx: Context<'_>, [object]: [Value; 1]) -> PyResult<(Value, Option<Value>)> {
    let (callable, is_unbound) = cx.vm.load_method(&object, cx.name())?;
    Ok((callable, is_unbound.then_some(object)))
}

pub fn store(cx: Context<'_>, [value, object]: [Value; 2]) -> PyResult<()> {
    cx.vm.change_attr(&object, cx.name(), Some(&value))
}

pub fn delete(cx: Context<'_>, [object]: [Value; 1]) -> PyResult<()> {
    cx.vm.change_attr(&object, cx.name(), None)
}

/// By the argument of `LoadSpecial`.
pub const MANAGER_METHODS: [Name; 4] =
    [Name::__enter__, Name::__exit__, Name::__aenter__, Name::__aexit__];

/// A method of a context manager.
pub fn load_special(cx: Context<'_>, [manager]: [Value; 1]) -> PyResult<(Value, Option<Value>)> {
    let method = SpecialMethod::from_number(cx.arg()).expect("the argument was verified");
    let class = cx.vm.class_of(&manager);
    let names = MANAGER_METHODS;
    match class.lookup(names[method as usize]) {
        Some(function) if function.is_unbound_method() => Ok((function, Some(manager))),
        Some(descriptor) => Ok((cx.vm.bind(&descriptor, Some(&manager), &class)?, None)),
        None => {
            let protocols = ["context manager", "asynchronous context manager"];
            let (wanted, other) = (method as usize / 2, 1 - method as usize / 2);
            let mut message = format!(
                "'{}' object does not support the {} protocol (missed {} method)",
                cx.vm.full_class_name(&class),
                protocols[wanted],
                method.text()
            );
            if names[other * 2..][..2].iter().all(|name| class.lookup(*name).is_some()) {
                let statement = ["with", "async with"][other];
                message += &format!(
                    " but it supports the {} protocol. Did you mean to use '{statement}'?",
                    protocols[other]
                );
            }
            Err(cx.vm.type_error(message))
        }
    }
}

pub fn load_super_method(
    cx: Context<'_>,
    [callable, class, instance]: [Value; 3],
) -> PyResult<(Value, Option<Value>)> {
    let (vm, name) = (cx.vm, cx.name_at(cx.arg() >> 1));
    let is_real = callable.is_object(vm.class(Builtin::Super))
        && !name.is(vm.name(Name::__class__))
        && !Event::Call.is_wanted(vm);
    if let Some(class) = class.downcast::<Class>().filter(|_| is_real && !instance.is_none()) {
        let searched = vm.super_search_class(class, &instance)?;
        let receiver = (!instance.is_object(&*searched)).then_some(&instance);
        match searched.lookup_after(class, name) {
            Some(function) if receiver.is_some() && function.is_unbound_method() => {
                return Ok((function, Some(instance)));
            }
            Some(attribute) => return Ok((vm.bind(&attribute, receiver, &searched)?, None)),
            None => {}
        }
    }
    let arguments = [class, instance];
    let arguments: &[Value] = if cx.arg() & 1 != 0 { &arguments } else { &[] };
    let call = || vm.call(&callable, arguments);
    let reported = observers::listener_for(vm, Event::Call)
        .map(|listener| listener.report_call(vm, cx.fp, &callable, arguments.first(), &call));
    let proxy = reported.transpose()?.flatten().map_or_else(call, Ok)?;
    Ok((vm.get_interned_attr(&proxy, name)?, None))
}

pub fn load_super(cx: Context<'_>, inputs: [Value; 3]) -> PyResult {
    match load_super_method(cx, inputs)? {
        (function, Some(instance)) => {
            cx.vm.bind(&function, Some(&instance), &cx.vm.class_of(&instance))
        }
        (attribute, None) => Ok(attribute),
    }
}
