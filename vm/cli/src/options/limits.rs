//! The values of `--max-time` and `--max-memory`.

use std::ffi::OsStr;
use std::time::Duration;

pub fn time(word: &OsStr) -> Result<Duration, String> {
    let seconds = word.to_str().and_then(|word| word.parse().ok()).filter(|&it: &f64| it > 0.0);
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or_else(|| {
        format!("--max-time needs a number of seconds above zero, such as 0.5, not {word:?}")
    })
}

pub fn size(word: &OsStr) -> Result<usize, String> {
    word.to_str().and_then(bytes).ok_or_else(|| {
        format!("--max-memory needs a size above zero, such as 256M or 1.5G, not {word:?}")
    })
}

/// `K`, `KB` and `KiB` all stand for 1024 bytes.
fn bytes(word: &str) -> Option<usize> {
    let number = word.trim_end_matches(char::is_alphabetic);
    let power = match word[number.len()..].to_ascii_lowercase().as_bytes() {
        [] | b"b" => 0,
        [prefix] | [prefix, b'b'] | [prefix, b'i', b'b'] => {
            b"kmgt".iter().position(|known| known == prefix)? + 1
        }
        _ => return None,
    };
    let bytes = number.trim().parse::<f64>().ok()? * 1024f64.powi(power as i32);
    (bytes >= 1.0).then_some(bytes as usize)
}
