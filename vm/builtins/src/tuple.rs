//! `tuple`.

use taipan_object::prelude::*;

use crate::container::{self, Bound, Count};

pub static TUPLE: ClassDef = ClassDef::builtin(Builtin::Tuple)
    .doc("An immutable sequence.")
    .subclassable()
    .with(flags::SEQUENCE | flags::MATCHES_SELF)
    .members(&[methods::MEMBERS, comparisons::MEMBERS, container::generic::MEMBERS]);

crate::comparisons!(&Tuple, compare);

fn compare(vm: &Vm, tuple: &Tuple, comparison: Comparison, other: &Value) -> PyResult {
    other
        .downcast::<Tuple>()
        .map_or(Ok(Value::NOT_IMPLEMENTED), |other| vm.compare_sequences(tuple, comparison, other))
}

/// The same items in an exact `tuple`.
fn plain(vm: &Vm, tuple: &Tuple) -> Ref<Tuple> {
    tuple.slice(vm, Span::new(None, None, 1, tuple.len()))
}

#[natives("tuple")]
mod methods {
    #[new(parameters = "iterable=(), /", query = crate::shortcuts::tuple)]
    fn new(
        vm: &Vm,
        class: &Class,
        iterable: Option<&Value>,
        keywords: Keywords<'_>,
    ) -> PyResult<Ref<Tuple>> {
        container::check_no_keywords(vm, class, Builtin::Tuple, keywords)?;
        let tuple = iterable.map_or_else(|| Ok(vm.empty_tuple()), |it| vm.to_tuple(it))?;
        Ok(if class.is_builtin(Builtin::Tuple) {
            tuple
        } else {
            vm.new_tuple_instance(class, &tuple)
        })
    }

    #[method]
    fn __len__(tuple: &Tuple) -> usize {
        tuple.len()
    }

    #[method]
    fn __getitem__(vm: &Vm, tuple: &Tuple, key: &Value) -> PyResult {
        vm.tuple_item(tuple, key)
    }

    #[method]
    fn __contains__(vm: &Vm, tuple: &Tuple, key: &Value) -> PyResult<bool> {
        Ok(vm.position_in(tuple, key, 0..tuple.len())?.is_some())
    }

    #[method]
    fn __iter__(vm: &Vm, tuple: Ref<Tuple>) -> Value {
        vm.new_native(TupleIterator::new(tuple)).into()
    }

    #[method]
    fn __hash__(vm: &Vm, tuple: &Tuple) -> PyResult<i64> {
        tuple.hash(vm)
    }

    #[method]
    fn __repr__(vm: &Vm, tuple: &Tuple) -> PyResult<TextBuf> {
        container::bracketed(vm, tuple, ["(", ")"], |out| {
            container::write_items(vm, out, tuple.iter().cloned())?;
            out.push_str(if tuple.len() == 1 { "," } else { "" });
            Ok(())
        })
    }

    #[method(role = Sequence, query = crate::shortcuts::join_tuples)]
    fn __add__(vm: &Vm, tuple: &Tuple, value: &Value) -> PyResult<Ref<Tuple>> {
        let other = value.downcast::<Tuple>().ok_or_else(|| {
            let found = vm.type_name(value);
            vm.type_error(format!("can only concatenate tuple (not \"{found}\") to tuple"))
        })?;
        vm.check_room((tuple.len() + other.len()) * size_of::<Value>())?;
        Ok(match (tuple.len(), other.len()) {
            (_, 0) => plain(vm, tuple),
            (0, _) => plain(vm, other),
            _ => vm.concat_tuples(tuple, other),
        })
    }

    #[method(role = Sequence, alias = "__rmul__")]
    fn __mul__(vm: &Vm, tuple: &Tuple, value: Count) -> PyResult<Ref<Tuple>> {
        if value.0 == 1 {
            return Ok(plain(vm, tuple));
        }
        let mut items = tuple.to_vec();
        vm.repeat_values(&mut items, value.0).map(|()| vm.new_tuple_from(items))
    }

    #[method]
    fn __getnewargs__(vm: &Vm, tuple: &Tuple) -> (Ref<Tuple>,) {
        (plain(vm, tuple),)
    }

    /// The position of the first item that equals `value`.
    #[method(parameters = "value, start=0, stop=sys.maxsize, /")]
    fn index(
        vm: &Vm,
        tuple: &Tuple,
        value: &Value,
        #[default(Bound::START)] start: Bound,
        #[default(Bound::END)] stop: Bound,
    ) -> PyResult<usize> {
        vm.position_in(tuple, value, start.until(stop, tuple.len()))?
            .ok_or_else(|| vm.value_error("tuple.index(x): x not in tuple"))
    }

    /// How many items equal `value`.
    #[method]
    fn count(vm: &Vm, tuple: &Tuple, value: &Value) -> PyResult<usize> {
        vm.count_in(tuple, value)
    }
}
