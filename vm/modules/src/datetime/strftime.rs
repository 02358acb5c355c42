//! The directives of `strftime` that the C library does not know, or pads differently.

use taipan_object::prelude::*;
use taipan_text::search;

use super::time::Time;

/// The numbers from the year to the second, if the time tuple has none that is out of range.
fn ordinary_numbers(fields: &Value) -> Option<[i64; 6]> {
    let fields = fields.downcast::<Tuple>().filter(|fields| fields.len() == 9)?;
    let mut numbers = [0; 6];
    for (at, range) in [1..=9999, 1..=12, 1..=31, 0..=23, 0..=59, 0..=59].into_iter().enumerate() {
        numbers[at] = fields[at].as_small_int().filter(|number| range.contains(number))?;
    }
    Some(numbers)
}

fn is_in_directive(pattern: &Text) -> bool {
    let is_modifier = |byte: &&u8| byte.is_ascii_digit() || b"_-^#+:EO".contains(byte);
    pattern.as_bytes().iter().rev().take(32).find(|byte| !is_modifier(byte)) == Some(&b'%')
}

/// Returns false unless the directive is one number, which no locale writes in another way.
fn push_numeric(
    out: &mut TextBuf,
    letter: u8,
    [year, month, day, hour, minute, second]: [i64; 6],
) -> bool {
    let mut push_pair =
        |number: i64| out.bytes_mut().extend([number / 10, number % 10].map(|it| b'0' + it as u8));
    match letter {
        b'Y' => [year / 100, year % 100].into_iter().for_each(push_pair),
        b'y' => push_pair(year % 100),
        b'm' => push_pair(month),
        b'd' => push_pair(day),
        b'H' => push_pair(hour),
        b'M' => push_pair(minute),
        b'S' => push_pair(second),
        _ => return false,
    }
    true
}

/// `fields` is a time tuple, and `moment` is what the zone is asked about.
pub(super) fn format(
    vm: &Vm,
    pattern: &Str,
    fields: &Value,
    time: &Time,
    moment: &Value,
) -> PyResult {
    let expand = |pattern: &Text| {
        vm.call(&vm.import_from("time", "strftime")?, &[vm.value(pattern)?, fields.clone()])
    };
    let numbers = ordinary_numbers(fields);
    let padded = |directive: &str, width: usize| -> PyResult<TextBuf> {
        Ok(format!("{:0>width$}", vm.str(&expand(Text::new(directive))?)?.to_string()).into())
    };
    let (mut out, mut rest) = (TextBuf::with_capacity(pattern.byte_len()), pattern.text());
    while let Some(at) = search::find(rest.as_bytes(), b"%") {
        out.push_text(&rest[..at]);
        // After an unfinished directive, such as `%-`, digits would be taken for its width.
        let letter = rest.as_bytes().get(at + 1).filter(|_| !is_in_directive(&out));
        if numbers
            .zip(letter)
            .is_some_and(|(numbers, letter)| push_numeric(&mut out, *letter, numbers))
        {
            rest = &rest[at + 2..];
            continue;
        }
        let (replacement, len): (TextBuf, _) = match rest.as_bytes()[at + 1..] {
            [b'z', ..] => (time.zone.offset_text(vm, moment)?.replace(':', "").into(), 2),
            [b':', b'z', ..] => (time.zone.offset_text(vm, moment)?.into(), 3),
            [b'Z', ..] => {
                let name = time.zone.name(vm, moment)?.unwrap_or_else(|| vm.empty_str().to_ref());
                let doubled = name.code_points().flat_map(|point| {
                    std::iter::repeat_n(point, 1 + usize::from(point == '%'.into()))
                });
                (doubled.collect(), 2)
            }
            [b'f', ..] => (format!("{:06}", time.clock.fields()[3]).into(), 2),
            [b'Y', ..] => (padded("%Y", 4)?, 2),
            [b'G', ..] => (padded("%G", 4)?, 2),
            [b'C', ..] => (padded("%C", 2)?, 2),
            [b'F', ..] => (padded("%F", 10)?, 2),
            [b'%', ..] => ("%%".into(), 2),
            _ => ("%".into(), 1),
        };
        out.push_text(&replacement);
        rest = &rest[at + len..];
    }
    out.push_text(rest);
    let is_done = numbers.is_some() && search::find(out.as_bytes(), b"%").is_none();
    if is_done { vm.value(out) } else { expand(&out) }
}
