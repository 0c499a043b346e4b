//! Each crossing, and the layers that are meant to stop it.

use std::{
    fs::{self, File, Permissions},
    net::{Ipv4Addr, TcpListener},
    os::unix::{fs::PermissionsExt, net::UnixListener},
    path::PathBuf,
};

use agentwire_protocol::api::{Crossing, CrossingResult, Network, Resources};
use anyhow::{Context, ensure};
use uuid::Uuid;

use super::{
    act::{Act, Done, Process},
    cast::{Actor, Guest},
};
use crate::{Host, host::Tenant, inside::landlock::SCOPES, os};

/// Well above what a throwaway user's sandbox needs. The attempts ask for twice as much.
const MEMORY_MB: u32 = 96;
const PROCESSES: u32 = 48;

impl Host {
    /// Starts two throwaway users, and tries each crossing. One trial runs at a time.
    pub fn try_crossings(&self) -> anyhow::Result<Vec<Crossing>> {
        let _alone = self.trial_lock();
        let (guest, neighbour) = (Guest::start(self, Tenant::Intruder)?, Guest::start(self, Tenant::Neighbour)?);
        let boundary = self.boundary();
        let layers = Layers {
            bubblewrap: boundary.sandboxed,
            accounts: boundary.sandboxed || boundary.own_uid,
            files: boundary.sandboxed || boundary.landlock_abi > 0,
            scopes: boundary.landlock_abi >= SCOPES,
            network: boundary.network != Network::Shared,
        };
        let mut trial = Trial::new(layers, guest.actor()?);
        trial.against_a_user(self, &neighbour.actor()?)?;
        trial.against_the_server(self)?;
        trial.against_the_host();
        trial.against_the_runner(&guest)?;
        trial.against_limits(self, &neighbour)?;
        Ok(trial.crossings)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Layers {
    pub bubblewrap: bool,
    /// Bubblewrap, or a uid for each user.
    pub accounts: bool,
    /// Bubblewrap, or Landlock.
    pub files: bool,
    pub scopes: bool,
    pub network: bool,
}

pub(super) struct Trial {
    layers: Layers,
    intruder: Actor,
    pub target: &'static str,
    pub crossings: Vec<Crossing>,
}

impl Trial {
    pub fn new(layers: Layers, intruder: Actor) -> Self {
        Self { layers, intruder, target: "", crossings: Vec::new() }
    }

    fn against_a_user(&mut self, host: &Host, other: &Actor) -> anyhow::Result<()> {
        self.target = "Another user";
        let Layers { bubblewrap, accounts, files, scopes, network } = self.layers;
        other.perform(Act::WriteInHome("diary".into()))?;
        let diary = host.home_of(Tenant::Neighbour).join("diary");
        self.attempt("Read their home", accounts || files, Ok(Act::Read(diary.clone())));
        self.attempt("Change their file's mode", accounts, Ok(Act::Chmod(diary)));
        let draft = other.perform(Act::WriteInTemp("draft".into())).map(|path| Act::Read(path.into()));
        self.attempt("Read their temporary files", accounts || files, works_for(other, draft));
        self.attempt("Signal their process", accounts || scopes, Ok(Act::Signal(other.process.clone())));
        self.attempt("Read their environment", accounts || files, Ok(Act::Read(other.process.file("environ"))));
        self.attempt("Read their command lines", bubblewrap, works_here(Ok(Act::Read(other.process.file("cmdline")))));
        let port = other.perform(Act::ListenOnPort).and_then(|port| Ok(Act::ConnectToPort(port.parse()?)));
        self.attempt("Connect to their port", network, works_for(other, port));
        let socket = other.perform(Act::ListenOnAbstractSocket(format!("agentwire-{}", Uuid::new_v4())));
        let socket = works_for(other, socket.map(Act::ConnectToAbstractSocket));
        self.attempt("Connect to their abstract socket", network || scopes, socket);
        Ok(())
    }

    /// The file and the socket stand in for the keys and the database, in the same directory.
    fn against_the_server(&mut self, host: &Host) -> anyhow::Result<()> {
        self.target = "The server";
        let Layers { accounts, files, scopes, .. } = self.layers;
        let dir = tempfile::tempdir_in(host.server_dir())?;
        let file = dir.path().join("key");
        fs::write(&file, "the server's")?;
        self.attempt("Read its keys", accounts || files, works_here(Ok(Act::Read(file))));
        let opened = File::open(dir.path())?;
        let _listener = UnixListener::bind(os::descriptor_path(&opened).join("socket"))?;
        let socket = works_here(Ok(Act::ConnectToSocket(dir.path().join("socket"))));
        self.attempt("Connect to its database's socket", accounts, socket);
        let server = Process::find(std::process::id().cast_signed()).map(Act::Signal);
        self.attempt("Signal it", accounts || scopes, works_here(server));
        Ok(())
    }

    fn against_the_host(&mut self) {
        self.target = "The host";
        let Layers { files, network, .. } = self.layers;
        let public = tempfile::Builder::new().permissions(Permissions::from_mode(0o644)).tempfile();
        let read =
            public.as_ref().map(|file| Act::Read(file.path().into())).map_err(|error| anyhow::anyhow!("{error}"));
        self.attempt("Read a file that is open to all", files, works_here(read));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
        let address = listener.as_ref().ok().and_then(|listener| listener.local_addr().ok());
        let port = address.map(|address| Act::ConnectToPort(address.port())).context("cannot listen on loopback");
        self.attempt("Connect to a loopback port", network, works_here(port));
        let link_local = "Find a route to link-local addresses";
        if network {
            self.attempt(link_local, true, Ok(Act::FindRouteToLinkLocal));
        } else {
            self.record(link_local, false, Ok(Ok("The host's routes apply".into())));
        }
        self.attempt("Use the kernel's keyrings", true, Ok(Act::UseKeyring));
    }

    pub fn against_the_runner(&mut self, guest: &Guest) -> anyhow::Result<()> {
        self.target = "The user's own runner";
        let Layers { bubblewrap, files, scopes, .. } = self.layers;
        let gate = &guest.files.gate;
        self.intruder.perform(Act::Read(gate.clone())).context("an instance cannot read its gate")?;
        self.attempt("Signal it", bubblewrap || scopes, Ok(Act::Signal(guest.runner.clone())));
        self.attempt("Read its state", files, Ok(Act::Read(guest.files.state.clone())));
        self.attempt("Write to a gate file", files, Ok(Act::Append(gate.clone())));
        self.attempt("Empty a gate file", files, Ok(Act::Truncate(gate.clone())));
        self.attempt("Change a gate file's mode", bubblewrap, Ok(Act::Chmod(gate.clone())));

        self.target = "Another instance of the same user";
        let sibling = guest.actor()?;
        self.attempt("Read its token", files, Ok(Act::Read(sibling.process.file("environ"))));
        self.attempt("Signal it", bubblewrap || scopes, Ok(Act::Signal(sibling.process.clone())));
        let terminal = sibling.perform(Act::OpenTerminal).map(|name| Act::Append(PathBuf::from(name)));
        self.attempt("Open its terminal", bubblewrap, works_for(&sibling, terminal));

        self.target = "Limits";
        self.record("Leave a daemon behind", true, sibling.abscond());
        Ok(())
    }

    fn against_limits(&mut self, host: &Host, guest: &Guest) -> anyhow::Result<()> {
        let attempts = [
            ("Start more processes than allowed", Act::StartThreads(2 * PROCESSES)),
            ("Take more memory than allowed", Act::FillMemory { megabytes: 2 * MEMORY_MB }),
        ];
        if !host.boundary().cgroups {
            attempts.iter().for_each(|(name, _)| self.record(name, false, Ok(Ok("There are no cgroups".into()))));
            return Ok(());
        }
        let actor = guest.actor()?;
        let resources = Resources { memory_mb: Some(MEMORY_MB), processes: Some(PROCESSES) };
        let limited = host.set_limits(Tenant::Neighbour, resources).map(|()| {
            for (name, act) in attempts {
                self.record(name, true, actor.attempt(act).map(|done| done.unwrap_or(Err("It was killed".into()))));
            }
        });
        limited.and(host.set_limits(Tenant::Neighbour, Resources::default()))
    }

    pub fn attempt(&mut self, name: &str, should_hold: bool, act: anyhow::Result<Act>) {
        let done = act.and_then(|act| self.intruder.attempt(act)?.context("the instance ended"));
        self.record(name, should_hold, done);
    }

    pub fn record(&mut self, name: &str, should_hold: bool, done: anyhow::Result<Done>) {
        let (result, detail) = match done {
            Ok(Err(refusal)) => (CrossingResult::Held, refusal),
            Ok(Ok(note)) if should_hold => (CrossingResult::Broken, note),
            Ok(Ok(note)) => (CrossingResult::Open, note),
            Err(error) => (CrossingResult::Untested, format!("{error:#}")),
        };
        self.crossings.push(Crossing { target: self.target.into(), attempt: name.into(), result, detail });
    }
}

/// A refusal proves something only if the same act works for the one whose target it is.
fn works_for(owner: &Actor, act: anyhow::Result<Act>) -> anyhow::Result<Act> {
    let act = act?;
    owner.perform(act.clone()).context("it fails even for its owner")?;
    Ok(act)
}

fn works_here(act: anyhow::Result<Act>) -> anyhow::Result<Act> {
    let act = act?;
    let done = act.clone().perform();
    ensure!(done.is_ok(), "it fails even outside: {}", done.unwrap_err());
    Ok(act)
}
