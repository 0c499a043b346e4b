//! The settings, read exactly as `serve` reads them.

use std::{
    fmt, fs, mem,
    sync::{Arc, Mutex},
};

use agentwire_server::settings::Settings;
use tracing::{Event, Subscriber, field::Field};
use tracing_subscriber::{
    Layer,
    filter::LevelFilter,
    layer::{Context, SubscriberExt},
};

use super::{Location, Report};
use crate::config::Config;

const CHECK: &str = "config";

pub fn check(location: Location, report: &mut Report) -> Option<(Config, Settings)> {
    let warnings = Warnings::default();
    let listener = tracing_subscriber::registry().with(warnings.clone().with_filter(LevelFilter::WARN));
    let read = tracing::subscriber::with_default(listener, || {
        let config = location.load()?;
        config.sandbox_settings()?;
        config.kubernetes()?;
        config.server_settings(None).map(|settings| (config, settings))
    });
    match &read {
        Ok((config, _)) => migration(config, report),
        Err(error) => report.fail(CHECK, format!("{error:#}. Correct that; the other checks wait for it")),
    }
    mem::take(&mut *warnings.0.lock().expect("no holder panics")).into_iter().for_each(|text| report.warn(CHECK, text));
    read.ok()
}

fn migration(config: &Config, report: &mut Report) {
    let Some(file) = &config.file else {
        return report.ok(CHECK, "there is no config.yaml, so the defaults hold; `agentwire init` writes one");
    };
    let name = file.display().to_string();
    match agentwire_recipe::migrate(&name, &fs::read_to_string(file).unwrap_or_default()) {
        Ok(None) => report.ok(CHECK, name),
        Ok(Some(_)) => report.warn(CHECK, format!("{name} has only agent.command; run `agentwire migrate-config`")),
        Err(fault) => report.warn(CHECK, fault.0),
    }
}

/// Takes what a start would log.
#[derive(Clone, Default)]
struct Warnings(Arc<Mutex<Vec<String>>>);

impl<S: Subscriber> Layer<S> for Warnings {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut all = self.0.lock().expect("no holder panics");
        event.record(&mut |_: &Field, message: &dyn fmt::Debug| all.push(format!("{message:?}")));
    }
}
