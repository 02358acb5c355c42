//! Storing an instance's own attributes: in the words after its payload, or else in a dict.

use super::instance::MOST_INLINE_ATTRIBUTES;
use super::{Class, Shape, ShapeId, flags};
use crate::heap::Object;
use crate::types::{Dict, Str};
use crate::{Field, PyResult, Ref, Value, Vm};

/// Past this, instances whose attributes come in yet another order get a dict.
const MOST_SHAPES: usize = 400;

impl Class {
    fn dict_shape(&self) -> ShapeId {
        self.dict_shape.get().unwrap_or_else(|| {
            let shape = self.header.vm().shapes.add(Shape::with_dict(self), None);
            self.dict_shape.set(Some(shape));
            shape
        })
    }
}

impl Vm {
    /// The dict that the object's attributes have moved into, if they have.
    #[inline]
    pub(crate) fn existing_dict(&self, object: &Value) -> Option<Ref<Dict>> {
        let shape = self.shapes.find(object.shape())?;
        let position = shape.dict_position()?;
        shape.words(object.header()?)[position].get()?.into_ref().ok()
    }

    /// `object.__dict__`, or `None` if its class gives it none.
    pub fn instance_dict(&self, object: &Value) -> Option<Ref<Dict>> {
        self.existing_dict(object).or_else(|| {
            let (shape, header) = (self.shape_of(object), object.header()?);
            let dict = shape
                .class()
                .has(flags::HAS_DICT)
                .then(|| self.new_dict_with_capacity(shape.names.len()))?;
            for (name, word) in shape.names.iter().zip(&shape.words(header)[shape.fields..]) {
                dict.insert_into_small(name.to_value(), name.hash(), word.get_or_none());
            }
            self.set_instance_dict(object, dict.clone());
            Some(dict)
        })
    }

    /// Replaces all of the object's own attributes. False if its class gives it no dict.
    pub fn set_instance_dict(&self, object: &Value, dict: Ref<Dict>) -> bool {
        let shape = self.shape_of(object);
        let Some(header) = object.header().filter(|_| shape.class().has(flags::HAS_DICT)) else {
            return false;
        };
        let old: Vec<_> = shape.words(header)[shape.fields..].iter().map(Field::take).collect();
        // SAFETY: such an object has room for one word after its fields, and none is in use now.
        unsafe {
            header.attribute_words().add(shape.fields).write(Field::new(dict.into()));
            header.set_shape(shape.class().dict_shape());
        }
        drop(old);
        true
    }

    /// One of the object's own attributes, by its interned name.
    #[inline]
    pub fn own_attribute(&self, object: &Value, name: &Str) -> PyResult<Option<Value>> {
        let (shape, Some(header)) = (self.shape_of(object), object.header()) else {
            return Ok(None);
        };
        match self.existing_dict(object) {
            Some(dict) => dict.get(self, &name.to_value()),
            None => {
                Ok(shape.position_of(name).and_then(|position| shape.words(header)[position].get()))
            }
        }
    }

    /// By its interned name. False if the object has no `__dict__`.
    pub fn set_own_attribute(&self, object: &Value, name: &Str, value: Value) -> PyResult<bool> {
        let (shape, Some(header)) = (self.shape_of(object), object.header()) else {
            return Ok(false);
        };
        if let Some(position) = shape.position_of(name) {
            shape.words(header)[position].set(value);
        } else if let Some((next, position)) = self.shape_after_adding(header.shape(), name) {
            // SAFETY: the next shape has the same capacity, and uses this one more word.
            unsafe {
                header.attribute_words().add(position).write(Field::new(value));
                header.set_shape(next);
            }
        } else {
            self.make_room_in_later_instances(shape);
            let Some(dict) = self.instance_dict(object) else { return Ok(false) };
            dict.set(self, &name.to_value(), value)?;
        }
        Ok(true)
    }

    /// The shape that adds an attribute with this interned name, and the word that will hold it.
    pub fn shape_after_adding(&self, id: ShapeId, name: &Str) -> Option<(ShapeId, usize)> {
        let shape = self.shape(id);
        if shape.used == shape.capacity {
            return None;
        }
        let adds_name =
            |next: &ShapeId| self.shape(*next).names.last().is_some_and(|last| last.is(name));
        let known = shape.successors.borrow().iter().copied().find(adds_name);
        let next = known.or_else(|| {
            let has_room = shape.class().shapes.borrow().len() < MOST_SHAPES;
            has_room.then(|| {
                let names = shape.names.iter().cloned().chain([name.to_ref()]).collect();
                let next = self.shapes.add(Shape::new(shape.class(), shape.capacity, names), None);
                shape.successors.borrow_mut().push(next);
                next
            })
        })?;
        Some((next, shape.used))
    }

    fn make_room_in_later_instances(&self, full: &Shape) {
        let (class, attributes) = (full.class(), full.names.len());
        if class.definition.is_none()
            && (1..MOST_INLINE_ATTRIBUTES).contains(&attributes)
            && full.used == class.instance_plan().words as usize
        {
            class.plan_instances((attributes + 2 + attributes / 2).min(MOST_INLINE_ATTRIBUTES));
            // Optimized code has assumed the shape of the next instance.
            class.invalidate();
        }
    }

    /// Assigns `__class__`. The caller has checked that both classes allow it.
    pub fn set_class(&self, object: &Value, class: &Class) -> PyResult<()> {
        let old = self.class_of(object);
        let Some(header) = object.header().filter(|_| old.is_interchangeable_with(class)) else {
            return Err(self.type_error(format!(
                "__class__ assignment: '{class}' object layout differs from '{old}'"
            )));
        };
        // Caches may assume the class of a module, of a class attribute, or of a class.
        let has_dict = self.instance_dict(object).inspect(|dict| dict.reset_watchers()).is_some();
        old.invalidate();
        object.downcast().map(Class::invalidate);
        let old_reference = self.shape_of(object).counted_class();
        let shape = if has_dict { class.dict_shape() } else { class.instance_plan().shape };
        // SAFETY: both shapes have the same fields and perhaps a dict. The reference to the class moves.
        unsafe {
            header.set_shape(shape);
            self.shape(shape).counted_class().map(|class| class.retain());
            old_reference.into_iter().for_each(|class| class.release());
        }
        Ok(())
    }
}

impl Value {
    fn field_word(&self, index: usize) -> Option<&Field> {
        let header = self.header()?;
        let shape = header.vm().shapes.find(header.shape())?;
        shape.words(header)[..shape.fields].get(index)
    }

    /// A field, counting from the first of the most basic class that has any. `None` if empty.
    pub fn field(&self, index: usize) -> Option<Value> {
        self.field_word(index)?.get()
    }

    /// Returns the old value. Panics if the object has no such field.
    pub fn set_field(&self, index: usize, value: Option<Value>) -> Option<Value> {
        self.field_word(index).expect("the class has this field").replace(value)
    }
}
