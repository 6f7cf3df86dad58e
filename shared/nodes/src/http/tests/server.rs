//! A loopback server that shows requests as they came, and answers with any bytes.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

#[derive(Debug, Clone)]
pub struct Seen {
    pub method: String,
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

pub enum Say {
    Whole(Vec<u8>),
    ThenClose(&'static str),
    ThenHang(&'static str),
}

pub struct Server {
    pub url: String,
    pub host: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

/// `headers` are lines.
pub fn say(status: u16, headers: &str, body: impl AsRef<[u8]>) -> Say {
    let headers: String = headers.lines().map(|line| format!("{line}\r\n")).collect();
    let head = format!("HTTP/1.1 {status} -\r\n{headers}content-length: {}\r\n\r\n", body.as_ref().len());
    Say::Whole([head.as_bytes(), body.as_ref()].concat())
}

impl Seen {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// The path's last segment.
    pub fn key(&self) -> &str {
        self.target.split('?').next().unwrap().rsplit('/').next().unwrap()
    }
}

impl Server {
    pub async fn ok() -> Self {
        Self::start(|_| say(200, "", "{}")).await
    }

    /// Answers `/0`, `/1` and so on with these statuses and bodies.
    pub async fn of(answers: &'static [(u16, &str)]) -> Self {
        Self::start(|seen| {
            let (status, body) = answers[seen.key().parse::<usize>().unwrap()];
            say(status, "X-Trace: a\nX-Trace: b", body)
        })
        .await
    }

    pub async fn start(answer: impl Fn(&Seen) -> Say + Send + Sync + 'static) -> Self {
        Self::listen(None, answer).await
    }

    pub async fn listen(tls: Option<TlsAcceptor>, answer: impl Fn(&Seen) -> Say + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let url = format!("{}://{host}", if tls.is_some() { "https" } else { "http" });
        let seen = Arc::<Mutex<Vec<Seen>>>::default();
        let log = seen.clone();
        let answer = Arc::new(move |request: Seen| {
            log.lock().unwrap().push(request.clone());
            answer(&request)
        });
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let (tls, answer) = (tls.clone(), answer.clone());
                tokio::spawn(async move {
                    let Some(tls) = tls else { return serve(socket, &*answer).await };
                    match tls.accept(socket).into_fallible().await {
                        Ok(socket) => serve(socket, &*answer).await,
                        // Closing with bytes unread would reset the socket, and could lose the alert.
                        Err((_, mut socket)) => socket.read_to_end(&mut Vec::new()).await.ok().map(drop),
                    }
                });
            }
        });
        Self { url, host, seen }
    }

    /// The requests since the last call.
    pub fn take(&self) -> Vec<Seen> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }

    pub fn targets(&self) -> Vec<String> {
        self.take().into_iter().map(|seen| seen.target).collect()
    }

    pub fn bodies(&self) -> Vec<String> {
        self.take().into_iter().map(|seen| seen.body).collect()
    }
}

async fn serve(socket: impl AsyncRead + AsyncWrite + Unpin, answer: &impl Fn(Seen) -> Say) -> Option<()> {
    let mut socket = BufReader::new(socket);
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            socket.read_line(&mut head).await.ok().filter(|read| *read > 0)?;
        }
        let mut words = head.split(' ').map(str::to_owned);
        let headers = head.lines().filter_map(|line| line.split_once(": "));
        let headers = headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
        let mut seen = Seen { method: words.next()?, target: words.next()?, headers, body: String::new() };
        let length = seen.header("content-length").map_or(0, |length| length.parse().unwrap());
        (&mut socket).take(length).read_to_string(&mut seen.body).await.ok()?;
        match answer(seen) {
            Say::Whole(bytes) => socket.write_all(&bytes).await.ok()?,
            Say::ThenClose(start) => return socket.write_all(start.as_bytes()).await.ok(),
            Say::ThenHang(start) => {
                socket.write_all(start.as_bytes()).await.ok()?;
                std::future::pending().await
            }
        }
        socket.flush().await.ok()?;
    }
}
