//! Names the native function that a call is in.

use hashbrown::HashMap;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use crate::handlers::Context;
use crate::stream::Ip;

#[derive(Default)]
pub(super) struct Callees {
    pub names: Vec<String>,
    /// By the addresses of a definition and of the class that has it.
    numbers: HashMap<[usize; 2], u32>,
    /// What each call had when it last got a handler, by the op's address. A shortcut takes no
    /// sample before it ends, and its guard keeps it to that callee.
    expected: HashMap<usize, u32>,
}

pub(super) fn is_call(ip: Ip) -> bool {
    matches!(ip.kind, OpKind::Call | OpKind::CallKw | OpKind::CallFunctionEx)
}

impl Callees {
    /// For a call that holds its operands. `None` if its callee is not native.
    pub fn of(&mut self, cx: Context<'_>) -> Option<u32> {
        let callable = cx.peek(0);
        callable.header()?;
        if callable.downcast::<Function>().is_some() {
            return None;
        } else if let Some(function) = callable.downcast::<NativeFunction>() {
            let owner = function.owner.as_deref().and_then(Class::definition);
            let key = [address(function.definition), owner.map_or(0, address)];
            return Some(self.number(key, || function_name(function, owner)));
        } else if let Some(class) = callable.downcast::<Class>() {
            let class = class.definition()?;
            return Some(self.number([0, address(class)], || class.name.into()));
        }
        let class = cx.vm.class_of(&callable).definition();
        let class = class.filter(|_| callable.downcast::<Method>().is_none())?;
        Some(self.number([address(class), 0], || format!("{}.__call__", class.name)))
    }

    fn number(&mut self, key: [usize; 2], name: impl FnOnce() -> String) -> u32 {
        *self.numbers.entry(key).or_insert_with(|| {
            self.names.push(name());
            self.names.len() as u32 - 1
        })
    }

    /// For any op that is starting.
    pub fn expect(&mut self, cx: Context<'_>) {
        if is_call(cx.ip) {
            match self.of(cx) {
                Some(number) => self.expected.insert(cx.ip.as_ptr().addr(), number),
                None => self.expected.remove(&cx.ip.as_ptr().addr()),
            };
        }
    }

    pub fn expected_by(&self, ip: Ip) -> Option<u32> {
        is_call(ip).then(|| self.expected.get(&ip.as_ptr().addr()).copied())?
    }
}

fn address<T>(definition: &'static T) -> usize {
    std::ptr::from_ref(definition).addr()
}

fn function_name(function: &NativeFunction, owner: Option<&ClassDef>) -> String {
    let module = || Some(function.module.get()?.as_str()?.to_string());
    match owner.map(|class| class.name.to_owned()).or_else(module) {
        Some(home) if home != "builtins" => format!("{home}.{}", function.definition.name),
        _ => function.definition.name.into(),
    }
}
