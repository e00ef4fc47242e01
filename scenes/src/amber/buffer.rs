//! `BUFFER` and `IMAGE`, which amber holds as one kind of thing.

use half::f16;
use spvray_job::{Dimension, Element, Format, Job};
use spvray_module::{Number, Scalar};

use super::layout::Type;
use super::{Lexer, Script};
use crate::file::beside;
use crate::{Error, Result, read_bytes, read_text};

const MAX_TOTAL_BYTES: usize = 2 * Job::MAX_RESOURCE_BYTES - 1;

pub(super) struct Buffer {
    pub mark: usize,
    pub element: Element,
    pub format: Option<Format>,
    pub declared_as_image: bool,
    pub dimension: Dimension,
    pub extent: [u32; 3],
    pub mip_levels: u32,
    pub bytes: Vec<u8>,
}

impl<'a> Script<'a> {
    pub(super) fn buffer(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let (name, mark) = (self.buffers.fresh("buffer", lexer)?, lexer.mark);
        let typed = lexer.choice(&[("DATA_TYPE", true), ("FORMAT", false)])?;
        let ty = self.data_type(lexer)?;
        let std140 = !lexer.eat("STD430") && lexer.eat("STD140");
        let mut buffer = Buffer::new(mark);
        buffer.set_type(&ty, std140, lexer)?;
        if typed {
            self.typed_contents(&mut buffer, lexer)?;
        }
        while !typed && let Some(word) = lexer.on_line() {
            match word {
                "FILE" => self.load(&mut buffer, lexer)?,
                _ => buffer.image_option(word, lexer)?,
            }
        }
        self.buffers.insert(name, buffer);
        Ok(())
    }

    fn typed_contents(&mut self, buffer: &mut Buffer, lexer: &mut Lexer) -> Result<()> {
        const STARTS: &str = "DATA, SIZE or WIDTH";
        match lexer.word(STARTS)? {
            "DATA" => self.data(buffer, lexer, |lexer| lexer.in_block("DATA")),
            "SIZE" => {
                let count: u32 = lexer.whole("a size")?;
                if lexer.eat("FILE") { self.load(buffer, lexer) } else { self.generate(buffer, count.into(), lexer) }
            }
            "WIDTH" => {
                buffer.extent[0] = lexer.positive("a width")?;
                lexer.keyword("HEIGHT")?;
                buffer.extent[1] = lexer.positive("a height")?;
                self.generate(buffer, buffer.texels(), lexer)
            }
            other => Err(lexer.unexpected(other, STARTS)),
        }
    }

    pub(super) fn image(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let name = self.buffers.fresh("buffer", lexer)?;
        let mut image = Buffer { declared_as_image: true, extent: [0; 3], ..Buffer::new(lexer.mark) };
        let mut sides = 1;
        while !matches!(lexer.peek(), None | Some("DATA" | "FILL" | "SERIES_FROM")) {
            match lexer.word("an option")? {
                "DATA_TYPE" | "FORMAT" => image.set_type(&*self.data_type(lexer)?, false, lexer)?,
                "DIM_1D" => (image.dimension, sides) = (Dimension::One, 1),
                "DIM_2D" => (image.dimension, sides) = (Dimension::Two, 2),
                "DIM_3D" => (image.dimension, sides) = (Dimension::Three, 3),
                "WIDTH" => image.extent[0] = lexer.positive("a width")?,
                "HEIGHT" => image.extent[1] = lexer.positive("a height")?,
                "DEPTH" => image.extent[2] = lexer.positive("a depth")?,
                other => image.image_option(other, lexer)?,
            }
        }
        let missing =
            image.extent[..sides].iter().position(|&side| side == 0).map(|it| ["WIDTH", "HEIGHT", "DEPTH"][it]);
        if let Some(missing) = missing.or(image.element.scalars.is_empty().then_some("FORMAT or DATA_TYPE")) {
            return Err(lexer.error_at(image.mark, format!("the image has no {missing}")));
        }
        image.extent = image.extent.map(|side| side.max(1));
        let texels = image.texels();
        if lexer.eat("DATA") {
            self.data(&mut image, lexer, |lexer| lexer.in_block("DATA"))?;
            if image.count() as u64 != texels {
                return Err(lexer.error(format!("the image has {texels} texels, but DATA gives {}", image.count())));
            }
        } else {
            self.generate(&mut image, texels, lexer)?;
        }
        self.buffers.insert(name, image);
        Ok(())
    }

