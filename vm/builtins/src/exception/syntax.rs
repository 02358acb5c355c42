//! `SyntaxError`.

use taipan_object::prelude::*;

use super::{initialize, known_field};

const MESSAGE: usize = 0;
const FILENAME: usize = 1;
const LINE: usize = 2;
/// Where the items of the second argument go. They skip `print_file_and_line`.
const DETAILS: [usize; 7] = [FILENAME, LINE, 3, 4, 5, 6, 8];

#[natives("SyntaxError")]
pub(super) mod methods {
    #[method]
    fn __init__(vm: &Vm, exception: &Exception, args: Args<'_>) -> PyResult<()> {
        initialize(vm, exception, args)?;
        let object = exception.to_value();
        if let Some(message) = args.values().first() {
            object.set_field(MESSAGE, Some(message.clone()));
        }
        let [_, details] = args.values() else { return Ok(()) };
        let details = vm.to_tuple(details)?;
        let complaint = match details.len() {
            given @ ..=3 => format!("function takes at least 4 arguments ({given} given)"),
            given @ 8.. => format!("function takes at most 7 arguments ({given} given)"),
            5 => "end_offset must be provided when end_lineno is provided".to_owned(),
            4 | 6 | 7 => {
                for (position, field) in DETAILS.into_iter().enumerate() {
                    object.set_field(field, details.get(position).cloned());
                }
                return Ok(());
            }
        };
        Err(vm.type_error(complaint))
    }

    #[method]
    fn __str__(vm: &Vm, exception: &Exception) -> PyResult<TextBuf> {
        let path = known_field(exception, FILENAME);
        let file = path.as_ref().and_then(Value::as_str).map(|path| {
            let start = path.as_bytes().iter().rposition(|byte| *byte == b'/');
            &path.text()[start.map_or(0, |slash| slash + 1)..]
        });
        let line = known_field(exception, LINE).filter(|line| line.is_exactly(Builtin::Int));
        let line = line.map(|line| line.as_int().and_then(Int::small).unwrap_or(-1));
        let mut out =
            vm.str(&known_field(exception, MESSAGE).unwrap_or_default())?.text().to_owned();
        out.push_formatted(&match (file, line) {
            (Some(file), Some(line)) => format!(" ({file}, line {line})"),
            (Some(file), None) => format!(" ({file})"),
            (None, Some(line)) => format!(" (line {line})"),
            (None, None) => String::new(),
        });
        Ok(out)
    }
}
