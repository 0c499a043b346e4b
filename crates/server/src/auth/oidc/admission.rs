//! What the provider's claims about a person entitle them to. No I/O.

use serde_json::{Map, Value};

use super::refused;
use crate::{
    error::Result,
    settings::Oidc,
    validate::{self, MAX_NAME_CHARS},
};

/// OpenID Connect's own limit.
const MAX_SUBJECT_BYTES: usize = 255;
pub const GOOGLE: &str = "https://accounts.google.com";
/// Microsoft Entra's word for "the owner of the address's domain is verified". It sends no `email_verified`.
const ENTRA_VERIFIED: &str = "xms_edov";

pub type Claims = Map<String, Value>;

/// Someone whom the provider vouches for, and whom the server's lists do not exclude.
pub struct Visitor {
    pub issuer: String,
    pub subject: String,
    pub email: Option<String>,
    pub email_verified: bool,
    pub name: Option<String>,
    /// Whether they get an account if they have none.
    pub may_join: bool,
    /// Whether they are in the admin group, if there is one.
    pub admin: Option<bool>,
}

/// Some providers keep the ID token small, and tell the rest when asked.
pub fn lacks_claims(oidc: &Oidc, claims: &Claims) -> bool {
    let needs_groups = oidc.admin_group.is_some() || !oidc.allowed_groups.is_empty();
    !claims.contains_key("email")
        || !claims.contains_key("email_verified") && !claims.contains_key(ENTRA_VERIFIED)
        || needs_groups && groups(oidc, claims).is_empty()
}

/// Adds what the ID token left out.
pub fn complete(claims: &mut Claims, mut user_info: Claims) -> Result<()> {
    if user_info.get("sub") != claims.get("sub") {
        return Err(refused("The provider described someone other than who signed in."));
    }
    // "Verified" speaks only for the address that it came with.
    let says_verified = |name: &str| name == "email_verified" || name == ENTRA_VERIFIED;
    if !claims.contains_key("email") {
        claims.retain(|name, _| !says_verified(name));
    } else if claims.get("email") != user_info.get("email") {
        user_info.retain(|name, _| !says_verified(name));
    }
    for (name, value) in user_info {
        claims.entry(name).or_insert(value);
    }
    Ok(())
}

pub fn admit(oidc: &Oidc, claims: &Claims) -> Result<Visitor> {
    let text = |name: &str| claims.get(name).and_then(Value::as_str);
    let subject = text("sub").filter(|sub| !sub.is_empty() && validate::text("sub", sub, MAX_SUBJECT_BYTES).is_ok());
    let subject = subject.ok_or_else(|| refused("The provider gave no usable subject."))?;
    // Lower-casing folds some other letters into ASCII ones, such as the Kelvin sign into k.
    let email = text("email").filter(|email| email.chars().all(|c| c.is_ascii() || !c.is_uppercase()));
    let email = email.and_then(|email| validate::email(email).ok());
    let email_verified = vouches_for_email(oidc, claims);

    let groups = groups(oidc, claims);
    let admin = oidc.admin_group.as_deref().map(|group| groups.contains(&group));
    let domain = email.as_deref().and_then(|email| email.rsplit_once('@')).map(|(_, domain)| domain);
    let in_domain = oidc.allowed_domains.iter().any(|allowed| domain == Some(allowed));
    let in_group = oidc.allowed_groups.iter().any(|allowed| groups.contains(&allowed.as_str()));
    let may_join = in_domain && email_verified || in_group || admin == Some(true);
    let has_lists = !oidc.allowed_domains.is_empty() || !oidc.allowed_groups.is_empty();
    if has_lists && !may_join {
        let who = email.as_deref().unwrap_or("This identity");
        return Err(refused(match in_domain {
            true => format!("The provider has not verified {who}. Verify it there, then try again."),
            false => format!("{who} is in no domain or group that may use this server. Ask an admin."),
        }));
    }
    let mut names = ["name", "preferred_username"].into_iter().filter_map(text);
    let name = names.find_map(|name| validate::line("name", name, MAX_NAME_CHARS).ok()).map(str::to_owned);
    Ok(Visitor {
        issuer: oidc.issuer.clone(),
        subject: subject.to_owned(),
        email,
        email_verified,
        name,
        may_join,
        admin,
    })
}

