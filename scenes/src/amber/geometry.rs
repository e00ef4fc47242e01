//! `ACCELERATION_STRUCTURE`.

use spvray_job::instance_flags::*;
use spvray_job::{Build, Geometry, Handle, Inputs, Instance, Structure};

use super::{Lexer, Script};
use crate::Result;

const OPAQUE: u32 = 1;
const NO_DUPLICATE_ANY_HIT: u32 = 2;
const GEOMETRY_FLAGS: [(&str, u32); 2] = [("OPAQUE", OPAQUE), ("NO_DUPLICATE_ANY_HIT", NO_DUPLICATE_ANY_HIT)];

/// The last two change nothing where there are no micromaps.
const INSTANCE_FLAGS: [(&str, u32); 6] = [
    ("TRIANGLE_FACING_CULL_DISABLE", TRIANGLE_FACING_CULL_DISABLE as u32),
    ("TRIANGLE_FLIP_FACING", TRIANGLE_FLIP_FACING as u32),
    ("FORCE_OPAQUE", FORCE_OPAQUE as u32),
    ("FORCE_NO_OPAQUE", FORCE_NO_OPAQUE as u32),
    ("FORCE_OPACITY_MICROMAP_2_STATE", 0x10),
    ("DISABLE_OPACITY_MICROMAPS", 0x20),
];

impl<'a> Script<'a> {
    pub(super) fn acceleration_structure(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let top = lexer.choice(&[("TOP_LEVEL", true), ("BOTTOM_LEVEL", false)])?;
        if top { self.top_level(lexer) } else { self.bottom_level(lexer) }
    }

    fn bottom_level(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let name = self.bottom_levels.fresh("bottom level", lexer)?;
        let (mut geometries, mut kind) = (Vec::new(), None);
        while lexer.in_block("BOTTOM_LEVEL")?.is_some() {
            lexer.unread();
            lexer.keyword("GEOMETRY")?;
            let triangles = lexer.choice(&[("TRIANGLES", true), ("AABBS", false)])?;
            if *kind.get_or_insert(triangles) != triangles {
                return Err(lexer.error("a bottom level cannot hold both triangles and boxes"));
            }
            geometries.push(geometry(triangles, lexer)?);
        }
        let structure = self.add_structure(name, Inputs::Geometries(geometries));
        self.bottom_levels.insert(name, structure);
        Ok(())
    }

    fn top_level(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let name = self.top_levels.fresh("top level", lexer)?;
        let mut instances = Vec::new();
        while lexer.in_block("TOP_LEVEL")?.is_some() {
            lexer.unread();
            lexer.keyword("BOTTOM_LEVEL_INSTANCE")?;
            instances.push(self.instance(lexer)?);
        }
        let structure = self.add_structure(name, Inputs::Instances(instances));
        self.top_levels.insert(name, structure);
        Ok(())
    }

    fn add_structure(&mut self, name: &str, inputs: Inputs) -> Handle<Structure> {
        let structure = self.job.structures.add(Structure::new(name.into(), inputs.level()));
        self.builds.push(Build::new(structure, inputs));
        structure
    }

    fn instance(&self, lexer: &mut Lexer) -> Result<Instance> {
        let bottom_level = Some(self.bottom_levels[self.bottom_levels.find("bottom level", lexer)?]);
        let mut instance = Instance::of(bottom_level);
        while let Some(word) = lexer.in_block("BOTTOM_LEVEL_INSTANCE")? {
            match word {
                "INDEX" => instance.custom_index = bits_24(lexer)?,
                "OFFSET" => instance.sbt_offset = bits_24(lexer)?,
                "MASK" => instance.mask = lexer.whole("an 8-bit mask")?,
                "FLAGS" => instance.flags = (flags(&INSTANCE_FLAGS, lexer)? & 0xf) as u8,
                "TRANSFORM" => {
                    let mut numbers = Vec::new();
                    while let Some(word) = lexer.in_block("TRANSFORM")? {
                        numbers.push(coordinate(word, lexer)?);
                    }
                    let (&[x, y, z], []) = numbers.as_chunks() else {
                        return Err(lexer.error(format!("a transform has 12 numbers, not {}", numbers.len())));
                    };
                    instance.transform = [x, y, z];
                }
                _ => return Err(lexer.unexpected(word, "INDEX, OFFSET, MASK, FLAGS, TRANSFORM or END")),
            }
        }
        Ok(instance)
    }
}

fn geometry(triangles: bool, lexer: &mut Lexer) -> Result<Geometry> {
    let (mut numbers, mut bits) = (Vec::new(), 0);
    while let Some(word) = lexer.in_block("GEOMETRY")? {
        match word {
            "FLAGS" => bits |= flags(&GEOMETRY_FLAGS, lexer)?,
            _ => numbers.push(coordinate(word, lexer)?),
        }
    }
    let (each, kind) = if triangles { (9, "triangle") } else { (6, "box") };
    if numbers.is_empty() || !numbers.len().is_multiple_of(each) {
        return Err(lexer.error(format!("each {kind} takes {each} numbers, and there are {}", numbers.len())));
    }
    let geometry = if triangles {
        Geometry::of_triangles(numbers.as_chunks().0, None)
    } else {
        Geometry::of_boxes(numbers.as_chunks().0)
    };
    Ok(Geometry { opaque: bits & OPAQUE != 0, no_duplicate_any_hit: bits & NO_DUPLICATE_ANY_HIT != 0, ..geometry })
}

fn coordinate(word: &str, lexer: &Lexer) -> Result<f32> {
    word.parse::<f64>().map(|real| real as f32).map_err(|_| lexer.unexpected(word, "a number or END"))
}

fn bits_24(lexer: &mut Lexer) -> Result<u32> {
    Some(lexer.whole("24 bits")?).filter(|&whole| whole < 1 << 24).ok_or_else(|| lexer.error("it must fit in 24 bits"))
}

/// Flags, as names or numbers. They end with the line if they start on it; otherwise, or sooner, with `END`.
pub(super) fn flags(names: &[(&str, u32)], lexer: &mut Lexer) -> Result<u32> {
    let (mut bits, one_line) = (0, lexer.peek().is_some());
    while let Some(word) =
        if one_line { lexer.on_line().filter(|&word| word != "END") } else { lexer.in_block("FLAGS")? }
    {
        lexer.unread();
        let numeric = word.starts_with(|first: char| first.is_ascii_digit());
        bits |= if numeric { lexer.whole("flags")? } else { lexer.choice(names)? };
    }
    Ok(bits)
}
