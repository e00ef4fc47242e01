//! `SAMPLER`.

use spvray_format::words::{ADDRESS_MODES, COMPARE_OPS, FILTERS};
use spvray_job::{BorderColor, CompareOp, Filter, Sampler};

use super::{Lexer, Script};
use crate::Result;

const BORDER_COLORS: [(&str, BorderColor); 6] = [
    ("float_transparent_black", BorderColor::TransparentBlack),
    ("int_transparent_black", BorderColor::TransparentBlack),
    ("float_opaque_black", BorderColor::OpaqueBlack),
    ("int_opaque_black", BorderColor::OpaqueBlack),
    ("float_opaque_white", BorderColor::OpaqueWhite),
    ("int_opaque_white", BorderColor::OpaqueWhite),
];

impl<'a> Script<'a> {
    pub(super) fn sampler(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let name = self.samplers.fresh("sampler", lexer)?;
        let mut sampler = Sampler {
            mag_filter: Filter::Nearest,
            min_filter: Filter::Nearest,
            mipmap_mode: Filter::Nearest,
            max_lod: 1.0,
            ..Sampler::default()
        };
        let (mut compares, mut compare_op) = (false, CompareOp::Never);
        while let Some(word) = lexer.on_line() {
            match word {
                "MAG_FILTER" => sampler.mag_filter = lexer.choice(&FILTERS)?,
                "MIN_FILTER" => sampler.min_filter = lexer.choice(&FILTERS)?,
                "ADDRESS_MODE_U" => sampler.address_modes[0] = lexer.choice(&ADDRESS_MODES)?,
                "ADDRESS_MODE_V" => sampler.address_modes[1] = lexer.choice(&ADDRESS_MODES)?,
                "ADDRESS_MODE_W" => sampler.address_modes[2] = lexer.choice(&ADDRESS_MODES)?,
                "BORDER_COLOR" => sampler.border_color = lexer.choice(&BORDER_COLORS)?,
                "MIN_LOD" => sampler.min_lod = lexer.number("a level")?.to_f64() as f32,
                "MAX_LOD" => sampler.max_lod = lexer.number("a level")?.to_f64() as f32,
                "NORMALIZED_COORDS" => sampler.unnormalized_coordinates = false,
                "UNNORMALIZED_COORDS" => {
                    sampler = Sampler { unnormalized_coordinates: true, min_lod: 0.0, max_lod: 0.0, ..sampler };
                }
                "COMPARE" => compares = lexer.switch()?,
                "COMPARE_OP" => compare_op = lexer.choice(&COMPARE_OPS)?,
                _ => return Err(lexer.unexpected(word, "an option of a sampler")),
            }
        }
        if sampler.min_lod.partial_cmp(&sampler.max_lod).is_none_or(|order| order.is_gt()) {
            return Err(lexer.error("MAX_LOD must be at least MIN_LOD"));
        }
        sampler.compare = compares.then_some(compare_op);
        self.samplers.insert(name, self.job.samplers.add(sampler));
        Ok(())
    }
}
