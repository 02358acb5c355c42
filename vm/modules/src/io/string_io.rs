//! `StringIO`.

use std::cell::{RefCell, RefMut};

use taipan_object::prelude::*;

use super::base::{TEXT_BASE, stream};
use super::newline::{Endings, Newline};
use super::text_store::TextStore;
use super::{
    Size, restore_attributes, restored_position, saved_attributes, state_items, unmodified,
};

pub(super) static STRING_IO: ClassDef = ClassDef::new("_io.StringIO")
    .doc("A stream of text in memory.")
    .bases(&[TEXT_BASE.id()])
    .payload::<StringIo>()
    .subclassable()
    .members(&[methods::MEMBERS]);

#[derive(Payload)]
#[payload(STRING_IO)]
#[trace(outside_size = StringIo::size, wants_finalizer = StringIo::may_override_close)]
pub(super) struct StringIo {
    /// `None` before `__init__`.
    #[trace(skip)]
    contents: RefCell<Option<Contents>>,
    is_subclassed: bool,
}

impl StringIo {
    fn size(&self) -> usize {
        self.contents.footprint()
    }

    fn may_override_close(&self) -> bool {
        self.is_subclassed
    }
}

#[derive(Default)]
struct Contents {
    text: TextStore,
    /// In code points. It may be past the end.
    position: usize,
    newline: Newline,
    endings: Option<Endings>,
    is_closed: bool,
}

impl Contents {
    #[inline]
    fn read(&mut self, vm: &Vm, size: Size, line: Option<Newline>) -> PyResult {
        let range = self.position..self.position.saturating_add(size.limit());
        let part = self.text.read(vm, range, line)?;
        self.position += part.len();
        Ok(part.into())
    }

    #[inline(always)]
    fn write(&mut self, vm: &Vm, text: &Str) -> PyResult<()> {
        if self.endings.is_none()
            && matches!(self.newline, Newline::Only("\n"))
            && self.text.append(vm, self.position, text)?
        {
            self.position += text.len();
            return Ok(());
        }
        self.translate_and_write(vm, text)
    }

    fn translate_and_write(&mut self, vm: &Vm, text: &Str) -> PyResult<()> {
        let passed = self.endings.as_mut().map(|endings| endings.pass(text, true));
        let output = passed.unwrap_or_else(|| self.newline.for_output(text));
        // Only ASCII characters come and go.
        self.overwrite(vm, &output, text.len() + output.byte_len() - text.byte_len())
    }

    fn overwrite(&mut self, vm: &Vm, text: &Text, count: usize) -> PyResult<()> {
        if count == 0 {
            return Ok(());
        }
        if isize::try_from(self.position + count).is_err() {
            return Err(vm.overflow_error("new buffer size too large"));
        }
        self.text.write(vm, self.position, text, count).map(|()| self.position += count)
    }
}

impl Footprint for Contents {
    fn footprint(&self) -> usize {
        self.text.footprint()
    }
}

impl StringIo {
    #[inline]
    pub fn write(&self, vm: &Vm, text: &Str) -> PyResult<()> {
        self.open(vm)?.write(vm, text)
    }

    /// The borrow must end before any Python code runs.
    #[inline]
    fn initialized(&self, vm: &Vm) -> PyResult<RefMut<'_, Contents>> {
        RefMut::filter_map(self.contents.borrow_mut(), Option::as_mut)
            .map_err(|_| vm.value_error("I/O operation on uninitialized object"))
    }

    #[inline]
    fn open(&self, vm: &Vm) -> PyResult<RefMut<'_, Contents>> {
        let contents = self.initialized(vm)?;
        if contents.is_closed {
            Err(vm.value_error("I/O operation on closed file"))
        } else {
            Ok(contents)
        }
    }
}

fn optional_text<'a>(vm: &Vm, value: &'a Value, name: &str) -> PyResult<Option<&'a Str>> {
    let wrong =
        || vm.type_error(format!("{name} must be str or None, not {}", vm.type_name(value)));
    value.unless_none().map(|value| value.as_str().ok_or_else(wrong)).transpose()
}

fn empty_contents(vm: &Vm, newline: Option<&Value>) -> PyResult<Contents> {
    let parse = |newline| Newline::parse(vm, optional_text(vm, newline, "newline")?);
    let newline = newline.map_or(Ok(Newline::Only("\n")), parse)?;
    Ok(Contents { newline, endings: newline.endings(), ..Contents::default() })
}

#[natives("StringIO")]
mod methods {
    #[new]
    fn new(vm: &Vm, class: &Class, _: Args<'_>) -> PyResult<Ref<Native<StringIo>>> {
        vm.new_instance(
            class,
            StringIo { contents: RefCell::default(), is_subclassed: class.definition().is_none() },
        )
    }

    #[method(parameters = "initial_value='', newline='\\n'")]
    fn __init__(
        vm: &Vm,
        stream: &Native<StringIo>,
        #[named]
        #[default(Value::none())]
        initial_value: &Value,
        newline: Option<&Value>,
    ) -> PyResult<()> {
        let mut contents = empty_contents(vm, newline)?;
        if let Some(text) = optional_text(vm, initial_value, "initial_value")? {
            contents.write(vm, text)?;
            contents.position = 0;
        }
        stream.contents.replace(Some(contents));
        Ok(())
    }

