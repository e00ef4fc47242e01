//! What to say about a name that is not known.

const MAX_LISTED: usize = 32;

/// "unknown WHAT `name`", with the nearest of the `valid` names or, if none is near, a list of them.
pub fn unknown(what: &str, name: &str, valid: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let valid: Vec<_> = valid.into_iter().collect();
    let valid: Vec<&str> = valid.iter().map(AsRef::as_ref).collect();
    let plain = |name: &str| name.chars().filter(|&c| c != '_').take(64).collect::<String>().to_lowercase();
    let distances = valid.iter().map(|other| (strsim::osa_distance(&plain(name), &plain(other)), other));
    let nearest = distances.min_by_key(|&(distance, _)| distance);
    let name = name.chars().take(100).collect::<String>().escape_debug().to_string();
    match nearest {
        None => format!("unknown {what} `{name}`; there are none"),
        Some((distance, other)) if distance <= (name.len() / 3).min(3) => {
            format!("unknown {what} `{name}`; did you mean `{other}`?")
        }
        Some(_) => format!("unknown {what} `{name}`; expected {}", one_of(&valid)),
    }
}

/// "`a`, `b` or `c`".
pub(crate) fn one_of(names: &[&str]) -> String {
    let mut listed: Vec<_> = names.iter().take(MAX_LISTED).map(|name| format!("`{name}`")).collect();
    let last = if names.len() > MAX_LISTED {
        format!("{} more", names.len() - MAX_LISTED)
    } else {
        listed.pop().unwrap_or_default()
    };
    if listed.is_empty() { last } else { format!("{} or {last}", listed.join(", ")) }
}
