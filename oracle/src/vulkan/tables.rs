//! A dispatch's tables as the driver must have them: with its own handles, at a stride that it takes.
//!
//! On the device, a job's buffers keep the job's handles, so steps and shaders may move them about. Each dispatch gets
//! a copy of its tables.

use std::collections::HashMap;

use spvray_job::{Group, GroupHandle};

/// The bytes of some whole records.
pub(super) struct Records {
    pub bytes: Vec<u8>,
    pub stride: usize,
}

impl Records {
    /// `alignment` is that of the driver's strides, and `handles` are its own for `groups`. What follows the last
    /// record that has a group is taken for padding. The error is the index of an earlier one that has no handle.
    pub fn new(
        bytes: &[u8],
        stride: u64,
        alignment: usize,
        groups: &[Group],
        handles: &[GroupHandle],
    ) -> Result<Self, usize> {
        let mut driver: HashMap<_, _> = groups.iter().map(|it| it.handle).zip(handles.iter().copied()).rev().collect();
        driver.insert(GroupHandle::ZERO, GroupHandle::ZERO);
        let given: Vec<_> = GroupHandle::of_records(bytes, stride).collect();
        let last = given.iter().rposition(|it| *it != GroupHandle::ZERO && driver.contains_key(it));
        let length = if stride == 0 { bytes.len() } else { stride as usize };
        let padded = length.max(GroupHandle::SIZE).next_multiple_of(alignment);
        let mut laid = vec![0; given.len() * padded];
        for (index, (handle, record)) in given.iter().zip(laid.chunks_mut(padded)).enumerate() {
            let own = &bytes[index * length..];
            record[..own.len().min(length)].copy_from_slice(&own[..own.len().min(length)]);
            let is_padding = last.is_some_and(|last| index > last);
            let handle = driver.get(handle).or(is_padding.then_some(&GroupHandle::ZERO)).ok_or(index)?;
            record[..GroupHandle::SIZE].copy_from_slice(&handle.0);
        }
        Ok(Self { bytes: laid, stride: if stride == 0 { 0 } else { padded } })
    }
}
