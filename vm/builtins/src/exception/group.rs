//! Exception groups, and the work of `except*`.

use std::collections::HashSet;

use taipan_object::prelude::*;

use super::{arguments, set_fields};

const MESSAGE: usize = 0;
const EXCEPTIONS: usize = 1;
/// The repr that the second argument had, unless it was a list or a tuple.
const SEQUENCE_REPR: usize = 2;

/// The exceptions directly inside a group. `None` for any other value.
fn children(vm: &Vm, value: &Value) -> Option<Ref<Tuple>> {
    if !vm.is_a(value, Builtin::BaseExceptionGroup) {
        return None;
    }
    let stored = value.field(EXCEPTIONS).and_then(|it| it.into_ref().ok());
    Some(stored.unwrap_or_else(|| vm.empty_tuple()))
}

fn new_group(vm: &Vm, message: Value, exceptions: Value) -> PyResult {
    vm.call(&vm.class(Builtin::BaseExceptionGroup).to_value(), &[message, exceptions])
}

/// What decides on which side of a split an exception goes.
enum Matcher<'a> {
    Classes(&'a [Value]),
    Predicate(&'a Value),
    /// Leaves, by identity.
    Leaves(&'a HashSet<u64>),
}

impl Matcher<'_> {
    fn new<'a>(vm: &Vm, condition: &'a Value) -> PyResult<Matcher<'a>> {
        if condition.downcast::<Class>().is_none() && vm.is_callable(condition) {
            return Ok(Matcher::Predicate(condition));
        }
        let classes = condition.exact::<Tuple>().map_or(std::slice::from_ref(condition), |it| it);
        if classes.iter().all(|class| class.downcast().is_some_and(Class::is_exception)) {
            return Ok(Matcher::Classes(classes));
        }
        Err(vm.type_error(
            "expected an exception type, a tuple of exception types, or a callable (other than a \
             class)",
        ))
    }

    fn matches(&self, vm: &Vm, exception: &Value) -> PyResult<bool> {
        match self {
            Matcher::Classes(classes) => {
                Ok(classes.iter().filter_map(Value::downcast).any(|it| vm.has_class(exception, it)))
            }
            Matcher::Predicate(test) => {
                vm.is_true(&vm.call(test, std::slice::from_ref(exception))?)
            }
            Matcher::Leaves(leaves) => Ok(leaves.contains(&exception.id())),
        }
    }

    /// The part that matches and, if it is wanted, the rest.
    fn split(&self, vm: &Vm, exception: &Value, wants_rest: bool) -> PyResult<[Option<Value>; 2]> {
        vm.descend()?;
        if self.matches(vm, exception)? {
            return Ok([Some(exception.clone()), None]);
        }
        let Some(children) = children(vm, exception) else {
            return Ok([None, wants_rest.then(|| exception.clone())]);
        };
        let (mut matching, mut rest) = (Vec::new(), Vec::new());
        for child in children.iter() {
            let [inside, outside] = self.split(vm, child, wants_rest)?;
            matching.extend(inside);
            rest.extend(outside);
        }
        Ok([derive_part(vm, exception, matching)?, derive_part(vm, exception, rest)?])
    }
}

/// A group of some of `whole`'s exceptions, with its traceback, cause, context and notes.
fn derive_part(vm: &Vm, whole: &Value, exceptions: Vec<Value>) -> PyResult<Option<Value>> {
    if exceptions.is_empty() {
        return Ok(None);
    }
    let part = vm.call_method(whole, "derive", &[vm.new_list(exceptions).into()])?;
    let derived = part.downcast::<Exception>().filter(|_| children(vm, &part).is_some());
    let Some((derived, original)) = derived.zip(whole.downcast::<Exception>()) else {
        return Err(vm.type_error("derive must return an instance of BaseExceptionGroup"));
    };
    if let Some(traceback) = original.traceback.get() {
        derived.traceback.set(traceback);
    }
    derived.context.replace(original.context.get());
    derived.cause.replace(original.cause.get());
    derived.suppress_context.set(true);
    if let Some(notes) = vm.find_attr(whole, "__notes__")?.filter(|notes| vm.is_sequence(notes)) {
        vm.set_attr(&part, "__notes__", vm.new_list(vm.to_vec(&notes)?).as_value())?;
    }
    Ok(Some(part))
}

/// See [`taipan_object::IntrinsicHooks::match_group`].
pub(crate) fn match_group(vm: &Vm, exception: &Value, pattern: &Value) -> PyResult<(Value, Value)> {
    let classes = pattern.downcast::<Tuple>().map_or(std::slice::from_ref(pattern), |it| it);
    let is_group = children(vm, exception).is_some();
    if Matcher::Classes(classes).matches(vm, exception)? {
        let alone = || vm.new_tuple_from([exception.clone()]).into();
        let wrap = || new_group(vm, vm.empty_str().to_value(), alone());
        return Ok((if is_group { exception.clone() } else { wrap()? }, Value::NONE));
    }
    if !is_group {
        return Ok((Value::NONE, exception.clone()));
    }
    let parts = vm.call_method(exception, "split", std::slice::from_ref(pattern))?;
    let complaint = match parts.exact::<Tuple>().map(|parts| &parts[..]) {
        Some([matching, rest, ..]) => return Ok((matching.clone(), rest.clone())),
        Some(parts) => format!("a 2-tuple, got tuple of size {}", parts.len()),
        None => format!("a tuple, not {}", vm.type_name(&parts)),
    };
    Err(vm.type_error(format!("{}.split must return {complaint}", vm.type_name(exception))))
}

fn collect_leaves(vm: &Vm, exception: &Value, leaves: &mut HashSet<u64>) -> PyResult<()> {
    vm.descend()?;
    let Some(children) = children(vm, exception) else {
        leaves.insert(exception.id());
        return Ok(());
    };
    children.iter().try_for_each(|child| collect_leaves(vm, child, leaves))
}

