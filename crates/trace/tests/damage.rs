//! A trace comes back as it was written, and no damage to it gets past the reader or makes it panic.

use std::fs;
use std::io::{Read, Write};
use std::path::Path;

use flate2::Compression;
use flate2::read::{DeflateDecoder, GzDecoder};
use flate2::write::{DeflateEncoder, GzEncoder};
use longpole_trace::*;
use serde_json::{Value, json};
use tempfile::TempDir;

const TRAILER: usize = 16;

fn actions(turn: u64) -> [Action; 6] {
    let io = |call, result| Action::Io(Io { file: 0, handle: 1, call, result });
    let envelope = Envelope { communicator: u64::MAX - turn, from: 0, to: 1, tag: 7 };
    let (flow, phase) = (Flow::FromRoot, Phase::Whole);
    [
        io(Call::Write { offset: turn << 40, length: 64, style: Style::Positional }, 64),
        io(Call::Seek { offset: i64::MIN, whence: 2 }, -22),
        io(Call::Rename { to: 1 }, 0),
        Action::Send { envelope, serial: turn, blocking: true, synchronous: false },
        Action::Collective(Collective {
            communicator: 3,
            sequence: turn,
            member: 1,
            size: 2,
            flow,
            root: 0,
            phase,
        }),
        Action::Join { child: 0 },
    ]
}

fn saved(turns: u64) -> (TempDir, Vec<Event>) {
    let mut draft = Draft::default();
    let task = draft.add_task(TaskName::default(), 0);
    draft.add_file("/a");
    draft.add_file("/b");
    let timed = (0..turns).flat_map(actions).zip(0..);
    let events: Vec<_> =
        timed.map(|(action, n)| Event { start: n * 100, end: n * 100 + n % 97, action }).collect();
    events.iter().for_each(|event| draft.push(task, event.start, event.end, event.action));
    let folder = tempfile::tempdir().unwrap();
    draft.save(folder.path()).unwrap();
    (folder, events)
}

/// Also checks what the reader promises of whatever it accepts.
fn read(folder: &Path) -> Result<Vec<Event>, Error> {
    let trace = Trace::open(folder)?;
    let mut all = Vec::new();
    for (id, task) in (0..).zip(&trace.tasks) {
        assert!((task.process as usize) < trace.tasks.len());
        for event in trace.events(id) {
            let event = event?;
            assert!(task.start <= event.start && event.start <= event.end && event.end <= task.end);
            match event.action {
                Action::Io(io) => assert!((io.file as usize) < trace.files.len()),
                Action::Join { child } | Action::Spawn { child } => {
                    assert!((child as usize) < trace.tasks.len())
                }
                _ => (),
            }
            all.push(event);
        }
    }
    Ok(all)
}

#[test]
fn events_come_back_across_blocks() {
    let (folder, events) = saved(6000);
    assert_eq!(read(folder.path()).unwrap(), events);
}

#[test]
fn a_cut_or_a_flipped_bit_is_an_error_or_changes_nothing() {
    let (folder, events) = saved(5);
    let path = Manifest::host_file(folder.path(), 0);
    let whole = fs::read(&path).unwrap();
    for place in 0..whole.len() {
        fs::write(&path, &whole[..place]).unwrap();
        assert!(read(folder.path()).unwrap_err().to_string().contains("host-0.events is damaged"));
        let mut flipped = whole.clone();
        flipped[place] ^= 1 << (place % 8);
        fs::write(&path, flipped).unwrap();
        assert!(read(folder.path()).ok().is_none_or(|read| read == events), "byte {place}");
    }
}

/// Gives a random number somewhere in `value` an awkward value.
fn spoil(value: &mut Value, random: &mut fastrand::Rng) {
    let awkward =
        [json!(0), json!(1), json!(-1), json!(u32::MAX), json!(i64::MIN), json!(i64::MAX), json!(u64::MAX)];
    let mut parts: Vec<_> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => return *value = random.choice(awkward).unwrap(),
    };
    random.shuffle(&mut parts);
    parts.pop().into_iter().for_each(|part| spoil(part, random));
}

/// Checksums stop nearly all random damage, so this damages what is behind them and then puts them right.
#[test]
fn a_trace_that_was_forged_is_refused_or_keeps_the_promises() {
    let (folder, _) = saved(5);
    let (path, manifest_path) = (Manifest::host_file(folder.path(), 0), folder.path().join("trace.json"));
    let whole = fs::read(&path).unwrap();
    let (body, trailer) = whole.split_at(whole.len() - TRAILER);
    let (magic, start) = (&trailer[8..], u64::from_le_bytes(trailer[..8].try_into().unwrap()) as usize);
    let index: Value = serde_json::from_reader(GzDecoder::new(&body[start..])).unwrap();
    let manifest: Value = serde_json::from_slice(&fs::read(&manifest_path).unwrap()).unwrap();
    let mut columns = Vec::new();
    DeflateDecoder::new(&body[magic.len()..start]).read_to_end(&mut columns).unwrap();

    let mut random = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    const ROUNDS: usize = 6000;
    for round in 0..ROUNDS {
        let (mut columns, mut index, mut manifest) = (columns.clone(), index.clone(), manifest.clone());
        for _ in 0..random.usize(1..4) * usize::from(round % 3 == 0) {
            let place = random.usize(..columns.len());
            columns[place] = random.u8(..);
        }
        let mut block = DeflateEncoder::new(Vec::new(), Compression::fast());
        block.write_all(&columns).unwrap();
        let block = block.finish().unwrap();
        index["blocks"][0]["bytes"] = json!(block.len());
        index["blocks"][0]["crc32"] = json!(crc32fast::hash(&block));
        match round % 3 {
            1 => spoil(&mut index, &mut random),
            2 => spoil(&mut manifest, &mut random),
            _ => (),
        }
        let mut zipped = GzEncoder::new(Vec::new(), Compression::fast());
        zipped.write_all(index.to_string().as_bytes()).unwrap();
        let start = (magic.len() + block.len()) as u64;
        fs::write(&path, [magic, &block, &zipped.finish().unwrap(), &start.to_le_bytes(), magic].concat())
            .unwrap();
        fs::write(&manifest_path, manifest.to_string()).unwrap();
        accepted += usize::from(read(folder.path()).is_ok());
    }
    assert!(ROUNDS / 20 < accepted && accepted < ROUNDS, "{accepted} were accepted");
}

#[test]
fn what_is_not_a_trace_of_this_version_says_so() {
    let (folder, _) = saved(1);
    let manifest = folder.path().join("trace.json");
    fs::remove_file(Manifest::host_file(folder.path(), 0)).unwrap();
    assert!(matches!(read(folder.path()), Err(Error::Io { .. })));
    assert!(matches!(read(&manifest), Err(Error::NotATrace(_))));
    fs::write(&manifest, r#"{"longpole_trace": 99, "run": "of another shape"}"#).unwrap();
    assert!(matches!(read(folder.path()), Err(Error::TooNew { version: 99, .. })));
}
