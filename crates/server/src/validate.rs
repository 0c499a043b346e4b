//! Checks on what callers send. Each names the field and the rule.

use std::ops::RangeInclusive;

use agentwire_protocol::variables;
use uuid::Uuid;

use crate::error::{Error, Result};

/// The longest address that SMTP carries.
pub const MAX_EMAIL_BYTES: usize = 254;
/// The lower bound resists guessing; the upper one bounds hashing.
pub const PASSWORD_CHARS: RangeInclusive<usize> = 10..=1024;
/// Fits a list row, and most branch names.
pub const MAX_NAME_CHARS: usize = 100;
/// A gateway's name for a model holds a path.
pub const MAX_MODEL_CHARS: usize = 200;
/// Several times the longest prompt that people paste.
pub const MAX_PROMPT_BYTES: usize = 256 << 10;

pub fn email(email: &str) -> Result<String> {
    let email = email.trim().to_lowercase();
    let has_both_parts = email.rsplit_once('@').is_some_and(|(local, domain)| !local.is_empty() && !domain.is_empty());
    if !has_both_parts || email.len() > MAX_EMAIL_BYTES || email.chars().any(|c| c.is_whitespace() || is_hidden(c)) {
        return Err(Error::invalid(format!("email must look like name@example.com, within {MAX_EMAIL_BYTES} bytes.")));
    }
    Ok(email)
}

pub fn password(password: &str) -> Result<()> {
    if !PASSWORD_CHARS.contains(&password.chars().count()) {
        let (least, most) = PASSWORD_CHARS.into_inner();
        return Err(Error::invalid(format!("password must have {least} to {most} characters.")));
    }
    Ok(())
}

/// One trimmed line for people to read.
pub fn line<'a>(field: &str, value: &'a str, max_chars: usize) -> Result<&'a str> {
    let (is_too_long, value) = (value.chars().count() > max_chars, value.trim());
    if value.is_empty() || is_too_long {
        return Err(Error::invalid(format!("{field} must have 1 to {max_chars} characters.")));
    }
    match value.chars().find(|&c| is_hidden(c)) {
        Some(c) => Err(Error::invalid(format!("{field} must not contain the control character U+{:04X}.", c as u32))),
        None => Ok(value),
    }
}

/// Any text that a column or an environment can hold.
pub fn text(field: &str, value: &str, max_bytes: usize) -> Result<()> {
    if value.len() > max_bytes {
        return Err(Error::invalid(format!("{field} has {} bytes, over the limit of {max_bytes}.", value.len())));
    }
    if value.contains('\0') {
        return Err(Error::invalid(format!("{field} must not contain a NUL character.")));
    }
    Ok(())
}

pub fn number(field: &str, value: u32, range: RangeInclusive<u32>) -> Result<u32> {
    if !range.contains(&value) {
        return Err(Error::invalid(format!("{field} must be from {} to {}.", range.start(), range.end())));
    }
    Ok(value)
}

pub fn instance_name(name: &str) -> Result<&str> {
    let name = line("name", name, MAX_NAME_CHARS)?;
    if Uuid::try_parse(name).is_ok() {
        return Err(Error::invalid("name must not be shaped like a UUID, or it could be taken for an id."));
    }
    Ok(name)
}

pub fn model(model: &str) -> Result<&str> {
    let model = line("model", model, MAX_MODEL_CHARS)?;
    if model.starts_with('-') {
        return Err(Error::invalid("model must not start with a dash."));
    }
    Ok(model)
}

pub fn prompt(field: &str, prompt: &str) -> Result<()> {
    if prompt.trim().is_empty() {
        return Err(Error::invalid(format!("{field} must not be empty.")));
    }
    text(field, prompt, MAX_PROMPT_BYTES)
}

pub fn variable_name(name: &str) -> Result<()> {
    let well_formed = (1..=MAX_NAME_CHARS).contains(&name.len())
        && !name.starts_with(|c: char| c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !well_formed {
        let rule = format!("1 to {MAX_NAME_CHARS} letters, digits and underscores, and not start with a digit");
        return Err(Error::invalid(format!("A variable's name must have {rule}.")));
    }
    if variables::is_reserved(name) || agentwire_agents::registry().iter().any(|agent| agent.reserves_variable(name)) {
        return Err(Error::invalid(format!("{name} is reserved: AgentWire or an agent's gate relies on it.")));
    }
    Ok(())
}

/// Control characters, and those that change the direction of text.
pub fn is_hidden(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn email_ignores_case_and_outer_spaces() {
        assert_eq!(email("  Admin@Example.COM\n").unwrap(), "admin@example.com");
        for bad in ["", "admin", "@example.com", "admin@", "a b@example.com", "a\0@example.com"] {
            assert!(email(bad).is_err(), "{bad:?}");
        }
    }

    #[test]
    fn names_are_data_but_never_ids_or_controls() {
        assert_eq!(instance_name(" $(fix) 'ログイン' ").unwrap(), "$(fix) 'ログイン'");
        let id = Uuid::new_v4();
        for bad in [" ", "a\u{1b}[2J", "a\u{202E}b", &id.to_string(), &id.simple().to_string(), &"x".repeat(101)] {
            assert!(instance_name(bad).is_err(), "{bad:?}");
        }
    }

    #[test]
    fn loader_variables_are_reserved() {
        assert!(variable_name("ANTHROPIC_API_KEY").is_ok());
        for bad in ["LD_PRELOAD", "PATH", "AGENTWIRE_TOKEN", "1A", "A=B", ""] {
            assert!(variable_name(bad).is_err(), "{bad:?}");
        }
    }
}
