//! Tests that need a Vulkan device. With none they are skipped, and say so; or fail, if `SPVRAY_REQUIRE_VULKAN` is set.

use std::io::{Write, stderr};

use spvray_oracle::vulkan::{Device, Error};

/// `None` if the test is to be skipped, for want of Vulkan or of a feature.
pub fn or_skip<T>(result: Result<T, Error>) -> Option<T> {
    match result {
        Err(error @ (Error::Unavailable(_) | Error::Lacks { .. }))
            if std::env::var_os("SPVRAY_REQUIRE_VULKAN").is_none() =>
        {
            // The test harness would capture `eprintln!`.
            _ = writeln!(stderr(), "skipped {}: {error}", std::thread::current().name().unwrap_or_default());
            None
        }
        result => Some(result.unwrap_or_else(|error| panic!("{error}"))),
    }
}

pub fn has_vulkan() -> bool {
    or_skip(Device::open(None)).is_some()
}
