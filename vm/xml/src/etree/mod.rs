//! `_elementtree`.

mod builder;
mod children;
mod copying;
mod element;
mod iterator;
mod parser;
mod search;
mod target;

use taipan_object::prelude::*;

use element::{Element, Node};

pub static MODULE: ModuleDef =
    ModuleDef::new("_elementtree", "The native half of xml.etree.ElementTree.")
        .members(&[functions::MEMBERS])
        .classes(&[&element::ELEMENT, &builder::TREE_BUILDER, &parser::XML_PARSER, &PARSE_ERROR]);

static PARSE_ERROR: ClassDef = ClassDef::new("xml.etree.ElementTree.ParseError")
    .bases(&[Builtin::SyntaxError.id()])
    .subclassable()
    .with_weak_references();

/// What a `TreeBuilder` makes comments and processing instructions with, unless it is told.
#[derive(Default)]
struct Factories {
    comment: Field,
    instruction: Field,
}

#[natives("_elementtree")]
mod functions {
    /// Make an element, and append it to `parent`.
    #[function(name = "SubElement")]
    fn sub_element(
        vm: &Vm,
        parent: &Native<Element>,
        tag: Value,
        attrib: Option<&Dict>,
        extra: Keywords<'_>,
    ) -> PyResult<Node> {
        let child =
            vm.new_native(Element::new(tag, element::gather_attributes(vm, attrib, extra)?));
        parent.push(vm, child.clone()).map(|()| child)
    }

    /// Set the default factories of comments and processing instructions, and return the old ones.
    #[function]
    fn _set_factories(
        vm: &Vm,
        comment_factory: &Value,
        pi_factory: &Value,
    ) -> PyResult<(Option<Value>, Option<Value>)> {
        for (noun, factory) in [("Comment", comment_factory), ("PI", pi_factory)] {
            if !factory.is_none() && !vm.is_callable(factory) {
                let found = vm.type_name(factory);
                return Err(vm.type_error(format!("{noun} factory must be callable, not {found}")));
            }
        }
        let Factories { comment, instruction } = vm.state();
        Ok((
            comment.replace(comment_factory.unless_none().cloned()),
            instruction.replace(pi_factory.unless_none().cloned()),
        ))
    }
}
