//! What `rowcrew demo` needs: a folder with a pipeline and its customers, and an API that scores them.

mod api;
mod customers;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use rowcrew_contract::{Code, Error, Result};

pub use api::serve;

const DEFAULT_FOLDER: &str = "rowcrew-demo";
const PIPELINE: &str = include_str!("pipeline.yaml");
/// Where the pipeline's text takes the API's address.
const URL_PLACE: &str = "\"API_URL\"";

/// Writes the demo to a new or empty folder, and gives the pipeline's path. It overwrites nothing.
pub fn write(dir: Option<&Path>, api_url: &str) -> Result<PathBuf> {
    let dir = match dir {
        Some(dir) => empty_folder(dir)?,
        None => fresh_folder(Path::new(DEFAULT_FOLDER))?,
    };
    write_new(&dir.join("customers.csv"), customers::write)?;
    // A JSON string is a YAML string too.
    let text = PIPELINE.replace(URL_PLACE, &serde_json::Value::from(api_url).to_string());
    let pipeline = dir.join("pipeline.yaml");
    write_new(&pipeline, |file| file.write_all(text.as_bytes()))?;
    Ok(pipeline)
}

fn empty_folder(dir: &Path) -> Result<PathBuf> {
    let refused = |why| {
        let error = Error::new(Code::Usage, format!("cannot write the demo to {}: {why}", dir.display()));
        Err(error.mend("name a new or empty folder, or none to have one made"))
    };
    if dir.as_os_str().is_empty() || dir.exists() && !dir.is_dir() {
        return refused("it is not a folder");
    }
    let entries = fs::create_dir_all(dir).and_then(|()| fs::read_dir(dir));
    match entries.map_err(|error| cannot_make(dir, &error))?.next() {
        Some(_) => refused("the folder is not empty"),
        None => Ok(dir.to_owned()),
    }
}

/// Makes `name`, or else the first of `name-2`, `name-3` and so on that is free.
fn fresh_folder(name: &Path) -> Result<PathBuf> {
    let (mut dir, mut number) = (name.to_owned(), 1_u64);
    loop {
        match fs::create_dir(&dir) {
            Ok(()) => return Ok(dir),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            Err(error) => return Err(cannot_make(&dir, &error)),
        }
        dir = name.to_owned();
        dir.as_mut_os_string().push(format!("-{number}"));
    }
}

fn cannot_make(dir: &Path, error: &io::Error) -> Error {
    Error::io(format_args!("make the folder {}", dir.display()), error)
}

fn write_new(path: &Path, fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> Result<()> {
    let written = File::create_new(path).map(BufWriter::new).and_then(|mut file| {
        fill(&mut file)?;
        file.flush()
    });
    written.map_err(|error| Error::io(format_args!("write {}", path.display()), &error))
}
