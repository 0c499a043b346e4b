//! Checks on the addresses and names that callers give to git.

use url::Url;

use crate::{
    error::{Error, Result},
    validate,
};

/// The kernel's limit.
pub const MAX_PATH_BYTES: usize = 4095;
const MAX_URL_CHARS: usize = 2000;
/// A branch is a file, and file systems stop at 255 bytes for a name and its `.lock`.
pub const MAX_REFERENCE_CHARS: usize = 200;

/// Git has the last word on what a branch may be called.
pub fn reference(field: &str, name: &str) -> Result<String> {
    let name = validate::line(field, name, MAX_REFERENCE_CHARS)?;
    if name.starts_with('-') {
        return Err(Error::invalid(format!("{field} must not start with a dash.")));
    }
    Ok(name.to_owned())
}

/// The address as it is stored. No refusal repeats it, since it may hold a secret.
pub fn git_url(text: &str) -> Result<String> {
    let text = validate::line("git_url", text, MAX_URL_CHARS)?;
    let malformed = || Error::invalid("git_url must look like https://host/path, ssh://host/path or user@host:path.");
    let has_secret = || Error::invalid("git_url must not hold a password or a query. Store a git token in Settings.");
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    if !text.contains("://") {
        // Git reads `name::address` as the name of a program to run.
        let (login, path) = text.split_once(':').ok_or_else(malformed)?;
        let is_plain = login.splitn(2, '@').all(is_word) && !path.is_empty() && !path.starts_with([':', '-']);
        return if is_plain { Ok(text.to_owned()) } else { Err(malformed()) };
    }
    let mut url = Url::parse(text).map_err(|_| malformed())?;
    if url.password().is_some() || url.query().is_some() {
        return Err(has_secret());
    }
    let has_host = url.host_str().is_some_and(|host| is_word(host) || host.starts_with('['));
    match url.scheme() {
        // A token is often pasted in place of the user's name.
        "https" | "http" | "git" if has_host => url.set_username("").map_err(|()| malformed())?,
        "ssh" if has_host && (url.username().is_empty() || is_word(url.username())) => {}
        _ => return Err(malformed()),
    }
    url.set_fragment(None);
    Ok(url.into())
}

/// Scheme, host and port, from any address at that host. HTTPS unless it says otherwise.
pub fn origin(text: &str) -> Result<String> {
    let text = validate::line("origin", text, MAX_URL_CHARS)?;
    let url = Url::parse(&if text.contains("://") { text.to_owned() } else { format!("https://{text}") }).ok();
    // Git would take a star for a wildcard.
    let url = url.filter(|url| matches!(url.scheme(), "https" | "http") && !text.contains('*'));
    let url = url.ok_or_else(|| Error::invalid("origin must look like github.com or https://host:8443."))?;
    Ok(url.origin().ascii_serialization())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_names_a_remote_and_holds_no_secret() {
        for (given, stored) in [
            (" https://example.com/a/b.git\n", "https://example.com/a/b.git"),
            ("https://SECRET@example.com/a#readme", "https://example.com/a"),
            ("ssh://git@example.com:2222/a b", "ssh://git@example.com:2222/a%20b"),
            ("git@example.com:a/b.git", "git@example.com:a/b.git"),
        ] {
            assert_eq!(git_url(given).unwrap(), stored);
        }
        for bad in [
            "",
            "example.com/a",
            "/srv/a.git",
            "file:///srv/a.git",
            "ext::sh -c id",
            "--upload-pack=id:x",
            "ssh://-oProxyCommand=id/a",
            "ssh://-o@example.com/a",
            "example.com:-a",
            "https://a:SECRET@example.com/a",
            "https://example.com/a?token=SECRET",
        ] {
            assert!(!git_url(bad).expect_err(bad).detail.contains("SECRET"));
        }
    }

    #[test]
    fn a_token_is_bound_to_one_origin() {
        assert_eq!(origin("Example.com/a/b.git").unwrap(), "https://example.com");
        assert_eq!(origin("http://example.com:3000/a").unwrap(), "http://example.com:3000");
        for bad in ["*.example.com", "ssh://example.com", "a b"] {
            assert!(origin(bad).is_err(), "{bad}");
        }
    }
}
