//! `partial` and its `Placeholder`.

use std::cell::Cell;

use taipan_builtins::shared::{GENERIC, INSTANCE_DICT};
use taipan_object::prelude::*;

use crate::arguments::describe_call;

pub static PARTIAL: ClassDef = ClassDef::new("functools.partial")
    .doc("A function with some of its arguments already given.")
    .payload::<Partial>()
    .subclassable()
    .with_dict()
    .with_weak_references()
    .members(&[methods::MEMBERS, INSTANCE_DICT, GENERIC]);

pub static PLACEHOLDER: ClassDef = ClassDef::new("functools._PlaceholderType")
    .doc("Keeps a place among the arguments of a partial for one that is given later.")
    .payload::<Placeholder>()
    .members(&[placeholder_methods::MEMBERS]);

#[derive(Payload)]
#[payload(PLACEHOLDER)]
struct Placeholder;

pub fn placeholder(vm: &Vm) -> &Value {
    struct Singleton(Value);
    &vm.state_or_else(|| Singleton(vm.new_native(Placeholder).into())).0
}

fn is_placeholder(value: &Value) -> bool {
    value.payload::<Placeholder>().is_some()
}

#[derive(Default, Payload)]
#[payload(PARTIAL)]
struct Partial {
    function: Field,
    positional: Field<Ref<Tuple>>,
    keywords: Field<Ref<Dict>>,
    placeholders: Cell<usize>,
}

impl Partial {
    fn assign(
        &self,
        vm: &Vm,
        function: Value,
        positional: Ref<Tuple>,
        keywords: Ref<Dict>,
    ) -> PyResult<()> {
        if positional.last().is_some_and(is_placeholder) {
            return Err(vm.type_error("trailing Placeholders are not allowed"));
        }
        self.placeholders.set(positional.iter().filter(|value| is_placeholder(value)).count());
        self.function.set(function);
        self.positional.set(positional);
        self.keywords.set(keywords);
        Ok(())
    }

    /// The saved arguments, with their placeholders filled from `given`, and then the rest of it.
    fn merge(&self, given: &[Value]) -> Vec<Value> {
        let (saved, mut given) = (self.positional.get(), given.iter());
        let saved = saved.as_ref().map_or(&[][..], |saved| saved);
        let mut merged = Vec::with_capacity(saved.len() + given.len());
        merged.extend(saved.iter().map(|value| {
            if is_placeholder(value) { given.next().unwrap_or(value) } else { value }.clone()
        }));
        merged.extend(given.cloned());
        merged
    }

    fn merge_keywords(&self, vm: &Vm, given: Keywords<'_>) -> PyResult<Ref<Dict>> {
        let merged =
            self.keywords.get().map_or_else(|| vm.new_dict(), |saved| vm.copy_dict(&saved));
        given
            .iter()
            .try_for_each(|(name, value)| merged.set(vm, &name.to_value(), value.clone()))?;
        Ok(merged)
    }
}

/// A partial whose parts can be taken over by one that wraps it.
fn as_plain_partial<'v>(vm: &Vm, function: &'v Value) -> Option<&'v Partial> {
    let inner = function.payload::<Partial>()?;
    let has_own_call = !vm
        .class_of(function)
        .lookup(Name::__call__)?
        .is(&vm.class(&PARTIAL).lookup(Name::__call__)?);
    (!has_own_call && vm.instance_dict(function)?.is_empty()).then_some(inner)
}

#[natives("partial")]
mod methods {
    #[new(parameters = "func, /, *args, **keywords")]
    fn new(vm: &Vm, class: &Class, args: Args<'_>) -> PyResult<Ref<Native<Partial>>> {
        let (function, rest) = args
            .split_first()
            .ok_or_else(|| vm.type_error("type 'partial' takes at least one argument"))?;
        if !vm.is_callable(function) {
            return Err(vm.type_error("the first argument must be callable"));
        } else if rest.positional().last().is_some_and(is_placeholder) {
            return Err(vm.type_error("trailing Placeholders are not allowed"));
        } else if rest.keywords().iter().any(|(_, value)| is_placeholder(value)) {
            return Err(vm.type_error("Placeholder cannot be passed as a keyword argument"));
        }
        let (partial, bare) = (
            Partial::default(),
            Partial { function: Field::new(function.clone()), ..Partial::default() },
        );
        let inner = as_plain_partial(vm, function).unwrap_or(&bare);
        let positional = vm.new_tuple_from(inner.merge(rest.positional()));
        partial.assign(
            vm,
            inner.function.get_or_none(),
            positional,
            inner.merge_keywords(vm, rest.keywords())?,
        )?;
        vm.new_instance(class, partial)
    }

