//! `XMLParser`.

use taipan_object::prelude::*;

use super::builder::{Reported, TreeBuilder};
use super::target::{Methods, Reading, Relay};
use crate::bridge::{self, OptionalText, VERSION};
use crate::parser::{Parser, Settings};

pub static XML_PARSER: ClassDef = ClassDef::new("xml.etree.ElementTree.XMLParser")
    .doc("Parses a document, and tells a target of its parts.")
    .payload::<XmlParser>()
    .subclassable()
    .members(&[methods::MEMBERS]);

const READ_SIZE: usize = 1 << 16;

#[derive(Default, Payload)]
#[payload(XML_PARSER)]
pub struct XmlParser {
    /// A separate object, so that a target which calls `__init__` again cannot free it mid-parse.
    reading: Field<Ref<Native<Reading>>>,
}

impl XmlParser {
    fn reading(&self, vm: &Vm) -> PyResult<Ref<Native<Reading>>> {
        self.reading.get().ok_or_else(|| vm.value_error("XMLParser.__init__() wasn't called"))
    }
}

fn parse(vm: &Vm, this: &Native<XmlParser>, data: &Value, is_final: bool) -> PyResult<()> {
    let (owner, reading) = (this.to_value(), this.reading(vm)?);
    bridge::feed(vm, &reading.parser, data, is_final, &mut Relay::new(vm, &owner, &reading))?
        .map_err(|code| reading.error(vm, code, code.message()))
}

fn nothing(vm: &Vm) -> Value {
    vm.new_bytes(b"").into()
}

#[natives("XMLParser")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<Native<XmlParser>>> {
        vm.new_instance(class, XmlParser::default())
    }

    #[method]
    fn __init__(
        vm: &Vm,
        this: &Native<XmlParser>,
        #[keyword]
        #[or_none]
        target: Option<Value>,
        encoding: Option<OptionalText<'_>>,
    ) -> PyResult<()> {
        let target =
            target.unwrap_or_else(|| vm.new_native(TreeBuilder::with_default_factories(vm)).into());
        let settings =
            Settings { has_namespaces: true, separator: Some(b'}'), ..Settings::default() };
        settings.joins_text.set(target.exact_payload::<TreeBuilder>(vm).is_some());
        let parser = Parser::new(OptionalText::owned(encoding), settings).into();
        let methods = Methods::of(vm, &target)?;
        this.reading.set(vm.new_native(Reading {
            parser,
            target,
            methods,
            entities: vm.new_dict(),
            recent_names: Default::default(),
        }));
        Ok(())
    }

    /// Parse the next part of the document.
    #[method]
    fn feed(vm: &Vm, this: &Native<XmlParser>, data: &Value) -> PyResult<()> {
        parse(vm, this, data, false)
    }

    /// Parse all that has been fed, even a long token that would wait for more.
    #[method]
    fn flush(vm: &Vm, this: &Native<XmlParser>) -> PyResult<()> {
        let reading = this.reading(vm)?;
        let setting = &reading.parser.settings.reparses_at_once;
        let before = setting.replace(true);
        let result = parse(vm, this, &nothing(vm), false);
        setting.set(before);
        result
    }

    /// End the document, and return what the target's `close` does.
    #[method]
    fn close(vm: &Vm, this: &Native<XmlParser>) -> PyResult<Option<Value>> {
        parse(vm, this, &nothing(vm), true)?;
        let reading = this.reading(vm)?;
        match reading.methods.close.get() {
            Some(close) => vm.call(&close, &[]).map(Some),
            None => Ok(reading.target.payload::<TreeBuilder>().map(|it| it.root())),
        }
    }

    #[method]
    fn _parse_whole(vm: &Vm, this: &Native<XmlParser>, file: &Value) -> PyResult<Option<Value>> {
        let (reading, read) = (this.reading(vm)?, vm.get_attr(file, "read")?);
        loop {
            let data = vm.call(&read, &[vm.value(READ_SIZE)?])?;
            if !vm.is_true(&data)? {
                parse(vm, this, &nothing(vm), true)?;
                return Ok(reading.target.exact_payload::<TreeBuilder>(vm).map(|it| it.root()));
            }
            parse(vm, this, &data, false)?;
        }
    }

    #[method]
    fn _setevents(
        vm: &Vm,
        this: &Native<XmlParser>,
        events_queue: &Value,
        #[or_none] events_to_report: Option<&Value>,
    ) -> PyResult<()> {
        let reading = this.reading(vm)?;
        let builder = reading.target.exact_payload::<TreeBuilder>(vm).ok_or_else(|| {
            vm.type_error("event handling only supported for ElementTree.TreeBuilder targets")
        })?;
        builder.append_event.set(vm.get_attr(events_queue, "append")?);
        builder.event_names.iter().for_each(|name| _ = name.take());
        let events = match events_to_report {
            Some(events) if vm.is_iterable(events) => vm.to_vec(events)?,
            Some(_) => return Err(vm.type_error("events must be a sequence")),
            None => vec![vm.value("end")?],
        };
        for event in events {
            let name = event
                .as_str()
                .map(|it| it.as_bytes())
                .or(event.downcast::<Bytes>().map(|it| &it[..]));
            let name = name.ok_or_else(|| vm.value_error("invalid events sequence"))?;
            let index = Reported::NAMES.iter().position(|it| it.as_bytes() == name);
            let unknown =
                || vm.value_error(format!("unknown event '{}'", String::from_utf8_lossy(name)));
            builder.event_names[index.ok_or_else(unknown)?].set(event);
        }
        Ok(())
    }

    /// The text for entities that the document does not declare, by name.
    #[getter]
    fn entity(this: &Native<XmlParser>) -> Option<Ref<Dict>> {
        this.reading.get().map(|it| it.entities.clone())
    }

    #[getter]
    fn target(this: &Native<XmlParser>) -> Option<Value> {
        this.reading.get().map(|it| it.target.clone())
    }

    #[getter]
    fn version(_: &Native<XmlParser>) -> String {
        let (major, minor, micro) = VERSION;
        format!("Expat {major}.{minor}.{micro}")
    }
}
