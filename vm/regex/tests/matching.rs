//! The engine's own interface. Pattern semantics are tested from Python, against CPython's answers.

use taipan_regex::{Interrupted, InvalidProgram, Mode, Query, Regex, Scratch, Subject};
use taipan_text::Text;

/// `(\w+)é?-(\d{2,})`
const WORD_AND_NUMBER: &[u32] = &[
    14, 4, 0, 4, 4294967295, 17, 0, 24, 9, 1, 4294967295, 13, 4, 8, 14, 0, 1, 17, 1, 24, 6, 0, 1,
    16, 233, 1, 16, 45, 17, 2, 24, 9, 2, 4294967295, 13, 4, 8, 10, 0, 1, 17, 3, 1,
];

/// `(a*)*b`
const EXPONENTIAL: &[u32] = &[
    14, 4, 0, 1, 4294967295, 23, 14, 0, 4294967295, 17, 0, 24, 6, 0, 4294967295, 16, 97, 1, 17, 1,
    18, 16, 98, 1,
];

fn search(subject: Subject) -> Query {
    Query { subject, start: 0, mode: Mode::Search, must_advance: false }
}

#[test]
fn groups_are_byte_ranges() {
    let (regex, mut scratch) = (Regex::new(WORD_AND_NUMBER, 2).unwrap(), Scratch::default());
    let query = search(Subject::Text(Text::new("a-1 café-42")));
    assert_eq!(regex.run(query, &mut scratch, &mut |_| Ok(())), Ok(true));
    assert_eq!(
        [0, 1, 2].map(|group| scratch.group(group)),
        [Some(4..12), Some(4..9), Some(10..12)]
    );
    assert_eq!(scratch.last_group(), Some(2));
}

#[test]
fn the_poll_callback_ends_a_runaway_match() {
    let regex = Regex::new(EXPONENTIAL, 1).unwrap();
    let query = search(Subject::Bytes(&[b'a'; 100]));
    assert_eq!(
        regex.run(query, &mut Scratch::default(), &mut |_| Err(Interrupted)),
        Err(Interrupted)
    );
}

#[test]
fn a_program_that_names_a_missing_group_is_refused() {
    assert_eq!(Regex::new(WORD_AND_NUMBER, 1).err(), Some(InvalidProgram::Malformed));
}

#[test]
fn a_damaged_program_is_refused_or_runs_without_panicking() {
    let mut refused = 0;
    for (index, word) in
        (0..WORD_AND_NUMBER.len()).flat_map(|index| (0..50).map(move |word| (index, word)))
    {
        let mut code = WORD_AND_NUMBER.to_vec();
        code[index] = word;
        let query = search(Subject::Text(Text::new("café-42")));
        match Regex::new(&code, 2) {
            Ok(regex) => {
                assert!(regex.run(query, &mut Scratch::default(), &mut |_| Ok(())).is_ok())
            }
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 0);
}
