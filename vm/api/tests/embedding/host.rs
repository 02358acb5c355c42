use std::sync::Arc;

use taipan::{Error, Evaluation, Function, HostClass, Members, Object, Value, Vm};

use crate::{failure, shown};

#[test]
fn a_closure_goes_wherever_a_function_does() -> Result<(), Error> {
    let vm = Vm::new();
    vm.define("vowels", |word: String| word.matches(['a', 'e', 'o']).count())?;
    vm.define("twice", |vm: &Vm, f: Object, x: i64| {
        f.call::<i64>(vm, (f.call::<i64>(vm, (x,))?,))
    })?;
    vm.define("adder", |n: i64| Function::new("add", move |x: i64| x + n))?;
    assert_eq!(shown(&vm, "sorted(['aeo', 'x', 'ab'], key=vowels)"), "['x', 'ab', 'aeo']");
    assert_eq!(shown(&vm, "twice(lambda x: twice(adder(3), x), 1)"), "13");
    assert_eq!(
        shown(&vm, "type('T', (), {'f': vowels})().f('a'), vowels"),
        "(1, <host function vowels>)"
    );
    Ok(())
}

#[test]
fn arguments_are_checked() -> Result<(), Error> {
    let vm = Vm::new();
    vm.define("scale", |x: f64, by: Option<f64>| x * by.unwrap_or(2.0))?;
    assert_eq!(shown(&vm, "scale(1), scale(1, None), scale(1, 3)"), "(2.0, 2.0, 3.0)");
    for (call, message) in [
        ("scale()", "scale() argument 1 is missing"),
        ("scale(1, '2')", "scale() argument 2: expected float, not str"),
        ("scale(1, 2, 3)", "scale() takes at most 2 arguments (3 given)"),
        ("scale(1, by=2)", "scale() takes no keyword arguments"),
    ] {
        assert_eq!(failure(&vm, call).to_string(), format!("TypeError: {message}"));
    }
    let join = Function::variadic("join", |call| {
        let parts = call.positional().map(|part| part.str()).collect::<Result<Vec<_>, _>>()?;
        call.vm().value(parts.join(&call.keyword::<String>("sep")?.unwrap_or_default()))
    });
    vm.set("join", join)?;
    assert_eq!(shown(&vm, "join(1, 2), join(1, 2, sep='-')"), "('12', '1-2')");
    Ok(())
}

#[test]
fn recursion_through_the_host_ends_in_an_error() {
    let vm = Vm::new();
    vm.define("again", |vm: &Vm| vm.call::<()>("again", ())).unwrap();
    assert_eq!(failure(&vm, "again()").type_name(), "RecursionError");
}

#[derive(Clone)]
struct Account {
    balance: i64,
}

impl HostClass for Account {
    const NAME: &str = "bank.Account";

    fn describe(members: &mut Members<Self>) {
        members
            .constructor(|balance: i64| match balance {
                0.. => Ok(Account { balance }),
                _ => Err(Error::new("ValueError", "overdrawn")),
            })
            .function("empty", || Account { balance: 0 })
            .method("merge", |this: &mut Self, other: Account| this.balance += other.balance)
            .method("audit", |_: &mut Self, vm: &Vm, check: Object| check.call::<()>(vm, ()))
            .method("__repr__", |this: &Self| format!("Account({})", this.balance))
            .getter("is_empty", |this: &Self| this.balance == 0)
            .property(
                "balance",
                |this: &Self| this.balance,
                |this: &mut Self, to: i64| this.balance = to,
            );
    }
}

#[test]
fn a_host_class_has_methods_properties_and_subclasses() -> Result<(), Error> {
    let vm = Vm::new();
    vm.module("bank")?.class::<Account>()?;
    vm.exec(
        "from bank import Account
class Savings(Account):
    def with_interest(self): return self.balance * 2
account = Savings(5)
account.balance += 1
account.merge(account)",
    )?;
    assert_eq!(shown(&vm, "account, account.with_interest()"), "(Account(12), 24)");
    assert_eq!(shown(&vm, "Account.empty().is_empty, Account"), "(True, <class 'bank.Account'>)");
    vm.get::<Value>("account")?.borrow_mut::<Account>()?.balance = 1;
    assert_eq!(vm.eval::<Account>("account")?.balance, 1);
    for (misuse, type_name) in [
        ("Account(-1)", "ValueError"),
        ("Account.merge(3, account)", "TypeError"),
        ("Account.merge()", "TypeError"),
        ("Account.__new__(int, 1)", "TypeError"),
        ("object.__new__(Account)", "TypeError"),
        ("Account.__base__()", "TypeError"),
        ("account.is_empty = True", "AttributeError"),
        ("Account(1).other = 1", "AttributeError"),
        ("account.audit(lambda: account.balance)", "RuntimeError"),
    ] {
        assert_eq!(failure(&vm, misuse).type_name(), type_name, "{misuse}");
    }
    Ok(())
}

#[test]
fn a_host_module_is_imported_like_any_other() -> Result<(), Error> {
    let vm = Vm::new();
    vm.module("shop.tax")?
        .set("RATE", 20)?
        .function("percent", |amount: i64, rate: i64| amount * rate / 100)?
        .exec("def gross(net): return net + percent(net, RATE)")?;
    vm.exec("import shop.tax; from shop.tax import gross; import importlib")?;
    assert_eq!(
        shown(&vm, "gross(50), importlib.import_module('shop.tax') is shop.tax"),
        "(60, True)"
    );
    Ok(())
}

#[test]
fn what_a_closure_holds_is_dropped_with_it() -> Result<(), Error> {
    let (vm, held) = (Vm::new(), Arc::new(()));
    for name in ["first", "second"] {
        let held = held.clone();
        vm.define(name, move || Arc::strong_count(&held))?;
    }
    vm.exec("cycle = [second]; cycle.append(cycle); del first, second")?;
    assert_eq!(Arc::strong_count(&held), 2);
    drop(vm);
    assert_eq!(Arc::strong_count(&held), 1);
    Ok(())
}

#[test]
fn the_host_takes_over_chosen_code() -> Result<(), Error> {
    let vm = Vm::new();
    vm.exec("def scaled(x, by=2): return x * by")?;
    let (scaled, calls) = (vm.get::<Value>("scaled")?, "[scaled(n) for n in range(4)]");
    assert_eq!(shown(&vm, calls), "[0, 2, 4, 6]");
    scaled.intercept(Function::new("odd", |_function: (), x: i64, by: i64| match x % 2 {
        1 => Evaluation::Done(-x - by),
        _ => Evaluation::Declined,
    }))?;
    assert_eq!(shown(&vm, calls), "[0, -3, 4, -5]");
    scaled.stop_intercepting()?;
    assert_eq!(shown(&vm, calls), "[0, 2, 4, 6]");
    Ok(())
}
