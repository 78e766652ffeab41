//! The layouts that files are given one by one, because they would not inherit them.

use std::io;

use longpole_trace::Layout;
use rustc_hash::FxHashMap;

use crate::lustre::StoredLayout;
use crate::protocol::RawPath;

pub struct Layouts(FxHashMap<Layout, StoredLayout>);

impl Layouts {
    pub fn read(directories: &[(Layout, RawPath)]) -> io::Result<Self> {
        let read =
            |(layout, directory): &(Layout, RawPath)| Ok((layout.clone(), StoredLayout::of(directory)?));
        directories.iter().map(read).collect::<io::Result<_>>().map(Self)
    }

    pub fn get(&self, traced: &Layout) -> Option<&StoredLayout> {
        self.0.get(traced)
    }
}
