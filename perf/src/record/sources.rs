//! Finds the text of each code object, which for generated code is in no file.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use taipan_interpreter::record;
use taipan_object::prelude::*;

use crate::profile::{Builder, File, naming};
use crate::text::file_name;

struct Text {
    source: String,
    /// For code with a name such as `<string>`, the file and the line that had it compiled.
    origin: Option<(String, i32)>,
}

/// The texts that were compiled, by the address and the digest of each code object that came of
/// them. So no code is kept alive, and an entry that has outlived its code fits no other.
#[derive(Default)]
pub struct Compiled(HashMap<usize, (u32, Rc<Text>)>);

pub fn digest(code: &Code) -> u32 {
    let (mut hasher, bytecode) = (DefaultHasher::new(), code.bytecode());
    (bytecode.first_line, &bytecode.instructions, &bytecode.line_table).hash(&mut hasher);
    hasher.finish() as u32
}

fn is_generated(path: &str) -> bool {
    path.starts_with('<') && naming::library_path(path).is_none()
}

/// `dataclasses` and its kin only do what a line outside them asks for.
fn origin(vm: &Vm) -> Option<(String, i32)> {
    record::callers(vm).find_map(|(code, line)| {
        let path = code.filename().to_string();
        (naming::library_path(&path).is_none() || code.name.text() == "<module>")
            .then_some((path, line))
    })
}

impl Compiled {
    pub fn add(&mut self, vm: &Vm, code: &Code, source: &str) {
        let origin = is_generated(&code.filename().to_string()).then(|| origin(vm)).flatten();
        let text =
            Rc::new(Text { source: source.replace("\r\n", "\n").replace('\r', "\n"), origin });
        let mut waiting = vec![code];
        while let Some(code) = waiting.pop() {
            self.0.insert(std::ptr::from_ref(code).addr(), (digest(code), text.clone()));
            waiting.extend(code.constants().iter().filter_map(Value::downcast::<Code>));
        }
    }

    fn text_of(&self, code: &Code) -> Option<&Text> {
        let (known, text) = self.0.get(&std::ptr::from_ref(code).addr())?;
        (*known == digest(code)).then_some(text)
    }
}

/// Gives each code object its file in a profile.
pub struct Files<'a> {
    compiled: &'a Compiled,
    read: &'a dyn Fn(&str) -> Option<String>,
    roots: Vec<String>,
    /// By the path, and for a text that is in no file by its address or its digest.
    known: HashMap<(String, usize), usize>,
}

impl<'a> Files<'a> {
    pub fn new(
        vm: &Vm,
        compiled: &'a Compiled,
        read: &'a dyn Fn(&str) -> Option<String>,
    ) -> Files<'a> {
        Files { compiled, read, roots: search_path(vm).unwrap_or_default(), known: HashMap::new() }
    }

    pub fn index_of(&mut self, code: &Code, builder: &mut Builder) -> usize {
        let (path, text) = (code.filename().to_string(), self.compiled.text_of(code));
        let is_textless = text.is_none() && is_generated(&path);
        let identity = match text {
            Some(text) => std::ptr::from_ref(text).addr(),
            None if is_textless => digest(code) as usize,
            None => 0,
        };
        *self.known.entry((path.clone(), identity)).or_insert_with(|| {
            let (mut name, mut package) = naming::name_and_package(&path, &self.roots);
            if let Some((origin, line)) = text.and_then(|text| text.origin.as_ref()) {
                name = format!("{path} from {}:{line}", file_name(origin));
                package = naming::name_and_package(origin, &self.roots).1;
            } else if is_textless {
                name = format!("{path} {identity:08x}");
            }
            let source = match text {
                Some(text) => Some(text.source.clone()),
                None => (!is_textless).then(|| (self.read)(&path)).flatten(),
            };
            builder.add_file(File { path, name, package, source, ..File::default() })
        })
    }
}

/// The folders of `sys.path`.
fn search_path(vm: &Vm) -> Option<Vec<String>> {
    let list = vm.import_from("sys", "path").and_then(|path| vm.to_tuple(&path));
    let list = list.map_err(|raised| vm.catch(raised)).ok()?;
    let folders = list.iter().filter_map(Value::as_str).filter_map(|folder| {
        std::path::absolute(std::path::Path::new(".").join(folder.to_string())).ok()
    });
    Some(folders.map(|folder| folder.display().to_string()).collect())
}
