//! One attempt at one delivery: whether it is still wanted, what to send, and what the answer means.

use std::time::Duration;

use agentwire_protocol::api::WebhookEvent;
use url::Url;

use super::{
    note::Note,
    ntfy,
    outbound::Letter,
    push,
    target::{Proof, Target},
    webhook,
};
use crate::{
    app::App,
    error::{Error, Result},
    store::{
        deliveries::{self, Claimed, Outcome},
        news, notifications,
    },
};

/// The wait after each failure: some 21 hours in all, so that a webhook's receiver can be away for a night.
const RETRY_SECONDS: [u64; 9] = [1, 5, 30, 120, 600, 1800, 7200, 21_600, 43_200];
/// News for a person is stale within the hour.
const RETRIES_FOR_A_PERSON: usize = 6;
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3600);
/// A notification shows a few lines of it at most.
const MAX_DETAILS_BYTES: i32 = 1 << 20;

/// What to send, or why nothing is sent now.
type Prepared<T> = Result<Result<T, Outcome>>;

pub async fn attempt(app: &App, delivery: &Claimed) -> Result<Outcome> {
    if delivery.is_silenced && !delivery.by_hand {
        return Ok(Outcome::Skipped("The destination was paused, or its user signed out or disabled."));
    }
    let Some(target) = Target::unseal(&app.keys, delivery.user_id, &delivery.sealed_target) else {
        return Ok(failed(delivery, None, "It was stored under another server key. Add it again.".into(), None));
    };
    let letter = match letter(app, delivery, &target).await? {
        Ok(letter) => letter,
        Err(outcome) => return Ok(outcome),
    };
    let answer = match app.couriers.outbound.post(letter).await {
        Ok(answer) => answer,
        Err(cause) => return Ok(failed(delivery, None, cause, Some(Duration::ZERO))),
    };
    let status = answer.status;
    let said = if (300..400).contains(&status) { "Redirects are not followed." } else { &answer.excerpt };
    let detail = format!("It answered {status}. {said}").trim_end().to_owned();
    Ok(match (status, &target.proof) {
        (200..300, _) => Outcome::Delivered(status),
        (404 | 410, Proof::Push(_)) => Outcome::SubscriptionEnded,
        (410, Proof::Webhook(_)) => Outcome::Failed { status: Some(status), detail, retry_in: None, pause: true },
        // A webhook's receiver may be in the middle of a deployment, whatever it says.
        (408 | 429 | 500.., _) | (_, Proof::Webhook(_)) => {
            failed(delivery, Some(status), detail, Some(answer.retry_after.unwrap_or_default()))
        }
        _ => failed(delivery, Some(status), detail, None),
    })
}

/// `least_wait` is absent if trying again cannot help.
pub fn failed(delivery: &Claimed, status: Option<u16>, detail: String, least_wait: Option<Duration>) -> Outcome {
    let least_wait = least_wait.filter(|_| !delivery.by_hand);
    let retry_in = least_wait.and_then(|least| retry_in(delivery.attempts, delivery.is_webhook, least));
    let gave_up = least_wait.is_some() && retry_in.is_none();
    Outcome::Failed { status, detail, retry_in, pause: gave_up && delivery.is_webhook && !delivery.others_got_through }
}

fn retry_in(earlier_attempts: i32, is_webhook: bool, least: Duration) -> Option<Duration> {
    let waits = if is_webhook { &RETRY_SECONDS[..] } else { &RETRY_SECONDS[..RETRIES_FOR_A_PERSON] };
    let wait = Duration::from_secs(*waits.get(usize::try_from(earlier_attempts).ok()?)?);
    Some(wait.max(least.min(MAX_RETRY_AFTER)))
}

async fn letter(app: &App, delivery: &Claimed, target: &Target) -> Prepared<Letter> {
    let url = Url::parse(&target.url).map_err(Error::internal)?;
    Ok(match &target.proof {
        Proof::Ntfy { token } => {
            note(app, delivery).await?.map(|note| ntfy::letter(url, token.as_deref(), &app.url, &note))
        }
        Proof::Push(keys) => match note(app, delivery).await? {
            Ok(note) => Ok(app.couriers.vapid.letter(url, keys, &contact(app).await?, &note)?),
            Err(outcome) => Err(outcome),
        },
        Proof::Webhook(secrets) => match webhook_body(app, delivery).await? {
            Some(body) => Ok(webhook::letter(url, secrets, delivery.id, &body)?),
            None => Err(Outcome::Skipped("Its subject was deleted, or is no longer shared with you.")),
        },
    })
}

async fn webhook_body(app: &App, delivery: &Claimed) -> Result<Option<String>> {
    if delivery.body.is_some() {
        return Ok(delivery.body.clone());
    }
    let Some(body) = webhook::body(app, delivery).await? else { return Ok(None) };
    deliveries::keep_body(app.db(), delivery, &body).await?;
    Ok(Some(body))
}

/// Written from how things stand now, so that nobody is called to what has been dealt with.
async fn note(app: &App, delivery: &Claimed) -> Prepared<Note> {
    let (db, recipient, id) = (app.db(), delivery.recipient(), delivery.subject_id.unwrap_or_default());
    let (note, instance) = match delivery.topic.parse() {
        Ok(WebhookEvent::PermissionRequested) => {
            let request = news::request(db, recipient, id, MAX_DETAILS_BYTES).await?.filter(|it| it.is_pending);
            (request.as_ref().map(Note::of_request), request.and_then(|request| request.instance_id))
        }
        Ok(_) if deliveries::is_superseded(db, delivery).await? => (None, None),
        Ok(_) => (news::instance(db, recipient, id).await?.as_ref().and_then(Note::of_instance), Some(id)),
        Err(_) => {
            let message = serde_json::from_value(delivery.facts.clone()).map_err(Error::internal)?;
            (Some(Note::of_message(message)), None)
        }
    };
    let Some(note) = note else { return Ok(Err(Outcome::Skipped("It no longer needs anyone."))) };
    let preferences = notifications::preferences(db, &recipient).await?;
    if note.occasion.is_some_and(|occasion| !preferences.occasions.contains(&occasion)) {
        return Ok(Err(Outcome::Skipped("Its kind is switched off.")));
    }
    if let Some(instance) = instance
        && notifications::is_looking(db, recipient, instance).await?
    {
        // They may walk away without answering.
        return Ok(Err(if note.is_urgent() { Outcome::Held } else { Outcome::Skipped("It was on the screen.") }));
    }
    Ok(Ok(if preferences.show_details || delivery.by_hand { note } else { note.without_details() }))
}

async fn contact(app: &App) -> Result<String> {
    let settings = &app.settings;
    match settings.notifications.contact.clone().or_else(|| push::public_contact(settings.public_url.as_ref())) {
        Some(contact) => Ok(contact),
        None => Ok(format!("mailto:{}", notifications::first_admins_email(app.db()).await?)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retries_end_and_a_receiver_can_slow_them_only_so_far() {
        let total = |is_webhook| (0..).map_while(|n| retry_in(n, is_webhook, Duration::ZERO)).sum::<Duration>();
        assert_eq!(total(true).as_secs() / 3600, 20);
        assert_eq!(total(false).as_secs() / 60, 42);
        assert_eq!(retry_in(0, true, Duration::from_secs(90)), Some(Duration::from_secs(90)));
        assert_eq!(retry_in(0, true, Duration::MAX), Some(MAX_RETRY_AFTER));
    }
}
