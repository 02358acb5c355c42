//! `__pycache__` and `.pyc` files.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use crate::folder::Folder;

const CACHE: &str = "__pycache__/mod.taipan-314.pyc";
const NATIVE: &[&str] = &["-c", "import mod"];
const WITH_IMPORTLIB: &[&str] = &["-c", "import sys; sys.meta_path; import mod"];

fn set_time(folder: &Folder, name: &str, milliseconds: u64) {
    let file = File::options().write(true).open(folder.path(name)).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_millis(milliseconds)).unwrap();
}

/// Only the cache can then tell what the source was.
fn edit_unseen(folder: &Folder, source: &str) {
    folder.write("mod.py", source);
    set_time(folder, "mod.py", 1_000_000);
}

#[test]
fn each_importer_reads_what_either_wrote_until_the_source_changes() {
    for (writer, reader) in [(NATIVE, NATIVE), (NATIVE, WITH_IMPORTLIB), (WITH_IMPORTLIB, NATIVE)] {
        let folder = Folder::with(&[]);
        edit_unseen(&folder, "print(1)");
        assert_eq!(folder.output(writer), "1\n");
        edit_unseen(&folder, "print(2)");
        assert_eq!(folder.output(reader), "1\n");
        set_time(&folder, "mod.py", 2_000_000);
        assert_eq!(folder.output(reader), "2\n");
        assert_eq!(fs::read_dir(folder.path("__pycache__")).unwrap().count(), 1);
    }
}

#[test]
fn an_edit_in_the_second_that_the_cache_was_written_is_seen() {
    let folder = Folder::with(&[]);
    edit_unseen(&folder, "print(1)");
    folder.output(NATIVE);
    set_time(&folder, CACHE, 1_000_200);
    folder.write("mod.py", "print(2)");
    set_time(&folder, "mod.py", 1_000_400);
    assert_eq!(folder.output(NATIVE), "2\n");
}

#[test]
fn a_truncated_cache_is_written_again() {
    let folder = Folder::with(&[("mod.py", "print('whole')")]);
    folder.output(NATIVE);
    let whole = fs::read(folder.path(CACHE)).unwrap();
    for importer in [NATIVE, WITH_IMPORTLIB] {
        for length in [0, 10, 16, 40] {
            folder.write(CACHE, &whole[..length]);
            assert_eq!(folder.output(importer), "whole\n");
            assert_eq!(fs::read(folder.path(CACHE)).unwrap().len(), whole.len());
        }
    }
}

#[test]
fn a_change_to_either_copy_of_the_code_leaves_the_standard_one_in_use() {
    let folder = Folder::with(&[("mod.py", "print('first')")]);
    folder.output(NATIVE);
    let whole = fs::read(folder.path(CACHE)).unwrap();
    let copies: Vec<_> = (0..whole.len()).filter(|at| whole[*at..].starts_with(b"first")).collect();
    let [standard, packed] = copies[..] else { panic!("{} copies", copies.len()) };
    for importer in [NATIVE, WITH_IMPORTLIB] {
        for (start, expected) in [(standard, "other\n"), (packed, "first\n")] {
            folder.write(CACHE, [&whole[..start], b"other", &whole[start + 5..]].concat());
            assert_eq!(folder.output(importer), expected);
        }
    }
}

#[test]
fn a_cache_that_cannot_be_written_is_passed_over() {
    let folder = Folder::with(&[("mod.py", "print(1)"), ("__pycache__", "a file is in the way")]);
    assert_eq!(folder.output(NATIVE), "1\n");
}

#[test]
fn settings_choose_where_the_cache_goes() {
    let folder = Folder::with(&[("mod.py", "")]);
    let cached = |flag| {
        let path = folder.output(&[flag, "-c", "import mod; print(mod.__cached__, end='')"]);
        (folder.path(&path).exists(), path)
    };
    assert_eq!(cached("-B"), (false, CACHE.into()));
    assert_eq!(cached("-OO"), (true, "__pycache__/mod.taipan-314.opt-2.pyc".into()));
    assert_eq!(cached("-Xincrement"), (true, "__pycache__/mod.taipan-314-increment.pyc".into()));
    let check = "import mod, os; print(os.path.exists(mod.__cached__), mod.__cached__[:5], \
        mod.__cached__ == mod.__spec__.cached)";
    let output = folder.output_with(&[("PYTHONPYCACHEPREFIX", "tree")], &["-c", check]);
    assert_eq!(output, "True tree/ True\n");
    assert!(!folder.path(CACHE).exists());
}

#[test]
fn a_cache_with_a_hash_is_checked_as_it_or_the_option_asks() {
    let cases = [
        ("checked-hash", "default", "2\n"),
        ("checked-hash", "never", "1\n"),
        ("unchecked-hash", "default", "1\n"),
        ("unchecked-hash", "always", "2\n"),
    ];
    for (kind, check, expected) in cases {
        let folder = Folder::with(&[("mod.py", "print(1)")]);
        folder.output(&["-m", "compileall", "-q", "--invalidation-mode", kind, "."]);
        folder.write("mod.py", "print(2)");
        let output = folder.output(&["--check-hash-based-pycs", check, "-c", "import mod"]);
        assert_eq!(output, expected, "{kind} {check}");
    }
}

#[test]
fn moved_code_knows_its_new_file() {
    let folder = Folder::with(&[("old/mod.py", "def f(): pass\nprint(f.__code__.co_filename)")]);
    folder.output(&["-c", "import sys; sys.path[0] = 'old'; import mod"]);
    fs::rename(folder.path("old"), folder.path("new")).unwrap();
    assert_eq!(folder.output_with(&[("PYTHONPATH", "new")], NATIVE), "new/mod.py\n");
}

#[test]
fn a_compiled_file_runs_without_its_source() {
    let folder = Folder::with(&[("mod.py", "print(__loader__.__class__.__name__)")]);
    folder.output(&["-m", "py_compile", "mod.py"]);
    fs::rename(folder.path(CACHE), folder.path("alone.pyc")).unwrap();
    for arguments in [&["alone.pyc"][..], &["-c", "import alone"]] {
        assert_eq!(folder.output(arguments), "SourcelessFileLoader\n");
    }
}
