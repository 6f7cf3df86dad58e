//! Words that are often a column's name, and seldom a value.

const NAMES: &str = "account address age amount category city code comment company contact count country currency \
    customer date department description e-mail email field firstname id item key label language lastname location \
    manager name note notes number owner phone postcode price product quantity region role sku state status street \
    surname team title total town type url user username value zip";
/// As in `first name` and `order_id`. Not `city`, with which values end too.
const LAST_WORDS: [&str; 6] = ["code", "date", "email", "id", "name", "number"];

pub fn is_common(cell: &[u8]) -> bool {
    let cell = cell.strip_suffix(b":").unwrap_or(cell);
    let last = cell.rsplit(|byte| matches!(byte, b' ' | b'_')).next().unwrap_or_default();
    match last.len() == cell.len() {
        true => NAMES.split(' ').any(|name| cell.eq_ignore_ascii_case(name.as_bytes())),
        false => LAST_WORDS.iter().any(|word| last.eq_ignore_ascii_case(word.as_bytes())),
    }
}
