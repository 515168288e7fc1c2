//! Frames: a length, a channel and a kind, then JSON or raw bytes. Numbers are big-endian.

use std::io::{self, ErrorKind};

use bytes::{Buf, BufMut, Bytes, BytesMut};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::codec::{Decoder, Encoder};

use crate::{Size, TabId};

pub const MAX_FRAME_BYTES: usize = 16 << 20;
/// What may be in flight on one terminal stream, each way, counted by [`frame_cost`].
pub const VIEW_WINDOW: usize = 64 << 10;
/// Credit is given once this much is owed, so that an echo travels alone.
pub const CREDIT_STEP: usize = 4 << 10;

/// Small frames cost more than their bytes, so a window also bounds how many are queued.
pub fn frame_cost(bytes: usize) -> usize {
    bytes.max(512)
}

/// A peer must send a frame, and not only announce it, to make the buffer grow further.
const MAX_RESERVED_BYTES: usize = 128 << 10;

const CONTROL: u8 = 0;
const TERMINAL: u8 = 1;
const LOG_OUTPUT: u8 = 2;
const LOG_RESIZE: u8 = 3;
const STREAM_DATA: u8 = 4;
const STREAM_END: u8 = 5;
const STREAM_ABORT: u8 = 6;
const STREAM_CREDIT: u8 = 7;
const STREAM_RECEIVED: u8 = 8;
const STREAM_MESSAGE: u8 = 9;

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// Which host on a shared link; 0 on a direct connection, and for the relay itself.
    pub channel: u16,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    Control(Bytes),
    /// Keys one way, what to show the other way.
    Terminal {
        stream: u32,
        bytes: Bytes,
    },
    Log {
        tab: TabId,
        entry: LogEntry,
    },
    Stream {
        stream: u32,
        part: Part,
    },
}

/// What the two ends of [`crate::stream::Streams`] tell each other.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    /// The data that follows under this number is one message.
    Message {
        length: u32,
    },
    Data(Bytes),
    End,
    Abort,
    /// The stream's reader has read this much more.
    Credit {
        bytes: u32,
    },
    /// This much more data has crossed the link, whether or not anyone has read it.
    Received {
        bytes: u32,
    },
}

/// A piece of a tab's numbered output.
#[derive(Clone, Debug, PartialEq)]
pub struct LogEntry {
    pub offset: u64,
    /// Milliseconds since the tab first started.
    pub at: u64,
    pub event: LogEvent,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LogEvent {
    Output(Bytes),
    Resize(Size),
}

impl LogEntry {
    /// How far this entry moves the offset.
    pub fn length(&self) -> usize {
        match &self.event {
            LogEvent::Output(bytes) => bytes.len(),
            LogEvent::Resize(_) => 1,
        }
    }

    pub fn end(&self) -> u64 {
        self.offset.saturating_add(self.length() as u64)
    }
}

impl Body {
    pub fn control(message: &impl Serialize) -> Self {
        Self::Control(encode_message(message))
    }

    pub fn parse<T: DeserializeOwned>(&self) -> io::Result<T> {
        let Self::Control(json) = self else { return Err(malformed("expected a message")) };
        // The parser's own text may quote a secret.
        serde_json::from_slice(json).map_err(|_| malformed("unreadable message"))
    }
}

pub fn encode_message(message: &impl Serialize) -> Bytes {
    // Only a path that is not Unicode can fail; the peer then rejects the empty message.
    serde_json::to_vec(message).unwrap_or_default().into()
}

impl From<Body> for Frame {
    fn from(body: Body) -> Self {
        Self { channel: 0, body }
    }
}

fn malformed(what: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, format!("protocol error: {what}"))
}

pub struct Codec;

impl Encoder<Frame> for Codec {
    type Error = io::Error;

