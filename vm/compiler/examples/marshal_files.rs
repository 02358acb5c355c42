//! Compiles each file named on standard input, for `scripts/compare_bytecode.py`.
//!
//! Each result is a four-byte length and then marshalled code, or `!` and an error's fields.

use std::io::{self, Write};

use taipan_bytecode::marshal;
use taipan_compiler::source::{self, Decoded};
use taipan_compiler::{CompileError, Mode, Options};
use taipan_text::Text;

fn compile(path: &str, bytes: &[u8]) -> Result<Vec<u8>, Box<CompileError>> {
    let Decoded::Text(text) = source::decode(bytes, path)? else { return Ok(Vec::new()) };
    let options = Options::new(Text::new(path), Mode::Exec);
    Ok(marshal::write_code(&taipan_compiler::compile(&text, &options, &mut Vec::new())?))
}

fn main() -> io::Result<()> {
    let mut out = io::stdout().lock();
    for path in io::stdin().lines() {
        let path = path?;
        let result = compile(&path, &std::fs::read(&path)?).unwrap_or_else(|error| {
            let CompileError { kind, message, line, offset, end_line, end_offset, .. } = *error;
            format!("!{kind:?} {line}:{offset}-{end_line}:{end_offset} {message}").into_bytes()
        });
        out.write_all(&(result.len() as u32).to_le_bytes())?;
        out.write_all(&result)?;
    }
    out.flush()
}
