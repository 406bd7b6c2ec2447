//! A web page must not show its readers a picture that is in another collection, or that a person keeps out.

use std::path::Path;

use anyhow::Result;
use ragwell_documents::{Format, Found};
use ragwell_store::{Store, Trace};

use super::candidate::Candidate;
use super::places::Places;

/// A folder or an image, with the one collection whose pages may show its pictures, if there is any.
type Restricted<'a> = (&'a Path, Option<&'a str>);

/// Gives each web page among `files` the paths that its pictures must not come from.
pub fn limit_pictures(store: &Store, files: &mut [Candidate], others: &[Found], places: &Places) -> Result<()> {
    let traces = store.traces_under("/")?;
    let restricted = restricted_paths(&traces, others, places);
    for page in files.iter_mut().filter(|file| file.format == Format::Html) {
        limit_page(page, &restricted);
    }
    Ok(())
}

/// The paths are sorted.
fn restricted_paths<'a>(traces: &'a [Trace], others: &'a [Found], places: &'a Places) -> Vec<Restricted<'a>> {
    let mut restricted: Vec<Restricted<'a>> = places.all().collect();
    for found in others {
        if let Found::Ignored(path, _) = found {
            restricted.push((path.as_path(), None));
        }
    }
    for trace in traces {
        let path = Path::new(&trace.source);
        if Format::of(path) != Ok(Format::Image) {
            continue;
        }
        if trace.removed {
            restricted.push((path, None));
        } else if trace.collection != places.collection_at(path) {
            restricted.push((path, Some(trace.collection.as_str())));
        }
    }
    restricted.retain(|(path, _)| Format::of(path).ok().is_none_or(|format| format == Format::Image));
    restricted.sort();
    restricted.dedup();
    restricted
}

fn limit_page(page: &mut Candidate, restricted: &[Restricted]) {
    let folder = Path::new(&page.record.source).parent().unwrap_or(Path::new("/"));
    let first = restricted.partition_point(|(path, _)| *path <= folder);
    let inside = restricted[first..].iter().take_while(|(path, _)| path.starts_with(folder));
    let foreign = inside.filter(|(_, collection)| *collection != Some(page.record.collection.as_str()));
    page.off_limits = foreign.map(|(path, _)| path.to_path_buf()).collect();
    if page.off_limits.is_empty() {
        return;
    }
    // The page is read again when its limits change.
    let limits = ragwell_core::digest(format!("{:?}", page.off_limits));
    page.recipe += &limits;
    if !page.record.stamp.is_empty() {
        page.record.stamp += &limits;
    }
}
