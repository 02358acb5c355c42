//! The lazily evaluated annotations of a class.
//!
//! They are kept under other names than the attributes', so that subclasses and instances do not
//! inherit them. What a class body assigns to the public names comes first.

use taipan_object::prelude::*;

use super::{check_mutable, no_attribute};
use crate::shared::{checked_annotate, evaluate_annotations};

const FUNCTION: &str = "__annotate_func__";
const CACHE: &str = "__annotations_cache__";

fn stored(vm: &Vm, class: &Class, public: &str, private: &str) -> PyResult<Option<Value>> {
    if class.definition().is_some() {
        return Err(no_attribute(vm, class, public));
    }
    let found = [public, private].into_iter().find_map(|name| class.namespace().get_name(name));
    found.map(|value| vm.bind(&value, None, class)).transpose()
}

#[natives("type")]
pub(super) mod accessors {
    #[getter]
    fn __annotate__(vm: &Vm, class: &Class) -> PyResult {
        Ok(stored(vm, class, "__annotate__", FUNCTION)?.unwrap_or_else(|| {
            class.set_own(FUNCTION, Some(Value::NONE));
            Value::NONE
        }))
    }

    #[setter(name = "__annotate__")]
    fn set_annotate(vm: &Vm, class: &Class, annotate: Option<&Value>) -> PyResult<()> {
        check_mutable(vm, class, &"__annotate__")?;
        let annotate = checked_annotate(vm, annotate)?;
        class.set_own(FUNCTION, Some(annotate.clone()));
        if !annotate.is_none() {
            class.set_own(CACHE, None);
        }
        Ok(())
    }

    #[getter]
    fn __annotations__(vm: &Vm, class: &Class) -> PyResult {
        if let Some(annotations) = stored(vm, class, "__annotations__", CACHE)? {
            return Ok(annotations);
        }
        let annotate = vm.get_attr(&class.to_value(), "__annotate__")?;
        let annotations = evaluate_annotations(vm, Some(annotate))?;
        class.set_own(CACHE, Some(annotations.clone()));
        Ok(annotations)
    }

    #[setter(name = "__annotations__")]
    fn set_annotations(vm: &Vm, class: &Class, annotations: Option<&Value>) -> PyResult<()> {
        check_mutable(vm, class, &"__annotations__")?;
        if class.namespace().get_name(Name::__annotations__).is_some() {
            class.set_own(Name::__annotations__, annotations.cloned());
            class.set_own(CACHE, None);
        } else if class.set_own(CACHE, annotations.cloned()).is_none() && annotations.is_none() {
            return Err(vm.attribute_error("__annotations__"));
        }
        class.set_own(FUNCTION, None);
        class.set_own("__annotate__", None);
        Ok(())
    }
}
