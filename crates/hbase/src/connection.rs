//! Sockets and framing. A connection carries one call at a time, and waits in a pool between calls.
//!
//! A frame is its length (4 bytes), a header and a message, each after its own length, and then cells.

use std::collections::HashMap;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use bytes::Bytes;
use parking_lot::Mutex;
use prost::Message;

use crate::{Client, Config, Error, Event, Result, wire};

/// The magic, version 0, and simple authentication.
const PREAMBLE: &[u8] = b"HBas\x00\x50";
const CELL_CODEC: &str = "org.apache.hadoop.hbase.codec.KeyValueCodec";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// Above any reply of HBase's, and below the first four letters of a text protocol.
const REPLY_BYTES_MAX: u32 = 512 << 20;
/// Connections that are kept for each service of each server.
const IDLE_MAX: usize = 32;

/// A service, and one of its methods.
#[derive(Clone, Copy)]
pub(crate) struct Method(pub(crate) &'static str, pub(crate) &'static str);

#[derive(Default)]
pub(crate) struct Pool(Mutex<HashMap<(String, &'static str), Vec<TcpStream>>>);

impl Client {
    /// Makes one call, once. Returns the reply, and the cells that follow it.
    pub(crate) fn call<Reply: Message + Default>(
        &self,
        server: &str,
        method: Method,
        request: &impl Message,
        cells: &[&[u8]],
    ) -> Result<(Reply, Bytes)> {
        let (start, config) = (Instant::now(), &self.0.config);
        let reply = self.exchange(server, method.0, &frame(config, method, request, cells));
        (config.observer)(Event::Call(start.elapsed()));
        let mut reply = reply?;
        match wire::ResponseHeader::decode_length_delimited(&mut reply)?.exception {
            Some(thrown) => Err(Error::remote(&thrown.class, &thrown.trace, thrown.do_not_retry)),
            None => Ok((Reply::decode_length_delimited(&mut reply)?, reply)),
        }
    }

    fn exchange(&self, server: &str, service: &'static str, frame: &[u8]) -> Result<Bytes> {
        let (pool, key) = (&self.0.pool.0, (server.to_owned(), service));
        let idle = pool.lock().get_mut(&key).and_then(Vec::pop);
        let mut socket = idle
            .map_or_else(|| connect(&self.0.config, server, service), Ok)
            .map_err(|cause| Error::Unreachable { server: server.into(), cause: cause.into() })?;
        let reply = socket.write_all(frame).and_then(|()| read_frame(&mut socket)).map_err(|cause| {
            // The server's other connections have most likely ended with this one.
            pool.lock().remove(&key);
            let cause = match cause.kind() {
                ErrorKind::WouldBlock => ErrorKind::TimedOut.into(),
                ErrorKind::UnexpectedEof => io::Error::other("it closed the connection"),
                _ => cause,
            };
            Error::NoAnswer { server: server.into(), cause: cause.into() }
        })?;
        let reply = reply.ok_or(Error::Malformed)?;
        let mut pool = pool.lock();
        let idle = pool.entry(key).or_default();
        idle.extend((idle.len() < IDLE_MAX).then_some(socket));
        Ok(reply)
    }
}

fn connect(config: &Config, server: &str, service: &str) -> io::Result<TcpStream> {
    let mut connected = Err(io::Error::other("the name has no address"));
    for address in server.to_socket_addrs()? {
        connected = connected.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT));
    }
    let mut socket = connected?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(config.call_timeout))?;
    socket.set_write_timeout(Some(config.call_timeout))?;
    let header = wire::ConnectionHeader {
        user: wire::UserInformation { effective_user: config.user.clone() },
        service: service.into(),
        cell_codec: CELL_CODEC.into(),
        // Servers put cells inside the messages, which is slower, for clients that seem older.
        version: wire::VersionInfo { version: "2.6.0".into(), major: 2, minor: 6, ..Default::default() },
    };
    let header = header.encode_to_vec();
    socket.write_all(&[PREAMBLE, &(header.len() as u32).to_be_bytes(), &header].concat())?;
    Ok(socket)
}

fn frame(config: &Config, method: Method, request: &impl Message, cells: &[&[u8]]) -> Vec<u8> {
    let cell_bytes: usize = cells.iter().map(|cells| cells.len()).sum();
    let header = wire::RequestHeader {
        call_id: 0,
        method: method.1.into(),
        has_parameter: true,
        cells: (cell_bytes > 0).then_some(wire::Length { bytes: cell_bytes as u32 }),
        timeout_ms: config.call_timeout.as_millis() as u32,
    };
    let (header, request) =
        (header.encode_length_delimited_to_vec(), request.encode_length_delimited_to_vec());
    let length = ((header.len() + request.len() + cell_bytes) as u32).to_be_bytes();
    [&[&length[..], &header, &request], cells].concat().concat()
}

/// `None` if the peer is not speaking this protocol.
fn read_frame(socket: &mut TcpStream) -> io::Result<Option<Bytes>> {
    let mut length = [0; 4];
    socket.read_exact(&mut length)?;
    let length @ ..REPLY_BYTES_MAX = u32::from_be_bytes(length) else { return Ok(None) };
    let mut frame = vec![0; length as usize];
    socket.read_exact(&mut frame)?;
    Ok(Some(frame.into()))
}
