//! Reports the first fault that the parser found.

use ruff_python_ast::Mod;
use ruff_python_parser::Parsed;

use crate::source::LineIndex;
use crate::{CompileError, Options};

pub(super) fn check(
    parsed: &Parsed<Mod>,
    lines: &LineIndex<'_>,
    _: &Options<'_>,
) -> Result<(), Box<CompileError>> {
    let faults = parsed.errors().iter().map(|error| (error.location, error.error.to_string()));
    let too_new = parsed
        .unsupported_syntax_errors()
        .iter()
        .map(|error| (error.range, "invalid syntax".to_owned()));
    match faults.chain(too_new).next() {
        Some((range, message)) => {
            Err(lines.error(range.start().into(), range.end().into(), message))
        }
        None => Ok(()),
    }
}
