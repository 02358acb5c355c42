//! Writing objects as the calls that rebuild them.

use std::slice;

use taipan_object::prelude::*;

use super::dump::Dumper;
use super::opcode::*;
use super::{class_name, unpicklable};

impl Dumper<'_> {
    /// Writes `object` as the result of `function(*arguments)`.
    pub fn call(&mut self, object: &Value, function: Value, arguments: &[Value]) -> PyResult<()> {
        self.reduction(Some(object), &[function, self.vm.new_tuple(arguments).into()])
    }

    pub fn any_object(&mut self, object: &Value) -> PyResult<()> {
        let Some(reduced) = self.reduce(object)? else { return self.class_or_function(object) };
        match (reduced.as_str(), reduced.downcast::<Tuple>()) {
            (Some(name), _) => return self.global(object, name),
            (_, Some(parts)) => self.reduction(Some(object), parts),
            _ => {
                let found = class_name(self.vm, &reduced);
                Err(unpicklable(
                    self.vm,
                    format!("__reduce__ must return a string or tuple, not {found}"),
                ))
            }
        }
        .map_err(|raised| self.explain(raised, Some(object), || "object".to_owned()))
    }

    /// `None` for what is pickled by its name.
    fn reduce(&self, object: &Value) -> PyResult<Option<Value>> {
        let (vm, argument) = (self.vm, slice::from_ref(object));
        let overridden =
            self.hooks.reducer_override.as_ref().map(|hook| vm.call(hook, argument)).transpose()?;
        if let Some(reduced) = overridden.filter(|reduced| !reduced.is_not_implemented()) {
            return Ok(Some(reduced));
        }
        if object.exact::<Class>().is_some() || object.downcast::<Function>().is_some() {
            return Ok(None);
        }
        let table = self
            .hooks
            .dispatch_table
            .clone()
            .map_or_else(|| super::global::registry(vm, "dispatch_table"), Ok)?;
        if let Some(reducer) = vm.find_item(&table, vm.class_of(object).as_value())? {
            return vm.call(&reducer, argument).map(Some);
        }
        if object.downcast::<Class>().is_some() {
            return Ok(None);
        }
        if let Some(method) = vm.find_attr(object, "__reduce_ex__")? {
            return vm.call(&method, &[Value::small_int(self.protocol.into())]).map(Some);
        }
        let method = vm.find_attr(object, "__reduce__")?;
        let method = method.ok_or_else(|| {
            unpicklable(vm, format!("Can't pickle {} object", class_name(vm, object)))
        })?;
        vm.call(&method, &[]).map(Some)
    }

    fn class_or_function(&mut self, object: &Value) -> PyResult<()> {
        let vm = self.vm;
        // The classes of these have no name that can be imported.
        let singletons = [Value::NONE, Value::ELLIPSIS, Value::NOT_IMPLEMENTED];
        if let Some(singleton) =
            singletons.into_iter().find(|it| object.is_object(&*vm.class_of(it)))
        {
            return self.call(object, vm.class(Builtin::Type).to_value(), &[singleton]);
        }
        let name = vm
            .find_attr(object, Name::__qualname__)?
            .map_or_else(|| vm.get_attr(object, Name::__name__), Ok)?;
        self.global(object, &*vm.str(&name)?)
    }

    /// Writes what `__reduce__` returned for `object`.
    pub fn reduction(&mut self, object: Option<&Value>, parts: &[Value]) -> PyResult<()> {
        let vm = self.vm;
        let ([function, arguments, optional @ ..], ..=6) = (parts, parts.len()) else {
            return Err(unpicklable(
                vm,
                "tuple returned by __reduce__ must contain 2 through 6 elements",
            ));
        };
        let [state, items, pairs, set_state] =
            [0, 1, 2, 3].map(|at| optional.get(at).and_then(Value::unless_none));
        let require = |ordinal: &str,
                       part: Option<&Value>,
                       wanted: &str,
                       test: &dyn Fn(&Value) -> bool| match part {
            Some(part) if !test(part) => Err(unpicklable(
                vm,
                format!(
                    "{ordinal} item of the tuple returned by __reduce__ must be {wanted}, not {}",
                    class_name(vm, part)
                ),
            )),
            _ => Ok(()),
        };
        require("first", Some(function), "callable", &|it| vm.is_callable(it))?;
        require("second", Some(arguments), "a tuple", &|it| it.downcast::<Tuple>().is_some())?;
        require("fourth", items, "an iterator", &|it| vm.is_iterator(it))?;
        require("fifth", pairs, "an iterator", &|it| vm.is_iterator(it))?;
        require("sixth", set_state, "callable", &|it| vm.is_callable(it))?;

        self.construction(object, function, arguments)?;
        if let Some(object) = object {
            // The arguments may have led back here, and built the object already.
            if self.is_memoized(object) {
                self.out.op(POP);
                self.recall(object);
            } else {
                self.memoize(object);
            }
        }
        let drain = |iterator| std::iter::from_fn(move || vm.next(iterator).transpose());
        items.map(|items| self.appends(object, drain(items), false)).transpose()?;
        let split = |pair: PyResult| match pair?.downcast::<Tuple>().map(|pair| &pair[..]) {
            Some([key, value]) => Ok((key.clone(), value.clone())),
            _ => Err(vm.type_error("dict items iterator must return 2-tuples")),
        };
        pairs.map(|pairs| self.assignments(object, drain(pairs).map(split), false)).transpose()?;
        state.map_or(Ok(()), |state| self.state(object, state, set_state))
    }

    fn state(
        &mut self,
        object: Option<&Value>,
        state: &Value,
        setter: Option<&Value>,
    ) -> PyResult<()> {
        if let Some(setter) = setter {
            self.save_part(setter, object, || "state setter".to_owned())?;
            self.save(object.unwrap_or(Value::none()))?;
        }
        self.save_part(state, object, || "state".to_owned())?;
        if setter.is_some() {
            self.out.op_with(TUPLE2, &[REDUCE, POP])
        } else {
            self.out.op(BUILD)
        }
        Ok(())
    }

    fn construction(
        &mut self,
        object: Option<&Value>,
        function: &Value,
        arguments: &Value,
    ) -> PyResult<()> {
        let name =
            if self.protocol >= 2 { self.vm.find_attr(function, Name::__name__)? } else { None };
        let tuple = self.vm.to_tuple(arguments)?;
        match name.as_ref().and_then(Value::as_str).map(|name| name.as_bytes()) {
            Some(b"__newobj__") => self.new_object(object, &tuple),
            Some(b"__newobj_ex__") => self.new_object_with_keywords(object, &tuple),
            _ => self.parts(
                object,
                &[(function, "reconstructor"), (arguments, "reconstructor arguments")],
                REDUCE,
            ),
        }
    }

    fn parts(
        &mut self,
        object: Option<&Value>,
        parts: &[(&Value, &str)],
        opcode: u8,
    ) -> PyResult<()> {
        parts
            .iter()
            .try_for_each(|(part, name)| self.save_part(part, object, || (*name).to_owned()))?;
        self.out.op(opcode);
        Ok(())
    }

    fn check_class(&self, object: Option<&Value>, class: &Value, function: &str) -> PyResult<()> {
        let vm = self.vm;
        if class.downcast::<Class>().is_none() {
            let found = class_name(vm, class);
            return Err(unpicklable(
                vm,
                format!("first argument to {function}() must be a class, not {found}"),
            ));
        }
        let Some(object) = object else { return Ok(()) };
        let own =
            vm.find_attr(object, Name::__class__)?.unwrap_or_else(|| vm.class_of(object).into());
        if own.is(class) {
            return Ok(());
        }
        Err(unpicklable(
            vm,
            format!(
                "first argument to {function}() must be {}, not {}",
                vm.repr(&own)?,
                vm.repr(class)?
            ),
        ))
    }

    fn new_object(&mut self, object: Option<&Value>, arguments: &[Value]) -> PyResult<()> {
        let refuse = || unpicklable(self.vm, "__newobj__ expected at least 1 argument, got 0");
        let (class, rest) = arguments.split_first().ok_or_else(refuse)?;
        self.check_class(object, class, "__newobj__")?;
        self.parts(
            object,
            &[(class, "class"), (self.vm.new_tuple(rest).as_value(), "__new__ arguments")],
            NEWOBJ,
        )
    }

    fn new_object_with_keywords(
        &mut self,
        object: Option<&Value>,
        arguments: &[Value],
    ) -> PyResult<()> {
        let vm = self.vm;
        let [class, positional, keywords] = arguments else {
            return Err(unpicklable(
                vm,
                format!("__newobj_ex__ expected 3 arguments, got {}", arguments.len()),
            ));
        };
        self.check_class(None, class, "__newobj_ex__")?;
        let refuse = |ordinal: &str, wanted: &str, found: &Value| {
            unpicklable(
                vm,
                format!(
                    "{ordinal} argument to __newobj_ex__() must be a {wanted}, not {}",
                    class_name(vm, found)
                ),
            )
        };
        let items =
            positional.downcast::<Tuple>().ok_or_else(|| refuse("second", "tuple", positional))?;
        let dict = keywords.downcast::<Dict>().ok_or_else(|| refuse("third", "dict", keywords))?;
        if self.protocol >= 4 {
            let parts = [
                (class, "class"),
                (positional, "__new__ arguments"),
                (keywords, "__new__ arguments"),
            ];
            return self.parts(object, &parts, NEWOBJ_EX);
        }
        let bound = [&[vm.get_attr(class, Name::__new__)?, class.clone()], &items[..]].concat();
        let maker =
            vm.call_with_dict(&vm.import_from("functools", "partial")?, &bound, Some(dict))?;
        self.parts(
            object,
            &[(&maker, "reconstructor"), (vm.empty_tuple().as_value(), "reconstructor")],
            REDUCE,
        )
    }
}
