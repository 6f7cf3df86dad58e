//! The arguments that name a pipeline and give its params.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rowcrew_contract::{Code, Error, Result};

use crate::pipeline_file::PipelineFile;
use crate::service::Order;
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Pipeline {
    /// The pipeline file
    pub file: PathBuf,
    #[command(flatten)]
    pub params: Params,
}

#[derive(Clone, Default, clap::Args)]
pub struct Params {
    /// Set one of the pipeline's params; repeat it for each
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = name_and_value)]
    given: Vec<(String, String)>,
}

impl Pipeline {
    pub fn order(&self, settings: &Settings) -> Result<Order> {
        let params = self.params.by_name()?;
        Ok(Order { file: PipelineFile::read(&self.file, settings.limits)?, params, chunk_rows: None, keep_rows: false })
    }
}

impl Params {
    pub fn by_name(&self) -> Result<BTreeMap<String, String>> {
        let mut params = BTreeMap::new();
        for (name, value) in &self.given {
            if params.insert(name.clone(), value.clone()).is_some_and(|earlier| earlier != *value) {
                return Err(Error::new(Code::Usage, format!("`--param {name}` has two values")).mend("remove one"));
            }
        }
        Ok(params)
    }
}

fn name_and_value(given: &str) -> Result<(String, String), &'static str> {
    let (name, value) = given.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub fn at_least_one(given: &str) -> Result<u64, &'static str> {
    // No file has more rows, and sums of such counts cannot overflow.
    const MOST: u64 = 1 << 48;
    let count = given.parse::<u64>().ok().filter(|count| *count > 0);
    count.map(|count| count.min(MOST)).ok_or("give a whole number, 1 or more")
}
