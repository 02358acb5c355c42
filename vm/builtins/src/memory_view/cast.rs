//! Seeing the same bytes with another format or shape.

use taipan_object::prelude::*;

use super::item::code_of;
use crate::buffer::{Dimension, Scalar, View};

const MOST_DIMENSIONS: usize = 64;
/// Every native format, for views to borrow theirs from.
const FORMATS: &str = "@c@b@B@h@H@i@I@l@L@q@Q@n@N@P@e@f@d@?";

pub(super) fn is_bytes(format: &str) -> bool {
    matches!(code_of(format), Some(b'b' | b'B' | b'c'))
}

fn lengths(vm: &Vm, shape: &Value) -> PyResult<Vec<usize>> {
    if shape.downcast::<List>().is_none() && shape.downcast::<Tuple>().is_none() {
        return Err(vm.type_error("shape must be a list or a tuple"));
    }
    let shape = vm.to_vec(shape)?;
    if shape.len() > MOST_DIMENSIONS {
        return Err(vm.value_error(format!(
            "memoryview: number of dimensions must not exceed {MOST_DIMENSIONS}"
        )));
    }
    let length = |value: &Value| match value
        .as_int()
        .map(|_| vm.to_integer::<isize>(value, "C ssize_t"))
        .transpose()?
    {
        Some(len @ 1..) => Ok(len as usize),
        Some(_) => Err(vm.value_error("memoryview.cast(): elements of shape must be integers > 0")),
        None => Err(vm.type_error("memoryview.cast(): elements of shape must be integers")),
    };
    shape.iter().map(length).collect()
}

pub(super) fn cast(vm: &Vm, mut view: View, format: &str, shape: Option<&Value>) -> PyResult<View> {
    let refuse = |reason: &str| Err(vm.type_error(format!("memoryview: {reason}")));
    let (is_flat, size) = (view.dimensions.len() == 1, view.byte_len());
    if !view.is_contiguous() {
        return refuse("casts are restricted to C-contiguous views");
    }
    if size == 0 && (shape.is_some() || !is_flat) {
        return refuse("cannot cast view with zeros in shape or strides");
    }
    let lengths = shape.map(|shape| lengths(vm, shape)).transpose()?;
    if !is_flat && lengths.as_ref().is_some_and(|lengths| lengths.len() != 1) {
        return refuse("cast must be 1D -> ND or ND -> 1D");
    }
    let (Some(scalar), Some(at)) = (code_of(format).and_then(Scalar::native), FORMATS.find(format))
    else {
        return Err(vm.value_error(
            "memoryview: destination format must be a native single character format prefixed with an optional '@'",
        ));
    };
    if !is_bytes(view.format) && !is_bytes(format) {
        return refuse("cannot cast between two non-byte formats");
    }
    if size % scalar.size() != 0 {
        return refuse("length is not a multiple of itemsize");
    }
    (view.format, view.item_size) = (&FORMATS[at..at + format.len()], scalar.size());
    view.dimensions.clear();
    let mut stride = view.item_size as isize;
    for len in lengths.unwrap_or(vec![size / view.item_size]).into_iter().rev() {
        view.dimensions.insert(0, Dimension { len, stride });
        stride = stride
            .checked_mul(len as isize)
            .ok_or_else(|| vm.value_error("memoryview.cast(): product(shape) > SSIZE_MAX"))?;
    }
    if stride as usize == size {
        Ok(view)
    } else {
        refuse("product(shape) * itemsize != buffer size")
    }
}
