//! Where Taipan's XML does more than CPython's.

use crate::folder::Folder;

#[test]
fn pickles_of_the_python_element_class_load_whole() {
    let output = Folder::with(&[]).output(&["-c", include_str!("python_elements.py")]);
    let trees = "True <r k=\"v\">t<c /></r> True\n".repeat(8);
    assert_eq!(output, trees + "None <c>new</c>\nFalse\n");
}
