//! `ZstdDict`, and the functions that make its content.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use taipan_builtins::buffer::Buffer;
use taipan_compress::zstd::{self, DecoderDigest, EncoderDigest, Error, Samples};
use taipan_object::prelude::*;

use super::settings::Direction;
use super::{ERROR, failure};

pub(super) static CLASS: ClassDef = ClassDef::new("compression.zstd.ZstdDict")
    .doc("Content that many small, similar frames can refer to.")
    .payload::<Dictionary>()
    .members(&[methods::MEMBERS]);

#[derive(Payload)]
#[payload(CLASS)]
pub(super) struct Dictionary(Counted<Tables>);

struct Tables {
    content: Arc<[u8]>,
    /// By level.
    for_encoders: RefCell<BTreeMap<i32, Arc<EncoderDigest>>>,
    for_decoders: RefCell<Option<Arc<DecoderDigest>>>,
}

impl Footprint for Tables {
    fn footprint(&self) -> usize {
        self.content.len()
            + self.for_encoders.borrow().values().map(|digest| digest.footprint()).sum::<usize>()
            + self.for_decoders.borrow().as_ref().map_or(0, |digest| digest.footprint())
    }
}

/// How a stream takes a dictionary.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Digested = 0,
    Undigested = 1,
    Prefix = 2,
}

/// Reads a `zstd_dict` argument: a dictionary, alone or paired with a form.
pub(super) fn with_form(
    vm: &Vm,
    argument: &Value,
    usual: Form,
) -> PyResult<(Ref<Native<Dictionary>>, Form)> {
    let refuse = || vm.type_error("zstd_dict argument should be a ZstdDict object.");
    let (dictionary, form) = match argument.downcast::<Tuple>().map(|pair| &pair[..]) {
        Some([dictionary, number]) if vm.has_index(number) => {
            let number: i32 = vm.to_integer(number, "C int")?;
            let mut forms = [Form::Digested, Form::Undigested, Form::Prefix].into_iter();
            (dictionary, forms.find(|&form| form as i32 == number).ok_or_else(refuse)?)
        }
        _ => (argument, usual),
    };
    Ok((dictionary.clone().into_ref().map_err(|_| refuse())?, form))
}

pub(super) fn loading_failure(vm: &Vm, direction: Direction, error: Error) -> Raised {
    failure(vm, &format!("load Zstandard dictionary or prefix for {}", direction.noun()), error)
}

impl Dictionary {
    pub fn content(&self) -> Arc<[u8]> {
        self.0.content.clone()
    }

    fn digest<T>(
        &self,
        vm: &Vm,
        (c_type, size): (&str, usize),
        make: impl FnOnce(&[u8]) -> Option<T> + Send,
    ) -> PyResult<Arc<T>> {
        vm.check_room(size)?;
        let content = &*self.0.content;
        let digest = vm.without_turn(|| make(content)).ok_or_else(|| {
            let message =
                format!("Failed to create a {c_type} instance from Zstandard dictionary content.");
            vm.raise(&ERROR, message)
        })?;
        vm.note_growth(size);
        Ok(Arc::new(digest))
    }

    pub fn encoder_digest(&self, vm: &Vm, level: i32) -> PyResult<Arc<EncoderDigest>> {
        if let Some(digest) = self.0.for_encoders.borrow().get(&level) {
            return Ok(digest.clone());
        }
        let size = EncoderDigest::forecast(self.0.content.len(), level);
        let digest = self.digest(vm, ("ZSTD_CDict", size), |it| EncoderDigest::new(it, level))?;
        Ok(self.0.for_encoders.borrow_mut().entry(level).or_insert(digest).clone())
    }

    pub fn decoder_digest(&self, vm: &Vm) -> PyResult<Arc<DecoderDigest>> {
        if let Some(digest) = &*self.0.for_decoders.borrow() {
            return Ok(digest.clone());
        }
        let digest = self.digest(vm, ("ZSTD_DDict", self.0.content.len()), DecoderDigest::new)?;
        Ok(self.0.for_decoders.borrow_mut().get_or_insert(digest).clone())
    }
}

#[natives("ZstdDict")]
mod methods {
    #[new]
    fn new(
        vm: &Vm,
        class: &Class,
        dict_content: Buffer,
        #[keyword]
        #[default(false)]
        is_raw: bool,
    ) -> PyResult<Ref<Native<Dictionary>>> {
        if dict_content.len() < 8 {
            return Err(vm.value_error(
                "Zstandard dictionary content too short (must have at least eight bytes)",
            ));
        }
        vm.check_room(dict_content.len())?;
        let content = Arc::from(&dict_content.bytes()[..]);
        if !is_raw && zstd::dictionary_id(&content) == 0 {
            return Err(vm.value_error("invalid Zstandard dictionary"));
        }
        let (for_encoders, for_decoders) = Default::default();
        vm.new_instance(class, Dictionary(Counted(Tables { content, for_encoders, for_decoders })))
    }

