//! `TextIOWrapper`.
//!
//! Invariant: no `RefCell` is borrowed while Python code runs.

mod codec;
mod position;
mod read;

use std::cell::{Cell, RefCell};

use codec::{Converter, Decoder, DecoderState};
use position::Cookie;
use taipan_object::prelude::*;

use super::base::{TEXT_BASE, stream, unpicklable};
use super::newline::Newline;
use super::wrapped::{Wrapped, forwarded};
use super::{
    Size, call_patiently, closed_error, guarded_repr, is_closed, shown_attribute, unmodified,
    unsupported,
};
use crate::cleanup::finally;

pub(super) static TEXT_WRAPPER: ClassDef = ClassDef::new("_io.TextIOWrapper")
    .doc("A stream of text over a buffered stream of bytes.")
    .bases(&[TEXT_BASE.id()])
    .payload::<TextWrapper>()
    .subclassable()
    .members(&[methods::MEMBERS, settings::MEMBERS, forwarded::MEMBERS, unpicklable::MEMBERS]);

const DEFAULT_CHUNK_SIZE: usize = 8192;

#[derive(Payload, Default)]
#[payload(TEXT_WRAPPER)]
pub(super) struct TextWrapper {
    pub buffer: Wrapped,
    encoding: Field<Ref<Str>>,
    errors: Field<Ref<Str>>,
    newline: Cell<Newline>,
    flushes_lines: Cell<bool>,
    writes_through: Cell<bool>,
    chunk_size: Cell<usize>,
    is_seekable: Cell<bool>,
    has_read1: Cell<bool>,
    /// `None` if the stream cannot be written.
    encoder: RefCell<Option<Converter>>,
    /// Encoded text that the buffer has not been given yet.
    pending: RefCell<Counted<Vec<u8>>>,
    decoder: Decoder,
    /// The text of the last chunk, and how many of its bytes have been read.
    decoded: Field<Ref<Str>>,
    consumed: Cell<usize>,
    /// The bytes that gave `decoded`, and the decoder's flags before them.
    snapshot: RefCell<Untraced<Option<DecoderState>>>,
    /// Whether snapshots are kept, which iteration does without.
    is_telling: Cell<bool>,
}

forwarded!(TextWrapper, buffer: seekable readable writable fileno isatty; closed name);

impl TextWrapper {
    #[inline(always)]
    fn check_open(&self, vm: &Vm) -> PyResult<()> {
        if self.buffer.is_open_file() { Ok(()) } else { self.ask_if_open(vm) }
    }

    #[inline(never)]
    fn ask_if_open(&self, vm: &Vm) -> PyResult<()> {
        if is_closed(vm, &self.buffer.get(vm)?)? { Err(closed_error(vm)) } else { Ok(()) }
    }

    fn configure(
        &self,
        vm: &Vm,
        buffer: &Value,
        names: [&Str; 2],
        newline: Newline,
    ) -> PyResult<()> {
        let [mut encoding, errors] = names.map(Str::to_ref);
        if encoding.text() == "locale" {
            encoding = crate::locale::encoding(vm);
        }
        errors.to_utf8(vm)?;
        let converter = |ability, factory| {
            let is_able = vm.is_true(&vm.call_method(buffer, ability, &[])?)?;
            is_able.then(|| Converter::new(vm, &encoding, &errors, factory)).transpose()
        };
        let decoder = converter("readable", "incrementaldecoder")?;
        let encoder = converter("writable", "incrementalencoder")?;
        if self.is_seekable.get()
            && let Some(encoder @ Converter::Object(_)) = &encoder
            && vm.call_method(buffer, "tell", &[])?.as_small_int() != Some(0)
        {
            encoder.restart(vm, false)?;
        }
        self.decoder.configure(decoder, newline);
        self.encoder.replace(encoder);
        self.encoding.set(encoding);
        self.errors.set(errors);
        self.newline.set(newline);
        Ok(())
    }

