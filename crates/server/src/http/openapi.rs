//! The OpenAPI document, made from the routes, and the page that shows it.

use std::sync::{Arc, OnceLock};

use agentwire_protocol::{
    api::{Problem, PushMessage},
    terminal::ClientMessage,
};
use axum::{
    Router,
    extract::State,
    http::header,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use serde_json::{Value, json};
use utoipa::{
    OpenApi,
    openapi::{
        Content, Ref, ResponseBuilder, Server,
        security::{ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityScheme},
    },
};
use utoipa_swagger_ui::Config;

use super::{constraints, cookies, extract::Path};
use crate::{
    app::App,
    error::{Error, Result},
};

#[derive(OpenApi)]
#[openapi(
    info(title = "AgentWire", description = "Run coding agents, watch their terminals, and approve what they do."),
    components(schemas(Problem, PushMessage, ClientMessage)),
    security(("bearer" = []), ("access_cookie" = []))
)]
struct Base;

pub fn document() -> Value {
    let mut document = Base::openapi().merge_from(super::api().into_openapi());
    document.info.license = None;

    let cookie = |name| SecurityScheme::ApiKey(ApiKey::Cookie(ApiKeyValue::new(name)));
    document.components.get_or_insert_default().add_security_schemes_from_iter([
        ("bearer", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer))),
        ("access_cookie", cookie(cookies::ACCESS)),
        ("refresh_cookie", cookie(cookies::REFRESH)),
    ]);

    let problem = ResponseBuilder::new()
        .description("An error: `code` is stable, and `detail` names the cause")
        .content("application/problem+json", Content::new(Some(Ref::from_schema_name("Problem"))))
        .build();
    for path in document.paths.paths.values_mut() {
        for operation in
            [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete].into_iter().flatten()
        {
            operation.responses.responses.insert("default".to_owned(), problem.clone().into());
        }
    }
    let mut document = json!(document);
    constraints::state_in(&mut document);
    document
}

/// Addresses here are relative, so that they hold under a sub-path.
pub fn routes() -> Router<App> {
    Router::new()
        .route("/api/openapi.json", get(served_document))
        .route("/api/docs", get(async || Redirect::temporary("docs/")))
        .route("/api/docs/", get(async || docs_file("")))
        .route("/api/docs/{file}", get(async |Path(file): Path<String>| docs_file(&file)))
}

async fn served_document(State(app): State<App>) -> impl IntoResponse {
    // Anyone may ask, and making it takes milliseconds.
    static TEXT: OnceLock<String> = OnceLock::new();
    let text = TEXT.get_or_init(|| {
        let mut document = document();
        if !app.settings.base_path().is_empty() {
            document["servers"] = json!([Server::new(app.settings.base_path())]);
        }
        document.to_string()
    });
    ([(header::CONTENT_TYPE, "application/json")], text.as_str())
}

fn docs_file(name: &str) -> Result<Response> {
    let config = Config::from("../openapi.json").validator_url("none").use_base_layout();
    let file = utoipa_swagger_ui::serve(name, Arc::new(config))
        .map_err(|error| Error::internal(anyhow::anyhow!("{error}")))?;
    let file = file.ok_or_else(|| Error::not_found("file"))?;
    Ok(([(header::CONTENT_TYPE, file.content_type)], file.bytes).into_response())
}
