//! Names for things that must differ from one another.

/// `wanted`, then `wanted` with the separator and 2, 3 and so on without end: the names to try until one is free.
pub fn numbered(wanted: &str, separator: char) -> impl Iterator<Item = String> {
    std::iter::once(wanted.to_string()).chain((2..).map(move |number| format!("{wanted}{separator}{number}")))
}
