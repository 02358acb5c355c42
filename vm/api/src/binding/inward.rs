//! Makes the VM's values from a packet. That comes from the host, and so is trusted.

use smallvec::SmallVec;

use super::classes::Recipe;
use super::{Day, Item, Malformed, Reader, foreign};
use crate::raw::time::{self, Plain, Reading};
use crate::raw::{self, Builtin, IBig, Object, Text, Value};
use crate::{Result, Vm};

/// A larger dict grows as the limits allow.
const FEW_ENTRIES: usize = 64;
const DAY: i128 = 86_400_000_000;

fn calendar(Day { year, month, day }: Day) -> [i32; 3] {
    [year.into(), month.into(), day.into()]
}

impl Vm {
    /// Takes one whole value from the reader. For inside a call.
    #[inline(always)]
    pub(super) fn unpack(&self, reader: &mut Reader<'_>) -> Result<Value> {
        match *reader.item()? {
            Item::Int(number) => Ok(self.raw().new_int(number)),
            Item::Float(bits) => Ok(self.raw().new_float(f64::from_bits(bits))),
            Item::Key(len) => Ok(self.key(reader.text(len)?).into()),
            ref item => self.unpack_object(item, reader),
        }
    }

    fn unpack_all(&self, count: usize, reader: &mut Reader<'_>) -> Result<SmallVec<[Value; 8]>> {
        self.lift(self.raw().check_room(reader.count(count)? * size_of::<Value>()))?;
        let mut values = SmallVec::with_capacity(count);
        for _ in 0..count {
            values.push(self.unpack(reader)?);
        }
        self.lift(self.raw().check_limits()).map(|()| values)
    }

