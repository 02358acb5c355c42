//! The conversions themselves. Each goes on until its input ends or it meets a fault.

mod hz;
mod iso2022;
mod stateless;
mod steps;
mod table;
mod web;

use iso2022::Iso2022;
use stateless::{Extension, Stateless};
use table::Table;
use taipan_text::{Text, TextBuf};

/// What a codec remembers between characters, laid out as `getstate` shows it.
pub type State = [u8; 8];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// What is left may be the start of something longer.
    Incomplete,
    /// So many bytes, or one character when encoding.
    Illegal(usize),
}

/// How many bytes of the input were converted, and why no more were.
pub type Progress = (usize, Option<Fault>);

pub struct Codec {
    pub name: &'static str,
    /// The module that `encodings` finds it in.
    pub module: &'static str,
    scheme: Scheme,
}

enum Scheme {
    Stateless(Stateless),
    Hz,
    Iso2022(&'static Iso2022),
}

const fn stateless(
    module: &'static str,
    name: &'static str,
    table: &'static Table,
    extension: Extension,
) -> Codec {
    Codec { name, module, scheme: Scheme::Stateless(Stateless { table, extension }) }
}

const fn iso2022(name: &'static str, profile: &'static Iso2022) -> Codec {
    Codec { name, module: "_codecs_iso2022", scheme: Scheme::Iso2022(profile) }
}

pub static CODECS: &[Codec] = &[
    stateless("_codecs_cn", "gb2312", &table::GB2312, Extension::None),
    stateless("_codecs_cn", "gbk", &table::GBK, Extension::None),
    stateless("_codecs_cn", "gb18030", &table::GB18030, Extension::FourBytes),
    Codec { name: "hz", module: "_codecs_cn", scheme: Scheme::Hz },
    stateless("_codecs_tw", "big5", &table::BIG5, Extension::None),
    stateless("_codecs_tw", "cp950", &table::CP950, Extension::None),
    stateless("_codecs_hk", "big5hkscs", &table::BIG5HKSCS, Extension::None),
    stateless("_codecs_kr", "euc_kr", &table::EUC_KR, Extension::SpelledSyllables),
    stateless("_codecs_kr", "cp949", &table::CP949, Extension::None),
    stateless("_codecs_kr", "johab", &table::JOHAB, Extension::None),
    stateless("_codecs_jp", "cp932", &table::CP932, Extension::None),
    stateless("_codecs_jp", "shift_jis", &table::SHIFT_JIS, Extension::None),
    stateless("_codecs_jp", "shift_jis_2004", &table::SHIFT_JIS_2004, Extension::None),
    stateless("_codecs_jp", "shift_jisx0213", &table::SHIFT_JISX0213, Extension::None),
    stateless("_codecs_jp", "euc_jp", &table::EUC_JP, Extension::ThreeBytes),
    stateless("_codecs_jp", "euc_jis_2004", &table::EUC_JIS_2004, Extension::ThreeBytes),
    stateless("_codecs_jp", "euc_jisx0213", &table::EUC_JISX0213, Extension::ThreeBytes),
    iso2022("iso2022_kr", &iso2022::KR),
    iso2022("iso2022_jp", &iso2022::JP),
    iso2022("iso2022_jp_1", &iso2022::JP_1),
    iso2022("iso2022_jp_2", &iso2022::JP_2),
    iso2022("iso2022_jp_2004", &iso2022::JP_2004),
    iso2022("iso2022_jp_3", &iso2022::JP_3),
    iso2022("iso2022_jp_ext", &iso2022::JP_EXT),
];

impl Codec {
    pub fn encoder_state(&self) -> State {
        if let Scheme::Iso2022(_) = self.scheme { iso2022::ENCODER_STATE } else { State::default() }
    }

    pub fn decoder_state(&self) -> State {
        if let Scheme::Iso2022(_) = self.scheme { iso2022::DECODER_STATE } else { State::default() }
    }

    /// Unless `is_final`, a last character that a combining mark could join is incomplete.
    pub fn encode(
        &self,
        state: &mut State,
        text: &Text,
        is_final: bool,
        out: &mut Vec<u8>,
    ) -> Progress {
        match &self.scheme {
            Scheme::Stateless(codec) => codec.encode(text, is_final, out),
            Scheme::Hz => hz::encode(state, text, out),
            Scheme::Iso2022(profile) => profile.encode(state, text, is_final, out),
        }
    }

    pub fn decode(&self, state: &mut State, bytes: &[u8], out: &mut TextBuf) -> Progress {
        match &self.scheme {
            Scheme::Stateless(codec) => codec.decode(bytes, out),
            Scheme::Hz => hz::decode(state, bytes, out),
            Scheme::Iso2022(profile) => profile.decode(state, bytes, out),
        }
    }

    /// Resets a state, and writes what tells a decoder to do the same.
    pub fn return_to_ascii(&self, state: &mut State, out: &mut Vec<u8>) {
        steps::write_alone(out, |out| match self.scheme {
            Scheme::Stateless(_) => {}
            Scheme::Hz => hz::return_to_ascii(state, out),
            Scheme::Iso2022(_) => iso2022::return_to_ascii(state, out),
        });
    }
}
