//! Lines of JSON to and from `longpole trace`.

use std::fmt;
use std::io::{self, BufRead, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;

#[derive(Debug)]
pub struct Gone;

impl fmt::Display for Gone {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("longpole has gone")
    }
}

impl std::error::Error for Gone {}

/// The failure of `work` is its last answer.
pub fn serve(work: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
    match work() {
        Err(error) if !error.is::<Gone>() => send(Err::<(), _>(error.to_string())),
        _ => Ok(()),
    }
}

pub fn receive<T: DeserializeOwned>() -> Result<T, Error> {
    Ok(serde_json::from_str(&io::stdin().lock().lines().next().ok_or(Gone)??)?)
}

pub fn answer(value: impl Serialize) -> Result<(), Error> {
    send(Ok(value))
}

fn send(message: Result<impl Serialize, String>) -> Result<(), Error> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(&message)?).map_err(|_| Gone)?)
}
