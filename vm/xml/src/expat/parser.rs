//! `xmlparser`.

use taipan_builtins::buffer::ByteArray;
use taipan_object::prelude::*;

use super::EXPAT_ERROR;
use super::handlers::{self, Dispatcher, Handlers, HeldText, assigned};
use crate::bridge::{self, HeldParser, OptionalText};
use crate::parser::{Amplification, Code, ParameterParsing, Parser};

pub static XML_PARSER: ClassDef = ClassDef::new("pyexpat.xmlparser")
    .doc("Parses one document or external entity, and calls a handler for each part of it.")
    .payload::<XmlParser>()
    .members(&[methods::MEMBERS, protections::MEMBERS, attributes::MEMBERS, handlers::MEMBERS]);

/// As in CPython, since it shows in how text is split.
const READ_SIZE: usize = 2048;

#[derive(Payload)]
#[payload(XML_PARSER)]
pub struct XmlParser {
    pub parser: HeldParser,
    pub handlers: Box<Handlers>,
    pub held_text: HeldText,
    /// `intern`.
    pub names: Field<Ref<Dict>>,
}

impl XmlParser {
    pub fn new(parser: Parser, names: Option<Ref<Dict>>) -> XmlParser {
        let parser = parser.into();
        XmlParser {
            parser,
            handlers: Box::default(),
            held_text: HeldText::default(),
            names: names.into(),
        }
    }

    fn feed(&self, vm: &Vm, data: &Value, is_final: bool) -> PyResult<()> {
        bridge::feed(vm, &self.parser, data, is_final, &mut Dispatcher { vm, this: self })?
            .map_err(|code| self.error(vm, code, None))
    }

    fn error(&self, vm: &Vm, code: Code, message: Option<&str>) -> Raised {
        let (usual, position) = bridge::with_position(&self.parser, code.message());
        let attributes =
            [("code", code.number()), ("offset", position.column), ("lineno", position.line)];
        let attributes = attributes.map(|(name, number)| (name, vm.new_int(number as i64)));
        bridge::raise_with_attributes(vm, &EXPAT_ERROR, message.unwrap_or(&usual), &attributes)
    }

    fn require(&self, vm: &Vm, condition: bool, message: &str) -> PyResult<()> {
        if condition { Ok(()) } else { Err(self.error(vm, Code::InvalidArgument, Some(message))) }
    }

    fn set_threshold(&self, vm: &Vm, limit: &Amplification, threshold: &Value) -> PyResult<()> {
        if vm.to_big_int(threshold)? < IBig::ZERO {
            return Err(vm.value_error("Cannot convert negative int"));
        }
        let threshold = vm.to_integer(threshold, "C unsigned long long")?;
        self.require(vm, self.parser.is_root(), "parser must be a root parser")?;
        limit.threshold.set(threshold);
        Ok(())
    }

    fn set_factor(&self, vm: &Vm, limit: &Amplification, factor: f64) -> PyResult<()> {
        self.require(vm, factor >= 1.0, "'max_factor' must be at least 1.0")?;
        self.require(vm, self.parser.is_root(), "parser must be a root parser")?;
        limit.factor.set(factor);
        Ok(())
    }
}

#[natives("xmlparser")]
mod methods {
    /// Parse the next part of the document, which is the last if `isfinal`.
    #[method(name = "Parse")]
    fn parse(
        vm: &Vm,
        this: &Native<XmlParser>,
        data: &Value,
        #[default(false)] isfinal: bool,
    ) -> PyResult<u8> {
        this.feed(vm, data, isfinal)?;
        this.flush_text(vm).map(|()| 1)
    }

    /// Parse all that `file.read` gives.
    #[method(name = "ParseFile")]
    fn parse_file(vm: &Vm, this: &Native<XmlParser>, file: &Value) -> PyResult<u8> {
        let read = vm.find_attr(file, "read")?;
        let read = read.ok_or_else(|| vm.type_error("argument must have 'read' attribute"))?;
        loop {
            let data = vm.call(&read, &[vm.value(READ_SIZE)?])?;
            if data.downcast::<Bytes>().is_none() && data.payload::<ByteArray>().is_none() {
                let found = vm.type_name(&data);
                return Err(
                    vm.type_error(format!("read() did not return a bytes object (type={found})"))
                );
            }
            match vm.len(&data)? {
                0 => return parse(vm, this, &data, true),
                1..=READ_SIZE => this.feed(vm, &data, false)?,
                len => {
                    return Err(vm.value_error(format!(
                        "read() returned too much data: {READ_SIZE} bytes requested, {len} returned"
                    )));
                }
            }
        }
    }

