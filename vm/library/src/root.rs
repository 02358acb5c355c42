/// The folder that the library appears to be in, on `sys.path` and in file names.
pub const ROOT: &str = "/<taipan>/lib/python3.14";
