//! TOML values that know where they were written, so that any complaint about one has its line.

use std::collections::HashSet;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use spvray_format::check_name;
use spvray_module::Number;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Edit;
use crate::{Error, Result, suggest};

/// An offset that no text reaches.
const FIRST_EDIT: usize = usize::MAX / 2;

pub struct Document<'a> {
    path: &'a Path,
    text: &'a str,
    newlines: Vec<usize>,
    edits: &'a [Edit],
    root: Spanned<DeValue<'a>>,
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a Document<'a>,
    /// The key that it, or the list that holds it, stands under.
    pub key: &'a str,
    /// Into the text. Past its end, it is the number of an edit.
    offset: usize,
    value: &'a DeValue<'a>,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str, path: &'a Path, edits: &'a [Edit]) -> Result<Self> {
        let root = DeTable::parse(text).map_err(|error| {
            Error::at(&path.display().to_string(), text, error.span().unwrap_or_default().start, error.message())
        })?;
        let newlines = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let mut root = Spanned::new(root.span(), DeValue::Table(root.into_inner()));
        edits.iter().zip(FIRST_EDIT..).try_for_each(|(edit, offset)| edit.apply(&mut root, offset))?;
        Ok(Self { path, text, newlines, edits, root })
    }

    pub fn root(&'a self) -> Node<'a> {
        Node { document: self, key: "", offset: 0, value: self.root.get_ref() }
    }
}

impl<'a> Node<'a> {
    pub fn error(self, message: impl ToString) -> Error {
        match self.edit() {
            Some(edit) => edit.error(message),
            None => Error::at(&self.document.path.display().to_string(), self.document.text, self.offset, message),
        }
    }

