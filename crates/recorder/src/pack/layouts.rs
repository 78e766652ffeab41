//! Puts a file's layout together from the records of its components.

use longpole_trace::{Component, Layout};

use crate::raw::Raw;

/// Leaves out every mirror but the first.
pub fn add_component(layout: &mut Layout, raw: Raw) {
    let Raw::Component { index, start, end, count, size, overstriped, extension } = raw else { return };
    if index == 0 {
        layout.clear();
    }
    let end = u64::try_from(end).ok();
    match layout.last_mut() {
        Some(last) if last.end != Some(start as u64) => (),
        // In a self-extending layout, the component before grows into this range.
        Some(last) if extension != 0 => last.end = end,
        _ => layout.push(Component {
            end,
            count: count as i16,
            size: size as u32,
            overstriped: overstriped != 0,
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each is a start, an end, a stripe count, and whether it is an extension.
    fn ends_and_counts(components: &[(i64, i64, i64, i64)]) -> Vec<(Option<u64>, i16)> {
        let mut layout = Layout::new();
        for (index, &(start, end, count, extension)) in (0..).zip(components) {
            let raw = Raw::Component { index, start, end, count, size: 1, overstriped: 0, extension };
            add_component(&mut layout, raw);
        }
        layout.iter().map(|component| (component.end, component.count)).collect()
    }

    #[test]
    fn an_extension_belongs_to_the_component_before_it() {
        let components = [(0, 64, 1, 0), (64, 1024, 1, 1), (1024, 1024, 2, 0), (1024, -1, 1, 1)];
        assert_eq!(ends_and_counts(&components), [(Some(1024), 1), (None, 2)]);
    }

    #[test]
    fn only_the_first_mirror_is_kept() {
        let components = [(0, 8, 1, 0), (8, -1, 2, 0), (0, 8, 3, 0), (8, -1, 4, 0)];
        assert_eq!(ends_and_counts(&components), [(Some(8), 1), (None, 2)]);
    }
}
