//! The syntax of `spirv-as`. Line breaks mean nothing: an instruction runs up to the next `OpName` or `%id =`.

use super::encode::{Encoder, numeric_id};
use super::{Assembled, Dialect, Fault, Header, Parsed, Statement, Token, lines_from};

pub(super) fn read(text: &str, start: usize) -> Parsed<Assembled> {
    let mut lexer = Lexer { text, at: start };
    let mut encoder = Encoder::new(text, Dialect::Assembly);
    // Numeric ids keep their numbers, so named ones must not take them.
    let mut ahead = lexer;
    while let Ok(Some(token)) = ahead.token() {
        encoder.reserve(token.text.strip_prefix('%').filter(|_| !token.quoted).and_then(numeric_id));
    }
    while let Some(statement) = lexer.statement()? {
        encoder.statement(&statement)?;
    }
    encoder.finish(Header { version: version(text, start)?, ..Header::default() })
}

fn version(text: &str, start: usize) -> Parsed<u32> {
    let mut comments = lines_from(text, start).map_while(|(at, line)| Some((at, line.strip_prefix(';')?.trim())));
    let stated = comments.find_map(|(at, comment)| Some((at, comment.strip_prefix("Version:")?.trim())));
    let Some((at, text)) = stated else { return Ok(0) };
    let minor = text.strip_prefix("1.").and_then(|minor| minor.parse().ok());
    let minor = minor.ok_or_else(|| Token { at, text, quoted: false }.expected("a version such as 1.4"))?;
    Ok(u32::from_be_bytes([0, 1, minor, 0]))
}

#[derive(Clone, Copy)]
struct Lexer<'t> {
    text: &'t str,
    at: usize,
}

impl<'t> Lexer<'t> {
    fn statement(&mut self) -> Parsed<Option<Statement<'t>>> {
        let Some(mut first) = self.token()? else { return Ok(None) };
        let mut result = None;
        if self.assigns(first) {
            let equals = self.token()?.unwrap_or(first);
            result = Some(first);
            first = self.token()?.ok_or_else(|| equals.fault("the text ends after `=`"))?;
        }
        let opcode = opcode(first).ok_or_else(|| first.expected("a SPIR-V instruction"))?;
        let mut statement = Statement { result, opcode, operands: Vec::new() };
        while let Some(operand) = self.operand()? {
            statement.push(operand)?;
        }
        Ok(Some(statement))
    }

    /// The next token, unless it starts an instruction.
    fn operand(&mut self) -> Parsed<Option<Token<'t>>> {
        let mut ahead = *self;
        let token = ahead.token()?.filter(|&token| opcode(token).is_none() && !ahead.assigns(token));
        if token.is_some() {
            *self = ahead;
        }
        Ok(token)
    }

    /// Whether `token`, which was just read, is an id with `=` after it.
    fn assigns(mut self, token: Token) -> bool {
        token.text.starts_with('%') && matches!(self.token(), Ok(Some(Token { text: "=", quoted: false, .. })))
    }

    fn token(&mut self) -> Parsed<Option<Token<'t>>> {
        loop {
            let rest = self.text[self.at..].trim_start();
            let at = self.text.len() - rest.len();
            let (length, token) = match rest.chars().next() {
                None => return Ok(None),
                Some(';') => (rest.find('\n').unwrap_or(rest.len()), None),
                Some('|') if self.ends_lone_bar(at + 1) => (1, None),
                Some('"') => {
                    let text =
                        string(&rest[1..]).ok_or_else(|| Fault { at, cause: "this string never ends".into() })?;
                    (text.len() + 2, Some(Token { at, text, quoted: true }))
                }
                Some(_) => {
                    let text = rest.split(|next: char| next.is_whitespace() || next == ';').next().unwrap_or(rest);
                    (text.len(), Some(Token { at, text, quoted: false }))
                }
            };
            self.at = at + length;
            if token.is_some() {
                return Ok(token);
            }
        }
    }

    fn ends_lone_bar(&self, end: usize) -> bool {
        matches!(self.text[end..].trim_start_matches([' ', '\t', '\r']).bytes().next(), None | Some(b'\n'))
    }
}

fn opcode(token: Token) -> Option<Token> {
    let text = token.text.strip_prefix("Op").filter(|name| name.starts_with(char::is_uppercase) && !token.quoted)?;
    Some(Token { text, ..token })
}

/// What stands before the first quote that no backslash escapes.
fn string(text: &str) -> Option<&str> {
    let mut escaped = false;
    let end = text.bytes().position(|byte| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    });
    Some(&text[..end?])
}
