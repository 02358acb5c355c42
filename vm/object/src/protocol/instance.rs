//! `isinstance` and `issubclass`.

use crate::class::{Class, ShapeId, Traits};
use crate::types::Tuple;
use crate::{Name, PyResult, Ref, Value, Vm};

impl Vm {
    /// `isinstance(value, classes)`.
    pub fn is_instance(&self, value: &Value, classes: &Value) -> PyResult<bool> {
        if classes.is_object(self.shape_of(value).class()) {
            return Ok(true);
        }
        if classes.shape() == ShapeId::TYPE {
            return self.type_instance_check(classes, value);
        }
        if let Some(options) = classes.downcast::<Tuple>() {
            return self.any_of(options, |option| self.is_instance(value, option));
        }
        match self.call_special(classes, Name::__instancecheck__, std::slice::from_ref(value))? {
            Some(answer) => self.is_true(&answer),
            None => self.type_instance_check(classes, value),
        }
    }

    /// `type.__instancecheck__`, which believes what `__class__` says.
    pub fn type_instance_check(&self, class: &Value, value: &Value) -> PyResult<bool> {
        let Some(real_class) = class.downcast::<Class>() else {
            self.check_class_like(
                class,
                "isinstance() arg 2 must be a type, a tuple of types, or a union",
            )?;
            let claimed = self.find_attr(value, Name::__class__)?;
            return claimed.map_or(Ok(false), |claimed| self.inherits_by_bases(&claimed, class));
        };
        let actual = self.class_of(value);
        if actual.is_subclass_of(real_class) {
            return Ok(true);
        }
        if actual.tells_its_class() {
            return Ok(false);
        }
        let claimed = self.find_attr(value, Name::__class__)?;
        Ok(claimed.is_some_and(|claimed| {
            claimed.downcast().is_some_and(|it: &Class| it.is_subclass_of(real_class))
        }))
    }

    /// `issubclass(class, classes)`.
    pub fn is_subclass(&self, class: &Value, classes: &Value) -> PyResult<bool> {
        if classes.shape() == ShapeId::TYPE {
            return self.type_subclass_check(classes, class);
        }
        if let Some(options) = classes.downcast::<Tuple>() {
            return self.any_of(options, |option| self.is_subclass(class, option));
        }
        match self.call_special(classes, Name::__subclasscheck__, std::slice::from_ref(class))? {
            Some(answer) => self.is_true(&answer),
            None => self.type_subclass_check(classes, class),
        }
    }

    /// `type.__subclasscheck__`.
    pub fn type_subclass_check(&self, base: &Value, class: &Value) -> PyResult<bool> {
        if let (Some(base), Some(class)) = (base.downcast::<Class>(), class.downcast::<Class>()) {
            return Ok(class.is_subclass_of(base));
        }
        self.check_class_like(class, "issubclass() arg 1 must be a class")?;
        self.check_class_like(
            base,
            "issubclass() arg 2 must be a class, a tuple of classes, or a union",
        )?;
        self.inherits_by_bases(class, base)
    }

    fn any_of(&self, options: &[Value], test: impl Fn(&Value) -> PyResult<bool>) -> PyResult<bool> {
        self.descend()?;
        options.iter().map(test).find(|answer| !matches!(answer, Ok(false))).unwrap_or(Ok(false))
    }

    /// Anything with a tuple of `__bases__` may pose as a class.
    fn claimed_bases(&self, class: &Value) -> PyResult<Option<Ref<Tuple>>> {
        Ok(self.find_attr(class, Name::__bases__)?.and_then(|bases| bases.into_ref().ok()))
    }

    fn check_class_like(&self, class: &Value, complaint: &str) -> PyResult<()> {
        self.claimed_bases(class)?.map(drop).ok_or_else(|| self.type_error(complaint))
    }

    fn inherits_by_bases(&self, class: &Value, base: &Value) -> PyResult<bool> {
        if class.is(base) {
            return Ok(true);
        }
        let bases = self.claimed_bases(class)?;
        bases.map_or(Ok(false), |bases| {
            self.any_of(&bases, |parent| self.inherits_by_bases(parent, base))
        })
    }
}

impl Class {
    /// Whether the `__class__` of instances is sure to be this class.
    #[inline]
    pub fn tells_its_class(&self) -> bool {
        self.traits().has(Traits::TRUE_CLASS)
    }
}
