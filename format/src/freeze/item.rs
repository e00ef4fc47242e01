//! TOML values that keep their order and their spelling, and a layout that a person can read.

use std::fmt;
use std::rc::Rc;

use spvray_module::Number;

/// A longer value is spread over lines, where TOML lets it be.
const LINE_WIDTH: usize = 110;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    /// A number or a truth value, as it is written.
    Literal(String),
    Text(String),
    List(Vec<Item>),
    Table(Table),
}

/// Clones share their entries, and compare equal at once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Table(pub Rc<Vec<(String, Item)>>);

impl Item {
    pub fn list(items: impl IntoIterator<Item: Into<Self>>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    /// A list, or its only item.
    pub fn one_or_more(items: impl IntoIterator<Item: Into<Self>>) -> Self {
        match <[Self; 1]>::try_from(Vec::from_iter(items.into_iter().map(Into::into))) {
            Ok([only]) => only,
            Err(all) => Self::List(all),
        }
    }

    pub fn hexadecimal(number: u64) -> Self {
        Self::Literal(format!("{number:#x}"))
    }

    /// The names of the bits, if all have one.
    pub fn flags(bits: u32, names: &[(&str, u32)]) -> Self {
        let named: Vec<_> = names.iter().filter(|&&(_, bit)| bits & bit != 0).collect();
        let is_all = named.iter().fold(0, |all, &&(_, bit)| all | bit) == bits;
        if is_all { Self::list(named.iter().map(|&&(name, _)| name)) } else { Self::hexadecimal(bits.into()) }
    }

    fn float(digits: impl fmt::Debug) -> Self {
        Self::Literal(format!("{digits:?}").to_lowercase())
    }

    /// `KEY = VALUE`, or several such lines for a large table.
    fn lines(&self, key: &str) -> String {
        let line = format!("{key} = {self}\n");
        match self {
            _ if line.len() <= LINE_WIDTH => line,
            Self::Table(table) if !table.0.is_empty() => {
                table.0.iter().map(|(inner, item)| item.lines(&format!("{key}.{}", Key(inner)))).collect()
            }
            Self::List(items) => format!("{key} = [\n{}]\n", wrapped(items)),
            Self::Literal(_) | Self::Text(_) | Self::Table(_) => line,
        }
    }
}

impl Table {
    pub fn with(mut self, key: &str, value: impl Into<Item>) -> Self {
        Rc::make_mut(&mut self.0).push((key.into(), value.into()));
        self
    }

    pub fn maybe(self, key: &str, value: Option<impl Into<Item>>) -> Self {
        value.into_iter().fold(self, |table, value| table.with(key, value))
    }

    /// Leaves out a value that is the default.
    pub fn unless<T: Into<Item> + PartialEq>(self, key: &str, value: T, default: T) -> Self {
        self.maybe(key, (value != default).then_some(value))
    }

    pub fn and(mut self, more: Self) -> Self {
        Rc::make_mut(&mut self.0).extend(more.0.iter().cloned());
        self
    }

    pub fn get(&self, key: &str) -> Option<&Item> {
        self.0.iter().find(|(known, _)| known == key).map(|(_, item)| item)
    }

    pub fn lines(&self) -> String {
        self.0.iter().map(|(key, item)| item.lines(&Key(key).to_string())).collect()
    }

    pub fn section(&self, header: &str) -> String {
        format!("[{header}]\n{}", self.lines())
    }

    /// The section of one named object.
    pub fn entry(&self, section: &str, key: &str) -> String {
        self.section(&format!("{section}.{}", Key(key)))
    }
}

impl<K: Into<String>, V: Into<Item>> FromIterator<(K, V)> for Table {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Self(Rc::new(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect()))
    }
}

/// Lines of comment. What TOML lets no comment hold is left out.
pub fn comment(text: &str) -> String {
    text.lines().map(|line| format!("# {}\n", line.replace(char::is_control, ""))).collect()
}

/// As many numbers to a line as fit, and anything else on a line of its own.
fn wrapped(items: &[Item]) -> String {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        let text = format!("{item},");
        match lines.last_mut() {
            Some(line) if matches!(item, Item::Literal(_)) && line.len() + text.len() < LINE_WIDTH => {
                *line += &format!(" {text}");
            }
            _ => lines.push(format!("    {text}")),
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

struct Key<'a>(&'a str);

impl fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        toml_writer::TomlWrite::key(f, self.0)
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Literal(text) => f.write_str(text),
            Self::Text(text) => toml_writer::TomlWrite::value(f, toml_writer::TomlStringBuilder::new(text).as_basic()),
            Self::List(items) => write!(f, "[{}]", Vec::from_iter(items.iter().map(Self::to_string)).join(", ")),
            Self::Table(table) if table.0.is_empty() => f.write_str("{}"),
            Self::Table(table) => {
                let entries = table.0.iter().map(|(key, item)| format!("{} = {item}", Key(key)));
                write!(f, "{{ {} }}", Vec::from_iter(entries).join(", "))
            }
        }
    }
}

macro_rules! literals {
    ($($ty:ty),*) => {
        $(impl From<$ty> for Item {
            fn from(value: $ty) -> Self {
                Self::Literal(value.to_string())
            }
        })*
    };
}

literals!(bool, u8, u32, u64, usize, i128);

/// The reader takes a float as a double, and then rounds it. For a few floats that needs more than their own digits.
impl From<f32> for Item {
    fn from(value: f32) -> Self {
        let comes_back = value.to_string().parse::<f64>().is_ok_and(|double| double as f32 == value);
        if comes_back { Self::float(value) } else { f64::from(value).into() }
    }
}

impl From<f64> for Item {
    fn from(value: f64) -> Self {
        Self::float(value)
    }
}

impl From<Number> for Item {
    fn from(number: Number) -> Self {
        match number {
            Number::Int(whole) => whole.into(),
            Number::Float(real) => real.into(),
        }
    }
}

impl From<&str> for Item {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<&String> for Item {
    fn from(text: &String) -> Self {
        Self::Text(text.clone())
    }
}

impl From<String> for Item {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<Table> for Item {
    fn from(table: Table) -> Self {
        Self::Table(table)
    }
}

impl<T: Into<Item>, const N: usize> From<[T; N]> for Item {
    fn from(items: [T; N]) -> Self {
        Self::list(items)
    }
}
