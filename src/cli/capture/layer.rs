//! Puts the capture layer where the Vulkan loader can find it, and says how.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use serde_json::json;
use spvray_layer::LIBRARY;
use spvray_layer::protocol::{LAYER_NAME, Settings};
use spvray_report::files::write_files;
use spvray_scenes::{Error, Result};

pub type Variables = Vec<(&'static str, OsString)>;

/// Writes the layer and its manifest into a folder, whose path is absolute. Gives the variables that turn it on.
pub fn install(folder: &Path, settings: &Settings) -> Result<Variables> {
    if LIBRARY.is_empty() {
        return Err(Error::new("this spvray was built without its capture layer; the build's warnings say why"));
    }
    let name = format!("{}spvray_layer{}", env::consts::DLL_PREFIX, env::consts::DLL_SUFFIX);
    let layer = json!({
        "name": LAYER_NAME,
        "type": "GLOBAL",
        "library_path": Path::new(".").join(&name),
        "api_version": "1.4.0",
        "implementation_version": "1",
        "description": "Records ray-tracing work as spvray jobs",
    });
    let manifest = json!({ "file_format_version": "1.1.2", "layer": layer }).to_string();
    write_files(&[(folder.join(name), LIBRARY), (folder.join("spvray_layer.json"), manifest.as_bytes())])?;

    // The loader ignores the second of these if the first is set.
    let search = if env::var_os("VK_LAYER_PATH").is_some() { "VK_LAYER_PATH" } else { "VK_ADD_LAYER_PATH" };
    let mut variables = vec![extended(search, folder)?, extended("VK_INSTANCE_LAYERS", LAYER_NAME.as_ref())?];
    variables.extend(settings.variables());
    Ok(variables)
}

/// A variable that holds a list, with an item at its end unless it has that already. Earlier layers are nearer to the
/// program, so they see none of the capture's own calls.
fn extended(name: &'static str, item: &Path) -> Result<(&'static str, OsString)> {
    let old = env::var_os(name).unwrap_or_default();
    let mut items: Vec<_> = env::split_paths(&old).filter(|it| !it.as_os_str().is_empty()).collect();
    if !items.iter().any(|it| it == item) {
        items.push(item.into());
    }
    let list =
        env::join_paths(items).map_err(|cause| Error::in_file(item, format!("cannot go into {name}: {cause}")))?;
    Ok((name, list))
}
