//! The syntax that OBJ files and their material libraries share.

use std::path::Path;

use super::Mesh;
use crate::{Error, Result, read_text};

/// Calls `each` with the first word of every statement and the rest of it, and gives an error its line.
pub fn for_each_statement(path: &Path, mut each: impl FnMut(&str, &str) -> Result<()>) -> Result<()> {
    let text = read_text(path, Mesh::MAX_FILE_BYTES)?;
    let (mut statement, mut start, mut end) = (String::new(), 0, 0);
    for line in text.split_inclusive(if text.contains('\n') { '\n' } else { '\r' }) {
        end += line.len();
        let line = line.trim();
        let line = if line.starts_with('#') { "" } else { line.split(" #").next().unwrap_or(line) };
        statement.extend([line.trim_end_matches('\\'), " "]);
        if line.ends_with('\\') && end < text.len() {
            continue;
        }
        if let Some((keyword, rest)) =
            statement.split_once(char::is_whitespace).filter(|(keyword, _)| !keyword.is_empty())
        {
            each(keyword, rest.trim()).map_err(|error| Error::at(&path.display().to_string(), &text, start, error))?;
        }
        statement.clear();
        start = end;
    }
    Ok(())
}

/// The numbers in `words`, of which there must be one of the `counts`.
pub fn numbers(words: &str, counts: &[usize]) -> Result<Vec<f32>> {
    let number = |word: &str| word.parse().ok().filter(|number: &f32| number.is_finite());
    let words = words.split_whitespace().take_while(|word| !word.starts_with('#'));
    let numbers = words.map(|word| number(word).ok_or_else(|| Error::new(format!("`{word}` is not a finite number"))));
    let numbers = numbers.collect::<Result<Vec<_>>>()?;
    if !counts.contains(&numbers.len()) {
        return Err(Error::new(format!("expected {} numbers, found {}", counts[0], numbers.len())));
    }
    Ok(numbers)
}
