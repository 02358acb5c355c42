//! `_symtable`.

use taipan_compiler::Bump;
use taipan_compiler::symbols::{Binding, MODULE, ScopeId, ScopeKind, SymbolTable, usage};
use taipan_object::prelude::*;

use super::{filename, mode_named, options, reporting, source_text};

pub static SYMTABLE: ModuleDef =
    ModuleDef::new("_symtable", "The compiler's table of scopes and names.")
        .members(&[functions::MEMBERS])
        .init(add_constants);

static ENTRY: ClassDef = ClassDef::new("_symtable.entry")
    .fields(&["id", "name", "type", "lineno", "nested", "symbols", "varnames", "children"])
    .members(&[methods::MEMBERS]);

/// A name's binding is kept above this many bits of usage.
const BINDING_SHIFT: u16 = 12;

fn add_constants(_: &Vm, namespace: &Dict) -> PyResult<()> {
    let constants = [
        ("USE", usage::READ),
        ("DEF_GLOBAL", usage::GLOBAL),
        ("DEF_NONLOCAL", usage::NONLOCAL),
        ("DEF_LOCAL", usage::ASSIGNED),
        ("DEF_PARAM", usage::PARAMETER),
        ("DEF_TYPE_PARAM", usage::TYPE_PARAMETER),
        ("DEF_FREE_CLASS", usage::FREE_IN_METHODS),
        ("DEF_IMPORT", usage::IMPORTED),
        ("DEF_BOUND", usage::BOUND),
        ("DEF_ANNOT", usage::ANNOTATED),
        ("DEF_COMP_ITER", usage::ITERATION_VARIABLE),
        ("DEF_COMP_CELL", usage::COMPREHENSION_CELL),
        ("SCOPE_OFF", BINDING_SHIFT),
        ("SCOPE_MASK", 0xf),
        ("LOCAL", Binding::Local as u16),
        ("GLOBAL_EXPLICIT", Binding::DeclaredGlobal as u16),
        ("GLOBAL_IMPLICIT", Binding::Global as u16),
        ("FREE", Binding::Free as u16),
        ("CELL", Binding::Cell as u16),
        ("TYPE_FUNCTION", ScopeKind::Function as u16),
        ("TYPE_CLASS", ScopeKind::Class as u16),
        ("TYPE_MODULE", ScopeKind::Module as u16),
        ("TYPE_ANNOTATION", ScopeKind::Annotations as u16),
        ("TYPE_TYPE_ALIAS", ScopeKind::TypeAlias as u16),
        ("TYPE_TYPE_PARAMETERS", ScopeKind::TypeParameters as u16),
        ("TYPE_TYPE_VARIABLE", ScopeKind::TypeVariable as u16),
    ];
    constants
        .into_iter()
        .for_each(|(name, value)| _ = namespace.set_name(name, Value::small_int(value.into())));
    Ok(())
}

fn entry(vm: &Vm, table: &SymbolTable<'_>, id: ScopeId) -> PyResult {
    vm.check_stack()?;
    let (scope, symbols) = (&table.scopes[id], vm.new_dict());
    for (&name, symbol) in &scope.symbols {
        symbols.set_name(name, vm.value(symbol.usage | (symbol.binding as u16) << BINDING_SHIFT)?);
    }
    let entry = vm.instantiate(vm.class(&ENTRY))?;
    let fields = [
        vm.value(entry.id()),
        vm.value(scope.name),
        vm.value(scope.kind as u8),
        vm.value(scope.line),
        vm.value(u8::from(scope.is_nested)),
        vm.value(symbols),
        vm.value(scope.parameters.iter().map(|&name| vm.value(name)).collect::<PyResult<Vec<_>>>()),
        vm.value(
            scope
                .children
                .iter()
                .map(|&child| self::entry(vm, table, child))
                .collect::<PyResult<Vec<_>>>(),
        ),
    ];
    for (index, value) in fields.into_iter().enumerate() {
        entry.set_field(index, Some(value?));
    }
    Ok(entry)
}

#[natives]
mod methods {
    #[method]
    fn __repr__(vm: &Vm, this: &Value) -> PyResult<String> {
        let [id, name, line] =
            [0, 1, 3].map(|index| vm.str(&this.field(index).unwrap_or_default()));
        Ok(format!("<symtable entry {}({}), line {}>", name?, id?, line?))
    }
}

#[natives]
mod functions {
    /// Return the outermost scope of some source.
    #[function]
    fn symtable(vm: &Vm, source: &Value, path: &Value, mode: &str) -> PyResult {
        let (path, arena) = (filename(vm, path)?, Bump::new());
        let mode = mode_named(mode).ok_or_else(|| {
            vm.value_error("symtable() arg 3 must be 'exec' or 'eval' or 'single'")
        })?;
        let source = source_text(vm, source, path.text())?;
        let source = source
            .ok_or_else(|| vm.type_error("symtable() arg 1 must be a string or bytes object"))?;
        let options = options(vm, path.text(), mode);
        let table = reporting(vm, path.text(), |warnings| {
            SymbolTable::build(
                &arena,
                taipan_compiler::parse(&arena, &source, &options, warnings)?,
                &options,
                warnings,
            )
        })?;
        entry(vm, &table, MODULE)
    }
}
