//! What the worker can be asked to do.

use serde::Deserialize;

use crate::clock::Nanos;
use crate::protocol::Error;
use crate::{data_files, probe, replay, sample_file, scratch, survey, trials};

const VERSION: u64 = 2;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Survey(survey::Request),
    Trial(trials::Trial),
    RemoveTrials {
        timeout: Nanos,
    },
    FindData(data_files::Find),
    KeepData(data_files::Keep),
    Probe(Box<probe::Plan>),
    Replay(replay::Settings),
    Save(sample_file::Save),
    Sweep(scratch::Sweep),
    /// A sweep to make if the session ends before this is revoked.
    Will(Option<scratch::Sweep>),
}

impl Job {
    /// Reads `{"version": 2, "job": {NAME: PLAN}}`.
    pub fn parse(text: &[u8]) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Envelope {
            version: u64,
            job: serde_json::Value,
        }
        let Envelope { version, job } = serde_json::from_slice(text)?;
        if version != VERSION {
            return Err(format!("the plan has version {version}, and this worker reads {VERSION}").into());
        }
        Ok(serde_json::from_value(job)?)
    }
}
