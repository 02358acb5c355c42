//! The handlers of an `xmlparser`, and how events reach them.

use std::cell::{Cell, RefCell};

use taipan_object::native::Member;
use taipan_object::prelude::*;

use super::parser::XmlParser;
use crate::bridge::{self, optional_string, string};
use crate::parser::{Attributes, ByteTable, Code, Event, Kind, Location, Outcome, Particle, Sink};

/// `DefaultHandler` is at [`Kind::Unhandled`], and `DefaultHandlerExpand` comes after it.
const EXPANDING_DEFAULT: usize = Kind::Unhandled as usize + 1;

#[derive(Clone, Trace)]
pub struct Handlers {
    /// By [`Kind`].
    functions: [Field; EXPANDING_DEFAULT + 1],
    /// Which of the two default handlers was set last.
    default_index: Cell<usize>,
    pub orders_attributes: Cell<bool>,
    pub omits_default_attributes: Cell<bool>,
    pub buffers_text: Cell<bool>,
    pub buffer_size: Cell<usize>,
}

impl Default for Handlers {
    fn default() -> Handlers {
        Handlers {
            functions: Default::default(),
            default_index: Cell::new(EXPANDING_DEFAULT),
            orders_attributes: Cell::new(false),
            omits_default_attributes: Cell::new(false),
            buffers_text: Cell::new(false),
            buffer_size: Cell::new(8192),
        }
    }
}

impl Handlers {
    fn of(&self, kind: Kind) -> &Field {
        &self.functions
            [if kind == Kind::Unhandled { self.default_index.get() } else { kind as usize }]
    }
}

/// Text that waits for more, under `buffer_text`.
pub type HeldText = Counted<RefCell<Vec<u8>>>;

pub fn assigned<'a>(vm: &Vm, value: Option<&'a Value>) -> PyResult<&'a Value> {
    value.ok_or_else(|| vm.runtime_error("Cannot delete attribute"))
}

fn parser_of<'a>(vm: &Vm, object: &'a Value) -> PyResult<&'a Native<XmlParser>> {
    object
        .payload()
        .ok_or_else(|| vm.type_error("a handler belongs to a 'pyexpat.xmlparser' object"))
}

fn get_handler<const INDEX: usize>(vm: &Vm, object: &Value) -> PyResult {
    Ok(parser_of(vm, object)?.handlers.functions[INDEX].get_or_none())
}

fn set_handler(vm: &Vm, object: &Value, index: usize, handler: Option<&Value>) -> PyResult<()> {
    let (this, handler) = (parser_of(vm, object)?, assigned(vm, handler)?);
    if index == Kind::Text as usize {
        this.flush_text(vm)?;
    } else if index >= Kind::Unhandled as usize {
        this.handlers.default_index.set(index);
        this.parser.settings.skips_internal_entities.set(index != EXPANDING_DEFAULT);
    }
    this.handlers.functions[index].replace(handler.unless_none().cloned());
    Ok(())
}

macro_rules! handler_attributes {
    ($($name:literal: $index:expr,)*) => {
        pub const MEMBERS: &[Member] = &[$(
            Member::Getter { name: $name, doc: "", get: get_handler::<{ $index as usize }> },
            Member::Setter { name: $name, set: |vm, this, it| set_handler(vm, this, $index as usize, it) },
        )*];
    };
}

handler_attributes! {
    "AttlistDeclHandler": Kind::AttributeType,
    "CharacterDataHandler": Kind::Text,
    "CommentHandler": Kind::Comment,
    "DefaultHandler": Kind::Unhandled,
    "DefaultHandlerExpand": EXPANDING_DEFAULT,
    "ElementDeclHandler": Kind::ElementType,
    "EndCdataSectionHandler": Kind::EndCdata,
    "EndDoctypeDeclHandler": Kind::EndDoctype,
    "EndElementHandler": Kind::End,
    "EndNamespaceDeclHandler": Kind::EndNamespace,
    "EntityDeclHandler": Kind::Entity,
    "ExternalEntityRefHandler": Kind::ExternalEntity,
    "NotStandaloneHandler": Kind::NotStandalone,
    "NotationDeclHandler": Kind::Notation,
    "ProcessingInstructionHandler": Kind::Instruction,
    "SkippedEntityHandler": Kind::SkippedEntity,
    "StartCdataSectionHandler": Kind::StartCdata,
    "StartDoctypeDeclHandler": Kind::StartDoctype,
    "StartElementHandler": Kind::Start,
    "StartNamespaceDeclHandler": Kind::StartNamespace,
    "UnparsedEntityDeclHandler": Kind::UnparsedEntity,
    "XmlDeclHandler": Kind::XmlDeclaration,
}

