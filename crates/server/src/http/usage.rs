//! What agents have used, in tokens and estimated cost.

use agentwire_protocol::api::{Named, UsageDimension, UsageGroup, UsageReport, UsageTotal};
use axum::{
    extract::State,
    response::{IntoResponse, Response},
};
use chrono::{Datelike, NaiveDate};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};
use uuid::Uuid;

use super::{
    csv::{Csv, Format},
    extract::{Json, Paging, Query},
};
use crate::{
    app::App,
    authorize::{Authorized, OnInstance, ReadUsage, SeeInstances},
    error::{Code, Error, Result},
    store::{
        Window,
        usage::{self, Filter},
    },
    validate,
};

/// An export is built in memory: this is about 25 MB.
const MAX_CSV_ROWS: u32 = 100_000;
const DIMENSIONS: [UsageDimension; 6] = {
    use UsageDimension::*;
    [Day, User, Project, Instance, Agent, Model]
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_usage)).routes(routes!(get_instance_usage))
}

/// What one instance has used, over all its runs and subagents, by model
#[utoipa::path(get, path = "/api/instances/{id}/usage", tag = "usage", params(("id" = Uuid, Path), Paging),
    responses((status = 200, description = "One page, and the total", body = UsageReport)))]
async fn get_instance_usage(
    State(app): State<App>,
    on: OnInstance<SeeInstances>,
    Query(paging): Query<Paging>,
) -> Result<Json<UsageReport>> {
    usage::of_instance(app.db(), &on, &paging.window()?).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct UsageQuery {
    /// Any of `day`, `user`, `project`, `instance`, `agent` and `model`, with commas between. All of them by default.
    group_by: Option<String>,
    /// The first day, in UTC.
    from: Option<NaiveDate>,
    /// The last day, in UTC.
    to: Option<NaiveDate>,
    user_id: Option<Uuid>,
    project_id: Option<Uuid>,
    instance_id: Option<Uuid>,
    agent_type: Option<String>,
    model: Option<String>,
    /// CSV has every row, whatever `limit` and `cursor` say.
    #[param(inline)]
    format: Option<Format>,
}

impl UsageQuery {
    fn dimensions(&self) -> Result<Vec<UsageDimension>> {
        let Some(words) = &self.group_by else { return Ok(DIMENSIONS.into()) };
        words.split(',').map(str::parse).collect::<Result<_, _>>().map_err(|_| {
            Error::invalid(format!(
                "group_by must be a list of: {}.",
                DIMENSIONS.map(UsageDimension::as_str).join(", ")
            ))
        })
    }

    fn filter(&self) -> Result<Filter<'_>> {
        for (field, day) in [("from", self.from), ("to", self.to)] {
            if day.is_some_and(|day| !(1..=9999).contains(&day.year())) {
                return Err(Error::invalid(format!("{field} must be a day such as 2027-01-31.")));
            }
        }
        if self.from.zip(self.to).is_some_and(|(from, to)| from > to) {
            return Err(Error::invalid("from must not be after to."));
        }
        if self.agent_type.as_deref().is_some_and(|agent_type| agentwire_agents::find(agent_type).is_none()) {
            return Err(Error::invalid("agent_type must be one of GET /api/agents."));
        }
        Ok(Filter {
            from: self.from,
            to: self.to,
            user: self.user_id,
            project: self.project_id,
            instance: self.instance_id,
            agent_type: self.agent_type.as_deref(),
            model: self.model.as_deref().map(validate::model).transpose()?,
        })
    }
}

/// Usage in groups
///
/// An admin sees everyone's, and anyone else their own. Costs are estimates.
#[utoipa::path(get, path = "/api/usage", tag = "usage", params(UsageQuery, Paging),
    responses((status = 200, description = "One page, and the total",
        content((UsageReport = "application/json"), (String = "text/csv")))))]
async fn get_usage(
    State(app): State<App>,
    by: Authorized<ReadUsage>,
    Query(query): Query<UsageQuery>,
    Query(paging): Query<Paging>,
) -> Result<Response> {
    let (dimensions, filter, window) = (query.dimensions()?, query.filter()?, paging.window()?);
    if query.format != Some(Format::Csv) {
        return Ok(Json(usage::report(app.db(), &by, &dimensions, &filter, &window).await?).into_response());
    }
    let report =
        usage::report(app.db(), &by, &dimensions, &filter, &Window { limit: MAX_CSV_ROWS, after: None }).await?;
    if report.next_cursor.is_some() {
        let detail = format!("The export would have over {MAX_CSV_ROWS} rows: choose fewer days or dimensions.");
        return Err(Error::new(Code::LimitReached, detail));
    }
    Ok(tokio::task::spawn_blocking(|| csv(report.items)).await?)
}

fn csv(groups: Vec<UsageGroup>) -> Response {
    let header = [
        "day",
        "user_id",
        "user",
        "project_id",
        "project",
        "instance_id",
        "instance",
        "agent_type",
        "model",
        "responses",
        "input_tokens",
        "output_tokens",
        "cache_read_tokens",
        "cache_write_tokens",
        "estimated_cost_usd",
        "unpriced_responses",
    ];
    let mut csv = Csv::new("usage.csv", header);
    for group in groups {
        let cells = |named: Option<Named>| named.map(|named| (named.id.to_string(), named.name)).unwrap_or_default();
        let [user, project, instance] = [group.user, group.project, group.instance].map(cells);
        let UsageTotal { responses, estimated_cost_usd, unpriced_responses, .. } = group.total;
        csv.row([
            group.day.map(|day| day.to_string()).unwrap_or_default(),
            user.0,
            user.1,
            project.0,
            project.1,
            instance.0,
            instance.1,
            group.agent_type.unwrap_or_default(),
            group.model.unwrap_or_default(),
            responses.to_string(),
            group.total.input_tokens.to_string(),
            group.total.output_tokens.to_string(),
            group.total.cache_read_tokens.to_string(),
            group.total.cache_write_tokens.to_string(),
            estimated_cost_usd.map(|usd| usd.to_string()).unwrap_or_default(),
            unpriced_responses.to_string(),
        ]);
    }
    csv.into_response()
}
