//! Projects, their trust and their worktrees.

use agentwire_protocol::{
    api::{
        Branches, Finding, NewProject, Page, Project, ProjectRemote, ProjectStatus, TrustDecision, TrustReview,
        Worktree,
    },
    runner::Job,
};
use axum::{body::Body, extract::State, http::StatusCode};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    extract::{Creating, Idempotency, Json, Paging, Query},
    files::Binary,
};
use crate::{
    app::App,
    authorize::{Authorized, DriveInstances, OnProject, ViewInstances},
    error::{Code, Error, Result},
    keys::Purpose,
    projects::{arrival, jobs, names, removal},
    store::projects,
    validate,
};

type Driven = OnProject<DriveInstances>;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_projects, create_project))
        .routes(routes!(upload_project))
        .routes(routes!(get_project, delete_project))
        .routes(routes!(retry_clone))
        .routes(routes!(set_remote))
        .routes(routes!(fetch_project))
        .routes(routes!(list_branches))
        .routes(routes!(review_trust, decide_trust))
        .routes(routes!(list_worktrees, remove_worktree))
}

/// The caller's projects, newest first
#[utoipa::path(get, path = "/api/projects", tag = "projects", params(Paging),
    responses((status = 200, description = "One page", body = Page<Project>)))]
async fn list_projects(
    State(app): State<App>,
    by: Authorized<ViewInstances>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Project>>> {
    projects::list(app.db(), &by, &paging.window()?).await.map(Json)
}

/// Clone a repository, or start an empty one
#[utoipa::path(post, path = "/api/projects", tag = "projects", params(Idempotency), request_body = NewProject,
    responses((status = 201, description = "A clone is `cloning`, and goes on to `ready` or `error`", body = Project)))]
async fn create_project(
    State(app): State<App>,
    by: Authorized<DriveInstances>,
    Creating(new, idempotency): Creating<NewProject>,
) -> Result<(StatusCode, Json<Project>)> {
    let attempt = idempotency.attempt(&by);
    Ok((StatusCode::CREATED, Json(tokio::spawn(arrival::create(app, by, attempt, new, None)).await??)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct BundleQuery {
    /// The project's name.
    name: String,
}

/// Make a project from a git bundle
///
/// The body is the file that `git bundle create FILE --all` writes, up to 4 GiB. An `Idempotency-Key` is bound to the
/// name and the bundle's length.
#[utoipa::path(post, path = "/api/projects/bundle", tag = "projects", params(BundleQuery, Idempotency),
    request_body(content = inline(Binary), content_type = "application/octet-stream"),
    responses((status = 201, description = "Ready", body = Project)))]
async fn upload_project(
    State(app): State<App>,
    by: Authorized<DriveInstances>,
    Query(BundleQuery { name }): Query<BundleQuery>,
    idempotency: Idempotency,
    bundle: Body,
) -> Result<(StatusCode, Json<Project>)> {
    let (attempt, new) = (idempotency.attempt(&by), NewProject { name, git_url: None });
    Ok((StatusCode::CREATED, Json(tokio::spawn(arrival::create(app, by, attempt, new, Some(bundle))).await??)))
}

/// One project
#[utoipa::path(get, path = "/api/projects/{id}", tag = "projects", params(("id" = Uuid, Path)),
    responses((status = 200, description = "The project", body = Project)))]
async fn get_project(on: OnProject<ViewInstances>) -> Json<Project> {
    Json(on.into_project())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Forcing {
    /// Stop the instances there, and lose uncommitted and unpushed work.
    #[serde(default)]
    force: bool,
}

/// Delete a project, with its worktrees and instances
///
/// Refused with `in_use` or `unsaved_work`, which lists what would go, unless forced.
#[utoipa::path(delete, path = "/api/projects/{id}", tag = "projects", params(("id" = Uuid, Path), Forcing),
    responses((status = 204, description = "Deleted")))]
async fn delete_project(State(app): State<App>, on: Driven, Query(query): Query<Forcing>) -> Result<StatusCode> {
    tokio::spawn(removal::delete(app, on, query.force)).await?.map(|()| StatusCode::NO_CONTENT)
}

/// Try a failed clone again
#[utoipa::path(post, path = "/api/projects/{id}/retry", tag = "projects", params(("id" = Uuid, Path)),
    responses((status = 200, description = "It is `cloning`", body = Project)))]
async fn retry_clone(State(app): State<App>, on: Driven) -> Result<Json<Project>> {
    tokio::spawn(arrival::retry(app, on)).await?.map(Json)
}

/// Set where a project is cloned from, fetched from and pushed to
#[utoipa::path(put, path = "/api/projects/{id}/remote", tag = "projects", params(("id" = Uuid, Path)),
    request_body = ProjectRemote, responses((status = 200, description = "The project", body = Project)))]
