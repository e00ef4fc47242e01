//! Lays out KTX, KTX2 and DDS files as their specifications say. The fuzzer makes its seeds with these too.

pub fn le(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// `header` runs from `glType` to the number of levels.
pub fn ktx(header: [u32; 11], levels: &[&[u8]]) -> Vec<u8> {
    let levels = levels.iter().flat_map(|level| [le(&[level.len() as u32]), level.to_vec()].concat());
    [b"\xabKTX 11\xbb\r\n\x1a\n".to_vec(), le(&[0x04030201]), le(&header), le(&[4, 0]), levels.collect()].concat()
}

/// `header` runs from `vkFormat` to the supercompression. The last level comes first in the file.
pub fn ktx2(header: [u32; 9], levels: &[&[u8]]) -> Vec<u8> {
    let descriptor = 80 + 24 * levels.len() as u32;
    let after = |level: usize| descriptor + 4 + levels[level + 1..].concat().len() as u32;
    let index = (0..levels.len()).flat_map(|level| le(&[after(level), 0, levels[level].len() as u32, 0, 0, 0]));
    let head = [b"\xabKTX 20\xbb\r\n\x1a\n".to_vec(), le(&header), le(&[descriptor, 4, 0, 0, 0, 0, 0, 0])];
    [head.concat(), index.collect(), le(&[4]), levels.iter().rev().flat_map(|it| it.to_vec()).collect()].concat()
}

/// `format` runs from the pixel format's flags to its last mask.
pub fn dds([width, height, levels]: [u32; 3], format: [u32; 7], caps: u32, rest: &[u8]) -> Vec<u8> {
    let words = [&[124, 0x2_1007, height, width, 0, 0, levels][..], &[0; 11], &[32], &format, &[0x1000, caps, 0, 0, 0]];
    [b"DDS ", &le(&words.concat())[..], rest].concat()
}

pub fn four_cc(code: &[u8; 4]) -> [u32; 7] {
    [4, u32::from_le_bytes(*code), 0, 0, 0, 0, 0]
}
