//! Reading instances: a row, who gets which, and what of it they are shown.

use agentwire_protocol::{
    api::{
        Cap, Capabilities, Choices, Cost, Gate, Instance, InstanceRight, Location, Mode, Page, SessionType, State,
        Status, Timestamp, Turn,
    },
    runner::Glance,
    tool::ToolLimits,
};
use sqlx::{PgPool, types::Json};
use uuid::Uuid;

use crate::{
    authorize::{Administer, Authorized, Owner, ReadEvents, Right, SeeInstances},
    error::Result,
    store::{Window, Word, unwrap_words},
};

/// Bounds the first message of the event stream.
const MAX_IN_SNAPSHOT: i64 = 1000;

#[derive(Clone)]
pub struct InstanceRow {
    pub id: Uuid,
    pub owner_id: Uuid,
    pub owner_name: String,
    /// Those of the user for whom it was read.
    pub rights: Vec<Word<InstanceRight>>,
    shared: bool,
    capped: Option<Word<Cap>>,
    pub name: String,
    pub agent_type: String,
    choices: Json<Choices>,
    session_type: Word<SessionType>,
    pub(super) mode: Word<Mode>,
    pub roles: Vec<String>,
    pub(super) tool_limits: Json<ToolLimits>,
    pub voice: Option<String>,
    model: Option<String>,
    pub path: String,
    location: Word<Location>,
    pub parent_id: Option<Uuid>,
    pub project_id: Option<Uuid>,
    pub branch: Option<String>,
    pub base: Option<String>,
    pub sets_up: bool,
    pub login: bool,
    pub forked_from: Option<String>,
    start_warnings: Vec<String>,
    capabilities: Json<Capabilities>,
    pub run: i32,
    pub(super) status: Word<Status>,
    pub(super) status_message: Option<String>,
    pub(super) state: Word<State>,
    pub(super) state_since: Timestamp,
    pub(super) gate: Word<Gate>,
    pub(super) warnings: Vec<String>,
    pub(super) exit_code: Option<i32>,
    pub turns_before: i32,
    pub latest_turn: i32,
    pub(super) last_turn: Option<Json<Turn>>,
    pub(super) glance: Json<Glance>,
    cost: Option<Json<Cost>>,
    pub conversation: Option<String>,
    created_at: Timestamp,
}

impl InstanceRow {
    pub fn allows(&self, right: InstanceRight) -> bool {
        self.rights.iter().any(|held| held.0 == right)
    }

    pub fn capped(&self) -> Option<Cap> {
        self.capped.map(|cap| cap.0)
    }

    pub fn is_live(&self) -> bool {
        self.status.0.is_live()
    }

    /// What its creator asked for, and the agent that it came to.
    pub fn choices(&self) -> Choices {
        Choices { agent_type: Some(self.agent_type.clone()), ..self.choices.0.clone() }
    }

    /// Its owner's pod has never come up for it, so it has no directory yet.
    pub fn is_unplaced(&self) -> bool {
        self.path.is_empty() && !self.is_external()
    }

    pub fn is_external(&self) -> bool {
        self.location.0 == Location::External
    }

    pub fn mode(&self) -> Mode {
        self.mode.0
    }

    pub fn tool_limits(&self) -> &ToolLimits {
        &self.tool_limits
    }

    pub fn capabilities(&self) -> Capabilities {
        self.capabilities.0
    }

    /// Turn 0 is the start itself.
    pub fn has_ended_turn(&self, turn: i32) -> bool {
        let ended = self.last_turn.as_ref().map_or(0, |last| last.n).max(self.turns_before);
        !self.is_live() || self.status.0 != Status::Starting && turn <= ended
    }
}

