//! A small HTTP server on loopback: one thread and one request for each connection.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, ensure};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

#[derive(Clone)]
pub(crate) struct Request {
    pub method: String,
    pub path: String,
    pub query: String,
    headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    /// `name` is in lower case. A missing header is empty.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    fn read(input: &mut impl BufRead) -> Result<Self> {
        let first = read_line(input)?;
        let mut words = first.split(' ');
        let (method, target) = words.next().zip(words.next()).context("no request line")?;
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let mut headers = HashMap::new();
        while let Some((name, value)) = read_line(input)?.split_once(':') {
            headers.insert(name.to_ascii_lowercase(), value.trim().to_owned());
        }
        let mut body = Vec::new();
        if headers.contains_key("transfer-encoding") {
            read_chunks(input, &mut body)?;
        } else if let Some(length) = headers.get("content-length") {
            input.by_ref().take(length.parse()?).read_to_end(&mut body)?;
        }
        Ok(Self { method: method.into(), path: path.into(), query: query.into(), headers, body })
    }
}

fn read_line(input: &mut impl BufRead) -> Result<String> {
    let mut line = String::new();
    ensure!(input.read_line(&mut line)? > 0, "the client hung up");
    Ok(line.trim_end().to_owned())
}

fn read_chunks(input: &mut impl BufRead, body: &mut Vec<u8>) -> Result<()> {
    loop {
        let size = u64::from_str_radix(&read_line(input)?, 16)?;
        input.by_ref().take(size).read_to_end(body)?;
        read_line(input)?;
        if size == 0 {
            return Ok(());
        }
    }
}

pub(crate) struct Response {
    pub status: u16,
    /// Whole lines, such as `Content-Type: text/html`.
    pub headers: Vec<String>,
    body: Body,
}

enum Body {
    Whole(Vec<u8>),
    /// Each piece is sent as it comes, and the end of the connection is the end of the body.
    Pieces(Box<dyn Iterator<Item = Vec<u8>>>),
}

impl Response {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: Body::Whole(body.into()) }
    }

    pub fn streaming(pieces: impl Iterator<Item = Vec<u8>> + 'static) -> Self {
        Self { status: 200, headers: Vec::new(), body: Body::Pieces(Box::new(pieces)) }
    }

    pub fn with_header(mut self, line: &str) -> Self {
        self.headers.push(line.to_owned());
        self
    }

    fn write(self, output: &mut impl Write) -> Result<()> {
        let status = ureq::http::StatusCode::from_u16(self.status)?;
        let mut head = vec![format!("HTTP/1.1 {status}")];
        let (start, rest) = match self.body {
            Body::Whole(body) => {
                head.push(format!("Content-Length: {}", body.len()));
                (body, None)
            }
            Body::Pieces(pieces) => (Vec::new(), Some(pieces)),
        };
        head.extend(self.headers);
        head.push("Connection: close\r\n\r\n".into());
        output.write_all(&[head.join("\r\n").into_bytes(), start].concat())?;
        output.flush()?;
        for piece in rest.into_iter().flatten() {
            output.write_all(&piece)?;
            output.flush()?;
        }
        Ok(())
    }
}

/// Answers a request, or hangs up by returning `None`.
type Handler = dyn Fn(&Request) -> Option<Response> + Send + Sync;

/// Listens until it is dropped.
pub(crate) struct Server {
    scheme: &'static str,
    address: SocketAddr,
    stopped: Arc<AtomicBool>,
    listener: Option<JoinHandle<()>>,
}

impl Server {
    pub fn start(
        tls: Option<Arc<ServerConfig>>,
        handler: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static,
    ) -> Result<Self> {
        let socket = TcpListener::bind("127.0.0.1:0").context("listening on loopback")?;
        let (scheme, address) = (if tls.is_some() { "https" } else { "http" }, socket.local_addr()?);
        let handler: Arc<Handler> = Arc::new(handler);
        let stopped = Arc::new(AtomicBool::new(false));
        let stop = stopped.clone();
        let listener = thread::spawn(move || {
            for stream in socket.incoming().take_while(|_| !stop.load(Ordering::SeqCst)).flatten() {
                let (tls, handler) = (tls.clone(), handler.clone());
                // A client that gives up, or distrusts the certificate, reports that itself.
                thread::spawn(move || serve(stream, tls, &*handler).ok());
            }
        });
        Ok(Self { scheme, address, stopped, listener: Some(listener) })
    }

    pub fn url(&self) -> String {
        format!("{}://{}", self.scheme, self.address)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        // Only a connection wakes the listener.
        if let (Ok(_), Some(listener)) = (TcpStream::connect(self.address), self.listener.take()) {
            let _ = listener.join();
        }
    }
}

fn serve(mut stream: TcpStream, tls: Option<Arc<ServerConfig>>, handler: &Handler) -> Result<()> {
    stream.set_nodelay(true)?;
    let Some(tls) = tls else { return exchange(&mut stream, handler) };
    let mut stream = StreamOwned::new(ServerConnection::new(tls)?, stream);
    exchange(&mut stream, handler)?;
    stream.conn.send_close_notify();
    Ok(stream.flush()?)
}

fn exchange(stream: &mut (impl Read + Write), handler: &Handler) -> Result<()> {
    let request = Request::read(&mut BufReader::new(&mut *stream))?;
    handler(&request).map_or(Ok(()), |response| response.write(stream))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chunked_body_is_joined() {
        let mut sent: &[u8] =
            b"POST /a?b=c HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n";
        let request = Request::read(&mut sent).unwrap();
        assert_eq!([request.method, request.path, request.query], ["POST", "/a", "b=c"]);
        assert_eq!(request.body, b"abc");
    }
}
