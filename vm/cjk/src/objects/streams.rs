//! The stream reader and writer.

use taipan_object::prelude::*;

use super::coder::{Coder, shared};
use super::recovery::Ending;
use crate::convert::Codec;

pub static READER: ClassDef = ClassDef::new("_multibytecodec.MultibyteStreamReader")
    .payload::<Coder>()
    .subclassable()
    .members(&[shared::MEMBERS, stream::MEMBERS, reader::MEMBERS]);

pub static WRITER: ClassDef = ClassDef::new("_multibytecodec.MultibyteStreamWriter")
    .payload::<Coder>()
    .subclassable()
    .members(&[shared::MEMBERS, stream::MEMBERS, writer::MEMBERS]);

/// Decodes what a method of the stream gives, and asks for more until that makes a character.
fn read_with(vm: &Vm, this: &Coder, method: &str, size: Option<&Value>) -> PyResult<TextBuf> {
    if size.is_some_and(|it| it.as_int().is_none()) {
        return Err(vm.type_error("arg 1 must be an integer"));
    }
    let size = size.map(|it| vm.to_integer::<isize>(it, "C ssize_t")).transpose()?;
    let (mut size, mut out) = (size.filter(|it| *it >= 0), TextBuf::new());
    while size != Some(0) && out.is_empty() {
        let arguments = size.map(|it| vm.new_int(it as i64));
        let data = vm.call_method(&this.stream.get_or_none(), method, arguments.as_slice())?;
        let bytes = data.downcast::<Bytes>().ok_or_else(|| {
            vm.type_error(format!(
                "stream function returned a non-bytes object ({})",
                vm.type_name(&data)
            ))
        })?;
        let is_final = bytes.is_empty() || size.is_none();
        // What was waiting is not read again after an error.
        this.decode(vm, bytes, is_final, &mut out).inspect_err(|_| _ = this.pending.take())?;
        size = Some(if is_final { 0 } else { 1 });
    }
    Ok(out)
}

fn write_bytes(vm: &Vm, this: &Coder, bytes: Vec<u8>) -> PyResult<()> {
    vm.call_method(&this.stream.get_or_none(), "write", &[vm.value(bytes)?]).map(drop)
}

#[natives]
mod stream {
    #[getter]
    fn stream(this: &Native<Coder>) -> Value {
        this.stream.get_or_none()
    }
}

#[natives("StreamReader")]
mod reader {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named] stream: Value,
        errors: Option<&Str>,
    ) -> PyResult<Ref<Native<Coder>>> {
        Coder::create(vm, class, Codec::decoder_state, errors, Some(stream))
    }

    /// Return the text for about so many bytes, or for all.
    #[method]
    fn read(
        vm: &Vm,
        this: &Native<Coder>,
        #[or_none] sizeobj: Option<&Value>,
    ) -> PyResult<TextBuf> {
        read_with(vm, this, "read", sizeobj)
    }

    /// Return the text for the stream's next line.
    #[method]
    fn readline(
        vm: &Vm,
        this: &Native<Coder>,
        #[or_none] sizeobj: Option<&Value>,
    ) -> PyResult<TextBuf> {
        read_with(vm, this, "readline", sizeobj)
    }

    /// Return what `read` would, as a list of lines.
    #[method]
    fn readlines(
        vm: &Vm,
        this: &Native<Coder>,
        #[or_none] sizehintobj: Option<&Value>,
    ) -> PyResult {
        vm.call_method(&vm.value(read(vm, this, sizehintobj))?, "splitlines", &[true.into()])
    }

    /// Return to the first state, and drop any bytes that are waiting.
    #[method]
    fn reset(this: &Native<Coder>) {
        this.reset();
    }
}

#[natives("StreamWriter")]
mod writer {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        #[named] stream: Value,
        errors: Option<&Str>,
    ) -> PyResult<Ref<Native<Coder>>> {
        Coder::create(vm, class, Codec::encoder_state, errors, Some(stream))
    }

    /// Write the bytes for this text.
    #[method]
    fn write(vm: &Vm, this: &Native<Coder>, strobj: &Value) -> PyResult<()> {
        write_bytes(vm, this, this.encode(vm, strobj, Ending::Open)?)
    }

    /// Write each string of a sequence.
    #[method]
    fn writelines(vm: &Vm, this: &Native<Coder>, lines: &Value) -> PyResult<()> {
        if !vm.is_sequence(lines) {
            return Err(vm.type_error("arg must be a sequence object"));
        }
        vm.items(lines)?.try_for_each(|line| write(vm, this, &line?))
    }

    /// If a character is waiting, write it and return to the first state.
    #[method]
    fn reset(vm: &Vm, this: &Native<Coder>) -> PyResult<()> {
        if this.pending.borrow().is_empty() {
            return Ok(());
        }
        write_bytes(vm, this, this.encode(vm, &vm.empty_str().to_value(), Ending::Reset)?)
    }
}