    fn edit(self) -> Option<&'a Edit> {
        self.document.edits.get(self.offset.checked_sub(FIRST_EDIT)?)
    }

    /// Puts an error at this node, unless it has a line of its own in another file.
    pub fn blame(self, error: Error) -> Error {
        if error.place.as_ref().is_some_and(|place| place.line.is_some()) { error } else { self.error(error) }
    }

    /// Such as `job.toml:12`.
    pub fn place(self) -> String {
        if let Some(edit) = self.edit() {
            return edit.place.to_string();
        }
        let line = self.document.newlines.partition_point(|&newline| newline < self.offset) + 1;
        format!("{}:{line}", self.document.path.display())
    }

    pub fn expected(self, what: impl Display) -> Error {
        let found = match self.value {
            DeValue::String(text) => format!("{text:?}"),
            DeValue::Integer(number) => number.to_string(),
            DeValue::Float(number) => number.to_string(),
            DeValue::Boolean(truth) => truth.to_string(),
            DeValue::Datetime(_) => "a date or time".into(),
            DeValue::Array(items) => format!("a list of {}", items.len()),
            DeValue::Table(_) => "a table".into(),
        };
        self.error(format!("`{}`: expected {what}, found {found}", self.key))
    }

    pub fn is_table(self) -> bool {
        self.value.is_table()
    }

    pub fn is_list(self) -> bool {
        self.value.is_array()
    }

    /// A table's entries, in the order of the file.
    pub fn entries(self) -> Result<Vec<Self>> {
        let table = self.value.as_table().ok_or_else(|| self.expected("a table"))?;
        let mut entries: Vec<_> = table.iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        Ok(entries.into_iter().map(|(key, value)| self.child(key.get_ref(), key.span().start, value)).collect())
    }

    /// Checks that this is a table with no keys but these.
    pub fn with_keys(self, keys: &[&str]) -> Result<Self> {
        match self.entries()?.into_iter().find(|entry| !keys.contains(&entry.key)) {
            Some(entry) => Err(entry.error(suggest::unknown("key", entry.key, keys))),
            None => Ok(self),
        }
    }

    /// `None` also if this is not a table.
    pub fn get(self, key: &str) -> Option<Self> {
        let (key, value) = self.value.as_table()?.get_key_value(key)?;
        Some(self.child(key.get_ref(), key.span().start, value))
    }

    pub fn require(self, key: &str) -> Result<Self> {
        self.get(key).ok_or_else(|| self.error(format!("`{key}` is missing")))
    }

    pub fn read<T>(self, key: &str, read: impl FnOnce(Self) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// The entries of the table under `key`, if there is one.
    pub fn section(self, key: &str) -> Result<Vec<Self>> {
        self.get(key).map_or(Ok(Vec::new()), Self::entries)
    }

    /// The items under `key`: those of a list, a lone one, or none.
    pub fn several(self, key: &str) -> Vec<Self> {
        self.get(key).map_or(Vec::new(), Self::one_or_more)
    }

    /// The entry for whichever of `keys` is present. They exclude each other.
    pub fn choice(self, keys: &[&str]) -> Result<Option<Self>> {
        let mut present = keys.iter().filter_map(|key| self.get(key));
        match (present.next(), present.next()) {
            (Some(first), Some(second)) => {
                Err(second.error(format!("`{}` cannot go with `{}`", second.key, first.key)))
            }
            (only, _) => Ok(only),
        }
    }

    pub fn require_choice(self, keys: &[&str]) -> Result<Self> {
        self.choice(keys)?.ok_or_else(|| self.error(format!("this needs {}", suggest::one_of(keys))))
    }

    /// Refuses keys that would have no effect, for the reason that ends "`key` has no meaning ...".
    pub fn forbid(self, keys: &[&str], reason: &str) -> Result<()> {
        let present = keys.iter().find_map(|key| self.get(key));
        present.map_or(Ok(()), |entry| Err(entry.error(format!("`{}` has no meaning {reason}", entry.key))))
    }

    pub fn only_with(self, key: &str, other: &str) -> Result<()> {
        if self.get(other).is_some() { Ok(()) } else { self.forbid(&[key], &format!("without `{other}`")) }
    }

    pub fn items(self) -> Result<Vec<Self>> {
        let items = self.value.as_array().ok_or_else(|| self.expected("a list"))?;
        Ok(items.iter().map(|item| self.child(self.key, item.span().start, item)).collect())
    }

    pub fn one_or_more(self) -> Vec<Self> {
        if self.is_list() { self.items().unwrap_or_default() } else { vec![self] }
    }

    pub fn as_str(self) -> Option<&'a str> {
        self.value.as_str()
    }

    pub fn string(self) -> Result<&'a str> {
        self.as_str().ok_or_else(|| self.expected("a string"))
    }

    /// A path from the job file's folder. Either kind of slash separates folders, so that a job opens anywhere.
    pub fn path(self) -> Result<PathBuf> {
        Ok(self.document.path.parent().unwrap_or(Path::new("")).join(self.string()?.replace('\\', "/")))
    }

    /// What messages call a text that the job file holds under this key, such as `job.toml#sky`.
    pub fn inner_path(self) -> PathBuf {
        let mut path = self.document.path.as_os_str().to_owned();
        path.push(format!("#{}", self.key));
        path.into()
    }

    pub fn word<T: Copy>(self, words: &[(&str, T)]) -> Result<T> {
        let text = self.string()?;
        let found = words.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
        let unknown = || self.error(suggest::unknown("value", text, words.iter().map(|(word, _)| word)));
        found.map(|&(_, meaning)| meaning).ok_or_else(unknown)
    }

    /// Named bits, or a number of at most `max`.
    pub fn flags(self, names: &[(&str, u32)], max: u32) -> Result<u32> {
        if self.value.is_integer() {
            return self.within(0..=max);
        }
        self.one_or_more().into_iter().try_fold(0, |flags, name| Ok(flags | name.word(names)?))
    }

    pub fn boolean(self) -> Result<bool> {
        self.value.as_bool().ok_or_else(|| self.expected("true or false"))
    }

    /// `true` is 1 and `false` is 0.
    pub fn number(self) -> Result<Number> {
        let number = match self.value {
            DeValue::Integer(whole) => i128::from_str_radix(whole.as_str(), whole.radix()).ok().map(Number::Int),
            DeValue::Float(real) => {
                let in_range = |number: &f64| !number.is_infinite() || real.as_str().ends_with("inf");
                real.as_str().parse().ok().filter(in_range).map(Number::Float)
            }
            DeValue::Boolean(truth) => Some(Number::Int((*truth).into())),
            _ => None,
        };
        number.ok_or_else(|| self.expected("a number"))
    }

    pub fn float(self) -> Result<f64> {
        self.number().map(Number::to_f64)
    }

    pub fn floats<const N: usize>(self) -> Result<[f64; N]> {
        let items = self.one_or_more().into_iter().map(Self::float).collect::<Result<Vec<_>>>()?;
        items.try_into().map_err(|_| self.expected(format!("a list of {N} numbers")))
    }

    pub fn within<T: TryFrom<i128> + PartialOrd + Display>(self, range: RangeInclusive<T>) -> Result<T> {
        let whole = self.value.as_integer().and_then(|whole| i128::from_str_radix(whole.as_str(), whole.radix()).ok());
        let number = whole.and_then(|whole| T::try_from(whole).ok()).filter(|number| range.contains(number));
        number.ok_or_else(|| self.expected(format!("an integer from {} to {}", range.start(), range.end())))
    }

    pub fn power_of_two(self, most: u32) -> Result<u32> {
        let number = self.within(1..=most).ok().filter(|number| number.is_power_of_two());
        number.ok_or_else(|| self.expected(format!("a power of two up to {most}")))
    }

    /// What outputs and messages call the object that this entry declares: its `name`, or else its key.
    pub fn name(self) -> Result<String> {
        let given =
            |name: Self| Some(name.string()?).filter(|it| !it.is_empty()).ok_or_else(|| name.expected("a name"));
        Ok(self.read("name", given)?.unwrap_or(self.key).into())
    }

    /// One to `N` integers, the rest being `least`.
    pub fn coordinates<const N: usize>(self, least: u32) -> Result<[u32; N]> {
        let (items, mut coordinates) = (self.one_or_more(), [least; N]);
        if !(1..=N).contains(&items.len()) {
            return Err(self.expected(format!("1 to {N} integers")));
        }
        for (coordinate, item) in coordinates.iter_mut().zip(items) {
            *coordinate = item.within(least..=u32::MAX)?;
        }
        Ok(coordinates)
    }

    fn child(self, key: &'a str, offset: usize, value: &'a Spanned<DeValue<'a>>) -> Self {
        let edit = [value.span().start, self.offset].into_iter().find(|&offset| offset >= FIRST_EDIT);
        Self { document: self.document, key, offset: edit.unwrap_or(offset), value: value.get_ref() }
    }
}

/// Names that are distinct even where letter case is ignored.
#[derive(Default)]
pub struct Names(HashSet<String>);

impl Names {
    pub fn claim(&mut self, name: &str, at: Node) -> Result<()> {
        let claimed =
            check_name(name).and_then(|()| self.0.insert(name.to_lowercase()).then_some(()).ok_or("is already taken"));
        claimed.map_err(|fault| at.error(format!("the name `{name}` {fault}")))
    }
}
