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
use taipan_specializer::{OpKind, Property};

pub use attribute::MANAGER_METHODS;
pub use flow::listener_jump;
pub use intrinsic::known_constant;
pub use iterate::end_loop;
pub use operator::operate;

use super::dispatch::run_due_finalizers;
use super::operands::Operand;
use super::unwind::{deliver, raise};
use super::{Accumulator, Context, Handler, Next, Typed, go_on};
use crate::frame::Fp;
use crate::stream::Ip;
use crate::stream::mode::DYNAMIC;

/// What a function of this module can take an op's inputs as.
pub trait Operands<'vm> {
    /// # Safety
    /// The op is of this kind, is starting, and has not taken any input.
    unsafe fn take(cx: Context<'vm>, kind: OpKind) -> Self;
}

/// A list that is shorter is padded with `None`.
impl<const N: usize> Operands<'_> for [Value; N] {
    #[inline(always)]
    unsafe fn take(cx: Context<'_>, kind: OpKind) -> [Value; N] {
        if kind.has(Property::ListsInputs) {
            // SAFETY: by the contract.
            let mut values = unsafe { <ListedValues as Operands>::take(cx, kind) };
            return std::array::from_fn(|_| values.next().unwrap_or_default());
        }
        debug_assert!(N <= kind.input_count());
        // SAFETY: the inputs follow any destination.
        std::array::from_fn(|input| unsafe {
            cx.take_input(usize::from(kind.has_result()) + input, input)
        })
    }
}

/// The inputs of an op that can have any number. Those that are not asked for are released.
pub struct ListedValues<'vm> {
    cx: Context<'vm>,
    indices: std::ops::Range<usize>,
}

impl<'vm> Operands<'vm> for ListedValues<'vm> {
    #[inline(always)]
    unsafe fn take(cx: Context<'vm>, kind: OpKind) -> ListedValues<'vm> {
        let has_specs = kind == OpKind::BuildString;
        ListedValues { cx, indices: 0..cx.ip.list().len() >> u8::from(has_specs) }
    }
}

impl Iterator for ListedValues<'_> {
    type Item = Value;

    #[inline(always)]
    fn next(&mut self) -> Option<Value> {
        let (index, Context { ip, fp, .. }) = (self.indices.next()?, self.cx);
        // SAFETY: each index is in the list, and comes up once.
        Some(unsafe { Operand::listed(ip, fp, index, DYNAMIC).take() }.into_value())
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.indices.size_hint()
    }
}

impl ExactSizeIterator for ListedValues<'_> {}

impl Drop for ListedValues<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.for_each(drop);
    }
}

impl Context<'_> {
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
        // SAFETY: an op with two results has two temporaries, and has taken its inputs.
        let second = unsafe { fp.at(fp.ip().destination() + size_of::<Word>() as i32) };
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
        let ip = fp.ip();
        run_due_finalizers(ip, fp, vm);
        Some(step(ip))
    }
}

/// For an op of this kind that is starting.
#[inline(always)]
pub fn perform<'vm, I: Operands<'vm>, T: Outcome>(
    cx: Context<'vm>,
    kind: OpKind,
    meaning: impl FnOnce(Context<'vm>, I) -> PyResult<T>,
) -> Next {
    debug_assert_eq!(cx.ip.kind, kind);
    // SAFETY: the op is the one in progress from here on, and takes its inputs once.
    let inputs = unsafe {
        cx.fp.move_to(cx.ip);
        I::take(cx, kind)
    };
    match cx.vm.metered(
        #[inline(always)]
        || meaning(cx, inputs),
    ) {
        Ok(outcome) => outcome.apply(cx.fp, cx.vm),
        Err(raised) => raise(cx.vm, raised),
    }
}

macro_rules! handlers {
    ($($kind:ident => $meaning:path,)*) => {
        $(
            #[allow(non_snake_case)]
            fn $kind(ip: Typed, fp: Fp, vm: &Vm, _: Accumulator) -> Next {
                // A function of its own, so that nothing on its stack can keep this from jumping.
                #[inline(never)]
                fn work(ip: Ip, fp: Fp, vm: &Vm) -> Next {
                    perform(Context { ip, fp, vm }, OpKind::$kind, $meaning)
                }
                go_on(work(ip.ip(), fp, vm), vm)
            }
        )*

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
        CheckStack => flow::nothing,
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
        Step => flow::nothing,
        StoreAttr => attribute::store,
        StoreDeref => variable::store_cell,
        StoreGlobal => variable::store_global,
        StoreName => variable::store_name,
        StoreSlice => operator::store_slice,
        StoreSubscr => operator::store_item,
        Subscript => operator::load_item,
        Swap => variable::swap,
        ToBool => operator::truth,
        Trap => flow::nothing,
        Typed => flow::nothing,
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
