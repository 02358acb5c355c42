//! The operands that an adaptive op meets, and what about them keeps it slow.

use taipan_object::class::Traits;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use crate::handlers::Context;

/// Further kinds go unrecorded.
const MOST_KINDS: usize = 256;

/// One combination of the operands' classes and layouts.
#[derive(Clone)]
pub struct Operands {
    key: [u64; 2],
    pub classes: Vec<String>,
    /// What rules out the quickest handler for them, however steady the site is.
    pub obstacle: Option<String>,
    /// An estimate of the runs that had them.
    pub runs: u64,
}

/// The inputs whose classes decide an op's handler.
fn deciding_inputs(kind: OpKind) -> &'static [usize] {
    use OpKind::*;
    match kind {
        LoadAttr | LoadMethod | ForIter | Call | CallKw => &[0],
        BinaryOp | CompareOp | Subscript => &[0, 1],
        StoreAttr => &[1],
        StoreSubscr => &[1, 2],
        LoadSuperMethod => &[2],
        _ => &[],
    }
}

pub(super) fn matter_to(kind: OpKind) -> bool {
    !deciding_inputs(kind).is_empty()
}

pub(super) fn note(cx: Context<'_>, known: &mut Vec<Operands>, runs: u64) {
    let inputs = deciding_inputs(cx.ip.kind).iter().map(|it| cx.peek(*it));
    let mut key = [0; 2];
    key.iter_mut().zip(inputs.clone()).for_each(|(key, input)| *key = key_of(&input));
    if let Some(operands) = known.iter_mut().find(|operands| operands.key == key) {
        operands.runs += runs;
    } else if known.len() < MOST_KINDS {
        let classes = inputs.clone().map(|input| class_name(cx.vm, &input)).collect();
        let obstacle = inputs.into_iter().find_map(|input| obstacle(cx, &input));
        known.push(Operands { key, classes, obstacle, runs });
    }
}

fn key_of(value: &Value) -> u64 {
    match value.downcast::<Class>() {
        Some(_) => value.word().0,
        None => u64::from(value.shape().bits()) << 2 | u64::from(value.word().is_object()) << 1 | 1,
    }
}

fn class_name(vm: &Vm, value: &Value) -> String {
    value.downcast::<Class>().map_or_else(|| vm.type_name(value), |class| format!("type[{class}]"))
}

fn obstacle(cx: Context<'_>, value: &Value) -> Option<String> {
    match cx.ip.kind {
        OpKind::LoadAttr | OpKind::LoadMethod => attribute_obstacle(cx, value, true),
        OpKind::StoreAttr => attribute_obstacle(cx, value, false),
        OpKind::BinaryOp | OpKind::CompareOp if !value.word().is_object() => None,
        OpKind::BinaryOp | OpKind::CompareOp if value.is_exactly(Builtin::Int) => {
            Some("ints here need more than 63 bits".into())
        }
        OpKind::BinaryOp | OpKind::CompareOp if value.is_exactly(Builtin::Float) => {
            Some("floats here are NaN, or beyond 1e±38, and so are allocated".into())
        }
        _ => None,
    }
}

fn attribute_obstacle(cx: Context<'_>, object: &Value, is_load: bool) -> Option<String> {
    let (vm, name) = (cx.vm, cx.name());
    let class = vm.class_of(object);
    let defines = |method: Name, spelling: &str| {
        let is_python = class.lookup(method).is_some_and(|it| it.downcast::<Function>().is_some());
        is_python.then(|| format!("{class} defines {spelling}"))
    };
    let intercepts = match is_load {
        true => defines(Name::__getattribute__, "__getattribute__"),
        false => defines(Name::__setattr__, "__setattr__"),
    };
    if intercepts.is_some() || object.downcast::<Class>().is_some() {
        return intercepts;
    }
    // SAFETY: no Python code runs here.
    let shape = unsafe { vm.peek_shape(object) }?;
    let dict = shape.dict_position().and_then(|_| vm.instance_dict(object));
    let is_own = shape.position_of(name).is_some()
        || dict.as_ref().is_some_and(|dict| dict.position_of(name).is_some());
    let descriptor = class.lookup(name).map(|attribute| vm.class_of(&attribute));
    match descriptor {
        None if is_load && !is_own => defines(Name::__getattr__, "__getattr__"),
        Some(kind)
            if kind.definition().is_none() && kind.traits().has(Traits::DESCRIPTOR) && !is_own =>
        {
            Some(format!("{class}.{name} is a descriptor written in Python, of class {kind}"))
        }
        _ if dict.is_some() && class.definition().is_none() => {
            Some(format!("the __dict__ of a {class} was replaced or read, or has grown too large"))
        }
        _ => None,
    }
}