    fn restart_encoder(&self, vm: &Vm, is_at_start: bool) -> PyResult<()> {
        let encoder = self.encoder.borrow().clone();
        encoder.map_or(Ok(()), |encoder| encoder.restart(vm, is_at_start))
    }

    #[inline]
    fn send_pending(&self, vm: &Vm) -> PyResult<()> {
        let is_empty = self.pending.borrow().is_empty();
        if is_empty { Ok(()) } else { self.write_pending(vm) }
    }

    fn write_pending(&self, vm: &Vm) -> PyResult<()> {
        let bytes = vm.value(self.pending.borrow().as_slice());
        self.pending.borrow_mut().clear();
        self.pending.borrow_mut().shrink_to(2 * self.chunk_size.get());
        call_patiently(vm, &self.buffer.get(vm)?, "write", &[bytes?]).map(drop)
    }

    #[inline(always)]
    fn add_pending(&self, vm: &Vm, bytes: &[u8]) -> PyResult<()> {
        // A large write goes to the buffer on its own. Sending may itself write more.
        while bytes.len() >= self.chunk_size.get() && !self.pending.borrow().is_empty() {
            self.send_pending(vm)?;
        }
        vm.append_bytes(&mut self.pending.borrow_mut(), bytes)
    }

    #[inline(never)]
    fn encode_and_add(&self, vm: &Vm, text: &Text) -> PyResult<()> {
        let encoder = self.encoder.borrow().clone();
        let encoder = encoder.ok_or_else(|| unsupported(vm, "not writable"))?;
        self.add_pending(vm, &encoder.encode(vm, text)?)
    }

    pub fn write(&self, vm: &Vm, text: &Text) -> PyResult<()> {
        self.check_open(vm)?;
        let output = self.newline.get().for_output(text);
        if self.encoder.borrow().as_ref().is_some_and(|encoder| encoder.keeps(&output)) {
            self.add_pending(vm, output.as_bytes())?;
        } else {
            self.encode_and_add(vm, &output)?;
        }
        let ends_line =
            self.flushes_lines.get() && memchr::memchr2(b'\n', b'\r', text.as_bytes()).is_some();
        if ends_line
            || self.writes_through.get()
            || self.pending.borrow().len() >= self.chunk_size.get()
        {
            self.send_pending(vm)?;
        }
        if ends_line {
            self.buffer.call(vm, "flush", &[])?;
        }
        if self.decoder.exists() {
            // A stream that cannot seek, such as a socket, reads and writes in separate places.
            if self.snapshot.borrow().is_some() {
                self.discard_input();
            }
            self.decoder.reset(vm)?;
        }
        Ok(())
    }
}

/// An item of `sys.flags`. None is set while `sys` is being made.
fn is_flag_set(vm: &Vm, flag: &str) -> PyResult<bool> {
    let system = (vm.hooks().runtime.loaded_module)(vm, &vm.intern("sys"))?;
    let flags = system.map(|system| vm.find_attr(&system, "flags")).transpose()?.flatten();
    let value = flags.map(|flags| vm.find_attr(&flags, flag)).transpose()?.flatten();
    value.map_or(Ok(false), |value| vm.is_true(&value))
}

/// The encoding for a caller, so many frames up, that named none.
pub(super) fn default_encoding(vm: &Vm, stack_level: usize) -> PyResult<Ref<Str>> {
    if is_flag_set(vm, "warn_default_encoding")? {
        let (class, message) =
            (vm.class(Builtin::EncodingWarning), "'encoding' argument not specified");
        (vm.hooks().runtime.warn)(vm, class, message, stack_level)?;
    }
    Ok(vm.intern(if is_flag_set(vm, "utf8_mode")? { "utf-8" } else { "locale" }))
}