    #[method]
    fn __repr__(this: &Native<Dictionary>) -> String {
        format!("<ZstdDict dict_id={} dict_size={}>", dict_id(this), __len__(this))
    }

    #[method]
    fn __len__(this: &Native<Dictionary>) -> usize {
        this.0.content.len()
    }

    /// The id that frames name it by, or 0 if it has no header.
    #[getter]
    fn dict_id(this: &Native<Dictionary>) -> u32 {
        zstd::dictionary_id(&this.0.content)
    }

    /// Its bytes.
    #[getter]
    fn dict_content(vm: &Vm, this: &Native<Dictionary>) -> PyResult<Ref<Bytes>> {
        vm.try_new_bytes(&this.0.content)
    }

    /// As a `zstd_dict`, this builds its tables once for each level and shares them.
    #[getter]
    fn as_digested_dict(this: Ref<Native<Dictionary>>) -> (Ref<Native<Dictionary>>, i32) {
        (this, Form::Digested as i32)
    }

    /// As a `zstd_dict`, this has each stream build tables with its own options.
    #[getter]
    fn as_undigested_dict(this: Ref<Native<Dictionary>>) -> (Ref<Native<Dictionary>>, i32) {
        (this, Form::Undigested as i32)
    }

    /// As a `zstd_dict`, this is plain content that comes before the first frame only.
    #[getter]
    fn as_prefix(this: Ref<Native<Dictionary>>) -> (Ref<Native<Dictionary>>, i32) {
        (this, Form::Prefix as i32)
    }
}

/// Runs `fill` over checked samples, with room for a dictionary of `size` bytes.
fn build(
    vm: &Vm,
    (joined, sizes): (&[u8], &Tuple),
    (size, level): (isize, i32),
    verb: &str,
    fill: impl FnOnce(&Samples<'_>, &mut [u8]) -> Result<usize, Error> + Send,
) -> PyResult<Vec<u8>> {
    /// The trainer's tables of frequencies, and the encoder with which it tries each candidate.
    const WORKING_SPACE: usize = 12 << 20;
    if size <= 0 {
        return Err(vm.value_error("dict_size argument should be positive number."));
    }
    let (size, mut lengths, mut output) = (size as usize, Vec::new(), Vec::new());
    vm.reserve(&mut lengths, sizes.len())?;
    for length in sizes.iter() {
        lengths.push(usize::try_from(vm.to_big_int(length)?).unwrap_or(usize::MAX));
    }
    let samples = Samples::new(joined, lengths).ok_or_else(|| {
        vm.value_error("The samples size tuple doesn't match the concatenation's size.")
    })?;
    vm.reserve(&mut output, size)?;
    vm.check_room(WORKING_SPACE + 3 * size + 2 * EncoderDigest::forecast(size, level))?;
    output.resize(size, 0);
    let len = vm.without_turn(|| fill(&samples, &mut output));
    output.truncate(
        len.map_err(|error| failure(vm, &format!("{verb} the Zstandard dictionary"), error))?,
    );
    vm.spend(joined.len())?;
    Ok(output)
}

#[natives("_zstd")]
pub(super) mod training {
    /// The content of a dictionary that suits the samples.
    #[function]
    fn train_dict(
        vm: &Vm,
        samples_bytes: &Bytes,
        samples_sizes: &Tuple,
        dict_size: isize,
    ) -> PyResult<Vec<u8>> {
        let (samples, settings) = ((&samples_bytes[..], samples_sizes), (dict_size, 0));
        build(vm, samples, settings, "train", |samples, output| samples.train(output))
    }

    /// Chosen content, with a header and with statistics from the samples.
    #[function]
    fn finalize_dict(
        vm: &Vm,
        custom_dict_bytes: &Bytes,
        samples_bytes: &Bytes,
        samples_sizes: &Tuple,
        dict_size: isize,
        compression_level: i32,
    ) -> PyResult<Vec<u8>> {
        let (content, samples) = (&custom_dict_bytes[..], (&samples_bytes[..], samples_sizes));
        vm.check_room(2 * EncoderDigest::forecast(content.len(), compression_level))?;
        build(vm, samples, (dict_size, compression_level), "finalize", |samples, output| {
            samples.finalize(content, compression_level, output)
        })
    }
}
