//! The modules that CPython has inside its executable. No file on `sys.path` can shadow them, and
//! tools tell them by their loader.

use std::cell::Cell;

use taipan_library::File;
use taipan_object::prelude::*;

pub struct Frozen {
    pub name: &'static str,
    /// The module whose file holds the code.
    pub original: &'static str,
    pub is_package: bool,
}

const fn module(name: &'static str) -> Frozen {
    alias(name, name)
}

const fn alias(name: &'static str, original: &'static str) -> Frozen {
    Frozen { name, original, is_package: false }
}

const fn package(frozen: Frozen) -> Frozen {
    Frozen { is_package: true, ..frozen }
}

/// So many at the start of the table are the import system, which cannot be switched off.
const ESSENTIAL: usize = 3;

static FROZEN: &[Frozen] = &[
    alias("_frozen_importlib", "importlib._bootstrap"),
    alias("_frozen_importlib_external", "importlib._bootstrap_external"),
    module("zipimport"),
    module("_collections_abc"),
    module("_sitebuiltins"),
    module("abc"),
    module("codecs"),
    module("genericpath"),
    module("importlib.machinery"),
    module("importlib.util"),
    module("io"),
    module("ntpath"),
    module("os"),
    module("posixpath"),
    module("runpy"),
    module("site"),
    module("stat"),
    // CPython has these built in, or loads them before any program runs.
    module("_ast"),
    module("_taipan_prompt"),
    package(module("encodings")),
    // The examples.
    module("__hello__"),
    alias("__hello_alias__", "__hello__"),
    package(alias("__phello_alias__", "__hello__")),
    alias("__phello_alias__.spam", "__hello__"),
    package(module("__phello__")),
    module("__phello__.spam"),
];

#[derive(Default)]
pub struct SwitchedOff(pub Cell<bool>);

pub fn essential() -> &'static [Frozen] {
    &FROZEN[..ESSENTIAL]
}

pub fn all(vm: &Vm) -> &'static [Frozen] {
    if vm.state::<SwitchedOff>().0.get() { essential() } else { FROZEN }
}

pub fn find(vm: &Vm, name: &Text) -> Option<&'static Frozen> {
    all(vm).iter().find(|frozen| name == frozen.name)
}

impl Frozen {
    pub fn file(&self) -> &'static File {
        let stem = self.original.replace('.', "/");
        let find = |ending| taipan_library::find(&format!("{stem}{ending}.py"));
        find("").or_else(|| find("/__init__")).expect("the library has every frozen module")
    }
}
