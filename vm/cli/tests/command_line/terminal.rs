//! The prompt, in a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use nix::pty::{Winsize, openpty};

use crate::folder::{Folder, INTERRUPTIBLE};

const PATIENCE: Duration = Duration::from_secs(120);
const UP: &str = "\x1b[A";
const LEFT: &str = "\x1b[D";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";
/// The editor asks for pastes to be marked when it starts on a line.
const READY: &str = "\x1b[?2004h";

struct Terminal {
    child: Child,
    keys: File,
    screen: Receiver<Vec<u8>>,
    unread: String,
}

impl Terminal {
    /// With the basic prompt, which the line editor reads.
    fn open(folder: &Folder, arguments: &[&str]) -> Terminal {
        Terminal::with(folder, arguments, &[("NO_COLOR", "1"), ("PYTHON_BASIC_REPL", "1")])
    }

    fn with(folder: &Folder, arguments: &[&str], variables: &[(&str, &str)]) -> Terminal {
        let size = Winsize { ws_row: 24, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 };
        let pair = openpty(&size, None).unwrap();
        let side = || pair.slave.try_clone().unwrap();
        // Only a controlling terminal turns Ctrl-C into a signal.
        let mut command = Command::new("setsid");
        command.arg("--ctty").args(INTERRUPTIBLE).args(arguments).current_dir(folder.path(""));
        command
            .env_clear()
            .env("HOME", folder.path(""))
            .env("TERM", "xterm")
            .envs(variables.iter().copied());
        let child = command.stdin(side()).stdout(side()).stderr(side()).spawn().unwrap();
        let keys = File::from(pair.master);
        let (mut output, (sender, screen)) = (keys.try_clone().unwrap(), mpsc::channel());
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                _ = sender.send(buffer[..count].to_vec());
            }
        });
        Terminal { child, keys, screen, unread: String::new() }
    }

    #[track_caller]
    fn expect(&mut self, text: &str) -> &mut Terminal {
        while !self.unread.contains(text) {
            let Ok(more) = self.screen.recv_timeout(PATIENCE) else {
                panic!("waited for {text:?}, and saw {:?}", self.unread);
            };
            self.unread += &String::from_utf8_lossy(&more);
        }
        self.unread.drain(..self.unread.find(text).unwrap() + text.len());
        self
    }

    fn press(&mut self, keys: &str) -> &mut Terminal {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    fn at(&mut self, prompt: &str, keys: &str) -> &mut Terminal {
        self.expect(READY).expect(prompt).press(keys)
    }

    #[track_caller]
    fn leave(&mut self) {
        assert!(self.at(">>> ", CTRL_D).child.wait().unwrap().success());
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.child.kill();
    }
}

#[test]
fn a_line_can_be_edited_and_a_block_takes_several() {
    let folder = Folder::with(&[]);
    let mut terminal = Terminal::open(&folder, &[]);
    terminal.expect("Python 3.14").at(">>> ", &format!("6 7{LEFT}*\r")).expect("42\r\n");
    terminal.at(">>> ", "def f(x):\r").at("... ", "\treturn x + _\r").at("... ", "\r");
    terminal.at(">>> ", "f(100)\r").expect("142\r\n").leave();
}

#[test]
fn the_history_keeps_whole_blocks_for_the_next_session() {
    let folder = Folder::with(&[(".python_history", "earlier\n")]);
    let mut first = Terminal::with(&folder, &[], &[]);
    first.at(">>> ", "for n in 5, 6:\rn * 11\r\r").expect("66").leave();
    assert!(folder.read(".python_history").starts_with("earlier\nfor n in 5, 6:\r\n    n * 11"));
    let mut second = Terminal::with(&folder, &[], &[]);
    second.at(">>> ", "\x10\r\r").expect("55\r\n66\r\n");
}

