//! Finding elements. A plain tag is looked for here, and a path by `ElementPath`.

use std::cell::OnceCell;

use taipan_object::prelude::*;

use super::element::{Element, Node};
use super::iterator::Walk;

#[derive(Default)]
struct PathModule(OnceCell<Value>);

fn ask_element_path(vm: &Vm, function: &str, arguments: &[Value]) -> PyResult {
    let PathModule(module) = vm.state();
    let module = match module.get() {
        Some(module) => module,
        None => vm.import("xml.etree.ElementPath").map(|it| module.get_or_init(|| it))?,
    };
    vm.call(&vm.get_attr(module, function)?, arguments)
}

/// Whether `path` can only mean the children with that very tag.
fn is_tag(path: &Value, namespaces: Option<&Value>) -> bool {
    let Some(text) = path.as_str().filter(|_| namespaces.is_none()) else { return false };
    let (text, mut is_in_uri) = (text.as_bytes(), false);
    let has_operator = text.iter().any(|byte| {
        is_in_uri = *byte == b'{' || is_in_uri && *byte != b'}';
        !is_in_uri && matches!(byte, b'/' | b'*' | b'[' | b'@' | b'.')
    });
    !has_operator && !text.starts_with(b"{}") && !text.starts_with(b"{*}")
}

impl Element {
    fn first_with_tag(&self, vm: &Vm, tag: &Value) -> PyResult<Option<Node>> {
        for child in self.each_child() {
            if child.has_tag(vm, tag)? {
                return Ok(Some(child));
            }
        }
        Ok(None)
    }
}

#[natives("Element")]
pub mod methods {
    /// Return the first element that matches a tag or a path, or None.
    #[method]
    fn find(
        vm: &Vm,
        this: &Native<Element>,
        #[named] path: &Value,
        #[or_none] namespaces: Option<&Value>,
    ) -> PyResult {
        if is_tag(path, namespaces) {
            return vm.value(this.first_with_tag(vm, path));
        }
        ask_element_path(vm, "find", &[this.to_value(), path.clone(), vm.value(namespaces)?])
    }

    /// Return the text of the first element that matches a tag or a path, or `default`.
    #[method]
    fn findtext(
        vm: &Vm,
        this: &Native<Element>,
        #[named] path: &Value,
        #[or_none] default: Option<&Value>,
        #[or_none] namespaces: Option<&Value>,
    ) -> PyResult {
        if !is_tag(path, namespaces) {
            let arguments =
                [this.to_value(), path.clone(), vm.value(default)?, vm.value(namespaces)?];
            return ask_element_path(vm, "findtext", &arguments);
        }
        let Some(child) = this.first_with_tag(vm, path)? else { return vm.value(default) };
        Ok(child.text.get().filter(|it| !it.is_none()).unwrap_or_else(|| vm.empty_str().to_value()))
    }

    /// Return a list of the elements that match a tag or a path.
    #[method]
    fn findall(
        vm: &Vm,
        this: &Native<Element>,
        #[named] path: &Value,
        #[or_none] namespaces: Option<&Value>,
    ) -> PyResult {
        if !is_tag(path, namespaces) {
            return ask_element_path(
                vm,
                "findall",
                &[this.to_value(), path.clone(), vm.value(namespaces)?],
            );
        }
        let mut found = Vec::<Value>::new();
        for child in this.each_child() {
            if child.has_tag(vm, path)? {
                found.push(child.into());
            }
        }
        vm.value(found)
    }

    /// Iterate over the elements that match a tag or a path.
    #[method]
    fn iterfind(
        vm: &Vm,
        this: &Native<Element>,
        #[named] path: Value,
        #[or_none] namespaces: Option<&Value>,
    ) -> PyResult {
        ask_element_path(vm, "iterfind", &[this.to_value(), path, vm.value(namespaces)?])
    }

    /// Iterate over this element and all below it, or those of them with a tag.
    #[method]
    fn iter(
        vm: &Vm,
        this: Node,
        #[named]
        #[or_none]
        tag: Option<Value>,
    ) -> Ref<Native<Walk>> {
        let is_wildcard = |tag: &Value| {
            tag.as_str().is_some_and(|it| it.text() == "*")
                || tag.downcast::<Bytes>().is_some_and(|it| it[..] == *b"*")
        };
        vm.new_native(Walk::over_elements(this, tag.filter(|it| !is_wildcard(it))))
    }

    /// Iterate over the pieces of text inside this element.
    #[method]
    fn itertext(vm: &Vm, this: Node) -> Ref<Native<Walk>> {
        vm.new_native(Walk::over_text(this))
    }
}
