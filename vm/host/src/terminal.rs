//! Terminals.

use crate::error::{done, filled, plain_calls, returned, until_nul};
use crate::{Descriptors, Fd, Result};

/// The settings of a terminal.
pub struct TerminalMode {
    /// The input, output, control and local flags, and then the input and output speeds.
    pub numbers: [u32; 6],
    pub characters: [u8; libc::NCCS],
}

impl Descriptors<'_> {
    plain_calls! {
        needs Descriptors;
        /// The controlling end of a new pseudo-terminal.
        fn open_controller(flags: i32) -> Fd = checked(libc::posix_openpt(flags | libc::O_CLOEXEC));
        fn grant_terminal(controller: Fd) -> () = done(libc::grantpt(controller));
        fn unlock_terminal(controller: Fd) -> () = done(libc::unlockpt(controller));
        fn drain_terminal(fd: Fd) -> () = done(libc::tcdrain(fd));
        fn flush_terminal(fd: Fd, queue: i32) -> () = done(libc::tcflush(fd, queue));
        fn control_flow(fd: Fd, action: i32) -> () = done(libc::tcflow(fd, action));
        fn send_break(fd: Fd, duration: i32) -> () = done(libc::tcsendbreak(fd, duration));
        fn foreground_group(fd: Fd) -> i32 = checked(libc::tcgetpgrp(fd));
        fn set_foreground_group(fd: Fd, group: i32) -> () = done(libc::tcsetpgrp(fd, group));
    }

    pub fn is_terminal(self, fd: Fd) -> bool {
        // SAFETY: any integer is accepted.
        self.0.hold(fd).is_ok() && unsafe { libc::isatty(fd) == 1 }
    }

    pub fn terminal_name(self, fd: Fd) -> Result<Vec<u8>> {
        self.0.require(crate::Capability::Descriptors)?;
        let mut name = [0; 256];
        // SAFETY: the pointer and length describe `name`.
        returned(unsafe { libc::ttyname_r(fd, name.as_mut_ptr(), name.len()) })?;
        Ok(until_nul(&name))
    }

    /// The path of the other end of a pseudo-terminal.
    pub fn controlled_name(self, controller: Fd) -> Result<Vec<u8>> {
        self.0.require(crate::Capability::Descriptors)?;
        let mut name = [0; 256];
        // SAFETY: the pointer and length describe `name`.
        returned(unsafe { libc::ptsname_r(controller, name.as_mut_ptr(), name.len()) })?;
        Ok(until_nul(&name))
    }

    /// Columns and lines.
    pub fn terminal_size(self, fd: Fd) -> Result<(u16, u16)> {
        self.0.require(crate::Capability::Descriptors)?;
        window(fd).map(|size| (size.ws_col, size.ws_row))
    }

    /// The controlling end and the terminal end of a new pseudo-terminal.
    pub fn open_terminal(self) -> Result<[Fd; 2]> {
        self.0.require(crate::Capability::Descriptors)?;
        use std::ptr::{null, null_mut};
        // SAFETY: the name, settings and size are optional.
        let ends = unsafe {
            filled(|[main, terminal]: &mut [Fd; 2]| {
                libc::openpty(main, terminal, null_mut(), null(), null())
            })
        }?;
        ends.iter().try_for_each(|&fd| self.set_inheritable(fd, false))?;
        Ok(ends)
    }

    pub fn set_terminal_size(self, fd: Fd, (ws_col, ws_row): (u16, u16)) -> Result<()> {
        self.0.require(crate::Capability::Descriptors)?;
        let size = libc::winsize { ws_col, ws_row, ..window(fd)? };
        // SAFETY: the request reads a `winsize`.
        done(unsafe { libc::ioctl(fd, libc::TIOCSWINSZ, &size) })
    }

    pub fn terminal_mode(self, fd: Fd) -> Result<TerminalMode> {
        self.0.require(crate::Capability::Descriptors)?;
        let raw = settings(fd)?;
        // SAFETY: both calls only read the structure.
        let (input, output) = unsafe { (libc::cfgetispeed(&raw), libc::cfgetospeed(&raw)) };
        let numbers = [raw.c_iflag, raw.c_oflag, raw.c_cflag, raw.c_lflag, input, output];
        Ok(TerminalMode { numbers, characters: raw.c_cc })
    }

    /// `when` is one of the `TCSA*` values.
    pub fn set_terminal_mode(self, fd: Fd, when: i32, mode: &TerminalMode) -> Result<()> {
        self.0.require(crate::Capability::Descriptors)?;
        let [c_iflag, c_oflag, c_cflag, c_lflag, input, output] = mode.numbers;
        let mut raw = settings(fd)?;
        raw = libc::termios { c_iflag, c_oflag, c_cflag, c_lflag, c_cc: mode.characters, ..raw };
        // SAFETY: each call is given a whole `termios`.
        unsafe {
            done(libc::cfsetispeed(&mut raw, input))?;
            done(libc::cfsetospeed(&mut raw, output))?;
            done(libc::tcsetattr(fd, when, &raw))
        }
    }
}

fn settings(fd: Fd) -> Result<libc::termios> {
    // SAFETY: `termios` is plain data.
    unsafe { filled(|raw| libc::tcgetattr(fd, raw)) }
}

fn window(fd: Fd) -> Result<libc::winsize> {
    // SAFETY: the request fills in a `winsize`, which is plain data.
    unsafe { filled(|size: &mut libc::winsize| libc::ioctl(fd, libc::TIOCGWINSZ, size)) }
}
