//! Reads the expressions of `print`, `watch` and conditions: the part of GLSL that has no effects.

use std::fmt;
use std::str::FromStr;

use spvray_module::Number;

use super::Answer;

/// It bounds how deeply an expression can nest.
const MAX_LENGTH: usize = 512;

/// From the loosest to the tightest. Of two that start alike, the longer is first.
const OPERATORS: [&[&str]; 8] =
    [&["||"], &["&&"], &["|"], &["&"], &["==", "!="], &["<=", ">=", "<", ">"], &["+", "-"], &["*", "/", "%"]];

pub struct Expression {
    text: String,
    pub(super) root: Node,
}

pub enum Node {
    Number(Number),
    Truth(bool),
    Name(String),
    /// A member, or some components.
    Member(Box<Node>, String),
    Element(Box<[Node; 2]>),
    /// `-`, `!`, `*`, or a function's name.
    Unary(String, Box<Node>),
    Binary(&'static str, Box<[Node; 2]>),
}

impl FromStr for Expression {
    type Err = String;

    fn from_str(text: &str) -> Answer<Self> {
        if text.len() > MAX_LENGTH {
            return Err(format!("an expression may have at most {MAX_LENGTH} characters"));
        }
        let mut rest = Rest(text.trim());
        let root = rest.binary(0)?;
        if rest.0.is_empty() { Ok(Self { text: text.trim().into(), root }) } else { Err(rest.expected("an operator")) }
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// What is still to be read. It never starts with a space.
struct Rest<'t>(&'t str);

impl<'t> Rest<'t> {
    fn take(&mut self, length: usize) -> &'t str {
        let (taken, rest) = self.0.split_at(length);
        self.0 = rest.trim_start();
        taken
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let doubled = matches!(symbol, "&" | "|") && self.0.starts_with(&symbol.repeat(2));
        (self.0.starts_with(symbol) && !doubled).then(|| self.take(symbol.len())).is_some()
    }

    fn expected(&self, what: &str) -> String {
        if self.0.is_empty() {
            format!("expected {what} at the end")
        } else {
            format!("expected {what} at `{}`", self.0)
        }
    }

    fn binary(&mut self, level: usize) -> Answer<Node> {
        let mut left = self.unary()?;
        let tighter =
            || OPERATORS.iter().enumerate().skip(level).flat_map(|(at, all)| all.iter().map(move |it| (at, it)));
        while let Some((level, operator)) = tighter().find(|(_, operator)| self.eat(operator)) {
            left = Node::Binary(operator, [left, self.binary(level + 1)?].into());
        }
        Ok(left)
    }

    fn unary(&mut self) -> Answer<Node> {
        if let Some(operator) = ["-", "!", "*"].into_iter().find(|operator| self.eat(operator)) {
            return Ok(Node::Unary(operator.into(), self.unary()?.into()));
        }
        let mut node = self.primary()?;
        loop {
            if self.eat(".") || self.eat("->") {
                node = Node::Member(node.into(), self.name()?.into());
            } else if self.eat("[") {
                node = Node::Element([node, self.closed_by("]")?].into());
            } else {
                return Ok(node);
            }
        }
    }

    fn closed_by(&mut self, bracket: &str) -> Answer<Node> {
        let node = self.binary(0)?;
        if self.eat(bracket) { Ok(node) } else { Err(self.expected(&format!("`{bracket}`"))) }
    }

    fn primary(&mut self) -> Answer<Node> {
        if self.eat("(") {
            return self.closed_by(")");
        }
        if self.0.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit()) {
            return self.number().map(Node::Number);
        }
        Ok(match self.name()? {
            "true" => Node::Truth(true),
            "false" => Node::Truth(false),
            function if self.eat("(") => Node::Unary(function.into(), self.closed_by(")")?.into()),
            name => Node::Name(name.into()),
        })
    }

    /// A result with no name is `%` and its id.
    fn name(&mut self) -> Answer<&'t str> {
        let after = self.0.strip_prefix('%').unwrap_or(self.0);
        match self.0.len() - after.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_').len() {
            0 => Err(self.expected("a name or a number")),
            length => Ok(self.take(length)),
        }
    }

    /// As in GLSL, a float is single precision unless it ends in `lf`.
    fn number(&mut self) -> Answer<Number> {
        let hex = self.0.starts_with("0x");
        let continues = |at: usize, c: char| {
            c.is_ascii_alphanumeric() || c == '.' || "+-".contains(c) && !hex && self.0[..at].ends_with(['e', 'E'])
        };
        let length = self.0.char_indices().find(|&(at, c)| !continues(at, c)).map_or(self.0.len(), |(at, _)| at);
        let text = self.take(length);
        let whole = text.trim_end_matches(['u', 'U']);
        let whole = if hex { i128::from_str_radix(&whole[2..], 16) } else { whole.parse() };
        let real = || match text.strip_suffix("lf") {
            Some(digits) => digits.parse().ok(),
            None => text.trim_end_matches('f').parse::<f32>().ok().map(f64::from),
        };
        whole
            .ok()
            .map(Number::Int)
            .or_else(|| real().map(Number::Float))
            .ok_or_else(|| format!("`{text}` is no number"))
    }
}
