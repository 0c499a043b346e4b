//! Keeps one user's flood from the others. Nothing is counted by the second: a user may have all that is spare.
//!
//! Calls queue behind their own user's, so the database's pool always has room. Work that computes for long is moved
//! off the threads that carry terminals. What stays open is counted. Each replica keeps its own count.

pub mod connections;

use std::{
    cell::RefCell,
    collections::HashMap,
    future::poll_fn,
    hash::{BuildHasher, RandomState},
    net::IpAddr,
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard},
    task::{Context, Poll},
    time::{Duration, Instant},
};

use rustix::time::{ClockId, clock_gettime};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit},
    task::{block_in_place, yield_now},
    time::{Sleep, sleep, timeout},
};
use uuid::Uuid;

use crate::error::{Code, Error, Extra, Result};

/// Half of the database's pool.
const MAX_RUNNING_CALLS: usize = 8;
/// Running, queued or waiting. Twice the requests that can be pending.
const MAX_OPEN_CALLS: usize = 2048;
/// Terminals and forwarded connections. Twice the instances that a runner holds.
const MAX_SOCKETS: usize = 2048;
/// One for each tab and each attached command line. Each reads every change from the database.
const MAX_EVENT_STREAMS: usize = 128;
/// On one terminal of someone else, whose runner does the work for each.
const MAX_GUEST_SOCKETS: usize = 16;
/// A call that takes longer is waiting for something, such as git or an upload, and the next may begin.
const LONGEST_TURN: Duration = Duration::from_secs(1);
/// Computing for this long without a break would be felt in an echo.
const LONG_STRETCH: Duration = Duration::from_millis(3);
/// After a long stretch, its user's work is kept apart for this many times as long.
const APART_FACTOR: u32 = 100;
/// Addresses are spread over this many queues, which take no memory for each address.
const DOORS: usize = 64;

tokio::task_local! {
    static WORK: RefCell<Work>;
}

pub struct Fairness {
    lanes: Mutex<HashMap<Uuid, Arc<Lane>>>,
    doors: [Semaphore; DOORS],
    hasher: RandomState,
}

/// One user's share.
struct Lane {
    turns: Arc<Semaphore>,
    calls: Arc<Semaphore>,
    sockets: Arc<Semaphore>,
    event_streams: Arc<Semaphore>,
    guest_sockets: Mutex<HashMap<Uuid, Arc<Semaphore>>>,
    apart_until: Mutex<Instant>,
}

/// Whose work the present task is doing.
struct Work {
    lane: Arc<Lane>,
    turn: Option<(OwnedSemaphorePermit, Pin<Box<Sleep>>)>,
    call: Option<Place>,
}

/// Counts until it is dropped.
pub type Place = OwnedSemaphorePermit;

impl Default for Fairness {
    fn default() -> Self {
        let doors = std::array::from_fn(|_| Semaphore::new(MAX_RUNNING_CALLS));
        Self { lanes: Mutex::default(), doors, hasher: RandomState::new() }
    }
}

impl Fairness {
    /// For checking a credential or a right, which must not wait for its user's calls, or whose user is not yet known.
    /// In an outage nobody waits for all those before them.
    pub async fn door(&self, address: Option<IpAddr>) -> Option<SemaphorePermit<'_>> {
        let door = &self.doors[self.hasher.hash_one(address) as usize % DOORS];
        timeout(LONGEST_TURN, door.acquire()).await.ok()?.ok()
    }

    /// Runs a request, which counts as nobody's until [`Self::admit`].
    pub async fn call<T>(&self, work: impl Future<Output = T>) -> T {
        self.beside(Uuid::nil(), work).await
    }

    /// Makes the present call this user's, and waits for its turn.
    pub async fn admit(&self, user: Uuid) -> Result<()> {
        // A handler may name its caller twice.
        if WORK.try_with(|work| work.borrow().call.is_none()) == Ok(true) {
            let lane = self.lane(user);
            let place = take(&lane.calls, MAX_OPEN_CALLS, "calls under way")?;
            begin_turn(lane, Some(place)).await;
        }
        Ok(())
    }

    /// For one step of a stream, which outlasts its call.
    pub async fn in_turn<T>(&self, user: Uuid, step: impl Future<Output = T>) -> T {
        let step = async {
            begin_turn(self.lane(user), None).await;
            step.await
        };
        self.beside(user, step).await
    }

    /// For work that takes no turns, because it does one thing at a time.
    pub async fn beside<T>(&self, user: Uuid, work: impl Future<Output = T>) -> T {
        let (whose, mut work) = (Work { lane: self.lane(user), turn: None, call: None }, Box::pin(work));
        WORK.scope(whose.into(), poll_fn(|context| poll_timed(work.as_mut(), context))).await
    }

    pub fn socket(&self, user: Uuid) -> Result<Place> {
        take(&self.lane(user).sockets, MAX_SOCKETS, "terminals and forwarded connections open")
    }

    pub fn event_stream(&self, user: Uuid) -> Result<Place> {
        take(&self.lane(user).event_streams, MAX_EVENT_STREAMS, "event streams open")
    }

    pub fn guest_socket(&self, user: Uuid, instance: Uuid) -> Result<Place> {
        let lane = self.lane(user);
        let mut open = lock(&lane.guest_sockets);
        open.retain(|_, places| places.available_permits() < MAX_GUEST_SOCKETS);
        let places = open.entry(instance).or_insert_with(|| Arc::new(Semaphore::new(MAX_GUEST_SOCKETS)));
        take(places, MAX_GUEST_SOCKETS, "sockets open on this terminal")
    }

    fn lane(&self, user: Uuid) -> Arc<Lane> {
        let places = |count| Arc::new(Semaphore::new(count));
        let new = || Lane {
            turns: places(MAX_RUNNING_CALLS),
            calls: places(MAX_OPEN_CALLS),
            sockets: places(MAX_SOCKETS),
            event_streams: places(MAX_EVENT_STREAMS),
            guest_sockets: Mutex::default(),
            apart_until: Mutex::new(Instant::now()),
        };
        lock(&self.lanes).entry(user).or_insert_with(|| new().into()).clone()
    }
}

