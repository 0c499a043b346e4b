//! The built portal. It is embedded here, so that a change to it does not rebuild the server.

use agentwire_server::settings::Asset;

// Declares `Portal`, with the directory that build.rs chose.
include!(concat!(env!("OUT_DIR"), "/portal.rs"));

pub fn asset(path: &str) -> Option<Asset> {
    Portal::get(path).map(|file| Asset { content_type: file.metadata.mimetype().to_owned(), bytes: file.data })
}
