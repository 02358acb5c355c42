//! The part of start-up that takes Python code, and that waits until a program could miss it.
//!
//! Until then `importlib` has not run, `sys` lacks its lists, and `None` holds the places of each
//! `__spec__` and `__loader__` and of the builtins that `site` adds.
//!
//! Invariant: whatever hands a program a module or a namespace calls [`Vm::complete_startup`] first,
//! and so does a load of one of those names. So no program sees the difference.

use taipan_object::prelude::*;

use crate::{config, import, sys};

pub const SITE_BUILTINS: [&str; 6] = ["quit", "exit", "copyright", "credits", "license", "help"];

pub fn is_awaited_by(name: &Text) -> bool {
    let mut awaiting = ["__builtins__", "__loader__", "__spec__"].iter().chain(&SITE_BUILTINS);
    awaiting.any(|awaiting| name == *awaiting)
}

pub fn complete(vm: &Vm) -> PyResult<()> {
    if config(vm).adopts_locale {
        taipan_modules::locale::adopt_environment(vm);
    }
    sys::add_costly_attributes(vm)?;
    import::start_importlib(vm)?;
    if config(vm).no_site { Ok(()) } else { add_site_builtins(vm) }
}

/// As `site` would, which start-up mostly leaves out.
fn add_site_builtins(vm: &Vm) -> PyResult<()> {
    let (classes, builtins) = (vm.import("_sitebuiltins")?, vm.builtins()?);
    for name in SITE_BUILTINS {
        let (class, arguments) = match name {
            "quit" | "exit" => ("Quitter", vm.value((name, "Ctrl-D (i.e. EOF)"))?),
            "copyright" => ("_Printer", vm.value((name, sys::required(vm, "copyright")?))?),
            "credits" => ("_Printer", vm.value((name, CREDITS))?),
            "license" => {
                let (files, folders) = (("LICENSE.txt",), (taipan_library::ROOT,));
                (
                    "_Printer",
                    vm.value((name, "See https://www.python.org/psf/license/", files, folders))?,
                )
            }
            _ => ("_Helper", vm.empty_tuple().into()),
        };
        // A host may have put its own there.
        if builtins.get_name(name).is_some_and(|it| it.is_none()) {
            builtins.set_name(name, vm.call_method(&classes, class, &vm.to_tuple(&arguments)?)?);
        }
    }
    Ok(())
}

const CREDITS: &str = "Thanks to the Python Software Foundation and everyone who has worked on Python \
                       and its library.";
