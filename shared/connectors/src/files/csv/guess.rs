//! Finds the delimiter and the header from a file's first records.

use super::names;
use super::scan::{self, Scan};
use super::words::{self, Label};

pub const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
const MOST_RECORDS: usize = 500;
const MOST_TITLES: usize = 50;
/// Of those that have the shape of the table's rows.
const MOST_WIDE_TITLES: usize = 8;
/// The weights of `signs_of_title` from which a record may be a title, and is taken as one.
const DOUBTFUL: usize = 3;
const EVIDENT: usize = 6;

/// One way to read a sample.
#[derive(Debug, Clone, Default)]
pub struct Guess {
    pub delimiter: u8,
    /// The offset of the header, or of the first record if there is none.
    pub start: usize,
    pub has_titles: bool,
    /// The offset of a later record that could as well be the header.
    pub rival_header: Option<usize>,
    /// The offset of the next record, if there are a few signs that it is the header.
    pub doubt: Option<usize>,
    /// The header's fields, less those at its end that have neither a name nor a value below.
    pub columns: usize,
    /// How many fields a record may have, if those past `columns` are empty.
    pub most_fields: usize,
    /// The records that have the header's shape, itself included.
    agreeing: usize,
    records: usize,
    /// The offsets of the first records that lack it.
    misfits: Vec<usize>,
}

/// The best reading, and another delimiter if it reads just as well. The first of `delimiters` is the fallback.
pub fn guess(sample: &[u8], ended: bool, delimiters: &[u8], seek_titles: bool) -> (Guess, Option<u8>) {
    let read = |delimiter: &u8| read_as(&outlines(sample, ended, *delimiter), *delimiter, seek_titles);
    let mut guesses: Vec<Guess> = delimiters.iter().map(read).collect();
    guesses.sort_by_key(|guess| std::cmp::Reverse(guess.merit()));
    if let Some(better) = guesses.iter().position(|other| other.explains(&guesses[0])) {
        return (guesses.swap_remove(better), None);
    }
    let mut ranked = guesses.into_iter();
    let best = ranked.next().unwrap_or_default();
    let rival = ranked.next().filter(|next| best.columns > 1 && next.merit() == best.merit());
    (best, rival.map(|rival| rival.delimiter))
}

impl Guess {
    /// A title with a comma, above rows with decimal commas, reads as a table in which only the true header is amiss.
    fn explains(&self, other: &Self) -> bool {
        let is_whole_table = self.columns > 1 && self.agreeing > 1 && self.agreeing == self.records;
        self.has_titles && is_whole_table && other.misfits.contains(&self.start)
    }

    fn merit(&self) -> (bool, usize, bool, usize, bool) {
        if self.most_fields < 2 {
            return Default::default();
        }
        let is_plain_table = !self.has_titles && self.agreeing > 1 && self.agreeing * 2 > self.records;
        // Commas and semicolons are common in prose, and tabs are not.
        (is_plain_table, self.agreeing, !self.has_titles, self.columns, self.delimiter == b'\t')
    }
}

/// What matters of a record that is not blank.
#[derive(Debug, Default)]
struct Outline {
    start: usize,
    after_blank: bool,
    fields: usize,
    /// The fields up to the last that has a value.
    used: usize,
    filled: usize,
    /// A bit for each of the first fields that is a number or a date.
    figures: u64,
    /// What its first field is.
    label: Label,
    dates: usize,
    /// A field says that it has no value, as no name would.
    has_gap: bool,
    /// How many fields are common names of columns.
    common_names: usize,
    /// Its first field is plain words, and either ends in a colon or has digits beside it, as in `Sales,Q3`.
    is_caption: bool,
}

impl Outline {
    /// A label and a date, as in `Generated,2024-01-31`.
    fn is_stamp(&self) -> bool {
        self.label != Label::None && self.dates == 1 && self.filled <= 3
    }

    fn is_all_names(&self) -> bool {
        self.figures == 0 && self.dates == 0 && !self.has_gap && self.filled == self.used && self.filled > 1
    }

    fn fits(&self, header: &Self) -> bool {
        self.fields >= header.used && self.used <= header.fields
    }
}

