//! What every request and background job shares.

use std::sync::Arc;

use agentwire_protocol::api::Boundary;
use sqlx::PgPool;
use tokio_util::sync::CancellationToken;

use crate::{
    acme::Certifier,
    approvals::Policies,
    auth::{limits::SignInLimits, passwords::Passwords, tokens::LoginTokens},
    database::Database,
    deliveries::Couriers,
    error::{Code, Error},
    hub::Hub,
    keys::Keys,
    runners::Runners,
    settings::Settings,
};

pub type App = Arc<Shared>;

pub struct Shared {
    pub settings: Settings,
    /// Where people reach the server, without a last slash.
    pub url: String,
    pub serves_tls: bool,
    pub certifier: Option<Arc<Certifier>>,
    pub boundary: Boundary,
    pub couriers: Couriers,
    pub database: Database,
    pub drain: crate::drain::Drain,
    pub fairness: crate::fairness::Fairness,
    pub hub: Arc<Hub>,
    pub keys: Keys,
    pub login_tokens: LoginTokens,
    pub metrics: crate::metrics::Metrics,
    pub passwords: Passwords,
    pub sign_in_limits: SignInLimits,
    pub policies: Policies,
    pub runners: Runners,
    pub launches: crate::store::idempotency::UnderWay,
    /// Cancelled when the server begins to stop, so that sockets close cleanly.
    pub stopping: CancellationToken,
}

impl Shared {
    pub fn db(&self) -> &PgPool {
        &self.database.pool
    }

    pub fn one_account_only(&self) -> Error {
        let reasons = self.boundary.limits.join(" ");
        Error::new(Code::SandboxMissing, format!("Without a sandbox there can be one account only. {reasons}"))
    }
}
