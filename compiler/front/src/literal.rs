//! The values of numbers, characters and strings (C99 6.4.4 and 6.4.5). An error is the message to report.

use crate::ast::{FloatLiteral, IntLiteral};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Number {
    Int(IntLiteral),
    Float(FloatLiteral),
}

pub fn number(spelling: &str) -> Result<Number, String> {
    let (radix, digits) = match spelling.as_bytes() {
        [b'0', b'x' | b'X', _, ..] => (16, &spelling[2..]),
        [b'0', b'b' | b'B', _, ..] => (2, &spelling[2..]),
        _ => (10, spelling),
    };
    let (whole, rest) = split_digits(digits, radix.max(10));
    match (radix, rest.bytes().next()) {
        (10, Some(b'.' | b'e' | b'E')) | (16, Some(b'.' | b'p' | b'P')) => float(digits, radix).map(Number::Float),
        _ if whole.is_empty() => Err(format!("invalid suffix '{}' on integer constant", &spelling[1..])),
        (10, _) if whole.starts_with('0') => integer(whole, 8, rest).map(Number::Int),
        _ => integer(whole, radix, rest).map(Number::Int),
    }
}

fn split_digits(text: &str, radix: u32) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_digit(radix)).unwrap_or(text.len()))
}

fn integer(digits: &str, radix: u32, suffix: &str) -> Result<IntLiteral, String> {
    if let Some(digit) = digits.chars().find(|digit| !digit.is_digit(radix)) {
        return Err(format!("invalid digit '{digit}' in {} constant", if radix == 8 { "octal" } else { "binary" }));
    }
    let length = suffix.strip_prefix(['u', 'U']).or_else(|| suffix.strip_suffix(['u', 'U']));
    let says_unsigned = length.is_some();
    let length = length.unwrap_or(suffix);
    match length {
        "" | "l" | "L" | "ll" | "LL" => {}
        "f" | "F" if radix == 10 || digits == "0" => {
            return Err(format!("invalid suffix '{suffix}' on integer constant; did you mean '{digits}.0f'?"));
        }
        _ => return Err(format!("invalid suffix '{suffix}' on integer constant")),
    }
    let value = u64::from_str_radix(digits, radix).map_err(|_| "integer constant is too large for any integer type")?;
    let may_be_unsigned = says_unsigned || radix != 10;
    let is_long = !length.is_empty() || value > if may_be_unsigned { u32::MAX.into() } else { i32::MAX as u64 };
    let is_unsigned = says_unsigned || value > if is_long { i64::MAX as u64 } else { i32::MAX as u64 };
    Ok(IntLiteral { value, is_unsigned, is_long })
}

fn float(text: &str, radix: u32) -> Result<FloatLiteral, String> {
    let (whole, rest) = split_digits(text, radix);
    let (fraction, rest) = split_digits(rest.strip_prefix('.').unwrap_or(rest), radix);
    let (exponent, suffix) = match rest.strip_prefix(if radix == 16 { ['p', 'P'] } else { ['e', 'E'] }) {
        Some(signed) => {
            let (digits, suffix) = split_digits(signed.strip_prefix(['+', '-']).unwrap_or(signed), 10);
            if digits.is_empty() {
                return Err("exponent has no digits".into());
            }
            let magnitude = i64::from(digits.parse().unwrap_or(i32::MAX));
            (if signed.starts_with('-') { -magnitude } else { magnitude }, suffix)
        }
        None if radix == 16 => return Err("hexadecimal floating constant requires an exponent".into()),
        None => (0, rest),
    };
    let is_float = match suffix {
        "f" | "F" => true,
        "" | "l" | "L" => false,
        _ => return Err(format!("invalid suffix '{suffix}' on floating constant")),
    };
    let decimal = &text[..text.len() - suffix.len()];
    let value = match (radix, is_float) {
        _ if whole.is_empty() && fraction.is_empty() => None,
        (16, _) => Some(hexadecimal(whole, fraction, exponent, is_float)),
        (_, true) => decimal.parse::<f32>().ok().map(f64::from),
        (_, false) => decimal.parse().ok(),
    };
    Ok(FloatLiteral { value: value.ok_or("floating constant has no digits")?, is_float })
}

/// Rounds once, to nearest even, straight to the precision of the constant's type.
fn hexadecimal(whole: &str, fraction: &str, exponent: i64, is_float: bool) -> f64 {
    let mut mantissa = 0_u128;
    let mut exponent = exponent - 4 * fraction.len() as i64;
    for digit in whole.chars().chain(fraction.chars()).filter_map(|digit| digit.to_digit(16)) {
        if mantissa >> 100 == 0 {
            mantissa = mantissa << 4 | u128::from(digit);
        } else {
            // Digits this far down only break ties.
            mantissa |= u128::from(digit != 0);
            exponent += 4;
        }
    }
    let (precision, least_exponent) = if is_float { (24, -149) } else { (53, -1074) };
    let width = i64::from(u128::BITS - mantissa.leading_zeros());
    let excess = (width - precision).max(least_exponent - exponent).clamp(0, 120);
    if excess > 0 {
        mantissa = (mantissa + (1 << (excess - 1)) - 1 + (mantissa >> excess & 1)) >> excess;
    }
    // Two steps, since the whole power of two may be out of range when the product is not.
    let exponent = (exponent + excess).clamp(-2000, 2000);
    let power = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
    let value = mantissa as f64 * power(exponent / 2) * power(exponent - exponent / 2);
    if is_float { f64::from(value as f32) } else { value }
}

