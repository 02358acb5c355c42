//! Formats exceptions without importing anything.

use taipan_interpreter::Traceback;
use taipan_object::prelude::*;

use crate::syntax;

/// A line that recursion repeats is shown this many times.
const REPEATS_SHOWN: usize = 3;

/// The exception, after those that led to it.
pub fn chain(vm: &Vm, exception: &Value) -> String {
    let mut links = vec![(exception.clone(), "")];
    while let Some(link) = links.last().and_then(|(last, _)| predecessor(last.downcast()?)) {
        if links.iter().any(|(seen, _)| seen.is(&link.0)) {
            break;
        }
        links.push(link);
    }
    links.iter().rev().map(|(exception, connection)| single(vm, exception) + connection).collect()
}

fn predecessor(exception: &Exception) -> Option<(Value, &'static str)> {
    if let Some(cause) = exception.cause.get() {
        return Some((
            cause.into(),
            "\nThe above exception was the direct cause of the following exception:\n\n",
        ));
    }
    let context = exception.context.get().filter(|_| !exception.suppress_context.get())?;
    Some((
        context.into(),
        "\nDuring handling of the above exception, another exception occurred:\n\n",
    ))
}

pub fn single(vm: &Vm, exception: &Value) -> String {
    let mut out =
        exception.downcast().map(|exception| traceback(vm, exception)).unwrap_or_default();
    let mut subject = exception.clone();
    if vm.is_a(exception, Builtin::SyntaxError)
        && let Some(place) = syntax_error_place(exception)
    {
        out += &place;
        subject = exception.field(0).unwrap_or_default();
    }
    let message = vm.str(&subject).map_or_else(
        |raised| {
            vm.catch(raised);
            "<exception str() failed>".into()
        },
        |text| text.to_string(),
    );
    let separator = if message.is_empty() { "" } else { ": " };
    format!("{out}{}{separator}{message}\n", vm.full_class_name(&vm.class_of(exception)))
}

pub fn traceback(vm: &Vm, exception: &Exception) -> String {
    let mut places = Vec::new();
    let mut next = exception.traceback.get();
    while let Some(entry) = next.as_ref().and_then(Value::payload::<Traceback>) {
        places.push((entry.code(), entry.location().line));
        next = entry.next().map(Value::from);
    }
    let mut out =
        String::from(if places.is_empty() { "" } else { "Traceback (most recent call last):\n" });
    for run in places.chunk_by(|left, right| left.0.is(&right.0) && left.1 == right.1) {
        let (code, line) = &run[0];
        let mut entry = format!("  File \"{}\", line {line}, in {}\n", code.filename(), code.name);
        if let Some(text) = syntax::line_of_file(vm, code.filename().text(), *line) {
            entry += &format!("    {}\n", text.trim());
        }
        out += &entry.repeat(run.len().min(REPEATS_SHOWN));
        if let more @ 1.. = run.len().saturating_sub(REPEATS_SHOWN) {
            out += &format!(
                "  [Previous line repeated {more} more time{}]\n",
                if more > 1 { "s" } else { "" }
            );
        }
    }
    out
}

fn syntax_error_place(error: &Value) -> Option<String> {
    let [filename, line, offset, text] =
        [1, 2, 3, 4].map(|index| error.field(index).unwrap_or_default());
    let mut out = format!("  File \"{}\", line {}\n", filename.as_str()?, line.as_small_int()?);
    if let Some(text) = text.as_str().map(Str::to_string) {
        let indent = text.len() - text.trim_start().len();
        out += &format!("    {}\n", text.trim());
        if let Some(column) = offset
            .as_small_int()
            .and_then(|offset| usize::try_from(offset).ok()?.checked_sub(indent + 1))
        {
            out += &format!("    {}^\n", " ".repeat(column.min(text.len())));
        }
    }
    Some(out)
}
