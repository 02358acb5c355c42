//! Prints the tables of `encoding_rs`, for `scripts/cjk_tables.py` to find the differences from.

#[path = "../src/convert/web.rs"]
mod web;

fn main() {
    for encoding in web::ENCODINGS {
        for code in 0..=u16::MAX {
            if let Some(character) = web::character(encoding, code) {
                println!("{} {code:X} {:X}", encoding.name(), u32::from(character));
            }
        }
    }
}
