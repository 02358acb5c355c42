//! The rare operations that share an instruction.

use std::cell::OnceCell;

use taipan_bytecode::flags::{ASYNC_GENERATOR, COROUTINE};
use taipan_bytecode::{BinaryIntrinsic, CommonConstant, UnaryIntrinsic};
use taipan_object::prelude::*;

use super::{Context, import};
use crate::handlers::generator::AsyncItem;

pub fn unary(cx: Context<'_>, [value]: [Value; 1]) -> PyResult {
    let (vm, hooks) = (cx.vm, &cx.vm.hooks().intrinsics);
    match UnaryIntrinsic::from_number(cx.arg()).expect("the argument was verified") {
        UnaryIntrinsic::Print => {
            let hook = vm.find_attr(&vm.import("sys")?, "displayhook")?;
            vm.call(&hook.ok_or_else(|| vm.runtime_error("lost sys.displayhook"))?, &[value])
        }
        UnaryIntrinsic::ImportStar => vm.value(import::star(cx, &value)),
        UnaryIntrinsic::StopIterationError => contain_stop(cx, value),
        UnaryIntrinsic::AsyncGenWrap => Ok(vm.new_native(AsyncItem(value)).into()),
        UnaryIntrinsic::UnaryPositive => vm.unary(UnaryOperator::Positive, &value),
        UnaryIntrinsic::ListToTuple => vm.value(vm.to_tuple(&value)),
        UnaryIntrinsic::TypeVar => (hooks.type_var)(vm, &value, None, None),
        UnaryIntrinsic::ParamSpec => (hooks.param_spec)(vm, &value),
        UnaryIntrinsic::TypeVarTuple => (hooks.type_var_tuple)(vm, &value),
        UnaryIntrinsic::SubscriptGeneric => (hooks.subscript_generic)(vm, &value),
        UnaryIntrinsic::TypeAlias => match &cx.expect::<Tuple>(&value)?[..] {
            [name, parameters, evaluate] => (hooks.type_alias)(vm, name, parameters, evaluate),
            _ => Err(cx.malformed(&value)),
        },
    }
}

/// Turns an exception that would look like the end of a generator into a RuntimeError.
fn contain_stop(cx: Context<'_>, exception: Value) -> PyResult {
    let (vm, code) = (cx.vm, cx.fp.code());
    let stop = match () {
        _ if vm.is_a(&exception, Builtin::StopIteration) => "StopIteration",
        _ if code.has_flag(ASYNC_GENERATOR) && vm.is_a(&exception, Builtin::StopAsyncIteration) => {
            "StopAsyncIteration"
        }
        _ => return Ok(exception),
    };
    let noun = match () {
        _ if code.has_flag(ASYNC_GENERATOR) => "async generator",
        _ if code.has_flag(COROUTINE) => "coroutine",
        _ => "generator",
    };
    let cause = cx.expect::<Exception>(&exception)?.to_ref();
    Ok(vm.catch(vm.caused_by(vm.runtime_error(format!("{noun} raised {stop}")), cause)).into())
}

pub fn binary(cx: Context<'_>, [first, second]: [Value; 2]) -> PyResult {
    let (vm, hooks) = (cx.vm, &cx.vm.hooks().intrinsics);
    match BinaryIntrinsic::from_number(cx.arg()).expect("the argument was verified") {
        BinaryIntrinsic::PrepReraiseStar => return (hooks.merge_reraised)(vm, &first, &second),
        BinaryIntrinsic::TypeVarWithBound => {
            return (hooks.type_var)(vm, &first, Some(&second), None);
        }
        BinaryIntrinsic::TypeVarWithConstraints => {
            return (hooks.type_var)(vm, &first, None, Some(&second));
        }
        BinaryIntrinsic::SetFunctionTypeParams => {
            cx.expect::<Function>(&first)?.extras().type_parameters.set(second)
        }
        BinaryIntrinsic::SetTypeParamDefault => (hooks.set_type_default)(vm, &first, &second)?,
    }
    Ok(first)
}

/// The builtin functions among the common constants, by their numbers, once they have been found.
#[derive(Default)]
struct CommonFunctions([OnceCell<Value>; CommonConstant::Any as usize + 1]);

/// What a common constant is, if that is known. It lasts as long as the VM.
pub fn known_constant(vm: &Vm, number: u32) -> Option<Value> {
    let class = match CommonConstant::from_number(number)? {
        CommonConstant::AssertionError => Builtin::AssertionError,
        CommonConstant::NotImplementedError => Builtin::NotImplementedError,
        CommonConstant::Tuple => Builtin::Tuple,
        _ => return vm.state::<CommonFunctions>().0[number as usize].get().cloned(),
    };
    Some(vm.class(class).to_value())
}

pub fn common_constant(cx: Context<'_>, []: [Value; 0]) -> PyResult {
    let (vm, number) = (cx.vm, cx.arg());
    if let Some(known) = known_constant(vm, number) {
        return Ok(known);
    }
    // The code compares this with the global of that name, to see if it may inline the call.
    let name = CommonConstant::from_number(number).expect("the argument was verified").text();
    let is_original = |value: &Value| {
        let function = value.downcast::<NativeFunction>();
        function.is_some_and(|it| it.definition.name == name && it.owner.is_none())
    };
    let place = &vm.state::<CommonFunctions>().0[number as usize];
    Ok(match vm.builtins()?.get_name(name).filter(is_original) {
        Some(original) => place.get_or_init(|| original).clone(),
        None => vm.new_list(Vec::new()).into(),
    })
}
