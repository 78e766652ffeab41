//! One host's file: magic, blocks, index, and a trailer that finds the index.

use std::fs;
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::Error;
use super::block::{Columns, MOST_EVENTS};
use crate::{Event, File, Gap, Nanos, Node, NodeId};

const MAGIC: &[u8; 8] = b"LPTRACE\n";
/// Where the index starts, then the magic again.
const TRAILER: u64 = 16;

/// Nodes and files are numbered by their places here, and times are on the host's own clock.
#[derive(Serialize, Deserialize)]
pub struct Index {
    pub nodes: Vec<Node>,
    pub files: Vec<File>,
    pub gaps: Vec<Gap>,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Block {
    pub node: NodeId,
    pub events: u32,
    pub offset: u64,
    pub bytes: u32,
    pub crc32: u32,
}

impl Index {
    /// The index, and where it starts.
    pub fn read(path: &Path) -> Result<(Self, u64), Error> {
        let file = fs::File::open(path).map_err(Error::io(path))?;
        let size = file.metadata().map_err(Error::io(path))?.len();
        let read = |offset, length: u64| {
            let mut bytes = vec![0; length as usize];
            file.read_exact_at(&mut bytes, offset).map(|()| bytes).map_err(Error::io(path))
        };
        let cut_short = || Error::damaged(path, "its end is missing. Was it copied in full?");
        let end = size.checked_sub(TRAILER).ok_or_else(cut_short)?;
        if read(0, MAGIC.len() as u64)? != MAGIC {
            return Err(Error::damaged(path, "it does not begin as a host's file does"));
        }
        let trailer = read(end, TRAILER)?;
        let start = trailer.strip_suffix(MAGIC).and_then(|start| start.try_into().ok());
        let start = start.map(u64::from_le_bytes).filter(|&start| start <= end).ok_or_else(cut_short)?;
        let unreadable = |cause: String| Error::damaged(path, format!("its index is unreadable ({cause})"));
        let mut text = Vec::new();
        let compressed = read(start, end - start)?;
        GzDecoder::new(&compressed[..]).read_to_end(&mut text).map_err(|e| unreadable(e.to_string()))?;
        Ok((serde_json::from_slice(&text).map_err(|e| unreadable(e.to_string()))?, start))
    }

    /// Ends a file that has `start` bytes so far.
    pub fn write(&self, out: &mut impl Write, start: u64) -> io::Result<()> {
        let mut encoder = GzEncoder::new(&mut *out, Compression::default());
        encoder.write_all(&serde_json::to_vec(self)?)?;
        encoder.finish()?;
        out.write_all(&start.to_le_bytes())?;
        out.write_all(MAGIC)?;
        out.flush()
    }
}

#[derive(Default)]
struct Progress {
    unwritten: Columns,
    events: u64,
    /// From the start of its first event to the end of its last.
    span: Option<(Nanos, Nanos)>,
}

/// Writes one host's events as they come, holding at most a block for each node.
pub struct HostWriter {
    path: PathBuf,
    out: BufWriter<Box<dyn Write + Send>>,
    written: u64,
    nodes: Vec<Progress>,
    blocks: Vec<Block>,
}

impl HostWriter {
    pub fn create(path: &Path) -> Result<Self, Error> {
        Self::streaming(fs::File::create(path).map_err(Error::io(path))?, path)
    }

    /// `path` is only for messages.
    pub fn streaming(out: impl Write + Send + 'static, path: &Path) -> Result<Self, Error> {
        let mut out = BufWriter::with_capacity(1 << 20, Box::new(out) as Box<dyn Write + Send>);
        out.write_all(MAGIC).map_err(Error::io(path))?;
        let written = MAGIC.len() as u64;
        Ok(Self { path: path.to_owned(), out, written, nodes: Vec::new(), blocks: Vec::new() })
    }

    /// An event that overlaps the node's last one is cut to begin where that ended.
    pub fn push(&mut self, node: NodeId, mut event: Event) -> Result<(), Error> {
        if self.nodes.len() <= node as usize {
            self.nodes.resize_with(node as usize + 1, Progress::default);
        }
        let progress = &mut self.nodes[node as usize];
        let (_, clock) = progress.span.get_or_insert((event.start, event.start));
        event.start = event.start.max(*clock);
        event.end = event.end.max(event.start);
        *clock = event.end;
        progress.events += 1;
        progress.unwritten.push(event);
        if progress.unwritten.events() == MOST_EVENTS { self.flush(node) } else { Ok(()) }
    }

    /// Writes what is held of a node, which is worth doing once it has ended.
    pub fn flush(&mut self, node: NodeId) -> Result<(), Error> {
        let Some(progress) = self.nodes.get_mut(node as usize) else { return Ok(()) };
        let columns = std::mem::take(&mut progress.unwritten);
        let events = columns.events() as u32;
        if events > 0 {
            let block = columns.compress().map_err(Error::io(&self.path))?;
            self.out.write_all(&block).map_err(Error::io(&self.path))?;
            let (bytes, crc32) = (block.len() as u32, crc32fast::hash(&block));
            self.blocks.push(Block { node, events, offset: self.written, bytes, crc32 });
            self.written += u64::from(bytes);
        }
        Ok(())
    }

    /// Each node's life is stretched, if need be, to hold its events.
    pub fn finish(mut self, mut nodes: Vec<Node>, files: Vec<File>, gaps: Vec<Gap>) -> Result<(), Error> {
        self.nodes.resize_with(nodes.len(), Progress::default);
        for (id, node) in nodes.iter_mut().enumerate() {
            self.flush(id as NodeId)?;
            let (first, last) = self.nodes[id].span.unwrap_or((node.start, node.start));
            (node.start, node.end) = (node.start.min(first), node.end.max(last));
            node.events = self.nodes[id].events;
        }
        let index = Index { nodes, files, gaps, blocks: self.blocks };
        index.write(&mut self.out, self.written).map_err(Error::io(&self.path))
    }
}
