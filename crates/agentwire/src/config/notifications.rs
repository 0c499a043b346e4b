//! The section `notifications`: push, ntfy and webhooks.

use agentwire_server::settings::Notifications;
use anyhow::ensure;
use serde::{Deserialize, Serialize};
use url::Url;

use super::resolve::network;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Section {
    allowed_networks: Vec<String>,
    contact: Option<String>,
}

impl Section {
    pub fn resolve(&self) -> anyhow::Result<Notifications> {
        if let Some(contact) = &self.contact {
            let reaches_someone =
                |url: Url| url.scheme() == "https" || url.scheme() == "mailto" && url.path().contains('@');
            ensure!(
                Url::parse(contact).is_ok_and(reaches_someone) && !contact.contains(char::is_whitespace),
                "notifications.contact: `{contact}` is not like mailto:ops@example.com or https://example.com/contact"
            );
        }
        let networks = self.allowed_networks.iter().map(|text| network("notifications.allowed_networks", text));
        Ok(Notifications { allowed_networks: networks.collect::<anyhow::Result<_>>()?, contact: self.contact.clone() })
    }
}