    #[method]
    fn __call__(vm: &Vm, this: &Native<Partial>, args: Args<'_>) -> PyResult {
        let (function, needed, given) =
            (this.function.get_or_none(), this.placeholders.get(), args.positional().len());
        vm.check_stack()?;
        if given < needed {
            let message = format!(
                "missing positional arguments in 'partial' call; expected at least {needed}, got {given}"
            );
            return Err(vm.type_error(message));
        }
        match this.keywords.get().filter(|saved| !saved.is_empty()) {
            None => {
                vm.call_with(&function, Args::with_names(&this.merge(args.values()), args.names()))
            }
            Some(saved) if args.names().is_none() => {
                vm.call_with_dict(&function, &this.merge(args.values()), Some(&saved))
            }
            Some(_) => {
                let keywords = this.merge_keywords(vm, args.keywords())?;
                vm.call_with_dict(&function, &this.merge(args.positional()), Some(&keywords))
            }
        }
    }

    #[method]
    fn __get__(vm: &Vm, this: Value, instance: Value, _owner: Option<&Value>) -> Value {
        crate::functools::bind(vm, this, instance)
    }

    #[getter]
    fn func(this: &Native<Partial>) -> Value {
        this.function.get_or_none()
    }

    #[getter]
    fn args(this: &Native<Partial>) -> Value {
        this.positional.get_or_none()
    }

    #[getter]
    fn keywords(this: &Native<Partial>) -> Value {
        this.keywords.get_or_none()
    }

    #[method]
    fn __repr__(vm: &Vm, this: &Native<Partial>) -> PyResult<TextBuf> {
        let (value, positional) = (this.to_value(), [vec![func(this)], this.merge(&[])].concat());
        let class = vm.class_of(&value);
        let name = format!(
            "{}.{}",
            vm.str(&vm.get_attr(class.as_value(), Name::__module__)?)?,
            class.qualified_name()
        );
        let text = vm.unless_recursive(&value, || {
            describe_call(vm, &name, &positional, this.keywords.get().as_deref())
        })?;
        Ok(text.unwrap_or_else(|| "...".into()))
    }

    #[method]
    fn __reduce__(vm: &Vm, this: &Native<Partial>) -> PyResult {
        let attributes =
            vm.instance_dict(&this.to_value()).filter(|attributes| !attributes.is_empty());
        vm.value((
            vm.class_of(&this.to_value()),
            (func(this),),
            (func(this), args(this), keywords(this), attributes),
        ))
    }

    #[method]
    fn __setstate__(vm: &Vm, this: &Native<Partial>, state: &Value) -> PyResult<()> {
        let invalid = || vm.type_error("invalid partial state");
        let Some([function, positional, keywords, attributes]) =
            state.downcast::<Tuple>().map(|it| &it[..])
        else {
            return Err(invalid());
        };
        let dict = |value: &Value| match value.downcast::<Dict>() {
            Some(dict) => {
                Ok(if value.is_exactly(Builtin::Dict) { dict.to_ref() } else { vm.copy_dict(dict) })
            }
            None => value.is_none().then(|| vm.new_dict()).ok_or_else(invalid),
        };
        let positional = positional
            .downcast::<Tuple>()
            .filter(|_| vm.is_callable(function))
            .ok_or_else(invalid)?;
        let attributes = dict(attributes)?;
        this.assign(vm, function.clone(), vm.to_tuple(&positional.to_value())?, dict(keywords)?)?;
        vm.set_instance_dict(&this.to_value(), attributes);
        Ok(())
    }
}

#[natives("_PlaceholderType")]
mod placeholder_methods {
    #[new]
    fn new(vm: &Vm, _class: &Class) -> Value {
        placeholder(vm).clone()
    }

    #[method(alias = "__reduce__")]
    fn __repr__(_this: &Value) -> &'static str {
        "Placeholder"
    }
}
