//! The real server, and a client of its public API.

use std::{
    env,
    io::{BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpStream},
    path::Path,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::{
    link::Link,
    processes::{Process, with_clean_environment},
    terminal::{Terminal, Transport},
};

const ADMIN_EMAIL: &str = "admin@example.com";
const PASSWORD: &str = "a password for the benchmark";

pub struct Server {
    shutdown: Command,
    _process: Process,
}

impl Server {
    /// Sandboxes can read `inputs`. Also returns the signed-in admin.
    pub fn start(directory: &Path, inputs: &Path) -> Result<(Self, Api)> {
        let binary = env::var_os("AGENTWIRE_BIN").context("AGENTWIRE_BIN is not set")?;
        let command = |name| {
            let mut command = with_clean_environment(&binary);
            command.arg(name).arg("--data-dir").arg(directory.join("data"));
            command
        };
        // An empty file, so that this machine's own configuration plays no part.
        let config = directory.join("config.yaml");
        std::fs::write(&config, "{}\n")?;
        let mut child = command("serve")
            .args(["--listen", "127.0.0.1:0", "--config"])
            .arg(config)
            .envs([
                ("AGENTWIRE_ADMIN_EMAIL", ADMIN_EMAIL),
                ("AGENTWIRE_ADMIN_PASSWORD", PASSWORD),
                ("AGENTWIRE_LOG", "error"),
            ])
            .env("AGENTWIRE_SANDBOX__MOUNTS", inputs)
            .stdout(Stdio::piped())
            .spawn()?;
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().context("no stdout")?).read_line(&mut line)?;
        let mut shutdown = command("shutdown");
        shutdown.stdout(Stdio::null());
        let server = Self { shutdown, _process: Process(child) };

        let (_, address) =
            line.trim_end().trim_end_matches('/').split_once("http://").context("the server did not start")?;
        Ok((server, Api { address: address.parse()?, authorization: String::new() }.sign_in(ADMIN_EMAIL)?))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.shutdown.status();
    }
}

/// One signed-in user.
#[derive(Clone)]
pub struct Api {
    address: SocketAddr,
    authorization: String,
}

/// An instance, deleted when dropped.
pub struct Instance {
    api: Api,
    path: String,
}

impl Api {
    pub fn get(&self, path: &str) -> Result<Value> {
        self.call("GET", path, "")
    }

    pub fn post(&self, path: &str, body: &Value) -> Result<Value> {
        self.call("POST", path, &body.to_string())
    }

    pub fn put(&self, path: &str, body: &Value) -> Result<Value> {
        self.call("PUT", path, &body.to_string())
    }

    pub fn text(&self, path: &str) -> Result<String> {
        self.exchange("GET", path, "")
    }

    fn call(&self, method: &str, path: &str, body: &str) -> Result<Value> {
        let body = self.exchange(method, path, body)?;
        Ok(if body.is_empty() { Value::Null } else { serde_json::from_str(&body)? })
    }

    /// HTTP/1.0, so that an answer is whatever comes before the connection closes.
    pub fn begin(&self, method: &str, path: &str, body: &str) -> Result<TcpStream> {
        let mut stream = self.connect()?;
        stream.write_all(self.request("1.0", method, path, body).as_bytes())?;
        Ok(stream)
    }

    pub fn connect(&self) -> Result<TcpStream> {
        Ok(TcpStream::connect(self.address)?)
    }

    /// Leaves the connection open for the next call.
    pub fn post_on(&self, stream: &mut TcpStream, path: &str, body: &Value) -> Result<Value> {
        stream.write_all(self.request("1.1", "POST", path, &body.to_string()).as_bytes())?;
        let mut answer = BufReader::new(stream);
        answer.by_ref().lines().find(|line| !line.as_ref().is_ok_and(|line| !line.is_empty())).transpose()?;
        Ok(serde_json::Deserializer::from_reader(answer).into_iter().next().context("the answer has no body")??)
    }

    fn request(&self, version: &str, method: &str, path: &str, body: &str) -> String {
        let Self { address, authorization } = self;
        let authorization =
            if authorization.is_empty() { "".into() } else { format!("Authorization: {authorization}\r\n") };
        let headers = format!("Host: {address}\r\n{authorization}Content-Type: application/json\r\n");
        format!("{method} {path} HTTP/{version}\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len())
    }

    fn exchange(&self, method: &str, path: &str, body: &str) -> Result<String> {
        let mut answer = String::new();
        self.begin(method, path, body)?.read_to_string(&mut answer)?;
        let (head, body) = answer.split_once("\r\n\r\n").context("the answer is not HTTP")?;
        ensure!(head.starts_with("HTTP/1.0 2"), "{method} {path}: {answer}");
        Ok(body.to_owned())
    }

    fn sign_in(&self, email: &str) -> Result<Self> {
        let answer = self.post("/api/auth/login", &json!({"email": email, "password": PASSWORD}))?;
        let token = answer["access_token"].as_str().context("there is no access token")?;
        Ok(Self { address: self.address, authorization: format!("Bearer {token}") })
    }

    pub fn create_user(&self, name: &str) -> Result<Self> {
        let email = format!("{name}@example.com");
        self.post("/api/users", &json!({"email": email, "name": name, "password": PASSWORD}))?;
        self.sign_in(&email)
    }

    pub fn start_shell(&self) -> Result<Instance> {
        self.start(&json!({"session_type": "bare"}))
    }

    /// Returns once the instance's status is `running`.
    pub fn start(&self, new: &Value) -> Result<Instance> {
        let mut state = self.post("/api/instances", new)?;
        let path = format!("/api/instances/{}", state["id"].as_str().context("the instance has no id")?);
        loop {
            match state["status"].as_str() {
                Some("running") => return Ok(Instance { api: self.clone(), path }),
                Some("starting") => thread::sleep(Duration::from_millis(2)),
                _ => bail!("the instance did not start: {state}"),
            }
            state = self.get(&path)?;
        }
    }

    pub fn open(&self, link: Link) -> Result<Terminal> {
        let instance = self.start_shell()?;
        Ok(instance.attach(link)?.owning(instance))
    }
}

impl Instance {
    pub fn id(&self) -> &str {
        self.path.trim_start_matches("/api/instances/")
    }

    /// Attaches as the portal does, with acknowledgements.
    pub fn attach(&self, link: Link) -> Result<Terminal> {
        let path = format!("{}/terminal?cols=120&rows=40&ack=true", self.path);
        let socket = link.connect(self.api.address, &path, ("Authorization", &self.api.authorization))?;
        Ok(Terminal::new(Transport::AgentWire { socket, acked: 0 }))
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        if let Err(error) = self.api.call("DELETE", &self.path, "") {
            eprintln!("Cannot delete an instance: {error}");
        }
    }
}
