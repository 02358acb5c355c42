//! Reads the JSON formats, each of which has a version.

use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

pub struct Document<'a> {
    path: &'a Path,
    /// Names the format in a complaint.
    what: &'a str,
    text: String,
    pub version: u32,
}

impl<'a> Document<'a> {
    pub fn read(path: &'a Path, what: &'a str, newest: u32) -> Result<Document<'a>, String> {
        let name = path.display();
        let text =
            fs::read_to_string(path).map_err(|error| format!("can't read {name}: {error}"))?;
        let document = Document { path, what, text, version: 0 };
        let Versioned { version } = document.parse()?;
        if !(1..=newest).contains(&version) {
            return Err(format!(
                "{name} has format version {version}, and this Taipan reads up to {newest}"
            ));
        }
        Ok(Document { version, ..document })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, String> {
        serde_json::from_str(self.text.trim_start_matches('\u{feff}'))
            .map_err(|error| format!("{} is not {}: {error}", self.path.display(), self.what))
    }

    /// For what the types cannot check.
    pub fn require(&self, is_sound: bool) -> Result<(), String> {
        let (name, what) = (self.path.display(), self.what);
        is_sound
            .then_some(())
            .ok_or(format!("{name} is not {what}: its parts do not fit one another"))
    }
}
