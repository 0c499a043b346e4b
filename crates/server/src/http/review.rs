//! An instance's changes: the diff, comments on it, commit, push and patch.

use agentwire_agents::BARE;
use agentwire_protocol::{
    api::{Committed, Diff, NewCommit, Project, PromptReceipt, Pushed, Review, ReviewComment},
    runner::{Comparison, Job},
};
use axum::{extract::State, response::Response};
use serde::Deserialize;
use serde_json::json;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    extract::{Json, Query},
    files::{Binary, attachment},
    handles::Hosted,
};
use crate::{
    app::App,
    authorize::{DriveInstances, OnInstance, Right, SteerInstances, ViewInstances, ViewOwnInstances},
    error::{Code, Error, Result},
    lifecycle,
    projects::{jobs, names},
    store::{audit::Entry, projects},
    validate,
};

/// Enough of a line to recognise it. A minified file is one line.
const MAX_QUOTED_CHARS: usize = 200;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_diff))
        .routes(routes!(download_patch))
        .routes(routes!(send_review))
        .routes(routes!(commit_changes))
        .routes(routes!(push_branch))
}

async fn project_of<R: Right>(app: &App, on: &OnInstance<R>) -> Result<Project> {
    on.project(app).await?.ok_or_else(|| Error::new(Code::Conflict, "This instance is not in a project."))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct BaseQuery {
    /// A branch, tag or commit. By default, what the instance started from. `HEAD` leaves what is uncommitted,
    /// and is the only one that a guest may name.
    base: Option<String>,
}

impl BaseQuery {
    fn comparison<R: Right>(self, project: &Project, on: &OnInstance<R>) -> Result<Comparison> {
        // An old or unrelated commit would show a guest files that the instance never changed.
        if !on.is_own() && self.base.as_deref().is_some_and(|base| base != "HEAD") {
            return Err(Error::new(Code::Forbidden, "Only the instance's owner may name a base other than HEAD."));
        }
        Ok(Comparison {
            project: project.path.clone().into(),
            path: on.row().path.clone().into(),
            base: self.base.map(|base| names::reference("base", &base)).transpose()?,
            usual_base: on.row().base.clone(),
        })
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct FileQuery {
    /// List this file alone, with a patch of up to 4 MiB.
    path: Option<String>,
}

/// What an instance's worktree has changed since it left its base
#[utoipa::path(get, path = "/api/instances/{id}/diff", tag = "review", params(("id" = Uuid, Path), BaseQuery, FileQuery),
    responses((status = 200, description = "Committed, uncommitted and new files", body = Diff)))]
async fn get_diff(
    State(app): State<App>,
    Hosted(on): Hosted<ViewInstances>,
    Query(base): Query<BaseQuery>,
    Query(FileQuery { path: only }): Query<FileQuery>,
) -> Result<Json<Diff>> {
    validate::text("path", only.as_deref().unwrap_or_default(), names::MAX_PATH_BYTES)?;
    let project = project_of(&app, &on).await?;
    jobs::run(&app, &on, project.trusted, Job::Diff { of: base.comparison(&project, &on)?, only }).await.map(Json)
}

/// The same changes in full, binary files too, for `git apply`
#[utoipa::path(get, path = "/api/instances/{id}/patch", tag = "review", params(("id" = Uuid, Path), BaseQuery),
    responses((status = 200, description = "An attachment", body = inline(Binary), content_type = "application/octet-stream")))]
async fn download_patch(
    State(app): State<App>,
    Hosted(on): Hosted<ViewOwnInstances>,
    Query(base): Query<BaseQuery>,
) -> Result<Response> {
    let project = project_of(&app, &on).await?;
    let job = jobs::start(&app, on.by(), project.trusted, Job::Patch { of: base.comparison(&project, &on)? }).await?;
    attachment(&format!("{}.patch", on.row().name), job).await
}

/// Send comments on lines to the agent, as one prompt
#[utoipa::path(post, path = "/api/instances/{id}/review", tag = "review", params(("id" = Uuid, Path)),
    request_body = Review, responses((status = 200, description = "Delivered or queued", body = PromptReceipt)))]
