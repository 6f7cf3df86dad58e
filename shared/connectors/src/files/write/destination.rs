//! The files that a Load can write, as far as is known without its rows.

use crate::files::fault_of;

/// Longer than any system's paths, and so a bound on the work of matching one.
const LONGEST_PATH: usize = 4096;

#[derive(Debug, Clone, PartialEq)]
pub struct Destination {
    /// The path's text before, between and after its values.
    pub texts: Vec<String>,
    pub replace: bool,
}

impl Destination {
    /// The path, if it has no values.
    pub fn only_path(&self) -> Option<&str> {
        if let [path] = self.texts.as_slice() { Some(path) } else { None }
    }

    /// Whether some row could be written to `path`.
    pub fn admits(&self, path: &str) -> bool {
        let Some((first, rest)) = self.texts.split_first() else { return false };
        if path.len() > LONGEST_PATH || !path.starts_with(first.as_str()) {
            return false;
        }
        let mut starts = vec![first.len()];
        for text in rest {
            let ends =
                (0..=path.len()).filter(|end| path.get(*end..).is_some_and(|left| left.starts_with(text.as_str())));
            let ends_value =
                |end: &usize| starts.iter().any(|start| start < end && fault_of(&path[*start..*end]).is_none());
            starts = ends.filter(ends_value).map(|end| end + text.len()).collect();
        }
        starts.contains(&path.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_admitted_only_if_some_row_could_give_it() {
        let cases: [(&[&str], &str, bool); 9] = [
            (&["out.csv"], "out.csv", true),
            (&["out.csv"], "out.csv.bak", false),
            (&["by/", ".csv"], "by/ü.csv.csv", true),
            (&["by/", ".csv"], "by/.csv", false),
            (&["by/", ".csv"], "by/../up.csv", false),
            (&["", "/all.csv"], "../all.csv", false),
            (&["", ".csv"], "/all.csv", false),
            (&["", "", ".csv"], "ab.csv", true),
            (&["", "", "/all.csv"], "../all.csv", false),
        ];
        for (texts, path, expected) in cases {
            let texts = texts.iter().map(|text| text.to_string()).collect();
            assert_eq!(Destination { texts, replace: true }.admits(path), expected, "{path}");
        }
    }
}
