//! Reads the JSON formats, each of which has a version.

use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

/// `what` names the format in a complaint. `is_sound` checks what the types cannot.
pub fn read<T: DeserializeOwned>(
    path: &Path,
    what: &str,
    expected: u32,
    is_sound: impl Fn(&T) -> bool,
) -> Result<T, String> {
    let name = path.display();
    let text = fs::read_to_string(path).map_err(|error| format!("can't read {name}: {error}"))?;
    let text = text.trim_start_matches('\u{feff}');
    let malformed = |error: serde_json::Error| format!("{name} is not {what}: {error}");
    let Versioned { version } = serde_json::from_str(text).map_err(malformed)?;
    if version != expected {
        return Err(format!(
            "{name} has format version {version}, and this Taipan reads {expected}"
        ));
    }
    let value = serde_json::from_str(text).map_err(malformed)?;
    let unsound = || format!("{name} is not {what}: its parts do not fit one another");
    Some(value).filter(is_sound).ok_or_else(unsound)
}