    /// Counts `size` more bytes against the limits.
    fn allocate(&mut self, size: u64, lexer: &Lexer) -> Result<usize> {
        if size > Job::MAX_RESOURCE_BYTES as u64 {
            return Err(too_large(lexer));
        }
        self.allocated += size as usize;
        if self.allocated > MAX_TOTAL_BYTES {
            return Err(lexer.error("the script's buffers and images take 4 GiB or more"));
        }
        Ok(size as usize)
    }

    /// Gives a buffer the shape of what will be put in it.
    pub(super) fn reshape(&mut self, buffer: usize, extent: [u32; 3], size: u64, lexer: &Lexer) -> Result<()> {
        if size != self.buffers[buffer].bytes.len() as u64 {
            let size = self.allocate(size, lexer)?;
            self.buffers[buffer].bytes.resize(size, 0);
        }
        self.buffers[buffer].extent = extent;
        Ok(())
    }

    /// `FILL`, `SERIES_FROM`, or zeros where there is neither.
    fn generate(&mut self, buffer: &mut Buffer, count: u64, lexer: &mut Lexer) -> Result<()> {
        buffer.bytes = vec![0; self.allocate(count.saturating_mul(buffer.element.size as u64), lexer)?];
        if lexer.peek().is_none() {
            return Ok(());
        }
        let series = lexer.choice(&[("FILL", false), ("SERIES_FROM", true)])?;
        let Element { size, ref scalars } = buffer.element;
        let mut value = lexer.number("a value")?;
        if !series {
            let mut element = vec![0; size];
            scalars.iter().try_for_each(|&(at, scalar)| store(&mut element[at..], scalar, value, lexer))?;
            if element.iter().any(|&byte| byte != 0) {
                buffer.bytes = element.repeat(count as usize);
            }
            return Ok(());
        }
        let &[(offset, scalar)] = &scalars[..] else { return Err(lexer.error("SERIES_FROM needs a scalar type")) };
        lexer.keyword("INC_BY")?;
        let step = lexer.number("a step")?;
        for element in buffer.bytes.chunks_exact_mut(size) {
            store(&mut element[offset..], scalar, value, lexer)?;
            value = match (value, step) {
                (Number::Int(value), Number::Int(step)) => Number::Int(value.wrapping_add(step)),
                _ => Number::Float(value.to_f64() + step.to_f64()),
            };
        }
        Ok(())
    }

    fn data<'t>(
        &mut self,
        buffer: &mut Buffer,
        lexer: &mut Lexer<'t>,
        next: impl Fn(&mut Lexer<'t>) -> Result<Option<&'t str>>,
    ) -> Result<()> {
        let Element { size, ref scalars } = buffer.element;
        for index in (0..scalars.len()).cycle() {
            let Some(word) = next(lexer)? else {
                if index > 0 {
                    return Err(lexer.error(format!("the last element has {index} of its {} values", scalars.len())));
                }
                break;
            };
            if index == 0 {
                if buffer.bytes.len() + size > Job::MAX_RESOURCE_BYTES {
                    return Err(too_large(lexer));
                }
                buffer.bytes.resize(buffer.bytes.len() + self.allocate(size as u64, lexer)?, 0);
            }
            let ((offset, scalar), start) = (scalars[index], buffer.bytes.len() - size);
            store(&mut buffer.bytes[start + offset..], scalar, lexer.as_number(word, "a value or END")?, lexer)?;
        }
        Ok(())
    }

