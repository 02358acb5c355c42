//! Operators and comparisons that the left operand's class has a method for.

use taipan_object::native::FunctionDef;
use taipan_specializer::feedback::{Method, Operation};

use super::compare::Branching;
use super::prelude::*;
use crate::handlers::generic;

#[derive(Clone, Copy)]
struct Operands<T> {
    shapes: [Key; 2],
    method: T,
}

impl<T: Copy> Operands<T> {
    #[inline(always)]
    fn method_for(&self, left: &Value, right: &Value) -> Option<T> {
        (self.shapes[0].fits(left) && self.shapes[1] == Key::of(right)).then_some(self.method)
    }
}

type Cache<T> = OutOfLine<Operands<Watched<T>>>;

#[handler]
fn python_method(op: Op<Cache<Function>>, result: Output, left: Input, right: Input) -> Next {
    let target = op.target::<false>(op.cache().method_for(&left, &right)?.get(), 2)?;
    let (held, op) = ([Owned::copy_of(&left), Owned::copy_of(&right)], op.commit());
    let arguments = [op.take(left), op.take(right)];
    let entered = op.enter(result, target, None, None, arguments);
    entered.frame.hold_operands(held);
    entered.go()
}

#[handler(outlined)]
fn native_method(op: Op<Cache<FunctionDef>>, _result: Output, left: Input, right: Input) -> Next {
    let method = op.cache().method_for(&left, &right)?.get();
    op.perform(|cx, [left, right]: [Value; 2]| {
        let result = method.call(cx.vm, &left, Args::new(std::slice::from_ref(&right)))?;
        if result.is_not_implemented() {
            return generic::operate(cx, [left, right]);
        }
        let wants_bool = cx.ip.kind == OpKind::CompareOp && cx.arg() & Comparison::TO_BOOL != 0;
        if wants_bool { cx.vm.is_true(&result).map(Value::bool) } else { Ok(result) }
    })
}

#[inline(always)]
fn take_shortcut(
    vm: &Vm,
    method: Watched<FunctionDef>,
    left: &Operand,
    right: &Operand,
) -> Option<Owned> {
    method.get().shortcut?(vm, Some(left.lend()), Some(right.lend()), None).map(Owned::of)
}

#[handler]
fn shortcut(op: Op<Cache<FunctionDef>>, result: Output, left: Input, right: Input) -> Next {
    let method = op.cache().method_for(&left, &right)?;
    let value = take_shortcut(op.vm, method, &left, &right).or_decline()?;
    let op = op.commit();
    op.release(right);
    op.release(left);
    op.finalize_and_finish(result, value)
}

/// `WANTED` is the bool from the shortcut that makes the answer true.
#[handler]
fn compare<const WANTED: bool, const FUSED: bool>(
    op: Op<Cache<FunctionDef>>,
    result: Answer<FUSED>,
    left: Input,
    right: Input,
) -> Next {
    let method = op.cache().method_for(&left, &right)?;
    let truth = take_shortcut(op.vm, method, &left, &right).or_decline()?.into_word();
    op.commit().answer(result, truth == Word::bool(WANTED), left, right)
}

/// For two objects of native classes. `names` are the methods to try, in order.
pub(super) fn observe_native(
    sample: &Sample<'_>,
    names: impl IntoIterator<Item = Name>,
) -> Option<Operation<Pointers>> {
    let (left, right) = (sample.peek(0), sample.peek(1));
    let (class, other) = (sample.vm.class_of(&left), sample.vm.class_of(&right));
    let is_alike = left.shape() == right.shape();
    require(left.word().is_object() && !matches!(left.shape(), ShapeId::INT | ShapeId::FLOAT))?;
    require(
        class.definition().and(other.definition()).is_some()
            && (is_alike || !other.is_subclass_of(&class)),
    )?;
    let method = names.into_iter().find_map(|name| class.lookup(name))?;
    let definition = method.downcast::<NativeFunction>()?.definition;
    // A sequence would give the other operand its chance first, but an int has no use for it.
    let joins_alike = is_alike && definition.name.ends_with("add__");
    require(definition.role != Role::Sequence || joins_alike || right.shape() == ShapeId::INT)?;
    let is_quick = is_alike && definition.shortcut.is_some();
    let method = Method::Native { definition: Watched::of_static(definition), is_quick };
    Some(Operation::Method([Key::of(&left), Key::of(&right)], method))
}

pub(super) fn observe_arithmetic(
    sample: &Sample<'_>,
    operator: Operator,
    in_place: bool,
) -> Option<Operation<Pointers>> {
    let in_place_method = operator.in_place_method().filter(|_| in_place);
    observe_native(sample, in_place_method.into_iter().chain([operator.method()])).or_else(|| {
        let (left, right) = (sample.peek(0), sample.peek(1));
        let (class, other) = (sample.vm.class_of(&left), sample.vm.class_of(&right));
        let has_other_first = !class.is(&other) && other.is_subclass_of(&class)
            || in_place_method.is_some_and(|name| class.lookup(name).is_some());
        require(!has_other_first)?;
        let method @ Method::Python(_) = sample.watch_method(&class, operator.method())? else {
            return None;
        };
        sample.watch(&other);
        Some(Operation::Method([Key::of(&left), Key::of(&right)], method))
    })
}

pub(super) fn select(
    site: &Site<'_>,
    shapes: [Key; 2],
    method: Method<Pointers>,
) -> Specialization {
    match method {
        Method::Python(method) => site.choose(
            "python_method",
            python_method,
            site.out_of_line(Operands { shapes, method }),
        ),
        Method::Native { definition: method, is_quick } => {
            let (cache, branching) =
                (site.out_of_line(Operands { shapes, method }), Branching::of(site));
            match (is_quick, site.ip.kind) {
                (false, _) => site.choose("native_method", native_method, cache),
                (true, OpKind::BinaryOp) => site.choose("shortcut", shortcut, cache),
                (true, _) => {
                    let handler =
                        variant!(compare: flag(!branching.is_inverted), flag(branching.is_fused));
                    site.choose("shortcut", handler, cache).absorbing_next(branching.is_fused)
                }
            }
        }
    }
}
