//! How the events of an `XMLParser` reach its target.

use taipan_object::prelude::*;

use super::PARSE_ERROR;
use super::builder::{Reported, TreeBuilder};
use crate::bridge::{self, HeldParser, optional_string, string};
use crate::parser::{Attributes, ByteTable, Code, Event, Kind, Location, Outcome, Sink};

/// The target's methods. A plain `TreeBuilder` has none looked up, since it is called directly.
#[derive(Default, Trace)]
pub struct Methods {
    start: Field,
    end: Field,
    data: Field,
    start_ns: Field,
    end_ns: Field,
    comment: Field,
    pi: Field,
    doctype: Field,
    pub close: Field,
}

impl Methods {
    pub fn of(vm: &Vm, target: &Value) -> PyResult<Methods> {
        if target.exact_payload::<TreeBuilder>(vm).is_some() {
            return Ok(Methods::default());
        }
        let find = |name| vm.find_attr(target, name).map(Field::from);
        Ok(Methods {
            start_ns: find("start_ns")?,
            end_ns: find("end_ns")?,
            start: find("start")?,
            data: find("data")?,
            end: find("end")?,
            comment: find("comment")?,
            pi: find("pi")?,
            close: find("close")?,
            doctype: find("doctype")?,
        })
    }
}

const RECENT_NAME_COUNT: usize = 32;

/// All that `XMLParser.__init__` makes.
#[derive(Payload)]
#[payload(READING)]
pub struct Reading {
    pub parser: HeldParser,
    pub target: Value,
    pub methods: Methods,
    /// Replacements for the entities that the document does not declare.
    pub entities: Ref<Dict>,
    /// A document has few names, and finding one here needs no hash of all its bytes.
    pub recent_names: [Field<Ref<Str>>; RECENT_NAME_COUNT],
}

static READING: ClassDef = ClassDef::new("_elementtree._reading").payload::<Reading>();

impl Reading {
    pub fn error(&self, vm: &Vm, code: Code, message: &str) -> Raised {
        let (message, position) = bridge::with_position(&self.parser, message);
        let [code, line, column] =
            [code.number(), position.line, position.column].map(|it| vm.new_int(it as i64));
        let attributes = [("code", code), ("position", vm.new_tuple_of([line, column]).into())];
        bridge::raise_with_attributes(vm, &PARSE_ERROR, &message, &attributes)
    }
}

pub struct Relay<'a> {
    vm: &'a Vm,
    /// The `XMLParser`.
    owner: &'a Value,
    reading: &'a Reading,
    /// The target, if it is a plain `TreeBuilder`.
    builder: Option<&'a Native<TreeBuilder>>,
}