fn vouches_for_email(oidc: &Oidc, claims: &Claims) -> bool {
    let verified = claims.get("email_verified").or(claims.get(ENTRA_VERIFIED));
    // Anyone who once had an address can keep a private Google account under it, and that stays "verified". Only
    // Gmail's accounts and an organisation's, which have `hd`, end with their address.
    let is_gmail = claims.get("email").and_then(Value::as_str).is_some_and(|email| email.ends_with("@gmail.com"));
    let is_in_charge = oidc.issuer != GOOGLE || is_gmail || claims.contains_key("hd");
    is_in_charge && verified.is_some_and(|verified| verified == true || verified == "true")
}

/// The claim may be nested, as in `realm_access.roles`, or have dots in its own name.
fn groups<'a>(oidc: &Oidc, claims: &'a Claims) -> Vec<&'a str> {
    let nested = || {
        let mut path = oidc.groups_claim.split('.');
        let outer = claims.get(path.next()?)?;
        path.try_fold(outer, |value, key| value.get(key))
    };
    match claims.get(&oidc.groups_claim).or_else(nested) {
        Some(Value::Array(groups)) => groups.iter().filter_map(Value::as_str).collect(),
        Some(Value::String(group)) => vec![group],
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn claims(mut value: Value) -> Claims {
        value["sub"] = "1".into();
        serde_json::from_value(value).unwrap()
    }

    #[test]
    fn a_verified_domain_or_a_group_admits_and_nothing_like_them() {
        let oidc = Oidc {
            allowed_domains: vec!["work.example".into()],
            allowed_groups: vec!["dev".into()],
            admin_group: Some("ops".into()),
            groups_claim: "realm.roles".into(),
            ..Oidc::default()
        };
        let verified = |email: &str| json!({"email": email, "email_verified": true});
        for (given, admin) in [
            (verified("A@Work.Example"), Some(false)),
            (json!({"email": "a@work.example", "email_verified": "true"}), Some(false)),
            (json!({"realm": {"roles": [1, "dev"]}}), Some(false)),
            (json!({"realm.roles": "ops"}), Some(true)),
            (json!({"email": "a@work.example"}), None),
            (json!({"email": "a@work.example", "email_verified": "false"}), None),
            (verified("a@sub.work.example"), None),
            (verified("a@homework.example"), None),
            (verified("a@work.example@home.example"), None),
            (verified("a@wor\u{212A}.example"), None),
            (json!({"realm": {"roles": ["devs", "OPS"]}, "groups": ["ops"]}), None),
        ] {
            let found = admit(&oidc, &claims(given.clone())).ok().map(|visitor| (visitor.may_join, visitor.admin));
            assert_eq!(found, admin.map(|admin| (true, Some(admin))), "{given}");
        }
    }

    #[test]
    fn google_and_entra_vouch_for_an_address_in_their_own_ways() {
        let entra = "https://login.microsoftonline.com/tenant/v2.0";
        for (issuer, given, expected) in [
            (GOOGLE, json!({"email": "a@work.example", "email_verified": true, "hd": "work.example"}), true),
            (GOOGLE, json!({"email": "a@gmail.com", "email_verified": true}), true),
            (GOOGLE, json!({"email": "a@work.example", "email_verified": true}), false),
            (entra, json!({"email": "a@work.example", "xms_edov": true}), true),
            (entra, json!({"email": "a@work.example", "xms_edov": false}), false),
            (entra, json!({"email": "a@work.example", "xms_edov": true, "email_verified": false}), false),
        ] {
            let oidc = Oidc { issuer: issuer.into(), ..Oidc::default() };
            assert_eq!(admit(&oidc, &claims(given.clone())).unwrap().email_verified, expected, "{given}");
        }
    }

    #[test]
    fn without_lists_nobody_gets_a_new_account() {
        let visitor =
            admit(&Oidc::default(), &claims(json!({"email": "a@b.example", "email_verified": true}))).unwrap();
        assert_eq!((visitor.may_join, visitor.admin), (false, None));
    }

    #[test]
    fn user_info_verifies_only_its_own_address_and_subject() {
        let verified = |in_token: Value, info: Value| {
            let mut all = claims(in_token);
            complete(&mut all, claims(info)).unwrap();
            admit(&Oidc::default(), &all).unwrap().email_verified
        };
        let info = json!({"email": "a@b.example", "email_verified": true});
        assert!(verified(json!({}), info.clone()));
        assert!(verified(json!({"email": "a@b.example"}), info.clone()));
        assert!(!verified(json!({"email": "other@b.example"}), info));
        assert!(!verified(json!({"email_verified": true}), json!({"email": "a@b.example"})));
        assert!(!verified(json!({"xms_edov": true}), json!({"email": "a@b.example"})));
        assert!(complete(&mut claims(json!({})), serde_json::from_value(json!({"sub": "2"})).unwrap()).is_err());
    }
}
