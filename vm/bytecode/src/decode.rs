//! Reads `co_code` one instruction at a time.

use std::fmt;

use crate::{Opcode, Operand};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub opcode: Opcode,
    pub arg: u32,
    /// Where its `EXTENDED_ARG` prefixes begin, which is where jumps to it land.
    pub start: u32,
    /// Where the opcode itself is.
    pub offset: u32,
    /// Where the next instruction starts.
    pub end: u32,
    /// Where it may jump. `END_ASYNC_FOR` names an earlier offset but never goes there.
    pub target: Option<u32>,
}

/// A fault in bytecode or one of its tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed {
    pub offset: u32,
    pub fault: &'static str,
}

impl fmt::Display for Malformed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "malformed bytecode at offset {}: {}", 2 * u64::from(self.offset), self.fault)
    }
}

impl std::error::Error for Malformed {}

/// An iterator over instructions, which ends after the first fault.
#[derive(Clone)]
pub struct Instructions<'a> {
    code: &'a [u8],
    next: u32,
}

impl<'a> Instructions<'a> {
    pub fn new(code: &'a [u8]) -> Self {
        Instructions { code, next: 0 }
    }

    fn decode(&self) -> Result<Instruction, &'static str> {
        const CUT_SHORT: &str = "the code ends inside an instruction";
        let start = self.next;
        let (mut offset, mut arg) = (start, 0);
        let opcode = loop {
            let at = 2 * offset as usize;
            let unit = self.code.get(at..at + 2).ok_or(CUT_SHORT)?;
            arg = arg << 8 | u32::from(unit[1]);
            match Opcode::from_byte(unit[0]) {
                None | Some(Opcode::Cache) => return Err("unknown opcode"),
                Some(Opcode::ExtendedArg) if offset - start == 3 => {
                    return Err("more than three EXTENDED_ARG prefixes");
                }
                Some(Opcode::ExtendedArg) => offset += 1,
                Some(opcode) => break opcode,
            }
        };
        let end = offset + 1 + opcode.cache_entries();
        let length = self.code.len() / 2;
        if end as usize > length {
            return Err(CUT_SHORT);
        }
        let inside = |target: Option<u32>| {
            target.filter(|&target| (target as usize) < length).ok_or("jump out of the code")
        };
        let target = match opcode.operand() {
            _ if opcode == Opcode::EndAsyncFor => None,
            Operand::Forward => Some(inside(end.checked_add(arg))?),
            Operand::Backward => Some(inside(end.checked_sub(arg))?),
            _ => None,
        };
        Ok(Instruction { opcode, arg, start, offset, end, target })
    }
}

impl Iterator for Instructions<'_> {
    type Item = Result<Instruction, Malformed>;

    fn next(&mut self) -> Option<Self::Item> {
        if 2 * self.next as usize >= self.code.len() {
            return None;
        }
        let decoded = self.decode().map_err(|fault| Malformed { offset: self.next, fault });
        match decoded {
            Ok(instruction) => self.next = instruction.end,
            Err(_) => self.code = &[],
        }
        Some(decoded)
    }
}

/// Appends an instruction with its prefixes and empty caches.
pub fn encode_instruction(code: &mut Vec<u8>, opcode: Opcode, arg: u32) {
    for prefix in (1..=prefix_count(arg)).rev() {
        code.extend([Opcode::ExtendedArg as u8, (arg >> (8 * prefix)) as u8]);
    }
    code.extend([opcode as u8, arg as u8]);
    code.resize(code.len() + 2 * opcode.cache_entries() as usize, 0);
}

/// The code units that [`encode_instruction`] appends.
pub fn encoded_length(opcode: Opcode, arg: u32) -> u32 {
    prefix_count(arg) + 1 + opcode.cache_entries()
}

fn prefix_count(arg: u32) -> u32 {
    (arg | 1).ilog2() / 8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefixes_and_caches_belong_to_their_instruction() {
        let mut code = Vec::new();
        encode_instruction(&mut code, Opcode::LoadAttr, 0x1_0203);
        encode_instruction(&mut code, Opcode::JumpBackward, 14);
        let decoded: Vec<_> = Instructions::new(&code).map(Result::unwrap).collect();
        assert_eq!((decoded[0].arg, decoded[0].offset, decoded[0].end), (0x1_0203, 2, 12));
        assert_eq!(decoded[1].target, Some(0));
    }

    #[test]
    fn faults_are_named() {
        let fault = |code: &[u8]| Instructions::new(code).find_map(Result::err).unwrap().fault;
        assert_eq!(fault(&[200, 0]), "unknown opcode");
        assert_eq!(fault(&[Opcode::Call as u8, 0]), "the code ends inside an instruction");
        assert_eq!(fault(&[Opcode::JumpForward as u8, 9]), "jump out of the code");
    }
}
