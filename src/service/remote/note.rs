//! What this machine remembers of a run that it sent to a server: enough to resume it, and to place its outputs.

use std::collections::BTreeMap;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use rowcrew_backend::{LocalFolder, LocalFolders};
use rowcrew_contract::format::Format;
use rowcrew_contract::ports::Folder;
use rowcrew_contract::{Error, Limits, Result};
use serde::{Deserialize, Serialize};

use super::link::senseless;
use crate::pipeline_file::PipelineFile;
use crate::service::Order;
use crate::settings::Settings;
use crate::terminal;

const FOLDER: &str = "submitted";

pub struct Notes {
    state_dir: PathBuf,
    project: String,
}

#[derive(Serialize, Deserialize)]
struct Note {
    path: String,
    text: String,
    limits: Limits,
    params: BTreeMap<String, String>,
}

impl Format for Note {
    const NAME: &'static str = "note of a submitted run";
    const VERSION: u32 = 1;
}

impl Notes {
    pub fn new(settings: &Settings) -> Self {
        Self { state_dir: settings.state_dir.clone(), project: settings.project.name.clone() }
    }

    /// The run does not need it, so a failure is only a warning.
    pub fn keep(&self, id: &str, order: &Order) {
        if let Err(error) = self.write(id, order) {
            terminal::warning(&error.mend("`resume` and `download` will need `--pipeline`"));
        }
    }

    /// The pipeline is as it was when it was sent.
    pub fn read(&self, id: &str) -> Result<Option<Order>> {
        let place = self.state_dir.join(self.name(id)?);
        let Note { path, text, limits, params } = match fs::read(&place) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => {
                Note::decode(&read.map_err(|error| Error::io(format_args!("read `{}`", place.display()), &error))?)?
            }
        };
        let path = LocalFolders::new(&self.state_dir).file_of(&path)?;
        Ok(Some(Order { file: PipelineFile { path, text, limits }, params, chunk_rows: None, keep_rows: false }))
    }

    pub fn forget(&self, id: &str) {
        if let Ok(name) = self.name(id) {
            fs::remove_file(self.state_dir.join(name)).ok();
        }
    }

    fn write(&self, id: &str, Order { file, params, .. }: &Order) -> Result<()> {
        let (folder, name) = (rowcrew_backend::prepare_state_folder(&self.state_dir)?, self.name(id)?);
        let path = LocalFolders::new(&folder).path_of(&file.path)?;
        let note = Note { path, text: file.text.clone(), limits: file.limits, params: params.clone() };
        let mut draft = LocalFolder::new(folder).create(&name)?;
        draft.write_all(&note.encode()).map_err(|error| Error::io(format_args!("write `{name}`"), &error))?;
        draft.publish(true)
    }

    fn name(&self, id: &str) -> Result<String> {
        match rowcrew_api::is_id(id) {
            true => Ok(format!("{FOLDER}/{}.{id}", self.project)),
            false => Err(senseless("a run's id is malformed")),
        }
    }
}
