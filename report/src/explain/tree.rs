//! Draws a tree of text.

use std::fmt::{self, Display};

/// The later lines of its text stand under the first.
pub struct Node {
    pub text: String,
    pub children: Vec<Node>,
}

impl Node {
    pub fn new(text: impl Display, children: impl IntoIterator<Item = Self>) -> Self {
        Self { text: text.to_string(), children: children.into_iter().collect() }
    }

    pub fn leaf(text: impl Display) -> Self {
        Self::new(text, [])
    }

    fn draw(&self, f: &mut fmt::Formatter, indent: &str) -> fmt::Result {
        let rail = if self.children.is_empty() { "  " } else { "│ " };
        f.write_str(&self.text.replace('\n', &format!("\n{indent}{rail}")))?;
        for (index, child) in self.children.iter().enumerate() {
            let (fork, below) =
                if index + 1 == self.children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            write!(f, "\n{indent}{fork}")?;
            child.draw(f, &format!("{indent}{below}"))?;
        }
        Ok(())
    }
}

impl Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.draw(f, "")
    }
}