/// Ends the present call's turn, before it waits for something that other calls bring about.
pub fn step_aside() {
    WORK.try_with(|work| work.borrow_mut().turn = None).ok();
}

/// Before parsing a large body, which is known to be a long stretch.
pub async fn expect_long_stretch() {
    WORK.try_with(|work| work.borrow().lane.note(LONG_STRETCH)).ok();
    yield_now().await;
}

async fn begin_turn(lane: Arc<Lane>, place: Option<Place>) {
    let turn = lane.turns.clone().acquire_owned().await.ok().map(|turn| (turn, Box::pin(sleep(LONGEST_TURN))));
    let is_apart = lane.is_apart();
    WORK.with(|work| work.replace(Work { lane, turn, call: place }));
    if is_apart {
        // Only the next poll can be moved.
        yield_now().await;
    }
}

fn poll_timed<T>(work: Pin<&mut impl Future<Output = T>>, context: &mut Context<'_>) -> Poll<T> {
    let is_apart = WORK.with(|whose| whose.borrow().lane.is_apart());
    let before = processor_time();
    let polled = if is_apart { block_in_place(|| work.poll(context)) } else { work.poll(context) };
    let stretch = processor_time().saturating_sub(before);
    WORK.with(|whose| {
        let Work { lane, turn, .. } = &mut *whose.borrow_mut();
        lane.note(stretch);
        turn.take_if(|(_, time)| polled.is_ready() || time.as_mut().poll(context).is_ready());
    });
    polled
}

/// Of this thread. By the wall clock, a busy machine would make everyone's work look long.
fn processor_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

impl Lane {
    fn is_apart(&self) -> bool {
        Instant::now() < *lock(&self.apart_until)
    }

    fn note(&self, stretch: Duration) {
        if stretch >= LONG_STRETCH {
            let mut until = lock(&self.apart_until);
            *until = (Instant::now() + stretch * APART_FACTOR).max(*until);
        }
    }
}

fn take(places: &Arc<Semaphore>, most: usize, what: &str) -> Result<Place> {
    places.clone().try_acquire_owned().map_err(|_| {
        Error::new(Code::RateLimited, format!("You have {most} {what}, which is the limit."))
            .with(Extra::RetryAfterSeconds(1))
    })
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics while it holds a lane")
}

#[cfg(test)]
mod tests {
    use std::{future::pending, sync::mpsc};

    use futures_util::FutureExt;

    use super::*;

    const ONE: Uuid = Uuid::from_u128(1);
    const OTHER: Uuid = Uuid::from_u128(2);

    // Nothing here awaits, so no timer fires and no turn runs out.
    #[tokio::test]
    async fn calls_queue_behind_their_own_users_only() {
        let fairness = &Fairness::default();
        let quick =
            |user| fairness.call(fairness.admit(user)).now_or_never().map(|answer| answer.map_err(|error| error.code));
        let stay = |count, waits| {
            let staying = move || async move {
                fairness.admit(ONE).await.unwrap();
                if waits {
                    step_aside();
                }
                pending::<()>().await;
            };
            let mut calls =
                Vec::from_iter((0..count).map(|_| Box::pin(tokio::task::unconstrained(fairness.call(staying())))));
            calls.iter_mut().for_each(|call| assert!(call.now_or_never().is_none()));
            calls
        };
        let _waiting = stay(100, true);
        assert_eq!(quick(ONE), Some(Ok(())));
        let running = stay(MAX_RUNNING_CALLS, false);
        assert_eq!((quick(ONE), quick(OTHER)), (None, Some(Ok(()))));
        let queued = stay(MAX_OPEN_CALLS - MAX_RUNNING_CALLS - 100, false);
        assert_eq!((quick(ONE), quick(OTHER)), (Some(Err(Code::RateLimited)), Some(Ok(()))));
        drop((queued, running));
        assert_eq!(quick(ONE), Some(Ok(())));
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn after_a_long_stretch_a_users_work_holds_no_worker() {
        let work = async {
            let fairness = Fairness::default();
            fairness.lane(ONE).note(Duration::from_secs(60));
            let (sender, receiver) = mpsc::channel();
            let blocking = async move {
                tokio::spawn(async move { sender.send(()) });
                receiver.recv_timeout(Duration::from_secs(60))
            };
            fairness.in_turn(ONE, blocking).await
        };
        assert_eq!(tokio::spawn(work).await.unwrap(), Ok(()));
    }
}
