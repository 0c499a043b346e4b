//! The portal's files. Any other page address gets `index.html`, where the portal's own router takes over.

use axum::{
    extract::State,
    http::{Method, Uri, header},
    response::{Html, IntoResponse, Response},
};

use crate::{
    app::App,
    error::{Code, Error, Result},
};

const INDEX: &str = "index.html";
/// Files here have their content's hash in their name.
const HASHED_DIR: &str = "assets/";

pub async fn serve(State(app): State<App>, method: Method, uri: Uri) -> Result<Response> {
    let path = uri.path().trim_start_matches('/');
    if path == "api" || path.starts_with("api/") || !matches!(method, Method::GET | Method::HEAD) {
        return Err(Error::new(Code::NotFound, "There is no such route. /api/docs lists them."));
    }
    if let Some(asset) = (app.settings.portal)(path).filter(|_| path != INDEX) {
        let caching = if path.starts_with(HASHED_DIR) { "public, max-age=31536000, immutable" } else { "no-cache" };
        return Ok(([(header::CONTENT_TYPE, &*asset.content_type), (header::CACHE_CONTROL, caching)], asset.bytes)
            .into_response());
    }
    let index = (app.settings.portal)(INDEX)
        .filter(|_| !path.starts_with(HASHED_DIR))
        .ok_or_else(|| Error::not_found("file"))?;
    let base = format!(r#"<base href="{}/""#, app.settings.base_path());
    Ok(Html(String::from_utf8_lossy(&index.bytes).replacen(r#"<base href="/""#, &base, 1)).into_response())
}
