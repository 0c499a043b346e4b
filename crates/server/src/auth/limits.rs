//! Rate limits on guessing. No limit is on an email alone: a stranger could then lock its owner out.

use std::{
    net::{IpAddr, Ipv6Addr},
    num::NonZeroU32,
};

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter, clock::Clock};
use sqlx::PgPool;

use crate::{
    error::{Code, Error, Extra, Result},
    keys::hash_secret,
    store::allowances,
};

/// Enough for typing mistakes.
const TRIES_A_MINUTE_FOR_AN_ACCOUNT: NonZeroU32 = NonZeroU32::new(10).unwrap();
/// Enough for an office behind one address.
const TRIES_A_MINUTE_FOR_AN_ADDRESS: NonZeroU32 = NonZeroU32::new(60).unwrap();
/// Past this many keys, those that have recovered are dropped.
const KEYS_BEFORE_SWEEP: usize = 10_000;

/// Sandboxes call through a relay, and have no address.
type Source = Option<IpAddr>;

/// Postgres counts for all replicas. These count for this one, and keep a flood away from the database.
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
    pub async fn try_link(&self, db: &PgPool, address: Source) -> Result<()> {
        let source = address.map(subscriber);
        spend(&self.addresses, &source)?;
        spend_shared(db, format!("{source:?}"), TRIES_A_MINUTE_FOR_AN_ADDRESS).await
    }

    pub async fn try_password(&self, db: &PgPool, address: Source, email: &str) -> Result<()> {
        self.try_link(db, address).await?;
        let source = address.map(subscriber);
        spend(&self.accounts, &(source, hash_secret(email)))?;
        spend_shared(db, format!("{source:?} {email}"), TRIES_A_MINUTE_FOR_AN_ACCOUNT).await
    }
}

async fn spend_shared(db: &PgPool, key: String, tries_a_minute: NonZeroU32) -> Result<()> {
    let step_seconds = 60.0 / f64::from(tries_a_minute.get());
    let is_allowed = allowances::spend(db, &hash_secret(&key), step_seconds).await?;
    if is_allowed { Ok(()) } else { Err(too_many(step_seconds.ceil() as u64)) }
}

fn too_many(seconds: u64) -> Error {
    Error::new(Code::RateLimited, format!("Too many attempts. Try again in {seconds} s."))
        .with(Extra::RetryAfterSeconds(seconds))
}

fn spend<K: Clone + Eq + std::hash::Hash>(limiter: &DefaultKeyedRateLimiter<K>, key: &K) -> Result<()> {
    if limiter.len() > KEYS_BEFORE_SWEEP {
        limiter.retain_recent();
    }
    limiter.check_key(key).map_err(|refusal| too_many(refusal.wait_time_from(limiter.clock().now()).as_secs() + 1))
}

/// One IPv6 customer has a whole /64.
pub fn subscriber(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(_) => address,
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
    }
}