async fn set_remote(State(app): State<App>, on: Driven, Json(remote): Json<ProjectRemote>) -> Result<Json<Project>> {
    let url = names::git_url(&remote.git_url)?;
    if on.project().status != ProjectStatus::Error {
        let job = Job::SetRemote { project: on.ready()?.path.clone().into(), url: url.clone() };
        jobs::run::<()>(&app, on.by(), false, job).await?;
    }
    projects::set_url(app.db(), &on, &url).await?;
    Ok(Json(on.reload(&app).await?.into_project()))
}

/// Fetch from `origin`. No worktree changes
#[utoipa::path(post, path = "/api/projects/{id}/fetch", tag = "projects", params(("id" = Uuid, Path)),
    responses((status = 200, description = "The branches, afterwards", body = Branches)))]
async fn fetch_project(State(app): State<App>, on: Driven) -> Result<Json<Branches>> {
    let project = on.ready()?;
    jobs::run(&app, on.by(), project.trusted, Job::Fetch { project: project.path.clone().into() }).await.map(Json)
}

/// The branches that an instance could start from
#[utoipa::path(get, path = "/api/projects/{id}/branches", tag = "projects", params(("id" = Uuid, Path)),
    responses((status = 200, description = "The branches", body = Branches)))]
async fn list_branches(State(app): State<App>, on: OnProject<ViewInstances>) -> Result<Json<Branches>> {
    jobs::run(&app, on.by(), false, Job::Branches { project: on.ready()?.path.clone().into() }).await.map(Json)
}

/// The scripts, hooks, MCP servers, plugins and variables that trust would let in
#[utoipa::path(get, path = "/api/projects/{id}/trust", tag = "projects", params(("id" = Uuid, Path)),
    responses((status = 200, description = "From the project's checkout and default base", body = TrustReview)))]
async fn review_trust(State(app): State<App>, on: Driven) -> Result<Json<TrustReview>> {
    review(&app, &on).await.map(Json)
}

async fn review(app: &App, on: &Driven) -> Result<TrustReview> {
    let job = Job::Findings { project: on.ready()?.path.clone().into() };
    let findings: Vec<Finding> = jobs::run(app, on.by(), false, job).await?;
    let seen = serde_json::to_vec(&(on.project().id, &findings)).map_err(Error::internal)?;
    Ok(TrustReview { digest: app.keys.derive(Purpose::RequestFingerprint, &seen), findings })
}

/// Trust a project, or stop trusting it
///
/// It holds for instances from their next start.
#[utoipa::path(put, path = "/api/projects/{id}/trust", tag = "projects", params(("id" = Uuid, Path)),
    request_body = TrustDecision, responses((status = 200, description = "The project", body = Project)))]
async fn decide_trust(State(app): State<App>, on: Driven, Json(body): Json<TrustDecision>) -> Result<Json<Project>> {
    if body.trusted {
        let seen = body.digest.ok_or_else(|| Error::invalid("digest is needed to trust: GET this route first."))?;
        if seen != review(&app, &on).await?.digest {
            return Err(Error::new(Code::Conflict, "What the project would load has changed. Review it again."));
        }
    }
    projects::set_trust(app.db(), &on, body.trusted).await?;
    Ok(Json(on.reload(&app).await?.into_project()))
}

/// A project's worktrees, with their disk use and unsaved work
#[utoipa::path(get, path = "/api/projects/{id}/worktrees", tag = "projects", params(("id" = Uuid, Path)),
    responses((status = 200, description = "All of them, on one page", body = Page<Worktree>)))]
async fn list_worktrees(State(app): State<App>, on: OnProject<ViewInstances>) -> Result<Json<Page<Worktree>>> {
    Ok(Json(Page { items: removal::worktrees(&app, &on).await?, next_cursor: None }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct WorktreeQuery {
    /// The worktree's `path`.
    path: String,
}

/// Remove a worktree. Its branch stays
///
/// Refused with `in_use` or `unsaved_work`, which lists what would go, unless forced.
#[utoipa::path(delete, path = "/api/projects/{id}/worktrees", tag = "projects",
    params(("id" = Uuid, Path), WorktreeQuery, Forcing), responses((status = 204, description = "Removed")))]
async fn remove_worktree(
    State(app): State<App>,
    on: Driven,
    Query(WorktreeQuery { path }): Query<WorktreeQuery>,
    Query(Forcing { force }): Query<Forcing>,
) -> Result<StatusCode> {
    validate::text("path", &path, names::MAX_PATH_BYTES)?;
    tokio::spawn(removal::remove_worktree(app, on, path, force)).await?.map(|()| StatusCode::NO_CONTENT)
}