    /// Return all the text.
    #[method]
    fn getvalue(vm: &Vm, stream: &Native<StringIo>) -> PyResult<Ref<Str>> {
        stream.open(vm)?.text.whole(vm)
    }

    /// Read `size` characters, or to the end.
    #[method]
    fn read(
        vm: &Vm,
        stream: &Native<StringIo>,
        #[default(Size::NONE)]
        #[shown("-1")]
        size: Size,
    ) -> PyResult {
        stream.open(vm)?.read(vm, size, None)
    }

    /// Read to the end of the line, but no more than `size` characters.
    #[method]
    fn readline(
        vm: &Vm,
        stream: &Native<StringIo>,
        #[default(Size::NONE)]
        #[shown("-1")]
        size: Size,
    ) -> PyResult {
        let mut contents = stream.open(vm)?;
        let line = Some(contents.newline);
        contents.read(vm, size, line)
    }

    #[method]
    fn __next__(vm: &Vm, object: &Value) -> PyResult<Option<Value>> {
        let Some(native) = unmodified(vm, object) else { return stream::__next__(vm, object) };
        Ok(Some(readline(vm, native, Size::NONE)?).filter(|line| line.quick_len() != Some(0)))
    }

    /// Write the string, and return its length.
    #[method]
    fn write(vm: &Vm, stream: &Native<StringIo>, s: &Value) -> PyResult<usize> {
        let text = s.as_str().ok_or_else(|| {
            vm.type_error(format!("string argument expected, got '{}'", vm.type_name(s)))
        })?;
        stream.open(vm)?.write(vm, text).map(|()| text.len())
    }

    /// Move to a position, and return it.
    #[method]
    fn seek(
        vm: &Vm,
        stream: &Native<StringIo>,
        pos: isize,
        #[default(0)] whence: i32,
    ) -> PyResult<usize> {
        let mut contents = stream.open(vm)?;
        let target = match (whence, pos) {
            (0, 0..) => pos as usize,
            (1, 0) => contents.position,
            (2, 0) => contents.text.len(),
            (0, _) => return Err(vm.value_error(format!("Negative seek position {pos}"))),
            (1 | 2, _) => {
                return Err(vm.raise(Builtin::OSError, "Can't do nonzero cur-relative seeks"));
            }
            _ => {
                return Err(
                    vm.value_error(format!("Invalid whence ({whence}, should be 0, 1 or 2)"))
                );
            }
        };
        contents.position = target;
        Ok(target)
    }

    /// Return the position.
    #[method]
    fn tell(vm: &Vm, stream: &Native<StringIo>) -> PyResult<usize> {
        Ok(stream.open(vm)?.position)
    }

    /// Cut the text to a size, which by default is the position.
    #[method]
    fn truncate(
        vm: &Vm,
        stream: &Native<StringIo>,
        #[or_none] pos: Option<Size>,
    ) -> PyResult<usize> {
        let mut contents = stream.open(vm)?;
        let size = match pos {
            Some(Size(size @ ..0)) => {
                return Err(vm.value_error(format!("Negative size value {size}")));
            }
            size => size.map_or(contents.position, Size::limit),
        };
        contents.text.truncate(vm, size).map(|()| size)
    }

    /// Return True.
    #[method(alias = "writable", alias = "seekable")]
    fn readable(vm: &Vm, stream: &Native<StringIo>) -> PyResult<bool> {
        stream.open(vm).map(|_| true)
    }

    /// Free the text.
    #[method]
    fn close(stream: &Native<StringIo>) {
        stream.contents.replace(Some(Contents { is_closed: true, ..Contents::default() }));
    }

    #[getter]
    fn closed(vm: &Vm, stream: &Native<StringIo>) -> PyResult<bool> {
        Ok(stream.initialized(vm)?.is_closed)
    }

    #[getter]
    fn line_buffering(vm: &Vm, stream: &Native<StringIo>) -> PyResult<bool> {
        stream.open(vm).map(|_| false)
    }

    /// The line endings seen so far.
    #[getter]
    fn newlines(vm: &Vm, stream: &Native<StringIo>) -> PyResult<Option<Value>> {
        Ok(stream.open(vm)?.endings.map(|endings| endings.seen(vm)))
    }

    #[method]
    fn __getstate__(vm: &Vm, stream: &Native<StringIo>) -> PyResult {
        let (attributes, contents) = (saved_attributes(vm, &stream.to_value()), stream.open(vm)?);
        vm.value((
            contents.text.whole(vm)?,
            contents.newline.spelling(),
            contents.position,
            attributes,
        ))
    }

    #[method]
    fn __setstate__(vm: &Vm, stream: &Native<StringIo>, state: &Value) -> PyResult<()> {
        if stream.contents.borrow().as_ref().is_some_and(|contents| contents.is_closed) {
            return stream.open(vm).map(drop);
        }
        let [text, newline, position, attributes] = state_items(vm, &stream.to_value(), state)?;
        let mut contents = empty_contents(vm, Some(newline))?;
        // Its line endings were translated when it was first written.
        if let Some(text) = optional_text(vm, text, "initial_value")? {
            contents.overwrite(vm, text, text.len())?;
        }
        contents.position = restored_position(vm, position, "third")?;
        stream.contents.replace(Some(contents));
        restore_attributes(vm, &stream.to_value(), attributes, "fourth")
    }
}
