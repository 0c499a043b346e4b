//! Keeps a private network from the addresses at which clouds hand out a machine's credentials.
//!
//! The routes belong to a user namespace in which only the keeper has power, so a user cannot remove them.

use std::{
    fs, io,
    net::{Ipv4Addr, UdpSocket},
    os::fd::{AsFd, BorrowedFd},
};

use anyhow::{Context, ensure};

use crate::os::{self, RouteChange};

type Range = (Ipv4Addr, Ipv4Addr);

const LINK_LOCAL: Range = (Ipv4Addr::new(169, 254, 0, 0), Ipv4Addr::new(255, 255, 0, 0));
/// Azure and Alibaba Cloud also use an address outside that range. The private network has no IPv6.
const BLOCKED: [Range; 3] = [
    LINK_LOCAL,
    (Ipv4Addr::new(168, 63, 129, 16), Ipv4Addr::BROADCAST),
    (Ipv4Addr::new(100, 100, 100, 200), Ipv4Addr::BROADCAST),
];

/// `socket` is any that was made in the network.
pub fn block_metadata(socket: BorrowedFd) -> anyhow::Result<()> {
    let block = |(address, mask)| os::change_unreachable_route(socket, RouteChange::Add, address, mask);
    BLOCKED.into_iter().try_for_each(block).context("cannot block link-local addresses")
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
