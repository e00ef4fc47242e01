//! Descriptors, buffers, addresses and images.

use spirv::Dim;
use spvray_job::{Dimension, Format};

use super::{BINDING_TABLE, Note, Wording};
use crate::bind::cells::Span;
use crate::check::fault::{ImageFault, Manner, MemoryFault, Mismatch, NearestBuffer, Racer, SamplerFlaw};
use crate::code::descriptor;
use crate::code::ir::{Access, Space};

const TEXEL_INPUT: &str = "Vulkan, Texel Input Validation";

impl Wording<'_> {
    pub(super) fn memory(&self, fault: &MemoryFault) -> Note {
        match *fault {
            MemoryFault::DescriptorIndex { slot, element, count } => {
                let index = match element == descriptor::LAST_ELEMENT as usize {
                    true => "a negative or huge index".into(),
                    false => format!("the index {element}"),
                };
                let message = match self.binding(slot) {
                    Some(binding) => format!("{index} is outside {binding}, which has {count} descriptors"),
                    None => "a null pointer or descriptor is used".into(),
                };
                Note::new(self.command_rule("None-08114"), message)
            }
            MemoryFault::Unwritten { slot, element, count } => {
                let element = if count > 1 { format!("element {element} of ") } else { String::new() };
                let binding = self.binding(slot).unwrap_or_default();
                Note::new(
                    self.command_rule("None-08114"),
                    format!("{element}{binding} is used, and was never written, or what it held has been destroyed"),
                )
            }
            MemoryFault::UnbuiltScene { structure, query } => Note::new(
                match query {
                    true => "VUID-RuntimeSpirv-OpRayQueryInitializeKHR-06352",
                    false => "VUID-RuntimeSpirv-OpTraceRayKHR-06359",
                },
                format!("a ray enters `{}`, which has not been built", self.prepared.job.structures[structure].name),
            ),
            MemoryFault::NonUniformIndex { slot, element } => {
                let binding = self.binding(slot).unwrap_or_default();
                Note::new(
                    "VUID-RuntimeSpirv-None-10148 and -subgroupSize-10149",
                    format!(
                        "the index into {binding} is {element} here and differs within the subgroup, without NonUniform"
                    ),
                )
            }
            MemoryFault::NonUniformPushIndex => Note::new(
                "VUID-RuntimeSpirv-None-04745",
                "the index into an array of push constants differs between invocations",
            ),
            MemoryFault::OutOfRange { access, write, offset, reach } => {
                self.out_of_range(access, noun(write), offset, reach)
            }
            MemoryFault::UnsetPushConstant { access, offset, size } => {
                let path = access.variable.as_ref().and_then(|variable| variable.1.part_at(offset, size));
                let name = path.map_or_else(String::new, |path| format!(" `{}`", path.trim_start_matches('.')));
                Note::new(
                    self.command_rule("maintenance4-08602"),
                    format!("the push constant{name} at byte {offset} is read, and vkCmdPushConstants never set it"),
                )
            }
            MemoryFault::UnknownAddress { address, bytes, write, ref near } => {
                let near = near.as_ref().map_or_else(String::new, |&NearestBuffer { reach, offset }| {
                    format!(": it is at byte {offset} of {}, which has {}", self.name_of_part(reach), reach.size())
                });
                let noun = noun(write);
                Note::new(
                    "VUID-RuntimeSpirv-PhysicalStorageBuffer64-11819",
                    format!("the {bytes}-byte {noun} at the address {address:#x} is not within any buffer{near}"),
                )
            }
            MemoryFault::StrayAddress { bytes, write, from: NearestBuffer { reach, offset }, landed } => Note::new(
                "VUID-RuntimeSpirv-PhysicalStorageBuffer64-11819",
                format!(
                    "the {bytes}-byte {} is at byte {offset} of {}, which has {}; it lands in {}",
                    noun(write),
                    self.name_of_part(reach),
                    reach.size(),
                    self.name_of_part(landed)
                ),
            ),
            MemoryFault::MisalignedAddress { address, alignment, write } => Note::new(
                "VUID-RuntimeSpirv-PhysicalStorageBuffer64-06315",
                format!(
                    "the address {address:#x} is not aligned to {alignment} bytes, as this {} promises",
                    noun(write)
                ),
            ),
            MemoryFault::UnknownScene { address } => Note::new(
                "SPV_KHR_ray_tracing, OpConvertUToAccelerationStructureKHR",
                format!("{address:#x} is not the address of a top-level acceleration structure"),
            ),
            MemoryFault::Race { owner, byte, ref own, ref other } => {
                let (does, did, memory) = (deed(own), deed(other), self.name_of(owner));
                let message =
                    format!("invocation {does} byte {byte} of {memory}, which {did}, and nothing orders the two");
                Note::new("Vulkan Memory Model, Data Race", message).related(format!("{did} it here"), other.at)
            }
        }
    }

    fn binding(&self, slot: usize) -> Option<String> {
        self.prepared.slots.binding(slot).map(|(set, binding)| format!("set {set}, binding {binding}"))
    }

    fn out_of_range(&self, access: &Access, noun: &str, offset: u32, reach: Span) -> Note {
        let (rule, holder) = match access.space {
            Space::ShaderRecord => (BINDING_TABLE.into(), "the data of its record in "),
            Space::PushConstants => (self.command_rule("None-08601"), ""),
            Space::Descriptor | Space::Address | Space::Workgroup => {
                (self.command_rule("uniformBuffers-06935 and -storageBuffers-06936"), "")
            }
        };
        let place = match access.variable.as_ref().and_then(|variable| variable.1.part_at(offset, access.size)) {
            _ if offset >= 1 << 31 => "at a negative or huge index".into(),
            Some(path) => format!("of `{}`, at byte {offset},", path.trim_start_matches('.')),
            None => format!("at byte {offset}"),
        };
        let (bytes, size, name) = (access.size, reach.size(), self.name_of_part(reach));
        Note::new(rule, format!("the {bytes}-byte {noun} {place} is outside the {size} bytes of {holder}{name}"))
    }

    pub(super) fn image(&self, fault: &ImageFault) -> Note {
        match *fault {
            ImageFault::Mismatch { owner, mismatch, declaration } => {
                let note = self.mismatch(&self.name_of(owner), mismatch);
                match declaration {
                    Some((variable, at)) => note.related(format!("`{variable}` is declared here"), at),
                    None => note,
                }
            }
            ImageFault::FewComponents { owner, given, format } => Note::new(
                self.command_rule("OpImageWrite-08795"),
                format!("a texel of {given} components is written to {}, which is {format}", self.name_of(owner)),
            ),
            ImageFault::Outside { owner, coordinate, level, size } => {
                let axes = size.iter().take_while(|&&side| side > 0).count();
                let (coordinate, size, name) = (&coordinate[..axes], &size[..axes], self.name_of(owner));
                let level = if level == 0 { String::new() } else { format!(" of level {level}") };
                let message = format!("the texel {coordinate:?}{level} is outside {name}, whose size is {size:?}");
                Note::new("Vulkan, Image Reads", message)
            }
            ImageFault::DepthComparison => {
                Note::new(TEXEL_INPUT, "the instruction and its sampler disagree on whether to compare depths")
            }
            ImageFault::Sampler { owner, format, flaw } => self.sampler(&self.name_of(owner), format, flaw),
            ImageFault::AtomicFormat { owner, format } => Note::new(
                self.command_rule("None-02691"),
                format!("{} is {format}, and an atomic needs one channel of 32 bits", self.name_of(owner)),
            ),
        }
    }

    fn sampler(&self, image: &str, format: Format, flaw: SamplerFlaw) -> Note {
        let unfit = |number, what| Note::new(self.command_rule(number), format!("{image} is {format}, {what}"));
        let unnormalized =
            |rule: String, what| Note::new(rule, format!("{image} is sampled with unnormalized coordinates, {what}"));
        match flaw {
            SamplerFlaw::FiltersIntegers => unfit("magFilter-04553", "which cannot have a linear filter"),
            SamplerFlaw::BlendsLevelsOfIntegers { .. } => {
                unfit("mipmapMode-04770", "which cannot have a linear mipmap mode")
            }
            SamplerFlaw::ComparesColours { .. } => {
                unfit("None-06479", "and only depth formats are sure to allow a comparison")
            }
            SamplerFlaw::AddressMode => unnormalized(
                "VUID-VkSamplerCreateInfo-unnormalizedCoordinates-01075".into(),
                "which can only be clamped to the edge or the border",
            ),
            SamplerFlaw::ViewType => {
                unnormalized(self.command_rule("None-08609"), "which are only for plain 1D and 2D images")
            }
            SamplerFlaw::Offset => {
                unnormalized(self.command_rule("None-08610 and -08611"), "which take no offset or comparison")
            }
            SamplerFlaw::Levels => unnormalized(
                "VUID-VkSamplerCreateInfo-unnormalizedCoordinates-01072 to -01074, and -None-09635".into(),
                "which need one level, one filter, the nearest mipmap mode and a level of detail from 0 to 0",
            ),
        }
    }

    fn mismatch(&self, image: &str, mismatch: Mismatch) -> Note {
        match mismatch {
            Mismatch::Dimension { actual, declared } => {
                let actual = match actual {
                    Dimension::One => "1D",
                    Dimension::Two if declared == Dim::DimCube => "2D with under six layers",
                    Dimension::Two => "2D",
                    Dimension::Three => "3D",
                    Dimension::Cube => "a cube",
                };
                let variant = format!("{declared:?}");
                let declared = variant.trim_start_matches("Dim");
                Note::new(
                    self.command_rule("viewType-07752"),
                    format!("{image} is {actual}, and the shader declares it {declared}"),
                )
            }
            Mismatch::Component { actual, declared } => Note::new(
                self.command_rule("format-07753"),
                format!("{image} is {actual}, and the shader takes its texels as {declared}"),
            ),
            Mismatch::Format { actual, declared } => {
                Note::new(TEXEL_INPUT, format!("{image} is {actual}, and the shader declares {declared}"))
            }
        }
    }
}

fn noun(write: bool) -> &'static str {
    if write { "write" } else { "read" }
}

/// Who does what, such as `3,4 writes`.
fn deed(racer: &Racer) -> String {
    let verb = match racer.manner {
        Manner { write: true, atomic: true } => "atomically changes",
        Manner { write: true, atomic: false } => "writes",
        Manner { write: false, atomic: true } => "atomically reads",
        Manner { write: false, atomic: false } => "reads",
    };
    match racer.launch_id {
        [x, y, 0] => format!("{x},{y} {verb}"),
        [x, y, z] => format!("{x},{y},{z} {verb}"),
    }
}
