//! The methods that `bytes` and `bytearray` have, but `str` has not or does otherwise.

use taipan_object::prelude::*;
use taipan_text::scan::{self, Block, Verdict};
use taipan_text::search;
use taipan_text::stage::staged;

use super::{BYTE_ARRAY, Needle, iterator};
use crate::buffer::{Buffer, ByteString, new_byte_array};
use crate::codec;
use crate::hex::{Hex, Separator};
use crate::string::{Lend, Stringlike, classes, percent};

#[inline(always)]
fn consists_of(bytes: ByteString<'_>, class: impl Fn(Block) -> Verdict + Copy) -> bool {
    bytes.len() > 0 && scan::position(&bytes.bytes(), |block| !class(block)).is_none()
}

/// `None` unless every item is an exact `bytes` or `bytearray`, and the result is not huge.
fn join_plain(vm: &Vm, separator: ByteString<'_>, items: &[Value]) -> Option<PyResult> {
    /// In bytes. More is left to code that the limits can stop.
    const MOST_AT_ONCE: usize = 8 << 20;
    if let ([only], ByteString::Fixed(_)) = (items, separator)
        && only.is_exactly(Builtin::Bytes)
    {
        return Some(Ok(only.clone()));
    }
    let between = separator.bytes();
    let add = |size: usize, item| {
        Some(size.saturating_add(between.len() + ByteString::exact(vm, item)?.len()))
    };
    let size = items.iter().try_fold(0, add)?.saturating_sub(between.len());
    if size > MOST_AT_ONCE {
        return None;
    }
    Some(separator.build(vm, size, size, |out| {
        for (position, item) in items.iter().filter_map(ByteString::of).enumerate() {
            out.push(if position > 0 { &between } else { &[] });
            out.push(&item.bytes());
        }
    }))
}

/// The right operand of `+` or `+=`.
pub(super) fn addend(vm: &Vm, bytes: ByteString<'_>, other: &Value) -> PyResult<Buffer> {
    vm.suppress(Builtin::BufferError, Buffer::find(vm, other))?.flatten().ok_or_else(|| {
        let (found, own) = (vm.type_name(other), vm.type_name(&bytes.to_value()));
        vm.type_error(format!("can't concat {found} to {own}"))
    })
}

#[natives("bytes")]
pub(super) mod methods {
    #[method]
    fn __iter__(vm: &Vm, bytes: ByteString<'_>) -> Value {
        iterator::over(vm, bytes)
    }

    #[method]
    fn __contains__(bytes: ByteString<'_>, key: Needle<'_>) -> bool {
        search::find(&bytes.bytes(), &key.lend()).is_some()
    }

    #[method(role = Sequence)]
    fn __add__(vm: &Vm, bytes: ByteString<'_>, value: &Value) -> PyResult {
        if let (ByteString::Fixed(first), Some(second @ [_, ..])) =
            (bytes, value.exact::<Bytes>().map(|it| &it[..]))
        {
            return vm.value(vm.concat_bytes(first, second));
        }
        match addend(vm, bytes, value)? {
            more if more.is_empty() => bytes.unchanged(vm),
            more => {
                let size = bytes.len() + more.len();
                bytes.build(vm, size, size, |out| {
                    out.push(&bytes.bytes());
                    out.push(&more.bytes());
                })
            }
        }
    }

    #[method]
    fn __mod__(vm: &Vm, template: ByteString<'_>, value: &Value) -> PyResult {
        // The operands may run code, which must not resize the template.
        let _held = template.hold();
        template.like(vm, &percent::format_bytes(vm, template, value)?)
    }

    #[method]
    fn __rmod__(vm: &Vm, operand: ByteString<'_>, value: &Value) -> PyResult {
        match ByteString::of(value).filter(|it| it.class_name() == operand.class_name()) {
            Some(template) => __mod__(vm, template, &operand.to_value()),
            None => Ok(Value::NOT_IMPLEMENTED),
        }
    }

    /// The bytes-like items of `iterable_of_bytes`, with these bytes between them.
    #[method]
    fn join(vm: &Vm, separator: ByteString<'_>, iterable_of_bytes: &Value) -> PyResult {
        let list = iterable_of_bytes.exact::<List>();
        if let Some(joined) = list.and_then(|it| it.edit(|items| join_plain(vm, separator, items)))
        {
            return joined;
        }
        if !vm.is_iterable(iterable_of_bytes) {
            return Err(vm.type_error("can only join an iterable"));
        }
        let between = Buffer::new(vm, &separator.to_value())?;
        let (items, mut joined) = (vm.to_vec(iterable_of_bytes)?, Vec::new());
        if let Some(joined) = join_plain(vm, separator, &items) {
            return joined;
        }
        for (position, item) in items.iter().enumerate() {
            let part = vm
                .suppress(Builtin::BufferError, Buffer::find(vm, item))?
                .flatten()
                .ok_or_else(|| {
                    let found = vm.type_name(item);
                    vm.type_error(format!(
                        "sequence item {position}: expected a bytes-like object, {found} found"
                    ))
                })?;
            if iterable_of_bytes.exact::<List>().is_some_and(|list| list.len() != items.len()) {
                return Err(vm.runtime_error("sequence changed size during iteration"));
            }
            vm.check_limits()?;
            vm.reserve(&mut joined, between.len() + part.len())?;
            if position > 0 {
                joined.extend_from_slice(&between.bytes());
            }
            joined.extend_from_slice(&part.bytes());
        }
        separator.like(vm, &joined)
    }

