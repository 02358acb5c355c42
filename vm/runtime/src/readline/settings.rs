//! Key bindings and variables, in the notation of GNU Readline's `.inputrc`.

use std::collections::BTreeMap;

use taipan_builtins::os::fs_decode;
use taipan_object::prelude::*;

use super::history::File;
use super::state;
use crate::host;

const ESCAPE: char = '\x1b';

#[derive(Clone)]
pub enum Action {
    /// By its name in GNU Readline, such as `backward-char`.
    Command(String),
    Insert(String),
}

#[derive(Clone, Default)]
pub struct Settings {
    pub is_vi: bool,
    /// Whether the first Tab lists the completions.
    pub lists_at_once: bool,
    pub completion_is_disabled: bool,
    pub history_size: Option<usize>,
    /// By what the terminal sends for a key.
    pub bindings: BTreeMap<String, Action>,
}

fn control(key: char) -> char {
    if key == '?' { '\x7f' } else { char::from(key as u8 & 0x1f) }
}

/// Reads what follows an opening quote, and returns it with what follows the closing one.
fn unquote(text: &str, quote: char) -> Option<(String, &str)> {
    let (mut rest, mut keys) = (text.chars(), String::new());
    loop {
        let key = match rest.next()? {
            '\\' => match rest.next()? {
                'C' => control(rest.nth(1)?),
                'M' => rest.next().map(|_| ESCAPE)?,
                'e' => ESCAPE,
                'd' => '\x7f',
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            },
            end if end == quote => return Some((keys, rest.as_str())),
            other => other,
        };
        keys.push(key);
    }
}

/// For a name such as `Control-a` or `tab`.
fn named_key(name: &str) -> Option<String> {
    let (modifiers, key) = name.rsplit_once('-').unwrap_or(("", name));
    let key = match &*key.to_lowercase() {
        "tab" => '\t',
        "esc" | "escape" => ESCAPE,
        "ret" | "return" => '\r',
        "lfd" | "newline" => '\n',
        "spc" | "space" => ' ',
        "del" | "rubout" => '\x7f',
        _ => key.parse().ok()?,
    };
    let has = |initial| modifiers.to_lowercase().split('-').any(|it| it.starts_with(initial));
    Some(
        has('m')
            .then_some(ESCAPE)
            .into_iter()
            .chain([if has('c') { control(key) } else { key }])
            .collect(),
    )
}

fn binding(line: &str) -> Option<(String, Action)> {
    let (keys, action) = match line.strip_prefix('"') {
        Some(quoted) => {
            unquote(quoted, '"').map(|(keys, rest)| (keys, rest.trim_start_matches(':')))?
        }
        None => {
            line.split_once(':').and_then(|(name, rest)| Some((named_key(name.trim())?, rest)))?
        }
    };
    let action = action.trim_start();
    let action = match action.chars().next()? {
        quote @ ('"' | '\'') => Action::Insert(unquote(&action[1..], quote)?.0),
        _ => Action::Command(action.split_whitespace().next()?.to_lowercase()),
    };
    Some((keys, action))
}

impl Settings {
    /// As in GNU Readline, a line that means nothing here is skipped: one file serves many programs.
    fn apply(&mut self, line: &str) {
        let lowered = line.to_lowercase();
        let mut words = lowered.split_whitespace();
        if words.next() != Some("set") {
            return self.bindings.extend(binding(line.trim()));
        }
        let (name, value) = (words.next().unwrap_or_default(), words.next().unwrap_or("on"));
        let is_on = matches!(value, "on" | "1");
        match name {
            "editing-mode" => self.is_vi = value == "vi",
            "show-all-if-ambiguous" => self.lists_at_once = is_on,
            "disable-completion" => self.completion_is_disabled = is_on,
            "history-size" => self.history_size = value.parse().ok(),
            _ => {}
        }
    }

    fn holds(&self, condition: &str) -> bool {
        match &*condition.trim().to_lowercase() {
            "mode=vi" => self.is_vi,
            "mode=emacs" => !self.is_vi,
            program => program == "python",
        }
    }

    fn apply_all(&mut self, text: &str) {
        // For each `$if` that is open, whether its lines count, and whether those around it do.
        let mut conditions: Vec<(bool, bool)> = Vec::new();
        for line in text.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
            let counts = conditions.last().is_none_or(|&(own, outer)| own && outer);
            match line.split_once(char::is_whitespace).unwrap_or((line, "")) {
                ("$if", condition) => conditions.push((self.holds(condition), counts)),
                ("$else", _) => conditions.last_mut().into_iter().for_each(|it| it.0 ^= true),
                ("$endif", _) => drop(conditions.pop()),
                _ if counts => self.apply(line),
                _ => {}
            }
        }
    }
}

fn configure(vm: &Vm, text: &str) {
    // Settings are seldom replaced, so all that they are made from counts for good.
    vm.note_reserved(text.len() as isize);
    state(vm).settings.borrow_mut().apply_all(text.trim_start_matches('\u{feff}'));
}

pub fn read_file(vm: &Vm, name: Option<&Value>) -> PyResult<()> {
    let chosen = host(vm).environment().ok().and_then(|it| it.get("INPUTRC"));
    let chosen = chosen.filter(|it| !it.is_empty()).map(|it| Value::from(fs_decode(vm, &it)));
    let file = File::new(vm, name.or(chosen.as_ref()), ".inputrc")?;
    vm.audit("open", || (file.name(), "r", 0))?;
    file.read(vm).map(|contents| configure(vm, &String::from_utf8_lossy(&contents)))
}

#[natives("readline")]
pub mod functions {
    /// Bind a key or set a variable, with a line such as an init file has.
    #[function]
    fn parse_and_bind(vm: &Vm, string: &str) {
        configure(vm, string);
    }

    /// Take bindings and variables from a file, by default $INPUTRC or ~/.inputrc.
    #[function]
    fn read_init_file(vm: &Vm, #[or_none] filename: Option<&Value>) -> PyResult<()> {
        read_file(vm, filename)
    }
}
