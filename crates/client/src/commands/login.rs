//! `agentwire login` and `logout`.

use agentwire_protocol::api::{ApiToken, Health, Scope, User};
use anyhow::{Context, bail, ensure};
use clap::Args;
use serde_json::json;

use super::sign_in::{self, split_pairing_link};
use crate::{
    api::{Client, Error, Server, StoredLogin, trust::Fingerprint},
    print::{self, Out, visible},
    prompt, variable,
};

/// More than any password or token.
const MAX_SECRET_BYTES: usize = 4096;

/// Sign in to a server, and store a token for the other commands
#[derive(Args)]
#[command(after_help = "Examples:
  agentwire login agents.example.com
  agentwire login 192.168.1.20:8765   # a self-signed server: you are asked to compare its fingerprint
  agentwire login 'https://agents.example.com/pair#...'   # with single sign-on: a link from Settings, Devices
  agentwire login agents.example.com --with-token < token.txt")]
pub struct Login {
    /// The server, or a pairing link [default: the one that the other commands would call]
    url: Option<String>,
    /// The password is asked for, or read from standard input if that is not a terminal
    #[arg(long)]
    email: Option<String>,
    /// Store an API token from the portal, asked for or read from standard input
    #[arg(long, conflicts_with = "email")]
    with_token: bool,
    /// Let the stored token decide requests. An agent on this machine that reads it could then approve itself
    #[arg(long)]
    approve: bool,
    /// Trust the certificate with this SHA-256, which a self-signed server logs at start
    #[arg(long, value_name = "HEX")]
    fingerprint: Option<Fingerprint>,
}

impl Login {
    pub async fn run(self, out: Out) -> anyhow::Result<()> {
        let link = self.url.as_deref().and_then(split_pairing_link);
        let server = link.map(|(url, _)| url).or(self.url.as_deref()).map_or_else(Server::from_environment, Server::at);
        let client = self.connect(server?).await?;
        let (user, details, token) = match self.with_token {
            true => self.take_token(&client).await?,
            false => {
                let login = self.sign_in(&client, link.map(|(_, secret)| secret)).await?;
                let (user, created) = (login.user.clone(), login.into_token(self.approve, None).await?);
                (user, created.details, created.token)
            }
        };
        let (server, earlier) = (client.server(), StoredLogin::read().ok().flatten());
        let fingerprint = server.fingerprint.map(|fingerprint| fingerprint.to_string());
        let stored = StoredLogin { url: server.url().to_owned(), token, email: user.email.clone(), fingerprint };
        stored.write()?;
        if let Some(earlier) = earlier.filter(|earlier| earlier.token != stored.token) {
            revoke(&earlier).await;
        }
        if variable("AGENTWIRE_TOKEN").is_some() {
            print::warn("AGENTWIRE_TOKEN is set, and is used instead of this login");
        }
        let (scopes, expires_at) = (details.scopes, details.expires_at);
        out.show(&json!({"url": stored.url, "user": user, "scopes": scopes, "expires_at": expires_at}), || {
            let may = if scopes.contains(&Scope::Approve) { "can" } else { "cannot" };
            let (email, day) = (visible(&user.email), expires_at.date_naive());
            format!("Signed in to {server} as {email}, until {day}. The stored token {may} approve requests.")
        })
    }

    /// No secret is asked for until the server has proved itself.
    async fn connect(&self, mut server: Server) -> anyhow::Result<Client> {
        ensure!(self.fingerprint.is_none() || server.is_encrypted(), "--fingerprint needs an https address");
        server.fingerprint = self.fingerprint.or(server.fingerprint);
        let reach = async |fingerprint| {
            let client = Client::anonymous(server.pinned(fingerprint))?;
            client.get::<Health>("/healthz", &[]).await?;
            anyhow::Ok(client)
        };
        let error = match reach(server.fingerprint).await {
            Ok(client) => return Ok(client),
            Err(error) => error,
        };
        let (Some(Error::Untrusted { presented, reason, .. }), None) = (error.downcast_ref(), self.fingerprint) else {
            return Err(error);
        };
        // The server may have got a certificate from an authority since it was pinned.
        if server.fingerprint.is_some()
            && let Ok(client) = reach(None).await
        {
            return Ok(client);
        }
        if !prompt::is_possible() {
            return Err(error);
        }
        print::note(&format!("The certificate of {server} is not trusted: {reason}. Its SHA-256 fingerprint is"));
        print::note(&format!("  {presented}"));
        ensure!(prompt::confirm("Does the server's own log show the same?")?, "not signed in");
        reach(Some(*presented)).await
    }

    async fn sign_in(&self, client: &Client, pairing: Option<&str>) -> anyhow::Result<sign_in::Login> {
        if let Some(secret) = pairing {
            return sign_in::Login::with_pairing(client, secret).await;
        }
        let email = match &self.email {
            Some(email) => email.clone(),
            None if !prompt::is_possible() => bail!("without a terminal, give --email or --with-token"),
            None => {
                let devices = format!("{}/settings/devices", client.server());
                print::note(&format!("With single sign-on, paste a pairing link from {devices} instead."));
                prompt::line("Email:")?
            }
        };
        match split_pairing_link(&email) {
            Some((_, secret)) => sign_in::Login::with_pairing(client, secret).await,
            None => sign_in::Login::with_password(client, email, secret("Password:")?).await,
        }
    }

    async fn take_token(&self, client: &Client) -> anyhow::Result<(User, ApiToken, String)> {
        let token = secret("Token:")?.trim().to_owned();
        let client = client.with_token(&token)?;
        let details = sign_in::current_token(&client).await.map_err(|error| match error.code() {
            Some("unauthenticated") => anyhow::anyhow!("that token is wrong, has expired or was revoked"),
            _ => error.into(),
        })?;
        let details = details.context("that is the short-lived token of a login; make an API token in the portal")?;
        ensure!(
            self.approve || !details.scopes.contains(&Scope::Approve),
            "that token can approve requests, and an agent on this machine could read it; use one without the scope \
             `approve`, or add --approve"
        );
        Ok((client.get("/api/me", &[]).await?, details, token))
    }
}

fn secret(question: &str) -> anyhow::Result<String> {
    if prompt::is_possible() { prompt::secret(question) } else { prompt::piped(MAX_SECRET_BYTES) }
}

/// Revoke the stored token, and forget it
#[derive(Args)]
#[command(after_help = "Examples:\n  agentwire logout")]
pub struct Logout;

impl Logout {
    pub async fn run(self, out: Out) -> anyhow::Result<()> {
        let Some(login) = StoredLogin::read()? else {
            return out.show(&json!({"url": null, "revoked": false}), || "You were not signed in.".to_owned());
        };
        let revoked = revoke(&login).await;
        StoredLogin::remove()?;
        out.show(&json!({"url": login.url, "revoked": revoked}), || format!("Signed out of {}.", visible(&login.url)))
    }
}

/// False, with a warning, if the token may still work.
async fn revoke(login: &StoredLogin) -> bool {
    let revoked = async {
        let pinned = login.fingerprint.as_deref().and_then(|text| text.parse().ok());
        let client = Client::anonymous(Server::at(&login.url)?.pinned(pinned))?.with_token(&login.token)?;
        match sign_in::revoke(&client).await {
            Err(error) if error.code() != Some("unauthenticated") => Err(error.into()),
            _ => anyhow::Ok(()),
        }
    };
    let context = || format!("revoke the old token at {}/settings/integrations, since that failed here", login.url);
    revoked.await.with_context(context).inspect_err(|error| print::warn(&format!("{error:#}"))).is_ok()
}
