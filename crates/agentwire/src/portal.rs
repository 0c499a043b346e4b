//! The built portal. It is embedded here, so that a change to it does not rebuild the server.

use agentwire_server::settings::Asset;

#[derive(rust_embed::Embed)]
#[folder = "../../web/dist"]
struct Portal;

pub fn asset(path: &str) -> Option<Asset> {
    Portal::get(path).map(|file| Asset { content_type: file.metadata.mimetype().to_owned(), bytes: file.data })
}
