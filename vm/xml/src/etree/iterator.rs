//! The iterator of `Element.iter` and `Element.itertext`.

use std::cell::RefCell;

use taipan_builtins::iterator::itself;
use taipan_object::prelude::*;

use super::element::Node;

static WALK: ClassDef = ClassDef::new("_elementtree._element_iterator")
    .payload::<Walk>()
    .members(&[itself::MEMBERS, methods::MEMBERS]);

#[derive(Payload)]
#[payload(WALK)]
pub struct Walk {
    /// Until it has been visited.
    root: Field<Node>,
    /// The element that was given last. The caller may give it children, so it is entered only later.
    latest: Field<Node>,
    /// Each element that the walk is inside, and the index of its next child.
    path: RefCell<Vec<(Node, usize)>>,
    tag: Option<Value>,
    gives_text: bool,
}

impl Walk {
    pub fn over_elements(root: Node, tag: Option<Value>) -> Walk {
        Walk {
            root: Field::new(root),
            latest: Field::empty(),
            path: RefCell::default(),
            tag,
            gives_text: false,
        }
    }

    pub fn over_text(root: Node) -> Walk {
        Walk { gives_text: true, ..Walk::over_elements(root, None) }
    }

    /// Passes the elements that can be ruled out with no Python code, and so under one borrow.
    #[inline(always)]
    fn next_candidate(&self, vm: &Vm) -> PyResult<Option<Node>> {
        let tag = self.tag.as_ref().and_then(Value::exact::<Str>);
        let may_match = |node: &Node| {
            tag.is_none_or(|tag| {
                node.tag.get_or_none().exact::<Str>().is_none_or(|it| it.equals(tag))
            })
        };
        let (mut path, mut passed) = (self.path.borrow_mut(), self.latest.take());
        loop {
            // A leaf, which most elements are, is never put on the path.
            let next = match passed {
                Some(node) if let Some(first) = node.child(0) => {
                    enter(vm, &mut path, node, 1)?;
                    Some(first)
                }
                _ => next_on_path(&mut path).or_else(|| self.root.take()),
            };
            let Some(node) = next else { return Ok(None) };
            if may_match(&node) {
                self.latest.set(node.clone());
                return Ok(Some(node));
            }
            passed = Some(node);
            // Elements can share children, and so make a vast tree.
            vm.spend(1)?;
        }
    }

    /// Goes into an element or out of one, and gives its text or its tail. `None` at the end.
    #[inline(always)]
    fn next_text(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let mut path = self.path.borrow_mut();
        let next = match path.last_mut() {
            Some((parent, index)) => parent.child(*index).inspect(|_| *index += 1),
            None => self.root.take(),
        };
        let Some(node) = next else {
            return Ok(path
                .pop()
                .filter(|_| !path.is_empty())
                .map(|(it, _)| it.tail.get_or_none()));
        };
        // Comments and processing instructions have functions for tags, and are no content.
        let tag = node.tag.get_or_none();
        let text = node.text.get().filter(|_| tag.as_str().is_some() || tag.is_none());
        enter(vm, &mut path, node, 0).map(|()| Some(text.unwrap_or_default()))
    }
}

#[inline(always)]
fn next_on_path(path: &mut Vec<(Node, usize)>) -> Option<Node> {
    loop {
        let (parent, index) = path.last_mut()?;
        if let Some(node) = parent.child(*index) {
            *index += 1;
            return Some(node);
        }
        path.pop();
    }
}

#[inline(always)]
fn enter(vm: &Vm, path: &mut Vec<(Node, usize)>, node: Node, index: usize) -> PyResult<()> {
    if path.len() == path.capacity() {
        vm.reserve(path, 1)?;
    }
    path.push((node, index));
    Ok(())
}

#[natives("_element_iterator")]
mod methods {
    #[method]
    fn __next__(vm: &Vm, this: &Native<Walk>) -> PyResult<Option<Value>> {
        if this.gives_text {
            while let Some(text) = this.next_text(vm)? {
                if !text.is_none() && vm.is_true(&text)? {
                    return Ok(Some(text));
                }
                vm.poll()?;
            }
            return Ok(None);
        }
        while let Some(node) = this.next_candidate(vm)? {
            if this.tag.as_ref().map_or(Ok(true), |tag| node.has_tag(vm, tag))? {
                return Ok(Some(node.into()));
            }
            vm.poll()?;
        }
        Ok(None)
    }
}
