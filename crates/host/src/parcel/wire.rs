//! A parcel's form on a stream: items as JSON, each followed by its content in pieces, if it has
//! any. Every frame begins with its length, and an empty one ends a content.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bytes::{Bytes, BytesMut};
use janus_protocol::stream::Stream;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio_util::codec::{Decoder, Encoder, LengthDelimitedCodec};

use crate::results::names;

const PIECE_BYTES: usize = 64 << 10;
const MAX_ITEM_BYTES: usize = 64 << 20;

/// Every path is relative, and encoded as [`names`] does it.
#[derive(Debug, Serialize, Deserialize)]
pub enum Item {
    /// A git pack follows.
    Repository(Box<Repository>),
    /// This comes after the repository's files.
    Index(Index),
    /// The file's content follows.
    File {
        area: Area,
        path: String,
        mode: u32,
    },
    Link {
        area: Area,
        path: String,
        target: String,
    },
    Folder {
        area: Area,
        path: String,
    },
    Deleted {
        path: String,
    },
    /// Git is to go on ignoring these paths. `copy` named those that are `copied`.
    Ignored {
        paths: Vec<String>,
        copied: Vec<String>,
    },
    /// These lines are for `.git/info/exclude`.
    Exclusions(String),
    End,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Index {
    pub repository: String,
    /// This is the input of `git update-index -z --index-info`.
    pub entries: String,
    /// These are marked `intent-to-add`, `assume-unchanged` and `skip-worktree`.
    pub intended: Vec<String>,
    pub assumed: Vec<String>,
    pub skipped: Vec<String>,
}

/// The folders of a workspace that a parcel writes in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Area {
    Tree,
    Home,
    Tmp,
    Conversations,
    /// This has only the list of the branches that the workspace has created at its origin.
    CreatedRefs,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Repository {
    /// This is empty for the top one.
    pub path: String,
    /// Each is a whole name and an object.
    pub refs: Vec<(String, String)>,
    /// This is the ref that `origin/HEAD` names.
    pub default_branch: Option<String>,
    /// The sender lacks the parents of these commits.
    pub shallow: Vec<String>,
    /// With none, only refs change, and those of the origin never go back.
    pub checkout: Option<Checkout>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Checkout {
    pub head: Option<String>,
    pub branch: Option<String>,
    /// These trees stand for the files and the index, where no items follow for those.
    pub work: Option<String>,
    pub staged: Option<String>,
    /// Each is a commit and its message, the oldest first.
    pub stashes: Vec<(String, String)>,
    pub settings: Vec<(String, String)>,
    /// These are the names of the filters that the sender's git has.
    pub filters: Vec<String>,
}

impl Repository {
    /// Returns the objects that it names.
    pub fn tips(&self) -> impl Iterator<Item = &String> {
        let of_checkout = self.checkout.iter().flat_map(|checkout| {
            let stashes = checkout.stashes.iter().map(|(commit, _)| commit);
            [&checkout.head, &checkout.work, &checkout.staged].into_iter().flatten().chain(stashes)
        });
        self.refs.iter().map(|(_, object)| object).chain(of_checkout)
    }
}

pub fn encode(path: &Path) -> String {
    let parts: Vec<_> = path.iter().map(|part| names::encode(part.as_encoded_bytes())).collect();
    parts.join("/")
}

/// Refuses a path that does not lead straight down.
pub fn decode(text: &str) -> Result<PathBuf> {
    if text.is_empty() {
        return Ok(PathBuf::new());
    }
    let path = names::decode(text);
    let is_below = path.components().all(|part| matches!(part, Component::Normal(_)));
    ensure!(is_below, "The parcel names the path {text:?}, which leads out of its folder.");
    Ok(path)
}

fn codec() -> LengthDelimitedCodec {
    LengthDelimitedCodec::builder().max_frame_length(MAX_ITEM_BYTES).new_codec()
}

pub struct Writer {
    stream: Stream,
    buffer: BytesMut,
}

impl Writer {
    pub fn new(stream: Stream) -> Self {
        Self { stream, buffer: BytesMut::new() }
    }

    pub async fn item(&mut self, item: &Item) -> Result<()> {
        self.frame(serde_json::to_vec(item)?.into()).await
    }

    pub async fn content(&mut self, mut source: impl AsyncRead + Unpin) -> Result<()> {
        loop {
            let mut piece = BytesMut::with_capacity(PIECE_BYTES);
            let length = source.read_buf(&mut piece).await?;
            self.frame(piece.freeze()).await?;
            if length == 0 {
                return Ok(());
            }
        }
    }

    async fn frame(&mut self, bytes: Bytes) -> Result<()> {
        codec().encode(bytes, &mut self.buffer).context("A list in the parcel is over 64 MiB")?;
        if self.buffer.len() >= PIECE_BYTES {
            self.flush().await?;
        }
        Ok(())
    }

    /// Lets the receiver begin on what has been written.
    pub async fn flush(&mut self) -> Result<()> {
        if !self.buffer.is_empty() {
            self.stream.write(self.buffer.split().freeze()).await?;
        }
        Ok(())
    }

    pub async fn finish(mut self) -> Result<()> {
        self.item(&Item::End).await?;
        self.flush().await?;
        self.stream.finish();
        Ok(())
    }
}

pub struct Reader {
    stream: Stream,
    buffer: BytesMut,
    codec: LengthDelimitedCodec,
}

impl Reader {
    pub fn new(stream: Stream) -> Self {
        Self { stream, buffer: BytesMut::new(), codec: codec() }
    }

    pub async fn item(&mut self) -> Result<Item> {
        // The parser's own text may quote a secret.
        serde_json::from_slice(&self.frame().await?).ok().context("The parcel cannot be read.")
    }

    pub async fn content(&mut self, mut target: impl AsyncWrite + Unpin) -> Result<()> {
        loop {
            let piece = self.frame().await?;
            if piece.is_empty() {
                return Ok(target.flush().await?);
            }
            target.write_all(&piece).await?;
        }
    }

    async fn frame(&mut self) -> Result<BytesMut> {
        loop {
            if let Some(frame) = self.codec.decode(&mut self.buffer)? {
                return Ok(frame);
            }
            self.buffer.extend(self.stream.read().await?.context("The parcel ended early.")?);
        }
    }
}

#[test]
fn a_path_that_leads_out_is_refused() {
    for text in ["/etc/passwd", "../a", "a/../../b", "./a"] {
        assert!(decode(text).is_err(), "{text}");
    }
    assert_eq!(encode(&decode("a/b c/é").unwrap()), "a/b c/é");
}