impl XmlParser {
    #[inline]
    pub fn flush_text(&self, vm: &Vm) -> PyResult<()> {
        if self.held_text.borrow().is_empty() {
            return Ok(());
        }
        let text = string(vm, &self.held_text.borrow());
        self.held_text.borrow_mut().clear();
        self.call(vm, Kind::Text, &[text?]).map(drop)
    }

    fn call(&self, vm: &Vm, kind: Kind, arguments: &[Value]) -> PyResult<Option<Value>> {
        self.handlers.of(kind).get().map(|handler| vm.call(&handler, arguments)).transpose()
    }
}

pub struct Dispatcher<'a> {
    pub vm: &'a Vm,
    pub this: &'a XmlParser,
}

impl Dispatcher<'_> {
    /// The string that the parser's `intern` has for this text.
    fn name(&self, text: &[u8]) -> PyResult {
        let Some(names) = self.this.names.get() else { return string(self.vm, text) };
        let name = Value::from(self.vm.intern(Text::from_trusted_bytes(text)));
        names.set_default(self.vm, &name, name.clone())
    }

    fn optional_name(&self, text: Option<&[u8]>) -> PyResult {
        text.map_or(Ok(Value::NONE), |text| self.name(text))
    }

    fn location(&self, Location { base, system_id, public_id }: &Location) -> PyResult<[Value; 3]> {
        let name = |text| self.optional_name(text);
        Ok([name(base.as_deref())?, name(system_id.as_deref())?, name(public_id.as_deref())?])
    }

    fn attributes(&self, attributes: &Attributes) -> PyResult {
        let (vm, handlers) = (self.vm, &self.this.handlers);
        let count = if handlers.omits_default_attributes.get() {
            attributes.written_count
        } else {
            usize::MAX
        };
        let pairs = attributes.iter().take(count);
        if handlers.orders_attributes.get() {
            let mut items = Vec::with_capacity(2 * pairs.len());
            for (name, value) in pairs {
                items.extend([self.name(name)?, string(vm, value)?]);
            }
            return vm.value(items);
        }
        let dict = vm.new_dict_with_capacity(pairs.len());
        for (name, value) in pairs {
            dict.set(vm, &self.name(name)?, string(vm, value)?)?;
        }
        Ok(dict.into())
    }

    /// Takes the last particle, and its members, off the end of `model`.
    fn content_model(&self, model: &mut &[Particle]) -> PyResult {
        self.vm.descend()?;
        let Some(particle) = model.split_off_last() else { return Ok(Value::NONE) };
        let members = (0..particle.member_count).map(|_| self.content_model(model));
        let members = members.collect::<PyResult<Vec<_>>>()?;
        let name = particle.name.as_deref().map(Text::from_trusted_bytes);
        let members = self.vm.new_tuple_from(members.into_iter().rev());
        self.vm.value((particle.kind as u8, particle.quantifier as u8, name, members))
    }

    fn text(&self, text: &[u8]) -> PyResult<()> {
        let Dispatcher { vm, this } = *self;
        if this.handlers.buffers_text.get() {
            let size = this.handlers.buffer_size.get();
            if this.held_text.borrow().len() + text.len() > size {
                this.flush_text(vm)?;
            }
            if text.len() <= size {
                let mut held = this.held_text.borrow_mut();
                return vm.reserve(&mut held, text.len()).map(|()| held.extend_from_slice(text));
            }
        }
        this.call(vm, Kind::Text, &[string(vm, text)?]).map(drop)
    }

    fn dispatch(&self, event: Event<'_>) -> PyResult<Option<Value>> {
        let vm = self.vm;
        let call = |arguments: &[Value]| self.this.call(vm, event.kind(), arguments);
        let flag = |truth: bool| Value::small_int(truth.into());
        match event {
            Event::Start { name, attributes } => {
                call(&[self.name(name)?, self.attributes(attributes)?])
            }
            Event::End { name } => call(&[self.name(name)?]),
            Event::Text(text) | Event::Comment(text) | Event::Unhandled(text) => {
                call(&[string(vm, text)?])
            }
            Event::Instruction { target, data } => call(&[self.name(target)?, string(vm, data)?]),
            Event::StartCdata | Event::EndCdata | Event::EndDoctype | Event::NotStandalone => {
                call(&[])
            }
            Event::StartNamespace { prefix, uri } => {
                call(&[self.optional_name(prefix)?, self.optional_name(uri)?])
            }
            Event::EndNamespace { prefix } => call(&[self.optional_name(prefix)?]),
            Event::XmlDeclaration { version, encoding, standalone } => {
                let standalone = standalone.map_or(Value::small_int(-1), flag);
                call(&[optional_string(vm, version)?, optional_string(vm, encoding)?, standalone])
            }
            Event::StartDoctype { name, location, has_subset } => {
                let [_, system_id, public_id] = self.location(location)?;
                call(&[self.name(name)?, system_id, public_id, flag(has_subset)])
            }
            Event::Entity { entity, is_parameter } => {
                let [base, system_id, public_id] = self.location(&entity.location)?;
                let (name, text) =
                    (self.name(&entity.name)?, optional_string(vm, entity.text.as_deref())?);
                let notation = self.optional_name(entity.notation.as_deref())?;
                call(&[name, flag(is_parameter), text, base, system_id, public_id, notation])
            }
            Event::UnparsedEntity(entity) => {
                let [base, system_id, public_id] = self.location(&entity.location)?;
                let notation = self.optional_name(entity.notation.as_deref())?;
                call(&[self.name(&entity.name)?, base, system_id, public_id, notation])
            }
            Event::Notation { name, location } => {
                let [base, system_id, public_id] = self.location(location)?;
                call(&[self.name(name)?, base, system_id, public_id])
            }
            Event::ElementType { name, mut model } => {
                call(&[self.name(name)?, self.content_model(&mut model)?])
            }
            Event::AttributeType { element, name, kind, default, is_required } => {
                let (kind, default) = (string(vm, kind)?, optional_string(vm, default)?);
                call(&[self.name(element)?, self.name(name)?, kind, default, flag(is_required)])
            }
            Event::ExternalEntity { context, location } => {
                let [base, system_id, public_id] = self.location(location)?;
                call(&[optional_string(vm, context)?, base, system_id, public_id])
            }
            Event::SkippedEntity { name, is_parameter } => {
                call(&[self.name(name)?, flag(is_parameter)])
            }
        }
    }
}

impl Sink for Dispatcher<'_> {
    fn wants(&self, kind: Kind) -> bool {
        !self.this.handlers.of(kind).is_empty()
    }

    fn take(&mut self, event: Event<'_>) -> Outcome {
        // These two handlers refuse the document by returning zero.
        let refusal = match event {
            Event::Text(text) => return Ok(self.text(text)?),
            Event::NotStandalone => Some(Code::NotStandalone),
            Event::ExternalEntity { .. } => Some(Code::ExternalEntityHandling),
            _ => None,
        };
        self.this.flush_text(self.vm)?;
        match self.dispatch(event)?.zip(refusal) {
            Some((answer, code)) if self.vm.to_integer::<i64>(&answer, "C long")? == 0 => {
                Err(code.into())
            }
            _ => Ok(()),
        }
    }

    fn byte_table(&mut self, encoding: &str) -> Outcome<Box<ByteTable>> {
        bridge::byte_table(self.vm, encoding)
    }

    fn checkpoint(&mut self, work: usize, growth: usize) -> Outcome {
        bridge::checkpoint(self.vm, work, growth)
    }
}
