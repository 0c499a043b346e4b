//! The audit log: pages, exports and retention.

use agentwire_protocol::api::{AuditEvent, Page, Person, Retention, Timestamp};
use axum::{
    body::Body,
    extract::State,
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};
use uuid::Uuid;

use super::{
    csv,
    extract::{Json, Paging, Query},
};
use crate::{
    app::App,
    authorize::{Administer, Authorized, ReadAudit},
    error::{Error, Result},
    store::{
        Window,
        audit_log::{self, Filter},
    },
    validate::{self, MAX_NAME_CHARS},
};

/// An export reads this many at a time, and holds no connection while its reader is slow.
const EXPORT_PAGE_EVENTS: u32 = 2000;
/// A request must outlast the 48 hours in which a retry can rejoin it.
const MIN_RETENTION_DAYS: u32 = 3;
const MAX_RETENTION_DAYS: u32 = 36_500;
const COLUMNS: [&str; 15] = [
    "at",
    "id",
    "action",
    "actor",
    "actor_id",
    "owner",
    "owner_id",
    "instance",
    "instance_id",
    "subject_id",
    "address",
    "operation",
    "rule",
    "reason",
    "details",
];

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_audit_events)).routes(routes!(get_retention, set_retention))
}

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    #[default]
    Json,
    Csv,
    Jsonl,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct AuditQuery {
    /// The start of an action, such as `permission.` or `permission.denied`.
    action: Option<String>,
    /// Events that concern this user, or that they caused.
    user_id: Option<Uuid>,
    instance_id: Option<Uuid>,
    /// At or after this time.
    #[param(value_type = Option<String>, format = DateTime)]
    since: Option<Timestamp>,
    /// Before this time.
    #[param(value_type = Option<String>, format = DateTime)]
    until: Option<Timestamp>,
    /// `csv` and `jsonl` stream every matching event as a download, whatever `limit` is.
    #[param(inline)]
    format: Option<Format>,
}

impl AuditQuery {
    fn filter(self) -> Result<Filter> {
        let action_prefix = self.action.unwrap_or_default();
        validate::text("action", &action_prefix, MAX_NAME_CHARS)?;
        if !action_prefix.chars().all(|letter| letter.is_ascii_lowercase() || "._".contains(letter)) {
            return Err(Error::invalid("action must be the start of an action, such as `permission.`."));
        }
        // Postgres knows no time as early as the earliest that parses.
        let within = |time: Timestamp| time.max(Timestamp::UNIX_EPOCH);
        let (since, until) = (self.since.unwrap_or_default(), self.until.unwrap_or(Timestamp::MAX_UTC));
        if self.since.is_some() && since > until {
            return Err(Error::invalid("since must not be after until."));
        }
        let (since, until) = (within(since), within(until));
        Ok(Filter { action_prefix, user: self.user_id, instance: self.instance_id, since, until })
    }
}

/// The audit log, newest first
///
/// An admin sees every event, and anyone else their own.
#[utoipa::path(get, path = "/api/audit", tag = "audit", params(AuditQuery, Paging),
    responses((status = 200, description = "One page, or the export that `format` asks for",
        content((Page<AuditEvent> = "application/json"), (String = "text/csv"), (AuditEvent = "application/jsonl")))))]
async fn list_audit_events(
    State(app): State<App>,
    by: Authorized<ReadAudit>,
    Query(query): Query<AuditQuery>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let (format, filter, window) = (query.format.unwrap_or_default(), query.filter()?, paging.window()?);
    let (content_type, file_name, header, line): (_, _, _, fn(AuditEvent) -> String) = match format {
        Format::Json => return Ok(Json(audit_log::list(app.db(), &by, &filter, window).await?).into_response()),
        Format::Csv => ("text/csv; charset=utf-8", "audit.csv", csv::line(COLUMNS), csv_line),
        Format::Jsonl => ("application/jsonl", "audit.jsonl", String::new(), |event| format!("{}\n", json!(event))),
    };
    // The state is where the next page starts, or nothing after the last. A failure cuts the download off.
    let pages = stream::try_unfold(Some(window.after), move |next| {
        let (app, by, filter) = (app.clone(), by.clone(), filter.clone());
        async move {
            let Some(after) = next else { return Ok::<_, Error>(None) };
            let step = async {
                let page = audit_log::list(app.db(), &by, &filter, Window { limit: EXPORT_PAGE_EVENTS, after }).await?;
                let next = page.next_cursor.map(|cursor| cursor.parse().ok());
                Ok(Some((page.items.into_iter().map(line).collect::<String>(), next)))
            };
            app.fairness.in_turn(by.user_id(), step).await
        }
    });
    let disposition = format!("attachment; filename=\"{file_name}\"");
    let body = Body::from_stream(stream::iter([Ok(header)]).chain(pages));
    Ok(([(CONTENT_TYPE, content_type), (CONTENT_DISPOSITION, &disposition)], body).into_response())
}

fn csv_line(event: AuditEvent) -> String {
    let id = |id: Option<Uuid>| id.map(|id| id.to_string()).unwrap_or_default();
    let person = |who: Option<Person>| who.map(|who| (who.name, who.id.to_string())).unwrap_or_default();
    let detail = |key: &str| event.details.get(key).and_then(Value::as_str).unwrap_or_default().to_owned();
    let ((actor, actor_id), (owner, owner_id)) = (person(event.actor), person(event.owner));
    let (instance, instance_id) = event.instance.map(|it| (it.name, it.id.to_string())).unwrap_or_default();
    let cells: [String; COLUMNS.len()] = [
        event.at.to_rfc3339(),
        event.id.to_string(),
        event.action,
        actor,
        actor_id,
        owner,
        owner_id,
        instance,
        instance_id,
        id(event.subject_id),
        event.address.unwrap_or_default(),
        detail("operation"),
        detail("rule"),
        detail("reason"),
        event.details.to_string(),
    ];
    csv::line(cells)
}

/// How long the audit log is kept
#[utoipa::path(get, path = "/api/audit/retention", tag = "audit",
    responses((status = 200, description = "The retention", body = Retention)))]
async fn get_retention(State(app): State<App>, by: Authorized<ReadAudit>) -> Result<Json<Retention>> {
    audit_log::retention(app.db(), &by).await.map(Json)
}

/// Set how long the audit log is kept
///
/// Older events, and the requests that they settled, are removed within the hour.
#[utoipa::path(put, path = "/api/audit/retention", tag = "audit", request_body = Retention,
    responses((status = 200, description = "Set", body = Retention)))]
async fn set_retention(
    State(app): State<App>,
    by: Authorized<Administer>,
    Json(retention): Json<Retention>,
) -> Result<Json<Retention>> {
    retention.days.map(|days| validate::number("days", days, MIN_RETENTION_DAYS..=MAX_RETENTION_DAYS)).transpose()?;
    audit_log::set_retention(app.db(), &by, retention).await.map(|()| Json(retention))
}