    fn unpack_object(&self, item: &Item, reader: &mut Reader<'_>) -> Result<Value> {
        let vm = self.raw();
        let reading = |fold, microseconds, reader: &mut Reader<'_>| {
            self.unpack(reader).map(|zone| Reading { microseconds, fold, zone })
        };
        self.lift(match *item {
            Item::None => Ok(Value::NONE),
            Item::Bool(truth) => Ok(truth.into()),
            Item::Str(len) => {
                vm.try_new_str(Text::from_trusted_bytes(reader.text(len)?)).map(Into::into)
            }
            Item::Decimal { is_negative, exponent, low, high } => {
                let coefficient = u128::from(high) << 64 | u128::from(low);
                let kind = raw::DecimalKind::Finite;
                raw::new_decimal(vm, kind, is_negative, coefficient.into(), exponent.into())
            }
            Item::Date(day) => Plain::Date(calendar(day)).into_value(vm),
            Item::DateTime { day, fold, microseconds } => {
                Plain::DateTime(calendar(day), reading(fold, microseconds, reader)?).into_value(vm)
            }
            Item::Time { fold, microseconds } => {
                Plain::Time(reading(fold, microseconds, reader)?).into_value(vm)
            }
            Item::Utc => Ok(time::utc(vm)),
            _ => return self.unpack_container(item, reader),
        })
    }

    #[inline(never)]
    fn unpack_container(&self, item: &Item, reader: &mut Reader<'_>) -> Result<Value> {
        let vm = self.raw();
        self.lift(vm.check_stack())?;
        match *item {
            Item::List(count) => {
                let list = vm.new_list(self.unpack_all(count, reader)?.into_vec());
                Ok(list.into())
            }
            Item::Tuple(count) => Ok(vm.new_tuple_from(self.unpack_all(count, reader)?).into()),
            Item::Set(count) | Item::FrozenSet(count) => {
                let set = if let Item::Set(_) = item { vm.new_set() } else { vm.new_frozen_set() };
                for _ in 0..count {
                    self.lift(set.add(vm, &self.unpack(reader)?))?;
                }
                Ok(set.into())
            }
            Item::Dict(count) => {
                let dict = vm.new_dict_with_capacity(count.min(FEW_ENTRIES));
                for _ in 0..count {
                    let (key, value) = (self.unpack(reader)?, self.unpack(reader)?);
                    self.lift(dict.set(vm, &key, value))?;
                }
                Ok(dict.into())
            }
            Item::Attributes(count) => {
                let excerpt = self.lift(vm.instantiate(&*self.excerpt_class()?))?;
                for _ in 0..count {
                    let Item::Key(len) = *reader.item()? else { return Err(Malformed.into()) };
                    let (name, value) = (self.key(reader.text(len)?), self.unpack(reader)?);
                    self.lift(vm.set_own_attribute(&excerpt, &name, value))?;
                }
                Ok(excerpt)
            }
            Item::Instance { shape, fields } => {
                let recipe = self.recipe(reader.shape(shape)?)?;
                self.lift(follow(vm, &recipe, &self.unpack_all(fields, reader)?))
            }
            Item::Constant { shape } => {
                self.lift(follow(vm, &*self.recipe(reader.shape(shape)?)?, &[]))
            }
            _ => self.unpack_rarity(item, reader),
        }
    }

    #[inline(never)]
    fn unpack_rarity(&self, item: &Item, reader: &mut Reader<'_>) -> Result<Value> {
        let vm = self.raw();
        self.lift(match *item {
            Item::BigInt(len) => Ok(vm.new_big_int(IBig::from_le_bytes(reader.text(len)?))),
            Item::Bytes(len) => vm.try_new_bytes(reader.text(len)?).map(Into::into),
            Item::ByteArray(len) => {
                let bytes = reader.text(len)?;
                vm.charge(len).map(|()| taipan_builtins::buffer::new_byte_array(vm, bytes.to_vec()))
            }
            Item::DecimalText(len) => {
                let text =
                    self.lift(vm.try_new_str(Text::from_trusted_bytes(reader.text(len)?)))?;
                let zero = raw::new_decimal(vm, raw::DecimalKind::Finite, false, 0_u8.into(), 0);
                zero.and_then(|zero| vm.call(vm.class_of(&zero).as_value(), &[text.into()]))
            }
            Item::Instant { microseconds } => {
                time::at_instant(vm, microseconds.into(), &self.unpack(reader)?)
            }
            Item::Delta { days, microseconds } => {
                Plain::Delta(i128::from(days) * DAY + i128::from(microseconds)).into_value(vm)
            }
            Item::FixedZone => {
                let arguments = self.lift(vm.to_tuple(&self.unpack(reader)?))?;
                vm.call(&time::fixed_zone_class(vm).to_value(), &arguments)
            }
            Item::Function { handle } => Ok(foreign::function(self, reader.handle(handle)?)),
            Item::Awaitable { handle } => Ok(foreign::awaitable(self, reader.handle(handle)?)),
            _ => return Err(Malformed.into()),
        })
    }

    fn excerpt_class(&self) -> Result<raw::Ref<raw::Class>> {
        let kept = &self.known().excerpt_class;
        if let Some(class) = kept.get() {
            return Ok(class);
        }
        let base = self.wrap(self.raw().class(Builtin::Object).to_value());
        let make = || self.new_class("record", base, self.wrap(self.raw().new_dict()));
        let class =
            self.raw().on_credit(make)?.raw.into_ref::<raw::Class>().map_err(|_| Malformed)?;
        kept.set(class.clone());
        Ok(class)
    }
}

fn follow(vm: &raw::Vm, recipe: &Recipe, fields: &[Value]) -> raw::PyResult {
    match recipe {
        Recipe::Constant(constant) => Ok(constant.clone()),
        Recipe::Call(maker) => vm.call(maker, fields),
        Recipe::Tuple(class) => vm.recast(class, vm.new_tuple(fields).as_value()),
        Recipe::Fill(class, names) => {
            let instance = vm.instantiate(class)?;
            for (name, value) in names.iter().zip(fields) {
                vm.object_set_attr(&instance, name, Some(value))?;
            }
            Ok(instance)
        }
    }
}
