//! ASCII, Latin-1 and the UTFs. Each function returns its output and how much input it read.

use taipan_builtins::buffer::Buffer;
use taipan_builtins::codec::{self, Marked};
use taipan_object::prelude::*;
use taipan_text::codec::Codec::{self, Ascii, Latin1, Utf7, Utf8, Utf16, Utf32};
use taipan_text::codec::Endian::{Big, Little};

use super::Errors;

pub(super) fn encode(
    vm: &Vm,
    codec: Codec,
    text: &Str,
    errors: Errors<'_>,
) -> PyResult<(ByteBuf, usize)> {
    Ok((codec::encode_with(vm, &codec, codec.name(), text, errors.0)?, text.len()))
}

macro_rules! plain_codecs {
    ($($encode:ident $decode:ident: $codec:expr;)*) => {
        #[natives("_codecs")]
        pub(super) mod plain {
            $(
                #[function]
                fn $encode(
                    vm: &Vm,
                    str: &Str,
                    #[default(Errors::NONE)] errors: Errors<'_>,
                ) -> PyResult<(ByteBuf, usize)> {
                    encode(vm, $codec, str, errors)
                }

                #[function]
                fn $decode(
                    vm: &Vm,
                    data: Buffer,
                    #[default(Errors::NONE)] errors: Errors<'_>,
                    #[default(false)] final_: bool,
                ) -> PyResult<(Ref<Str>, usize)> {
                    codec::decode_text(vm, $codec, &data.bytes(), errors.0, final_)
                }
            )*
        }
    };
}

plain_codecs! {
    ascii_encode ascii_decode: Ascii;
    latin_1_encode latin_1_decode: Latin1;
    utf_7_encode utf_7_decode: Utf7;
    utf_8_encode utf_8_decode: Utf8;
    utf_16_le_encode utf_16_le_decode: Utf16(Little);
    utf_16_be_encode utf_16_be_decode: Utf16(Big);
    utf_32_le_encode utf_32_le_decode: Utf32(Little);
    utf_32_be_encode utf_32_be_decode: Utf32(Big);
}

macro_rules! marked_codecs {
    ($($encode:ident $decode:ident $decode_with_order:ident: $family:expr;)*) => {
        #[natives("_codecs")]
        pub(super) mod marked {
            $(
                #[function]
                fn $encode(
                    vm: &Vm,
                    str: &Str,
                    #[default(Errors::NONE)] errors: Errors<'_>,
                    #[default(0)] byteorder: i32,
                ) -> PyResult<(ByteBuf, usize)> {
                    Ok((Marked($family).encode(vm, str, errors.0, byteorder)?, str.len()))
                }

                #[function]
                fn $decode(
                    vm: &Vm,
                    data: Buffer,
                    #[default(Errors::NONE)] errors: Errors<'_>,
                    #[default(false)] final_: bool,
                ) -> PyResult<(Ref<Str>, usize)> {
                    Marked($family).decode(vm, &data.bytes(), errors.0, 0, final_).map(|(text, read, _)| (text, read))
                }

                #[function]
                fn $decode_with_order(
                    vm: &Vm,
                    data: Buffer,
                    #[default(Errors::NONE)] errors: Errors<'_>,
                    #[default(0)] byteorder: i32,
                    #[default(false)] final_: bool,
                ) -> PyResult<(Ref<Str>, usize, i32)> {
                    Marked($family).decode(vm, &data.bytes(), errors.0, byteorder, final_)
                }
            )*
        }
    };
}

marked_codecs! {
    utf_16_encode utf_16_decode utf_16_ex_decode: Utf16;
    utf_32_encode utf_32_decode utf_32_ex_decode: Utf32;
}