    fn encode(&mut self, frame: Frame, out: &mut BytesMut) -> io::Result<()> {
        let start = out.len();
        out.put_u32(0);
        out.put_u16(frame.channel);
        match frame.body {
            Body::Control(json) => {
                out.put_u8(CONTROL);
                out.put(json);
            }
            Body::Terminal { stream, bytes } => {
                out.put_u8(TERMINAL);
                out.put_u32(stream);
                out.put(bytes);
            }
            Body::Log { tab, entry } => {
                let is_output = matches!(entry.event, LogEvent::Output(_));
                out.put_u8(if is_output { LOG_OUTPUT } else { LOG_RESIZE });
                [tab.0, entry.offset, entry.at].into_iter().for_each(|field| out.put_u64(field));
                match entry.event {
                    LogEvent::Output(bytes) => out.put(bytes),
                    LogEvent::Resize(size) => {
                        out.put_u16(size.columns());
                        out.put_u16(size.rows());
                    }
                }
            }
            Body::Stream { stream, part } => {
                let (kind, number, data) = match part {
                    Part::Message { length } => (STREAM_MESSAGE, Some(length), Bytes::new()),
                    Part::Data(data) => (STREAM_DATA, None, data),
                    Part::End => (STREAM_END, None, Bytes::new()),
                    Part::Abort => (STREAM_ABORT, None, Bytes::new()),
                    Part::Credit { bytes } => (STREAM_CREDIT, Some(bytes), Bytes::new()),
                    Part::Received { bytes } => (STREAM_RECEIVED, Some(bytes), Bytes::new()),
                };
                out.put_u8(kind);
                out.put_u32(stream);
                if let Some(number) = number {
                    out.put_u32(number);
                }
                out.put(data);
            }
        }
        let length = out.len() - start - 4;
        if length > MAX_FRAME_BYTES {
            out.truncate(start);
            return Err(malformed("frame too large"));
        }
        out[start..start + 4].copy_from_slice(&(length as u32).to_be_bytes());
        Ok(())
    }
}

impl Decoder for Codec {
    type Item = Frame;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Frame>> {
        let Some(&header) = buffer.first_chunk() else { return Ok(None) };
        let length = u32::from_be_bytes(header) as usize;
        if length > MAX_FRAME_BYTES {
            return Err(malformed("frame too large"));
        }
        if buffer.len() < 4 + length {
            // Without room, the rest would be read a few kilobytes at a time.
            buffer.reserve((4 + length - buffer.len()).min(MAX_RESERVED_BYTES));
            return Ok(None);
        }
        buffer.advance(4);
        let frame = decode_fields(buffer.split_to(length).freeze());
        frame.map(Some).ok_or_else(|| malformed("unreadable frame"))
    }
}

fn decode_fields(mut bytes: Bytes) -> Option<Frame> {
    let channel = bytes.try_get_u16().ok()?;
    let body = match bytes.try_get_u8().ok()? {
        CONTROL => Body::Control(bytes),
        TERMINAL => Body::Terminal { stream: bytes.try_get_u32().ok()?, bytes },
        kind @ (LOG_OUTPUT | LOG_RESIZE) => {
            let tab = TabId(bytes.try_get_u64().ok()?);
            let (offset, at) = (bytes.try_get_u64().ok()?, bytes.try_get_u64().ok()?);
            let event = if kind == LOG_OUTPUT {
                LogEvent::Output(bytes)
            } else {
                LogEvent::Resize(Size::new(bytes.try_get_u16().ok()?, bytes.try_get_u16().ok()?))
            };
            Body::Log { tab, entry: LogEntry { offset, at, event } }
        }
        kind => {
            let stream = bytes.try_get_u32().ok()?;
            let part = match kind {
                STREAM_MESSAGE => Part::Message { length: bytes.try_get_u32().ok()? },
                STREAM_DATA => Part::Data(bytes),
                STREAM_END => Part::End,
                STREAM_ABORT => Part::Abort,
                STREAM_CREDIT => Part::Credit { bytes: bytes.try_get_u32().ok()? },
                STREAM_RECEIVED => Part::Received { bytes: bytes.try_get_u32().ok()? },
                _ => return None,
            };
            Body::Stream { stream, part }
        }
    };
    Some(Frame { channel, body })
}
