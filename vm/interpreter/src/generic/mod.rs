//! The whole meaning of every op, as ordinary functions that may run Python code.
//!
//! A function here takes a [`Context`] and the op's inputs, which it owns. What it returns is an
//! [`Outcome`]. That is applied to the op that the frame is at by then, which is the plain stream's
//! if Python code has moved the frame meanwhile.

mod asynchronous;
mod attribute;
mod build;
mod call;
mod exception;
mod flow;
mod format;
mod import;
mod intrinsic;
mod iterate;
mod operator;
mod pattern;
mod variable;

use taipan_object::Word;
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

pub use attribute::MANAGER_METHODS;
pub use call::plain_initializer;
pub use format::ParsedSpec;
pub use operator::operate;

use crate::dispatch::{Handler, Next, settle};
use crate::frame::Fp;
use crate::op::{DYNAMIC, Ip};
use crate::unwind::{deliver, raise};

#[derive(Clone, Copy)]
pub struct Context<'vm> {
    pub ip: Ip,
    pub fp: Fp,
    pub vm: &'vm Vm,
}

impl<'vm> Context<'vm> {
    /// The name that the op's argument indexes.
    #[inline]
    pub fn name(self) -> &'vm Str {
        self.name_at(self.ip.arg)
    }

    #[inline]
    pub fn name_at(self, index: u32) -> &'vm Str {
        self.fp.code().names[index as usize].as_str().expect("names are strings")
    }

    /// Takes the operands of the op's list. All must be taken before anything can fail.
    #[inline]
    fn list(self) -> impl ExactSizeIterator<Item = Value> {
        (0..self.ip.list().len()).map(move |index| self.ip.listed_input(self.fp, index).take())
    }

    /// As [`Context::list`], padded with `None`.
    #[inline]
    fn array<const N: usize>(self) -> [Value; N] {
        let mut values = self.list();
        std::array::from_fn(|_| values.next().unwrap_or_default())
    }

    /// For an operand that only bytecode from elsewhere than a compiler can get wrong.
    #[inline]
    fn expect<O: Object>(self, value: &Value) -> PyResult<&O> {
        value.downcast().ok_or_else(|| self.malformed(value))
    }

    #[cold]
    fn malformed(self, value: &Value) -> Raised {
        let (kind, class) = (self.ip.kind, self.vm.type_name(value));
        self.vm.system_error(format!("malformed bytecode: {kind:?} cannot take a '{class}'"))
    }
}

/// The value, unless it is the bytecode's NULL.
fn unless_null(value: Value) -> Option<Value> {
    (value.word() != Word::UNBOUND).then_some(value)
}

/// How an op ends.
pub trait Outcome {
    fn apply(self, fp: Fp, vm: &Vm) -> Next;
}

impl Outcome for () {
    #[inline]
    fn apply(self, fp: Fp, vm: &Vm) -> Next {
        Flow::Next.apply(fp, vm)
    }
}

impl Outcome for Value {
    #[inline]
    fn apply(self, _: Fp, vm: &Vm) -> Next {
        deliver(vm, self, Ip::next)
    }
}

impl<O: Object> Outcome for Ref<O> {
    #[inline]
    fn apply(self, fp: Fp, vm: &Vm) -> Next {
        Value::from(self).apply(fp, vm)
    }
}

impl Outcome for bool {
    #[inline]
    fn apply(self, fp: Fp, vm: &Vm) -> Next {
        Value::bool(self).apply(fp, vm)
    }
}

/// Two results, of which the second may be NULL.
impl Outcome for (Value, Option<Value>) {
    #[inline]
    fn apply(self, fp: Fp, vm: &Vm) -> Next {
        let second = fp.at(fp.ip.get().destination + size_of::<Word>() as i32);
        second.set(self.1.map_or(Word::UNBOUND, Value::into_word));
        self.0.apply(fp, vm)
    }
}

pub enum Flow {
    Next,
    Jump,
    Result(Value),
    /// Control has gone elsewhere, perhaps to another frame.
    Moved(Next),
}

impl Outcome for Flow {
    #[inline]
    fn apply(self, fp: Fp, vm: &Vm) -> Next {
        let step = match self {
            Flow::Next => Ip::next,
            Flow::Jump => Ip::jump,
            Flow::Result(result) => return result.apply(fp, vm),
            Flow::Moved(next) => return next,
        };
        let ip = fp.ip.get();
        settle(ip, fp, vm);
        Some(step(ip))
    }
}

#[inline(always)]
pub fn perform<'vm, const N: usize, T: Outcome>(
    cx: Context<'vm>,
    meaning: impl FnOnce(Context<'vm>, [Value; N]) -> PyResult<T>,
) -> Next {
    cx.fp.ip.set(cx.ip);
    let inputs = std::array::from_fn(|index| cx.ip.input::<DYNAMIC>(cx.fp, index).take());
    match cx.vm.metered(
        #[inline(always)]
        || meaning(cx, inputs),
    ) {
        Ok(outcome) => outcome.apply(cx.fp, cx.vm),
        Err(raised) => raise(cx.vm, raised),
    }
}

