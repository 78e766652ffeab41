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
use crate::{Event, File, Gap, Nanos, Task, TaskId};

const MAGIC: &[u8; 8] = b"LPTRACE\n";
/// Where the index starts, then the magic again.
const TRAILER: u64 = 16;

/// Tasks and files are numbered by their places here, and times are on the host's own clock.
#[derive(Serialize, Deserialize)]
pub struct Index {
    #[serde(rename = "nodes")]
    pub tasks: Vec<Task>,
    pub files: Vec<File>,
    pub gaps: Vec<Gap>,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Block {
    #[serde(rename = "node")]
    pub task: TaskId,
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

/// Writes one host's events as they come, holding at most a block for each task.
pub struct HostWriter {
    path: PathBuf,
    out: BufWriter<Box<dyn Write + Send>>,
    written: u64,
    tasks: Vec<Progress>,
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
        Ok(Self { path: path.to_owned(), out, written, tasks: Vec::new(), blocks: Vec::new() })
    }

    /// An event that overlaps the task's last one is cut to begin where that ended.
    pub fn push(&mut self, task: TaskId, mut event: Event) -> Result<(), Error> {
        if self.tasks.len() <= task as usize {
            self.tasks.resize_with(task as usize + 1, Progress::default);
        }
        let progress = &mut self.tasks[task as usize];
        let (_, clock) = progress.span.get_or_insert((event.start, event.start));
        event.start = event.start.max(*clock);
        event.end = event.end.max(event.start);
        *clock = event.end;
        progress.events += 1;
        progress.unwritten.push(event);
        if progress.unwritten.events() == MOST_EVENTS { self.flush(task) } else { Ok(()) }
    }

    /// Writes what is held of a task, which is worth doing once it has ended.
    pub fn flush(&mut self, task: TaskId) -> Result<(), Error> {
        let Some(progress) = self.tasks.get_mut(task as usize) else { return Ok(()) };
        let columns = std::mem::take(&mut progress.unwritten);
        let events = columns.events() as u32;
        if events > 0 {
            let block = columns.compress().map_err(Error::io(&self.path))?;
            self.out.write_all(&block).map_err(Error::io(&self.path))?;
            let (bytes, crc32) = (block.len() as u32, crc32fast::hash(&block));
            self.blocks.push(Block { task, events, offset: self.written, bytes, crc32 });
            self.written += u64::from(bytes);
        }
        Ok(())
    }

    /// Each task's life is stretched, if need be, to hold its events.
    pub fn finish(mut self, mut tasks: Vec<Task>, files: Vec<File>, gaps: Vec<Gap>) -> Result<(), Error> {
        self.tasks.resize_with(tasks.len(), Progress::default);
        for (id, task) in tasks.iter_mut().enumerate() {
            self.flush(id as TaskId)?;
            let (first, last) = self.tasks[id].span.unwrap_or((task.start, task.start));
            (task.start, task.end) = (task.start.min(first), task.end.max(last));
            task.events = self.tasks[id].events;
        }
        let index = Index { tasks, files, gaps, blocks: self.blocks };
        index.write(&mut self.out, self.written).map_err(Error::io(&self.path))
    }
}
