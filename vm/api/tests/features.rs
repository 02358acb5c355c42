//! Each Cargo feature decides whether its modules import. Try `--no-default-features` too.

use taipan::Vm;

#[test]
fn a_module_imports_only_with_its_feature() {
    let cases = [
        ("ssl", "tls", cfg!(feature = "tls")),
        ("ctypes", "ctypes", cfg!(feature = "ctypes")),
        ("gzip", "compression", cfg!(feature = "compression")),
        ("_multibytecodec", "cjk", cfg!(feature = "cjk")),
    ];
    let vm = Vm::new();
    for (module, feature, is_on) in cases {
        match vm.exec(&format!("import {module}")) {
            Ok(()) => assert!(is_on, "{module}"),
            Err(error) => {
                assert!(!is_on, "{error}");
                assert!(error.to_string().contains(&format!("`{feature}` feature")), "{error}");
            }
        }
    }
}