/// Defines a handler for a function like those of this module. The work is a separate function, so
/// that nothing on its stack can keep the handler from ending in a jump.
macro_rules! handler_for {
    ($(#[$attribute:meta])* $visibility:vis $name:ident => $meaning:expr) => {
        $(#[$attribute])*
        #[inline(never)]
        $visibility fn $name(ip: Ip, fp: Fp, vm: &Vm, _: $crate::dispatch::Carry) -> Next {
            #[inline(never)]
            fn work(ip: Ip, fp: Fp, vm: &Vm) -> Next {
                $crate::generic::perform($crate::generic::Context { ip, fp, vm }, $meaning)
            }
            $crate::dispatch::go_on(work(ip, fp, vm), vm)
        }
    };
}
pub(crate) use handler_for;

macro_rules! handlers {
    ($($kind:ident => $meaning:path,)*) => {
        $(handler_for!(#[allow(non_snake_case)] pub $kind => $meaning);)*

        #[inline(always)]
        pub fn handler(kind: OpKind) -> Handler {
            static TABLE: [Handler; OpKind::ALL.len()] = {
                let mut table = [Move as Handler; OpKind::ALL.len()];
                let mut index = 0;
                while index < table.len() {
                    table[index] = match OpKind::ALL[index] {
                        $(OpKind::$kind => $kind,)*
                    };
                    index += 1;
                }
                table
            };
            TABLE[kind as usize]
        }
    };
}

/// One handler for each op, named after it.
pub mod handlers {
    use super::*;

    handlers! {
        BinaryOp => operator::binary,
        BuildInterpolation => format::interpolation,
        BuildList => build::list,
        BuildMap => build::dict,
        BuildSet => build::set,
        BuildSlice => build::slice,
        BuildString => format::build_string,
        BuildTemplate => format::template,
        BuildTuple => build::tuple,
        Burn => flow::burn,
        Call => call::call,
        CallFunctionEx => call::call_unpacked,
        CallIntrinsic1 => intrinsic::unary,
        CallIntrinsic2 => intrinsic::binary,
        CallKw => call::call,
        CheckBound => variable::check_bound,
        CheckEgMatch => exception::match_group,
        CheckExcMatch => exception::matches,
        CleanupThrow => asynchronous::clean_up_throw,
        ClearLocals => variable::clear_locals,
        CompareOp => operator::compare,
        ContainsOp => operator::contains,
        ConvertValue => format::convert,
        CopyFreeVars => variable::copy_free_variables,
        DeleteAttr => attribute::delete,
        DeleteDeref => variable::delete_cell,
        DeleteFast => variable::delete_local,
        DeleteGlobal => variable::delete_global,
        DeleteName => variable::delete_name,
        DeleteSubscr => operator::delete_item,
        DictMerge => build::merge_keywords,
        DictUpdate => build::update_dict,
        EndAsyncFor => asynchronous::end_async_for,
        EndSend => asynchronous::end_send,
        ForIter => iterate::for_iter,
        FormatLater => format::later,
        FormatSimple => format::simple,
        FormatWithSpec => format::with_spec,
        GetAiter => asynchronous::get_async_iterator,
        GetAnext => asynchronous::get_async_next,
        GetAwaitable => asynchronous::get_awaitable,
        GetIter => iterate::get_iterator,
        GetLen => pattern::len,
        GetYieldFromIter => asynchronous::get_delegate,
        ImportFrom => import::from,
        ImportName => import::name,
        IsOp => operator::is,
        Jump => flow::jump,
        JumpIfDifferent => flow::jump_on_identity,
        JumpIfFalse => flow::jump_on_truth,
        JumpIfSame => flow::jump_on_identity,
        JumpIfTrue => flow::jump_on_truth,
        ListAppend => build::append,
        ListExtend => build::extend,
        LoadAttr => attribute::load,
        LoadBuildClass => variable::load_build_class,
        LoadCommonConstant => intrinsic::common_constant,
        LoadDeref => variable::load_cell,
        LoadFastAndClear => variable::take_local,
        LoadFromDictOrDeref => variable::load_from_mapping_or_cell,
        LoadFromDictOrGlobals => variable::load_from_mapping_or_globals,
        LoadGlobal => variable::load_global,
        LoadLocals => variable::load_namespace,
        LoadMethod => attribute::load_method,
        LoadName => variable::load_name,
        LoadSlice => operator::load_slice,
        LoadSpecial => attribute::load_special,
        LoadSuperAttr => attribute::load_super,
        LoadSuperMethod => attribute::load_super_method,
        Loop => flow::loop_back,
        MakeCell => variable::make_cell,
        MakeFunction => build::function,
        MapAdd => build::add_entry,
        MatchClass => pattern::class,
        MatchKeys => pattern::keys,
        MatchMapping => pattern::is_mapping,
        MatchSequence => pattern::is_sequence,
        Move => variable::copy,
        PopExcept => exception::leave_handler,
        Probe => flow::nothing,
        PushExcInfo => exception::enter_handler,
        RaiseVarargs => exception::raise,
        Reraise => exception::reraise,
        Resume => flow::resume,
        ReturnGenerator => flow::return_generator,
        ReturnValue => flow::return_value,
        Send => asynchronous::send,
        SetAdd => build::add_to_set,
        SetFunctionAttribute => build::set_function_attribute,
        SetUpdate => build::update_set,
        SetupAnnotations => variable::set_up_annotations,
        Step => flow::step,
        StoreAttr => attribute::store,
        StoreDeref => variable::store_cell,
        StoreGlobal => variable::store_global,
        StoreName => variable::store_name,
        StoreSlice => operator::store_slice,
        StoreSubscr => operator::store_item,
        Subscript => operator::load_item,
        Swap => variable::swap,
        ToBool => operator::truth,
        UnaryInvert => operator::invert,
        UnaryNegative => operator::negate,
        UnaryNot => operator::not,
        UnpackEx => iterate::unpack_starred,
        UnpackSequence => iterate::unpack,
        WithExceptStart => exception::call_exit,
        YieldValue => flow::yield_value,
    }
}

pub use handlers::handler;
