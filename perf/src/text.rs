//! Numbers and users' text, as reports show them.

/// Three significant digits.
fn rounded(value: f64) -> String {
    let decimals = [99.95, 9.995].iter().position(|&least| value.abs() >= least).unwrap_or(2);
    format!("{value:.decimals$}")
}

pub fn count(count: u64) -> String {
    let units = [(1e12, 'T'), (1e9, 'G'), (1e6, 'M'), (1e3, 'k')];
    match units.into_iter().find(|&(size, _)| count as f64 >= 0.9995 * size) {
        Some((size, unit)) => format!("{}{unit}", rounded(count as f64 / size)),
        None => count.to_string(),
    }
}

pub fn duration(seconds: f64) -> String {
    match seconds.abs() {
        0.9995.. => format!("{} s", rounded(seconds)),
        _ => format!("{} ms", rounded(seconds * 1e3)),
    }
}

pub fn size(bytes: u64) -> String {
    let mebibytes = bytes as f64 / f64::from(1 << 20);
    match mebibytes {
        ..1.0 => format!("{} KiB", rounded(mebibytes * 1024.0)),
        ..10_000.0 => format!("{} MiB", rounded(mebibytes)),
        _ => format!("{} GiB", rounded(mebibytes / 1024.0)),
    }
}

pub fn percent(part: f64, whole: f64) -> String {
    format!("{:.1}%", if whole > 0.0 { 100.0 * part / whole } else { 0.0 })
}

/// On one line, with nothing that a terminal would obey or that XML forbids.
pub fn printable(text: &str) -> String {
    let replace = |character: char| match character {
        '\n' | '\r' | '\t' => ' ',
        '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER,
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    text.chars().map(replace).collect()
}

/// Printable, and cut to at most `width` characters.
pub fn clipped(text: &str, width: usize) -> String {
    let text = printable(text);
    if text.chars().count() <= width {
        return text;
    }
    text.chars().take(width.saturating_sub(1)).chain(['…']).collect()
}

/// With its folder, if only that tells it from others.
pub fn file_name(path: &str) -> &str {
    let folders = usize::from(path.ends_with("/__init__.py"));
    path.rmatch_indices('/').nth(folders).map_or(path, |(slash, _)| &path[slash + 1..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits_across_the_edges_of_units() {
        let counts = [0, 999, 1000, 99_960, 999_700, 1_234_567_890].map(count);
        assert_eq!(counts, ["0", "999", "1.00k", "100k", "1.00M", "1.23G"]);
        assert_eq!([0.0123, 0.9999, -2.5].map(duration), ["12.3 ms", "1.00 s", "-2.50 s"]);
    }

    #[test]
    fn text_cannot_steer_a_terminal() {
        assert_eq!(clipped("é\x1b[2J\nlong", 8), "é\u{fffd}[2J l…");
    }
}