    /// Return a parser for the entity that ExternalEntityRefHandler was called for.
    #[method(name = "ExternalEntityParserCreate")]
    fn create_child(
        vm: &Vm,
        this: &Native<XmlParser>,
        context: OptionalText<'_>,
        encoding: Option<OptionalText<'_>>,
    ) -> Ref<Native<XmlParser>> {
        let parser = this.parser.child(context.0.map(str::as_bytes), OptionalText::owned(encoding));
        vm.new_native(XmlParser {
            handlers: this.handlers.clone(),
            ..XmlParser::new(parser, this.names.get())
        })
    }

    /// Return what SetBase was given.
    #[method(name = "GetBase")]
    fn base(vm: &Vm, this: &Native<XmlParser>) -> PyResult {
        bridge::optional_string(vm, this.parser.base.borrow().as_deref())
    }

    /// Set the URI that handlers are given for resolving relative ones.
    #[method(name = "SetBase")]
    fn set_base(vm: &Vm, this: &Native<XmlParser>, base: &str) -> PyResult<()> {
        this.parser.base.replace(Some(bridge::without_null(vm, base)?.as_bytes().into()));
        Ok(())
    }

    /// Return the input from the current event on, or None outside a handler.
    #[method(name = "GetInputContext")]
    fn input_context(this: &Native<XmlParser>) -> Option<Vec<u8>> {
        this.parser.input_context()
    }

    /// Choose whether parameter entities are read. Returns 0 if it is too late.
    #[method(name = "SetParamEntityParsing")]
    fn set_parameter_parsing(this: &Native<XmlParser>, flag: i32) -> u8 {
        if this.parser.is_under_way() {
            return 0;
        }
        this.parser.settings.parameter_parsing.set(match flag {
            0 => ParameterParsing::Never,
            1 => ParameterParsing::UnlessStandalone,
            _ => ParameterParsing::Always,
        });
        1
    }

    /// Have ExternalEntityRefHandler asked for a DTD even if the document names none.
    #[method(name = "UseForeignDTD")]
    fn use_foreign_dtd(
        vm: &Vm,
        this: &Native<XmlParser>,
        #[default(true)] flag: bool,
    ) -> PyResult<()> {
        if this.parser.is_under_way() {
            return Err(this.error(vm, Code::CantChangeFeatureOnceParsing, None));
        }
        this.parser.uses_foreign_dtd.set(flag);
        Ok(())
    }
}

#[natives("xmlparser")]
mod protections {
    /// Say whether an unfinished token waits until its input has doubled.
    #[method(name = "GetReparseDeferralEnabled")]
    fn defers_reparsing(this: &Native<XmlParser>) -> bool {
        !this.parser.settings.reparses_at_once.get()
    }

    /// Choose whether an unfinished token waits until its input has doubled.
    #[method(name = "SetReparseDeferralEnabled")]
    fn defer_reparsing(this: &Native<XmlParser>, flag: bool) {
        this.parser.settings.reparses_at_once.set(!flag);
    }

    /// Set how many bytes entities may expand to before their amplification is limited.
    #[method(name = "SetBillionLaughsAttackProtectionActivationThreshold")]
    fn set_expansion_threshold(
        vm: &Vm,
        this: &Native<XmlParser>,
        threshold: &Value,
    ) -> PyResult<()> {
        this.set_threshold(vm, &this.parser.budget().expansion, threshold)
    }

    /// Set by what factor entities may enlarge the document.
    #[method(name = "SetBillionLaughsAttackProtectionMaximumAmplification")]
    fn set_expansion_factor(vm: &Vm, this: &Native<XmlParser>, max_factor: f64) -> PyResult<()> {
        this.set_factor(vm, &this.parser.budget().expansion, max_factor)
    }

    /// Set how many bytes the parser may hold before their amplification is limited.
    #[method(name = "SetAllocTrackerActivationThreshold")]
    fn set_allocation_threshold(
        vm: &Vm,
        this: &Native<XmlParser>,
        threshold: &Value,
    ) -> PyResult<()> {
        this.set_threshold(vm, &this.parser.budget().allocation, threshold)
    }