    /// The bytes as text. `errors` names the handler of what is not valid in the encoding.
    #[method(query = crate::shortcuts::decode)]
    fn decode(
        vm: &Vm,
        bytes: ByteString<'_>,
        #[named]
        #[default("utf-8")]
        encoding: &str,
        #[default("strict")] errors: &str,
    ) -> PyResult<Ref<Str>> {
        codec::decode(vm, &bytes.bytes(), encoding, errors)
    }

    /// Two hexadecimal digits for each byte, with `sep` between groups of `bytes_per_sep`.
    ///
    /// >>> b'snake'.hex(' ', 2)
    /// '73 6e61 6b65'
    #[method]
    fn hex(
        vm: &Vm,
        bytes: ByteString<'_>,
        #[named] sep: Option<&Value>,
        #[default(1)] bytes_per_sep: i32,
    ) -> PyResult<Ref<Str>> {
        let _held = bytes.hold();
        let separator = sep.map(|sep| Separator::of(vm, sep)).transpose()?;
        Hex::new(&bytes.bytes(), separator, bytes_per_sep).to_str(vm)
    }

    /// Read pairs of hexadecimal digits, which white space may separate.
    #[classmethod]
    fn fromhex(vm: &Vm, class: &Class, string: &Value) -> PyResult {
        let bytes = crate::hex::decode(vm, string)?;
        let is_mutable = class.is_subclass_of(vm.class(&BYTE_ARRAY));
        let plain = if is_mutable { new_byte_array(vm, bytes) } else { vm.value(bytes)? };
        if class.definition().is_some() { Ok(plain) } else { vm.call(&class.to_value(), &[plain]) }
    }

    /// A copy without the bytes in `delete`, and with each other one looked up in `table`.
    #[method(parameters = "table, /, delete=b''")]
    fn translate(
        vm: &Vm,
        bytes: ByteString<'_>,
        table: &Value,
        #[named] delete: Option<&Value>,
    ) -> PyResult {
        let mut mapping = const {
            let (mut same, mut byte) = ([0; 256], 0);
            while byte < same.len() {
                same[byte] = byte as u8;
                byte += 1;
            }
            same
        };
        if let Some(table) = table.unless_none() {
            mapping = <[u8; 256]>::try_from(&*Buffer::new(vm, table)?.bytes())
                .map_err(|_| vm.value_error("translation table must be 256 characters long"))?;
        }
        let (delete, contents) = (delete.map(|it| Buffer::new(vm, it)).transpose()?, bytes.bytes());
        let Some(delete) = delete.filter(|it| !it.is_empty()) else {
            return bytes.build(vm, contents.len(), contents.len(), |out| {
                out.push_mapped(&contents, |byte| mapping[usize::from(byte)])
            });
        };
        let (mut is_kept, mut translated) = ([true; 256], ByteBuf::with_capacity(contents.len()));
        delete.bytes().iter().for_each(|byte| is_kept[usize::from(*byte)] = false);
        staged(&mut translated, |stage| {
            for byte in contents.iter().map(|byte| usize::from(*byte)) {
                stage.push_some([mapping[byte]], is_kept[byte].into());
            }
        });
        bytes.like(vm, &translated)
    }

    /// A table for `translate` that turns each byte of `frm` into that of `to`.
    #[staticmethod]
    fn maketrans(vm: &Vm, frm: Buffer, to: Buffer) -> PyResult<Vec<u8>> {
        if frm.len() != to.len() {
            return Err(vm.value_error("maketrans arguments must have same length"));
        }
        let mut table = Vec::from_iter(0..=u8::MAX);
        frm.bytes().iter().zip(&*to.bytes()).for_each(|(from, to)| table[usize::from(*from)] = *to);
        Ok(table)
    }

    /// Whether there is nothing but ASCII.
    #[method]
    fn isascii(bytes: ByteString<'_>) -> bool {
        bytes.bytes().is_ascii()
    }

    /// Whether there are ASCII letters and nothing else.
    #[method]
    fn isalpha(bytes: ByteString<'_>) -> bool {
        consists_of(bytes, classes::letters)
    }

    /// Whether there are ASCII letters or digits and nothing else.
    #[method]
    fn isalnum(bytes: ByteString<'_>) -> bool {
        consists_of(bytes, classes::letters_or_digits)
    }

    /// Whether there are ASCII digits and nothing else.
    #[method]
    fn isdigit(bytes: ByteString<'_>) -> bool {
        consists_of(bytes, classes::digits)
    }
}
