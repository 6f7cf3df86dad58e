//! The demo's customers. They are made up, and the same every time.

use std::io::{self, Write};
use std::ops::RangeInclusive;

/// 40,000 of them.
pub(super) const IDS: RangeInclusive<u32> = 100_001..=140_000;

const SEED: u64 = 1;
const ADJECTIVES: [&str; 12] = [
    "Imaginary",
    "Pretend",
    "Fictional",
    "Mythical",
    "Make-Believe",
    "Invented",
    "Hypothetical",
    "Fabled",
    "Notional",
    "Storybook",
    "Unlikely",
    "Daydream",
];
const MASCOTS: [&str; 12] =
    ["Otter", "Teapot", "Walrus", "Turnip", "Comet", "Puffin", "Dragon", "Acorn", "Yeti", "Kazoo", "Badger", "Noodle"];
const TRADES: [&str; 10] =
    ["Bakery", "Freight", "Robotics", "Textiles", "Joinery", "Optics", "Brewing", "Printing", "Cycles", "Orchards"];

pub(super) fn write(out: &mut impl Write) -> io::Result<()> {
    let mut random = fastrand::Rng::with_seed(SEED);
    writeln!(out, "id,company,postcode,customer_since,balance")?;
    for id in IDS {
        let [adjective, mascot, trade] =
            [&ADJECTIVES[..], &MASCOTS, &TRADES].map(|words| words[random.u32(..words.len() as u32) as usize]);
        // Small enough that some start with a zero on the first screen.
        let postcode = random.u32(1_000..30_000);
        let (year, month, day) = (random.u32(2012..=2025), random.u32(1..=12), random.u32(1..=28));
        let (units, cents) = (random.u32(..25_000), random.u32(..100));
        writeln!(out, "{id},{adjective} {mascot} {trade},{postcode:05},{year}-{month:02}-{day:02},{units}.{cents:02}")?;
    }
    Ok(())
}