/// Calls `flush` as a subclass may have defined it.
fn flush_any(vm: &Vm, wrapper: &Native<TextWrapper>) -> PyResult<()> {
    wrapper.buffer.get(vm)?;
    vm.call_method(&wrapper.to_value(), "flush", &[]).map(drop)
}

fn check_seekable(vm: &Vm, wrapper: &TextWrapper) -> PyResult<()> {
    wrapper.check_open(vm)?;
    if wrapper.is_seekable.get() {
        Ok(())
    } else {
        Err(unsupported(vm, "underlying stream is not seekable"))
    }
}

#[natives("TextIOWrapper")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<Native<TextWrapper>>> {
        vm.new_instance(class, TextWrapper::default())
    }

    #[method]
    fn __init__(
        vm: &Vm,
        wrapper: &Native<TextWrapper>,
        #[named] buffer: &Value,
        #[or_none] encoding: Option<Ref<Str>>,
        #[or_none] errors: Option<Ref<Str>>,
        #[or_none] newline: Option<&Str>,
        #[default(false)] line_buffering: bool,
        #[default(false)] write_through: bool,
    ) -> PyResult<()> {
        wrapper.buffer.detach(None);
        wrapper.discard_input();
        wrapper.pending.take();
        let encoding = encoding.map_or_else(|| default_encoding(vm, 1), Ok)?;
        let errors = errors.unwrap_or_else(|| vm.intern("strict"));
        for name in [&encoding, &errors] {
            if name.to_utf8(vm)?.contains('\0') {
                return Err(vm.value_error("embedded null character"));
            }
        }
        if errors.text() != "strict" && is_flag_set(vm, "dev_mode")? {
            taipan_builtins::codec::handler(vm, errors.to_utf8(vm)?)?;
        }
        let newline = Newline::parse(vm, newline)?;
        wrapper.is_seekable.set(vm.is_true(&vm.call_method(buffer, "seekable", &[])?)?);
        wrapper.configure(vm, buffer, [&encoding, &errors], newline)?;
        wrapper.is_telling.set(wrapper.is_seekable.get());
        wrapper.has_read1.set(vm.find_attr(buffer, "read1")?.is_some());
        wrapper.chunk_size.set(DEFAULT_CHUNK_SIZE);
        wrapper.flushes_lines.set(line_buffering);
        wrapper.writes_through.set(write_through);
        wrapper.buffer.attach(vm, buffer);
        Ok(())
    }

    /// Write the string, and return its length.
    #[method]
    fn write(vm: &Vm, wrapper: &Native<TextWrapper>, text: &Str) -> PyResult<usize> {
        wrapper.write(vm, text).map(|()| text.len())
    }

    /// Read `size` characters, or to the end.
    #[method]
    fn read(
        vm: &Vm,
        wrapper: &Native<TextWrapper>,
        #[default(Size::NONE)]
        #[shown("-1")]
        size: Size,
    ) -> PyResult<Ref<Str>> {
        if size.0 < 0 { wrapper.read_to_end(vm) } else { wrapper.read(vm, size.limit()) }
    }

    /// Read to the end of the line, but no more than `size` characters.
    #[method]
    fn readline(
        vm: &Vm,
        wrapper: &Native<TextWrapper>,
        #[default(-1)] size: isize,
    ) -> PyResult<Ref<Str>> {
        wrapper.read_line(vm, Size(size).limit())
    }

    #[method]
    fn __next__(vm: &Vm, wrapper: &Native<TextWrapper>) -> PyResult<Option<Value>> {
        let object = wrapper.to_value();
        wrapper.is_telling.set(false);
        let line = match unmodified::<TextWrapper>(vm, &object) {
            Some(_) => Some(wrapper.read_line(vm, usize::MAX)?)
                .filter(|it| !it.is_empty())
                .map(Value::from),
            None => stream::__next__(vm, &object)?,
        };
        if line.is_none() {
            wrapper.snapshot.take();
            wrapper.is_telling.set(wrapper.is_seekable.get());
        }
        Ok(line)
    }

    /// Pass on whatever has been written.
    #[method]
    fn flush(vm: &Vm, wrapper: &Native<TextWrapper>) -> PyResult {
        wrapper.check_open(vm)?;
        wrapper.is_telling.set(wrapper.is_seekable.get());
        wrapper.send_pending(vm)?;
        wrapper.buffer.call(vm, "flush", &[])
    }

    /// Flush, and close the buffer.
    #[method]
    fn close(vm: &Vm, wrapper: &Native<TextWrapper>) -> PyResult<()> {
        if is_closed(vm, &wrapper.buffer.get(vm)?)? {
            return Ok(());
        }
        finally(vm, flush_any(vm, wrapper), || wrapper.buffer.call(vm, "close", &[]).map(drop))
    }

    /// Flush, then give up the buffer and return it.
    #[method]
    fn detach(vm: &Vm, wrapper: &Native<TextWrapper>) -> PyResult<Option<Value>> {
        flush_any(vm, wrapper)?;
        Ok(wrapper.buffer.detach(Some("underlying buffer has been detached")))
    }

    /// Return a number that `seek` turns back into the position.
    #[method]
    fn tell(vm: &Vm, wrapper: &Native<TextWrapper>) -> PyResult {
        check_seekable(vm, wrapper)?;
        if !wrapper.is_telling.get() {
            return Err(vm.raise(Builtin::OSError, "telling position disabled by 'next()' call"));
        }
        wrapper.send_pending(vm)?;
        flush_any(vm, wrapper).and_then(|()| wrapper.position(vm))
    }

    /// Move to the start, the end or what `tell` returned.
    #[method]
    fn seek(
        vm: &Vm,
        wrapper: &Native<TextWrapper>,
        cookie: &Value,
        #[default(0)] whence: i32,
    ) -> PyResult {
        check_seekable(vm, wrapper)?;
        let is_zero = || vm.same_or_equal(cookie, &Value::small_int(0));
        let cookie = match whence {
            0 => cookie.clone(),
            1 if is_zero()? => vm.call_method(&wrapper.to_value(), "tell", &[])?,
            2 if is_zero()? => {
                return flush_any(vm, wrapper).and_then(|()| wrapper.move_to_end(vm));
            }
            1 => return Err(unsupported(vm, "can't do nonzero cur-relative seeks")),
            2 => return Err(unsupported(vm, "can't do nonzero end-relative seeks")),
            _ => {
                return Err(
                    vm.value_error(format!("invalid whence ({whence}, should be 0, 1 or 2)"))
                );
            }
        };
        if vm.compare_bool(&cookie, Comparison::Less, &Value::small_int(0))? {
            return Err(vm.value_error(format!("negative seek position {}", vm.repr(&cookie)?)));
        }
        flush_any(vm, wrapper)?;
        let packed = vm.call(&vm.class(Builtin::Int).to_value(), std::slice::from_ref(&cookie))?;
        wrapper.move_to(vm, &Cookie::unpack(vm, &vm.to_big_int(&packed)?)?).map(|()| cookie)
    }

    /// Cut the buffer to a size, which by default is its position.
    #[method]
    fn truncate(
        vm: &Vm,
        wrapper: &Native<TextWrapper>,
        #[default(Value::NONE)] pos: Value,
    ) -> PyResult {
        flush_any(vm, wrapper).and_then(|()| wrapper.buffer.call(vm, "truncate", &[pos]))
    }

    #[method]
    fn __repr__(vm: &Vm, wrapper: &Native<TextWrapper>) -> PyResult<String> {
        let (object, encoding) = (wrapper.to_value(), wrapper.encoding.get());
        let encoding = encoding.map_or_else(|| wrapper.buffer.get(vm), |it| Ok(it.into()))?;
        guarded_repr(vm, &object, || {
            let [name, mode] =
                ["name", "mode"].map(|attribute| || shown_attribute(vm, &object, attribute));
            Ok(format!("{}{} encoding={}", name()?, mode()?, vm.repr(&encoding)?))
        })
    }
}

