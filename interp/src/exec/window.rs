//! From a pointer or a descriptor to the bytes that it may reach. Execution and recording both find them here.

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

use spvray_job::{Descriptor, Format};
use spvray_module::ImageType;

use super::frame::Frame;
use super::{Call, Wave};
use crate::bind::cells::{Owner, Window};
use crate::bind::texture::{BLOCK_TEXELS, Texels, View, widen};
use crate::check::fault::MemoryFault;
use crate::code::descriptor;
use crate::code::finding_kind::FindingKind;
use crate::code::ir::{PointerOperands, Space, TexelOperands};
use crate::code::lanes::{Mask, Reg};
use crate::code::site::Spot;

type Block = [[u32; 4]; BLOCK_TEXELS];

/// What each byte stands for in a UNORM channel, and in an sRGB one.
static BYTE_VALUES: LazyLock<[[f64; 256]; 2]> = LazyLock::new(|| {
    let values = |format: Format| std::array::from_fn(|byte| widen(format.decode(&[byte as u8; 4]))[0]);
    [Format::R8G8B8A8_UNORM, Format::R8G8B8A8_SRGB].map(values)
});

/// An image or a texel buffer, as one of a shader's types sees it.
pub struct BoundImage<'a> {
    pub view: Cow<'a, View>,
    pub window: Window<'a>,
    pub format: Format,
    pub descriptor: &'a Descriptor,
    byte_values: &'static [[f64; 256]; 2],
    /// The block of a compressed image that was last decoded, with its number.
    block: RefCell<Option<Box<(usize, Block)>>>,
}

impl<'a> Wave<'a> {
    /// The window that a lane's pointer is in, and its offset there, which may be beyond the end.
    #[inline(always)]
    pub(super) fn locate<'w>(
        &self,
        frame: &Frame,
        pointer: PointerOperands<Reg>,
        space: Space,
        lane: usize,
        call: &Call<'w, 'a>,
    ) -> Option<(Window<'w>, u64)>
    where
        'a: 'w,
    {
        let launch = self.launch;
        let window = match space {
            Space::Address => return launch.memory.locate(frame.bits(&pointer.words(), lane)),
            Space::Descriptor => launch.memory.window_of(launch.descriptor(frame[pointer.base][lane])?)?,
            Space::PushConstants => Window::whole(&launch.push_constants, Owner::PushConstants),
            Space::Workgroup => Window::whole(&call.workgroup.memory, Owner::Workgroup),
            Space::ShaderRecord => {
                let records = launch.records(call.table)?;
                let data = records.data(call.records[lane] as usize);
                Window { start: records.window.start + data.start, size: data.len(), ..records.window }
            }
        };
        Some((window, frame[pointer.offset][lane].into()))
    }

    /// `None` unless the descriptor that `word` names has texels.
    pub(super) fn bound_image(&self, word: u32, ty: &ImageType) -> Option<BoundImage<'a>> {
        let launch = self.launch;
        let (descriptor, view) = (launch.descriptor(word)?, launch.view(word, ty)?);
        let (window, block) = (launch.memory.window_of(descriptor)?, RefCell::new(None));
        Some(BoundImage { window, format: view.format(), view, descriptor, byte_values: &BYTE_VALUES, block })
    }

    /// Reports what is wrong with the descriptor that `lanes` have, out of the `running` ones.
    #[inline]
    pub(super) fn check_descriptor(&mut self, word: u32, spot: Spot, lanes: Mask, running: Mask) {
        let (slot, element) = descriptor::split(word);
        let count = self.launch.slots.get(slot).map_or(0, Vec::len);
        if element >= count {
            self.fault(spot, lanes, |_| MemoryFault::DescriptorIndex { slot, element, count });
        } else if matches!(self.launch.slots[slot][element], Descriptor::Unwritten) {
            self.fault(spot, lanes, |_| MemoryFault::Unwritten { slot, element, count });
        } else if word & descriptor::NON_UNIFORM == 0
            && lanes != running
            && count > 1
            && self.launch.prepared.reports(FindingKind::NonUniformIndex)
        {
            let divergent = self.beside(lanes, running - lanes - self.watch.muted);
            self.remark(spot, divergent, |_| MemoryFault::NonUniformIndex { slot, element });
        }
    }
}

