//! The second pass: binds names from the outside in, then carries free variables back out.

use rustc_hash::FxHashSet;

use super::*;
use crate::IndexSet;

pub(super) fn resolve(scopes: &mut [Scope<'_>]) -> Result<(), Box<CompileError>> {
    bind_names(scopes, MODULE)?;
    close_over(scopes, MODULE);
    Ok(())
}

fn bind_names(scopes: &mut [Scope<'_>], id: ScopeId) -> Result<(), Box<CompileError>> {
    for index in 0..scopes[id].symbols.len() {
        let (&name, &symbol) = scopes[id].symbols.get_index(index).expect("in range");
        scopes[id].symbols[index].binding =
            binding(scopes, id, name, symbol).map_err(|message| {
                let declared = scopes[id].declarations.iter().find(|(other, _)| *other == name);
                CompileError::at(declared.map_or(Location::NONE, |&(_, at)| at), message)
            })?;
    }
    let children = scopes[id].children.clone();
    children.into_iter().try_for_each(|child| crate::with_stack(|| bind_names(scopes, child)))
}

fn binding(
    scopes: &[Scope<'_>],
    id: ScopeId,
    name: &str,
    symbol: Symbol,
) -> Result<Binding, String> {
    if symbol.has(usage::NONLOCAL) {
        return match enclosing_definition(scopes, id, name) {
            _ if symbol.has(usage::GLOBAL) => Err(format!("name '{name}' is nonlocal and global")),
            _ if id == MODULE => Err("nonlocal declaration not allowed at module level".into()),
            None => Err(format!("no binding for nonlocal '{name}' found")),
            Some(outer) if outer.has(usage::TYPE_PARAMETER) => {
                Err(format!("nonlocal binding not allowed for type parameter '{name}'"))
            }
            Some(_) => Ok(Binding::Free),
        };
    }
    let mut class = id;
    while scopes[class].sees_class {
        class = scopes[class].parent;
    }
    let in_class = scopes[class].symbol(name);
    Ok(if symbol.has(usage::GLOBAL) {
        Binding::DeclaredGlobal
    } else if symbol.has(usage::BOUND) {
        Binding::Local
    } else if in_class.has(usage::GLOBAL) {
        Binding::DeclaredGlobal
    } else if in_class.has(usage::BOUND) && !in_class.has(usage::NONLOCAL) && name != CLASS_DICT {
        Binding::Global
    } else if enclosing_definition(scopes, id, name).is_some() {
        Binding::Free
    } else {
        Binding::Global
    })
}

/// The variable of an enclosing function that `name` refers to in scope `id`.
fn enclosing_definition(scopes: &[Scope<'_>], mut id: ScopeId, name: &str) -> Option<Symbol> {
    loop {
        id = scopes[id].parent;
        match (scopes[id].kind, scopes[id].symbol(name)) {
            (ScopeKind::Module, _) => return None,
            (ScopeKind::Class, _) if CLASS_CELLS.contains(&name) => return Some(Symbol::default()),
            (ScopeKind::Class, _) => {}
            (_, symbol) if symbol.has(usage::GLOBAL) => return None,
            (_, symbol) if symbol.has(usage::BOUND) && !symbol.has(usage::NONLOCAL) => {
                return Some(symbol);
            }
            _ => {}
        }
    }
}

/// Turns the locals that inner scopes use into cells. Returns what the scope needs from outside.
fn close_over<'a>(scopes: &mut [Scope<'a>], id: ScopeId) -> IndexSet<Name<'a>> {
    let is_free =
        |(&name, symbol): (&Name<'a>, &Symbol)| (symbol.binding == Binding::Free).then_some(name);
    let mut needed: IndexSet<_> = scopes[id].symbols.iter().filter_map(is_free).collect();
    let (mut wanted, mut inlined_cells) = (IndexSet::default(), FxHashSet::default());
    for child in std::mem::take(&mut scopes[id].children) {
        let mut free = crate::with_stack(|| close_over(scopes, child));
        if scopes[child].is_inlined {
            inline(scopes, id, child, &mut free, &mut inlined_cells);
        } else {
            scopes[id].children.push(child);
        }
        wanted.extend(free);
    }
    let scope = &mut scopes[id];
    let is_function = scope.is_function_like();
    for (name, symbol) in &mut scope.symbols {
        let is_inlined_cell = inlined_cells.contains(name);
        if is_inlined_cell {
            symbol.usage |= usage::COMPREHENSION_CELL;
        }
        if is_function
            && symbol.binding == Binding::Local
            && (wanted.swap_remove(name) || is_inlined_cell)
        {
            symbol.binding = Binding::Cell;
        }
    }
    if scope.kind == ScopeKind::Class {
        for (provides, name) in scope.provides.iter_mut().zip(CLASS_CELLS) {
            *provides |= wanted.swap_remove(name);
        }
    }
    let has_namespace = scope.kind == ScopeKind::Class || scope.sees_class;
    for name in wanted {
        let symbol = scope.symbols.entry(name);
        let shared =
            symbol.and_modify(|it| it.usage |= usage::FREE_IN_METHODS * u16::from(has_namespace));
        shared.or_insert(Symbol { usage: 0, binding: Binding::Free });
        needed.insert(name);
    }
    needed
}

/// Merges the names of a comprehension into the scope whose frame it will run in.
fn inline<'a>(
    scopes: &mut [Scope<'a>],
    id: ScopeId,
    comprehension: ScopeId,
    free: &mut IndexSet<Name<'a>>,
    inlined_cells: &mut FxHashSet<Name<'a>>,
) {
    let in_class = scopes[id].kind == ScopeKind::Class;
    let inner_scopes = scopes[comprehension].children.clone();
    for (name, mut symbol) in scopes[comprehension].symbols.clone() {
        if symbol.has(usage::PARAMETER) {
            continue;
        }
        if symbol.binding == Binding::Cell || symbol.has(usage::COMPREHENSION_CELL) {
            inlined_cells.insert(name);
        }
        let is_captured =
            inner_scopes.iter().any(|&it| scopes[it].symbol(name).binding == Binding::Free);
        if in_class && symbol.binding == Binding::Free && CLASS_CELLS.contains(&name) {
            symbol.binding = Binding::Global;
            scopes[comprehension].symbols.shift_remove(name);
            if !is_captured {
                free.swap_remove(name);
            }
        }
        match scopes[id].symbols.get(name) {
            None => drop(scopes[id].symbols.insert(name, symbol)),
            Some(outer) if outer.has(usage::BOUND) && !is_captured && !in_class => {
                free.swap_remove(name);
            }
            Some(_) => {}
        }
    }
    scopes[id].children.extend(inner_scopes);
}
