//! HZ (RFC 1843): ASCII, with GB 2312 in seven bits between `~{` and `~}`.

use taipan_text::{Text, TextBuf};

use super::steps::{Output, decode_in_steps, encode_in_steps, first_point};
use super::table::GB2312;
use super::{Fault, Progress, State};

/// The byte of the state that is not zero between the brackets.
const IS_CHINESE: usize = 0;

#[inline(always)]
pub fn return_to_ascii(state: &mut State, out: &mut Output<'_>) {
    if std::mem::take(&mut state[IS_CHINESE]) != 0 {
        out.write(*b"~}");
    }
}

pub fn encode(state: &mut State, text: &Text, out: &mut Vec<u8>) -> Progress {
    let table = GB2312.encoding();
    encode_in_steps(
        text,
        out,
        #[inline(always)]
        |rest, out| {
            if rest[0].is_ascii() {
                return_to_ascii(state, out);
                if rest[0] == b'~' {
                    out.write(*b"~~");
                }
                return Ok(out.copy_ascii(rest, b"~").max(1));
            }
            let code_of =
                |point| Some(table.get_unpaired(point) & 0x7f7f).filter(|code| *code != 0);
            if state[IS_CHINESE] != 0
                && let len @ 1.. = out.encode_usual(rest, code_of)
            {
                return Ok(len);
            }
            let (point, len) = first_point(rest);
            let code = table.get(point).ok_or(Fault::Illegal(1))?;
            if state[IS_CHINESE] == 0 {
                state[IS_CHINESE] = 1;
                out.write(*b"~{");
            }
            out.write((code & 0x7f7f).to_be_bytes());
            Ok(len)
        },
    )
}

pub fn decode(state: &mut State, bytes: &[u8], out: &mut TextBuf) -> Progress {
    let table = GB2312.decoding();
    decode_in_steps(
        bytes,
        out,
        #[inline(always)]
        |rest, out| {
            match (state[IS_CHINESE] != 0, rest) {
                (true, &[lead @ 0..b'~', trail @ 0..0x80, ..])
                    if out.write_entry(table.get(u16::from_be_bytes([lead, trail]) | 0x8080)) => {}
                (_, [b'~']) | (true, [0..0x80]) => return Err(Fault::Incomplete),
                (false, [b'~', b'~', ..]) => out.write(*b"~"),
                (false, [b'~', b'\n', ..]) => {}
                (false, [b'~', b'{', ..]) => state[IS_CHINESE] = 1,
                (true, [b'~', b'}', ..]) => state[IS_CHINESE] = 0,
                (false, [0..b'~' | 0x7f, ..]) => return Ok(out.copy_ascii(rest, b"~")),
                _ => return Err(Fault::Illegal(1)),
            }
            Ok(2)
        },
    )
}
