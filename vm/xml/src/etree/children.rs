//! An `Element` as a sequence of its children.

use taipan_object::prelude::*;
use taipan_object::protocol::wrap_index;

use super::element::{Element, Node, to_node};

enum Selection {
    One(Option<usize>),
    Many(Span),
}

impl Element {
    fn len(&self) -> usize {
        self.children.borrow().len()
    }

    #[inline]
    fn select(&self, vm: &Vm, key: &Value) -> PyResult<Selection> {
        if let Some(slice) = key.downcast::<Slice>() {
            slice.resolve(vm, || self.len()).map(Selection::Many)
        } else if vm.has_index(key) {
            Ok(Selection::One(wrap_index(vm.to_index(key, Builtin::IndexError)?, self.len())))
        } else {
            Err(vm.type_error("element indices must be integers"))
        }
    }

    fn replace_span(&self, vm: &Vm, span: Span, new: Vec<Node>) -> PyResult<()> {
        let mut children = self.children.borrow_mut();
        if let Some(range) = span.contiguous() {
            vm.reserve(&mut children, new.len().saturating_sub(range.len()))?;
            children.splice(range, new);
        } else if span.indices().len() == new.len() {
            span.indices().zip(new).for_each(|(index, child)| children[index] = child);
        } else {
            return Err(vm.value_error(format!(
                "attempt to assign sequence of size {} to extended slice of size {}",
                new.len(),
                span.indices().len()
            )));
        }
        Ok(())
    }

    fn remove_span(&self, span: Span) {
        let mut children = self.children.borrow_mut();
        if let Some(range) = span.contiguous() {
            return drop(children.drain(range));
        }
        let mut is_kept = vec![true; children.len()];
        span.indices().for_each(|index| is_kept[index] = false);
        let mut is_kept = is_kept.into_iter();
        children.retain(|_| is_kept.next() == Some(true));
    }
}

/// Checks all the items before any is used.
fn to_nodes(vm: &Vm, iterable: &Value, complaint: &str) -> PyResult<Vec<Node>> {
    let iterator = vm.suppress(Builtin::TypeError, vm.iterate(iterable))?;
    let items = vm.to_vec(&iterator.ok_or_else(|| vm.type_error(complaint))?)?;
    items.into_iter().map(|item| to_node(vm, item)).collect()
}

fn to_assigned(vm: &Vm, index: Option<usize>) -> PyResult<usize> {
    index.ok_or_else(|| vm.index_error("child assignment index out of range"))
}

fn quick_child(_: &Vm, this: &Value, index: &Value) -> Option<Value> {
    this.payload::<Element>()?.child(index.as_small_int()?.try_into().ok()?).map(Value::from)
}

#[natives("Element")]
pub mod methods {
    // With a shortcut, the VM would take the length for the truth and skip the warning.
    #[method]
    fn __len__(this: &Native<Element>) -> usize {
        this.len()
    }

    #[method]
    fn __bool__(vm: &Vm, this: &Native<Element>) -> PyResult<bool> {
        let message = "Testing an element's truth value will always return True in future versions.  \
                       Use specific 'len(elem)' or 'elem is not None' test instead.";
        vm.warn(Builtin::DeprecationWarning, message).map(|()| this.len() > 0)
    }

    #[method(role = Indexing, shortcut = super::quick_child)]
    fn __getitem__(vm: &Vm, this: &Native<Element>, key: &Value) -> PyResult {
        match this.select(vm, key)? {
            Selection::One(None) => Err(vm.index_error("child index out of range")),
            Selection::One(Some(index)) => vm.value(this.child(index)),
            Selection::Many(span) => {
                let children = this.children.borrow();
                vm.value(span.indices().map(|index| children[index].to_value()).collect::<Vec<_>>())
            }
        }
    }

    #[method]
    fn __setitem__(vm: &Vm, this: &Native<Element>, key: &Value, value: Value) -> PyResult<()> {
        // Iterating may change the children, so it comes before the bounds are worked out.
        let new =
            key.downcast::<Slice>().map(|_| to_nodes(vm, &value, "assignment expects an iterable"));
        let new = new.transpose()?;
        match this.select(vm, key)? {
            Selection::Many(span) => this.replace_span(vm, span, new.unwrap_or_default()),
            Selection::One(index) => {
                let (index, child) = (to_assigned(vm, index)?, to_node(vm, value)?);
                this.children.borrow_mut()[index] = child;
                Ok(())
            }
        }
    }

    #[method]
    fn __delitem__(vm: &Vm, this: &Native<Element>, key: &Value) -> PyResult<()> {
        match this.select(vm, key)? {
            Selection::Many(span) => this.remove_span(span),
            Selection::One(index) => {
                let index = to_assigned(vm, index)?;
                this.children.borrow_mut().remove(index);
            }
        }
        Ok(())
    }

    /// Add a child at the end.
    #[method]
    fn append(vm: &Vm, this: &Native<Element>, subelement: Node) -> PyResult<()> {
        this.push(vm, subelement)
    }

    /// Add children at the end.
    #[method]
    fn extend(vm: &Vm, this: &Native<Element>, elements: &Value) -> PyResult<()> {
        let new = to_nodes(vm, elements, "'elements' must be an iterable")?;
        let mut children = this.children.borrow_mut();
        vm.reserve(&mut children, new.len()).map(|()| children.extend(new))
    }

    /// Add a child before the one at `index`.
    #[method]
    fn insert(vm: &Vm, this: &Native<Element>, index: isize, subelement: Node) -> PyResult<()> {
        let index = Span::new(Some(index), None, 1, this.len()).start as usize;
        let mut children = this.children.borrow_mut();
        vm.reserve(&mut children, 1).map(|()| children.insert(index, subelement))
    }

    /// Remove the first child that equals this one.
    #[method]
    fn remove(vm: &Vm, this: &Native<Element>, subelement: Node) -> PyResult<()> {
        let is_plain = |node: &Node| node.as_value().exact_payload::<Element>(vm).is_some();
        let (has_no_equals, mut start) = (is_plain(&subelement), 0);
        loop {
            // Two plain elements are equal only if they are the same.
            let may_be_equal =
                |child: &Node| !has_no_equals || child.is(&subelement) || !is_plain(child);
            let skipped = this.children.borrow().iter().skip(start).position(may_be_equal);
            let index = start
                + skipped.ok_or_else(|| vm.value_error("Element.remove(x): element not found"))?;
            let child = this.children.borrow()[index].clone();
            if vm.same_or_equal(child.as_value(), subelement.as_value())? {
                // The comparison may have removed children.
                if index < this.len() {
                    this.children.borrow_mut().remove(index);
                }
                return Ok(());
            }
            start = index + 1;
        }
    }
}
