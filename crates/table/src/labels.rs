//! A column of repeated texts, kept as small codes.

use rustc_hash::FxHashMap;

/// One byte a row for as long as that is enough.
#[derive(Debug, PartialEq)]
pub enum Codes {
    Narrow(Vec<u8>),
    Wide(Vec<u32>),
}

impl Default for Codes {
    fn default() -> Self {
        Self::Narrow(Vec::new())
    }
}

impl Codes {
    #[inline]
    fn push(&mut self, code: u32) {
        match (&mut *self, u8::try_from(code)) {
            (Self::Narrow(codes), Ok(code)) => codes.push(code),
            (Self::Narrow(codes), Err(_)) => *self = Self::widened(codes, code),
            (Self::Wide(codes), _) => codes.push(code),
        }
    }

    #[cold]
    #[inline(never)]
    fn widened(codes: &[u8], next: u32) -> Self {
        Self::Wide(codes.iter().map(|&narrow| narrow.into()).chain([next]).collect())
    }
}

/// Row `i` holds `names[codes[i]]`. Names stand in order of first appearance.
#[derive(Debug, Default)]
pub struct Labels {
    pub names: Vec<Vec<u8>>,
    pub codes: Codes,
    known: FxHashMap<Vec<u8>, u32>,
    latest: u32,
}

impl Labels {
    #[inline]
    pub(crate) fn push(&mut self, name: &[u8]) {
        // Most rows repeat the row before, and for a few bytes a loop beats a call to memcmp.
        let repeats =
            |latest: &Vec<u8>| latest.len() == name.len() && latest.iter().zip(name).all(|(a, b)| a == b);
        if !self.names.get(self.latest as usize).is_some_and(repeats) {
            self.latest = self.code_of(name);
        }
        self.codes.push(self.latest);
    }

    pub(crate) fn pop(&mut self) {
        match &mut self.codes {
            Codes::Narrow(codes) => drop(codes.pop()),
            Codes::Wide(codes) => drop(codes.pop()),
        }
    }

    pub(crate) fn append(&mut self, later: Self) {
        let ours: Vec<u32> = later.names.iter().map(|name| self.code_of(name)).collect();
        let stays_narrow = self.names.len() <= 256;
        match (&mut self.codes, later.codes) {
            (Codes::Narrow(codes), Codes::Narrow(theirs)) if stays_narrow => {
                codes.extend(theirs.iter().map(|&code| ours[code as usize] as u8));
            }
            (codes, Codes::Narrow(theirs)) => theirs.iter().for_each(|&code| codes.push(ours[code as usize])),
            (codes, Codes::Wide(theirs)) => theirs.iter().for_each(|&code| codes.push(ours[code as usize])),
        }
    }

    fn code_of(&mut self, name: &[u8]) -> u32 {
        if let Some(&code) = self.known.get(name) {
            return code;
        }
        let code = self.names.len() as u32;
        self.names.push(name.to_vec());
        self.known.insert(name.to_vec(), code);
        code
    }
}
