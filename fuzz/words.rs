//! Changes to a binary module that keep it a list of instructions.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64;

const HEADER_WORDS: usize = 5;
const EXTREMES: [u32; 16] = [
    0,
    1,
    2,
    3,
    4,
    8,
    16,
    64,
    0xffff,
    0x1_0000,
    0x3fff_ffff,
    0x4000_0000,
    0x7f80_0000,
    0x7fff_ffff,
    0x8000_0000,
    u32::MAX,
];

/// An opcode and its operands.
type Instruction = Vec<u32>;

pub fn mutate(bytes: &[u8], random: &mut Pcg64) -> Vec<u8> {
    let words: Vec<_> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let (header, body) = words.split_at(HEADER_WORDS.min(words.len()));
    let mut instructions = split(body);
    if instructions.is_empty() {
        return bytes.into();
    }
    let [at, to] = [(); 2].map(|()| random.random_range(0..instructions.len()));
    match random.random_range(0..16) {
        0 => drop(instructions.remove(at)),
        1 => instructions.insert(to, instructions[at].clone()),
        2 => instructions.swap(at, to),
        3 => instructions[at.min(to)..=at.max(to)].rotate_left(1),
        _ => instructions[at] = changed(&instructions, at, random),
    }
    let joined = instructions.iter().flat_map(|it| [&[(it.len() as u32) << 16 | it[0] & 0xffff], &it[1..]].concat());
    header.iter().copied().chain(joined).flat_map(u32::to_le_bytes).collect()
}

fn split(mut words: &[u32]) -> Vec<Instruction> {
    let mut instructions = Vec::new();
    while let Some(&first) = words.first() {
        let (own, rest) = words.split_at((first as usize >> 16).clamp(1, words.len()));
        instructions.push([&[first & 0xffff], &own[1..]].concat());
        words = rest;
    }
    instructions
}

fn changed(all: &[Instruction], at: usize, random: &mut Pcg64) -> Instruction {
    let mut it = all[at].clone();
    let (position, step) = (random.random_range(0..it.len()), random.random_range(-6..=6));
    let mut other = |suits: &dyn Fn(&Instruction) -> bool| {
        let suitable: Vec<_> = all.iter().filter(|other| other.len() > position && suits(other)).collect();
        suitable.choose(random).map_or(0, |other| other[position])
    };
    // What stands there in an instruction of the same kind or length is likely to get past the first checks.
    let (of_kind, of_length) = (other(&|other| other[0] == it[0]), other(&|other| other.len() == it.len()));
    match random.random_range(0..12) {
        0 => it.truncate(position + 1),
        1 => it.push(of_length),
        2 => it[0] = it[0].wrapping_add_signed(step),
        3 | 4 => it[position] = it[position].wrapping_add_signed(step),
        5 | 6 => it[position] = EXTREMES[random.random_range(0..EXTREMES.len())],
        7 | 8 => it[position] = of_length,
        _ => it[position] = of_kind,
    }
    it
}