impl<'a> Relay<'a> {
    pub fn new(vm: &'a Vm, owner: &'a Value, reading: &'a Reading) -> Relay<'a> {
        Relay { vm, owner, reading, builder: reading.target.exact_payload(vm) }
    }

    #[inline]
    fn name(&self, name: &[u8]) -> Value {
        let last = |back| name.len().checked_sub(back).map_or(0, |at| usize::from(name[at]));
        let slot = &self.reading.recent_names
            [(name.len() + 3 * last(1) + 5 * last(2)) % RECENT_NAME_COUNT];
        let is_same = |known: &Ref<Str>| {
            known.as_bytes().strip_prefix(b"{").unwrap_or(known.as_bytes()) == name
        };
        let known = slot.get().filter(is_same).unwrap_or_else(|| {
            let fresh = self.new_name(name);
            slot.set(fresh.clone());
            fresh
        });
        known.into()
    }

    /// Turns `uri}local` into `{uri}local`.
    fn new_name(&self, name: &[u8]) -> Ref<Str> {
        match name.contains(&b'}') {
            true => self.vm.intern(Text::from_trusted_bytes(&[b"{", name].concat())),
            false => self.vm.intern(Text::from_trusted_bytes(name)),
        }
    }

    #[inline]
    fn attributes(&self, attributes: &Attributes) -> PyResult<Option<Ref<Dict>>> {
        let (vm, pairs) = (self.vm, attributes.iter());
        if pairs.len() == 0 {
            return Ok(None);
        }
        let dict = vm.new_dict_with_capacity(pairs.len());
        for (name, value) in pairs {
            dict.set(vm, &self.name(name), string(vm, value)?)?;
        }
        Ok(Some(dict))
    }

    fn call(&self, method: &Field, arguments: &[Value]) -> PyResult<()> {
        method.get().map_or(Ok(()), |method| self.vm.call(&method, arguments).map(drop))
    }

    fn reports(&self, event: Reported) -> bool {
        self.builder.is_some_and(|it| it.reports(event))
    }

    fn undeclared_entity(&self, reference: &[u8]) -> PyResult<()> {
        let (vm, reading) = (self.vm, self.reading);
        let [b'&', name @ .., b';'] = reference else { return Ok(()) };
        let Some(replacement) = reading.entities.get(vm, &string(vm, name)?)? else {
            let message = format!("undefined entity {}", String::from_utf8_lossy(reference));
            return Err(reading.error(vm, Code::UndefinedEntity, &message));
        };
        match self.builder {
            Some(builder) => builder.add_piece(vm, replacement),
            None => self.call(&reading.methods.data, &[replacement]),
        }
    }

    fn doctype(&self, name: &[u8], location: &Location) -> PyResult<()> {
        let (vm, method) = (self.vm, &self.reading.methods.doctype);
        if method.is_empty() && vm.find_attr(self.owner, "doctype")?.is_some() {
            let message = "The doctype() method of XMLParser is ignored.  \
                           Define doctype() method on the TreeBuilder target.";
            return vm.warn(Builtin::RuntimeWarning, message);
        }
        let public_id = optional_string(vm, location.public_id.as_deref())?;
        let system_id = optional_string(vm, location.system_id.as_deref())?;
        self.call(method, &[string(vm, name)?, public_id, system_id])
    }

    /// Adds a comment or a processing instruction.
    fn aside(&self, event: Reported, method: &Field, parts: &[Value]) -> PyResult<()> {
        match self.builder {
            Some(builder) => builder.add_aside(self.vm, event, parts).map(drop),
            None => self.call(method, parts),
        }
    }

    #[inline]
    fn relay(&self, event: Event<'_>) -> PyResult<()> {
        let (vm, methods) = (self.vm, &self.reading.methods);
        let or_empty = |text: Option<&[u8]>| string(vm, text.unwrap_or_default());
        match (event, self.builder) {
            (Event::Start { name, attributes }, Some(builder)) => {
                builder.start(vm, self.name(name), self.attributes(attributes)?).map(drop)
            }
            (Event::Start { name, attributes }, None) => {
                let attributes = self.attributes(attributes)?.unwrap_or_else(|| vm.new_dict());
                self.call(&methods.start, &[self.name(name), attributes.into()])
            }
            (Event::End { .. }, Some(builder)) => builder.end(vm).map(drop),
            (Event::End { name }, None) => self.call(&methods.end, &[self.name(name)]),
            (Event::Text(text), Some(builder)) => builder.add_text(vm, text),
            (Event::Text(text), None) => self.call(&methods.data, &[string(vm, text)?]),
            (Event::Comment(text), _) => {
                self.aside(Reported::Comment, &methods.comment, &[string(vm, text)?])
            }
            (Event::Instruction { target, data }, _) => self.aside(
                Reported::Instruction,
                &methods.pi,
                &[string(vm, target)?, string(vm, data)?],
            ),
            (Event::StartNamespace { prefix, uri }, Some(builder)) => builder.report(
                vm,
                Reported::StartNamespace,
                &vm.value((or_empty(prefix), or_empty(uri)))?,
            ),
            (Event::StartNamespace { prefix, uri }, None) => {
                self.call(&methods.start_ns, &[or_empty(prefix)?, or_empty(uri)?])
            }
            (Event::EndNamespace { .. }, Some(builder)) => {
                builder.report(vm, Reported::EndNamespace, &Value::NONE)
            }
            (Event::EndNamespace { prefix }, None) => {
                self.call(&methods.end_ns, &[or_empty(prefix)?])
            }
            (Event::StartDoctype { name, location, .. }, _) => self.doctype(name, location),
            (Event::Unhandled(markup), _) => self.undeclared_entity(markup),
            _ => Ok(()),
        }
    }
}

impl Sink for Relay<'_> {
    fn wants(&self, kind: Kind) -> bool {
        let methods = &self.reading.methods;
        let notices = |event| self.builder.is_some_and(|it| it.notices(self.vm, event));
        match kind {
            Kind::Start | Kind::End | Kind::Text | Kind::StartDoctype | Kind::Unhandled => true,
            Kind::Comment => notices(Reported::Comment) || !methods.comment.is_empty(),
            Kind::Instruction => notices(Reported::Instruction) || !methods.pi.is_empty(),
            Kind::StartNamespace => {
                self.reports(Reported::StartNamespace) || !methods.start_ns.is_empty()
            }
            Kind::EndNamespace => {
                self.reports(Reported::EndNamespace) || !methods.end_ns.is_empty()
            }
            _ => false,
        }
    }

    fn take(&mut self, event: Event<'_>) -> Outcome {
        Ok(self.relay(event)?)
    }

    fn byte_table(&mut self, encoding: &str) -> Outcome<Box<ByteTable>> {
        bridge::byte_table(self.vm, encoding)
    }

    fn checkpoint(&mut self, work: usize, growth: usize) -> Outcome {
        bridge::checkpoint(self.vm, work, growth)
    }
}
