//! Starts the binary, and talks to it.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;
use ureq::http::{HeaderMap, Request};

/// A data folder that does not exist yet, in a scratch folder for the test's files.
pub(crate) struct Store {
    pub(crate) scratch: TempDir,
    pub(crate) data: PathBuf,
}

/// What a command did.
pub(crate) struct Outcome {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Outcome {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub(crate) fn success(self) -> String {
        assert_eq!(self.code, 0, "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    pub(crate) fn fails_with(self, code: i32, words: &str) {
        assert!(self.code == code && self.stderr.contains(words), "{}: {}", self.code, self.stderr);
    }
}

impl Store {
    pub(crate) fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        Self { data: scratch.path().join("data"), scratch }
    }

    /// `arguments` are separated by spaces.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_groundtrack"));
        command.env_clear().env("GROUNDTRACK_DATA", &self.data).current_dir(self.scratch.path());
        command.args(arguments.split_whitespace());
        command
    }

    pub(crate) fn run(&self, arguments: &str) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    pub(crate) fn file(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.scratch.path().join(name), content).unwrap();
    }

    pub(crate) fn serve(&self, flags: &str) -> Server {
        Server::start(&mut self.command(&format!("serve --listen 127.0.0.1:0 {flags}")))
    }
}

/// Killed with SIGKILL when it is dropped.
pub(crate) struct Server {
    process: Child,
    pub(crate) client: Client,
}

impl Server {
    pub(crate) fn start(command: &mut Command) -> Self {
        let (mut process, mut line) = (command.stdout(Stdio::piped()).spawn().unwrap(), String::new());
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let url = line.trim().strip_prefix("listening on ").expect("the server starts").into();
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        let agent = config.timeout_global(Some(Duration::from_mins(1))).build().into();
        Self { process, client: Client { url, agent } }
    }

    pub(crate) fn id(&self) -> u32 {
        self.process.id()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    pub(crate) fn terminate(self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.wait()
    }

    pub(crate) fn wait(mut self) -> ExitStatus {
        self.process.wait().unwrap()
    }

    /// The most memory that it has held, on Linux.
    pub(crate) fn peak_mib(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id())).unwrap();
        status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<u64>().unwrap()
            >> 10
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop((self.process.kill(), self.process.wait()));
    }
}

impl std::ops::Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

#[derive(Clone)]
pub(crate) struct Client {
    pub(crate) url: String,
    agent: ureq::Agent,
}

pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) text: String,
}

impl Reply {
    #[track_caller]
    pub(crate) fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap()
    }
}

impl Client {
    /// `line` is a method and a path. Fails only if the server goes away.
    pub(crate) fn try_send(
        &self,
        line: &str,
        headers: &[(&str, &str)],
        body: impl AsRef<[u8]>,
    ) -> Result<Reply, ureq::Error> {
        let (method, path) = line.split_once(' ').unwrap();
        let request =
            Request::builder().method(method).uri(format!("{}{}", self.url, path.replace(' ', "%20")));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let response = match method {
            "POST" | "PUT" => self.agent.run(request.body(body.as_ref())?),
            _ => self.agent.run(request.body(())?),
        };
        let (parts, mut body) = response?.into_parts();
        Ok(Reply {
            status: parts.status.as_u16(),
            headers: parts.headers,
            text: body.with_config().read_to_string()?,
        })
    }

    pub(crate) fn send(&self, line: &str, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Reply {
        self.try_send(line, headers, body).unwrap()
    }

    pub(crate) fn get(&self, path: &str) -> Reply {
        self.send(&format!("GET {path}"), &[], "")
    }

    #[track_caller]
    pub(crate) fn json(&self, path: &str) -> Value {
        self.get(path).expect(200).json()
    }

    /// One field of each element of a reply's list.
    #[track_caller]
    pub(crate) fn column(&self, path: &str, field: &str) -> Value {
        let reply = self.json(path);
        let list = reply.as_object().unwrap().values().find_map(Value::as_array).unwrap();
        list.iter().map(|element| element[field].clone()).collect()
    }

    /// `name` has its labels, and no prefix.
    #[track_caller]
    pub(crate) fn metric(&self, name: &str) -> f64 {
        let (page, start) = (self.get("/metrics").expect(200).text, format!("groundtrack_{name} "));
        page.lines().find_map(|line| line.strip_prefix(&start)).unwrap().parse().unwrap()
    }

    pub(crate) fn post_json(&self, body: impl std::fmt::Display) -> Reply {
        self.send("POST /v1/telemetry", &[("content-type", "application/json")], body.to_string())
    }

    #[track_caller]
    pub(crate) fn write_lines(&self, lines: &str) {
        self.send("POST /write", &[], lines).expect(204);
    }
}

#[track_caller]
pub(crate) fn wait_until(what: &str, is_so: impl FnMut() -> bool) {
    wait_up_to(Duration::from_mins(1), what, is_so);
}

#[track_caller]
pub(crate) fn wait_up_to(patience: Duration, what: &str, mut is_so: impl FnMut() -> bool) {
    let deadline = Instant::now() + patience;
    while !is_so() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub(crate) fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packed = Vec::new();
    std::io::copy(
        &mut flate2::read::GzEncoder::new(bytes.as_ref(), flate2::Compression::fast()),
        &mut packed,
    )
    .unwrap();
    packed
}

pub(crate) fn files_in(folder: &Path) -> Vec<PathBuf> {
    let within = |path: PathBuf| if path.is_dir() { files_in(&path) } else { vec![path] };
    let mut files: Vec<_> =
        std::fs::read_dir(folder).unwrap().flat_map(|entry| within(entry.unwrap().path())).collect();
    files.sort();
    files
}
