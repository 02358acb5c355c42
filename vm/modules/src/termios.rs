//! `termios`.

use taipan_builtins::os::blocking;
use taipan_host::{Descriptors, TerminalMode, constants, sys};
use taipan_object::prelude::*;

use crate::system::{Fileno, add_constants, descriptors};

pub static MODULE: ModuleDef = ModuleDef::new("termios", "The settings of terminals.")
    .members(&[functions::MEMBERS])
    .classes(&[&ERROR])
    .init(add_names);

static ERROR: ClassDef =
    ClassDef::new("termios.error").bases(&[Builtin::Exception.id()]).subclassable();

fn add_names(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    let constants = constants!(
        B0 B50 B75 B110 B134 B150 B200 B300 B600 B1200 B1800 B2400 B4800 B9600 B19200 B38400 B57600
        B115200 B230400 B460800 B500000 B576000 B921600 B1000000 B1152000 B1500000 B2000000 B2500000
        B3000000 B3500000 B4000000 CBAUD CBAUDEX CIBAUD EXTA EXTB TCSANOW TCSADRAIN TCSAFLUSH
        TCIFLUSH TCOFLUSH TCIOFLUSH TCOOFF TCOON TCIOFF TCION IGNBRK BRKINT IGNPAR PARMRK INPCK
        ISTRIP INLCR IGNCR ICRNL IXON IXANY IXOFF IMAXBEL IUTF8 OPOST OLCUC ONLCR OCRNL ONOCR ONLRET
        OFILL OFDEL NLDLY NL0 NL1 CRDLY CR0 CR1 CR2 CR3 TABDLY TAB0 TAB1 TAB2 TAB3 XTABS BSDLY BS0
        BS1 VTDLY VT0 VT1 FFDLY FF0 FF1 CSIZE CS5 CS6 CS7 CS8 CSTOPB CREAD PARENB PARODD HUPCL
        CLOCAL CRTSCTS ISIG ICANON ECHO ECHOE ECHOK ECHONL ECHOCTL ECHOPRT ECHOKE FLUSHO NOFLSH
        TOSTOP PENDIN IEXTEN EXTPROC NCCS VINTR VQUIT VERASE VKILL VEOF VTIME VMIN VSWTC VSTART
        VSTOP VSUSP VEOL VREPRINT VDISCARD VWERASE VLNEXT VEOL2 _POSIX_VDISABLE FIOASYNC FIOCLEX
        FIONBIO FIONCLEX FIONREAD TCFLSH TCGETS TCSBRK TCSETS TCSETSF TCSETSW TCXONC TIOCCONS
        TIOCEXCL TIOCGETD TIOCGPGRP TIOCGSERIAL TIOCGWINSZ TIOCINQ TIOCMBIC TIOCMBIS TIOCMGET
        TIOCMSET TIOCM_CAR TIOCM_CD TIOCM_CTS TIOCM_DSR TIOCM_DTR TIOCM_LE TIOCM_RI TIOCM_RNG
        TIOCM_RTS TIOCNOTTY TIOCNXCL TIOCOUTQ TIOCPKT TIOCSCTTY TIOCSETD TIOCSPGRP TIOCSSERIAL
        TIOCSTI TIOCSWINSZ IUCLC XCASE VSWTCH=7 CDSUSP=25 CEOF=4 CEOL=0 CEOT=4 CERASE=127 CFLUSH=15
        CINTR=3 CKILL=21 CLNEXT=22 CQUIT=28 CRPRNT=18 CSTART=17 CSTOP=19 CSUSP=26 CWERASE=23
        IOCSIZE_MASK=1073676288 IOCSIZE_SHIFT=16 NCC=8 N_MOUSE=2 N_PPP=3 N_SLIP=1 N_STRIP=4 N_TTY=0
        TCGETA TCSBRKP TCSETA TCSETAF TCSETAW TIOCGICOUNT TIOCGLCKTRMIOS TIOCGSOFTCAR TIOCLINUX
        TIOCMIWAIT TIOCM_SR TIOCM_ST TIOCPKT_DATA=0 TIOCPKT_DOSTOP=32 TIOCPKT_FLUSHREAD=1
        TIOCPKT_FLUSHWRITE=2 TIOCPKT_NOSTOP=16 TIOCPKT_START=8 TIOCPKT_STOP=4 TIOCSERCONFIG
        TIOCSERGETLSR TIOCSERGETMULTI TIOCSERGSTRUCT TIOCSERGWILD TIOCSERSETMULTI TIOCSERSWILD
        TIOCSER_TEMT=1 TIOCSLCKTRMIOS TIOCSSOFTCAR
    );
    add_constants(vm, namespace, constants);
    Ok(())
}