impl From<InstanceRow> for Instance {
    fn from(mut row: InstanceRow) -> Self {
        if !row.allows(InstanceRight::View) {
            // A status message may quote the screen.
            (row.glance, row.status_message) = Default::default();
            row.last_turn.iter_mut().for_each(|turn| turn.message = None);
        }
        let adapter = agentwire_agents::find(&row.agent_type);
        let Glance { todos, transcript_revision, dialog } = row.glance.0;
        Self {
            id: row.id,
            name: row.name,
            owner_id: row.owner_id,
            owner_name: row.owner_name,
            rights: unwrap_words(row.rights),
            shared: row.shared,
            capped: row.capped.map(|cap| cap.0),
            agent_display_name: adapter.map_or(&*row.agent_type, |agent| agent.identity().display_name).to_owned(),
            agent_type: row.agent_type,
            session_type: row.session_type.0,
            mode: row.mode.0,
            roles: row.roles,
            model: row.model,
            project_id: row.project_id,
            branch: row.branch,
            path: row.path,
            location: row.location.0,
            self_reported: row.location.0 == Location::External,
            parent_id: row.parent_id,
            gate: row.gate.0,
            warnings: [row.start_warnings, row.warnings].concat(),
            status: row.status.0,
            status_message: row.status_message,
            state: row.state.0,
            state_since: row.state_since,
            exit_code: row.exit_code,
            last_turn: row.last_turn.map(|turn| turn.0),
            todos,
            cost: row.cost.map(|cost| cost.0),
            transcript_revision,
            login: row.login,
            dialog: dialog.filter(|_| row.status.0.is_live()),
            capabilities: row.capabilities.0,
            created_at: row.created_at,
        }
    }
}

/// The first argument is the user whose rights are read. `OFFSET 0` keeps Postgres from reading all shares in one go.
macro_rules! select_instances {
    // Postgres sets up the look at shares even where it does not run it.
    (own $filter:literal $(, $argument:expr)*) => {
        select_instances!(with "'{view, approve, drive, stop, own}'::text[]", $filter $(, $argument)*)
    };
    ($filter:literal $(, $argument:expr)*) => {
        select_instances!(with "(SELECT rights FROM rights_over(id, owner_id, $1))", $filter $(, $argument)*)
    };
    (with $rights:literal, $filter:literal $(, $argument:expr)*) => {
        sqlx::query_as!(
            InstanceRow,
            r#"SELECT id, owner_id, name, agent_type, choices AS "choices: _", session_type AS "session_type: _",
                      mode AS "mode: _", roles, tool_limits AS "tool_limits: _", voice, model, path,
                      location AS "location: _", parent_id,
                      project_id, branch, base, sets_up, login, forked_from, start_warnings,
                      capabilities AS "capabilities: _", run, status AS "status: _", status_message,
                      state AS "state: _", state_since, gate AS "gate: _", warnings, exit_code, turns_before,
                      latest_turn, last_turn AS "last_turn: _", glance AS "glance: _",
                      cost AS "cost: _", conversation, created_at,
                      capped AS "capped: _", "# + $rights + r#" AS "rights!: _",
                      (SELECT name FROM users WHERE id = instances.owner_id) AS "owner_name!",
                      EXISTS (SELECT FROM shares WHERE instance_id = instances.id OFFSET 0) AS "shared!"
               FROM instances WHERE deleted_at IS NULL "# + $filter
            $(, $argument)*
        )
    };
}

pub async fn find(db: &PgPool, of: &impl Owner, id: Uuid) -> Result<Option<InstanceRow>> {
    let row = find_for(db, of.owner_id(), id).await?;
    Ok(row.filter(|row| row.owner_id == of.owner_id() || of.may_be_guest() && !row.rights.is_empty()))
}

/// For `authorize` alone, which then decides whether the caller may know of it.
pub async fn find_anyones<R: Right>(db: &PgPool, by: &Authorized<R>, id: Uuid) -> Result<Option<InstanceRow>> {
    find_for(db, by.user_id(), id).await
}

async fn find_for(db: &PgPool, user: Uuid, id: Uuid) -> Result<Option<InstanceRow>> {
    match select_instances!(own "AND id = $2 AND (owner_id = $1) IS TRUE", user, id).fetch_optional(db).await? {
        None => Ok(select_instances!("AND id = $2", user, id).fetch_optional(db).await?),
        own => Ok(own),
    }
}

pub async fn find_live_by_name(db: &PgPool, of: &impl Owner, name: &str) -> Result<Option<InstanceRow>> {
    let row = select_instances!(own "AND owner_id = $1 AND live AND name = $2", of.owner_id(), name);
    Ok(row.fetch_optional(db).await?)
}

