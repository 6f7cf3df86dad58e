//! Every stored and sent value is MessagePack with named fields, behind its format's name and version.

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Code, Error, Result};

/// A field may be added under `#[serde(default)]`. Any other change needs a new `VERSION` and a migration.
pub trait Format: Serialize + DeserializeOwned {
    const NAME: &'static str;
    const VERSION: u32;

    fn encode(&self) -> Bytes {
        let mut bytes = Vec::with_capacity(128);
        rmp_serde::encode::write(&mut bytes, &(Self::NAME, Self::VERSION))
            .and_then(|()| rmp_serde::encode::write_named(&mut bytes, self))
            .expect("writing plain data to memory cannot fail");
        bytes.into()
    }

    fn decode(bytes: &[u8]) -> Result<Self> {
        let mut reader = rmp_serde::Deserializer::from_read_ref(bytes);
        let (name, version) = <(&str, u32)>::deserialize(&mut reader).map_err(corrupt::<Self>)?;
        if name != Self::NAME {
            return Err(corrupt::<Self>(format!("it is a {name}")));
        }
        refuse_newer(Self::NAME, version, Self::VERSION)?;
        Self::deserialize(&mut reader).map_err(corrupt::<Self>)
    }
}

pub fn refuse_newer(format: &str, found: u32, known: u32) -> Result<()> {
    if found <= known {
        return Ok(());
    }
    let cause = format!("the {format} is in format version {found}, and this Rowcrew reads up to version {known}");
    Err(Error::new(Code::NewerFormat, cause).mend("upgrade Rowcrew"))
}

fn corrupt<T: Format>(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::CorruptState, format!("cannot decode a {}: {cause}", T::NAME))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Note<const V: u32>(String);

    impl<const V: u32> Format for Note<V> {
        const NAME: &'static str = "note";
        const VERSION: u32 = V;
    }

    #[test]
    fn an_older_version_opens_and_a_newer_one_is_refused_by_name() {
        assert_eq!(Note::<2>::decode(&Note::<1>("a".into()).encode()), Ok(Note("a".into())));
        let error = Note::<1>::decode(&Note::<2>("a".into()).encode()).unwrap_err();
        assert_eq!(error.code, Code::NewerFormat);
        assert!(error.cause.contains("note is in format version 2"), "{error}");
    }

    #[test]
    fn garbage_is_an_error() {
        assert_eq!(Note::<1>::decode(b"\xc1junk").unwrap_err().code, Code::CorruptState);
    }
}
