//! Between the job's device addresses and the driver's.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use spvray_job::{Data, Inputs, Job, Pointer, Resource, Span};

pub(super) struct Relocation {
    to_device: Addresses,
    pub to_job: Addresses,
    /// Where each resource holds an address that the host wrote.
    written: HashMap<Resource, BTreeSet<usize>>,
    /// Where commands read addresses, whoever writes them.
    consumed: HashMap<Resource, BTreeSet<usize>>,
    /// Whether instances are read from buffers, into which a shader may copy a bottom level's address.
    has_live_instances: bool,
}

/// One side's addresses, and what they are on the other.
#[derive(Clone, Default)]
pub struct Addresses {
    /// By its start, each range's length and its start on the other side.
    buffers: BTreeMap<u64, (u64, u64)>,
    structures: BTreeMap<u64, u64>,
}

impl Addresses {
    /// Translates the words that then equal those of `other`. Nothing else tells a stored address from a number.
    pub fn translate_to_match(&self, bytes: &mut [u8], other: &[u8]) {
        for (offset, wanted) in other.windows(8).enumerate().step_by(4) {
            let Some(own) = bytes.get_mut(offset..offset + 8).filter(|own| *own != wanted) else { continue };
            let mut translated = [0; 8];
            translated.copy_from_slice(own);
            self.translate(&mut translated, [0].into_iter());
            if translated == wanted {
                own.copy_from_slice(wanted);
            }
        }
    }

    /// A pointer just past the end belongs to its range. One that is in none, such as null, stays as it is.
    fn translate(&self, bytes: &mut [u8], offsets: impl Iterator<Item = usize>) {
        for offset in offsets {
            let Some(bytes) = bytes.get_mut(offset..).and_then(<[u8]>::first_chunk_mut) else { continue };
            let address = u64::from_le_bytes(*bytes);
            let in_buffer = || {
                let mut before = self.buffers.range(..=address).rev();
                before.find_map(|(start, &(length, other))| {
                    (address - start <= length).then(|| other.wrapping_add(address - start))
                })
            };
            *bytes = self.structures.get(&address).copied().or_else(in_buffer).unwrap_or(address).to_le_bytes();
        }
    }
}

impl Relocation {
    pub fn new(job: &Job) -> Self {
        let (addresses, mut consumed) = (job.address_space(), HashMap::<_, BTreeSet<_>>::new());
        let (mut seen, mut has_live_instances) = (BTreeSet::new(), false);
        let mut note = |pointer: &Pointer, offsets: &mut dyn Iterator<Item = usize>| {
            let Some(range) = addresses.reach(pointer) else { return };
            let offsets = offsets.take_while(|&offset| offset < range.size).map(|offset| range.offset + offset);
            consumed.entry(Resource::Buffer(range.buffer)).or_default().extend(offsets);
        };
        for build in job.builds().filter(|build| seen.insert(std::sync::Arc::as_ptr(&build.inputs))) {
            let Inputs::InstanceArray(array) = &*build.inputs else { continue };
            has_live_instances |= array.of_pointers || !matches!(array.data, Pointer::Bytes(_));
            let pointers = (0..array.count as usize).filter(|_| array.of_pointers);
            note(&array.data, &mut pointers.map(|index| array.primitive_offset as usize + 8 * index));
        }
        for launch in job.dispatches().map(|dispatch| &dispatch.launch) {
            launch.command().inspect(|(command, _)| note(command, &mut launch.command_addresses().iter().copied()));
        }
        let (to_device, to_job, written) = Default::default();
        Self { to_device, to_job, written, consumed, has_live_instances }
    }

    pub fn add_buffer(&mut self, in_job: u64, on_device: u64, length: usize) {
        self.to_device.buffers.insert(in_job, (length as u64, on_device));
        self.to_job.buffers.insert(on_device, (length as u64, in_job));
    }

    pub fn add_structure(&mut self, in_job: u64, on_device: u64) {
        self.to_device.structures.insert(in_job, on_device);
        self.to_job.structures.insert(on_device, in_job);
    }

    pub fn for_device(&self, data: &Data) -> Vec<u8> {
        let mut bytes = data.bytes.clone();
        self.to_device.translate(&mut bytes, BTreeSet::from_iter(&data.addresses).into_iter().copied());
        bytes
    }

    /// The host has overwritten a span, with addresses at these offsets in it.
    pub fn overwrite(&mut self, span: Span, addresses: &[usize]) {
        let (marks, Range { start, end }) = (self.written.entry(span.resource).or_default(), span.bytes());
        marks.retain(|&offset| offset + 8 <= start || offset >= end);
        marks.extend(addresses.iter().map(|offset| start + offset));
    }

    /// The offsets in a span of the addresses that the host wrote there.
    pub fn addresses_in(&self, span: Span) -> Vec<usize> {
        let marks = self.written.get(&span.resource).into_iter().flat_map(|marks| marks.range(span.bytes()));
        marks.map(|offset| offset - span.offset).filter(|offset| offset + 8 <= span.size).collect()
    }

    /// `bytes` are all of a resource's, from the device.
    pub fn restore(&self, resource: Resource, bytes: &mut [u8]) {
        let marks = [&self.written, &self.consumed].into_iter().filter_map(|all| all.get(&resource));
        self.to_job.translate(bytes, BTreeSet::from_iter(marks.flatten().copied()).into_iter());
        if self.has_live_instances && matches!(resource, Resource::Buffer(_)) {
            for word in bytes.as_chunks_mut().0 {
                *word = self.to_job.structures.get(&u64::from_le_bytes(*word)).map_or(*word, |it| it.to_le_bytes());
            }
        }
    }
}