    fn load(&mut self, buffer: &mut Buffer, lexer: &mut Lexer) -> Result<()> {
        let kind = ["TEXT", "BINARY", "PNG"].into_iter().find(|kind| lexer.eat(kind));
        let path = beside(&self.path, lexer.word("a file name")?);
        let in_script = |error: Error| lexer.error(error);
        if kind == Some("TEXT") {
            let (file, text) =
                (path.display().to_string(), read_text(&path, Job::MAX_RESOURCE_BYTES).map_err(in_script)?);
            return self.data(buffer, &mut Lexer::new(&file, &text), |lexer| Ok(lexer.next()));
        }
        buffer.bytes = read_bytes(&path, Job::MAX_RESOURCE_BYTES).map_err(in_script)?;
        if kind != Some("BINARY") {
            let picture = image::load_from_memory_with_format(&buffer.bytes, image::ImageFormat::Png);
            let picture = picture.map_err(|cause| in_script(Error::in_file(&path, cause)))?.into_rgba8();
            buffer.extent = [picture.width(), picture.height(), 1];
            buffer.bytes = picture.into_raw();
        }
        buffer.bytes.truncate(buffer.count() * buffer.element.size);
        self.allocate(buffer.bytes.len() as u64, lexer).map(drop)
    }
}

impl Buffer {
    fn new(mark: usize) -> Self {
        Self {
            mark,
            element: Element { size: 1, scalars: Vec::new() },
            format: None,
            declared_as_image: false,
            dimension: Dimension::Two,
            extent: [1; 3],
            mip_levels: 1,
            bytes: Vec::new(),
        }
    }

    fn set_type(&mut self, ty: &Type, std140: bool, lexer: &Lexer) -> Result<()> {
        self.element = ty.element(std140).map_err(|cause| lexer.error(cause))?;
        self.format = ty.format().filter(|format| format.texel_size() == self.element.size);
        Ok(())
    }

    fn image_option(&mut self, word: &str, lexer: &mut Lexer) -> Result<()> {
        match word {
            "MIP_LEVELS" => self.mip_levels = lexer.positive("a number of levels")?,
            "SAMPLES" if lexer.positive("a number of samples")? == 1 => {}
            "SAMPLES" => return Err(lexer.error("multisampled images are not supported")),
            _ => return Err(lexer.unexpected(word, "an option of an image")),
        }
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.bytes.len() / self.element.size
    }

    pub fn texels(&self) -> u64 {
        self.extent.iter().fold(1, |texels, &side| texels.saturating_mul(side.into()))
    }
}

fn too_large(lexer: &Lexer) -> Error {
    lexer.error(format!("a buffer or image may take at most {} bytes", Job::MAX_RESOURCE_BYTES))
}

/// The bits of a value, as amber makes them: an integer wraps, and a half is a float with its low bits cut off.
pub(super) fn encode(scalar: Scalar, value: Number, lexer: &Lexer) -> Result<u64> {
    let bits = match (scalar, value) {
        (Scalar::Float(16), _) => {
            let single = value.to_f64() as f32;
            let nearest = f16::from_f32(single);
            Some(u64::from(nearest.to_bits()) - u64::from(nearest.to_f32().abs() > single.abs()))
        }
        (Scalar::Float(_), _) | (_, Number::Float(_)) => scalar.encode(value),
        (_, Number::Int(whole)) => Some(whole as u64 & u64::MAX >> (64 - scalar.bits())),
    };
    bits.ok_or_else(|| lexer.error(format!("{value} is not a value of type {scalar}")))
}

fn store(bytes: &mut [u8], scalar: Scalar, value: Number, lexer: &Lexer) -> Result<()> {
    bytes[..scalar.size()].copy_from_slice(&encode(scalar, value, lexer)?.to_le_bytes()[..scalar.size()]);
    Ok(())
}
