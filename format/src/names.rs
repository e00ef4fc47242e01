//! Names that are safe as those of files.

/// Refuses a name that is not safe as a file's, on some system.
pub fn check_name(name: &str) -> std::result::Result<(), &'static str> {
    let plain = name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    if !plain || name.starts_with('-') || !(1..=100).contains(&name.len()) {
        return Err("must be 1 to 100 bytes of letters, digits, `_` and `-`, and not start with `-`");
    }
    match name.to_lowercase().as_bytes() {
        b"con" | b"prn" | b"aux" | b"nul" | [b'c', b'o', b'm', b'0'..=b'9'] | [b'l', b'p', b't', b'0'..=b'9'] => {
            Err("is that of a device on Windows")
        }
        _ => Ok(()),
    }
}