fn outlines(sample: &[u8], ended: bool, delimiter: u8) -> Vec<Outline> {
    let (mut outlines, mut start, mut after_blank) = (Vec::new(), 0, false);
    while start < sample.len() && outlines.len() < MOST_RECORDS {
        let Scan::Record { end, next } = scan::record(&sample[start..], delimiter, ended) else { break };
        let record = &sample[start..start + end];
        let is_blank = scan::is_blank(record, delimiter);
        if !is_blank {
            let mut outline = Outline { start, after_blank, ..Outline::default() };
            let mut begins_plainly = false;
            for field in scan::fields(record, delimiter) {
                let value = record[field.bytes].trim_ascii();
                if outline.fields < u64::BITS as usize && words::is_figure(value) {
                    outline.figures |= 1 << outline.fields;
                }
                // Words matter only where a header may be.
                if outlines.len() <= MOST_TITLES + MOST_WIDE_TITLES {
                    outline.label = if outline.fields == 0 { words::label(value) } else { outline.label };
                    outline.dates += usize::from(words::is_date(value));
                    outline.has_gap |= words::means_no_value(value);
                    outline.common_names += usize::from(names::is_common(value));
                    let (is_first, has_digit) = (outline.fields == 0, words::has_digit(value));
                    begins_plainly |= is_first && !has_digit && !value.is_empty();
                    outline.is_caption |= begins_plainly && if is_first { value.ends_with(b":") } else { has_digit };
                }
                outline.fields += 1;
                if !value.is_empty() {
                    (outline.used, outline.filled) = (outline.fields, outline.filled + 1);
                }
            }
            outlines.push(outline);
        }
        (start, after_blank) = (start + next, is_blank);
    }
    outlines
}

fn read_as(records: &[Outline], delimiter: u8, seek_titles: bool) -> Guess {
    let mut candidates = (1..records.len().min(MOST_TITLES + 1)).filter(|_| seek_titles);
    let mut titles = candidates.find(|at| follows_titles(records, *at, delimiter)).unwrap_or(0);
    let wide_titles = if seek_titles { count_wide_titles(&records[titles..]) } else { 0 };
    titles += wide_titles;
    if let Some((first, rest)) = records[titles..].split_first().filter(|_| seek_titles) {
        let is_title = |rival: &Outline| first.figures != 0 || first.filled == 1 || !rival.fits(first);
        titles += usize::from(rival(rest).is_some_and(is_title));
    }
    let rival_header = |titles: usize| {
        let (header, rows) = records[titles..].split_first().filter(|_| seek_titles)?;
        let may_be_title = wide_titles > 0 || header.figures != 0 || header.dates > 0 || header.label == Label::Title;
        rival(rows).or(rows.first().filter(|_| may_be_title && figures_under_names(rows) != 0))
    };
    if seek_titles && rival_header(titles).is_none() && signs_of_title(&records[titles..]) >= EVIDENT {
        titles += 1;
    }
    let Some((header, rows)) = records[titles..].split_first() else {
        return Guess { delimiter, ..Guess::default() };
    };
    let fitting = || rows.iter().filter(|row| row.fits(header));
    let trailing = || fitting().filter(|row| row.fields > header.fields).map(|row| row.fields);
    // One record with a field too many may be a stray delimiter that shifts its values. Many are a habit.
    let habit = trailing().max().filter(|_| trailing().count() * 2 >= rows.len());
    let is_doubtful = seek_titles && signs_of_title(&records[titles..]) >= DOUBTFUL;
    Guess {
        delimiter,
        start: header.start,
        has_titles: titles > 0,
        rival_header: rival_header(titles).map(|rival| rival.start),
        doubt: rows.first().filter(|_| is_doubtful).map(|next| next.start),
        columns: fitting().map(|row| row.used).fold(header.used.max(1), usize::max),
        most_fields: habit.unwrap_or(header.fields),
        agreeing: 1 + fitting().count(),
        records: 1 + rows.len(),
        misfits: rows.iter().take(MOST_TITLES).filter(|row| !row.fits(header)).map(|row| row.start).collect(),
    }
}

/// The first of `rows`, if a blank line sets it apart from what is above and it looks like the header of the rest.
fn rival(rows: &[Outline]) -> Option<&Outline> {
    let (next, rest) = rows.split_first()?;
    let is_set_apart = next.after_blank && !rest.first()?.after_blank;
    (is_set_apart && next.filled == next.fields && names_figures(next, rest)).then_some(next)
}

