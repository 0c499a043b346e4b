//! Rate limits on guessing. No limit is on an email alone: a stranger could then lock its owner out.

use std::{
    net::{IpAddr, Ipv6Addr},
    num::NonZeroU32,
};

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter, clock::Clock};

use crate::{
    error::{Code, Error, Extra, Result},
    keys::hash_secret,
};

/// Enough for typing mistakes.
const TRIES_A_MINUTE_FOR_AN_ACCOUNT: NonZeroU32 = NonZeroU32::new(10).unwrap();
/// Enough for an office behind one address.
const TRIES_A_MINUTE_FOR_AN_ADDRESS: NonZeroU32 = NonZeroU32::new(60).unwrap();
/// Past this many keys, those that have recovered are dropped.
const KEYS_BEFORE_SWEEP: usize = 10_000;

/// Sandboxes call through a relay, and have no address.
type Source = Option<IpAddr>;

pub struct SignInLimits {
    addresses: DefaultKeyedRateLimiter<Source>,
    accounts: DefaultKeyedRateLimiter<(Source, Vec<u8>)>,
}

impl Default for SignInLimits {
    fn default() -> Self {
        Self {
            addresses: RateLimiter::keyed(Quota::per_minute(TRIES_A_MINUTE_FOR_AN_ADDRESS)),
            accounts: RateLimiter::keyed(Quota::per_minute(TRIES_A_MINUTE_FOR_AN_ACCOUNT)),
        }
    }
}

impl SignInLimits {
    pub fn try_link(&self, address: Source) -> Result<()> {
        spend(&self.addresses, &address.map(subscriber))
    }

    pub fn try_password(&self, address: Source, email: &str) -> Result<()> {
        self.try_link(address)?;
        spend(&self.accounts, &(address.map(subscriber), hash_secret(email)))
    }
}

fn spend<K: Clone + Eq + std::hash::Hash>(limiter: &DefaultKeyedRateLimiter<K>, key: &K) -> Result<()> {
    if limiter.len() > KEYS_BEFORE_SWEEP {
        limiter.retain_recent();
    }
    limiter.check_key(key).map_err(|refusal| {
        let seconds = refusal.wait_time_from(limiter.clock().now()).as_secs() + 1;
        Error::new(Code::RateLimited, format!("Too many attempts. Try again in {seconds} s."))
            .with(Extra::RetryAfterSeconds(seconds))
    })
}

/// One IPv6 customer has a whole /64.
fn subscriber(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(_) => address,
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
    }
}