/// See [`taipan_object::IntrinsicHooks::merge_reraised`].
pub(crate) fn merge_reraised(vm: &Vm, original: &Value, leftovers: &Value) -> PyResult {
    let leftovers = vm.to_vec(leftovers)?;
    if children(vm, original).is_none() {
        // At most one clause can have run.
        return Ok(leftovers.into_iter().next().unwrap_or_default());
    }
    // A bare `raise` leaves a part of the original with the links that it got from the whole.
    let links = |value: &Value| {
        let exception = value.downcast::<Exception>()?;
        Some([exception.traceback.word(), exception.cause.word(), exception.context.word()])
    };
    let (mut raised, mut reraised) = (Vec::new(), HashSet::new());
    for leftover in leftovers.iter().filter_map(Value::unless_none) {
        if links(leftover) == links(original) {
            collect_leaves(vm, leftover, &mut reraised)?;
        } else {
            raised.push(leftover.clone());
        }
    }
    let [remainder, _] = Matcher::Leaves(&reraised).split(vm, original, false)?;
    raised.extend(remainder);
    if raised.len() <= 1 {
        return Ok(raised.pop().unwrap_or_default());
    }
    new_group(vm, vm.empty_str().to_value(), vm.new_list(raised).into())
}

fn checked_members(vm: &Vm, given: &Value) -> PyResult<Ref<Tuple>> {
    if !vm.is_sequence(given) {
        return Err(vm.type_error("second argument (exceptions) must be a sequence"));
    }
    let members = vm.to_tuple(given)?;
    if members.is_empty() {
        return Err(vm.value_error("second argument (exceptions) must be a non-empty sequence"));
    }
    match members.iter().position(|member| member.downcast::<Exception>().is_none()) {
        Some(index) => Err(vm.value_error(format!(
            "Item {index} of second argument (exceptions) is not an exception"
        ))),
        None => Ok(members),
    }
}

#[natives("BaseExceptionGroup")]
pub(super) mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, args: Args<'_>) -> PyResult<Ref<Exception>> {
        let refuse = |problem| vm.type_error(format!("BaseExceptionGroup.__new__() {problem}"));
        let [message, members] = args.positional() else {
            let given = args.positional().len();
            return Err(refuse(format!("takes exactly 2 arguments ({given} given)")));
        };
        if message.as_str().is_none() {
            let found = if message.is_none() { "None".to_owned() } else { vm.type_name(message) };
            return Err(refuse(format!("argument 1 must be str, not {found}")));
        }
        let is_plain =
            members.downcast::<List>().is_some() || members.downcast::<Tuple>().is_some();
        let shown = (!is_plain && vm.is_sequence(members)).then(|| vm.repr(members)).transpose()?;
        let members = checked_members(vm, members)?;
        let are_ordinary = members.iter().all(|member| vm.is_a(member, Builtin::Exception));
        if !are_ordinary && class.is_subclass_of(vm.class(Builtin::Exception)) {
            let is_builtin = class.is_builtin(Builtin::ExceptionGroup);
            let target = if is_builtin { "an ExceptionGroup".into() } else { format!("'{class}'") };
            return Err(vm.type_error(format!("Cannot nest BaseExceptions in {target}")));
        }
        let narrows = are_ordinary && class.is_builtin(Builtin::BaseExceptionGroup);
        let class = if narrows { vm.class(Builtin::ExceptionGroup) } else { class };
        let group = vm.new_exception(class, args.positional())?;
        set_fields(&group, [Some(message.clone()), Some(members.into()), shown.map(Value::from)]);
        Ok(group)
    }

    #[method]
    fn __str__(vm: &Vm, group: &Value) -> PyResult<String> {
        let count = children(vm, group).map_or(0, |members| members.len());
        let plural = if count > 1 { "s" } else { "" };
        Ok(format!("{} ({count} sub-exception{plural})", vm.str(&message(group))?))
    }

    /// Shows the exceptions that the group has, even if the list that it came from has changed.
    #[method]
    fn __repr__(vm: &Vm, group: &Exception) -> PyResult<String> {
        let object = group.to_value();
        let mut members = exceptions(&object);
        if matches!(&arguments(vm, group)[..], [_, given] if given.downcast::<List>().is_some()) {
            members = vm.value(vm.to_vec(&members))?;
        }
        let class = vm.class_of(&object).name();
        let shown =
            object.field(SEQUENCE_REPR).map_or_else(|| vm.repr(&members), |it| vm.str(&it))?;
        Ok(format!("{class}({}, {shown})", vm.repr(&message(&object))?))
    }

    /// Return a group with the same message and these exceptions.
    #[method]
    fn derive(vm: &Vm, group: &Value, excs: Value) -> PyResult {
        new_group(vm, message(group), excs)
    }

    /// Return the part that matches the condition and the rest. Either may be None.
    #[method]
    fn split(vm: &Vm, group: &Value, matcher_value: &Value) -> PyResult {
        let [matching, rest] = Matcher::new(vm, matcher_value)?.split(vm, group, true)?;
        vm.value((matching, rest))
    }

    /// Return the part that matches the condition, or None.
    #[method]
    fn subgroup(vm: &Vm, group: &Value, matcher_value: &Value) -> PyResult<Option<Value>> {
        let [matching, _] = Matcher::new(vm, matcher_value)?.split(vm, group, false)?;
        Ok(matching)
    }

    #[getter]
    fn message(group: &Value) -> Value {
        group.field(MESSAGE).unwrap_or_default()
    }

    #[getter]
    fn exceptions(group: &Value) -> Value {
        group.field(EXCEPTIONS).unwrap_or_default()
    }
}