#[natives("TextIOWrapper")]
mod settings {
    /// Flush, and change the named settings.
    #[method]
    fn reconfigure(
        vm: &Vm,
        wrapper: &Native<TextWrapper>,
        #[keyword]
        #[or_none]
        encoding: Option<Ref<Str>>,
        #[or_none] errors: Option<Ref<Str>>,
        #[shown("None")] newline: Option<&Value>,
        #[or_none] line_buffering: Option<i64>,
        #[or_none] write_through: Option<i64>,
    ) -> PyResult<()> {
        let changes_codec = encoding.is_some() || errors.is_some() || newline.is_some();
        if changes_codec && !wrapper.decoded.is_empty() {
            let message =
                "It is not possible to set the encoding or newline of stream after the first read";
            return Err(unsupported(vm, message));
        }
        let parse = |given: &Value| match given.as_str() {
            None if !given.is_none() => Err(vm.type_error(format!(
                "reconfigure() argument 'newline' must be str or None, not {}",
                vm.type_name(given)
            ))),
            text => Newline::parse(vm, text),
        };
        let newline = newline.map_or(Ok(wrapper.newline.get()), parse)?;
        flush_any(vm, wrapper)?;
        if changes_codec {
            let errors = errors.or(wrapper.errors.get().filter(|_| encoding.is_none()));
            let errors = errors.unwrap_or_else(|| vm.intern("strict"));
            let encoding = encoding.or(wrapper.encoding.get());
            let encoding = encoding.unwrap_or_else(|| vm.intern("locale"));
            wrapper.configure(vm, &wrapper.buffer.get(vm)?, [&encoding, &errors], newline)?;
        }
        let flags =
            [(line_buffering, &wrapper.flushes_lines), (write_through, &wrapper.writes_through)];
        for (given, flag) in flags {
            flag.set(given.map_or(flag.get(), |given| given != 0));
        }
        Ok(())
    }

