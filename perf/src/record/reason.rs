//! Says in plain words why a site stays slow.

use std::collections::BTreeMap;

use taipan_interpreter::record::{OpRecord, Operands};
use taipan_specializer::OpKind;

/// Fewer runs than this are mostly warm-up.
const FEWEST_RUNS: u64 = 32;
/// The share of a site's runs that makes something a habit and not an exception.
const HABIT: f64 = 0.1;
/// The share of misses above which a site counts as not specialized.
const MOSTLY_MISSED: f64 = 0.25;

/// The share of the runs for each value of `key`, largest first.
pub fn shares<K: Ord>(operands: &[Operands], key: impl Fn(&Operands) -> K) -> Vec<(K, f64)> {
    let total: u64 = operands.iter().map(|operands| operands.runs).sum();
    let mut shares = BTreeMap::<K, f64>::new();
    operands
        .iter()
        .for_each(|it| *shares.entry(key(it)).or_default() += it.runs as f64 / total as f64);
    let mut shares: Vec<_> = shares.into_iter().collect();
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    shares
}

fn varies<K>(shares: &[(K, f64)]) -> bool {
    shares.first().is_some_and(|(_, largest)| *largest < 1.0 - HABIT)
}

pub fn for_op(op: &OpRecord) -> Option<String> {
    if op.flow.runs < FEWEST_RUNS {
        return None;
    }
    let is_missed = op.misses as f64 > op.flow.runs as f64 * MOSTLY_MISSED;
    let obstacles = shares(&op.operands, |operands| operands.obstacle.clone());
    let obstacle = obstacles.into_iter().find_map(|(text, share)| text.filter(|_| share >= HABIT));
    obstacle.or_else(|| variety(op, is_missed)).or_else(|| is_missed.then(|| missing_handler(op)))
}

fn variety(op: &OpRecord, is_missed: bool) -> Option<String> {
    use OpKind::*;
    let is_attribute = matches!(op.kind, LoadAttr | LoadMethod | StoreAttr | LoadSuperMethod);
    // One handler of these takes several classes at no cost.
    if !is_attribute && op.kind != BinaryOp && op.kind != CompareOp && !is_missed {
        return None;
    }
    let positions = 0..op.operands.first()?.classes.len();
    let by_position = positions.map(|index| shares(&op.operands, |it| it.classes[index].clone()));
    match by_position.filter(|classes| varies(classes)).max_by_key(Vec::len) {
        Some(classes) if classes.len() == 2 && !is_attribute => {
            let mut names = [&classes[0].0, &classes[1].0];
            names.sort_by_key(|name| (*name != "int", *name));
            Some(format!("{} and {} alternate", names[0], names[1]))
        }
        Some(classes) => Some(format!("{} classes seen here", classes.len())),
        None if is_attribute => {
            let layouts = shares(&op.operands, std::ptr::from_ref);
            let class = &op.operands.iter().max_by_key(|it| it.runs)?.classes[0];
            let count = op.operands.iter().filter(|it| it.classes[0] == *class).count();
            (varies(&layouts) && count > 1).then(|| {
                format!("{class} has {count} layouts here, since its instances get different attributes or get them in a different order")
            })
        }
        None => None,
    }
}

fn missing_handler(op: &OpRecord) -> String {
    use OpKind::*;
    let usual = op.operands.iter().max_by_key(|it| it.runs).map_or(&[][..], |it| &it.classes);
    match (op.kind, usual) {
        (LoadName | StoreName, _) => "the code runs with a namespace of its own".into(),
        (LoadGlobal | StoreGlobal | MakeFunction, _) => {
            "the code runs with several sets of globals, or they keep gaining and losing names"
                .into()
        }
        (StoreSubscr, [class, _]) if class == "dict" => "the key is new, or slow to compare".into(),
        (Subscript, [class, _]) if class == "dict" => {
            "the key is missing, or slow to compare".into()
        }
        (CallKw, _) => "no specialized handler takes these keyword arguments".into(),
        (Call, [class]) if class == "function" || class == "method" => {
            "the function takes *args or **kwargs".into()
        }
        _ if op.deoptimizations > 8 => "what it caches keeps changing".into(),
        (_, []) => "no specialized handler takes its operands".into(),
        (_, classes) => format!("no specialized handler for {}", classes.join(" and ")),
    }
}
