//! Files into and out of an instance's working directory.

use agentwire_protocol::{api::Uploaded, runner::Job};
use axum::{
    body::Body,
    extract::State,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Deserialize;
use url::form_urlencoded::byte_serialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    extract::{Json, Query},
    handles::Hosted,
};
use crate::{
    app::App,
    authorize::{DriveInstances, UploadFiles},
    error::Result,
    projects::{
        jobs::{self, Running},
        names::MAX_PATH_BYTES,
    },
    validate,
};

/// Holds a screen recording or a database dump.
const MAX_UPLOAD_BYTES: usize = 1 << 30;
/// Leaves room for a number, within a file system's 255 bytes.
pub const MAX_FILE_NAME_BYTES: usize = 240;

/// A body of any bytes.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
pub struct Binary(#[expect(dead_code, reason = "only its schema is used")] Vec<u8>);

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(download_file, upload_file))
}

/// A job's bytes, in a form that no browser renders: they are a user's or an agent's, on the portal's origin.
pub async fn attachment(name: &str, job: Running) -> Result<Response> {
    let name = byte_serialize(name.as_bytes()).collect::<String>().replace('+', "%20").replace('*', "%2A");
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename*=UTF-8''{name}")),
        (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'".to_owned()),
    ];
    Ok((headers, Body::from_stream(job.into_bytes().await?)).into_response())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct DownloadQuery {
    /// Within the working directory. Neither `..` nor a link may lead out of it.
    path: String,
}

/// Download a file from an instance's working directory
#[utoipa::path(get, path = "/api/instances/{id}/files", tag = "review", params(("id" = Uuid, Path), DownloadQuery),
    responses((status = 200, description = "An attachment", body = inline(Binary), content_type = "application/octet-stream")))]
async fn download_file(
    State(app): State<App>,
    Hosted(on): Hosted<DriveInstances>,
    Query(DownloadQuery { path }): Query<DownloadQuery>,
) -> Result<Response> {
    validate::text("path", &path, MAX_PATH_BYTES)?;
    let job = Job::Download { root: on.row().path.clone().into(), path: path.clone() };
    attachment(path.rsplit('/').next().unwrap_or_default(), jobs::start(&app, on.by(), false, job).await?).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct UploadQuery {
    /// The file's name. If it is taken, a number is added: nothing is overwritten.
    name: String,
    /// An existing directory within the working directory. By default `.uploads`, which git ignores.
    directory: Option<String>,
}

/// Upload a file of up to 1 GiB into an instance's working directory
#[utoipa::path(post, path = "/api/instances/{id}/files", tag = "review", params(("id" = Uuid, Path), UploadQuery),
    request_body(content = inline(Binary), content_type = "application/octet-stream"),
    responses((status = 201, description = "Stored whole", body = Uploaded)))]
async fn upload_file(
    State(app): State<App>,
    Hosted(on): Hosted<UploadFiles>,
    Query(UploadQuery { name, directory }): Query<UploadQuery>,
    content: Body,
) -> Result<(StatusCode, Json<Uploaded>)> {
    validate::text("name", &name, MAX_FILE_NAME_BYTES)?;
    let name = validate::line("name", &name, MAX_FILE_NAME_BYTES)?.to_owned();
    validate::text("directory", directory.as_deref().unwrap_or_default(), MAX_PATH_BYTES)?;
    let job = Job::Upload { root: on.row().path.clone().into(), directory, name };
    let mut job = jobs::start(&app, &on, false, job).await?;
    job.feed(content, MAX_UPLOAD_BYTES).await?;
    Ok((StatusCode::CREATED, Json(job.finish().await?)))
}
