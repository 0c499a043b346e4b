//! Who is calling. What they may do is in `authorize`.

pub mod limits;
pub mod oidc;
pub mod passwords;
pub mod tokens;

use std::net::IpAddr;

use agentwire_protocol::api::{Person, Scope, Timestamp, User};
use chrono::{TimeDelta, Utc};
use uuid::Uuid;

use crate::{
    app::App,
    error::{Code, Error, Result},
    keys::hash_secret,
    store::credentials,
};

pub const API_TOKEN_PREFIX: &str = "awt_";
pub const INSTANCE_TOKEN_PREFIX: &str = "awi_";
const RECHECK_AFTER_OUTAGE: TimeDelta = TimeDelta::seconds(1);

#[derive(Clone, Debug)]
pub enum Credential {
    Login {
        id: Uuid,
    },
    ApiToken {
        id: Uuid,
        scopes: Vec<Scope>,
    },
    /// One that `coordinates` has the role `agentwire`.
    Instance {
        id: Uuid,
        coordinates: bool,
    },
}

/// What a credential was found to stand for.
#[derive(Clone, Debug)]
pub struct Identity {
    pub user: User,
    pub credential: Credential,
    pub expires_at: Option<Timestamp>,
}

/// How to find a credential, also a second time.
#[derive(Clone)]
enum Lookup {
    Login(Uuid),
    ApiToken(Vec<u8>),
    Instance(Vec<u8>),
}

impl Lookup {
    async fn find(&self, app: &App, address: Option<IpAddr>) -> Result<Option<Identity>> {
        let _door = app.fairness.door(address).await;
        match self {
            Self::Login(id) => credentials::by_login(app.db(), *id).await,
            Self::ApiToken(hash) => credentials::by_api_token(app.db(), hash).await,
            Self::Instance(hash) => credentials::by_instance_token(app.db(), hash).await,
        }
    }
}

/// An authenticated caller. It grants nothing until `authorize` has made a handle from it.
#[derive(Clone)]
pub struct Caller {
    identity: Identity,
    lookup: Lookup,
    address: Option<IpAddr>,
}

impl Caller {
    pub async fn authenticate(app: &App, secret: &str, address: Option<IpAddr>) -> Result<Self> {
        let refused = || Error::new(Code::Unauthenticated, "The credential is wrong, has expired or was revoked.");
        let lookup = if secret.starts_with(API_TOKEN_PREFIX) {
            Lookup::ApiToken(hash_secret(secret))
        } else if secret.starts_with(INSTANCE_TOKEN_PREFIX) {
            Lookup::Instance(hash_secret(secret))
        } else {
            Lookup::Login(app.login_tokens.verify_access(secret).ok_or_else(refused)?)
        };
        let identity = lookup.find(app, address).await?.ok_or_else(refused)?;
        Ok(Self { identity, lookup, address })
    }

    pub fn user(&self) -> &User {
        &self.identity.user
    }

    pub fn person(&self) -> Person {
        Person { id: self.user().id, name: self.user().name.clone() }
    }

    pub fn credential(&self) -> &Credential {
        &self.identity.credential
    }

    pub fn login(&self) -> Option<Uuid> {
        match self.credential() {
            Credential::Login { id } => Some(*id),
            _ => None,
        }
    }

    pub fn address(&self) -> Option<IpAddr> {
        self.address
    }

    /// Ends when the login or API token is revoked or expires. A login outlasts the access token that proved it.
    pub async fn revoked(&self, app: &App) {
        let mut credentials = app.hub.watch(self.user().id);
        loop {
            let expires_at = match self.lookup.find(app, self.address).await {
                Ok(Some(identity)) => identity.expires_at,
                // Nothing is revoked while the database is away.
                Err(error) if error.code == Code::DatabaseUnavailable => Some(Utc::now() + RECHECK_AFTER_OUTAGE),
                Ok(None) | Err(_) => return,
            };
            match expires_at.map(|at| (at - Utc::now()).to_std().unwrap_or_default()) {
                Some(time_left) => tokio::time::timeout(time_left, credentials.changed()).await.unwrap_or_default(),
                None => credentials.changed().await,
            }
        }
    }
}
