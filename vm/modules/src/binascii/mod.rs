//! `binascii`: binary data as ASCII text, and checksums.

mod base64;
mod quoted_printable;
mod uu;

use taipan_builtins::buffer::Buffer;
use taipan_builtins::hex::{self, Hex, Separator};
use taipan_object::prelude::*;
use taipan_text::number::digit_value;

pub static MODULE: ModuleDef = ModuleDef::new("binascii", "Convert between binary data and ASCII.")
    .members(&[functions::MEMBERS])
    .classes(&[&ERROR, &INCOMPLETE]);

static ERROR: ClassDef =
    ClassDef::new("binascii.Error").bases(&[Builtin::ValueError.id()]).subclassable();
static INCOMPLETE: ClassDef =
    ClassDef::new("binascii.Incomplete").bases(&[Builtin::Exception.id()]).subclassable();

fn or_raise(vm: &Vm, result: Result<ByteBuf, impl AsRef<Text>>) -> PyResult<ByteBuf> {
    result.map_err(|message| vm.raise(&ERROR, message))
}

/// Bytes, which may also be given as a string of ASCII.
struct Ascii(Buffer);

impl FromArg<'_> for Ascii {
    fn from_arg(vm: &Vm, value: &Value, _: Parameter) -> PyResult<Ascii> {
        let buffer = match value.as_str() {
            Some(text) if text.is_ascii() => Some(vm.new_bytes(text.as_bytes()).into()),
            Some(_) => {
                return Err(vm.value_error("string argument should contain only ASCII characters"));
            }
            None => vm.suppress(Builtin::BufferError, Buffer::find(vm, value))?.flatten(),
        };
        buffer.map(Ascii).ok_or_else(|| {
            let found = vm.type_name(value);
            vm.type_error(format!(
                "argument should be bytes, buffer or ASCII string, not '{found}'"
            ))
        })
    }
}

#[inline]
fn byte_of_digits(high: u8, low: u8) -> Option<u8> {
    Some((digit_value(high, 16)? << 4 | digit_value(low, 16)?) as u8)
}

/// The low 32 bits of an int.
pub(crate) struct Checksum(pub u32);

impl FromArg<'_> for Checksum {
    fn from_arg(vm: &Vm, value: &Value, _: Parameter) -> PyResult<Checksum> {
        Ok(Checksum(
            u32::try_from(vm.to_big_int(value)? & IBig::from(u32::MAX)).unwrap_or_default(),
        ))
    }
}

#[natives("binascii")]
mod functions {
    /// Two hexadecimal digits for each byte, with `sep` between groups of `bytes_per_sep`.
    #[function(alias = "b2a_hex")]
    fn hexlify(
        vm: &Vm,
        #[named] data: Buffer,
        sep: Option<Separator>,
        #[default(1)] bytes_per_sep: i32,
    ) -> PyResult<Ref<Bytes>> {
        Hex::new(&data.bytes(), sep, bytes_per_sep).to_bytes(vm)
    }

    /// The bytes that pairs of hexadecimal digits stand for.
    #[function(alias = "a2b_hex")]
    fn unhexlify(vm: &Vm, hexstr: Ascii) -> PyResult<ByteBuf> {
        let complaint = ["Non-hexadecimal digit found", "Odd-length string"][hexstr.0.len() % 2];
        or_raise(vm, hex::decode_pairs(&hexstr.0.bytes()).map(ByteBuf::from).ok_or(complaint))
    }

    /// One line of base64.
    #[function]
    fn b2a_base64(
        vm: &Vm,
        data: Buffer,
        #[keyword]
        #[default(true)]
        newline: bool,
    ) -> PyResult<Ref<Bytes>> {
        base64::encode(vm, &data.bytes(), if newline { b"\n" } else { b"" })
    }

    /// The bytes that base64 stands for. Other characters are skipped unless `strict_mode`.
    #[function]
    fn a2b_base64(
        vm: &Vm,
        data: Ascii,
        #[keyword]
        #[default(false)]
        strict_mode: bool,
    ) -> PyResult<ByteBuf> {
        or_raise(vm, base64::decode(&data.0.bytes(), strict_mode))
    }

    /// One uuencoded line.
    #[function]
    fn b2a_uu(
        vm: &Vm,
        data: Buffer,
        #[keyword]
        #[default(false)]
        backtick: bool,
    ) -> PyResult<ByteBuf> {
        or_raise(vm, uu::encode(&data.bytes(), backtick))
    }

    /// The bytes that one uuencoded line stands for.
    #[function]
    fn a2b_uu(vm: &Vm, data: Ascii) -> PyResult<ByteBuf> {
        or_raise(vm, uu::decode(&data.0.bytes()))
    }

    /// The data in the quoted-printable encoding.
    #[function]
    fn b2a_qp(
        #[named] data: Buffer,
        #[default(false)] quotetabs: bool,
        #[default(true)] istext: bool,
        #[default(false)] header: bool,
    ) -> ByteBuf {
        quoted_printable::Style { quotes_blanks: quotetabs, is_text: istext, is_header: header }
            .encode(&data.bytes())
    }

    /// The bytes that quoted-printable text stands for.
    #[function]
    fn a2b_qp(#[named] data: Ascii, #[default(false)] header: bool) -> ByteBuf {
        quoted_printable::decode(&data.0.bytes(), header)
    }

    /// The CRC-32 of the data, going on from `crc`.
    #[function(parameters = "data, crc=0, /")]
    fn crc32(vm: &Vm, data: Buffer, #[default(Checksum(0))] crc: Checksum) -> PyResult<u32> {
        crate::offload::checksum(vm, &data, crc.0, zlib_rs::crc32::crc32)
    }

    /// The CRC-CCITT of the data, going on from `crc`.
    #[function]
    fn crc_hqx(data: Buffer, crc: Checksum) -> u16 {
        const POLYNOMIAL: u16 = 0x1021;
        const BY_HIGH_BYTE: [u16; 256] = {
            let (mut table, mut step) = ([0; 256], 0);
            while step < 256 * 8 {
                let crc = if step % 8 == 0 { (step as u16 / 8) << 8 } else { table[step / 8] };
                table[step / 8] = (crc << 1) ^ ((crc >> 15) * POLYNOMIAL);
                step += 1;
            }
            table
        };
        let append =
            |crc: u16, byte: &u8| crc << 8 ^ BY_HIGH_BYTE[usize::from((crc >> 8) as u8 ^ byte)];
        data.bytes().iter().fold(crc.0 as u16, append)
    }
}
