//! `TreeBuilder`.

use std::cell::{Cell, RefCell};

use taipan_object::prelude::*;

use super::element::{Element, to_node};
use super::{Factories, PARSE_ERROR};
use crate::bridge::string;

pub static TREE_BUILDER: ClassDef = ClassDef::new("xml.etree.ElementTree.TreeBuilder")
    .doc("Builds a tree of elements from a parser's events.")
    .payload::<TreeBuilder>()
    .subclassable()
    .members(&[methods::MEMBERS]);

/// What a pull parser can ask to be told of.
#[derive(Clone, Copy)]
pub enum Reported {
    Start,
    End,
    StartNamespace,
    EndNamespace,
    Comment,
    Instruction,
}

impl Reported {
    pub const NAMES: [&str; 6] = ["start", "end", "start-ns", "end-ns", "comment", "pi"];
}

#[derive(Default, Payload)]
#[payload(TREE_BUILDER)]
pub struct TreeBuilder {
    root: Field,
    open: RefCell<Vec<Value>>,
    /// The node that the pending text belongs to.
    last: Field,
    is_tail: Cell<bool>,
    /// The pending text: what `data` was given, and then what has come straight from a parser.
    pieces: RefCell<Vec<Value>>,
    text: Counted<RefCell<Vec<u8>>>,
    has_used_factory: Cell<bool>,
    element_factory: Field,
    comment_factory: Field,
    instruction_factory: Field,
    inserts_comments: Cell<bool>,
    inserts_instructions: Cell<bool>,
    /// Is called with each event that has a name in `event_names`, by [`Reported`].
    pub append_event: Field,
    pub event_names: [Field; Reported::NAMES.len()],
}

impl TreeBuilder {
    pub fn with_default_factories(vm: &Vm) -> TreeBuilder {
        let Factories { comment, instruction } = vm.state();
        TreeBuilder {
            comment_factory: comment.clone(),
            instruction_factory: instruction.clone(),
            ..TreeBuilder::default()
        }
    }

    /// The node, if it is an `Element` whose methods and attributes need not be looked up.
    #[inline(always)]
    fn as_plain<'a>(&self, vm: &Vm, node: &'a Value) -> Option<&'a Native<Element>> {
        if self.has_used_factory.get() { node.exact_payload(vm) } else { node.payload() }
    }

    pub fn reports(&self, event: Reported) -> bool {
        !self.event_names[event as usize].is_empty()
    }

    #[inline]
    pub fn report(&self, vm: &Vm, event: Reported, subject: &Value) -> PyResult<()> {
        let Some(name) = self.event_names[event as usize].get() else { return Ok(()) };
        let event = vm.new_tuple_of([name, subject.clone()]);
        vm.call(&self.append_event.get_or_none(), &[event.into()]).map(drop)
    }

    #[inline]
    pub fn add_text(&self, vm: &Vm, text: &[u8]) -> PyResult<()> {
        let mut pending = self.text.borrow_mut();
        vm.reserve(&mut pending, text.len()).map(|()| pending.extend_from_slice(text))
    }

    pub fn add_piece(&self, vm: &Vm, piece: Value) -> PyResult<()> {
        let earlier = self.take_text(vm)?;
        let mut pieces = self.pieces.borrow_mut();
        vm.reserve(&mut pieces, 2).map(|()| pieces.extend(earlier.into_iter().chain([piece])))
    }

    #[inline]
    fn take_text(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let mut text = self.text.borrow_mut();
        let taken = (!text.is_empty()).then(|| string(vm, &text));
        text.clear();
        taken.transpose()
    }

    /// Adds the pending text to the text or the tail of the last node.
    #[inline]
    fn flush(&self, vm: &Vm) -> PyResult<()> {
        let mut text = self.take_text(vm)?;
        if !self.pieces.borrow().is_empty() {
            let mut pieces = self.pieces.take();
            pieces.extend(text);
            text = if pieces.len() == 1 {
                pieces.pop()
            } else {
                Some(vm.join_strs(vm.empty_str(), &pieces)?.into())
            };
        }
        let Some(text) = text else { return Ok(()) };
        let Some(last) = self.last.get() else { return Ok(()) };
        if let Some(element) = self.as_plain(vm, &last) {
            let field = if self.is_tail.get() { &element.tail } else { &element.text };
            if field.is_empty() {
                field.set(text);
                return Ok(());
            }
        }
        let name = if self.is_tail.get() { "tail" } else { "text" };
        match vm.get_attr(&last, name)?.unless_none() {
            Some(earlier) => vm.set_attr(&last, name, &vm.binary(earlier, Operator::Add, &text)?),
            None => vm.set_attr(&last, name, &text),
        }
    }

    /// Appends a node to the innermost open element, and says whether there is one.
    #[inline]
    fn attach(&self, vm: &Vm, node: &Value) -> PyResult<bool> {
        let Some(parent) = self.open.borrow().last().cloned() else { return Ok(false) };
        match self.as_plain(vm, &parent) {
            Some(parent) => parent.push(vm, to_node(vm, node.clone())?)?,
            None => _ = vm.call_method(&parent, "append", std::slice::from_ref(node))?,
        }
        Ok(true)
    }

    pub fn start(&self, vm: &Vm, tag: Value, attrib: Option<Ref<Dict>>) -> PyResult {
        self.flush(vm)?;
        let node = match self.element_factory.get() {
            Some(factory) => {
                self.has_used_factory.set(true);
                vm.call(&factory, &[tag, attrib.unwrap_or_else(|| vm.new_dict()).into()])?
            }
            None => vm.new_native(Element::new(tag, attrib)).into(),
        };
        if !self.attach(vm, &node)? {
            if !self.root.is_empty() {
                return Err(vm.raise(&PARSE_ERROR, "multiple elements on top level"));
            }
            self.root.set(node.clone());
        }
        let mut open = self.open.borrow_mut();
        vm.reserve(&mut open, 1)?;
        open.push(node.clone());
        drop(open);
        self.last.set(node.clone());
        self.is_tail.set(false);
        self.report(vm, Reported::Start, &node).map(|()| node)
    }

    pub fn end(&self, vm: &Vm) -> PyResult {
        self.flush(vm)?;
        let node = self.open.borrow_mut().pop();
        let node = node.ok_or_else(|| vm.index_error("pop from empty stack"))?;
        self.last.set(node.clone());
        self.is_tail.set(true);
        self.report(vm, Reported::End, &node).map(|()| node)
    }

    /// The factory of comments or of processing instructions, and whether they go in the tree.
    fn maker_of(&self, event: Reported) -> (Option<Value>, bool) {
        match event {
            Reported::Comment => (self.comment_factory.get(), self.inserts_comments.get()),
            _ => (self.instruction_factory.get(), self.inserts_instructions.get()),
        }
    }

    /// Whether anything could tell if a comment or a processing instruction were left out.
    pub fn notices(&self, vm: &Vm, event: Reported) -> bool {
        let (Factories { comment, instruction }, (factory, is_inserted)) =
            (vm.state(), self.maker_of(event));
        let is_default =
            |it: Value| [comment, instruction].iter().any(|default| default.get_or_none().is(&it));
        is_inserted || self.reports(event) || !factory.is_none_or(is_default)
    }

    /// Adds a comment or a processing instruction.
    pub fn add_aside(&self, vm: &Vm, event: Reported, parts: &[Value]) -> PyResult {
        self.flush(vm)?;
        let node = match (self.maker_of(event), parts) {
            ((Some(factory), is_inserted), _) => {
                self.has_used_factory.set(true);
                let node = vm.call(&factory, parts)?;
                if is_inserted && self.attach(vm, &node)? {
                    self.last.set(node.clone());
                    self.is_tail.set(true);
                }
                node
            }
            (_, [text]) => text.clone(),
            _ => vm.new_tuple(parts).into(),
        };
        self.report(vm, event, &node).map(|()| node)
    }

    pub fn root(&self) -> Value {
        self.root.get_or_none()
    }
}