async fn send_review(
    State(app): State<App>,
    Hosted(on): Hosted<SteerInstances>,
    Json(review): Json<Review>,
) -> Result<Json<PromptReceipt>> {
    if on.row().agent_type == BARE {
        return Err(Error::new(Code::Conflict, "This instance is a shell, which would run the comments as commands."));
    }
    lifecycle::prompt(&app, &on, review_prompt(&review.comments)?).await.map(Json)
}

fn review_prompt(comments: &[ReviewComment]) -> Result<String> {
    if comments.is_empty() || comments.iter().any(|comment| comment.text.trim().is_empty()) {
        return Err(Error::invalid("comments must have at least one comment, and each a text."));
    }
    let mut prompt = "Please address these review comments on your changes.".to_owned();
    for ReviewComment { path, line, removed, code, text } in comments {
        // The path and the code are the repository's words, and must not pass for lines of the reviewer's.
        let one_line = |text: &str| text.replace(char::is_control, " ");
        let which = if *removed { "removed line" } else { "line" };
        prompt += &format!("\n\n{}, {which} {line}:", one_line(path));
        if let Some(code) = code.as_deref().map(str::trim).filter(|code| !code.is_empty()) {
            prompt += &format!("\n> {}", one_line(code).chars().take(MAX_QUOTED_CHARS).collect::<String>());
        }
        prompt += &format!("\n{}", text.trim());
    }
    validate::prompt("comments", &prompt).map(|()| prompt)
}

/// Commit all changes in an instance's worktree, under the caller's git identity
#[utoipa::path(post, path = "/api/instances/{id}/commit", tag = "review", params(("id" = Uuid, Path)),
    request_body = NewCommit, responses((status = 200, description = "Committed", body = Committed)))]
async fn commit_changes(
    State(app): State<App>,
    Hosted(on): Hosted<DriveInstances>,
    Json(NewCommit { message }): Json<NewCommit>,
) -> Result<Json<Committed>> {
    validate::prompt("message", &message)?;
    let (project, account) = (project_of(&app, &on).await?, projects::account(app.db(), on.by()).await?);
    let job = Job::Commit { path: on.row().path.clone().into(), message, account };
    jobs::run(&app, on.by(), project.trusted, job).await.map(Json)
}

/// Push an instance's branch to `origin`, never by force
#[utoipa::path(post, path = "/api/instances/{id}/push", tag = "review", params(("id" = Uuid, Path)),
    responses((status = 200, description = "Pushed", body = Pushed)))]
async fn push_branch(State(app): State<App>, Hosted(on): Hosted<DriveInstances>) -> Result<Json<Pushed>> {
    // A push goes on when its caller leaves, and so must its audit event.
    tokio::spawn(push(app, on)).await?.map(Json)
}

async fn push(app: App, on: OnInstance<DriveInstances>) -> Result<Pushed> {
    let (project, job) = (project_of(&app, &on).await?, Job::Push { path: on.row().path.clone().into() });
    let pushed = jobs::run(&app, on.by(), project.trusted, job).await?;
    let details = json!({"name": on.row().name, "branch": on.row().branch});
    Entry::by(on.by(), "branch.pushed", on.row().id, details).record(app.db()).await?;
    Ok(pushed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_become_one_prompt_in_which_the_repository_starts_no_line() {
        let comment = |path: &str, removed, code: &str, text: &str| ReviewComment {
            path: path.into(),
            line: 7,
            removed,
            code: Some(code.into()),
            text: text.into(),
        };
        let comments = [comment("a\nb.rs", false, "  x\ry", "Why?\nSay so. "), comment("c.rs", true, " ", "Keep it.")];
        assert_eq!(
            review_prompt(&comments).unwrap(),
            "Please address these review comments on your changes.\n\n\
             a b.rs, line 7:\n> x y\nWhy?\nSay so.\n\nc.rs, removed line 7:\nKeep it."
        );
        assert!(review_prompt(&[]).is_err() && review_prompt(&[comment("a", false, "", " ")]).is_err());
    }
}
