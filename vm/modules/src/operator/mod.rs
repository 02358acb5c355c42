//! `_operator`.

mod getters;

use taipan_builtins::buffer::Buffer;
use taipan_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef::new("_operator", "Python's operators as functions.")
    .members(&[operators::MEMBERS, functions::MEMBERS])
    .classes(&[&getters::ATTRIBUTE_GETTER, &getters::ITEM_GETTER, &getters::METHOD_CALLER]);

/// The commonest operators on two small ints or two floats.
#[inline(always)]
fn quick_arithmetic(vm: &Vm, left: &Value, operator: Operator, right: &Value) -> Option<Value> {
    if let Some((left, right)) = left.as_small_int().zip(right.as_small_int()) {
        return taipan_object::protocol::small_binary(left, operator, right)
            .map(|it| vm.new_int(it));
    }
    let (left, right) = (left.word(), right.word());
    let (left, right) =
        left.both_floats(right).then(|| (left.float_value(), right.float_value()))?;
    Some(vm.new_float(match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        _ => return None,
    }))
}

macro_rules! operators {
    (
        $($operator:ident $binary:ident $in_place:ident,)*;
        $($comparison:ident $compare:ident,)*;
        $($unary:ident $apply:ident,)*
    ) => {
        mod quick {
            use super::*;

            $(pub fn $binary(vm: &Vm, a: &Value, b: &Value) -> Option<Value> {
                quick_arithmetic(vm, a, Operator::$operator, b)
            })*
        }

        #[natives("_operator")]
        mod operators {
            $(
                #[function(shortcut = quick::$binary)]
                fn $binary(vm: &Vm, a: &Value, b: &Value) -> PyResult {
                    vm.binary(a, Operator::$operator, b)
                }

                #[function]
                fn $in_place(vm: &Vm, a: &Value, b: &Value) -> PyResult {
                    vm.in_place(a, Operator::$operator, b)
                }
            )*
            $(#[function]
            fn $compare(vm: &Vm, a: &Value, b: &Value) -> PyResult {
                vm.compare(a, Comparison::$comparison, b)
            })*
            $(#[function]
            fn $apply(vm: &Vm, a: &Value) -> PyResult {
                vm.unary(UnaryOperator::$unary, a)
            })*
        }
    };
}

operators! {
    Add add iadd, Subtract sub isub, Multiply mul imul, MatrixMultiply matmul imatmul,
    TrueDivide truediv itruediv, FloorDivide floordiv ifloordiv, Remainder mod_ imod, Power pow ipow,
    LeftShift lshift ilshift, RightShift rshift irshift, Xor xor ixor,;
    Less lt, LessOrEqual le, Equal eq, NotEqual ne, Greater gt, GreaterOrEqual ge,;
    Negative neg, Positive pos, Invert invert, Invert inv, Absolute abs,
}

fn concatenate(vm: &Vm, a: &Value, b: &Value, in_place: bool) -> PyResult {
    if !vm.is_sequence(a) {
        return Err(vm.type_error(format!("'{}' object can't be concatenated", vm.type_name(a))));
    }
    vm.operate(a, Operator::Add, b, in_place)
}

/// Takes a time that depends on the length of `b` alone.
fn equal_in_constant_time(a: &[u8], b: &[u8]) -> bool {
    let (compared, difference) = if a.len() == b.len() { (a, 0) } else { (b, 1) };
    let ((our_words, our_rest), (their_words, their_rest)) = (compared.as_chunks(), b.as_chunks());
    let words = our_words
        .iter()
        .zip(their_words)
        .map(|(a, b)| u64::from_ne_bytes(*a) ^ u64::from_ne_bytes(*b));
    let rest = our_rest.iter().zip(their_rest).map(|(a, b)| u64::from(a ^ b));
    words.chain(rest).fold(difference, |all, bits| std::hint::black_box(all | bits)) == 0
}

#[natives("_operator")]
mod functions {
    #[function(name = "and_")]
    fn and(vm: &Vm, a: &Value, b: &Value) -> PyResult {
        vm.binary(a, Operator::And, b)
    }