/// Weighs what says that the first record is a title and the next the header, where no shape or date does. A blank
/// line between them is the only sign that is enough for a doubt, as clean files have each of the others.
fn signs_of_title(records: &[Outline]) -> usize {
    let [first, next, rows @ ..] = records else { return 0 };
    let is_better_named = next.common_names > first.common_names;
    if !(next.is_all_names() || is_better_named) || rows.iter().filter(|row| row.fits(next)).count() * 2 < rows.len() {
        return 0;
    }
    let signs = [
        (3, next.after_blank && rows.first().is_some_and(|row| !row.after_blank)),
        (2, first.label == Label::Title),
        (2, names_figures(next, rows)),
        (1, first.is_caption),
        (1, next.filled > 1 && next.common_names == next.filled),
    ];
    let weight: usize = signs.into_iter().filter(|(_, holds)| *holds).map(|(weight, _)| weight).sum();
    let weight = (weight + 2 * next.common_names.min(first.common_names + 2)).saturating_sub(2 * first.common_names);
    if next.is_all_names() && first.common_names < first.filled { weight } else { weight.min(EVIDENT - 1) }
}

/// How many of the first records are titles though they may be as wide as the table, so that their words must tell.
fn count_wide_titles(records: &[Outline]) -> usize {
    let is_header = |at: &usize| {
        let (titles, header, rows) = (&records[..*at], &records[*at], &records[at + 1..]);
        let is_one_more = header.is_stamp() || (header.label == Label::Title && figures_under_names(rows) != 0);
        if is_one_more || rows.iter().filter(|row| row.fits(header)).count() * 2 < rows.len() {
            return false;
        }
        // Under a true header, a first column of ids would have begun at once.
        let heads_ids = figures_under_names(&records[*at..]) & 1 != 0;
        match titles {
            _ if !header.is_all_names() => {
                let is_labelled_stamp = |title: &Outline| title.is_stamp() && title.label == Label::Title;
                header.figures & 1 == 0 && header.filled > 1 && titles.iter().all(is_labelled_stamp)
            }
            _ if titles.iter().any(Outline::is_stamp) => {
                heads_ids || titles.iter().all(|title| title.label != Label::None || title.filled <= 1)
            }
            [title] => heads_ids && title.dates > 0 && title.figures & 1 == 0,
            _ => false,
        }
    };
    (1..records.len().min(MOST_WIDE_TITLES + 1)).find(is_header).unwrap_or(0)
}

/// If the first record is all names: a bit for each column that has only figures below it.
fn figures_under_names(records: &[Outline]) -> u64 {
    let first = records.split_first().filter(|(first, _)| first.is_all_names());
    first.map_or(0, |(header, rows)| figure_columns(header, rows))
}

/// Whether the record at `at` is a header, and those above it are titles.
fn follows_titles(records: &[Outline], at: usize, delimiter: u8) -> bool {
    let (titles, header, rows) = (&records[..at], &records[at], &records[at + 1..]);
    let fitting = rows.iter().filter(|row| row.fits(header)).count();
    if header.filled < 2 || titles.iter().any(|title| title.used >= header.used) || fitting * 2 < rows.len() {
        return false;
    }
    // A line such as `Exported,today` has the fields of a padded table, but fewer values than the header below it.
    if rows.first().is_some_and(|next| next.used > header.used && next.figures == 0 && next.filled == next.used) {
        return false;
    }
    let is_evident = header.after_blank || names_figures(header, rows);
    if titles.iter().all(|title| title.filled <= 1) {
        // Years can be names, but not the first.
        let is_unpadded = titles.iter().all(|title| title.fields == 1);
        let has_names = header.figures == 0 || (is_unpadded && header.figures & 1 == 0);
        return has_names && (is_evident || (!rows.is_empty() && delimiter != b'|'));
    }
    header.figures == 0 && is_evident
}

/// Whether `header` is all words, and has a column of figures below it.
fn names_figures(header: &Outline, rows: &[Outline]) -> bool {
    header.figures == 0 && figure_columns(header, rows) != 0
}

fn figure_columns(header: &Outline, rows: &[Outline]) -> u64 {
    rows.iter().filter(|row| row.fits(header)).map(|row| row.figures).reduce(|all, row| all & row).unwrap_or(0)
}
