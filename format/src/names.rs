//! Names that are safe as those of files.

/// Refuses a name that is not safe as a file's, on some system.
pub fn check_name(name: &str) -> std::result::Result<(), &'static str> {
    let plain = name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    if !plain || name.starts_with('-') || !(1..=100).contains(&name.len()) {
        return Err("must be 1 to 100 bytes of letters, digits, `_` and `-`, and not start with `-`");
    }
    if is_device(name) { Err("is that of a device on Windows") } else { Ok(()) }
}

/// With any extension, too.
fn is_device(name: &str) -> bool {
    matches!(
        name.split('.').next().unwrap_or(name).to_lowercase().as_bytes(),
        b"con" | b"prn" | b"aux" | b"nul" | [b'c', b'o', b'm', b'0'..=b'9'] | [b'l', b'p', b't', b'0'..=b'9']
    )
}

/// A resource's name as a file's: what a file system might misread is percent-encoded.
pub fn file_stem(name: &str) -> String {
    let is_safe = |position: usize, c: char| match position {
        0 if cfg!(windows) && is_device(name) => false,
        _ => c.is_alphanumeric() || "_-".contains(c) || c == '.' && position > 0,
    };
    let encode = |(position, c): (usize, char)| match is_safe(position, c) {
        true => c.to_string(),
        false => c.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect(),
    };
    name.char_indices().map(encode).collect()
}
