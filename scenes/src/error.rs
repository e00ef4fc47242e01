//! Why files do not make a job, and where.

use std::fmt;
use std::path::Path;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    pub place: Option<Place>,
}

/// A place in a file. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub file: String,
    pub line: Option<u32>,
    pub column: Option<u32>,
    /// The text of that line.
    pub text: Option<String>,
}

impl Error {
    pub fn new(message: impl ToString) -> Self {
        Self { message: message.to_string(), place: None }
    }

    /// An error about a file as a whole.
    pub fn in_file(path: &Path, message: impl ToString) -> Self {
        Place::of_file(path.display().to_string()).error(message)
    }

    /// An error at a byte offset into `text`, the whole text of `file`.
    pub fn at(file: &str, text: &str, offset: usize, message: impl ToString) -> Self {
        Place::at(file, text, offset).error(message)
    }
}

impl Place {
    pub fn of_file(file: String) -> Self {
        Self { file, line: None, column: None, text: None }
    }

    /// The place of a byte offset into `text`, the whole text of `file`.
    pub fn at(file: &str, text: &str, offset: usize) -> Self {
        let offset = (0..=offset.min(text.len())).rfind(|&offset| text.is_char_boundary(offset)).unwrap_or(0);
        let start = text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
        Self {
            file: file.into(),
            line: Some(text[..start].matches('\n').count() as u32 + 1),
            column: Some(text[start..offset].chars().count() as u32 + 1),
            text: Some(text[start..].lines().next().unwrap_or_default().into()),
        }
    }

    pub fn error(self, message: impl ToString) -> Error {
        Error { message: message.to_string(), place: Some(self) }
    }
}

impl From<spvray_module::Error> for Error {
    fn from(error: spvray_module::Error) -> Self {
        use spvray_module::Error::*;
        let (at, message) = match error {
            Malformed { module, cause } => return Place::of_file(module).error(cause),
            Syntax { module, line, column, cause } => {
                return Place { file: module, line: Some(line), column: Some(column), text: None }.error(cause);
            }
            Invalid { at, cause } => (at, cause),
            Unsupported { at, feature } => (at, format!("{feature} is not supported")),
        };
        match at.source {
            Some(line) => {
                Place { file: line.file, line: Some(line.number), column: None, text: line.text }.error(message)
            }
            None => {
                Place::of_file(at.module).error(format!("instruction {} (`{}`): {message}", at.index, at.instruction))
            }
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.iter().chain(&self.column).try_for_each(|number| write!(f, ":{number}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.place {
            Some(place) => write!(f, "{place}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}
