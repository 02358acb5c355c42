//! Functions written in Rust, bound or not. One layout serves five Python classes.

use crate::class::{Builtin, Class, ShapeId};
use crate::heap::{Header, Kind, Object, core_object};
use crate::native::{Args, Binding, FunctionDef, Role};
use crate::prelude::{Trace, Untraced};
use crate::{Field, Name, PyResult, Raised, Ref, Value, Vm};

#[derive(Trace)]
#[repr(C)]
pub struct NativeFunction {
    header: Header,
    pub definition: &'static FunctionDef,
    /// `__self__`. `None` for a descriptor, which takes its receiver from the arguments.
    pub receiver: Option<Value>,
    /// The class that defines it.
    pub owner: Option<Ref<Class>>,
    /// `__module__`.
    pub module: Field,
    /// For an unbound method, the shape of the owner's own instances. No object has it otherwise.
    usual_receiver: Untraced<ShapeId>,
}

core_object!(NativeFunction, BuiltinFunction);

impl NativeFunction {
    #[inline]
    pub fn role(&self) -> Role {
        self.definition.role
    }

    /// Whether calling it with an instance in front equals binding it to the instance first.
    #[inline]
    pub fn is_unbound_method(&self) -> bool {
        self.receiver.is_none()
            && matches!(self.definition.binding, Binding::Method | Binding::Slot)
    }

    #[inline]
    pub fn call(&self, vm: &Vm, args: Args<'_>) -> PyResult {
        match &self.receiver {
            Some(receiver) if self.definition.binding != Binding::New => {
                self.definition.call(vm, receiver, args)
            }
            _ => {
                let (first, rest) = args.split_first().ok_or_else(|| self.missing_receiver(vm))?;
                self.call_on(vm, first, rest)
            }
        }
    }

    /// For a descriptor or `__new__`.
    #[inline]
    pub fn call_on(&self, vm: &Vm, receiver: &Value, args: Args<'_>) -> PyResult {
        self.check_receiver(vm, receiver)?;
        self.definition.call(vm, receiver, args)
    }

    /// Whether this is an unbound method that is sure to apply to the value.
    #[inline(always)]
    pub fn usually_takes(&self, receiver: &Value) -> bool {
        receiver.shape() == *self.usual_receiver
    }

    /// Whether instances of `class` are fit receivers.
    #[inline]
    pub fn applies_to(&self, class: &Class) -> bool {
        self.owner.as_ref().is_none_or(|owner| class.is_subclass_of(owner))
    }

    #[inline(always)]
    fn check_receiver(&self, vm: &Vm, receiver: &Value) -> PyResult<()> {
        match self.definition.binding {
            _ if self.usually_takes(receiver) => Ok(()),
            Binding::New
                if receiver
                    .downcast()
                    .is_some_and(|it: &Class| it.checked_new.get() == self.header.word()) =>
            {
                Ok(())
            }
            Binding::New | Binding::ClassMethod => self.check_class(vm, receiver),
            _ if self.applies_to(vm.shape_of(receiver).class()) => Ok(()),
            _ => Err(self.wrong_receiver(vm, receiver)),
        }
    }

    fn owner_name(&self) -> String {
        self.owner.as_ref().map(ToString::to_string).unwrap_or_default()
    }

    #[cold]
    fn missing_receiver(&self, vm: &Vm) -> Raised {
        let (name, owner) = (self.definition.name, self.owner_name());
        vm.type_error(match self.definition.binding {
            Binding::New => format!("{owner}.__new__(): not enough arguments"),
            Binding::Method => format!("unbound method {owner}.{name}() needs an argument"),
            _ => format!("descriptor '{name}' of '{owner}' object needs an argument"),
        })
    }

    #[cold]
    fn wrong_receiver(&self, vm: &Vm, receiver: &Value) -> Raised {
        let (name, owner, found) =
            (self.definition.name, self.owner_name(), vm.type_name(receiver));
        vm.type_error(match self.definition.binding {
            Binding::Slot => {
                format!("descriptor '{name}' requires a '{owner}' object but received a '{found}'")
            }
            _ => format!(
                "descriptor '{name}' for '{owner}' objects doesn't apply to a '{found}' object"
            ),
        })
    }

