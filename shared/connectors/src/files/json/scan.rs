//! Where a JSON value ends. It follows only strings and brackets, and leaves the rest of the grammar to the parser.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scan {
    /// The value's length.
    Value(usize),
    /// The bytes stop inside the value.
    More,
    TooDeep,
    /// The string that opens here runs into the end of its line.
    OpenString(usize),
}

pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

/// Scans the value that `bytes` start with. `ended` says that nothing follows them.
pub fn value(bytes: &[u8], nesting: usize, ended: bool) -> Scan {
    if !matches!(bytes.first(), Some(b'{' | b'[' | b'"')) {
        let end = bytes.iter().skip(1).position(|byte| is_space(*byte) || b",:]}[{\"".contains(byte));
        return end.map(|end| end + 1).or(ended.then_some(bytes.len())).map_or(Scan::More, Scan::Value);
    }
    let (mut at, mut depth) = (0, 0_usize);
    while let Some(byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'"' => match string(bytes, at) {
                Scan::Value(end) => at = end,
                other => return other,
            },
            b'{' | b'[' if depth == nesting => return Scan::TooDeep,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            _ => continue,
        }
        if depth == 0 {
            return Scan::Value(at);
        }
    }
    Scan::More
}

fn string(bytes: &[u8], start: usize) -> Scan {
    let mut at = start;
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => return Scan::Value(at + 1),
            b'\n' => return Scan::OpenString(start - 1),
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
    Scan::More
}
