//! Seeded streams, against a model that holds each group in a list.

use fastrand::Rng;
use indexmap::{IndexMap, IndexSet};
use rowcrew_rows::Type;
use rowcrew_rows::text::write_decimal;

use super::CENTS;
use crate::compute::Compute;
use crate::gathering_rig::{Rig, Row, table};
use crate::reshape::Reshape;

struct Sale {
    shop: Option<String>,
    month: Option<i64>,
    cents: Option<i128>,
}

/// Empty for some seeds, and for others nearly all in one group.
fn sales(seed: u64) -> (Vec<Sale>, Rig) {
    let mut rng = Rng::with_seed(seed);
    let (shops, spread) = ([1, 4, 60][rng.usize(..3)], [3, 10_000, 10_i128.pow(22)][rng.usize(..3)]);
    let sale = |_| Sale {
        shop: (rng.u8(..10) > 0).then(|| "s".repeat(if rng.bool() { 1 } else { rng.usize(..shops) })),
        month: (rng.u8(..10) > 0).then(|| rng.i64(-2..13)),
        cents: (rng.u8(..5) > 0).then(|| rng.i128(-spread..spread)),
    };
    let sales: Vec<Sale> = (0..seed % 8 * 25).map(sale).collect();
    let row = |sale: &Sale| vec![sale.shop.clone(), sale.month.map(|month| month.to_string()), sale.cents.map(money)];
    let columns = [("shop", Type::Text), ("month", Type::Integer), ("x", CENTS)];
    let rig = Rig::new(table(&columns, &sales.iter().map(row).collect::<Vec<_>>()));
    (sales, rig)
}

fn decimal(units: i128, scale: u8, fixed: bool) -> String {
    let mut text = String::new();
    write_decimal(units, scale, fixed, &mut text);
    text
}

fn money(cents: i128) -> String {
    decimal(cents, 2, true)
}

fn modelled(aggregate: &str, all: &[Option<i128>]) -> Option<String> {
    let mut values: Vec<i128> = all.iter().flatten().copied().collect();
    if aggregate.contains("DISTINCT") {
        values = IndexSet::<i128>::from_iter(values).into_iter().collect();
    }
    let (count, total) = (values.len(), values.iter().sum::<i128>());
    let listed = values.iter().map(|cents| money(*cents)).collect::<Vec<_>>().join(",");
    values.sort_unstable();
    match aggregate.split('(').next().unwrap() {
        "COUNT" => Some(if aggregate.contains('*') { all.len() } else { count }.to_string()),
        "FIRST" => (*all.first()?).map(money),
        "LAST" => (*all.last()?).map(money),
        "ARRAY_AGG" if !all.is_empty() => Some(format!(
            "[{}]",
            all.iter().map(|cents| cents.map_or("null".into(), money)).collect::<Vec<_>>().join(",")
        )),
        _ if count == 0 => None,
        "SUM" => Some(money(total)),
        "AVG" => {
            let halves = 2 * total * 10_i128.pow(10) / count as i128;
            Some(decimal((halves + halves.signum()) / 2, 12, false))
        }
        "MIN" => Some(money(values[0])),
        "MAX" => Some(money(values[count - 1])),
        "MEDIAN" => Some(decimal((values[(count - 1) / 2] + values[count / 2]) * 5, 3, false)),
        _ => Some(listed),
    }
}

#[test]
fn a_group_by_is_the_model_however_it_is_cut() {
    let aggregates = "COUNT(*), COUNT(x), COUNT(DISTINCT x), SUM(x), SUM(DISTINCT x), AVG(x), MIN(x), MAX(x), \
                      FIRST(x), LAST(x), MEDIAN(x), STRING_AGG(x), STRING_AGG(DISTINCT x), ARRAY_AGG(x)";
    let aggregates: Vec<&str> = aggregates.split(", ").collect();
    let named: Vec<String> = aggregates.iter().enumerate().map(|(at, call)| format!("a{at}: {call}")).collect();
    for seed in 0..24 {
        let ((sales, rig), keys) = (sales(seed), seed as usize % 3);
        let mut groups = IndexMap::<Row, Vec<Option<i128>>>::from_iter((keys == 0).then(Default::default));
        for sale in sales {
            let key = [sale.shop, sale.month.map(|month| month.to_string())];
            groups.entry(key[..keys].to_vec()).or_default().push(sale.cents);
        }
        let row = |(key, all): (Row, Vec<_>)| {
            key.into_iter().chain(aggregates.iter().map(|call| modelled(call, &all))).collect()
        };
        let wanted: Vec<Row> = groups.into_iter().map(row).collect();
        let (keys, named) = (["shop", "month"][..keys].join(", "), named.join(", "));
        let found = rig.answer::<Compute>(&format!("{{ mode: group_by, keys: [{keys}], aggregates: {{ {named} }} }}"));
        assert_eq!(found.unwrap().rows, wanted, "seed {seed}");
    }
}

#[test]
fn a_pivot_is_the_model_however_it_is_cut() {
    for seed in 0..28 {
        let ((sales, rig), aggregate) =
            (sales(seed), ["sum", "count", "avg", "min", "max", "first", "last"][seed as usize % 7]);
        let mut months: Vec<Option<i64>> =
            IndexSet::<_>::from_iter(sales.iter().map(|sale| sale.month)).into_iter().collect();
        months.sort_by_key(|month| month.unwrap_or(i64::MAX));
        let row = |shop: &Option<String>| -> Row {
            let cell = |month: &Option<i64>| {
                let all: Vec<_> = sales
                    .iter()
                    .filter(|sale| (&sale.shop, &sale.month) == (shop, month))
                    .map(|sale| sale.cents)
                    .collect();
                modelled(&aggregate.to_uppercase(), &all).filter(|_| !all.is_empty())
            };
            std::iter::once(shop.clone()).chain(months.iter().map(cell)).collect()
        };
        let wanted: Vec<Row> =
            IndexSet::<_>::from_iter(sales.iter().map(|sale| &sale.shop)).into_iter().map(row).collect();
        let settings =
            format!("{{ mode: pivot, keys: shop, pivot_column: month, value_column: x, aggregate: {aggregate} }}");
        let found = rig.answer::<Reshape>(&settings).unwrap();
        let names = months.iter().map(|month| month.map_or("null".into(), |month| month.to_string()));
        assert!(found.schema.names().skip(1).eq(names), "seed {seed}");
        assert_eq!(found.rows, wanted, "seed {seed}");
    }
}
