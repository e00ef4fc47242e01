//! `debugPrintfEXT`: C's conversions, with `%v3f` for vectors and `l` for 64 bits.

use std::fmt::Write;

use serde::{Deserialize, Serialize};
use spvray_module::{Number, Scalar};

/// What one call printed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Printed {
    pub dispatch: usize,
    pub launch_id: [u32; 3],
    pub text: String,
}

/// A format, matched with its arguments' types.
#[derive(Debug)]
pub struct Template {
    /// Each conversion, after the text that comes before it.
    conversions: Vec<(String, Conversion)>,
    tail: String,
}

#[derive(Debug)]
struct Conversion {
    flags: String,
    width: usize,
    precision: Option<usize>,
    letter: char,
    ty: Scalar,
    words: usize,
}

impl Template {
    /// Each argument is its component type and its size in words.
    pub fn parse(mut format: &str, arguments: &[(Scalar, usize)]) -> Result<Self, String> {
        let (mut conversions, mut text) = (Vec::new(), String::new());
        let mut arguments = arguments.iter();
        while let Some((before, mut rest)) = format.split_once('%') {
            text += before;
            let mut take = |wanted: &str| {
                let taken;
                (taken, rest) = rest.split_at(rest.find(|c| !wanted.contains(c)).unwrap_or(rest.len()));
                taken
            };
            let number = |digits: &str| digits.parse::<usize>().map_or(0, |number| number.min(256));
            let (flags, width) = (take("-+ #0").into(), number(take("0123456789")));
            let precision = (!take(".").is_empty()).then(|| number(take("0123456789")));
            take("v234lh");
            let letter = rest.chars().next().filter(|&letter| "%diuoxXpfFeEgGaA".contains(letter));
            let letter = letter.ok_or("the format has a conversion that debugPrintfEXT does not know")?;
            format = &rest[1..];
            if letter == '%' {
                text.push('%');
                continue;
            }
            if letter == 'u' {
                // `%ul` is the extension's own spelling of `%lu`.
                format = format
                    .strip_prefix('l')
                    .filter(|_| arguments.as_slice().first().is_some_and(|(ty, _)| ty.bits() == 64))
                    .unwrap_or(format);
            }
            let &(ty, words) = arguments.next().ok_or("the format has more conversions than there are arguments")?;
            conversions.push((std::mem::take(&mut text), Conversion { flags, width, precision, letter, ty, words }));
        }
        Ok(Self { conversions, tail: text + format })
    }

    pub fn render(&self, mut words: &[u32]) -> String {
        let mut text = String::new();
        for (before, conversion) in &self.conversions {
            let own = words.split_off(..conversion.words).unwrap_or_default();
            let bits = |words: &[u32]| words.iter().rev().fold(0, |bits, &word| bits << 32 | u64::from(word));
            let components: Vec<_> =
                own.chunks(conversion.ty.size().div_ceil(4)).map(|words| conversion.render(bits(words))).collect();
            _ = write!(text, "{before}{}", components.join(", "));
        }
        text + &self.tail
    }
}

impl Conversion {
    fn render(&self, bits: u64) -> String {
        let (width, flag) = (self.ty.bits() as u8, |flag| self.flags.contains(flag));
        let bits = if self.ty == Scalar::Bool { bits & 1 } else { bits };
        let (negative, mut digits) = match (self.letter.to_ascii_lowercase(), self.precision.unwrap_or(1)) {
            ('d' | 'i', least) => match Scalar::Int(width).decode(bits) {
                Number::Int(whole) => (whole < 0, format!("{:0least$}", whole.unsigned_abs())),
                Number::Float(_) => unreachable!("an integer type decodes to an integer"),
            },
            ('u', least) => (false, format!("{bits:0least$}")),
            ('o', least) => (false, format!("{bits:0least$o}")),
            ('x', least) if !flag('#') => (false, format!("{bits:0least$x}")),
            ('x' | 'p', least) => (false, format!("0x{bits:0least$x}")),
            (letter, _) => {
                let real = self.ty.decode(bits).to_f64();
                (real.is_sign_negative() && !real.is_nan(), float(real.abs(), letter, self.precision))
            }
        };
        if self.letter.is_ascii_uppercase() {
            digits.make_ascii_uppercase();
        }
        let sign = [(negative, "-"), (flag('+'), "+"), (flag(' '), " ")]
            .into_iter()
            .find(|sign| sign.0)
            .map_or("", |sign| sign.1);
        let (width, rest) = (self.width, self.width.saturating_sub(sign.len()));
        match (flag('-'), flag('0')) {
            (true, _) => format!("{sign}{digits:<rest$}"),
            (_, true) => format!("{sign}{digits:0>rest$}"),
            _ => format!("{:>width$}", sign.to_owned() + &digits),
        }
    }
}

fn float(real: f64, letter: char, precision: Option<usize>) -> String {
    let digits = precision.unwrap_or(6);
    let scientific = |digits: usize| {
        let text = format!("{real:.digits$e}");
        let (significand, exponent) = text.split_once('e').unwrap_or_default();
        (significand.to_owned(), exponent.parse::<i32>().unwrap_or(0))
    };
    let trim =
        |text: String| if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').into() } else { text };
    match letter {
        _ if !real.is_finite() => real.to_string().to_lowercase(),
        'f' => format!("{real:.digits$}"),
        'e' => {
            let (significand, exponent) = scientific(digits);
            format!("{significand}e{exponent:+03}")
        }
        'g' => match scientific(digits.max(1) - 1) {
            (_, exponent) if (-4..digits.max(1) as i32).contains(&exponent) => {
                trim(format!("{real:.*}", (digits.max(1) as i32 - 1 - exponent) as usize))
            }
            (significand, exponent) => format!("{}e{exponent:+03}", trim(significand)),
        },
        _ => {
            let (lead, exponent) = if real.is_normal() {
                (1, (real.to_bits() >> 52) as i32 - 1023)
            } else {
                (0, if real == 0.0 { 0 } else { -1022 })
            };
            format!("0x{}p{exponent:+}", trim(format!("{lead}.{:013x}", real.to_bits() & ((1 << 52) - 1))))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conversions_follow_c() {
        let float =
            |format, value: f32| Template::parse(format, &[(Scalar::Float(32), 1)]).unwrap().render(&[value.to_bits()]);
        assert_eq!(float("%f", 1.5), "1.500000");
        assert_eq!(float("[%+08.2f]", -3.125), "[-0003.12]");
        assert_eq!(float("%E", 1234.5), "1.234500E+03");
        assert_eq!(float("%g", 0.25), "0.25");
        assert_eq!(float("%g", 1e7), "1e+07");
        assert_eq!(float("%a", 3.0), "0x1.8p+1");
        assert_eq!(float("%5f%%", f32::INFINITY), "  inf%");
        let arguments = [(Scalar::Int(32), 2), (Scalar::Uint(64), 2), (Scalar::Uint(32), 1)];
        let template = Template::parse("%v2d %lx %-4u|", &arguments).unwrap();
        assert_eq!(template.render(&[u32::MAX, 2, 0xf, 1, 7]), "-1, 2 10000000f 7   |");
        assert!(Template::parse("%d %d", &arguments[2..]).is_err());
    }
}
