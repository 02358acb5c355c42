//! Chains of filters, which Python describes as sequences of dicts.

use liblzma::stream::{
    Error, Filters, LzmaOptions, MatchFinder, Mode, PRESET_DEFAULT, PRESET_LEVEL_MASK,
};
use taipan_builtins::buffer::Buffer;
use taipan_object::prelude::*;

use super::{ERROR, failure, preset_options};

const LONGEST_CHAIN: usize = 4;
const LZMA1: u64 = 0x4000_0000_0000_0001;
const LZMA2: u64 = 0x21;
const DELTA: u64 = 3;

type AddFilter = for<'a> fn(&'a mut Filters, &[u8]) -> Result<&'a mut Filters, Error>;

/// The filters for machine code.
const BRANCH_FILTERS: [(&str, u64, AddFilter); 6] = [
    ("FILTER_X86", 4, Filters::x86_properties),
    ("FILTER_POWERPC", 5, Filters::powerpc_properties),
    ("FILTER_IA64", 6, Filters::ia64_properties),
    ("FILTER_ARM", 7, Filters::arm_properties),
    ("FILTER_ARMTHUMB", 8, Filters::arm_thumb_properties),
    ("FILTER_SPARC", 9, Filters::sparc_properties),
];

const MATCH_FINDERS: [(&str, MatchFinder); 5] = [
    ("MF_HC3", MatchFinder::HashChain3),
    ("MF_HC4", MatchFinder::HashChain4),
    ("MF_BT2", MatchFinder::BinaryTree2),
    ("MF_BT3", MatchFinder::BinaryTree3),
    ("MF_BT4", MatchFinder::BinaryTree4),
];

const MODES: [(&str, Mode); 2] = [("MODE_FAST", Mode::Fast), ("MODE_NORMAL", Mode::Normal)];

pub(super) fn add_constants(vm: &Vm, namespace: &Dict) -> PyResult<()> {
    let constants = [("FILTER_LZMA1", LZMA1), ("FILTER_LZMA2", LZMA2), ("FILTER_DELTA", DELTA)]
        .into_iter()
        .chain(BRANCH_FILTERS.map(|(name, id, _)| (name, id)))
        .chain(MATCH_FINDERS.map(|(name, finder)| (name, finder as u64)))
        .chain(MODES.map(|(name, mode)| (name, mode as u64)));
    for (name, number) in constants {
        namespace.set_name(name, vm.value(number)?);
    }
    Ok(())
}

/// The dict that describes one filter.
struct Spec<'a> {
    vm: &'a Vm,
    id: u64,
    settings: Ref<Dict>,
}

