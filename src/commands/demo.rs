//! `rowcrew demo`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::follow;
use crate::exit::{Exit, Outcome};
use crate::pipeline_file::PipelineFile;
use crate::service::{self, Order};
use crate::settings::Settings;
use crate::terminal::{self, text::shell_word};
use crate::{demo, interrupt};

#[derive(clap::Args)]
pub struct Demo {
    /// A new or empty folder [default: rowcrew-demo]
    dir: Option<PathBuf>,
    /// Keep the sample API up afterwards, so that you can edit the pipeline and run it again
    #[arg(long)]
    serve: bool,
}

impl Demo {
    pub async fn execute(&self, settings: &Settings) -> Outcome {
        let api = demo::serve().await?;
        let path = demo::write(self.dir.as_deref(), api.url())?;
        let folder = path.parent().unwrap_or(Path::new("."));
        terminal::note(format_args!("Wrote {}, and 40,000 customers beside it.", path.display()));
        terminal::note(format_args!("Scoring them through a sample API at {}, one call each.\n", api.url()));

        // The run is kept where commands given in the demo's folder will look for it.
        let settings = &Settings { state_dir: folder.join(&settings.state_dir), ..settings.clone() };
        let file = PipelineFile::read(&path, settings.limits)?;
        let order = Order { file, params: BTreeMap::new(), chunk_rows: None, keep_rows: false };
        let (service, interrupted) = (service::open(settings)?, interrupt::listen()?);
        let live = service.start(&order, &interrupted).await.map_err(|findings| order.file.refusal(findings))?;
        let exit = follow::and_report(&*service, live, &order.file, &interrupted, settings, false).await;
        if exit != Exit::Success {
            terminal::note("The sample API ends with this command, so run `rowcrew demo` again instead.");
            return Ok(exit);
        }

        terminal::print(format_args!("The scored customers are in {}.", folder.join("scored.csv").display()));
        terminal::note(self.what_next(folder));
        if self.serve {
            interrupted.cancelled().await;
        }
        Ok(exit)
    }

    fn what_next(&self, folder: &Path) -> String {
        let (opening, more) = match self.serve {
            true => (
                "The sample API stays up until Ctrl-C. Edit pipeline.yaml, and in another terminal try:",
                "rowcrew preview pipeline.yaml       # the first rows, with nothing written\n  \
                 rowcrew sample pipeline.yaml score  # the columns of the API's answer\n  \
                 rowcrew run pipeline.yaml           # stop it with Ctrl-C, then `rowcrew resume`",
            ),
            false => (
                "Read pipeline.yaml to see how it is done, or try:",
                "rowcrew status                      # what this run did\n  \
                 rowcrew demo --serve                # keeps the API up, so that you can edit and run again",
            ),
        };
        let check = "rowcrew check pipeline.yaml         # each node's columns, and any mistakes";
        format!("\n{opening}\n  cd {}\n  {check}\n  {more}", shell_word(&folder.to_string_lossy()))
    }
}
