//! A script as words. A statement ends with its line, unless a backslash continues it, and `#` starts a comment.

use std::fmt::Display;

use spvray_module::Number;

use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(super) struct Lexer<'a> {
    pub file: &'a str,
    text: &'a str,
    offset: usize,
    line: usize,
    /// Where the latest word starts, or where one was missed.
    pub mark: usize,
}

/// Text that a script quotes whole.
#[derive(Clone, Copy)]
pub(super) struct Passage<'a> {
    pub text: &'a str,
    pub first_line: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(file: &'a str, text: &'a str) -> Self {
        Self { file, text, offset: 0, line: 1, mark: 0 }
    }

    /// The next word of this statement.
    pub fn on_line(&mut self) -> Option<&'a str> {
        self.skip_blanks();
        self.mark = self.offset;
        let rest = &self.text[self.offset..];
        if let Some(quoted) = rest.strip_prefix('"')
            && let Some(length) = quoted.find(['"', '\n']).filter(|&end| quoted[end..].starts_with('"'))
        {
            self.offset += length + 2;
            return Some(&quoted[..length]);
        }
        let bytes = rest.as_bytes();
        let mut length = 0;
        while length < bytes.len() && bytes[length] > b' ' && bytes[length] != b'#' {
            length += 1;
        }
        self.offset += length;
        (length > 0).then(|| &rest[..length])
    }

    /// The next word, on whatever line.
    pub fn next(&mut self) -> Option<&'a str> {
        loop {
            let word = self.on_line();
            if word.is_some() || self.offset == self.text.len() {
                return word;
            }
            self.pass_newline(1);
        }
    }

    /// The next word of a block, or `None` for its `END`.
    pub fn in_block(&mut self, block: &str) -> Result<Option<&'a str>> {
        match self.next() {
            Some("END") => Ok(None),
            Some(word) => Ok(Some(word)),
            None => Err(self.error(format!("{block} has no END"))),
        }
    }

    pub fn peek(&self) -> Option<&'a str> {
        { *self }.on_line()
    }

    /// Makes the latest word the next one again.
    pub fn unread(&mut self) {
        self.offset = self.mark;
    }

    pub fn eat(&mut self, keyword: &str) -> bool {
        self.peek() == Some(keyword) && self.on_line().is_some()
    }

    pub fn word(&mut self, what: impl Display) -> Result<&'a str> {
        self.on_line().ok_or_else(|| self.error(format!("expected {what}, but the line ends")))
    }

    pub fn keyword(&mut self, keyword: &str) -> Result<()> {
        self.choice(&[(keyword, ())])
    }

    pub fn choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Result<T> {
        let names = || choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" or ");
        let word = self.on_line().ok_or_else(|| self.error(format!("expected {}, but the line ends", names())))?;
        let found = choices.iter().find(|(name, _)| *name == word);
        found.map(|(_, value)| *value).ok_or_else(|| self.unexpected(word, &names()))
    }

    pub fn switch(&mut self) -> Result<bool> {
        self.choice(&[("on", true), ("off", false)])
    }

    pub fn number(&mut self, what: &str) -> Result<Number> {
        let word = self.word(what)?;
        self.as_number(word, what)
    }

    pub fn as_number(&self, word: &str, what: &str) -> Result<Number> {
        number(word).ok_or_else(|| self.unexpected(word, what))
    }

    pub fn whole<T: TryFrom<i128>>(&mut self, what: &str) -> Result<T> {
        let word = self.word(what)?;
        match number(word) {
            Some(Number::Int(whole)) => {
                whole.try_into().map_err(|_| self.error(format!("{word} is out of range for {what}")))
            }
            _ => Err(self.unexpected(word, what)),
        }
    }

    pub fn positive(&mut self, what: &str) -> Result<u32> {
        Some(self.whole(what)?).filter(|&whole| whole > 0).ok_or_else(|| self.error(format!("{what} cannot be 0")))
    }

    pub fn end_line(&mut self) -> Result<()> {
        self.on_line().map_or(Ok(()), |word| Err(self.unexpected(word, "the end of the line")))
    }

    /// The lines after this one, up to an `END` that ends a line.
    pub fn passage(&mut self, block: &str) -> Result<Passage<'a>> {
        self.end_line()?;
        let rest = &self.text[self.offset..];
        let closes = |&start: &usize| {
            !rest[..start].ends_with(|before: char| before.is_alphanumeric() || before == '_')
                && Self { offset: self.offset + start + "END".len(), ..*self }.on_line().is_none()
        };
        let length = rest.match_indices("END").map(|(start, _)| start).find(closes);
        let text = &rest[..length.ok_or_else(|| self.error(format!("{block} has no END")))?];
        let passage = Passage { text, first_line: self.line };
        self.offset += text.len() + "END".len();
        self.line += text.matches('\n').count();
        Ok(passage)
    }

    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    pub fn error(&self, message: impl ToString) -> Error {
        self.error_at(self.mark, message)
    }

    pub fn error_at(&self, mark: usize, message: impl ToString) -> Error {
        Error::at(self.file, self.text, mark, message)
    }

    pub fn unexpected(&self, word: &str, what: &str) -> Error {
        self.error(format!("expected {what}, but found `{word:.60}`"))
    }

    pub fn graphics_only(&self, what: &str) -> Error {
        self.error(format!("{what} belongs to graphics pipelines, which are not supported"))
    }

    fn skip_blanks(&mut self) {
        loop {
            match self.text.as_bytes()[self.offset..] {
                [b'\n', ..] => return,
                [0..=b' ', ..] => self.offset += 1,
                [b'\\', b'\n', ..] => self.pass_newline(2),
                [b'\\', b'\r', b'\n', ..] => self.pass_newline(3),
                [b'#', ..] => {
                    self.offset += self.text[self.offset..].find('\n').unwrap_or(self.text.len() - self.offset)
                }
                _ => return,
            }
        }
    }

    fn pass_newline(&mut self, length: usize) {
        self.offset += length;
        self.line += 1;
    }
}

impl Passage<'_> {
    /// The text, on the lines that it has in the script.
    pub fn in_place(self) -> String {
        "\n".repeat(self.first_line - 1) + self.text
    }
}

pub(super) fn number(word: &str) -> Option<Number> {
    if let Some(digits) = word.strip_prefix("0x") {
        return u64::from_str_radix(digits, 16).ok().map(|whole| Number::Int(whole.into()));
    }
    word.parse().map(Number::Int).or_else(|_| word.parse().map(Number::Float)).ok()
}