    /// Set by what factor the parser's memory may exceed the size of the document.
    #[method(name = "SetAllocTrackerMaximumAmplification")]
    fn set_allocation_factor(vm: &Vm, this: &Native<XmlParser>, max_factor: f64) -> PyResult<()> {
        this.set_factor(vm, &this.parser.budget().allocation, max_factor)
    }
}

#[natives("xmlparser")]
mod attributes {
    #[getter(name = "ErrorCode")]
    fn error_code(this: &Native<XmlParser>) -> usize {
        this.parser.error().map_or(0, Code::number)
    }

    #[getter(name = "CurrentLineNumber", alias = "ErrorLineNumber")]
    fn line(this: &Native<XmlParser>) -> usize {
        this.parser.position().unwrap_or_default().line
    }

    #[getter(name = "CurrentColumnNumber", alias = "ErrorColumnNumber")]
    fn column(this: &Native<XmlParser>) -> usize {
        this.parser.position().unwrap_or_default().column
    }

    #[getter(name = "CurrentByteIndex", alias = "ErrorByteIndex")]
    fn byte_index(this: &Native<XmlParser>) -> isize {
        this.parser.position().map_or(-1, |it| it.byte_index as isize)
    }

    #[getter]
    fn intern(this: &Native<XmlParser>) -> Value {
        this.names.get_or_none()
    }

    #[getter]
    fn buffer_used(this: &Native<XmlParser>) -> usize {
        this.held_text.borrow().len()
    }

    #[getter]
    fn buffer_text(this: &Native<XmlParser>) -> bool {
        this.handlers.buffers_text.get()
    }

    #[setter]
    fn set_buffer_text(vm: &Vm, this: &Native<XmlParser>, value: Option<&Value>) -> PyResult<()> {
        let is_wanted = vm.is_true(assigned(vm, value)?)?;
        if !is_wanted {
            this.flush_text(vm)?;
        }
        this.handlers.buffers_text.set(is_wanted);
        Ok(())
    }

    #[getter]
    fn buffer_size(this: &Native<XmlParser>) -> usize {
        this.handlers.buffer_size.get()
    }

    #[setter]
    fn set_buffer_size(vm: &Vm, this: &Native<XmlParser>, value: Option<&Value>) -> PyResult<()> {
        let value = assigned(vm, value)?;
        value.as_int().ok_or_else(|| vm.type_error("buffer_size must be an integer"))?;
        let size = match vm.to_integer::<i64>(value, "C long")? {
            ..=0 => return Err(vm.value_error("buffer_size must be greater than zero")),
            size if size > i32::MAX.into() => {
                return Err(
                    vm.value_error(format!("buffer_size must not be greater than {}", i32::MAX))
                );
            }
            size => size as usize,
        };
        if size != this.handlers.buffer_size.get() {
            this.flush_text(vm)?;
            this.handlers.buffer_size.set(size);
        }
        Ok(())
    }

    #[getter]
    fn namespace_prefixes(this: &Native<XmlParser>) -> bool {
        this.parser.settings.shows_prefixes.get()
    }

    #[setter]
    fn set_namespace_prefixes(
        vm: &Vm,
        this: &Native<XmlParser>,
        value: Option<&Value>,
    ) -> PyResult<()> {
        vm.is_true(assigned(vm, value)?).map(|it| this.parser.settings.shows_prefixes.set(it))
    }

    #[getter]
    fn ordered_attributes(this: &Native<XmlParser>) -> bool {
        this.handlers.orders_attributes.get()
    }

    #[setter]
    fn set_ordered_attributes(
        vm: &Vm,
        this: &Native<XmlParser>,
        value: Option<&Value>,
    ) -> PyResult<()> {
        vm.is_true(assigned(vm, value)?).map(|it| this.handlers.orders_attributes.set(it))
    }

    #[getter]
    fn specified_attributes(this: &Native<XmlParser>) -> bool {
        this.handlers.omits_default_attributes.get()
    }

    #[setter]
    fn set_specified_attributes(
        vm: &Vm,
        this: &Native<XmlParser>,
        value: Option<&Value>,
    ) -> PyResult<()> {
        vm.is_true(assigned(vm, value)?).map(|it| this.handlers.omits_default_attributes.set(it))
    }
}