#[test]
fn tab_completes_names_attributes_and_modules() {
    let folder = Folder::with(&[("local_module.py", "print('im' + 'ported')")]);
    let mut terminal = Terminal::with(&folder, &["-ic", "greeting = 'hello'"], &[]);
    terminal.at(">>> ", "greet\t.upp\t\r").expect("'HELLO'");
    terminal.at(">>> ", "import local_m\t\r").expect("imported").leave();
}

#[test]
fn the_prompt_has_colours_and_bare_commands() {
    let folder = Folder::with(&[]);
    let mut terminal = Terminal::with(&folder, &[], &[]);
    terminal.at(">>> ", "pass\r").expect("\x1b[1;34mpass");
    terminal.at(">>> ", "help\r").expect("help>").press("q\r").expect("leaving help");
    assert!(terminal.at(">>> ", "exit\r").child.wait().unwrap().success());
}

#[test]
fn the_prompt_of_asyncio_awaits() {
    let folder = Folder::with(&[]);
    let mut terminal = Terminal::with(&folder, &["-m", "asyncio"], &[]);
    terminal.at(">>> ", "await asyncio.sleep(0, 111 * 7)\r").expect("777\r\n").leave();
}

#[test]
fn the_debugger_completes_and_recalls() {
    let folder = Folder::with(&[]);
    let mut terminal = Terminal::open(&folder, &["-c", "quantity = 70; breakpoint()"]);
    terminal.at("(Pdb) ", "p quan\t + 7\r").expect("77\r\n");
    terminal.at("(Pdb) ", &format!("{UP}0\r")).expect("140\r\n");
}

#[test]
fn a_signal_handler_can_end_an_edited_input() {
    let folder = Folder::with(&[]);
    let source = "import readline, signal\n\
        signal.signal(signal.SIGALRM, lambda *_: 1 / 0); signal.setitimer(0, 1)\n\
        try: input()\n\
        except ZeroDivisionError: print('late')\n\
        readline.set_startup_hook(lambda: readline.insert_text('ab'))\n\
        print(input('? ').upper()); input('? ')";
    let mut terminal = Terminal::open(&folder, &["-c", source]);
    terminal.expect("late").at("? ", &format!("{LEFT}c\r")).expect("ACB");
    terminal.at("? ", CTRL_C).expect("KeyboardInterrupt");
}

#[test]
fn a_paste_may_hold_several_statements_and_blank_lines() {
    let folder = Folder::with(&[]);
    let mut terminal = Terminal::open(&folder, &[]);
    let pasted = "def f():\r    x = 20\r\r    return x\ry = 3\rf() * y";
    terminal.at(">>> ", &format!("\x1b[200~{pasted}\x1b[201~\r")).expect("60\r\n");
    // Not every terminal marks a paste.
    terminal.at(">>> ", "a = 11\rb = 7\ra * b\r").expect("77\r\n").leave();
}

#[test]
fn ctrl_c_cancels_an_entry_or_a_running_loop() {
    let folder = Folder::with(&[]);
    let mut terminal = Terminal::open(&folder, &["-ic", "x = 500"]);
    terminal.at(">>> ", "if True:\r").at("... ", "  x = 0\r").at("... ", CTRL_C);
    terminal
        .expect("KeyboardInterrupt")
        .at(">>> ", "print('sp' + 'in'); any(0 for _ in iter(int, 1))\r");
    terminal.expect("spin").press(CTRL_C).expect("KeyboardInterrupt");
    terminal.at(">>> ", "x + 1\r").expect("501\r\n").leave();
}

#[test]
fn threads_run_while_the_prompt_waits() {
    let folder = Folder::with(&[]);
    let source = "import os, threading, time\n\
        def wait():\n  while not os.path.exists('go'): time.sleep(0.01)\n  print('awake')\n\
        threading.Thread(target=wait).start()";
    let mut terminal = Terminal::open(&folder, &["-ic", source]);
    terminal.at(">>> ", "");
    folder.write("go", "");
    terminal.expect("awake").press("\r").leave();
}
