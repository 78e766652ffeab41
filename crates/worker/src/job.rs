//! What the worker can be asked to do.

use longpole_recorder::{head, recovery};
use serde::Deserialize;

use crate::clock::Nanos;
use crate::protocol::{Error, RawPath};
use crate::{data_files, probe, replay, sample_file, scratch, survey, trials};

const VERSION: u64 = 3;

#[derive(Deserialize)]
#[serde(tag = "name", deny_unknown_fields)]
pub enum Job {
    TakeSurvey(survey::TakeSurvey),
    InspectOutput {
        path: RawPath,
    },
    MakeTrial(trials::MakeTrial),
    RemoveTrials {},
    FindData(data_files::FindData),
    KeepData(data_files::KeepData),
    RunProbe(Box<probe::Plan>),
    RunReplay(replay::Settings),
    SaveRows(sample_file::SaveRows),
    /// Names the directories of ranks. They are removed if the session ends before others are named.
    CleanupOnExit(scratch::Directories),
    /// Removes them at once.
    CleanupNow {},
    StartTrace(Box<head::StartTrace>),
    EndTrace(head::EndTrace),
    SaveTrace {
        out: RawPath,
    },
    RecoverTrace(recovery::RecoverTrace),
    RemoveSpools {},
}

impl Job {
    /// Also gives its timeout: the longest that one call on a file system may take.
    pub fn parse(text: &str) -> Result<(Self, Nanos), Error> {
        #[derive(Deserialize)]
        struct Envelope {
            version: u64,
            #[serde(default)]
            timeout: Nanos,
            job: serde_json::Value,
        }
        let Envelope { version, timeout, job } = serde_json::from_str(text)?;
        if version != VERSION {
            return Err(format!("the job has version {version}, and this worker reads {VERSION}").into());
        }
        let mut job = serde_json::from_value(job)?;
        match &mut job {
            Self::RunProbe(plan) => plan.timeout = timeout,
            Self::RunReplay(settings) => settings.timeout = timeout,
            _ => (),
        }
        Ok((job, timeout))
    }
}
