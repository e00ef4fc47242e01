//! From bytes or text to a module.

use crate::module::source::Sources;
use crate::{Error, Module, Result, text};

impl Module {
    /// Reads a binary of either byte order, `spirv-dis` assembly or a glslang listing. Messages call it `name`.
    pub fn read(name: &str, bytes: &[u8]) -> Result<Self> {
        let malformed = |cause: &str| Error::Malformed { module: name.into(), cause: cause.into() };
        let (words, stray) = bytes.as_chunks::<4>();
        let from_bytes = match words.first().map(|&word| u32::from_le_bytes(word)) {
            Some(spirv::MAGIC_NUMBER) => u32::from_le_bytes,
            Some(magic) if magic.swap_bytes() == spirv::MAGIC_NUMBER => u32::from_be_bytes,
            _ => {
                let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
                let neither = || malformed("not SPIR-V: it has no magic number, and is not UTF-8 text");
                return Self::from_text(name, text.ok_or_else(neither)?);
            }
        };
        if !stray.is_empty() {
            return Err(malformed("the file ends in the middle of a word"));
        }
        Self::from_words(name, words.iter().copied().map(from_bytes).collect())
    }

    pub fn from_words(name: &str, words: Vec<u32>) -> Result<Self> {
        Self::decode(name, words, Sources::default())
    }

    /// Reads either text dialect. Text that states no version gets the earliest that has what it uses.
    pub fn from_text(name: &str, text: &str) -> Result<Self> {
        let text::Assembled { words, lines } = text::assemble(name, text)?;
        let mut module = Self::decode(name, words, Sources::of_listing(name, text, lines))?;
        if module.words[1] == 0 {
            module.words[1] = text::least_version(&module);
        }
        Ok(module)
    }

    /// Reads either text dialect as the given version of SPIR-V, major and minor, whatever the text states.
    pub fn from_text_for(name: &str, text: &str, (major, minor): (u8, u8)) -> Result<Self> {
        let mut module = Self::from_text(name, text)?;
        module.words[1] = u32::from_be_bytes([0, major, minor, 0]);
        Ok(module)
    }
}
