//! WebSockets, opened by the same HTTP client: one set of rules for certificates, proxies and errors.

use reqwest::{Method, StatusCode, Upgraded, header};
pub use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{handshake::client::generate_key, protocol::Role},
};

use super::{Client, Error, Query, READ_TIMEOUT, Result};

pub type Socket = WebSocketStream<Upgraded>;

impl Client {
    pub async fn socket(&self, path: &str, query: Query<'_>) -> Result<Socket> {
        let request = self
            .request(Method::GET, path, query)
            .header(header::CONNECTION, "upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, generate_key())
            .timeout(READ_TIMEOUT);
        let failed = |error| Error::transport(&self.server, &error);
        let response = request.send().await.map_err(failed)?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Err(self.refusal(response).await);
        }
        Ok(WebSocketStream::from_raw_socket(response.upgrade().await.map_err(failed)?, Role::Client, None).await)
    }
}
