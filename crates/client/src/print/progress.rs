//! A line on standard error that shows what is taking time. Only a terminal gets it.

use std::{
    io::{self, Write},
    pin::pin,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::time::{Instant, interval_at};

use super::{clip, is_capable, visible};

/// Quick work shows nothing.
const DELAY: Duration = Duration::from_millis(250);
const FRAME: Duration = Duration::from_millis(100);
const FRAMES: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const ERASE_LINE: &str = "\r\x1b[K";

#[derive(Clone)]
pub struct Progress(Arc<Mutex<String>>);

impl Progress {
    pub fn new(text: impl Into<String>) -> Self {
        Self(Arc::new(Mutex::new(text.into())))
    }

    pub fn set(&self, text: impl Into<String>) {
        *self.0.lock().expect("no holder panics") = text.into();
    }

    pub async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        if !is_capable(&io::stderr()) {
            return work.await;
        }
        let (started, mut work, mut drawn) = (Instant::now(), pin!(work), 0);
        let mut ticks = interval_at(started + DELAY, FRAME);
        let result = loop {
            tokio::select! {
                result = &mut work => break result,
                _ = ticks.tick() => self.draw(FRAMES[drawn % FRAMES.len()], started.elapsed()),
            }
            drawn += 1;
        };
        if drawn > 0 {
            write!(io::stderr(), "{ERASE_LINE}").ok();
        }
        result
    }

    fn draw(&self, frame: char, elapsed: Duration) {
        let line = format!("{frame} {} ({}s)", visible(&self.0.lock().expect("no holder panics")), elapsed.as_secs());
        let columns = usize::from(console::Term::stderr().size().1).saturating_sub(1);
        io::stderr().write_all(format!("{ERASE_LINE}{}", clip(&line, columns)).as_bytes()).ok();
    }
}