impl<'a> Spec<'a> {
    fn of(vm: &'a Vm, spec: &Value) -> PyResult<Spec<'a>> {
        let settings = vm.new_dict();
        vm.find_attr(spec, Name::keys)?
            .ok_or_else(|| vm.type_error("Filter specifier must be a dict or dict-like object"))?;
        settings.merge(vm, spec, true)?;
        let id = settings
            .remove_name("id")
            .ok_or_else(|| vm.value_error("Filter specifier must have an \"id\" entry"))?;
        Ok(Spec { vm, id: vm.to_integer(&id, "C unsigned long")?, settings })
    }

    /// The values of the settings so named, which must be all that there are.
    fn take<const N: usize>(&self, family: &str, names: [&str; N]) -> PyResult<[Option<u32>; N]> {
        let numbers =
            names.map(|name| u32::try_from(self.settings.get_name(name)?.as_small_int()?).ok());
        if numbers.iter().flatten().count() != self.settings.len() {
            return Err(self
                .vm
                .value_error(format!("Invalid filter specifier for {family} filter")));
        }
        Ok(numbers)
    }

    fn lzma_settings(&self) -> PyResult<[Option<u32>; 9]> {
        self.take(
            "LZMA",
            ["preset", "dict_size", "lc", "lp", "pb", "nice_len", "depth", "mode", "mf"],
        )
    }

    fn options(&self) -> PyResult<LzmaOptions> {
        let [preset, numbers @ .., mode, finder] = self.lzma_settings()?;
        let mut options = preset_options(self.vm, preset.unwrap_or(PRESET_DEFAULT))?;
        let setters = [
            LzmaOptions::dict_size,
            LzmaOptions::literal_context_bits,
            LzmaOptions::literal_position_bits,
            LzmaOptions::position_bits,
            LzmaOptions::nice_len,
            LzmaOptions::depth,
        ];
        for (number, set) in numbers.into_iter().zip(setters) {
            number.map(|number| set(&mut options, number));
        }
        let refuse = || failure(self.vm, Error::Options);
        if let Some(number) = mode {
            options.mode(MODES.iter().find(|it| it.1 as u32 == number).ok_or_else(refuse)?.1);
        }
        if let Some(number) = finder {
            options.match_finder(
                MATCH_FINDERS.iter().find(|it| it.1 as u32 == number).ok_or_else(refuse)?.1,
            );
        }
        Ok(options)
    }

    fn add_to(&self, chain: &mut Filters) -> PyResult<()> {
        let added = match (self.id, BRANCH_FILTERS.iter().find(|filter| filter.1 == self.id)) {
            (LZMA1, _) => Ok(chain.lzma1(&self.options()?)),
            (LZMA2, _) => Ok(chain.lzma2(&self.options()?)),
            (DELTA, _) => match self.take("delta", ["dist"])?[0].unwrap_or(1) {
                distance @ 1..=256 => chain.delta_properties(&[(distance - 1) as u8]),
                _ => Err(Error::Options),
            },
            (_, Some((.., add))) => {
                add(chain, &self.take("BCJ", ["start_offset"])?[0].unwrap_or(0).to_le_bytes())
            }
            (id, None) => return Err(self.vm.value_error(format!("Invalid filter ID: {id}"))),
        };
        added.map(drop).map_err(|error| failure(self.vm, error))
    }
}

pub(super) fn chain(vm: &Vm, specs: &Value) -> PyResult<Filters> {
    if specs.downcast::<Dict>().is_some() {
        return Err(vm.type_error(format!("{} is not a sequence", vm.type_name(specs))));
    }
    let (mut chain, count) = (Filters::new(), vm.len(specs)?);
    if count > LONGEST_CHAIN {
        return Err(vm.raise(
            &ERROR,
            format!("Too many filters - liblzma supports a maximum of {LONGEST_CHAIN}"),
        ));
    }
    vm.items(specs)?.try_for_each(|spec| Spec::of(vm, &spec?)?.add_to(&mut chain)).map(|()| chain)
}

/// The options of a chain that is just LZMA1.
pub(super) fn lone_options(vm: &Vm, specs: &Value) -> PyResult<LzmaOptions> {
    chain(vm, specs)?;
    match &vm.to_vec(specs)?[..] {
        [only] if let spec @ Spec { id: LZMA1, .. } = Spec::of(vm, only)? => spec.options(),
        _ => Err(
            vm.value_error("Invalid filter chain for FORMAT_ALONE - must be a single LZMA1 filter")
        ),
    }
}

/// The size of dictionary that the one byte of LZMA2's properties stands for.
fn lzma2_dictionary(code: u8) -> u32 {
    ((2 | u64::from(code & 1)) << (code / 2 + 11)).try_into().unwrap_or(u32::MAX)
}

/// The settings that a decoder needs, as `zipfile` stores them before a stream.
#[natives("_lzma")]
pub(super) mod functions {
    #[function]
    fn _encode_filter_properties(vm: &Vm, filter: &Value) -> PyResult<Vec<u8>> {
        const DICTIONARY_BITS: [u32; 10] = [18, 20, 21, 22, 22, 23, 23, 24, 25, 26];
        let spec = Spec::of(vm, filter)?;
        spec.add_to(&mut Filters::new())?;
        if spec.id == DELTA {
            return Ok(vec![(spec.take("delta", ["dist"])?[0].unwrap_or(1) - 1) as u8]);
        }
        if !matches!(spec.id, LZMA1 | LZMA2) {
            let offset = spec.take("BCJ", ["start_offset"])?[0].filter(|&offset| offset != 0);
            return Ok(offset.into_iter().flat_map(u32::to_le_bytes).collect());
        }
        let [preset, size, context, literal, position, ..] = spec.lzma_settings()?;
        let level = preset.unwrap_or(PRESET_DEFAULT) & PRESET_LEVEL_MASK;
        let size = size.unwrap_or(1 << DICTIONARY_BITS[level as usize]);
        if spec.id == LZMA2 {
            return Ok(vec![(0..40).find(|&code| lzma2_dictionary(code) >= size).unwrap_or(40)]);
        }
        let (context, literal) = (context.unwrap_or(3), literal.unwrap_or(0));
        let (..=4, position @ ..=4) = (context.saturating_add(literal), position.unwrap_or(2))
        else {
            return Err(failure(vm, Error::Program));
        };
        Ok([&[((position * 5 + literal) * 9 + context) as u8][..], &size.to_le_bytes()].concat())
    }

    #[function]
    fn _decode_filter_properties(
        vm: &Vm,
        filter_id: u64,
        encoded_props: Buffer,
    ) -> PyResult<Ref<Dict>> {
        let is_branch = BRANCH_FILTERS.iter().any(|filter| filter.1 == filter_id);
        let settings: Vec<(&str, u32)> = match (filter_id, &*encoded_props.bytes()) {
            (LZMA1, &[bits @ ..225, a, b, c, d]) if bits % 9 + bits / 9 % 5 <= 4 => {
                let (bits, size) = (u32::from(bits), u32::from_le_bytes([a, b, c, d]));
                vec![("lc", bits % 9), ("lp", bits / 9 % 5), ("pb", bits / 45), ("dict_size", size)]
            }
            (LZMA2, &[code @ ..=40]) => vec![("dict_size", lzma2_dictionary(code))],
            (DELTA, &[distance]) => vec![("dist", u32::from(distance) + 1)],
            (_, [] | [0, 0, 0, 0]) if is_branch => vec![],
            (_, &[a, b, c, d]) if is_branch => {
                vec![("start_offset", u32::from_le_bytes([a, b, c, d]))]
            }
            _ => return Err(failure(vm, Error::Options)),
        };
        let spec = vm.new_dict();
        spec.set_name("id", vm.value(filter_id)?);
        for (name, number) in settings {
            spec.set_name(name, vm.value(number)?);
        }
        Ok(spec)
    }
}
