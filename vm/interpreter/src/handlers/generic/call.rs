//! Calls. One to Python code pushes a frame and carries on there, without recursion.

use taipan_object::Word;
use taipan_object::class::{ShapeId, Traits};
use taipan_object::prelude::*;
use taipan_specializer::OpKind;

use super::{Context, Flow, Operands, unless_null};
use crate::frame::{Fp, Owned};
use crate::handlers::operands::Operand;
use crate::observers;
use crate::stream::mode::{DYNAMIC, OWNED};
use crate::stream::{Event, Ip};

/// A call's receiver and arguments, lined up in the caller's own stack slots. Borrowed ones are
/// copied there without a reference. Dropping this releases the others.
pub struct CallSlots {
    ip: Ip,
    fp: Fp,
    /// Where the receiver is, if there is one, or else the first argument.
    first: *const Word,
    count: usize,
}

impl Operands<'_> for (Value, CallSlots) {
    #[inline(always)]
    unsafe fn take(cx @ Context { ip, fp, .. }: Context<'_>, _: OpKind) -> (Value, CallSlots) {
        let list = ip.list();
        // SAFETY: lowering left a slot for each entry, in order, and the owned ones are in theirs.
        unsafe {
            let slots = fp.at(list[0].offset()).as_ptr();
            for index in 1..list.len() {
                slots.add(index).write(Operand::listed(ip, fp, index, DYNAMIC).word());
            }
            let skipped = usize::from(list[0].mode() != OWNED || *slots == Word::UNBOUND);
            (
                cx.take_input(1, 0),
                CallSlots { ip, fp, first: slots.add(skipped), count: list.len() - skipped },
            )
        }
    }
}

impl CallSlots {
    #[inline(always)]
    fn values(&self) -> &[Value] {
        // SAFETY: the slots hold live values, and nothing else uses them during the op.
        unsafe { Value::borrow_words(self.first, self.count) }
    }
}

impl Drop for CallSlots {
    #[inline(always)]
    fn drop(&mut self) {
        let owned = self.ip.list().iter().rev().filter(|listed| listed.mode() == OWNED);
        // SAFETY: the op owns these, and has only lent them.
        owned.for_each(|listed| unsafe { self.fp.at(listed.offset()).get().release() });
    }
}

pub fn call(cx: Context<'_>, (callable, slots): (Value, CallSlots)) -> PyResult<Flow> {
    let args = match slots.values().split_last().filter(|_| cx.ip.kind == OpKind::CallKw) {
        None => Args::new(slots.values()),
        Some((names, values)) => {
            let fits = |names: &&Tuple| {
                names.len() <= cx.arg() as usize && names.iter().all(|it| it.as_str().is_some())
            };
            Args::with_names(
                values,
                Some(names.downcast().filter(fits).ok_or_else(|| cx.malformed(names))?),
            )
        }
    };
    let flow = enter(cx, &callable, args);
    cx.vm.sample_if_due();
    flow
}

pub fn call_unpacked(
    cx: Context<'_>,
    [callable, _, positional, keywords]: [Value; 4],
) -> PyResult<Flow> {
    let vm = cx.vm;
    if !matches!(positional.shape(), ShapeId::TUPLE | ShapeId::LIST) && !vm.is_iterable(&positional)
    {
        let (callable, class) = (describe_callable(vm, &callable)?, vm.type_name(&positional));
        return Err(
            vm.type_error(format!("{callable} argument after * must be an iterable, not {class}"))
        );
    }
    let keywords = unless_null(keywords);
    let keywords = keywords.as_ref().map(|keywords| cx.expect::<Dict>(keywords)).transpose()?;
    let positional = vm.to_tuple(&positional)?;
    // Binding may copy them twice more, where it cannot stop.
    vm.check_room(2 * size_of_val(&positional[..]))?;
    let method = callable.downcast::<Method>();
    if let Some(keywords) = keywords.filter(|it| !it.is_empty() && !Event::Call.is_wanted(vm))
        && let Some(function) = method.map_or(&callable, |it| &it.function).downcast()
        && let Some(frame) = Fp::try_push_unpacked(
            vm,
            function,
            method.map(|it| &it.receiver),
            &positional,
            keywords,
        )
    {
        return Ok(Flow::Moved(Some(frame.ip())));
    }
    let flow = vm.with_unpacked(&positional, keywords, |args| enter(cx, &callable, args));
    vm.sample_if_due();
    flow
}

#[inline(always)]
fn enter(cx: Context<'_>, callable: &Value, args: Args<'_>) -> PyResult<Flow> {
    let vm = cx.vm;
    if let Some(listener) = observers::listener_for(vm, Event::Call)
        && let Some(result) =
            listener.report_call(vm, cx.fp, callable, args.values().first(), &|| {
                vm.call_with(callable, args)
            })?
    {
        return Ok(Flow::Result(result));
    }
    let frame = if let Some(function) = callable.downcast::<Function>() {
        Fp::push(vm, function, None, args)?
    } else if let Some(function) = callable.downcast::<NativeFunction>() {
        return function.call(vm, args).map(Flow::Result);
    } else if let Some((method, function)) =
        callable.downcast::<Method>().and_then(|it| Some((it, it.function.downcast()?)))
    {
        Fp::push(vm, function, Some(&method.receiver), args)?
    } else if let Some((class, init)) = callable
        .downcast()
        .and_then(|class| Some((class, plain_initializer(vm, class)?.into_ref::<Function>().ok()?)))
    {
        let instance = vm.instantiate(class)?;
        let frame = Fp::push(vm, &init, Some(&instance), args)?;
        frame.hold_instance(Owned::of(instance));
        frame
    } else if let Some(class) = callable.exact::<Class>() {
        return vm.construct(class, args).map(Flow::Result);
    } else {
        return vm.call_with(callable, args).map(Flow::Result);
    };
    Ok(Flow::Moved(Some(frame.ip())))
}

/// The class's `__init__`, if calling the class just makes an empty instance and passes it to that.
fn plain_initializer(vm: &Vm, class: &Class) -> Option<Value> {
    let is_ordinary = class.definition().is_none()
        && class.traits().has(Traits::PLAIN_NEW)
        && vm.class_of(&class.to_value()).traits().has(Traits::TYPE_CALL);
    is_ordinary.then(|| class.lookup(Name::__init__))?
}

/// How error messages name a callable, such as `module.function()`.
pub fn describe_callable(vm: &Vm, callable: &Value) -> PyResult<String> {
    let Some(name) = vm.find_attr(callable, Name::__qualname__)? else {
        return Ok(vm.str(callable)?.to_string());
    };
    let module = vm.find_attr(callable, Name::__module__)?.filter(|module| !module.is_none());
    let module = module
        .map(|module| vm.str(&module))
        .transpose()?
        .filter(|module| module.text() != "builtins");
    Ok(format!(
        "{}{}()",
        module.map(|module| format!("{module}.")).unwrap_or_default(),
        vm.str(&name)?
    ))
}
