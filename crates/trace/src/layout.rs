//! How Lustre striped the files, and what went through each layout.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Call, Io, Trace};

const O_CREAT: u32 = 0o100;

/// Each component begins where the one before it ends. There are none if the layout is not known.
pub type Layout = Vec<Component>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Component {
    /// None is the end of the file.
    pub end: Option<u64>,
    /// Of stripes. 0 is the metadata server, and -1 is all OSTs.
    pub count: i16,
    pub size: u32,
    /// An OST may hold several stripes.
    pub overstriped: bool,
}

#[derive(Default, Serialize)]
pub struct LayoutUse {
    /// Opens that may have made a file.
    creations: u64,
    /// Bytes by the size of the request, rounded up to a power of two.
    read: BTreeMap<u64, u64>,
    written: BTreeMap<u64, u64>,
}

impl Trace {
    /// Of the files of these calls. Empty if no layout is known. Otherwise the files without one are listed too.
    pub fn layouts<'a>(&self, calls: impl Iterator<Item = &'a Io>) -> Vec<(&Layout, LayoutUse)> {
        let mut uses = BTreeMap::<_, LayoutUse>::new();
        for io in calls {
            let Ok(bytes) = u64::try_from(io.result) else { continue };
            let used = uses.entry(&self.files[io.file as usize].layout).or_default();
            let add = |sizes: &mut BTreeMap<_, u64>| {
                let sum = sizes.entry(bytes.next_power_of_two()).or_default();
                *sum = sum.saturating_add(bytes);
            };
            match io.call {
                Call::Open { flags, size: 0, .. } if flags & O_CREAT != 0 => used.creations += 1,
                Call::Read { .. } if bytes > 0 => add(&mut used.read),
                Call::Write { .. } if bytes > 0 => add(&mut used.written),
                _ => (),
            }
        }
        if uses.keys().all(|layout| layout.is_empty()) { Vec::new() } else { uses.into_iter().collect() }
    }
}
