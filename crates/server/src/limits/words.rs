//! What people, and a capped agent's model, are told about limits.

use agentwire_protocol::api::{Cap, Limits};

pub const UNPRICED: &str = "A spend cap applies, but it does not count a model that this agent has used, which has no \
    price. An admin enters prices on the Usage page.";
pub const UNPRICED_FOR_ADMINS: &str = "An agent uses a model that has no price, so spend caps do not count it.";

pub fn reached(cap: Cap, limits: &Limits) -> String {
    let dollars = |usd: Option<f64>| usd.map(|usd| format!(" of ${usd:.2}"));
    let time = |seconds: Option<u32>| seconds.map(|seconds| format!(" of {}", duration(seconds)));
    let amount = match cap {
        Cap::InstanceWork => time(limits.instance_work_seconds),
        Cap::InstanceSpend => dollars(limits.instance_spend_usd),
        Cap::MonthlyWork => time(limits.monthly_work_seconds),
        Cap::MonthlySpend => dollars(limits.monthly_spend_usd),
    };
    let kind = if matches!(cap, Cap::InstanceWork | Cap::MonthlyWork) { "time" } else { "spend" };
    let cap_of = format!("{kind} cap{}", amount.unwrap_or_default());
    match cap {
        Cap::InstanceWork | Cap::InstanceSpend => {
            format!("This instance has reached its {cap_of}. It can go on once an admin raises the cap.")
        }
        Cap::MonthlyWork | Cap::MonthlySpend => {
            format!("The monthly {cap_of} is reached. Agents can go on next month, or once an admin raises the cap.")
        }
    }
}

pub fn idle(seconds: u32) -> String {
    format!("Stopped after {} without work or typing. Restart it to go on.", duration(seconds))
}

pub fn disk(size_mb: i32, limit_mb: i32) -> String {
    format!(
        "The home directory holds {size_mb} MB, over the warning level of {limit_mb} MB. Remove old worktrees or files."
    )
}

/// In the largest unit that is exact.
fn duration(seconds: u32) -> String {
    let (count, unit) = match seconds {
        _ if seconds.is_multiple_of(3600) => (seconds / 3600, "hour"),
        _ if seconds.is_multiple_of(60) => (seconds / 60, "minute"),
        _ => (seconds, "second"),
    };
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cap_is_named_with_its_amount_where_that_is_known() {
        let limits = Limits { instance_work_seconds: Some(5400), monthly_spend_usd: Some(20.0), ..Limits::default() };
        assert!(reached(Cap::InstanceWork, &limits).contains("its time cap of 90 minutes."));
        assert!(reached(Cap::MonthlySpend, &limits).contains("monthly spend cap of $20.00 is"));
        assert!(reached(Cap::InstanceSpend, &limits).contains("its spend cap."));
        assert_eq!([1, 3600, 7200].map(duration), ["1 second", "1 hour", "2 hours"]);
    }
}
