//! The `level` and `options` of a stream.

use taipan_compress::zstd::{Error, Setting};
use taipan_object::prelude::*;

use super::failure;

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Compression,
    Decompression,
}

/// The enumerations that `compression.zstd` has for the keys of each direction.
#[derive(Default)]
struct KeyClasses([Field<Ref<Class>>; 2]);

impl Direction {
    pub fn noun(self) -> &'static str {
        ["compression", "decompression"][self as usize]
    }

    fn find(self, number: i32) -> Option<Setting> {
        let settings = [Setting::OF_ENCODERS, Setting::OF_DECODERS][self as usize];
        settings.iter().copied().find(|setting| setting.number() == number)
    }

    /// Gives each entry of `options` to `set`.
    pub fn apply(
        self,
        vm: &Vm,
        options: &Value,
        mut set: impl FnMut(Setting, i32) -> Result<(), Error>,
    ) -> PyResult<()> {
        let (noun, class, foreign) = match self {
            Direction::Compression => (self.noun(), "ZstdCompressor", "DecompressionParameter"),
            Direction::Decompression => (self.noun(), "ZstdDecompressor", "CompressionParameter"),
        };
        let options = options.downcast::<Dict>().ok_or_else(|| {
            let given = vm.type_name(options);
            vm.type_error(format!("{class}() argument 'options' must be dict, not {given}"))
        })?;
        let foreign_keys = vm.state::<KeyClasses>().0[1 - self as usize].get();
        for (key, value) in options.iter().collect::<Vec<_>>() {
            if foreign_keys.as_ref().is_some_and(|class| vm.class_of(&key).is_subclass_of(class)) {
                return Err(vm.type_error(format!(
                    "{noun} options dictionary key must not be a {foreign} attribute"
                )));
            }
            let (number, value) = (vm.to_integer(&key, "C int")?, vm.to_integer(&value, "C int")?);
            let setting = self.find(number).ok_or_else(|| {
                vm.value_error(format!(
                    "invalid {noun} parameter 'unknown parameter (key {number})'"
                ))
            })?;
            if setting == Setting::LEVEL {
                check_level(vm, Some(value))?;
            }
            set(setting, value).map_err(|_| {
                let (name, range) = (setting.name, valid_range(setting));
                vm.value_error(format!(
                    "{noun} parameter '{name}' received an illegal value {value}; {range}"
                ))
            })?;
        }
        Ok(())
    }
}

fn valid_range(setting: Setting) -> String {
    let (low, high) = setting.bounds().into_inner();
    format!("the valid range is [{low}, {high}]")
}

/// `None` stands for an int too large to show.
pub(super) fn check_level(vm: &Vm, level: Option<i32>) -> PyResult<i32> {
    level.filter(|level| Setting::LEVEL.bounds().contains(level)).ok_or_else(|| {
        let shown = level.map(|level| format!(" {level}")).unwrap_or_default();
        vm.value_error(format!("illegal compression level{shown}; {}", valid_range(Setting::LEVEL)))
    })
}

pub(super) fn add_constants(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    for setting in Setting::OF_ENCODERS.iter().chain(Setting::OF_DECODERS) {
        namespace.set_name(setting.constant, vm.value(setting.number())?);
    }
    let strategies = "fast dfast greedy lazy lazy2 btlazy2 btopt btultra btultra2";
    for (name, number) in strategies.split(' ').zip(1..) {
        namespace.set_name(&*format!("ZSTD_{name}"), vm.new_int(number));
    }
    Ok(())
}

#[natives("_zstd")]
pub(super) mod functions {
    /// The least and the greatest value of a parameter.
    #[function]
    fn get_param_bounds(
        vm: &Vm,
        #[named] parameter: i32,
        is_compress: bool,
    ) -> PyResult<(i32, i32)> {
        let direction = if is_compress { Direction::Compression } else { Direction::Decompression };
        let setting = direction.find(parameter).ok_or_else(|| {
            let task = format!("get zstd {} parameter bounds", direction.noun());
            failure(vm, &task, "Unsupported parameter")
        })?;
        Ok(setting.bounds().into_inner())
    }

    /// Name the classes of the keys of options, so that a mix-up can be refused.
    #[function]
    fn set_parameter_types(
        vm: &Vm,
        #[named] c_parameter_type: Ref<Class>,
        d_parameter_type: Ref<Class>,
    ) {
        let [compression, decompression] = &vm.state::<KeyClasses>().0;
        compression.set(c_parameter_type);
        decompression.set(d_parameter_type);
    }
}