/// The value of a character constant, given with its quotes.
pub fn character(spelling: &str) -> Result<i32, String> {
    let is_wide = spelling.starts_with('L');
    let body = &spelling[1 + usize::from(is_wide)..spelling.len() - 1];
    if !is_wide && !body.is_ascii() {
        return Err("character is too large for a character constant".into());
    }
    match units(body, is_wide)?[..] {
        [] => Err("empty character constant".into()),
        [unit, ..] if is_wide => Ok(unit as i32),
        [unit] => Ok((unit as i8).into()),
        ref several => Ok(several.iter().fold(0, |value, &unit| value << 8 | unit as i32)),
    }
}

/// The bytes of a string literal, given with its quotes.
pub fn string(spelling: &str) -> Result<Vec<u8>, String> {
    if spelling.starts_with('L') {
        return Err("wide strings are not supported".into());
    }
    Ok(units(&spelling[1..spelling.len() - 1], false)?.into_iter().map(|unit| unit as u8).collect())
}

/// Decodes escapes, giving code points if `is_wide` and otherwise bytes.
fn units(body: &str, is_wide: bool) -> Result<Vec<u32>, String> {
    let mut units = Vec::with_capacity(body.len());
    let mut characters = body.chars();
    while let Some(mut character) = characters.next() {
        if character == '\\' {
            let rest = characters.as_str();
            let escape = characters.next().unwrap_or('\\');
            let mut digits = |skip: usize, radix: u32, most: usize| {
                let count = rest[skip..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
                characters = rest[skip + count..].chars();
                u32::from_str_radix(&rest[skip..skip + count], radix).ok()
            };
            let invalid = || format!("escape sequence '\\{escape}' has no digits, or is out of range");
            character = match escape {
                '0'..='7' | 'x' => {
                    let unit = if escape == 'x' { digits(1, 16, usize::MAX) } else { digits(0, 8, 3) };
                    units.push(unit.filter(|&unit| is_wide || unit < 256).ok_or_else(invalid)?);
                    continue;
                }
                'u' => digits(1, 16, 4).and_then(char::from_u32).ok_or_else(invalid)?,
                'U' => digits(1, 16, 8).and_then(char::from_u32).ok_or_else(invalid)?,
                'a' => '\x07',
                'b' => '\x08',
                'e' | 'E' => '\x1b',
                'f' => '\x0c',
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'v' => '\x0b',
                other => other,
            };
        }
        match is_wide {
            true => units.push(character.into()),
            false => units.extend(character.encode_utf8(&mut [0; 4]).bytes().map(u32::from)),
        }
    }
    Ok(units)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn float_value(spelling: &str) -> f64 {
        match number(spelling) {
            Ok(Number::Float(literal)) => literal.value,
            other => panic!("{spelling} gave {other:?}"),
        }
    }

    #[test]
    fn integers_take_the_first_type_that_fits() {
        for (spelling, is_unsigned, is_long) in [
            ("2147483647", false, false),
            ("2147483648", false, true),
            ("0x80000000", true, false),
            ("020000000000", true, false),
            ("4294967295u", true, false),
            ("4294967296u", true, true),
            ("0x100000000", false, true),
            ("0x8000000000000000", true, true),
            ("1LLU", true, true),
            ("0b1l", false, true),
        ] {
            let Ok(Number::Int(literal)) = number(spelling) else { panic!("{spelling}") };
            assert_eq!((literal.is_unsigned, literal.is_long), (is_unsigned, is_long), "{spelling}");
        }
    }

    #[test]
    fn floats_round_once() {
        assert_eq!(float_value("0x1.8p1"), 3.0);
        assert_eq!(float_value("09.5e-1"), 0.95);
        assert_eq!(float_value("0x1p-1074"), f64::from_bits(1));
        assert_eq!(float_value("0x1p-1075"), 0.0);
        assert_eq!(float_value("0x1.fffffffffffffp1023"), f64::MAX);
        assert_eq!(float_value("0x1.8p-149f"), f64::from(f32::from_bits(2)));
        assert_eq!(float_value("0x1.000001p0f"), 1.0);
        assert_eq!(float_value("0x1.ffffffp127f"), f64::INFINITY);
        // Each of these is a tie between floats once it has been rounded to a double.
        assert_eq!(float_value("0x1.00000100000000000000000000000001p0f"), f64::from(1.0 + f32::EPSILON));
        assert_eq!(float_value("1.00000005960464477539062500001f"), f64::from(1.0 + f32::EPSILON));
    }

    #[test]
    fn malformed_numbers_are_refused() {
        for spelling in ["08", "0b2", "0x", "0xg", "1f", "1e", "1.0h", "0x1.0", "0x.p1", "1.2.3", "1lL", "1uu"] {
            assert!(number(spelling).is_err(), "{spelling}");
        }
    }

    #[test]
    fn escapes_are_decoded() {
        assert_eq!(string(r#""a\n\x41\1012\u00e9\"""#).unwrap(), "a\nAA2é\"".as_bytes());
        assert_eq!(character(r"'\377'"), Ok(-1));
        assert_eq!(character("'ab'"), Ok(0x6162));
        assert!(character(r"'\x100'").is_err());
    }
}
