//! Prices orders with rules that the host did not write, some of which misbehave.
//!
//! ```sh
//! cargo run -p taipan --example rules_engine
//! ```

use std::collections::HashMap;
use std::error::Error;
use std::io::{self, Write};

use serde::Serialize;
use taipan::{Rule, Vm};

#[derive(Serialize)]
struct Order {
    customer: &'static str,
    price: f64,
    qty: u32,
    tags: &'static [&'static str],
}

const ORDERS: [Order; 3] = [
    Order { customer: "ada", price: 2.5, qty: 20, tags: &[] },
    Order { customer: "bo", price: 40.0, qty: 1, tags: &["gift", "sale"] },
    Order { customer: "cy", price: 9.0, qty: 0, tags: &["sale"] },
];
const FIELDS: [&str; 4] = ["customer", "price", "qty", "tags"];

/// Each gives the share of the price to take off.
const RULES: [(&str, &str); 7] = [
    ("bulk", "0.1 if qty > 10 else 0"),
    ("loyalty", "min(years(customer) / 50, 0.2)"),
    ("sale", "0.25 / qty * any(tag == 'sale' for tag in tags)"),
    ("typo", "0.5 if quantity > 100 else 0"),
    ("unfinished", "0.5 if qty"),
    ("runaway", "qty == 1 and sum(n for n in range(10**12))"),
    ("nosy", "qty == 20 and len(open('customers.csv').read())"),
];

fn run(out: &mut impl Write) -> Result<(), Box<dyn Error>> {
    let vm = Vm::builder().max_fuel(10_000).max_memory(16 << 20).build()?;
    let years = HashMap::from([("ada", 7), ("bo", 1)]);
    vm.define("years", move |customer: String| years.get(&*customer).copied().unwrap_or(0))?;

    let mut rules: Vec<(&str, Rule)> = Vec::new();
    for (name, source) in RULES {
        match vm.compile_with(source, &FIELDS) {
            Ok(rule) => rules.push((name, rule)),
            Err(error) => writeln!(out, "rule {name} is refused: {}", error.type_name())?,
        }
    }
    for order in &ORDERS {
        let mut best = 0.0_f64;
        for (name, rule) in &rules {
            match rule.eval(&vm, order) {
                Ok(discount) => best = best.max(discount),
                Err(error) => writeln!(out, "rule {name} failed: {}", error.type_name())?,
            }
        }
        let total = order.price * f64::from(order.qty) * (1.0 - best);
        writeln!(out, "{} pays {total:.2}", order.customer)?;
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    run(&mut io::stdout())
}

#[test]
fn bad_rules_do_not_stop_the_good_ones() {
    let mut out = Vec::new();
    run(&mut out).unwrap();
    let expected = "\
rule typo is refused: NameError
rule unfinished is refused: SyntaxError
rule nosy failed: PermissionError
ada pays 43.00
rule runaway failed: TimeoutError
bo pays 30.00
rule sale failed: ZeroDivisionError
cy pays 0.00
";
    assert_eq!(String::from_utf8(out).unwrap(), expected);
}
