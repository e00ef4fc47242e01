//! Data types, and where their scalars go.
//!
//! Scripts are written against amber's layout, which is not quite std140 or std430: a struct pads each small member
//! out to the struct's own alignment, and only scalars may move back into that padding.

use std::rc::Rc;

use spvray_job::{Element, Format, Job};
use spvray_module::Scalar;

use super::{Lexer, Script};
use crate::Result;

const MAX_PARTS: usize = 1 << 16;
const MAX_DEPTH: usize = 64;

const SCALARS: [(&str, Scalar); 11] = [
    ("int8", Scalar::Int(8)),
    ("int16", Scalar::Int(16)),
    ("int32", Scalar::Int(32)),
    ("int64", Scalar::Int(64)),
    ("uint8", Scalar::Uint(8)),
    ("uint16", Scalar::Uint(16)),
    ("uint32", Scalar::Uint(32)),
    ("uint64", Scalar::Uint(64)),
    ("float16", Scalar::Float(16)),
    ("float", Scalar::Float(32)),
    ("double", Scalar::Float(64)),
];

pub(super) enum Type {
    Numbers(Numbers),
    /// `parts` counts the members at every level.
    Struct {
        members: Vec<Member>,
        stride: Option<usize>,
        parts: usize,
        depth: usize,
    },
}

/// A scalar, a vector, a matrix or a texel.
pub(super) struct Numbers {
    scalar: Scalar,
    rows: usize,
    columns: usize,
    /// Marked with `[]` as the element of an array.
    in_array: bool,
    /// Whether three rows take the room of four.
    padded: bool,
    format: Option<Format>,
}

pub(super) struct Member {
    ty: Rc<Type>,
    offset: Option<usize>,
}

impl<'a> Script<'a> {
    pub(super) fn structure(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let name = self.structs.fresh("struct", lexer)?;
        let stride = lexer.eat("STRIDE").then(|| size(lexer)).transpose()?;
        lexer.end_line()?;
        let (mut members, mut parts, mut depth) = (Vec::new(), 0, 1);
        while lexer.in_block("STRUCT")?.is_some() {
            lexer.unread();
            let member = self.member(lexer)?;
            if let Type::Struct { parts: inner_parts, depth: inner_depth, .. } = *member.ty {
                (parts, depth) = (parts + inner_parts, depth.max(inner_depth + 1));
            }
            parts += 1;
            if parts > MAX_PARTS || depth > MAX_DEPTH {
                return Err(lexer.error(format!("a struct may have {MAX_PARTS} members, {MAX_DEPTH} levels deep")));
            }
            members.push(member);
        }
        if members.is_empty() {
            return Err(lexer.error("a struct needs a member"));
        }
        self.structs.insert(name, Rc::new(Type::Struct { members, stride, parts, depth }));
        Ok(())
    }

    fn member(&self, lexer: &mut Lexer) -> Result<Member> {
        let mut member = Member { ty: self.data_type(lexer)?, offset: None };
        lexer.word("the member's name")?;
        while lexer.peek().is_some() {
            // In amber the two strides move nothing.
            let is_offset = lexer.choice(&[("OFFSET", true), ("ARRAY_STRIDE", false), ("MATRIX_STRIDE", false)])?;
            member.offset = Some(size(lexer)?).filter(|_| is_offset).or(member.offset);
        }
        Ok(member)
    }

    pub(super) fn data_type(&self, lexer: &mut Lexer) -> Result<Rc<Type>> {
        let name = lexer.word("a type")?;
        let structure = self.structs.index_of(name).map(|index| self.structs[index].clone());
        let numbers = || Numbers::of_type(name).or_else(|| Numbers::of_format(name)).map(Type::Numbers).map(Rc::new);
        structure.or_else(numbers).ok_or_else(|| lexer.error(format!("the type or format `{name}` is not supported")))
    }
}

fn size(lexer: &mut Lexer) -> Result<usize> {
    lexer.whole::<u32>("a number of bytes").map(|size| size as usize)
}

pub(super) fn scalar(lexer: &mut Lexer) -> Result<Scalar> {
    lexer.choice(&SCALARS)
}

impl Numbers {
    /// Reads a name such as `float`, `vec3<int8>` or `mat2x3<double>[]`.
    fn of_type(name: &str) -> Option<Self> {
        let (name, in_array) = name.strip_suffix("[]").map_or((name, false), |name| (name, true));
        let (shape, name) = name.strip_suffix('>').and_then(|name| name.split_once('<')).unwrap_or(("", name));
        let (_, scalar) = *SCALARS.iter().find(|(known, _)| *known == name)?;
        let [columns, rows] = match *shape.as_bytes() {
            [] => *b"11",
            [b'v', b'e', b'c', rows @ b'2'..=b'4'] => [b'1', rows],
            [b'm', b'a', b't', columns @ b'2'..=b'4', b'x', rows @ b'2'..=b'4'] => [columns, rows],
            _ => return None,
        }
        .map(|digit| usize::from(digit - b'0'));
        let numeric = match scalar {
            Scalar::Float(_) => "SFLOAT",
            Scalar::Int(_) => "SINT",
            _ => "UINT",
        };
        let channels: String = "RGBA".chars().take(rows).map(|name| format!("{name}{}", scalar.bits())).collect();
        let format = Format::from_name(&format!("{channels}_{numeric}")).filter(|_| columns == 1);
        Some(Self { scalar, rows, columns, in_array, padded: true, format })
    }

