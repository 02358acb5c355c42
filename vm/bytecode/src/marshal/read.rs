//! Reads marshal data straight into the caller's own values.

use dashu_int::{IBig, UBig};
use taipan_meter::PushMetered;
use taipan_text::{Text, TextBuf};

use super::{DEEPEST_PACKED, DIGIT_BITS, LARGEST_PACKED, MAX_DEPTH, tag};
use crate::{Bytecode, Outline};

/// A value that holds no other.
#[derive(Debug)]
pub enum Scalar<'a> {
    None,
    Ellipsis,
    StopIteration,
    Bool(bool),
    Int(i64),
    BigInt(&'a IBig),
    Float(f64),
    Complex(f64, f64),
    Bytes(&'a [u8]),
    Str { text: &'a Text, interned: bool },
}

/// A mutable container, which is made before its items so that it can hold itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    List,
    Set,
    Dict,
}

/// The fields of a code object. The builder checks that the values are tuples and strings.
pub struct CodeParts<V> {
    pub bytecode: Bytecode,
    pub constants: V,
    pub names: V,
    pub local_names: V,
    pub filename: V,
    pub name: V,
    pub qualified_name: V,
}

/// A function whose other parts are in `body`, for [`unpack`].
pub struct Packed<V> {
    pub outline: Outline,
    pub body: Box<[u8]>,
    pub filename: V,
    pub name: V,
    pub qualified_name: V,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The data ended early: an `EOFError`.
    Truncated(&'static str),
    /// A `ValueError`.
    Invalid(&'static str),
    /// An end marker stood where a value belongs: a `TypeError`.
    MissingValue,
}

pub trait Builder {
    type Value: Clone;
    type Error;

    fn fault(&mut self, fault: Fault) -> Self::Error;
    fn scalar(&mut self, scalar: Scalar<'_>) -> Built<Self>;
    fn tuple(&mut self, items: Vec<Self::Value>) -> Built<Self>;
    fn frozen_set(&mut self, items: Vec<Self::Value>) -> Built<Self>;
    fn slice(&mut self, bounds: [Self::Value; 3]) -> Built<Self>;
    fn code(&mut self, parts: CodeParts<Self::Value>) -> Built<Self>;
    fn packed(&mut self, function: Packed<Self::Value>) -> Built<Self>;
    fn empty(&mut self, kind: Collection) -> Built<Self>;
    /// Fills what `empty` made. A dict's items are its keys and values in turn.
    fn fill(
        &mut self,
        kind: Collection,
        collection: &Self::Value,
        items: Vec<Self::Value>,
    ) -> Result<(), Self::Error>;
    /// Called before each nested container, so that the builder can guard the native stack.
    fn descend(&mut self) -> Result<(), Self::Error>;
}

type Built<B> = Result<<B as Builder>::Value, <B as Builder>::Error>;

/// Reads one value, and returns it with the number of bytes that it took.
pub fn read<B: Builder>(data: &[u8], builder: &mut B) -> Result<(B::Value, usize), B::Error> {
    let mut reader = Reader { rest: data, fetch: None, builder, shared: Vec::new(), depth: 0 };
    let value = reader.value()?;
    Ok((value, data.len() - reader.rest.len()))
}

/// Reads the body of a packed function. All of the code in it has an empty file name.
pub fn unpack<B: Builder>(body: &[u8], builder: &mut B) -> Result<CodeParts<B::Value>, B::Error> {
    let sized = lz4_flex::block::uncompressed_size(body).ok().filter(|it| it.0 <= LARGEST_PACKED);
    let data = sized.and_then(|(size, rest)| lz4_flex::block::decompress(rest, size).ok());
    let Some([tag::CODE, rest @ ..]) = data.as_deref() else {
        return Err(builder.fault(Fault::Invalid("bad marshal data (invalid packed code)")));
    };
    let (shared, depth) = (Vec::with_capacity(32), MAX_DEPTH - DEEPEST_PACKED);
    Reader { rest, fetch: None, builder, shared, depth }.code()
}

/// Gives the next so many bytes of a stream, or fewer at its end.
type Fetch<'a, E> = &'a dyn Fn(usize) -> Result<&'a [u8], E>;

/// Reads one value from a stream, and not a byte more.
pub fn read_stream<'a, B: Builder>(fetch: Fetch<'a, B::Error>, builder: &'a mut B) -> Built<B> {
    Reader { rest: &[], fetch: Some(fetch), builder, shared: Vec::new(), depth: 0 }.value()
}

/// A value that references can name. Bytes stay raw until something wants them as a value.
struct Shared<'a, V> {
    value: Option<V>,
    bytes: Option<&'a [u8]>,
}

struct Reader<'a, B: Builder> {
    rest: &'a [u8],
    fetch: Option<Fetch<'a, B::Error>>,
    builder: &'a mut B,
    shared: Vec<Shared<'a, B::Value>>,
    depth: u32,
}

const BAD_REFERENCE: &str = "bad marshal data (invalid reference)";

impl<'a, B: Builder> Reader<'a, B> {
    fn invalid(&mut self, message: &'static str) -> B::Error {
        self.builder.fault(Fault::Invalid(message))
    }

    /// In a stream, fetches the next `count` bytes unless they were already looked at.
    #[inline]
    fn look_ahead(&mut self, count: usize) -> Result<&'a [u8], B::Error> {
        if let ([], Some(fetch)) = (self.rest, self.fetch) {
            self.rest = fetch(count)?;
        }
        Ok(self.rest)
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8], B::Error> {
        self.look_ahead(count)?;
        let taken = self.rest.split_off(..count);
        taken.ok_or_else(|| self.builder.fault(Fault::Truncated("marshal data too short")))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], B::Error> {
        let taken = self.take(N)?;
        Ok(std::array::from_fn(|index| taken[index]))
    }

    fn word(&mut self) -> Result<u32, B::Error> {
        self.array().map(u32::from_le_bytes)
    }

    fn length(&mut self, short: bool) -> Result<usize, B::Error> {
        if short {
            return Ok(self.take(1)?[0].into());
        }
        let length = usize::try_from(self.word()? as i32);
        length.map_err(|_| self.invalid("bad marshal data (size out of range)"))
    }

    fn counted(&mut self, short: bool) -> Result<&'a [u8], B::Error> {
        let length = self.length(short)?;
        self.take(length)
    }

    /// Reads a tag, and reserves a place for the value if it is shared.
    fn open(&mut self) -> Result<(u8, Option<usize>), B::Error> {
        self.look_ahead(1)?;
        let Some(&byte) = self.rest.split_off_first() else {
            return Err(self.builder.fault(Fault::Truncated("EOF read where object expected")));
        };
        let place = (byte & tag::SHARED != 0).then(|| {
            self.shared.push_metered(Shared { value: None, bytes: None });
            self.shared.len() - 1
        });
        Ok((byte & !tag::SHARED, place))
    }

    fn value(&mut self) -> Built<B> {
        let (tag, place) = self.open()?;
        let value = match tag {
            tag::REFERENCE => self.reference(),
            tag::BYTES => {
                let bytes = self.bytes(place)?;
                self.builder.scalar(Scalar::Bytes(bytes))
            }
            tag::TUPLE
            | tag::SHORT_TUPLE
            | tag::FROZEN_SET
            | tag::SLICE
            | tag::CODE
            | tag::PACKED => self.nested(|reader| reader.immutable(tag)),
            tag::LIST => self.nested(|reader| reader.collection(Collection::List, place)),
            tag::SET => self.nested(|reader| reader.collection(Collection::Set, place)),
            tag::DICT => self.nested(|reader| reader.collection(Collection::Dict, place)),
            _ => self.scalar(tag),
        }?;
        if let Some(place) = place {
            self.shared[place].value = Some(value.clone());
        }
        Ok(value)
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Built<B>) -> Built<B> {
        self.depth += 1;
        if self.depth >= MAX_DEPTH {
            return Err(self.invalid("recursion limit exceeded"));
        }
        self.builder.descend()?;
        let value = read(self);
        self.depth -= 1;
        value
    }

    fn reference(&mut self) -> Built<B> {
        let index = self.word()? as usize;
        match self.shared.get_mut(index) {
            Some(Shared { value: Some(value), .. }) => Ok(value.clone()),
            Some(Shared { value, bytes: Some(bytes) }) => {
                Ok(value.insert(self.builder.scalar(Scalar::Bytes(bytes))?).clone())
            }
            _ => Err(self.invalid(BAD_REFERENCE)),
        }
    }

    fn bytes(&mut self, place: Option<usize>) -> Result<&'a [u8], B::Error> {
        let bytes = self.counted(false)?;
        if let Some(place) = place {
            self.shared[place].bytes = Some(bytes);
        }
        Ok(bytes)
    }

    fn bytes_field(&mut self) -> Result<Box<[u8]>, B::Error> {
        match self.open()? {
            (tag::BYTES, place) => self.bytes(place).map(Box::from),
            (tag::REFERENCE, _) => {
                let index = self.word()? as usize;
                let bytes = self.shared.get(index).and_then(|shared| shared.bytes);
                bytes.map(Box::from).ok_or_else(|| self.invalid(BAD_REFERENCE))
            }
            _ => Err(self.invalid("bad marshal data (a code object's field is not bytes)")),
        }
    }

    fn items(&mut self, short: bool) -> Result<Vec<B::Value>, B::Error> {
        let count = self.length(short)?;
        // The count is not trusted until the items have been read.
        let mut items = Vec::with_capacity(count.min(256));
        for _ in 0..count {
            items.push_metered(self.value()?);
        }
        Ok(items)
    }

    fn immutable(&mut self, tag: u8) -> Built<B> {
        match tag {
            tag::CODE => self.code().and_then(|parts| self.builder.code(parts)),
            tag::PACKED => self.packed(),
            tag::SLICE => {
                let bounds = [self.value()?, self.value()?, self.value()?];
                self.builder.slice(bounds)
            }
            tag::FROZEN_SET => self.items(false).and_then(|items| self.builder.frozen_set(items)),
            _ => self.items(tag == tag::SHORT_TUPLE).and_then(|items| self.builder.tuple(items)),
        }
    }

    fn collection(&mut self, kind: Collection, place: Option<usize>) -> Built<B> {
        let collection = self.builder.empty(kind)?;
        if let Some(place) = place {
            self.shared[place].value = Some(collection.clone());
        }
        let mut items = Vec::new();
        if kind == Collection::Dict {
            while self.look_ahead(1)?.first() != Some(&tag::END) {
                items.extend([self.value()?, self.value()?]);
            }
            self.take(1)?;
        } else {
            items = self.items(false)?;
        }
        self.builder.fill(kind, &collection, items)?;
        Ok(collection)
    }

    fn packed(&mut self) -> Built<B> {
        let body = self.counted(false)?.into();
        let outline = Outline {
            arg_count: self.word()?,
            positional_only_count: self.word()?,
            keyword_only_count: self.word()?,
            flags: self.word()?,
            first_line: self.word()?,
            local_count: self.word()?,
            free_count: self.word()?,
        };
        let (filename, name, qualified_name) = (self.value()?, self.value()?, self.value()?);
        self.builder.packed(Packed { outline, body, filename, name, qualified_name })
    }

    fn code(&mut self) -> Result<CodeParts<B::Value>, B::Error> {
        let mut bytecode = Bytecode {
            arg_count: self.word()?,
            positional_only_count: self.word()?,
            keyword_only_count: self.word()?,
            stack_size: self.word()?,
            flags: self.word()?,
            instructions: self.bytes_field()?,
            ..Bytecode::default()
        };
        let (constants, names, local_names) = (self.value()?, self.value()?, self.value()?);
        bytecode.local_kinds = self.bytes_field()?;
        let (filename, name, qualified_name) = (self.value()?, self.value()?, self.value()?);
        bytecode.first_line = self.word()?;
        bytecode.line_table = self.bytes_field()?;
        bytecode.exception_table = self.bytes_field()?;
        Ok(CodeParts { bytecode, constants, names, local_names, filename, name, qualified_name })
    }

    fn scalar(&mut self, tag: u8) -> Built<B> {
        let (big, latin1): (IBig, TextBuf);
        let scalar = match tag {
            tag::END => return Err(self.builder.fault(Fault::MissingValue)),
            tag::NONE => Scalar::None,
            tag::ELLIPSIS => Scalar::Ellipsis,
            tag::STOP_ITERATION => Scalar::StopIteration,
            tag::FALSE | tag::TRUE => Scalar::Bool(tag == tag::TRUE),
            tag::INT => Scalar::Int(i32::from_le_bytes(self.array()?).into()),
            tag::INT64 => Scalar::Int(i64::from_le_bytes(self.array()?)),
            tag::LONG => {
                big = self.big_int()?;
                i64::try_from(&big).map_or(Scalar::BigInt(&big), Scalar::Int)
            }
            tag::FLOAT => Scalar::Float(self.float()?),
            tag::COMPLEX => Scalar::Complex(self.float()?, self.float()?),
            tag::DECIMAL_FLOAT => Scalar::Float(self.decimal()?),
            tag::DECIMAL_COMPLEX => Scalar::Complex(self.decimal()?, self.decimal()?),
            tag::STR | tag::INTERNED => {
                let text = Text::from_bytes(self.counted(false)?);
                let text = text.ok_or_else(|| self.invalid("bad marshal data (invalid UTF-8)"))?;
                Scalar::Str { text, interned: tag == tag::INTERNED }
            }
            tag::ASCII | tag::ASCII_INTERNED | tag::SHORT_ASCII | tag::SHORT_ASCII_INTERNED => {
                let short = matches!(tag, tag::SHORT_ASCII | tag::SHORT_ASCII_INTERNED);
                let bytes = self.counted(short)?;
                let text = if bytes.is_ascii() {
                    Text::from_trusted_bytes(bytes)
                } else {
                    latin1 = bytes.iter().map(|&byte| u32::from(byte)).collect();
                    &latin1
                };
                Scalar::Str { text, interned: tag.is_ascii_uppercase() }
            }
            _ => return Err(self.invalid("bad marshal data (unknown type code)")),
        };
        self.builder.scalar(scalar)
    }

    fn float(&mut self) -> Result<f64, B::Error> {
        self.array().map(f64::from_le_bytes)
    }

    fn decimal(&mut self) -> Result<f64, B::Error> {
        let number = str::from_utf8(self.counted(true)?).ok().and_then(|text| text.parse().ok());
        number.ok_or_else(|| self.invalid("bad marshal data (invalid float)"))
    }

    fn big_int(&mut self) -> Result<IBig, B::Error> {
        let signed_count = self.word()? as i32;
        let (digits, _) = self.take(2 * signed_count.unsigned_abs() as usize)?.as_chunks::<2>();
        if digits.last() == Some(&[0, 0]) {
            return Err(self.invalid("bad marshal data (unnormalized long data)"));
        }
        if digits.iter().any(|&[_, high]| high >= 0x80) {
            return Err(self.invalid("bad marshal data (digit out of range in long)"));
        }
        let mut bytes = vec![0; 2 * digits.len() + 2];
        for (index, &digit) in digits.iter().enumerate() {
            let bit = index * DIGIT_BITS;
            let shifted = (u32::from(u16::from_le_bytes(digit)) << (bit % 8)).to_le_bytes();
            (0..3).for_each(|byte| bytes[bit / 8 + byte] |= shifted[byte]);
        }
        let magnitude = IBig::from(UBig::from_le_bytes(&bytes));
        Ok(if signed_count < 0 { -magnitude } else { magnitude })
    }
}
