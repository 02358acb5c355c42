//! The codecs of backslash escapes.

use taipan_builtins::codec;
use taipan_object::prelude::*;
use taipan_text::codec::{Codec, InvalidEscape, decode_bytes_escapes, first_invalid_escape};

use super::{Errors, TextOrBytes, unicode};

fn warn_of_invalid_escape(vm: &Vm, input: &[u8], is_text: bool) -> PyResult<()> {
    let (escape, kind) = match first_invalid_escape(input, is_text) {
        Some(InvalidEscape::Letter(letter)) => (char::from(letter).to_string(), ""),
        Some(InvalidEscape::Octal(number)) => (format!("{number:o}"), "octal "),
        None => return Ok(()),
    };
    let prefix = if is_text { "" } else { "b" };
    let message = format!(
        "{prefix}\"\\{escape}\" is an invalid {kind}escape sequence. Such sequences will not work in the future. "
    );
    vm.warn(Builtin::DeprecationWarning, &message)
}

/// Undoes the escapes of a bytes literal.
pub(crate) fn unescape_bytes(vm: &Vm, input: &[u8], errors: &str) -> PyResult<ByteBuf> {
    let (mut out, mut start) = (ByteBuf::with_capacity(input.len()), 0);
    while let Err(fault) = decode_bytes_escapes(&mut out, &input[start..]) {
        match errors {
            _ if fault.end - fault.start == 1 => {
                return Err(vm.value_error("Trailing \\ in string"));
            }
            "strict" => {
                return Err(vm.value_error(format!(
                    "invalid \\x escape at position {}",
                    start + fault.start
                )));
            }
            "replace" => out.push(b'?'),
            "ignore" => {}
            _ => {
                return Err(vm.value_error(format!(
                    "decoding error; unknown error handling code: {errors}"
                )));
            }
        }
        start += fault.end;
    }
    warn_of_invalid_escape(vm, input, false).map(|()| out)
}

#[natives("_codecs")]
pub(super) mod functions {
    #[function]
    fn escape_encode(data: &Bytes, _errors: Option<Errors<'_>>) -> (ByteBuf, usize) {
        let escape = |byte: &u8| byte.escape_ascii().skip(usize::from(*byte == b'"'));
        (data.iter().flat_map(escape).collect(), data.len())
    }

    #[function]
    fn escape_decode(
        vm: &Vm,
        data: TextOrBytes,
        #[default(Errors::NONE)] errors: Errors<'_>,
    ) -> PyResult<(ByteBuf, usize)> {
        Ok((unescape_bytes(vm, &data.0.bytes(), errors.0)?, data.0.len()))
    }

    #[function]
    fn unicode_escape_encode(
        vm: &Vm,
        str: &Str,
        #[default(Errors::NONE)] errors: Errors<'_>,
    ) -> PyResult<(ByteBuf, usize)> {
        unicode::encode(vm, Codec::UnicodeEscape, str, errors)
    }

    #[function]
    fn unicode_escape_decode(
        vm: &Vm,
        data: TextOrBytes,
        #[default(Errors::NONE)] errors: Errors<'_>,
        #[default(true)] final_: bool,
    ) -> PyResult<(Ref<Str>, usize)> {
        let decoded =
            codec::decode_text(vm, Codec::UnicodeEscape, &data.0.bytes(), errors.0, final_)?;
        warn_of_invalid_escape(vm, &data.0.bytes(), true).map(|()| decoded)
    }

    #[function]
    fn raw_unicode_escape_encode(
        vm: &Vm,
        str: &Str,
        #[default(Errors::NONE)] errors: Errors<'_>,
    ) -> PyResult<(ByteBuf, usize)> {
        unicode::encode(vm, Codec::RawUnicodeEscape, str, errors)
    }

    #[function]
    fn raw_unicode_escape_decode(
        vm: &Vm,
        data: TextOrBytes,
        #[default(Errors::NONE)] errors: Errors<'_>,
        #[default(true)] final_: bool,
    ) -> PyResult<(Ref<Str>, usize)> {
        codec::decode_text(vm, Codec::RawUnicodeEscape, &data.0.bytes(), errors.0, final_)
    }
}
