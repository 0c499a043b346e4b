//! What outlasts the runner: each instance's latest report and last screen.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use agentwire_protocol::{
    api::{Outcome, State, Status, Turn},
    runner::Report,
};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::files::{self, if_present, off_thread};

/// A report that the next runner must send.
const REPORT: &str = "report";
/// A final report that the server has recorded.
const RECORDED: &str = "recorded";
const SCREEN: &str = "screen";
/// The server may have seen revisions that were never saved, and a recovered report must outrank them all.
const RECOVERY_REVISION_STEP: i64 = 1 << 32;

#[derive(Serialize, Deserialize)]
struct Saved {
    report: Report,
    /// Turns up to this one belong to earlier runs, and have ended.
    turns_before: i32,
}

pub struct Store {
    directory: PathBuf,
}

impl Store {
    pub fn open(state_dir: &Path) -> io::Result<Self> {
        let directory = state_dir.join("instances");
        fs::create_dir_all(&directory)?;
        Ok(Self { directory })
    }

    /// The reports that an earlier runner left unrecorded. Whatever ran then has ended with that runner.
    pub fn recover(&self) -> io::Result<Vec<Report>> {
        let mut reports = Vec::new();
        for entry in fs::read_dir(&self.directory)?.collect::<io::Result<Vec<_>>>()? {
            let path = entry.path();
            match path.extension().and_then(|extension| extension.to_str()) {
                Some(REPORT) => match recover_report(&path) {
                    Ok(report) => reports.push(report),
                    Err(error) => tracing::warn!(%error, path = %path.display(), "cannot recover a report"),
                },
                Some(_) => {}
                // A write that was cut short.
                None => fs::remove_file(&path)?,
            }
        }
        Ok(reports)
    }

    pub async fn save_report(&self, report: Report, turns_before: i32) {
        let path = self.path(report.instance, REPORT);
        log_failure(off_thread(move || write_report(&path, report, turns_before)).await);
    }

    pub async fn save_screen(&self, instance: Uuid, screen: Vec<u8>) {
        let path = self.path(instance, SCREEN);
        log_failure(off_thread(move || files::replace(&path, &screen)).await);
    }

    /// Spares the next runner this final report. Synchronous, so that a new run's report cannot come in between.
    pub fn mark_recorded(&self, instance: Uuid) {
        log_failure(fs::rename(self.path(instance, REPORT), self.path(instance, RECORDED)));
    }

    pub async fn report(&self, instance: Uuid) -> io::Result<Option<Report>> {
        for kind in [REPORT, RECORDED] {
            if let Some(json) = if_present(tokio::fs::read(self.path(instance, kind)).await)? {
                return Ok(Some(serde_json::from_slice::<Saved>(&json)?.report));
            }
        }
        Ok(None)
    }

    pub async fn screen(&self, instance: Uuid) -> io::Result<Option<Vec<u8>>> {
        if_present(tokio::fs::read(self.path(instance, SCREEN)).await)
    }

    pub async fn forget(&self, instance: Uuid) -> io::Result<()> {
        for kind in [REPORT, RECORDED, SCREEN] {
            if_present(tokio::fs::remove_file(self.path(instance, kind)).await)?;
        }
        Ok(())
    }

    fn path(&self, instance: Uuid, kind: &str) -> PathBuf {
        self.directory.join(format!("{instance}.{kind}"))
    }
}

fn write_report(path: &Path, report: Report, turns_before: i32) -> io::Result<()> {
    files::replace(path, &serde_json::to_vec(&Saved { report, turns_before })?)
}

fn recover_report(path: &Path) -> io::Result<Report> {
    let Saved { mut report, turns_before } = serde_json::from_slice(&fs::read(path)?)?;
    if report.status.is_live() {
        report.revision += RECOVERY_REVISION_STEP;
        report.status = Status::Stopped;
        report.status_message = Some("It ended when its runner or the host went down. Restart it to go on.".into());
        if report.last_turn.as_ref().map_or(turns_before, |turn| turn.n) < report.latest_turn {
            report.last_turn = Some(Turn { n: report.latest_turn, outcome: Outcome::Interrupted, message: None });
        }
        report.glance.dialog = None;
        (report.state, report.state_since) = (State::Unknown, chrono::Utc::now());
        log_failure(write_report(path, report.clone(), turns_before));
    }
    Ok(report)
}

/// A full disk costs the saved copy, never the running instance.
fn log_failure(result: io::Result<()>) {
    if let Err(error) = result {
        tracing::warn!(%error, "cannot save an instance's state");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::instance::first_report;

    #[tokio::test]
    async fn the_next_runner_reports_a_live_instance_as_stopped_until_that_is_recorded() {
        let state_dir = tempfile::tempdir().unwrap();
        let store = Store::open(state_dir.path()).unwrap();
        let id = Uuid::now_v7();
        store.save_report(Report { revision: 7, latest_turn: 1, ..first_report(id, 1) }, 0).await;
        store.save_screen(id, b"screen".into()).await;
        fs::write(store.path(Uuid::now_v7(), REPORT), "{damaged").unwrap();

        let [report] = &store.recover().unwrap()[..] else { panic!("expected one report") };
        assert_eq!((report.status, report.revision), (Status::Stopped, 7 + RECOVERY_REVISION_STEP));
        assert_eq!(report.last_turn.as_ref().map(|turn| turn.outcome), Some(Outcome::Interrupted));
        assert_eq!(store.recover().unwrap(), std::slice::from_ref(report));

        store.mark_recorded(id);
        assert_eq!(store.recover().unwrap(), []);
        assert_eq!(store.report(id).await.unwrap().as_ref(), Some(report));
        assert_eq!(store.screen(id).await.unwrap().unwrap(), b"screen");

        store.forget(id).await.unwrap();
        assert_eq!((store.report(id).await.unwrap(), store.screen(id).await.unwrap()), (None, None));
    }
}
