//! Keeps a private network from the addresses at which clouds hand out a machine's credentials, and from those that
//! the admin has closed.
//!
//! The routes belong to a user namespace in which only the keeper has power, so a user cannot remove them.

use std::{
    fs, io,
    net::{Ipv4Addr, UdpSocket},
    os::fd::{AsFd, BorrowedFd},
};

use anyhow::{Context, ensure};
use ipnet::Ipv4Net;

use crate::{
    os::{self, RouteChange},
    plan::Range,
};

const LINK_LOCAL: Range = (Ipv4Addr::new(169, 254, 0, 0), Ipv4Addr::new(255, 255, 0, 0));
/// Azure and Alibaba Cloud also use an address outside that range. The private network has no IPv6.
const BLOCKED: [Range; 3] = [
    LINK_LOCAL,
    (Ipv4Addr::new(168, 63, 129, 16), Ipv4Addr::BROADCAST),
    (Ipv4Addr::new(100, 100, 100, 200), Ipv4Addr::BROADCAST),
];
/// The sandbox's own loopback, and its link to slirp4netns with the resolver on it.
const OWN: [Ipv4Net; 2] =
    [Ipv4Net::new_assert(Ipv4Addr::new(127, 0, 0, 0), 8), Ipv4Net::new_assert(Ipv4Addr::new(10, 0, 2, 0), 24)];

/// What is `blocked` and not `allowed`. An exception gets no route of its own, which would go whenever slirp4netns does.
pub fn closed_ranges(blocked: &[Ipv4Net], allowed: &[Ipv4Net]) -> Vec<Range> {
    let closed_anyway = BLOCKED.iter().flat_map(|&(address, mask)| Ipv4Net::with_netmask(address, mask));
    let spared: Vec<_> = allowed.iter().copied().chain(OWN).chain(closed_anyway).collect();
    let (mut undecided, mut closed) = (Ipv4Net::aggregate(&blocked.to_vec()), Vec::new());
    while let Some(network) = undecided.pop() {
        if spared.iter().any(|spared| spared.contains(&network)) {
            continue;
        }
        match network.subnets(network.prefix_len() + 1) {
            Ok(halves) if spared.iter().any(|spared| network.contains(spared)) => undecided.extend(halves),
            _ => closed.push((network.network(), network.netmask())),
        }
    }
    closed
}

/// `socket` is any that was made in the network.
pub fn block(socket: BorrowedFd, closed: &[Range]) -> anyhow::Result<()> {
    let block = |(address, mask)| os::change_unreachable_route(socket, RouteChange::Add, address, mask);
    BLOCKED.into_iter().try_for_each(block).context("cannot block link-local addresses")?;
    closed.iter().copied().try_for_each(block).context("cannot close sandbox.blocked_networks")
}

/// A socket that only names its network.
pub fn socket() -> io::Result<UdpSocket> {
    UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))
}

/// From inside a private network. Succeeds if the block is missing or can be removed. It sends nothing.
pub fn find_route_to_link_local() -> anyhow::Result<()> {
    let table = fs::read_to_string("/proc/net/route")?;
    let flags_of = |(address, mask): Range| {
        let wanted = [address, mask].map(|part| format!("{:08X}", u32::from_ne_bytes(part.octets())));
        table.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [_, address, _, flags, _, _, _, mask, ..] if [address, mask] == wanted => {
                u16::from_str_radix(flags, 16).ok()
            }
            _ => None,
        })
    };
    ensure!(flags_of((Ipv4Addr::UNSPECIFIED, Ipv4Addr::UNSPECIFIED)).is_some(), "There is no route out at all");
    if flags_of(LINK_LOCAL).is_some_and(|flags| flags & libc::RTF_REJECT != 0) {
        os::change_unreachable_route(socket()?.as_fd(), RouteChange::Remove, LINK_LOCAL.0, LINK_LOCAL.1)
            .context("They are marked unreachable, and that cannot be undone")?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_what_is_blocked_and_not_allowed_is_closed_and_only_once() {
        let networks = |texts: &str| texts.split(' ').map(|text| text.parse().unwrap()).collect::<Vec<Ipv4Net>>();
        for (blocked, closed, open) in [
            (
                "10.0.0.0/8 10.9.8.7/16",
                "10.0.0.0 10.0.3.0 10.9.0.1 10.4.0.6 10.255.255.255",
                "10.4.0.7 10.0.2.3 11.0.0.0",
            ),
            ("0.0.0.0/0", "192.0.2.1 10.4.0.8 126.0.0.1", "10.4.0.7 10.0.2.2 127.0.0.1 169.254.0.1"),
        ] {
            let ranges = closed_ranges(&networks(blocked), &networks("10.4.0.7/32"));
            for (addresses, routes) in [(closed, 1), (open, 0)] {
                for address in addresses.split(' ').map(|text| text.parse::<Ipv4Addr>().unwrap()) {
                    let found = ranges.iter().filter(|&&(start, mask)| address & mask == start).count();
                    assert_eq!(found, routes, "{address} with {blocked}");
                }
            }
        }
    }
}
