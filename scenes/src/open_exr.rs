//! OpenEXR files, whose channels may have any names.

use std::io::Cursor;

use exr::block::lines::LineRef;
use exr::block::reader::ChunksReader;
use exr::meta::attribute::SampleType;
use exr::meta::header::Header;
use exr::prelude::{Vec2, f16};
use spvray_job::Job;

use crate::{Error, Result};

pub const SIGNATURE: &[u8] = b"\x76\x2f\x31\x01";

/// The display window of a file. What the data window leaves out is zero.
pub struct Pixels {
    pub size: [usize; 2],
    pub rgba: Vec<[f32; 4]>,
    pub has_alpha: bool,
}

/// For red, green, blue and alpha, the index of the channel that gives it.
type Sources = [Option<usize>; 4];

/// `check_size` is told the width and the height before any memory is taken.
pub fn decode(file: &[u8], check_size: impl Fn([usize; 2]) -> Result<()>) -> Result<Pixels> {
    let unreadable = |cause| Error::new(format!("cannot read this as EXR: {cause}"));
    let reader = exr::block::read(Cursor::new(file), false).map_err(unreadable)?;
    let flat = || reader.headers().iter().enumerate().filter(|(_, header)| !header.deep);
    let has_colour = |header| ["R", "G", "B"].iter().all(|&name| names(header).iter().any(|it| it == name));
    let chosen = flat().find(|(_, header)| has_colour(header)).or_else(|| flat().next());
    let (part, header) = chosen.ok_or_else(|| Error::new("an EXR of deep data is not supported"))?;
    let (header, sources) = (header.clone(), sources(&names(header))?);

    let window = header.shared_attributes.display_window;
    let size = [window.size.0, window.size.1];
    check_size(size)?;
    check_size([header.layer_size.0, header.layer_size.1])?;
    if header.max_block_byte_size() > Job::MAX_RESOURCE_BYTES / 16 {
        return Err(Error::new("the blocks of this EXR are too large"));
    }
    let has_alpha = sources[3].is_some();
    let mut rgba = vec![[0.0, 0.0, 0.0, f32::from(!has_alpha)]; size[0] * size[1]];
    let (origin, corner) = (header.own_attributes.layer_position, window.position);
    let shifted = |at: usize, origin: i32, corner: i32, side: usize| {
        usize::try_from(at as i64 + i64::from(origin) - i64::from(corner)).ok().filter(|&at| at < side)
    };
    let blocks = reader.filter_chunks(false, |_, _, block| block.layer == part && block.level == Vec2(0, 0));
    let read = blocks.map_err(unreadable)?.decompress_sequential(false, |_, block| {
        for line in block.lines(&header.channels).filter(|line| sources.contains(&Some(line.location.channel))) {
            let (channel, Vec2(left, y)) = (line.location.channel, line.location.position);
            let Some(y) = shifted(y, origin.1, corner.1, size[1]) else { continue };
            for (x, sample) in (left..).zip(samples(&line, header.channels.list[channel].sample_type)?) {
                let Some(x) = shifted(x, origin.0, corner.0, size[0]) else { continue };
                let targets = rgba[y * size[0] + x].iter_mut().zip(sources);
                targets.filter(|(_, source)| *source == Some(channel)).for_each(|(target, _)| *target = sample);
            }
        }
        Ok(())
    });
    read.map_err(unreadable).map(|()| Pixels { size, rgba, has_alpha })
}

fn names(header: &Header) -> Vec<String> {
    header.channels.list.iter().map(|channel| channel.name.to_string()).collect()
}

fn samples(line: &LineRef, ty: SampleType) -> exr::error::Result<Vec<f32>> {
    match ty {
        SampleType::F16 => line.read_samples::<f16>().map(|sample| sample.map(f32::from)).collect(),
        SampleType::F32 => line.read_samples().collect(),
        SampleType::U32 => line.read_samples::<u32>().map(|sample| sample.map(|whole| whole as f32)).collect(),
    }
}

/// Takes the channels that are in no layer, or else those of the only layer. A file lists them in the order of their
/// names, so X, Y and Z come in that order, as do U and V.
fn sources(names: &[String]) -> Result<Sources> {
    let unclear =
        || Error::new(format!("it is unclear which channels of this EXR are the picture: {}", names.join(", ")));
    let parts = Vec::from_iter(names.iter().map(|name| name.rsplit_once('.').unwrap_or(("", name))));
    let layer = parts.iter().map(|&(layer, _)| layer).min().ok_or_else(unclear)?;
    if !layer.is_empty() && parts.iter().any(|&(other, _)| other != layer) {
        return Err(unclear());
    }
    let own = Vec::from_iter((0..parts.len()).filter(|&index| parts[index].0 == layer));
    let named = |word: &str| {
        own.iter().copied().find(|&index| [word, &word[..1]].iter().any(|it| it.eq_ignore_ascii_case(parts[index].1)))
    };
    let [red, green, blue, alpha] = ["red", "green", "blue", "alpha"].map(named);
    let others = Vec::from_iter(own.iter().copied().filter(|&index| Some(index) != alpha));
    match others[..] {
        _ if red.or(green).or(blue).is_some() && own.len() > 1 => Ok([red, green, blue, alpha]),
        [] => Ok([alpha, None, None, alpha]),
        [luminance] if parts[luminance].1 == "Y" => Ok([Some(luminance), Some(luminance), Some(luminance), alpha]),
        _ if others.iter().any(|&index| parts[index].1 == "RY") => {
            Err(Error::new("an EXR of luminance and chroma is not supported"))
        }
        _ if others.len() <= 3 => Ok([Some(others[0]), others.get(1).copied(), others.get(2).copied(), alpha]),
        _ => Err(unclear()),
    }
}
