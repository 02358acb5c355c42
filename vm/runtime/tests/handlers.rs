//! The handlers that ops end up with, beside their source. A lost specialization changes a snapshot.
//!
//! Each file in `handlers/` is one family's, and those in `optimized/` show the second tier. The
//! functions in a file's `SHOWN` are listed. To accept a change, run the tests with `INSTA_UPDATE=always`.

#![allow(unsafe_code)]

use std::fs;
use std::path::Path;

use taipan_host::Host;
use taipan_object::prelude::*;
use taipan_runtime::{Config, Mode, Pace, Runtime};

type Listing = fn(&Vm, &Code) -> PyResult<String>;

fn warmed(source: &str, pace: Pace, list: Listing) -> String {
    // SAFETY: values are dropped before the runtime, which is declared first.
    let runtime =
        unsafe { Runtime::new(Config { pace, ..Config::default() }, Host::closed()) }.unwrap();
    taipan_interpreter::keep_listings(runtime.vm());
    // A global that is added after the warm-up could move the others, and so reset their loads.
    runtime.evaluate("SHOWN = []", Mode::Exec).unwrap();
    runtime.evaluate(source, Mode::Exec).unwrap();
    let shown = runtime.evaluate("[it.__code__ for it in SHOWN]", Mode::Eval).unwrap();
    let listing = |code: Value| {
        let code = code.downcast::<Code>().unwrap();
        let ops = list(runtime.vm(), code).unwrap();
        format!("{}:\n{ops}", code.qualified_name)
    };
    let codes = runtime.vm().items(&shown).unwrap().map(|code| listing(code.ok().unwrap()));
    codes.collect::<Vec<_>>().join("\n")
}

fn check_folder(name: &str, pace: Pace, list: Listing) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name);
    let paths = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(&folder);
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let _bound = settings.bind_to_scope();
    for path in paths.filter(|path| path.extension().is_some_and(|it| it == "py")) {
        let family = path.file_stem().unwrap().to_str().unwrap();
        insta::assert_snapshot!(family, warmed(&fs::read_to_string(&path).unwrap(), pace, list));
    }
}

#[test]
fn warmed_ops_have_the_expected_handlers() {
    check_folder("handlers", Pace::Usual, taipan_interpreter::warmed_listing);
}

#[test]
fn hot_functions_have_the_expected_typed_ops() {
    check_folder("optimized", Pace::Eager, taipan_interpreter::optimized_listing);
}