#[natives("TreeBuilder")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<Native<TreeBuilder>>> {
        vm.new_instance(class, TreeBuilder::default())
    }

    #[method]
    fn __init__(
        vm: &Vm,
        this: &Native<TreeBuilder>,
        #[named]
        #[or_none]
        element_factory: Option<Value>,
        #[keyword]
        #[or_none]
        comment_factory: Option<Value>,
        #[or_none] pi_factory: Option<Value>,
        #[default(false)] insert_comments: bool,
        #[default(false)] insert_pis: bool,
    ) {
        let Factories { comment, instruction } = vm.state();
        this.element_factory.replace(element_factory);
        this.comment_factory.replace(comment_factory.or_else(|| comment.get()));
        this.instruction_factory.replace(pi_factory.or_else(|| instruction.get()));
        this.inserts_comments.set(insert_comments);
        this.inserts_instructions.set(insert_pis);
    }

    /// Open an element, and return it.
    #[method]
    fn start(vm: &Vm, this: &Native<TreeBuilder>, tag: Value, attrs: Ref<Dict>) -> PyResult {
        this.start(vm, tag, Some(attrs))
    }

    /// Close the innermost open element, and return it.
    #[method]
    fn end(vm: &Vm, this: &Native<TreeBuilder>, _tag: &Value) -> PyResult {
        this.end(vm)
    }

    /// Add text.
    #[method]
    fn data(vm: &Vm, this: &Native<TreeBuilder>, data: Value) -> PyResult<()> {
        this.add_piece(vm, data)
    }

    /// Make a comment, and return it.
    #[method]
    fn comment(vm: &Vm, this: &Native<TreeBuilder>, comment: Value) -> PyResult {
        this.add_aside(vm, Reported::Comment, &[comment])
    }

    /// Make a processing instruction, and return it.
    #[method]
    fn pi(
        vm: &Vm,
        this: &Native<TreeBuilder>,
        target: Value,
        #[or_none] text: Option<Value>,
    ) -> PyResult {
        this.add_aside(vm, Reported::Instruction, &[target, text.unwrap_or_default()])
    }

    /// Return the root element.
    #[method]
    fn close(this: &Native<TreeBuilder>) -> Value {
        this.root()
    }
}
