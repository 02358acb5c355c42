//! A profile as one web page that needs nothing else.
//!
//! The profile goes in as JSON, compressed and in base64, so no text of the user's is ever markup.
//! The scripts put that text into the document only as text nodes.

use std::io::{self, BufWriter, Write};

use base64::prelude::BASE64_STANDARD;
use base64::write::EncoderWriter;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::profile::Profile;

const HEAD: &str = concat!(
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n",
    "<meta name=\"viewport\" content=\"width=device-width\">\n",
    "<meta http-equiv=\"Content-Security-Policy\" ",
    "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n",
    "<title>Taipan profile</title>\n<style>\n",
    include_str!("style.css"),
    include_str!("views.css"),
    "</style>\n<body>\n<noscript>This page needs JavaScript.</noscript>\n",
);

const SCRIPT: &str = concat!(
    include_str!("common.js"),
    include_str!("route.js"),
    include_str!("terms.js"),
    include_str!("table.js"),
    include_str!("lists.js"),
    include_str!("counts.js"),
    include_str!("overview.js"),
    include_str!("listing.js"),
    include_str!("source.js"),
    include_str!("flame.js"),
    include_str!("main.js"),
);

pub fn write_page(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    write!(out, "{HEAD}<script type=\"application/gzip\" id=\"profile\">")?;
    let encoder = EncoderWriter::new(out, &BASE64_STANDARD);
    let mut json = BufWriter::new(GzEncoder::new(encoder, Compression::new(3)));
    serde_json::to_writer(&mut json, profile)?;
    let out = json.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?.finish()?;
    writeln!(out, "</script>\n<script type=\"module\">\n{SCRIPT}</script>")
}
