//! A full login, for a moment. It is held in memory only, and is what makes tokens.

use agentwire_protocol::api::{
    ApiToken, CreatedToken, CurrentToken, NewToken, Scope, SignIn, SignedIn, Timestamp, User,
};
use anyhow::ensure;
use serde_json::json;

use crate::{
    api::{self, Client, Method},
    prompt,
};

/// What stands between the server's address and the secret in a pairing link.
const PAIRING_MARK: &str = "/pair#";

pub struct Login {
    pub client: Client,
    pub user: User,
}

impl Login {
    pub async fn with_password(client: &Client, email: String, password: String) -> anyhow::Result<Self> {
        Self::of(client, client.post("/api/auth/login", &SignIn { email, password }).await?)
    }

    pub async fn with_pairing(client: &Client, secret: &str) -> anyhow::Result<Self> {
        Self::of(client, client.post("/api/auth/pair", &json!({"secret": secret})).await?)
    }

    /// Asks the client's own user to prove that it is they, and not an agent that has found their token.
    pub async fn again(client: &Client) -> anyhow::Result<Self> {
        ensure!(prompt::is_possible(), "there is no terminal to ask for your password on");
        let user: User = client.get("/api/me", &[]).await?;
        let answer = match user.has_password {
            true => prompt::secret(&format!("Password of {}:", user.email))?,
            false => prompt::secret("A pairing link from the portal's Settings, Devices:")?,
        };
        match split_pairing_link(answer.trim()).filter(|_| !user.has_password) {
            Some((_, secret)) => Self::with_pairing(client, secret).await,
            None => Self::with_password(client, user.email, answer).await,
        }
    }

    fn of(client: &Client, signed_in: SignedIn) -> anyhow::Result<Self> {
        Ok(Self { client: client.with_token(&signed_in.access_token)?, user: signed_in.user })
    }

    /// Ends the login, and leaves a token with the scopes that the commands need.
    pub async fn into_token(self, approve: bool, expires_at: Option<Timestamp>) -> anyhow::Result<CreatedToken> {
        let scopes = [Scope::Read, Scope::Instances].into_iter().chain(approve.then_some(Scope::Approve)).collect();
        let host = nix::unistd::gethostname().unwrap_or_default();
        let name = format!("Command line on {}", host.to_string_lossy());
        let token = self.client.post("/api/tokens", &NewToken { name, scopes, expires_at }).await;
        self.end().await;
        Ok(token?)
    }

    /// If that fails, the login is left to expire: nothing that could renew it was kept.
    pub async fn end(self) {
        revoke(&self.client).await.ok();
    }
}

/// The server's address, and the secret.
pub fn split_pairing_link(link: &str) -> Option<(&str, &str)> {
    link.split_once(PAIRING_MARK)
}

/// None if the credential is a login.
pub async fn current_token(client: &Client) -> api::Result<Option<ApiToken>> {
    Ok(client.get::<CurrentToken>("/api/me/token", &[]).await?.token)
}

/// Ends the client's own login or token.
pub async fn revoke(client: &Client) -> api::Result<()> {
    client.call(Method::POST, "/api/auth/logout").await
}

/// Whether the credential is an API token that cannot decide requests.
pub async fn lacks_approve(client: &Client) -> bool {
    current_token(client).await.ok().flatten().is_some_and(|token| !token.scopes.contains(&Scope::Approve))
}
