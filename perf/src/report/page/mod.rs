//! A profile as one web page that needs nothing else.
//!
//! The profile goes in as JSON, and the scripts put its text into the document only as text nodes.

use std::io::{self, Write};

use crate::profile::Profile;

const HEAD: &str = concat!(
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n",
    "<meta name=\"viewport\" content=\"width=device-width\">\n",
    "<meta http-equiv=\"Content-Security-Policy\" ",
    "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n",
    "<title>Taipan profile</title>\n<style>\n",
    include_str!("style.css"),
    "</style>\n<body>\n<noscript>This page needs JavaScript.</noscript>\n",
);

const SCRIPT: &str = concat!(
    include_str!("common.js"),
    include_str!("tables.js"),
    include_str!("source.js"),
    include_str!("flame.js"),
    include_str!("main.js"),
);

pub fn write_page(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    // With no `<` in it, nothing can end the element early.
    let data = serde_json::to_string(profile)?.replace('<', "\\u003c");
    writeln!(out, "{HEAD}<script type=\"application/json\" id=\"profile\">{data}</script>")?;
    writeln!(out, "<script type=\"module\">\n{SCRIPT}</script>")
}