    #[getter]
    fn buffer(wrapper: &Native<TextWrapper>) -> Value {
        wrapper.buffer.get_or_none()
    }

    #[getter]
    fn encoding(wrapper: &Native<TextWrapper>) -> Value {
        wrapper.encoding.get_or_none()
    }

    #[getter]
    fn errors(wrapper: &Native<TextWrapper>) -> Value {
        wrapper.errors.get_or_none()
    }

    #[getter]
    fn line_buffering(wrapper: &Native<TextWrapper>) -> bool {
        wrapper.flushes_lines.get()
    }

    #[getter]
    fn write_through(wrapper: &Native<TextWrapper>) -> bool {
        wrapper.writes_through.get()
    }

    /// The line endings seen so far.
    #[getter]
    fn newlines(vm: &Vm, wrapper: &Native<TextWrapper>) -> Option<Value> {
        wrapper.decoder.endings.get().map(|endings| endings.seen(vm))
    }

    #[getter]
    fn _CHUNK_SIZE(vm: &Vm, wrapper: &Native<TextWrapper>) -> PyResult<usize> {
        wrapper.buffer.get(vm).map(|_| wrapper.chunk_size.get())
    }

    #[setter(name = "_CHUNK_SIZE")]
    fn set_chunk_size(
        vm: &Vm,
        wrapper: &Native<TextWrapper>,
        size: Option<&Value>,
    ) -> PyResult<()> {
        let size = size.ok_or_else(|| {
            vm.attribute_error(
                "attribute '_CHUNK_SIZE' of '_io.TextIOWrapper' objects cannot be deleted",
            )
        })?;
        match vm.to_index(size, Builtin::ValueError)? {
            ..=0 => return Err(vm.value_error("a strictly positive integer is required")),
            size => wrapper.chunk_size.set(size as usize),
        }
        Ok(())
    }
}
