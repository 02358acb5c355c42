//! Seconds for each record, with each engine used in its fastest ordinary way.

use std::hint::black_box;

use serde::Serialize;
use taipan::{Builder, Vm};

use crate::vms::limited;
use crate::{fastest, report};

const RECORDS: i64 = 1000;

#[derive(Serialize)]
struct Record {
    price: f64,
    qty: i64,
    country: &'static str,
}

/// One rule in each language. `compare.py` has the same rules and records.
struct Sources {
    name: &'static str,
    python: &'static str,
    rhai: &'static str,
    lua: &'static str,
}

const PRICING: Sources = Sources {
    name: "pricing",
    python: "price * qty * (0.9 if qty > 10 else 1)",
    rhai: "price * qty * if qty > 10 { 0.9 } else { 1.0 }",
    lua: "price * qty * (qty > 10 and 0.9 or 1)",
};
const SHIPPING: Sources = Sources {
    name: "shipping",
    python: "0.0 if (country == 'US' or country == 'CA') and price * qty > 99 else min(price, 9.5)",
    rhai: r#"if (country == "US" || country == "CA") && price * qty > 99 { 0.0 } else { min(price, 9.5) }"#,
    lua: "(country == 'US' or country == 'CA') and price * qty > 99 and 0.0 or math.min(price, 9.5)",
};
const HOST_CALL: Sources = Sources {
    name: "host call",
    python: "price * discount(qty)",
    rhai: "price * discount(qty)",
    lua: "price * discount(qty)",
};

fn discount(qty: i64) -> f64 {
    if qty > 10 { 0.9 } else { 1.0 }
}

fn measure(rule: &Sources, engine: &str, mut evaluate: impl FnMut(&Record) -> f64) {
    let record = |n| Record {
        price: (n % 50) as f64 + 0.5,
        qty: n % 20,
        country: ["US", "DE", "CA"][n as usize % 3],
    };
    let records: Vec<Record> = (0..RECORDS).map(record).collect();
    let (seconds, total) = fastest(200, || black_box(&records).iter().map(&mut evaluate).sum());
    report(&format!("{}: {engine}", rule.name), seconds / RECORDS as f64, total);
}

/// Each engine is given only the fields that the rule reads.
macro_rules! compare {
    ($sources:expr, $($field:ident),*) => {{
        let sources = &$sources;
        let taipans: [(&str, Builder); 3] = [
            ("call", Vm::builder()),
            ("call, time and memory limits", limited()),
            ("call, fuel and memory limits", Vm::builder().max_fuel(10_000).max_memory(64 << 20)),
        ];
        for (engine, builder) in taipans {
            let vm = builder.build().unwrap();
            vm.define("discount", discount).unwrap();
            let rule = vm.compile_with(sources.python, &[$(stringify!($field)),*]).unwrap();
            measure(sources, engine, |it| rule.call(&vm, ($(it.$field,)*)).unwrap());
            if engine == "call" {
                measure(sources, "eval of a struct", |it| rule.eval(&vm, it).unwrap());
            }
        }

        let (mut rhai, mut scope) = (rhai::Engine::new(), rhai::Scope::new());
        let tree = rhai.register_fn("discount", discount).compile_expression(sources.rhai).unwrap();
        measure(sources, "rhai", |it| {
            scope.clear()$(.push(stringify!($field), it.$field))*;
            rhai.eval_ast_with_scope(&mut scope, &tree).unwrap()
        });

        let lua = mlua::Lua::new();
        let host_function = lua.create_function(|_, qty| Ok(discount(qty))).unwrap();
        lua.globals().set("discount", host_function).unwrap();
        let source = format!("function({}) return {} end", stringify!($($field),*), sources.lua);
        let function: mlua::Function = lua.load(source).eval().unwrap();
        measure(sources, "mlua", |it| function.call(($(it.$field,)*)).unwrap());
    }};
}

pub fn compare_all() {
    compare!(PRICING, price, qty);
    compare!(SHIPPING, country, price, qty);
    compare!(HOST_CALL, price, qty);
}
