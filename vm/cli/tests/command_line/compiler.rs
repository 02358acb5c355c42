//! The options that change what the compiler accepts or makes, and `-b`.

use std::fs;

use crate::folder::{Folder, assert_has};

const REFUSAL: &str = "SyntaxError: invalid syntax";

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
    let outcome = Folder::with(&[]).run(&["-X", "increment", "-c", program]);
    assert_eq!(outcome.output, format!("3\n{tree} 8 14\n"));
    assert_has(&outcome.errors, REFUSAL);
}

#[test]
fn increments_work_at_the_prompt() {
    let folder = Folder::with(&[]);
    let typed = "x = 40\nx++\nfor _ in 'a':\n  x++\n\nx\n";
    let outcome = folder.finish(&mut folder.command(&["-X", "increment", "-qi"]), typed);
    assert_eq!(outcome.output.trim_end(), "42");
}

#[test]
fn a_cached_module_does_not_carry_increments_out_of_their_mode() {
    let folder = Folder::with(&[("counter.py", "n = 1\nn++\nprint(n)\n")]);
    assert_eq!(folder.output(&["-X", "increment", "-c", "import counter"]), "2\n");
    assert_eq!(fs::read_dir(folder.path("__pycache__")).unwrap().count(), 1);
    assert_has(&folder.run(&["-c", "import counter"]).errors, REFUSAL);
}

#[test]
fn columns_can_be_left_out() {
    let program = "print(list((lambda: x).__code__.co_positions())[-1])";
    let output = Folder::with(&[]).output(&["-X", "no_debug_ranges", "-c", program]);
    assert_eq!(output, "(1, 1, None, None)\n");
}

#[test]
fn bytes_taken_for_text_are_warned_of_on_request() {
    let folder = Folder::with(&[]);
    for (program, warning) in [
        ("str(b'')", "str() on a bytes instance"),
        ("b'' == ''", "Comparison between bytes and string"),
        ("0 != b''", "Comparison between bytes and int"),
        ("'' == bytearray()", "Comparison between bytearray and string"),
    ] {
        assert_has(&folder.run(&["-bbc", program]).errors, &format!("BytesWarning: {warning}"));
        assert_eq!(folder.output(&["-c", program]), "");
    }
}
