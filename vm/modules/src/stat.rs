//! `_stat`: reading the mode of a file.

use taipan_host::{constants, sys};
use taipan_object::prelude::*;

pub static MODULE: ModuleDef = ModuleDef::new("_stat", "Tests on the mode of a file.")
    .members(&[functions::MEMBERS, kinds::MEMBERS])
    .init(add_names);

fn add_names(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    let constants = constants!(
        S_IFDIR S_IFCHR S_IFBLK S_IFREG S_IFIFO S_IFLNK S_IFSOCK S_IFDOOR=0 S_IFPORT=0 S_IFWHT=0
        S_ISUID S_ISGID S_ISVTX S_ENFMT=1024 S_IREAD S_IWRITE S_IEXEC S_IRWXU S_IRUSR S_IWUSR
        S_IXUSR S_IRWXG S_IRGRP S_IWGRP S_IXGRP S_IRWXO S_IROTH S_IWOTH S_IXOTH UF_SETTABLE=65535
        UF_NODUMP=1 UF_IMMUTABLE=2 UF_APPEND=4 UF_OPAQUE=8 UF_NOUNLINK=16 UF_COMPRESSED=32
        UF_TRACKED=64 UF_DATAVAULT=128 UF_HIDDEN=32768 SF_SETTABLE=4294901760 SF_ARCHIVED=65536
        SF_IMMUTABLE=131072 SF_APPEND=262144 SF_NOUNLINK=1048576 SF_SNAPSHOT=2097152
        SF_FIRMLINK=8388608 SF_DATALESS=1073741824 ST_MODE=0 ST_INO=1 ST_DEV=2 ST_NLINK=3 ST_UID=4
        ST_GID=5 ST_SIZE=6 ST_ATIME=7 ST_MTIME=8 ST_CTIME=9
    );
    crate::system::add_constants(vm, namespace, constants);
    Ok(())
}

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
    /// Return False, since Linux has no such kind of file.
    #[function(alias = "S_ISPORT", alias = "S_ISWHT")]
    fn S_ISDOOR(_mode: u32) -> bool {
        false
    }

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
