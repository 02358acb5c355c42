//! `_stat`: reading the mode of a file. `stat.py` has the constants.

use taipan_host::sys;
use taipan_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef::new("_stat", "Tests on the mode of a file.")
    .members(&[functions::MEMBERS, kinds::MEMBERS]);

macro_rules! kinds {
    ($($test:ident $kind:ident $letter:literal $doc:literal,)*) => {
        /// How `ls` shows the kind of a file.
        fn kind_letter(mode: u32) -> char {
            match mode & sys::S_IFMT {
                $(sys::$kind => $letter,)*
                _ => '?',
            }
        }

        #[natives]
        mod kinds {
            $(
                #[doc = $doc]
                #[function]
                fn $test(#[name("object")] mode: u32) -> bool {
                    mode & sys::S_IFMT == sys::$kind
                }
            )*
        }
    };
}

kinds! {
    S_ISDIR S_IFDIR 'd' "Say whether the mode is a directory's.",
    S_ISCHR S_IFCHR 'c' "Say whether the mode is a character device's.",
    S_ISBLK S_IFBLK 'b' "Say whether the mode is a block device's.",
    S_ISREG S_IFREG '-' "Say whether the mode is a regular file's.",
    S_ISFIFO S_IFIFO 'p' "Say whether the mode is a named pipe's.",
    S_ISLNK S_IFLNK 'l' "Say whether the mode is a symbolic link's.",
    S_ISSOCK S_IFSOCK 's' "Say whether the mode is a socket's.",
}

#[natives]
mod functions {
    /// Return the permission bits.
    #[function]
    fn S_IMODE(#[name("object")] mode: u32) -> u32 {
        mode & 0o7777
    }

    /// Return the bits that give the kind of the file.
    #[function]
    fn S_IFMT(#[name("object")] mode: u32) -> u32 {
        mode & sys::S_IFMT
    }

    /// Return the mode as `ls -l` shows it.
    #[function]
    fn filemode(#[name("object")] mode: u32) -> String {
        let mut text = String::from(kind_letter(mode));
        for (shift, special_bit, special) in
            [(6, sys::S_ISUID, 's'), (3, sys::S_ISGID, 's'), (0, sys::S_ISVTX, 't')]
        {
            let letter = |bit: u32, letter| if mode >> shift & bit != 0 { letter } else { '-' };
            let execute = match (mode & special_bit != 0, letter(1, 'x')) {
                (true, 'x') => special,
                (true, _) => special.to_ascii_uppercase(),
                (false, plain) => plain,
            };
            text.extend([letter(4, 'r'), letter(2, 'w'), execute]);
        }
        text
    }
}
