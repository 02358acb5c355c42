//! The builtin functions that ask about one object, or about the running frame.

use taipan_object::prelude::*;

use crate::shared::attribute_name;

#[natives]
pub(super) mod functions {
    /// Return the number of items.
    #[function(role = Len, query = crate::shortcuts::len)]
    fn len(vm: &Vm, obj: &Value) -> PyResult<usize> {
        vm.len(obj)
    }

    /// Say whether the object is an instance of a class, or of any in a tuple or union.
    #[function(role = IsInstance)]
    fn isinstance(vm: &Vm, obj: &Value, class_or_tuple: &Value) -> PyResult<bool> {
        vm.is_instance(obj, class_or_tuple)
    }

    /// Say whether the class derives from a class, or from any in a tuple or union.
    #[function(query = crate::shortcuts::issubclass)]
    fn issubclass(vm: &Vm, cls: &Value, class_or_tuple: &Value) -> PyResult<bool> {
        vm.is_subclass(cls, class_or_tuple)
    }

    /// Say whether the object can be called.
    #[function(query = crate::shortcuts::callable)]
    fn callable(vm: &Vm, obj: &Value) -> bool {
        vm.is_callable(obj)
    }

    /// Return the hash, which is the same for equal objects.
    #[function(query = crate::shortcuts::hash)]
    fn hash(vm: &Vm, obj: &Value) -> PyResult<i64> {
        vm.hash(obj)
    }

    /// Return a number that no other living object has.
    #[function(shortcut = crate::shortcuts::id)]
    fn id(vm: &Vm, obj: &Value) -> PyResult<u64> {
        vm.audit("builtins.id", || (obj.id(),)).map(|()| obj.id())
    }

    /// Return the text that shows the object to a programmer.
    #[function]
    fn repr(vm: &Vm, obj: &Value) -> PyResult<Ref<Str>> {
        vm.repr(obj)
    }

    /// Return repr(obj) with all that is not ASCII escaped.
    #[function]
    fn ascii(vm: &Vm, obj: &Value) -> PyResult<Ref<Str>> {
        vm.ascii(obj)
    }

    /// Return the value as text, laid out as the spec says.
    #[function(parameters = "value, format_spec='', /")]
    fn format(vm: &Vm, value: &Value, format_spec: Option<&Str>) -> PyResult<Ref<Str>> {
        vm.format(value, format_spec.unwrap_or(vm.empty_str()))
    }

    /// Return the named attribute, or else the default if there is one.
    #[function(query = crate::shortcuts::getattr)]
    fn getattr(vm: &Vm, object: &Value, name: &Value, default: Option<&Value>) -> PyResult {
        let name = attribute_name(vm, name)?;
        match default {
            Some(default) => Ok(vm.find_attr(object, name)?.unwrap_or_else(|| default.clone())),
            None => vm.get_attr(object, name),
        }
    }

    /// Say whether getting the named attribute raises no AttributeError.
    #[function(query = crate::shortcuts::hasattr)]
    fn hasattr(vm: &Vm, obj: &Value, name: &Value) -> PyResult<bool> {
        Ok(vm.find_attr(obj, attribute_name(vm, name)?)?.is_some())
    }

    /// Set the named attribute.
    #[function]
    fn setattr(vm: &Vm, obj: &Value, name: &Value, value: &Value) -> PyResult<()> {
        vm.set_attr(obj, attribute_name(vm, name)?, value)
    }

    /// Delete the named attribute.
    #[function]
    fn delattr(vm: &Vm, obj: &Value, name: &Value) -> PyResult<()> {
        vm.delete_attr(obj, attribute_name(vm, name)?)
    }

    /// Return the sorted names of the object's attributes, or of the local variables.
    #[function]
    fn dir(vm: &Vm, object: Option<&Value>) -> PyResult<Ref<List>> {
        let names = match object {
            Some(object) => vm
                .call_special(object, "__dir__", &[])?
                .ok_or_else(|| vm.type_error("object does not provide __dir__"))?,
            None => vm.call_method(&locals(vm)?, Name::keys, &[])?,
        };
        let names = vm.new_list(vm.to_vec(&names)?);
        crate::list::sort(vm, &names, None, false).map(|()| names)
    }

    /// Return the object's `__dict__`, or the local variables.
    #[function]
    fn vars(vm: &Vm, object: Option<&Value>) -> PyResult {
        let Some(object) = object else { return locals(vm) };
        vm.find_attr(object, Name::__dict__)?
            .ok_or_else(|| vm.type_error("vars() argument must have __dict__ attribute"))
    }

    /// Return the local variables: in a function, a copy of them.
    #[function]
    fn locals(vm: &Vm) -> PyResult {
        (vm.hooks().interpreter.locals)(vm)
    }

    /// Return the global variables.
    #[function]
    fn globals(vm: &Vm) -> PyResult<Ref<Dict>> {
        vm.complete_startup()?;
        let running = (vm.hooks().interpreter.function)(vm, 0);
        let globals = running.map(|function| function.globals.clone());
        globals.ok_or_else(|| vm.system_error("globals(): no current frame"))
    }
}
