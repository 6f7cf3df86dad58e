//! A node's mails as the calls that the runtime drives.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use async_trait::async_trait;
use rowcrew_connectors::mail::{Draft, Letter, LetterTemplate, Mailer, Smtp};
use rowcrew_contract::ids::Digest;
use rowcrew_contract::journal::Reply;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::{Chunk, Column, Parameters, RowFailure, Survey};

use crate::{
    CallEnd, CallFailure, CallProfile, Caller, Calling, Hops, Judgement, Output, Processed, Request, Requests,
    RunContext, Verdict,
};

pub struct Sending {
    pub profile: CallProfile,
    pub smtp: Arc<Smtp>,
    pub template: Arc<LetterTemplate>,
}

#[derive(Clone)]
struct Sender {
    mailer: Arc<Mailer>,
    template: Arc<LetterTemplate>,
    parameters: Parameters,
    /// The one mail of a whole stream. Any other is written when its turn comes.
    written: Option<Result<Mail>>,
}

struct Mails(Arc<Sender>, Chunk);

#[derive(Clone)]
struct Mail(Arc<Mailer>, Arc<Letter>);

impl Calling for Sending {
    fn profile(&self) -> &CallProfile {
        &self.profile
    }

    fn has_answers_to_show(&self) -> bool {
        false
    }

    fn connect(&self, context: &RunContext) -> Result<Arc<dyn Caller>> {
        let mailer = Arc::new(Mailer::open(self.smtp.clone(), &context.access())?);
        Ok(Arc::new(Sender {
            mailer,
            template: self.template.clone(),
            parameters: context.parameters.clone(),
            written: None,
        }))
    }

    /// A mail that fails is one failure, that of its first row.
    fn finish(&self, _: &RunContext, _: &Chunk, ends: &[CallEnd]) -> Result<(Output, Option<Survey>)> {
        let failure = |end: &CallEnd| Some(RowFailure { row: end.rows.start, error: end.error.clone()? });
        Ok((Output { failures: ends.iter().filter_map(failure).collect(), ..Output::default() }, None))
    }

    fn unsettled(&self) -> Vec<Column> {
        Vec::new()
    }

    fn settle(&self, _: &RunContext, _: &Chunk) -> Result<Vec<ArrayRef>> {
        Ok(Vec::new())
    }
}

impl Sender {
    fn mail(&self, draft: Result<Draft>) -> Result<Mail> {
        Ok(Mail(self.mailer.clone(), draft?.finish()?.into()))
    }

    fn begin(&self, rows: &Chunk) -> Result<Draft> {
        Draft::begin(self.template.clone(), &self.parameters, rows)
    }
}

impl Caller for Sender {
    fn with_parameters(&self, parameters: &Parameters) -> Arc<dyn Caller> {
        Arc::new(Self { parameters: parameters.clone(), ..self.clone() })
    }

    fn requests(self: Arc<Self>, input: &Chunk) -> Result<Box<dyn Requests>> {
        Ok(Box::new(Mails(self, input.clone())))
    }

    fn having_seen(&self, rows: &mut dyn Iterator<Item = Result<Chunk>>) -> Result<Option<Arc<dyn Caller>>> {
        let Some(first) = rows.next() else { return Ok(None) };
        let mut draft = self.begin(&first?);
        for more in rows {
            let more = more?;
            draft = draft.and_then(|mut draft| draft.add(&more).map(|()| draft));
        }
        Ok(Some(Arc::new(Self { written: Some(self.mail(draft)), ..self.clone() })))
    }

    fn judge(&self, reply: &Reply) -> Judgement {
        let failure = |error: Error, processed, unreachable| CallFailure { error, processed, unreachable };
        let verdict = match reply {
            Reply::NotSent(error) if error.code != Code::ConnectFailed => {
                Verdict::Fail(failure(error.clone(), Processed::No, error.code == Code::LoginRefused))
            }
            Reply::NotSent(error) => Verdict::Retry(failure(error.clone(), Processed::No, true)),
            Reply::Lost(error) | Reply::Unusable { error, .. } => {
                Verdict::Fail(failure(error.clone(), Processed::Unknown, false))
            }
            Reply::Answered(answer) if answer.status < 400 => Verdict::Accept,
            Reply::Answered(answer) => {
                let error = Error::new(Code::MailRefused, String::from_utf8_lossy(&answer.body));
                Verdict::Retry(failure(
                    error.mend("wait until the server takes mail again").if_it_stops("then resume"),
                    Processed::No,
                    false,
                ))
            }
        };
        Judgement { verdict, pause: None }
    }
}

impl Requests for Mails {
    fn request(&self, rows: Range<usize>) -> Result<Box<dyn Request>> {
        let Self(sender, input) = self;
        let write = || sender.mail(sender.begin(&input.slice(rows.start, rows.len())));
        Ok(Box::new(sender.written.clone().unwrap_or_else(write)?))
    }
}

#[async_trait]
impl Request for Mail {
    fn digest(&self) -> Digest {
        self.1.digest
    }

    async fn send(&self, _: &dyn Hops) -> Reply {
        self.0.send(&self.1).await
    }
}