impl BoundImage<'_> {
    /// The number of the texel that a lane names, if it is in the image.
    #[inline(always)]
    pub fn index(&self, frame: &Frame, at: TexelOperands<Reg>, lane: usize) -> Option<usize> {
        self.view.index(frame.words(at.coordinate, lane).map(u32::cast_signed), frame[at.level][lane] as i32)
    }

    /// Where a texel, or its block, is in the cells.
    pub fn offset(&self, index: usize) -> usize {
        let stored = if self.view.is_compressed() { index / BLOCK_TEXELS } else { index };
        self.window.start + stored * self.format.texel_size()
    }

    /// The offset and size of each word of a texel.
    pub fn words(&self, index: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let (start, size) = (self.offset(index), self.format.texel_size());
        (0..size).step_by(4).map(move |offset| (start + offset, (size - offset).min(4)))
    }

    pub fn write(&self, index: usize, texel: [u32; 4]) {
        let (mut bytes, size) = ([0; 16], self.format.texel_size());
        self.format.encode(texel, &mut bytes[..size]);
        self.window.cells.write_bytes(self.offset(index), &bytes[..size]);
    }

    #[inline]
    fn bytes(&self, index: usize) -> [[u8; 4]; 4] {
        let mut words = [[0; 4]; 4];
        words
            .iter_mut()
            .zip(self.words(index))
            .for_each(|(word, (offset, size))| *word = self.window.cells.read(offset, size).to_le_bytes());
        words
    }

    fn any_texel(&self, index: usize) -> [u32; 4] {
        match self.view.is_compressed() {
            true => self.texel_of_block(index),
            false => self.format.decode(self.bytes(index).as_flattened()),
        }
    }

    fn texel_of_block(&self, index: usize) -> [u32; 4] {
        let (number, mut block) = (index / BLOCK_TEXELS, self.block.borrow_mut());
        block.take_if(|known| known.0 != number);
        let decode = || Box::new((number, self.format.decode_block(self.bytes(index).as_flattened())));
        block.get_or_insert_with(decode).1[index % BLOCK_TEXELS]
    }
}

impl Texels for BoundImage<'_> {
    #[inline(always)]
    fn texel(&self, index: usize) -> [u32; 4] {
        let word = |number: usize| self.window.cells.read(self.window.start + 4 * number, 4);
        match self.format {
            Format::R8G8B8A8_UNORM => Format::R8G8B8A8_UNORM.decode(&word(index).to_le_bytes()),
            Format::R8G8B8A8_SRGB => Format::R8G8B8A8_SRGB.decode(&word(index).to_le_bytes()),
            Format::R32G32B32A32_SFLOAT => {
                [word(4 * index), word(4 * index + 1), word(4 * index + 2), word(4 * index + 3)]
            }
            _ => self.any_texel(index),
        }
    }

    /// Only images are filtered, and their windows are whole.
    #[inline(always)]
    fn wide_texel(&self, index: usize) -> [f64; 4] {
        let ([unorm, srgb], words) = (self.byte_values, self.window.cells.words());
        let colour = match self.format {
            Format::R8G8B8A8_UNORM => unorm,
            Format::R8G8B8A8_SRGB => srgb,
            Format::R32G32B32A32_SFLOAT => {
                let texel = &words[4 * index..][..4];
                return widen([0, 1, 2, 3].map(
                    #[inline(always)]
                    |channel: usize| texel[channel].load(Relaxed),
                ));
            }
            _ => return widen(self.any_texel(index)),
        };
        let [r, g, b, a] = words[index].load(Relaxed).to_le_bytes();
        [colour[usize::from(r)], colour[usize::from(g)], colour[usize::from(b)], unorm[usize::from(a)]]
    }
}
