//! ntfy. Its server, and often anyone who guesses the topic, can read a message, so a message is only a link.

use url::Url;

use super::{note::Note, outbound::Letter};
use crate::error::{Error, Result};

/// ntfy's own limit.
const MAX_TOPIC_CHARS: usize = 64;
const MAX_TOKEN_CHARS: usize = 200;

pub fn letter(url: Url, token: Option<&str>, portal: &str, note: &Note) -> Letter {
    let link = format!("{portal}{}", note.message.path);
    let mut headers = vec![("title", "AgentWire".to_owned()), ("click", link.clone())];
    headers.extend(note.is_urgent().then(|| ("priority", "high".to_owned())));
    headers.extend(token.map(|token| ("authorization", format!("Bearer {token}"))));
    Letter { url, headers, body: link.into_bytes() }
}

pub fn check(url: &Url, token: Option<&str>) -> Result<()> {
    let topic = url.path().rsplit('/').next().unwrap_or_default();
    let is_name = topic.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    if !is_name || !(1..=MAX_TOPIC_CHARS).contains(&topic.len()) {
        let rule = format!("up to {MAX_TOPIC_CHARS} letters, digits, dashes and underscores");
        return Err(Error::invalid(format!("url must end in the topic's name: {rule}.")));
    }
    if token.is_some_and(|token| token.len() > MAX_TOKEN_CHARS || !token.chars().all(|c| c.is_ascii_graphic())) {
        return Err(Error::invalid(format!("token must be one word of at most {MAX_TOKEN_CHARS} ASCII characters.")));
    }
    Ok(())
}
