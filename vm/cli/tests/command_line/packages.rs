//! Where installed packages are found.

use std::env::consts::ARCH;
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use crate::folder::{Folder, TAIPAN, assert_has};

const ACTIVE: &[(&str, &str)] = &[("VIRTUAL_ENV", "env"), ("PYTHONUSERBASE", "user")];

fn environment() -> Folder {
    Folder::with(&[
        ("env/pyvenv.cfg", "home = /usr/bin\ninclude-system-site-packages = false\n"),
        ("env/bin/activate", ""),
        ("env/lib/python3.14/site-packages/tool.py", "place = 'env'"),
        (
            "env/lib/python3.14/site-packages/tool-1.2.dist-info/METADATA",
            "Name: tool\nVersion: 1.2",
        ),
        ("env/lib/python3.14/site-packages/space/first.py", ""),
        ("env/lib/python3.14/site-packages/edit.pth", "../../../../work\nimport sys; sys.seen = 1"),
        ("work/space/second.py", ""),
        ("user/lib/python3.14/site-packages/tool.py", "place = 'user'"),
    ])
}

#[test]
fn an_active_environment_gives_its_packages_paths_and_metadata() {
    let source = "import sys, tool, space.first, space.second, importlib.metadata\n\
        print(sys.prefix, repr(sys.path[0]), sys.seen, tool.place, importlib.metadata.version('tool'))";
    assert_eq!(environment().output_with(ACTIVE, &["-c", source]), "env '' 1 env 1.2\n");
}

#[test]
fn an_environment_without_hooks_is_the_same_without_importing_site() {
    let source = "import sys; started = 'site' in sys.modules; import tool\n\
        print(started, sys.prefix, sys._home, sys.path[-1], tool.place, end=' ')\n\
        path = sys.path[:]; import site; print(path == sys.path, site.ENABLE_USER_SITE)";
    let rest = "env /usr/bin env/lib/python3.14/site-packages env True False";
    for (extra, imports_site) in
        [("other.py", "False"), ("empty.pth", "True"), ("sitecustomize.py", "True")]
    {
        let folder = Folder::with(&[
            ("env/pyvenv.cfg", "Home=/usr/bin\r\ninclude-system-site-packages = false\r\n"),
            ("env/lib/python3.14/site-packages/tool.py", "place = 'env'"),
            (&format!("env/lib/python3.14/site-packages/{extra}"), ""),
        ]);
        let output = folder.output_with(ACTIVE, &["-c", source]);
        assert_eq!(output, format!("{imports_site} {rest}\n"));
    }
}

#[test]
fn without_an_environment_the_users_packages_are_found() {
    let (folder, user) = (environment(), &ACTIVE[1..]);
    assert_eq!(folder.output_with(user, &["-c", "import tool; print(tool.place)"]), "user\n");
    for (variables, flag) in [(user, "-s"), (ACTIVE, "-S"), (ACTIVE, "-I")] {
        assert_has(&folder.run_with(variables, &[flag, "-c", "import tool"]).errors, "No module");
    }
}

#[test]
fn a_link_in_an_environment_runs_in_it() {
    let folder = environment();
    symlink(TAIPAN, folder.path("env/bin/python")).unwrap();
    let mut command = Command::new("python");
    command.args(["-c", "import sys, tool; print(sys.executable, tool.place)"]);
    command.env_clear().env("PATH", folder.path("env/bin")).stdin(Stdio::piped());
    assert_eq!(folder.finish(command.stdout(Stdio::piped()), "").output, "env/bin/python env\n");
}

#[test]
fn an_environment_for_another_version_is_named_when_an_import_fails() {
    let folder =
        Folder::with(&[("env/pyvenv.cfg", ""), ("env/lib/python3.12/site-packages/tool.py", "")]);
    let errors = folder.run_with(ACTIVE, &["-c", "import tool"]).errors;
    assert_has(&errors, "VIRTUAL_ENV (env) was not searched");
}

#[test]
fn pythonhome_comes_before_the_embedded_library() {
    let folder = Folder::with(&[
        ("home/lib/python3.14/colorsys.py", ""),
        ("home/lib/python3.14/site-packages/tool.py", ""),
    ]);
    let source = "import sys, colorsys, keyword, tool; print(sys.prefix, colorsys.__file__)";
    let output = folder.output_with(&[("PYTHONHOME", "home")], &["-c", source]);
    assert_eq!(output, "home home/lib/python3.14/colorsys.py\n");
}

#[test]
fn sitecustomize_runs_first_and_a_late_site_leaves_the_path_alone() {
    let folder = Folder::with(&[("hooks/sitecustomize.py", "print('first')")]);
    assert_eq!(folder.output_with(&[("PYTHONPATH", "hooks")], &["-c", "pass"]), "first\n");
    assert_eq!(folder.output(&["-c", "import site, sys; print(repr(sys.path[0]))"]), "''\n");
}

#[test]
fn a_c_extension_is_named_as_such_and_a_fallback_takes_over() {
    let folder = Folder::with(&[
        ("pack/__init__.py", ""),
        (&format!("pack/_fast.cpython-314-{ARCH}-linux-gnu.so"), ""),
        ("pack/both.abi3.so", ""),
        ("pack/both.py", ""),
    ]);
    let attempts = [
        "import pack._fast",
        "from pack import _fast",
        "import importlib; importlib.import_module('pack._fast')",
    ];
    for attempt in attempts {
        let source = format!("import pack.both\ntry: {attempt}\nexcept ImportError as e: print(e)");
        let why = "'pack._fast' is a C extension module, which Taipan cannot load (pack/_fast.";
        assert_has(&folder.output(&["-c", &source]), why);
    }
}

#[test]
fn a_c_extension_is_named_as_such_in_any_layout() {
    for (module, files) in [
        ("space.fast", &["space/fast.abi3.so"][..]),
        ("pack.fast", &["pack/__init__.py", "pack/fast.so", "pack/fast/__init__.pyi"]),
        ("pack", &["pack/__init__.cpython-314-x86_64-linux-gnu.so"]),
        ("older", &["older.cpython-311-aarch64-linux-musl.so"]),
    ] {
        let folder = Folder::with(&files.iter().map(|name| (*name, "")).collect::<Vec<_>>());
        let source = format!("try: import {module}\nexcept ImportError as e: print(e)");
        assert_has(&folder.output(&["-c", &source]), &format!("'{module}' is a C extension"));
    }
}

#[test]
fn a_folder_inside_a_zip_file_runs() {
    let folder = Folder::with(&[("tool/__main__.py", "import sys; print(sys.argv[1:])")]);
    folder.output(&["-m", "zipfile", "-c", "tools.whl", "tool"]);
    assert_eq!(folder.output(&["tools.whl/tool", "a"]), "['a']\n");
}