    fn check_class(&self, vm: &Vm, receiver: &Value) -> PyResult<()> {
        let (name, is_new) = (self.definition.name, self.definition.binding == Binding::New);
        let Some(class) = receiver.downcast::<Class>() else {
            let (owner, found) = (self.owner_name(), vm.type_name(receiver));
            return Err(vm.type_error(if is_new {
                format!("{owner}.__new__(X): X is not a type object ({found})")
            } else {
                format!(
                    "descriptor '{name}' for type '{owner}' needs a type, not a '{found}' as arg 2"
                )
            }));
        };
        if !self.applies_to(class) {
            let owner = self.owner_name();
            return Err(vm.type_error(if is_new {
                format!("{owner}.__new__({class}): {class} is not a subtype of {owner}")
            } else {
                format!(
                    "descriptor '{name}' requires a subtype of '{owner}' but received '{class}'"
                )
            }));
        }
        if is_new {
            self.check_constructs(vm, class)?;
            // Its own class, which never dies, keeps it alive.
            class.checked_new.set(self.header.word());
        }
        Ok(())
    }

    /// A native class may rely on its own `__new__`, so that of a base cannot stand in for it.
    fn check_constructs(&self, vm: &Vm, class: &Class) -> PyResult<()> {
        let lacks_payload = |class: &Class| class.layout().kind == Kind::Plain;
        if class.definition().is_none()
            && lacks_payload(class)
            && self.owner.as_deref().is_none_or(lacks_payload)
        {
            return Ok(());
        }
        let mut ancestors = std::iter::successors(Some(class.to_ref()), |class| class.base());
        let Some(native) = ancestors.find(|class| class.definition().is_some()) else {
            return Ok(());
        };
        let is_ours = native.lookup(Name::__new__).is_some_and(|new| new.is_object(self));
        if is_ours
            && self.owner.as_ref().is_none_or(|owner| std::ptr::eq(owner.layout(), native.layout()))
        {
            return Ok(());
        }
        Err(vm.type_error(if is_ours {
            format!("cannot create '{class}' instances")
        } else {
            format!("{}.__new__({class}) is not safe, use {native}.__new__()", self.owner_name())
        }))
    }

    /// `__get__` of a descriptor. `class` is needed only by class methods.
    pub fn bind(&self, vm: &Vm, instance: Option<&Value>, class: &Value) -> PyResult {
        let (receiver, result_class) = match (self.definition.binding, instance) {
            (Binding::ClassMethod, _) => (class, Builtin::BuiltinFunction),
            (_, None) => return Ok(self.to_value()),
            (Binding::Slot, Some(instance)) => (instance, Builtin::MethodWrapper),
            (_, Some(instance)) => (instance, Builtin::BuiltinFunction),
        };
        self.check_receiver(vm, receiver)?;
        Ok(vm
            .place_function(
                result_class,
                self.definition,
                Some(receiver.clone()),
                self.owner.clone(),
            )
            .into())
    }
}

impl Vm {
    fn place_function(
        &self,
        class: Builtin,
        definition: &'static FunctionDef,
        receiver: Option<Value>,
        owner: Option<Ref<Class>>,
    ) -> Ref<NativeFunction> {
        let header = Header::new(class.shape());
        let is_method = matches!(class, Builtin::MethodDescriptor | Builtin::WrapperDescriptor);
        let shape = owner.as_ref().filter(|_| is_method).map(|owner| owner.instance_plan().shape);
        let (module, usual_receiver) = (Field::empty(), Untraced(shape.unwrap_or(ShapeId::FREE)));
        self.place(
            true,
            NativeFunction { header, definition, receiver, owner, module, usual_receiver },
        )
    }

    /// A function that is always called with `receiver`: its module, or whatever it closes over.
    pub fn new_native_function(
        &self,
        definition: &'static FunctionDef,
        receiver: Value,
    ) -> Ref<NativeFunction> {
        self.place_function(Builtin::BuiltinFunction, definition, Some(receiver), None)
    }

    /// What a native class's namespace holds for one of its functions.
    pub fn new_native_method(&self, owner: &Class, definition: &'static FunctionDef) -> Value {
        let (class, receiver) = match definition.binding {
            Binding::Method => (Builtin::MethodDescriptor, None),
            Binding::Slot => (Builtin::WrapperDescriptor, None),
            Binding::ClassMethod => (Builtin::ClassMethodDescriptor, None),
            Binding::New => (Builtin::BuiltinFunction, Some(owner.to_value())),
            Binding::Function | Binding::StaticMethod => {
                (Builtin::BuiltinFunction, Some(Value::NONE))
            }
        };
        self.place_function(class, definition, receiver, Some(owner.to_ref())).into()
    }
}