pub struct Filter<'a> {
    /// Not only the caller's own, and those shared with them.
    pub everyones: Option<Authorized<Administer>>,
    pub live: Option<bool>,
    pub name: Option<&'a str>,
}

/// Newest first. There is one arm for each index, and those that the filter rules out are not run.
pub async fn list(
    db: &PgPool,
    by: &Authorized<SeeInstances>,
    filter: &Filter<'_>,
    window: &Window<Uuid>,
) -> Result<Page<Instance>> {
    let rows = select_instances!(
        "AND id = ANY(ARRAY(
             WITH matching AS NOT MATERIALIZED (
                      SELECT id, owner_id, parent_id, name, live FROM instances
                      WHERE deleted_at IS NULL AND id < $2 AND coalesce(live = $5, true) AND coalesce(name = $6, true)),
                  everyones AS NOT MATERIALIZED (SELECT * FROM matching WHERE $4 AND $7::uuid IS NULL)
             (SELECT id FROM everyones WHERE $5 AND live ORDER BY id DESC LIMIT $3)
             UNION
             (SELECT id FROM everyones WHERE $5 IS NOT TRUE AND $6 IS NULL ORDER BY id DESC LIMIT $3)
             UNION
             (SELECT id FROM everyones WHERE $5 IS NOT TRUE AND $6 IS NOT NULL AND name = ANY(ARRAY[$6])
              ORDER BY name DESC, id DESC LIMIT $3)
             UNION
             (SELECT id FROM matching WHERE $7 IS NOT NULL AND parent_id = ANY(ARRAY[$7]) AND owner_id = $1
              ORDER BY parent_id DESC, id DESC LIMIT $3)
             UNION
             SELECT id FROM watched_owners($1), LATERAL (
                 (SELECT id FROM matching WHERE $5 AND live AND owner_id = owner OFFSET 0)
                 UNION ALL
                 (SELECT id FROM matching WHERE $5 IS NOT TRUE AND $6 IS NULL AND owner_id = ANY(ARRAY[owner])
                  ORDER BY owner_id DESC, id DESC LIMIT $3)
                 UNION ALL
                 (SELECT id FROM matching WHERE $5 IS NOT TRUE AND $6 IS NOT NULL AND owner_id = ANY(ARRAY[owner]) AND name = $6
                  ORDER BY owner_id DESC, id DESC LIMIT $3)) newest
             WHERE NOT $4 AND $7 IS NULL
             UNION
             (SELECT instance_id FROM shares
              WHERE NOT $4 AND $7 IS NULL AND user_id = ANY(ARRAY[$1]) AND instance_id < $2
                AND ($5 IS NULL AND $6 IS NULL OR EXISTS (SELECT FROM matching WHERE id = instance_id OFFSET 0))
              ORDER BY user_id DESC, instance_id DESC LIMIT $3)
             ORDER BY 1 DESC LIMIT $3))
         ORDER BY id DESC",
        by.user_id(),
        window.after.unwrap_or(Uuid::max()),
        window.rows(),
        filter.everyones.is_some(),
        filter.live,
        filter.name,
        by.confined_to()
    );
    let Page { items, next_cursor } = window.page(rows.fetch_all(db).await?, |row| row.id, |row| by.admit(row));
    Ok(Page { items: items.into_iter().flatten().map(Instance::from).collect(), next_cursor })
}

/// A service account's ended jobs are left out, or they would crowd out its approvers' own instances.
pub async fn snapshot(db: &PgPool, by: &Authorized<ReadEvents>) -> Result<Vec<Instance>> {
    let rows = select_instances!(
        "AND id = ANY(ARRAY(
             SELECT id FROM watched_owners($1), LATERAL (SELECT id FROM instances WHERE live AND owner_id = owner OFFSET 0) live
             UNION ALL
             (SELECT id FROM instances WHERE deleted_at IS NULL AND owner_id = ANY(ARRAY[$1])
              ORDER BY owner_id DESC, id DESC LIMIT $2)
             UNION ALL
             SELECT instance_id FROM shares WHERE user_id = $1))
         ORDER BY live DESC, id DESC LIMIT $2",
        by.user_id(),
        MAX_IN_SNAPSHOT
    );
    Ok(rows.fetch_all(db).await?.into_iter().filter_map(|row| by.admit(row)).map(Instance::from).collect())
}
