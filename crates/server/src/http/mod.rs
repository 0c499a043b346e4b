//! The HTTP API, one module for each feature. A route and its OpenAPI entry come from one registration.

mod account;
mod agents;
mod audit;
mod classifier;
mod constraints;
mod conversation;
mod cookies;
mod csv;
mod devices;
mod edge;
mod events;
mod external;
mod extract;
mod files;
mod forward;
mod git_profile;
mod handles;
mod instances;
mod limits;
mod links;
mod notifications;
pub mod openapi;
mod passwords;
mod permissions;
mod portal;
mod prices;
mod problem;
mod progress;
mod projects;
mod review;
mod roles;
mod rules;
mod say;
mod service_accounts;
mod shares;
mod sign_in;
mod socket;
mod sso;
mod system;
mod terminal;
mod tokens;
mod usage;
mod users;
mod waiting;
mod webhooks;

use axum::{
    Router,
    extract::{DefaultBodyLimit, Request},
    handler::Handler,
    http::Method,
    middleware,
    response::IntoResponse,
};
use tower::ServiceBuilder;
use tower_http::{
    catch_panic::CatchPanicLayer,
    compression::CompressionLayer,
    request_id::{MakeRequestUuid, PropagateRequestIdLayer, RequestId, SetRequestIdLayer},
    trace::TraceLayer,
};
use utoipa_axum::router::OpenApiRouter;

use crate::{
    app::App,
    error::{Code, Error},
};

/// Holds the longest prompt after JSON escaping. Permission requests have their own limit.
const MAX_BODY_BYTES: usize = 2 << 20;

fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .merge(system::routes())
        .merge(forward::routes())
        .merge(sign_in::routes())
        .merge(sso::routes())
        .merge(passwords::routes())
        .merge(devices::routes())
        .merge(account::routes())
        .merge(classifier::routes())
        .merge(progress::routes())
        .merge(tokens::routes())
        .merge(users::routes())
        .merge(agents::routes())
        .merge(roles::routes())
        .merge(instances::routes())
        .merge(external::routes())
        .merge(shares::routes())
        .merge(service_accounts::routes())
        .merge(limits::routes())
        .merge(conversation::routes())
        .merge(usage::routes())
        .merge(prices::routes())
        .merge(terminal::routes())
        .merge(projects::routes())
        .merge(review::routes())
        .merge(files::routes())
        .merge(git_profile::routes())
        .merge(permissions::routes())
        .merge(rules::routes())
        .merge(audit::routes())
        .merge(events::routes())
        .merge(say::routes())
        .merge(notifications::routes())
        .merge(webhooks::routes())
}

pub fn router(app: App) -> Router {
    let layers = ServiceBuilder::new()
        .map_request(without_request_id)
        .layer(SetRequestIdLayer::x_request_id(MakeRequestUuid))
        .layer(PropagateRequestIdLayer::x_request_id())
        .layer(TraceLayer::new_for_http().make_span_with(request_span).on_failure(()))
        .layer(middleware::from_fn_with_state(app.clone(), crate::metrics::count_request))
        .layer(middleware::from_fn_with_state(app.clone(), edge::guard))
        .layer(CatchPanicLayer::custom(|_| Error::internal(anyhow::anyhow!("a handler panicked")).into_response()))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES));
    let router = Router::from(api())
        .merge(openapi::routes())
        .method_not_allowed_fallback(async |method: Method| {
            Error::new(Code::MethodNotAllowed, format!("This route does not take {method}."))
        })
        // Only the portal's files: compressing an answer that holds a secret can leak it by its length.
        .fallback(portal::serve.layer(CompressionLayer::new()))
        .layer(layers)
        .with_state(app.clone());
    match app.settings.base_path() {
        "" => router,
        // A proxy may or may not strip the sub-path, and the relay never has it.
        base_path => Router::new().nest_service(base_path, router.clone()).fallback_service(router),
    }
}

/// The id goes into the log, so it is never the caller's.
fn without_request_id(mut request: Request) -> Request {
    request.headers_mut().remove("x-request-id");
    request
}

/// Only the path is logged: no query, header or body.
fn request_span(request: &Request) -> tracing::Span {
    let id = request.extensions().get::<RequestId>().and_then(|id| id.header_value().to_str().ok());
    tracing::info_span!("request", id, method = %request.method(), path = request.uri().path())
}