fn attempt<T: Send>(
    vm: &Vm,
    call: impl Fn(Descriptors) -> taipan_host::Result<T> + Sync,
) -> PyResult<T> {
    let descriptors = descriptors(vm)?;
    blocking(vm, || call(descriptors))?.map_err(|error| {
        let message = vm.new_str(&error.to_string()).into();
        vm.raise_with(&ERROR, &[Value::small_int(error.errno()), message])
    })
}

fn list_of<const N: usize>(value: &Value) -> Option<[Value; N]> {
    value.downcast::<List>()?.to_vec().try_into().ok()
}

fn to_character(vm: &Vm, given: &Value) -> PyResult<u8> {
    match given.downcast::<Bytes>().map(|bytes| &bytes[..]) {
        Some(&[byte]) => Ok(byte),
        _ if given.as_int().is_some() => Ok(vm.to_integer::<i64>(given, "C long")? as u8),
        _ => Err(vm.type_error("tcsetattr: elements of attributes must be characters or integers")),
    }
}

#[natives]
mod functions {
    /// Return [iflag, oflag, cflag, lflag, ispeed, ospeed, cc].
    #[function]
    fn tcgetattr(vm: &Vm, fd: Fileno) -> PyResult<Vec<Value>> {
        let TerminalMode { numbers, characters } = attempt(vm, |all| all.terminal_mode(fd.0))?;
        let mut shown = characters.map(|byte| Value::from(vm.new_bytes(&[byte])));
        if numbers[3] & sys::ICANON == 0 {
            for count in [sys::VMIN, sys::VTIME] {
                shown[count] = Value::small_int(characters[count].into());
            }
        }
        let numbers = numbers.into_iter().map(|number| vm.new_int(number.into()));
        Ok(numbers.chain([vm.new_list(shown.into()).into()]).collect())
    }

    /// Apply a list such as `tcgetattr` returns.
    #[function]
    fn tcsetattr(vm: &Vm, fd: Fileno, when: i32, attributes: &Value) -> PyResult<()> {
        let [numbers @ .., characters] = &list_of::<7>(attributes)
            .ok_or_else(|| vm.type_error("tcsetattr, arg 3: must be 7 element list"))?;
        let characters = list_of::<{ sys::NCCS }>(characters).ok_or_else(|| {
            vm.type_error(format!("tcsetattr: attributes[6] must be {} element list", sys::NCCS))
        })?;
        let mut mode = TerminalMode { numbers: [0; _], characters: [0; _] };
        for (place, given) in mode.numbers.iter_mut().zip(numbers) {
            *place = vm.to_integer::<i64>(given, "C long")? as u32;
        }
        for (place, given) in mode.characters.iter_mut().zip(&characters) {
            *place = to_character(vm, given)?;
        }
        attempt(vm, |all| all.set_terminal_mode(fd.0, when, &mode))
    }

    /// Return the rows and the columns.
    #[function]
    fn tcgetwinsize(vm: &Vm, fd: Fileno) -> PyResult<(u16, u16)> {
        attempt(vm, |all| all.terminal_size(fd.0)).map(|(columns, rows)| (rows, columns))
    }

    /// Set the rows and the columns.
    #[function]
    fn tcsetwinsize(vm: &Vm, fd: Fileno, winsize: &Value) -> PyResult<()> {
        let given = if vm.is_sequence(winsize) { vm.to_vec(winsize)? } else { Vec::new() };
        let [rows, columns] = &given[..] else {
            return Err(vm.type_error("tcsetwinsize, arg 2: must be a two-item sequence"));
        };
        let convert = |count| vm.to_integer(count, "C unsigned short");
        let size = (convert(columns)?, convert(rows)?);
        attempt(vm, |all| all.set_terminal_size(fd.0, size))
    }

    /// Wait until all output has been sent.
    #[function]
    fn tcdrain(vm: &Vm, fd: Fileno) -> PyResult<()> {
        attempt(vm, |all| all.drain_terminal(fd.0))
    }

    /// Discard the input that is unread, the output that is unsent, or both.
    #[function]
    fn tcflush(vm: &Vm, fd: Fileno, queue: i32) -> PyResult<()> {
        attempt(vm, |all| all.flush_terminal(fd.0, queue))
    }

    /// Suspend or resume input or output.
    #[function]
    fn tcflow(vm: &Vm, fd: Fileno, action: i32) -> PyResult<()> {
        attempt(vm, |all| all.control_flow(fd.0, action))
    }

    /// Send a break.
    #[function]
    fn tcsendbreak(vm: &Vm, fd: Fileno, duration: i32) -> PyResult<()> {
        attempt(vm, |all| all.send_break(fd.0, duration))
    }
}
