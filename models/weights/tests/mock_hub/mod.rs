//! An HTTP server on loopback that answers as the Hugging Face hub does, or as a test tells it to.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sha2::Digest;

pub const COMMIT: &str = "1111111111111111111111111111111111111111";

#[derive(Clone)]
pub struct Request {
    method: String,
    pub path: String,
    headers: BTreeMap<String, String>,
    /// Whether no earlier request had this method and file.
    pub is_first: bool,
}

impl Request {
    fn read(stream: &TcpStream) -> Option<Self> {
        let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
        let first_line = lines.next()?;
        let mut words = first_line.split(' ');
        let method = words.next()?.to_string();
        let path = words.next()?.to_string();
        let mut headers = BTreeMap::new();
        for line in lines {
            let Some((name, value)) = line.split_once(": ") else { break };
            headers.insert(name.to_lowercase(), value.to_string());
        }
        Some(Self { method, path, headers, is_first: true })
    }

    /// The end of `/owner/model/resolve/revision/file`.
    pub fn file(&self) -> &str {
        self.path.splitn(6, '/').last().unwrap()
    }

    pub fn revision(&self) -> &str {
        self.path.split('/').nth(4).unwrap()
    }

    pub fn is(&self, method: &str, file: &str) -> bool {
        self.method == method && self.file() == file
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub fn offset(&self) -> usize {
        self.header("range")
            .map_or(0, |range| range.trim_start_matches("bytes=").trim_end_matches('-').parse().unwrap())
    }
}

enum Delivery {
    Whole,
    Slow,
    CloseAfter(usize),
    StallAfter(usize),
}

pub struct Reply {
    status: u16,
    headers: BTreeMap<&'static str, String>,
    body: String,
    delivery: Delivery,
}

impl Reply {
    pub fn new(status: u16) -> Self {
        Self { status, headers: BTreeMap::new(), body: String::new(), delivery: Delivery::Whole }.body("")
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(name, value.into());
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.headers.remove(name);
        self
    }

    pub fn body(mut self, body: &str) -> Self {
        self.body = body.into();
        self.header("content-length", &body.len().to_string())
    }

    /// Sends 100 bytes every 20 milliseconds.
    pub fn slowly(self) -> Self {
        Self { delivery: Delivery::Slow, ..self }
    }

    pub fn close_after(self, bytes: usize) -> Self {
        Self { delivery: Delivery::CloseAfter(bytes), ..self }
    }

    pub fn stall_after(self, bytes: usize) -> Self {
        Self { delivery: Delivery::StallAfter(bytes), ..self }
    }

    fn send(&self, request: &Request, mut stream: &TcpStream) -> std::io::Result<()> {
        let mut head = format!("HTTP/1.1 {} Mock\r\nconnection: close\r\n", self.status);
        for (name, value) in &self.headers {
            head += &format!("{name}: {value}\r\n");
        }
        head += "\r\n";
        stream.set_nodelay(true)?;
        stream.write_all(head.as_bytes())?;
        if request.method == "HEAD" {
            return Ok(());
        }
        let body = self.body.as_bytes();
        match self.delivery {
            Delivery::Whole => stream.write_all(body)?,
            Delivery::Slow => {
                for chunk in body.chunks(100) {
                    stream.write_all(chunk)?;
                    std::thread::sleep(Duration::from_millis(20));
                }
            }
            Delivery::CloseAfter(bytes) => stream.write_all(&body[..bytes.min(body.len())])?,
            Delivery::StallAfter(bytes) => {
                stream.write_all(&body[..bytes])?;
                // This read ends when the client hangs up.
                stream.set_read_timeout(Some(Duration::from_secs(30)))?;
                stream.read_to_end(&mut Vec::new())?;
            }
        }
        Ok(())
    }
}

/// The files of a model, which are the same under every name and revision.
#[derive(Clone, Default)]
pub struct Repository(BTreeMap<&'static str, String>);

impl Repository {
    pub fn with(mut self, file: &'static str, contents: &str) -> Self {
        self.0.insert(file, contents.into());
        self
    }

    pub fn names(&self) -> Vec<&'static str> {
        self.0.keys().copied().collect()
    }

    pub fn reply(&self, request: &Request) -> Reply {
        let Some(contents) = self.0.get(request.file()) else {
            return Reply::new(404).header("x-error-code", "EntryNotFound");
        };
        let offset = request.offset();
        let mut reply = Reply::new(200);
        if offset > 0 {
            let range = format!("bytes {offset}-{}/{}", contents.len() - 1, contents.len());
            reply = Reply::new(206).header("content-range", &range);
        }
        reply.body(&contents[offset..]).header("etag", &etag(request.file(), contents)).header("x-repo-commit", COMMIT)
    }
}

/// The SHA-256 of weights, and git's SHA-1 of any other file.
pub fn etag(file: &str, contents: &str) -> String {
    let hash = if file.ends_with(".safetensors") {
        hex::encode(sha2::Sha256::digest(contents))
    } else {
        hex::encode(sha1::Sha1::digest(format!("blob {}\0{contents}", contents.len())))
    };
    format!("\"{hash}\"")
}

pub struct Server {
    pub address: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn start(respond: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::<Request>::new()));
        let log = requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(mut request) = Request::read(&stream) else { continue };
                let mut earlier = log.lock().unwrap();
                request.is_first = !earlier.iter().any(|other| other.is(&request.method, request.file()));
                earlier.push(request.clone());
                let reply = respond(&request);
                // A stalled reply must not hold up the retry. The client may hang up at any time.
                std::thread::spawn(move || reply.send(&request, &stream));
            }
        });
        Self { address, requests }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn count(&self, method: &str, file: &str) -> usize {
        self.requests().iter().filter(|request| request.is(method, file)).count()
    }
}