    /// Reads the name of a `VkFormat`. Its values are the stored ones: 0 to 255 for `R8_UNORM`, one for a packed texel.
    fn of_format(name: &str) -> Option<Self> {
        let format = Format::from_name(name);
        let (channels, numeric) = name.split_once('_')?;
        let (rows, bits) = match (format, channels) {
            (Some(format), _) if numeric.contains("PACK") => (1, 8 * format.texel_size()),
            (Some(format), _) => (format.channels(), 8 * format.texel_size() / format.channels()),
            (None, "R64" | "R64G64" | "R64G64B64" | "R64G64B64A64") => (channels.len() / 3, 64),
            (None, _) => return None,
        };
        let scalar = match numeric {
            "SFLOAT" => Scalar::Float(bits as u8),
            "SINT" | "SNORM" => Scalar::Int(bits as u8),
            "UINT" | "UNORM" | "SRGB" => Scalar::Uint(bits as u8),
            _ if format.is_some() && numeric.contains("PACK") => Scalar::Uint(bits as u8),
            _ => return None,
        };
        Some(Self { scalar, rows, columns: 1, in_array: false, padded: name.starts_with('R'), format })
    }

    /// The rows that a column has room for.
    fn room(&self, std140: bool) -> usize {
        if self.padded && self.rows == 3 || std140 && (self.columns > 1 || self.in_array) { 4 } else { self.rows }
    }
}

impl Type {
    /// The texel format of the same scalars.
    pub fn format(&self) -> Option<Format> {
        if let Self::Numbers(numbers) = self { numbers.format } else { None }
    }

    pub fn element(&self, std140: bool) -> std::result::Result<Element, String> {
        let mut packer = Packer { std140, scalars: Vec::new(), used: 0, end: 0, open: false };
        packer.add(self)?;
        Ok(Element { size: packer.end, scalars: packer.scalars })
    }

    fn alignment(&self, std140: bool) -> usize {
        let (alignment, rounded) = match self {
            Self::Numbers(it) => (it.room(false) * it.scalar.size(), it.columns > 1 || it.in_array),
            Self::Struct { members, .. } => (widest(members, std140), true),
        };
        if std140 && rounded { alignment.next_multiple_of(16) } else { alignment }
    }
}

fn widest(members: &[Member], std140: bool) -> usize {
    members.iter().map(|member| member.ty.alignment(std140)).max().unwrap_or(1)
}

struct Packer {
    std140: bool,
    scalars: Vec<(usize, Scalar)>,
    /// Where the last scalar ends, and where the padding after it does.
    used: usize,
    end: usize,
    /// Whether a scalar may go into that padding.
    open: bool,
}

impl Packer {
    fn add(&mut self, ty: &Type) -> std::result::Result<(), String> {
        match ty {
            Type::Numbers(numbers) => self.numbers(numbers),
            Type::Struct { members, stride, .. } => self.structure(members, *stride)?,
        }
        if self.end > Job::MAX_RESOURCE_BYTES {
            return Err(format!("the type takes more than {} bytes", Job::MAX_RESOURCE_BYTES));
        }
        Ok(())
    }

    fn numbers(&mut self, numbers: &Numbers) {
        let &Numbers { scalar, rows, columns, in_array, .. } = numbers;
        self.open &= rows == 1 && !in_array;
        for _ in 0..columns {
            for _ in 0..rows {
                let fits = self.open && self.used + scalar.size() <= self.end;
                let offset = if fits { self.used } else { self.end };
                self.scalars.push((offset, scalar));
                self.used = offset + scalar.size();
                self.end = self.end.max(self.used);
            }
            self.end += (numbers.room(self.std140) - rows) * scalar.size();
            self.open = columns == 1;
        }
    }

    fn structure(&mut self, members: &[Member], stride: Option<usize>) -> std::result::Result<(), String> {
        let (start, alignment) = (self.end, widest(members, self.std140));
        self.open = false;
        for member in members {
            member.offset.map_or(Ok(()), |offset| self.close_at(start, offset, "OFFSET"))?;
            let before = self.end;
            self.add(&member.ty)?;
            if (before + 1..before + alignment).contains(&self.end) {
                (self.end, self.open) = (before + alignment, true);
            }
        }
        match stride {
            Some(stride) => self.close_at(start, stride, "STRIDE"),
            None if self.std140 && !(self.end - start).is_multiple_of(16) => {
                self.close_at(start, (self.end - start).next_multiple_of(16), "size")
            }
            None => Ok(()),
        }
    }

    fn close_at(&mut self, start: usize, offset: usize, what: &str) -> std::result::Result<(), String> {
        if start + offset < self.used {
            return Err(format!("{what} {offset} falls within the {} bytes before it", self.used - start));
        }
        (self.end, self.open) = (start + offset, false);
        Ok(())
    }
}
