//! The one error of a request. `http::problem` turns it into a response.

use std::fmt;

use agentwire_protocol::{
    api::PermissionRequest,
    runner::{Refusal, RefusalCode},
};
use sqlx::postgres::{PgDatabaseError, PgSeverity};

pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! codes {
    ($($variant:ident = $status:literal $name:literal,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Code { $($variant),+ }

        impl Code {
            pub const fn status_and_name(self) -> (u16, &'static str) {
                match self { $(Self::$variant => ($status, $name)),+ }
            }
        }
    };
}

codes! {
    MalformedRequest = 400 "malformed_request",
    Unauthenticated = 401 "unauthenticated",
    WrongCredentials = 401 "wrong_credentials",
    CommandRefused = 403 "command_refused",
    Forbidden = 403 "forbidden",
    ForeignOrigin = 403 "foreign_origin",
    InvalidLink = 403 "invalid_link",
    SsoRefused = 403 "sso_refused",
    NotFound = 404 "not_found",
    MethodNotAllowed = 405 "method_not_allowed",
    AgentMissing = 409 "agent_missing",
    AgentSignedOut = 409 "agent_signed_out",
    AlreadySettled = 409 "already_settled",
    BranchInUse = 409 "branch_in_use",
    Conflict = 409 "conflict",
    EmailTaken = 409 "email_taken",
    GitFailed = 409 "git_failed",
    InUse = 409 "in_use",
    LastAdmin = 409 "last_admin",
    LimitReached = 409 "limit_reached",
    NameTaken = 409 "name_taken",
    NotHosted = 409 "not_hosted",
    NotRunning = 409 "not_running",
    SandboxMissing = 409 "sandbox_missing",
    UnsavedWork = 409 "unsaved_work",
    TooLarge = 413 "too_large",
    UnsupportedMediaType = 415 "unsupported_media_type",
    IdempotencyKeyReused = 422 "idempotency_key_reused",
    InvalidInput = 422 "invalid_input",
    WrongPassword = 422 "wrong_password",
    RateLimited = 429 "rate_limited",
    Internal = 500 "internal",
    SsoFailed = 502 "sso_failed",
    DatabaseUnavailable = 503 "database_unavailable",
    Draining = 503 "draining",
    RunnerPending = 503 "runner_pending",
    RunnerUnavailable = 503 "runner_unavailable",
    DiskFull = 507 "disk_full",
}

#[derive(Debug)]
pub struct Error {
    pub code: Code,
    /// Shown to the caller.
    pub detail: String,
    pub extra: Option<Extra>,
}

#[derive(Debug)]
pub enum Extra {
    StandingOutcome(Box<PermissionRequest>),
    RetryAfterSeconds(u64),
    /// Logged, and never shown to the caller.
    Cause(anyhow::Error),
}

impl Error {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into(), extra: None }
    }

    pub fn invalid(detail: impl Into<String>) -> Self {
        Self::new(Code::InvalidInput, detail)
    }

    /// Also the answer for what the caller may not see.
    pub fn not_found(what: &str) -> Self {
        Self::new(Code::NotFound, format!("There is no such {what}."))
    }

    pub fn internal(cause: impl Into<anyhow::Error>) -> Self {
        Self::new(Code::Internal, "The server failed. Its log has the cause, under this answer's x-request-id.")
            .with(Extra::Cause(cause.into()))
    }

    pub fn with(self, extra: Extra) -> Self {
        Self { extra: Some(extra), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.extra {
            Some(Extra::Cause(cause)) => write!(formatter, "{cause:#}"),
            _ => formatter.write_str(&self.detail),
        }
    }
}

impl std::error::Error for Error {}

/// The starts of SQLSTATEs for which the same statement may succeed later: a lost connection, a standby that takes no
/// writes, a deadlock, exhausted resources, a lock timeout, a server that is stopping or starting, and a failing disk.
const OUTAGE_CLASSES: [&str; 7] = ["08", "25006", "40", "53", "55P03", "57", "58"];

/// What is taken for an outage is tried again. A runner's message that fails in any other way is dropped.
fn is_outage(refusal: &PgDatabaseError) -> bool {
    // These two end the session, as when a password is refused or the database is being restored.
    matches!(refusal.severity(), PgSeverity::Fatal | PgSeverity::Panic)
        || OUTAGE_CLASSES.iter().any(|class| refusal.code().starts_with(class))
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        let outage = match &error {
            sqlx::Error::Database(refusal) => match refusal.constraint() {
                Some("users_email_key") => return Self::new(Code::EmailTaken, "A user with this email exists."),
                Some("service_account_is_no_person") => {
                    return Self::invalid("A service account can be no admin, and has no password.");
                }
                Some("projects_name_key") => return Self::new(Code::NameTaken, "One of your projects has this name."),
                Some("rules_name_key") => return Self::new(Code::NameTaken, "Another rule has this name."),
                Some("instances_live_name_key") => {
                    return Self::new(Code::NameTaken, "One of your live instances already has this name.");
                }
                _ => refusal.try_downcast_ref().is_some_and(is_outage),
            },
            sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::Protocol(_) => true,
            other => matches!(other, sqlx::Error::PoolTimedOut | sqlx::Error::PoolClosed),
        };
        // Its message already includes its source's.
        let error = anyhow::anyhow!("{error}");
        if outage {
            Self::new(Code::DatabaseUnavailable, "The database is unavailable. Try again shortly.")
                .with(Extra::Cause(error))
        } else {
            Self::internal(error)
        }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let code = match refusal.code {
            RefusalCode::UnknownInstance | RefusalCode::NotRunning => Code::NotRunning,
            RefusalCode::AgentMissing => Code::AgentMissing,
            RefusalCode::AgentSignedOut => Code::AgentSignedOut,
            RefusalCode::Conflict => Code::Conflict,
            RefusalCode::LimitReached => Code::LimitReached,
            _ => Code::RunnerUnavailable,
        };
        Self::new(code, refusal.detail)
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::internal(error)
    }
}
