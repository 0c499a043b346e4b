//! Which addresses a user may have the server call. It does no I/O.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    sync::LazyLock,
};

use ipnet::IpNet;
use url::{Host, Url};

use crate::{
    error::{Error, Result},
    validate,
};

/// Push services' addresses take up to some hundred.
pub const MAX_URL_CHARS: usize = 2000;

/// Not the public internet: this host, private and shared ranges, link-local, and those that nobody should answer on.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let networks = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
        192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
        168.63.129.16/32 ::/3 2001::/23 2001:db8::/32 2002::/16 3fff::/20 4000::/2 8000::/1";
    networks.split_whitespace().map(|network| network.parse().expect("the networks are well formed")).collect()
});

/// An IPv6-only network reaches IPv4 addresses under this prefix.
const NAT64: [u16; 6] = [0x64, 0xff9b, 0, 0, 0, 0];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    OwnNetwork,
    PlainHttp,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::OwnNetwork => {
                "The address is in the server's own network. An admin can list it in `notifications.allowed_networks`."
            }
            Self::PlainHttp => "The address must use https, unless it is in `notifications.allowed_networks`.",
        })
    }
}

impl std::error::Error for Refusal {}

/// `own` are the networks of the server's interfaces, which may well be public ones.
pub fn judge(address: IpAddr, encrypted: bool, allowed: &[IpNet], own: &[IpNet]) -> Result<(), Refusal> {
    let address = match address.to_canonical() {
        IpAddr::V6(v6) if v6.segments().starts_with(&NAT64) => last_four_bytes(v6).into(),
        other => other,
    };
    let is_in = |networks: &[IpNet]| networks.iter().any(|network| network.contains(&address));
    match () {
        () if is_in(allowed) => Ok(()),
        () if is_in(&NOT_PUBLIC) || is_in(own) => Err(Refusal::OwnNetwork),
        () if !encrypted => Err(Refusal::PlainHttp),
        () => Ok(()),
    }
}

fn last_four_bytes(address: Ipv6Addr) -> Ipv4Addr {
    Ipv4Addr::from_bits(address.to_bits() as u32)
}

pub fn parse(field: &str, text: &str) -> Result<Url> {
    let url = Url::parse(validate::line(field, text, MAX_URL_CHARS)?).ok();
    match url.filter(|url| matches!(url.scheme(), "https" | "http")) {
        None => Err(Error::invalid(format!("{field} must be an address like https://example.com/path."))),
        Some(url) if !url.username().is_empty() || url.password().is_some() => {
            Err(Error::invalid(format!("{field} must not hold a user name or password.")))
        }
        Some(url) => Ok(url),
    }
}

/// The host, if it is an address and not a name. The parser has brought every spelling of one to this form.
pub fn literal(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
        Host::Domain(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(url: &str, allowed: &[&str], own: &[&str]) -> Result<(), Refusal> {
        let networks = |texts: &[&str]| texts.iter().map(|text| text.parse().unwrap()).collect::<Vec<IpNet>>();
        let url = parse("url", url).unwrap();
        judge(literal(&url).unwrap(), url.scheme() == "https", &networks(allowed), &networks(own))
    }

    #[test]
    fn no_spelling_of_an_inner_address_passes() {
        let hosts = "127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 0 10.1.2.3 172.31.255.255 192.168.0.1 169.254.0.9 \
            100.100.1.1 224.0.0.1 255.255.255.255 [::] [::1] [::ffff:10.0.0.1] [::10.0.0.1] [64:ff9b::10.0.0.1] \
            [64:ff9b:1::1] [2002:a00:1::] [2001::1] [fd00::1] [fe80::1] [fec0::1] [ff02::1]";
        for host in hosts.split_whitespace() {
            assert_eq!(verdict(&format!("https://{host}/"), &[], &[]), Err(Refusal::OwnNetwork), "{host}");
        }
    }

    #[test]
    fn a_public_address_needs_https_and_must_not_be_the_servers_neighbour() {
        for host in ["172.32.0.1", "[2a00::1]", "[64:ff9b::172.32.0.1]"] {
            assert_eq!(verdict(&format!("https://{host}/"), &[], &[]), Ok(()));
            assert_eq!(verdict(&format!("http://{host}/"), &[], &[]), Err(Refusal::PlainHttp));
            let own = ["172.32.0.9/24", "2a00::9/64"];
            assert_eq!(verdict(&format!("https://{host}/"), &[], &own), Err(Refusal::OwnNetwork));
        }
    }

    #[test]
    fn the_admin_opens_exactly_what_is_listed() {
        assert_eq!(verdict("http://10.0.0.5/", &["10.0.0.5/32"], &["10.0.0.1/24"]), Ok(()));
        assert_eq!(verdict("https://10.0.0.6/", &["10.0.0.5/32"], &[]), Err(Refusal::OwnNetwork));
    }

    #[test]
    fn only_plain_web_addresses_are_taken() {
        for bad in ["", "example.com", "file:///etc/hosts", "ftp://example.com", "https://a:b@example.com", "https://"]
        {
            assert!(parse("url", bad).is_err(), "{bad}");
        }
    }
}
