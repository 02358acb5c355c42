use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use serde::{Deserialize, Serialize};
use taipan::{Bytes, FromPython, IntoPython, Serde, Vm};

#[track_caller]
fn round_trip<T>(value: T, repr: &str)
where
    T: IntoPython + for<'vm> FromPython<'vm> + Clone + PartialEq + Debug,
{
    let vm = Vm::new();
    let converted = vm.value(value.clone()).unwrap();
    assert_eq!(converted.repr().unwrap(), repr);
    assert_eq!(converted.extract::<T>().unwrap(), value);
}

#[track_caller]
fn refusal<T: for<'vm> FromPython<'vm> + Debug>(source: &str) -> String {
    Vm::new().eval::<T>(source).unwrap_err().to_string()
}

#[test]
fn plain_values_go_in_and_come_back() {
    round_trip((true, 'é', None::<i8>, 1e300, 0.5_f32), "(True, 'é', None, 1e+300, 0.5)");
    round_trip((i64::MIN, u64::MAX), "(-9223372036854775808, 18446744073709551615)");
    round_trip(i128::MIN, "-170141183460469231731687303715884105728");
    round_trip((Bytes(vec![0, 255]), vec![0_u8, 255]), r"(b'\x00\xff', [0, 255])");
    round_trip(BTreeMap::from([("a".to_owned(), BTreeSet::from([1, 2]))]), "{'a': {1, 2}}");
}

#[test]
fn a_value_that_does_not_fit_is_refused() {
    assert_eq!(refusal::<i64>("1.0"), "TypeError: expected int, not float");
    assert_eq!(refusal::<bool>("1"), "TypeError: expected bool, not int");
    assert_eq!(refusal::<u8>("256"), "OverflowError: the int does not fit in u8");
    assert_eq!(refusal::<u64>("-1"), "OverflowError: the int does not fit in u64");
    assert_eq!(refusal::<f32>("1e300"), "OverflowError: the float does not fit in f32");
    assert_eq!(refusal::<Vec<char>>("'ab'"), "TypeError: expected list, not str");
    assert_eq!(refusal::<(i32, i32)>("1, 2, 3"), "ValueError: expected 2 items, not 3");
    assert_eq!(
        refusal::<BTreeMap<String, Vec<f64>>>("{'a': [1, None]}"),
        "TypeError: item 'a': item 1: expected float, not None"
    );
    assert!(refusal::<String>(r"'\ud800'").starts_with("UnicodeEncodeError"));
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Payment {
    Cash,
    Card { last: u16 },
    Split(u8, u8),
    Voucher(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Order {
    id: u64,
    note: Option<String>,
    payments: Vec<Payment>,
}

#[test]
fn serde_types_go_in_and_come_back() {
    use Payment::*;
    let payments = vec![Cash, Card { last: 42 }, Split(1, 2), Voucher("V".into())];
    round_trip(
        Serde(Order { id: u64::MAX, note: None, payments }),
        "{'id': 18446744073709551615, 'note': None, 'payments': \
         ['Cash', {'Card': {'last': 42}}, {'Split': (1, 2)}, {'Voucher': 'V'}]}",
    );
    round_trip(Serde(serde_json::json!({"a": [1, 2.5, null]})), "{'a': [1, 2.5, None]}");
}

#[test]
fn a_struct_is_read_from_attributes_too() {
    let vm = Vm::new();
    vm.exec("class Made:\n    id = 7\n    payments = ('Cash',)").unwrap();
    let Serde::<Order>(order) = vm.eval("Made()").unwrap();
    assert_eq!(order, Order { id: 7, note: None, payments: vec![Payment::Cash] });
}

#[test]
fn serde_says_what_is_wrong_and_where() {
    assert_eq!(refusal::<Serde<Order>>("{'id': 1}"), "ValueError: missing field `payments`");
    assert_eq!(
        refusal::<Serde<Order>>("{'id': 1, 'payments': [{'Split': (1, 2, 3)}]}"),
        "ValueError: item 'payments': item 0: item 'Split': expected 2 items, not 3"
    );
    let cycle = refusal::<Serde<serde_json::Value>>("(x := [], x.append(x))[0]");
    assert_eq!(cycle, "RecursionError: the value contains itself, or nests over 128 deep");
}
