//! Statements, with what is known of them, and a connection's cache of those that it used last.

use std::cell::RefCell;
use std::ffi::CString;
use std::ops::Deref;
use std::rc::Rc;

use hashbrown::HashTable;
use libsqlite3_sys::SQLITE_LIMIT_SQL_LENGTH;
use taipan_object::prelude::*;

use crate::PARSE_COLNAMES;
use crate::engine::{Column, Database, Statement};
use crate::errors::{DATA_ERROR, misuse};

pub struct Prepared {
    pub statement: Rc<Statement>,
    /// Whether it starts with INSERT, UPDATE, DELETE or REPLACE.
    pub changes_rows: bool,
    /// The key of each parameter that has one, for a dict of them.
    pub keys: Vec<Option<Value>>,
    /// Whether no parameter has a name other than a number.
    pub takes_sequence: bool,
    layout: RefCell<Option<Rc<Layout>>>,
}

/// A statement's columns.
pub struct Layout {
    generation: i32,
    pub columns: Vec<Column>,
    /// `Cursor.description`.
    pub description: Option<Ref<Tuple>>,
}

fn skip_comments(mut sql: &str) -> &str {
    loop {
        sql = sql.trim_ascii_start();
        let end = match sql.as_bytes() {
            [b'-', b'-', ..] => "\n",
            [b'/', b'*', ..] => "*/",
            _ => return sql,
        };
        sql = sql[2..].split_once(end).map_or("", |(_, rest)| rest);
    }
}

pub fn check_length(vm: &Vm, database: &Database, len: usize) -> PyResult<()> {
    match database.limit(vm, SQLITE_LIMIT_SQL_LENGTH, -1)? {
        Some(most) if len > most as usize => {
            Err(vm.raise(&DATA_ERROR, "query string is too large"))
        }
        _ => Ok(()),
    }
}

impl Prepared {
    /// `None` if there are only comments.
    pub fn new(vm: &Vm, database: &Rc<Database>, sql: &str) -> PyResult<Option<Prepared>> {
        check_length(vm, database, sql.len())?;
        let text =
            CString::new(sql).map_err(|_| misuse(vm, "the query contains a null character"))?;
        let (statement, end) = Statement::prepare(vm, database, &text)?;
        if !sql.get(end..).is_some_and(|rest| skip_comments(rest).is_empty()) {
            return Err(misuse(vm, "You can only execute one statement at a time."));
        }
        let start = skip_comments(sql);
        let starts_with =
            |word: &&str| start.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
        let changes_rows = ["insert", "update", "delete", "replace"].iter().any(starts_with);
        Ok(statement.map(|statement| {
            let key = |name: &Option<String>| Some(vm.new_str(&name.as_ref()?[1..]).into());
            let takes_sequence =
                statement.parameters.iter().flatten().all(|it| it.starts_with('?'));
            let keys = statement.parameters.iter().map(key).collect();
            Prepared {
                statement: Rc::new(statement),
                changes_rows,
                keys,
                takes_sequence,
                layout: RefCell::default(),
            }
        }))
    }

    /// `generation` is that of the latest step.
    pub fn layout(&self, vm: &Vm, generation: i32, detect_types: i32) -> PyResult<Rc<Layout>> {
        if let Some(layout) = self.layout.borrow().as_ref().filter(|it| it.generation == generation)
        {
            return Ok(layout.clone());
        }
        let columns = self.statement.columns(vm)?;
        let describe = |column: &Column| {
            let name = match column.name.split_once('[') {
                Some((name, _)) if detect_types & PARSE_COLNAMES != 0 => {
                    name.strip_suffix(' ').unwrap_or(name)
                }
                _ => &column.name,
            };
            let mut entry = [Value::NONE; 7];
            entry[0] = vm.new_str(name).into();
            vm.new_tuple_of(entry).into()
        };
        let description =
            (!columns.is_empty()).then(|| vm.new_tuple_from(columns.iter().map(describe)));
        let layout = Rc::new(Layout { generation, columns, description });
        self.layout.replace(Some(layout.clone()));
        Ok(layout)
    }
}

/// One cursor's use of a statement, which no other has meanwhile.
pub struct Lease(Rc<Prepared>);

impl Deref for Lease {
    type Target = Prepared;

    fn deref(&self) -> &Prepared {
        &self.0
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.statement.abandon();
    }
}

struct Entry {
    sql: Box<[u8]>,
    hash: u64,
    prepared: Rc<Prepared>,
    last_use: u64,
}

#[derive(Default)]
struct Entries {
    table: HashTable<Entry>,
    uses: u64,
}

pub struct Cache {
    capacity: usize,
    entries: RefCell<Entries>,
}

impl Cache {
    pub fn new(capacity: usize) -> Cache {
        Cache { capacity, entries: RefCell::default() }
    }

    /// `None` if there are only comments.
    #[inline]
    pub fn lease(&self, vm: &Vm, database: &Rc<Database>, sql: &Str) -> PyResult<Option<Lease>> {
        let hash = sql.hash() as u64;
        {
            let Entries { table, uses } = &mut *self.entries.borrow_mut();
            *uses += 1;
            if let Some(entry) = table.find_mut(hash, |entry| *entry.sql == *sql.as_bytes()) {
                entry.last_use = *uses;
                if Rc::strong_count(&entry.prepared) == 1 && entry.prepared.statement.is_idle() {
                    return Ok(Some(Lease(entry.prepared.clone())));
                }
            }
        }
        let prepared = Prepared::new(vm, database, sql.to_utf8(vm)?)?.map(Rc::new);
        Ok(prepared.inspect(|prepared| self.keep(sql.as_bytes(), hash, prepared)).map(Lease))
    }

    /// It takes the place of one that is still in use, which may stay so for long.
    fn keep(&self, sql: &[u8], hash: u64, prepared: &Rc<Prepared>) {
        let Entries { table, uses } = &mut *self.entries.borrow_mut();
        let entry = Entry { sql: sql.into(), hash, prepared: prepared.clone(), last_use: *uses };
        table.entry(hash, |it| *it.sql == *sql, |it| it.hash).insert(entry);
        if table.len() > self.capacity {
            // Several go at once, so that the search for the oldest costs little for each.
            let mut last_uses: Vec<_> = table.iter().map(|entry| entry.last_use).collect();
            let newest_to_go = *last_uses.select_nth_unstable(self.capacity / 8).1;
            table.retain(|entry| entry.last_use > newest_to_go);
        }
    }

    /// That of the texts. SQLite counts the statements.
    pub fn size(&self) -> usize {
        let size = |entry: &Entry| size_of::<(Entry, Prepared, Statement)>() + entry.sql.len();
        self.entries.try_borrow().map_or(0, |entries| entries.table.iter().map(size).sum())
    }
}