    #[function]
    fn iand(vm: &Vm, a: &Value, b: &Value) -> PyResult {
        vm.in_place(a, Operator::And, b)
    }

    #[function(name = "or_")]
    fn or(vm: &Vm, a: &Value, b: &Value) -> PyResult {
        vm.binary(a, Operator::Or, b)
    }

    #[function]
    fn ior(vm: &Vm, a: &Value, b: &Value) -> PyResult {
        vm.in_place(a, Operator::Or, b)
    }

    #[function]
    fn truth(a: bool) -> bool {
        a
    }

    #[function(name = "not_")]
    fn not(a: bool) -> bool {
        !a
    }

    #[function(name = "is_")]
    fn is(a: &Value, b: &Value) -> bool {
        a.is(b)
    }

    #[function]
    fn is_not(a: &Value, b: &Value) -> bool {
        !a.is(b)
    }

    #[function]
    fn is_none(a: &Value) -> bool {
        a.is_none()
    }

    #[function]
    fn is_not_none(a: &Value) -> bool {
        !a.is_none()
    }

    #[function]
    fn index(vm: &Vm, a: &Value) -> PyResult {
        vm.index(a)
    }

    #[function]
    fn concat(vm: &Vm, a: &Value, b: &Value) -> PyResult {
        concatenate(vm, a, b, false)
    }

    #[function]
    fn iconcat(vm: &Vm, a: &Value, b: &Value) -> PyResult {
        concatenate(vm, a, b, true)
    }

    #[function]
    fn contains(vm: &Vm, a: &Value, b: &Value) -> PyResult<bool> {
        vm.contains(a, b)
    }

    /// Return the number of items in `a` that equal `b`.
    #[function]
    fn countOf(vm: &Vm, a: &Value, b: &Value) -> PyResult<usize> {
        vm.items(a)?.map(|item| vm.same_or_equal(&item?, b).map(usize::from)).sum()
    }

    /// Return the index of the first item in `a` that equals `b`.
    #[function]
    fn indexOf(vm: &Vm, a: &Value, b: &Value) -> PyResult<usize> {
        for (index, item) in vm.items(a)?.enumerate() {
            if vm.same_or_equal(&item?, b)? {
                return Ok(index);
            }
        }
        Err(vm.value_error("sequence.index(x): x not in sequence"))
    }

    #[function]
    fn getitem(vm: &Vm, a: &Value, b: &Value) -> PyResult {
        vm.get_item(a, b)
    }

    #[function]
    fn setitem(vm: &Vm, a: &Value, b: &Value, c: &Value) -> PyResult<()> {
        vm.set_item(a, b, c)
    }

    #[function]
    fn delitem(vm: &Vm, a: &Value, b: &Value) -> PyResult<()> {
        vm.delete_item(a, b)
    }

    /// Return the length of an object, or else its estimate of it, or else `default`.
    #[function]
    fn length_hint(vm: &Vm, obj: &Value, #[default(0)] default: isize) -> PyResult<isize> {
        vm.length_hint(obj, default as usize).map(|length| length as isize)
    }

    /// Call the first argument with the others.
    #[function(parameters = "obj, /, *args, **kwargs")]
    fn call(vm: &Vm, args: Args<'_>) -> PyResult {
        let (callable, rest) = args
            .split_first()
            .ok_or_else(|| vm.type_error("call expected at least 1 argument, got 0"))?;
        vm.call_with(callable, rest)
    }

    /// Return `a == b`, in a time that says nothing of where they differ.
    #[function]
    fn _compare_digest(vm: &Vm, a: &Value, b: &Value) -> PyResult<bool> {
        if let (Some(a), Some(b)) = (a.as_str(), b.as_str()) {
            if !a.is_ascii() || !b.is_ascii() {
                return Err(
                    vm.type_error("comparing strings with non-ASCII characters is not supported")
                );
            }
            return Ok(equal_in_constant_time(a.as_bytes(), b.as_bytes()));
        }
        Ok(equal_in_constant_time(&Buffer::new(vm, a)?.bytes(), &Buffer::new(vm, b)?.bytes()))
    }
}
