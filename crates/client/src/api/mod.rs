//! A client of the public API.

mod error;
mod login_file;
mod server;
mod socket;
pub mod trust;

use std::time::Duration;

use agentwire_protocol::api::{Page, Problem};
pub use error::{Error, Result};
pub use login_file::StoredLogin;
pub use reqwest::Method;
use reqwest::{RequestBuilder, Response, StatusCode, header, redirect};
use serde::{Serialize, de::DeserializeOwned};
pub use server::{Server, in_usual_directories};
pub use socket::{Message, Socket};

use crate::variable;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// For reads. A call that changes something may wait for git or for a person, and has no limit.
const READ_TIMEOUT: Duration = Duration::from_secs(60);
/// Notices a server that vanished during such a call.
const KEEPALIVE: Duration = Duration::from_secs(15);
/// A page of the audit log holds whole inputs.
const MAX_ANSWER_BYTES: usize = 256 << 20;
/// The most that the API gives at once.
const PAGE_SIZE: usize = 200;
const INSTANCE_TOKEN_PREFIX: &str = "awi_";

pub type Query<'a> = &'a [(&'a str, &'a str)];

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    server: Server,
    token: Option<String>,
}

impl Client {
    /// With `AGENTWIRE_TOKEN`, or else the stored login, which goes to no other server than its own.
    pub fn from_environment() -> anyhow::Result<Self> {
        let server = Server::from_environment()?;
        let token = match variable("AGENTWIRE_TOKEN") {
            Some(token) => token,
            None => match StoredLogin::read()?.filter(|login| login.url == server.url()) {
                Some(login) => login.token,
                None => anyhow::bail!("not signed in to {server}; run `agentwire login`, or set AGENTWIRE_TOKEN"),
            },
        };
        Self::anonymous(server)?.with_token(&token)
    }

    pub fn anonymous(server: Server) -> anyhow::Result<Self> {
        let mut http = reqwest::Client::builder()
            .tls_backend_preconfigured(trust::config(server.fingerprint)?)
            .user_agent(concat!("agentwire/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .http1_only()
            .connect_timeout(CONNECT_TIMEOUT)
            .tcp_keepalive(KEEPALIVE);
        // A proxy could not reach this machine's loopback, and must not see the token.
        if !server.is_encrypted() || server.is_local() {
            http = http.no_proxy();
        }
        Ok(Self { http: http.build()?, server, token: None })
    }

    /// The same server, as another caller.
    pub fn with_token(&self, token: &str) -> anyhow::Result<Self> {
        anyhow::ensure!(token.bytes().all(|byte| byte.is_ascii_graphic()), "the token has characters that none has");
        Ok(Self { token: Some(token.to_owned()), ..self.clone() })
    }

    pub fn server(&self) -> &Server {
        &self.server
    }

    /// Whether the credential is an instance's own, which reaches only its workers.
    pub fn is_an_instance(&self) -> bool {
        self.token.as_ref().is_some_and(|token| token.starts_with(INSTANCE_TOKEN_PREFIX))
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str, query: Query<'_>) -> Result<T> {
        Ok(self.send(self.request(Method::GET, path, query).timeout(READ_TIMEOUT)).await?.1)
    }

    /// Up to `limit` items of a list, from as many pages as that takes.
    pub async fn list<T: DeserializeOwned>(&self, path: &str, filter: Query<'_>, limit: usize) -> Result<Vec<T>> {
        let (mut items, mut cursor) = (Vec::new(), None::<String>);
        while items.len() < limit {
            let size = PAGE_SIZE.min(limit - items.len()).to_string();
            let mut query = [filter, &[("limit", &size)]].concat();
            query.extend(cursor.as_deref().map(|cursor| ("cursor", cursor)));
            let page: Page<T> = self.get(path, &query).await?;
            items.extend(page.items);
            cursor = page.next_cursor;
            if cursor.is_none() {
                break;
            }
        }
        Ok(items)
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        Ok(self.send(with_json(self.request(Method::POST, path, &[]), body)).await?.1)
    }

    /// A call without a body.
    pub async fn call<T: DeserializeOwned>(&self, method: Method, path: &str) -> Result<T> {
        Ok(self.send(self.request(method, path, &[])).await?.1)
    }

    /// For a call that needs more, such as a header. It goes to [`Self::send`].
    pub fn request(&self, method: Method, path: &str, query: Query<'_>) -> RequestBuilder {
        let request = self.http.request(method, self.server.locate(path, query));
        match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    /// An empty answer reads as `()`.
    pub async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<(StatusCode, T)> {
        let response = request.send().await.map_err(|error| Error::transport(&self.server, &error))?;
        let status = response.status();
        if !status.is_success() {
            return Err(self.refusal(response).await);
        }
        let body = self.body(response).await?;
        let value = serde_json::from_slice(if body.is_empty() { b"null" } else { &body });
        let strange = |error| format!("{} does not answer like this version of AgentWire ({error})", self.server);
        Ok((status, value.map_err(|error| Error::Unusable(strange(error)))?))
    }

    async fn refusal(&self, response: Response) -> Error {
        let status = response.status();
        match self.body(response).await.map(|body| serde_json::from_slice::<Problem>(&body)) {
            Ok(Ok(problem)) => Error::Refused(Box::new(problem)),
            // A proxy's page, while the server behind it is away.
            _ if status.is_server_error() => Error::Away(format!("{} answered {status}; is it running?", self.server)),
            _ => Error::Unusable(format!("{} answered {status}; is that an AgentWire server's address?", self.server)),
        }
    }

    async fn body(&self, mut response: Response) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| Error::transport(&self.server, &error))? {
            body.extend(chunk);
            if body.len() > MAX_ANSWER_BYTES {
                return Err(Error::Unusable(format!("{} sent more than {MAX_ANSWER_BYTES} bytes", self.server)));
            }
        }
        Ok(body)
    }
}

pub fn with_json(request: RequestBuilder, body: &impl Serialize) -> RequestBuilder {
    let body = serde_json::to_vec(body).expect("our bodies have string keys only");
    request.header(header::CONTENT_TYPE, "application/json").body(body)
}
