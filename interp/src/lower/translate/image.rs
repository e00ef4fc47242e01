//! Image instructions, each brought to the fixed list of operands that its [`ImageOp`] has.

use spirv::{Dim, ExecutionModel, ImageOperands, Op};
use spvray_job::Format;
use spvray_module::{Form, ImageType, Result, Scalar, Type};

use super::Translator;
use super::num::{FLOAT, INT, Num, UINT};
use super::values::As;
use crate::code::ir::{Effect, GatherOperands, ImageOp, SampleOperands, SizeOperands, TexelOperands, Value};

/// The positions of the optional operands that matter here.
#[derive(Default)]
struct Extras {
    lod: Option<usize>,
    gradients: Option<usize>,
    offset: Option<usize>,
    offsets: Option<usize>,
    min_lod: Option<usize>,
    /// The type that `SignExtend` or `ZeroExtend` gives the texel.
    component: Option<Scalar>,
}

impl Extras {
    fn applied_to(&self, ty: ImageType) -> ImageType {
        ImageType { component: self.component.unwrap_or(ty.component), ..ty }
    }
}

impl<'a> Translator<'a> {
    pub(super) fn image(&mut self) -> Result<bool> {
        use Op::*;
        let b = self.b;
        match self.it.op {
            Image => {
                let (words, _) = self.image_operand()?;
                self.define_words(vec![words[0]])?;
            }
            ImageQuerySize | ImageQuerySizeLod => {
                let (words, ty) = self.image_operand()?;
                let level = if self.it.op == ImageQuerySizeLod { self.word(1)? } else { b.constant(0) };
                let args = SizeOperands { image: words[0], level }.followed_by(&[]);
                self.define_texel(&b.effect(Effect::Image(ImageOp::Size, ty), &args, 4), UINT)?;
            }
            ImageQueryLevels => {
                let (words, ty) = self.image_operand()?;
                self.define_texel(&b.effect(Effect::Image(ImageOp::Levels, ty), &words[..1], 1), UINT)?;
            }
            ImageRead | ImageFetch => {
                let (words, ty) = self.image_operand()?;
                let extras = self.extras(2)?;
                let (ty, args) = (extras.applied_to(ty), self.texel_address(words[0], ty, extras)?);
                self.define_texel(&b.effect(Effect::Image(ImageOp::Read, ty), &args, 4), ty.component)?;
            }
            ImageWrite => self.image_write()?,
            ImageTexelPointer => {
                let pointer = self.pointer(0)?;
                let Form::Handle(Type::Image(ty)) = pointer.shape.form else {
                    return Err(self.wrong_type(0, &pointer.shape));
                };
                let image = self.load(&pointer)?[0];
                let args = self.texel_address(image, ty, Extras::default())?;
                self.define_words(vec![image, b.effect(Effect::Image(ImageOp::TexelOffset, ty), &args, 1)[0]])?;
            }
            ImageSampleImplicitLod | ImageSampleExplicitLod | ImageGather => self.sample(false, false)?,
            ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod | ImageDrefGather => self.sample(false, true)?,
            ImageSampleProjImplicitLod | ImageSampleProjExplicitLod => self.sample(true, false)?,
            ImageSampleProjDrefImplicitLod | ImageSampleProjDrefExplicitLod => self.sample(true, true)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn image_operand(&mut self) -> Result<(Vec<Value>, ImageType)> {
        let image = self.data(0)?;
        let Form::Handle(Type::Image(ty) | Type::SampledImage(ty)) = image.shape.form else {
            return Err(self.wrong_type(0, &image.shape));
        };
        if ty.multisampled {
            return Err(self.it.unsupported("a multisampled image"));
        }
        if ty.dim == Dim::DimSubpassData {
            return Err(self.it.unsupported("an input attachment"));
        }
        Ok((image.words.to_vec(), ty))
    }

    fn extras(&self, mask_position: usize) -> Result<Extras> {
        let mask = ImageOperands::from_bits_retain(self.it.rest(mask_position).first().copied().unwrap_or(0));
        let (mut extras, mut position) = (Extras::default(), mask_position + 1);
        for flag in (0..32).map(|bit| ImageOperands::from_bits_retain(1 << bit)).filter(|&flag| mask.contains(flag)) {
            let mut ignored = None;
            let (slot, count) = match flag {
                ImageOperands::LOD => (&mut extras.lod, 1),
                ImageOperands::GRAD => (&mut extras.gradients, 2),
                ImageOperands::CONST_OFFSET | ImageOperands::OFFSET => (&mut extras.offset, 1),
                ImageOperands::CONST_OFFSETS | ImageOperands::OFFSETS => (&mut extras.offsets, 1),
                ImageOperands::MIN_LOD => (&mut extras.min_lod, 1),
                ImageOperands::MAKE_TEXEL_AVAILABLE | ImageOperands::MAKE_TEXEL_VISIBLE => (&mut ignored, 1),
                ImageOperands::BIAS | ImageOperands::SAMPLE => return Err(self.it.unsupported(format!("{flag:?}"))),
                _ => continue,
            };
            *slot = Some(position);
            position += count;
        }
        let signs = [(ImageOperands::SIGN_EXTEND, INT), (ImageOperands::ZERO_EXTEND, UINT)];
        Ok(Extras { component: signs.into_iter().find(|&(flag, _)| mask.contains(flag)).map(|(_, ty)| ty), ..extras })
    }

    /// The components of an optional operand as 32-bit numbers, padded with zeros to `count`.
    fn padded(&mut self, position: Option<usize>, ty: Scalar, count: usize) -> Result<Vec<Num<'a>>> {
        let reading = if ty == FLOAT { As::Float } else { As::Signed };
        let mut nums = position.map_or(Ok(Vec::new()), |position| self.nums(position, reading))?;
        nums.resize(count, self.uint(0).to(ty));
        Ok(nums.into_iter().map(|num| num.to(ty)).collect())
    }

    /// The same as words.
    fn padded_words<const N: usize>(&mut self, position: Option<usize>, ty: Scalar) -> Result<[Value; N]> {
        let nums = self.padded(position, ty, N)?;
        Ok(std::array::from_fn(|index| nums[index].word()))
    }

    fn texel_address(&mut self, image: Value, ty: ImageType, extras: Extras) -> Result<Vec<Value>> {
        // A cube's face and layer share the third coordinate.
        let used = (axes(ty) + usize::from(ty.arrayed)).min(3);
        let (coordinate, offset) = (self.padded(Some(1), INT, used)?, self.padded(extras.offset, INT, 4)?);
        let coordinate =
            [0, 1, 2, 3].map(|axis| coordinate.get(axis).map_or(self.uint(0), |&at| at + offset[axis]).word());
        let [level] = self.padded_words(extras.lod, INT)?;
        Ok(TexelOperands { image, coordinate, level }.followed_by(&[]))
    }

    fn image_write(&mut self) -> Result<()> {
        let (words, ty) = self.image_operand()?;
        let extras = self.extras(3)?;
        let (ty, mut args) = (extras.applied_to(ty), self.texel_address(words[0], ty, extras)?);
        // Components that the format drops may well be undefined.
        let channels = Format::from_spirv(ty.format).map_or(4, Format::channels);
        for component in self.nums(2, As::Declared)?.into_iter().take(channels) {
            args.push(match component.ty {
                Scalar::Float(_) => self.b.pure(crate::code::ops::Op::SettleNan, &[component.to(FLOAT).word()]),
                _ => component.word(),
            });
        }
        self.b.effect(Effect::Image(ImageOp::Write, ty), &args, 0);
        Ok(())
    }

    fn sample(&mut self, projective: bool, compare: bool) -> Result<()> {
        let (words, ty) = self.image_operand()?;
        let gather = matches!(self.it.op, Op::ImageGather | Op::ImageDrefGather);
        let extras = self.extras(2 + usize::from(compare || gather))?;
        let ty = extras.applied_to(ty);
        let [image, sampler] = words[..] else { return Err(self.it.invalid("the image has no sampler")) };
        // Other stages have no derivatives, and their level is 0.
        if self.stage() == ExecutionModel::Fragment && !gather && extras.lod.or(extras.gradients).is_none() {
            return Err(self.it.unsupported("an implicit level of detail, which needs a rasteriser,"));
        }
        let used = axes(ty) + usize::from(ty.arrayed);
        let mut coordinate = self.padded(Some(1), FLOAT, used + 1)?;
        let mut reference = self.padded(compare.then_some(2), FLOAT, 1)?;
        if let Some(q) = coordinate.pop().filter(|_| projective) {
            coordinate.iter_mut().chain(&mut reference).for_each(|num| *num = *num / q);
        }
        coordinate.resize(4, self.uint(0));
        let operands = SampleOperands {
            image,
            sampler,
            coordinate: std::array::from_fn(|axis| coordinate[axis].word()),
            level: self.padded_words::<1>(extras.lod, FLOAT)?[0],
            dx: self.padded_words(extras.gradients, FLOAT)?,
            dy: self.padded_words(extras.gradients.map(|position| position + 1), FLOAT)?,
            offset: self.padded_words(extras.offset, INT)?,
            reference: reference[0].word(),
            min_lod: self.padded_words::<1>(extras.min_lod, FLOAT)?[0],
        };
        let mut args = operands.followed_by(&[]);
        let op = if gather {
            let component = if compare { self.b.constant(0) } else { self.word(2)? };
            args.extend(GatherOperands { component }.followed_by(&[]));
            if let Some(position) = extras.offsets {
                let offsets = self.data(position)?;
                args.extend(offsets.words.get(..8).ok_or_else(|| self.wrong_type(position, &offsets.shape))?);
            }
            ImageOp::Gather { compare }
        } else {
            ImageOp::Sample { gradients: extras.gradients.is_some(), compare, min_lod: extras.min_lod.is_some() }
        };
        self.define_texel(&self.b.effect(Effect::Image(op, ty), &args, 4), ty.component)
    }

    /// Defines the result from as many of `words` as it has components.
    fn define_texel(&mut self, words: &[Value], component: Scalar) -> Result<()> {
        let ty = if matches!(component, Scalar::Float(_)) { FLOAT } else { INT };
        let count = self.result_shape()?.leaf_count() as usize;
        self.define_nums(&words.iter().take(count).map(|&word| Num::of(self.b, ty, &[word])).collect::<Vec<_>>())
    }
}

fn axes(ty: ImageType) -> usize {
    match ty.dim {
        Dim::Dim1D | Dim::DimBuffer => 1,
        Dim::Dim3D | Dim::DimCube => 3,
        _ => 2,
    }
}
