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
}

/// Letters that are written as their turns come.
struct Unwritten(Arc<Sender>, Chunk);

/// The one letter of a whole stream.
struct Written(Result<Mail>);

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
        Ok(Arc::new(Sender { mailer, template: self.template.clone(), parameters: context.parameters.clone() }))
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
    fn write(&self, first: &Chunk, rest: impl IntoIterator<Item = Result<Chunk>>) -> Result<Result<Mail>> {
        let mut draft = Draft::begin(self.template.clone(), &self.parameters, first);
        for rows in rest {
            let (rows, Ok(sound)) = (rows?, &mut draft) else { break };
            if let Err(error) = sound.add(&rows) {
                draft = Err(error);
            }
        }
        Ok(draft.and_then(Draft::finish).map(|letter| Mail(self.mailer.clone(), letter.into())))
    }
}

impl Caller for Sender {
    fn with_parameters(&self, parameters: &Parameters) -> Arc<dyn Caller> {
        Arc::new(Self { parameters: parameters.clone(), ..self.clone() })
    }

    fn requests(self: Arc<Self>, input: &Chunk) -> Result<Box<dyn Requests>> {
        Ok(Box::new(Unwritten(self, input.clone())))
    }

    fn gather(
        self: Arc<Self>,
        first: &Chunk,
        rest: &mut dyn Iterator<Item = Result<Chunk>>,
    ) -> Result<Box<dyn Requests>> {
        Ok(Box::new(Written(self.write(first, rest)?)))
    }

    fn judge(&self, reply: &Reply) -> Judgement {
        let failure = |error: Error, processed, unreachable| CallFailure { error, processed, unreachable };
        let verdict = match reply {
            Reply::NotSent(error) if error.code == Code::LoginRefused => {
                Verdict::Fail(failure(error.clone(), Processed::No, true))
            }
            Reply::NotSent(error) => Verdict::Retry(failure(error.clone(), Processed::No, true)),
            Reply::Lost(error) | Reply::Unusable { error, .. } => {
                Verdict::Fail(failure(error.clone(), Processed::Unknown, false))
            }
            Reply::Answered(answer) => {
                let refusal = |mend| {
                    let error = Error::new(Code::MailRefused, String::from_utf8_lossy(&answer.body)).mend(mend);
                    failure(error, Processed::No, false)
                };
                match answer.status {
                    ..400 => Verdict::Accept,
                    400..500 => Verdict::Retry(refusal("resume the run later")),
                    500.. => Verdict::Fail(refusal("nobody got the mail: check the addresses and the login")),
                }
            }
        };
        Judgement { verdict, pause: None }
    }
}

impl Requests for Unwritten {
    fn request(&self, rows: Range<usize>) -> Result<Box<dyn Request>> {
        Ok(Box::new(self.0.write(&self.1.slice(rows.start, rows.len()), [])??))
    }
}

impl Requests for Written {
    fn request(&self, _: Range<usize>) -> Result<Box<dyn Request>> {
        Ok(Box::new(self.0.clone()?))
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
