use super::*;
use crate::{Text, TextBuf};

/// The field, or the error's message. The buffer starts non-empty, as it does in an f-string.
fn run(spec: &str, write: impl Fn(&mut TextBuf, &Spec) -> Result<(), FormatError>) -> String {
    let mut out = TextBuf::from("é0");
    match Spec::parse(Text::new(spec)).and_then(|spec| write(&mut out, &spec)) {
        Ok(()) => out.to_string().strip_prefix("é0").unwrap().to_owned(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn ints() {
    for (value, spec, expected) in [
        (0, "", "0"),
        (-9223372036854775808, ",", "-9,223,372,036,854,775,808"),
        (1234, "08,", "0,001,234"),
        (1234, "09,", "0,001,234"),
        (-1234, "010_", "-0_001_234"),
        (255, "#012_X", "0X0_0000_00FF"),
        (5, "é^+6b", "é+101é"),
        (8, "#o", "0o10"),
        (-5, "*=6", "-****5"),
        (5, "<04", "5000"),
        (955, "3c", "  λ"),
        (5, ".1f", "5.0"),
        (5, ".1", "Precision not allowed in integer format specifier"),
        (5, ",x", "Cannot specify ',' with 'x'."),
        (5, ",_", "Cannot specify both ',' and '_'."),
        (5, "q", "Unknown format code 'q'"),
        (5, "dd", "Invalid format specifier 'dd'"),
        (-1, "c", "%c arg not in range(0x110000)"),
    ] {
        assert_eq!(run(spec, |out, spec| int(out, value, spec)), expected, "{spec}");
    }
}

#[test]
fn floats() {
    for (value, spec, expected) in [
        (0.0, "", "0.0"),
        (1e16, "#", "1.e+16"),
        (1e-05, "", "1e-05"),
        (0.5, ".0f", "0"),
        (1.5, "#.0f", "2."),
        (2.675, ".2f", "2.67"),
        (0.125, ".2f", "0.12"),
        (1e22, ",.1f", "10,000,000,000,000,000,000,000.0"),
        (0.1, ".25f", "0.1000000000000000055511151"),
        (-0.001, "z.1f", "0.0"),
        (-0.0, "+z.1e", "+0.0e+00"),
        (123456.789, "015,.4_f", "0,123,456.789_0"),
        (123.0, ".3", "1.23e+02"),
        (12.0, ".3", "12.0"),
        (0.0001234, "g", "0.0001234"),
        (1e100, "#G", "1.00000E+100"),
        (5e-324, ".2e", "4.94e-324"),
        (0.256, ".1%", "25.6%"),
        (f64::NEG_INFINITY, "08,F", "-0000INF"),
        (100000.0, "g", "100000"),
        (0.0, "e", "0.000000e+00"),
        (1.0, ".", "Format specifier missing precision"),
    ] {
        assert_eq!(run(spec, |out, spec| float(out, value, spec)), expected, "{spec}");
    }
}

#[test]
fn complex_numbers() {
    for (value, spec, expected) in [
        ((0.0, 1.0), "", "1j"),
        ((1.0, -2.5), ">12", "    (1-2.5j)"),
        ((1.0, 1.0), ".1f", "1.0+1.0j"),
        ((0.0, 1.0), "05", "Zero padding is not allowed in complex format specifier"),
    ] {
        assert_eq!(run(spec, |out, spec| complex(out, value.0, value.1, spec)), expected, "{spec}");
    }
}

#[test]
fn strings() {
    for (value, spec, expected) in [
        ("héllo", "*^8.3", "**hél***"),
        ("a", "03", "a00"),
        ("a", "+", "Sign not allowed in string format specifier"),
        ("a", ",", "Cannot specify ',' with 's'."),
    ] {
        assert_eq!(run(spec, |out, spec| text(out, Text::new(value), spec)), expected, "{spec}");
    }
}

#[test]
fn float_reprs() {
    for (value, expected) in [
        (0.0001, "0.0001"),
        (9.9e-05, "9.9e-05"),
        (9999999999999998.0, "9999999999999998.0"),
        (1e16, "1e+16"),
        (1000000000000000.0, "1000000000000000.0"),
        (-0.0, "-0.0"),
        (1.5e300, "1.5e+300"),
        (0.1, "0.1"),
    ] {
        let mut out = TextBuf::new();
        float_repr(&mut out, value);
        assert_eq!(out.to_string(), expected);
    }
}

#[test]
fn text_repr_picks_quotes_and_escapes_what_is_unprintable() {
    let mut value = TextBuf::from("it's é\n\u{a0}");
    value.push(0xd800);
    let mut out = TextBuf::new();
    text_repr(&mut out, &value);
    assert_eq!(out.to_string(), r#""it's é\n\xa0\ud800""#);
}
