use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;
use taipan::{Error, Value, Vm};

use crate::shown;

#[test]
fn a_rule_lists_the_names_that_it_needs() {
    let vm = Vm::new();
    vm.exec("rate = 2").unwrap();
    for (source, names) in [
        ("a if b else c + a", &["a", "b", "c"][..]),
        ("len(items) * rate", &["items"]),
        ("id != 7 and type(max(xs, key=len)) == int", &["id", "xs"]),
        ("[x * k for x in xs if x]", &["k", "xs"]),
        ("[x for x in xs] + [x]", &["x", "xs"]),
        ("sum(x.cost for x in xs if (lambda y: y > least)(x))", &["xs", "least"]),
        ("(total := a + b) * total", &["a", "b"]),
        ("[last := x for x in xs] and last", &["xs"]),
        ("f'{name:{width}}' if __debug__ else None", &["name", "width"]),
    ] {
        assert_eq!(vm.compile(source).unwrap().names(), names, "{source}");
    }
}

#[test]
fn a_rule_gives_what_eval_gives() {
    let vm = Vm::new();
    vm.exec("rate = 2; record = {'xs': [3, 1], 'k': 5, 'type': 'gold'}").unwrap();
    let record = json!({"xs": [3, 1], "k": 5, "type": "gold"});
    for source in [
        "sum(x * k * rate for x in xs)",
        "type == 'gold' or missing",
        " (k := k + 1) * k # a comment",
        "sorted(xs, key=lambda x: -x * k), {x: k for x in xs}",
        "(xs\n + xs)\n",
    ] {
        let ours: Value = vm.compile(source).unwrap().eval(&vm, &record).unwrap();
        vm.set("source", source).unwrap();
        assert_eq!(
            ours.repr().unwrap(),
            shown(&vm, "eval(source, globals() | record)"),
            "{source}"
        );
    }
}

#[test]
fn each_record_decides_which_names_are_its_own() -> Result<(), Error> {
    let vm = Vm::new();
    let rule = vm.compile("id if wanted else later")?;
    assert_eq!(rule.eval::<i32>(&vm, &json!({"wanted": true, "id": 7}))?, 7);
    let error = rule.eval::<Value>(&vm, &json!({"wanted": true})).unwrap_err();
    assert_eq!(error.to_string(), "NameError: name 'id' is not defined");
    let error = rule.eval::<i32>(&vm, &json!({"wanted": false})).unwrap_err();
    assert_eq!(error.to_string(), "NameError: name 'later' is not defined");
    vm.set("later", 1)?;
    assert_eq!(rule.eval::<i32>(&vm, &json!({"wanted": false}))?, 1);
    assert_eq!(rule.eval::<i32>(&vm, &json!({"wanted": false, "later": 2}))?, 2);
    Ok(())
}

#[test]
fn a_rule_takes_a_struct_or_arguments() -> Result<(), Error> {
    #[derive(Serialize)]
    struct Line {
        sku: &'static str,
        qty: u32,
        price: f64,
    }
    let (vm, source) = (Vm::new(), "price * qty * (0.9 if qty > 10 else 1)");
    let (rule, line) = (vm.compile(source)?, Line { sku: "A", qty: 20, price: 2.5 });
    assert_eq!(rule.eval::<f64>(&vm, &line)?, 45.0);
    assert_eq!(rule.call::<f64>(&vm, (2.5, 2))?, 5.0);
    assert!(rule.call::<f64>(&vm, (2.5,)).unwrap_err().message().contains("'qty'"));
    assert_eq!(
        rule.eval::<f64>(&vm, &3).unwrap_err().message(),
        "a record must be a struct or a map"
    );

    let declared = vm.compile_with(source, &["sku", "qty", "price"])?;
    assert_eq!(declared.call::<f64>(&vm, (line.sku, line.qty, line.price))?, 45.0);
    assert_eq!(declared.eval::<f64>(&vm, &line)?, 45.0);
    assert_eq!(
        vm.compile_with(source, &["price"]).unwrap_err().message(),
        "name 'qty' is not defined"
    );
    Ok(())
}

#[test]
fn a_rule_may_read_many_names() -> Result<(), Error> {
    let (vm, names) = (Vm::new(), Vec::from_iter((0..70).map(|n| format!("x{n}"))));
    let record: BTreeMap<&String, i32> = names.iter().zip(0..).skip(1).collect();
    let rule = vm.compile(&format!("[{}]", names.join(", ")))?;
    vm.set("x0", 0)?;
    assert_eq!(rule.eval::<Vec<i32>>(&vm, &record)?, Vec::from_iter(0..70));
    Ok(())
}

#[test]
fn only_an_expression_compiles() {
    let vm = Vm::new();
    for source in ["x = 1", "(yield x)", "await x", "1), (2", "", "x\0"] {
        assert_eq!(vm.compile(source).unwrap_err().type_name(), "SyntaxError", "{source}");
    }
}
