//! The options that change what the compiler accepts or makes, and `-b`.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// The output, and the last line of the errors.
fn run(folder: &Path, arguments: &[&str], input: &str) -> (String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_taipan"));
    command.args(arguments).current_dir(folder).env_clear();
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let done = child.wait_with_output().unwrap();
    let [output, errors] = [done.stdout, done.stderr].map(|it| String::from_utf8(it).unwrap());
    (output, errors.lines().last().unwrap_or_default().to_owned())
}

fn evaluate(options: &[&str], program: &str) -> (String, String) {
    run(TempDir::new().unwrap().path(), &[options, &["-c", program]].concat(), "")
}

#[test]
fn increments_reach_every_way_of_compiling() {
    let program = "
import ast, codeop
x = 1
x++
exec('x++')
exec(compile('x++', '<test>', 'exec'))
exec(codeop.compile_command('x--'))
print(x)
statement = ast.parse('test=1; test++').body[1]
print(ast.dump(statement), statement.col_offset, statement.end_col_offset)
eval('x++')";
    let tree = "AugAssign(target=Name(id='test', ctx=Store()), op=Add(), value=Constant(value=1))";
    let (output, error) = evaluate(&["-X", "increment"], program);
    assert_eq!((output, &*error), (format!("3\n{tree} 8 14\n"), "SyntaxError: invalid syntax"));
}

#[test]
fn increments_work_at_the_prompt() {
    let folder = TempDir::new().unwrap();
    let typed = "x = 40\nx++\nfor _ in 'a':\n  x++\n\nx\n";
    assert_eq!(run(folder.path(), &["-X", "increment", "-q", "-i"], typed).0.trim_end(), "42");
}

#[test]
fn a_cached_module_does_not_carry_increments_out_of_their_mode() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("counter.py"), "n = 1\nn++\nprint(n)\n").unwrap();
    assert_eq!(run(folder.path(), &["-X", "increment", "-c", "import counter"], "").0, "2\n");
    assert_eq!(fs::read_dir(folder.path().join("__pycache__")).unwrap().count(), 1);
    assert_eq!(run(folder.path(), &["-c", "import counter"], "").1, "SyntaxError: invalid syntax");
}

#[test]
fn columns_can_be_left_out() {
    let program = "print(list((lambda: x).__code__.co_positions())[-1])";
    assert_eq!(evaluate(&["-X", "no_debug_ranges"], program).0, "(1, 1, None, None)\n");
}

#[test]
fn bytes_taken_for_text_are_warned_of_on_request() {
    for (program, warning) in [
        ("str(b'')", "str() on a bytes instance"),
        ("b'' == ''", "Comparison between bytes and string"),
        ("0 != b''", "Comparison between bytes and int"),
        ("'' == bytearray()", "Comparison between bytearray and string"),
    ] {
        assert_eq!(evaluate(&["-bb"], program).1, format!("BytesWarning: {warning}"));
        assert_eq!(evaluate(&[], program).1, "");
    }
}
